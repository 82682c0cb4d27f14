package app

import (
	"context"
	"path/filepath"
	"reflect"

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
	guarded := &guardedSite{Site: site, guard: g, attempt: a, place: planPlace{a.Files(), within}}
	guarded.before, _ = guarded.place.load()
	switch {
	case !plans.IsBeads(guarded.before.Text):
	case a.Copy == nil: // in the user's own files, bd itself may be what changes it
		return site, nil
	default:
		guarded.putBack, err = textfile.Keep(a.Files(), within)
	}
	return guarded, err
}

// guardedSite puts a plan's marks back before an agent's change is measured.
type guardedSite struct {
	executor.Site
	guard   markGuard
	attempt *executor.Attempt
	place   planPlace
	before  plans.Source
	// putBack is set for a file that is its tool's alone.
	putBack func() error
}

func (s *guardedSite) Capture() (*state.Change, error) {
	if now, err := s.place.load(); err != nil || reflect.DeepEqual(now, s.before) {
		return s.Site.Capture()
	}
	if s.putBack != nil {
		if err := s.putBack(); err != nil {
			return nil, err
		}
		return s.Site.Capture()
	}
	plan, isUsersFile := s.guard.plan, s.attempt.Copy == nil
	err := plan.rewriteIn(s.place, func(after *plans.Outline) []plans.Mark {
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
