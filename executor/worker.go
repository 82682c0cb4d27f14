package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Ending is how an attempt or a landing went.
type Ending struct {
	Verdict Verdict
	Reason  string
	// Answer is what an agent said. A driver stores it, and sets Output to the name of the file that is the task's result.
	Answer       string
	Output       string `json:",omitempty"`
	Change       *state.Change
	Review       *state.Review
	Conversation *state.Conversation `json:",omitempty"`
	// Ask is set beside Asks.
	Ask *state.Ask `json:",omitempty"`
	// Others names the tasks whose changes landed while this one's was being made, if it cannot land beside them.
	Others []string `json:",omitempty"`
	// IsStuck is set beside CheckFailed when the attempt added nothing to its earlier work.
	IsStuck bool `json:",omitempty"`
	// IsOverdue is set beside Failed when the attempt has run out of time.
	IsOverdue bool `json:",omitempty"`
	// CheckTook is how long the task's check ran.
	CheckTook time.Duration `json:",omitempty"`
	// LimitEnd is set beside Limited if it is known.
	LimitEnd *LimitEnd `json:",omitempty"`
	// Log is the file with the attempt's output. The Engine sets it.
	Log string `json:"-"`
}

// Worker carries out attempts and landings, for any driver.
type Worker struct {
	// Shell runs commands and checks.
	Shell         Runner
	Workspace     Workspace
	ContextBudget int
	// Conversations is the Host's.
	Conversations string
	// ProjectChecks holds the project's build and test commands, or those of them that it has.
	ProjectChecks []string
	// KeepsItemsApart is set when the Workspace gives each item of a fan-out a branch of its own.
	KeepsItemsApart bool
	// Suspended, unless nil, returns how long all tasks have been suspended so far. That does not count towards a timeout.
	Suspended func() time.Duration
	Locks     *Locks
}

func (w *Worker) withTimeLimit(ctx context.Context, task *taskgraph.Task) (context.Context, context.CancelFunc) {
	limit := task.TimeLimit()
	if limit == 0 {
		return ctx, func() {}
	}
	suspended := func() time.Duration { return 0 }
	if w.Suspended != nil {
		suspended = w.Suspended
	}
	ctx, cancel := context.WithCancelCause(ctx)
	deadline := time.Now().Add(limit - suspended())
	timeLeft := func() time.Duration { return time.Until(deadline.Add(suspended())) }
	timer := time.AfterFunc(limit, func() {
		for left := timeLeft(); left > 0; left = timeLeft() {
			select {
			case <-ctx.Done():
				return
			case <-time.After(left):
			}
		}
		cancel(&Error{Failed, "timed out after " + taskgraph.Duration(limit).String()})
	})
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

// Do makes one attempt and judges it. It may run beside others.
func (w *Worker) Do(ctx context.Context, job *Assignment, a *Attempt) Ending {
	job, err := job.forAttempt(a)
	if err != nil {
		return endingOf(err)
	}
	defer w.Locks.hold(ctx, a.Task.Locks)()
	ctx, cancel := w.withTimeLimit(ctx, a.Task)
	defer cancel()
	place := job.Place
	if a.MayEdit {
		a.Task = new(*a.Task)
		a.Task.Access = taskgraph.EditAccess
		if place != InCopy {
			place = EditsTree
		}
	}
	site, err := w.Workspace.Enter(ctx, a, place)
	if err != nil {
		return endingOf(err)
	}
	var end Ending
	var failedCommand string
	switch {
	case a.Task.ForEach != nil:
		end = w.find(ctx, a, site)
	case a.Task.Run == "":
		end = w.delegate(ctx, job, a, site)
	default:
		end, failedCommand = w.command(ctx, job, a, site)
	}
	end.IsOverdue = end.Verdict == Failed && ctx.Err() != nil
	if err := site.Leave(&end); err != nil {
		end.Verdict, end.Reason = Fatal, err.Error()
	}
	if a.MayBeExcused && place == InCopy && end.Verdict == Failed && ctx.Err() == nil {
		return w.excuse(ctx, job, a, end, failedCommand)
	}
	return end
}

// command also returns the last command that it ran.
func (w *Worker) command(ctx context.Context, job *Assignment, a *Attempt, site Site) (end Ending, last string) {
	shell, last := w.checkerFor(job), a.Task.Run
	var items string
	var err error
	if a.Lists {
		items, err = listByCommand(ctx, shell, a)
	} else {
		_, err = shell.Run(ctx, a)
	}
	if err == nil && a.Task.Check != "" {
		last = a.Task.Check
		_, err = check(ctx, shell, a)
	}
	change, unsaved := site.Capture()
	end = endingOf(cmp.Or(err, unsaved))
	if end.Verdict == Succeeded {
		end.Answer = items
	}
	return produce(end, change, a), last
}

func (w *Worker) delegate(ctx context.Context, job *Assignment, a *Attempt, site Site) Ending {
	if err := w.fillContext(ctx, a); err != nil {
		return Ending{Verdict: Fatal, Reason: err.Error()}
	}
	result, err := w.ask(ctx, job, a)
	a.Summary = summaryOf(a, result)
	// Captured before the check, whose leavings are no part of the change.
	change, unsaved := site.Capture()
	if unsaved != nil {
		return Ending{Verdict: Fatal, Reason: unsaved.Error(), Answer: result.Answer, Change: change}
	}
	change = withWorkInPlace(change, a.From)
	if change != nil {
		change.Summary = a.Summary
	}
	end := endingOf(err)
	if err == nil {
		end = w.assess(ctx, job, a, result, change)
	}
	if a.Lists && end.Verdict == Succeeded {
		result.Answer, end = listByAgent(a, result)
	}
	end.Answer, end.Conversation = cmp.Or(result.Answer, result.Summary), result.Conversation
	return produce(end, change, a)
}

func (w *Worker) ask(ctx context.Context, job *Assignment, a *Attempt) (Result, error) {
	a.Conversations = w.Conversations
	if job.Reading != nil && len(a.Context.Offers) == 0 && w.Conversations != "" {
		if err := w.offerReading(ctx, job, a); err != nil {
			return Result{}, err
		}
	}
	if granted := a.Context.Asked; granted != nil && granted.IsGranted {
		return w.askAfter(ctx, job, a, granted.Command)
	}
	a.Spend(state.Usage{Calls: 1})
	return job.Agent.Run(ctx, a)
}

// withWorkInPlace adds to a change the earlier rounds that are in the working directory already.
func withWorkInPlace(change, earlier *state.Change) *state.Change {
	if earlier == nil || !earlier.Landed || change != nil && !change.Landed {
		return change
	} else if change == nil {
		return &state.Change{Files: earlier.Files, Landed: true, AsBefore: true}
	}
	change.Files = slices.Compact(slices.Sorted(slices.Values(slices.Concat(change.Files, earlier.Files))))
	return change
}

// assess judges an agent that has finished cleanly, runs the task's check, and reads a review.
func (w *Worker) assess(ctx context.Context, job *Assignment, a *Attempt, result Result, change *state.Change) Ending {
	c := &a.Context
	addedNothing := !hasFiles(change) || change.AsBefore
	// Earlier work that conflicts is in the files only in part, and so does not count by itself.
	changed := hasFiles(change) && (!change.AsBefore || len(c.Conflicts) == 0)
	remark, err := judge(a, result, changed)
	if ask := askOf(a, result, err); ask != nil {
		ask.IsGranted = job.allowsUnasked(ask)
		return Ending{Verdict: Asks, Ask: ask}
	} else if err != nil {
		return endingOf(err)
	}
	took, err := check(ctx, w.checkerFor(job), a)
	end := endingOf(err)
	switch {
	case err == nil && c.Reviewing:
		return reviewEnding(result.Answer)
	case err == nil:
		end.Reason, end.CheckTook = remark, took
	case ctx.Err() != nil || a.Task.Access != taskgraph.EditAccess:
		// Only an edit can be gone on from. Another agent's commands may not be safe to repeat.
	case addedNothing && (c.Round > 0 || c.HasOwnWork):
		end.Verdict, end.IsStuck, end.Reason = CheckFailed, true, end.Reason+changedNothing
	default:
		end.Verdict = CheckFailed
	}
	return end
}

const changedNothing = "; the last round changed nothing"

func reviewEnding(answer string) Ending {
	review, err := parseReview(answer)
	if err != nil {
		return endingOf(err)
	} else if review.Passed {
		return Ending{Review: review, Reason: "passed"}
	}
	return Ending{Verdict: Objected, Review: review, Reason: "did not pass: " + strings.ReplaceAll(Feedback(review), "\n", "; ")}
}

func (w *Worker) checkerFor(job *Assignment) Runner {
	if confining, ok := job.Confined().(Confining); ok {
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

func check(ctx context.Context, shell Runner, a *Attempt) (took time.Duration, err error) {
	if a.Task.Check == "" {
		return 0, nil
	}
	_, _ = fmt.Fprintf(a.Log, "check: %s\n", a.Task.Check)
	began := time.Now()
	_, err = shell.Run(ctx, a.WithCommand(a.Task.Check))
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("its check failed: %s: %w", a.Task.Check, err)
	}
	return time.Since(began), err
}

func endingOf(err error) Ending {
	if err == nil {
		return Ending{Verdict: Succeeded}
	}
	if limit, ok := errors.AsType[*LimitError](err); ok {
		return Ending{Verdict: Limited, Reason: err.Error(), LimitEnd: &LimitEnd{At: limit.Until, In: time.Until(limit.Until)}}
	}
	if known, ok := errors.AsType[*Error](err); ok {
		return Ending{Verdict: known.Verdict, Reason: err.Error()}
	}
	return Ending{Verdict: Failed, Reason: err.Error()}
}
