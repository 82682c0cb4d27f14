package workspace

import (
	"crypto/sha256"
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

// toolFolders change whenever an agent runs the tests, which is no edit.
var toolFolders = map[string]bool{".git": true, "__pycache__": true, ".pytest_cache": true, ".mypy_cache": true, ".ruff_cache": true, "node_modules": true, ".venv": true}

// watchInPlace returns a function that lists what has changed under root since now.
func watchInPlace(root, stateDir string) (func() (*state.Change, error), error) {
	before, err := scan(root, stateDir, nil)
	return func() (*state.Change, error) {
		after, err := scan(root, stateDir, before)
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
		if maps.DeleteFunc(changed, func(_ string, is bool) bool { return !is }); err != nil || len(changed) == 0 {
			return nil, err
		}
		return &state.Change{Files: slices.Sorted(maps.Keys(changed)), Landed: true}, nil
	}, err
}

func scan(root, stateDir string, before map[string]fileState) (map[string]fileState, error) {
	files, hashed := map[string]fileState{}, int64(0)
	return files, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if entry == nil {
			return err
		}
		if entry.IsDir() && (path == stateDir || path != root && toolFolders[entry.Name()]) {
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
