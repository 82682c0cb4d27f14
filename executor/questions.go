package executor

import (
	"context"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Approver asks a person about a waiting task.
type Approver interface {
	// Approve returns answered false if ctx ends or the person leaves it for later. Calls may overlap.
	Approve(ctx context.Context, q Question) (answer Answer, answered bool)
}

// Question is what a person is asked to settle.
type Question struct {
	Task   *taskgraph.Task
	Wait   state.Wait
	Reason string
	// Issues are those that a reviewer left open.
	Issues string
	// Ask is what the task's agent has asked, if anything. With MayRemember, its command can be allowed for good.
	Ask         state.Ask
	MayRemember bool
}

// Answer settles a Question: with Text if it waits ForAnswer, and otherwise with a yes or a no.
type Answer struct {
	Approved bool
	// Always is set beside Approved to allow the command for good.
	Always bool
	Text   string
}

// QuestionOf describes a waiting task.
func QuestionOf(run *state.Run, i int) Question {
	q := Question{Task: &run.Plan.Nodes[i].Task, Wait: run.Tasks[i].Wait, Reason: run.Tasks[i].Reason}
	if q.Wait == state.ForReview {
		q.Issues = Feedback(run.Objections(i))
	}
	if ask := run.Tasks[i].Ask; ask.IsOpen() {
		q.Ask = *ask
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
		answer, answered := x.Approver.Approve(ctx, question)
		// The task may have moved on meanwhile, even to another question.
		isCurrent := ctx.Err() == nil
		x.post(func() {
			x.questions.withdraw = nil
			if answered && isCurrent {
				x.takeAnswer(i, question, answer)
			}
		})
	})
}

func (x *Executor) takeAnswer(i int, q Question, answer Answer) {
	switch q.Wait {
	case state.ForAnswer:
		_ = x.engine.Tell(i, answer.Text, false) // it is refused only if the task has ended
	case state.ForCommand:
		x.engine.DecideCommand(i, q.Ask.Command, answer.Approved)
		x.grantAllowed()
	default:
		x.engine.Decide(i, answer.Approved)
	}
}

// grantAllowed settles the commands that the user has allowed for good since their tasks asked.
func (x *Executor) grantAllowed() {
	for i := range x.run.Tasks {
		if ask := x.run.Tasks[i].Ask; x.Plan.Assignments[i].allowsUnasked(ask) {
			x.engine.DecideCommand(i, ask.Command, true)
		}
	}
}
