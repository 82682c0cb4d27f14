package copies

import (
	"bufio"
	"cmp"
	"encoding/gob"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/detoks/detoks/internal/disk"
)

// entry is one file or folder of a snapshot or a clone.
type entry struct {
	// Source is how the project had it, and Own how it was written here. Own is zero if it could not be read.
	Source, Own Stamp
	// Shared is set when other folders may have hard links to it, which change its Changed time.
	Shared bool
	// In a clone, Moved is set if references to the project were changed in it, and Libraries
	// holds the project's folders in which it looks for shared libraries, as in PATH.
	Moved     bool
	Libraries string
}

func (e *entry) isIntact(now Stamp) bool {
	if e.Shared {
		now.Changed = e.Own.Changed
	}
	return e.Own.matches(now)
}

// listing is what a snapshot or a clone holds, by path.
type listing map[string]*entry

// readListing returns an empty listing for one that is missing or damaged, so that the folder is filled again.
func readListing(file string) listing {
	var saved savedListing
	source, err := os.Open(file)
	if err != nil {
		return listing{}
	}
	defer func() { _ = source.Close() }()
	if gob.NewDecoder(bufio.NewReader(source)).Decode(&saved) != nil || len(saved.Paths) != len(saved.Entries) {
		return listing{}
	}
	l := make(listing, len(saved.Paths))
	for i, name := range saved.Paths {
		l[name] = &saved.Entries[i]
	}
	return l
}

// savedListing decodes faster than a map.
type savedListing struct {
	Paths   []string
	Entries []entry
}

func (l listing) save(file string) error {
	saved := savedListing{make([]string, 0, len(l)), make([]entry, 0, len(l))}
	for name, e := range l {
		saved.Paths, saved.Entries = append(saved.Paths, name), append(saved.Entries, *e)
	}
	target, err := os.Create(file + ".new")
	if err != nil {
		return err
	}
	if err := errors.Join(gob.NewEncoder(target).Encode(saved), target.Close()); err != nil {
		return err
	}
	// ext4 writes a file out at once when it is renamed over another.
	_ = os.Remove(file)
	return os.Rename(target.Name(), file)
}

func (l listing) own() stamps {
	all := make(stamps, len(l))
	for file, e := range l {
		if e.Own != (Stamp{}) {
			all[file] = e.Own
		}
	}
	return all
}

// update is the work that brings a folder in line with a source.
type update struct {
	dir string
	// result is the folder's listing afterwards.
	result                 listing
	remove, folders, files []string
}

// planUpdate compares what is wanted with what the last update left, and with what is really there.
func planUpdate(dir string, want stamps, left listing, actual stamps) *update {
	u := &update{dir: dir, result: make(listing, len(want))}
	for file, source := range want {
		if was := left[file]; was != nil && was.Source.matches(source) && was.isIntact(actual[file]) {
			u.result[file] = was
			continue
		}
		u.result[file] = &entry{Source: source}
		now, exists := actual[file]
		if exists && !(now.Mode.IsDir() && source.Mode.IsDir()) {
			u.remove = append(u.remove, file)
		}
		if source.Mode.IsDir() {
			u.folders = append(u.folders, file)
		} else {
			u.files = append(u.files, file)
		}
	}
	for file := range actual {
		if _, wanted := want[file]; !wanted {
			u.remove = append(u.remove, file)
		}
	}
	slices.Sort(u.folders)
	slices.Sort(u.files)
	slices.Sort(u.remove)
	return u
}

func (u *update) isEmpty() bool { return len(u.remove)+len(u.folders)+len(u.files) == 0 }

// With these a writer says that a file is left out of the copy.
var (
	errUnreadable = errors.New("it cannot be read")
	errVanished   = errors.New("it is gone")
)

// apply calls write, from several goroutines, to make each file.
func (u *update) apply(want stamps, write func(file string, e *entry) error) error {
	for _, file := range u.remove {
		if err := disk.RemoveAll(filepath.Join(u.dir, file)); err != nil {
			return err
		}
	}
	for _, folder := range u.folders {
		target, e := filepath.Join(u.dir, folder), u.result[folder]
		if err := os.Mkdir(target, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		if err := os.Chmod(target, e.Source.Mode.Perm()); err != nil {
			return err
		}
		e.Own = Stamp{Mode: e.Source.Mode}
	}
	err := disk.Each(u.files, func(file string) error {
		e := u.result[file]
		err := write(file, e)
		switch {
		case errors.Is(err, errVanished):
			e.Source = Stamp{} // so that the next update looks for it again
			return nil
		case errors.Is(err, errUnreadable):
			return nil
		case err == nil:
			e.Own, err = stampAt(u.dir, file)
		}
		return err
	})
	return cmp.Or(err, u.restoreFolderTimes(want))
}

// restoreFolderTimes matters to a rule such as "node_modules: package.json".
func (u *update) restoreFolderTimes(want stamps) error {
	changed := map[string]bool{}
	for _, file := range slices.Concat(u.remove, u.folders, u.files) {
		changed[path.Dir(file)] = true
	}
	for folder := range changed {
		if source := want[folder]; source.Mode.IsDir() {
			if err := os.Chtimes(filepath.Join(u.dir, folder), time.Time{}, time.Unix(0, source.Modified)); err != nil {
				return err
			}
		}
	}
	return nil
}
