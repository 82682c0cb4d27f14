package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// dependencyFolders are linked into a copy when git ignores them and there is no set-up command.
var dependencyFolders = map[string]bool{
	"node_modules": true, ".venv": true, "venv": true, "vendor": true, "bower_components": true, "Pods": true, ".bundle": true,
}

// ignored lists what git ignores, a wholly ignored folder as one entry.
func (g git) ignored() ([]string, error) {
	files, err := g.list("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	for i := range files {
		files[i] = strings.TrimSuffix(files[i], "/")
	}
	return files, err
}

// supply brings ignored files from the user's working directory into a copy.
func (w *Workspace) supply(wt *worktree) error {
	listed, err := w.listedFiles()
	if err != nil {
		return err
	}
	for _, file := range listed {
		// What the copy already has is the project's own, and may land.
		if target := filepath.Join(wt.dir, file); !exists(target) {
			wt.foreign = append(wt.foreign, file)
			if err := copyEntry(filepath.Join(w.repo.dir, file), target); err != nil {
				return err
			}
		}
	}
	if w.Setup != "" {
		return nil
	}
	ignored, err := w.repo.ignored()
	for _, dir := range ignored {
		if target := filepath.Join(wt.dir, dir); dependencyFolders[path.Base(dir)] && !exists(target) {
			wt.foreign = append(wt.foreign, dir)
			err = errors.Join(err, linkFolder(filepath.Join(w.repo.dir, dir), target))
		}
	}
	return err
}

// listedFiles returns the untracked files that worktree.copy or .worktreeinclude match, both in .gitignore's syntax.
func (w *Workspace) listedFiles() ([]string, error) {
	within, _ := filepath.Rel(w.repo.dir, w.Root)
	var patterns []string
	for _, pattern := range w.Copy {
		if pattern = strings.TrimPrefix(pattern, "./"); within != "." {
			pattern = within + "/" + strings.TrimPrefix(pattern, "/")
		}
		patterns = append(patterns, "--exclude="+pattern)
	}
	if include := filepath.Join(w.repo.dir, ".worktreeinclude"); exists(include) {
		patterns = append(patterns, "--exclude-from="+include)
	}
	if len(patterns) == 0 {
		return nil, nil
	}
	files, err := w.repo.list(append([]string{"ls-files", "-z", "--others", "--ignored"}, patterns...)...)
	return slices.DeleteFunc(files, func(file string) bool {
		// A pattern such as .env also matches inside packages that are about to be linked.
		linked := w.Setup == "" && isInternal(file) && !slices.ContainsFunc(patterns, func(pattern string) bool {
			return slices.ContainsFunc(strings.Split(file, "/"), func(dir string) bool { return dependencyFolders[dir] && strings.Contains(pattern, dir) })
		})
		return linked || strings.Contains("/"+file, "/.detoks/") || !isFile(w.repo.dir, file)
	}), err
}

func copyEntry(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	if target, err := os.Readlink(from); err == nil {
		return os.Symlink(target, to)
	}
	return copyFile(from, to)
}

// linkFolder makes a real folder of links rather than one link. `npm ci` or
// `rm -rf node_modules/` in the copy then removes links, not the user's packages,
// and a workspace's relative link points at the copy's own package.
func linkFolder(from, to string) error {
	if info, err := os.Stat(from); err != nil || !info.IsDir() {
		return nil //nolint:nilerr // a dangling link supplies nothing
	}
	entries, err := os.ReadDir(from)
	if err = errors.Join(err, os.MkdirAll(to, 0o777)); err != nil {
		return err
	}
	for _, entry := range entries {
		source, target := filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())
		switch {
		case entry.Name() == ".cache" || entry.Name() == ".vite":
			// Tools write here, and would do so in the user's folder.
		case entry.IsDir() && strings.HasPrefix(entry.Name(), "@"):
			err = linkFolder(source, target)
		case entry.IsDir():
			err = os.Symlink(source, target)
		case entry.Type().IsRegular() || entry.Type()&fs.ModeSymlink != 0:
			err = copyEntry(source, target)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// names are the files that a task's text names. They land even if git ignores them.
type names struct {
	// Paths are relative to the top of the repository.
	Paths []string
	// Bases are bare file names, which a new file may have in any folder.
	Bases []string
	// Folders do not exist yet, so all that is in one is new.
	Folders []string
}

var fileName = regexp.MustCompile(`[\w@+~./-]*[./][\w@+~./-]*\w|[\w@+~.-]+/`)

func (w *Workspace) namesIn(text string) names {
	const most, largest = 100, 16 << 20
	var found names
	for _, name := range fileName.FindAllString(text, most) {
		candidates := []string{filepath.Join(w.Dir, name), filepath.Join(w.Root, name)}
		if filepath.IsAbs(name) {
			candidates = []string{name}
		} else if !strings.Contains(name, "/") {
			found.Bases = append(found.Bases, name)
		}
		for _, candidate := range candidates {
			file, _ := filepath.Rel(w.repo.dir, candidate)
			info, err := os.Lstat(candidate)
			if filepath.IsLocal(file) && !isInternal(file) && (err != nil || info.Size() <= largest) && !slices.Contains(found.Paths, file) {
				if found.Paths = append(found.Paths, file); err != nil && strings.Contains(name, "/") {
					found.Folders = append(found.Folders, file)
				}
			}
		}
	}
	return found
}

// isInternal reports whether a path is inside git's, detoks's or a package manager's own folder.
func isInternal(file string) bool {
	return slices.ContainsFunc(strings.Split(file, "/"), func(part string) bool {
		return part == ".git" || part == ".detoks" || dependencyFolders[part]
	})
}
