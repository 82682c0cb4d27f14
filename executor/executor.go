package executor

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"github.com/detoks/detoks/state"
)

// Executor drives a Scheduler on this machine. One goroutine owns the run, and
// stores each decision before it acts on it.
type Executor struct {
	Journal *state.Journal
	// Assignments is parallel to the plan's nodes.
	Assignments []Assignment
	// Shell runs commands and checks.
	Shell     Runner
	Workspace Workspace
	Observer  Observer
	// Approver is nil when there is nobody to ask.
	Approver Approver
	// Approved holds the nodes whose gates the user opened in advance.
	Approved []int
	// Earlier holds the results of the runs that this one continues, newest first.
	Earlier       []Input
	ContextBudget int
	// Hurry is closed to end running tasks without grace.
	Hurry <-chan struct{}
}

// pollInterval is how often answers from other terminals are looked for.
const pollInterval = 100 * time.Millisecond

// loop is the state of one call of Run.
type loop struct {
	*Executor
	run       *state.Run
	scheduler *Scheduler
	gates     gates
	budget    budget

	// tasks is the context of attempts, which ends when the user interrupts.
	tasks     context.Context
	stopTasks context.CancelCauseFunc
	// inbox carries work from other goroutines to the loop's own.
	inbox  chan func()
	closed chan struct{}
	others sync.WaitGroup
	// outputs holds each ended attempt's result until its decision is recorded.
	outputs map[int]string
	// err is the first failure of the journal or the logs.
	err error
}

// Run runs the plan until it is done, needs a person, or ctx ends. The outcome
// is the journal's run; an error means that the run could not be recorded.
func (e *Executor) Run(ctx context.Context) error {
	run := e.Journal.Run
	jobs := make([]Job, len(e.Assignments))
	for i := range jobs {
		jobs[i] = e.Assignments[i].Job
	}
	policy := Policy{run.Settings.Jobs, Schedule(run.Settings.Schedule), run.Settings.Optional}
	l := &loop{
		Executor: e, run: run, scheduler: NewScheduler(run.Plan, jobs, policy, run.Tasks), budget: newBudget(run),
		inbox: make(chan func(), 64), closed: make(chan struct{}), outputs: map[int]string{},
	}
	l.tasks, l.stopTasks = context.WithCancelCause(context.WithoutCancel(ctx))
	defer l.stopTasks(nil)
	l.fail(l.saveLongTexts())
	l.openGates()
	l.drive(ctx)
	l.gates.dismiss()
	close(l.closed)
	l.others.Wait()

	for _, d := range l.scheduler.Close() {
		l.recordDecision(d)
	}
	status, reason := l.outcome(ctx.Err() != nil || l.err != nil)
	l.record(&state.Event{Kind: state.Ended, Status: status, Reason: reason})
	return cmp.Or(l.err, e.Journal.Summarize())
}

func (l *loop) drive(ctx context.Context) {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for interrupt := ctx.Done(); ; {
		if interrupt != nil && ctx.Err() != nil {
			interrupt = nil
			l.stop("stopped by the user")
		}
		if l.budget.check(l.run) {
			l.scheduler.Stop()
		}
		l.act(l.scheduler.Next())
		if l.ask(); l.scheduler.Idle() && !l.gates.asking() {
			// An answer that came a moment ago should not need a resume.
			if l.tasks.Err() != nil || !l.poll() {
				return
			}
			continue
		}
		select {
		case handle := <-l.inbox:
			for handle(); len(l.inbox) > 0; {
				(<-l.inbox)()
			}
		case <-poll.C:
			l.poll()
		case <-interrupt:
		}
	}
}

func (l *loop) stop(reason string) {
	l.scheduler.Stop()
	l.stopTasks(&Error{Stopped, reason})
}

// fail stops the run when it can no longer be recorded, since further work would be lost.
func (l *loop) fail(err error) {
	if err != nil && l.err == nil {
		l.err = err
		l.stop("stopped: the run could not be recorded")
	}
}

// post hands work to the loop from another goroutine.
func (l *loop) post(handle func()) {
	select {
	case l.inbox <- handle:
	case <-l.closed:
	}
}

func (l *loop) record(e *state.Event) {
	l.fail(l.Journal.Record(e))
	l.Observer.Event(l.run, e)
}

func (l *loop) recordDecision(d Decision) {
	if d.Status == "" {
		return
	}
	e := &state.Event{
		Kind: state.Moved, Task: l.run.Plan.Nodes[d.Node].ID, Output: l.outputs[d.Node],
		Status: d.Status, Reason: d.Reason, BlockedBy: d.BlockedBy, Wait: d.Wait,
	}
	if delete(l.outputs, d.Node); d.Action == Start {
		e.Attempt = l.run.Attempts + 1
	}
	l.record(e)
	l.gates.notice(d)
}

func (l *loop) act(decisions []Decision) {
	for _, d := range decisions {
		l.recordDecision(d)
	}
	err := l.Journal.Flush()
	for _, d := range decisions {
		switch d.Action {
		case Start:
			l.start(d, err)
		case Land:
			l.land(d.Node, err)
		case Rest:
			time.AfterFunc(d.Delay, func() { l.post(func() { l.scheduler.Wake(d.Node) }) })
		}
	}
	l.fail(err)
}

// start begins an attempt, unless recording its start failed.
func (l *loop) start(d Decision, unrecorded error) {
	i, node, record := d.Node, &l.run.Plan.Nodes[d.Node], &l.run.Tasks[d.Node]
	number := record.Attempts[len(record.Attempts)-1]
	a := &Attempt{RunID: l.run.ID, Task: &node.Task, Number: number, Mark: Mark(l.run.ID, number), Access: l.Assignments[i].Access, Hurry: l.Hurry}
	if node.Run == "" {
		a.Limits = l.budget.left(l.run)
		a.Context = Context{
			Request: l.run.Plan.Graph.Request, Notes: l.run.Plan.Graph.Notes, Hint: record.Hint, LogDir: l.Journal.Dir(),
			Inputs: inputsOf(l.run, l.Journal.Dir(), i), Earlier: l.Earlier,
		}
		if len(record.Attempts) > 1 {
			a.Context.Retry = d.Reason
		}
		a.Spend = func(usage state.Usage) {
			l.post(func() { l.record(&state.Event{Kind: state.Spent, Task: node.ID, Usage: &usage}) })
		}
	}
	l.others.Go(func() {
		end := ending{node: i, verdict: Stopped, reason: "not started: the run could not be recorded"}
		if unrecorded == nil {
			end = l.attempt(l.tasks, i, a)
		}
		l.post(func() { l.ended(end) })
	})
}

func (l *loop) land(i int, unrecorded error) {
	task, change := &l.run.Plan.Nodes[i].Task, *l.run.Tasks[i].Change
	l.others.Go(func() {
		end := ending{node: i, verdict: Stopped, reason: "not landed: the run could not be recorded"}
		if unrecorded == nil {
			end = endingOf(l.Workspace.Land(l.tasks, task, &change))
		}
		switch end.node = i; end.verdict {
		case Succeeded:
			change.Landed, end.change = true, &change
		case Failed:
			// The work is good, so whatever stopped it landing must not cost another attempt.
			end.verdict, end.reason = Obstructed, "could not land: "+end.reason
		}
		l.post(func() { l.ended(end) })
	})
}

func (l *loop) ended(end ending) {
	if l.outputs[end.node] = end.output; end.change != nil {
		l.record(&state.Event{Kind: state.Produced, Task: l.run.Plan.Nodes[end.node].ID, Change: end.change, Output: end.output})
	}
	if end.verdict == OverBudget {
		l.budget.reached = cmp.Or(l.budget.reached, end.reason)
		l.scheduler.Stop()
	}
	l.fail(end.err)
	l.scheduler.Report(end.node, end.verdict, end.reason)
}

// saveLongTexts writes the files that a shortened request or note points to.
func (l *loop) saveLongTexts() error {
	graph := l.run.Plan.Graph
	notes := strings.Join(graph.Notes, "\n\n")
	if max(len(graph.Request), len(notes)) <= cmp.Or(l.ContextBudget, DefaultContextBudget)/2 {
		return nil
	}
	return cmp.Or(l.Journal.Save(requestFile, graph.Request), l.Journal.Save(notesFile, notes))
}

func (l *loop) outcome(interrupted bool) (state.Status, string) {
	failed, unfinished := false, false
	for i := range l.run.Tasks {
		failed = failed || l.run.Unrepaired(i)
		switch l.run.Tasks[i].Status {
		case state.Pending, state.Waiting, state.Interrupted:
			unfinished = true
		}
	}
	switch {
	case unfinished && interrupted:
		return state.Interrupted, ""
	case failed && unfinished:
		return state.Failed, l.budget.reached
	case failed:
		return state.Failed, ""
	case unfinished:
		return state.Paused, l.budget.reached
	}
	return state.Completed, ""
}
