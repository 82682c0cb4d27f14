package state

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Summary is one line about a run.
type Summary struct {
	ID      string    `json:"id"`
	Status  Status    `json:"status"`
	Started time.Time `json:"started"`
	Tasks   int       `json:"tasks"`
	Title   string    `json:"title"`
}

// List returns the project's runs, newest first.
func (s *Store) List() ([]Summary, error) {
	rows, err := s.db.Query("SELECT id, status, started, tasks, title FROM runs ORDER BY number DESC")
	if err != nil {
		return nil, s.explain(err)
	}
	defer func() { _ = rows.Close() }()
	runs := []Summary{}
	for rows.Next() {
		var run Summary
		var started int64
		if err := rows.Scan(&run.ID, &run.Status, &started, &run.Tasks, &run.Title); err != nil {
			return nil, s.explain(err)
		}
		run.Started = time.UnixMicro(started)
		if run.Status == Running && !s.IsLive(run.ID) {
			run.Status = Interrupted
		}
		runs = append(runs, run)
	}
	return runs, s.explain(rows.Err())
}

// Find returns the id of the run that an id, or its start or end, names. "" is the latest run.
func (s *Store) Find(id string) (string, error) {
	runs, err := s.List()
	if err != nil {
		return "", err
	}
	if len(runs) == 0 {
		return "", ErrNoRuns
	}
	if id == "" {
		return runs[0].ID, nil
	}
	var found []string
	for _, run := range runs {
		if strings.HasPrefix(run.ID, id) || strings.HasSuffix(run.ID, id) {
			found = append(found, run.ID)
		}
	}
	switch len(found) {
	case 0:
		return "", fmt.Errorf("no run %q; detoks runs lists them", id)
	case 1:
		return found[0], nil
	}
	return "", fmt.Errorf("%q matches %d runs; detoks runs lists them", id, len(found))
}

// Load replays and validates a run. One whose process is gone reads as Interrupted.
func (s *Store) Load(id string) (*Run, error) { return s.load(id, s.secrets.asIs) }

// LoadRevealed is Load with the graph's secrets put back from the environment, as it ran.
func (s *Store) LoadRevealed(id string) (*Run, error) { return s.load(id, s.secrets.reveal) }

func (s *Store) load(id string, prepare func([]byte) ([]byte, error)) (*Run, error) {
	// Asked before and after, so that a run that ends or begins meanwhile is not taken for a killed one.
	wasLive := s.IsLive(id)
	run, _, err := s.replay(id, prepare)
	if err == nil && !wasLive && !s.IsLive(id) {
		run.Interrupt()
	}
	return run, err
}

// replay also returns the number of the last event.
func (s *Store) replay(id string, prepare func([]byte) ([]byte, error)) (*Run, int64, error) {
	run := &Run{ID: id}
	last, err := s.eventsAfter(id, 0, func(data []byte) error {
		var e Event
		data, err := prepare(data)
		if err != nil {
			return err
		}
		if err := json.Unmarshal(data, &e); err != nil {
			return s.damaged(err)
		}
		if err := run.Apply(&e); err != nil {
			return s.damaged(err)
		}
		return nil
	})
	if err != nil {
		return nil, 0, err
	}
	if run.Plan == nil {
		return nil, 0, fmt.Errorf("no run %q; detoks runs lists them", id)
	}
	if err := (StateValidator{}).Validate(run); err != nil {
		return nil, 0, fmt.Errorf("run %s is in an impossible state, and was left as it is:\n%w", id, err)
	}
	return run, last, nil
}

func (s *Store) eventsAfter(id string, after int64, visit func(data []byte) error) (int64, error) {
	rows, err := s.db.Query("SELECT number, data FROM events WHERE run = (SELECT number FROM runs WHERE id = ?) AND number > ? ORDER BY number", id, after)
	if err != nil {
		return after, s.explain(err)
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var data sql.RawBytes
		if err := rows.Scan(&after, &data); err != nil {
			return after, s.explain(err)
		}
		if err := visit(data); err != nil {
			return after, err
		}
	}
	return after, s.explain(rows.Err())
}

// RunDir is the folder that holds a run's logs.
func (s *Store) RunDir(id string) string { return filepath.Join(s.dir, "runs", id) }

// Delete removes the journal's run and its logs.
func (j *Journal) Delete() error {
	err := j.store.transact(func(tx *sql.Tx) error {
		_, err := tx.Exec("DELETE FROM events WHERE run = ?1; DELETE FROM runs WHERE number = ?1", j.number)
		return err
	})
	if err == nil {
		j.release() // NFS cannot remove a folder in which a file is open
		err = os.RemoveAll(j.Dir())
	}
	return j.store.explain(err)
}
