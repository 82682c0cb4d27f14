// Package workspace gives tasks a place to work and brings their changes home.
//
// The working directory is the truth. An editor works in a git worktree made
// from it, and its change lands by three-way merge, wholly or not at all. The
// user's index, stash, HEAD, branches and hooks are never touched, and whatever
// an agent made stays reachable under refs/detoks/ until the user cleans it.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/proc"
	"github.com/detoks/detoks/state"
)

// Options describes the workspace of one run.
type Options struct {
	// Root is the project's root, Dir the working directory in it, and StateDir detoks's own folder.
	Root, Dir, StateDir string
	// Repository is nil when editors work in place, or there are none.
	Repository *Repository
	// Copy lists ignored files that every copy gets, and Setup prepares a copy. Shell runs it.
	Copy  []string
	Setup string
	Shell executor.Runner
	// Branch takes the changes in place of the working directory.
	Branch  string
	Secrets *state.Secrets
	// Copies, if set, holds the worktrees in place of the user's cache folder.
	Copies string
}

// Workspace implements executor.Workspace.
type Workspace struct {
	Options
	runID string
	repo  *Repository

	// mu guards home, landed and the snapshots taken of home.
	mu sync.Mutex
	// home is where changes land: the working directory, or a branch run's stage.
	home   *tree
	stage  *worktree
	landed []landing
	// staged is the stage as of the latest commit to the branch, and marks those of its commands.
	staged string
	marks  []string

	copies copies
}

// Check finds out, before anything runs, whether the working directory can be copied.
func (o Options) Check(resuming bool) error {
	if o.Repository == nil {
		return nil
	}
	if err := o.Repository.checkBranch(o.Branch, resuming); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "detoks-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	home, err := o.Repository.workingTree(scratch)
	if err == nil {
		_, _, err = home.snapshot(nil)
	}
	if err != nil {
		return fmt.Errorf("cannot copy the working directory for agents: %w\nFix that, or let editors take turns in it with --in-place", err)
	}
	return nil
}

// Open prepares the workspace of a run. Close it afterwards.
func Open(ctx context.Context, o Options, runID string) (*Workspace, error) {
	w := &Workspace{Options: o, runID: runID}
	if o.Repository == nil {
		return w, nil
	}
	// The run's own mark lets a resume find a git that outlived a crash.
	repo := *o.Repository
	repo.git = repo.with(proc.MarkVariable(executor.Mark(runID, 0)))
	w.repo, w.copies = &repo, copies{repo: &repo, runID: runID, folder: o.Copies}
	var err error
	if w.home, err = repo.workingTree(repo.scratch(runID)); err != nil {
		return nil, err
	}
	if w.landed, err = repo.landings(runID); err == nil && o.Branch != "" {
		err = w.openStage(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// Close removes the run's copies.
func (w *Workspace) Close() error {
	if w.repo == nil {
		return nil
	}
	return errors.Join(w.copies.close(), os.RemoveAll(w.repo.scratch(w.runID)))
}

// Finish ends the stage of a completed run, and what was left running there. Until then
// it stays, with the ignored files that finished commands have built for later ones.
func (w *Workspace) Finish() error {
	if w.stage == nil {
		return nil
	}
	proc.Stop(w.marks, nil)
	return w.repo.removeWorktree(w.stage)
}

// Enter implements executor.Workspace.
func (w *Workspace) Enter(ctx context.Context, a *executor.Attempt, place executor.Place) (executor.Site, error) {
	a.Dir, a.Root, a.Origin = w.Dir, w.Root, w.Root
	if place == executor.InCopy {
		return w.enterCopy(ctx, a)
	}
	if a.Lasting = true; w.stage != nil {
		if err := w.redirect(a, w.stage.dir); err != nil {
			return nil, err
		}
	}
	site := &treeSite{capture: func() (*state.Change, error) { return nil, nil }, release: func() {}}
	if place == executor.ReadsTree {
		return site, nil
	}
	var err error
	if site.release, err = w.lockTree(ctx, place == executor.EditsTree); err != nil {
		return nil, err
	}
	switch {
	case place == executor.EditsTree:
		site.capture, err = watchInPlace(w.Root, w.StateDir)
	case w.stage != nil:
		site.capture = func() (*state.Change, error) { return w.captureStage(a.Task) }
		w.mu.Lock()
		w.marks = append(w.marks, a.Mark)
		w.mu.Unlock()
	}
	if err != nil {
		site.release()
		return nil, err
	}
	return site, nil
}

// lockTree keeps changes from landing under a command, also one of another run.
func (w *Workspace) lockTree(ctx context.Context, exclusive bool) (release func(), err error) {
	if w.Branch != "" {
		return func() {}, nil
	}
	return lockTree(ctx, w.StateDir, exclusive)
}

func lockTree(ctx context.Context, stateDir string, exclusive bool) (release func(), err error) {
	return state.Lock(ctx, filepath.Join(stateDir, "tree.lock"), exclusive)
}

// lockLanding keeps a snapshot from seeing half of another run's change.
func lockLanding(stateDir string) (release func(), err error) {
	return state.Lock(context.Background(), filepath.Join(stateDir, "land.lock"), true)
}

// redirect points an attempt at the same folder within a copy.
func (w *Workspace) redirect(a *executor.Attempt, top string) error {
	within, err := filepath.Rel(w.repo.dir, w.Dir)
	a.Dir, a.Root, a.Origin = filepath.Join(top, within), top, w.repo.dir
	return cmp.Or(err, os.MkdirAll(a.Dir, 0o777))
}

// treeSite is the working directory itself.
type treeSite struct {
	capture func() (*state.Change, error)
	release func()
}

func (s *treeSite) Capture() (*state.Change, error) { return s.capture() }

func (s *treeSite) Leave() { s.release() }

// BetweenLandings runs a small edit of detoks's own while no change is landing and no copy is being made.
func BetweenLandings(stateDir string, edit func() error) error {
	release, err := lockLanding(stateDir)
	if err != nil {
		return err
	}
	defer release()
	return edit()
}
