package cluster

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/internal/textfile"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/state"
)

// visit keeps the heartbeat going while do works in the run's checkout, under a context that ends when it should stop.
func (w *station) visit(ctx context.Context, s *app.Shipment, spent *meter, do func(context.Context, *stay) error) error {
	// Whatever ends the activity, the workflow decides whether that was the user.
	working, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := func() { cancel(&executor.Error{Verdict: executor.Lost, Reason: "its worker was stopped or cut off"}) }
	defer stop()
	defer context.AfterFunc(ctx, stop)()
	defer context.AfterFunc(w.life, stop)()
	defer beat(ctx, w.server, spent, stop)()
	here, err := w.enter(s)
	if err == nil {
		defer w.leave(here)
		err = do(working, here)
	}
	if err != nil {
		return errors.New(brief(w.app.Secrets.Hide(err.Error())))
	}
	return nil
}

func (w *station) staff(ctx context.Context, s app.Shipment) (out staffing, err error) {
	err = w.visit(ctx, &s, &meter{}, func(_ context.Context, here *stay) error {
		if err := cmp.Or(here.unstaffed, here.crew.Err(func(int) bool { return false })); err != nil {
			out.Problem = w.app.Secrets.Hide(err.Error())
			return nil
		}
		for _, job := range here.crew.Assignments {
			out.Jobs = append(out.Jobs, job.Job)
		}
		out.Cautions = here.crew.Cautions(s.Settings.Limits)
		return nil
	})
	return out, err
}

func (w *station) attempt(ctx context.Context, job assignment) (r result, err error) {
	var spent meter
	err = w.visit(ctx, &job.Shipment, &spent, func(working context.Context, here *stay) error {
		if err := cmp.Or(here.unstaffed, here.crew.Unstaffed[job.Node]); err != nil {
			r.Verdict, r.Reason = executor.Fatal, brief("on worker "+w.name+": "+err.Error())
			return nil //nolint:nilerr // no retry would put it right
		}
		a, err := here.prepare(&job)
		if err != nil {
			return err
		}
		log := state.NewLog(here.results, a.Number, here.crew.Secrets, io.Discard)
		a.Log, a.Spend, a.Hurry = log, spent.add, w.hurry
		w.app.Notify("run " + job.ID + ": started " + a.Task.ID)
		r.Ending = here.crew.Do(working, &here.crew.Assignments[job.Node], a)
		if r.Output, err = log.Close(); err != nil {
			return err
		}
		return here.send(a, &r)
	})
	r.Usage = spent.read()
	return r, err
}

// prepare puts back into an attempt the words that the workflow does not have, and fetches what it starts from.
func (here *stay) prepare(job *assignment) (*executor.Attempt, error) {
	plan, a := here.crew.Plan, job.Attempt
	a.Task, a.Access = &plan.Nodes[job.Node].Task, here.crew.Assignments[job.Node].Access
	a.Ask = func(context.Context, string) bool { return job.Allowed }
	c := &a.Context
	c.Request, c.Notes, c.LogDir = plan.Graph.Request, plan.Graph.Notes, here.results
	locate := func(name *string) {
		if *name != "" {
			*name = filepath.Join(here.results, filepath.Base(*name))
		}
	}
	locate(&c.DraftPath)
	for n := range c.Inputs {
		input := &c.Inputs[n]
		source, _ := plan.Index(input.ID)
		input.Title = brief(plan.Nodes[source].Title())
		locate(&input.Path)
		locate(&input.Log)
	}
	from := a.Start
	if a.From != nil {
		from = a.From.Result
	}
	return a, cmp.Or(here.remote.Fetch(workspace.Code, from), here.remote.Extract(here.results, job.Files))
}

// A history names at most mostFiles of a change's files. The whole list is then stored as filesName.
const mostFiles = 20

func filesName(change *state.Change) string { return change.Result + ".files" }

// send pushes what an attempt made, and leaves in its result only what is small and holds no key.
func (here *stay) send(a *executor.Attempt, r *result) (err error) {
	const largestLog, mostIssues = 4 << 20, 20
	hide, files := here.crew.Secrets.Hide, map[string]string{}
	if r.Output != "" {
		if files[r.Output], err = state.Excerpt(filepath.Join(here.results, r.Output), largestLog, ""); err != nil {
			return err
		}
	}
	if r.Answer != "" {
		r.Output = state.AnswerName(a.Number)
		files[r.Output] = hide(r.Answer)
	}
	if r.Change != nil && len(r.Change.Files) > mostFiles {
		files[filesName(r.Change)] = strings.Join(r.Change.Files, "\x00")
	}
	if len(files) > 0 {
		if r.Files, err = here.remote.Store(files); err != nil {
			return err
		}
	}
	if r.Change != nil {
		if name, err := here.remote.AddedKey(here.crew.Secrets, a.Start, r.Change.Result); err != nil {
			return err
		} else if name != "" {
			r.Verdict, r.Reason, r.Change = executor.Failed, "its change holds the value of the worker's "+name+", and was not sent", nil
		}
	}
	commits := map[workspace.Shelf]string{workspace.Text: r.Files}
	if r.Answer, r.Reason = "", brief(hide(r.Reason)); r.Change != nil {
		commits[workspace.Code], r.Change.Ref, r.Change.Files = r.Change.Result, r.Change.Result, r.Change.Files[:min(len(r.Change.Files), mostFiles)]
	}
	if r.Review != nil {
		r.Review.Issues = r.Review.Issues[:min(len(r.Review.Issues), mostIssues)]
		for n, issue := range r.Review.Issues {
			r.Review.Issues[n] = state.Issue{Code: textfile.Clip(hide(issue.Code), 60), Detail: textfile.Clip(hide(issue.Detail), 1000)}
		}
	}
	// The work is paid for, so a remote that is briefly away gets more tries.
	for wait := time.Second; ; wait *= 2 {
		if err := here.remote.Push(commits); err == nil || wait > time.Minute {
			return err
		}
		time.Sleep(wait)
	}
}

func (w *station) land(ctx context.Context, l landing) (r result, err error) {
	err = w.visit(ctx, &l.Shipment, &meter{}, func(_ context.Context, here *stay) error {
		if err := cmp.Or(here.unstaffed, here.remote.Fetch(workspace.Code, l.Head, l.Change.Result)); err != nil {
			return err
		}
		r.Head, err = here.crew.Space.MergeOnto(l.Head, &here.crew.Plan.Nodes[l.Node].Task, l.Change)
		if conflict, ok := errors.AsType[*executor.Error](err); ok {
			r.Verdict, r.Reason = conflict.Verdict, brief(conflict.Reason)
			return nil
		} else if err != nil {
			return err
		}
		return here.remote.Push(map[workspace.Shelf]string{workspace.Code: r.Head})
	})
	return r, err
}

func (w *station) publish(ctx context.Context, l landing) (head string, err error) {
	err = w.visit(ctx, &l.Shipment, &meter{}, func(_ context.Context, here *stay) (err error) {
		head, err = here.remote.Publish(l.Head, l.Settings.Branch)
		return err
	})
	return head, err
}
