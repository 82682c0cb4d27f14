package executor_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// bench holds an engine, and checks that each event leaves a valid run.
type bench struct {
	*executor.Engine
	t       *testing.T
	run     *state.Run
	events  []*state.Event
	briefs  map[string]*executor.Brief
	elapsed time.Duration
}

func newBench(t *testing.T, tasks string, settings state.Settings) *bench {
	b := &bench{t: t, run: &state.Run{}, briefs: map[string]*executor.Brief{}}
	settings.Jobs = max(settings.Jobs, 1)
	b.record(&state.Event{Kind: state.Planned, Graph: planOf(t, tasks).Graph, Settings: &settings})
	b.begin()
	return b
}

func jobsOf(plan *taskgraph.Plan) []executor.Job { return executor.Assign(plan, nil, true).Jobs() }

func (b *bench) begin() {
	b.Engine = executor.NewEngine(b.run, jobsOf(b.run.Plan), executor.Carryover{}, b.record)
}

func (b *bench) record(e *state.Event) {
	require.NoError(b.t, b.run.Apply(e))
	stored := *e
	stored.Plan = nil
	b.events = append(b.events, &stored)
}

// resume forgets all but the events, as a kill does.
func (b *bench) resume() {
	b.run = &state.Run{}
	for _, e := range b.events {
		require.NoError(b.t, b.run.Apply(e))
	}
	b.run.Interrupt()
	for _, e := range (executor.Resumption{Plan: b.run.Plan, Settings: b.run.Settings}).Events(b.run) {
		b.record(e)
	}
	b.begin()
}

func (b *bench) node(id string) int {
	i, err := b.run.Plan.Find(id)
	require.NoError(b.t, err)
	return i
}

func (b *bench) orders() string {
	names := map[executor.Action]string{executor.Start: "start", executor.Land: "land", executor.Rest: "rest", executor.Finish: "finish", executor.Cancel: "cancel"}
	var described []string
	for _, order := range b.Next(b.elapsed) {
		nodes := []int{order.Node}
		if order.Action == executor.Land {
			nodes = nil
			for _, proposal := range order.Changes {
				nodes = append(nodes, proposal.Node)
			}
		}
		ids := strings.Join(b.run.Plan.IDs(nodes), "+")
		if order.Brief != nil {
			b.briefs[ids] = order.Brief
		}
		described = append(described, names[order.Action]+" "+ids)
	}
	require.NoError(b.t, state.StateValidator{}.Validate(b.run))
	return strings.Join(described, ", ")
}

func (b *bench) extend(tasks string, before ...string) error {
	var fields []map[string]any
	require.NoError(b.t, yaml.Unmarshal([]byte("["+tasks+"]"), &fields))
	text, _ := json.Marshal(fields)
	x := taskgraph.Extension{Before: before}
	require.NoError(b.t, json.Unmarshal(text, &x.Tasks))
	plan, _, err := b.run.Plan.Extend(x)
	if err != nil {
		return err
	}
	return b.Extend(x, jobsOf(plan), false)
}

// tell reports something in words: a task and what became of it, or an action.
func (b *bench) tell(report string) {
	what, argument, _ := strings.Cut(report, " ")
	change := &state.Change{ID: fmt.Sprint(b.run.Attempts, "-", argument), Files: []string{"file"}}
	endings := map[string]executor.Ending{
		"ok": {}, "failed": {Verdict: executor.Failed, Reason: "no"}, "lost": {Verdict: executor.Lost, Reason: "gone"},
		"stopped": {Verdict: executor.Stopped}, "objected": {Verdict: executor.Objected, Review: &state.Review{}},
		"passed": {Review: &state.Review{Passed: true}},
	}
	switch what {
	case "":
	case "edited":
		change.Accepted = true
		b.Ended(b.node(argument), executor.Ending{Verdict: executor.Produced, Change: change})
	case "red", "conflict":
		verdict := map[string]executor.Verdict{"red": executor.CheckFailed, "conflict": executor.Conflicted}[what]
		b.Ended(b.node(argument), executor.Ending{Verdict: verdict, Change: change})
	case "checked":
		change.Accepted = true
		b.Ended(b.node(argument), executor.Ending{Verdict: executor.Produced, Change: change, CheckTook: time.Minute})
	case "wrote":
		b.Ended(b.node(argument), executor.Ending{Verdict: executor.WantsToEdit})
	case "closing":
		x, isDue := b.Closing()
		require.Equal(b.t, argument == "is due", isDue)
		if isDue {
			require.True(b.t, (&executor.Worker{ProjectChecks: []string{"x"}}).Complete(&x))
			plan, _, err := b.run.Plan.Extend(x)
			require.NoError(b.t, err)
			require.NoError(b.t, b.Extend(x, jobsOf(plan), false))
		}
	case "landed", "combined":
		change.Accepted, change.Landed, change.Combined = true, true, what == "combined"
		b.Ended(b.node(argument), executor.Ending{Change: change})
	case "wake":
		b.Wake(b.node(argument))
	case "approve", "reject":
		b.Decide(b.node(argument), what == "approve")
	case "stop":
		require.NoError(b.t, b.StopTask(b.node(argument)))
	case "add":
		tasks, before, _ := strings.Cut(argument, " before ")
		require.NoError(b.t, b.extend(tasks, strings.Fields(before)...))
	case "spent":
		b.Spent(b.node(argument), state.Usage{Input: 100})
	case "later":
		b.elapsed += time.Hour
	case "interrupt":
		b.Interrupt()
	case "resume":
		b.resume()
	default:
		require.Contains(b.t, endings, what)
		b.Ended(b.node(argument), endings[what])
	}
}

// play takes lines of the form "reports => orders", and returns how the run and its tasks end.
func (b *bench) play(script string) string {
	for line := range strings.Lines(strings.TrimSpace(script)) {
		reports, orders, _ := strings.Cut(line, "=>")
		for report := range strings.SplitSeq(reports, ";") {
			b.tell(strings.TrimSpace(report))
		}
		require.Equal(b.t, strings.TrimSpace(orders), b.orders(), line)
	}
	require.True(b.t, b.Idle())
	b.Settle()
	b.End()
	require.NoError(b.t, state.StateValidator{}.Validate(b.run))
	var statuses []string
	for _, record := range b.run.Tasks {
		statuses = append(statuses, string(record.Status))
	}
	return string(b.run.Status) + ": " + strings.Join(statuses, " ")
}

type engineCase struct {
	tasks        string
	settings     state.Settings
	script, ends string
}

func playAll(t *testing.T, cases map[string]engineCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.ends, newBench(t, c.tasks, c.settings).play(c.script)) })
	}
}

var wide = state.Settings{Jobs: 8}

func TestEngine(t *testing.T) {
	const chain = "{id: a, run: x}, {id: b, run: x, depends_on: a}"
	playAll(t, map[string]engineCase{
		"a failure skips only its dependents": {chain + ", {id: c, run: x}", wide, `
			=> start a, start c
			failed a; ok c =>`, "failed: failed skipped completed"},
		"a retry rests first": {"{id: a, run: x, retries: 1}", wide, `
			=> start a
			failed a => rest a
			wake a => start a
			ok a =>`, "completed: completed"},
		"a change waits for a running command": {"{id: a, run: x}, {id: e, text: x, access: edit}, {id: b, run: x, depends_on: e}", wide, `
			=> start e, start a
			edited e =>
			ok a => land e
			landed e => start b
			ok b =>`, "completed: completed completed completed"},
		"a repair runs after a failure, and is checked": {"{id: a, run: x}, {id: fix, run: x, repairs: a}, {id: b, run: x, depends_on: a}", wide, `
			=> start a
			failed a => start fix
			ok fix => start a.recheck
			ok a.recheck => start b
			ok b =>`, "completed: failed completed completed completed"},
		"a second objection goes to a person": {"{id: a, text: x, access: read, review: r}", wide, `
			=> start a.draft
			ok a.draft => start a.review
			objected a.review => start a.revise
			ok a.revise => start a.review2
			objected a.review2 =>
			approve a => finish a
			ok a =>`, "completed: completed completed completed completed completed"},
		"a lost attempt spends its approval": {"{id: a, run: x, approval: true}", wide, `
			=>
			approve a => start a
			lost a =>`, "paused: waiting"},
		"tokens run out": {chain, state.Settings{Limits: state.Limits{Tokens: 100}}, `
			=> start a
			spent a; ok a =>`, "paused: completed pending"},
		"time runs out": {chain, state.Settings{Limits: state.Limits{Time: taskgraph.Duration(time.Minute)}}, `
			=> start a
			later; ok a =>`, "paused: completed pending"},
		"an interruption starts nothing more": {chain, wide, `
			=> start a
			interrupt; lost a =>`, "interrupted: interrupted pending"},
		"a resume lands finished work without an agent": {"{id: e, text: x, access: edit}", wide, `
			=> start e
			edited e => land e
			resume => land e
			landed e =>`, "completed: completed"},

		"added tasks start, and hold back those that wait for them": {chain, wide, `
			=> start a
			add {id: n, run: x} before b => start n
			ok a =>
			ok n => start b
			ok b =>`, "completed: completed completed completed"},
		"a task added behind a failure is skipped": {chain + ", {id: c, run: x}", wide, `
			=> start a, start c
			failed a =>
			add {id: n, run: x, depends_on: [b]}; ok c =>`, "failed: failed skipped completed skipped"},
		"added tasks outlive a kill": {chain, wide, `
			=> start a
			add {id: n, run: x} before b; ok a => start n
			resume => start n
			failed n =>`, "failed: completed skipped failed"},

		"a stopped task gets no retry and no repair": {"{id: a, run: x, retries: 3}, {id: fix, run: x, repairs: a}, {id: c, run: x}", wide, `
			=> start a, start c
			stop a => cancel a
			stopped a; ok c =>`, "failed: failed skipped skipped completed"},
		"a task is stopped before its turn": {chain + ", {id: c, run: x}", state.Settings{}, `
			=> start a
			stop b; stop c =>
			ok a =>`, "failed: completed failed failed"},
		"a stopped change does not land": {"{id: a, run: x}, {id: e, text: x, access: edit}", wide, `
			=> start a, start e
			edited e; stop e; ok a =>`, "failed: completed failed"},
	})
}

func TestRounds(t *testing.T) {
	const (
		editor = "{id: e, text: x, access: edit, check: c}"
		three  = editor + ", {id: f, text: x, access: edit, check: c}, {id: g, text: x, access: edit, check: c}"
		loop   = "{id: t, run: x}, {id: fix, text: x, access: edit, repairs: t, rounds: 3}, {id: next, run: x, depends_on: t}"
	)
	playAll(t, map[string]engineCase{
		"a check goes back twice, and again after a resume": {editor, wide, `
			=> start e
			red e => start e
			red e => start e
			red e =>
			resume => start e
			red e => start e
			edited e => land e
			landed e =>`, "completed: completed"},
		"a kill gives no extra round": {editor, wide, `
			=> start e
			red e => start e
			red e => start e
			resume => start e
			red e =>`, "failed: failed"},
		"a round needs budget": {editor, state.Settings{Limits: state.Limits{Tokens: 100}}, `
			=> start e
			spent e; red e =>`, "paused: pending"},
		"changes gather, and land together": {three, wide, `
			=> start e, start f, start g
			checked e => rest e
			checked f =>
			wake e => land e+f
			checked g; landed e =>
			red f => land g, start f
			landed g; checked f => land f
			landed f =>`, "completed: completed completed completed"},
		"a change that keeps conflicting waits": {editor, wide, `
			=> start e
			edited e => land e
			conflict e => start e
			edited e => land e
			conflict e => start e
			edited e => land e
			conflict e =>`, "paused: waiting"},
		"a repair goes on until its check passes": {loop, wide, `
			=> start t
			failed t => start fix
			landed fix => start t.recheck
			failed t.recheck => start fix.round2
			landed fix.round2 => start t.recheck2
			ok t.recheck2 => start next
			ok next =>`, "completed: failed completed failed completed completed unneeded unneeded completed"},
		"a repair that changes nothing ends it, until a resume": {loop, wide, `
			=> start t
			failed t => start fix
			ok fix => start t.recheck
			failed t.recheck =>
			resume => start t
			failed t => start fix
			failed fix =>`, "failed: failed failed skipped skipped skipped skipped skipped skipped"},
		"a reader that tried to edit asks, also after a kill": {"{id: r, text: x, access: read}", wide, `
			=> start r
			wrote r =>
			resume =>
			approve r => start r
			edited r => land r
			landed r =>`, "completed: completed"},
		"combined changes get a closing check, and one repair": {"{id: e, text: x, access: edit}", wide, `
			=> start e
			combined e =>
			closing is due => start closing
			failed closing => start closing.fix
			landed closing.fix => start closing.recheck
			failed closing.recheck =>
			closing is not due =>`, "failed: completed failed completed failed"},
		"what ships waits for it": {"{id: e, text: x, access: edit}, {id: c, run: git commit -a, depends_on: e}", wide, `
			=> start e
			combined e =>
			closing is due => start closing
			ok closing => start c
			ok c =>
			closing is not due =>`, "completed: completed completed completed unneeded unneeded"},
		"a later check stands in for it": {"{id: e, text: x, access: edit}, {id: t, type: validate, run: x, depends_on: e}", wide, `
			=> start e
			combined e => start t
			ok t =>
			closing is not due =>`, "completed: completed completed"},
	})
}

func TestARefusedExtensionLeavesNoTrace(t *testing.T) {
	b := newBench(t, "{id: a, run: x}, {id: b, run: x, depends_on: a}", wide)
	b.orders()
	before := slices.Clone(b.events)
	assert.ErrorContains(t, b.extend("{id: n, run: x}", "a"), "a is running, so it can no longer wait")
	assert.ErrorContains(t, b.extend("{id: n, run: x, depends_on: [b]}", "b"), "cycle")
	assert.ErrorContains(t, b.extend("{id: b, run: x}"), `"b"`)
	assert.ErrorContains(t, b.extend("{id: n, run: x}", "absent"), "no task")
	assert.Equal(t, before, b.events)
	assert.Equal(t, "completed: completed completed", b.play("ok a => start b\nok b =>"))
}
