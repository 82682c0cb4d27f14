package plans

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/detoks/detoks/compiler"
	"github.com/detoks/detoks/internal/textfile"
	"github.com/detoks/detoks/taskgraph"
)

// MaxReordered is the most items of a plan whose guessed edges can be replaced, which compares all pairs.
const MaxReordered = 500

// Needs says, for each task, which earlier ones it needs and why.
type Needs = map[string]map[string]string

// Reordering replaces the guessed edges of a plan whose Graph has been made.
type Reordering struct {
	*Outline
	// open holds the tasks that are still to do, in an order that all edges allow.
	open []*item
}

// Reordering returns an error that says why, if there is nothing that it could do.
func (o *Outline) Reordering() (*Reordering, error) {
	r := &Reordering{o, slices.DeleteFunc(neededFirst(o.items), func(it *item) bool { return it.done || it.isJoin() && !it.endsWithAPerson() })}
	hasGuess := func(it *item) bool { return slices.ContainsFunc(it.needs, func(n need) bool { return n.guessed }) }
	switch {
	case len(r.open) < 2 || !slices.ContainsFunc(o.items, hasGuess):
		return nil, errors.New("none of the plan's edges is a guess")
	case len(o.items) > MaxReordered:
		return nil, fmt.Errorf("the plan has more than %d items", MaxReordered)
	}
	return r, nil
}

// Describe lists the open tasks for a model.
func (r *Reordering) Describe() string {
	const budget, shortest = 60 << 10, 300
	var list strings.Builder
	for _, it := range r.open {
		text := textfile.Clip(strings.Join(strings.Fields(it.text()), " "), max(shortest, budget/len(r.open)))
		fmt.Fprintf(&list, "Task %q (%s): %s\n\n", it.ID, r.at(it.line), text)
	}
	return list.String()
}

// keys names each open task by its title, since an id may only be its place in a file that is then edited.
func (r *Reordering) keys() map[*item]string {
	keys, seen := map[*item]string{}, map[string]int{}
	for _, it := range r.items {
		seen[it.Title]++
		keys[it] = fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, seen[it.Title], " ", it.Title)))
	}
	return keys
}

// Accept checks needs that are given by id, and returns them in the form that Apply takes.
func (r *Reordering) Accept(proposed Needs) (Needs, error) {
	place, keys, accepted := map[string]int{}, r.keys(), Needs{}
	for n, it := range r.open {
		place[it.ID] = n + 1
	}
	for _, id := range slices.Sorted(maps.Keys(proposed)) {
		if place[id] == 0 {
			return nil, fmt.Errorf("%q is no open task", id)
		}
		needs := map[string]string{}
		for _, on := range slices.Sorted(maps.Keys(proposed[id])) {
			why := textfile.Clip(strings.Join(strings.Fields(proposed[id][on]), " "), 200)
			switch {
			case place[on] == 0 || place[on] >= place[id]:
				return nil, fmt.Errorf("%s is said to need %q, which is no open task before it", id, on)
			case why == "":
				return nil, fmt.Errorf("%s is said to need %s, with no reason", id, on)
			}
			needs[keys[r.open[place[on]-1]]] = why
		}
		accepted[keys[r.open[place[id]-1]]] = needs
	}
	if len(accepted) == 0 {
		return nil, errors.New("it names no task")
	}
	return accepted, nil
}

// Apply returns the graph with accepted needs in place of the guessed edges. A task keeps its written place
// if they leave it out or no longer fit it, and if it waits for a person.
func (r *Reordering) Apply(accepted Needs) *taskgraph.Graph {
	sorted, keys := neededFirst(r.items), r.keys()
	follows := ancestorsOf(sorted)
	for _, it := range sorted {
		it.needs = slices.DeleteFunc(it.needs, func(n need) bool { return n.guessed })
	}
	if r.restate != nil {
		r.restate(follows)
	}
	// Tasks that name one file were only kept apart by the written order.
	tasks := make([]taskgraph.Task, len(sorted))
	for n, it := range sorted {
		tasks[n].ID, it.segment = it.ID, min(it.segment, 0)
	}
	r.separateByFile(tasks)

	earlier, isFixed := map[string]*item{}, map[*item]bool{}
	byKey := map[string]*item{}
	for it, key := range keys {
		byKey[key] = it
	}
	for _, it := range r.open {
		needs, isAnswered := accepted[keys[it]]
		isFixed[it] = !isAnswered || it.manual || it.gated || it.task.Approval || compiler.IsRisky(it.check)
		for _, key := range slices.Sorted(maps.Keys(needs)) {
			if on := earlier[key]; on != nil {
				r.wait(it, on, it.line, "the planner says: "+needs[key])
			} else if byKey[key] == nil || !byKey[key].done {
				isFixed[it] = true
			}
		}
		earlier[keys[it]] = it
	}
	r.keepPlaces(isFixed, follows)
	graph := r.graph()
	compiler.Complete(graph, false)
	markMayWait(graph)
	return graph
}

// keepPlaces gives fixed tasks back all that came before and after them.
func (r *Reordering) keepPlaces(isFixed map[*item]bool, followed ancestors) {
	for n, it := range r.open {
		now := ancestors{}
		now.add(it)
		for _, on := range slices.Backward(r.open[:n]) {
			if (isFixed[it] || isFixed[on]) && followed[it][on] && !now[it][on] {
				r.guess(it, on, it.line, "it is later in the file, and one of the two keeps its written place")
				now.reach(it, on)
			}
		}
	}
}

// ancestors holds all that each item waits for, directly or not.
type ancestors map[*item]map[*item]bool

func ancestorsOf(items []*item) ancestors {
	all := ancestors{}
	for _, it := range items {
		all.add(it)
	}
	return all
}

func (a ancestors) add(it *item) {
	a[it] = map[*item]bool{}
	for _, n := range it.needs {
		a.reach(it, n.on)
	}
}

func (a ancestors) reach(it, on *item) {
	if !a[it][on] {
		a[it][on] = true
		for _, n := range on.needs {
			a.reach(it, n.on)
		}
	}
}

// restateOrder adds again what a list's guessed edges had implied: the order of its phases, and a checklist's inferred edges.
func (m *markdown) restateOrder(followed ancestors) {
	var before, since []*item
	for _, members := range byPhase(leavesOf(m.items)) {
		phase := members[0].heading.phase
		if slices.ContainsFunc(members[0].needs, func(n need) bool { return n.on.barrier || n.on.heading.phase != phase }) {
			before, since = since, nil
		}
		if !slices.ContainsFunc(members, func(it *item) bool { return !followed.hasAll(it, before) }) {
			m.waitAll(members, before, func(it *item) (int, string) { return it.heading.number, "its phase comes after what is above it" })
		}
		since = append(since, members...)
		if m.Format == Checklist {
			m.restateInferred(members, followed)
		}
	}
}

func (a ancestors) hasAll(it *item, others []*item) bool {
	return !slices.ContainsFunc(others, func(other *item) bool { return !a[it][other] })
}

func (m *markdown) restateInferred(members []*item, followed ancestors) {
	for i, edges := range compiler.Needs(forCompiler(members)) {
		for _, e := range edges {
			if followed[members[i]][members[e.On]] {
				m.wait(members[i], members[e.On], members[i].line, e.Why)
			}
		}
	}
}
