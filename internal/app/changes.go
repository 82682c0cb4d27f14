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

	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/state"
)

// Diff writes what a run changed, or what one of its tasks did.
func (a *App) Diff(w io.Writer, runID, task string, form workspace.Form) error {
	outcome, err := a.Load(runID)
	if err != nil {
		return err
	}
	run := outcome.Run
	_, history, err := a.historyOf(run, "show")
	if err != nil {
		return err
	}
	if task == "" {
		hasLanded := func(t state.Record) bool { return t.Change != nil && t.Change.Landed } // perhaps only packages
		if run.Undone || len(run.AllLanded()) == 0 && !slices.ContainsFunc(run.Tasks, hasLanded) {
			a.Notify("no change from run " + run.ID + " is in your files; detoks diff TASK also shows work that was not merged into them")
		}
		return history.DiffRun(w, form)
	}
	i, err := run.Plan.Find(task)
	if err != nil {
		dropped := slices.DeleteFunc(run.AllLanded(), func(l state.Landed) bool { return l.Task.ID != task && l.Task.ItemOf != task })
		if len(dropped) == 0 {
			return err
		}
		a.Notify(task + " is no longer in the run; this is what it had landed")
		return history.DiffAll(w, changesOf(dropped), form)
	}
	if f := run.Plan.FanOutAt(i); f != nil {
		return a.diffItems(w, history, run, f, form)
	}
	if n, isUnfinished := unfinishedStep(run, i); isUnfinished {
		return a.diffUnfinished(w, history, run, n, form)
	}
	change := cmp.Or(run.Tasks[i].Change, run.Tasks[run.Doer(i)].Change)
	// Work that has not landed is shown alone, so that it can be applied.
	hasUnlanded := change != nil && !change.Landed && len(change.Files) > 0
	switch landed := changesOf(run.Landed(i)); {
	case len(landed) > 0 && !hasUnlanded:
		return history.DiffAll(w, landed, form)
	case change == nil && run.Plan.Nodes[i].Run != "":
		a.Notify("no change of " + task + " is on record; a command's changes are recorded only in a run that has editors")
		return nil
	case change == nil:
		a.Notify(task + " changed nothing")
		return nil
	case run.Tasks[i].Undone:
		a.Notify("this change was undone")
	case !change.Landed && change.Ref != "":
		a.Notify("this change was not merged into your files; it is kept in " + change.Ref)
	case !change.Landed:
		a.Notify("this change has not been merged into your files")
	}
	return history.Diff(w, change, form)
}

func (a *App) diffUnfinished(w io.Writer, history *workspace.History, run *state.Run, i int, form workspace.Form) error {
	id, attempts := run.Plan.Nodes[i].ID, run.Tasks[i].Attempts
	found, err := history.DiffUnfinished(w, attempts[len(attempts)-1], id, form)
	if found {
		a.Notify(id + " has not finished; this is its work so far")
	} else if err == nil {
		a.Notify(id + " has not finished, and has no work to show yet")
	}
	return err
}

// Patches returns a function that gives visit the patch of each of some changes, with its place among them. Each must have a name.
func (a *App) Patches(run *state.Run) func(changes []*state.Change, visit func(n int, patch string)) {
	_, history, err := a.historyOf(run, "show")
	return func(changes []*state.Change, visit func(n int, patch string)) {
		if err != nil {
			return
		}
		n := 0
		failure := history.DiffEach(changes, func(patch string) {
			visit(n, patch)
			n++
		})
		for ; n < len(changes); n++ {
			visit(n, failure.Error())
		}
	}
}

func (a *App) historyOf(run *state.Run, verb string) (*workspace.Repository, *workspace.History, error) {
	// A run that is going has this folder already, and reads it from other goroutines.
	if dir := filepath.Join(a.Root, run.Settings.Dir); dir != a.Dir {
		a.Dir = dir
	}
	repository, err := a.repository()
	if err != nil {
		return nil, nil, err
	} else if repository == nil || run.Settings.InPlace {
		return nil, nil, fmt.Errorf("run %s worked in place, without git, so there is no record of its edits to %s", run.ID, verb)
	}
	history, err := repository.History(run.ID)
	return repository, history, err
}

// Undo takes a run's edits back once confirm agrees, and returns the places that have what it replaced.
func (a *App) Undo(ctx context.Context, runID string, confirm func(run *state.Run, changes []result.FileChange) error) (saved []string, err error) {
	err = a.WithRun(runID, func(store *state.Store, id string) error {
		journal, err := store.Reopen(id, false)
		if err != nil {
			return err
		}
		defer journal.Close()
		run := journal.Run
		if err := refuseBranchUndo(run); err != nil {
			return err
		}
		repository, history, err := a.historyOf(run, "undo")
		if err != nil {
			return err
		}
		var unticks []result.FileChange
		if len(marksOf(run, nil)) > 0 && a.planFileOf(run.Settings).writable && !run.Undone {
			unticks = []result.FileChange{{Action: "untick", Path: run.Settings.Source}}
		}
		saved, err = history.Undo(ctx, func(changes []result.FileChange) error { return confirm(run, append(changes, unticks...)) })
		if errors.Is(err, workspace.ErrNothingLanded) && unticks != nil {
			err = confirm(run, unticks)
		}
		if err != nil {
			return err
		}
		return a.recordUndo(journal, repository)
	})
	return saved, err
}

// recordUndo is the part of an undo that follows the files. It may be done twice.
func (a *App) recordUndo(journal *state.Journal, repository *workspace.Repository) error {
	run := journal.Run
	a.untickUndone(run, marksOf(run, nil))
	a.tellBeads(run, reopenIssues, nil)
	if err := errors.Join(journal.Record(&state.Event{Kind: state.Undone}), journal.Flush()); err != nil {
		return err
	}
	return repository.UndoRecorded(run.ID)
}

// checkStillLanded refuses to go on from changes that are no longer in the working directory.
// again holds the tasks that will be done anew, and accepted those that the user goes on without.
func (a *App) checkStillLanded(run *state.Run, again func(node int) bool, accepted []string) error {
	isEdit := func(i int) bool {
		change := run.Tasks[i].Change
		return change != nil && change.Landed && change.Name() != "" && run.Plan.Nodes[i].Run == "" && !again(i)
	}
	var edits []int
	for i := range run.Tasks {
		if isEdit(i) {
			edits = append(edits, i)
		}
	}
	if len(edits) == 0 || run.Settings.Branch != "" {
		return nil
	}
	_, history, err := a.historyOf(run, "check")
	if err != nil {
		return err
	}
	missing, err := history.Missing()
	if err != nil {
		return err
	}
	var lines, ids []string
	for _, i := range edits {
		id, name := run.Plan.Nodes[i].ID, run.Tasks[i].Change.Name()
		files := missing[name]
		switch {
		case len(files) == 0:
		case slices.Contains(accepted, id):
			err = cmp.Or(err, history.Accept(name))
		default:
			lines, ids = append(lines, fmt.Sprintf("\n  %s  %s", id, workspace.Brief(files))), append(ids, id)
		}
	}
	if len(ids) == 0 {
		return err
	}
	return fmt.Errorf("nothing was run, because these changes of the run are no longer in the working directory:%s\n"+
		"Put them back, as with git stash pop or git switch, and resume. Or have them made again with resume --from %[2]s, or go on without them with resume --approve %[2]s",
		strings.Join(lines, ""), shell.Quote(strings.Join(ids, ",")))
}
