//go:build agents

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/internal/modeltest"
)

func TestAgentsAsMCPClientsLeaveARunGoing(t *testing.T) {
	eachAgent(t, func(t *testing.T, kind string, start starter) {
		if kind != "opencode" {
			t.Skip("it is OpenCode that ends a server's descendants, and lets progress extend its time-out")
		}
		s, server := start(`{id: unused, run: "true"}`, func(turn turn) modeltest.Reply {
			return turn.calls(
				modeltest.Call{Name: "detoks_run", Arguments: modeltest.Object{"graph": "tasks: [{id: slow, run: 'sleep 7; echo slept-$((6 * 7))'}]"}},
				modeltest.Call{Name: "detoks_run", Arguments: modeltest.Object{"graph": heldGraph, "wait": 1}})
		})
		s.write("opencode.json", `{"mcp": {"detoks": {"type": "local", "command": ["detoks", "mcp"], "timeout": 5000}}}`)
		client := s.command(filepath.Join(os.Getenv("DETOKS_TEST_AGENTS"), "opencode"), "run", "-m", "mock/m", "Your task (client): run both")
		out, err := client.CombinedOutput()
		require.NoError(t, err, "%s", out)
		assert.Contains(t, resultsSeen(server), "slept-42", "%s", out)
		assert.Contains(t, resultsSeen(server), "the run is still going")

		assert.Equal(t, "running", s.detoks("status").Status)
		s.sh("touch $WORK/go")
		assert.Contains(t, s.connectMCP()("status", map[string]any{"wait": 60}), `"output":"42\n"`)
	})
}
