package executor

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Executor drives an Engine on this machine. One goroutine owns the run, and
// stores each decision before it acts on it. An Executor runs once.
type Executor struct {
	Journal *state.Journal
	// Plan is the journal's plan.
	Plan *AssignedPlan
	Worker
	// Observer and Approver may be nil.
	Observer Observer
	Approver Approver
	// Allowed holds the nodes whose gates, and whose commands, the user allowed in advance. AllAllowed is all of them.
	Allowed    []int
	AllAllowed bool
	Earlier    Earlier
	// Assign, unless nil, says what runs a plan that tasks have been added to.
	Assign func(*taskgraph.Plan) (*AssignedPlan, error)
	// Undo may be nil.
	Undo Undoer
	// Hurry is closed to end running tasks without grace.
	Hurry <-chan struct{}

	// inbox carries work from other goroutines to the run's own, until closed is.
	inbox  chan func()
	closed chan struct{}
	others sync.WaitGroup

	run       *state.Run
	engine    *Engine
	questions questions
	// tasks is the context of attempts, which ends when the user interrupts. cancels ends one node's.
	tasks     context.Context
	stopTasks context.CancelCauseFunc
	cancels   map[int]context.CancelCauseFunc
	// err is the first failure of the journal or the logs.
	err error
}

// pollInterval is how often answers and orders from other terminals are looked for.
const pollInterval = 100 * time.Millisecond

// Run runs the plan until it is done, needs a person, or ctx ends. The outcome
// is the journal's run; an error means that the run could not be recorded.
func (x *Executor) Run(ctx context.Context) error {
	x.inbox, x.closed = make(chan func(), 64), make(chan struct{})
	x.run, x.cancels = x.Journal.Run, map[int]context.CancelCauseFunc{}
	x.Observer = cmp.Or[Observer](x.Observer, unobserved{})
	x.engine = NewEngine(x.run, x.Plan.Jobs(), Carryover{}, x.record)
	x.tasks, x.stopTasks = context.WithCancelCause(context.WithoutCancel(ctx))
	defer x.stopTasks(nil)

	x.fail(x.saveLongTexts())
	x.engine.Allow(x.Allowed, x.AllAllowed)
	for i := range x.run.Tasks {
		if decision := x.run.Tasks[i].Decision; decision != nil {
			x.engine.DecideIfCurrent(i, *decision)
		}
	}
	x.grantAllowed()
	x.drive(ctx)
	x.questions.dismiss()
	close(x.closed)
	x.others.Wait()

	x.engine.Settle()
	x.engine.End()
	return cmp.Or(x.err, x.Journal.Summarize())
}

func (x *Executor) drive(ctx context.Context) {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	// began is when the run would have begun, had it never stopped.
	began, interrupt := time.Now().Add(-x.run.Elapsed), ctx.Done()
	for {
		if interrupt != nil && ctx.Err() != nil {
			interrupt = nil
			x.interrupt(StoppedByUser)
		}
		x.obeyOrders(ctx)
		x.carryOut(x.engine.Next(time.Since(began)))
		wasDue := x.addItems() || x.settleClosing()
		if wasDue {
			continue
		}
		x.ask()
		if x.engine.Idle() && !x.questions.isAsking() && len(x.inbox) == 0 {
			// An answer that came a moment ago should not need a resume.
			if x.tasks.Err() != nil || !x.takeOrders() {
				return
			}
			continue
		}
		select {
		case handle := <-x.inbox:
			handle()
			for len(x.inbox) > 0 {
				(<-x.inbox)()
			}
		case <-poll.C:
			x.takeOrders()
		case <-interrupt:
		}
	}
}

// addItems adds the tasks of a fan-out whose items have been found, and reports whether one was due.
func (x *Executor) addItems() bool {
	finder, isDue := x.engine.Found()
	if !isDue {
		return false
	}
	result := filepath.Join(x.Journal.Dir(), x.run.Tasks[finder].Output)
	extension, err := ItemTasks(x.run.Plan, finder, result, x.Journal.Secrets(), taskgraph.MaxTasks)
	if err == nil {
		err = x.extend(extension, false)
	}
	if err != nil {
		x.engine.RefuseItems(finder, err.Error())
	}
	return true
}

// settleClosing adds a closing check or does without, and reports whether one was due.
func (x *Executor) settleClosing() bool {
	extension, isDue := x.engine.Closing()
	if !isDue {
		return false
	}
	canAdd := x.Assign != nil && x.err == nil && x.Complete(&extension)
	if canAdd {
		x.fail(x.extend(extension, false))
	} else {
		x.engine.ForgoClosing()
	}
	return true
}

func (x *Executor) interrupt(reason string) {
	x.engine.Interrupt()
	x.stopTasks(&Error{Stopped, reason})
}

// fail stops the run when it can no longer be recorded, since further work would be lost.
func (x *Executor) fail(err error) {
	if err != nil && x.err == nil {
		x.err = err
		x.interrupt("stopped: the run could not be recorded")
	}
}

// post hands work to the run's goroutine from another.
func (x *Executor) post(handle func()) {
	select {
	case x.inbox <- handle:
	case <-x.closed:
	}
}

func (x *Executor) record(e *state.Event) {
	x.fail(x.Journal.Record(e))
	x.Observer.Event(x.run, e)
	x.questions.notice(x.run, e)
}

func (x *Executor) carryOut(orders []Order) {
	// After a failure here the context of attempts has ended, so none of them does anything.
	x.fail(x.Journal.Flush())
	for _, order := range orders {
		switch order.Action {
		case Start:
			x.start(order.Node, order.Brief)
		case Land:
			x.land(order.Changes)
		case Rest:
			time.AfterFunc(order.Delay, func() { x.post(func() { x.engine.Wake(order.Node) }) })
		case Finish:
			x.others.Go(func() { x.post(func() { x.engine.Ended(order.Node, order.Ending) }) })
		case Cancel:
			if cancel := x.cancels[order.Node]; cancel != nil {
				cancel(&Error{Stopped, StoppedByUser})
			}
		}
	}
}

func (x *Executor) start(i int, brief *Brief) {
	a, job := &Attempt{Brief: *brief, Host: Host{Results: x.Journal.Dir(), Secrets: x.Journal.Secrets(), Hurry: x.Hurry}}, &x.Plan.Assignments[i]
	if a.Task.Run == "" {
		a.Context.Earlier, a.Context.EarlierRequests = x.Earlier.Results, x.Earlier.Requests
		if a.Task.Access == taskgraph.ShellAccess {
			a.Context.Changed = taskgraph.Distinct(append(a.Context.Changed, x.Earlier.Changed...))
		}
		if x.startsAlone(i) {
			a.Context.Offers = append(a.Context.Offers, x.Earlier.Offers...)
		}
		a.Exhausted = x.exhausted
		a.Spend = func(usage state.Usage) { x.post(func() { x.engine.Spent(i, usage) }) }
	}
	ctx, cancel := context.WithCancelCause(x.tasks)
	x.cancels[i] = cancel
	x.others.Go(func() {
		defer cancel(nil)
		end, err := x.attempt(ctx, job, a)
		x.post(func() {
			delete(x.cancels, i)
			x.fail(err)
			x.engine.Ended(i, end)
		})
	})
}

// startsAlone reports whether node i follows no agent task of this run, and so may continue an earlier run's.
func (x *Executor) startsAlone(i int) bool {
	node := &x.run.Plan.Nodes[i]
	hasNotRun := func(dep int) bool { return len(x.run.Tasks[dep].Attempts) == 0 }
	return node.Context != taskgraph.Fresh && node.Duty != taskgraph.Judge && len(Predecessors(x.run.Plan, i, hasNotRun)) == 0
}

// attempt runs on a goroutine of its own, and touches nothing that the run's owns. An error means that the run's own storage failed.
func (x *Executor) attempt(ctx context.Context, job *Assignment, a *Attempt) (end Ending, err error) {
	if ctx.Err() != nil {
		return endingOf(context.Cause(ctx)), nil
	}
	watcher := x.Observer.Output(a.Task.ID)
	defer func() { _ = watcher.Close() }()
	log := x.Journal.CreateLog(state.LogName(a.Number), watcher)
	var failures [3]error
	a.Log, a.Told = log, func(prompt string) { failures[0] = x.Journal.Save(state.PromptName(a.Number), prompt) }
	end = x.Do(ctx, job, a)
	end.Output, failures[1] = log.Close()
	if end.Answer != "" {
		failures[2] = x.Journal.Save(state.AnswerName(a.Number), end.Answer)
		if failures[2] == nil {
			end.Output = state.AnswerName(a.Number)
		}
	}
	return end, cmp.Or(failures[:]...)
}

func (x *Executor) land(proposals []Proposal) {
	batch, unrecorded := Batch{RunID: x.run.ID, Plan: x.Plan, Proposals: proposals, Jobs: cmp.Or(x.run.Settings.Commands, x.run.Settings.Jobs), Hurry: x.Hurry}, x.err != nil
	batch.Log = func(p Proposal, text string) {
		watcher := x.Observer.Output(batch.Plan.Nodes[p.Node].ID)
		log := x.Journal.CreateLog(p.Log, watcher)
		_, _ = io.WriteString(log, text)
		_, err := log.Close()
		_ = watcher.Close()
		x.post(func() { x.fail(err) })
	}
	x.others.Go(func() {
		endings := slices.Repeat([]Ending{{Verdict: Stopped, Reason: "its change was not merged: the run could not be recorded"}}, len(proposals))
		if !unrecorded {
			endings, _ = x.Land(x.tasks, batch)
		}
		x.post(func() {
			for n, end := range endings {
				x.engine.Ended(proposals[n].Node, end)
			}
		})
	})
}

// exhausted is asked from an attempt's goroutine, and answers for all that any attempt has spent.
func (x *Executor) exhausted() string {
	answer := make(chan string, 1)
	x.post(func() { answer <- Reached(x.run, 0) })
	return <-answer // the run does not end before its attempts
}

// saveLongTexts writes the files that a shortened request or note points to.
func (x *Executor) saveLongTexts() error {
	graph := x.run.Plan.Graph
	notes := strings.Join(graph.Notes, "\n\n")
	if notes == "" && len(graph.Request) <= cmp.Or(x.ContextBudget, DefaultContextBudget)/2 {
		return nil
	}
	return cmp.Or(x.Journal.Save(requestFile, graph.Request), x.Journal.Save(NotesFile, notes))
}

type unobserved struct{}

func (unobserved) Event(*state.Run, *state.Event) {}

func (u unobserved) Output(string) io.WriteCloser { return u }

func (unobserved) Write(p []byte) (int, error) { return len(p), nil }

func (unobserved) Close() error { return nil }
