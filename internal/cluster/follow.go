package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// view is a run as this machine last saw it.
type view struct {
	*Client
	id, dir string
	last    report
	remote  *workspace.Remote
	plan    *taskgraph.Plan
	run     *state.Run
	files   map[int]string
}

func (c *Client) viewOf(id string) *view {
	return &view{Client: c, id: id, dir: filepath.Join(c.cache, "runs", filepath.Base(id)), last: report{Version: -1}, files: map[int]string{}}
}

// refresh returns an event for each task that has moved since the last call.
func (v *view) refresh(ctx context.Context) (moves []*state.Event, err error) {
	r, err := v.report(ctx, v.id, v.last.Version)
	if err == nil && v.remote == nil {
		v.remote, err = openRemote(v.cache, &r.Shipment)
	}
	if err == nil && r.GraphCommit != v.last.GraphCommit {
		moves, err = v.fetchPlan(&r)
	}
	if err != nil {
		return nil, err
	}
	for _, i := range slices.Sorted(maps.Keys(r.Entries)) {
		was, now := state.Record{Status: state.Pending}, r.Entries[i]
		v.files[i] = now.Files
		if v.run != nil && i < len(v.run.Tasks) {
			was = v.run.Tasks[i]
		}
		e := &state.Event{Kind: state.Moved, Task: v.plan.Nodes[i].ID, Status: now.Status, Reason: now.Reason}
		if len(now.Attempts) > len(was.Attempts) && now.Status == state.Running {
			e.Attempt = now.Attempts[len(now.Attempts)-1]
			// Why it starts over was said between two looks.
			if was.Status == state.Running && now.Reason != "" {
				moves = append(moves, &state.Event{Kind: state.Moved, Task: e.Task, Status: state.Pending, Reason: now.Reason})
			}
		}
		if e.Attempt > 0 || now.Status != was.Status {
			moves = append(moves, e)
		}
	}
	v.last = r
	v.run, err = r.applyTo(v.run, v.plan)
	return moves, err
}

// fetchPlan returns an event for the tasks that have been added since the last one.
func (v *view) fetchPlan(r *report) (added []*state.Event, err error) {
	plan, err := fetchPlan(v.remote, &r.Shipment)
	if err != nil {
		return nil, err
	}
	if v.plan != nil {
		tasks := plan.Graph.Tasks[len(v.plan.Graph.Tasks):]
		added = []*state.Event{{Kind: state.Extended, Extension: &taskgraph.Extension{Tasks: tasks}}}
	}
	v.plan = plan
	return added, nil
}

// outcome fetches the tasks' output, so that the run can be shown as a local one is.
func (v *view) outcome() (*result.Outcome, error) {
	commits := map[string]string{}
	for i, record := range v.run.Tasks {
		if record.Output != "" && len(record.Attempts) > 0 && v.files[i] != "" {
			commits[record.Output], commits[state.LogName(record.Attempts[len(record.Attempts)-1])] = v.files[i], v.files[i]
		}
		if record.Change != nil {
			commits[summaryName(record.Change)] = v.files[i]
		}
		if record.Change != nil && len(record.Change.Files) == mostFiles {
			commits[filesName(record.Change)] = v.files[i]
		}
	}
	var problem error
	if v.last.Problem != "" {
		problem = errors.New(v.last.Problem)
		if v.run.Attempts == 0 {
			return nil, problem
		}
	}
	problem = errors.Join(problem, state.StateValidator{}.Validate(v.run), v.remote.Extract(v.dir, commits))
	for _, record := range v.run.Tasks {
		if change := record.Change; change != nil {
			summary, _ := os.ReadFile(filepath.Join(v.dir, summaryName(change))) // a command has none
			change.Summary = string(summary)
			if all, err := os.ReadFile(filepath.Join(v.dir, filesName(change))); err == nil {
				change.Files = strings.Split(string(all), "\x00")
			}
		}
	}
	return &result.Outcome{Run: v.run, Dir: v.dir, Remote: v.last.Remote, WorkRefspec: workspace.Code.Refspec(v.id), Unpublished: v.last.Problem != ""}, problem
}

// Load is as the command line's Cluster describes it.
func (c *Client) Load(ctx context.Context, id string) (*result.Outcome, error) {
	v := c.viewOf(id)
	if _, err := v.refresh(ctx); err != nil {
		return nil, err
	}
	if err := v.fetchGoals(); err != nil {
		return nil, err
	}
	return v.outcome()
}

// fetchGoals gives the run its --check and --until, which tasks that are added must pass too.
func (v *view) fetchGoals() error {
	if v.last.GoalsCommit == "" {
		return nil
	}
	text, err := v.remote.Read(v.last.GoalsCommit, app.GoalsFile)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, &v.run.Settings.Goals)
}

// Follow is as the command line's Cluster describes it. It outlasts a server or workers that are away for a while.
func (c *Client) Follow(ctx context.Context, id string, session app.Session) (*result.Outcome, error) {
	const shortestPause, firstRetry, longestRetry = 200 * time.Millisecond, time.Second, time.Minute
	v, begun, cautioned, lastError := c.viewOf(id), false, 0, ""
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changed, retry := c.changesOf(ctx, id), firstRetry
	questions := questions{client: c, id: id, changed: changed, approver: session.Approver, open: map[int]context.CancelFunc{}, ended: make(chan int, mostNodes)}
	for {
		asked := time.Now()
		moves, err := v.refresh(ctx)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.Is(err, errEnded):
			return nil, err
		case err != nil && err.Error() != lastError:
			lastError = err.Error()
			c.app.Notify("still waiting: " + lastError)
		case err == nil:
			if !begun {
				begun = true
				session.Watcher.Begin(v.run, nil, nil)
			}
			for _, caution := range v.last.Cautions[min(cautioned, len(v.last.Cautions)):] {
				c.app.Notify("on the workers, " + caution)
			}
			cautioned = len(v.last.Cautions)
			for _, e := range moves {
				session.Watcher.Event(v.run, e)
			}
			if asking := questions.update(ctx, v.run, moves); v.run.Status != state.Running && !asking {
				return v.outcome()
			}
		}
		// A large run takes a while to report on, and must not be slowed by being watched.
		sleep(ctx, max(shortestPause, min(time.Second, 2*time.Since(asked))))
		if err == nil {
			retry = firstRetry
			changed.await(ctx, nil)
		} else {
			changed.await(ctx, time.After(retry))
			retry = min(2*retry, longestRetry)
		}
	}
}

// questions puts waiting tasks to the person who is following a run.
type questions struct {
	client   *Client
	id       string
	approver executor.Approver
	open     map[int]context.CancelFunc
	ended    chan int
	// changed hears of a question that has ended, which the run may not.
	changed changes
}

// update reports whether a question is open, or has only just been answered.
func (q *questions) update(ctx context.Context, run *state.Run, moves []*state.Event) bool {
	busy := len(q.open) > 0
	for len(q.ended) > 0 {
		delete(q.open, <-q.ended)
		q.changed.note()
	}
	for _, e := range moves {
		i, isAboutTask := run.Plan.Index(e.Task)
		if !isAboutTask {
			continue
		}
		if withdraw := q.open[i]; withdraw != nil {
			withdraw()
		} else if q.approver != nil && run.Tasks[i].Wait.IsQuestion() {
			asking, withdraw := context.WithCancel(ctx)
			q.open[i] = withdraw
			go q.ask(asking, i, executor.QuestionOf(run, i))
		}
	}
	return busy || len(q.open) > 0
}

func (q *questions) ask(ctx context.Context, i int, question executor.Question) {
	defer func() {
		q.ended <- i
		q.changed.note()
	}()
	answer, answered := q.approver.Approve(ctx, question)
	if !answered {
		return
	}
	o := order{Node: i, Command: question.Ask.Command, Approved: answer.Approved, Tell: q.client.app.Secrets.Hide(answer.Text)}
	if err := q.client.send(context.WithoutCancel(ctx), q.id, o); err != nil {
		q.client.app.Notify("the answer was not delivered: " + err.Error())
	}
}
