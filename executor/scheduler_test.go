package executor_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func planOf(t *testing.T, tasks string) *taskgraph.Plan {
	file, err := taskgraph.Read("g", []byte("tasks: ["+tasks+"]"))
	require.NoError(t, err)
	plan, err := taskgraph.NewPlan(file.Graph)
	require.NoError(t, err)
	return plan
}

func describe(plan *taskgraph.Plan, decisions []executor.Decision) []string {
	var lines []string
	for _, d := range decisions {
		lines = append(lines, plan.Nodes[d.Node].ID+" "+string(d.Status)+d.BlockedBy)
	}
	return lines
}

func TestLongestChainStartsFirst(t *testing.T) {
	plan := planOf(t, "{id: short, run: x}, {id: long, run: x}, {id: next, run: x, depends_on: long}")
	s := executor.NewScheduler(plan, make([]executor.Job, 3), executor.Policy{Jobs: 1}, nil)
	assert.Equal(t, []string{"long running"}, describe(plan, s.Next()))
}

func TestRetriesBackOff(t *testing.T) {
	s := executor.NewScheduler(planOf(t, "{id: a, run: x, retries: 3}"), make([]executor.Job, 1), executor.Policy{Jobs: 1}, nil)
	var delays []string
	for s.Next(); !s.Idle(); s.Next() {
		s.Report(0, executor.Failed, "no")
		delays = append(delays, s.Next()[0].Delay.String())
		s.Wake(0)
	}
	assert.Equal(t, []string{"500ms", "1s", "2s", "0s"}, delays)
}

func TestUsageLimitHoldsOneRunner(t *testing.T) {
	plan := planOf(t, "{id: a, text: x, retries: 5}, {id: b, text: x}, {id: c, text: x}")
	jobs := []executor.Job{{Runner: "one"}, {Runner: "one"}, {Runner: "two"}}
	s := executor.NewScheduler(plan, jobs, executor.Policy{Jobs: 1}, nil)
	s.Next()
	s.Report(0, executor.Limited, "limit")
	assert.Equal(t, []string{"a waiting", "b waiting", "c running"}, describe(plan, s.Next()))
}

func TestAGateDoesNotHoldLaterStages(t *testing.T) {
	plan := planOf(t, "{id: gate, run: x}, {id: a, run: x}, {id: b, run: x, depends_on: a}")
	s := executor.NewScheduler(plan, []executor.Job{{Gate: "ask"}, {}, {}}, executor.Policy{Jobs: 4, Schedule: executor.Stages}, nil)
	assert.Equal(t, []string{"gate waiting", "a running"}, describe(plan, s.Next()))
	s.Report(1, executor.Succeeded, "")
	assert.Equal(t, []string{"a completed", "b running"}, describe(plan, s.Next()))
}

// world plays a driver, with every choice drawn at random, and checks each decision.
type world struct {
	t      *rapid.T
	run    *state.Run
	jobs   []executor.Job
	policy executor.Policy
	// open holds the action that each task has yet to answer.
	open map[int]executor.Action
	// holding has the tasks that have started and not yet given up their locks.
	holding map[int]bool
}

func drawWorld(t *rapid.T) *world {
	g := &taskgraph.Graph{}
	often := func(label string, percent int) bool { return rapid.IntRange(0, 99).Draw(t, label) >= 100-percent }
	for i := range rapid.IntRange(1, 14).Draw(t, "tasks") {
		earlier := func() string { return fmt.Sprint("t", rapid.IntRange(0, i-1).Draw(t, "earlier")) }
		task := taskgraph.Task{
			ID: fmt.Sprint("t", i), Text: "x", Retries: rapid.IntRange(0, 1).Draw(t, "retries"), Done: often("done", 10),
			Locks: rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 0, 2).Draw(t, "locks"),
		}
		if often("may wait", 40) {
			task.Access, task.MayWait = taskgraph.EditAccess, true
		}
		if often("checked", 30) {
			task.Check = "x"
		}
		if often("reviewed", 15) {
			task.Review = "reviewer"
		}
		for range min(i, rapid.IntRange(0, 2).Draw(t, "deps")) {
			task.DependsOn = append(task.DependsOn, earlier())
		}
		g.Tasks = append(g.Tasks, task)
		if i > 0 && often("repairs", 20) {
			g.Tasks[i].Repairs = (taskgraph.IDs{earlier()})
			g.Tasks[i].Rounds = new(rapid.IntRange(1, 3).Draw(t, "rounds"))
			if len(taskgraph.DAGValidator{}.Validate(g)) > 0 {
				g.Tasks[i].Repairs = nil
			}
		}
	}
	w := &world{t: t, run: &state.Run{}}
	text, _ := taskgraph.MarshalJSON(g)
	t.Logf("graph: %s", text)
	w.apply(&state.Event{Kind: state.Planned, Graph: g, Settings: &state.Settings{}})
	for range w.run.Tasks {
		job := executor.Job{Place: executor.Place(rapid.IntRange(0, 3).Draw(t, "place"))}
		if often("limited", 30) {
			job.Runner, job.MaxParallel = "agent", 2
		}
		if often("gated", 15) {
			job.Gate = "ask"
		}
		w.jobs = append(w.jobs, job)
	}
	w.policy = executor.Policy{Jobs: rapid.IntRange(1, 5).Draw(t, "jobs"), Schedule: rapid.SampledFrom([]executor.Schedule{executor.Eager, executor.Stages}).Draw(t, "schedule")}
	return w
}

// apply also shows that every prefix of a journal is a valid state.
func (w *world) apply(events ...*state.Event) {
	for _, e := range events {
		w.t.Logf("event: %s %s %s%s", e.Kind, e.Task, e.Status, e.Reason)
		require.NoError(w.t, w.run.Apply(e))
	}
	require.NoError(w.t, state.StateValidator{}.Validate(w.run))
}

func (w *world) observe(d executor.Decision) {
	node := &w.run.Plan.Nodes[d.Node]
	e := &state.Event{Kind: state.Moved, Task: node.ID, Status: d.Status, BlockedBy: d.BlockedBy, Wait: d.Wait}
	if d.Action == executor.Start {
		e.Attempt = w.run.Attempts + 1
		require.NotEqual(w.t, state.Completed, w.run.Tasks[d.Node].Status, "a finished task runs again")
		for other := range w.holding {
			for _, lock := range node.Locks {
				require.NotContains(w.t, w.run.Plan.Nodes[other].Locks, lock)
			}
		}
		w.holding[d.Node] = true
	}
	if d.Status != "" {
		w.apply(e)
	}
	if d.Action != executor.Record {
		w.open[d.Node] = d.Action
	}
	for _, i := range d.Batch {
		w.open[i] = executor.Land
	}
	var running, agents, commands, editors, landings int
	for i, action := range w.open {
		switch job := w.jobs[i]; action {
		case executor.Land:
			landings = 1
		case executor.Start:
			running, agents = running+1, agents+min(1, job.MaxParallel)
			switch job.Place {
			case executor.InTree:
				commands++
			case executor.EditsTree:
				editors++
			}
		}
	}
	writers := editors + landings
	require.LessOrEqual(w.t, running, w.policy.Jobs)
	require.LessOrEqual(w.t, agents, 2)
	require.True(w.t, writers == 0 || writers == 1 && commands == 0, "the working directory changes under a command")
}

// play runs a scheduler, and a twin that hears the same, until it is idle or steps run out.
func (w *world) play(steps int, verdicts ...executor.Verdict) {
	s, twin := executor.NewScheduler(w.run.Plan, w.jobs, w.policy, w.run.Tasks), executor.NewScheduler(w.run.Plan, w.jobs, w.policy, w.run.Tasks)
	w.open, w.holding = map[int]executor.Action{}, map[int]bool{}
	for range steps {
		decisions := s.Next()
		require.Equal(w.t, twin.Next(), decisions)
		for _, d := range decisions {
			w.observe(d)
		}
		require.Equal(w.t, len(w.open) == 0, s.Idle())
		waiting := slices.IndexFunc(w.run.Tasks, func(r state.Record) bool { return r.Wait.IsQuestion() })
		if waiting >= 0 && (s.Idle() || rapid.Bool().Draw(w.t, "answer")) {
			approved := len(verdicts) == 1 || rapid.Bool().Draw(w.t, "approved")
			s.Decide(waiting, approved)
			twin.Decide(waiting, approved)
			continue
		} else if s.Idle() {
			return
		}
		i := rapid.SampledFrom(slices.Sorted(maps.Keys(w.open))).Draw(w.t, "next")
		action, verdict := w.open[i], rapid.SampledFrom(verdicts).Draw(w.t, "verdict")
		delete(w.open, i)
		switch {
		case action == executor.Rest:
			s.Wake(i)
			twin.Wake(i)
			continue
		case w.run.Plan.Nodes[i].Duty == taskgraph.Judge && verdict == executor.Succeeded:
			review := &state.Review{Passed: rapid.Bool().Draw(w.t, "passed")}
			w.apply(&state.Event{Kind: state.Produced, Task: w.run.Plan.Nodes[i].ID, Review: review})
			if !review.Passed {
				verdict = executor.Objected
			}
		case action == executor.Start && verdict == executor.Succeeded && w.jobs[i].Place == executor.InCopy && w.run.Plan.HasResult(i):
			verdict = executor.Produced
			w.apply(&state.Event{Kind: state.Produced, Task: w.run.Plan.Nodes[i].ID, Change: &state.Change{Accepted: true}})
		case action == executor.Land && verdict != executor.Succeeded && verdict != executor.CheckFailed:
			verdict = executor.Conflicted
		}
		if verdict != executor.Produced {
			delete(w.holding, i)
		}
		s.Report(i, verdict, "")
		twin.Report(i, verdict, "")
	}
}

// waitsForEarlier reports whether a task has been tried, and may need one before it that waits for a person.
func waitsForEarlier(run *state.Run, i int) bool {
	earlier := run.Plan.Order[:slices.Index(run.Plan.Order, i)]
	hasTried := run.Plan.Nodes[i].MayWait && len(run.Tasks[i].Attempts) > 0
	return hasTried && slices.ContainsFunc(earlier, func(n int) bool { return run.Tasks[n].Status == state.Waiting })
}

func TestSchedulerOnAnyGraph(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		w.play(1000, executor.Succeeded, executor.Succeeded, executor.Succeeded, executor.Failed, executor.Lost, executor.CheckFailed)
		for i, record := range w.run.Tasks {
			if record.Status == state.Pending {
				behindPerson := slices.ContainsFunc(w.run.Plan.Nodes[i].Deps, func(dep int) bool {
					return w.run.Tasks[dep].Status == state.Waiting || w.run.Tasks[dep].Status == state.Pending
				})
				require.True(t, behindPerson || waitsForEarlier(w.run, i), "%s was forgotten", w.run.Plan.Nodes[i].ID)
			}
		}
	})
}

func TestAnyKilledRunResumesToTheEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		w.play(rapid.IntRange(0, 30).Draw(t, "steps"), executor.Succeeded, executor.Succeeded, executor.Failed)
		w.run.Interrupt()
		before := slices.Clone(w.run.Tasks)
		// Repairs that are spent begin again.
		isSpent := slices.ContainsFunc(w.run.Plan.Order, func(i int) bool { return w.run.Unrepaired(i) && len(w.run.Plan.Nodes[i].When) > 0 })
		w.apply(executor.Resumption{Plan: w.run.Plan}.Events(w.run)...)
		w.play(1000, executor.Succeeded)
		for i, record := range w.run.Tasks {
			node := &w.run.Plan.Nodes[i]
			repaired := record.Status == state.Failed && !w.run.Unrepaired(i)
			require.True(t, record.Status == state.Completed || record.Status == state.Unneeded || repaired, "%s is %s", node.ID, record.Status)
			if before[i].Status == state.Completed && !isSpent {
				require.Equal(t, before[i].Attempts, record.Attempts, "%s was paid for twice", node.ID)
			}
		}
	})
}

func TestAgentsAndCommandsAreBoundApart(t *testing.T) {
	g := &taskgraph.Graph{}
	for n := range 5 {
		g.Tasks = append(g.Tasks, taskgraph.Task{ID: fmt.Sprint("agent", n), Text: "x"}, taskgraph.Task{ID: fmt.Sprint("command", n), Run: "x"})
	}
	plan, err := taskgraph.NewPlan(g)
	require.NoError(t, err)
	s := executor.NewScheduler(plan, executor.Assign(plan, nil, true).Jobs(), executor.Policy{Jobs: 5, Agents: 3, Commands: 2}, nil)
	started := func() (ids []string) {
		for _, d := range s.Next() {
			if d.Action == executor.Start {
				ids = append(ids, plan.Nodes[d.Node].ID)
			}
		}
		return ids
	}
	require.Equal(t, []string{"agent0", "command0", "agent1", "command1", "agent2"}, started())
	s.Report(0, executor.Succeeded, "")
	require.Equal(t, []string{"agent3"}, started())
	s.Report(1, executor.Succeeded, "")
	require.Equal(t, []string{"command2"}, started())
}
