package workspace

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/disk"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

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
		return "", fmt.Errorf("branch %s is in the way of a branch named %s, since git cannot have both; choose another name", strings.TrimPrefix(fields[0], "refs/heads/"), name)
	case len(fields) > 2:
		return "", fmt.Errorf("branch %s exists and is checked out in %s, and detoks never moves your HEAD; "+
			"switch to another branch there, or work in that folder without --branch", name, strings.Join(fields[2:], " "))
	}
	return fields[1], nil
}

// hasBranch is false of the stage in which the tasks outside a fan-out work, while each item has its own.
func (s *stage) hasBranch() bool { return !executor.IsPerItem(s.w.Branch) }

func (s *stage) ref() string {
	if !s.hasBranch() {
		return "HEAD"
	}
	return "refs/heads/" + s.w.Branch
}

func (s *stage) checkCommittable(steps []step) error {
	nested := s.w.repo.nestedRepositories()
	for _, step := range steps {
		if isSource(step) && nested(step.Path) != "" {
			return fmt.Errorf("%s is in a submodule, which a commit on %s cannot hold; run without --branch", step.Path, s.w.Branch)
		}
	}
	return nil
}

// commit puts steps that the stage has taken on the branch, unless they are there already, and gives it to the user's repository.
func (s *stage) commit(task *taskgraph.Task, summary string, steps []step) error {
	steps = only(steps, func(step step) bool { return isSource(step) && step.hasFile() })
	switch {
	case len(steps) == 0:
	case !s.hasBranch():
		s.w.repo.notify(fmt.Sprintf("%s is outside the fan-out, so its change to %s is on no branch; detoks diff %[1]s shows it", task.ID, Brief(pathsOf(steps))))
		return s.hideUncommitted()
	default:
		if err := cmp.Or(s.advance(task, summary, steps), s.hideUncommitted()); err != nil {
			return err
		}
	}
	return s.publish()
}

func (s *stage) advance(task *taskgraph.Task, summary string, steps []step) error {
	tip, err := s.git.resolve(s.ref())
	if err != nil {
		return err
	}
	file := func(v version) (disk.File, error) { return s.forProject(s.w.store.file(v)) }
	var trees [3]string
	for n, change := range [][]step{nil, startOf(steps), steps} {
		trees[n], err = s.w.repo.treeWith(s.git, tip, change, file)
		if err != nil {
			return err
		}
	}
	tipFiles, before, files := trees[0], trees[1], trees[2]
	parent := tip
	if before != tipFiles {
		// The change was made on files with uncommitted edits, which stay off the branch if they can.
		base, err := s.git.commit(before, "base")
		if err != nil {
			return err
		}
		merged, conflicts, err := s.git.merge(base, tipFiles, files)
		if err == nil && len(conflicts) > 0 {
			parent, err = s.git.userCommit(before, "Add uncommitted changes that "+task.ID+" builds on", tip)
		} else {
			files = merged
		}
		if err != nil {
			return err
		}
	}
	if files == tipFiles {
		return nil
	}
	commit, err := s.git.userCommit(files, s.w.commitMessage(task, summary), parent)
	if err == nil {
		_, err = s.git.run("update-ref", "-m", "detoks: "+task.ID, s.ref(), commit, tip)
	}
	return err
}

// publish moves the user's branch to the stage's. A command may have rewritten that, but the user's own commits are never dropped.
func (s *stage) publish() error {
	if !s.hasBranch() {
		return nil
	}
	repo := s.w.repo
	theirs, err := repo.branchTip(s.w.Branch)
	if err != nil {
		return err
	}
	tips, err := s.git.tips(s.ref(), publishedRef, startRef, usersRef)
	ours := tips[s.ref()]
	isEmptyItem := s.w.base != nil && ours == tips[startRef] && tips[publishedRef] == ""
	if err != nil || ours == "" || isEmptyItem {
		return err
	}
	if users := tips[usersRef]; users != "" && users != ours {
		hasUsers, err := s.git.isAncestor(users, ours)
		if err != nil || !hasUsers {
			return cmp.Or(err, fmt.Errorf("it rewrote commits on branch %s that this run did not make, and detoks never drops those", s.w.Branch))
		}
	}
	refspec := s.ref() + ":" + s.ref()
	if tips[publishedRef] == theirs {
		refspec = "+" + refspec
	}
	if err := s.shareLargeFiles(); err != nil {
		return err
	}
	// Also when the tips are equal, for the tags that a command has made.
	if _, err := repo.run("fetch", "--quiet", "--no-write-fetch-head", "--no-recurse-submodules", "--no-prune", "--no-auto-maintenance", "--", s.Root(), refspec); err != nil {
		return fmt.Errorf("cannot move branch %s, which may have been changed meanwhile: %w", s.w.Branch, err)
	}
	if theirs == "" && tips[usersRef] != "" {
		// As git switch would have it track the branch that it was made from. The branch is sound without that.
		if remote, _ := s.git.run("config", "branch."+s.w.Branch+".remote"); remote != "" {
			_ = repo.track(s.w.Branch, remote)
		}
	}
	_, err = s.git.run("update-ref", publishedRef, ours)
	return err
}

// noteBranch says where an item's change is, unless it gave the item nothing to commit.
func (s *stage) noteBranch(change *state.Change) {
	if branch := s.w.itemBranch(); branch != "" {
		if published, _ := s.git.resolve(publishedRef); published != "" {
			change.Branch = branch
		}
	}
}

// shareLargeFiles gives the user's repository the content behind the branch's LFS pointers.
func (s *stage) shareLargeFiles() error {
	own := filepath.Join(s.Root(), ".git")
	if !disk.Exists(own + "/lfs/objects") {
		return nil
	}
	return filepath.WalkDir(own+"/lfs/objects", func(object string, entry fs.DirEntry, err error) error {
		target := s.w.repo.commonDir + strings.TrimPrefix(object, own)
		if err != nil || entry.IsDir() || disk.Exists(target) {
			return err
		}
		part := target + ".part"
		if err := cmp.Or(os.MkdirAll(filepath.Dir(target), 0o777), os.RemoveAll(part), disk.Copy(object, part, disk.Attributes{Mode: 0o644}), disk.Sync(part)); err != nil {
			return err
		}
		return os.Rename(part, target)
	})
}
