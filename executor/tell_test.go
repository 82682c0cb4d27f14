package executor_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
)

// steeredRun answers an engine's orders in a random order, and steers it at random in between.
type steeredRun struct {
	*bench
	random *rand.Rand
	open   map[int]executor.Order
	// unheard holds, by a group's first node, the last message that no attempt of its agent has been given.
	unheard map[int]string
	// allowed counts the approvals of a command that no attempt has used.
	allowed int
}

func (r *steeredRun) takeOrders() {
	for _, order := range r.Next(0) {
		switch order.Action {
		case executor.Cancel:
		case executor.Land:
			for _, change := range order.Changes {
				r.open[change.Node] = order
			}
		case executor.Start:
			require.NotEqual(r.t, executor.Start, r.open[order.Node].Action, "a task runs twice at once")
			r.hear(order)
			fallthrough
		default:
			r.open[order.Node] = order
		}
	}
	require.NoError(r.t, state.StateValidator{}.Validate(r.run))
	for first, message := range r.unheard {
		require.NotEqual(r.t, state.Completed, r.run.Tasks[r.run.Plan.Nodes[first].Group.Last].Status, "it completed without %s", message)
	}
}

func (r *steeredRun) hear(order executor.Order) {
	told, first := order.Brief.Context, r.run.Plan.Nodes[order.Node].Group.First
	if order.Brief.Task.Run == "" && !told.Reviewing {
		require.Contains(r.t, told.Hint, r.unheard[first])
		delete(r.unheard, first)
	}
	if told.Asked != nil && told.Asked.IsGranted {
		r.allowed--
		require.GreaterOrEqual(r.t, r.allowed, 0, "a command runs without its own approval")
	}
}

func (r *steeredRun) answerOne() {
	nodes := slices.Sorted(maps.Keys(r.open))
	i := nodes[r.random.IntN(len(nodes))]
	order, change := r.open[i], &state.Change{ID: fmt.Sprint(r.run.Attempts), Files: []string{"file"}}
	delete(r.open, i)
	endings := []executor.Ending{{}, {}, {}, {Verdict: executor.Failed}}
	switch {
	case order.Action == executor.Rest:
		r.Wake(i)
		return
	case order.Action == executor.Finish:
		endings = []executor.Ending{order.Ending}
	case order.Action == executor.Land:
		landed := &state.Change{ID: change.ID, Files: change.Files, Landed: true}
		endings = []executor.Ending{{Change: landed}, {Change: landed}, {Verdict: executor.Conflicted}, {Verdict: executor.CannotLand}}
	case order.Brief.Context.Reviewing:
		endings = []executor.Ending{{Review: &state.Review{Passed: true}}, {Verdict: executor.Objected, Review: &state.Review{}}, {Verdict: executor.Failed}}
	case order.Brief.Task.Run == "":
		change.Held, change.Accepted = order.Brief.Provisional, !order.Brief.Provisional
		done := executor.Ending{Verdict: map[bool]executor.Verdict{true: executor.Produced}[change.Accepted], Change: change}
		endings = []executor.Ending{
			done, done, done, {Verdict: executor.Failed},
			{Verdict: executor.Asks, Ask: &state.Ask{Question: "which?"}}, {Verdict: executor.Asks, Ask: &state.Ask{Command: "fetch"}},
		}
	}
	r.Ended(i, endings[r.random.IntN(len(endings))])
}

func (r *steeredRun) steer(step int) {
	i := r.random.IntN(len(r.run.Tasks))
	switch r.random.IntN(6) {
	case 0:
		_ = r.StopTask(i) // it may have ended
	case 1:
		r.Decide(i, true)
	case 2:
		if r.run.Tasks[i].Wait == state.ForCommand {
			r.allowed++
			r.DecideCommand(i, "fetch", true)
		}
	default:
		message := fmt.Sprint("message ", step)
		if refusal := r.Tell(i, message, step%2 == 0); refusal == nil {
			r.unheard[r.run.Plan.Nodes[i].Group.First] = message
		}
	}
}

func TestNoMessageIsLostWhateverTheOrder(t *testing.T) {
	const tasks = `{id: a, text: x, access: edit, retries: 1, locks: db}, {id: b, text: x, access: edit, review: r, locks: db, may_wait: true}, {id: c, text: x, access: edit, approval: true, may_wait: true},
{id: test, run: x, depends_on: [a, b]}, {id: fix, text: x, access: edit, repairs: test}, {id: d, text: x, access: edit, depends_on: [a, c]}, {id: e, run: x, depends_on: [d, test]}`
	for seed := range uint64(500) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := &steeredRun{bench: newBench(t, tasks, state.Settings{Jobs: 2}), random: rand.New(rand.NewPCG(seed, 0)), open: map[int]executor.Order{}, unheard: map[int]string{}}
			r.takeOrders()
			for step := 0; step < 60 || len(r.open) > 0; step++ {
				if step < 60 && (len(r.open) == 0 || r.random.IntN(3) == 0) {
					r.steer(step)
				} else {
					r.answerOne()
				}
				r.takeOrders()
			}
			require.True(t, r.Idle())
			for i, record := range r.run.Tasks {
				hasEnded := func(dep int) bool {
					return r.run.Tasks[dep].Status != state.Pending && r.run.Tasks[dep].Status != state.Waiting
				}
				isBlocked := slices.ContainsFunc(r.run.Plan.Nodes[i].Deps, func(dep int) bool { return !hasEnded(dep) })
				require.True(t, record.Status != state.Pending || isBlocked || waitsForEarlier(r.run, i), "%s was forgotten", r.run.Plan.Nodes[i].ID)
			}
		})
	}
}
