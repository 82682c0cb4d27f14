package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/copies"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// On a cluster's worker the project is a checkout of detoks's own, and a change travels as a commit.

func (w *Workspace) copyOfCommit(commit string) (*copies.Copy, error) {
	w.checkout.Lock()
	defer w.checkout.Unlock()
	if w.checkedOutCommit != commit {
		w.checkedOutCommit = ""
		if err := w.repo.checkOut(commit); err != nil {
			return nil, err
		}
		w.checkedOutCommit = commit
	}
	return w.pool.Take(w.home.whileStill)
}

func (s *copySite) commitForRemote(made *captured) (*state.Change, error) {
	a := s.attempt
	strays := only(slices.Concat(made.steps, made.kept), func(step step) bool { return step.Kind == ignored && step.To.isFile() })
	if len(strays) > 0 && a.Task.Access >= taskgraph.EditAccess {
		_, _ = fmt.Fprintf(a.Log, "detoks: left out, since git ignores them: %s\n", Brief(pathsOf(strays)))
	}
	steps := only(made.steps, func(step step) bool { return isSource(step) && step.hasFile() })
	if len(steps) == 0 {
		return nil, nil
	}
	if err := s.checkSendable(made, steps); err != nil {
		return nil, err
	}
	summary := a.Summary
	if summary == "" && a.From != nil {
		summary, _ = s.repo.summaryIn(a.From.Result) // without one, the task's title is the subject
	}
	base, result, err := s.repo.commitSteps(a.Start, s.workMessage(s.Name, summary), s.store, steps)
	change := &state.Change{Files: pathsOf(steps), Base: base, Result: result}
	if a.From != nil {
		change.Since = cmp.Or(a.From.Since, a.From.Base)
	}
	return change, err
}

// checkSendable refuses steps that a commit would not hold as they were meant.
func (s *copySite) checkSendable(made *captured, steps []step) error {
	if made.hasMovedSubmodule() {
		return errors.New("it added, moved or removed a submodule, which a run on a cluster cannot do")
	}
	return cmp.Or(s.repo.checkOutsideSubmodules(s.attempt.Start, pathsOf(steps)), s.checkFiltersOf(steps))
}

// checkFiltersOf goes by the attributes that the attempt has left, since it may have changed them.
func (s *copySite) checkFiltersOf(steps []step) error {
	scratch, err := s.repo.scratchFolder()
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	isRules := func(step step) bool { return path.Base(step.Path) == ".gitattributes" }
	if err := s.store.export(scratch, only(steps, isRules)); err != nil {
		return err
	}
	// Git looks in the index for attributes that are not among the files.
	g := s.repo.in(scratch, s.repo.commonDir).withIndex(scratch + "/.git-index")
	if _, err := g.run("read-tree", s.attempt.Start); err != nil {
		return err
	}
	return g.checkFilters(pathsOf(only(steps, func(step step) bool { return step.To.isRegular() })))
}

// commitLanding lands changes on a commit, by the merge that git would make. Nothing but its Head shows for it.
type commitLanding struct {
	*Workspace
	// head has the changes that are committed, and merged also those that are only merged.
	head, merged string
}

func (l *commitLanding) Head() string { return l.head }

func (l *commitLanding) Forget() { l.merged = l.head }

func (*commitLanding) Close() {}

// Keep has nothing to do, since every change is on the remote.
func (*commitLanding) Keep(*state.Change) error { return nil }

func (l *commitLanding) Merge(task *taskgraph.Task, change *state.Change) (unseen []string, err error) {
	since := cmp.Or(change.Since, change.Base)
	tasks, err := l.repo.run("log", "--reverse", "--format=%(trailers:key="+taskTrailer+",valueonly)", since+".."+l.head, "--")
	if err != nil {
		return nil, err
	}
	merged, err := l.mergeOnto(l.merged, task, change)
	if err == nil {
		l.merged = merged
	}
	return strings.FieldsFunc(tasks, func(r rune) bool { return r == '\n' }), err
}

func (l *commitLanding) HasMoved(change *state.Change) (bool, error) {
	later, err := l.repo.run("rev-list", "--max-count=1", change.Base+".."+l.head, "--")
	return later != "", err
}

func (l *commitLanding) Enter(ctx context.Context, a *executor.Attempt) (leave func(), err error) {
	a.Start = l.merged
	return l.enterForCheck(ctx, a, nil)
}

func (l *commitLanding) Commit(task *taskgraph.Task, change *state.Change) error {
	head, err := l.mergeOnto(l.head, task, change)
	if err == nil {
		l.head, l.merged = head, head
	}
	return err
}

func (l *commitLanding) mergeOnto(head string, task *taskgraph.Task, change *state.Change) (string, error) {
	files, conflicts, err := l.repo.merge(change.Base, head, change.Result)
	if err != nil {
		return "", err
	} else if len(conflicts) > 0 {
		return "", &executor.Error{Verdict: executor.Conflicted, Reason: fmt.Sprintf("its change to %s conflicts with that of another task", Brief(conflicts))}
	}
	if before, err := l.repo.run("rev-parse", head+"^{tree}"); err != nil || before == files {
		return head, err
	}
	summary, err := l.repo.summaryIn(change.Result)
	if err != nil {
		return "", err
	}
	return l.repo.userCommit(files, l.commitMessage(task, summary), head)
}
