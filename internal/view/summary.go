package view

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/internal/textfile"
	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Answers returns what agents said, in task order. A fan-out's are left to the tasks that come after it, if there are any.
func Answers(o *result.Outcome) string {
	const longest = 64 << 10
	var text strings.Builder
	plan := foldPlan(o.Run.Plan)
	isLast := func(i int) bool {
		return !slices.ContainsFunc(plan.Nodes[i].Dependents, func(next int) bool { return !plan.Nodes[next].Closing })
	}
	answer := func(i int) {
		node, record := &plan.Nodes[i], &o.Run.Tasks[i]
		isCommandsList := node.Lists && node.Run != ""
		if record.Status != state.Completed || !plan.HasResult(i) || !state.IsAnswer(record.Output) || isCommandsList {
			return
		}
		title, said := headline(&node.Task, 70), strings.TrimSpace(Plain(output(o, i, longest)))
		if node.IsItem() {
			title = itemText(&node.Task, 70)
		}
		if said != "" || !node.Lists {
			fmt.Fprintf(&text, "── %s: %s\n%s\n\n", Visible(node.ID), title, said)
		}
	}
	for i := range plan.Nodes {
		switch node := &plan.Nodes[i]; {
		case isFanOut(node) && isLast(i):
			for _, item := range plan.FanOutAt(i).Items {
				answer(item)
			}
		case hasLine(node):
			answer(i)
		}
	}
	return text.String()
}

// output returns a task's result, or a pointer to it if it cannot be read. The list that is stored for a fan-out is no part of it.
func output(o *result.Outcome, i, size int) string {
	node, record := &o.Run.Plan.Nodes[i], &o.Run.Tasks[i]
	if record.Output == "" {
		return ""
	}
	path, log := filepath.Join(o.Dir, record.Output), logPath(o, i)
	endsWithList := (node.Lists || node.IsFinder()) && state.IsAnswer(record.Output)
	var text string
	var err error
	switch {
	case !endsWithList:
		text, err = state.Excerpt(path, size, log)
	case node.Run != "":
		text, _ = state.Excerpt(log, size, log) // a command that prints nothing has no log
	default:
		var whole []byte
		whole, err = os.ReadFile(path)
		text = state.Shorten(executor.WithoutItems(string(whole)), size, log)
	}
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
	return strings.Join(append(details, notLanded(record.Change)...), "; ")
}

// notLanded says what became of the parts of a change that git does not track.
func notLanded(change *state.Change) (details []string) {
	if change == nil {
		return nil
	}
	if len(change.LeftOut) > 0 {
		details = append(details, list(change.LeftOut, 2)+" was not merged, and is kept in "+change.LeftOutPlace())
	}
	if change.Landed && len(change.NotRemoved) > 0 {
		details = append(details, "you still have "+list(change.NotRemoved, 2)+", which git ignores and the task removed from its copy")
	}
	if len(change.Removed) > 0 {
		details = append(details, "it removed "+list(change.Removed, 2)+", which git ignores and "+change.KeptIn+" still has")
	}
	if len(change.GitSettings) > 0 {
		details = append(details, "its change to "+list(change.GitSettings, 2)+" was not applied to your repository")
	}
	return details
}

// Summary says how a run stands. What needs the user comes last, where they will see it.
func Summary(o *result.Outcome, hints Hints, everyTask bool) string {
	var text strings.Builder
	run, folded, columns := o.Run, foldRun(o.Run), idWidth(o.Run.Plan)
	isAbridged, listed := len(folded.Plan.Order) > mostListed, 0
	var taskTime time.Duration
	for i := range run.Tasks {
		node, record := &folded.Plan.Nodes[i], &folded.Tasks[i]
		taskTime += run.Tasks[i].Took
		if !hasLine(node) || isSpare(node, record) {
			continue
		}
		isRoutine := !slices.Contains(noteworthy, record.Status) && !isFanOut(node)
		if !everyTask && (node.Done || isAbridged && (isRoutine || listed >= mostListed)) {
			continue
		}
		listed++
		text.WriteString(taskLine(folded, i, columns))
		if everyTask {
			text.WriteString(conversationLine(record, columns))
		}
		if f := run.Plan.FanOutAt(i); f != nil {
			text.WriteString(itemsOf(run, f).lines(columns, hints))
		}
	}
	text.WriteString(startingOver(o, hints) + attention(o, hints))

	fmt.Fprintf(&text, "\nRun %s %s: %s\n", run.ID, standing(run), tally(totals(run, nil)))
	if files := landed(run); len(files) > 0 {
		fmt.Fprintf(&text, "Landed: %s\n", list(files, 6))
	}
	for _, doubt := range doubts(run) {
		fmt.Fprintf(&text, "Unverified: %s\n", doubt)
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

func conversationLine(record *state.Record, columns int) string {
	if c := record.Conversation; c != nil && c.Open != "" {
		return fmt.Sprintf("%*s  its conversation: %s\n", columns, "", Visible(c.Open))
	}
	return ""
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

// statuses is in the order of a tally. Only an item is ever shown as paused.
var statuses = []state.Status{
	state.Completed, repaired, state.Failed, state.Skipped, state.Unneeded, state.Waiting, state.Interrupted, state.Running, state.Paused, state.Pending,
}

func tally(counts map[state.Status]int) string {
	var parts []string
	for _, status := range statuses {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprint(counts[status], " ", status))
		}
	}
	return strings.Join(parts, ", ")
}

func landed(run *state.Run) (files []string) {
	for _, change := range run.AllLanded() {
		files = append(files, change.Files...)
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
	if record.Status == state.Running && record.Ended.IsZero() && !record.Started.IsZero() {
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
func attention(o *result.Outcome, hints Hints) string {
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
	waitingItems := map[string]int{}
	waiting = slices.DeleteFunc(waiting, func(i int) bool {
		of := o.Run.Plan.Nodes[i].ItemOf
		waitingItems[of]++
		return of != "" && waitingItems[of] > mostNamed
	})
	for _, i := range waiting[:min(len(waiting), mostListed)] {
		q := executor.QuestionOf(o.Run, i)
		text.WriteString(question(q) + allowLine(q))
	}
	for _, f := range o.Run.Plan.FanOuts {
		if more := waitingItems[f.Task.ID] - mostNamed; more > 0 {
			text.WriteString(Visible(fmt.Sprintf("\n%s has %d more waiting; %s lists them\n", f.Task.ID, more, hints.Command("status", shell.Quote(f.Task.ID)))))
		}
	}
	shown := failed[:min(len(failed), mostShown)]
	for _, i := range shown {
		fmt.Fprintf(&text, "\n%s failed: %s\n", nameOf(&o.Run.Plan.Nodes[i].Task), Visible(o.Run.Tasks[i].Reason))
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
