package cluster

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Temporal ends a workflow at 51,200 events or 50 MB of history. A run hands over to a new one well before.
const (
	longestHistory = 15_000
	largestHistory = 15 << 20
)

// driver is the workflow. All that it does must follow from its history, in the same order on every replay.
type driver struct {
	ledger
	// ctx outlives a cancellation, which only attempts hear of, through tasks.
	ctx, tasks workflow.Context
	selector   workflow.Selector
	signals    workflow.ReceiveChannel

	run       *state.Run
	scheduler *executor.Scheduler
	// files and changed hold each node's entry.Files and the Version of its last change.
	files   []string
	changed []int
	outputs map[int]string
}

func runWorkflow(ctx workflow.Context, l ledger) (ledger, error) {
	d := &driver{ledger: l, tasks: ctx, signals: workflow.GetSignalChannel(ctx, orderSignal), outputs: map[int]string{}}
	d.ctx, _ = workflow.NewDisconnectedContext(ctx)
	if err := d.restore(); err != nil {
		return l, err
	}
	if err := workflow.SetQueryHandler(ctx, reportQuery, func(since int) (report, error) { return d.reportSince(since), nil }); err != nil {
		return l, err
	}
	d.selector = workflow.NewSelector(d.ctx).
		AddReceive(d.signals, func(workflow.ReceiveChannel, bool) { d.receive() }).
		AddFuture(d.cancellation(), func(workflow.Future) {})
	if d.Jobs == nil {
		d.staff()
	}
	for d.Problem == "" {
		if d.run.Status != state.Running {
			d.record(&state.Event{Kind: state.Planned, Graph: d.Shape, Plan: d.run.Plan, Settings: new(d.run.Settings)})
		}
		// The user may have pushed a fix to the branch.
		if len(d.Orders) > 0 && d.run.Attempts > 0 {
			if d.publish(); d.Problem != "" {
				break
			}
		}
		if handOver := d.session(); handOver {
			d.receive()
			return l, workflow.NewContinueAsNewError(ctx, workflowName, d.close())
		}
		if d.publish(); d.Problem != "" {
			break
		}
		if d.receive(); len(d.Orders) > 0 && !d.cancelled() {
			continue
		}
		status, reason := executor.Standing(d.run, d.cancelled(), d.Reached)
		d.record(&state.Event{Kind: state.Ended, Status: status, Reason: reason})
		// A run that waits for a person or a budget stays open, since a closed one is deleted after a while.
		if d.cancelled() || !slices.ContainsFunc(d.run.Tasks, func(t state.Record) bool { return t.Status == state.Pending || t.Status == state.Waiting }) {
			return d.close(), nil
		}
		for len(d.Orders) == 0 && !d.cancelled() {
			d.selector.Select(d.ctx)
		}
	}
	d.record(&state.Event{Kind: state.Ended, Status: state.Failed})
	return d.close(), nil
}

func (d *driver) restore() error {
	plan, err := taskgraph.NewPlan(d.Shape)
	if err != nil {
		return err
	}
	if d.Status, d.AsOf = state.Running, workflow.Now(d.ctx); d.Started.IsZero() {
		d.Started = d.AsOf
	}
	d.files, d.changed = make([]string, len(plan.Nodes)), slices.Repeat([]int{d.Version}, len(plan.Nodes))
	for i, e := range d.Entries {
		d.files[i] = e.Files
	}
	d.run, err = d.applyTo(nil, plan)
	d.Entries = nil
	return err
}

func (d *driver) cancelled() bool { return d.tasks.Err() != nil }

// cancellation wakes the selector once.
func (d *driver) cancellation() workflow.Future {
	future, settable := workflow.NewFuture(d.ctx)
	workflow.Go(d.ctx, func(ctx workflow.Context) {
		d.tasks.Done().Receive(ctx, nil)
		settable.Set(nil, nil)
	})
	return future
}

func (d *driver) receive() {
	for o := (order{}); d.signals.ReceiveAsync(&o); o = (order{}) {
		d.Orders = append(d.Orders, o)
	}
}

func (d *driver) reportSince(version int) report {
	r, run := d.report, d.run
	r.Status, r.Reason, r.Settings, r.Usage, r.Attempts, r.AsOf = run.Status, run.Reason, run.Settings, run.Usage, run.Attempts, workflow.Now(d.ctx)
	r.Elapsed, r.Entries = run.ElapsedAt(r.AsOf), map[int]entry{}
	for i, record := range run.Tasks {
		if d.changed[i] > version {
			r.Entries[i] = entry{record, d.files[i]}
		}
	}
	return r
}

func (d *driver) close() ledger {
	l := d.ledger
	l.report = d.reportSince(-1)
	return l
}

func (d *driver) record(e *state.Event) {
	e.At = workflow.Now(d.ctx).UnixMicro()
	if err := d.run.Apply(e); err != nil {
		panic(err) // Temporal keeps the run, and tries again with a worker that has been put right
	}
	d.Version++
	if i, known := d.run.Plan.Index(e.Task); known {
		d.changed[i] = d.Version
	}
}

// short is the context of an activity that can safely be repeated.
func (d *driver) short() workflow.Context {
	return workflow.WithActivityOptions(d.ctx, workflow.ActivityOptions{
		TaskQueue: gitQueue(workflow.GetInfo(d.ctx).TaskQueueName), StartToCloseTimeout: time.Hour, HeartbeatTimeout: d.LostAfter,
		RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 5},
	})
}

func causeOf(err error) string {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return brief(failure.Message())
	}
	return brief(err.Error())
}

func (d *driver) staff() {
	var s staffing
	if err := workflow.ExecuteActivity(d.short(), staffActivity, d.shipment()).Get(d.ctx, &s); err != nil {
		s.Problem = "nothing was run, because a worker could not get the run: " + causeOf(err)
	}
	d.Jobs, d.Cautions, d.Problem = s.Jobs, s.Cautions, s.Problem
}

func (d *driver) publish() {
	if err := workflow.ExecuteActivity(d.short(), publishActivity, landing{Shipment: d.shipment(), Head: d.Head}).Get(d.ctx, &d.Head); err != nil {
		d.Problem = "the run's work is commit " + d.Head + " on the remote, but its branch could not be written: " + causeOf(err)
	}
}

// session runs tasks until nothing more can happen unasked, or until the history is so long that a new one should begin.
func (d *driver) session() (handOver bool) {
	if i := slices.IndexFunc(d.Orders, func(o order) bool { return o.Resume != nil }); i >= 0 {
		d.Memory, d.Reached, d.Allowed = executor.Memory{}, "", nil
		for _, e := range (executor.Resumption{Plan: d.run.Plan, Settings: *d.Orders[i].Resume}).Events(d.run) {
			d.record(e)
		}
	}
	how := &d.run.Settings
	d.scheduler = executor.NewScheduler(d.run.Plan, d.Jobs, executor.PolicyOf(how), d.run.Tasks)
	d.scheduler.Recall(d.Memory)
	for stopped := false; ; d.selector.Select(d.ctx) {
		for _, o := range d.Orders {
			d.obey(o)
		}
		info := workflow.GetInfo(d.ctx)
		d.Orders, d.Reached = nil, cmp.Or(d.Reached, executor.Reached(d.run, d.run.ElapsedAt(workflow.Now(d.ctx))))
		handOver = info.GetCurrentHistoryLength() > longestHistory || info.GetCurrentHistorySize() > largestHistory
		if !stopped && (handOver || d.cancelled() || d.Reached != "") {
			d.scheduler.Stop()
			stopped = true
		}
		for _, decision := range d.scheduler.Next() {
			d.act(decision)
		}
		if d.scheduler.Idle() {
			break
		}
	}
	if d.Memory = d.scheduler.Memory(); handOver && !d.cancelled() {
		return true
	}
	for _, decision := range d.scheduler.Close() {
		d.act(decision)
	}
	return false
}

func (d *driver) obey(o order) {
	if o.Resume == nil && o.Open == nil && !o.Yes {
		d.scheduler.Decide(o.Node, o.Approved)
		return
	}
	if o.Resume != nil {
		d.run.Settings.Limits = o.Resume.Limits
	}
	if d.Allowed == nil {
		d.Allowed = map[int]bool{}
	}
	for i, job := range d.Jobs {
		if o.Yes && job.MayAsk() || slices.Contains(o.Open, i) {
			d.scheduler.Open(i)
			d.Allowed[i] = true
		}
	}
}
