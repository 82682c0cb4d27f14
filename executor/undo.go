package executor

import (
	"context"
	"errors"
	"slices"

	"github.com/detoks/detoks/state"
)

// This file has the undo of one task in a run that is going.

// Undoer takes a task's edits back, and has record tell the run. Nothing of the run's is using the working directory meanwhile.
type Undoer func(ctx context.Context, u state.Undoing, record func(*state.Event)) error

// errTreeInUse leaves an order for later.
var errTreeInUse = errors.New("the working directory is in use")

// undo is done on the run's own goroutine, so that nothing starts or lands between the files and the journal.
func (x *Executor) undo(ctx context.Context, i int) error {
	if x.Undo == nil {
		return errors.New("this run cannot undo a task while it is going")
	}
	u, s := x.run.UndoingOf(i), x.engine.scheduler
	if err := x.run.CheckUndo(u); err != nil {
		return err
	}
	if s.treeOwners > 0 || len(s.inTree) > 0 {
		s.isUndoDue = true
		return errTreeInUse
	}
	return x.Undo(ctx, u, func(e *state.Event) {
		x.record(e)
		s.undone(u)
		if slices.Contains(x.run.Plan.IDs(slices.Concat(u.Steps, u.Behind)), x.questions.asked) {
			x.questions.dismiss()
		}
	})
}

// undone leaves a task for a resume, and has all that is behind it wait for it again. The Undone event has recorded that.
func (s *Scheduler) undone(u state.Undoing) {
	for _, i := range u.Steps {
		s.forget(i, halted)
	}
	behind := slices.DeleteFunc(slices.Clone(u.Behind), func(i int) bool { return s.tasks[i].phase == halted })
	for _, i := range behind {
		s.forget(i, blocked)
	}
	for _, i := range behind {
		s.countDependencies(i)
	}
}

func (s *Scheduler) forget(i int, to phase) {
	s.withdraw(i)
	s.move(to, Decision{Node: i})
	s.tasks[i] = newTask()
	s.tasks[i].phase = to
}
