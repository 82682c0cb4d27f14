package state

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

const answerSuffix = ".answer"

// IsAnswer tells an agent's answer from a log, by the name in Record.Output.
func IsAnswer(output string) bool { return strings.HasSuffix(output, answerSuffix) }

// LogName is the file, in a run's folder, that holds all of an attempt's output.
func LogName(attempt int) string { return strconv.Itoa(attempt) + ".log" }

// PromptName is the file, in a run's folder, that holds what an attempt's agent was told.
func PromptName(attempt int) string { return strconv.Itoa(attempt) + ".prompt" }

// AnswerName is the file, in a run's folder, that holds an attempt's answer.
func AnswerName(attempt int) string { return strconv.Itoa(attempt) + answerSuffix }

// Log writes an attempt's output, without secrets, to its file and to a watcher.
// It is safe for concurrent use. An attempt that prints nothing makes no file.
type Log struct {
	store *Store
	path  string
	watch io.Writer

	mu   sync.Mutex
	file *os.File
	// held may be the start of a secret that the next write completes.
	held string
	err  error
}

// CreateLog returns a log in the run's folder. It adds to one that is there.
func (j *Journal) CreateLog(name string, watch io.Writer) *Log {
	return NewLog(j.Dir(), name, j.store.secrets, watch)
}

// NewLog is CreateLog for any folder of results.
func NewLog(dir, name string, secrets *Secrets, watch io.Writer) *Log {
	return &Log{store: &Store{dir: dir, secrets: secrets}, path: filepath.Join(dir, name), watch: watch}
}

// Write never fails, so that a task is not cut off in mid-edit; Close reports any error.
func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := l.store.secrets.hideWhole(l.held + string(p))
	safe := len(text) - l.store.secrets.unfinished(text)
	l.held = text[safe:]
	l.write([]byte(l.store.secrets.hideRest(text[:safe])))
	return len(p), nil
}

func (l *Log) write(p []byte) {
	if len(p) == 0 {
		return
	}
	if l.file == nil && l.err == nil {
		l.file, l.err = os.OpenFile(l.path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	}
	if l.err == nil {
		_, l.err = l.file.Write(p)
	}
	_, _ = l.watch.Write(p)
}

// Close returns the log's name, or "" if nothing was written.
func (l *Log) Close() (name string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.write([]byte(l.store.secrets.hideRest(l.held)))
	if l.file != nil {
		name, l.err = filepath.Base(l.path), cmp.Or(l.err, l.file.Close())
	}
	return name, l.store.explain(l.err)
}

// Save writes a file, without secrets, to the run's folder.
func (j *Journal) Save(name, text string) error {
	file, err := os.OpenFile(filepath.Join(j.Dir(), name), os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return j.store.explain(err)
	}
	_, err = file.WriteString(j.store.secrets.Hide(text))
	return j.store.explain(errors.Join(err, file.Sync(), file.Close()))
}

// Excerpt returns a file's text if that fits in size bytes. Otherwise it returns
// the beginning and the end, around a line that points at full.
func Excerpt(path string, size int, full string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	return ExcerptOf(file, info.Size(), size, full)
}

// Tail returns up to size bytes from the end of a file, after a line that points at the rest.
func Tail(path string, size int) (string, error) {
	text, err := Excerpt(path, 2*size, path)
	if len(text) <= size {
		return text, err
	}
	return "[… the beginning is in " + path + " …]\n" + strings.ToValidUTF8(text[len(text)-size:], ""), err
}

// Shorten is Excerpt for a text in memory.
func Shorten(text string, size int, full string) string {
	short, _ := ExcerptOf(strings.NewReader(text), int64(len(text)), size, full)
	return short
}

// ExcerptOf is Excerpt for any text of a known length.
func ExcerptOf(text io.ReaderAt, length int64, size int, full string) (string, error) {
	var failure error
	read := func(from int64, count int) string {
		part := make([]byte, count)
		n, err := text.ReadAt(part, from)
		if !errors.Is(err, io.EOF) {
			failure = cmp.Or(failure, err)
		}
		return strings.ToValidUTF8(string(part[:n]), "\uFFFD")
	}
	if length <= int64(size) {
		whole := read(0, int(length))
		return whole, failure
	}
	half := size / 2
	head, tail := strings.TrimSuffix(read(0, half), "\uFFFD"), strings.TrimPrefix(read(length-int64(half), half), "\uFFFD")
	if full != "" {
		full = "; the whole text is in " + full
	}
	return fmt.Sprintf("%s\n[… %d bytes left out%s …]\n%s", head, length-2*int64(half), full, tail), failure
}
