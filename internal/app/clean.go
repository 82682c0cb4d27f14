package app

import (
	"errors"
	"fmt"

	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/state"
)

// Clean removes all but the newest runs, and the copies that no run uses.
// A run that is paused, or that holds
// work which never landed, goes only if agree says so.
func (a *App) Clean(keep int, agree func(result.Cleaning) bool) (cleanings []result.Cleaning, err error) {
	err = a.WithStore(func(store *state.Store) error {
		runs, err := store.List()
		if err != nil {
			return err
		}
		var failures []error
		for n, summary := range runs {
			if n < keep && summary.Status != state.Interrupted {
				continue
			}
			cleaning, err := a.clean(store, summary.ID, n >= keep, agree)
			if err != nil && !errors.Is(err, state.ErrLive) {
				failures = append(failures, fmt.Errorf("run %s was kept: %w", summary.ID, err))
			} else if err == nil && n >= keep {
				cleanings = append(cleanings, cleaning)
			}
		}
		if repository, _ := a.repository(); repository != nil {
			failures = append(failures, repository.FreeCopies())
		}
		return errors.Join(failures...)
	})
	return cleanings, err
}

func (a *App) clean(store *state.Store, id string, old bool, agree func(result.Cleaning) bool) (result.Cleaning, error) {
	cleaning := result.Cleaning{RunID: id}
	journal, err := store.Reopen(id, false)
	if err != nil {
		return cleaning, err
	}
	defer journal.Close()
	if err := a.clearLeftovers(journal.Run, nil); err != nil || !old {
		return cleaning, err
	}
	repository, err := a.repository()
	if err == nil && repository != nil {
		cleaning.Unlanded, err = unlanded(repository, id)
	}
	if err != nil {
		return cleaning, err
	}
	cleaning.Paused = journal.Run.Status == state.Paused
	if isAtStake := cleaning.Paused || len(cleaning.Unlanded) > 0; isAtStake && !agree(cleaning) {
		return cleaning, nil
	}
	cleaning.Removed = true
	return cleaning, a.forget(journal, repository)
}

func unlanded(repository *workspace.Repository, runID string) ([]string, error) {
	history, err := repository.History(runID)
	if err != nil {
		return nil, err
	}
	return history.Unlanded()
}
