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
	"github.com/detoks/detoks/internal/proc"
	"github.com/detoks/detoks/state"
)

// copySite is one attempt in a copy of its own.
type copySite struct {
	*Workspace
	work
	copy    *copies.Copy
	attempt *executor.Attempt
	// made is set once the work is safe.
	made *captured
	// start is the commit that the copy holds, in a run on a cluster.
	start string
}

// owner names a copy in its pool.
func owner(runID, name string) string { return runID + "/" + name }

func (w *Workspace) enterCopy(ctx context.Context, a *executor.Attempt, scope scope) (executor.Site, error) {
	s := &copySite{Workspace: w, attempt: a, work: work{
		Name: workName(a.Number, a.Task.ID), Scope: scope, Mentions: mentionsIn(a.Task.Text, w.repo.dir), Private: w.Private, Given: map[string]given{},
	}}
	if err := s.take(); err != nil {
		return nil, fmt.Errorf("cannot copy the project: %w", err)
	}
	if err := s.prepare(ctx); err != nil {
		return nil, errors.Join(err, s.copy.Release())
	}
	return s, nil
}

func (s *copySite) take() (err error) {
	a := s.attempt
	switch {
	case a.Start != "":
		if s.start = a.Start; a.From != nil {
			s.start = a.From.Result
		}
		s.copy, err = s.copyOfCommit(s.start)
	case s.Scope == commandScope:
		// A command may need sudo or Docker, and may leave a server running.
		s.copy, err = s.pool.TakeClone(s.home.whileStill)
	case s.stage != nil:
		s.copy, err = s.pool.Take(s.home.whileStill)
	default:
		if s.MadeOn, err = s.repo.checkedOut(); err == nil {
			s.copy, err = s.pool.Take(s.home.whileStill)
		}
	}
	return err
}

func (s *copySite) prepare(ctx context.Context) error {
	a := s.attempt
	if err := s.enter(a, s.copy); err != nil {
		return err
	}
	if s.stage == nil {
		if err := s.emptyStash(ctx, a, s.copy); err != nil {
			return err
		}
	}
	if a.From != nil && s.start == "" {
		if err := s.writeDraft(a.From); err != nil {
			return fmt.Errorf("cannot put the draft in its copy: %w", err)
		}
	}
	// The stage has been set up, and its copies have what that made.
	if s.Setup != "" && a.Access != executor.Read && s.stage == nil {
		if err := cmp.Or(s.setUp(ctx, a), s.takeAsGiven()); err != nil {
			return err
		}
	} else if a.From != nil && a.Access < executor.Edit {
		if err := s.takeAsGiven(); err != nil {
			return err
		}
	}
	return s.copy.Hold(owner(s.runID, s.Name), encode(&s.work))
}

// enter points an attempt at the same folder within a copy.
func (w *Workspace) enter(a *executor.Attempt, in *copies.Copy) error {
	within, err := filepath.Rel(w.repo.dir, w.Dir)
	a.Dir, a.Root, a.Origin, a.Copy = filepath.Join(in.Root(), within), in.Root(), w.repo.dir, in
	return cmp.Or(err, os.MkdirAll(filepath.Join(in.Files(), within), 0o777))
}

func (w *Workspace) runScript(ctx context.Context, a *executor.Attempt, dir, script string) error {
	task, attempt := *a.Task, *a
	within, _ := filepath.Rel(w.repo.dir, dir)
	task.Run, attempt.Task, attempt.Dir = script, &task, filepath.Join(a.Root, within)
	_, err := w.Shell.Run(ctx, &attempt)
	return err
}

func (w *Workspace) setUp(ctx context.Context, a *executor.Attempt) error {
	if err := w.runScript(ctx, a, w.Root, w.Setup); err != nil {
		return fmt.Errorf("worktree set-up failed, so no agent was called: %s: %w", w.Setup, err)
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

// writeDraft makes the files of an earlier change in the copy. They are measured against what the draft was,
// so a revision lands together with the draft, and conflicts if the draft would have.
func (s *copySite) writeDraft(from *state.Change) error {
	draft, err := s.store.load("work", from.Name())
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(s.copy.Files())
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	s.MadeOn = draft.MadeOn
	for _, step := range slices.Backward(draft.Steps) {
		if !step.To.isFolder() || !step.From.isFolder() {
			_ = root.Remove(step.Path) // a folder with other files in it stays
		}
	}
	for _, step := range draft.Steps {
		if err := s.writeVersion(root, step.Path, step.To); err != nil {
			return err
		}
		if s.attempt.Access >= executor.Edit {
			s.Given[step.Path] = given{Changed: true, From: &step.From}
			s.Mentions[step.Path] = true
		}
	}
	return nil
}

func (s *copySite) writeVersion(root *os.Root, path string, v version) error {
	if !v.Exists {
		return nil
	} else if v.isFolder() {
		return cmp.Or(root.MkdirAll(path, 0o700), root.Chmod(path, v.Mode.Perm()))
	}
	file, err := s.copy.ForCopy(path, s.store.file(v))
	if err = cmp.Or(err, root.MkdirAll(filepath.Dir(path), 0o777)); err != nil {
		return err
	}
	return file.Create(filepath.Join(s.copy.Files(), path))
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
		if !s.Given[file].Changed {
			s.Given[file] = given{Stamp: stamp, From: versions[file]}
		}
	}
	return err
}

// Capture implements executor.Site.
func (s *copySite) Capture() (*state.Change, error) {
	made, err := s.repo.capture(s.store, s.copy, &s.work)
	var change *state.Change
	if err == nil && s.start != "" {
		change, err = s.commitForRemote(made)
	} else if err == nil {
		change, err = s.store.saveWork(&s.work, made)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot save the work, which stays in %s: %w", s.copy.Written(), err)
	}
	s.made = made
	return change, nil
}

// Leave implements executor.Site.
func (s *copySite) Leave(end *executor.Ending) error {
	if s.made == nil {
		// The note stays, and resume or clean saves what is there.
		s.copy.Leave()
		return nil
	}
	var unkept error
	if s.start == "" {
		s.repo.keepCommits(s.store, s.Name, s.copy, s.made.gitState, s.attempt.Log)
		if end.Change != nil && end.Verdict != executor.Produced {
			unkept = s.repo.keepAside(s.runID, end.Change, s.made.steps, s.attempt.Log)
		}
	}
	if s.attempt.Lasting && proc.IsRunning(s.attempt.Mark) {
		return errors.Join(unkept, s.copy.Detach(owner(s.runID, serverOwner+s.attempt.Mark), nil))
	}
	if err := s.copy.Release(); err != nil {
		s.repo.notify("a copy of the project could not be removed; detoks clean will try again: " + err.Error())
	}
	return unkept
}

// serverOwner begins the name of a copy that is kept for what a command has left running in it.
const serverOwner = "server-"
