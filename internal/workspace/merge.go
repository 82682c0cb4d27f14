package workspace

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/internal/disk"
	"github.com/detoks/detoks/internal/folders"
)

// target is what a change is merged into: a folder, or a state that one was or would be in.
type target interface {
	// versions returns what is at each path. The content is in the store.
	versions(paths []string) (side, error)
	// newFiles names files that a missing one may have been renamed to.
	newFiles() ([]string, error)
}

func (s side) versions([]string) (side, error) { return s, nil }

func (s side) newFiles() ([]string, error) { return slices.Collect(maps.Keys(s)), nil }

// merger merges changes whose content is in one store.
type merger struct {
	repo  *Repository
	store *store
}

// merge returns the steps that make the change in a target that may have moved on. The steps that
// conflict are returned apart, from the target's version to the change's.
func (m merger) merge(change []step, into target) (planned, conflicts []step, err error) {
	current, err := into.versions(pathsOf(change))
	if err != nil {
		return nil, nil, err
	}
	var contested []step
	for _, s := range change {
		now := current[s.Path]
		result, isSettled := mergeVersions(s, now)
		if !isSettled {
			contested = append(contested, s)
		} else if !result.is(now) {
			planned = append(planned, step{s.Path, now, result, s.Kind})
		}
	}
	if len(contested) > 0 {
		planned, conflicts, err = m.mergeContent(change, planned, contested, current, into)
	}
	slices.SortFunc(planned, byPath)
	return planned, conflicts, err
}

// mergeVersions settles a path on which at most one side has changed the content.
func mergeVersions(s step, now version) (result version, isSettled bool) {
	sameContent := func(a, b version) bool {
		return a.Exists == b.Exists && a.Mode.Type() == b.Mode.Type() && a.Hash == b.Hash
	}
	switch {
	case sameContent(now, s.From):
		result = s.To
	case now.isFolder() && s.To.isFile() && !s.From.Exists:
		result = s.To // a landing finds out whether the folder can go
	case sameContent(now, s.To) && !s.From.Exists:
		return now, true
	case sameContent(now, s.To) || sameContent(s.From, s.To):
		result = now
	default:
		return now, false
	}
	result.Mode = mergeModes(s.From, s.To, now, result)
	return result, true
}

// mergeModes keeps the target's permissions unless the change has set others.
func mergeModes(from, to, now, result version) fs.FileMode {
	if !result.Exists {
		return 0
	}
	for _, v := range []version{from, to, now} {
		if !v.Exists || v.Mode.Type() != result.Mode.Type() {
			return result.Mode
		}
	}
	if from.Mode != to.Mode {
		return to.Mode
	}
	return now.Mode
}

// largestMerged bounds what is merged line by line.
const largestMerged = 64 << 20

// mergeContent has git merge the files that both sides have changed, and follow renames on either side.
func (m merger) mergeContent(change, planned, contested []step, current side, into target) (merged, conflicts []step, err error) {
	var involved []step
	theyRemoved, weRemoved := false, false
	for _, s := range contested {
		now := current[s.Path]
		hasFolder := s.From.isFolder() || s.To.isFolder() || now.isFolder()
		// Half of one version of a package and half of another is neither.
		if hasFolder || s.Kind == installed || max(s.From.Size, s.To.Size, now.Size) > largestMerged {
			conflicts = append(conflicts, step{s.Path, now, s.To, s.Kind})
			continue
		}
		involved = append(involved, s)
		theyRemoved, weRemoved = theyRemoved || !s.To.Exists && isSource(s), weRemoved || !now.Exists && isSource(s)
	}
	if len(involved) == 0 {
		return planned, conflicts, nil
	}
	inChange := make(map[string]step, len(change))
	for _, s := range change {
		inChange[s.Path] = s
	}
	isAdded := func(s step) bool {
		return isSource(s) && !s.From.Exists && !inChange[s.Path].From.Exists && s.To.isFile() && s.To.Size <= largestMerged
	}
	if theyRemoved {
		involved = append(involved, only(planned, isAdded)...)
		planned = slices.DeleteFunc(planned, isAdded)
	}
	base, theirs := sidesOf(involved)
	ours := side{}
	for _, s := range involved {
		if current[s.Path].Exists {
			ours[s.Path] = current[s.Path]
		}
	}
	if weRemoved {
		if err := addNewFiles(ours, into, pathSetOf(pathsOf(change))); err != nil {
			return nil, nil, err
		}
	}
	results, clashing, err := m.mergeSides(base, ours, theirs)
	if err != nil {
		return nil, nil, err
	}
	for file := range clashing {
		conflicts = append(conflicts, step{file, ours[file], theirs[file], inChange[file].Kind})
	}
	for file, result := range results {
		if s := inChange[file]; !clashing[file] {
			result.Mode = mergeModes(s.From, s.To, ours[file], result)
			planned = append(planned, step{file, ours[file], result, s.Kind})
		}
	}
	slices.SortFunc(conflicts, byPath)
	return planned, conflicts, nil
}

func addNewFiles(ours side, into target, inChange pathSet) error {
	candidates, err := into.newFiles()
	if err != nil {
		return err
	}
	candidates = slices.DeleteFunc(candidates, inChange.overlaps)
	found, err := into.versions(candidates)
	for _, file := range candidates {
		if found[file].isFile() && found[file].Size <= largestMerged {
			ours[file] = found[file]
		}
	}
	return err
}

// mergeSides returns the paths at which the merge differs from ours, and those that conflict.
func (m merger) mergeSides(base, ours, theirs side) (results side, conflicts map[string]bool, err error) {
	s, err := m.repo.scratchRepository()
	if err != nil {
		return nil, nil, err
	}
	defer s.remove()
	// The attributes say which files are binary, and which merge as a union.
	paths := slices.Collect(maps.Keys(theirs))
	if err := cmp.Or(s.commit(m.store, base, ours, theirs), copyRules(s.dir, ".gitattributes", paths, filesIn(m.repo.dir))); err != nil {
		return nil, nil, err
	}
	tree, clashing, err := s.mergeTree("side1", "side2")
	if err != nil {
		return nil, nil, err
	}
	results, conflicts = side{}, map[string]bool{}
	for _, file := range clashing {
		conflicts[file] = true
	}
	differences, err := s.differences("side1", tree)
	if err != nil {
		return nil, nil, err
	}
	for _, d := range differences {
		if conflicts[d.path] {
			continue
		}
		results[d.path], err = m.mergedVersion(s, d, cmp.Or(theirs[d.path], ours[d.path]).Mode)
		if err != nil {
			return nil, nil, err
		}
	}
	return results, conflicts, nil
}

func (m merger) mergedVersion(s *scratchRepository, d difference, mode fs.FileMode) (version, error) {
	if d.newMode == absent {
		return version{}, nil
	}
	content, err := s.output("cat-file", "blob", d.newBlob)
	if err != nil {
		return version{}, err
	}
	return m.store.put(disk.File{Exists: true, Attributes: disk.Attributes{Mode: fileMode(d.newMode, mode)}}.With(content))
}

// fileMode turns one of git's modes into a file's, with the permissions of like as far as they fit.
func fileMode(mode string, like fs.FileMode) fs.FileMode {
	permissions := cmp.Or(like.Perm(), 0o644)
	switch {
	case mode == symlink:
		return fs.ModeSymlink
	case mode == gitMode(permissions):
		return permissions
	case mode == executable:
		return permissions | permissions&0o444>>2
	}
	return permissions &^ 0o111
}

// folderTarget is a real folder.
type folderTarget struct {
	merger
	root string
}

func (t folderTarget) versions(paths []string) (side, error) {
	found, numbers := make([]version, len(paths)), make([]int, 0, len(paths))
	isReachable := t.reachability(paths)
	for n, file := range paths {
		if isReachable(file) {
			numbers = append(numbers, n)
		}
	}
	err := disk.Each(numbers, func(n int) error {
		file, err := disk.Lstat(filepath.Join(t.root, paths[n]))
		if err == nil {
			found[n], err = t.store.put(file)
		}
		return err
	})
	current := make(side, len(paths))
	for _, n := range numbers {
		current[paths[n]] = found[n]
	}
	return current, err
}

// reachability returns a function that reports whether a path leads through real folders only. Where
// two of the paths differ only in case, as when a file is renamed on macOS, the spelling must match too.
func (t folderTarget) reachability(paths []string) func(file string) bool {
	hasTwin, isFolder := caseTwins(paths), map[string]bool{}
	isSpelled := func(file string) bool {
		if !hasTwin[strings.ToLower(file)] {
			return true
		}
		entries, _ := os.ReadDir(filepath.Dir(filepath.Join(t.root, file)))
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == filepath.Base(file) })
	}
	return func(file string) bool {
		for dir := range parents(file) {
			if _, known := isFolder[dir]; !known {
				info, err := os.Lstat(filepath.Join(t.root, dir))
				isFolder[dir] = err == nil && info.IsDir() && isSpelled(dir)
			}
			if !isFolder[dir] {
				return false
			}
		}
		return isSpelled(file)
	}
}

// caseTwins holds, in lower case, each path that is there in more than one spelling.
func caseTwins(paths []string) map[string]bool {
	first, twins := make(map[string]string, len(paths)), map[string]bool{}
	for _, file := range paths {
		lower := strings.ToLower(file)
		if other, seen := first[lower]; seen && other != file {
			twins[lower] = true
		}
		first[lower] = file
	}
	return twins
}

func (t folderTarget) newFiles() ([]string, error) {
	const most, largest = 1000, 1 << 20
	g := t.repo.at(t.root)
	untracked, err := g.list("ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	// Before the first commit there is no HEAD, and nothing to have been renamed from.
	staged, _ := g.list("diff-index", "--cached", "-z", "--name-only", "--no-renames", "--diff-filter=A", "HEAD")
	landings, err := t.store.landings()
	for _, l := range landings {
		staged = append(staged, pathsOf(only(l.steps, func(s step) bool { return isSource(s) && !s.From.Exists }))...)
	}
	found := slices.DeleteFunc(append(staged, untracked...), func(file string) bool {
		info, err := os.Lstat(filepath.Join(t.root, file))
		return err != nil || !info.Mode().IsRegular() || info.Size() > largest
	})
	return found[:min(len(found), most)], err
}

// layered is a target with some steps taken, in thought only.
type layered struct {
	target
	taken side
}

func (l layered) take(steps []step) {
	for _, s := range steps {
		l.taken[s.Path] = s.To
	}
}

func (l layered) newFiles() ([]string, error) {
	below, err := l.target.newFiles()
	return append(slices.DeleteFunc(keysOf(l.taken), folders.IsInToolsOwn), below...), err
}

func (l layered) versions(paths []string) (side, error) {
	below, err := l.target.versions(slices.DeleteFunc(slices.Clone(paths), func(file string) bool {
		_, isTaken := l.taken[file]
		return isTaken
	}))
	found := make(side, len(paths))
	for _, file := range paths {
		v, isTaken := l.taken[file]
		if !isTaken {
			v = below[file]
		}
		found[file] = v
	}
	return found, err
}

// settle turns the conflicts that need not stop a change into steps, or sets them aside.
func settle(planned, conflicts []step) (steps, aside, blocking []step) {
	hasSource := slices.ContainsFunc(planned, isSource)
	for _, s := range conflicts {
		switch {
		case s.Kind == installed && !s.From.isFolder():
			planned = append(planned, s)
		case s.Kind == installed:
		case s.Kind == ignored && hasSource:
			aside = append(aside, s)
		default:
			blocking = append(blocking, s)
		}
	}
	slices.SortFunc(planned, byPath)
	return planned, aside, blocking
}
