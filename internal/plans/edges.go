package plans

import (
	"fmt"
	"slices"
	"sort"

	"github.com/detoks/detoks/taskgraph"
)

func (o *Outline) wait(it, on *item, line int, why string) {
	it.needs = append(it.needs, need{on: on, why: fmt.Sprintf("%s (%s)", why, o.at(line))})
}

// guess is wait for an edge that only keeps the written order.
func (o *Outline) guess(it, on *item, line int, why string) {
	o.wait(it, on, line, why)
	it.needs[len(it.needs)-1].guessed = true
}

// waitAll orders two sets of items, through a join if that would cost width x width edges.
func (o *Outline) waitAll(items, on []*item, why func(*item) (line int, text string)) {
	const mostEdges = 64
	if len(on) == 0 {
		return
	}
	if len(items) > 1 && len(on) > 1 && len(items)*len(on) > mostEdges {
		join := &item{line: items[0].line, barrier: true}
		join.ID = "before-" + items[0].ID
		for len(o.byID[join.ID]) > 0 {
			join.ID += "_"
		}
		o.add(join)
		o.waitAll([]*item{join}, on, func(*item) (int, string) { return why(items[0]) })
		on = []*item{join}
	}
	for _, it := range items {
		line, text := why(it)
		for _, earlier := range on {
			o.wait(it, earlier, line, text)
		}
	}
}

// chain runs segments one after another.
func (o *Outline) chain(segments [][]*item, why func(it, previous *item) (line int, text string)) {
	for n, segment := range segments {
		for _, it := range segment {
			it.segment = n
		}
		if n > 0 {
			o.waitAll(segment, segments[n-1], func(it *item) (int, string) { return why(it, segments[n-1][0]) })
		}
	}
}

func leavesOf(items []*item) []*item {
	return slices.DeleteFunc(slices.Clone(items), (*item).isJoin)
}

// work returns the tasks that an item stands for: itself, or those in its group.
func (it *item) work() []*item {
	if len(it.children) == 0 {
		return []*item{it}
	}
	var all []*item
	for _, child := range it.children {
		all = append(all, child.work()...)
	}
	return all
}

func (it *item) isWithin(group *item) bool {
	for ; it != nil; it = it.parent {
		if it == group {
			return true
		}
	}
	return false
}

// find returns the item that an id means on a line: of several, the last one above it.
func (o *Outline) find(id string, line int) *item {
	same := o.byID[id]
	if len(same) == 0 {
		return nil
	}
	return same[max(0, sort.Search(len(same), func(i int) bool { return same[i].line >= line })-1)]
}

// reference is a dependency as it is written.
type reference struct {
	id   string
	line int
}

// declare gives an item, or all the tasks of a group, the dependencies that the file states.
func (o *Outline) declare(it *item, references []reference) {
	var on []*item
	for _, r := range references {
		switch other := o.find(r.id, it.line); {
		case other == nil && it.done:
			o.warn(r.line, "%s depends on unknown task %q; that is ignored, since it is done", it.ID, r.id)
		case other == nil:
			o.unknown(r, it.ID+" depends on")
		case other == it:
			o.warn(r.line, "%s depends on itself; that is ignored", it.ID)
		case it.isWithin(other):
			o.warn(r.line, "%s depends on %s, which it is part of; that is ignored", it.ID, other.ID)
		case !other.isWithin(it):
			on = append(on, other)
		}
	}
	o.waitAll(it.work(), on, func(*item) (int, string) { return references[0].line, it.ID + " is said to depend on it" })
}

func (o *Outline) unknown(r reference, subject string) {
	const mostHinted = 20
	hint := ""
	if len(o.problems) < mostHinted {
		ids := make([]string, len(o.items))
		for i, it := range o.items {
			ids[i] = it.ID
		}
		hint = taskgraph.Suggest(r.id, ids)
	}
	o.fail(r.line, "%s unknown task %q%s", subject, r.id, hint)
}

// markMayWait allows for a missed edge from the first task on that is not sure to follow all those above it.
func markMayWait(g *taskgraph.Graph) {
	previous, isChain := "", true
	for i := range g.Tasks {
		t := &g.Tasks[i]
		if t.Join {
			continue
		}
		follows := previous == "" || slices.Contains(t.DependsOn, previous) && !slices.Contains(t.Guessed, previous)
		previous, isChain = t.ID, isChain && follows
		t.MayWait = !isChain && !t.Done && (t.NeedsAgent() || t.Run != "" && t.Type == taskgraph.Validate)
	}
}
