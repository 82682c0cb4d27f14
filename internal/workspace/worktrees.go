package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/detoks/detoks/state"
)

// worktree is a linked git worktree that belongs to one run.
type worktree struct {
	tree
	// admin is its folder under .git/worktrees.
	admin string
}

// copies makes a run's worktrees, and reuses them, which spares writing every file again.
type copies struct {
	repo          *Repository
	runID, folder string

	mu   sync.Mutex
	all  []*worktree
	idle []*worktree
	made int
}

func worktreePrefix(runID string) string { return "detoks-" + runID + "-" }

// copiesFolder is outside the project, or test runners and watchers there would find every file twice.
func copiesFolder() (string, error) {
	dir, err := os.UserCacheDir()
	if dir = filepath.Join(dir, "detoks", "worktrees"); err != nil || os.MkdirAll(dir, 0o700) != nil {
		dir = filepath.Join(os.TempDir(), fmt.Sprint("detoks-worktrees-", os.Getuid()))
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return "", err
		}
	}
	if err := os.Chmod(dir, 0o700); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

func (r *Repository) worktreeAt(dir, admin string) *worktree {
	index := filepath.Join(admin, "detoks-index")
	// Named outright, so that nothing an agent does to .git or to the index misleads detoks.
	g := git{dir, r.env}.with("GIT_DIR="+admin, "GIT_WORK_TREE="+dir).withIndex(index)
	return &worktree{tree{git: g, index: index}, admin}
}

// take returns a worktree that holds exactly the files of a commit.
func (c *copies) take(commit string) (*worktree, error) {
	c.mu.Lock()
	var wt *worktree
	if last := len(c.idle) - 1; last >= 0 {
		wt, c.idle = c.idle[last], c.idle[:last]
	}
	c.mu.Unlock()
	if wt != nil && wt.reset(commit, "-ffdxq") == nil {
		return wt, nil
	}
	wt, err := c.add(commit)
	if err != nil {
		return nil, err
	}
	return wt, wt.checkOut(commit)
}

func (c *copies) add(commit string) (*worktree, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	folder, err := copiesFolder()
	if err != nil {
		return nil, err
	}
	c.made++
	wt := c.repo.worktreeNamed(cmp.Or(c.folder, folder), fmt.Sprint(worktreePrefix(c.runID), os.Getpid(), "-", c.made))
	c.all = append(c.all, wt)
	return wt, c.repo.addWorktree(wt, commit)
}

func (r *Repository) worktreeNamed(folder, name string) *worktree {
	return r.worktreeAt(filepath.Join(folder, name), filepath.Join(r.commonDir, "worktrees", name))
}

func (r *Repository) addWorktree(wt *worktree, commit string) error {
	release, err := r.lockWorktrees()
	if err != nil {
		return err
	}
	defer release()
	_, err = r.run("worktree", "add", "--quiet", "--detach", "--no-checkout", wt.dir, commit)
	return err
}

func (r *Repository) stageOf(runID string) (*worktree, error) {
	folder, err := copiesFolder()
	return r.worktreeNamed(folder, "detoks-stage-"+runID), err
}

// takeStage returns a run's stage at a commit, with the ignored files that it had before.
func (c *copies) takeStage(commit string) (*worktree, error) {
	wt, err := c.repo.stageOf(c.runID)
	if err != nil || exists(wt.index) && exists(wt.dir) && wt.reset(commit, "-ffdq") == nil {
		return wt, err
	}
	if err := cmp.Or(c.repo.removeWorktree(wt), c.repo.addWorktree(wt, commit)); err != nil {
		return nil, err
	}
	return wt, wt.checkOut(commit)
}

// lockWorktrees is needed because adding a worktree reads all the others, and fails on one that is half made.
func (r *Repository) lockWorktrees() (release func(), err error) {
	return state.Lock(context.Background(), filepath.Join(r.stateDir, "worktrees.lock"), true)
}

func (wt *worktree) checkOut(commit string) error {
	if _, err := wt.run("read-tree", "--reset", "-u", commit); err != nil {
		return err
	}
	return copyFile(wt.index, filepath.Join(wt.admin, "index"))
}

func (wt *worktree) reset(commit, cleaning string) error {
	wt.foreign = nil
	if _, err := wt.run("update-ref", "--no-deref", "HEAD", commit); err != nil {
		return err
	}
	if _, err := wt.run("clean", cleaning); err != nil {
		return err
	}
	return wt.checkOut(commit)
}

func (c *copies) giveBack(wt *worktree) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = append(c.idle, wt)
}

func (c *copies) close() error {
	failures := make([]error, len(c.all))
	var removing sync.WaitGroup
	for i, wt := range c.all {
		// One whose work could not be captured holds the only copy of it.
		if !exists(wt.notePath()) {
			removing.Go(func() { failures[i] = c.repo.removeWorktree(wt) })
		}
	}
	removing.Wait()
	return errors.Join(failures...)
}

// removeWorktree does not use `git worktree prune`, which would also drop the user's own stale ones.
func (r *Repository) removeWorktree(wt *worktree) error {
	if err := removeAll(wt.dir); err != nil {
		return err
	}
	release, err := r.lockWorktrees()
	if err != nil {
		return err
	}
	defer release()
	err = os.RemoveAll(wt.admin)
	_ = os.Remove(filepath.Dir(wt.admin)) // succeeds only for the last one
	return err
}

// removeAll also removes what a tool has made read-only.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// Salvage removes the worktrees that a killed run left behind, and returns the refs that keep their unfinished work.
func (r *Repository) Salvage(runID string) (refs []string, err error) {
	folder, err := copiesFolder()
	if err != nil {
		return nil, err
	}
	admins := filepath.Join(r.commonDir, "worktrees")
	for _, parent := range []string{admins, folder} {
		entries, _ := os.ReadDir(parent)
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), worktreePrefix(runID)) {
				continue
			}
			admin := filepath.Join(admins, entry.Name())
			link, _ := os.ReadFile(filepath.Join(admin, "gitdir"))
			dir := filepath.Dir(strings.TrimSpace(string(link)))
			if filepath.Base(dir) != entry.Name() || !filepath.IsAbs(dir) {
				dir = filepath.Join(folder, entry.Name())
			}
			wt := r.worktreeAt(dir, admin)
			ref, err := wt.salvage(r)
			if ref != "" {
				refs = append(refs, ref)
			}
			if err != nil {
				return refs, fmt.Errorf("cannot save the unfinished work in %s: %w", dir, err)
			}
			if err := r.removeWorktree(wt); err != nil {
				return refs, err
			}
		}
	}
	return refs, cmp.Or(err, os.RemoveAll(r.scratch(runID)))
}
