package workspace

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/internal/disk"
	"github.com/detoks/detoks/internal/folders"
)

// kind says how a path is treated. The numbers are stored.
type kind uint8

const (
	// source is what git tracks or would track. A conflict in it stops a landing.
	source kind = iota
	// ignored files never reach git. One that conflicts is kept aside.
	ignored
	// installed files belong to a package manager or a build. In a conflict the later one wins.
	installed
)

func isSource(s step) bool { return s.Kind == source }

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	// cacheFiles holds the names and extensions of the ignored files that tools make again.
	cacheFiles = wordSet(".DS_Store .eslintcache .coverage .pyc .o .class .tsbuildinfo")
	buildFiles = strings.Fields(`package.json Cargo.toml pom.xml build.gradle build.gradle.kts build.sbt pyproject.toml setup.py
		CMakeLists.txt meson.build Makefile go.mod mix.exs Package.swift`)
)

// files gives the file at a path from the top of a project.
type files func(path string) (disk.File, error)

func filesIn(dir string) files {
	return func(file string) (disk.File, error) { return disk.Lstat(filepath.Join(dir, file)) }
}

// layout tells the folders of packages, caches and build output in one copy.
type layout struct {
	files   files
	folders map[string]folderUse
}

// folderUse names the folder of packages, and the cache or build output, that a path is in. Either may be "".
type folderUse struct{ packages, disposable string }

func (l *layout) has(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		file, _ := l.files(path.Join(dir, name))
		return file.Exists
	})
}

func (l *layout) useOf(file string, isFolder bool) folderUse {
	if use, known := l.folders[file]; known || file == "." {
		return use
	}
	dir, name := path.Dir(file), path.Base(file)
	use, holds := l.useOf(dir, true), folders.KindIfIgnored(name)
	switch {
	case use.disposable != "":
	case use.packages != "":
		// A package may ship a folder of any name.
		if name == "__pycache__" || path.Base(dir) == "node_modules" && holds == folders.Cache {
			use.disposable = file
		}
	case isFolder && holds == folders.Cache, !isFolder && cacheFiles[path.Ext(name)]:
		use.disposable = file
	case !isFolder:
	case holds == folders.Packages || path.Ext(name) == ".egg-info" || l.has(file, "pyvenv.cfg"):
		use.packages = file
	case l.has(file, "CACHEDIR.TAG") || holds == folders.Output && l.has(dir, buildFiles...):
		use.disposable = file
	}
	if isFolder {
		l.folders[file] = use
	}
	return use
}

func isLog(file string) bool { return path.Ext(file) == ".log" }

// isBookkeeping is true of what package managers write even when they install nothing.
func isBookkeeping(file string) bool {
	return strings.Contains(file, ".dist-info/") || strings.Contains(file, ".egg-info/") || strings.HasPrefix(path.Base(file), ".") || strings.HasSuffix(file, ".pnpm/lock.yaml")
}

// ignoredAmong returns the paths that git ignores and does not track. The path of a folder ends in a slash.
// The .gitignore files come from rules. Git is never run with a copy's own configuration, which its task could write.
func (r *Repository) ignoredAmong(paths []string, rules files) (map[string]bool, error) {
	found := map[string]bool{}
	if len(paths) == 0 {
		return found, nil
	}
	scratch, err := r.scratchFolder()
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := copyRules(scratch, ".gitignore", paths, rules); err != nil {
		return nil, err
	}
	groups, nested := map[string][]string{}, r.nestedRepositories()
	for _, file := range paths {
		top := nested(strings.TrimSuffix(file, "/"))
		groups[top] = append(groups[top], file[len(top):])
	}
	for top, group := range groups {
		within, err := r.ignoredIn(top, group, scratch)
		if err != nil {
			return nil, err
		}
		// A repository in an ignored folder, such as a package that was installed from git, is ignored as a whole.
		if top != "" {
			outer, err := r.ignoredAmong([]string{top}, rules)
			if err != nil {
				return nil, err
			} else if outer[top] {
				within = group
			}
		}
		for _, file := range within {
			found[top+file] = true
		}
	}
	return found, nil
}

func (r *Repository) ignoredIn(top string, paths []string, scratch string) ([]string, error) {
	workTree := filepath.Join(scratch, top)
	g := r.in(workTree, filepath.Join(r.dir, top, ".git"))
	if err := os.MkdirAll(workTree, 0o700); err != nil {
		return nil, err
	}
	matching, err := g.matchingIgnoreRules(paths)
	if err != nil || len(matching) == 0 {
		return nil, err
	}
	tracked, err := g.list("ls-files", "-z", "--cached")
	known := pathSetOf(tracked)
	return slices.DeleteFunc(matching, func(file string) bool {
		_, isTracked := known[strings.TrimSuffix(file, "/")]
		return isTracked
	}), err
}

func (g git) matchingIgnoreRules(paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	// "./" keeps a name that begins with a colon from being read as a pathspec's magic.
	out, err := g.feed("./"+strings.Join(paths, "\x00./"), "check-ignore", "--no-index", "-z", "--stdin")
	if saysNo(err) {
		return nil, nil
	}
	matching := splitNUL(out)
	for i := range matching {
		matching[i] = strings.TrimPrefix(matching[i], "./")
	}
	return matching, err
}

// nestedRepositories returns a function that gives the submodule or other repository, with a
// slash after it, that a path of the working directory is in, or "" for the repository itself.
func (r *Repository) nestedRepositories() func(file string) string {
	isTop := map[string]bool{}
	return func(file string) string {
		for dir := range parents(file) {
			if _, known := isTop[dir]; !known {
				isTop[dir] = hasRepository(filepath.Join(r.dir, dir))
			}
			if isTop[dir] {
				return dir + "/"
			}
		}
		return ""
	}
}

// copyRules writes to dir each file of that name which applies to one of the paths.
func copyRules(dir, name string, paths []string, from files) error {
	dirs := map[string]bool{".": true}
	for _, file := range paths {
		for parent := range parents(strings.TrimSuffix(file, "/")) {
			dirs[parent] = true
		}
	}
	for folder := range dirs {
		rules, err := from(path.Join(folder, name))
		target := filepath.Join(dir, folder, name)
		if err == nil && rules.Exists && rules.Mode.IsRegular() && !disk.Exists(target) {
			err = cmp.Or(os.MkdirAll(filepath.Dir(target), 0o700), rules.Create(target))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// matching returns the paths that patterns in .gitignore's syntax match.
func (r *Repository) matching(patterns, paths []string) (pathSet, error) {
	if len(patterns) == 0 || len(paths) == 0 {
		return nil, nil
	}
	s, err := r.scratchRepository()
	if err != nil {
		return nil, err
	}
	defer s.remove()
	if err := os.WriteFile(filepath.Join(s.dir, ".gitignore"), []byte(strings.Join(patterns, "\n")), 0o600); err != nil {
		return nil, err
	}
	found, err := s.matchingIgnoreRules(paths)
	return pathSetOf(found), err
}
