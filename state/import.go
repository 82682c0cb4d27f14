package state

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Import moves the runs of the state folder from into the store, and removes that folder.
// It may be cut off at any point, and called again.
func (s *Store) Import(from string) error {
	old, err := Open(from, s.secrets)
	if errors.Is(err, ErrNoRuns) {
		return nil
	} else if err != nil {
		return err
	}
	runs, err := old.List()
	err = cmp.Or(err, old.Close())
	if err != nil {
		return err
	}
	for _, run := range runs {
		if old.IsLive(run.ID) {
			return fmt.Errorf("run %s of an older detoks is %w; its state in %s moves once it has ended", run.ID, ErrLive, from)
		}
	}
	for _, run := range runs {
		if known, _ := s.Find(run.ID); known != "" {
			continue
		}
		if err := moveFolder(old.RunDir(run.ID), s.RunDir(run.ID)); err != nil {
			return s.explain(err)
		}
	}
	if err := s.copyEvents(old.database()); err != nil {
		return s.explain(err)
	}
	// Anything else in the folder is not detoks's to remove.
	for _, name := range []string{"state.db", "state.db-wal", "state.db-shm", "runs", "tmp", "init.lock", "tree.lock", "land.lock", "worktrees.lock"} {
		if err := os.RemoveAll(filepath.Join(from, name)); err != nil {
			return err
		}
	}
	if left, _ := os.ReadDir(from); len(left) == 1 && left[0].Name() == ".gitignore" {
		return os.RemoveAll(from)
	}
	return nil
}

// moveFolder copies where it cannot rename, as to another file system.
func moveFolder(from, to string) error {
	if _, err := os.Stat(from); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := cmp.Or(os.MkdirAll(filepath.Dir(to), 0o700), os.RemoveAll(to)); err != nil {
		return err
	}
	if os.Rename(from, to) == nil {
		return nil
	}
	return os.CopyFS(to, os.DirFS(from))
}

func (s *Store) copyEvents(database string) error {
	if _, err := s.db.Exec("ATTACH ? AS old", database); err != nil {
		return err
	}
	// This is about to be the only copy.
	if _, err := s.db.Exec("PRAGMA main.synchronous = full"); err != nil {
		return err
	}
	err := s.transact(func(tx *sql.Tx) error {
		_, err := tx.Exec(`
			CREATE TEMP TABLE moving AS SELECT * FROM old.runs WHERE id NOT IN (SELECT id FROM main.runs);
			INSERT INTO main.runs (id, started, title, status, tasks) SELECT id, started, title, status, tasks FROM moving ORDER BY number;
			INSERT INTO main.events (run, data)
				SELECT moved.number, event.data FROM old.events AS event
				JOIN moving ON moving.number = event.run JOIN main.runs AS moved ON moved.id = moving.id
				ORDER BY event.number;
			DROP TABLE moving`)
		return err
	})
	_, detached := s.db.Exec("DETACH old; PRAGMA main.synchronous = normal")
	return cmp.Or(err, detached)
}
