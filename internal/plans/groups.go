package plans

import (
	"slices"
	"strings"

	"github.com/detoks/detoks/compiler"
	"github.com/detoks/detoks/taskgraph"
)

// endsWithAPerson reports whether a group ends in a manual task, where others only gather their parts.
func (it *item) endsWithAPerson() bool { return it.manual && !it.done && len(it.children) > 0 }

// passDown gives an item what its heading and the titles of its groups say of it. Its parent has had its turn.
func (it *item) passDown() {
	it.risky, it.byHand = it.task.Approval && it.isJoin(), it.isJoin() && isManualWork(it.Title)
	if it.parent != nil {
		it.risky, it.byHand = it.risky || it.parent.risky, it.byHand || it.parent.byHand
	}
	if it.isJoin() {
		return
	}
	if it.task.Type == taskgraph.Execute || it.task.Run != "" && it.task.Type != taskgraph.Validate {
		it.gated = it.gated || it.risky || it.heading.isRisky()
	}
	it.manual = it.manual || it.byHand && it.task.Type != taskgraph.Create && it.task.Type != taskgraph.Modify
}

func (h *heading) isRisky() bool {
	if h == nil {
		return false
	}
	if h.gates == nil {
		task, _ := compiler.Item{Title: strings.TrimLeft(h.text, "#0123456789. ")}.Task(nil)
		h.gates = &task.Approval
	}
	return *h.gates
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
