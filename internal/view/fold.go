package view

import (
	"slices"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// This file folds each fan-out into its own node, so that a view can show it as it shows any task.
// Nodes keep their numbers. What is folded is only for showing, and is never run or stored.

// isMember is true of the nodes that folding hides: a fan-out's finder, its gate and its items.
func isMember(node *taskgraph.Node) bool { return node.ItemOf != "" }

func isFanOut(node *taskgraph.Node) bool { return node.Join && node.ForEach != nil }

// hasLine is false for a node that a folded view leaves out whatever its status.
func hasLine(node *taskgraph.Node) bool { return isFanOut(node) || !node.Join && !isMember(node) }

// shownAs returns the node that stands for node i in a folded plan.
func shownAs(plan *taskgraph.Plan, i int) int {
	if f := plan.FanOutOf(i); f != nil {
		return f.Node
	}
	return i
}

// foldPlan returns a plan whose Order, Stages and edges leave the members of fan-outs out.
func foldPlan(plan *taskgraph.Plan) *taskgraph.Plan {
	if len(plan.FanOuts) == 0 {
		return plan
	}
	folded := *plan
	folded.Nodes, folded.Stages = slices.Clone(plan.Nodes), nil
	var shown []int
	for i := range plan.Nodes {
		if !isMember(&plan.Nodes[i]) {
			folded.Nodes[i], shown = foldNode(plan, i), append(shown, i)
		}
	}
	isPlaced := make([]bool, len(plan.Nodes))
	var place func(i int)
	place = func(i int) {
		if isPlaced[i] {
			return
		}
		isPlaced[i] = true
		for _, dep := range folded.Nodes[i].Deps {
			place(dep)
			folded.Nodes[i].Stage = max(folded.Nodes[i].Stage, folded.Nodes[dep].Stage+1)
			folded.Nodes[dep].Dependents = append(folded.Nodes[dep].Dependents, i)
		}
	}
	for _, i := range shown {
		place(i)
		stage := folded.Nodes[i].Stage
		for len(folded.Stages) <= stage {
			folded.Stages = append(folded.Stages, nil)
		}
		folded.Stages[stage] = append(folded.Stages[stage], i)
	}
	folded.Order = slices.Concat(folded.Stages...)
	return &folded
}

func foldNode(plan *taskgraph.Plan, i int) taskgraph.Node {
	node, f := plan.Nodes[i], plan.FanOutAt(i)
	node.Deps, node.Dependents, node.Guessed, node.Why, node.Stage = nil, nil, nil, map[string]string{}, 0
	takeEdgesOf := func(from int) {
		for _, dep := range plan.Nodes[from].Deps {
			to := shownAs(plan, dep)
			id := plan.Nodes[to].ID
			if to == i || plan.Nodes[dep].IsFinder() || node.Why[id] != "" {
				continue
			}
			node.Deps, node.Why[id] = append(node.Deps, to), plan.Reason(from, dep)
			if slices.Contains(plan.Nodes[from].Guessed, id) {
				node.Guessed = append(node.Guessed, id)
			}
		}
	}
	takeEdgesOf(i)
	if f == nil {
		return node
	}
	// One that shares its items, and waits for nothing else, starts when they are found.
	if len(node.Deps) == 0 {
		takeEdgesOf(f.Finder)
	}
	node.Text, node.Run, node.Check = f.Task.Text, f.Task.Run, f.Task.Check
	return node
}

// foldRun returns the run with a folded plan, and with a record for each fan-out that sums up its items.
func foldRun(run *state.Run) *state.Run {
	if len(run.Plan.FanOuts) == 0 {
		return run
	}
	folded := *run
	folded.Plan, folded.Tasks = foldPlan(run.Plan), slices.Clone(run.Tasks)
	for n := range run.Plan.FanOuts {
		f := &run.Plan.FanOuts[n]
		folded.Tasks[f.Node] = itemsOf(run, f).record()
	}
	return &folded
}

// totals counts a run's tasks by status. A fan-out counts as its items, or as one task until it has any.
func totals(run *state.Run, leaveOut func(*taskgraph.Node) bool) map[state.Status]int {
	counts := map[state.Status]int{}
	for i := range run.Tasks {
		node := &run.Plan.Nodes[i]
		switch {
		case !hasLine(node) || isSpare(node, &run.Tasks[i]) || leaveOut != nil && leaveOut(node):
		case isFanOut(node):
			items := itemsOf(run, run.Plan.FanOutAt(i))
			for status, nodes := range items.byStatus {
				counts[status] += len(nodes)
			}
			if len(items.Items) == 0 {
				counts[items.status()]++
			}
		default:
			counts[shownStatus(run, i)]++
		}
	}
	return counts
}

var addressOf = (*taskgraph.Task).Address

// nameOf is addressOf for reading, with an item's text after its id.
func nameOf(task *taskgraph.Task) string {
	if task.IsItem() {
		return Visible(task.ID) + " (" + itemText(task, 40) + ")"
	}
	return Visible(addressOf(task))
}

// commandOf leaves out a finder's command, which is never run.
func commandOf(node *taskgraph.Node) string {
	if node.IsFinder() {
		return ""
	}
	return node.Run
}
