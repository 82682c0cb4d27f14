package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// GitHub takes 65,536 characters for a pull request's body. The request, with its fences, and five sections stay below that in bytes.
const (
	longestRequest = 6000
	longestSection = 8800
)

// pullRequest has a run both as it is and folded.
type pullRequest struct {
	markdown
	outcome     *result.Outcome
	run, folded *state.Run
	// runs is how many runs share the body's length.
	runs int
}

// Markdown describes runs, given oldest first, for a pull request's body.
// root is the project's folder, and local holds other folders of this machine.
func Markdown(outcomes []*result.Outcome, secrets *state.Secrets, root string, local []string) string {
	const mostRuns = 10
	var parts []string
	if left := len(outcomes) - mostRuns; left > 0 {
		parts, outcomes = []string{"This leaves out the first " + count(left, "run") + " on the branch.\n"}, outcomes[left:]
	}
	for n, o := range outcomes {
		text := pullRequest{newMarkdown(secrets, root, local), o, o.Run, foldRun(o.Run), len(outcomes)}.text()
		if len(outcomes) > 1 {
			text = fmt.Sprintf("# Run %d of %d\n\n%s", n+1, len(outcomes), text)
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, "\n")
}

func (r pullRequest) text() string {
	text := r.request() + r.section("What changed", r.changes(), "No change was merged.") +
		r.section("Ended with no change", r.entries(r.noChange), "") +
		r.section("Checks that passed", r.entries(r.passedCheck), "None.") +
		r.section("Not done", r.entries(r.shortfall), "") + r.section("Not verified", r.unverified(), "")
	cost := "no agent was called"
	if r.run.Usage.Calls > 0 {
		cost = r.run.Usage.String()
	}
	ended := string(r.run.Status)
	if r.run.Reason != "" {
		ended += " (" + r.prose(r.run.Reason) + ")"
	}
	if r.run.Undone {
		ended += " and was undone"
	}
	return text + fmt.Sprintf("---\n\ndetoks run %s %s: %s. It took %s; %s.\n", r.code(r.run.ID), ended, tally(totals(r.run, nil)), duration(wallTime(r.run)), cost)
}

// section has as many entries as fit. With none it says ifEmpty, or is left out.
func (r pullRequest) section(heading string, entries []string, ifEmpty string) string {
	if len(entries) == 0 && ifEmpty == "" {
		return ""
	} else if len(entries) == 0 {
		entries = []string{ifEmpty + "\n"}
	}
	text := "## " + heading + "\n\n"
	for n, entry := range entries {
		if len(text)+len(entry) > longestSection/r.runs {
			return text + fmt.Sprintf("- and %d more\n\n", len(entries)-n)
		}
		text += entry
	}
	return text + "\n"
}

// entries asks about each task that has a line, and keeps what is said.
func (r pullRequest) entries(about func(i int) string) (entries []string) {
	for i := range r.folded.Tasks {
		node := &r.folded.Plan.Nodes[i]
		if !hasLine(node) || node.Done || isSpare(node, &r.run.Tasks[i]) {
			continue
		}
		if entry := about(i); entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

func (r pullRequest) request() string {
	request := r.run.Plan.Graph.Request
	if request == "" {
		request = strings.Join(r.entries(func(i int) string {
			node := &r.folded.Plan.Nodes[i]
			if !r.run.Plan.HasResult(i) || node.Replaces != taskgraph.None || node.Closing || node.IsSpare {
				return ""
			}
			return node.ID + ": " + r.title(node.Task)
		}), "\n")
	}
	return "## What was asked\n\n" + r.block(request, longestRequest/r.runs) + "\n"
}

func (r pullRequest) title(task taskgraph.Task) string {
	task.Text, task.Run = r.public(task.Text), r.public(task.Run)
	return headline(&task, longestPhrase)
}

// described is the title as Markdown.
func (r pullRequest) described(task *taskgraph.Task) string {
	if task.Run != "" && (task.Text == "" || task.Text == task.Run) {
		return r.code(task.Run)
	}
	return r.prose(r.title(*task))
}

func (r pullRequest) name(task *taskgraph.Task) string {
	if task.IsItem() {
		return r.code(task.ID) + " (" + r.code(strings.Join(task.Items, ", ")) + ")"
	}
	return r.code(task.ID)
}

// codes lists the first of some names.
func (r pullRequest) codes(names []string, most int) string {
	shown := make([]string, len(names))
	for n, name := range names[:min(len(names), most)] {
		shown[n] = r.code(name)
	}
	return list(shown, most)
}

// nested lists the first of some items under their fan-out, in half a section at most.
func (r pullRequest) nested(lines []string) (text string) {
	for n, line := range lines {
		line = "  - " + line + "\n"
		if n == mostNamed || len(text)+len(line) > longestSection/r.runs/2 {
			return text + fmt.Sprintf("  - and %d more\n", len(lines)-n)
		}
		text += line
	}
	return text
}

// ownCheck returns the check that a task's result has passed, if it has one.
func (r pullRequest) ownCheck(i int) string {
	if r.run.Tasks[i].Status != state.Completed || !r.run.Plan.HasResult(i) {
		return ""
	}
	return r.run.Plan.Nodes[r.run.Plan.Nodes[i].Group.First].Check
}

// isPassedCheck is true of a task that is itself a check, and has run and passed.
func (r pullRequest) isPassedCheck(i int) bool {
	node, record := &r.run.Plan.Nodes[i], &r.run.Tasks[i]
	return node.Type == taskgraph.Validate && record.Status == state.Completed && (len(record.Attempts) > 0 || node.Manual)
}

func (r pullRequest) passedCheck(i int) string {
	node, f := &r.folded.Plan.Nodes[i], r.run.Plan.FanOutAt(i)
	var checks []string
	passed, remark := 0, ""
	if f != nil {
		counts := itemsOf(r.run, f).counts()
		passed = counts[state.Completed] + counts[repaired]
		remark = fmt.Sprintf(", for %d of %d", passed, len(f.Items))
	} else if node.Replaces != taskgraph.None {
		remark = ", after a repair"
	}
	switch isCheck := r.isPassedCheck(i) || passed > 0 && node.Type == taskgraph.Validate; {
	case isCheck && node.Run != "":
		checks = append(checks, r.code(node.Run))
	case isCheck && node.Manual:
		checks = append(checks, r.described(&node.Task)+" (by a person)")
	case isCheck:
		checks = append(checks, r.described(&node.Task)+" (by an agent)")
	}
	if check := r.ownCheck(i); check != "" {
		checks = append(checks, r.code(check))
	} else if passed > 0 && node.Check != "" {
		checks = append(checks, r.code(node.Check))
	}
	if len(checks) == 0 {
		return ""
	}
	return fmt.Sprintf("- %s: %s%s\n", r.name(&node.Task), strings.Join(checks, " and "), remark)
}

func (r pullRequest) shortfall(i int) string {
	status, f := shownStatus(r.folded, i), r.run.Plan.FanOutAt(i)
	// Of a reviewed task's steps, only one that stands in the way is worth a line.
	isIdleStep := !r.run.Plan.HasResult(i) && !slices.Contains(noteworthy, status)
	if status == state.Completed || status == repaired || status == state.Unneeded || isIdleStep {
		return ""
	}
	task := &r.folded.Plan.Nodes[i].Task
	entry := fmt.Sprintf("- %s: %s: **%s**", r.name(task), r.described(task), status)
	if f == nil || itemsOf(r.run, f).obstacle() != nil {
		return entry + r.why(r.folded, i) + "\n" + r.endOfLog(i)
	}
	items := itemsOf(r.run, f)
	var lines []string
	for _, item := range slices.Concat(items.byStatus[state.Failed], items.byStatus[state.Waiting], items.byStatus[state.Skipped]) {
		lines = append(lines, r.name(&r.run.Plan.Nodes[item].Task)+": "+string(r.run.Tasks[item].Status)+r.why(r.run, item))
	}
	return entry + " (" + items.tally() + ")\n" + r.nested(lines)
}

func (r pullRequest) why(run *state.Run, i int) string {
	if reason := run.Tasks[i].Reason; reason != "" {
		return ": " + r.prose(reason)
	}
	return ""
}

func (r pullRequest) endOfLog(i int) string {
	const lines, size = 5, 1000
	end := lastLines(logPath(r.outcome, i), lines)
	if !r.run.Unrepaired(i) || len(end) == 0 {
		return ""
	}
	return indent(r.block(strings.Join(end, "\n"), size), "  ") + "\n"
}
