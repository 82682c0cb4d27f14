package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/detoks/detoks/classifier"
	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/taskgraph"
)

// Inspection explains a lowered plan. Each task is explained as it is written, so that a large graph is not held twice.
type Inspection struct {
	assigned *executor.AssignedPlan
	// shown is the assigned plan, or that with its fan-outs folded.
	shown *taskgraph.Plan
	types map[string]classifier.Result
	width *InspectedWidth
}

// InspectedPlan is an Inspection as JSON and YAML give it.
type InspectedPlan struct {
	Version      int             `json:"version"`
	Request      string          `json:"request,omitempty"`
	Notes        []string        `json:"notes,omitempty"`
	Tasks        []InspectedTask `json:"tasks"`
	Stages       [][]string      `json:"stages"`
	CriticalPath []string        `json:"critical_path"`
	Width        *InspectedWidth `json:"width,omitempty"`
}

// InspectedTask is one node of an Inspection.
type InspectedTask struct {
	taskgraph.Task
	Stage    int    `json:"stage"`
	Rechecks string `json:"rechecks,omitempty"`
	Evidence string `json:"type_evidence,omitempty"`
	Guess    bool   `json:"type_is_guess,omitempty"`
	RunsWith string `json:"runs_with"`
	Gate     string `json:"gate,omitempty"`
	// Continues holds the tasks of which it will continue one's conversation, and SharedReading the files that are read once for it and others.
	Continues     []string         `json:"continues,omitempty"`
	SharedReading []string         `json:"shared_reading,omitempty"`
	FanOut        *InspectedFanOut `json:"fan_out,omitempty"`
}

// Inspect explains an assigned plan. If it mayBeReordered, a model could replace its guessed edges.
func Inspect(s *executor.AssignedPlan, types map[string]classifier.Result, mayBeReordered bool) *Inspection {
	return &Inspection{assigned: s, shown: s.Plan, types: types, width: inspectWidth(s.Plan, mayBeReordered)}
}

// Whole explains every task at once, for encoding.
func (in *Inspection) Whole() *InspectedPlan {
	plan := in.shown
	whole := &InspectedPlan{Version: taskgraph.Version, Request: plan.Graph.Request, Notes: plan.Graph.Notes, CriticalPath: in.criticalPath(), Width: in.width}
	for _, stage := range plan.Stages {
		whole.Stages = append(whole.Stages, plan.IDs(stage))
	}
	whole.Tasks = make([]InspectedTask, len(plan.Order))
	for n, i := range slices.Sorted(slices.Values(plan.Order)) {
		whole.Tasks[n] = in.task(i)
		whole.Tasks[n].Why = make(map[string]string, len(plan.Nodes[i].Deps))
		for _, dep := range plan.Nodes[i].Deps {
			whole.Tasks[n].Why[plan.Nodes[dep].ID] = plan.Reason(i, dep)
		}
	}
	return whole
}

// task explains node i as it is shown, except for the reasons of its edges.
func (in *Inspection) task(i int) InspectedTask {
	node, task := &in.shown.Nodes[i], in.work(i)
	if task.FanOut != nil && in.isFolded() {
		in.foldFanOut(&task, in.shown.FanOutAt(i))
	}
	task.Stage, task.DependsOn, task.Guessed = node.Stage, in.shown.IDs(node.Deps), nil
	for _, id := range task.DependsOn {
		if slices.Contains(node.Guessed, id) {
			task.Guessed = append(task.Guessed, id)
		}
	}
	return task
}

// work explains what node i does, and who does it.
func (in *Inspection) work(i int) InspectedTask {
	plan, assignment := in.assigned.Plan, &in.assigned.Assignments[i]
	node := &plan.Nodes[i]
	task := InspectedTask{Task: node.Task, RunsWith: runsWith(in.assigned, i), Gate: assignment.Gate, Continues: assignment.Continues}
	task.Run = commandOf(node)
	if f := plan.FanOutAt(i); f != nil {
		task.FanOut = inspectFanOut(plan, f)
	}
	if assignment.Reading != nil {
		task.SharedReading = assignment.Reading.Files
	}
	if node.Replaces != taskgraph.None {
		task.Rechecks = plan.Nodes[node.Replaces].ID
	}
	if result, known := in.types[cmp.Or(task.Rechecks, node.ID)]; known {
		task.Evidence, task.Guess = result.Evidence(), result.Guess
	} else if hasLine(node) {
		task.Evidence = "as the graph says"
	}
	return task
}

func (in *Inspection) criticalPath() []string {
	path := in.assigned.CriticalPath()
	if !in.isFolded() {
		return in.shown.IDs(path)
	}
	for n, i := range path {
		path[n] = shownAs(in.shown, i)
	}
	return taskgraph.Distinct(in.shown.IDs(path))
}

var powers = map[taskgraph.Access]string{
	taskgraph.ReadAccess: ", read-only", taskgraph.CheckAccess: ", may run commands",
	taskgraph.EditAccess: ", in a copy", taskgraph.ShellAccess: ", may run any command",
}

func runsWith(s *executor.AssignedPlan, i int) string {
	node, job := &s.Nodes[i], &s.Assignments[i]
	switch {
	case isFanOut(node) && !node.Done:
		return "a task for each item"
	case node.Join && !isFanOut(node):
		return "nothing: it only gathers dependencies"
	case node.Done:
		return "nothing: marked done"
	case node.IsFinder():
		return "detoks"
	case node.Duty == taskgraph.Adopt:
		return "detoks, once it has passed review"
	case node.Manual:
		return "a person"
	case node.Run != "":
		return "shell"
	case s.Unassigned[i] != nil:
		return "nothing yet: " + strings.SplitN(s.Unassigned[i].Error(), ". ", 2)[0]
	case job.Runner == "":
		return "nothing: optional"
	case job.Place == executor.EditsTree:
		return job.Runner + ", editing in place"
	}
	return job.Runner + powers[node.Access]
}

func (t *InspectedTask) conversation() string {
	switch {
	case len(t.Continues) == 1:
		return "continues " + t.Continues[0]
	case len(t.Continues) > 1:
		return "continues the longest of " + list(t.Continues, 4)
	case len(t.SharedReading) > 0:
		return "starts from a shared reading of " + list(t.SharedReading, 4)
	}
	return t.Context
}
