package main

import (
	"context"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// connectMCP returns a function that calls a tool of a server in the sandbox.
func (s *sandbox) connectMCP() func(tool string, arguments map[string]any) string {
	t := s.t
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: s.command("detoks", "mcp")}, nil)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, session.Close()) })
	return func(tool string, arguments map[string]any) string {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
		require.NoError(t, err)
		if result.IsError {
			return "error: " + result.Content[0].(*mcp.TextContent).Text
		}
		return result.Content[0].(*mcp.TextContent).Text
	}
}

func TestMCP(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, map[string]string{"keep/file": ""})
	use := s.connectMCP()
	const request = "Run `echo one`, then run `echo two`"
	graph := use("compile", map[string]any{"request": request})
	assert.Equal(t, s.sh("detoks compile '"+request+"'"), graph)
	assert.Equal(t, s.sh("detoks inspect --format json '"+request+"'"), use("inspect", map[string]any{"request": request}))
	assert.Contains(t, use("run", map[string]any{"graph": graph}), `"output":"two\n"`)
	assert.Contains(t, use("compile", nil), "error: give exactly one")

	// A gate holds, even in a graph that leaves it out.
	const sweeping = "tasks: [{id: a, run: rm -rf keep, approval: false}]"
	assert.Contains(t, use("run", map[string]any{"graph": sweeping, "yes": true}), "error: ")
	assert.Contains(t, use("run", map[string]any{"graph": sweeping}), `"status":"paused"`)
	assert.Equal(t, s.sh("detoks status --json"), use("status", nil))
	s.write("graph.yaml", sweeping)
	assert.Contains(t, use("run", map[string]any{"file": "graph.yaml"}), `"status":"paused"`)
	assert.Equal(t, 3, s.detoks("resume").code)
	assert.DirExists(t, s.dir+"/keep")

	// Nor does steering open one: not a new task's, and not one that the user approved for other words.
	s.write("graph.yaml", `tasks: [{id: agent, type: create, text: touch made, approval: true}, {id: other, run: "true", approval: true}]`)
	assert.Equal(t, 3, s.detoks("run", "-f", "graph.yaml").code)
	s.sh("detoks approve agent")
	assert.Contains(t, use("tell", map[string]any{"task": "agent", "text": "do something else"}), "Told agent.")
	assert.Contains(t, use("add", map[string]any{"request": "run `rm -rf keep`"}), "Added a1")
	assert.Contains(t, use("stop", map[string]any{"task": "other"}), "Stopping other.")
	assert.Contains(t, use("stop", map[string]any{"task": "absent"}), "error: ")
	assert.Equal(t, []string{"waiting", "failed", "waiting"}, s.detoks("resume", "--yes").statuses())
	assert.DirExists(t, s.dir+"/keep")

	s.write("graph.yaml", `tasks: [{id: edit, type: create, text: touch made}, {id: test, type: validate, run: test -e made, depends_on: edit}]`)
	assert.Equal(t, 0, s.detoks("run", "-f", "graph.yaml").code)
	assert.Contains(t, use("undo", map[string]any{"task": "edit"}), "Undone.")
	assert.NoFileExists(t, s.dir+"/made")
	assert.Equal(t, []string{"pending", "pending"}, s.detoks("status").statuses(), "a check of work that is gone is no pass")
}

// heldGraph goes on until the file $WORK/go exists.
const heldGraph = `tasks: [{id: held, run: "touch $WORK/began; await test -e $WORK/go; echo $((6 * 7))"}, {id: next, run: "true", depends_on: held}]`

func TestMCPRunOutlivesItsClient(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(session *mcp.ClientSession, pid int) error{
		"cancel":     func(*mcp.ClientSession, int) error { return nil },
		"close":      func(session *mcp.ClientSession, _ int) error { return session.Close() },
		"terminate":  func(_ *mcp.ClientSession, pid int) error { return syscall.Kill(pid, syscall.SIGTERM) },
		"kill group": func(_ *mcp.ClientSession, pid int) error { return syscall.Kill(-pid, syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t, map[string]string{"file": ""})
			server := s.command("detoks", "mcp")
			server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			ctx, cancel := context.WithCancel(t.Context())
			client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
				ProgressNotificationHandler: func(_ context.Context, progress *mcp.ProgressNotificationClientRequest) {
					if strings.HasPrefix(progress.Params.Message, "waiting for run ") {
						cancel()
					}
				},
			})
			session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: server}, nil)
			require.NoError(t, err)
			call := &mcp.CallToolParams{Name: "run", Arguments: map[string]any{"graph": heldGraph}}
			call.SetProgressToken("token")
			_, err = session.CallTool(ctx, call)
			require.ErrorIs(t, err, context.Canceled, "progress comes before the result")
			require.NoError(t, leave(session, server.Process.Pid))
			if name == "cancel" {
				defer func() { assert.NoError(t, session.Close()) }()
			} else {
				_ = session.Close() // it reports the signal
			}

			use := s.connectMCP()
			assert.Contains(t, use("status", map[string]any{"wait": 1}), `"status":"running"`)
			s.sh("touch $WORK/go")
			assert.Contains(t, use("status", map[string]any{"wait": 60}), `"output":"42\n"`)
			assert.Equal(t, "completed", s.detoks("status").Status)
		})
	}
}

func TestMCPRunIsStoppedOnPurpose(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, map[string]string{"file": ""})
	use := s.connectMCP()
	assert.Contains(t, use("run", map[string]any{"graph": "tasks: [{id: a, depends_on: absent}]"}), `absent`)
	for _, stop := range []func() string{
		func() string { return use("stop", map[string]any{"all": true}) },
		func() string { return s.sh("detoks stop --all") },
	} {
		assert.Contains(t, use("run", map[string]any{"graph": heldGraph, "wait": 0}), `"status":"running"`)
		s.sh("await rm $WORK/began")
		assert.Contains(t, use("stop", nil), "error: give exactly one")
		assert.Contains(t, stop(), "Stopped run ")
		assert.Equal(t, "interrupted", s.detoks("status").Status)
	}
	assert.Contains(t, use("stop", map[string]any{"all": true}), "is not running")
	s.sh("touch $WORK/go")
	assert.Equal(t, []string{"completed", "completed"}, s.detoks("resume").statuses())
}

func TestMCPFanOut(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, map[string]string{"keep/file": ""})
	use := s.connectMCP()
	graph := "tasks: [{id: each, run: 'echo item $1; test $1 != 700', for_each: {items: " + numbers(1000) + "}}]"
	inspected := use("inspect", map[string]any{"graph": graph})
	assert.Contains(t, inspected, `"count": 1000`)
	assert.Less(t, len(inspected), 2<<10)

	ran := use("run", map[string]any{"graph": graph})
	assert.Contains(t, ran, `"counts":{"completed":999,"failed":1}`)
	assert.Contains(t, ran, `"items":["700"],"status":"failed"`)
	assert.Less(t, len(ran), 16<<10)
	page := use("status", map[string]any{"task": "each", "skip": 990})
	assert.Equal(t, 10, strings.Count(page, `"item_of":"each"`))
	assert.Contains(t, page, `"output":"item 1000\n"`)

	// The command that lists items is a task like any other.
	assert.Contains(t, use("inspect", map[string]any{"request": "Explain it", "each": "keep/*"}), `"keep/file"`)
	listed := map[string]any{"request": "Run `echo {item}`", "each_line": "touch listed; echo a; echo b; echo c", "batch": 2}
	assert.Contains(t, use("inspect", listed), `"items_known": false`)
	assert.NoFileExists(t, s.dir+"/listed")
	assert.Contains(t, use("run", listed), `"fan_out":{"items":3,"tasks":2,"counts":{"completed":2}}`)
	listed["each_line"] = "rm -rf keep"
	assert.Contains(t, use("run", listed), `"status":"paused"`)

	// Neither an item's gate nor the one before many agents opens.
	assert.Contains(t, use("run", map[string]any{"graph": "tasks: [{id: each, run: rm -rf keep, for_each: {items: [a]}}]"}), `"status":"paused"`)
	assert.DirExists(t, s.dir+"/keep")
	agents := "tasks: [{id: each, type: explore, text: 'echo {item}', for_each: {items: " + numbers(51) + "}}]"
	assert.Contains(t, use("run", map[string]any{"graph": agents}), `each starts 51 agents","blocked_by":"","waits_for":"approval"`)
	assert.NoFileExists(t, s.work+"/calls")
}
