package workspace

import (
	"context"
	"errors"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/copies"
	"github.com/detoks/detoks/state"
)

// stageSite is a command that has the stage of a --branch run to itself, so that all that changes there is its work.
type stageSite struct {
	*Workspace
	work
	attempt *executor.Attempt
	watch   *copies.Copy
}

// enterStage gives a command a copy of the stage while another is in it.
func (w *Workspace) enterStage(ctx context.Context, a *executor.Attempt) (site executor.Site, err error) {
	if err := w.stage.noteCommand(a.Mark); err != nil {
		return nil, err
	}
	if !w.stage.inUse.TryLock() {
		return w.enterCopy(ctx, a, commandScope)
	}
	s := &stageSite{Workspace: w, attempt: a, work: work{Name: workName(a.Number, a.Task.ID), Scope: sourceScope}}
	if s.watch, err = w.watchSource(); err == nil {
		err = errors.Join(w.enter(a, w.stage.Copy), s.watch.Hold(owner(w.runID, s.Name), encode(&s.work)))
	}
	if err != nil {
		w.stage.inUse.Unlock()
		return nil, err
	}
	return s, nil
}

// Capture implements executor.Site. The task's check is still to run, so Leave does the work.
func (*stageSite) Capture() (*state.Change, error) { return nil, nil }

// Leave commits what a successful command changed. What a failed one changed is taken out of the stage, and kept.
func (s *stageSite) Leave(end *executor.Ending) error {
	defer s.stage.inUse.Unlock()
	defer s.watch.Leave()
	return s.home.whileStill(func() error {
		made, err := s.repo.capture(s.store, s.watch, &s.work)
		if err != nil {
			return err
		}
		if end.Change, err = s.store.saveWork(&s.work, made); err != nil {
			return err
		}
		refusal := s.stage.checkCommittable(made.steps)
		if end.Verdict == executor.Succeeded && refusal == nil {
			err = s.commit(end.Change, made.steps)
		} else if end.Change != nil {
			err = errors.Join(s.repo.keepAside(s.runID, end.Change, made.steps, s.attempt.Log), s.home.revert(s.runID, made.steps))
		}
		if err != nil {
			return err
		}
		return errors.Join(refusal, s.watch.Release())
	})
}

func (s *stageSite) commit(change *state.Change, steps []step) error {
	// Also with no steps: the command may have made commits of its own.
	if err := s.stage.commit(s.attempt.Task, steps); err != nil || change == nil {
		return err
	}
	change.Landed, s.landed = true, append(s.landed, landing{s.Name, steps})
	return s.store.save("landed", landingName(len(s.landed), s.Name), &record{Steps: steps})
}
