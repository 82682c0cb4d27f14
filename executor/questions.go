package executor

import (
	"context"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Approver asks a person about a waiting task.
type Approver interface {
	// Approve returns answered false if ctx ends or the person leaves it for later. Calls may overlap.
	Approve(ctx context.Context, q Question) (approved, answered bool)
}

// Question is what a person is asked to settle.
type Question struct {
	Task   *taskgraph.Task
	Wait   state.Wait
	Reason string
	// Issues are those that a reviewer left open.
	Issues string
}

// QuestionOf describes a waiting task.
func QuestionOf(run *state.Run, i int) Question {
	q := Question{Task: &run.Plan.Nodes[i].Task, Wait: run.Tasks[i].Wait, Reason: run.Tasks[i].Reason}
	if q.Wait == state.ForReview {
		q.Issues = Feedback(run.Objections(i))
	}
	return q
}

// questions puts an Executor's waiting tasks to a person, one at a time, while the rest of the run goes on.
type questions struct {
	toAsk []int
	// asked is the task on the screen; withdraw is nil when there is none.
	asked    string
	withdraw context.CancelFunc
}

func (q *questions) isAsking() bool { return q.withdraw != nil }

func (q *questions) dismiss() {
	if q.isAsking() {
		q.withdraw()
	}
}

func (q *questions) notice(run *state.Run, e *state.Event) {
	switch {
	case e.Kind != state.Moved:
	case e.Wait.IsQuestion():
		i, _ := run.Plan.Index(e.Task)
		q.toAsk = append(q.toAsk, i)
	case e.Task == q.asked:
		q.dismiss()
	}
}

// takeAnswers passes on the answers recorded from other terminals, and reports whether there were any.
func (x *Executor) takeAnswers() bool {
	events, err := x.Journal.Decisions()
	x.fail(err)
	for _, e := range events {
		if i, known := x.run.Plan.Index(e.Task); known && e.Decision != nil {
			x.run.Tasks[i].Decision = e.Decision
			x.engine.DecideIfCurrent(i, *e.Decision)
		}
	}
	return len(events) > 0
}

func (x *Executor) ask() {
	q := &x.questions
	for x.Approver != nil && !q.isAsking() && len(q.toAsk) > 0 && !x.engine.IsStopping() {
		i := q.toAsk[0]
		q.toAsk = q.toAsk[1:]
		if x.run.Tasks[i].Status == state.Waiting {
			x.askAbout(i)
		}
	}
}

func (x *Executor) askAbout(i int) {
	ctx, withdraw := context.WithCancel(x.tasks)
	question := QuestionOf(x.run, i)
	x.questions.asked, x.questions.withdraw = question.Task.ID, withdraw
	x.others.Go(func() {
		defer withdraw()
		approved, answered := x.Approver.Approve(ctx, question)
		x.post(func() {
			x.questions.withdraw = nil
			if answered {
				x.engine.Decide(i, approved)
			}
		})
	})
}

// commandAsker returns how an attempt gets leave for a command that is not the project's own, or nil if there is nobody to ask.
func (x *Executor) commandAsker(task string) func(context.Context, string) bool {
	if x.Approver == nil {
		return nil
	}
	return func(ctx context.Context, command string) bool {
		question := Question{Task: &taskgraph.Task{ID: task, Run: command}, Wait: state.ForApproval, Reason: "wants to run a command"}
		approved, _ := x.Approver.Approve(ctx, question)
		return approved
	}
}
