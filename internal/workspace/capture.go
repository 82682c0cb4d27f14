package workspace

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/detoks/detoks/internal/copies"
	"github.com/detoks/detoks/internal/disk"
)

// work is all that is needed to tell an attempt's change from its copy. It is kept
// in the copy's note, so that another process can show the change, or save it after a crash.
type work struct {
	Name, MadeOn string
	// Seen and Digest are for the change's record.
	Seen   int
	Digest uint64
	// Tip is the branch's commit before a command in the stage, and Branch is as in the record.
	Tip, Branch string
	Scope       scope
	Mentions    mentions
	// Removable holds the paths that the task's text names exactly, and Placed those of its own earlier work, as true if that removed them.
	Removable pathSet
	Placed    map[string]bool
	// Private holds worktree.copy: patterns for ignored files whose changes do not land.
	Private []string
	// Given holds the paths that were written in the copy before the attempt began.
	Given map[string]given
}

// scope says which of the files that git ignores are part of a change.
type scope uint8

const (
	// editorScope has packages, and leaves out caches and build output.
	editorScope scope = iota
	// readerScope leaves out packages too, since nothing of it lands.
	readerScope
	// commandScope has everything, for the commands that come later.
	commandScope
	// sourceScope has none of them.
	sourceScope
	// checkScope is for a copy of which nothing is kept.
	checkScope
)

type given struct {
	// Stamp, unless Changed is set, is the file as the attempt got it, which is no part of its change.
	Stamp   copies.Stamp
	Changed bool
	// From, unless nil, stands in for the snapshot's version.
	From *version
}

// captured is what an attempt did in its copy.
type captured struct {
	steps []step
	// kept holds ignored files that do not land, and notRemoved those whose removal does not.
	kept       []step
	notRemoved []string
	// evidence names what shows that work was done: files, and folders of packages.
	evidence []string
	// gitState holds what was written in the copy's .git.
	gitState []string
}

// candidate is a path that may have changed.
type candidate struct {
	step
	before, after disk.File
	isIgnored     bool
	use           folderUse
}

func (c *candidate) isFolder() bool {
	return c.after.Mode.IsDir() || !c.after.Exists && c.before.Mode.IsDir()
}

// capturer works out one attempt's change.
type capturer struct {
	*work
	repo    *Repository
	store   *store
	copy    *copies.Copy
	touched map[string]copies.Stamp
	captured
}

func (r *Repository) capture(s *store, in *copies.Copy, w *work) (*captured, error) {
	touched, err := in.Touched()
	if err != nil {
		return nil, err
	}
	c := &capturer{work: w, repo: r, store: s, copy: in, touched: touched}
	candidates, err := c.candidates()
	if err != nil {
		return nil, err
	}
	if err := c.classify(candidates); err != nil {
		return nil, err
	}
	wanted := slices.DeleteFunc(slices.Clone(candidates), c.isOutOfScope)
	if err := disk.Each(wanted, c.read); err != nil {
		return nil, err
	}
	wanted = slices.DeleteFunc(wanted, func(found *candidate) bool { return found.From.is(found.To) })
	if err := c.sort(wanted); err != nil {
		return nil, err
	}
	c.dropFoldersOfNothing(candidates)
	return &c.captured, c.storeVersions(wanted)
}

// now gives the copy's files as they are.
func (c *capturer) now(file string) (disk.File, error) {
	if stamp, isTouched := c.touched[file]; isTouched {
		return c.copy.After(file, stamp)
	}
	return c.copy.Before(file)
}

func (c *capturer) candidates() (found []*candidate, err error) {
	paths := slices.Collect(maps.Keys(c.touched))
	for file, was := range c.Given {
		if _, isTouched := c.touched[file]; !isTouched && was.From != nil {
			paths = append(paths, file)
		}
	}
	slices.Sort(paths)
	for _, file := range paths {
		was, isGiven := c.Given[file]
		stamp, isTouched := c.touched[file]
		if isGiven && isTouched && !was.Changed && was.Stamp == stamp {
			continue
		}
		if copies.InGitFolder(file) {
			c.gitState = append(c.gitState, file)
			if !c.isLandingGitState(file) {
				continue
			}
		}
		next := &candidate{step: step{Path: file}, after: disk.File{Exists: stamp != copies.Stamp{}, Attributes: disk.Attributes{Mode: stamp.Mode}}}
		if was.From != nil {
			next.before = c.store.file(*was.From)
		} else {
			next.before, err = c.copy.Before(file)
		}
		if err == nil && !isTouched {
			next.after, err = c.copy.Before(file)
		}
		if err != nil {
			return nil, err
		}
		if !next.after.Mode.IsDir() || next.after.Mode != next.before.Mode {
			found = append(found, next)
		}
	}
	return found, nil
}

// isLandingGitState is true of the tags and objects that a command has added, which a later one may push.
func (c *capturer) isLandingGitState(file string) bool {
	isTagOrObject := strings.HasPrefix(file, ".git/refs/tags/") || strings.HasPrefix(file, ".git/objects/")
	return c.Scope == commandScope && isTagOrObject && c.touched[file] != copies.Stamp{}
}

func (c *capturer) classify(candidates []*candidate) error {
	key := func(found *candidate) string {
		if found.isFolder() {
			return found.Path + "/"
		}
		return found.Path
	}
	var all, existing []string
	rulesChanged := false
	for _, found := range candidates {
		rulesChanged = rulesChanged || path.Base(found.Path) == ".gitignore"
		if copies.InGitFolder(found.Path) {
			continue
		}
		all = append(all, key(found))
		if found.before.Exists {
			existing = append(existing, key(found))
		}
	}
	isIgnored, err := c.repo.ignoredAmong(all, c.now)
	if err != nil {
		return err
	}
	// What the user had git ignore stays out of git, whatever the task has done to the rules.
	if rulesChanged {
		wasIgnored, err := c.repo.ignoredAmong(existing, c.copy.Before)
		if err != nil {
			return err
		}
		maps.Copy(isIgnored, wasIgnored)
	}
	folders := &layout{folders: map[string]folderUse{}, files: func(file string) (disk.File, error) {
		if c.touched[file] != (copies.Stamp{}) {
			return disk.File{Exists: true}, nil
		}
		return c.copy.Before(file)
	}}
	for _, found := range candidates {
		found.isIgnored = isIgnored[key(found)]
		if copies.InGitFolder(found.Path) {
			found.isIgnored, found.use.disposable = true, ".git"
		} else if found.isIgnored {
			found.use = folders.useOf(found.Path, found.isFolder())
		}
	}
	return nil
}

func (c *capturer) isOutOfScope(found *candidate) bool {
	switch {
	case !found.isIgnored || c.Scope == commandScope:
		return false
	case c.Scope == sourceScope:
		return true
	case c.Scope == readerScope:
		return found.use != folderUse{} || !found.after.Exists
	}
	if found.use.disposable == "" || !found.after.Exists {
		return false
	}
	return !c.wasPlaced(found.Path) && !c.Mentions.hasFrom(found.use.disposable, found.Path)
}

func (c *capturer) wasPlaced(file string) bool {
	_, found := c.Placed[file]
	return found
}

func (c *capturer) read(found *candidate) (err error) {
	found.after, err = c.now(found.Path)
	if err != nil {
		return err
	}
	found.To, err = describe(found.after)
	if err != nil {
		return err
	}
	if !found.To.Exists && found.isIgnored {
		// It is read only if its removal lands.
		found.From = version{Exists: found.before.Exists, Mode: found.before.Mode}
		return nil
	}
	found.From, err = describe(found.before)
	return err
}

// sort decides what lands, what is kept aside, and which removals are passed over.
func (c *capturer) sort(changed []*candidate) error {
	removals := removalRulesFor(changed, c.Removable)
	var written []string
	for _, found := range changed {
		// A secret stays one under a new name, which no rule may cover.
		found.isIgnored = found.isIgnored || removals.isMovedFromIgnored(found)
		if found.isIgnored && found.use == (folderUse{}) {
			written = append(written, found.Path)
		}
	}
	private, err := c.repo.matching(c.Private, written)
	if err != nil {
		return err
	}
	for _, found := range changed {
		isPlain := found.use == folderUse{}
		if found.isIgnored && isPlain {
			found.Kind = ignored
		} else if found.isIgnored {
			found.Kind = installed
		}
		isRefusedRemoval := found.isIgnored && !found.To.Exists && c.Scope != commandScope && !c.Placed[found.Path] && !removals.allow(found)
		switch {
		case isRefusedRemoval:
			if isPlain && found.From.isFile() {
				c.notRemoved = append(c.notRemoved, found.Path)
			}
		case found.To.isFile() && c.staysAside(found, private):
			c.kept = append(c.kept, step{Path: found.Path, To: found.To, Kind: ignored})
		default:
			c.steps = append(c.steps, found.step)
			c.addEvidence(found)
		}
	}
	slices.Sort(c.evidence)
	c.evidence = slices.Compact(c.evidence)
	return nil
}

// staysAside reports whether a file that was written is kept, and does not land.
func (c *capturer) staysAside(found *candidate, private pathSet) bool {
	switch {
	case c.Scope == readerScope:
		return found.isIgnored
	case found.Kind != ignored || c.Scope == commandScope:
		return false
	case c.copy.IsTiedTo(found.after):
		return true // it may look for its libraries in the clone
	}
	return (isLog(found.Path) || private[found.Path]) && !c.Mentions.has(found.Path) && !c.wasPlaced(found.Path)
}

func (c *capturer) addEvidence(found *candidate) {
	switch {
	case found.use.packages != "":
		if found.hasFile() && !isBookkeeping(found.Path) {
			c.evidence = append(c.evidence, found.use.packages+"/")
		}
	case found.Kind == installed && (c.Scope == commandScope || !found.To.Exists):
	case found.hasFile() || c.Mentions.has(found.Path) && c.isEmptyFolder(found.Path):
		c.evidence = append(c.evidence, found.Path)
	}
}

func (c *capturer) isEmptyFolder(dir string) bool {
	for file := range c.touched {
		if strings.HasPrefix(file, dir+"/") {
			return false
		}
	}
	return true
}

// dropFoldersOfNothing leaves out a new folder of which nothing lands, unless the task left it empty.
func (c *capturer) dropFoldersOfNothing(candidates []*candidate) {
	var written []string
	for _, found := range candidates {
		if found.after.Exists {
			written = append(written, found.Path)
		}
	}
	inCopy := pathSetOf(written, slices.Collect(maps.Keys(c.Given)))
	hasContent := map[string]bool{}
	for file := range inCopy {
		hasContent[path.Dir(file)] = true
	}
	isNewFolder := func(s step) bool { return s.To.isFolder() && !s.From.Exists }
	landing := pathSetOf(pathsOf(only(c.steps, func(s step) bool { return !isNewFolder(s) || !hasContent[s.Path] })))
	c.steps = only(c.steps, func(s step) bool {
		_, isOnTheWay := landing[s.Path]
		return isOnTheWay
	})
}

func (c *capturer) storeVersions(changed []*candidate) error {
	byPath := make(map[string]*candidate, len(changed))
	for _, found := range changed {
		byPath[found.Path] = found
	}
	var steps []*step
	for _, list := range [][]step{c.steps, c.kept} {
		for i := range list {
			steps = append(steps, &list[i])
		}
	}
	return disk.Each(steps, func(s *step) error {
		var before, after error
		if found := byPath[s.Path]; s.From.Exists {
			s.From, before = c.store.put(found.before)
		}
		s.To, after = c.store.putAs(byPath[s.Path].after, s.To)
		return cmp.Or(before, after)
	})
}
