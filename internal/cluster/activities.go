package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/internal/textfile"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// inCheckout keeps the heartbeat going while do works in the run's checkout, under a context that ends when it should stop.
func (w *machine) inCheckout(ctx context.Context, s *app.Shipment, spent *meter, do func(context.Context, *checkout) error) error {
	// Whatever ends the activity, the workflow decides whether that was the user.
	working, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := func() { cancel(&executor.Error{Verdict: executor.Lost, Reason: "its worker was stopped or cut off"}) }
	defer stop()
	defer context.AfterFunc(ctx, stop)()
	defer context.AfterFunc(w.life, stop)()
	defer beat(ctx, w.server, activity.GetInfo(ctx), spent, stop)()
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

func (w *machine) assign(ctx context.Context, s app.Shipment) (out assigned, err error) {
	err = w.inCheckout(ctx, &s, &meter{}, func(_ context.Context, here *checkout) error {
		if err := cmp.Or(here.misconfigured, here.run.Unready); err != nil {
			out.Problem = w.app.Secrets.Hide(err.Error())
		} else {
			out.Jobs, out.Cautions = here.run.Jobs(), here.run.Cautions
		}
		return nil
	})
	return out, err
}

// extend is safe to repeat: it only offers a graph, which the run has once the workflow takes it.
func (w *machine) extend(ctx context.Context, job extending) (out extended, err error) {
	err = w.inCheckout(ctx, &job.Shipment, &meter{}, func(_ context.Context, here *checkout) (err error) {
		out.Shape, out.GraphCommit, err = here.shareExtendedGraph(&job)
		return err
	})
	if err != nil || out.GraphCommit == "" {
		return out, err
	}
	job.GraphCommit = out.GraphCommit
	out.assigned, err = w.assign(ctx, job.Shipment)
	return out, err
}

func (here *checkout) shareExtendedGraph(job *extending) (shape taskgraph.Extension, commit string, err error) {
	plan, err := fetchPlan(here.remote, &job.Shipment)
	if err != nil {
		return shape, "", err
	}
	switch {
	case job.Closing != nil:
		shape, err = *job.Closing, here.misconfigured
	case job.Found != nil:
		shape, err = here.itemTasks(plan, job.Found)
	default:
		text, unread := here.remote.Read(job.Extension, extensionFile)
		err = cmp.Or(unread, json.Unmarshal(text, &shape))
	}
	if err != nil || !here.run.Complete(&shape) {
		return shape, "", err
	}
	plan, _, err = plan.Extend(shape)
	if err == nil && job.Found != nil {
		err = checkSize(plan)
	}
	if err != nil {
		return shape, "", err
	}
	var graph strings.Builder
	if err := taskgraph.Write(&graph, plan.Graph, taskgraph.JSON); err != nil {
		return shape, "", err
	}
	shape.Tasks = shapeOf(shape.Tasks)
	commit, err = here.remote.Share(app.GraphFile, graph.String())
	return shape, commit, err
}

func (here *checkout) itemTasks(plan *taskgraph.Plan, f *found) (x taskgraph.Extension, err error) {
	if err := cmp.Or(here.misconfigured, here.remote.Extract(here.results, map[string]string{f.Output: f.Files})); err != nil {
		return x, err
	}
	x, err = executor.ItemTasks(plan, f.Node, filepath.Join(here.results, f.Output), here.run.Secrets, mostNodes)
	for _, task := range x.Tasks {
		if name := here.run.Secrets.KeyIn(strings.Join(task.Items, "\n")); name != "" {
			return x, errors.New("an item holds the value of the worker's " + name + ", which would be pushed to the remote")
		}
	}
	return x, err
}

func (w *machine) attempt(ctx context.Context, job assignment) (r outcome, err error) {
	var spent meter
	err = w.inCheckout(ctx, &job.Shipment, &spent, func(working context.Context, here *checkout) error {
		if err := cmp.Or(here.misconfigured, here.run.Unassigned[job.Node]); err != nil {
			r.Verdict, r.Reason = executor.Fatal, brief("on worker "+w.name+": "+err.Error())
			return nil //nolint:nilerr // no retry would put it right
		}
		a, err := here.prepare(&job)
		if err != nil {
			return err
		}
		log := state.NewLog(here.results, state.LogName(a.Number), here.run.Secrets, io.Discard)
		a.Host = executor.Host{Results: here.results, Secrets: here.run.Secrets, Log: log, Spend: spent.add, Hurry: w.hurry}
		w.app.Notify("run " + job.ID + ": started " + a.Task.ID)
		r.Ending = here.run.Do(working, &here.run.Assignments[job.Node], a)
		r.Output, err = log.Close()
		if err != nil {
			return err
		}
		return here.send(a, &r)
	})
	r.Usage = spent.read()
	return r, err
}

// prepare puts back into an attempt the words that the workflow does not have, and fetches what it starts from.
func (here *checkout) prepare(job *assignment) (*executor.Attempt, error) {
	plan, a := here.run.Plan, &executor.Attempt{Brief: *job.Attempt}
	a.Task, a.IsAllowed = &plan.Nodes[job.Node].Task, job.Allowed
	c := &a.Context
	c.Request, c.Notes = plan.Graph.Request, plan.Graph.Notes
	for n := range c.Inputs {
		source, _ := plan.Index(c.Inputs[n].ID)
		c.Inputs[n].Title = brief(plan.Nodes[source].Title())
	}
	commits := []string{a.Start}
	if a.From != nil {
		commits = append(commits, a.From.Result)
	}
	c.DescribeOthers(plan)
	if job.Files[c.LastLog] != "" {
		// A landing may have added to the log since this worker made it.
		_ = os.Remove(filepath.Join(here.results, filepath.Base(c.LastLog)))
	}
	for _, other := range c.Others {
		commits = append(commits, other.Change.Result)
	}
	return a, cmp.Or(here.remote.Fetch(workspace.Code, commits...), here.remote.Extract(here.results, job.Files))
}

// A history names at most mostFiles of a change's files. The whole list is then stored as filesName.
const mostFiles = 20

func filesName(change *state.Change) string { return change.Result + ".files" }

// summaryName is where an agent's summary of a change is stored, so that a report need not download the code.
func summaryName(change *state.Change) string { return change.Result + ".summary" }

// send pushes what an attempt made, and leaves in its result only what is small and holds no key.
func (here *checkout) send(a *executor.Attempt, r *outcome) (err error) {
	const largestLog, mostIssues = 4 << 20, 20
	hide, files := here.run.Secrets.Hide, map[string]string{}
	if r.Output != "" {
		files[r.Output], err = state.Excerpt(filepath.Join(here.results, r.Output), largestLog, "")
		if err != nil {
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
	if r.Change != nil && r.Change.Summary != "" {
		files[summaryName(r.Change)] = hide(r.Change.Summary)
	}
	if len(files) > 0 {
		r.Files, err = here.remote.Store(files)
		if err != nil {
			return err
		}
	}
	if r.Change != nil {
		if name, err := here.remote.AddedKey(here.run.Secrets, a.Start, r.Change.Result); err != nil {
			return err
		} else if name != "" {
			r.Verdict, r.Reason, r.Change = executor.Failed, "its change holds the value of the worker's "+name+", and was not sent", nil
		} else if err := here.remote.UploadLFS(a.Start, r.Change.Result); err != nil {
			// git-lfs has tried several times by itself.
			r.Verdict, r.Reason, r.Change = executor.Failed, "its change was not sent, because "+err.Error(), nil
		}
	}
	commits := map[workspace.RefKind]string{workspace.Text: r.Files}
	r.Answer, r.Reason = "", brief(hide(r.Reason))
	if r.Conversation != nil {
		r.Conversation.Open = "" // it stays on this worker
	}
	if r.Change != nil {
		commits[workspace.Code], r.Change.Ref, r.Change.Files = r.Change.Result, r.Change.Result, r.Change.Files[:min(len(r.Change.Files), mostFiles)]
		r.Change.Summary = "" // its commit has it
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

func (w *machine) land(ctx context.Context, l landing) (r outcome, err error) {
	err = w.inCheckout(ctx, &l.Shipment, &meter{}, func(working context.Context, here *checkout) error {
		batch := executor.Batch{RunID: l.ID, Plan: here.run.AssignedPlan, Start: l.Head, Jobs: w.slots, Hurry: w.hurry}
		proposals, commits, logs := append([]proposal{l.proposal}, l.More...), []string{l.Head}, map[int]string{}
		for _, p := range proposals {
			batch.Proposals = append(batch.Proposals, executor.Proposal{Node: p.Node, Log: p.Log, HeldTo: p.HeldTo, Change: *p.Change})
			commits = append(commits, p.Change.Result)
		}
		batch.Log = func(p executor.Proposal, text string) { logs[p.Node] += text }
		if err := cmp.Or(here.misconfigured, here.remote.Fetch(workspace.Code, commits...)); err != nil {
			return err
		}
		endings, head := here.run.Land(working, batch)
		if working.Err() != nil {
			return context.Cause(working) // another worker makes the landing again
		}
		outcomes := make([]outcome, len(endings))
		for n, end := range endings {
			end.Reason = brief(here.run.Secrets.Hide(end.Reason))
			outcomes[n].Ending = end
			if end.Output != "" {
				files, err := here.addToLog(proposals[n], logs[proposals[n].Node])
				if err != nil {
					return err
				}
				outcomes[n].Files = files
			}
		}
		r = outcomes[0]
		r.Head, r.More = head, outcomes[1:]
		return here.remote.Push(map[workspace.RefKind]string{workspace.Code: head})
	})
	return r, err
}

// addToLog returns a commit with the log of a change that has been sent back, and the check's output after it.
func (here *checkout) addToLog(p proposal, text string) (commit string, err error) {
	var earlier []byte
	if p.Files != "" {
		earlier, _ = here.remote.Read(p.Files, p.Log) // an attempt that printed nothing has no log
	}
	return here.remote.Share(p.Log, string(earlier)+here.run.Secrets.Hide(text))
}

func (w *machine) publish(ctx context.Context, l landing) (head string, err error) {
	err = w.inCheckout(ctx, &l.Shipment, &meter{}, func(_ context.Context, here *checkout) (err error) {
		head, err = here.remote.Publish(l.Head, l.Settings.Branch)
		return err
	})
	return head, err
}
