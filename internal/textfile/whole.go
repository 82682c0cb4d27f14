package textfile

import (
	"errors"
	"io/fs"
	"os"
)

func within(dir string, do func(*os.Root) error) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	return errors.Join(do(root), root.Close())
}

// Create writes a new file within dir, and leaves one that exists as it is.
func Create(dir, file, text string) error {
	return within(dir, func(root *os.Root) error {
		created, err := root.OpenFile(file, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
		if errors.Is(err, fs.ErrExist) {
			return nil
		} else if err != nil {
			return err
		}
		_, err = created.WriteString(text)
		return errors.Join(err, created.Close())
	})
}

// Remove deletes a file within dir.
func Remove(dir, file string) error {
	return within(dir, func(root *os.Root) error { return root.Remove(file) })
}

// Keep returns a function that puts a file within dir back to the bytes that it has now.
func Keep(dir, file string) (putBack func() error, err error) {
	var raw []byte
	err = within(dir, func(root *os.Root) (err error) {
		raw, err = root.ReadFile(file)
		return err
	})
	return func() error {
		return within(dir, func(root *os.Root) error { return replace(root, file, string(raw)) })
	}, err
}
