package view

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/internal/textfile"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Answers returns what agents said, in task order.
func Answers(o *result.Outcome) string {
	const longest = 64 << 10
	var text strings.Builder
	for i := range o.Run.Tasks {
		node, record := &o.Run.Plan.Nodes[i], &o.Run.Tasks[i]
		if record.Status != state.Completed || !o.Run.Plan.HasResult(i) || !state.IsAnswer(record.Output) {
			continue
		}
		fmt.Fprintf(&text, "── %s: %s\n%s\n\n", Visible(node.ID), headline(&node.Task, 70), strings.TrimSpace(Plain(output(o, i, longest))))
	}
	return text.String()
}

// output returns a task's result, or a pointer to it if it cannot be read.
func output(o *result.Outcome, i, size int) string {
	record := &o.Run.Tasks[i]
	if record.Output == "" {
		return ""
	}
	text, err := state.Excerpt(filepath.Join(o.Dir, record.Output), size, logPath(o, i))
	if err != nil {
		return "[" + err.Error() + "]"
	}
	return text
}

func logPath(o *result.Outcome, i int) string {
	attempts := o.Run.Tasks[o.Run.Doer(i)].Attempts
	if len(attempts) == 0 {
		return ""
	}
	return filepath.Join(o.Dir, state.LogName(attempts[len(attempts)-1]))
}

// detailOf says what there is to know of a task beyond its status.
func detailOf(record *state.Record) string {
	var details []string
	if record.Reason != "" {
		details = append(details, record.Reason)
	}
	if record.Fallback != "" {
		details = append(details, "handed to "+record.Fallback+" at a usage limit")
	}
	if c := record.Conversation; c != nil && c.Remark != "" {
		details = append(details, "started afresh: "+c.Remark)
	}
	switch change := record.Change; {
	case change == nil:
	case len(change.Files) == 0:
	case change.Landed:
		details = append(details, "changed "+list(change.Files, 4))
	case record.Status == state.Running || change.Held:
	case change.Ref != "":
		details = append(details, "its work is kept in "+change.Ref)
	case change.KeptIn == "":
		details = append(details, "its work is kept, and detoks diff shows it")
	}
	if change := record.Change; change != nil && len(change.LeftOut) > 0 {
		details = append(details, list(change.LeftOut, 2)+" did not land, and is kept in "+change.LeftOutPlace())
	}
	if change := record.Change; change != nil && change.Landed && len(change.NotRemoved) > 0 {
		details = append(details, "you still have "+list(change.NotRemoved, 2)+", which git ignores and the task removed from its copy")
	}
	if change := record.Change; change != nil && len(change.Removed) > 0 {
		details = append(details, "it removed "+list(change.Removed, 2)+", which git ignores and "+change.KeptIn+" still has")
	}
	if change := record.Change; change != nil && len(change.GitSettings) > 0 {
		details = append(details, "its change to "+list(change.GitSettings, 2)+" did not land")
	}
	return strings.Join(details, "; ")
}

// Summary says how a run stands. What needs the user comes last, where they will see it.
func Summary(o *result.Outcome, hints Hints, everyTask bool) string {
	var text strings.Builder
	run, columns := o.Run, idWidth(o.Run.Plan)
	counts, listed := map[state.Status]int{}, 0
	var taskTime time.Duration
	for i := range run.Tasks {
		node, record := &run.Plan.Nodes[i], &run.Tasks[i]
		taskTime += record.Took
		if node.Join {
			continue
		}
		if isSpare(node, record) {
			continue
		}
		counts[shownStatus(run, i)]++
		routine := record.Status == state.Completed || record.Status == state.Unneeded || record.Status == state.Pending || record.Status == state.Skipped
		if !everyTask && (node.Done || len(run.Tasks) > mostListed && (routine || listed >= mostListed)) {
			continue
		}
		listed++
		text.WriteString(taskLine(run, i, columns))
		if c := record.Conversation; everyTask && c != nil && c.Open != "" {
			fmt.Fprintf(&text, "%*s  its conversation: %s\n", columns, "", Visible(c.Open))
		}
	}
	text.WriteString(attention(o))

	fmt.Fprintf(&text, "\nRun %s %s: %s\n", run.ID, standing(run), tally(counts))
	if files := landed(run); len(files) > 0 && !run.Undone {
		fmt.Fprintf(&text, "Landed: %s\n", list(files, 6))
	}
	if run.Unverified != "" {
		fmt.Fprintf(&text, "Unverified: some changes never saw each other, and %s\n", oneLine(run.Unverified, 200))
	}
	fmt.Fprintf(&text, "%s wall time for %s of task time", duration(wallTime(run)), duration(taskTime))
	if run.Usage.Calls > 0 {
		text.WriteString("; " + run.Usage.String())
	}
	text.WriteString("\n")
	for _, step := range nextSteps(o, hints) {
		fmt.Fprintf(&text, "Next: %s\n", Visible(step))
	}
	return strings.TrimLeft(text.String(), "\n")
}

// repaired is how a tally counts a check that passed after its repair.
const repaired state.Status = "repaired"

func shownStatus(run *state.Run, i int) state.Status {
	if run.Repaired(i) {
		return repaired
	}
	return run.Tasks[i].Status
}

// isSpare is true of a repair that is shown only if it runs, and has not been needed.
func isSpare(node *taskgraph.Node, record *state.Record) bool {
	return node.IsSpare && len(record.Attempts) == 0 && record.Status != state.Waiting
}

func tally(counts map[state.Status]int) string {
	var parts []string
	for _, status := range []state.Status{state.Completed, repaired, state.Failed, state.Skipped, state.Unneeded, state.Waiting, state.Interrupted, state.Running, state.Pending} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprint(counts[status], " ", status))
		}
	}
	return strings.Join(parts, ", ")
}

func landed(run *state.Run) []string {
	files := slices.Clone(run.LandedBefore)
	for _, record := range run.Tasks {
		if record.Change != nil && record.Change.Landed {
			files = append(files, record.Change.Files...)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

func wallTime(run *state.Run) time.Duration { return run.ElapsedAt(time.Now()) }

func standing(run *state.Run) string {
	text := string(run.Status)
	if run.Reason != "" {
		text += " (" + Visible(run.Reason) + ")"
	}
	if run.Undone {
		text += " and undone"
	}
	return text
}

func taskLine(run *state.Run, i, columns int) string {
	node, record := &run.Plan.Nodes[i], &run.Tasks[i]
	took := ""
	if record.Status == state.Running && record.Ended.IsZero() {
		took = duration(time.Since(record.Started))
	} else if len(record.Attempts) > 0 {
		took = duration(record.Took)
	}
	detail := detailOf(record)
	if run.Repaired(i) {
		detail += "; passed after repair"
	}
	if record.Decision != nil && record.Decision.Approved {
		detail += "; approved"
	} else if record.Decision != nil {
		detail += "; rejected"
	}
	if detail != "" {
		detail = "  (" + oneLine(strings.TrimPrefix(detail, "; "), 300) + ")"
	}
	before := fmt.Sprintf("%s  %-11s %6s  ", pad(Visible(node.ID), columns), record.Status, took)
	return before + label(node, roomBeside(before+detail)) + detail + "\n"
}

// attention shows each waiting task exactly, and each failure with the end of its log.
func attention(o *result.Outcome) string {
	const mostShown = 3
	var text strings.Builder
	var failed, waiting []int
	for i := range o.Run.Tasks {
		if o.Run.Unrepaired(i) {
			failed = append(failed, i)
		} else if isUnanswered(o.Run, i) {
			waiting = append(waiting, i)
		}
	}
	for _, i := range waiting[:min(len(waiting), mostListed)] {
		q := executor.QuestionOf(o.Run, i)
		text.WriteString(question(q) + allowLine(q))
	}
	shown := failed[:min(len(failed), mostShown)]
	for _, i := range shown {
		fmt.Fprintf(&text, "\n%s failed: %s\n", Visible(o.Run.Plan.Nodes[i].ID), Visible(o.Run.Tasks[i].Reason))
		for _, line := range lastLines(logPath(o, i), 12/len(shown)) {
			fmt.Fprintf(&text, "  | %s\n", line)
		}
	}
	return text.String()
}

func lastLines(path string, most int) []string {
	const window, longest = 16 << 10, 200
	text, _ := state.Excerpt(path, 2*window, path)
	lines := strings.FieldsFunc(Plain(text[max(0, len(text)-window):]), func(r rune) bool { return r == '\n' })
	lines = lines[max(0, len(lines)-most):]
	for n, line := range lines {
		lines[n] = textfile.Clip(line, longest)
	}
	return lines
}

// Runs lists runs, newest first.
func Runs(runs []state.Summary) string {
	var text strings.Builder
	for _, run := range runs {
		fmt.Fprintf(&text, "%s  %-11s  %9s  %s\n", run.ID, run.Status, count(run.Tasks, "task"), oneLine(cmp.Or(run.Title, "-"), 60))
	}
	return text.String()
}
