package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/copies"
	"github.com/detoks/detoks/internal/folders"
	"github.com/detoks/detoks/internal/proc"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// copySite is one attempt in a copy of its own.
type copySite struct {
	*Workspace
	work
	copy    *copies.Copy
	attempt *executor.Attempt
	// made is set once the work is safe.
	made *captured
	// placed is what the copy was given of an earlier change.
	placed []step
}

// owner names a copy in its pool.
func owner(runID, name string) string { return runID + "/" + name }

func (w *Workspace) newSite(a *executor.Attempt, scope scope) *copySite {
	mentions := mentionsIn(a.Task.Text, w.repo.dir)
	within, _ := filepath.Rel(w.repo.dir, w.Dir)
	return &copySite{Workspace: w, attempt: a, work: work{
		Name: workName(a.Number, a.Task.ID), Scope: scope, Mentions: mentions, Removable: mentions.exactly(within),
		Private: w.Private, Given: map[string]given{}, Placed: map[string]bool{},
	}}
}

func (w *Workspace) enterCopy(ctx context.Context, a *executor.Attempt, scope scope) (executor.Site, error) {
	s := w.newSite(a, scope)
	var earlier []*record
	if a.From != nil && !a.From.Landed {
		from, err := w.recordOf(a.From, a.Start != "")
		if err != nil {
			return nil, fmt.Errorf("cannot read the task's earlier work: %w", err)
		}
		earlier = []*record{from}
	}
	if err := s.open(ctx, earlier); err != nil {
		return nil, err
	}
	if len(earlier) > 0 {
		// Work that was begun before a landing has not been checked beside it.
		s.Seen = min(s.Seen, earlier[0].Seen)
	}
	if err := s.copy.Hold(owner(s.runID, s.Name), encode(&s.work)); err != nil {
		return nil, errors.Join(err, s.copy.Release())
	}
	return s, nil
}

// enterForCheck gives an attempt a copy with some changes, of which nothing is kept.
func (w *Workspace) enterForCheck(ctx context.Context, a *executor.Attempt, changes []*record) (leave func(), err error) {
	s := w.newSite(a, checkScope)
	if err := s.open(ctx, changes); err != nil {
		return nil, err
	}
	return s.release, nil
}

// enterClosing gives a closing check a copy of which nothing is kept.
func (w *Workspace) enterClosing(ctx context.Context, a *executor.Attempt) (executor.Site, error) {
	var changes []*record
	if a.IsBeforeRun && a.Start == "" {
		back, conflicts, err := merger{w.repo, w.store}.takeBack(w.landingsSoFar(), w.home.target(w.store))
		if err != nil || len(conflicts) > 0 {
			return nil, cmp.Or(err, ownEdit(conflicts))
		}
		changes = []*record{{Steps: back}}
	}
	leave, err := w.enterForCheck(ctx, a, changes)
	return checkSite(leave), err
}

// checkSite is a copy in which nothing counts as a change.
type checkSite func()

func (checkSite) Capture() (*state.Change, error) { return nil, nil }

func (leave checkSite) Leave(*executor.Ending) error {
	leave()
	return nil
}

func (w *Workspace) recordOf(change *state.Change, isCommit bool) (*record, error) {
	if !isCommit {
		return w.store.load("work", change.Name())
	}
	steps, err := w.repo.stepsBetween(w.store, change.Base, change.Result)
	return &record{Steps: steps}, err
}

func (s *copySite) open(ctx context.Context, changes []*record) error {
	if err := s.take(); err != nil {
		return fmt.Errorf("cannot copy the project: %w", err)
	}
	if err := s.prepare(ctx, changes); err != nil {
		return errors.Join(err, s.copy.Release())
	}
	return nil
}

func (s *copySite) take() (err error) {
	if start := s.attempt.Start; start != "" {
		s.copy, err = s.copyOfCommit(start)
		return err
	}
	// Counted first: a landing that comes in between is taken for unseen, which only costs a check.
	s.Seen = int(s.landings.Load())
	if s.stage == nil {
		s.MadeOn, err = s.repo.checkedOut()
		if err != nil {
			return err
		}
	}
	take := s.pool.Take
	if s.Scope == commandScope {
		take = s.pool.TakeClone // a command may need sudo or Docker, and may leave a server running
	}
	s.copy, err = take(s.home.whileStill)
	if err != nil {
		return err
	}
	// Only work that lands is asked whether the tree has moved.
	if s.attempt.Task.Check != "" && s.Scope != checkScope {
		s.Digest = s.digests.Of(s.copy, s.isNoInput)
	}
	return nil
}

// isNoInput is true of what may change in the tree without a check coming out differently.
func (w *Workspace) isNoInput(file string) bool {
	return slices.Contains(w.TaskList, file) || copies.InGitFolder(file) || folders.IsInCache(file)
}

func (s *copySite) prepare(ctx context.Context, changes []*record) error {
	a := s.attempt
	if err := s.enter(a, s.copy); err != nil {
		return err
	}
	if err := s.repo.hideMovedPaths(s.copy); err != nil {
		return err
	}
	if s.stage == nil {
		if err := s.emptyStash(ctx, a, s.copy); err != nil {
			return err
		}
	}
	if len(changes) > 0 {
		if err := s.placeChanges(changes); err != nil {
			return fmt.Errorf("cannot put earlier work in its copy: %w", err)
		}
	}
	// The stage has been set up, and its copies have what that made.
	needsSetup := s.Setup != "" && a.Task.Access != taskgraph.ReadAccess && s.stage == nil
	if needsSetup {
		if err := s.setUp(ctx, a); err != nil {
			return err
		}
	}
	if s.Scope != checkScope && (needsSetup || len(changes) > 0 && s.Scope == readerScope) {
		return s.takeAsGiven()
	}
	return nil
}

// placeChanges makes them part of an editor's own change.
func (s *copySite) placeChanges(changes []*record) (err error) {
	s.placed, s.attempt.Context.Conflicts, err = s.place(s.copy, changes)
	if err != nil || s.Scope != editorScope {
		return err
	}
	for _, step := range s.placed {
		s.Placed[step.Path] = !step.To.Exists
	}
	return nil
}

// enter points an attempt at the same folder within a copy.
func (w *Workspace) enter(a *executor.Attempt, in *copies.Copy) error {
	within, err := filepath.Rel(w.repo.dir, w.Dir)
	a.Dir, a.Root, a.Origin, a.Copy = filepath.Join(in.Root(), within), in.Root(), w.repo.dir, in
	return cmp.Or(err, os.MkdirAll(filepath.Join(in.Files(), within), 0o777))
}

func (w *Workspace) runScript(ctx context.Context, a *executor.Attempt, dir, script string) error {
	within, _ := filepath.Rel(w.repo.dir, dir)
	command := a.WithCommand(script)
	command.Dir = filepath.Join(a.Root, within)
	_, err := w.Shell.Run(ctx, command)
	return err
}

func (w *Workspace) setUp(ctx context.Context, a *executor.Attempt) error {
	if err := w.runScript(ctx, a, w.Root, w.Setup); err != nil {
		return fmt.Errorf("the worktree.setup command failed, so no agent was called: %s: %w", w.Setup, err)
	}
	return nil
}

// emptyStash gives the user's stash other names in a copy. Otherwise a git stash that finds nothing
// to save, and the git stash pop after it, would bring the user's shelved work into the task's change.
func (w *Workspace) emptyStash(ctx context.Context, a *executor.Attempt, in *copies.Copy) error {
	log, _ := in.Before(".git/logs/refs/stash")
	tables, _ := in.Before(".git/reftable")
	if log.Size == 0 && !tables.Exists {
		return nil
	}
	if _, err := w.repo.run("rev-parse", "--quiet", "--verify", "refs/stash"); err != nil {
		return nil //nolint:nilerr // there is no stash
	}
	a.Context.Remarks = append(a.Context.Remarks, "Your git stash starts empty. The user's entries are refs/user-stash/0, refs/user-stash/1 and so on.")
	const script = `n=0; { for entry in $(git rev-list -g refs/stash); do echo "update refs/user-stash/$n $entry"; n=$((n + 1)); done; echo delete refs/stash; } |
		git -c core.hooksPath=/dev/null update-ref --stdin`
	if err := w.runScript(ctx, a, w.repo.dir, script); err != nil {
		return fmt.Errorf("cannot give the copy a stash of its own: %w", err)
	}
	return nil
}

// takeAsGiven keeps all that has been written in the copy so far out of the attempt's change.
func (s *copySite) takeAsGiven() error {
	sofar, err := s.repo.capture(s.store, s.copy, &work{Scope: readerScope})
	if err != nil {
		return err
	}
	touched, err := s.copy.Touched()
	versions := map[string]*version{}
	for _, step := range slices.Concat(sofar.steps, sofar.kept) {
		versions[step.Path] = &step.To
	}
	for file, stamp := range touched {
		if _, isOwnWork := s.Placed[file]; !isOwnWork {
			s.Given[file] = given{Stamp: stamp, From: versions[file]}
		}
	}
	return err
}

// Capture implements executor.Site.
func (s *copySite) Capture() (*state.Change, error) {
	made, err := s.repo.capture(s.store, s.copy, &s.work)
	var change *state.Change
	if err == nil && s.attempt.Start != "" {
		change, err = s.commitForRemote(made)
	} else if err == nil {
		change, err = s.store.saveWork(&s.work, made)
	}
	if err == nil && change == nil && s.Scope == editorScope && s.attempt.Task.Check != "" && s.attempt.Task.Run == "" {
		change, err = s.emptyChange()
	}
	if err != nil && s.attempt.Start != "" {
		return nil, err // a path on the worker would crowd the cause out of a short reason
	} else if err != nil {
		return nil, fmt.Errorf("cannot save the work, which stays in %s: %w", s.copy.Written(), err)
	}
	s.made = made
	if change != nil {
		change.GitSettings = settingsWritten(s.copy, made.gitState)
		change.AsBefore = s.attempt.From != nil && haveSameResult(made.steps, s.placed)
	}
	if what := s.repo.workInGit(s.copy, made); what != "" && s.Scope == editorScope {
		return change, fmt.Errorf(`it %s, and only files land from a copy; give the task "access: shell" to do that in the working directory`, what)
	}
	return change, nil
}

// emptyChange lands like any other, so that the check of a task which found nothing to do also holds on the merged result.
func (s *copySite) emptyChange() (*state.Change, error) {
	if start := s.attempt.Start; start != "" {
		return &state.Change{Base: start, Result: start}, nil
	}
	return &state.Change{ID: s.Name}, s.store.save("work", s.Name, &record{MadeOn: s.MadeOn, Seen: s.Seen, Digest: s.Digest})
}

func haveSameResult(a, b []step) bool {
	return slices.EqualFunc(only(a, step.hasFile), only(b, step.hasFile), func(x, y step) bool { return x.Path == y.Path && x.To.is(y.To) })
}

// Leave implements executor.Site.
func (s *copySite) Leave(end *executor.Ending) error {
	if s.made == nil {
		// The note stays, and resume or clean saves what is there.
		s.copy.Leave()
		return nil
	}
	var unkept error
	if s.attempt.Start == "" {
		s.repo.keepCommits(s.store, s.Name, s.copy, s.made.gitState, s.attempt.Log)
		if end.Change != nil && end.Verdict != executor.Produced && !end.Change.Held {
			unkept = s.repo.keepAside(s.runID, end.Change, s.made.steps, s.attempt.Log)
		}
		if unkept == nil && len(s.made.steps) > 0 {
			s.dropEarlierRound()
		}
	}
	if s.attempt.Lasting && proc.IsRunning(s.attempt.Mark) {
		return errors.Join(unkept, s.copy.Detach(owner(s.runID, serverOwner+s.attempt.Mark), nil))
	}
	s.release()
	return unkept
}

// dropEarlierRound notes that work which this attempt was given whole is no longer the only copy. If that fails, clean only asks more.
func (s *copySite) dropEarlierRound() {
	a := s.attempt
	if a.From == nil || a.From.ID == "" || s.Scope != editorScope || len(a.Context.Conflicts) > 0 {
		return
	}
	_ = s.store.save("carried", a.From.ID, &record{})
	if a.From.Ref != "" {
		_, _ = s.repo.run("update-ref", "-d", a.From.Ref)
	}
}

func (s *copySite) release() {
	if err := s.copy.Release(); err != nil {
		s.repo.notify("a copy of the project could not be removed; detoks clean will try again: " + err.Error())
	}
}

// serverOwner begins the name of a copy that is kept for what a command has left running in it.
const serverOwner = "server-"
