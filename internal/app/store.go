package app

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/detoks/detoks/internal/disk"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/state"
)

// StateDir is where the project's runs are recorded.
func (a *App) StateDir() string { return workspace.StateDir(a.Root) }

// WithRun calls use with the store and the id of the named run, or of the latest for "".
func (a *App) WithRun(id string, use func(store *state.Store, id string) error) error {
	return a.WithStore(func(store *state.Store) error {
		id, err := store.Find(id)
		if err != nil {
			return err
		}
		return use(store, id)
	})
}

// WithStore calls use with the project's state, or returns state.ErrNoRuns.
func (a *App) WithStore(use func(store *state.Store) error) error {
	return a.withStore(state.Open, use)
}

// withStore first moves state that is outside git's folder into it, and finishes what a kill has cut off.
func (a *App) withStore(open func(string, *state.Secrets) (*state.Store, error), use func(store *state.Store) error) error {
	dir, plain := a.StateDir(), workspace.PlainStateDir(a.Root)
	moves := dir != plain && disk.Exists(filepath.Join(plain, "state.db"))
	if moves {
		open = state.Create
	}
	store, err := open(dir, a.Secrets)
	if err != nil {
		return err
	}
	defer func() { _ = store.Close() }() // everything has been committed
	if moves {
		if err := workspace.BetweenLandings(dir, func() error { return store.Import(plain) }); err != nil {
			return err
		}
	}
	if workspace.NeedsRecovery(dir) {
		if err := a.recover(store); err != nil {
			return err
		}
	}
	return use(store)
}

func (a *App) recover(store *state.Store) error {
	repository, err := workspace.FindRepository(a.Root, a.StateDir(), a.environ, a.Notify)
	if repository == nil {
		return err
	}
	undone, err := repository.Recover()
	if err != nil {
		return err
	}
	for _, undo := range undone {
		journal, err := store.Reopen(undo.RunID, false)
		if errors.Is(err, state.ErrLive) {
			continue // the undo is still going
		} else if err != nil {
			return err
		}
		if undo.Task == "" {
			err = a.recordUndo(journal, repository)
		} else {
			err = a.recordTaskUndo(journal, repository, undo.Task, journal.Record)
		}
		journal.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

// claimTaskList keeps a second run of a task list from doing every item again.
func (a *App) claimTaskList(store *state.Store, how state.Settings, begin func() (*state.Journal, error)) (*state.Journal, error) {
	if how.List == nil {
		return begin()
	}
	// Held until the run is on record, so that of two that start together one sees the other.
	release, err := state.Lock(context.Background(), filepath.Join(store.Dir(), "begin.lock"), true)
	if err != nil {
		return nil, err
	}
	defer release()
	runs, err := store.List()
	if err != nil {
		return nil, err
	}
	for _, summary := range runs {
		if !store.IsLive(summary.ID) {
			continue
		}
		other, err := store.Load(summary.ID)
		if err != nil {
			return nil, err
		}
		if a.isSameList(other.Settings, how) {
			return nil, fmt.Errorf("run %[1]s is already doing %[2]s; follow it with detoks status --run %[1]s", other.ID, how.Source)
		}
	}
	return begin()
}

func (a *App) isSameList(x, y state.Settings) bool {
	if x.List == nil || y.List == nil || x.List.Tag != y.List.Tag {
		return false
	}
	first, _ := filepath.EvalSymlinks(filepath.Join(a.Root, x.Source))
	second, _ := filepath.EvalSymlinks(filepath.Join(a.Root, y.Source))
	return first == second
}
