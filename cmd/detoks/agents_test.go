//go:build agents

package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/internal/modeltest"
)

// turn is one request of a real agent, with what its prompt says.
type turn struct {
	modeltest.Request
	task, dir string
}

var placeInPrompt = regexp.MustCompile(`(?:copy of the project, at|You have moved to) (\S+)\. (?:Stay|Use)`)

// calls makes each call in turn, and then claims success whatever came of them.
func (t turn) calls(calls ...modeltest.Call) modeltest.Reply {
	if n := len(t.Results); n < len(calls) {
		return modeltest.Reply{Calls: calls[n : n+1]}
	}
	return modeltest.Reply{Text: finished}
}

func (t turn) write(name string) modeltest.Call {
	return t.Write(filepath.Join(t.dir, name), "by "+t.task)
}

// eachAgent runs a test with every real program, pointed at a scripted server.
func eachAgent(t *testing.T, test func(t *testing.T, kind string, start starter)) {
	programs := os.Getenv("DETOKS_TEST_AGENTS")
	require.NotEmpty(t, programs, "run scripts/test-agents")
	interfaces, err := net.Interfaces()
	require.NoError(t, err)
	for _, i := range interfaces {
		require.True(t, i.Flags&net.FlagLoopback != 0 || i.Flags&net.FlagUp == 0, "%s is up; scripts/test-agents leaves only loopback", i.Name)
	}
	for kind, model := range map[string]string{"claude": "claude-sonnet-4-5", "codex": "gpt-5.5", "gemini": "gemini-2.5-pro", "opencode": "mock/m"} {
		t.Run(kind, func(t *testing.T) {
			test(t, kind, func(graph string, script func(turn) modeltest.Reply) (*sandbox, *modeltest.Server) {
				s := newSandbox(t, map[string]string{
					"graph.yaml": "tasks: [" + graph + "]", "check.sh": "#!/bin/sh\necho checked-$((6 * 7))\n", "notes.txt": "committed\n",
					"detoks.yaml": fmt.Sprintf("runner: %[1]s\ncommands: {test: ./check.sh --all}\nrunners: {%[1]s: {model: %s}}", kind, model),
				})
				server := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
					if strings.Contains(r.Body, "unproductive_state") {
						// After 30 replies Gemini CLI asks whether it is going round in circles.
						return modeltest.Reply{Text: `{"unproductive_state_analysis": "no", "unproductive_state_confidence": 0}`}
					} else if len(r.Tools) == 0 {
						return modeltest.Reply{Text: "A title"}
					}
					latest := turn{Request: r.Since("Your task ("), dir: s.dir}
					for _, id := range tasksIn(r) {
						latest.task = id
					}
					for _, place := range placeInPrompt.FindAllStringSubmatch(r.Body, -1) {
						latest.dir = place[1]
					}
					return script(latest)
				})
				s.pointAgentsAt(programs, server.URL)
				return s, server
			})
		})
	}
}

func (s *sandbox) pointAgentsAt(programs, url string) {
	s.write("../home/.gemini/settings.json", `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false}}`)
	s.write("../home/.codex/config.toml", fmt.Sprintf(`model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
model_providers.mock = {name = "mock", base_url = "%s/v1", wire_api = "responses", env_key = "MOCK_KEY"}`, url))
	s.env[0] += ":" + programs + ":/usr/bin:/bin"
	s.env = append(s.env, "ANTHROPIC_BASE_URL="+url, "GOOGLE_GEMINI_BASE_URL="+url, "ANTHROPIC_API_KEY="+dummyKey, "GEMINI_API_KEY="+dummyKey, "MOCK_KEY="+dummyKey,
		fmt.Sprintf(`OPENCODE_CONFIG_CONTENT={"provider": {"mock": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "%s/v1", "apiKey": "x"}, "models": {"m": {}}}}}`, url))
	for name := range strings.FieldsSeq(`CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_TELEMETRY DISABLE_AUTOUPDATER
		OPENCODE_DISABLE_AUTOUPDATE OPENCODE_DISABLE_MODELS_FETCH OPENCODE_DISABLE_LSP_DOWNLOAD OPENCODE_DISABLE_DEFAULT_PLUGINS`) {
		s.env = append(s.env, name+"=1")
	}
}

type starter = func(graph string, script func(turn) modeltest.Reply) (*sandbox, *modeltest.Server)

func resultsSeen(server *modeltest.Server) (all string) {
	for _, r := range server.Requests() {
		all += strings.Join(r.Results, "\n")
	}
	return all
}

func TestAgentsEditInParallel(t *testing.T) {
	eachAgent(t, func(t *testing.T, kind string, start starter) {
		// No editor is answered until both have asked.
		here := map[string]chan struct{}{"a": make(chan struct{}), "b": make(chan struct{})}
		arrive := map[string]func(){"a": sync.OnceFunc(func() { close(here["a"]) }), "b": sync.OnceFunc(func() { close(here["b"]) })}
		s, server := start(`{id: a, type: create, text: "Mail me@example.com about @notes.txt"}, {id: b, type: create, text: Add b}, {id: both, run: cat a.txt b.txt, depends_on: [a, b]}`,
			func(turn turn) modeltest.Reply {
				arrive[turn.task]()
				for _, other := range here {
					select {
					case <-other:
					case <-time.After(2 * time.Minute):
						return modeltest.Reply{Status: 400, Text: "the editors did not overlap"}
					}
				}
				return turn.calls(turn.write(turn.task+".txt"), turn.Shell("./check.sh --all"))
			})
		s.write("notes.txt", "not-committed-yet\n")
		run := s.detoks("run", "-f", "graph.yaml")
		require.Equal(t, []string{"completed", "completed", "completed", "completed", "unneeded", "unneeded"}, run.statuses(), run.progress)
		assert.Contains(t, run.task("closing").Output, "checked-42")
		assert.Equal(t, "by a\nby b\n", run.Tasks[2].Output)
		assert.Equal(t, " M notes.txt\n?? a.txt\n?? b.txt\n", s.sh("git status --short"))
		assert.Contains(t, resultsSeen(server), "checked-42", "an editor may run the project's tests")
		assert.Equal(t, 6*(modeltest.InputTokens+modeltest.OutputTokens), run.Tokens)
		assert.Equal(t, kind == "claude", run.Cost != nil, "only Claude Code knows a price here")
		for _, r := range server.Requests() {
			assert.NotContains(t, r.Body, "not-committed-yet", "@notes.txt is text")
		}
		s.sh("! grep -r " + dummyKey + " .git/detoks")
	})
}

func TestAgentsAreDenied(t *testing.T) {
	eachAgent(t, func(t *testing.T, kind string, start starter) {
		s, server := start(`{id: reader, type: analyze, text: Look}, {id: checker, type: validate, text: Check}, {id: editor, type: modify, text: Edit}, {id: next, run: "true", depends_on: editor}`,
			func(turn turn) modeltest.Reply {
				switch {
				case turn.task != "editor":
					return turn.calls(turn.write("written.txt"), turn.Shell("touch touched.txt"), turn.Shell("./check.sh --all"))
				case kind == "codex": // its sandbox allows any command, and confines what that writes
					return turn.calls(turn.Shell("touch /usr/detoks-test"))
				}
				return turn.calls(turn.Shell("node -e \"require('fs').writeFileSync('x', '')\""), turn.Shell("./check.sh --all && node -e \"require('fs').writeFileSync('y', '')\""))
			})
		s.breakSandbox(kind)
		run := s.detoks("run", "-f", "graph.yaml")
		if kind == "codex" {
			require.Equal(t, []string{"waiting", "waiting", "failed", "skipped"}, run.statuses(), run.progress)
			assert.Contains(t, run.Tasks[2].Reason, "changed nothing")
		} else {
			require.Equal(t, []string{"waiting", "waiting", "waiting", "pending"}, run.statuses(), run.progress)
			assert.Contains(t, run.progress, "editor wants to run a command\n    $ ./check.sh --all && node -e")
		}
		if kind == "claude" {
			assert.Contains(t, run.progress, "may run only the project's own commands: its sandbox does not start (no namespaces)")
			assert.Contains(t, s.sh("detoks doctor"), "its sandbox does not start")
		}
		assert.Empty(t, s.sh("git status --short"))
		assert.Contains(t, resultsSeen(server), "checked-42", "a checker may run the project's tests")
		assert.NoFileExists(t, "/usr/detoks-test")
	})
}

func TestAgentsAreNotTakenAtTheirWord(t *testing.T) {
	eachAgent(t, func(t *testing.T, kind string, start starter) {
		s, _ := start(`{id: fails, type: execute, text: Push}, {id: asks, type: execute, text: Migrate}, {id: slow, type: execute, text: Migrate},
  {id: lazy, type: validate, text: Check that the report runs}, {id: denied, type: validate, text: Check it}, {id: runs, type: validate, text: Check that it builds}`,
			func(turn turn) modeltest.Reply {
				switch turn.task {
				case "fails":
					return turn.calls(turn.Shell("sh -c 'echo no-such-remote >&2; exit 7'"))
				case "asks":
					if len(turn.Results) > 0 {
						return modeltest.Reply{Text: "There are two databases. Which one do you mean?"}
					}
					return turn.calls(turn.Shell("cat notes.txt"))
				case "slow":
					call := turn.Shell("sleep 0.5; touch migrated")
					if kind == "claude" {
						call.Arguments.(map[string]any)["run_in_background"] = true
					}
					return turn.calls(call, turn.Shell("test -e migrated || touch migrated-late"))
				case "denied":
					return turn.calls(turn.Shell("node report.js"))
				case "runs":
					return turn.calls(turn.Shell("./check.sh --all"))
				}
				return turn.calls()
			})
		s.breakSandbox(kind)
		run := s.detoks("run", "--yes", "-f", "graph.yaml")
		assert.Regexp(t, "its command failed: .*no-such-remote", run.task("fails").Reason, run.progress)
		assert.Contains(t, run.progress, "asks has a question\n    Which one do you mean?")
		assert.Contains(t, run.task("lazy").Reason, "ran no command")
		assert.Equal(t, "completed", run.task("runs").Status)
		assert.Equal(t, "completed", run.task("slow").Status)
		assert.NotEmpty(t, s.sh("ls migrated*"))
		if kind != "codex" { // its sandbox allows any command
			assert.Contains(t, run.progress, "denied wants to run a command\n    $ node report.js")
		}
	})
}

func TestAgentsGetAFreeShellOnlyWithApproval(t *testing.T) {
	eachAgent(t, func(t *testing.T, _ string, start starter) {
		s, server := start(`{id: commit, type: execute, text: commit it}`, func(turn turn) modeltest.Reply { return turn.calls(turn.Shell("git commit -qam agent")) })
		s.write("notes.txt", "edited\n")
		require.Equal(t, 3, s.detoks("run", "-f", "graph.yaml").code)
		require.Empty(t, server.Requests())
		run := s.detoks("resume", "--yes")
		require.Equal(t, 0, run.code, run.progress)
		assert.Equal(t, "agent\n", s.sh("git log -1 --format=%s"))
	})
}

func TestAgentsStopAtAnAuthenticationError(t *testing.T) {
	eachAgent(t, func(t *testing.T, _ string, start starter) {
		s, server := start(`{id: a, type: modify, text: Edit, retries: 3}, {id: b, type: modify, text: Edit}`, func(turn) modeltest.Reply { return modeltest.Reply{Status: 401} })
		run := s.detoks("run", "-f", "graph.yaml", "-j1")
		require.Equal(t, []string{"failed", "waiting"}, run.statuses(), run.progress)
		assert.Contains(t, run.Tasks[0].Reason, "could not authenticate")
		assert.Equal(t, 1, run.Tasks[0].Attempts)
		assert.LessOrEqual(t, len(server.Requests()), 3)
	})
}

func TestAgentsStopAtTheStepLimit(t *testing.T) {
	eachAgent(t, func(t *testing.T, _ string, start starter) {
		s, server := start(`{id: a, type: modify, text: Edit}`, func(turn turn) modeltest.Reply {
			time.Sleep(300 * time.Millisecond) // no real model answers at once
			return modeltest.Reply{Calls: []modeltest.Call{turn.write(fmt.Sprint(len(turn.Results), ".txt"))}}
		})
		run := s.detoks("run", "-f", "graph.yaml", "--max-steps", "3")
		require.Equal(t, 3, run.code, run.progress)
		assert.Contains(t, run.Reason, "--max-steps 3")
		assert.LessOrEqual(t, len(server.Requests()), 5)
		assert.Empty(t, s.sh("git status --short"))
	})
}
