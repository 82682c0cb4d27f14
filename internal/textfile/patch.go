package textfile

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// Edit replaces a span of the text that Read returns.
type Edit struct {
	Start, End int
	Text       string
}

// Patch applies edits to a file within dir, in order and within lines, and leaves every other byte
// as it is, encoding and line ends included. The file is never seen half written.
func Patch(dir, file string, edits func(text string) []Edit) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	raw, err := root.ReadFile(file)
	if err != nil {
		return err
	}
	saved := encodingOf(raw)
	text, err := saved.NewDecoder().String(string(raw))
	if err != nil {
		return err
	}
	changes := edits(lineEnds.Replace(text))
	if len(changes) == 0 {
		return nil
	}
	// The decoder puts U+FFFD in place of what it cannot read.
	if unchanged, err := saved.NewEncoder().String(text); err != nil || unchanged != string(raw) {
		return fmt.Errorf("%s has bytes that are not valid in its encoding, and would lose them; save it as UTF-8", file)
	}
	var patched strings.Builder
	at := 0
	for _, edit := range changes {
		for ; at < edit.Start; at++ {
			size := 1
			if strings.HasPrefix(text, "\r\n") {
				size = 2
			}
			patched.WriteString(text[:size])
			text = text[size:]
		}
		patched.WriteString(edit.Text)
		text, at = text[edit.End-edit.Start:], edit.End
	}
	text, err = saved.NewEncoder().String(patched.String() + text)
	if err != nil {
		return err
	}
	return replace(root, file, text)
}

func encodingOf(raw []byte) encoding.Encoding {
	for mark, marked := range map[string]encoding.Encoding{
		"\xef\xbb\xbf": unicode.UTF8BOM, "\xff\xfe": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "\xfe\xff": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		if bytes.HasPrefix(raw, []byte(mark)) {
			return marked
		}
	}
	return encoding.Nop
}

func replace(root *os.Root, path, text string) error {
	info, err := root.Stat(path)
	if err != nil {
		return err
	}
	temporary := filepath.Join(filepath.Dir(path), ".detoks-"+rand.Text())
	file, err := root.OpenFile(temporary, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	err = errors.Join(err, file.Chmod(info.Mode()), file.Sync(), file.Close())
	if err == nil {
		err = root.Rename(temporary, path)
	}
	if err != nil {
		_ = root.Remove(temporary)
	}
	return err
}
