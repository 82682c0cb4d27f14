package cluster

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/internal/textfile"
	"github.com/detoks/detoks/taskgraph"
)

func (d *driver) shipment() app.Shipment {
	s := d.Shipment
	s.Settings, s.Planning = d.run.Settings, nil
	return s
}

// carryOut starts whatever answers an order. The answer goes to the engine that gave it, which a later session has replaced.
func (d *driver) carryOut(order executor.Order) {
	i, engine := order.Node, d.engine
	switch order.Action {
	case executor.Start:
		d.start(i, order.Brief)
	case executor.Land:
		d.land(order.Changes)
	case executor.Rest:
		d.selector.AddFuture(workflow.NewTimer(d.ctx, order.Delay), func(workflow.Future) { engine.Wake(i) })
	case executor.Finish:
		now, settable := workflow.NewFuture(d.ctx)
		settable.Set(nil, nil)
		d.selector.AddFuture(now, func(workflow.Future) { d.ended(i, outcome{Ending: order.Ending, Files: d.files[d.run.Subject(i)]}) })
	case executor.Cancel:
		if n := slices.IndexFunc(d.attempts, func(attempt running) bool { return attempt.node == i }); n >= 0 {
			d.attempts[n].cancel()
		}
	}
}

// noLimit is for activities that a worker bounds by the timeouts of their tasks.
const noLimit = 365 * 24 * time.Hour

// mostInputs is more results than the context budget has room for.
const mostInputs = 100

func (d *driver) start(i int, attempt *executor.Brief) {
	job := assignment{Shipment: d.shipment(), Node: i, Attempt: attempt, Allowed: attempt.IsAllowed, Files: map[string]string{}}
	c := &attempt.Context
	attempt.Start, attempt.RunStart, attempt.Task = d.headOf(i), d.Start, nil
	if c.LastLog == "" {
		d.files[i] = ""
	} else if ended, _ := d.run.Plan.Index(d.run.Tasks[i].Rework.After); d.files[ended] != "" {
		job.Files[c.LastLog] = d.files[ended]
	}
	c.Omitted, c.Inputs = max(0, len(c.Inputs)-mostInputs), c.Inputs[:min(len(c.Inputs), mostInputs)]
	for _, input := range c.Inputs {
		if source, _ := d.run.Plan.Index(input.ID); input.Path != "" {
			job.Files[input.Path], job.Files[input.Log] = d.files[source], d.files[source]
		}
	}
	if c.DraftPath != "" {
		job.Files[c.DraftPath] = d.files[d.run.Subject(i)]
	}

	// The scheduler keeps the task's retries.
	ctx, cancel := workflow.WithCancel(d.ctx)
	d.attempts = append(d.attempts, running{i, cancel})
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: noLimit, HeartbeatTimeout: d.LostAfter, WaitForCancellation: true, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	})
	d.selector.AddFuture(workflow.ExecuteActivity(ctx, attemptActivity, job), func(f workflow.Future) {
		var r outcome
		if err := f.Get(d.ctx, &r); err != nil {
			r.Verdict, r.Reason = executor.Lost, "its worker failed: "+causeOf(err)
			// What it had spent by its last heartbeat still counts.
			if timeout, ok := errors.AsType[*temporal.TimeoutError](err); ok {
				r.Reason = "its worker was lost"
				_ = timeout.LastHeartbeatDetails(&r.Usage)
			}
		}
		d.attempts = slices.DeleteFunc(d.attempts, func(attempt running) bool { return attempt.node == i })
		if d.cancelled() {
			d.engine.Interrupt()
		}
		d.ended(i, r)
	})
}

// land is safe to repeat: it only offers a commit, and a head moves when the workflow hears of one.
// The changes for each branch land side by side. The engine hears of all at once, and so orders no landing beside them.
func (d *driver) land(changes []executor.Proposal) {
	ctx, cancel := workflow.WithCancel(workflow.WithStartToCloseTimeout(d.short(), noLimit))
	if slices.ContainsFunc(d.Shape.Tasks, func(t taskgraph.Task) bool { return t.Check != "" }) {
		// A check may take long, so a cancelled run does not wait for it.
		d.attempts = append(d.attempts, running{taskgraph.None, cancel})
	}
	groups, outcomes := d.byBranch(changes), map[int]outcome{}
	for _, proposals := range groups {
		job := landing{d.shipment(), d.headOf(proposals[0].Node), proposals[0], proposals[1:]}
		d.selector.AddFuture(workflow.ExecuteActivity(ctx, landActivity, job), func(f workflow.Future) {
			for n, r := range d.landed(f, job.Head, proposals) {
				outcomes[proposals[n].Node] = r
			}
			if len(outcomes) < len(changes) {
				return
			}
			d.attempts = slices.DeleteFunc(d.attempts, func(attempt running) bool { return attempt.node == taskgraph.None })
			for _, p := range changes {
				d.ended(p.Node, outcomes[p.Node])
			}
		})
	}
}

// landed takes the result of a landing on the commit from, and returns an outcome for each proposal.
func (d *driver) landed(f workflow.Future, from string, proposals []proposal) []outcome {
	var first outcome
	if err := f.Get(d.ctx, &first); err != nil {
		failure := executor.Ending{Verdict: executor.CannotLand, Reason: "could not land: " + causeOf(err)}
		if temporal.IsCanceledError(err) {
			failure = executor.Ending{Verdict: executor.Stopped, Reason: executor.StoppedByUser}
		}
		return slices.Repeat([]outcome{{Ending: failure}}, len(proposals))
	}
	d.moveHead(proposals[0].Node, from, first.Head)
	outcomes := append([]outcome{first}, first.More...)
	for n := range outcomes {
		if r := &outcomes[n]; r.Verdict == executor.Succeeded {
			r.Change = cmp.Or(r.Change, proposals[n].Change)
			r.Change.Landed, r.Change.Branch = true, d.branchOf(proposals[n].Node)
		}
	}
	return outcomes
}

func (d *driver) ended(i int, r outcome) {
	d.files[i] = cmp.Or(r.Files, d.files[i])
	d.engine.Spent(i, r.Usage)
	d.engine.Ended(i, r.Ending)
}

// brief bounds the free text in a history.
func brief(text string) string { return textfile.Clip(text, 300) }
