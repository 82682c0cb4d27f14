package taskgraph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// DAGValidator checks that a graph can run.
type DAGValidator struct{}

// Validate returns every problem in the graph, each with its position when the
// graph came from Read.
func (DAGValidator) Validate(g *Graph) Diagnostics {
	_, problems := validate(g)
	return problems
}

func validate(g *Graph) (linkedGraph, Diagnostics) {
	if len(g.Tasks) > MaxTasks {
		return linkedGraph{}, Diagnostics{{Message: tooManyTasks}}
	}
	v := validation{linkedGraph: link(g), ids: make([]string, len(g.Tasks))}
	for i := range g.Tasks {
		v.ids[i] = g.Tasks[i].ID
	}
	for i := range g.Tasks {
		v.identity(i)
		v.work(i)
		v.references(i)
		v.guesses(i)
		v.rounds(i)
		v.fanOut(i)
	}
	v.cycles()
	if len(v.problems) == 0 {
		v.lowered()
	}
	return v.linkedGraph, v.problems
}

const tooManyTasks = "the graph has too many tasks; the limit is 200,000"

type validation struct {
	linkedGraph
	ids      []string
	names    suggester
	problems Diagnostics
	// laterRounds counts the tasks that rounds of repair add.
	laterRounds int
}

func (v *validation) identity(i int) {
	id, at := v.ids[i], v.graph.placesOf(i).id
	first := i
	if hasRepeats := len(v.index) < len(v.ids); hasRepeats {
		first = v.index[id]
	}
	switch {
	case strings.TrimSpace(id) == "":
		v.problems.add(at, `a task has no "id"`)
	case strings.ContainsFunc(id, unicode.IsControl):
		v.problems.add(at, "id %q holds a control character", id)
	case first != i && at.Line > 0:
		v.problems.add(at, "duplicate id %q; the first is on line %d", id, v.graph.placesOf(first).id.Line)
	case first != i:
		v.problems.add(at, "duplicate id %q", id)
	}
}

func (v *validation) work(i int) {
	t, places := &v.graph.Tasks[i], v.graph.placesOf(i)
	if t.Type != "" && !slices.Contains(Types(), t.Type) {
		var names []string
		for _, known := range Types() {
			names = append(names, string(known))
		}
		hint := v.names.suggest(string(t.Type), names)
		if hint == "" {
			hint = "; the types are " + strings.Join(names, ", ")
		}
		v.problems.add(places.kind, "task %q has unknown type %q%s", t.ID, t.Type, hint)
	}
	empty := strings.TrimSpace(t.Run) == "" && strings.TrimSpace(t.Text) == ""
	waitsForPerson := t.Manual || t.Approval && t.ItemOf == ""
	switch {
	case t.Join && (!empty || t.Check != "" || waitsForPerson || len(t.Repairs) > 0):
		v.problems.add(places.task, `task %q is a join, which only gathers dependencies; give its work a task of its own`, t.ID)
	case !t.Join && empty:
		v.problems.add(places.task, `task %q has nothing to do; give it "run" or "text"`, t.ID)
	case t.Run != "" && t.Runner != "":
		v.problems.add(places.task, `task %q has both "run" and "runner"; a command needs no runner`, t.ID)
	case t.Access != 0 && (t.Run != "" || t.Join || t.Manual):
		v.problems.add(places.task, `task %q has "access", which says what an agent may do, and no agent does it`, t.ID)
	case t.Review != "" && (t.Run != "" || t.Join || t.Manual):
		v.problems.add(places.task, `task %q has "review", which is for the work of an agent`, t.ID)
	case t.Manual && (t.Run != "" || t.Runner != "" || t.Check != ""):
		v.problems.add(places.task, `task %q is manual, so its "run", "runner" or "check" would never be used; use "approval" to wait for a person first`, t.ID)
	}
	if t.Context != "" && t.Context != Fresh {
		v.problems.add(places.task, `task %q has the "context" %q; write "fresh", or leave it out to continue a conversation`, t.ID, t.Context)
	}
	if t.Closing && t.Run == "" {
		v.problems.add(places.task, `task %q has "closing", which is for a command; give it "run"`, t.ID)
	}
	if strings.ContainsRune(t.Run+t.Check, 0) {
		v.problems.add(places.task, "a command of task %q holds a NUL character", t.ID)
	}
}

func (v *validation) references(i int) {
	t := &v.graph.Tasks[i]
	if areAllEdges := len(v.deps[i]) == len(t.needs()); areAllEdges && len(t.Repairs) == 0 {
		return
	}
	for n, id := range t.needs() {
		at, verb := v.graph.placesOf(i).need(n), "needs"
		isRepair := n >= len(t.DependsOn) && n < len(t.DependsOn)+len(t.Repairs)
		if isRepair {
			verb = "repairs"
		}
		switch other, known := v.index[id]; {
		case !known:
			v.problems.add(at, "task %q %s unknown task %q%s", t.ID, verb, id, v.hint(id))
		case id == t.ID:
			v.problems.add(at, "task %q %s itself", t.ID, verb)
		case isRepair && len(v.graph.Tasks[other].Repairs) > 0:
			v.problems.add(at, `task %q repairs %q, which is itself a repair; give that one "rounds" instead`, t.ID, id)
		case isRepair && v.graph.Tasks[other].Review != "":
			v.problems.add(at, `task %q repairs %q, whose "review" already revises it`, t.ID, id)
		}
	}
}

func (v *validation) guesses(i int) {
	t := &v.graph.Tasks[i]
	if len(t.Guessed) == 0 {
		return
	}
	deps := slices.Sorted(slices.Values(t.DependsOn))
	for _, id := range t.Guessed {
		if _, isDep := slices.BinarySearch(deps, id); !isDep {
			v.problems.add(v.graph.placesOf(i).task, `task %q has %q in "guessed" and not in "depends_on"; remove it from both`, t.ID, id)
		}
	}
}

func (v *validation) rounds(i int) {
	t, at := &v.graph.Tasks[i], v.graph.placesOf(i).task
	if t.Rounds == nil {
		return
	}
	wasWithinLimit := len(v.ids)+v.laterRounds <= MaxTasks
	v.laterRounds += max(0, t.RepairRounds()-1) * (1 + len(t.Repairs))
	switch {
	case *t.Rounds < 0 || *t.Rounds > MaxRounds:
		v.problems.add(at, `task %q has %d "rounds"; the limit is %d`, t.ID, *t.Rounds, MaxRounds)
	case len(t.Repairs) > 0 && *t.Rounds == 0:
		v.problems.add(at, `task %q is a repair with 0 "rounds", and would never run; give it 1 or more, or remove it`, t.ID)
	case len(t.Repairs) == 0 && (t.Run != "" || t.Join || t.Manual):
		v.problems.add(at, `task %q has "rounds", which are for an agent or a repair; "retries" runs a command again`, t.ID)
	case wasWithinLimit && len(v.ids)+v.laterRounds > MaxTasks:
		v.problems.add(at, `with the "rounds" of task %q the graph has over 200,000 tasks, which is the limit`, t.ID)
	}
}

func (v *validation) hint(id string) string {
	if strings.Contains(id, ",") {
		return "; write a list in brackets, as in [a, b]"
	}
	return v.names.suggest(id, v.ids)
}

func (v *validation) cycles() {
	_, knots := v.deps.order()
	for _, knot := range knots {
		path := v.deps.cycleThrough(knot)
		first := path[0]
		at := v.graph.placesOf(first).need(slices.Index(v.graph.Tasks[first].needs(), v.ids[path[1]]))
		v.problems.add(at, "dependency cycle: %s (each needs the next); remove one of these edges", pathText(path, func(i int) string { return v.ids[i] }))
	}
}

// lowered finds the cycles that appear only once dependents wait for a recheck, or for shared items.
func (v *validation) lowered() {
	mayHaveOne := func(t Task) bool { return len(t.Repairs) > 0 || t.ForEach != nil && t.ForEach.With != "" }
	if !slices.ContainsFunc(v.graph.Tasks, mayHaveOne) {
		return
	}
	nodes := lower(v.linkedGraph)
	deps := edgesOfNodes(nodes)
	_, knots := deps.order()
	for _, knot := range knots {
		path := deps.cycleThrough(knot)
		first, cause := &nodes[nodes[path[0]].Group.Last], "a repair waits for a task that needs the repaired check to pass"
		if slices.ContainsFunc(path, func(i int) bool { return nodes[i].IsFinder() }) {
			cause = "a fan-out waits for a task that shares its items"
		}
		v.problems.add(v.graph.placesOf(v.index[cmp.Or(first.ItemOf, first.ID)]).task, "%s: %s (each needs the next)",
			cause, pathText(path, func(i int) string { return nodes[i].ID }))
	}
}

func pathText(path []int, name func(int) string) string {
	const shownAtEachEnd = 20
	var names []string
	for n, i := range path {
		if n < shownAtEachEnd || n >= len(path)-shownAtEachEnd {
			names = append(names, name(i))
		} else if n == shownAtEachEnd {
			names = append(names, fmt.Sprintf("(%d more)", len(path)-2*shownAtEachEnd))
		}
	}
	return strings.Join(names, " -> ")
}
