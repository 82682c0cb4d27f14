package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Ending is how an attempt or a landing went.
type Ending struct {
	Verdict Verdict
	Reason  string
	Answer  string
	Change  *state.Change
	Review  *state.Review
}

// Worker carries out attempts, for any driver.
type Worker struct {
	// Shell runs commands and checks.
	Shell         Runner
	Workspace     Workspace
	ContextBudget int
}

// NewAttempt describes the attempt that a Start decision has just recorded. dir holds the run's results.
func NewAttempt(run *state.Run, dir string, d Decision, access Access) *Attempt {
	i, graph := d.Node, run.Plan.Graph
	node, record := &run.Plan.Nodes[i], &run.Tasks[i]
	number := record.Attempts[len(record.Attempts)-1]
	a := &Attempt{RunID: run.ID, Task: &node.Task, Number: number, Mark: Mark(run.ID, number), Access: access, Provisional: node.Role != taskgraph.Unreviewed}
	if node.Run != "" {
		return a
	}
	a.Limits = left(run)
	c := &a.Context
	if *c = (Context{Request: graph.Request, Notes: graph.Notes, Hint: record.Hint, LogDir: dir, Reviewing: node.Role.Reviews()}); len(record.Attempts) > 1 {
		c.Retry = d.Reason
	}
	if node.Role <= taskgraph.Draft {
		c.Inputs = inputsOf(run, dir, i)
		return a
	}
	work := &run.Tasks[Work(run, i)]
	if state.IsAnswer(work.Output) {
		c.DraftPath = filepath.Join(dir, work.Output)
	}
	if work.Change != nil && work.Change.Held {
		a.From = work.Change
	}
	if node.Role == taskgraph.Revision {
		c.Inputs, c.Hint = inputsOf(run, dir, run.Plan.Peer(i, taskgraph.Draft)), work.Hint
		c.Feedback = Feedback(run.Tasks[run.Plan.Peer(i, taskgraph.FirstReview)].Review)
	}
	return a
}

// Accept is the whole attempt of an Acceptance node: it takes over the work that passed, and names its result.
func Accept(run *state.Run, i int) (end Ending, output string) {
	work := &run.Tasks[Work(run, i)]
	if work.Change != nil && work.Change.Held {
		end.Verdict, end.Change = Produced, new(*work.Change)
		end.Change.Held, end.Change.Accepted = false, true
	}
	return end, work.Output
}

// Do makes one attempt and judges it. It may run beside others.
func (w *Worker) Do(ctx context.Context, job *Assignment, a *Attempt) Ending {
	if limit := a.Task.TimeLimit(); limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, &Error{Failed, "timed out after " + taskgraph.Duration(limit).String()})
		defer cancel()
	}
	site, err := w.Workspace.Enter(ctx, a, job.Place)
	if err != nil {
		return endingOf(err)
	}
	var end Ending
	if a.Task.Run == "" {
		end = w.delegate(ctx, job.Agent, a, site)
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

func (w *Worker) delegate(ctx context.Context, agent Runner, a *Attempt, site Site) Ending {
	if err := cmp.Or(a.Context.fill(cmp.Or(w.ContextBudget, DefaultContextBudget)), w.readDraft(ctx, a)); err != nil {
		return Ending{Verdict: Fatal, Reason: err.Error()}
	}
	a.Spend(state.Usage{Calls: 1})
	result, err := agent.Run(ctx, a)
	// Captured before the check, whose leavings are no part of the change.
	change, captureErr := site.Capture()
	if captureErr != nil {
		return Ending{Verdict: Fatal, Reason: captureErr.Error(), Answer: result.Answer}
	}
	var remark string
	if err == nil {
		remark, err = judge(a, result, change != nil && len(change.Files) > 0)
	}
	checker := w.Shell
	if confining, ok := agent.(Confining); ok {
		checker = confining.Checker()
	}
	if err == nil {
		err = check(ctx, checker, a)
	}
	var review *state.Review
	if err == nil && a.Context.Reviewing {
		review, err = parseReview(result.Answer)
	}
	end := endingOf(err)
	switch end.Answer, end.Review = cmp.Or(result.Answer, result.Summary), review; {
	case review != nil && review.Passed:
		end.Reason = "passed"
	case review != nil:
		end.Verdict, end.Reason = Objected, "did not pass: "+strings.ReplaceAll(Feedback(review), "\n", "; ")
	case err == nil:
		end.Reason = remark
	}
	return produce(end, change, a)
}

// produce adds what an attempt changed. Only a successful one that was allowed to may land it.
func produce(end Ending, change *state.Change, a *Attempt) Ending {
	switch end.Change = change; {
	case change == nil || change.Landed || end.Verdict != Succeeded || a.Access < Edit && a.Task.Run == "":
	case a.Provisional:
		change.Held = true
	default:
		change.Accepted, end.Verdict = true, Produced
	}
	return end
}

// Land brings a change home.
func (w *Worker) Land(ctx context.Context, task *taskgraph.Task, change state.Change) Ending {
	ref := change.Ref
	end := endingOf(w.Workspace.Land(ctx, task, &change))
	if change.Ref != ref || change.KeptIn != "" {
		end.Change = &change
	}
	switch end.Verdict {
	case Succeeded:
		change.Landed, end.Change = true, &change
	case Failed:
		// The work is good, so whatever stopped it landing must not cost another attempt.
		end.Verdict, end.Reason = Obstructed, "could not land: "+end.Reason
	}
	return end
}

func check(ctx context.Context, shell Runner, a *Attempt) error {
	if a.Task.Check == "" {
		return nil
	}
	task, checking := *a.Task, *a
	task.Run, checking.Task = task.Check, &task
	_, _ = fmt.Fprintf(a.Log, "check: %s\n", task.Check)
	_, err := shell.Run(ctx, &checking)
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("its check failed: %s: %w", task.Check, err)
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
