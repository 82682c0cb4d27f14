// Package workspace gives tasks a place to work and brings their changes home.
//
// The working directory is the truth. An agent works in a copy of it, from package copies. What it changed
// there is recorded byte for byte, and lands by three-way merge, wholly or not at all. The user's index,
// stash, HEAD, branches and hooks are never touched, and work that does not land is kept until the user cleans it.
package workspace

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/copies"
	"github.com/detoks/detoks/internal/folders"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Options describes the workspace of one run.
type Options struct {
	// Root is the project's root, Dir the working directory in it, and StateDir detoks's own folder.
	Root, Dir, StateDir string
	// Repository is nil when agents work in place, or there are none.
	Repository *Repository
	Mode       copies.Mode
	// Private has patterns, from the top of the repository, for ignored files whose changes do not land.
	Private []string
	// Setup prepares a copy, and Shell runs it.
	Setup string
	Shell executor.Runner
	// Branch takes the changes in place of the working directory. If it is new, it starts from BranchFrom, or else from HEAD.
	Branch, BranchFrom string
	Secrets            *state.Secrets
	// HasEditors is set when the run can be undone, so that what its commands change has to be recorded.
	HasEditors bool
	// TaskList holds the files, from the top of the repository, that detoks itself ticks meanwhile.
	TaskList []string
}

// Workspace implements executor.Workspace.
type Workspace struct {
	Options
	runID string
	repo  *Repository
	store *store

	// home is where changes land: the working directory, or the stage. pool has the copies of it.
	home              *tree
	pool, projectPool *copies.Pool
	stage             *stage
	commands          commandWatch
	digests           copies.Digests
	// items is set if each item of a fan-out has its own branch. The workspace of one of them has the run's as its base.
	items *itemBranches
	base  *Workspace

	// These change only while home is still. checkedOut is the branch that the run is on.
	landed []landing
	// landedAt has the place in landed of each change's first landing.
	landedAt   map[string]int
	checkedOut string
	// landings is the length of landed, for reading at any time.
	landings atomic.Int64

	// checkout guards the commit that a cluster's worker has checked out.
	checkout         sync.Mutex
	checkedOutCommit string
}

// Check finds out, before anything runs, whether the run can have the copies and the branch that it asks for.
func (o Options) Check() error {
	if o.Repository == nil {
		return nil
	}
	pool, err := o.Repository.pool(o.Repository.dir, o.Mode)
	if err != nil {
		return err
	}
	return cmp.Or(o.Repository.checkBranch(o.Branch), pool.Check())
}

// Open prepares the workspace of a run. Close it afterwards.
func Open(ctx context.Context, o Options, runID string) (w *Workspace, err error) {
	w = &Workspace{Options: o, runID: runID}
	if o.Repository == nil {
		return w, nil
	}
	w.repo = o.Repository.forRun(runID)
	w.home = w.repo.workingTree()
	w.store, err = w.repo.store(runID)
	if err != nil {
		return nil, err
	}
	w.projectPool, err = w.repo.pool(w.repo.dir, o.Mode)
	if err != nil {
		return nil, err
	}
	w.pool = w.projectPool
	if o.Branch != "" {
		if err := w.openStage(ctx); err != nil {
			return nil, err
		}
	}
	return w, w.home.whileStill(func() (err error) {
		landed, err := w.store.landings()
		if err != nil {
			return err
		}
		w.setLandings(landed)
		w.checkedOut, err = w.repo.checkedOut()
		if err != nil || !executor.IsPerItem(w.Branch) {
			return err
		}
		return w.splitByItem()
	})
}

func (w *Workspace) setLandings(all []landing) {
	w.landed, w.landedAt = all, make(map[string]int, len(all))
	for i, l := range slices.Backward(all) {
		w.landedAt[l.work] = i
	}
	w.landings.Store(int64(len(all)))
}

func (w *Workspace) addLanding(l landing) {
	if w.landingOf(l.work) == nil {
		w.landedAt[l.work] = len(w.landed)
	}
	w.landed = append(w.landed, l)
	w.landings.Add(1)
}

func (w *Workspace) landingsSoFar() []landing {
	w.home.mu.Lock()
	defer w.home.mu.Unlock()
	return w.landed
}

// recordInPlace records what a command has changed in the tree itself. The tree is still.
func (w *Workspace) recordInPlace(name, task string, steps []step) error {
	if err := w.store.save("landed", landingName(len(w.landed)+1, name), &record{Steps: steps, Task: task, Branch: w.itemBranch()}); err != nil {
		return err
	}
	w.addLanding(landing{work: name, task: task, steps: steps})
	return nil
}

func (w *Workspace) inPlace() executor.InPlace {
	return executor.InPlace{Root: w.Root, Dir: w.Dir, Skip: func(dir string) bool {
		return dir == w.StateDir || filepath.Base(dir) == ".git" || folders.IsToolsOwn(filepath.Base(dir))
	}}
}

// Close ends the run's use of the workspace. The stage of a run that is not complete stays,
// with the ignored files that finished commands have built for later ones.
func (w *Workspace) Close(isComplete bool) error {
	w.commands.forget()
	if w.stage == nil || !isComplete {
		return nil
	}
	kept, err := w.keepIgnored()
	if len(kept) > 0 {
		w.repo.notify(fmt.Sprintf("git ignores %s, which commands wrote and branch %s does not have; they are kept in %s", Brief(kept), w.Branch, w.keptOfStage()))
	}
	if err == nil && w.items != nil {
		err = w.items.keepIgnored()
	}
	if err != nil {
		return err
	}
	return w.repo.removeStage(w.projectPool, w.runID, w.stageOwner())
}

// Enter implements executor.Workspace.
func (w *Workspace) Enter(ctx context.Context, a *executor.Attempt, place executor.Place) (executor.Site, error) {
	a.Dir, a.Root, a.Origin, a.Lasting = w.Dir, w.Root, w.Root, place != executor.InCopy
	switch {
	case w.items != nil && a.Task.IsItem():
		return w.items.enter(ctx, a, place)
	case place == executor.InCopy && a.Task.Closing:
		return w.enterClosing(ctx, a)
	case place == executor.InCopy && a.Task.Run == "" && a.Task.Access < taskgraph.EditAccess:
		return w.enterCopy(ctx, a, readerScope)
	case place == executor.InCopy:
		return w.enterCopy(ctx, a, editorScope)
	case place == executor.ReadsTree:
		return w.inPlace().Enter(ctx, a, place)
	case w.stage != nil:
		return w.enterStage(ctx, a)
	}
	release, err := w.lockTree(ctx, place == executor.EditsTree)
	if err != nil {
		return nil, err
	}
	if w.HasEditors {
		return w.enterWatched(a, release)
	}
	site, err := w.inPlace().Enter(ctx, a, place)
	if err != nil {
		release()
		return nil, err
	}
	return lockedSite{site, release}, nil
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

// lockedSite holds the tree's lock until it is left.
type lockedSite struct {
	executor.Site
	release func()
}

func (s lockedSite) Leave(end *executor.Ending) error {
	defer s.release()
	return s.Site.Leave(end)
}
