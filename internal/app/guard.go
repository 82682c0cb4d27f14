package app

import (
	"context"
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
	within, _ := filepath.Rel(a.Origin, g.plan.path)
	if err != nil || a.Task.Run != "" || a.Access < executor.Edit || !filepath.IsLocal(within) {
		return site, err
	}
	guarded := &guardedSite{Site: site, guard: g, path: filepath.Join(a.Root, within)}
	text, _ := textfile.ReadFile(within, guarded.path, taskgraph.MaxFileSize)
	guarded.before = string(text)
	return guarded, nil
}

// guardedSite puts a plan's marks back before an agent's change is measured.
type guardedSite struct {
	executor.Site
	guard        markGuard
	path, before string
}

func (s *guardedSite) Capture() (*state.Change, error) {
	plan := s.guard.plan
	if now, err := textfile.ReadFile(s.path, s.path, taskgraph.MaxFileSize); err != nil || string(now) == s.before {
		return s.Site.Capture()
	}
	err := plan.rewrite(s.path, func(after *plans.Outline) []plans.Mark {
		was := plan.outline(s.before).TextsIn(after)
		return after.Rewrite(func(mark plans.Mark) string {
			if text, known := was[mark.Key]; known && !(s.path == plan.path && s.guard.ticked(mark.Key)) {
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
