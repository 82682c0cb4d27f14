package executor

import (
	"context"
	"io"
	"slices"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// This file is the closing check: the project's build and tests, after changes that never saw each other.

func isCombined(change *state.Change) bool { return change != nil && change.Landed && change.Combined }

func (s *Scheduler) isCheck(i int) bool {
	node := &s.plan.Nodes[i]
	if node.ItemOf != "" || node.ForEach != nil {
		return false // an item's check is about that item alone
	}
	return (node.Type == taskgraph.Validate || node.Check != "" || node.Replaces != taskgraph.None) && !s.jobs[i].OnlyLints
}

// followsUnchecked is false behind a closing check, which has the last word even if it was excused.
func (s *Scheduler) followsUnchecked(i int) bool {
	deps := s.plan.Nodes[i].Deps
	return !s.plan.Nodes[i].Closing && slices.ContainsFunc(deps, func(dep int) bool { return s.tasks[dep].unchecked }) &&
		!slices.ContainsFunc(deps, func(dep int) bool { return s.plan.Nodes[dep].Closing })
}

// hasCheckAhead reports whether the graph itself checks what node i has done.
func (s *Scheduler) hasCheckAhead(i int) bool {
	isSeen := map[int]bool{}
	for queue := slices.Clone(s.plan.Nodes[i].Dependents); len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; s.isCheck(next) && !s.isSwitchedOff(&s.plan.Nodes[next]) {
			return true
		} else if !isSeen[next] {
			isSeen[next], queue = true, append(queue, s.plan.Nodes[next].Dependents...)
		}
	}
	return false
}

// hasUnchecked reports whether there is a change that no later task has checked: a combined one,
// or that of an agent which was added after a closing check, and so outdates it.
func (e *Engine) hasUnchecked() bool {
	run := e.run
	closing := slices.IndexFunc(run.Plan.Nodes, func(node taskgraph.Node) bool { return node.Closing })
	isChecked := make([]bool, len(run.Tasks))
	for _, i := range slices.Backward(run.Plan.Order) {
		node, change := &run.Plan.Nodes[i], run.Tasks[i].Change
		isLate := closing >= 0 && i > closing && node.Run == "" && len(node.Repairs) == 0
		needsCheck := isCombined(change) || isLate && hasFiles(change) && change.Landed
		if needsCheck && !isChecked[i] {
			return true
		}
		if isChecked[i] || e.scheduler.isCheck(i) && len(run.Tasks[i].Attempts) > 0 {
			for _, dep := range run.Plan.Nodes[i].Deps {
				isChecked[dep] = true
			}
		}
	}
	return e.hasUncheckedFromBefore()
}

// hasUncheckedFromBefore is about combined changes that stay in the files, although a resume has dropped or repeated their tasks.
func (e *Engine) hasUncheckedFromBefore() bool {
	run, lastCheck := e.run, 0
	former := slices.Clone(run.Dropped)
	for i := range run.Tasks {
		if e.scheduler.isCheck(i) {
			lastCheck = max(lastCheck, run.Tasks[i].LastAttempt())
		}
		for _, landed := range run.Landed(i) {
			if current := run.Tasks[i].Change; current == nil || current.Name() != landed.Name() {
				former = append(former, landed)
			}
		}
	}
	return slices.ContainsFunc(former, func(landed state.Landed) bool { return landed.Combined && landed.After >= lastCheck })
}

// unverified says why a run that has completed has no word on its changes taken together.
func (e *Engine) unverified() string {
	run := e.run
	if run.Settings.NoVerify {
		return ""
	} else if e.hasUnchecked() {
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

// Closing returns the closing check and its repair, if they are due: before a task that ships, or when all else is done.
// Ask after each Next. The check lacks its commands, which Worker.Complete adds. If there are none, call ForgoClosing.
func (e *Engine) Closing() (x taskgraph.Extension, isDue bool) {
	run, s := e.run, e.scheduler
	s.shipping = slices.DeleteFunc(s.shipping, func(i int) bool { return s.tasks[i].phase != blocked || s.tasks[i].unsettled > 0 })
	if len(s.shipping) == 0 {
		if !s.policy.Verifies || !s.Idle() {
			return x, false
		} else if failed, unfinished := standing(run); failed || unfinished || !e.hasUnchecked() {
			return x, false
		}
	}
	check := taskgraph.Task{
		ID: run.Plan.Graph.UnusedID("closing"), Type: taskgraph.Validate, Text: "Check the combined changes", Closing: true, DependsOn: editors(run),
	}
	repair := repairOf(run, &check)
	// What ships also waits for the steps before it, such as a generator.
	for _, i := range s.shipping {
		check.DependsOn = union(check.DependsOn, run.Plan.Nodes[i].DependsOn)
	}
	return taskgraph.Extension{Tasks: []taskgraph.Task{check, repair}, Before: run.Plan.IDs(s.shipping)}, true
}

// ForgoClosing goes on without closing checks.
func (e *Engine) ForgoClosing() {
	s := e.scheduler
	s.policy.Verifies, s.unblocked, s.shipping = false, append(s.unblocked, s.shipping...), nil
}

// editors returns the graph's tasks whose agents' changes have landed.
func editors(run *state.Run) (ids []string) {
	for _, task := range run.Plan.Graph.Tasks {
		if task.Run == "" && landedChange(run, task.ID) != nil {
			ids = append(ids, task.ID)
		}
	}
	return ids
}

func repairOf(run *state.Run, check *taskgraph.Task) taskgraph.Task {
	repair := taskgraph.Task{
		ID: run.Plan.Graph.UnusedID(check.ID + ".fix"), Type: taskgraph.Modify, Review: run.Settings.Review,
		Text:    "The project's build or tests fail now that changes which were made side by side are combined. Fix that, and keep what each change is for.",
		Repairs: taskgraph.IDs{check.ID}, DependsOn: check.DependsOn,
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
// It returns the ending as it is unless the same command fails there.
func (w *Worker) excuse(ctx context.Context, job *Assignment, a *Attempt, end Ending, failed string) Ending {
	before := &Attempt{Brief: a.Brief, Host: a.Host}
	before.Start, before.IsBeforeRun, before.Log = a.RunStart, true, io.Discard
	site, err := w.Workspace.Enter(ctx, before, job.Place)
	if err != nil {
		return end
	}
	defer func() { _ = site.Leave(&Ending{}) }()
	// The build may prepare for the tests, and its failure does not excuse them.
	for _, command := range slices.Compact([]string{a.Task.Run, failed}) {
		_, err = w.checkerFor(job).Run(ctx, before.WithCommand(command))
	}
	if ctx.Err() != nil {
		return endingOf(context.Cause(ctx))
	} else if err != nil {
		return Ending{Verdict: Unverified, Reason: failed + " failed before the run too"}
	}
	return end
}

// WithoutClosing returns the graph with the closing checks that a run has added, and their repairs, marked as done.
func WithoutClosing(g *taskgraph.Graph) *taskgraph.Graph {
	g = g.Clone()
	isClosing := map[string]bool{}
	for i := range g.Tasks {
		t := &g.Tasks[i]
		isClosing[t.ID] = t.Closing
		t.Done = t.Done || t.Closing || len(t.Repairs) == 1 && isClosing[t.Repairs[0]]
	}
	return g
}
