// Package disk reads, copies and exchanges files exactly, with the fastest and safest calls that the system has.
package disk

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Attributes are what a new file is given. A Modified of 0 is now.
type Attributes struct {
	Mode     fs.FileMode
	Modified int64
}

func (a Attributes) apply(path string) error {
	if err := os.Chmod(path, a.Mode.Perm()); err != nil || a.Modified == 0 {
		return err
	}
	return os.Chtimes(path, time.Time{}, time.Unix(0, a.Modified))
}

// open spares the system calls with which os.OpenFile tries to poll a file.
func open(path string, flags int) (*os.File, error) {
	for {
		fd, err := unix.Open(path, flags|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0o600)
		if err == nil {
			return os.NewFile(uintptr(fd), path), nil
		} else if !errors.Is(err, unix.EINTR) {
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

func create(path string, attributes Attributes, fill func(*os.File) error) error {
	file, err := open(path, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	if err := errors.Join(fill(file), file.Close()); err != nil {
		_ = os.Remove(path)
		return err
	}
	return attributes.apply(path)
}

// Read returns the content of a file of about the given size.
func Read(path string, size int64) ([]byte, error) {
	file, err := open(path, unix.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content := make([]byte, size+1)
	n, err := io.ReadFull(file, content)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return content[:n], nil
	} else if err != nil {
		return nil, err
	}
	rest, err := io.ReadAll(file)
	return append(content, rest...), err
}

// Write makes a new file.
func Write(path string, content []byte, attributes Attributes) error {
	return create(path, attributes, func(file *os.File) error {
		_, err := file.Write(content)
		return err
	})
}

// CanClone reports whether a clone of source can be made in dir.
func CanClone(source, dir string) bool {
	target := filepath.Join(dir, ".detoks-clone")
	defer func() { _ = os.Remove(target) }()
	return Clone(source, target, Attributes{Mode: 0o600}) == nil
}

// Sync waits until a file, or a folder's list of names, is on the disk.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Replace gives a file new content, wholly or not at all, also after a power cut.
func Replace(path string, content []byte) error {
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path+".new", content, 0o600), Sync(path+".new")); err != nil {
		return err
	}
	return cmp.Or(os.Rename(path+".new", path), Sync(filepath.Dir(path)))
}

// Exists does not follow a link.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// MakePrivate makes a folder that only this user can read. It refuses one that someone else has put there.
func MakePrivate(dir string) error {
	var stat unix.Stat_t
	if err := cmp.Or(os.MkdirAll(dir, 0o700), unix.Lstat(dir, &stat)); err != nil {
		return err
	}
	if int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to another user", dir)
	}
	return os.Chmod(dir, 0o700)
}

// RemoveAll also removes what a tool has made read-only.
func RemoveAll(path string) error {
	if err := os.RemoveAll(path); err == nil || errors.Is(err, unix.ENOTDIR) {
		return nil
	}
	_ = os.Chmod(filepath.Dir(path), 0o700)
	_ = filepath.WalkDir(path, func(inner string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(inner, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}

// Free returns the bytes that may still be written to the file system of dir.
func Free(dir string) int64 {
	var stat unix.Statfs_t
	if unix.Statfs(dir, &stat) != nil {
		return 1 << 62
	}
	return int64(stat.Bavail) * int64(stat.Bsize) //nolint:unconvert // the types differ between systems
}

// Each calls do for all items, from several goroutines, and stops at the first error.
// Neighbours go to the same goroutine, since writers in one folder wait for each other.
func Each[T any](items []T, do func(T) error) error {
	workers := min(len(items), 2*runtime.NumCPU())
	batch := int64(min(64, len(items)/max(1, workers)))
	var next atomic.Int64
	var failure atomic.Pointer[error]
	var work sync.WaitGroup
	for range workers {
		work.Go(func() {
			for failure.Load() == nil {
				end := next.Add(batch)
				if end-batch >= int64(len(items)) {
					return
				}
				for _, item := range items[end-batch : min(end, int64(len(items)))] {
					if err := do(item); err != nil {
						failure.CompareAndSwap(nil, &err)
						return
					}
				}
			}
		})
	}
	work.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}
