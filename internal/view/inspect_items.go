package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/detoks/detoks/taskgraph"
)

// This file has what can be said of a fan-out before it runs.

// InspectedFanOut is what a fan-out will do.
type InspectedFanOut struct {
	// Unless AreKnown, there are no Items, and Agents is the number for each item or batch.
	AreKnown bool     `json:"items_known"`
	Count    int      `json:"count"`
	Items    []string `json:"items,omitempty"`
	FoundBy  string   `json:"found_by"`
	// Agents takes in the fan-outs that share these items, and is 0 on those.
	Agents    int  `json:"agents"`
	AsksFirst bool `json:"asks_first"`

	amount string
}

func inspectFanOut(plan *taskgraph.Plan, f *taskgraph.FanOut) *InspectedFanOut {
	in, items := &InspectedFanOut{FoundBy: foundBy(plan, f)}, plan.ItemsOf(f)
	in.AreKnown = len(items) > 0 && !slices.Equal(items, []string{taskgraph.ItemMark})
	if in.AreKnown {
		in.Count, in.Items, in.amount = len(items), items, amount(plan, f)
	}
	if f.IsLeader() {
		in.Agents, in.AsksFirst = plan.AgentsFor(f.Finder), f.Gate != taskgraph.None
	}
	return in
}

func foundBy(plan *taskgraph.Plan, f *taskgraph.FanOut) string {
	each, before := f.Task.ForEach, plan.IDs(plan.Nodes[f.Finder].Deps)
	switch {
	case each.With != "":
		return "the items of " + each.With
	case each.Lines != "":
		return "what " + each.Lines + " lists"
	case each.Files != "" && len(before) > 0:
		return fmt.Sprintf("what %s matches after %s", each.Files, list(before, 3))
	case each.Files != "":
		return "what " + each.Files + " matches"
	}
	return fmt.Sprint("a list of ", len(taskgraph.Distinct(each.Items)))
}

// lines explains the fan-out of a task, as pairs of a heading and a text.
func (in *InspectedFanOut) lines(task *taskgraph.Task) [][2]string {
	if in == nil {
		return nil
	}
	items := "not known yet"
	if in.AreKnown {
		shown := make([]string, in.Count)
		for n, item := range in.Items[:min(in.Count, mostNamed)] {
			shown[n] = oneLine(item, 80)
		}
		items = in.amount + ": " + list(shown, mostNamed)
	}
	if in.AreKnown && task.ForEach.Files != "" && len(task.DependsOn) > 0 {
		items += "; the tasks before it may change that"
	}
	agents := strconv.Itoa(in.Agents)
	switch {
	case in.Agents == 0:
		agents = ""
	case !in.AreKnown && task.ForEach.Batch > 1:
		agents += fmt.Sprintf(" for every %d items; more than %d batches ask first", task.ForEach.Batch, taskgraph.MostUnasked)
	case !in.AreKnown:
		agents += fmt.Sprintf(" for each item; more than %d items ask first", taskgraph.MostUnasked)
	case in.AsksFirst:
		agents += fmt.Sprintf("; it asks first, since it has more than %d tasks", taskgraph.MostUnasked)
	}
	return [][2]string{{"for each of", in.FoundBy}, {"items", items}, {"agents", agents}, {"review", task.Review}}
}

// exampleOf returns the node that shows how node i will be run: for a fan-out, the first step of its first item.
func exampleOf(plan *taskgraph.Plan, i int) int {
	if f := plan.FanOutAt(i); f != nil && len(f.Items) > 0 {
		return plan.Nodes[f.Items[0]].Group.First
	}
	return i
}

// forEach is the part of a plan's line that says what a fan-out is done for.
func forEach(plan *taskgraph.Plan, f *taskgraph.FanOut, hasAllItems bool) string {
	in := inspectFanOut(plan, f)
	parts := []string{"for each of " + oneLine(in.FoundBy, 60)}
	if in.AreKnown && hasAllItems {
		parts[0] = in.amount
	}
	if f.Task.Review != "" {
		parts = append(parts, "reviewed by "+f.Task.Review)
	}
	if in.AsksFirst && hasAllItems {
		parts = append(parts, "asks before it starts "+count(in.Agents, "agent"))
	}
	return strings.Join(parts, "; ")
}

// Folded returns the inspection with each fan-out as one task, which has only its first items.
func (in *Inspection) Folded() *Inspection {
	folded := *in
	folded.shown = foldPlan(in.assigned.Plan)
	return &folded
}

func (in *Inspection) isFolded() bool { return in.shown != in.assigned.Plan }

// foldFanOut makes the node that gathers a fan-out's items show the work that they do.
func (in *Inspection) foldFanOut(task *InspectedTask, f *taskgraph.FanOut) {
	example := in.work(exampleOf(in.assigned.Plan, f.Node))
	task.Task = *f.Task
	task.Access, task.RunsWith, task.Gate = example.Access, example.RunsWith, example.Gate
	task.Continues, task.SharedReading = example.Continues, example.SharedReading
	task.ForEach = new(*task.ForEach)
	task.ForEach.Items = nil
	task.FanOut.Items = task.FanOut.Items[:min(task.FanOut.Count, mostNamed)]
}

// caption is a task's headline in a drawing.
func (t *InspectedTask) caption(columns int) string {
	if t.FanOut == nil {
		return headline(&t.Task, columns)
	}
	each := " (" + cmp.Or(t.FanOut.amount, "for each item") + ")"
	return headline(&t.Task, max(12, columns-len(each))) + each
}
