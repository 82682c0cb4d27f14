package executor

import (
	"slices"
	"strings"
	"unicode"

	"github.com/detoks/detoks/state"
)

// This file has what commits are made from: an agent's summary, and the files that a run has changed.

// summaryOf returns one line on an attempt's whole change. Unless the agent did more, that of the work it went on from stands.
func summaryOf(a *Attempt, result Result) string {
	const longest = 300
	isGap := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	// Hidden before it is cut, since half a secret is not recognised.
	line := []rune(strings.Join(strings.FieldsFunc(a.Secrets.Hide(result.Summary), isGap), " "))
	switch {
	case result.Outcome == Done && len(line) > longest:
		return string(line[:longest-1]) + "…"
	case result.Outcome == Done && len(line) > 0:
		return string(line)
	case a.From != nil:
		return a.From.Summary
	}
	return ""
}

// ChangedFiles returns the files of a run's changes that are in place, from the top of the repository.
func ChangedFiles(run *state.Run) (files []string) {
	if run.Undone {
		return nil
	}
	for i := range run.Tasks {
		if record := &run.Tasks[i]; record.Change != nil && record.Change.Landed && !record.Undone {
			files = append(files, record.Change.Files...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(files)))
}
