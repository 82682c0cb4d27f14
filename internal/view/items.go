package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// This file says how the items of a fan-out stand.

// mostNamed is how many items of one status get a line of their own, in a view that does not list them all.
const mostNamed = 10

type items struct {
	*taskgraph.FanOut
	run *state.Run
	// byStatus holds, for each item or batch, the node that says how it stands.
	byStatus map[state.Status][]int
}

func itemsOf(run *state.Run, f *taskgraph.FanOut) items {
	all := items{f, run, map[state.Status][]int{}}
	for _, i := range f.Items {
		node, status := itemStanding(run, i)
		all.byStatus[status] = append(all.byStatus[status], node)
	}
	return all
}

// itemStanding looks through an item's review and rechecks for the node that says how it stands.
func itemStanding(run *state.Run, i int) (node int, status state.Status) {
	if run.Repaired(i) {
		return i, repaired
	}
	for run.Tasks[i].Status == state.Failed && !run.Unrepaired(i) {
		i = run.Plan.Nodes[i].ReplacedBy
	}
	for step := run.Plan.Nodes[i].Group.First; step <= i; step++ {
		switch record := &run.Tasks[step]; {
		case executor.IsPaused(record):
			return step, state.Paused
		case slices.Contains(noteworthy, record.Status):
			return step, record.Status
		}
	}
	return i, run.Tasks[i].Status
}

// noteworthy holds the statuses for which an item is shown by itself, the most urgent first.
var noteworthy = []state.Status{state.Waiting, state.Failed, state.Running, state.Interrupted}

// inOrderOfUrgency returns a node for each item.
func (s items) inOrderOfUrgency() (nodes []int) {
	for _, status := range noteworthy {
		nodes = append(nodes, s.byStatus[status]...)
	}
	for _, status := range statuses {
		if !slices.Contains(noteworthy, status) {
			nodes = append(nodes, s.byStatus[status]...)
		}
	}
	return nodes
}

// obstacle returns the record of what keeps all the items from starting, or of the fan-out if it has none. Otherwise it is nil.
func (s items) obstacle() *state.Record {
	finder := &s.run.Tasks[s.Finder]
	switch {
	case s.Gate != taskgraph.None && slices.Contains(noteworthy, s.run.Tasks[s.Gate].Status):
		return &s.run.Tasks[s.Gate]
	case len(s.Items) > 0:
		return nil
	case s.IsLeader() && finder.Status != state.Completed && finder.Status != state.Pending:
		return finder
	}
	return &s.run.Tasks[s.Node]
}

func (s items) status() state.Status {
	if obstacle := s.obstacle(); obstacle != nil {
		return obstacle.Status
	}
	pending := len(s.byStatus[state.Pending])
	isUnderWay := s.run.Status == state.Running && pending > 0 && pending < len(s.Items)
	for _, status := range []state.Status{state.Running, state.Waiting, state.Failed, state.Interrupted, state.Paused, state.Pending, state.Skipped} {
		switch {
		case len(s.byStatus[status]) == 0:
		case status == state.Pending && isUnderWay:
			return state.Running
		default:
			return status
		}
	}
	if len(s.byStatus[state.Unneeded]) == len(s.Items) {
		return state.Unneeded
	}
	return state.Completed
}

func (s items) counts() map[state.Status]int {
	counts := map[state.Status]int{}
	for status, nodes := range s.byStatus {
		counts[status] = len(nodes)
	}
	return counts
}

// amount says how many items a fan-out has.
func amount(plan *taskgraph.Plan, f *taskgraph.FanOut) string {
	text := count(itemCount(plan, f), "item")
	if itemCount(plan, f) > len(f.Items) {
		text += " in " + count(len(f.Items), "task")
	}
	return text
}

func itemCount(plan *taskgraph.Plan, f *taskgraph.FanOut) (total int) {
	for _, i := range f.Items {
		total += len(plan.Nodes[i].Items)
	}
	return total
}

func (s items) tally() string { return amount(s.run.Plan, s.FanOut) + ": " + tally(s.counts()) }

// detail is the tally, with the first items that have failed, are waiting or have changed nothing.
func (s items) detail() string {
	if obstacle := s.obstacle(); obstacle != nil {
		return obstacle.Reason
	}
	text := s.tally()
	if len(s.byStatus[state.Paused]) > 0 {
		text += "; the first all failed, and resume runs the rest"
	}
	name := func(heading string, nodes []int) {
		const named = 3
		names := make([]string, len(nodes))
		for n, i := range nodes[:min(len(nodes), named)] {
			names[n] = nameOf(&s.run.Plan.Nodes[i].Task)
		}
		if len(names) > 0 {
			text += fmt.Sprintf("; %s: %s", heading, list(names, named))
		}
	}
	name("failed", s.byStatus[state.Failed])
	name("waiting", s.byStatus[state.Waiting])
	name("no change", s.unchanged())
	if skipped := s.byStatus[state.Skipped]; len(skipped) > 0 {
		text += fmt.Sprintf("; %s: %s", s.run.Plan.Nodes[skipped[0]].ID, s.run.Tasks[skipped[0]].Reason)
	}
	return text
}

func (s items) unchanged() []int {
	return slices.DeleteFunc(slices.Clone(s.byStatus[state.Completed]), func(i int) bool { return !changedNothing(s.run, i) })
}

// lines shows the first items of which a summary has more to say than their status, as it would show any task.
// Failures and questions are left to attention.
func (s items) lines(columns int, hints Hints) string {
	nodes := slices.DeleteFunc(s.inOrderOfUrgency(), func(i int) bool {
		record := &s.run.Tasks[i]
		isHeldUp := record.Status == state.Waiting && !isUnanswered(s.run, i)
		hasKeptWork := record.Status == state.Interrupted && record.Change != nil && len(record.Change.Files) > 0
		return !isHeldUp && !hasKeptWork && len(notLanded(record.Change)) == 0
	})
	var text strings.Builder
	for _, i := range nodes[:min(len(nodes), mostNamed)] {
		text.WriteString(taskLine(s.run, i, columns))
	}
	if more := len(nodes) - mostNamed; more > 0 {
		fmt.Fprintf(&text, "… and %d more; %s lists them\n", more, Visible(hints.Command("status", shell.Quote(s.Task.ID))))
	}
	return text.String()
}

// record sums the items up. Took is the time in which any of them was running, and Started is that long before the end.
func (s items) record() state.Record {
	sum := state.Record{Status: s.status(), Reason: s.detail()}
	var begun []*state.Record
	for _, i := range s.Members {
		record := &s.run.Tasks[i]
		sum.Usage.Add(record.Usage)
		if !record.Started.IsZero() && i != s.Finder {
			begun = append(begun, record)
		}
	}
	if len(begun) == 0 {
		return sum
	}
	slices.SortFunc(begun, func(a, b *state.Record) int { return a.Started.Compare(b.Started) })
	now, reached := time.Now(), begun[0].Started
	for _, record := range begun {
		if end := cmp.Or(record.Ended, now); end.After(reached) {
			sum.Took, reached = sum.Took+min(end.Sub(reached), end.Sub(record.Started)), end
		}
	}
	sum.Started, sum.Ended, sum.Attempts = reached.Add(-sum.Took), reached, begun[0].Attempts[:1]
	return sum
}

func itemText(task *taskgraph.Task, columns int) string {
	return oneLine(strings.Join(task.Items, ", "), columns)
}

// TaskStatus shows one task with its steps, or a fan-out with each of its items.
func TaskStatus(run *state.Run, i int) string {
	var text strings.Builder
	columns, nodes := idWidth(run.Plan), run.Plan.Steps(i)
	if f := run.Plan.FanOutAt(i); f != nil {
		text.WriteString(taskLine(foldRun(run), i, columns))
		nodes = nil
		for _, item := range f.Items {
			node, _ := itemStanding(run, item)
			nodes = append(nodes, node)
		}
	}
	for _, node := range nodes {
		text.WriteString(taskLine(run, node, columns) + conversationLine(&run.Tasks[node], columns))
	}
	return text.String()
}
