package disk

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// lacksFlag is true of the errors with which a file system, such as NFS, refuses a special rename.
func lacksFlag(err error) bool {
	return errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}

// Displace puts the file at from in the place of target, which is never missing meanwhile.
// The file that was there ends up at from or, where the two cannot be exchanged in one step, at aside.
func Displace(from, target, aside string) error {
	err := exchange(from, target)
	if lacksFlag(err) {
		_ = os.Remove(aside)
		if os.Link(target, aside) != nil {
			if err := os.Rename(target, aside); err != nil {
				return err
			}
		}
		return os.Rename(from, target)
	} else if err != nil {
		return &fs.PathError{Op: "replace", Path: target, Err: err}
	}
	return nil
}

// RenameNew is os.Rename that fails with fs.ErrExist rather than replace a file.
func RenameNew(from, to string) error {
	err := renameNew(from, to)
	if lacksFlag(err) && Exists(to) {
		err = unix.EEXIST
	} else if lacksFlag(err) {
		return os.Rename(from, to)
	}
	if err != nil {
		return &fs.PathError{Op: "create", Path: to, Err: err}
	}
	return nil
}

// Inode returns 0 if nothing is at path.
func Inode(path string) uint64 {
	var stat unix.Stat_t
	_ = unix.Lstat(path, &stat)
	return stat.Ino
}

// InheritOwner gives a new file the owner and group of another, as far as this user may.
func InheritOwner(path, from string) {
	var stat unix.Stat_t
	if unix.Lstat(from, &stat) == nil && os.Lchown(path, int(stat.Uid), int(stat.Gid)) != nil {
		_ = os.Lchown(path, -1, int(stat.Gid))
	}
}

// InheritAttributes gives a new file the extended attributes of another, which hold its ACL and its security label.
func InheritAttributes(path, from string, mode fs.FileMode) {
	buffer := make([]byte, 4<<10)
	size, err := unix.Llistxattr(from, buffer)
	if err != nil || size == 0 || !mode.IsRegular() {
		return
	}
	for name := range strings.SplitSeq(strings.TrimRight(string(buffer[:size]), "\x00"), "\x00") {
		// A program's capabilities are for the content that they were given to.
		if length, err := unix.Lgetxattr(from, name, buffer); err == nil && name != "security.capability" {
			_ = unix.Lsetxattr(path, name, buffer[:length], 0)
		}
	}
	_ = os.Chmod(path, mode.Perm()) // setting an ACL changes the mode
}
