package disk

import (
	"errors"
	"io"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// noClones is set once the file system has said that it has no reflinks.
var noClones atomic.Bool

func copyWith(source, target string, attributes Attributes, fill func(to, from *os.File) error) error {
	from, err := open(source, unix.O_RDONLY)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	return create(target, attributes, func(to *os.File) error { return fill(to, from) })
}

// Clone makes a new file that shares the source's blocks until one of them is written, or fails.
func Clone(source, target string, attributes Attributes) error {
	if noClones.Load() {
		return errors.ErrUnsupported
	}
	return copyWith(source, target, attributes, func(to, from *os.File) error {
		err := unix.IoctlFileClone(int(to.Fd()), int(from.Fd()))
		noClones.Store(errors.Is(err, unix.EOPNOTSUPP))
		return err
	})
}

// Copy makes a new file. It uses copy_file_range(2), which shares blocks where the file system can.
func Copy(source, target string, attributes Attributes) error {
	return copyWith(source, target, attributes, func(to, from *os.File) error {
		_, err := io.Copy(to, from)
		return err
	})
}

func exchange(a, b string) error {
	return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
}

func renameNew(from, to string) error {
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
}

// Mount identifies the mount that a folder is on. A rename cannot leave one.
func Mount(dir string) [2]uint64 {
	var stat unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, dir, 0, unix.STATX_MNT_ID, &stat)
	return [2]uint64{stat.Mnt_id, unix.Mkdev(stat.Dev_major, stat.Dev_minor)}
}

// IsBeingWritten reports whether some process has the file open for writing, as far as the system tells.
func IsBeingWritten(path string) bool {
	file, err := open(path, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}
