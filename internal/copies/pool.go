// Package copies gives a task a private copy of a project: every file, whether git knows it or not,
// and git state of its own. Nothing that is done in a copy reaches the project.
//
// A copy starts from a snapshot, which is kept in the user's cache folder and brought up to date by
// comparing file times. An overlay shows the snapshot at the project's own path and takes writes
// aside. A clone is a real folder at another path, in which references to the project lead to the clone.
package copies

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/detoks/detoks/internal/disk"
	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/state"
)

// Pool holds the snapshots and copies of one project, and reuses them. Several processes may share it.
//
// Each has a folder, named by a letter for its kind and a number. A process locks the folders that it
// uses. A copy with a note outlives its process, and so does the snapshot that it is measured against.
type Pool struct {
	dir     string
	project Project
	mode    Mode
	notify  func(string)

	// mu guards the rest.
	mu        sync.Mutex
	snapshots map[string]*snapshot
	// latest is the newest whole snapshot, from a survey that began at latestAt.
	latest   *snapshot
	latestAt time.Time
	// overlays says why overlays do not work here.
	overlays func() error
}

var plainPath = lazy.Regexp(`^[\pL\pN_./@+-]+$`)

// Folder returns where copies are kept. It is outside the project, or test runners and watchers there would
// find every file twice. Its path replaces the project's in scripts, so it holds nothing that needs quoting.
func Folder() (string, error) {
	dir, err := os.UserCacheDir()
	dir = filepath.Join(dir, "detoks", "copies")
	if err != nil || !plainPath.MatchString(dir) || os.MkdirAll(dir, 0o700) != nil {
		dir = filepath.Join(os.TempDir(), fmt.Sprint("detoks-copies-", os.Getuid()))
	}
	return dir, disk.MakePrivate(dir)
}

// Open returns the pool of a project in folder. It writes nothing there until a copy is taken.
func Open(folder string, project Project, mode Mode, notify func(notice string)) (*Pool, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	folder, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return nil, err
	}
	// An overlay cannot write to files of another group, so each group has files of its own.
	key := sha256.Sum256(fmt.Append(nil, os.Getegid(), project.Dir))
	home, _ := os.UserHomeDir()
	project.Skip = append([]string{folder, home}, project.Skip...)
	p := &Pool{dir: filepath.Join(folder, fmt.Sprintf("%x", key[:5])), project: project, mode: mode, notify: notify, snapshots: map[string]*snapshot{}}
	p.overlays = sync.OnceValue(func() error { return tryOverlay(folder) })
	return p, nil
}

// lock is held while a folder is chosen, and while a snapshot changes.
func (p *Pool) lock() (unlock func(), err error) {
	p.mu.Lock()
	release, err := p.lockFolder()
	if err != nil {
		p.mu.Unlock()
		return nil, err
	}
	return func() {
		release()
		p.mu.Unlock()
	}, nil
}

const projectFile = "project"

func (p *Pool) lockFolder() (release func(), err error) {
	name := filepath.Join(p.dir, projectFile)
	if !disk.Exists(name) {
		pruneOthers(filepath.Dir(p.dir))
		if err := errors.Join(os.MkdirAll(p.dir, 0o700), os.WriteFile(name, []byte(p.project.Dir), 0o600)); err != nil {
			return nil, err
		}
	}
	_ = os.Chtimes(name, time.Time{}, time.Now()) // only pruneOthers reads the time
	return state.Lock(context.Background(), name, true)
}

// pruneOthers frees the space of projects that are gone, or that detoks has not run in for a month.
func pruneOthers(folder string) {
	const unused = 30 * 24 * time.Hour
	entries, _ := os.ReadDir(folder)
	hasRemoved := false
	for _, entry := range entries {
		other := &Pool{dir: filepath.Join(folder, entry.Name())}
		project, _ := os.ReadFile(filepath.Join(other.dir, projectFile))
		used, err := os.Stat(filepath.Join(other.dir, projectFile))
		if err != nil || len(project) == 0 || time.Since(used.ModTime()) < unused && disk.Exists(string(project)) {
			continue
		}
		// After a failure it is tried again with the next new project.
		if other.prune() == nil && len(other.names("")) == 0 {
			hasRemoved = os.RemoveAll(other.dir) == nil || hasRemoved
		}
	}
	// A copy in a pool that has gone may have been the project of another.
	if hasRemoved {
		pruneOthers(folder)
	}
}

// Prune removes the snapshots and copies that nothing uses, and the copies of those copies.
func (p *Pool) Prune() error {
	defer pruneOthers(filepath.Dir(p.dir))
	return p.prune()
}

func (p *Pool) prune() error {
	if !disk.Exists(p.dir) {
		return nil
	}
	unlock, err := p.lock()
	if err != nil {
		return err
	}
	defer unlock()
	held := p.heldSnapshots()
	for _, name := range p.names("") {
		dir := filepath.Join(p.dir, name)
		if !held[name] && isFree(dir) {
			err = errors.Join(err, disk.RemoveAll(dir))
		}
	}
	return err
}

func isFree(dir string) bool { return !isLocked(dir) && !disk.Exists(filepath.Join(dir, noteFile)) }

// names lists the folders of one kind, or of all for "".
func (p *Pool) names(kind string) (names []string) {
	entries, _ := os.ReadDir(p.dir)
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), kind) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func (p *Pool) unusedName(kind string) string {
	for n := 1; ; n++ {
		if name := kind + strconv.Itoa(n); !disk.Exists(filepath.Join(p.dir, name)) {
			return name
		}
	}
}

// use keeps a folder from being reused or removed until release, or until this process ends.
func use(dir string) (release func(), err error) {
	return state.Lock(context.Background(), filepath.Join(dir, "lock"), false)
}

func isLocked(dir string) bool {
	noWait, cancel := context.WithCancel(context.Background())
	cancel()
	release, err := state.Lock(noWait, filepath.Join(dir, "lock"), true)
	if err == nil {
		release()
	}
	return errors.Is(err, context.Canceled)
}

// claim returns a folder of one kind that nothing uses, or a new one. The pool is locked.
func (p *Pool) claim(kind string) (dir string, release func(), err error) {
	dir = filepath.Join(p.dir, p.unusedName(kind))
	for _, name := range p.names(kind) {
		if isFree(filepath.Join(p.dir, name)) {
			dir = filepath.Join(p.dir, name)
			break
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", nil, err
	}
	release, err = use(dir)
	return dir, release, err
}
