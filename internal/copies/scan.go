package copies

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Stamp tells, without reading a file, whether it has changed. The zero Stamp is a file that is not there.
type Stamp struct {
	Mode                    fs.FileMode
	Size, Modified, Changed int64
	Inode                   uint64
}

// matches passes over a folder's times, which change with every temporary file in it.
func (s Stamp) matches(other Stamp) bool {
	if s.Mode.IsDir() {
		return s.Mode == other.Mode
	}
	return s == other
}

// stampOf returns the zero Stamp for a socket, a pipe or a device, which no copy has.
func stampOf(file string, stat *unix.Stat_t) Stamp {
	stamp := Stamp{Mode: fs.FileMode(stat.Mode & 0o777), Size: stat.Size, Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano(), Inode: stat.Ino}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		// detoks has to be able to fill and empty the folders of a copy.
		stamp.Mode |= fs.ModeDir | 0o700
	case unix.S_IFLNK:
		stamp.Mode = fs.ModeSymlink
	case unix.S_IFREG:
		if isGitObject(file) {
			// Its name says what it holds, and git touches it without changing it.
			return Stamp{Mode: stamp.Mode, Size: stamp.Size}
		}
	case unix.S_IFCHR:
		if stat.Rdev == 0 {
			return whiteout
		}
		return Stamp{}
	default:
		return Stamp{}
	}
	return stamp
}

// whiteout is how an overlay marks a file as removed.
var whiteout = Stamp{Mode: fs.ModeCharDevice}

func stampAt(dir, file string) (Stamp, error) {
	var stat unix.Stat_t
	if err := unix.Lstat(path.Join(dir, file), &stat); err != nil {
		return Stamp{}, &fs.PathError{Op: "lstat", Path: path.Join(dir, file), Err: err}
	}
	return stampOf(file, &stat), nil
}

// InGitFolder reports whether a path is a .git, or is inside one.
func InGitFolder(file string) bool {
	return strings.Contains(file, ".git") && strings.Contains("/"+file+"/", "/.git/")
}

// isGitObject is true of loose objects, packs and LFS objects.
func isGitObject(file string) bool {
	const shortestHash = 38
	isAmongObjects := InGitFolder(file) && strings.Contains(file, "/objects/") && !strings.Contains(file, "/refs/")
	return isAmongObjects && len(path.Base(file)) >= shortestHash
}

// scan lists all that is under dir, with prefix before each path. It follows no link. skip may be nil.
func scan(dir, prefix string, skip func(file string) bool) (inventory, error) {
	return (&scanner{skip: skip}).run(dir, prefix)
}

// scanOwn is scan for a folder of detoks's own. It opens up the folders that a task has closed,
// whose files would otherwise pass for removed.
func scanOwn(dir string) (inventory, error) { return (&scanner{opensFolders: true}).run(dir, "") }

func (s *scanner) run(dir, prefix string) (inventory, error) {
	s.slots = make(chan struct{}, 2*runtime.NumCPU())
	var top scannedFolder
	s.folder(&top, dir, prefix, true)
	s.work.Wait()
	return top.appendTo(make(inventory, 0, s.count)), s.err
}

// scannedFolder holds what is in a folder, by name, and the same for each folder among that.
type scannedFolder struct {
	found []scanned
	inner []*scannedFolder
}

func (f *scannedFolder) appendTo(all inventory) inventory {
	inner := f.inner
	for _, found := range f.found {
		all = append(all, found)
		if found.stamp.Mode.IsDir() {
			all, inner = inner[0].appendTo(all), inner[1:]
		}
	}
	return all
}

type scanner struct {
	skip         func(file string) bool
	opensFolders bool
	slots        chan struct{}
	work         sync.WaitGroup

	mu    sync.Mutex
	count int
	err   error
}

func (s *scanner) folder(into *scannedFolder, dir, prefix string, isTop bool) {
	batch, err := s.read(dir, prefix)
	// A folder may vanish meanwhile. One that the user cannot read is of no use to a task either.
	if !isTop && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.ENOTDIR)) {
		err = nil
	}
	s.mu.Lock()
	s.count, s.err = s.count+len(batch), errors.Join(s.err, err)
	s.mu.Unlock()
	into.found = batch
	for _, found := range batch {
		if !found.stamp.Mode.IsDir() {
			continue
		}
		inner, content := dir+"/"+found.path[len(prefix):], &scannedFolder{}
		into.inner = append(into.inner, content)
		select {
		case s.slots <- struct{}{}:
			s.work.Go(func() {
				s.folder(content, inner, found.path+"/", false)
				<-s.slots
			})
		default:
			s.folder(content, inner, found.path+"/", false)
		}
	}
}

func (s *scanner) read(dir, prefix string) ([]scanned, error) {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	folder := os.NewFile(uintptr(fd), dir)
	defer func() { _ = folder.Close() }()
	names, err := folder.Readdirnames(-1)
	slices.Sort(names)
	batch := make([]scanned, 0, len(names))
	var stat unix.Stat_t
	for _, name := range names {
		file := prefix + name
		if s.skip != nil && s.skip(file) || unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
			continue
		}
		stamp := stampOf(file, &stat)
		if s.opensFolders && stamp.Mode.IsDir() && stat.Mode&0o700 != 0o700 {
			_ = unix.Fchmodat(fd, name, uint32(stamp.Mode.Perm()), 0)
		}
		if stamp != (Stamp{}) {
			batch = append(batch, scanned{file, stamp})
		}
	}
	return batch, err
}
