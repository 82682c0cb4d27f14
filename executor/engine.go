// Package executor runs a plan in strict mode: the dependents of a failed task
// are skipped and name it, and unrelated tasks finish.
//
// Engine makes every decision of a run. It has no I/O, clock or goroutine, so equal reports always give
// equal orders. A driver carries the orders out and reports what happened: Executor is the driver for
// this machine, and a Temporal workflow is the other. Worker makes and judges one attempt, for either.
package executor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Action is what an Order asks of a driver.
type Action uint8

// The actions, each with the call that answers it.
const (
	// Record asks for nothing. It is only in a Decision.
	Record Action = iota
	// Start makes the attempt that Brief describes. Ended answers it.
	Start
	// Land lands the Changes. Ended answers it, once for each.
	Land
	// Rest waits for the Delay. Wake answers it, with the Node, which for a usage limit is no task's.
	Rest
	// Finish needs no work. Ended answers it with the order's Ending, as a report of its own.
	Finish
	// Cancel ends the node's attempt early, which is then reported as usual.
	Cancel
)

// Order is one thing for a driver to do. All that led to it has been recorded.
type Order struct {
	Action  Action
	Node    int
	Brief   *Brief
	Changes []Proposal
	Delay   time.Duration
	Ending  Ending
}

// Carryover is what an Engine knows that the run's records do not say. With it a new
// Engine carries on from an idle one, where a resume would start afresh.
type Carryover struct {
	Memory Memory
	// Allowed marks the nodes whose gates and commands the user allowed in advance, and AllAllowed any that are added.
	Allowed    map[int]bool `json:",omitempty"`
	AllAllowed bool         `json:",omitempty"`
	// Reached names the budget that holds the run.
	Reached string `json:",omitempty"`
}

// Engine decides a run. Tell it what has happened, then call Next.
type Engine struct {
	run       *state.Run
	record    func(*state.Event)
	scheduler *Scheduler
	carryover Carryover

	interrupted bool
	// outputs holds each ended attempt's result until its new status is recorded.
	outputs      map[int]string
	fingerprints []string
}

// NewEngine takes a run up where its records leave it. jobs is parallel to its nodes.
// record must give each event its time, and apply it to the run.
func NewEngine(run *state.Run, jobs []Job, carryover Carryover, record func(*state.Event)) *Engine {
	e := &Engine{run: run, record: record, carryover: carryover, outputs: map[int]string{}}
	e.scheduler = NewScheduler(run.Plan, jobs, PolicyOf(&run.Settings), run.Tasks)
	e.scheduler.Recall(carryover.Memory)
	return e
}

// Carryover returns what the next Engine needs.
func (e *Engine) Carryover() Carryover {
	e.carryover.Memory = e.scheduler.Memory()
	return e.carryover
}

// Next records all that follows from what has been reported, and returns the orders for it. The run has been going for elapsed.
func (e *Engine) Next(elapsed time.Duration) []Order {
	e.carryover.Reached = cmp.Or(e.carryover.Reached, Reached(e.run, elapsed))
	if e.carryover.Reached != "" {
		e.scheduler.Stop()
	}
	var orders []Order
	for _, d := range e.scheduler.Next() {
		e.recordDecision(d)
		if d.Action != Record {
			orders = append(orders, e.orderFor(e.withinMaxTime(d, elapsed)))
		}
	}
	return orders
}

func (e *Engine) recordDecision(d Decision) {
	if d.Status == "" {
		return
	}
	event := &state.Event{
		Kind: state.Moved, Task: e.run.Plan.Nodes[d.Node].ID, Output: e.outputs[d.Node],
		Status: d.Status, Reason: d.Reason, BlockedBy: d.BlockedBy, Wait: d.Wait, Rework: d.Rework, Ask: d.Ask,
	}
	if d.Action == Start {
		event.Attempt, event.Fallback = e.run.Attempts+1, e.scheduler.fallbackOf(d.Node)
	}
	delete(e.outputs, d.Node)
	e.record(event)
}

func (e *Engine) orderFor(d Decision) Order {
	order := Order{Action: d.Action, Node: d.Node, Delay: d.Delay}
	switch {
	case d.Action == Start && e.run.Plan.Nodes[d.Node].Duty == taskgraph.Adopt:
		order.Action, order.Ending = Finish, adopt(&e.run.Tasks[e.run.Subject(d.Node)])
	case d.Action == Start:
		order.Brief = NewBrief(e.run, d.Node, d.Reason)
		order.Brief.IsAllowed = e.carryover.Allowed[d.Node]
	case d.Action == Land:
		for _, i := range d.Batch {
			order.Changes = append(order.Changes, Proposal{Node: i, Log: e.logOf(i), HeldTo: e.heldTo(i), Change: *e.run.Tasks[i].Change})
		}
	}
	return order
}

// heldTo returns the landed tasks that node i's earlier attempts never saw. A closing check's repair answers to all editors.
func (e *Engine) heldTo(i int) []string {
	plan := e.run.Plan
	if slices.ContainsFunc(plan.Nodes[plan.Nodes[i].Group.First].Failures(), func(check int) bool { return plan.Nodes[check].Closing }) {
		return editors(e.run)
	} else if rework := e.run.Tasks[i].Rework; rework != nil {
		return slices.DeleteFunc(slices.Clone(rework.Others), func(id string) bool { return landedChange(e.run, id) == nil })
	}
	return nil
}

func landedChange(run *state.Run, id string) *state.Change {
	if i, known := run.Plan.Index(id); known && run.Tasks[i].Change != nil && run.Tasks[i].Change.Landed {
		return run.Tasks[i].Change
	}
	return nil
}

// logOf names the log of the attempt that did node i's work.
func (e *Engine) logOf(i int) string { return state.LogName(e.run.Tasks[e.run.Doer(i)].LastAttempt()) }

// adopt takes over another node's result, and its change if that was held back.
func adopt(work *state.Record) Ending {
	end := Ending{Output: work.Output}
	if work.Change != nil && work.Change.Held {
		end.Verdict, end.Change = Produced, new(*work.Change)
		end.Change.Held, end.Change.Accepted = false, true
	}
	return end
}

// Spent reports what a node's agent has used.
func (e *Engine) Spent(i int, usage state.Usage) {
	if usage != (state.Usage{}) {
		e.record(&state.Event{Kind: state.Spent, Task: e.run.Plan.Nodes[i].ID, Usage: &usage})
	}
}

// Ended reports the end of an attempt or a landing.
func (e *Engine) Ended(i int, end Ending) {
	e.outputs[i] = end.Output
	if end.Change != nil || end.Review != nil {
		e.record(&state.Event{Kind: state.Produced, Task: e.run.Plan.Nodes[i].ID, Change: end.Change, Review: end.Review, Output: end.Output})
	}
	if end.Conversation != nil {
		e.recordConversation(i, *end.Conversation)
	}
	switch {
	case end.Verdict == OverBudget:
		e.carryover.Reached = cmp.Or(e.carryover.Reached, end.Reason)
	case end.Verdict == Lost && e.interrupted:
		end.Verdict, end.Reason = Stopped, StoppedByUser
	}
	end.Log, end.Change = e.logOf(i), e.run.Tasks[i].Change
	if end.Verdict == Failed && e.run.Plan.Nodes[i].Access == taskgraph.EditAccess {
		end.Others = e.editorsBeside(i)
	}
	e.scheduler.Ended(i, end)
}

// recordConversation keeps, through a task's later attempts, whose conversation it first went on from.
func (e *Engine) recordConversation(i int, c state.Conversation) {
	id := e.run.Plan.Nodes[i].ID
	if own := e.run.Tasks[i].Conversation; own != nil && c.From == id {
		c.From, c.Remark = own.From, own.Remark
	}
	e.record(&state.Event{Kind: state.Conversed, Task: id, Conversation: &c})
}

// editorsBeside returns the editors that have worked during node i's attempt. A failure must not free it from their checks.
func (e *Engine) editorsBeside(i int) (ids []string) {
	for other := range e.run.Tasks {
		node, record := &e.run.Plan.Nodes[other], &e.run.Tasks[other]
		hasOverlapped := record.Status == state.Running || record.Ended.After(e.run.Tasks[i].Started)
		if other != i && hasOverlapped && node.Access == taskgraph.EditAccess {
			ids = append(ids, e.run.Plan.Nodes[node.Group.Last].ID)
		}
	}
	return ids
}

// Wake reports that a Rest is over.
func (e *Engine) Wake(i int) { e.scheduler.Wake(i) }

// Allow opens the gates of some nodes in advance, or with all those of every node.
func (e *Engine) Allow(nodes []int, all bool) {
	if e.carryover.Allowed == nil {
		e.carryover.Allowed = map[int]bool{}
	}
	e.carryover.AllAllowed = e.carryover.AllAllowed || all
	for i, job := range e.scheduler.jobs {
		if all && (job.MayAsk() || e.run.Plan.FanOutAt(i) != nil) {
			e.allow(i)
		}
	}
	for _, i := range nodes {
		e.allow(i)
	}
}

func (e *Engine) allow(i int) {
	e.carryover.Allowed[i] = true
	e.scheduler.Open(i)
}

// Decide reports a person's answer for a node.
func (e *Engine) Decide(i int, approved bool) { e.scheduler.Decide(i, approved) }

// DecideIfCurrent drops an answer that was given for an earlier version of the task.
func (e *Engine) DecideIfCurrent(i int, decision state.Decision) {
	if e.fingerprints == nil {
		e.fingerprints = Fingerprints(e.run.Plan)
	}
	switch {
	case decision.Fingerprint != e.fingerprints[i]:
	case decision.Command != "":
		e.DecideCommand(i, decision.Command, decision.Approved)
	default:
		e.Decide(i, decision.Approved)
	}
}

// Extend adds tasks to the run, or says why it cannot. jobs is parallel to the nodes of the extended plan.
// With isGated, their gates are not opened in advance.
func (e *Engine) Extend(x taskgraph.Extension, jobs []Job, isGated bool) error {
	plan, err := e.run.CheckExtension(x)
	if err != nil {
		return err
	}
	return e.extendTo(plan, x, jobs, isGated)
}

// extendTo is Extend with the plan that CheckExtension has given.
func (e *Engine) extendTo(plan *taskgraph.Plan, x taskgraph.Extension, jobs []Job, isGated bool) error {
	if len(jobs) != len(plan.Nodes) {
		return fmt.Errorf("there are %d jobs for %d tasks", len(jobs), len(plan.Nodes))
	}
	known := len(e.run.Tasks)
	if err := e.scheduler.Extend(plan, jobs); err != nil {
		return err
	}
	e.record(&state.Event{Kind: state.Extended, Extension: &x, Plan: plan})
	e.fingerprints = nil
	for i := known; i < len(jobs) && !isGated; i++ {
		if e.isAllowedInAdvance(i) {
			e.allow(i)
		}
	}
	return nil
}

// StopTask fails one task, and lets the rest go on. Its work is kept. For a group, it stops the step that is due.
func (e *Engine) StopTask(i int) error {
	if f := e.run.Plan.FanOutAt(i); f != nil {
		return e.stopFanOut(f)
	}
	return e.scheduler.StopTask(i)
}

// Drain starts nothing more. What is running still reports, and what is produced still lands.
func (e *Engine) Drain() { e.scheduler.Stop() }

// Interrupt is Drain for a run whose attempts the driver is ending.
func (e *Engine) Interrupt() {
	e.interrupted = true
	e.Drain()
}

// IsStopping reports whether nothing more will start.
func (e *Engine) IsStopping() bool { return e.scheduler.stopping }

// Idle reports whether the run can only go on with a person's answer, more tasks or a resume.
func (e *Engine) Idle() bool { return e.scheduler.Idle() }

// Settle skips, in an idle run, what waits behind both a failure and a person.
func (e *Engine) Settle() {
	for _, d := range e.scheduler.Close() {
		e.recordDecision(d)
	}
}

// End records how a settled run stands.
func (e *Engine) End() {
	failed, unfinished := standing(e.run)
	ended := &state.Event{Kind: state.Ended, Status: state.Completed}
	switch {
	case unfinished && e.interrupted:
		ended.Status = state.Interrupted
	case failed && unfinished:
		ended.Status, ended.Reason = state.Failed, cmp.Or(e.carryover.Reached, e.scheduler.fanOuts.pause)
	case failed:
		ended.Status = state.Failed
	case unfinished:
		ended.Status, ended.Reason = state.Paused, e.carryover.Reached
	default:
		ended.Unverified = e.unverified()
	}
	e.record(ended)
}

func standing(run *state.Run) (failed, unfinished bool) {
	for i := range run.Tasks {
		status := run.Tasks[i].Status
		failed = failed || run.Unrepaired(i)
		unfinished = unfinished || status == state.Pending || status == state.Waiting || status == state.Interrupted
	}
	return failed, unfinished
}
