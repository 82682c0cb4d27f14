package workspace

import (
	"fmt"
	"slices"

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
		if _, err := w.repo.run("checkout", "--quiet", "--force", "--detach", commit); err != nil {
			return nil, err
		}
		w.checkedOutCommit = commit
	}
	return w.pool.Take(w.home.whileStill)
}

func (s *copySite) commitForRemote(made *captured) (*state.Change, error) {
	a := s.attempt
	strays := only(slices.Concat(made.steps, made.kept), func(step step) bool { return step.Kind == ignored && step.To.isFile() })
	if len(strays) > 0 && a.Access >= executor.Edit && a.Task.Run == "" {
		_, _ = fmt.Fprintf(a.Log, "detoks: left out, since git ignores them: %s\n", Brief(pathsOf(strays)))
	}
	steps := only(made.steps, func(step step) bool { return isSource(step) && step.hasFile() })
	isRevision := a.From != nil && a.Access >= executor.Edit
	change := &state.Change{Base: s.start, Result: s.start}
	var err error
	if len(steps) > 0 {
		change.Base, change.Result, err = s.repo.commitSteps(s.start, "Work of "+s.Name, s.store, steps)
	}
	if err != nil {
		return nil, err
	}
	// A revision lands together with the draft that it is made on.
	if isRevision {
		change.Base = a.From.Base
	}
	change.Files, err = s.repo.list("diff-tree", "-r", "-z", "--name-only", "--no-renames", change.Base, change.Result)
	if len(change.Files) == 0 {
		return nil, err
	}
	return change, err
}

// MergeOnto returns the commit that adds a change to head, by the merge that lands one in a working directory.
func (w *Workspace) MergeOnto(head string, task *taskgraph.Task, change *state.Change) (string, error) {
	files, conflicts, err := w.repo.merge(change.Base, head, change.Result)
	if err != nil {
		return "", err
	} else if len(conflicts) > 0 {
		return "", &executor.Error{Verdict: executor.Outrun, Reason: fmt.Sprintf("its change to %s conflicts with that of another task", Brief(conflicts))}
	}
	if before, err := w.repo.run("rev-parse", head+"^{tree}"); err != nil || before == files {
		return head, err
	}
	return w.repo.userCommit(files, w.commitMessage(task), head)
}
