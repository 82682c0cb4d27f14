package copies

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/detoks/detoks/internal/disk"
)

// overlay shows a snapshot at the project's own path, in a mount namespace, and takes writes in an upper folder.
// Its lower folder is never the project itself: what a mount shows is undefined once that changes,
// and a file of another owner could not be written.
type overlay struct {
	dir     string
	base    *snapshot
	project *Project

	namespace *namespace
	renames   *renameHelper
}

func (o *overlay) root() string { return o.project.Dir }

func (o *overlay) files() string { return o.namespace.view() }

func (o *overlay) written() string { return filepath.Join(o.dir, "upper") }

func (o *overlay) open() (err error) {
	if err := cmp.Or(o.clear(), os.Mkdir(o.written(), 0o755), os.Mkdir(filepath.Join(o.dir, "work"), 0o700)); err != nil {
		return err
	}
	lower, err := filepath.Rel(o.dir, o.base.files())
	if err != nil {
		return err
	}
	logs := o.project.Logs
	if inside(o.root(), logs) == "" || !disk.Exists(logs) {
		logs = ""
	}
	o.namespace, err = mountOverlay(o.dir, lower, o.root(), logs)
	if err != nil {
		return err
	}
	o.renames, err = helpRenames(func(dir string) bool {
		e := o.base.listing.find(inside(o.root(), dir))
		return e != nil && e.Own.Mode.IsDir()
	})
	return err
}

func (o *overlay) start(argv []string, attributes *os.ProcAttr) (*os.Process, error) {
	within, err := filepath.Rel(o.root(), attributes.Dir)
	if err != nil {
		return nil, err
	}
	outside := *attributes
	outside.Dir = "/"
	argv = append(o.namespace.enter(within), argv...)
	return o.renames.start(func() (*os.Process, error) { return os.StartProcess(argv[0], argv, &outside) })
}

// touched reads the upper folder as the kernel's overlayfs documentation describes it.
func (o *overlay) touched() (stamps, error) {
	upper, err := scanOwn(o.written())
	if err != nil {
		return nil, err
	}
	found := stamps{}
	for file, stamp := range upper.all {
		found[file] = stamp
		if stamp == whiteout {
			found[file] = Stamp{}
		}
		was := o.base.listing.find(file)
		if was == nil || !was.Own.Mode.IsDir() || stamp.Mode.IsDir() && !isOpaque(path.Join(o.written(), file)) {
			continue
		}
		hidden, err := scan(path.Join(o.base.files(), file), file+"/", nil)
		if err != nil {
			return nil, err
		}
		for inner := range hidden.all {
			if upper.stampOf(inner) == (Stamp{}) {
				found[inner] = Stamp{}
			}
		}
	}
	return found, nil
}

// isOpaque reports whether an upper folder hides the lower one, rather than adding to it.
func isOpaque(dir string) bool {
	value := make([]byte, 1)
	_, err := unix.Lgetxattr(dir, "user.overlay.opaque", value)
	return err == nil && value[0] == 'y'
}

func (o *overlay) close() error {
	if o.renames != nil {
		o.renames.close()
	}
	if o.namespace != nil {
		o.namespace.close()
	}
	o.renames, o.namespace = nil, nil
	return o.clear()
}

func (o *overlay) clear() error {
	return errors.Join(disk.RemoveAll(o.written()), disk.RemoveAll(filepath.Join(o.dir, "work")))
}

// tryOverlay makes a small overlay in folder, and does in it all that tasks rely on.
func tryOverlay(folder string) error {
	dir, err := os.MkdirTemp(folder, "try-")
	if err != nil {
		return err
	}
	defer func() { _ = disk.RemoveAll(dir) }()
	base := &snapshot{dir: dir, listing: listing{{Path: "old", Own: Stamp{Mode: os.ModeDir}}}}
	o := &overlay{dir: dir, base: base, project: &Project{Dir: filepath.Join(dir, "project")}}
	err = cmp.Or(os.Mkdir(o.root(), 0o700), os.MkdirAll(base.files()+"/old", 0o700), os.WriteFile(base.files()+"/old/file", nil, 0o600))
	if err != nil {
		return err
	}
	defer func() { _ = o.close() }()
	if err := o.open(); err != nil {
		return err
	}
	process, err := o.start([]string{"/bin/sh", "-c", "echo >>old/file"}, &os.ProcAttr{Dir: o.root(), Env: []string{}, Sys: &syscall.SysProcAttr{Setsid: true}})
	if err != nil {
		return err
	}
	if ended, err := process.Wait(); err != nil || !ended.Success() {
		return cmp.Or(err, fmt.Errorf("a program cannot enter one with %s", o.namespace.nsenter))
	}
	if err := moveToUpper(o.files() + "/old"); err != nil {
		return err
	}
	if !isOpaque(o.written() + "/old") {
		return fmt.Errorf("the file system of %s has no extended attributes", folder)
	}
	return nil
}
