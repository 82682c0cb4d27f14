package workspace

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/copies"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// commandWatch finds out what commands change in the working directory, so that undo can take it back.
// Commands that overlap share one watch, and a change is put down to the first that ends after it.
type commandWatch struct {
	mu    sync.Mutex
	watch *copies.Copy
	// recorded holds the paths that have changed since the watch began, and are accounted for.
	recorded map[string]given
	// head is the commit that was checked out at the last look.
	head    string
	running int
	// looked is when the last look that accounted for everything began.
	looked time.Time
	// idleSince is when the latest command ended.
	idleSince time.Time
}

// handOver is how long after one command the next may go on with the same watch. No person's save fits in between.
const handOver = 50 * time.Millisecond

// forget ends an idle watch.
func (c *commandWatch) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.end()
}

func (c *commandWatch) end() {
	if c.watch != nil && c.running == 0 {
		_ = c.watch.Release() // it holds nothing
		c.watch = nil
	}
}

// watchSource watches the files of the tree that git does not ignore.
func (w *Workspace) watchSource() (*copies.Copy, error) {
	g := w.repo.in(w.home.root, w.repo.dir+"/.git")
	candidates, err := g.list("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return nil, err
	}
	// That also lists a folder that is not ignored itself, and merely holds nothing else yet.
	ignored, err := g.matchingIgnoreRules(candidates)
	if err != nil {
		return nil, err
	}
	omitted := map[string]bool{}
	for _, file := range ignored {
		omitted[strings.TrimSuffix(file, "/")] = true
	}
	return w.pool.Watch(w.home.whileStill, func(file string) bool { return omitted[file] || copies.InGitFolder(file) })
}

// commandSite is a command, or an execute task, in the working directory of a run that has editors.
type commandSite struct {
	*Workspace
	attempt *executor.Attempt
	release func()
	// branch is what was checked out when a task that may switch began.
	branch string
}

func (w *Workspace) enterWatched(a *executor.Attempt, release func()) (executor.Site, error) {
	s, c := &commandSite{Workspace: w, attempt: a, release: release}, &w.commands
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.idleSince) > handOver {
		c.end()
	}
	var err error
	if maySwitch(a.Task) {
		s.branch, err = w.repo.checkedOut()
	}
	if err == nil && c.watch == nil {
		c.recorded = map[string]given{}
		c.head, err = w.repo.head()
		if err == nil {
			c.watch, err = w.watchSource()
		}
	}
	if err != nil {
		release()
		return nil, fmt.Errorf("cannot note the files as they are, for undo: %w", err)
	}
	c.running++
	if a.Task.Run == "" {
		w.remarkOnUsersEdits(a)
	}
	return s, nil
}

// remarkOnUsersEdits tells an agent that may commit which of the run's files also hold uncommitted work of the user's.
func (w *Workspace) remarkOnUsersEdits(a *executor.Attempt) {
	files, err := w.editedBeforeLanding()
	if err == nil && len(files) > 0 {
		a.Context.Remarks = append(a.Context.Remarks, "These files also hold the user's own uncommitted work: "+strings.Join(files, ", ")+
			". Ask before you commit one, unless your task names it or says to commit everything.")
	}
}

// editedBeforeLanding returns the uncommitted files that already differed from HEAD when the run first changed them.
func (w *Workspace) editedBeforeLanding() ([]string, error) {
	net := netSteps{}
	for _, l := range w.landingsSoFar() {
		net.add(l.steps)
	}
	head, err := w.repo.head()
	if err != nil || head == "" || len(net) == 0 {
		return nil, err
	}
	uncommitted, err := w.repo.uncommitted()
	if err != nil {
		return nil, err
	}
	steps := only(only(net.steps(), isSource), pathSetOf(uncommitted).hasPathOf)
	before, err := w.repo.treeWith(w.repo.git, head, startOf(only(steps, step.hasFile)), w.store.fileOf)
	if err != nil {
		return nil, err
	}
	return w.repo.list("diff-tree", "-r", "-z", "--name-only", "--no-renames", head, before)
}

// Capture implements executor.Site. The task's check is still to run, so Leave does the work.
func (*commandSite) Capture() (*state.Change, error) { return nil, nil }

// Leave implements executor.Site.
func (s *commandSite) Leave(end *executor.Ending) error {
	defer s.release()
	ended, c := time.Now(), &s.commands
	c.mu.Lock()
	defer c.mu.Unlock()
	err := s.home.whileStill(func() (err error) {
		if s.branch != "" {
			err = s.followSwitch(s.branch)
		}
		if err == nil && c.looked.Before(ended) {
			end.Change, err = s.record()
		}
		return err
	})
	c.running, c.idleSince = c.running-1, time.Now()
	if err != nil || c.looked.Before(ended) {
		c.end()
	}
	// The command has had its effect, and is not to run again for this.
	if err != nil {
		s.repo.notify(fmt.Sprintf("what %s changed could not be recorded, so undo will leave it: %v", s.attempt.Task.ID, err))
	}
	return nil
}

func (s *commandSite) record() (*state.Change, error) {
	c, began := &s.commands, time.Now()
	w := &work{Name: workName(s.attempt.Number, s.attempt.Task.ID), Scope: sourceScope, Given: c.recorded}
	made, err := s.repo.capture(s.store, c.watch, w)
	if err != nil {
		return nil, err
	}
	steps := made.steps
	// A test is not meant to change files, and takes long enough for the user to save some.
	if s.attempt.Task.Type == taskgraph.Validate {
		steps = only(steps, s.landedPaths().hasPathOf)
	}
	if len(steps) == len(made.steps) {
		c.looked = began
	}
	for _, step := range steps {
		c.recorded[step.Path] = given{Changed: true, From: &step.To}
	}
	steps, err = s.withoutCheckedOut(steps)
	if err != nil {
		return nil, err
	}
	steps = only(steps, func(step step) bool { return !slices.Contains(s.TaskList, step.Path) })
	files := pathsOf(only(steps, step.hasFile))
	if len(files) == 0 {
		return nil, nil
	}
	if err := s.recordInPlace(w.Name, s.attempt.Task.ID, steps); err != nil {
		return nil, err
	}
	return &state.Change{ID: w.Name, Files: files, Summary: s.attempt.Summary, Landed: true}, nil
}

func (s pathSet) hasPathOf(step step) bool { return s[step.Path] }

func (w *Workspace) landedPaths() pathSet {
	paths := pathSet{}
	for _, l := range w.landed {
		for _, step := range l.steps {
			paths[step.Path] = true
		}
	}
	return paths
}

// withoutCheckedOut leaves out what changed because HEAD moved, as by a pull. Undo never moves HEAD back.
func (s *commandSite) withoutCheckedOut(steps []step) ([]step, error) {
	c := &s.commands
	if len(steps) == 0 {
		return nil, nil
	}
	before := c.head
	var err error
	c.head, err = s.repo.head()
	if err != nil || before == c.head || before == "" || c.head == "" {
		return steps, err
	}
	moved, err := s.repo.list("diff-tree", "-r", "-t", "-z", "--name-only", "--no-renames", before, c.head)
	checkedOut, own := pathSetOf(moved), s.landedPaths()
	return slices.DeleteFunc(steps, func(step step) bool { return checkedOut[step.Path] && !own[step.Path] }), err
}
