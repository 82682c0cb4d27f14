package runner

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// acpTrial is an attempt by the fake agent, with what that heard and spent.
type acpTrial struct {
	executor.Attempt
	t                          *testing.T
	capabilities, model, heard string
	spent                      state.Usage
}

func newACPTrial(t *testing.T, access taskgraph.Access) *acpTrial {
	dir := t.TempDir()
	trial := &acpTrial{t: t, capabilities: "{}"}
	trial.Task = &taskgraph.Task{ID: "a", Text: "Do it", Access: access}
	trial.Location = executor.Location{Dir: dir, Root: dir, Origin: dir}
	trial.Host = executor.Host{Results: "/runs/two", Log: io.Discard, Conversations: t.TempDir(), Spend: func(usage state.Usage) { trial.spent.Add(usage) }}
	return trial
}

func (trial *acpTrial) run(ctx context.Context, script ...string) (executor.Result, error) {
	self, err := os.Executable()
	require.NoError(trial.t, err)
	record := filepath.Join(trial.t.TempDir(), "heard")
	trial.Number++
	trial.Mark, trial.Conversation = fmt.Sprintf("acp-%d-%d", os.Getpid(), trial.Number), fmt.Sprint(trial.Number)
	trial.spent = state.Usage{}
	runner, err := New(Agent{
		Name: "fake", Commands: []string{"go test ./..."}, Environment: NewEnvironment([]string{"GORACE=atexit_sleep_ms=0"}, nil),
		Config: Config{Kind: "acp", Model: trial.model, Command: Argv{self, fakeACPFlag, record, trial.capabilities}, Args: script},
	})
	require.NoError(trial.t, err)
	result, err := runner.Run(ctx, &trial.Attempt)
	heard, _ := os.ReadFile(record)
	trial.heard = string(heard)
	return result, err
}

var everyOption = []string{"allow_always", "reject_always", "allow_once", "reject_once"}

func TestACPPermissions(t *testing.T) {
	const read, check, edit = taskgraph.ReadAccess, taskgraph.CheckAccess, taskgraph.EditAccess
	editOf := func(path string) string { return `"kind":"edit","locations":[{"path":"` + path + `"}]` }
	for name, c := range map[string]struct {
		access    taskgraph.Access
		call      string
		isAllowed bool
	}{
		"a read of no named file": {read, `"kind":"read"`, false},
		"a read of a result":      {read, `"kind":"read","locations":[{"path":"/runs/one/1.log"}]`, true},
		"a checker's edit":        {check, editOf("ROOT/a"), false},
		"an edit":                 {edit, editOf("ROOT/new/a"), true},
		"an edit outside":         {edit, editOf("ROOT-other/a"), false},
		"an edit through a link":  {edit, editOf("ROOT/link/a"), false},
		"an edit past a link":     {edit, editOf("ROOT/link/../a"), false},
		"an edit of .git":         {edit, editOf("ROOT/.git/config"), false},
		"an edit of no file":      {edit, `"kind":"edit"`, false},
		"a diff outside":          {edit, editOf("ROOT/a") + `,"content":[{"type":"diff","path":"ROOT-other/a","newText":""}]`, false},
		"the project's command":   {check, `"kind":"execute","rawInput":{"command":"go test ./a"}`, true},
		"the same as a list":      {check, `"kind":"execute","rawInput":{"command":["go","test"]}`, true},
		"the same elsewhere":      {check, `"kind":"execute","rawInput":{"command":"go test","cwd":"ROOT-other"}`, false},
		"a title":                 {edit, `"kind":"execute","title":"go test"`, false},
		"a free shell":            {taskgraph.ShellAccess, `"kind":"execute","rawInput":{"command":"git push"}`, true},
		"a fetch":                 {edit, `"kind":"fetch"`, false},
		"another mode":            {edit, `"kind":"switch_mode"`, false},
	} {
		t.Run(name, func(t *testing.T) {
			trial := newACPTrial(t, c.access)
			require.NoError(t, os.Symlink(t.TempDir(), filepath.Join(trial.Root, "link")))
			result, err := trial.run(t.Context(), acpAsks(strings.ReplaceAll(c.call, "ROOT", trial.Root), everyOption...), acpEnd)
			require.NoError(t, err)
			assert.Contains(t, trial.heard, map[bool]string{true: `"optionId":"allow_once"`, false: `"optionId":"reject_once"`}[c.isAllowed])
			assert.Equal(t, c.isAllowed, len(result.Denied) == 0)
			assert.Equal(t, !c.isAllowed && strings.Contains(c.call, `"edit"`), result.TriedToEdit)
		})
	}
}

func TestACPPutsAReadToTheUser(t *testing.T) {
	trial := newACPTrial(t, taskgraph.ReadAccess)
	result, err := trial.run(t.Context(), acpAsks(`"kind":"read","locations":[{"path":".env"}]`, everyOption...), acpEnd)
	require.NoError(t, err)
	assert.Equal(t, "cat "+trial.Root+"/.env", result.Command)
	assert.NotContains(t, trial.heard, "allow_once")
}

func TestACPNeverPicksAlways(t *testing.T) {
	trial := newACPTrial(t, taskgraph.EditAccess)
	_, err := trial.run(t.Context(), acpAsks(`"kind":"edit","locations":[{"path":"a"}]`, "allow_always", "reject_always"), acpEnd)
	require.NoError(t, err)
	assert.Contains(t, trial.heard, `"outcome":"cancelled"`)
}

func TestACPAsksTheUser(t *testing.T) {
	const cancelled = `"result":{"stopReason":"cancelled","usage":{"inputTokens":5,"outputTokens":2,"totalTokens":7}}`
	trial := newACPTrial(t, taskgraph.EditAccess)
	for input, command := range map[string]string{
		`{"command":"go test && npm i x"}`:      "go test && npm i x",
		`{"command":"npm i x","workdir":"web"}`: "cd ./web || exit; npm i x",
	} {
		result, err := trial.run(t.Context(), acpAsks(`"kind":"execute","rawInput":`+input, everyOption...), "await cancel", cancelled)
		require.NoError(t, err)
		assert.Equal(t, executor.NeedsInput, result.Outcome)
		assert.Equal(t, command, result.Command)
		assert.NotContains(t, trial.heard, "allow_once")
		assert.EqualValues(t, 7, trial.spent.Tokens())
	}

	const form = `"mode":"form","message":"Which one?","requestedSchema":{"properties":{"database":{"type":"string","enum":["old","new"]}}}`
	result, err := trial.run(t.Context(), acpRequest("elicitation/create", form), "await cancel", cancelled)
	require.NoError(t, err)
	assert.Equal(t, executor.NeedsInput, result.Outcome)
	assert.Equal(t, "Which one? (database: old, new)", result.Summary)
	assert.Empty(t, result.Command)
}

func TestACPReportsEvidence(t *testing.T) {
	trial := newACPTrial(t, taskgraph.CheckAccess)
	trial.model = "small"
	result, err := trial.run(t.Context(), "a banner", acpSays("Let me see."), acpRan("go vet", "{}"), acpRan("go test", `{"exit_code":1}`),
		acpSays("It fails.\n"), acpSays(`{"outcome": "failed"}`), acpEnd)
	require.NoError(t, err)
	assert.Equal(t, "It fails.", result.Answer)
	assert.Equal(t, executor.GaveUp, result.Outcome)
	assert.Contains(t, result.Failure, "go test")
	assert.True(t, result.HasSucceeded)
	assert.Nil(t, result.Conversation, "this agent cannot load a session")
	assert.Contains(t, trial.heard, `"value":"small"`)
}

func TestACPFailures(t *testing.T) {
	for last, reason := range map[string]string{
		`"result":{"stopReason":"max_tokens"}`:                                         "stopped before it had finished: max_tokens",
		`"result":{"stopReason":"cancelled"}`:                                          "stopped before it had finished: cancelled",
		`"result":{}`:                                                                  "it gave no reason",
		`"error":{"code":-32000,"message":"Authentication required"}`:                  "could not authenticate",
		`"error":{"code":429,"message":"Later"}`:                                       "usage limit",
		`"error":{"code":-32603,"message":"Internal","data":{"details":"over quota"}}`: "usage limit",
		"crash": "exit code 9: out of memory",
	} {
		_, err := newACPTrial(t, taskgraph.ReadAccess).run(t.Context(), acpSays(`{"outcome": "done"}`), last)
		assert.ErrorContains(t, err, reason)
	}
}

func TestACPCancelsBeforeItStops(t *testing.T) {
	for name, rest := range map[string][]string{"an agent that claims success": {"await cancel", acpEnd}, "one that never answers": nil} {
		ctx, cancel := context.WithCancel(t.Context())
		trial := newACPTrial(t, taskgraph.EditAccess)
		trial.Spend = func(state.Usage) { cancel() }
		_, err := trial.run(ctx, append([]string{acpCosts(1, "USD")}, rest...)...)
		assert.ErrorIs(t, err, context.Canceled, name)
		assert.Contains(t, trial.heard, "session/cancel", name)
	}
}

func TestACPBudgets(t *testing.T) {
	for reason, limits := range map[string]state.Limits{"--max-steps 1": {Steps: 1}, "--max-cost": {Cost: 0.5}} {
		trial := newACPTrial(t, taskgraph.EditAccess)
		trial.Limits = limits
		_, err := trial.run(t.Context(), acpRan("a", "{}"), acpCosts(0.25, "USD"), acpCosts(0.5, "USD"), acpRan("b", "{}"), "await cancel", acpEnd)
		assert.ErrorContains(t, err, reason)
		assert.Equal(t, state.Usage{Cost: 0.5, Priced: 1}, trial.spent)
	}
	trial := newACPTrial(t, taskgraph.EditAccess)
	_, err := trial.run(t.Context(), acpCosts(0, "USD"), acpCosts(3, "credits"), acpEnd)
	require.NoError(t, err)
	assert.Zero(t, trial.spent, "the cost is unknown")
}

func TestACPCountsCachedTokensOnce(t *testing.T) {
	want, cached := state.Usage{Input: 40, Cached: 60, Output: 20}, acp.Ptr[int64](60)
	assert.Equal(t, want, acpTokens(&acp.Usage{InputTokens: 100, CachedReadTokens: cached, OutputTokens: 20, TotalTokens: 120}))
	assert.Equal(t, want, acpTokens(&acp.Usage{InputTokens: 40, CachedReadTokens: cached, OutputTokens: 15, TotalTokens: 120}))
}

func TestACPSessionsStayWithTheirTask(t *testing.T) {
	for name, c := range map[string]struct {
		capabilities         string
		isOwn, moves, goesOn bool
	}{
		"its own":           {`{"loadSession":true}`, true, false, true},
		"another task's":    {`{"loadSession":true}`, false, false, false},
		"in another folder": {`{"loadSession":true}`, true, true, false},
		"one that is lost":  {`{"sessionCapabilities":{"resume":{}}}`, true, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			trial := newACPTrial(t, taskgraph.ReadAccess)
			trial.capabilities = c.capabilities
			trial.Context.Inputs = []executor.Input{{ID: "earlier", Text: "its-result", IsAgents: true}}
			first, err := trial.run(t.Context(), acpSays("One"), acpCosts(1, "USD"), acpEnd)
			require.NoError(t, err)
			require.NotNil(t, first.Conversation)
			trial.Context.Offers = []executor.Offer{{Of: "a", Name: first.Conversation.Name, IsOwn: c.isOwn}}
			if c.moves {
				trial.Dir = t.TempDir()
			}
			second, err := trial.run(t.Context(), acpSays("Two"), acpCosts(3, "USD"), acpEnd)
			require.NoError(t, err)
			assert.Equal(t, "Two", second.Answer)
			assert.False(t, second.TriedToEdit, "a replayed edit is not this attempt's")
			assert.Equal(t, c.goesOn, strings.Contains(trial.heard, "session/load"))
			assert.Equal(t, !c.goesOn, strings.Contains(trial.heard, "session/new"))
			assert.Equal(t, !c.goesOn, strings.Contains(trial.heard, "its-result"))
			assert.InDelta(t, map[bool]float64{true: 2, false: 3}[c.goesOn], trial.spent.Cost, 1e-9)
		})
	}
}
