package app

import (
	"context"
	"fmt"
	"time"

	"github.com/detoks/detoks/state"
)

// Await returns once a run is not going, or ctx has ended.
func (a *App) Await(ctx context.Context, runID string) error {
	return a.WithRun(runID, func(store *state.Store, id string) error {
		store.Await(ctx, id)
		return nil
	})
}

// Interrupt stops a run that is going in another process, as Ctrl-C there would, and returns its id.
func (a *App) Interrupt(runID string) (stopped string, err error) {
	err = a.WithRun(runID, func(store *state.Store, id string) error {
		if !store.IsLive(id) {
			return fmt.Errorf("run %s is not running, so there is nothing to stop", id)
		}
		const patience = 30 * time.Second
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		stopped = id
		if err := store.Interrupt(ctx, id); err != nil || ctx.Err() == nil {
			return err
		}
		return fmt.Errorf("run %s was asked to stop, and has not ended yet", id)
	})
	return stopped, err
}
