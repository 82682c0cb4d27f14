package executor

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/detoks/detoks/state"
)

// fileState is enough to tell, without git, whether an agent changed a file.
type fileState struct {
	mode     fs.FileMode
	size     int64
	modified int64
	// content is zero for a file that was too large to read.
	content [sha256.Size]byte
}

// A rewrite with the same bytes is no change; past these sizes the file's time has to do.
const (
	largestHashed = 1 << 20
	mostHashed    = 128 << 20
)

// InPlace is the Workspace of a folder without copies. Editors take turns in it, and nothing can be undone.
type InPlace struct {
	// Root is the project's top, and Dir the folder in it where tasks start.
	Root, Dir string
	// Skip, unless nil, tells the folders in which a change is no edit.
	Skip func(dir string) bool
}

// Enter implements Workspace.
func (p InPlace) Enter(_ context.Context, a *Attempt, place Place) (Site, error) {
	a.Location = Location{Dir: cmp.Or(p.Dir, p.Root), Root: p.Root, Origin: p.Root, Lasting: true}
	if place != EditsTree {
		return placeSite(func() (*state.Change, error) { return nil, nil }), nil
	}
	return p.watch()
}

var errNoCopies = errors.New("its change was made in a copy of the project, and this run edits in place, so it cannot be merged")

// BeginLanding implements Workspace.
func (InPlace) BeginLanding(context.Context, string) (Landing, error) { return nil, errNoCopies }

// Diff implements Workspace.
func (InPlace) Diff(context.Context, *state.Change) (string, error) { return "", errNoCopies }

type placeSite func() (*state.Change, error)

func (capture placeSite) Capture() (*state.Change, error) { return capture() }

func (placeSite) Leave(*Ending) error { return nil }

// watch returns a site that lists what has changed since now.
func (p InPlace) watch() (placeSite, error) {
	before, err := p.scan(nil)
	return func() (*state.Change, error) {
		after, err := p.scan(before)
		changed := map[string]bool{}
		for file, now := range after {
			was, existed := before[file]
			if was.content != [sha256.Size]byte{} {
				now.modified = was.modified
			}
			changed[file] = !existed || was != now
		}
		for file := range before {
			if _, stays := after[file]; !stays {
				changed[file] = true
			}
		}
		maps.DeleteFunc(changed, func(_ string, is bool) bool { return !is })
		if err != nil || len(changed) == 0 {
			return nil, err
		}
		return &state.Change{Files: slices.Sorted(maps.Keys(changed)), Landed: true}, nil
	}, err
}

func (p InPlace) scan(before map[string]fileState) (map[string]fileState, error) {
	root := p.Root
	files, hashed := map[string]fileState{}, int64(0)
	return files, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if entry == nil {
			return err
		}
		if entry.IsDir() && path != root && p.Skip != nil && p.Skip(path) {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if entry.IsDir() || err != nil {
			return nil //nolint:nilerr // a file that has just gone is not there
		}
		file, _ := filepath.Rel(root, path)
		now := fileState{mode: info.Mode(), size: info.Size(), modified: info.ModTime().UnixNano()}
		wanted := before == nil && hashed < mostHashed || before[file].content != [sha256.Size]byte{}
		if wanted && info.Mode().IsRegular() && info.Size() <= largestHashed {
			if data, err := os.ReadFile(path); err == nil {
				now.content, hashed = sha256.Sum256(data), hashed+info.Size()
			}
		}
		files[file] = now
		return nil
	})
}
