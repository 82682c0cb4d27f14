package executor

import (
	"context"
	"slices"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// gates puts waiting tasks to a person, one at a time, while the rest of the run goes on.
type gates struct {
	toAsk []int
	// asked is the task on the screen; withdraw is nil when there is none.
	asked        int
	withdraw     context.CancelFunc
	fingerprints []string
}

func (g *gates) asking() bool { return g.withdraw != nil }

func (g *gates) dismiss() {
	if g.asking() {
		g.withdraw()
	}
}

func (g *gates) notice(d Decision) {
	if d.Wait.IsQuestion() {
		g.toAsk = append(g.toAsk, d.Node)
	} else if d.Node == g.asked {
		g.dismiss()
	}
}

// openGates passes on the answers given before the run went on.
func (l *loop) openGates() {
	for _, i := range l.Approved {
		l.scheduler.Open(i)
	}
	for i := range l.run.Tasks {
		if decision := l.run.Tasks[i].Decision; decision != nil {
			l.decide(i, decision)
		}
	}
}

// decide drops an answer that was given for an earlier version of the task.
func (l *loop) decide(i int, decision *state.Decision) {
	if l.gates.fingerprints == nil {
		l.gates.fingerprints = Fingerprints(l.run.Plan)
	}
	if decision.Fingerprint == l.gates.fingerprints[i] {
		l.scheduler.Decide(i, decision.Approved)
	}
}

// poll takes the answers recorded from other terminals, and reports whether there were any.
func (l *loop) poll() bool {
	events, err := l.Journal.Decisions()
	l.fail(err)
	for _, e := range events {
		if i, known := l.run.Plan.Index(e.Task); known && e.Decision != nil {
			l.run.Tasks[i].Decision = e.Decision
			l.decide(i, e.Decision)
		}
	}
	return len(events) > 0
}

func (l *loop) ask() {
	g := &l.gates
	for l.Approver != nil && !g.asking() && len(g.toAsk) > 0 && l.tasks.Err() == nil && l.budget.reached == "" {
		i := g.toAsk[0]
		if g.toAsk = g.toAsk[1:]; l.run.Tasks[i].Status != state.Waiting {
			continue
		}
		var ctx context.Context
		ctx, g.withdraw = context.WithCancel(l.tasks)
		g.asked = i
		l.question(ctx, i, QuestionOf(l.run, i))
	}
}

func (l *loop) question(ctx context.Context, i int, q Question) {
	l.others.Go(func() {
		approved, answered := l.Approver.Approve(ctx, q)
		l.post(func() {
			l.gates.dismiss()
			if l.gates.withdraw = nil; answered {
				l.scheduler.Decide(i, approved)
			}
		})
	})
}

// commandAsker returns how an attempt at node i gets leave for a command that is not the project's own.
func (l *loop) commandAsker(i int) func(context.Context, string) bool {
	id, allowed := l.run.Plan.Nodes[i].ID, slices.Contains(l.Approved, i)
	return func(ctx context.Context, command string) bool {
		if allowed || l.Approver == nil {
			return allowed
		}
		approved, _ := l.Approver.Approve(ctx, Question{Task: &taskgraph.Task{ID: id, Run: command}, Wait: state.ForApproval, Reason: "wants to run a command"})
		return approved
	}
}
