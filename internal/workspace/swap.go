package workspace

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// errMoved means that a file changed after the snapshot, and nothing was written.
var errMoved = errors.New("its files keep changing in the working directory")

// swap turns a folder from one git tree into another. Everything that can fail
// for lack of space happens first, aside; what is left is renames, which are undone on error.
type swap struct {
	root, staging string
	index         git
	differences   []difference
	undo          []func() error
}

// prepare writes the new files to the staging folder. index describes the tree from.
func (t *tree) prepare(index git, from, to, staging string) (*swap, error) {
	s := &swap{root: t.dir, staging: staging, index: index}
	var err error
	if s.differences, err = t.differences(from, to); err != nil {
		return nil, err
	}
	if err := errors.Join(os.RemoveAll(staging), os.MkdirAll(filepath.Join(staging, "old"), 0o700)); err != nil {
		return nil, err
	}
	var written []difference
	for _, d := range s.differences {
		if d.oldMode == gitlink || d.newMode == gitlink {
			return nil, fmt.Errorf("%s is a submodule that is not checked out; run git submodule update --init", d.path)
		}
		if d.newMode != absent {
			written = append(written, d)
		}
	}
	if err := s.checkFiltered(); err != nil {
		return nil, err
	}
	if len(written) == 0 {
		return s, nil
	}
	// Git writes the files, so that line endings and filters such as LFS apply.
	staged := t.withIndex(filepath.Join(staging, "index"))
	if err := staged.setEntries(written); err != nil {
		return nil, err
	}
	if _, err := staged.run("checkout-index", "--all", "--prefix="+filepath.Join(staging, "new")+"/"); err != nil {
		return nil, err
	}
	for _, d := range written {
		if d.oldMode != absent && d.oldMode != symlink && d.newMode != symlink {
			if err := s.inherit(d); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

// checkFiltered refuses to replace a file of which a filter, such as nbstripout, keeps some from git.
func (s *swap) checkFiltered() error {
	blobs := map[string]string{}
	for _, d := range s.differences {
		if d.oldMode != absent && d.oldMode != symlink {
			blobs[d.path] = d.oldBlob
		}
	}
	if len(blobs) == 0 {
		return nil
	}
	attributes, err := s.index.feed(strings.Join(slices.Collect(maps.Keys(blobs)), "\x00"), "check-attr", "-z", "--stdin", "filter")
	for found := range slices.Chunk(splitNUL(attributes), 3) {
		file, filter := found[0], found[len(found)-1]
		if filter == "unspecified" || filter == "unset" || filter == "lfs" {
			continue
		}
		stored, err := s.index.run("cat-file", "--filters", "--path="+file, blobs[file])
		actual, unread := os.ReadFile(filepath.Join(s.root, file))
		if err = cmp.Or(err, unread); err != nil {
			return err
		}
		if !slices.Equal(strings.Fields(stored), strings.Fields(string(actual))) {
			return fmt.Errorf("%s holds what git's filter %q leaves out, which replacing it would lose; save that elsewhere and remove it, then try again", file, filter)
		}
	}
	return err
}

func (s *swap) staged(d difference) string { return filepath.Join(s.staging, "new", d.path) }

// inherit keeps what git does not record of a file: a private mode, its owner, and line endings that git normalises.
func (s *swap) inherit(d difference) error {
	old, err := os.Lstat(filepath.Join(s.root, d.path))
	if err != nil {
		return fmt.Errorf("%s is not in the working directory, as in a sparse checkout: %w", d.path, err)
	}
	if err := s.inheritLineEndings(d, old.Size()); err != nil {
		return err
	}
	mode := old.Mode().Perm()
	if d.oldMode != d.newMode && d.newMode == "100755" {
		mode |= mode & 0o444 >> 2
	} else if d.oldMode != d.newMode {
		mode &^= 0o111
	}
	if owner, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = os.Chown(s.staged(d), int(owner.Uid), int(owner.Gid)) // allowed only to root, who alone needs it
	}
	return os.Chmod(s.staged(d), mode)
}

func (s *swap) inheritLineEndings(d difference, size int64) error {
	const largestText = 8 << 20
	if size > largestText {
		return nil
	}
	old, err := os.ReadFile(filepath.Join(s.root, d.path))
	if lines := bytes.Count(old, []byte("\n")); err != nil || lines == 0 || bytes.Count(old, []byte("\r\n")) != lines {
		return err
	}
	stored, err := s.index.run("cat-file", "blob", d.oldBlob)
	if err != nil || stored+"\n" != string(bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n"))) && stored != string(bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n"))) {
		return err
	}
	text, err := os.ReadFile(s.staged(d))
	if err != nil || bytes.Contains(text, []byte("\r")) {
		return err
	}
	return os.WriteFile(s.staged(d), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")), 0o600)
}

func (s *swap) discard() { _ = os.RemoveAll(s.staging) }

func (s *swap) apply() error {
	if len(s.differences) == 0 {
		return nil
	}
	if err := s.verify(); err != nil {
		return err
	}
	err := s.move()
	if err != nil {
		for _, undo := range slices.Backward(s.undo) {
			err = errors.Join(err, undo())
		}
	}
	return err
}

// verify checks that the files about to be replaced are still those that were merged.
func (s *swap) verify() error {
	changed, err := s.index.list("diff-files", "-z", "--name-only")
	if err != nil {
		return err
	}
	slices.Sort(changed)
	for _, d := range s.differences {
		if _, found := slices.BinarySearch(changed, d.path); found {
			return errMoved
		}
	}
	return nil
}

func (s *swap) move() error {
	// Deletions go first, since a file may give way to a folder or the reverse.
	for n, d := range s.differences {
		if d.oldMode == absent {
			continue
		}
		if err := s.keepOld(n, d); err != nil {
			return err
		}
		if d.newMode == absent {
			if err := os.Remove(filepath.Join(s.root, d.path)); err != nil {
				return err
			}
			s.removeEmptyParents(d.path)
		}
	}
	for _, d := range s.differences {
		if d.newMode != absent {
			if err := s.place(d); err != nil {
				return err
			}
		}
	}
	return nil
}

// keepOld leaves the file in place, so that a crash never finds it missing.
func (s *swap) keepOld(n int, d difference) error {
	target, kept := filepath.Join(s.root, d.path), filepath.Join(s.staging, "old", strconv.Itoa(n))
	if d.oldMode == symlink || os.Link(target, kept) != nil {
		if err := copyEntry(target, kept); err != nil {
			return err
		}
	}
	s.undo = append(s.undo, func() error {
		old, _ := os.Lstat(kept)
		if now, err := os.Lstat(target); err == nil && os.SameFile(old, now) {
			return nil
		}
		return errors.Join(os.MkdirAll(filepath.Dir(target), 0o777), os.Rename(kept, target))
	})
	return nil
}

func (s *swap) place(d difference) error {
	target := filepath.Join(s.root, d.path)
	if d.oldMode == absent {
		if blocked := blockedParent(s.root, d.path); blocked != "" {
			return fmt.Errorf("%s is in the way of %s; move it, then resume", blocked, d.path)
		}
		if info, err := os.Lstat(target); !errors.Is(err, fs.ErrNotExist) && (err != nil || !info.IsDir() || os.Remove(target) != nil) {
			return fmt.Errorf("%s is in the way; move it, then resume", d.path)
		}
		s.undo = append(s.undo, func() error {
			_ = os.Remove(target)
			s.removeEmptyParents(d.path)
			return nil
		})
		if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
			return err
		}
	}
	return os.Rename(s.staged(d), target)
}

// removeEmptyParents spares the folder that the user's shell is in.
func (s *swap) removeEmptyParents(file string) {
	here, _ := os.Stat(".")
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(s.root, dir)); err != nil || os.SameFile(info, here) || syscall.Rmdir(filepath.Join(s.root, dir)) != nil {
			return
		}
	}
}
