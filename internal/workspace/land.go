package workspace

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// treeLanding lands changes in the working directory, or in the stage.
type treeLanding struct {
	*Workspace
	release func()
	// merged holds the changes that have been merged and not committed, and after the tree as it would be with them.
	merged []*record
	after  layered
}

// BeginLanding implements executor.Workspace.
func (w *Workspace) BeginLanding(ctx context.Context, start string) (executor.Landing, error) {
	if w.repo == nil {
		return w.inPlace().BeginLanding(ctx, start)
	} else if start != "" {
		return &commitLanding{Workspace: w, head: start, merged: start}, nil
	}
	release, err := w.lockTree(ctx, true)
	if err != nil {
		return nil, err
	}
	w.commands.forget()
	if w.items != nil {
		return &itemLanding{Landing: w.treeLanding(release), branches: w.items, ctx: ctx}, nil
	}
	return w.treeLanding(release), nil
}

func (w *Workspace) treeLanding(release func()) *treeLanding {
	l := &treeLanding{Workspace: w, release: release}
	l.Forget()
	return l
}

func (l *treeLanding) Close() { l.release() }

func (*treeLanding) Head() string { return "" }

func (l *treeLanding) Forget() { l.merged, l.after = nil, layered{l.home.target(l.store), side{}} }

// landingOf returns nil for a change that has not landed. The tree is still.
func (w *Workspace) landingOf(name string) *landing {
	if i, hasLanded := w.landedAt[name]; hasLanded {
		return &w.landed[i]
	}
	return nil
}

func (w *Workspace) hasLanded(name string) bool {
	w.home.mu.Lock()
	defer w.home.mu.Unlock()
	return w.landingOf(name) != nil
}

func (l *treeLanding) Merge(_ *taskgraph.Task, change *state.Change) (unseen []string, err error) {
	made, err := l.store.load("work", change.Name())
	if err != nil {
		return nil, err
	}
	err = l.home.whileStill(func() error {
		for _, later := range l.landed[min(made.Seen, len(l.landed)):] {
			if later.work == change.Name() {
				break
			}
			unseen = append(unseen, later.task)
		}
		if err := l.checkBranch(made.MadeOn); err != nil || l.landingOf(change.Name()) != nil {
			return err
		}
		if l.stage != nil {
			if err := l.stage.checkCommittable(made.Steps); err != nil {
				return err
			}
		}
		planned, conflicts, err := merger{l.repo, l.store}.merge(made.Steps, l.after)
		if err != nil {
			return err
		}
		planned, _, blocking := settle(planned, conflicts)
		if len(blocking) > 0 {
			return l.explain(made.Steps, pathsOf(blocking))
		}
		l.after.take(planned)
		l.merged = append(l.merged, made)
		return nil
	})
	return unseen, err
}

func (l *treeLanding) HasMoved(change *state.Change) (bool, error) {
	made, err := l.store.load("work", change.Name())
	if err != nil || l.hasLanded(change.Name()) {
		return false, err
	}
	now, err := l.pool.Digest(l.isNoInput)
	return now != made.Digest, err
}

func (l *treeLanding) Enter(ctx context.Context, a *executor.Attempt) (leave func(), err error) {
	return l.enterForCheck(ctx, a, l.merged)
}

func (l *treeLanding) Keep(change *state.Change) error {
	made, err := l.store.load("work", change.Name())
	if err != nil {
		return err
	}
	return l.repo.keepAside(l.runID, change, made.Steps, nil)
}

func (l *treeLanding) Commit(task *taskgraph.Task, change *state.Change) error {
	made, err := l.store.load("work", change.Name())
	if err != nil {
		return err
	}
	return l.home.whileStill(func() error { return l.commit(task, change, made) })
}

func (l *treeLanding) commit(task *taskgraph.Task, change *state.Change, made *record) error {
	landed, err := l.landOnce(task, change.Name(), made)
	if conflict, ok := errors.AsType[*conflictError](err); ok {
		return l.explain(made.Steps, conflict.paths)
	} else if err != nil {
		return err
	}
	aside := landed.aside
	// What was kept while the change waited has landed after all.
	change.LeftOut = without(change.LeftOut, pathsOf(landed.steps))
	if l.stage != nil {
		if err := l.stage.commit(task, change.Summary, landed.steps); err != nil {
			return err
		}
		l.stage.noteBranch(change)
		// The stage has them for later tasks, but a branch may be pushed.
		aside = slices.Concat(aside, only(landed.steps, func(s step) bool { return s.Kind == ignored }))
		notCommitted := pathSetOf(pathsOf(only(landed.steps, func(s step) bool { return !isSource(s) })))
		change.Files = slices.DeleteFunc(slices.Clone(change.Files), func(file string) bool { return notCommitted.overlaps(path.Clean(file)) })
	} else if err := l.store.keepRemoved(change, landed.steps); err != nil {
		return err
	}
	change.Files = without(change.Files, pathsOf(aside))
	return l.store.leaveOut(change, aside)
}

// landOnce returns the change's landing, which is made now unless it was before a kill.
func (w *Workspace) landOnce(task *taskgraph.Task, name string, made *record) (*landing, error) {
	if err := w.checkBranch(made.MadeOn); err != nil {
		return nil, err
	}
	if earlier := w.landingOf(name); earlier != nil {
		return earlier, w.landAgain(earlier.steps, made.MadeOn == "")
	}
	p := &pending{RunID: w.runID, Wanted: made.Steps, Landing: landingName(len(w.landed)+1, name), Task: task.ID, Branch: w.itemBranch()}
	if w.stage == nil {
		p.CheckedOut = w.checkedOut
	}
	if err := w.home.apply(p); err != nil {
		return nil, err
	}
	w.addLanding(landing{work: name, task: task.ID, steps: p.steps(), aside: p.Aside})
	return w.landingOf(name), nil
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
			others, unexplained = append(others, l.task), rest
		}
	}
	if len(unexplained) == 0 {
		return &executor.Error{Verdict: executor.Conflicted, Reason: fmt.Sprintf("its change to %s conflicts with that of %s", Brief(conflicts), Brief(others))}
	}
	return ownEdit(unexplained)
}

func ownEdit(files []string) error {
	return &executor.Error{Verdict: executor.CannotLand, Reason: fmt.Sprintf(
		"its change conflicts with your own edit of %s; both are kept. Move or revert yours and resume, or have it redone with resume --from", Brief(files))}
}

// conflictsCausedBy returns the conflicts that the change has after a landing, and did not have before it.
func (w *Workspace) conflictsCausedBy(l landing, change []step, conflicts []string) ([]string, error) {
	l.steps = slices.Concat(l.steps, l.undid)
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
