package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Land implements executor.Workspace.
func (w *Workspace) Land(ctx context.Context, task *taskgraph.Task, change *state.Change) error {
	if w.repo == nil {
		return errors.New("its change was made in a copy, which this run is not using")
	}
	made, err := w.store.load("work", change.Name())
	if err != nil {
		return err
	}
	releaseTree, err := w.lockTree(ctx, true)
	if err != nil {
		return err
	}
	defer releaseTree()
	w.commands.forget()
	err = w.home.whileStill(func() error { return w.land(task, change, made) })
	if err != nil {
		return errors.Join(err, w.repo.keepAside(w.runID, change, made.Steps, nil))
	}
	return nil
}

func (w *Workspace) land(task *taskgraph.Task, change *state.Change, made *record) error {
	landed, aside, err := w.landOnce(change.Name(), made)
	if conflict, ok := errors.AsType[*conflictError](err); ok {
		return w.explain(made.Steps, conflict.paths)
	} else if err != nil {
		return err
	}
	if w.stage != nil {
		if err := w.stage.commit(task, landed); err != nil {
			return err
		}
		// The stage has them for later tasks, but a branch may be pushed.
		aside = append(aside, only(landed, func(s step) bool { return s.Kind == ignored })...)
		change.Files = slices.DeleteFunc(change.Files, pathSetOf(pathsOf(only(landed, func(s step) bool { return !isSource(s) }))).covers)
	}
	change.Files = without(change.Files, pathsOf(aside))
	return w.store.leaveOut(change, aside)
}

// landOnce returns the steps that the change took, now or before a kill.
func (w *Workspace) landOnce(name string, made *record) (landed, aside []step, err error) {
	if i := slices.IndexFunc(w.landed, func(l landing) bool { return l.work == name }); i >= 0 {
		return w.landed[i].steps, nil, w.landAgain(w.landed[i].steps, made.MadeOn == "")
	}
	if err := w.checkBranch(made.MadeOn); err != nil {
		return nil, nil, err
	}
	if w.stage != nil {
		if err := w.stage.checkCommittable(made.Steps); err != nil {
			return nil, nil, err
		}
	}
	p := &pending{RunID: w.runID, Wanted: made.Steps, Landing: landingName(len(w.landed)+1, name)}
	if err := w.home.apply(p); err != nil {
		return nil, nil, err
	}
	for _, m := range p.Moves {
		landed = append(landed, m.Step)
	}
	w.landed = append(w.landed, landing{name, landed})
	return landed, p.aside, nil
}

// landAgain makes what is missing of a landing that the journal has not heard of. A migrated
// one was put on record before its files moved, so a conflict may mean that they never did.
func (w *Workspace) landAgain(steps []step, mayBeMigrated bool) error {
	into := w.home.target(w.store)
	planned, conflicts, err := into.merge(steps, into)
	if err != nil {
		return err
	} else if mayBeMigrated && len(conflicts) > 0 {
		return ownEdit(pathsOf(conflicts))
	}
	return w.home.apply(&pending{RunID: w.runID, Wanted: planned})
}

// explain tells another task's change from the user's own. Only if tasks
// account for every conflicting file is it safe to have the agent try again.
func (w *Workspace) explain(change []step, conflicts []string) error {
	unexplained := slices.Clone(conflicts)
	var others []string
	for _, l := range slices.Backward(w.landed) {
		if len(unexplained) == 0 {
			break
		}
		caused, err := w.conflictsCausedBy(l, change, conflicts)
		if err != nil {
			return err
		}
		if rest := without(unexplained, caused); len(rest) < len(unexplained) {
			others, unexplained = append(others, l.task()), rest
		}
	}
	if len(unexplained) == 0 {
		return &executor.Error{Verdict: executor.Outrun, Reason: fmt.Sprintf("its change to %s conflicts with that of %s", Brief(conflicts), Brief(others))}
	}
	return ownEdit(unexplained)
}

func ownEdit(files []string) error {
	return &executor.Error{Verdict: executor.Obstructed, Reason: fmt.Sprintf(
		"its change conflicts with your own edit of %s; both are kept. Move or revert yours and resume, or have it redone with resume --from", Brief(files))}
}

// conflictsCausedBy returns the conflicts that the change has after a landing, and did not have before it.
func (w *Workspace) conflictsCausedBy(l landing, change []step, conflicts []string) ([]string, error) {
	if !slices.ContainsFunc(pathsOf(l.steps), pathSetOf(conflicts).overlaps) {
		return nil, nil
	}
	conflictsWith := func(steps []step) ([]string, error) {
		files := side{}
		for _, s := range slices.Concat(reversed(change), steps) {
			files[s.Path] = s.To
		}
		_, clashing, err := merger{w.repo, w.store}.merge(change, files)
		return pathsOf(clashing), err
	}
	before, err := conflictsWith(reversed(l.steps))
	if err != nil {
		return nil, err
	}
	after, err := conflictsWith(l.steps)
	return without(after, before), err
}
