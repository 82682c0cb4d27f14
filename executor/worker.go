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

// Ending is how an attempt or a landing went.
type Ending struct {
	Verdict Verdict
	Reason  string
	// Answer is what an agent said. A driver stores it, and sets Output to the name of the file that is the task's result.
	Answer string
	Output string `json:",omitempty"`
	Change *state.Change
	Review *state.Review
}

// Worker carries out attempts and landings, for any driver.
type Worker struct {
	// Shell runs commands and checks.
	Shell         Runner
	Workspace     Workspace
	ContextBudget int
}

func withTimeLimit(ctx context.Context, task *taskgraph.Task) (context.Context, context.CancelFunc) {
	limit := task.TimeLimit()
	if limit == 0 {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, limit, &Error{Failed, "timed out after " + taskgraph.Duration(limit).String()})
}

// Do makes one attempt and judges it. It may run beside others.
func (w *Worker) Do(ctx context.Context, job *Assignment, a *Attempt) Ending {
	ctx, cancel := withTimeLimit(ctx, a.Task)
	defer cancel()
	site, err := w.Workspace.Enter(ctx, a, job.Place)
	if err != nil {
		return endingOf(err)
	}
	var end Ending
	if a.Task.Run == "" {
		end = w.delegate(ctx, job, a, site)
	} else {
		end = w.command(ctx, a, site)
	}
	if err := site.Leave(&end); err != nil {
		end.Verdict, end.Reason = Fatal, err.Error()
	}
	return end
}

func (w *Worker) command(ctx context.Context, a *Attempt, site Site) Ending {
	_, err := w.Shell.Run(ctx, a)
	if err == nil {
		err = check(ctx, w.Shell, a)
	}
	change, unsaved := site.Capture()
	return produce(endingOf(cmp.Or(err, unsaved)), change, a)
}

func (w *Worker) delegate(ctx context.Context, job *Assignment, a *Attempt, site Site) Ending {
	if err := w.fillContext(ctx, a); err != nil {
		return Ending{Verdict: Fatal, Reason: err.Error()}
	}
	a.Spend(state.Usage{Calls: 1})
	result, err := job.Agent.Run(ctx, a)
	// Captured before the check, whose leavings are no part of the change.
	change, unsaved := site.Capture()
	if unsaved != nil {
		return Ending{Verdict: Fatal, Reason: unsaved.Error(), Answer: result.Answer, Change: change}
	}
	var remark string
	if err == nil {
		remark, err = judge(a, result, change != nil && len(change.Files) > 0)
	}
	if err == nil {
		err = check(ctx, w.checkerFor(job), a)
	}
	var review *state.Review
	if err == nil && a.Context.Reviewing {
		review, err = parseReview(result.Answer)
	}
	end := endingOf(err)
	end.Answer, end.Review = cmp.Or(result.Answer, result.Summary), review
	switch {
	case review != nil && review.Passed:
		end.Reason = "passed"
	case review != nil:
		end.Verdict, end.Reason = Objected, "did not pass: "+strings.ReplaceAll(Feedback(review), "\n", "; ")
	case err == nil:
		end.Reason = remark
	}
	return produce(end, change, a)
}

func (w *Worker) checkerFor(job *Assignment) Runner {
	if confining, ok := job.Agent.(Confining); ok {
		return confining.Checker()
	}
	return w.Shell
}

// produce adds what an attempt changed. Only a successful one that was allowed to may land it.
func produce(end Ending, change *state.Change, a *Attempt) Ending {
	end.Change = change
	mayChange := a.Task.Run != "" || a.Task.Access >= taskgraph.EditAccess
	if change == nil || change.Landed || end.Verdict != Succeeded || !mayChange {
		return end
	}
	if a.Provisional {
		change.Held = true
	} else {
		change.Accepted, end.Verdict = true, Produced
	}
	return end
}

func check(ctx context.Context, shell Runner, a *Attempt) error {
	if a.Task.Check == "" {
		return nil
	}
	_, _ = fmt.Fprintf(a.Log, "check: %s\n", a.Task.Check)
	_, err := shell.Run(ctx, a.WithCommand(a.Task.Check))
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("its check failed: %s: %w", a.Task.Check, err)
	}
	return err
}

func endingOf(err error) Ending {
	if err == nil {
		return Ending{Verdict: Succeeded}
	}
	if known, ok := errors.AsType[*Error](err); ok {
		return Ending{Verdict: known.Verdict, Reason: err.Error()}
	}
	return Ending{Verdict: Failed, Reason: err.Error()}
}
