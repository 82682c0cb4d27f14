package copies

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/detoks/detoks/internal/disk"
)

// update is the work that brings a folder in line with a source.
type update struct {
	dir string
	// result is the folder's listing afterwards.
	result listing
	remove []string
	// folders and files are the entries of result that have to be made.
	folders, files []*entry
}

// planUpdate compares what is wanted with what the last update left, and with what is really there.
func planUpdate(dir string, want inventory, left listing, actual inventory) *update {
	u := &update{dir: dir, result: make(listing, len(want))}
	for i, wanted := range want {
		var was *entry
		was, left = left.from(wanted.path)
		unwanted, now, rest := actual.upTo(wanted.path)
		actual = rest
		u.discard(unwanted)
		e, source := &u.result[i], wanted.stamp
		if was != nil && was.Source.matches(source) && was.isIntact(now) {
			*e = *was
			continue
		}
		*e = entry{Path: wanted.path, Source: source}
		staysFolder := now.Mode.IsDir() && source.Mode.IsDir()
		if now != (Stamp{}) && !staysFolder {
			u.remove = append(u.remove, e.Path)
		}
		if source.Mode.IsDir() {
			u.folders = append(u.folders, e)
		} else {
			u.files = append(u.files, e)
		}
	}
	u.discard(actual)
	return u
}

func (u *update) discard(unwanted inventory) {
	for _, found := range unwanted {
		u.remove = append(u.remove, found.path)
	}
}

func (u *update) isEmpty() bool { return len(u.remove)+len(u.folders)+len(u.files) == 0 }

// With these a writer says that a file is left out of the copy.
var (
	errUnreadable = errors.New("it cannot be read")
	errVanished   = errors.New("it is gone")
)

// apply calls write, from several goroutines, to make each file.
func (u *update) apply(want inventory, write func(file string, e *entry) error) error {
	for _, file := range u.remove {
		if err := disk.RemoveAll(filepath.Join(u.dir, file)); err != nil {
			return err
		}
	}
	for _, e := range u.folders {
		target := filepath.Join(u.dir, e.Path)
		if err := os.Mkdir(target, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		if err := os.Chmod(target, e.Source.Mode.Perm()); err != nil {
			return err
		}
		e.Own = Stamp{Mode: e.Source.Mode}
	}
	err := disk.Each(u.files, func(e *entry) error {
		err := write(e.Path, e)
		switch {
		case errors.Is(err, errVanished):
			e.Source = Stamp{} // so that the next update looks for it again
			return nil
		case errors.Is(err, errUnreadable):
			return nil
		case err == nil:
			e.Own, err = stampAt(u.dir, e.Path)
		}
		return err
	})
	return cmp.Or(err, u.restoreFolderTimes(want))
}

// restoreFolderTimes matters to a rule such as "node_modules: package.json".
func (u *update) restoreFolderTimes(want inventory) error {
	changed := map[string]bool{}
	for _, file := range u.remove {
		changed[path.Dir(file)] = true
	}
	for _, e := range slices.Concat(u.folders, u.files) {
		changed[path.Dir(e.Path)] = true
	}
	for folder := range changed {
		if source := want.stampOf(folder); source.Mode.IsDir() {
			if err := os.Chtimes(filepath.Join(u.dir, folder), time.Time{}, time.Unix(0, source.Modified)); err != nil {
				return err
			}
		}
	}
	return nil
}
