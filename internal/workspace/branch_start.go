package workspace

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/taskgraph"
)

// This file finds the commit that a run's branch goes on from, and gives the stage its files.

// checkBranch refuses a name that no branch of the run could have.
func (r *Repository) checkBranch(name string) error {
	if name == "" {
		return nil
	}
	if err := r.checkBranchName(name); err != nil {
		return err
	}
	fixed, _, _ := strings.Cut(name, taskgraph.ItemMark)
	for folder := path.Dir(fixed); folder != "."; folder = path.Dir(folder) {
		if tip, _ := r.resolve("refs/heads/" + folder); tip != "" {
			return fmt.Errorf("branch %s is in the way of a branch named %s, since git cannot have both; choose another name", folder, name)
		}
	}
	if executor.IsPerItem(name) {
		return nil
	}
	if _, err := r.branchTip(name); err != nil {
		return err
	}
	found, err := r.findBranch(name)
	if tracking, _ := r.resolve("refs/remotes/" + name); tracking != "" && found.tip == "" {
		_, own, _ := strings.Cut(name, "/")
		return fmt.Errorf("%s is a remote-tracking branch; to add to it, use --branch %s", name, own)
	}
	return err
}

// foundBranch is a branch that exists. remote is set if it is so far only a remote-tracking one.
type foundBranch struct{ ref, tip, remote string }

// findBranch looks where git switch does. It returns the zero value if there is no such branch.
func (r *Repository) findBranch(name string) (foundBranch, error) {
	if name == "" {
		return foundBranch{}, nil
	}
	out, err := r.run("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads/"+name, "refs/remotes/*/"+name)
	var tracking []foundBranch
	for line := range strings.Lines(out) {
		ref, tip, _ := strings.Cut(strings.TrimSpace(line), " ")
		if ref == "refs/heads/"+name {
			return foundBranch{ref: ref, tip: tip}, err
		} else if within, isTracking := strings.CutPrefix(ref, "refs/remotes/"); isTracking {
			tracking = append(tracking, foundBranch{ref, tip, strings.TrimSuffix(within, "/"+name)})
		}
	}
	if len(tracking) == 0 {
		return foundBranch{}, err
	} else if len(tracking) == 1 {
		return tracking[0], err
	}
	preferred, _ := r.run("config", "checkout.defaultRemote")
	if n := slices.IndexFunc(tracking, func(b foundBranch) bool { return b.remote == preferred }); n >= 0 {
		return tracking[n], err
	}
	return foundBranch{}, fmt.Errorf("both %[2]s and %[3]s have a branch %[1]s; choose one, as with git branch %[1]s %[2]s/%[1]s",
		name, tracking[0].remote, tracking[1].remote)
}

// BranchState says whether a branch exists, if only as a remote-tracking one, and whether the working directory is on it.
func (r *Repository) BranchState(name string) (exists, isHere bool, err error) {
	found, err := r.findBranch(name)
	if err != nil {
		return false, false, err
	}
	now, err := r.checkedOut()
	return found.tip != "", now == "branch "+name, err
}

// These refs are the stage's own.
const (
	// publishedRef is the tip that the user's repository last got.
	publishedRef = "refs/detoks/published"
	// startRef is the commit that the run's work began on.
	startRef = "refs/detoks/start"
	// usersRef is the latest commit on the branch that the run did not make.
	usersRef = "refs/detoks/users"
)

// startBranch gives a new stage its branch, and that branch's files. It reports whether those are not the files of HEAD.
func (s *stage) startBranch() (hasMoved bool, err error) {
	w := s.w
	head, err := s.git.head()
	if err != nil {
		return false, err
	}
	if _, err := w.repo.branchTip(w.Branch); err != nil {
		return false, err
	}
	own, err := w.repo.findBranch(w.Branch)
	from := own
	if err == nil && own.tip == "" {
		from, err = w.repo.findBranch(w.BranchFrom)
	}
	start := cmp.Or(from.tip, head)
	if err != nil || start == "" {
		return false, err
	}
	if start != head {
		if err := cmp.Or(s.fetch(from.ref), s.switchFiles(head, start)); err != nil {
			return false, err
		}
	}
	if own.remote != "" {
		if err := s.git.track(w.Branch, own.remote); err != nil {
			return false, err
		}
	}
	updates := fmt.Sprintf("update %s %s\nupdate %s %[2]s\n", s.ref(), start, startRef)
	if own.tip != "" {
		updates += fmt.Sprintf("update %s %s\n", usersRef, start)
	}
	_, err = s.git.feed(updates, "update-ref", "--stdin")
	return start != head, err
}

// fetch gets the commits of one of the user's refs.
func (s *stage) fetch(ref string) error {
	_, err := s.git.run("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-maintenance", "--", s.w.repo.dir, ref)
	return err
}

func (g git) track(branch, remote string) error {
	_, err := g.run("config", "branch."+branch+".remote", remote)
	if err == nil {
		_, err = g.run("config", "branch."+branch+".merge", "refs/heads/"+branch)
	}
	return err
}

func (g git) isAncestor(older, newer string) (bool, error) {
	_, err := g.run("merge-base", "--is-ancestor", older, newer)
	if saysNo(err) {
		return false, nil
	}
	return err == nil, err
}

// switchFiles takes a new stage from HEAD to a branch's tip. The user's uncommitted edits were made on HEAD,
// so they come along only to a branch that has all of HEAD. Untracked files always do, as with git switch.
func (s *stage) switchFiles(head, tip string) error {
	if head != "" {
		hasHead, err := s.git.isAncestor(head, tip)
		if err == nil && !hasHead {
			err = s.dropUncommittedEdits()
		}
		if err != nil {
			return err
		}
	}
	return s.catchUp(head, tip)
}

func (s *stage) dropUncommittedEdits() error {
	if len(s.uncommitted) == 0 {
		return nil
	}
	g := s.git.in(s.Root(), filepath.Join(s.Root(), ".git"))
	if _, err := g.run("reset", "--quiet"); err != nil {
		return err
	}
	tracked, err := g.list("ls-files", "-z")
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(s.Root())
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	untracked := without(s.uncommitted, tracked)
	edited := without(s.uncommitted, untracked)
	for _, file := range edited {
		_ = root.Remove(file) // git would pass over one that it assumes unchanged; a submodule stays
	}
	s.uncommitted = untracked
	if len(edited) > 0 {
		s.w.repo.notify(fmt.Sprintf("branch %s is not based on your HEAD, so its tasks do not see your uncommitted changes to %s", s.w.Branch, Brief(edited)))
	}
	return g.feedList(edited, "checkout-index", "--force", "-z", "--stdin")
}

// catchUp takes the stage's files from the commit head to the commit tip.
func (s *stage) catchUp(head, tip string) (err error) {
	if head == "" {
		head, err = s.git.run("mktree")
		if err != nil {
			return err
		}
	}
	own := *s.w.repo
	own.git = s.git
	steps, err := own.stepsBetween(s.w.store, head, tip)
	for n := range steps {
		err = cmp.Or(err, s.moveIn(steps[n].Path, &steps[n].From), s.moveIn(steps[n].Path, &steps[n].To))
	}
	if err != nil {
		return err
	}
	return s.w.home.whileStill(func() error {
		into := s.w.home.target(s.w.store)
		planned, conflicts, err := into.merge(steps, into)
		if err != nil {
			return err
		}
		// Where an uncommitted edit and the branch disagree, tasks see the branch.
		planned = append(planned, conflicts...)
		slices.SortFunc(planned, byPath)
		return s.w.home.apply(&pending{RunID: s.w.runID, Wanted: planned})
	})
}

// moveIn makes a committed file's references to the project lead to the stage.
func (s *stage) moveIn(name string, v *version) error {
	if !v.isFile() {
		return nil
	}
	file, err := s.forStage(name, s.w.store.file(*v))
	if err == nil {
		*v, err = s.w.store.put(file)
	}
	return err
}
