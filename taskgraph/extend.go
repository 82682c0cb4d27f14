package taskgraph

import (
	"errors"
	"fmt"
	"slices"
)

// Extension is more work for a plan that may be running.
type Extension struct {
	// Tasks may depend on each other, and on the plan's.
	Tasks []Task `json:"tasks"`
	// Before names tasks of the plan that are to wait for all of them.
	Before []string `json:"before,omitempty"`
}

// With returns the graph with an extension, which may not be valid.
func (g *Graph) With(x Extension) (*Graph, error) {
	extended := &Graph{Request: g.Request, Notes: g.Notes, Tasks: slices.Concat(g.Tasks, x.Tasks)}
	if len(x.Before) == 0 {
		return extended, nil
	}
	index := indexOf(g)
	for _, id := range x.Before {
		i, known := index[id]
		if !known {
			return nil, fmt.Errorf("there is no task %q to wait for the new ones", id)
		}
		waiting := &extended.Tasks[i]
		waiting.DependsOn = slices.Clone(waiting.DependsOn)
		for _, added := range x.Tasks {
			waiting.DependsOn = append(waiting.DependsOn, added.ID)
		}
	}
	return extended, nil
}

// Extend returns the plan with an extension. Every node keeps its index, and the new ones follow.
// rewired holds the nodes that have other dependencies than before.
func (p *Plan) Extend(x Extension) (extended *Plan, rewired []int, err error) {
	if len(x.Tasks) == 0 {
		return nil, nil, errors.New("there is no task to add")
	}
	graph, err := p.Graph.With(x)
	if err != nil {
		return nil, nil, err
	}
	extended, err = NewPlan(graph)
	if err != nil {
		return nil, nil, err
	}
	for i := range p.Nodes {
		was, now := &p.Nodes[i], &extended.Nodes[i]
		if was.ID != now.ID {
			return nil, nil, fmt.Errorf("the new tasks would change %s, which is a step of a repair or a review", was.ID)
		}
		if !slices.Equal(was.Deps, now.Deps) {
			rewired = append(rewired, i)
		}
	}
	return extended, rewired, nil
}

// WithAgain adds a run's extensions to a graph that may have been edited since. A task that the graph now has
// itself is not added, and neither are the items of a fan-out. An edge to or from a task that is gone is left out.
func (g *Graph) WithAgain(extensions []Extension) *Graph {
	for _, x := range extensions {
		own := indexOf(g)
		isOwn := func(id string) bool {
			_, found := own[id]
			return found
		}
		x.Tasks = slices.DeleteFunc(slices.Clone(x.Tasks), func(t Task) bool { return isOwn(t.ID) || t.ItemOf != "" })
		x.Before = slices.DeleteFunc(slices.Clone(x.Before), func(id string) bool { return !isOwn(id) })
		g, _ = g.With(x) // all of Before is there
	}
	return g
}

// Renumbered returns tasks that depend only on each other, under the ids a1, a2 and so on that the graph does not have.
func (g *Graph) Renumbered(tasks []Task) []Task {
	taken, names, number := indexOf(g), map[string]string{}, 0
	for _, task := range tasks {
		for isTaken := true; isTaken; {
			number++
			names[task.ID] = fmt.Sprint("a", number)
			_, isTaken = taken[names[task.ID]]
		}
	}
	renamed := func(ids []string) (all []string) {
		for _, id := range ids {
			all = append(all, names[id])
		}
		return all
	}
	tasks = slices.Clone(tasks)
	for n := range tasks {
		t := &tasks[n]
		t.ID, t.DependsOn, t.Guessed, t.Repairs, t.Why = names[t.ID], renamed(t.DependsOn), renamed(t.Guessed), renamed(t.Repairs), nil
		if t.ForEach != nil {
			t.ForEach = new(*t.ForEach)
			t.ForEach.Lines, t.ForEach.With = names[t.ForEach.Lines], names[t.ForEach.With]
		}
	}
	return tasks
}
