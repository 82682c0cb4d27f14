package state

import (
	"errors"
	"fmt"
	"strings"

	"github.com/detoks/detoks/taskgraph"
)

// StateValidator is the fail-safe behind the compiler and the scheduler. It
// shares no code with taskgraph.DAGValidator, so that one fault cannot pass both.
type StateValidator struct{} //nolint:revive // the name is part of the public design

// Validate returns every way in which the run is impossible, or nil.
func (v StateValidator) Validate(run *Run) error {
	order, err := v.peel(run.Plan.Nodes)
	if err != nil {
		return err
	}
	if len(run.Tasks) != len(order) {
		return fmt.Errorf("%d records for %d tasks", len(run.Tasks), len(order))
	}
	var problems []error
	// unmet holds, for each task, the task that keeps its dependents from starting.
	unmet := make([]int, len(order))
	for _, i := range order {
		node, task := &run.Plan.Nodes[i], &run.Tasks[i]
		blocker := taskgraph.None
		for _, dep := range node.Deps {
			isAskedFor := run.Tasks[dep].Status == Failed && node.RunsAfterFailureOf(dep)
			if unmet[dep] != taskgraph.None && !isAskedFor {
				blocker = unmet[dep]
			}
		}
		unmet[i] = i
		if task.Status == Completed || task.Status == Unneeded {
			unmet[i] = blocker
		}
		if problem := v.task(run, i, blocker); problem != "" {
			problems = append(problems, fmt.Errorf("task %q %s", node.ID, problem))
		}
	}
	return errors.Join(problems...)
}

func (StateValidator) task(run *Run, i, blocker int) string {
	node, task := &run.Plan.Nodes[i], &run.Tasks[i]
	switch task.Status {
	case Pending:
	case Unneeded:
		if node.Replaces != taskgraph.None && run.Tasks[node.Replaces].Status == Failed {
			return "is unneeded although the check that it repeats failed"
		}
	case Skipped:
		if root, known := run.Plan.Index(task.BlockedBy); !known || run.Tasks[root].Status != Failed {
			return fmt.Sprintf("was skipped for %q, which did not fail", task.BlockedBy)
		}
	case Running, Completed, Failed, Waiting, Interrupted:
		if blocker != taskgraph.None {
			return fmt.Sprintf("is %s although %q, which it needs, is %s", task.Status, run.Plan.Nodes[blocker].ID, run.Tasks[blocker].Status)
		}
		if task.Status == Completed && len(task.Attempts) == 0 && !node.Join && !node.Manual {
			return "is completed but never ran"
		}
	default:
		return fmt.Sprintf("has unknown status %q", task.Status)
	}
	if run.Status == Completed && (run.Unrepaired(i) || task.Status != Completed && task.Status != Unneeded && task.Status != Failed) {
		return fmt.Sprintf("is %s in a run that is completed", task.Status)
	}
	return ""
}

// peel takes away tasks whose dependencies are all gone. What stays is on or behind a cycle.
func (StateValidator) peel(nodes []taskgraph.Node) ([]int, error) {
	waiting := make([]int, len(nodes))
	dependents := make([][]int, len(nodes))
	order := make([]int, 0, len(nodes))
	for i := range nodes {
		for _, dep := range nodes[i].Deps {
			if dep < 0 || dep >= len(nodes) {
				return nil, fmt.Errorf("task %q needs a task that does not exist", nodes[i].ID)
			}
			dependents[dep] = append(dependents[dep], i)
		}
		waiting[i] = len(nodes[i].Deps)
		if waiting[i] == 0 {
			order = append(order, i)
		}
	}
	for next := 0; next < len(order); next++ {
		for _, dependent := range dependents[order[next]] {
			waiting[dependent]--
			if waiting[dependent] == 0 {
				order = append(order, dependent)
			}
		}
	}
	if len(order) == len(nodes) {
		return order, nil
	}
	const named = 10
	var stuck []string
	for i := 0; i < len(nodes) && len(stuck) < named; i++ {
		if waiting[i] > 0 {
			stuck = append(stuck, nodes[i].ID)
		}
	}
	return nil, fmt.Errorf("a dependency cycle holds up %s", strings.Join(stuck, ", "))
}
