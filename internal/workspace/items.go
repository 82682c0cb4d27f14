package workspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/disk"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// itemBranches gives each item of a fan-out a Workspace of its own, with its own branch and stage.
// Those stages are clones of the run's stage, which has no branch, and in which the tasks outside the fan-out work.
type itemBranches struct {
	base *Workspace

	// mu guards the rest, and the users of each item.
	mu sync.Mutex
	// words holds what stands for each item in its branch's name, and items those that have been used, both by key.
	words map[string]string
	items map[string]*item
	// earlier holds the landings from before a resume, by branch.
	earlier map[string][]landing
	// idle holds the items that have a stage which nothing is using, the latest last.
	idle []*item
}

// item is one item or batch.
type item struct {
	word  string
	users int
	// awaitsLanding is set while it has a change that is about to land. isTied is set while it has one that holds its stage's path.
	awaitsLanding, isTied bool

	// mu is held while its stage is opened or put away. space is nil unless it is open, and landed is up to date if it is not.
	mu     sync.Mutex
	space  *Workspace
	landed []landing
}

// itemOwner begins the name of an item's stage.
const itemOwner = "item-"

// namesFile has the words of a run's items, so that items which are found later never change them.
const namesFile = "item-names"

// splitByItem keeps of the run's landings those that belong to no item.
func (w *Workspace) splitByItem() error {
	b := &itemBranches{base: w, words: map[string]string{}, items: map[string]*item{}, earlier: byBranch(w.landed)}
	w.items = b
	w.setLandings(b.earlier[""])
	if err := decodeFile(w.store.path(namesFile), &b.words); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func byBranch(landings []landing) map[string][]landing {
	all := map[string][]landing{}
	for _, l := range landings {
		all[l.branch] = append(all[l.branch], l)
	}
	return all
}

// NameBranches names the branches of a plan's items, if they have their own. Call it before any of them starts.
func (w *Workspace) NameBranches(plan *taskgraph.Plan) error {
	b := w.items
	if b == nil {
		return nil
	}
	local, err := w.repo.run("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/")
	tracking, unlisted := w.repo.run("for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes/")
	if err := cmp.Or(err, unlisted); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	namer := itemNamer{pattern: w.Branch, words: b.words, branches: strings.Fields(local + "\n" + tracking)}
	namer.nameItemsOf(plan)
	return disk.Replace(w.store.path(namesFile), encode(b.words))
}

// itemBranch is empty unless the workspace is an item's.
func (w *Workspace) itemBranch() string {
	if w.base == nil {
		return ""
	}
	return w.Branch
}

// use returns the item of a task, with its stage open. Call leave afterwards.
func (b *itemBranches) use(ctx context.Context, task *taskgraph.Task) (*item, error) {
	it, surplus := b.claim(keyOf(task))
	if it == nil {
		return nil, fmt.Errorf("the item of %s has no branch name", task.ID)
	}
	for _, other := range surplus {
		b.putAway(other)
	}
	it.mu.Lock()
	defer it.mu.Unlock()
	if it.space != nil {
		return it, nil
	}
	space := b.workspaceOf(it)
	if err := space.openItemStage(ctx); err != nil {
		b.leave(it, func() {})
		return nil, err
	}
	it.space = space
	return it, nil
}

// claim also returns the idle items whose stages should be put away.
func (b *itemBranches) claim(key string) (it *item, surplus []*item) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.words[key] == "" {
		return nil, nil
	}
	it = b.itemFor(key)
	it.users++
	// So the number of stages follows the number of jobs, and not that of items.
	room := map[bool]int{false: 2, true: 16}
	for _, other := range slices.Backward(b.idle) {
		if other == it || other.isTied {
			continue
		}
		room[other.awaitsLanding]--
		if room[other.awaitsLanding] < 0 {
			surplus = append(surplus, other)
		}
	}
	b.idle = slices.DeleteFunc(b.idle, func(other *item) bool { return other == it || slices.Contains(surplus, other) })
	return it, surplus
}

func (b *itemBranches) itemFor(key string) *item {
	if b.items[key] == nil {
		word := b.words[key]
		b.items[key] = &item{word: word, landed: b.earlier[BranchFor(b.base.Branch, word)]}
	}
	return b.items[key]
}

// leave calls note while it may change the item.
func (b *itemBranches) leave(it *item, note func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	note()
	it.users--
	if it.users == 0 {
		b.idle = append(b.idle, it)
	}
}

func (b *itemBranches) workspaceOf(it *item) *Workspace {
	base := b.base
	w := &Workspace{
		Options: base.Options, runID: base.runID, repo: base.repo, store: base.store, base: base,
		home: base.home, pool: base.pool, projectPool: base.pool,
	}
	w.Branch, w.BranchFrom = BranchFor(base.Branch, it.word), BranchFor(base.BranchFrom, it.word)
	w.setLandings(it.landed)
	return w
}

// putAway frees the stage of an item that is idle. One that cannot be freed stays, which costs only room.
func (b *itemBranches) putAway(it *item) {
	it.mu.Lock()
	defer it.mu.Unlock()
	b.mu.Lock()
	isIdle := it.users == 0
	b.mu.Unlock()
	if !isIdle || it.space == nil || it.space.stage.hasServer() {
		return
	}
	if err := it.space.stage.save(); err != nil {
		return
	}
	if err := b.base.repo.releaseStage(it.space.stage.Copy, b.base.runID); err != nil {
		b.base.repo.notify("a copy of the project could not be removed; detoks clean will try again: " + err.Error())
	}
	it.space, it.landed = nil, it.space.landed
}

func (b *itemBranches) enter(ctx context.Context, a *executor.Attempt, place executor.Place) (executor.Site, error) {
	it, err := b.use(ctx, a.Task)
	if err != nil {
		return nil, err
	}
	site, err := it.space.Enter(ctx, a, place)
	if err != nil {
		b.leave(it, func() {})
		return nil, err
	}
	return itemSite{site, b, it}, nil
}

// itemSite keeps an item's stage open until it is left.
type itemSite struct {
	executor.Site
	branches *itemBranches
	item     *item
}

func (s itemSite) Leave(end *executor.Ending) error {
	err := s.Site.Leave(end)
	isTied := end.Change != nil && !end.Change.Landed && s.item.space.holdsStagePath(end.Change)
	s.branches.leave(s.item, func() {
		s.item.awaitsLanding, s.item.isTied = end.Verdict == executor.Produced, s.item.isTied || isTied
	})
	return err
}

// holdsStagePath reports whether a change refers to the stage, and so would be wrong in one at another path.
func (w *Workspace) holdsStagePath(change *state.Change) bool {
	made, err := w.store.load("work", change.Name())
	return err != nil || slices.ContainsFunc(made.Steps, func(s step) bool {
		if !s.To.isFile() || s.To.Size > largestMerged {
			return false
		}
		content, _ := w.store.file(s.To).Bytes()
		return bytes.Contains(content, []byte(w.stage.Root()))
	})
}

// itemLanding lands the changes of one item, which it learns from the first. Until then it is a landing in the run's stage.
type itemLanding struct {
	executor.Landing
	branches *itemBranches
	ctx      context.Context //nolint:containedctx // that of BeginLanding, which lasts until Close
	item     *item
}

func (l *itemLanding) Merge(task *taskgraph.Task, change *state.Change) (unseen []string, err error) {
	if l.item == nil && task.IsItem() {
		l.item, err = l.branches.use(l.ctx, task)
		if err != nil {
			return nil, err
		}
		l.Landing = l.item.space.treeLanding(func() {})
	}
	return l.Landing.Merge(task, change)
}

func (l *itemLanding) Commit(task *taskgraph.Task, change *state.Change) error {
	err := l.Landing.Commit(task, change)
	if err == nil && l.item != nil {
		l.branches.mu.Lock()
		defer l.branches.mu.Unlock()
		l.item.isTied = false
	}
	return err
}

func (l *itemLanding) Close() {
	l.Landing.Close()
	if l.item != nil {
		l.branches.leave(l.item, func() { l.item.awaitsLanding = false })
	}
}

// keepIgnored does for every item what the stage of a run does at its end. Nothing is running.
func (b *itemBranches) keepIgnored() error {
	base := b.base
	held := map[string]bool{}
	for _, stage := range base.pool.Held(owner(base.runID, itemOwner)) {
		held[stage.Owner] = true
	}
	for key := range b.words {
		it := b.itemFor(key)
		if w := cmp.Or(it.space, b.workspaceOf(it)); held[w.stageOwner()] {
			if _, err := w.keepIgnored(); err != nil {
				return err
			}
		}
	}
	if disk.Exists(base.store.path("kept", keptOfItems)) {
		base.repo.notify("commands wrote files that git ignores, and that the items' branches do not have; they are kept in " + base.store.path("kept", keptOfItems))
	}
	return nil
}

// keptOfItems is the folder of kept files that has one for each item's branch.
const keptOfItems = "items"
