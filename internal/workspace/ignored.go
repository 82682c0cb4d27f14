package workspace

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/state"
)

// byproducts are what tests and builds leave, by name or by extension.
var byproducts = strings.Fields(`__pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .cache .gradle .next .turbo .DS_Store .eslintcache .coverage
	coverage target dist .pyc .o .class .log .out .test .tsbuildinfo .egg-info`)

func isByproduct(file string) bool {
	return slices.Contains(byproducts, path.Base(file)) || slices.Contains(byproducts, path.Ext(file))
}

// strays returns the files that were made in a copy and that git ignores, apart from byproducts and large ones.
// Those that the task's text names are to land.
func (n names) strays(wt *worktree) (named, others []string, err error) {
	const most, largest = 1000, 1 << 20
	entries, err := wt.ignored()
	supplied, folders := pathSetOf(wt.foreign), pathSetOf(n.Folders)
	named = slices.Clone(n.Paths)
	for _, entry := range entries {
		switch name := path.Base(entry); {
		case supplied.overlaps(entry) || isInternal(entry) || slices.Contains(n.Paths, entry) && isFile(wt.dir, entry):
		case slices.Contains(n.Bases, name) && isFile(wt.dir, entry):
			named = append(named, entry)
		default:
			_ = filepath.WalkDir(filepath.Join(wt.dir, entry), func(file string, found os.DirEntry, _ error) error {
				info, statErr := os.Lstat(file)
				file, _ = filepath.Rel(wt.dir, file)
				switch dull := isInternal(file) || isByproduct(file) && !folders.overlaps(file); {
				case len(named)+len(others) >= most:
					return filepath.SkipAll
				case statErr == nil && found.IsDir() && dull:
					return filepath.SkipDir
				case statErr != nil || found.IsDir() || dull || slices.Contains(n.Paths, file):
				case folders.overlaps(file):
					named = append(named, file)
				case info.Size() <= largest:
					others = append(others, file)
				}
				return nil //nolint:nilerr // what cannot be read cannot be kept
			})
		}
	}
	slices.Sort(others)
	return named, slices.Compact(others), err
}

// keepLeftOut keeps ignored files, which are in commit and will not land, until the user cleans them.
func (r *Repository) keepLeftOut(change *state.Change, files []string, commit string) error {
	const mostNamed = 20
	// An earlier commit of them holds all of the change's files too.
	kept := len(change.LeftOut) > 0
	if change.LeftOut = slices.Concat(change.LeftOut, files[:min(len(files), mostNamed)]); kept {
		return nil
	}
	return r.setRef(change.LeftOutRef(), commit)
}

// ignoredAmong returns the paths that git's rules ignore, tracked or not.
func (g git) ignoredAmong(paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	ignored, err := g.feed(strings.Join(paths, "\x00"), "check-ignore", "--no-index", "-z", "--stdin")
	if saysNo(err) {
		return nil, nil
	}
	return splitNUL(ignored), err
}

// pathSet holds paths as true, and the folders on the way to them as false.
type pathSet map[string]bool

func pathSetOf(paths ...[]string) pathSet {
	set := pathSet{}
	for _, file := range slices.Concat(paths...) {
		set[file] = true
		for dir := path.Dir(file); dir != "." && dir != "/" && !set[dir]; dir = path.Dir(dir) {
			set[dir] = false
		}
	}
	return set
}

// overlaps reports whether a path is in the set, or a folder on the way to one that is, or the reverse.
func (s pathSet) overlaps(file string) bool {
	_, found := s[file]
	for dir := path.Dir(file); !found && dir != "." && dir != "/"; dir = path.Dir(dir) {
		found = s[dir]
	}
	return found
}
