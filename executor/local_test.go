package executor_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

type runnerFunc func(context.Context, *executor.Attempt) (executor.Result, error)

func (run runnerFunc) Run(ctx context.Context, a *executor.Attempt) (executor.Result, error) {
	return run(ctx, a)
}

type approverFunc func(executor.Question) bool

func (approve approverFunc) Approve(_ context.Context, q executor.Question) (answer executor.Answer, answered bool) {
	return executor.Answer{Approved: approve(q)}, true
}

// newExecutor has one runner for commands and agents, in a folder without copies.
func newExecutor(t *testing.T, tasks string, run runnerFunc) (*executor.Executor, *state.Store) {
	store, err := state.Create(t.TempDir(), nil)
	require.NoError(t, err)
	plan := planOf(t, tasks)
	journal, err := store.Begin(plan, wide, nil)
	require.NoError(t, err)
	t.Cleanup(func() {
		journal.Close()
		assert.NoError(t, store.Close())
	})
	worker := executor.Worker{Shell: run, Workspace: executor.InPlace{Root: t.TempDir()}, Locks: &executor.Locks{}}
	return &executor.Executor{Journal: journal, Plan: executor.Assign(plan, run, false), Worker: worker}, store
}

func TestARunIsSteeredWhileItGoes(t *testing.T) {
	started := make(chan struct{})
	x, store := newExecutor(t, "{id: slow, run: x}, {id: last, run: x, depends_on: slow}", func(ctx context.Context, a *executor.Attempt) (executor.Result, error) {
		if a.Task.ID == "slow" {
			close(started)
			<-ctx.Done()
		}
		return executor.Result{}, context.Cause(ctx)
	})
	x.Assign = func(plan *taskgraph.Plan) (*executor.AssignedPlan, error) {
		return executor.Assign(plan, nil, false), nil
	}
	added := taskgraph.Extension{Tasks: []taskgraph.Task{{ID: "added", Run: "x"}}, Before: []string{"last"}}
	ended, id := make(chan error), x.Journal.Run.ID
	go func() { ended <- x.Run(t.Context()) }()
	<-started
	order := func(order state.Order) error {
		isObeyed, err := store.Order(t.Context(), id, order)
		assert.Equal(t, err == nil, isObeyed)
		return err
	}
	require.NoError(t, order(state.Order{Add: &added}))
	assert.ErrorContains(t, order(state.Order{Task: "absent", Stop: true}), "no task")
	assert.ErrorContains(t, order(state.Order{Task: "slow", Tell: "hurry"}), "is not done by an agent")
	require.NoError(t, order(state.Order{Task: "slow", Stop: true}))
	require.NoError(t, <-ended)

	stored, err := store.Load(id)
	require.NoError(t, err)
	assert.Empty(t, stored.Orders)
	assert.Equal(t, executor.StoppedByUser, stored.Tasks[0].Reason)
	assert.Equal(t, []state.Status{state.Skipped, state.Completed}, []state.Status{stored.Tasks[1].Status, stored.Tasks[2].Status})
}

func TestAnAgentIsToldWhatItNeeds(t *testing.T) {
	told := map[string]executor.Context{}
	x, _ := newExecutor(t, `{id: look, text: x, access: read, review: r}, {id: edit, text: x, access: edit, check: c, approval: true, locks: db, depends_on: look}`,
		func(_ context.Context, a *executor.Attempt) (executor.Result, error) {
			if a.Task.Run != "" {
				_, _ = fmt.Fprintln(a.Log, "3 tests failed")
				_, err := os.Stat(filepath.Join(a.Dir, "round1"))
				return executor.Result{}, errors.Unwrap(err)
			}
			told[a.Task.ID] = a.Context
			switch a.Task.ID {
			case "look.review":
				return executor.Result{Answer: `{"passed": false, "codes": ["SHORT"], "issues": [{"code": "SHORT", "detail": "say more"}]}`}, nil
			case "look.review2":
				return executor.Result{Answer: `{"passed": true, "codes": [], "issues": []}`}, nil
			case "edit":
				return executor.Result{}, os.WriteFile(filepath.Join(a.Dir, fmt.Sprint("round", a.Context.Round)), nil, 0o600)
			}
			return executor.Result{Answer: "by " + a.Task.ID}, nil
		})
	x.Approver = approverFunc(func(q executor.Question) bool { return q.Task.ID == "edit" })
	require.NoError(t, x.Run(t.Context()))

	run := x.Journal.Run
	require.Equal(t, state.Completed, run.Status)
	assert.Equal(t, []string{"by look.draft", "SHORT: say more"}, []string{told["look.revise"].Draft, told["look.revise"].Feedback})
	assert.Equal(t, "by look.revise", told["edit"].Inputs[0].Text)
	assert.Contains(t, told["edit"].LastOutput, "3 tests failed")
	assert.Equal(t, []string{"round0", "round1"}, run.Tasks[len(run.Tasks)-1].Change.Files)
}
