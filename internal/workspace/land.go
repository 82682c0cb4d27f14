package workspace

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// landing is a ref to the working directory after a change, whose parent is how it was before.
type landing string

func (l landing) before() string { return string(l) + "^" }

func (l landing) after() string { return string(l) }

// work is the last part of the change's own ref: ATTEMPT-TASK.
func (l landing) work() string {
	_, work, _ := strings.Cut(path.Base(string(l)), "-")
	return work
}

func (l landing) task() string {
	_, task, _ := strings.Cut(l.work(), "-")
	return task
}

// landings returns a run's landings, oldest first.
func (r *Repository) landings(runID string) ([]landing, error) {
	refs, err := r.refs(refsOf(runID) + "landed/")
	landings := make([]landing, len(refs))
	for i, ref := range refs {
		landings[i] = landing(ref)
	}
	return landings, err
}

// Land implements executor.Workspace.
func (w *Workspace) Land(ctx context.Context, task *taskgraph.Task, change *state.Change) error {
	if w.repo == nil {
		return errors.New("its change is in git, which this run is not using")
	}
	releaseTree, err := w.lockTree(ctx, true)
	if err != nil {
		return err
	}
	defer releaseTree()
	w.mu.Lock()
	defer w.mu.Unlock()
	release, err := lockLanding(w.StateDir)
	if err != nil {
		return err
	}
	defer release()
	// The user may save a file between the merge and the swap.
	for range 3 {
		if err = w.land(task, change); !errors.Is(err, errMoved) {
			break
		}
	}
	return err
}

func (w *Workspace) land(task *taskgraph.Task, change *state.Change) error {
	base, result, files := change.Base, change.Result, change.Files
	// A landing is on record before any file moves. After a crash the same step is
	// merged in again, which completes what is missing and repeats nothing.
	begun := slices.IndexFunc(w.landed, func(l landing) bool { return l.work() == path.Base(change.Ref) })
	if begun >= 0 {
		base, result = w.landed[begun].before(), w.landed[begun].after()
	}
	current, index, err := w.home.snapshot(files)
	if err != nil {
		return err
	}
	merged, conflicts, err := w.repo.merge(base, current, result)
	if err != nil {
		return err
	} else if len(conflicts) > 0 {
		return w.conflict(change, conflicts, begun >= 0)
	}
	swap, err := w.home.prepare(index, current, merged, w.staging())
	if err != nil {
		return err
	}
	defer swap.discard()
	if err := w.checkCommittable(swap.differences); err != nil {
		return err
	}
	fresh := begun < 0
	if fresh {
		if err := w.recordLanding(change, current, merged); err != nil {
			return err
		}
		begun = len(w.landed) - 1
	}
	if err := swap.apply(); err != nil {
		if fresh {
			err = errors.Join(err, w.repo.deleteRefs(w.landed[begun].after()))
			w.landed = w.landed[:begun]
		}
		return err
	}
	if w.stage == nil {
		return nil
	}
	ignored, err := w.commitToBranch(task, w.landed[begun].before(), w.landed[begun].after(), merged)
	if err != nil || len(ignored) == 0 {
		return err
	}
	change.Files = without(change.Files, ignored)
	return w.repo.keepLeftOut(change, ignored, change.Result)
}

// staging is on the same file system as the files that it replaces.
func (w *Workspace) staging() string {
	if w.stage != nil {
		return w.stage.dir + ".staging"
	}
	return path.Join(w.repo.scratch(w.runID), "staging")
}

func (w *Workspace) recordLanding(change *state.Change, current, merged string) error {
	before, err := w.repo.commit(current, "Before "+path.Base(change.Ref))
	if err != nil {
		return err
	}
	after, err := w.repo.commit(merged, "After "+path.Base(change.Ref), before)
	if err != nil {
		return err
	}
	ref := fmt.Sprintf("%slanded/%06d-%s", refsOf(w.runID), len(w.landed)+1, path.Base(change.Ref))
	if err := w.repo.setRef(ref, after); err != nil {
		return err
	}
	w.landed = append(w.landed, landing(ref))
	return nil
}

// conflict tells another task's change from the user's own. Only if tasks
// account for every conflicting file is it safe to have the agent try again.
func (w *Workspace) conflict(change *state.Change, conflicts []string, recovering bool) error {
	unexplained := slices.Clone(conflicts)
	var others []string
	for _, l := range slices.Backward(w.landed) {
		if len(unexplained) == 0 || recovering {
			break
		}
		caused, err := w.conflictsCausedBy(l, change, conflicts)
		if err != nil {
			return err
		}
		if len(caused) > 0 {
			others, unexplained = append(others, l.task()), without(unexplained, caused)
		}
	}
	if len(unexplained) == 0 {
		return &executor.Error{Verdict: executor.Outrun, Reason: fmt.Sprintf("its change to %s conflicts with that of %s", brief(conflicts), brief(others))}
	}
	return &executor.Error{Verdict: executor.Obstructed, Reason: fmt.Sprintf("its change conflicts with your own edit of %s; both are kept. Move or revert yours and resume, or have it redone with resume --from", brief(unexplained))}
}

func (w *Workspace) conflictsCausedBy(l landing, change *state.Change, conflicts []string) ([]string, error) {
	touched, err := w.repo.differences(l.before(), l.after())
	if err != nil || !slices.ContainsFunc(pathsOf(touched), pathSetOf(conflicts, change.Files).overlaps) {
		return nil, err
	}
	_, before, err := w.repo.merge(change.Base, l.before(), change.Result)
	if err != nil {
		return nil, err
	}
	_, after, err := w.repo.merge(change.Base, l.after(), change.Result)
	return without(after, before), err
}

func without(paths, others []string) []string {
	set := pathSetOf(others)
	return slices.DeleteFunc(slices.Clone(paths), func(file string) bool { return set[file] })
}

func brief(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
