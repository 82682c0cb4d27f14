package executor

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/taskgraph"
)

// Assignment says who does a task, and where. Agent is nil for a task that needs none,
// except that a closing check has one of those whose work it runs.
type Assignment struct {
	Job
	Agent Runner
	// Allows, unless nil, reports whether the user has allowed a command for good.
	Allows func(command string) bool
	// Continues names the tasks of which it is likely to continue one's conversation. Reading, unless nil, is what it forks instead.
	Continues []string
	Reading   *Reading
	// fallbacks holds the assignments behind Job.Fallback.
	fallbacks []*Assignment
}

// AssignedPlan is a plan with what will run each of its tasks.
type AssignedPlan struct {
	*taskgraph.Plan
	// Assignments is parallel to Nodes.
	Assignments []Assignment
	// Unassigned holds, by node, why nothing can run a task.
	Unassigned map[int]error
}

// Assign gives each task its place and its gate, and each agent task to agent. With hasCopies, the workspace can give out copies.
func Assign(plan *taskgraph.Plan, agent Runner, hasCopies bool) *AssignedPlan {
	assigned := &AssignedPlan{Plan: plan, Assignments: make([]Assignment, len(plan.Nodes)), Unassigned: map[int]error{}}
	for i := range plan.Nodes {
		node, job := &plan.Nodes[i], &assigned.Assignments[i]
		job.Place, job.Reruns = placeFor(node, hasCopies), plan.Nodes[node.Group.First].CheckRounds()
		if node.Approval {
			job.Gate = "needs approval"
		}
		if node.Approval && node.Join {
			job.Gate += fmt.Sprintf(": %s starts %d agents", node.ItemOf, plan.AgentsFor(plan.FanOutOf(i).Finder))
		}
		if node.NeedsAgent() {
			job.Agent = agent
		}
		isPlain := len(node.When) == 0 && node.Group.First == node.Group.Last && node.ItemOf == ""
		job.Ships = isPlain && ships(&node.Task)
	}
	return assigned
}

// ships reports whether a task may make the work permanent, so that a repair after it would come too late.
func ships(task *taskgraph.Task) bool {
	if task.Run == "" {
		return task.Access == taskgraph.ShellAccess
	}
	commits := func(words []string) bool { return words[0] == "git" && slices.Contains(words, "commit") }
	return task.Approval || strings.Contains(task.Run, "commit") && slices.ContainsFunc(shell.Calls(task.Run), commits)
}

// placeFor gives a copy to every agent but one with a free shell, whose purpose is its effect.
func placeFor(node *taskgraph.Node, hasCopies bool) Place {
	switch {
	case node.Duty == taskgraph.Adopt, node.IsFinder() && node.ForEach.Files == "":
		return ReadsTree
	case node.Closing && hasCopies:
		return InCopy
	case !node.NeedsAgent() || node.Access == taskgraph.ShellAccess:
		return InTree
	case hasCopies:
		return InCopy
	case node.Access == taskgraph.EditAccess:
		return EditsTree
	case node.Access == taskgraph.CheckAccess:
		return InTree
	}
	return ReadsTree
}

// Jobs returns what an Engine needs of the assignments.
func (p *AssignedPlan) Jobs() []Job {
	jobs := make([]Job, len(p.Assignments))
	for i := range jobs {
		jobs[i] = p.Assignments[i].Job
	}
	return jobs
}

// Err names the tasks that nothing can run, and how to fix that. Those for which finished holds need no runner.
func (p *AssignedPlan) Err(finished func(node int) bool) error {
	const mostListed = 10
	var causes []error
	tasks := map[error][]int{}
	for _, i := range slices.Sorted(maps.Keys(p.Unassigned)) {
		if cause := p.Unassigned[i]; !finished(i) {
			if tasks[cause] == nil {
				causes = append(causes, cause)
			}
			tasks[cause] = append(tasks[cause], i)
		}
	}
	if len(causes) == 0 {
		return nil
	}
	text := "nothing was run, because nothing can run these tasks:"
	for _, cause := range causes {
		for _, i := range tasks[cause][:min(len(tasks[cause]), mostListed)] {
			title, _, _ := strings.Cut(p.Nodes[i].Title(), "\n")
			text += fmt.Sprintf("\n  %s  %.100s", p.Nodes[i].ID, title)
		}
		if more := len(tasks[cause]) - mostListed; more > 0 {
			text += fmt.Sprintf("\n  and %d more", more)
		}
		text += "\n" + cause.Error()
	}
	return errors.New(text)
}
