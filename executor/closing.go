package executor

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// This file is the closing check: the project's build and tests, after changes that never saw each other.

// unchecked returns the combined changes that no later task has checked.
func unchecked(run *state.Run) (nodes []int) {
	isChecked := make([]bool, len(run.Tasks))
	for _, i := range slices.Backward(run.Plan.Order) {
		node, record := &run.Plan.Nodes[i], &run.Tasks[i]
		if record.Change != nil && record.Change.Landed && record.Change.Combined && !isChecked[i] {
			nodes = append(nodes, i)
		}
		isCheck := node.Type == taskgraph.Validate || node.Check != "" || node.Replaces != taskgraph.None
		if isChecked[i] || isCheck && len(record.Attempts) > 0 {
			for _, dep := range node.Deps {
				isChecked[dep] = true
			}
		}
	}
	slices.Sort(nodes)
	return nodes
}

// unverified says why a run that has completed has no word on its changes taken together.
func unverified(run *state.Run) string {
	if run.Settings.NoVerify {
		return ""
	} else if len(unchecked(run)) > 0 {
		return "the project declares no build and no tests"
	}
	for i := range slices.Backward(run.Tasks) {
		if node := &run.Plan.Nodes[i]; node.Closing && node.Replaces == taskgraph.None {
			if record := &run.Tasks[i]; record.Status == state.Unneeded && len(record.Attempts) > 0 {
				return record.Reason
			}
			break
		}
	}
	return ""
}

// Closing returns what an idle run should still do: the closing check, then its repair if it has failed.
// The check lacks its commands, which Worker.Complete adds.
func (e *Engine) Closing() (x taskgraph.Extension, isDue bool) {
	run := e.run
	if run.Settings.NoVerify {
		return x, false
	}
	for i := range slices.Backward(run.Tasks) {
		node := &run.Plan.Nodes[i]
		hasNoRepair := node.Replaces == taskgraph.None && node.ReplacedBy == taskgraph.None
		if node.Closing && hasNoRepair && e.scheduler.hasFailed(i) {
			return taskgraph.Extension{Tasks: []taskgraph.Task{repairOf(run, node)}}, true
		}
	}
	if failed, unfinished := standing(run); failed || unfinished || len(unchecked(run)) == 0 {
		return x, false
	}
	check := taskgraph.Task{
		ID: run.Plan.Graph.UnusedID("closing"), Type: taskgraph.Validate, Text: "Check the combined changes", Closing: true, DependsOn: editors(run),
	}
	return taskgraph.Extension{Tasks: []taskgraph.Task{check}}, true
}

// editors returns the graph's tasks whose agents' changes have landed.
func editors(run *state.Run) (ids []string) {
	for _, task := range run.Plan.Graph.Tasks {
		i, _ := run.Plan.Index(task.ID)
		if change := run.Tasks[i].Change; task.Run == "" && change != nil && change.Landed {
			ids = append(ids, task.ID)
		}
	}
	return ids
}

func repairOf(run *state.Run, check *taskgraph.Node) taskgraph.Task {
	repair := taskgraph.Task{
		ID: run.Plan.Graph.UnusedID(check.ID + ".fix"), Type: taskgraph.Modify, Review: run.Settings.Review,
		Text:    "The project's build or tests fail now that changes which were made side by side are combined. Fix that, and keep what each change is for.",
		Repairs: taskgraph.IDs{check.ID}, DependsOn: editors(run),
	}
	if len(repair.DependsOn) > 0 {
		last, _ := run.Plan.Index(repair.DependsOn[len(repair.DependsOn)-1])
		repair.Runner = run.Plan.Nodes[last].Runner
	}
	if rounds := run.Settings.Goals.Rounds; rounds != nil {
		repair.Rounds = new(max(1, *rounds))
	}
	return repair
}

// Complete gives a closing check the project's commands, and reports whether the extension has anything to do.
func (w *Worker) Complete(x *taskgraph.Extension) bool {
	if task := &x.Tasks[0]; task.Closing && task.Run == "" {
		commands := slices.Concat(w.ProjectChecks, []string{"", ""})
		task.Run, task.Check = commands[0], commands[1]
		return task.Run != ""
	}
	return true
}

// excuse runs a closing check that has failed on the files as they were before the run.
// It returns the ending as it is unless the check gets no further there.
func (w *Worker) excuse(ctx context.Context, job *Assignment, a *Attempt, end Ending, failed string) Ending {
	before := &Attempt{Brief: a.Brief, Host: a.Host}
	before.Start, before.IsBeforeRun, before.Log = a.RunStart, true, io.Discard
	site, err := w.Workspace.Enter(ctx, before, job.Place)
	if err != nil {
		return end
	}
	defer func() { _ = site.Leave(&Ending{}) }()
	for _, command := range slices.Compact([]string{a.Task.Run, failed}) {
		_, err := w.checkerFor(job).Run(ctx, before.WithCommand(command))
		if ctx.Err() != nil {
			return endingOf(cmp.Or(context.Cause(ctx), err))
		} else if err != nil {
			return Ending{Verdict: Unverified, Reason: fmt.Sprintf("%s failed before the run too", command)}
		}
	}
	return end
}
