package executor

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Executor drives a Scheduler on this machine. One goroutine owns the run, and
// stores each decision before it acts on it.
type Executor struct {
	Journal *state.Journal
	// Assignments is parallel to the plan's nodes.
	Assignments []Assignment
	Worker
	Observer Observer
	// Approver is nil when there is nobody to ask.
	Approver Approver
	// Approved holds the nodes whose gates, and whose commands, the user allowed in advance.
	Approved []int
	// Earlier holds the results of the runs that this one continues, newest first.
	Earlier []Input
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
	l := &loop{
		Executor: e, run: run, scheduler: NewScheduler(run.Plan, jobs, PolicyOf(&run.Settings), run.Tasks), budget: newBudget(run),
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
	status, reason := Standing(l.run, ctx.Err() != nil || l.err != nil, l.budget.reached)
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
	l.record(d.Event(l.run, l.outputs[d.Node]))
	delete(l.outputs, d.Node)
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
	i := d.Node
	if l.run.Plan.Nodes[i].Role == taskgraph.Acceptance {
		end, output := Accept(l.run, i)
		l.others.Go(func() { l.post(func() { l.ended(i, end, output) }) })
		return
	}
	a := NewAttempt(l.run, l.Journal.Dir(), d, l.Assignments[i].Access)
	if a.Hurry = l.Hurry; a.Task.Run == "" {
		a.Context.Earlier, a.Ask, a.Exhausted = l.Earlier, l.commandAsker(i), l.exhausted
		a.Spend = func(usage state.Usage) {
			l.post(func() { l.record(&state.Event{Kind: state.Spent, Task: a.Task.ID, Usage: &usage}) })
		}
	}
	l.others.Go(func() {
		end, output, err := Ending{Verdict: Stopped, Reason: "not started: the run could not be recorded"}, "", unrecorded
		if err == nil {
			end, output, err = l.attempt(l.tasks, i, a)
		}
		l.post(func() {
			l.fail(err)
			l.ended(i, end, output)
		})
	})
}

// attempt runs on a goroutine of its own, and touches nothing that the loop owns. An error means that the run's own storage failed.
func (e *Executor) attempt(ctx context.Context, i int, a *Attempt) (end Ending, output string, err error) {
	watcher := e.Observer.Output(a.Task.ID)
	log := e.Journal.CreateLog(a.Number, watcher)
	a.Log = log
	end = e.Do(ctx, &e.Assignments[i], a)
	output, err = log.Close()
	if _ = watcher.Close(); a.Prompt != "" {
		err = cmp.Or(err, e.Journal.Save(state.PromptName(a.Number), a.Prompt))
	}
	if end.Answer != "" {
		name, unsaved := e.Journal.SaveAnswer(a.Number, end.Answer)
		if err = cmp.Or(err, unsaved); unsaved == nil {
			output = name
		}
	}
	return end, output, err
}

func (l *loop) land(i int, unrecorded error) {
	task, change := &l.run.Plan.Nodes[i].Task, *l.run.Tasks[i].Change
	l.others.Go(func() {
		end := Ending{Verdict: Stopped, Reason: "not landed: the run could not be recorded"}
		if unrecorded == nil {
			end = l.Land(l.tasks, task, change)
		}
		l.post(func() { l.ended(i, end, "") })
	})
}

func (l *loop) ended(i int, end Ending, output string) {
	if l.outputs[i] = output; end.Change != nil || end.Review != nil {
		l.record(end.Event(l.run.Plan.Nodes[i].ID, output))
	}
	if end.Verdict == OverBudget {
		l.budget.reached = cmp.Or(l.budget.reached, end.Reason)
		l.scheduler.Stop()
	}
	l.scheduler.Report(i, end.Verdict, end.Reason)
}

// exhausted is asked from an attempt's goroutine, and answers for all that any attempt has spent.
func (l *loop) exhausted() string {
	answer := make(chan string)
	l.post(func() { answer <- overspent(l.run) })
	return <-answer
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
