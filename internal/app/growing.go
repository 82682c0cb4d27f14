package app

import (
	"context"
	"sync/atomic"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/state"
)

// growing is the workspace of a run. One that began without a repository gets it when tasks are added that need copies.
type growing struct {
	atomic.Pointer[workspace.Workspace]
}

// addRepository can drop the workspace that it replaces, which holds nothing.
func (g *growing) addRepository(ctx context.Context, options workspace.Options, runID string) error {
	if err := options.Check(); err != nil {
		return err
	}
	space, err := workspace.Open(ctx, options, runID)
	if err == nil {
		g.Store(space)
	}
	return err
}

func (g *growing) Enter(ctx context.Context, a *executor.Attempt, place executor.Place) (executor.Site, error) {
	return g.Load().Enter(ctx, a, place)
}

func (g *growing) BeginLanding(ctx context.Context, start string) (executor.Landing, error) {
	return g.Load().BeginLanding(ctx, start)
}

func (g *growing) Diff(ctx context.Context, change *state.Change) (string, error) {
	return g.Load().Diff(ctx, change)
}
