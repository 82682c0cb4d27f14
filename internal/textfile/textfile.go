// Package textfile reads the text files that users give detoks.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTooLarge means that the text is past the limit.
var ErrTooLarge = errors.New("too large")

// Read returns UTF-8 with no byte-order mark and with LF line ends, of at most limit bytes.
func Read(name string, r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), int64(limit)+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read %s: %w", name, cause(err))
	case len(data) > limit:
		return nil, fmt.Errorf("%s is %w: the limit is %d MiB", name, ErrTooLarge, limit>>20)
	case bytes.IndexByte(data, 0) >= 0:
		return nil, fmt.Errorf("%s is binary, not text; if it is UTF-16, save it as UTF-8", name)
	case !utf8.Valid(data):
		line := 1
		for text := range bytes.Lines(data) {
			if !utf8.Valid(text) {
				break
			}
			line++
		}
		return nil, fmt.Errorf("%s:%d: not UTF-8 text; if the file is not binary, save it as UTF-8", name, line)
	}
	if bytes.IndexByte(data, '\r') < 0 {
		return data, nil
	}
	return []byte(lineEnds.Replace(string(data))), nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// ReadFile is Read for the file at path, which messages call name.
func ReadFile(name, path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", name, cause(err))
	}
	defer func() { _ = file.Close() }()
	return Read(name, file, limit)
}

func cause(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
