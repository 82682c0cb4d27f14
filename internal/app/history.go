package app

import (
	"slices"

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

// LoadBranch returns a run with those that it continues on the same branch, oldest first.
func (a *App) LoadBranch(runID string) (outcomes []*result.Outcome, err error) {
	err = a.WithRun(runID, func(store *state.Store, id string) error {
		for run, err := range continued(store, id) {
			if err != nil {
				return err
			}
			if len(outcomes) > 0 && (run.Settings.Branch == "" || run.Settings.Branch != outcomes[0].Run.Settings.Branch) {
				break
			}
			outcomes = append(outcomes, &result.Outcome{Run: run, Dir: store.RunDir(run.ID)})
		}
		return nil
	})
	slices.Reverse(outcomes)
	return outcomes, err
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
