package plans

import (
	"slices"

	"github.com/detoks/detoks/taskgraph"
)

// endsWithAPerson reports whether a group ends in a manual task, where others only gather their parts.
func (it *item) endsWithAPerson() bool { return it.manual && !it.done && len(it.children) > 0 }

// passDown gives a task what the titles of its groups say of it.
func (it *item) passDown() {
	for group := it.parent; group != nil; group = group.parent {
		acts := it.task.Type == taskgraph.Execute || it.task.Run != ""
		it.gated = it.gated || group.task.Approval && acts
		it.manual = it.manual || isManualWork(group.Title) && !making.MatchString(it.Title)
	}
}

// closeGroups makes each group wait for its parts.
func (o *Outline) closeGroups() {
	// lastOf holds the groups that end with a person, by their last task.
	lastOf := map[*item][]*item{}
	for _, group := range slices.Backward(o.items) {
		for _, child := range group.children {
			o.wait(group, child, group.line, "it is part of "+group.ID)
		}
		// With all of its parts put off, nothing of it would have been done.
		if len(group.children) > 0 && !group.done && !slices.ContainsFunc(group.children, func(child *item) bool { return child.done || !child.optional }) {
			group.optional = true
		}
		if work := group.work(); group.endsWithAPerson() && o.Format != Taskmaster {
			lastOf[work[len(work)-1]] = append(lastOf[work[len(work)-1]], group)
		}
	}
	for _, it := range o.items {
		for _, n := range it.needs {
			for _, group := range lastOf[n.on] {
				if !it.isWithin(group) {
					o.wait(it, group, group.line, group.ID+" is for a person")
				}
			}
		}
	}
}
