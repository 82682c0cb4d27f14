package cluster

import (
	"cmp"
	"errors"
	"path"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/internal/textfile"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

func (d *driver) shipment() app.Shipment {
	s := d.Shipment
	s.Settings, s.Planning = d.run.Settings, nil
	return s
}

// act records a decision, and starts whatever answers it.
func (d *driver) act(decision executor.Decision) {
	i := decision.Node
	if decision.Status != "" {
		d.record(decision.Event(d.run, d.outputs[i]))
		delete(d.outputs, i)
	}
	switch {
	case decision.Action == executor.Rest:
		d.selector.AddFuture(workflow.NewTimer(d.ctx, decision.Delay), d.wake(i))
	case decision.Action == executor.Land:
		d.land(i)
	case decision.Action == executor.Start && d.run.Plan.Nodes[i].Role == taskgraph.Acceptance:
		end, output := executor.Accept(d.run, i)
		now, settable := workflow.NewFuture(d.ctx)
		settable.Set(nil, nil)
		d.selector.AddFuture(now, func(workflow.Future) {
			d.ended(i, result{Ending: end, Output: output, Files: d.files[executor.Work(d.run, i)]})
		})
	case decision.Action == executor.Start:
		d.start(decision)
	}
}

// wake belongs to the scheduler of its own session: a later one has not put the task to rest.
func (d *driver) wake(i int) func(workflow.Future) {
	scheduler := d.scheduler
	return func(workflow.Future) { scheduler.Wake(i) }
}

// mostInputs is more results than the context budget has room for.
const mostInputs = 100

func (d *driver) start(decision executor.Decision) {
	i := decision.Node
	attempt := executor.NewAttempt(d.run, "", decision, executor.Read)
	job := assignment{Shipment: d.shipment(), Node: i, Attempt: attempt, Allowed: d.Allowed[i], Files: map[string]string{}}
	c := &attempt.Context
	attempt.Start, attempt.Task, d.files[i] = d.Head, nil, ""
	c.Omitted, c.Inputs = max(0, len(c.Inputs)-mostInputs), c.Inputs[:min(len(c.Inputs), mostInputs)]
	for _, input := range c.Inputs {
		if source, _ := d.run.Plan.Index(input.ID); input.Path != "" {
			job.Files[input.Path], job.Files[input.Log] = d.files[source], d.files[source]
		}
	}
	if c.DraftPath != "" {
		job.Files[path.Base(c.DraftPath)] = d.files[executor.Work(d.run, i)]
	}

	// The worker keeps the task's own timeout, and the scheduler its retries.
	const noLimit = 365 * 24 * time.Hour
	ctx := workflow.WithActivityOptions(d.tasks, workflow.ActivityOptions{
		StartToCloseTimeout: noLimit, HeartbeatTimeout: d.LostAfter, WaitForCancellation: true, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	})
	d.selector.AddFuture(workflow.ExecuteActivity(ctx, attemptActivity, job), func(f workflow.Future) {
		var r result
		if err := f.Get(d.ctx, &r); err != nil {
			r.Verdict, r.Reason = executor.Lost, "its worker failed: "+causeOf(err)
			// What it had spent by its last heartbeat still counts.
			if timeout, ok := errors.AsType[*temporal.TimeoutError](err); ok {
				r.Reason = "its worker was lost"
				_ = timeout.LastHeartbeatDetails(&r.Usage)
			}
		}
		if r.Verdict == executor.Lost && d.cancelled() {
			r.Verdict, r.Reason = executor.Stopped, "stopped by the user"
		}
		d.ended(i, r)
	})
}

// land is safe to repeat: it only offers a commit, and the run's Head moves when the workflow hears of one.
func (d *driver) land(i int) {
	change := *d.run.Tasks[i].Change
	d.selector.AddFuture(workflow.ExecuteActivity(d.short(), landActivity, landing{d.shipment(), i, d.Head, &change}), func(f workflow.Future) {
		var r result
		switch err := f.Get(d.ctx, &r); {
		case err != nil:
			r.Verdict, r.Reason = executor.Obstructed, "could not land: "+causeOf(err)
		case r.Verdict == executor.Succeeded:
			change.Landed, r.Change, d.Head = true, &change, r.Head
		}
		d.ended(i, r)
	})
}

func (d *driver) ended(i int, r result) {
	id := d.run.Plan.Nodes[i].ID
	if d.outputs[i], d.files[i] = r.Output, cmp.Or(r.Files, d.files[i]); r.Usage != (state.Usage{}) {
		d.record(&state.Event{Kind: state.Spent, Task: id, Usage: &r.Usage})
	}
	if r.Change != nil || r.Review != nil {
		d.record(r.Event(id, r.Output))
	}
	if r.Verdict == executor.OverBudget {
		d.Reached = cmp.Or(d.Reached, r.Reason)
	}
	d.scheduler.Report(i, r.Verdict, r.Reason)
}

// brief bounds the free text in a history.
func brief(text string) string { return textfile.Clip(text, 300) }
