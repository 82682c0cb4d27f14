package app

import (
	"github.com/detoks/detoks/compiler"
	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/state"
)

// Load returns a past or present run.
func (a *App) Load(runID string) (outcome *result.Outcome, err error) {
	err = a.WithRun(runID, func(store *state.Store, id string) error {
		run, err := store.Load(id)
		outcome = &result.Outcome{Run: run, Dir: store.RunDir(id)}
		return err
	})
	return outcome, err
}

// Recorded returns the graph and the settings of a past run.
func (a *App) Recorded(runID string) (Compiled, state.Settings, error) {
	outcome, err := a.Load(runID)
	if err != nil {
		return Compiled{}, state.Settings{}, err
	}
	graph := outcome.Run.Plan.Graph
	return Compiled{Graph: graph, Types: compiler.Complete(graph, true), isRecorded: true}, outcome.Run.Settings, nil
}
