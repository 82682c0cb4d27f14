package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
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

// UndoTask takes one task's edits back, wholly or not at all, and leaves the task for a resume. A run that is going does
// that itself, once no command is using the working directory. Otherwise it returns the places that have what it replaced.
func (a *App) UndoTask(runID, task string) (saved []string, err error) {
	err = a.WithRun(runID, func(store *state.Store, id string) error {
		journal, err := store.Reopen(id, false)
		wasOrdered := errors.Is(err, state.ErrLive)
		if wasOrdered {
			isObeyed, refusal := store.Order(context.Background(), id, state.Order{Task: task, Undo: true})
			if isObeyed || refusal != nil {
				return refusal
			}
			// The run has ended first, perhaps killed in the middle of this undo.
			if err := a.recover(store); err != nil {
				return err
			}
			journal, err = store.Reopen(id, false)
		}
		if err != nil {
			return err
		}
		defer journal.Close()
		if err := withdrawUndoOrders(journal, task); err != nil {
			return err
		}
		if i, known := journal.Run.Plan.Index(task); known && wasOrdered && journal.Run.Tasks[i].Undone {
			return nil
		}
		saved, err = a.undoStopped(journal, task)
		return err
	})
	return saved, err
}

func (a *App) undoStopped(journal *state.Journal, task string) (saved []string, err error) {
	u, err := a.prepareTaskUndo(journal.Run, task)
	if err != nil {
		return nil, err
	}
	saved, err = u.history.UndoTask(context.Background(), u.Undoing)
	if err != nil {
		return nil, err
	}
	return saved, a.recordTaskUndo(journal, u.repository, u.Task, journal.Record)
}

// withdrawUndoOrders keeps a resume from acting on an order that is being dealt with now.
func withdrawUndoOrders(journal *state.Journal, task string) (err error) {
	for _, order := range slices.Clone(journal.Run.Orders) {
		if order.Undo && order.Task == task {
			err = errors.Join(err, journal.Record(&state.Event{Kind: state.Obeyed, Order: &state.Order{ID: order.ID}}))
		}
	}
	return errors.Join(err, journal.Flush())
}

// undoer is how a run that is going undoes a task. awaitTicks returns once no tick is on its way to the plan.
func (a *App) undoer(journal *state.Journal, space *growing, awaitTicks func()) executor.Undoer {
	return func(ctx context.Context, undoing state.Undoing, record func(*state.Event)) error {
		u, err := a.prepareTaskUndo(journal.Run, undoing.Task)
		if err != nil {
			return err
		}
		saved, err := space.Load().UndoTask(ctx, u.history, u.Undoing)
		if err != nil {
			return err
		}
		if len(saved) > 0 {
			a.Notify(fmt.Sprintf("the files as they were before the undo of %s are saved in %s", u.Task, strings.Join(saved, " and ")))
		}
		awaitTicks()
		return a.recordTaskUndo(journal, u.repository, u.Task, func(e *state.Event) error {
			record(e)
			return nil
		})
	}
}

// marksUndone returns the marks of a task list that an undo takes back.
func marksUndone(run *state.Run, u state.Undoing) map[string]string {
	return marksOf(run, isUndoneBy(run, u))
}

func isUndoneBy(run *state.Run, u state.Undoing) func(id string) bool {
	ids := run.Plan.IDs(slices.Concat(u.Steps, u.Behind))
	return func(id string) bool { return slices.Contains(ids, id) }
}

// recordTaskUndo is the part of a task's undo that follows the files. It may be done twice.
func (a *App) recordTaskUndo(journal *state.Journal, repository *workspace.Repository, task string, record func(*state.Event) error) error {
	run := journal.Run
	i, err := run.Plan.Find(task)
	if err != nil {
		return err
	}
	a.untickUndone(run, marksUndone(run, run.UndoingOf(i)))
	a.tellBeads(run, reopenIssues, isUndoneBy(run, run.UndoingOf(i)))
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
	if branch := strings.ReplaceAll(run.Settings.Branch, taskgraph.ItemMark, "*"); branch != "" {
		return fmt.Errorf("run %s left the working directory alone; its commits are on branch %s. "+
			"git log --branches --grep %[1]s lists them, and git revert takes one back", run.ID, branch)
	}
	return nil
}
