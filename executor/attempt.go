package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// ending is what an attempt or a landing hands back to the loop.
type ending struct {
	node    int
	verdict Verdict
	reason  string
	output  string
	change  *state.Change
	// err means that the run's own storage failed.
	err error
}

// attempt runs on a goroutine of its own, and touches nothing that the loop owns.
func (e *Executor) attempt(ctx context.Context, i int, a *Attempt) ending {
	watcher := e.Observer.Output(a.Task.ID)
	log := e.Journal.CreateLog(a.Number, watcher)
	a.Log = log
	end, answer := e.work(ctx, &e.Assignments[i], a)
	end.node = i
	end.output, end.err = log.Close()
	_ = watcher.Close()
	if answer != "" {
		name, err := e.Journal.SaveAnswer(a.Number, answer)
		if end.err = cmp.Or(end.err, err); err == nil {
			end.output = name
		}
	}
	return end
}

func (e *Executor) work(ctx context.Context, job *Assignment, a *Attempt) (end ending, answer string) {
	if limit := a.Task.TimeLimit(); limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, &Error{Failed, "timed out after " + taskgraph.Duration(limit).String()})
		defer cancel()
	}
	site, err := e.Workspace.Enter(ctx, a, job.Place)
	if err != nil {
		return endingOf(err), ""
	}
	defer site.Leave()
	if a.Task.Run != "" {
		if _, err = e.Shell.Run(ctx, a); err == nil {
			err = e.check(ctx, a)
		}
		var change *state.Change
		if err == nil {
			change, err = site.Capture()
		}
		end = endingOf(err)
		end.change = change
		return end, ""
	}

	if err := a.Context.fill(cmp.Or(e.ContextBudget, DefaultContextBudget)); err != nil {
		return endingOf(&Error{Fatal, err.Error()}), ""
	}
	a.Spend(state.Usage{Calls: 1})
	result, err := job.Agent.Run(ctx, a)
	// Captured before the check, whose leavings are no part of the change.
	change, captureErr := site.Capture()
	if captureErr != nil {
		return endingOf(&Error{Fatal, captureErr.Error()}), result.Answer
	}
	var remark string
	if err == nil {
		remark, err = judge(a, result, change != nil)
	}
	if err == nil {
		err = e.check(ctx, a)
	}
	if end = endingOf(err); err == nil {
		end.reason = remark
	}
	if end.change = change; change != nil && !change.Landed && err == nil && a.Access >= Edit {
		change.Accepted, end.verdict = true, Produced
	}
	return end, cmp.Or(result.Answer, result.Summary)
}

func (e *Executor) check(ctx context.Context, a *Attempt) error {
	if a.Task.Check == "" {
		return nil
	}
	task, checking := *a.Task, *a
	task.Run, checking.Task = task.Check, &task
	_, _ = fmt.Fprintf(a.Log, "check: %s\n", task.Check)
	_, err := e.Shell.Run(ctx, &checking)
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("its check failed: %s: %w", task.Check, err)
	}
	return err
}

func endingOf(err error) ending {
	if err == nil {
		return ending{verdict: Succeeded}
	}
	if known, ok := errors.AsType[*Error](err); ok {
		return ending{verdict: known.Verdict, reason: err.Error()}
	}
	return ending{verdict: Failed, reason: err.Error()}
}

// judge decides whether an agent that finished cleanly did its task. Its
// say-so is never enough for an edit, and its silence is never a pass.
func judge(a *Attempt, result Result, changed bool) (remark string, err error) {
	denied := ""
	if len(result.Denied) > 0 {
		denied = " (it was denied " + strings.Join(result.Denied, ", ") + ")"
	}
	switch {
	case result.Outcome == GaveUp:
		return "", fmt.Errorf("the agent reports failure: %s%s", cmp.Or(result.Summary, "it gave no reason"), denied)
	case a.Task.Type == taskgraph.Validate && result.Outcome != Done:
		return "", errors.New("the agent gave no verdict, so the check is not a pass" + denied)
	case a.Access < Edit && changed:
		remark = "its changes were refused: the task is read-only"
	case a.Access >= Edit && !changed && result.Outcome == NothingNeeded && denied == "":
		return strings.TrimSuffix("no change: "+result.Summary, ": "), nil
	case a.Access == Edit && !changed:
		return "", errors.New("the agent changed nothing" + denied)
	case a.Access == Shell && result.Idle:
		return "", errors.New("the agent ran nothing" + denied)
	case a.Access == Shell && denied != "" && result.Outcome != Done:
		return "", errors.New("the agent did not say that it finished" + denied)
	}
	if a.Access == Read && strings.TrimSpace(result.Answer+result.Summary) == "" {
		return "", errors.New("the agent gave no answer" + denied)
	}
	return remark, nil
}
