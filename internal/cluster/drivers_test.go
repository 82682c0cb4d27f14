package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// script is a runner and a workspace in which each task's attempts end in ways that were drawn in advance.
type script struct {
	seed uint64
	sync.Mutex
	// briefs holds what each attempt of each task was told.
	briefs map[string][]string
	// limited is how many of each task's attempts hit a usage limit of three minutes.
	limited int
}

func (s *script) Run(_ context.Context, a *executor.Attempt) (executor.Result, error) {
	s.Lock()
	defer s.Unlock()
	id, told := a.Task.ID, a.Context.Retry
	for _, input := range a.Context.Inputs {
		told += fmt.Sprint(" ", input.ID, input.Failed)
	}
	s.briefs[id] = append(s.briefs[id], told+a.Context.Feedback)
	if len(s.briefs[id]) <= s.limited {
		return executor.Result{}, &executor.LimitError{Reason: "limit", Until: time.Now().Add(3 * time.Minute)}
	}
	draw := uint64(len(s.briefs[id]))
	for _, letter := range id {
		draw = draw*31 + uint64(letter)
	}
	passes := `{"passed": true, "codes": [], "issues": []}`
	switch rand.New(rand.NewPCG(s.seed, draw)).IntN(10) {
	case 0, 1:
		return executor.Result{}, errors.New("it failed")
	case 2:
		return executor.Result{}, &executor.Error{Verdict: executor.Lost, Reason: "it was lost"}
	case 3, 4:
		passes = `{"passed": false, "codes": ["X"], "issues": [{"code": "X", "detail": "more"}]}`
	}
	return executor.Result{Answer: passes, Outcome: executor.Done}, nil
}

func (s *script) Enter(_ context.Context, a *executor.Attempt, _ executor.Place) (executor.Site, error) {
	return scriptedSite(a.Task.Access == taskgraph.EditAccess), nil
}

func (*script) Diff(context.Context, *state.Change) (string, error) { return "", nil }

func (*script) BeginLanding(context.Context, string) (executor.Landing, error) {
	return scriptedLanding{}, nil
}

// scriptedSite says whether the attempt changes a file.
type scriptedSite bool

func (changes scriptedSite) Capture() (change *state.Change, err error) {
	if changes {
		change = &state.Change{Files: []string{"file"}}
	}
	return change, nil
}

func (scriptedSite) Leave(*executor.Ending) error { return nil }

// scriptedLanding takes every change.
type scriptedLanding struct{ executor.Landing }

func (scriptedLanding) Merge(*taskgraph.Task, *state.Change) ([]string, error) { return nil, nil }
func (scriptedLanding) Commit(*taskgraph.Task, *state.Change) error            { return nil }
func (scriptedLanding) Forget()                                                {}
func (scriptedLanding) Head() string                                           { return "" }
func (scriptedLanding) Close()                                                 {}

func drawPlan(t *testing.T, seed uint64) *taskgraph.Plan {
	random, g := rand.New(rand.NewPCG(seed, 0)), &taskgraph.Graph{}
	for i := range 2 + random.IntN(8) {
		task := taskgraph.Task{ID: fmt.Sprint("t", i), Text: "x", Retries: random.IntN(2), Approval: random.IntN(12) == 0}
		switch random.IntN(4) {
		case 0:
			task.Run = "x"
		case 1:
			task.Access = taskgraph.ReadAccess
		case 2:
			task.Access, task.Review = taskgraph.EditAccess, "reviewer"
		default:
			task.Access = taskgraph.EditAccess
		}
		for range min(i, random.IntN(3)) {
			task.DependsOn = append(task.DependsOn, fmt.Sprint("t", random.IntN(i)))
		}
		g.Tasks = append(g.Tasks, task)
		if i > 0 && random.IntN(3) == 0 {
			g.Tasks[i].Repairs = taskgraph.IDs{fmt.Sprint("t", random.IntN(i))}
		}
		if len(taskgraph.DAGValidator{}.Validate(g)) > 0 {
			g.Tasks[i].Repairs = nil
		}
	}
	plan, err := taskgraph.NewPlan(g)
	require.NoError(t, err)
	return plan
}

// story is what must not depend on the driver.
func (s *script) story(run *state.Run) (lines []string) {
	for i, record := range run.Tasks {
		id := run.Plan.Nodes[i].ID
		lines = append(lines, fmt.Sprintln(id, record.Status, record.Reason, record.BlockedBy, len(record.Attempts), record.Usage.Calls, s.briefs[id]))
	}
	return append(lines, string(run.Status))
}

func runLocally(t *testing.T, plan *taskgraph.Plan, s *script, how state.Settings) (story []string) {
	synctest.Test(t, func(t *testing.T) {
		store, err := state.Create(t.TempDir(), state.SecretsIn(nil))
		require.NoError(t, err)
		journal, err := store.Begin(plan, how, nil)
		require.NoError(t, err)
		local := executor.Executor{Journal: journal, Plan: executor.Assign(plan, s, true), Worker: executor.Worker{Shell: s, Workspace: s}}
		assert.NoError(t, local.Run(t.Context()))
		story = s.story(journal.Run)
		journal.Close()
		assert.NoError(t, store.Close())
	})
	return story
}

func runAsWorkflow(t *testing.T, plan *taskgraph.Plan, s *script, how state.Settings) []string {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env, tasks, machine := suite.NewTestWorkflowEnvironment(), executor.Assign(plan, s, true), executor.Worker{Shell: s, Workspace: s}
	env.SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: deadlockAfter})
	for name, do := range map[string]any{
		assignActivity:  func(app.Shipment) (assigned, error) { return assigned{Jobs: tasks.Jobs()}, nil },
		publishActivity: func(l landing) (string, error) { return l.Head, nil },
		landActivity:    func(landing) (outcome, error) { return outcome{}, nil },
		attemptActivity: func(ctx context.Context, job assignment) (r outcome, err error) {
			a := &executor.Attempt{Brief: *job.Attempt, Host: executor.Host{Spend: r.Usage.Add}}
			a.Task = &plan.Nodes[job.Node].Task
			r.Ending = machine.Do(ctx, &tasks.Assignments[job.Node], a)
			return r, nil
		},
	} {
		env.RegisterActivityWithOptions(do, activity.RegisterOptions{Name: name})
	}
	// A run that waits for a person stays open, so it is asked how it stands.
	var last report
	env.RegisterDelayedCallback(func() {
		answer, err := env.QueryWorkflow(reportQuery, -1)
		require.NoError(t, err)
		require.NoError(t, answer.Get(&last))
		env.CancelWorkflow()
	}, 24*time.Hour)
	env.ExecuteWorkflow(runWorkflow, ledger{report: report{Shipment: app.Shipment{Settings: how}}, Shape: plan.Graph, LostAfter: time.Minute})
	var closed ledger
	require.NoError(t, env.GetWorkflowResult(&closed))
	if last.Status == "" {
		last = closed.report
	}
	run, err := last.applyTo(nil, plan)
	require.NoError(t, err)
	return s.story(run)
}

func TestBothDriversTellTheSameStory(t *testing.T) {
	for seed := range uint64(60) {
		plan, how := drawPlan(t, seed), state.Settings{Jobs: 1 + int(seed%4)}
		local := runLocally(t, plan, &script{seed: seed, briefs: map[string][]string{}}, how)
		require.Equal(t, local, runAsWorkflow(t, plan, &script{seed: seed, briefs: map[string][]string{}}, how), "seed %d", seed)
	}
}
