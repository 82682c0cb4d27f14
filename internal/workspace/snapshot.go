package workspace

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// tree is a folder of files with an index of detoks's own, which is what makes
// a second snapshot cheap: the working directory, or a copy of it.
type tree struct {
	git
	index string
	// nested lists submodules and other repositories inside the folder. Their
	// files are treated as plain files, so that agents can read and change them.
	nested []string
	// foreign lists paths that were supplied to a copy and are no part of it.
	foreign []string
}

// workingTree starts from the user's index, for its file times and for what it tracks despite .gitignore.
func (r *Repository) workingTree(scratch string) (*tree, error) {
	if err := os.MkdirAll(scratch, 0o700); err != nil {
		return nil, err
	}
	index := filepath.Join(scratch, "index")
	t := &tree{git: r.withIndex(index), index: index}
	if err := copyFile(r.index, index); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	entries, err := t.list("ls-files", "-z", "--stage", "-v")
	if err != nil {
		return nil, err
	}
	// A file that the user told git not to look at may still hold their edits.
	var assumed, skipped []string
	for _, entry := range entries {
		meta, file, _ := strings.Cut(entry, "\t")
		if meta[0] >= 'a' {
			assumed = append(assumed, file)
		}
		if (meta[0] == 'S' || meta[0] == 's') && exists(filepath.Join(t.dir, file)) {
			skipped = append(skipped, file)
		}
		if strings.HasPrefix(meta[2:], gitlink) && exists(filepath.Join(t.dir, file, ".git")) {
			t.nested = append(t.nested, file)
		}
	}
	return t, errors.Join(
		t.feedList(assumed, "update-index", "-z", "--no-assume-unchanged", "--stdin"),
		t.feedList(skipped, "update-index", "-z", "--no-skip-worktree", "--stdin"))
}

// snapshot stores the folder's files as a git tree: those that are not
// ignored, and any of the forced paths that exist. Its index describes that tree.
func (t *tree) snapshot(forced []string) (id string, index git, err error) {
	// A running command may delete a file between git listing it and reading it.
	for range 3 {
		if err = t.addAll(); err == nil {
			break
		}
	}
	if err != nil {
		return "", t.git, err
	}
	index = t.git
	if forced = slices.DeleteFunc(slices.Clone(forced), func(file string) bool { return !isFile(t.dir, file) }); len(forced) > 0 {
		// In an index of their own, so that no other task's copy gets them.
		index = t.withIndex(t.index + ".forced")
		if err := copyFile(t.index, t.index+".forced"); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", index, err
		}
		if err := index.feedList(forced, "update-index", "--add", "--replace", "-z", "--stdin"); err != nil {
			return "", index, err
		}
	}
	id, err = index.run("write-tree")
	return id, index, err
}

func (t *tree) addAll() error {
	for {
		if err := t.openNested(); err != nil {
			return err
		}
		untracked, err := t.list("ls-files", "-z", "--others", "--exclude-standard")
		if err != nil {
			return err
		}
		known := len(t.nested)
		for _, file := range untracked {
			if dir, isRepository := strings.CutSuffix(file, "/"); isRepository && !slices.Contains(t.nested, dir) {
				t.nested = append(t.nested, dir)
			}
		}
		if len(t.nested) == known {
			break
		}
	}
	if _, err := t.run("add", "--all", "--sparse"); err != nil {
		return err
	}
	return t.with("GIT_LITERAL_PATHSPECS=1").feedList(t.foreign,
		"rm", "-r", "--quiet", "--cached", "--force", "--sparse", "--ignore-unmatch", "--pathspec-from-file=-", "--pathspec-file-nul")
}

// openNested makes git walk into nested repositories, which it does for any
// folder that the index has an entry in. Adding drops the made-up entry again.
func (t *tree) openNested() error {
	if len(t.nested) == 0 {
		return nil
	}
	empty, err := t.run("hash-object", "-w", "--stdin")
	if err != nil {
		return err
	}
	entries := make([]difference, len(t.nested))
	for i, dir := range t.nested {
		entries[i] = difference{path: dir + "/.detoks-placeholder", newMode: "100644", newBlob: empty}
	}
	return t.setEntries(entries)
}

// isFile reports whether a path is a file or a link that is reached through real folders.
func isFile(root, file string) bool {
	info, err := os.Lstat(filepath.Join(root, file))
	return err == nil && (info.Mode().IsRegular() || info.Mode()&fs.ModeSymlink != 0) && blockedParent(root, file) == ""
}

// blockedParent returns the first folder on the way to a path that is something else.
func blockedParent(root, file string) string {
	blocked := ""
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(root, dir)); err == nil && !info.IsDir() {
			blocked = dir
		}
	}
	return blocked
}

// copyFile keeps the mode and the time: git trusts an index only for files older than it.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}
