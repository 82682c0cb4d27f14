package workspace

import (
	"context"
	"errors"
	"fmt"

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
	s := &stageSite{Workspace: w, attempt: a, work: work{Name: workName(a.Number, a.Task.ID), Scope: sourceScope, Branch: w.itemBranch()}}
	if err := s.open(); err != nil {
		w.stage.inUse.Unlock()
		return nil, err
	}
	return s, nil
}

func (s *stageSite) open() (err error) {
	s.Tip, err = s.stage.git.resolve(s.stage.ref())
	if err != nil {
		return err
	}
	s.watch, err = s.watchSource()
	if err != nil {
		return err
	}
	s.Seen = int(s.landings.Load())
	return errors.Join(s.enter(s.attempt, s.stage.Copy), s.watch.Hold(owner(s.runID, s.Name), encode(&s.work)))
}

// Capture implements executor.Site. The task's check is still to run, so Leave does the work.
func (*stageSite) Capture() (*state.Change, error) { return nil, nil }

// Leave commits what a successful command changed. What a failed one changed is taken out of the stage, and kept.
func (s *stageSite) Leave(end *executor.Ending) error {
	defer s.stage.inUse.Unlock()
	// Whatever happens here, a note that stayed would have later work taken for this command's.
	defer func() { _ = s.watch.Release() }()
	return s.home.whileStill(func() error {
		made, err := s.repo.capture(s.store, s.watch, &s.work)
		if err != nil {
			return err
		}
		end.Change, err = s.store.saveWork(&s.work, made)
		if err != nil {
			return err
		}
		if end.Verdict == executor.Succeeded {
			err = s.commit(end.Change, made.steps)
			if err == nil {
				return nil
			}
		}
		if end.Change != nil {
			err = errors.Join(err, s.repo.keepAside(s.runID, end.Change, made.steps, s.attempt.Log))
		}
		return errors.Join(err, s.home.revertCommand(s.runID, made.steps, s.Tip))
	})
}

// revertCommand takes a command's files out of the stage, and its own commits off the branch. The stage is still.
func (t *tree) revertCommand(runID string, steps []step, tip string) error {
	if err := t.apply(&pending{RunID: runID, Wanted: reversed(steps)}); err != nil || tip == "" {
		return err
	}
	_, err := t.repo.at(t.root).run("reset", "--quiet", tip, "--")
	return err
}

func (s *stageSite) commit(change *state.Change, steps []step) error {
	if err := s.stage.checkCommittable(steps); err != nil {
		return err
	}
	s.noteUnseenEdits(steps)
	// Also with no steps: the command may have made commits of its own.
	if err := s.stage.commit(s.attempt.Task, s.attempt.Summary, steps); err != nil || change == nil {
		return err
	}
	change.Landed, change.Summary = true, s.attempt.Summary
	s.stage.noteBranch(change)
	return s.recordInPlace(s.Name, s.attempt.Task.ID, steps)
}

// noteUnseenEdits tells of a command's own commit that lacks some of its change, and that it may have tagged or pushed.
func (s *stageSite) noteUnseenEdits(steps []step) {
	tip, _ := s.stage.git.resolve(s.stage.ref())
	hidden := pathsOf(only(steps, pathSetOf(s.stage.uncommitted).hasPathOf))
	if tip != s.Tip && len(hidden) > 0 {
		s.repo.notify(fmt.Sprintf("the commit that %s made lacks its change to %s, which has uncommitted edits of yours. That change is in a later commit, so check what the task tagged or pushed",
			s.attempt.Task.ID, Brief(hidden)))
	}
}
