package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// This file says in a pull request's body what a run has changed, and which tasks changed nothing.

const (
	fromEarlierAttempt = ", in an earlier attempt"
	fromDroppedTask    = ", before it was taken out of the run"
)

// changes covers all that has landed, also for a task that has since been run again, marked as done or taken out.
func (r pullRequest) changes() (entries []string) {
	for i := range r.run.Tasks {
		if f := r.run.Plan.FanOutAt(i); f != nil {
			entries = append(entries, r.changesOfItems(f)...)
		} else if !isMember(&r.run.Plan.Nodes[i]) {
			for _, line := range r.changeLines(i) {
				entries = append(entries, "- "+line+"\n")
			}
		}
	}
	for _, dropped := range r.run.Dropped {
		entries = append(entries, "- "+r.changeLine(r.name(dropped.Task), dropped)+fromDroppedTask+"\n")
	}
	return entries
}

func (r pullRequest) changesOfItems(f *taskgraph.FanOut) (entries []string) {
	var lines, files []string
	hasItem := map[string]bool{}
	for _, i := range f.Members {
		for _, item := range r.run.Plan.Nodes[i].Items {
			hasItem[item] = true
		}
	}
	// These come first, since the tally does not show them.
	for _, former := range r.run.Landed(f.Node) {
		when := fromEarlierAttempt
		if slices.ContainsFunc(former.Task.Items, func(item string) bool { return !hasItem[item] }) {
			when = fromDroppedTask
		}
		lines, files = append(lines, r.changeLine(r.name(former.Task), former)+when), append(files, former.Files...)
	}
	for _, i := range f.Members {
		lines = append(lines, r.changeLines(i)...)
		for _, landed := range r.run.Landed(i) {
			files = append(files, landed.Files...)
		}
	}
	if len(files) == 0 {
		return nil
	}
	changed := count(len(taskgraph.Distinct(files)), "file")
	return []string{fmt.Sprintf("- %s: %s (%s; changed %s)\n", r.name(f.Task), r.described(f.Task), itemsOf(r.run, f).tally(), changed) + r.nested(lines)}
}

func (r pullRequest) changeLines(i int) (lines []string) {
	for _, landed := range r.run.Landed(i) {
		line := r.changeLine(r.code(r.run.Plan.Nodes[i].ID), landed)
		if landed.Change != r.run.Tasks[i].Change {
			line += fromEarlierAttempt
		}
		lines = append(lines, line)
	}
	return lines
}

func (r pullRequest) changeLine(name string, landed state.Landed) string {
	line := fmt.Sprintf("%s: %s (%s)", name, cmp.Or(r.prose(landed.Summary), r.described(landed.Task)), r.codes(landed.Files, 4))
	if landed.Branch != "" {
		line += ", on the branch " + r.code(landed.Branch)
	}
	return line
}

// noChange names a task, or the items of a fan-out, that could have edited and completed without doing so.
func (r pullRequest) noChange(i int) string {
	task, f := &r.folded.Plan.Nodes[i].Task, r.run.Plan.FanOutAt(i)
	why := func(i int) string {
		if reason := strings.TrimLeft(strings.TrimPrefix(r.run.Tasks[r.run.Doer(i)].Reason, "no change"), ": "); reason != "" {
			return ": " + r.prose(reason)
		}
		return ""
	}
	if f == nil && changedNothing(r.run, i) {
		return fmt.Sprintf("- %s: %s%s\n", r.name(task), r.described(task), why(i))
	} else if f == nil {
		return ""
	}
	var lines []string
	for _, item := range itemsOf(r.run, f).unchanged() {
		lines = append(lines, r.name(&r.run.Plan.Nodes[item].Task)+why(item))
	}
	if len(lines) == 0 {
		return ""
	}
	return fmt.Sprintf("- %s: %s, for %d of %d\n", r.name(task), r.described(task), len(lines), len(f.Items)) + r.nested(lines)
}

// changedNothing is true of an editor that has completed, and has landed nothing in any attempt.
func changedNothing(run *state.Run, i int) bool {
	record, first := &run.Tasks[i], &run.Plan.Nodes[run.Plan.Nodes[i].Group.First]
	isEditor := first.NeedsAgent() && first.Access == taskgraph.EditAccess
	hasChanged := record.Change != nil && len(record.Change.Files) > 0 || len(run.Landed(i)) > 0
	return isEditor && run.Plan.HasResult(i) && record.Status == state.Completed && !hasChanged
}
