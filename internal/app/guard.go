package app

import (
	"context"
	"os"
	"path/filepath"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/plans"
	"github.com/detoks/detoks/internal/textfile"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// markGuard is a workspace in which an agent's ticks are no part of its change.
type markGuard struct {
	executor.Workspace
	plan *planFile
	// ticked tells the marks that the run itself has ticked. It is asked only where an agent works in the user's own file.
	ticked func(key string) bool
}

// Enter implements executor.Workspace.
func (g markGuard) Enter(ctx context.Context, a *executor.Attempt, place executor.Place) (executor.Site, error) {
	site, err := g.Workspace.Enter(ctx, a, place)
	// The plan may be named through a link.
	path, _ := filepath.EvalSymlinks(g.plan.path)
	within, _ := filepath.Rel(a.Origin, path)
	if err != nil || a.Task.Access < taskgraph.EditAccess || !filepath.IsLocal(within) {
		return site, err
	}
	guarded := &guardedSite{Site: site, guard: g, attempt: a, within: within}
	guarded.before, _ = guarded.read()
	return guarded, nil
}

// guardedSite puts a plan's marks back before an agent's change is measured.
type guardedSite struct {
	executor.Site
	guard          markGuard
	attempt        *executor.Attempt
	within, before string
}

func (s *guardedSite) read() (string, error) {
	file, err := os.OpenInRoot(s.attempt.Files(), s.within)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	text, err := textfile.Read(s.within, file, taskgraph.MaxFileSize)
	return string(text), err
}

func (s *guardedSite) Capture() (*state.Change, error) {
	if now, err := s.read(); err != nil || now == s.before {
		return s.Site.Capture()
	}
	plan, isUsersFile := s.guard.plan, s.attempt.Copy == nil
	err := plan.rewriteIn(s.attempt.Files(), s.within, func(after *plans.Outline) []plans.Mark {
		was := plan.outline(s.before).TextsIn(after)
		return after.Rewrite(func(mark plans.Mark) string {
			if text, known := was[mark.Key]; known && !(isUsersFile && s.guard.ticked(mark.Key)) {
				return text
			}
			return mark.Text
		})
	})
	if err != nil {
		return nil, err
	}
	return s.Site.Capture()
}
