package copies

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/detoks/detoks/internal/disk"
	"github.com/detoks/detoks/lazy"
)

// clone is a real folder. It stands at the project's whole path below a folder of its own,
// with links to whatever stands beside the project at each level, so that ../lib is found.
type clone struct {
	pool    *Pool
	dir     string
	base    *snapshot
	movers  movers
	listing listing
}

// clonePrefix matches what a clone puts before the project's path: the pool, the clone's folder and "at".
var clonePrefix = lazy.Regexp(`[\pL\pN_./@+-]*/[0-9a-f]{10}/c\d+/at/`)

// AsInProject turns the paths in a text that lead into any clone back into the project's own.
func AsInProject(text string) string {
	if !strings.Contains(text, "/at/") {
		return text
	}
	return clonePrefix.ReplaceAllString(text, "/")
}

func (c *clone) top() string { return filepath.Join(c.dir, "at") }

func (c *clone) root() string { return filepath.Join(c.top(), c.pool.project.Dir) }

func (c *clone) files() string { return c.root() }

func (c *clone) written() string { return c.root() }

func (c *clone) listingFile() string { return filepath.Join(c.dir, "listing") }

// listed reads the listing of a clone that another process has opened.
func (c *clone) listed() listing {
	if c.listing == nil {
		c.listing = readListing(c.listingFile())
	}
	return c.listing
}

// open writes only what differs from the clone's last use.
func (c *clone) open() error {
	if err := c.linkSiblings(); err != nil {
		return err
	}
	actual, err := scanOwn(c.root())
	if err != nil {
		return err
	}
	want := c.base.listing.written(func(e *entry) Stamp { return e.Source })
	if err := c.linkAliases(); err != nil {
		return err
	}
	left := readListing(c.listingFile())
	if config := left.find(gitConfig); config != nil && c.includes() != "" {
		config.Source = Stamp{} // so that it is written again
	}
	u := planUpdate(c.root(), want, left, actual)
	c.listing = u.result
	if u.isEmpty() {
		return nil
	}
	err = c.pool.checkRoom(u, func(file string, _ *entry) string {
		if isGitObject(file) {
			return ""
		}
		return c.base.files() + "/" + file
	})
	if err != nil {
		return err
	}
	if err := u.apply(want, c.write); err != nil {
		return err
	}
	return c.listing.save(c.listingFile())
}

func (c *clone) write(file string, e *entry) error {
	source, target := c.base.files()+"/"+file, c.root()+"/"+file
	switch {
	case e.Source.Mode&fs.ModeSymlink != 0:
		link, err := os.Readlink(source)
		if err != nil {
			return err
		}
		return os.Symlink(c.movers.moveLink(link), target)
	case isGitObject(file) && os.Link(source, target) == nil:
		// Git never changes an object, and the snapshot's is not the user's.
		return nil
	case file == gitConfig:
		return copyEntry(source, target, e.Source, func(content []byte) []byte { return append([]byte(c.includes()), c.movers.move(content)...) })
	case e.Source.Mode&0o100 != 0:
		e.Libraries = c.librariesOf(source)
	}
	return copyEntry(source, target, e.Source, func(content []byte) []byte {
		moved := c.movers.moveIn(file, content)
		e.Moved = len(moved) != len(content)
		return moved
	})
}

// librariesOf returns the folders of the clone in which a program that was built in the project should look for libraries.
func (c *clone) librariesOf(program string) string {
	file, err := elf.Open(program)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	paths, _ := file.DynString(elf.DT_RUNPATH)
	var inClone []string
	for _, dir := range filepath.SplitList(strings.Join(paths, ":")) {
		if moved := string(c.movers.move([]byte(dir))); moved != dir {
			inClone = append(inClone, moved)
		}
	}
	return strings.Join(inClone, ":")
}

// linkAliases gives each other spelling of the project's path its own way to the clone, so that it can be changed back exactly.
func (c *clone) linkAliases() error {
	for _, alias := range c.movers[1:] {
		if disk.Exists(alias.to) {
			continue
		}
		// Files that were written before the alias was known may hold it.
		if err := cmp.Or(os.RemoveAll(c.listingFile()), os.MkdirAll(filepath.Dir(alias.to), 0o700), os.Symlink(c.root(), alias.to)); err != nil {
			return err
		}
	}
	return nil
}

const gitConfig = ".git/config"

// includes stands in for each includeIf "gitdir:" that matches the project's path, and not the clone's.
func (c *clone) includes() (text string) {
	if c.pool.project.GitIncludes == nil {
		return ""
	}
	for _, file := range c.pool.project.GitIncludes() {
		text += "[include]\n\tpath = \"" + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(file) + "\"\n"
	}
	return text
}

// linkSiblings makes the folders on the way to the clone.
func (c *clone) linkSiblings() error {
	actual := "/"
	for name := range strings.SplitSeq(c.pool.project.Dir[1:], "/") {
		if err := c.linkAllBut(actual, name); err != nil {
			return err
		}
		actual = filepath.Join(actual, name)
	}
	return makeFolder(c.root())
}

// linkAllBut gives the clone's counterpart of dir a link to each thing in dir.
func (c *clone) linkAllBut(dir, next string) error {
	counterpart := filepath.Join(c.top(), dir)
	if err := makeFolder(counterpart); err != nil {
		return err
	}
	siblings, _ := os.ReadDir(dir) // a folder that cannot be listed has none to offer
	missing := map[string]string{}
	for _, sibling := range siblings {
		target := filepath.Join(dir, sibling.Name())
		if sibling.Type()&fs.ModeSymlink != 0 {
			target = c.movers.moveLink(target)
		}
		missing[sibling.Name()] = target
	}
	delete(missing, next)
	delete(missing, ".git")
	present, err := os.ReadDir(counterpart)
	for _, old := range present {
		link := filepath.Join(counterpart, old.Name())
		if target, _ := os.Readlink(link); target != "" && target == missing[old.Name()] {
			delete(missing, old.Name())
		} else if old.Name() != next {
			err = cmp.Or(err, disk.RemoveAll(link))
		}
	}
	for name, target := range missing {
		err = cmp.Or(err, os.Symlink(target, filepath.Join(counterpart, name)))
	}
	return err
}

// makeFolder replaces a link that a task has left in a folder's place.
func makeFolder(dir string) error {
	if info, err := os.Lstat(dir); err == nil && info.IsDir() {
		return os.Chmod(dir, 0o700)
	}
	return cmp.Or(os.RemoveAll(dir), os.Mkdir(dir, 0o700))
}

func (c *clone) start(argv []string, attributes *os.ProcAttr) (*os.Process, error) {
	// The loader looks here before it follows a program's own path to the project's libraries.
	var libraries []string
	for _, e := range c.listed() {
		if e.Libraries != "" {
			libraries = append(libraries, e.Libraries)
		}
	}
	if len(libraries) > 0 {
		attributes.Env = prepend(attributes.Env, "LD_LIBRARY_PATH", strings.Join(slices.Compact(slices.Sorted(slices.Values(libraries))), ":"))
	}
	program, err := lookPath(argv[0], attributes)
	if err != nil {
		return nil, err
	}
	return os.StartProcess(program, argv, attributes)
}

// lookPath searches the program's own PATH, which leads to the clone where detoks's leads to the project.
func lookPath(program string, attributes *os.ProcAttr) (string, error) {
	if strings.Contains(program, "/") {
		return program, nil
	}
	for _, dir := range filepath.SplitList(valueOf(attributes.Env, "PATH")) {
		candidate := filepath.Join(dir, program)
		if info, err := os.Stat(candidate); err == nil && filepath.IsAbs(dir) && !info.IsDir() && info.Mode()&0o111 != 0 {
			return candidate, nil
		}
	}
	return "", errors.New(program + " was not found on PATH")
}

func (c *clone) touched() (stamps, error) {
	actual, err := scanOwn(c.root())
	return c.listed().differing(actual, (*entry).isIntact), err
}

// close hands over what the task has made beside the project, which in an overlay it would have made in its real place.
func (c *clone) close() error {
	dir := "/"
	for next := range strings.SplitSeq(c.pool.project.Dir[1:], "/") {
		entries, _ := os.ReadDir(filepath.Join(c.top(), dir))
		for _, entry := range entries {
			if entry.Name() == next || entry.Type()&fs.ModeSymlink != 0 {
				continue
			}
			if err := c.handOver(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
		dir = filepath.Join(dir, next)
	}
	return nil
}

func (c *clone) handOver(path string) error {
	made, target := filepath.Join(c.top(), path), path
	if disk.Exists(path) {
		target = fmt.Sprint(path, ".from-task-", time.Now().Unix())
		c.pool.notify(fmt.Sprintf("a task replaced %s, which is outside the project; its version is %s", path, target))
	}
	if os.Rename(made, target) == nil {
		return nil
	}
	file, err := disk.Lstat(made)
	if err != nil {
		return err
	} else if file.Mode.IsDir() {
		return os.CopyFS(target, os.DirFS(made))
	}
	return file.Create(target)
}
