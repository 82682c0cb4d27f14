package state

import (
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/detoks/detoks/taskgraph"
)

// Journal is the right to write one run. One process holds it at a time, until
// Close or its death. It is not safe for concurrent use, except for CreateLog and Save.
type Journal struct {
	// Run is kept up to date by Record.
	Run *Run

	store   *Store
	number  int64
	release func()
	insert  *sql.Stmt

	unwritten []string
	// costly is set when an unwritten event stands for work that was paid for.
	costly bool
	// polled is the last event that Poll has seen.
	polled int64
}

// NewID returns the id for a run that begins now.
func NewID(now time.Time) string {
	return now.Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
}

// Begin records a new run. planning is what a model was paid for its graph, or nil.
func (s *Store) Begin(plan *taskgraph.Plan, settings Settings, planning *Usage) (*Journal, error) {
	now, graph := time.Now(), plan.Graph
	id := NewID(now)
	j := &Journal{Run: &Run{ID: id}, store: s}
	if err := j.Record(&Event{Kind: Planned, Graph: graph, Plan: plan, Settings: &settings, Usage: planning}); err != nil {
		return nil, err
	}
	if err := (StateValidator{}).Validate(j.Run); err != nil {
		return nil, err
	}
	if err := j.claim(); err != nil {
		return nil, err
	}
	err := s.transact(func(tx *sql.Tx) error {
		err := tx.QueryRow("INSERT INTO runs (id, started, title, status, tasks) VALUES (?, ?, ?, ?, ?) RETURNING number",
			id, now.UnixMicro(), title(s.secrets.Hide(graph.Request), graph, settings), Running, j.Run.taskCount()).Scan(&j.number)
		if err == nil {
			_, err = tx.Exec("INSERT INTO events (run, data) VALUES (?, ?)", j.number, j.unwritten[0])
		}
		return err
	})
	j.unwritten = nil
	if err != nil {
		j.Close()
		return nil, errors.Join(s.explain(err), os.RemoveAll(j.Dir()))
	}
	return j, nil
}

func title(request string, graph *taskgraph.Graph, settings Settings) string {
	const longest = 200
	switch {
	case settings.Source != "":
		return settings.Source
	case request != "":
		return strings.ToValidUTF8(request[:min(len(request), longest)], "")
	}
	return graph.Tasks[0].ID + ", …"
}

// Reopen takes over a run that no process is running. With reveal, the graph
// gets its secrets back from the environment, as it must before it runs.
func (s *Store) Reopen(id string, reveal bool) (*Journal, error) {
	j := &Journal{Run: &Run{ID: id}, store: s}
	if err := j.claim(); err != nil {
		return nil, err
	}
	prepare := s.secrets.asIs
	if reveal {
		prepare = s.secrets.reveal
	}
	run, last, err := s.replay(id, prepare)
	if err == nil {
		err = s.explain(s.db.QueryRow("SELECT number FROM runs WHERE id = ?", id).Scan(&j.number))
	}
	if err != nil {
		j.Close()
		return nil, err
	}
	j.Run, j.polled = run, last
	run.Interrupt()
	return j, nil
}

func (j *Journal) claim() (err error) {
	if err := os.MkdirAll(j.Dir(), 0o700); err != nil {
		return j.store.explain(err)
	}
	j.release, err = claim(filepath.Join(j.Dir(), "lock"))
	if errors.Is(err, ErrLive) {
		return fmt.Errorf("run %s is %w; follow it with detoks status", j.Run.ID, err)
	}
	return j.store.explain(err)
}

// IsLive reports whether a process holds the run's Journal.
func (s *Store) IsLive(id string) bool { return isClaimed(filepath.Join(s.RunDir(id), "lock")) }

// Dir is the folder that holds the run's logs.
func (j *Journal) Dir() string { return j.store.RunDir(j.Run.ID) }

// Secrets returns what the run is stored without.
func (j *Journal) Secrets() *Secrets { return j.store.secrets }

// Record applies an event to Run. It is stored by the next Flush.
func (j *Journal) Record(e *Event) error {
	e.At, e.Reason = time.Now().UnixMicro(), j.store.secrets.Hide(e.Reason)
	if err := j.Run.Apply(e); err != nil {
		return err
	}
	data, err := j.store.encode(e)
	j.unwritten = append(j.unwritten, data)
	j.costly = j.costly || e.Kind == Produced || IsAnswer(e.Output)
	return err
}

func (s *Store) encode(e *Event) (string, error) {
	data, err := json.Marshal(e)
	return s.secrets.hideInJSON(string(data), e.Kind == Planned || e.Kind == Extended || e.Kind == Ordered), err
}

// Flush stores the recorded events, all or none. They then survive the death
// of the process, and an agent's result also survives a power cut.
func (j *Journal) Flush() (err error) {
	if len(j.unwritten) == 0 {
		return nil
	}
	db := j.store.db
	if j.insert == nil {
		// One statement is one transaction, at a third of the cost of BEGIN and COMMIT around two.
		j.insert, err = db.Prepare("INSERT INTO events (run, data) SELECT ?, value FROM json_each(?)")
		if err != nil {
			return j.store.explain(err)
		}
	}
	if j.costly {
		if _, err := db.Exec("PRAGMA synchronous = full"); err != nil {
			return j.store.explain(err)
		}
		defer func() { _, _ = db.Exec("PRAGMA synchronous = normal") }()
	}
	if _, err := j.insert.Exec(j.number, "["+strings.Join(j.unwritten, ",")+"]"); err != nil {
		return j.store.explain(err)
	}
	j.unwritten, j.costly = j.unwritten[:0], false
	return nil
}

// Summarize flushes, and brings the run's line in List up to date.
func (j *Journal) Summarize() error {
	if err := j.Flush(); err != nil {
		return err
	}
	_, err := j.store.db.Exec("UPDATE runs SET status = ?, tasks = ? WHERE number = ?", j.Run.Status, j.Run.taskCount(), j.number)
	return j.store.explain(err)
}

// taskCount counts a fan-out as its items, or as one task until it has any.
func (r *Run) taskCount() int {
	count := len(r.Tasks)
	for _, f := range r.Plan.FanOuts {
		count += max(1, len(f.Items)) - len(f.Members) - 1
	}
	return count
}

// Close gives the run up. It stores nothing.
func (j *Journal) Close() {
	if j.insert != nil {
		_ = j.insert.Close()
	}
	j.release()
	_ = os.Remove(j.store.interruptLock(j.Run.ID))
}
