package app

import (
	"cmp"
	"io"
	"slices"

	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// diffItems writes what the items of a fan-out changed: what has landed, also for items that it no longer has, then the rest.
func (a *App) diffItems(w io.Writer, history *workspace.History, run *state.Run, f *taskgraph.FanOut, form workspace.Form) error {
	changes := changesOf(run.Landed(f.Node))
	var unfinished []int
	var unlanded []string
	for _, i := range f.Members {
		if !run.Plan.HasResult(i) {
			continue
		}
		landed := changesOf(run.Landed(i))
		changes = append(changes, landed...)
		change := cmp.Or(run.Tasks[i].Change, run.Tasks[run.Doer(i)].Change)
		hasFiles := change != nil && change.Name() != "" && len(change.Files) > 0
		if n, isUnfinished := unfinishedStep(run, i); isUnfinished && run.Plan.Nodes[i].NeedsAgent() {
			unfinished = append(unfinished, n)
		} else if hasFiles && !slices.ContainsFunc(landed, func(c *state.Change) bool { return c.Name() == change.Name() }) {
			changes = append(changes, change)
			if !change.Landed {
				unlanded = append(unlanded, run.Plan.Nodes[i].ID)
			}
		}
	}
	if len(unlanded) > 0 {
		a.Notify("this includes work that is not in your files, because it was never merged or was undone: " + workspace.Brief(unlanded))
	} else if len(changes)+len(unfinished) == 0 {
		a.Notify("no change of any item of " + f.Task.ID + " is on record")
	}
	err := history.DiffAll(w, changes, form)
	for _, n := range unfinished {
		err = cmp.Or(err, a.diffUnfinished(w, history, run, n, form))
	}
	return err
}

// changesOf leaves out edits that were made in place, of which there is no record.
func changesOf(landed []state.Landed) (changes []*state.Change) {
	for _, l := range landed {
		if l.Name() != "" {
			changes = append(changes, l.Change)
		}
	}
	return changes
}

// unfinishedStep returns the step of a task whose work so far is still in its copy.
func unfinishedStep(run *state.Run, i int) (step int, isFound bool) {
	for _, n := range run.Plan.Steps(i) {
		record := &run.Tasks[n]
		isUnfinished := record.Status == state.Running || record.Status == state.Interrupted
		if isUnfinished && record.Change == nil && len(record.Attempts) > 0 {
			return n, true
		}
	}
	return 0, false
}
