package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/state"
)

// taskUndo is the undo of one task that the run's other tasks allow.
type taskUndo struct {
	state.Undoing
	repository *workspace.Repository
	history    *workspace.History
}

func (a *App) prepareTaskUndo(run *state.Run, task string) (u taskUndo, err error) {
	i, err := run.Plan.Find(task)
	if err != nil {
		return u, err
	}
	if err := refuseBranchUndo(run); err != nil {
		return u, err
	}
	u.repository, u.history, err = a.historyOf(run, "undo")
	if err != nil {
		return u, err
	}
	u.Undoing = run.UndoingOf(i)
	return u, run.CheckUndo(u.Undoing)
}

// PreviewTaskUndo lists what UndoTask would change now, or says why it would refuse.
func (a *App) PreviewTaskUndo(runID, task string) (*state.Run, []result.FileChange, error) {
	outcome, err := a.Load(runID)
	if err != nil {
		return nil, nil, err
	}
	run := outcome.Run
	u, err := a.prepareTaskUndo(run, task)
	if err != nil {
		return nil, nil, err
	}
	changes, err := u.history.PreviewTaskUndo(u.Undoing)
	if len(marksUndone(run, u.Undoing)) > 0 && a.planFileOf(run.Settings).writable {
		changes = append(changes, result.FileChange{Action: "untick", Path: run.Settings.Source})
	}
	return run, changes, err
}

// UndoTask takes one task's edits back, wholly or not at all, and leaves the task for a resume.
// It returns the places that have what it replaced.
func (a *App) UndoTask(runID, task string) (saved []string, err error) {
	err = a.WithRun(runID, func(store *state.Store, id string) error {
		journal, err := store.Reopen(id, false)
		if err != nil {
			return err
		}
		defer journal.Close()
		u, err := a.prepareTaskUndo(journal.Run, task)
		if err != nil {
			return err
		}
		saved, err = u.history.UndoTask(context.Background(), u.Undoing)
		if err != nil {
			return err
		}
		return a.recordTaskUndo(journal, u.repository, u.Task, journal.Record)
	})
	return saved, err
}

// marksUndone returns the marks of a task list that an undo takes back.
func marksUndone(run *state.Run, u state.Undoing) map[string]string {
	ids := run.Plan.IDs(slices.Concat(u.Steps, u.Behind))
	return marksOf(run, func(id string) bool { return slices.Contains(ids, id) })
}

// recordTaskUndo is the part of a task's undo that follows the files. It may be done twice.
func (a *App) recordTaskUndo(journal *state.Journal, repository *workspace.Repository, task string, record func(*state.Event) error) error {
	run := journal.Run
	i, err := run.Plan.Find(task)
	if err != nil {
		return err
	}
	a.untickUndone(run, marksUndone(run, run.UndoingOf(i)))
	if err := errors.Join(record(&state.Event{Kind: state.Undone, Task: task}), journal.Summarize()); err != nil {
		return err
	}
	return repository.TaskUndoRecorded(run.ID)
}

// untickUndone only warns: the files have been taken back, so nothing must keep the undo from being recorded.
func (a *App) untickUndone(run *state.Run, marks map[string]string) {
	if err := a.planFileOf(run.Settings).takeBack(marks); err != nil {
		a.Notify(fmt.Sprintf("%s could not be unticked: %v", run.Settings.Source, err))
	}
}

func refuseBranchUndo(run *state.Run) error {
	if branch := run.Settings.Branch; branch != "" {
		return fmt.Errorf("run %s left the working directory alone; its work is on branch %s, which git branch -D removes", run.ID, branch)
	}
	return nil
}
