package cluster

import (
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

// driver is the workflow, and carries out an engine's orders. All that it does must follow from its history, in the same order on every replay.
type driver struct {
	ledger
	// ctx outlives a cancellation, which outer tells of.
	ctx, outer workflow.Context
	selector   workflow.Selector
	signals    workflow.ReceiveChannel

	run    *state.Run
	engine *executor.Engine
	// files and changed hold each node's entry.Files and the Version of its last change.
	files   []string
	changed []int
	// attempts holds those that are running, oldest first.
	attempts []running
}

type running struct {
	node   int
	cancel workflow.CancelFunc
}

func runWorkflow(ctx workflow.Context, l ledger) (ledger, error) {
	d := &driver{ledger: l, outer: ctx, signals: workflow.GetSignalChannel(ctx, orderSignal)}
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
		d.assign()
	}
	for d.Problem == "" {
		if d.run.Status != state.Running {
			d.record(&state.Event{Kind: state.Planned, Graph: d.Shape, Plan: d.run.Plan, Settings: new(d.run.Settings)})
		}
		// The user may have pushed a fix to the branch.
		if len(d.Orders) > 0 && d.run.Attempts > 0 {
			d.publish()
			if d.Problem != "" {
				break
			}
		}
		handOver := d.session()
		if handOver {
			d.receive()
			return l, workflow.NewContinueAsNewError(ctx, workflowName, d.close())
		}
		d.publish()
		if d.Problem != "" {
			break
		}
		d.receive()
		if len(d.Orders) > 0 && !d.cancelled() {
			continue
		}
		if d.cancelled() {
			d.engine.Interrupt()
		}
		d.engine.End()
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
	d.Status, d.AsOf = state.Running, workflow.Now(d.ctx)
	if d.Started.IsZero() {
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

func (d *driver) cancelled() bool { return d.outer.Err() != nil }

// cancellation wakes the selector once.
func (d *driver) cancellation() workflow.Future {
	future, settable := workflow.NewFuture(d.ctx)
	workflow.Go(d.ctx, func(ctx workflow.Context) {
		d.outer.Done().Receive(ctx, nil)
		for _, attempt := range d.attempts {
			attempt.cancel()
		}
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
	r.Elapsed, r.Unverified, r.Entries = run.ElapsedAt(r.AsOf), run.Unverified, map[int]entry{}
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
	for len(d.changed) < len(d.run.Tasks) {
		d.files, d.changed = append(d.files, ""), append(d.changed, d.Version)
	}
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

func (d *driver) assign() {
	var s assigned
	if err := workflow.ExecuteActivity(d.short(), assignActivity, d.shipment()).Get(d.ctx, &s); err != nil {
		s.Problem = "nothing was run, because a worker could not get the run: " + causeOf(err)
	}
	d.Cautions, d.Problem = s.Cautions, s.Problem
	// A graph may come with its items.
	if d.Problem == "" && slices.ContainsFunc(d.Shape.Tasks, func(t taskgraph.Task) bool { return t.IsItem() }) {
		d.publishItems()
	}
	// Without Jobs, a resume does all this again.
	if d.Problem == "" {
		d.Jobs = s.Jobs
	}
}

func (d *driver) publishItems() {
	var err error
	d.Items, err = d.updateBranches(d.shipment(), d.Items.Heads)
	if err != nil {
		d.Problem = "the run's work is on the remote, but not every item's branch could be written: " + causeOf(err)
	}
}

func (d *driver) publish() {
	if d.hasItemBranches() {
		d.publishItems()
		return
	}
	if err := workflow.ExecuteActivity(d.short(), publishActivity, landing{Shipment: d.shipment(), Head: d.Head}).Get(d.ctx, &d.Head); err != nil {
		d.Problem = "the run's work is commit " + d.Head + " on the remote, but its branch could not be written: " + causeOf(err)
	}
}

// session runs tasks until nothing more can happen unasked, or until the history is so long that a new one should begin.
func (d *driver) session() (handOver bool) {
	if i := slices.IndexFunc(d.Orders, func(o order) bool { return o.Resume != nil }); i >= 0 {
		d.Carryover = executor.Carryover{}
		resumption := executor.Resumption{Plan: d.run.Plan, Settings: *d.Orders[i].Resume}
		resumption.OnlyRechecks = workflow.GetVersion(d.ctx, "repair again", workflow.DefaultVersion, 1) == workflow.DefaultVersion
		for _, e := range resumption.Events(d.run) {
			d.record(e)
		}
	}
	d.engine = executor.NewEngine(d.run, d.Jobs, d.Carryover, d.record)
	for {
		for len(d.Orders) > 0 {
			next := d.Orders[0]
			d.Orders = d.Orders[1:]
			d.obey(next)
		}
		d.Orders = nil
		info := workflow.GetInfo(d.ctx)
		handOver = info.GetCurrentHistoryLength() > longestHistory || info.GetCurrentHistorySize() > largestHistory
		if d.cancelled() {
			d.engine.Interrupt()
		} else if handOver {
			d.engine.Drain()
		}
		for _, order := range d.engine.Next(d.run.ElapsedAt(workflow.Now(d.ctx))) {
			d.carryOut(order)
		}
		if d.addItems() || d.settleClosing() {
			continue
		} else if d.engine.Idle() {
			break
		}
		d.selector.Select(d.ctx)
	}
	d.Carryover = d.engine.Carryover()
	if handOver && !d.cancelled() {
		return true
	}
	d.engine.Settle()
	return false
}

func (d *driver) obey(o order) {
	var refusal error
	switch {
	case o.Extension != "":
		_, refusal = d.extend(extending{Extension: o.Extension})
	case o.Stop:
		refusal = d.engine.StopTask(o.Node)
	case o.Tell != "":
		refusal = d.engine.Tell(o.Node, o.Tell, false)
	case o.Command != "":
		d.engine.DecideCommand(o.Node, o.Command, o.Approved)
	case o.Resume != nil:
		d.run.Settings.Limits = o.Resume.Limits
		d.engine.Allow(o.Open, o.Yes)
	case o.Open != nil || o.Yes:
		d.engine.Allow(o.Open, o.Yes)
	default:
		d.engine.Decide(o.Node, o.Approved)
	}
	if o.ID == "" {
		return
	} else if d.Obeyed == nil {
		d.Obeyed = map[string]string{}
	}
	d.Obeyed[o.ID] = ""
	if refusal != nil {
		d.Obeyed[o.ID] = causeOf(refusal)
	}
}

// addItems adds the tasks of a fan-out whose items have been found, and reports whether one was due.
func (d *driver) addItems() bool {
	finder, isDue := d.engine.Found()
	if !isDue {
		return false
	}
	if _, err := d.extend(extending{Found: &found{finder, d.files[finder], d.run.Tasks[finder].Output}}); err != nil {
		d.engine.RefuseItems(finder, causeOf(err))
	}
	return true
}

// settleClosing adds a closing check or does without, and reports whether one was due.
func (d *driver) settleClosing() bool {
	closing, isDue := d.engine.Closing()
	if !isDue {
		return false
	}
	isAdded, err := d.extend(extending{Closing: &closing})
	if err != nil {
		d.Problem = "the closing check could not be added: " + causeOf(err)
		d.engine.Drain()
	}
	if !isAdded {
		d.engine.ForgoClosing()
	}
	return true
}

func (d *driver) extend(job extending) (isAdded bool, err error) {
	var out extended
	job.Shipment = d.shipment()
	err = workflow.ExecuteActivity(d.short(), extendActivity, job).Get(d.ctx, &out)
	switch {
	case err != nil:
		return false, err
	case out.Problem != "":
		return false, errors.New(out.Problem)
	case out.GraphCommit == "":
		return false, nil
	}
	job.GraphCommit = out.GraphCommit
	items, err := d.updateBranches(job.Shipment, nil)
	if err != nil {
		return false, err
	}
	if err := d.engine.Extend(out.Shape, out.Jobs, false); err != nil {
		return false, err
	}
	d.Shape, d.Jobs, d.GraphCommit, d.Items = d.run.Plan.Graph, out.Jobs, out.GraphCommit, items
	return true, nil
}
