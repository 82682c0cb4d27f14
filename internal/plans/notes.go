package plans

import (
	"slices"
	"strings"

	"github.com/detoks/detoks/internal/textfile"
	"github.com/detoks/detoks/lazy"
)

var (
	// handOver and handOverHeading address the agent that would hand out the tasks, which is detoks's own job.
	handOver = lazy.Regexp(`(?i)^\W*for (?:claude|codex|agentic workers|agents?)\W*:.*\b(?:skill|plan)\b|required sub-skill|` +
		`superpowers:(?:executing-plans|subagent-driven|finishing-a|using-git-worktrees|dispatching)`)
	handOverHeading = lazy.Regexp(`(?i)^\W*(?:execution (?:hand-?off|options|choice)|subagent execution)`)
	commitStep      = lazy.Regexp(`\bgit (?:add|commit)\b|Step \d+\W+Commit\b`)
)

const commitNote = "If your task changes files, skip its steps that stage or commit them. " +
	"detoks lands the change, and the task is complete without those steps."

// finish gives the tasks their checks, and every agent the rest of the plan. records, unless nil, matches the
// headings of sections in which agents log their work: a change to a note would make a resume run everything again.
func (d *document) finish(records *lazy.Pattern, order func()) {
	d.order = order
	for _, run := range d.outside() {
		kept := d.noteLines(run, records)
		if slices.ContainsFunc(kept, func(l line) bool { return l.level == 0 && l.text != "" && !ruleLine.MatchString(l.text) }) {
			d.notes = append(d.notes, d.joined(kept))
		}
		if open := slices.IndexFunc(kept, func(l line) bool { return hasBox(&l) && !l.box().ticked() }); open >= 0 {
			d.warn(kept[open].number, "boxes outside the tasks are notes, and are not run or ticked: %s", textfile.Clip(kept[open].text, 60))
		}
	}
	d.addChecks()
	if slices.ContainsFunc(d.items, func(it *item) bool { return commitStep.MatchString(it.Details) }) {
		d.notes = append(d.notes, commitNote)
	}
}

func (d *document) noteLines(run []line, records *lazy.Pattern) (kept []line) {
	for i := 0; i < len(run); i++ {
		l := &run[i]
		isRecord := records != nil && records.MatchString(l.text)
		switch {
		case l.level > 1 && (isRecord || handOverHeading.MatchString(l.text)):
			i += len(d.under(l))
		case l.hidden:
			kept = append(kept, *l)
		case isRecord && strings.HasPrefix(strings.TrimLeft(l.text, "*"), "Status"):
		case handOver.MatchString(l.text):
			// A quotation may be wrapped.
			for l.text[0] == '>' && i+1 < len(run) && strings.HasPrefix(run[i+1].text, "> ") && !strings.HasPrefix(run[i+1].text, "> **") {
				i++
			}
		default:
			kept = append(kept, *l)
		}
	}
	return kept
}

// joined is written for lines that may have gaps between them.
func (d *document) joined(lines []line) string {
	var pieces []string
	for start, end := 0, 1; end <= len(lines); end++ {
		if end == len(lines) || lines[end].number != lines[end-1].number+1 {
			pieces, start = append(pieces, d.written(lines[start:end])), end
		}
	}
	return strings.Join(slices.DeleteFunc(pieces, func(piece string) bool { return piece == "" }), "\n\n")
}
