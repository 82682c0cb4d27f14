package disk

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// File is a file, a link or a folder. A link's content is its target. The zero File is one that is not there.
type File struct {
	Exists bool
	Attributes
	Size int64
	// Path is where the content is, unless content holds it.
	Path    string
	content []byte
}

// Lstat returns the zero File if nothing is at path.
func Lstat(path string) (File, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		return File{}, nil
	} else if err != nil {
		return File{}, err
	}
	f := File{Exists: true, Attributes: Attributes{info.Mode() & (fs.ModeType | fs.ModePerm), info.ModTime().UnixNano()}, Size: info.Size(), Path: path}
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		f.Mode = fs.ModeSymlink
		return f.With([]byte(target)), err
	case !info.Mode().IsRegular():
		return f.With(nil), nil
	}
	return f, nil
}

// With returns the file with other content.
func (f File) With(content []byte) File {
	f.Path, f.content, f.Size = "", content, int64(len(content))
	return f
}

// Open returns the content.
func (f File) Open() (io.ReadCloser, error) {
	if f.Path == "" {
		return io.NopCloser(bytes.NewReader(f.content)), nil
	}
	return open(f.Path, unix.O_RDONLY)
}

// Bytes returns the content.
func (f File) Bytes() ([]byte, error) {
	if f.Path == "" {
		return f.content, nil
	}
	return Read(f.Path, f.Size)
}

// Create makes the file or the link anew at path.
func (f File) Create(path string) error {
	switch {
	case f.Mode&fs.ModeSymlink != 0:
		target, err := f.Bytes()
		if err != nil {
			return err
		}
		return os.Symlink(string(target), path)
	case f.Path == "":
		return Write(path, f.content, f.Attributes)
	}
	return Copy(f.Path, path, f.Attributes)
}
