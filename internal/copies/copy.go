package copies

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/detoks/detoks/internal/disk"
)

// mechanism is what an overlay, a clone and a watch do differently. Only start and files need
// open to have been called, so that another process can read the work in a copy.
type mechanism interface {
	open() error
	// root is the copy's top as its own programs see it, and files the same folder as this process does.
	root() string
	files() string
	start(argv []string, attributes *os.ProcAttr) (*os.Process, error)
	// touched lists what may differ from the snapshot. What was removed has the zero Stamp.
	touched() (stamps, error)
	// written is the folder in which the touched files are.
	written() string
	close() error
}

// The first letter of a copy's folder says what it is.
const (
	overlayCopy = "o"
	cloneCopy   = "c"
	watchCopy   = "w"
)

// Copy is one task's copy of the project.
type Copy struct {
	mechanism
	pool *Pool
	dir  string
	base *snapshot
	// own moves paths between the project and this copy. It is nil when they are the same.
	own    movers
	unlock []func()
}

func (p *Pool) copyAt(dir string, base *snapshot, omit func(string) bool) *Copy {
	c := &Copy{pool: p, dir: dir, base: base}
	switch filepath.Base(dir)[:1] {
	case overlayCopy:
		c.mechanism = &overlay{dir: dir, base: base, project: &p.project}
	case watchCopy:
		c.mechanism = &watch{base: base, project: &p.project, omit: omit}
	default:
		clone := &clone{pool: p, dir: dir, base: base}
		c.own = movers{newMover(p.project.Dir, clone.root(), p.project.Skip)}
		for _, alias := range aliasesOf(p.project.Dir, os.Environ()) {
			way := filepath.Join(dir, fmt.Sprintf("as%08x", crc32.ChecksumIEEE([]byte(alias))), alias)
			c.own = append(c.own, newMover(alias, way, nil))
		}
		c.mechanism, clone.movers = clone, c.own
	}
	return c
}

// Still calls take while nothing of detoks's own changes the project.
type Still func(take func() error) error

// Take returns a copy of the project as it is now, in the pool's mode. Release it afterwards.
func (p *Pool) Take(still Still) (*Copy, error) { return p.take("", still, nil) }

// TakeClone is Take for work that needs a real folder, whatever the mode.
func (p *Pool) TakeClone(still Still) (*Copy, error) { return p.take(cloneCopy, still, nil) }

// Watch returns the project itself as a Copy, to find out what changes in it, apart from the paths that omit names.
func (p *Pool) Watch(still Still, omit func(file string) bool) (*Copy, error) {
	return p.take(watchCopy, still, omit)
}

func (p *Pool) take(kind string, still Still, omit func(string) bool) (*Copy, error) {
	if kind == "" && p.mode != Clone {
		go func() { _ = p.overlays() }() // the answer is wanted once the snapshot is made
	}
	c, err := p.reserve(kind, still, omit)
	if err != nil {
		return nil, err
	}
	if err := c.open(); err != nil {
		return nil, errors.Join(err, c.Release())
	}
	return c, nil
}

func (p *Pool) reserve(kind string, still Still, omit func(string) bool) (*Copy, error) {
	asked := time.Now()
	unlock, err := p.lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	base := p.latest
	switch {
	case kind == watchCopy:
		err = still(func() (err error) {
			base, err = p.snapshotOf(partialSnapshot, omit)
			return err
		})
	case base == nil || p.latestAt.Before(asked) || p.known(filepath.Base(base.dir)) != base:
		// Tasks that start together share one survey.
		err = still(func() (err error) {
			p.latestAt = time.Now()
			p.latest, err = p.snapshotOf(wholeSnapshot, nil)
			return err
		})
		base = p.latest
	}
	if err == nil && kind == "" {
		kind, err = p.kindFor(base)
	}
	if err != nil {
		return nil, err
	}
	releaseBase, err := use(base.dir)
	if err != nil {
		return nil, err
	}
	dir, release, err := p.claim(kind)
	if err != nil {
		releaseBase()
		return nil, err
	}
	c := p.copyAt(dir, base, omit)
	c.unlock = []func(){releaseBase, release}
	return c, nil
}

// Root is the top of the copy, as programs in it see it.
func (c *Copy) Root() string { return c.root() }

// Files is the top of the copy as this process reaches it. Open it with os.OpenRoot,
// since an absolute link in it, and the path itself once resolved, may lead to the project.
func (c *Copy) Files() string { return c.files() }

// Written is a folder that holds at least the files that were written in the copy.
func (c *Copy) Written() string { return c.written() }

// Scratch is a folder beside the copy, for its user's own files.
func (c *Copy) Scratch() string { return filepath.Join(c.dir, "scratch") }

// Start starts a program in the copy. References to the project in its arguments and environment lead to the copy.
func (c *Copy) Start(argv []string, attributes *os.ProcAttr) (*os.Process, error) {
	all, project := c.own, &c.pool.project
	if project.Origin != "" && project.Origin != project.Dir {
		all = nil
		for _, from := range append([]string{project.Origin}, aliasesOf(project.Origin, os.Environ())...) {
			all = append(all, newMover(from, c.Root(), project.Skip))
		}
	}
	if len(all) == 0 {
		return c.start(argv, attributes)
	}
	argv, attributes, err := all.redirect(argv, attributes, c.dir)
	if err != nil {
		return nil, err
	}
	return c.start(argv, attributes)
}

// Moved lists the files of a fresh clone in which references to the project were changed.
func (c *Copy) Moved() (files []string) {
	if clone, isClone := c.mechanism.(*clone); isClone {
		for _, e := range clone.listing {
			if e.Moved {
				files = append(files, e.Path)
			}
		}
	}
	slices.Sort(files)
	return files
}

// RestoringScript is a script for sed that changes references to the copy back.
func (c *Copy) RestoringScript() string {
	var script []string
	for _, m := range c.own {
		script = append(script, "s|"+strings.ReplaceAll(m.prefix(), ".", `\.`)+"/|/|g")
	}
	return strings.Join(script, ";")
}

// IsTiedTo reports whether a file is a binary that holds the copy's path, which cannot be changed back in one.
func (c *Copy) IsTiedTo(file disk.File) bool {
	const largest = 256 << 20
	if len(c.own) == 0 || !file.Mode.IsRegular() || file.Mode&0o100 == 0 || file.Size > largest {
		return false
	}
	content, _ := file.Bytes()
	return isBinary(content) && bytes.Contains(content, []byte(c.Root()))
}

// Touched returns the paths that may have changed, each with a stamp that tells a later change.
func (c *Copy) Touched() (map[string]Stamp, error) { return c.touched() }

// Before returns a file as the copy began with it.
func (c *Copy) Before(file string) (disk.File, error) {
	if e := c.base.listing.find(file); e == nil || !e.isWritten() {
		return disk.File{}, nil
	}
	return disk.Lstat(filepath.Join(c.base.files(), file))
}

// After returns a touched file as it is now, with references to the copy leading to the project again.
func (c *Copy) After(file string, stamp Stamp) (disk.File, error) {
	if stamp == (Stamp{}) {
		return disk.File{}, nil
	}
	found, err := disk.Lstat(filepath.Join(c.written(), file))
	if err != nil {
		return found, err
	}
	// A test of permissions may have left a file that even its owner cannot read.
	if found.Exists && found.Mode.IsRegular() && found.Mode&0o400 == 0 && os.Chmod(found.Path, found.Mode|0o400) == nil {
		content, err := found.Bytes()
		return found.With(content), errors.Join(err, os.Chmod(found.Path, found.Mode))
	}
	return c.ForProject(found)
}

// ForProject returns a file with references to the copy leading to the project.
func (c *Copy) ForProject(file disk.File) (disk.File, error) {
	if c.own == nil {
		return file, nil
	}
	return edited(file, c.own.restore)
}

// ForCopy returns the project's file of that name with references to the project leading to the copy.
func (c *Copy) ForCopy(name string, file disk.File) (disk.File, error) {
	return edited(file, func(content []byte) []byte {
		if file.Mode.IsRegular() {
			return c.own.moveIn(name, content)
		}
		return c.own.move(content)
	})
}

func edited(file disk.File, edit func([]byte) []byte) (disk.File, error) {
	if !file.Exists || file.Mode.IsDir() || file.Size > largestText {
		return file, nil
	}
	content, err := file.Bytes()
	if err != nil {
		return file, err
	}
	if changed := edit(content); !bytes.Equal(changed, content) {
		return file.With(changed), nil
	}
	return file, nil
}

const noteFile = "note"

type note struct {
	// Snapshot is empty for a copy that is no longer compared with one.
	Snapshot string
	Owner    string
	Content  []byte
}

func readNote(dir string) (n note, found bool) {
	data, err := os.ReadFile(filepath.Join(dir, noteFile))
	return n, err == nil && gob.NewDecoder(bytes.NewReader(data)).Decode(&n) == nil
}

// Hold keeps the copy as it is until Release, even if this process is killed. Held finds it by its owner, with the content.
func (c *Copy) Hold(owner string, content []byte) error {
	return c.writeNote(note{filepath.Base(c.base.dir), owner, content})
}

// Detach is Hold for a clone that stays in use, but is no longer asked what has changed.
func (c *Copy) Detach(owner string, content []byte) error {
	err := c.writeNote(note{Owner: owner, Content: content})
	c.Leave()
	return err
}

func (c *Copy) writeNote(n note) error {
	var data bytes.Buffer
	name := filepath.Join(c.dir, noteFile)
	if err := cmp.Or(gob.NewEncoder(&data).Encode(n), os.WriteFile(name+".new", data.Bytes(), 0o600)); err != nil {
		return err
	}
	return os.Rename(name+".new", name)
}

// Held is a copy that was found by its note.
type Held struct {
	*Copy
	Owner   string
	Content []byte
}

// Held returns the copies whose owner begins with prefix. They may be in use by another process.
func (p *Pool) Held(prefix string) (held []Held) {
	for _, name := range p.names("") {
		n, found := readNote(filepath.Join(p.dir, name))
		if !found || !strings.HasPrefix(n.Owner, prefix) {
			continue
		}
		base := &snapshot{}
		if n.Snapshot != "" {
			base = loadSnapshot(filepath.Join(p.dir, n.Snapshot))
		}
		held = append(held, Held{p.copyAt(filepath.Join(p.dir, name), base, nil), n.Owner, n.Content})
	}
	return held
}

func (p *Pool) heldSnapshots() map[string]bool {
	held := map[string]bool{}
	for _, name := range p.names("") {
		n, _ := readNote(filepath.Join(p.dir, name))
		held[n.Snapshot] = true
	}
	return held
}

// Leave stops using the copy, and keeps it if it has a note.
func (c *Copy) Leave() {
	for _, unlock := range c.unlock {
		unlock()
	}
	c.unlock = nil
}

// Release gives the copy up, with whatever is in it.
func (c *Copy) Release() error {
	defer c.Leave()
	release, err := use(c.dir)
	if err != nil {
		return err
	}
	defer release()
	// The note goes first: half a copy would be taken for a task that removed the other half.
	return cmp.Or(os.RemoveAll(filepath.Join(c.dir, noteFile)), disk.RemoveAll(c.Scratch()), c.close())
}
