package workspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/state"
)

// Form is how a change is written.
type Form string

// The forms.
const (
	// Applicable is a patch that git apply takes, binary files included.
	Applicable Form = "--binary"
	Readable   Form = "--patch"
	FileList   Form = "--stat"
	// Shareable is Readable without the files that git ignores, which often hold keys.
	Shareable Form = "--unified=3"
)

// Diff writes one change as a patch: as it landed, or else as the agent made it.
func (r *Repository) Diff(w io.Writer, runID string, change *state.Change, form Form) error {
	landings, err := r.landings(runID)
	if err != nil {
		return err
	}
	from, to := change.Base, change.Result
	if i := slices.IndexFunc(landings, func(l landing) bool { return l.work() == path.Base(change.Ref) }); i >= 0 {
		from, to = landings[i].before(), landings[i].after()
	}
	return r.patch(w, from, to, form)
}

// Diff implements executor.Workspace.
func (w *Workspace) Diff(_ context.Context, change *state.Change) (string, error) {
	var patch strings.Builder
	err := w.repo.patch(&patch, change.Base, change.Result, Readable)
	return patch.String(), err
}

// DiffRun writes all that a run landed as one patch, without what the user changed meanwhile.
func (r *Repository) DiffRun(w io.Writer, runID string, form Form) error {
	landings, err := r.landings(runID)
	if err != nil || len(landings) == 0 {
		return err
	}
	last := landings[len(landings)-1].after()
	without, conflicts, err := r.takeBack(last+"^{tree}", landings)
	if err != nil {
		return err
	} else if len(conflicts) == 0 {
		return r.patch(w, without, last, form)
	}
	// The user's edits are tangled with the run's, so each step is shown alone.
	for _, l := range landings {
		if err := r.patch(w, l.before(), l.after(), form); err != nil {
			return err
		}
	}
	return nil
}

func (r *Repository) patch(w io.Writer, from, to string, form Form) error {
	args := []string{"-c", "core.quotePath=false", "diff-tree", "-r", "--find-renames", string(form), from, to, "--"}
	if form == Shareable {
		differences, err := r.differences(from, to)
		ignored, unknown := r.ignoredAmong(pathsOf(differences))
		if err = cmp.Or(err, unknown); err != nil {
			return err
		}
		for _, file := range ignored {
			args = append(args, ":(exclude,literal)"+file)
			_, _ = fmt.Fprintf(w, "%s changed, and is not shown, since git ignores it\n", file)
		}
	}
	cmd := r.command(args...)
	var stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = w, &stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("git diff-tree: %s: %w", strings.TrimSpace(stderr.String()), err)
	}
	return nil
}

// takeBack returns a tree without the landings, newest first.
func (r *Repository) takeBack(files string, landings []landing) (string, []string, error) {
	for _, l := range slices.Backward(landings) {
		var conflicts []string
		var err error
		if files, conflicts, err = r.merge(l.after(), files, l.before()); err != nil || len(conflicts) > 0 {
			return "", conflicts, err
		}
	}
	return files, nil, nil
}

// FileChange is one line of what an undo will do.
type FileChange struct{ Action, Path string }

// ErrNothingLanded means that a run has no edits in the working directory.
var ErrNothingLanded = errors.New("nothing to undo")

// Undo takes a run's edits out of the working directory and leaves all others.
// It asks confirm first, and returns the ref that saves the files as they were.
func (r *Repository) Undo(ctx context.Context, runID string, confirm func([]FileChange) error) (saved string, err error) {
	landings, err := r.landings(runID)
	if err != nil {
		return "", err
	} else if len(landings) == 0 {
		return "", ErrNothingLanded
	}
	defer func() { _ = os.RemoveAll(r.scratch(runID)) }()
	swap, current, err := r.prepareUndo(runID, landings)
	if err != nil {
		return "", err
	}
	if err := confirm(swap.describe()); err != nil {
		return "", err
	}
	releaseTree, err := lockTree(ctx, r.stateDir, true)
	if err != nil {
		return "", err
	}
	defer releaseTree()
	release, err := lockLanding(r.stateDir)
	if err != nil {
		return "", err
	}
	defer release()
	if saved, err = r.saveBeforeUndo(runID, current); err != nil {
		return "", err
	}
	if err := swap.apply(); errors.Is(err, errMoved) {
		return "", errors.New("the files changed while detoks was asking, so nothing was undone; run undo again")
	} else if err != nil {
		return "", err
	}
	refs := make([]string, len(landings))
	for i, l := range landings {
		refs[i] = l.after()
	}
	return saved, r.deleteRefs(refs...)
}

func (r *Repository) prepareUndo(runID string, landings []landing) (s *swap, current string, err error) {
	var touched []string
	for _, l := range landings {
		differences, err := r.differences(l.before(), l.after())
		if err != nil {
			return nil, "", err
		}
		touched = append(touched, pathsOf(differences)...)
	}
	home, err := r.workingTree(r.scratch(runID))
	if err != nil {
		return nil, "", err
	}
	current, index, err := home.snapshot(touched)
	if err != nil {
		return nil, "", err
	}
	without, conflicts, err := r.takeBack(current, landings)
	if err != nil {
		return nil, "", err
	} else if len(conflicts) > 0 {
		return nil, "", fmt.Errorf("nothing was undone: %s changed again where the run had changed it, and undo would overwrite that. See the run's edits with detoks diff --run %s", brief(conflicts), runID)
	}
	s, err = home.prepare(index, current, without, filepath.Join(r.scratch(runID), "staging"))
	return s, current, err
}

func (s *swap) describe() []FileChange {
	changes := make([]FileChange, len(s.differences))
	for i, d := range s.differences {
		switch changes[i].Path = d.path; absent {
		case d.newMode:
			changes[i].Action = "delete"
		case d.oldMode:
			changes[i].Action = "restore"
		default:
			changes[i].Action = "revert"
		}
	}
	return changes
}

func (r *Repository) saveBeforeUndo(runID, files string) (string, error) {
	earlier, err := r.refs(refsOf(runID) + "before-undo/")
	if err != nil {
		return "", err
	}
	commit, err := r.commit(files, "The working directory before undo")
	if err != nil {
		return "", err
	}
	ref := fmt.Sprint(refsOf(runID), "before-undo/", len(earlier)+1)
	return ref, r.setRef(ref, commit)
}

// Unlanded returns the refs of a run that hold the only copy of some work.
func (r *Repository) Unlanded(runID string) ([]string, error) {
	refs, err := r.refs(refsOf(runID))
	landed := map[string]bool{}
	for _, ref := range refs {
		if strings.HasPrefix(ref, refsOf(runID)+"landed/") {
			landed[landing(ref).work()] = true
		}
	}
	return slices.DeleteFunc(refs, func(ref string) bool {
		return !strings.HasPrefix(ref, refsOf(runID)+"work/") || landed[path.Base(ref)]
	}), err
}

// Forget deletes all of a run's refs.
func (r *Repository) Forget(runID string) error {
	refs, err := r.refs(refsOf(runID))
	if err != nil || len(refs) == 0 {
		return err
	}
	if slices.Contains(refs, refsOf(runID)+"stage") {
		stage, err := r.stageOf(runID)
		if err != nil {
			return err
		} else if err := r.removeWorktree(stage); err != nil {
			return err
		}
	}
	return r.deleteRefs(refs...)
}
