package view

import (
	"bytes"
	"strings"

	"github.com/detoks/detoks/internal/textfile"
)

// longestShown bounds a line on the screen, and the memory for it. The log has all of it.
const longestShown = 2000

// taskLines cuts a task's output into whole lines of plain text, and shows those that are not blank.
type taskLines struct {
	show    func(lines []string)
	pending []byte
}

func (t *taskLines) Write(p []byte) (int, error) {
	var lines []string
	for part := range bytes.Lines(p) {
		t.pending = append(t.pending, part[:min(len(part), max(0, longestShown+1-len(t.pending)))]...)
		if part[len(part)-1] != '\n' {
			continue
		}
		line := textfile.Clip(strings.TrimRight(string(t.pending), "\r\n"), longestShown)
		t.pending = t.pending[:0]
		// A progress bar redraws its line, of which only the last state matters.
		line = Plain(line[strings.LastIndexByte(line, '\r')+1:])
		if strings.TrimSpace(line) != "" {
			lines = append(lines, line)
		}
	}
	if len(lines) > 0 {
		t.show(lines)
	}
	return len(p), nil
}

func (t *taskLines) Close() error {
	_, err := t.Write([]byte("\n"))
	return err
}
