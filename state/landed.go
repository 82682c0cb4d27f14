package state

import (
	"slices"

	"github.com/detoks/detoks/taskgraph"
)

// This file keeps account of all that a run has landed. A change stays in the files when its task runs again or leaves the plan.

// Landed is a change that has landed, and has not been undone.
type Landed struct {
	*Change
	// Task is the task as it was then, and HadCheck is set if it had a check of its own.
	Task     *taskgraph.Task
	HadCheck bool
	// After is the latest attempt that had begun then.
	After int
}

// noteLanding is called when a change of node i has landed.
func (r *Run) noteLanding(i int) {
	record := &r.Tasks[i]
	record.LandedAfter = r.Attempts
	isKnown := func(l Landed) bool { return l.Name() != "" && l.Name() == record.Change.Name() }
	// An older list may be shared with a copy of the record.
	record.landed = slices.DeleteFunc(slices.Clone(record.landed), isKnown)
	if len(record.Change.Files) > 0 {
		record.landed = append(record.landed, r.latestLanded(i))
	}
}

func (r *Run) latestLanded(i int) Landed {
	node, record := &r.Plan.Nodes[i], &r.Tasks[i]
	// The task is copied, so that it does not keep the whole plan in memory.
	return Landed{Change: record.Change, Task: new(node.Task), HadCheck: r.Plan.Nodes[node.Group.First].Check != "", After: record.LandedAfter}
}

// Landed returns what node i has landed in all its attempts, oldest first.
// That of a fan-out's own node is from the items that a resume has dropped.
func (r *Run) Landed(i int) []Landed {
	record := &r.Tasks[i]
	change := record.Change
	if r.Undone {
		return nil
	}
	// A cluster's report has the records without the events that made them.
	if len(record.landed) == 0 && change != nil && change.Landed && len(change.Files) > 0 {
		return []Landed{r.latestLanded(i)}
	}
	return record.landed
}

// AllLanded returns what the run's tasks have landed, and then what those have that are no longer in its plan.
func (r *Run) AllLanded() (all []Landed) {
	for i := range r.Tasks {
		all = append(all, r.Landed(i)...)
	}
	return append(all, r.Dropped...)
}

// drop accounts for what a task has landed, when the next plan and its records have no place for it.
func (r *Run) drop(i int, next *taskgraph.Plan, records []Record) {
	node, task := &r.Plan.Nodes[i], &r.Tasks[i]
	at, isKnown := next.Index(node.ItemOf)
	if !isKnown || !node.IsItem() {
		r.Dropped = append(r.Dropped, task.landed...)
		return
	}
	fanOut := &records[at]
	fanOut.formerAttempts, fanOut.landed = append(fanOut.formerAttempts, task.Attempts...), append(fanOut.landed, task.landed...)
}
