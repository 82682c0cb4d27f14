// Package view shows plans and runs to people and to programs. Nothing that a
// user or a task wrote reaches the terminal as a control sequence.
package view

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

var escapeSequence = lazy.Regexp(`\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])`)

func isControl(r rune) bool {
	isBidi := r >= utf8.RuneSelf && unicode.Is(unicode.Bidi_Control, r)
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || isBidi)
}

// Plain removes colours and other control sequences from a program's output.
func Plain(text string) string {
	if strings.Contains(text, "\x1b") {
		text = escapeSequence.ReplaceAllString(text, "")
	}
	return strings.Map(func(r rune) rune {
		if isControl(r) {
			return -1
		}
		return r
	}, text)
}

// Visible spells control characters out, so that a command cannot hide part of itself.
func Visible(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isControl) {
		return text
	}
	var shown strings.Builder
	for _, r := range text {
		if isControl(r) {
			shown.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}

// PlainWriter passes output on without its control sequences.
type PlainWriter struct {
	io.Writer
	// begun is a character that the next write completes.
	begun string
}

func (w *PlainWriter) Write(p []byte) (int, error) {
	text := w.begun + string(p)
	whole := max(0, len(text)-utf8.UTFMax)
	for whole < len(text) && utf8.FullRuneInString(text[whole:]) {
		whole++
	}
	w.begun = text[whole:]
	_, err := io.WriteString(w.Writer, Plain(text[:whole]))
	return len(p), err
}

func displayWidth(text string) int { return ansi.StringWidth(text) }

// oneLine fits text into a number of columns.
func oneLine(text string, columns int) string {
	// Hidden first, since a secret that has been cut short no longer has its shape.
	text = state.HideShapes(text[:min(len(text), 16*max(0, columns))])
	text = Visible(strings.Join(strings.Fields(strings.ToValidUTF8(text, "")), " "))
	return ansi.Truncate(text, columns, "…")
}

// headline fits a task into a number of columns. An imported one has its title on the first line.
func headline(task *taskgraph.Task, columns int) string {
	first, _, _ := strings.Cut(strings.TrimSpace(task.Title()), "\n")
	if task.Source == "" {
		first = task.Title()
	}
	return oneLine(first, columns)
}

// label is a node's headline, or its item, after the name of its step.
func label(node *taskgraph.Node, columns int) string {
	step := ""
	if node.Label != "" {
		step = node.Label + ": "
	}
	if node.IsItem() {
		return step + itemText(&node.Task, max(1, columns-len(step)))
	}
	return step + headline(&node.Task, max(1, columns-len(step)))
}

// roomBeside is how wide a title can be on an 80-column line with other text.
func roomBeside(text string) int { return max(24, 80-displayWidth(text)) }

func pad(text string, columns int) string {
	return text + strings.Repeat(" ", max(0, columns-displayWidth(text)))
}

func indent(text, margin string) string {
	return margin + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+margin)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func duration(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

func list(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", Visible(strings.Join(names[:most], ", ")), len(names)-most)
	}
	return Visible(strings.Join(names, ", "))
}

// Completion is an id and its description, as a shell's completion takes them.
func Completion(id, description string) string { return Visible(id) + "\t" + oneLine(description, 60) }
