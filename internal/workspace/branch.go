package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// A --branch run has a stage: a worktree that stands in for the working
// directory. Each change lands there, and is then committed to the branch.

func (r *Repository) checkBranch(name string, resuming bool) error {
	if name == "" {
		return nil
	}
	if err := r.checkBranchName(name); err != nil {
		return err
	}
	tip, err := r.branchTip(name)
	if err == nil && tip != "" && !resuming {
		return fmt.Errorf("branch %s exists; --branch needs a new name", name)
	}
	return err
}

func (r *Repository) checkBranchName(name string) error {
	if _, err := r.run("check-ref-format", "refs/heads/"+name); err != nil || strings.HasPrefix(name, "-") || name == "HEAD" {
		return fmt.Errorf("%q is not a valid branch name", name)
	}
	return nil
}

// branchTip returns "" for a branch that does not exist. It refuses one that the user has checked out.
func (r *Repository) branchTip(name string) (string, error) {
	out, err := r.run("for-each-ref", "--format=%(refname) %(objectname) %(worktreepath)", "refs/heads/"+name)
	fields := strings.Fields(out)
	switch {
	case err != nil || len(fields) == 0:
		return "", err
	case fields[0] != "refs/heads/"+name:
		return "", fmt.Errorf("branch %s is in the way of a branch named %s", strings.TrimPrefix(fields[0], "refs/heads/"), name)
	case len(fields) > 2:
		return "", fmt.Errorf("branch %s exists and is checked out, and detoks never moves your HEAD", name)
	}
	return fields[1], nil
}

func (w *Workspace) openStage(ctx context.Context) error {
	ref := refsOf(w.runID) + "stage"
	commit, err := w.repo.run("rev-parse", "--quiet", "--verify", ref)
	if saysNo(err) {
		commit, err = w.beginBranch(ref)
	}
	if err != nil {
		return err
	}
	if w.stage, err = w.copies.takeStage(commit); err != nil {
		return err
	}
	a := &executor.Attempt{RunID: w.runID, Task: &taskgraph.Task{ID: "setup"}, Mark: executor.Mark(w.runID, 0), Access: executor.Edit, Log: io.Discard}
	if w.staged, err = w.furnish(ctx, w.stage, commit, nil, a); err != nil {
		return err
	}
	w.stage.nested, w.home = w.home.nested, &w.stage.tree
	return nil
}

func (w *Workspace) beginBranch(stageRef string) (string, error) {
	commit, err := w.commitHome(nil)
	if err != nil {
		return "", err
	}
	head, err := w.repo.head()
	if tip, _ := w.repo.branchTip(w.Branch); err == nil && head != "" && tip == "" {
		_, err = w.repo.run("update-ref", "refs/heads/"+w.Branch, head, "")
	}
	if err != nil {
		return "", err
	}
	return commit, w.repo.setRef(stageRef, commit)
}

// captureStage commits what commands have changed, since nobody else types in the stage.
func (w *Workspace) captureStage(task *taskgraph.Task) (*state.Change, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	after, _, err := w.home.snapshot(nil)
	if err != nil {
		return nil, err
	}
	differences, err := w.repo.differences(w.staged, after)
	if err = errors.Join(err, w.checkCommittable(differences)); err != nil || len(differences) == 0 {
		return nil, err
	}
	ignored, err := w.commitToBranch(task, w.staged, after, after)
	if files := without(pathsOf(differences), ignored); len(files) > 0 {
		return &state.Change{Files: files, Landed: true}, err
	}
	return nil, err
}

func (w *Workspace) checkCommittable(differences []difference) error {
	nested := pathSetOf(w.home.nested)
	for _, d := range differences {
		if w.stage != nil && nested.overlaps(d.path) {
			return fmt.Errorf("%s is in a submodule, which a commit on %s cannot hold; run without --branch", d.path, w.Branch)
		}
	}
	return nil
}

// commitToBranch commits the step from before to after, and notes that the stage now holds staged.
// It returns the ignored files, such as .env, which must not end up on a branch that may be pushed.
func (w *Workspace) commitToBranch(task *taskgraph.Task, before, after, staged string) (ignored []string, err error) {
	differences, err := w.repo.differences(before, after)
	if err != nil {
		return nil, err
	}
	if ignored, err = w.stage.ignoredAmong(pathsOf(differences)); err != nil {
		return nil, err
	}
	if tip, _ := w.repo.branchTip(w.Branch); len(ignored) > 0 && tip != "" {
		tracked, err := w.repo.list("ls-tree", "-r", "-z", "--name-only", tip)
		if ignored = without(ignored, tracked); err != nil {
			return nil, err
		}
	}
	set := pathSetOf(ignored)
	if differences = slices.DeleteFunc(differences, func(d difference) bool { return set[d.path] }); len(differences) > 0 {
		if err := w.advanceBranch(task, before, differences); err != nil {
			return nil, err
		}
	}
	head, err := w.repo.head()
	if err != nil {
		return nil, err
	}
	if w.staged, err = w.repo.commit(staged, "The files of a branch run", head); err != nil {
		return nil, err
	}
	return ignored, w.repo.setRef(refsOf(w.runID)+"stage", w.staged)
}

func (w *Workspace) advanceBranch(task *taskgraph.Task, before string, differences []difference) error {
	tip, err := w.repo.branchTip(w.Branch)
	if err != nil {
		return err
	}
	tipFiles, err := w.withEntries(tip, nil)
	if err != nil {
		return err
	}
	after, err := w.withEntries(before, differences)
	if err != nil {
		return err
	}
	files, conflicts, err := w.repo.merge(before, tipFiles, after)
	if err != nil || files == tipFiles {
		return err
	}
	parent := tip
	if len(conflicts) > 0 {
		// The change builds on uncommitted edits, which get a commit of their own.
		reverse := slices.Clone(differences)
		for i, d := range reverse {
			reverse[i].newMode, reverse[i].newBlob = d.oldMode, d.oldBlob
		}
		if files, err = w.withEntries(tip, reverse); err == nil {
			parent, err = w.repo.userCommit(files, "Add uncommitted changes that "+task.ID+" builds on", tip)
		}
		if err == nil {
			files, err = w.withEntries(tip, differences)
		}
		if err != nil {
			return err
		}
	}
	commit, err := w.repo.userCommit(files, w.commitMessage(task), parent)
	if err == nil {
		_, err = w.repo.run("update-ref", "-m", "detoks: "+task.ID, "refs/heads/"+w.Branch, commit, tip)
	}
	return err
}

// withEntries returns the tree of a commit, or the empty tree for "", with the differences applied.
func (w *Workspace) withEntries(commit string, differences []difference) (string, error) {
	file := filepath.Join(w.repo.scratch(w.runID), "branch-index")
	defer func() { _ = os.Remove(file) }()
	index := w.repo.withIndex(file)
	if commit != "" {
		if _, err := index.run("read-tree", commit); err != nil {
			return "", err
		}
	}
	if err := index.setEntries(differences); err != nil {
		return "", err
	}
	return index.run("write-tree")
}

func (w *Workspace) commitMessage(task *taskgraph.Task) string {
	const longestSubject = 72
	text := strings.ReplaceAll(w.Secrets.Hide(task.Title()), "\x00", "")
	subject, _, _ := strings.Cut(text, "\n")
	if runes := []rune(subject); len(runes) > longestSubject {
		subject = string(runes[:longestSubject-1]) + "…"
	}
	if subject != text {
		subject += "\n\n" + text
	}
	return fmt.Sprintf("%s\n\nDetoks-Run: %s\nDetoks-Task: %s", subject, w.runID, task.ID)
}

// MergeOnto returns the commit that adds a change to head, by the merge that lands one in a working directory.
func (w *Workspace) MergeOnto(head string, task *taskgraph.Task, change *state.Change) (string, error) {
	files, conflicts, err := w.repo.merge(change.Base, head, change.Result)
	if err != nil {
		return "", err
	} else if len(conflicts) > 0 {
		return "", &executor.Error{Verdict: executor.Outrun, Reason: fmt.Sprintf("its change to %s conflicts with that of another task", brief(conflicts))}
	}
	if before, err := w.repo.run("rev-parse", head+"^{tree}"); err != nil || before == files {
		return head, err
	}
	return w.repo.userCommit(files, w.commitMessage(task), head)
}
