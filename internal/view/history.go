package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Decided confirms an answer, with exactly what it was for.
func Decided(run *state.Run, i int, approved bool, next string) string {
	verb, task := "Rejected", &run.Plan.Nodes[i].Task
	if approved {
		verb = "Approved"
	}
	name, what := nameOf(task), subject(executor.QuestionOf(run, i))
	if f := run.Plan.FanOutOf(i); f != nil && !task.IsItem() {
		name, what = name+", which has "+amount(run.Plan, f), exactly(f.Task)
	}
	text := fmt.Sprintf("%s %s:\n%s\n", verb, name, indent(what, "    "))
	if run.Status != state.Running {
		text += "Next: " + next + "\n"
	}
	return text
}

// Undone reports an undo. saved holds the places of the files that it replaced.
func Undone(saved []string) string {
	if len(saved) == 0 {
		return "Undone.\n"
	}
	return "Undone. The files as they were a moment ago are saved in " + Visible(strings.Join(saved, " and ")) + "\n"
}

// UndoPlan lists what the undo of a run, or of one task of it, would change.
func UndoPlan(run *state.Run, task string, changes []result.FileChange) string {
	var text strings.Builder
	what := "run " + run.ID
	if task != "" {
		what = Visible(task) + " of " + what
	}
	fmt.Fprintf(&text, "Undoing %s changes %s:\n", what, count(len(changes), "file"))
	for _, change := range changes {
		fmt.Fprintf(&text, "  %-8s %s\n", change.Action, strings.ReplaceAll(Visible(change.Path), "\n", `\n`))
	}
	if slices.ContainsFunc(run.Plan.Nodes, func(n taskgraph.Node) bool {
		return n.Type == taskgraph.Execute || commandOf(&n) != "" && n.Type != taskgraph.Validate
	}) {
		text.WriteString("This does not undo what the run's commands did to ignored files, to git or outside the project.\n")
	}
	return text.String()
}

// AtStake says what removing a run would lose.
func AtStake(c result.Cleaning) string {
	if len(c.Unlanded) == 0 {
		return fmt.Sprintf("Run %s is paused.\n", c.RunID)
	}
	return fmt.Sprintf("Run %s holds work that was never merged into your files:\n%s\n", c.RunID, indent(strings.Join(c.Unlanded, "\n"), "  "))
}

// Cleaned sums up a clean.
func Cleaned(cleanings []result.Cleaning, keep int) string {
	var kept strings.Builder
	removed := 0
	for _, c := range cleanings {
		if c.Removed {
			removed++
		} else {
			kept.WriteString(AtStake(c))
		}
	}
	text := "Removed " + count(removed, "run")
	if keep > 0 {
		text += fmt.Sprintf(", and kept the newest %d (--keep 0 removes all)", keep)
	}
	text += ".\n" + kept.String()
	if kept.Len() > 0 {
		text += "Those were kept; detoks clean --yes removes them.\n"
	}
	return text
}
