package executor

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// An agent that needs a person ends its attempt, so that it holds nothing while the task waits. The next attempt goes on
// in the same conversation, from the same work. A command that was allowed is run for the agent, so that it is exactly the one shown.

const (
	longestQuestion = 1000
	longestCommand  = 2000
	// mostUnasked bounds the attempts that a task gets for commands which are settled without a person.
	mostUnasked = 20
)

// askOf returns what an agent needs from a person, or nil. failure is what the attempt would otherwise end with.
func askOf(a *Attempt, result Result, failure error) *state.Ask {
	if a.StaysReader || endingOf(failure).Verdict != Failed {
		return nil
	}
	command := strings.ReplaceAll(result.Command, a.Root, a.Origin)
	wasJustRefused := a.Context.Asked != nil && a.Context.Asked.IsRefused && a.Context.Asked.Command == command
	// A checker whose commands have run has found a real failure.
	wasHindered := a.Task.Access == taskgraph.EditAccess || a.Task.Access == taskgraph.CheckAccess && result.Failure == ""
	ask := &state.Ask{Question: result.Summary}
	switch question := closingQuestion(result.Answer); {
	case wasJustRefused || len(command) > longestCommand:
		return nil
	case result.Outcome == NeedsInput:
		ask.Question, ask.Command = cmp.Or(result.Summary, question, result.Answer), command
	case command != "" && wasHindered && result.Ruling != Forbidden:
		ask.Command = command
	case result.Outcome == "" && !result.IsDraft:
		ask.Question = question
	default:
		return nil
	}
	// Hidden here, so that what is run is what is stored and shown.
	ask.Question, ask.Command = a.Secrets.Hide(ask.Question), a.Secrets.Hide(ask.Command)
	ask.Question = strings.ToValidUTF8(ask.Question[:min(len(ask.Question), longestQuestion)], "")
	if ask.Question == "" && ask.Command == "" {
		return nil
	}
	ask.IsRuled, ask.IsRefused = ask.Command != "" && result.Ruling == MustAsk, ask.Command != "" && result.Ruling == Forbidden
	return ask
}

func (a *Assignment) allowsUnasked(ask *state.Ask) bool {
	return ask.IsOpen() && ask.Command != "" && !ask.IsRuled && a.Allows != nil && a.Allows(ask.Command)
}

// askAfter runs a command that the user has allowed, and then the agent, for whose work the command counts.
func (w *Worker) askAfter(ctx context.Context, job *Assignment, a *Attempt, command string) (Result, error) {
	_, _ = fmt.Fprintf(a.Log, "> allowed: %s\n", command)
	var output tail
	running := a.WithCommand(command)
	running.Log = io.MultiWriter(a.Log, &output)
	_, failure := w.checkerFor(job).Run(ctx, running)
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	const longestOutput = DefaultContextBudget / 2
	end := strings.ToValidUTF8(string(output.data[max(0, len(output.data)-longestOutput):]), "")
	a.Context.AskedOutput = "It succeeded. The end of its output:\n" + end
	if failure != nil {
		a.Context.AskedOutput = fmt.Sprintf("It failed: %v. The end of its output:\n%s", failure, end)
	}
	a.Spend(state.Usage{Calls: 1})
	result, err := job.Agent.Run(ctx, a)
	if failure != nil && result.OnlyLooked {
		result.Failure = fmt.Sprintf("%s: %v", command, failure)
	}
	result.Idle, result.OnlyLooked, result.HasSucceeded = false, false, result.HasSucceeded || failure == nil
	return result, err
}

func waitFor(i int, ask *state.Ask) Decision {
	if ask.Command != "" {
		return Decision{Node: i, Status: state.Waiting, Wait: state.ForCommand, Reason: "wants to run a command"}
	}
	return Decision{Node: i, Status: state.Waiting, Wait: state.ForAnswer, Reason: "has a question"}
}

func (s *Scheduler) awaitAnswer(i int, end Ending) {
	t, ask := &s.tasks[i], *end.Ask
	ask.IsGranted = ask.IsGranted && t.asks < mostUnasked
	t.ask = &ask
	next := waitFor(i, t.ask)
	next.Rework = s.reworkAfter(i, end)
	switch {
	case ask.IsOpen():
		s.move(waiting, next)
	case t.asks >= mostUnasked:
		s.move(settled, Decision{Node: i, Status: state.Failed, Reason: "it keeps asking for commands that your rules deny", Rework: next.Rework})
	default:
		t.asks++
		s.move(ready, Decision{Node: i, Status: state.Pending, Reason: settledAs(t.ask), Rework: next.Rework})
	}
}

func settledAs(ask *state.Ask) string {
	if ask.IsGranted {
		return "its command is allowed"
	}
	return "goes on without its command"
}

// DecideCommand reports a person's answer about a command. It is dropped unless node i is asking for that very one.
// Either way the agent goes on.
func (e *Engine) DecideCommand(i int, command string, approved bool) {
	s := e.scheduler
	t := &s.tasks[i]
	if !t.ask.IsOpen() || t.ask.Command != command {
		return
	}
	t.ask = &state.Ask{Command: command, IsGranted: approved, IsRefused: !approved}
	if t.phase == waiting {
		s.unwait(i, settledAs(t.ask))
	}
}
