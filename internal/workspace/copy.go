package workspace

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
)

// copySite is one attempt's stay in a worktree. Its exported fields are written
// to a note there, from which the work is salvaged if detoks is killed.
type copySite struct {
	Ref string
	// Given is the commit checked out; Base is that plus whatever set-up changed.
	Given, Base string
	Named       names
	Foreign     []string

	wt     *worktree
	repo   *Repository
	copies *copies
	// log hears of an editor's ignored files, which a remote run has no place for.
	log    io.Writer
	remote bool
	// reusable is set once the work is safe and the worktree is in a plain state.
	captured, reusable bool
}

func (wt *worktree) notePath() string { return filepath.Join(wt.admin, "detoks-attempt") }

var unsafeInRef = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

func workRef(runID string, attempt int, task string) string {
	name := unsafeInRef.ReplaceAllString(task, "_")
	return fmt.Sprintf("%swork/%d-%s", refsOf(runID), attempt, name[:min(len(name), 60)])
}

func (w *Workspace) enterCopy(ctx context.Context, a *executor.Attempt) (executor.Site, error) {
	site := &copySite{Ref: workRef(w.runID, a.Number, a.Task.ID), Named: w.namesIn(a.Task.Text), repo: w.repo, copies: &w.copies}
	if a.Access >= executor.Edit && a.Task.Run == "" {
		site.log = a.Log
	}
	var err error
	if site.remote = a.Start != ""; site.remote {
		site.Named = names{} // an ignored file such as .env is not for a remote
	}
	if site.Given = a.Start; a.From != nil {
		site.Given = a.From.Result
	} else if a.Start == "" {
		site.Given, err = w.commitHome(site.Named.Paths)
	}
	if err == nil {
		site.wt, err = w.copies.take(site.Given)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot copy the working directory: %w", err)
	}
	if site.Base, err = w.furnish(ctx, site.wt, site.Given, site.Named.Paths, a); err != nil {
		return nil, err
	}
	// A revision lands together with the draft that it is made on.
	if site.Foreign = site.wt.foreign; a.From != nil && a.Access >= executor.Edit {
		site.Base = a.From.Base
	}
	note, err := json.Marshal(site)
	if err != nil {
		return nil, err
	}
	return site, os.WriteFile(site.wt.notePath(), note, 0o600)
}

// commitHome commits the working directory as it is now, on top of HEAD so that an agent can read the history.
func (w *Workspace) commitHome(forced []string) (string, error) {
	w.mu.Lock()
	release, err := lockLanding(w.StateDir)
	if err != nil {
		w.mu.Unlock()
		return "", err
	}
	files, _, err := w.home.snapshot(forced)
	release()
	w.mu.Unlock()
	if err != nil {
		return "", err
	}
	head, err := w.repo.head()
	if err != nil {
		return "", err
	}
	return w.repo.commit(files, "The working directory, with uncommitted changes", head)
}

// furnish supplies a worktree's ignored files and runs its set-up. It returns
// the commit that the task's change is measured from, so that none of that lands.
func (w *Workspace) furnish(ctx context.Context, wt *worktree, given string, forced []string, a *executor.Attempt) (string, error) {
	if err := w.redirect(a, wt.dir); err != nil {
		return "", err
	}
	if err := w.supply(wt); err != nil {
		return "", fmt.Errorf("cannot supply ignored files: %w", err)
	}
	if w.Setup == "" || a.Access == executor.Read {
		return given, nil
	}
	task, setup := *a.Task, *a
	within, _ := filepath.Rel(w.repo.dir, w.Root)
	task.Run, setup.Task, setup.Dir = w.Setup, &task, filepath.Join(wt.dir, within)
	if _, err := w.Shell.Run(ctx, &setup); err != nil {
		return "", fmt.Errorf("worktree set-up failed, so no agent was called: %s: %w", w.Setup, err)
	}
	// What set-up made stays out even if the task stops git from ignoring it.
	ignored, err := wt.ignored()
	if err != nil {
		return "", err
	}
	wt.foreign = append(wt.foreign, slices.DeleteFunc(ignored, func(file string) bool { return !dependencyFolders[filepath.Base(file)] })...)
	files, _, err := wt.snapshot(forced)
	if err != nil {
		return "", err
	}
	return wt.commit(files, "After worktree.setup", given)
}

func (s *copySite) Capture() (*state.Change, error) {
	change, err := s.capture()
	if err != nil {
		return nil, fmt.Errorf("cannot save the work, which stays in %s: %w", s.wt.dir, err)
	}
	s.captured = true
	return change, os.Remove(s.wt.notePath())
}

func (s *copySite) capture() (*state.Change, error) {
	wt := s.wt
	forced, strays, err := s.Named.strays(wt)
	if err != nil {
		return nil, err
	}
	// Paid-for work is flushed to disk, which git does not do for loose objects by default.
	durable := wt.tree
	durable.git = wt.with("GIT_CONFIG_PARAMETERS='core.fsync=loose-object' 'core.fsyncMethod=batch'")
	files, _, err := durable.snapshot(forced)
	if err != nil {
		return nil, err
	}
	differences, err := wt.differences(s.Base, files)
	if err != nil {
		return nil, err
	}
	head, _ := os.ReadFile(filepath.Join(wt.admin, "HEAD"))
	committed := ""
	if strings.TrimSpace(string(head)) != s.Given {
		if committed, err = wt.head(); err != nil {
			return nil, err
		}
	}
	s.reusable = committed == "" && len(durable.nested) == 0 && isFile(wt.dir, ".git") && !exists(filepath.Join(wt.admin, "index.lock"))
	change := &state.Change{Files: pathsOf(differences), Ref: s.Ref, Base: s.Base}
	if err := s.keepStrays(change, forced, strays); err != nil || len(differences) == 0 {
		return nil, err
	}
	if change.Result, err = durable.commit(files, "Work of "+filepath.Base(s.Ref), s.Base, committed); err != nil {
		return nil, err
	}
	return change, s.repo.setRef(s.Ref, change.Result)
}

func (s *copySite) keepStrays(change *state.Change, forced, strays []string) error {
	if len(strays) == 0 || s.log == nil {
		return nil
	}
	if s.remote {
		_, err := fmt.Fprintf(s.log, "detoks: left out, since git ignores them: %s\n", brief(strays))
		return err
	}
	files, _, err := s.wt.snapshot(slices.Concat(forced, strays))
	if err != nil {
		return err
	}
	commit, err := s.wt.commit(files, "Ignored files of "+filepath.Base(s.Ref), s.Base)
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(s.log, "detoks: left out, since git ignores them: %s; they are kept in %s\n", brief(strays), change.LeftOutRef())
	return s.repo.keepLeftOut(change, strays, commit)
}

func (s *copySite) Leave() {
	if !s.captured {
		if change, err := s.capture(); err == nil && change == nil {
			_ = os.Remove(s.wt.notePath())
		}
	} else if s.reusable {
		s.copies.giveBack(s.wt)
	}
}

func (wt *worktree) salvage(repo *Repository) (ref string, err error) {
	site := &copySite{wt: wt, repo: repo}
	// Without a whole note, no agent was started here or its work is already safe.
	if note, _ := os.ReadFile(wt.notePath()); json.Unmarshal(note, site) != nil || !exists(wt.dir) {
		return "", nil //nolint:nilerr // see above
	}
	wt.foreign = site.Foreign
	_ = os.Remove(wt.index + ".lock")
	_ = os.Remove(wt.index + ".forced.lock")
	change, err := site.capture()
	if change == nil {
		return "", err
	}
	return change.Ref, err
}
