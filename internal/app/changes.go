package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/state"
)

// Diff writes what a run changed, or what one of its tasks did.
func (a *App) Diff(w io.Writer, runID, task string, form workspace.Form) error {
	outcome, err := a.Load(runID)
	if err != nil {
		return err
	}
	run := outcome.Run
	repository, err := a.repositoryOf(run, "show")
	if err != nil {
		return err
	}
	if task == "" {
		if run.Undone || !slices.ContainsFunc(run.Tasks, func(t state.Record) bool { return t.Change != nil && t.Change.Landed }) {
			a.Notify("no agent's change from run " + run.ID + " is in place; detoks diff TASK also shows work that did not land")
		}
		return repository.DiffRun(w, run.ID, form)
	}
	i, err := run.Plan.Find(task)
	if err != nil {
		return err
	}
	switch change := cmp.Or(run.Tasks[i].Change, run.Tasks[executor.Doer(run, i)].Change); {
	case run.Plan.Nodes[i].Run != "":
		a.Notify(task + " is a command, and what commands change is not recorded")
	case change == nil:
		a.Notify(task + " changed nothing")
	default:
		if !change.Landed {
			a.Notify("this change did not land; it is kept in " + change.Ref)
		}
		return repository.Diff(w, run.ID, change, form)
	}
	return nil
}

// Patches returns a function that gives the patch of a run's task, or nothing if git has none.
func (a *App) Patches(run *state.Run) func(i int) string {
	repository, err := a.repositoryOf(run, "show")
	return func(i int) string {
		var patch strings.Builder
		if change := run.Tasks[i].Change; err == nil && change.Ref != "" {
			if err := repository.Diff(&patch, run.ID, change, workspace.Shareable); err != nil {
				return err.Error()
			}
		}
		return patch.String()
	}
}

func (a *App) repositoryOf(run *state.Run, verb string) (*workspace.Repository, error) {
	a.Dir = filepath.Join(a.Root, run.Settings.Dir)
	repository, err := a.repository()
	if err == nil && (repository == nil || run.Settings.InPlace) {
		err = fmt.Errorf("run %s worked in place, without git, so there is no record of its edits to %s", run.ID, verb)
	}
	return repository, err
}

// Undo takes a run's edits back once confirm agrees, and returns the ref that saves what it replaced.
func (a *App) Undo(ctx context.Context, runID string, confirm func(run *state.Run, changes []workspace.FileChange) error) (saved string, err error) {
	err = a.WithRun(runID, func(store *state.Store, id string) error {
		journal, err := store.Reopen(id, false)
		if err != nil {
			return err
		}
		defer journal.Close()
		run := journal.Run
		if branch := run.Settings.Branch; branch != "" {
			return fmt.Errorf("run %s left the working directory alone; its work is on branch %s, which git branch -D removes", id, branch)
		}
		repository, err := a.repositoryOf(run, "undo")
		if err != nil {
			return err
		}
		var unticks []workspace.FileChange
		list, marks := a.planFileOf(run.Settings), marksOf(run, nil)
		if len(marks) > 0 && list.writable && !run.Undone {
			unticks = []workspace.FileChange{{Action: "untick", Path: run.Settings.Source}}
		}
		saved, err = repository.Undo(ctx, id, func(changes []workspace.FileChange) error { return confirm(run, append(changes, unticks...)) })
		if errors.Is(err, workspace.ErrNothingLanded) && unticks != nil {
			err = confirm(run, unticks)
		}
		if err == nil {
			err = list.takeBack(marks)
		}
		if err != nil {
			return err
		}
		return errors.Join(journal.Record(&state.Event{Kind: state.Undone}), journal.Flush())
	})
	return saved, err
}
