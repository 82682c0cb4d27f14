package disk

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// Clone makes a new file that shares the source's blocks until one of them is written, or fails.
func Clone(source, target string, attributes Attributes) error {
	if err := unix.Clonefile(source, target, unix.CLONE_NOFOLLOW|unix.CLONE_NOOWNERCOPY); err != nil {
		return err
	}
	return attributes.apply(target)
}

// Copy makes a new file, as a clone where the file system can.
func Copy(source, target string, attributes Attributes) error {
	if Clone(source, target, attributes) == nil {
		return nil
	}
	from, err := open(source, unix.O_RDONLY)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	return create(target, attributes, func(to *os.File) error {
		_, err := io.Copy(to, from)
		return err
	})
}

func exchange(a, b string) error { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }

func renameNew(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }

// Mount identifies the mount that a folder is on. A rename cannot leave one.
func Mount(dir string) [2]uint64 {
	var stat unix.Stat_t
	_ = unix.Stat(dir, &stat)
	return [2]uint64{0, uint64(stat.Dev)}
}

// IsBeingWritten reports whether some process has the file open for writing, which macOS does not tell.
func IsBeingWritten(string) bool { return false }
