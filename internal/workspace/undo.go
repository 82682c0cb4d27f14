package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/detoks/detoks/internal/disk"
	"github.com/detoks/detoks/internal/result"
)

// takeBack returns the steps that take the landings, newest first, out of a target.
// It leaves a file that git ignores as it is, if that has been changed since.
func (m merger) takeBack(landings []landing, from target) (steps []step, conflicts []string, err error) {
	after, net := layered{from, side{}}, netSteps{}
	for _, l := range slices.Backward(landings) {
		planned, clashing, err := m.merge(reversed(l.steps), after)
		if err != nil {
			return nil, nil, err
		}
		if inSource := only(clashing, isSource); len(inSource) > 0 {
			return nil, pathsOf(inSource), nil
		}
		after.take(planned)
		net.add(planned)
	}
	return net.steps(), nil, nil
}

// ErrNothingLanded means that a run has no edits in the working directory.
var ErrNothingLanded = errors.New("nothing to undo")

// Undo takes the run's edits out of the working directory and leaves all others. It asks confirm first,
// and returns the places that have the files as they were. Call UndoRecorded once the journal has it.
func (h *History) Undo(ctx context.Context, confirm func([]result.FileChange) error) (saved []string, err error) {
	landings, err := h.store.landings()
	if err != nil {
		return nil, err
	} else if !slices.ContainsFunc(landings, func(l landing) bool { return len(l.steps) > 0 }) {
		return nil, ErrNothingLanded
	}
	home := h.repo.workingTree()
	announced, err := h.planUndo(home, landings)
	if err != nil {
		return nil, err
	}
	remaining, err := h.outOfReach(landings)
	switch {
	case err != nil:
		return nil, err
	case len(remaining) > 0 && !slices.ContainsFunc(announced, step.hasFile):
		return nil, fmt.Errorf("nothing was undone: the run's changes to %s are not in the working directory. If they are stashed or on another branch, bring them back first", Brief(pathsOf(remaining)))
	case len(remaining) > 0:
		h.repo.notify(fmt.Sprintf("the run's changes to %s are not in the working directory; if they come back, undo takes them out then", Brief(pathsOf(remaining))))
	}
	if err := confirm(describeUndo(announced, home.root)); err != nil {
		return nil, err
	}
	releaseTree, err := lockTree(ctx, h.repo.stateDir, true)
	if err != nil {
		return nil, err
	}
	defer releaseTree()
	err = home.whileStill(func() error {
		steps, err := h.planUndo(home, landings)
		if err != nil {
			return err
		}
		saved, err = h.saveBeforeUndo(steps)
		if err != nil {
			return err
		}
		branch, err := h.repo.checkedOut()
		if err != nil {
			return err
		}
		if err := home.apply(&pending{RunID: h.runID, Wanted: steps, IsUndo: true, Remaining: remaining, CheckedOut: branch}); err != nil {
			return fmt.Errorf("nothing was undone: %w", err)
		}
		return nil
	})
	return saved, err
}

// outOfReach returns the landed steps that are not in the working directory now, as after git stash.
func (h *History) outOfReach(landings []landing) ([]step, error) {
	missing, err := h.Missing()
	gone, net := pathSetOf(slices.Concat(slices.Collect(maps.Values(missing))...)), netSteps{}
	for _, l := range landings {
		net.add(only(l.steps, gone.hasPathOf))
	}
	return net.steps(), err
}

func (h *History) planUndo(home *tree, landings []landing) ([]step, error) {
	into := home.target(h.store)
	steps, conflicts, err := into.takeBack(landings, into)
	if len(conflicts) > 0 {
		return nil, fmt.Errorf("nothing was undone: %s changed again where the run had changed it, and undo would overwrite that. See the run's edits with detoks diff --run %s", Brief(conflicts), h.runID)
	}
	return steps, err
}

// describeUndo has one line for each file, and one for each folder of packages or build output.
func describeUndo(steps []step, root string) (changes []result.FileChange) {
	folders := &layout{files: filesIn(root), folders: map[string]folderUse{}}
	for _, s := range only(steps, step.hasFile) {
		change := result.FileChange{Action: "revert", Path: s.Path}
		use := folders.useOf(s.Path, false)
		switch {
		case s.Kind == installed && use.packages != "":
			change.Path = use.packages + "/"
		case !s.To.Exists:
			change.Action = "delete"
		case !s.From.Exists:
			change.Action = "restore"
		}
		changes = append(changes, change)
	}
	return slices.Compact(changes)
}

// saveBeforeUndo puts the files that are about to be replaced under a ref or, if git should not have them, in a folder.
func (h *History) saveBeforeUndo(steps []step) (saved []string, err error) {
	present := only(reversed(steps), func(s step) bool { return s.Kind != installed && s.hasFile() })
	fitsInGit, err := h.repo.fitsInGit(present)
	if err != nil {
		return nil, err
	}
	earlier, err := h.repo.refs(refsOf(h.runID) + "before-undo/")
	if err != nil {
		return nil, err
	}
	ref := fmt.Sprint(refsOf(h.runID), "before-undo/", len(earlier)+1)
	if inGit := only(present, fitsInGit); len(inGit) > 0 && h.repo.keepInRef(ref, "The files before undo", h.store, inGit) == nil {
		saved, present = []string{ref}, only(present, func(s step) bool { return !fitsInGit(s) })
	}
	if !slices.ContainsFunc(present, func(s step) bool { return s.To.isFile() }) {
		return saved, nil
	}
	dir, err := h.store.keep(h.store.unusedName("before-undo"), present)
	return append(saved, dir), err
}

// NeedsRecovery reports whether a landing or an undo was cut off, or is under way.
func NeedsRecovery(stateDir string) bool {
	return disk.Exists(pendingFile(stateDir)) || disk.Exists(undoneFolder(stateDir))
}

// Recover finishes a landing or an undo that was cut off. It returns the undos that the journal may not have yet.
func (r *Repository) Recover() (undone []Undone, err error) {
	err = r.workingTree().whileStill(func() error { return nil })
	return r.unrecordedUndos(), err
}

// UndoRecorded ends an undo.
func (r *Repository) UndoRecorded(runID string) error {
	err := os.RemoveAll(filepath.Join(undoneFolder(r.stateDir), runID))
	_ = os.Remove(undoneFolder(r.stateDir)) // it stays while another run is in it
	return err
}
