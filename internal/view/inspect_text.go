package view

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// WriteText draws the graph, then shows the stages, and under each task why it is what and where it is.
func (in *Inspection) WriteText(w io.Writer) error {
	in = in.Folded()
	out, notes, path := visibleWriter{bufio.NewWriterSize(w, 64<<10)}, in.shown.Graph.Notes, in.criticalPath()
	out.say(in.drawing())
	for stage, nodes := range in.shown.Stages {
		out.say("Stage ", strconv.Itoa(stage), "\n")
		for _, i := range nodes {
			in.writeTask(out, i)
		}
	}
	if len(notes) > 0 {
		out.say("\nNotes\n")
	}
	for _, note := range notes {
		out.say("  - ", strings.ReplaceAll(firstLines(note), "\n", "\n    "), "\n")
	}
	out.say(fmt.Sprintf("\nCritical path: %s (%d of %s)\n", strings.Join(path, " -> "), len(path), count(len(in.shown.Order), "task")))
	out.say(in.width.text())
	return out.Flush()
}

func (in *Inspection) writeTask(out visibleWriter, i int) {
	t := in.task(i)
	out.say("  ", t.ID, "  ", cmp.Or(string(t.Type), "join"), "  ", strings.ReplaceAll(firstLines(t.Title()), "\n", "\n        "), "\n")
	detail := func(heading, text string) {
		if text != "" {
			out.say("      ", heading, ": ", text, "\n")
		}
	}
	detail("type", t.Evidence)
	if t.Run != "" {
		detail("runs", "$ "+strings.ReplaceAll(t.Run, "\n", "\n              "))
	} else {
		detail("runs", t.RunsWith)
	}
	for _, line := range t.FanOut.lines(&t.Task) {
		detail(line[0], line[1])
	}
	detail("conversation", t.conversation())
	detail("check", t.Check)
	detail("gate", t.Gate)
	detail("locks", strings.Join(t.Locks, ", "))
	detail("source", t.Source)
	for n, dep := range in.shown.Nodes[i].Deps {
		guess := ""
		if slices.Contains(t.Guessed, t.DependsOn[n]) {
			guess = " (a guess)"
		}
		out.say("      after ", t.DependsOn[n], ": ", in.shown.Reason(i, dep), guess, "\n")
	}
}

// visibleWriter writes text that cannot control a terminal. Flush gives its first error.
type visibleWriter struct{ *bufio.Writer }

func (w visibleWriter) say(texts ...string) {
	for _, text := range texts {
		_, _ = w.WriteString(Visible(text))
	}
}

// firstLines shortens a long text, since a plan's task may have pages of steps and code.
func firstLines(text string) string {
	const shown = 6
	more := strings.Count(text, "\n") + 1 - shown
	if more < 2 {
		return text
	}
	first := strings.Join(strings.SplitN(text, "\n", shown+1)[:shown], "\n")
	return fmt.Sprintf("%s\n… and %d more lines, which --format yaml shows", strings.TrimSpace(first), more)
}
