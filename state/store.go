package state

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"syscall"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// Format is the version of the database and of the events in it.
const Format = 1

const schema = `
CREATE TABLE runs (
	number INTEGER PRIMARY KEY AUTOINCREMENT,
	id     TEXT NOT NULL UNIQUE,
	-- A summary for listing; the events are the truth.
	started INTEGER NOT NULL,
	title   TEXT NOT NULL,
	status  TEXT NOT NULL,
	tasks   INTEGER NOT NULL
);
CREATE TABLE events (
	number INTEGER PRIMARY KEY,
	run    INTEGER NOT NULL,
	data   TEXT NOT NULL
);
CREATE INDEX events_by_run ON events (run);
PRAGMA user_version = 1;`

// ErrNoRuns means that nothing has been run in the project.
var ErrNoRuns = errors.New("no runs in this project yet; start one with detoks run")

// Store is a project's state folder. Several processes may use it at once.
type Store struct {
	dir     string
	db      *sql.DB
	secrets *Secrets
}

// Open opens the state in dir, or returns ErrNoRuns. The values of secrets are never stored.
func Open(dir string, secrets *Secrets) (*Store, error) {
	if _, err := os.Stat(filepath.Join(dir, "state.db")); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoRuns
	}
	return open(dir, secrets)
}

// Create opens the state in dir, and makes it first if there is none.
func Create(dir string, secrets *Secrets) (*Store, error) {
	if err := MakeFolder(dir); err != nil {
		return nil, (&Store{dir: dir}).explain(err)
	}
	return open(dir, secrets)
}

// MakeFolder makes a state folder that only its owner can read, and that git ignores.
func MakeFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := os.Chmod(dir, 0o700); err != nil {
		return err
	}
	ignore := filepath.Join(dir, ".gitignore")
	if info, err := os.Stat(ignore); err != nil || info.Size() == 0 {
		if err := os.WriteFile(ignore, []byte("*\n"), 0o600); err != nil {
			return err
		}
	}
	// SQLite gives its side files the database's mode. Closing an existing
	// database would drop this process's locks on it, hence O_EXCL.
	file, err := os.OpenFile(filepath.Join(dir, "state.db"), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

func open(dir string, secrets *Secrets) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	address := url.URL{Scheme: "file", Path: filepath.Join(dir, "state.db"), RawQuery: "mode=rw&_txlock=immediate&_pragma=busy_timeout(30000)&_pragma=synchronous(normal)"}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	s := &Store{dir: dir, db: db, secrets: secrets}
	if err := s.checkFormat(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

func (s *Store) checkFormat() error {
	format, err := s.format()
	if err == nil && format == 0 {
		format, err = s.initialize()
	}
	if err != nil {
		return s.explain(err)
	}
	if format != Format {
		return fmt.Errorf("%s has state format %d, from a newer detoks; this one reads format %d and has changed nothing. Upgrade detoks", s.database(), format, Format)
	}
	return nil
}

func (s *Store) format() (format int, err error) {
	err = s.db.QueryRow("PRAGMA user_version").Scan(&format)
	return format, err
}

// initialize takes a lock of its own, since SQLite does not wait for others when it switches to WAL.
func (s *Store) initialize() (int, error) {
	release, err := Lock(context.Background(), filepath.Join(s.dir, "init.lock"), true)
	if err != nil {
		return 0, err
	}
	defer release()
	if format, err := s.format(); err != nil || format != 0 {
		return format, err
	}
	var tables int
	if err := s.db.QueryRow("SELECT count(*) FROM sqlite_schema").Scan(&tables); err != nil {
		return 0, err
	} else if tables > 0 {
		return 0, s.damaged(errors.New("it has tables but no format number"))
	}
	if _, err := s.db.Exec("PRAGMA journal_mode = wal"); err != nil {
		return 0, err
	}
	return Format, s.transact(func(tx *sql.Tx) error {
		_, err := tx.Exec(schema)
		return err
	})
}

func (s *Store) transact(do func(*sql.Tx) error) error {
	tx, err := s.db.Begin()
	if err != nil {
		return err
	}
	if err := do(tx); err != nil {
		_ = tx.Rollback() // SQLite has rolled back by itself after some errors
		return err
	}
	return tx.Commit()
}

// Close closes the database.
func (s *Store) Close() error { return s.explain(s.db.Close()) }

// Dir is the state folder.
func (s *Store) Dir() string { return s.dir }

func (s *Store) database() string { return filepath.Join(s.dir, "state.db") }

func (s *Store) damaged(cause error) error {
	return fmt.Errorf("%s is damaged (%w) and was left as it is. Restore it from a backup, or move it away to start afresh; logs stay in %s, and agents' work in %s",
		s.database(), cause, filepath.Join(s.dir, "runs"), filepath.Join(s.dir, "changes"))
}

// explain names the cause of a storage error and what to do about it.
func (s *Store) explain(err error) error {
	code := 0
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		code = failure.Code() & 0xff
	}
	switch {
	case code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB:
		return s.damaged(err)
	case code == sqlite3.SQLITE_FULL || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("the disk that holds %s is full; what was recorded is safe. Free some space and try again: %w", s.dir, err)
	case code == sqlite3.SQLITE_READONLY || code == sqlite3.SQLITE_CANTOPEN || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS):
		return fmt.Errorf("%s is read-only or not yours, and detoks keeps its state there: %w", s.dir, err)
	case code == sqlite3.SQLITE_IOERR:
		return fmt.Errorf("cannot write to %s; check that its disk is not full. What was recorded is safe: %w", s.dir, err)
	case code != 0:
		return fmt.Errorf("%s: %w", s.database(), err)
	}
	return err
}
