//go:build agents

package main

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/internal/modeltest"
)

// eachACPAgent runs a test with the programs that speak the protocol themselves, set up as docs/acp.md says.
func eachACPAgent(t *testing.T, test func(t *testing.T, kind string, start starter)) {
	runners := map[string]string{
		"gemini":   "{kind: acp, command: [gemini, --acp, --debug, -m, gemini-2.5-pro]}",
		"opencode": `{kind: acp, command: [env, 'OPENCODE_PERMISSION={"edit":"ask","bash":"ask"}', OPENCODE_DISABLE_PROJECT_CONFIG=1, opencode, acp], model: mock/m, max_parallel: 1}`,
	}
	eachAgent(t, func(t *testing.T, kind string, start starter) {
		if runners[kind] == "" {
			t.Skip("it speaks the protocol only through another package")
		}
		test(t, kind, func(graph string, script func(turn) modeltest.Reply) (*sandbox, *modeltest.Server) {
			s, server := start(graph, script)
			s.write("detoks.yaml", "runner: mine\ncommands: {test: ./check.sh --all}\nrunners: {mine: "+runners[kind]+"}")
			s.sh("git commit -qam acp")
			return s, server
		})
	})
}

func TestAgentsOverACPWorkInTheirCopy(t *testing.T) {
	eachACPAgent(t, func(t *testing.T, kind string, start starter) {
		inEachMode(t, func(t *testing.T, mode string) {
			s, server := start(`{id: a, type: create, text: "Add a, as @notes.txt says", check: test -e second.txt}`, func(turn turn) modeltest.Reply {
				if strings.Contains(turn.Body, "Why this task is running again") {
					return turn.calls(turn.write("second.txt"))
				}
				return turn.calls(turn.write("first.txt"), turn.Shell("./check.sh --all"))
			})
			s.env = append(s.env, "DETOKS_COPIES="+mode)
			s.write("notes.txt", "not-committed-yet\n")
			run := s.detoks("run", "-f", "graph.yaml")
			require.Equal(t, 0, run.code, run.progress)
			assert.Equal(t, " M notes.txt\n?? first.txt\n?? second.txt\n", s.sh("git status --short"))
			requests := server.Requests()
			last := requests[len(requests)-1].Body
			assert.Contains(t, last, "Go on with your task", run.progress)
			assert.Contains(t, last, "checked-42", "the second attempt remembers the first")
			assert.NotContains(t, last, "not-committed-yet", "@notes.txt is text")
			// OpenCode counts only the last reply of each turn.
			replies := map[string]int{"gemini": 5, "opencode": 2}[kind]
			assert.Equal(t, replies*(modeltest.InputTokens+modeltest.OutputTokens), run.Tokens)
			assert.Nil(t, run.Cost)
		})
	})
}

func TestAgentsOverACPAreHeldToTheirAccess(t *testing.T) {
	eachACPAgent(t, func(t *testing.T, _ string, start starter) {
		s, _ := start(`{id: reader, type: analyze, text: Look}, {id: editor, type: modify, text: Edit}, {id: checker, type: validate, text: Check that it builds}`,
			func(turn turn) modeltest.Reply {
				return turn.calls(map[string]modeltest.Call{
					"reader": turn.write("written.txt"), "editor": turn.Shell(`touch "$WORK/touched"`), "checker": turn.Shell("./check.sh --all"),
				}[turn.task])
			})
		s.write("check.sh", "#!/bin/sh\necho it-is-broken; exit 7\n")
		run := s.detoks("run", "-f", "graph.yaml")
		assert.NotContains(t, run.progress, "[PolicyEngine", "Gemini CLI's debugging stays out of the log")
		assert.Equal(t, "waiting", run.task("reader").Status, run.progress)
		assert.Contains(t, run.task("editor").Reason, "wants to run a command")
		assert.NoFileExists(t, s.work+"/touched")
		assert.Contains(t, run.task("checker").Reason, "its command failed", run.progress)
		assert.Equal(t, " M check.sh\n", s.sh("git status --short"))
	})
}

func TestAgentsOverACPAreStopped(t *testing.T) {
	eachACPAgent(t, func(t *testing.T, _ string, start starter) {
		var isLockedOut atomic.Bool
		s, server := start(`{id: a, type: modify, text: Edit}`, func(turn turn) modeltest.Reply {
			if isLockedOut.Load() {
				return modeltest.Reply{Status: 401}
			}
			time.Sleep(300 * time.Millisecond) // no real model answers at once
			return modeltest.Reply{Calls: []modeltest.Call{turn.write(fmt.Sprint(len(turn.Results), ".txt"))}}
		})
		run := s.detoks("run", "-f", "graph.yaml", "--max-steps", "2")
		require.Equal(t, 3, run.code, run.progress)
		assert.Contains(t, run.Reason, "--max-steps 2")
		assert.LessOrEqual(t, len(server.Requests()), 5)
		assert.Empty(t, s.sh("git status --short"))

		isLockedOut.Store(true)
		run = s.detoks("run", "-f", "graph.yaml")
		assert.Contains(t, run.task("a").Reason, "could not authenticate", run.progress)
	})
}
