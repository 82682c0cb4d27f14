//go:build agents

package main

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/internal/modeltest"
)

func TestAgentsContinueWithTheirOwnAccess(t *testing.T) {
	eachAgent(t, func(t *testing.T, kind string, start starter) {
		inEachMode(t, func(t *testing.T, mode string) {
			s, server := start(`{id: look, type: explore, text: Look}, {id: a, type: create, text: Add, depends_on: look}, {id: b, type: create, text: Add, depends_on: look},
  {id: commit, type: execute, text: Commit, depends_on: [a, b]}, {id: reader, type: analyze, text: Look, depends_on: commit}`,
				func(turn turn) modeltest.Reply {
					switch turn.task {
					case "look":
						return turn.calls(turn.Read(filepath.Join(turn.dir, "notes.txt")))
					case "commit":
						return turn.calls(turn.Shell("git add a.txt b.txt"))
					}
					return turn.calls(turn.write(turn.task + ".txt"))
				})
			s.env = append(s.env, "DETOKS_COPIES="+mode)
			run := s.detoks("run", "--yes", "--no-verify", "-f", "graph.yaml")
			require.Equal(t, []string{"completed", "completed", "completed", "completed", "waiting"}, run.statuses(), run.progress)
			assert.Equal(t, "A  a.txt\nA  b.txt\n", s.sh("git status --short"))
			requests := slices.DeleteFunc(server.Requests(), func(r modeltest.Request) bool { return tasksIn(r) == nil })
			last := requests[len(requests)-1]
			assert.Equal(t, []string{"look", run.task("commit").Continues, "commit", "reader"}, tasksIn(last))
			assert.ElementsMatch(t, requests[0].Tools, last.Tools)
			assert.Equal(t, len(requests)*(modeltest.InputTokens+modeltest.OutputTokens), run.Tokens, "a parent is counted once")
			if kind == "claude" {
				assert.InDelta(t, float64(len(requests))*0.0006, *run.Cost, 1e-9)
			}
			if uncached, _ := modeltest.Uncached(requests); kind == "claude" || kind == "codex" || mode == "overlay" {
				for n := 1; n < len(requests); n++ {
					_, size := modeltest.Uncached(requests[n : n+1])
					assert.GreaterOrEqual(t, size-uncached[n], uncached[0]-1, "request %d begins with the first, up to its closing bracket", n)
				}
			}
			assert.Empty(t, s.sh("find $HOME/.claude $HOME/.codex $HOME/.gemini $HOME/.local -name '*.jsonl' -o -name opencode.db 2>/dev/null || true"), "the user's own list has none")

			// Approval goes on in the same conversation, and status says how to open it.
			s.sh("detoks approve reader")
			run = s.detoks("resume")
			require.Equal(t, 0, run.code, run.progress)
			assert.Equal(t, "by reader\n", s.read("reader.txt"))
			opened := strings.NewReplacer("claude ", "claude -p ", "codex fork", "codex exec -m gpt-5.5 fork", "gemini ", "gemini --skip-trust -m gemini-2.5-pro ", "opencode -s", "opencode run -m mock/m -s")
			s.sh("echo What-now | { " + strings.Replace(opened.Replace(run.task("reader").Open), "&&", "</dev/null &&", strings.Count(run.task("reader").Open, "&&")) + map[string]string{"codex": " -"}[kind] + "; }")
			assert.True(t, slices.ContainsFunc(server.Requests(), func(r modeltest.Request) bool { return strings.Contains(r.Body, "What-now") && len(tasksIn(r)) == 5 }))
		})
	})
}

func TestAgentsGoOnAfterAnInterrupt(t *testing.T) {
	eachAgent(t, func(t *testing.T, _ string, start starter) {
		begun, over := make(chan struct{}, 8), make(chan struct{})
		defer close(over)
		s, _ := start(`{id: a, type: create, text: Add}`, func(turn turn) modeltest.Reply {
			if len(tasksIn(turn.Request)) == 2 {
				return turn.calls(turn.write("second.txt"))
			} else if len(turn.Results) > 0 {
				begun <- struct{}{}
				select {
				case <-over:
				case <-time.After(30 * time.Second):
				}
				return modeltest.Reply{Status: 400, Text: "nobody interrupted it"}
			}
			return turn.calls(turn.write("first.txt"))
		})
		first := s.command("sh", "-c", "exec detoks run -f graph.yaml")
		require.NoError(t, first.Start())
		<-begun
		s.sh(fmt.Sprint("kill -INT ", first.Process.Pid))
		require.Error(t, first.Wait())
		run := s.detoks("resume")
		require.Equal(t, 0, run.code, run.progress)
		assert.Equal(t, "?? first.txt\n?? second.txt\n", s.sh("git status --short"))
	})
}

func TestAgentsKeepToABudgetAcrossAChain(t *testing.T) {
	eachAgent(t, func(t *testing.T, kind string, start starter) {
		s, server := start(`{id: a, type: create, text: Add}, {id: b, type: create, text: Add, depends_on: a}, {id: c, type: create, text: Add, depends_on: b}`,
			func(turn turn) modeltest.Reply { return turn.calls(turn.write(turn.task + ".txt")) })
		// Six replies cost $0.0036, if no parent's are counted against its child.
		run := s.detoks("run", "-f", "graph.yaml", "--max-cost", "0.004", "--max-tokens", "800")
		require.Equal(t, 0, run.code, run.progress)
		if uncached, _ := modeltest.Uncached(server.Requests()); kind == "claude" || kind == "codex" {
			assert.Less(t, slices.Max(uncached[1:]), 3000, "no step is told again what the first was")
		}
		// Only an overlay keeps the project's path, which is in Gemini's system text.
		if uncached, _ := modeltest.Uncached(server.Requests()); kind == "gemini" && strings.Contains(s.sh("detoks doctor | grep copies"), "  overlay") {
			assert.Less(t, slices.Max(uncached[1:]), uncached[0]/20, "a new file keeps the prefix")
		}
	})
}

func TestAgentsLeaveNothingInTheUsersListAfterAKill(t *testing.T) {
	eachAgent(t, func(t *testing.T, _ string, start starter) {
		begun := make(chan struct{}, 8)
		s, _ := start(`{id: a, type: create, text: Add}`, func(turn turn) modeltest.Reply {
			if len(turn.Results) > 0 {
				begun <- struct{}{}
				time.Sleep(time.Second)
			}
			return turn.calls(turn.write("a.txt"))
		})
		first := s.command("sh", "-c", "exec detoks run -f graph.yaml")
		require.NoError(t, first.Start())
		<-begun
		require.NoError(t, first.Process.Kill())
		require.Error(t, first.Wait())
		s.sh("detoks clean --keep 0 --yes")
		assert.Empty(t, s.sh("find $HOME -name '*.jsonl' -o -name opencode.db"))
	})
}

func TestAgentsMayOnlyReadInASharedReading(t *testing.T) {
	eachAgent(t, func(t *testing.T, kind string, start starter) {
		if kind != "claude" {
			t.Skip("only Claude Code's reading is given the tasks' sandbox")
		}
		s, server := start(`{id: a, type: create, text: Use notes.txt}, {id: b, type: create, text: Use notes.txt}, {id: c, type: create, text: Use notes.txt}`,
			func(turn turn) modeltest.Reply {
				if turn.task == "" {
					return turn.calls(turn.write("written.txt"), turn.Shell("touch touched.txt"))
				}
				return turn.calls(turn.write(turn.task + ".txt"))
			})
		s.write("notes.txt", strings.Repeat("A line that every task needs.\n", 400))
		s.sh("git commit -qam notes && detoks run --no-verify -f graph.yaml")
		assert.Contains(t, server.Requests()[0].Body, "only read what they share")
		assert.Equal(t, "?? a.txt\n?? b.txt\n?? c.txt\n", s.sh("git status --short"))
	})
}

var measures = flag.Bool("measure", false, "run TestAgentsBesideOneConversation, whose figures are in docs/benchmarks.md")

// The scripted model reads big.txt unless its text is in the conversation, and then writes one file for each step.
func TestAgentsBesideOneConversation(t *testing.T) {
	if !*measures {
		t.Skip("only with -measure")
	}
	eachAgent(t, func(t *testing.T, kind string, start starter) {
		for _, shape := range []struct {
			steps   int
			isChain bool
			delay   time.Duration
		}{{1, true, 0}, {6, true, 0}, {30, true, 0}, {6, false, 2 * time.Second}} {
			var tasks, words []string
			for n := range shape.steps {
				words = append(words, fmt.Sprintf("Write part %d of big.txt to part%[1]d.txt.", n))
				after := map[bool]string{true: fmt.Sprint(", depends_on: s", n-1)}[shape.isChain && n > 0]
				tasks = append(tasks, fmt.Sprintf("{id: s%d, type: create, text: %s%s}", n, words[n], after))
			}
			measure := func(run func(*sandbox)) figures {
				s, server := start(strings.Join(tasks, ","), func(turn turn) modeltest.Reply {
					time.Sleep(shape.delay)
					return partsScript(turn, shape.steps)
				})
				s.write("big.txt", "the-first-line\n"+strings.Repeat("A line of the text that every step needs to see.\n", 400))
				s.sh("mkdir -p $HOME/.cache/go-build && git add big.txt && git commit -qm big && echo Hello | " + alone[kind] + " >/dev/null 2>&1") // its first start sets things up
				before, began := len(server.Requests()), time.Now()
				run(s)
				took := time.Since(began)
				require.Len(t, strings.Fields(s.sh("ls part*.txt")), shape.steps)
				return figuresOf(server.Requests()[before:], took)
			}
			ours := measure(func(s *sandbox) { s.sh("detoks run --no-verify -j8 -f graph.yaml") })
			theirs := measure(func(s *sandbox) { s.sh("echo 'All steps: " + strings.Join(words, " ") + "' | " + alone[kind]) })
			fmt.Printf("%-8s %2d steps, chain %-5v  detoks %v  alone %v  uncached %.2fx  speed %.2fx\n",
				kind, shape.steps, shape.isChain, ours, theirs, float64(ours.uncached)/float64(theirs.uncached), theirs.took.Seconds()/ours.took.Seconds())
		}
	})
}

// alone starts each agent by itself, with the tools and the sandbox that detoks gives it.
var alone = map[string]string{
	"claude": "claude -p --model claude-sonnet-4-5 --permission-mode acceptEdits --permission-prompt-tool stdio --tools Read,Grep,Glob,Edit,Write,NotebookEdit,Bash,Skill,AskUserQuestion" +
		` --settings '{"sandbox": {"enabled": true, "allowUnsandboxedCommands": false}}'`,
	"codex":    `codex exec -m gpt-5.5 -s workspace-write -c 'approval_policy="never"' -c "sandbox_workspace_write.writable_roots=['$HOME/.cache/go-build', '$PWD', '$PWD/.git']"`,
	"gemini":   "gemini --skip-trust -m gemini-2.5-pro --approval-mode auto_edit --allowed-tools run_shell_command",
	"opencode": `OPENCODE_PERMISSION='{"*":"deny","read":"allow","grep":"allow","glob":"allow","skill":"allow","edit":"allow","bash":"allow"}' opencode run --title one -m mock/m`,
}

func partsScript(turn turn, steps int) modeltest.Reply {
	var parts []string
	switch {
	case strings.Contains(turn.Body, "All steps:"):
		for n := range steps {
			parts = append(parts, fmt.Sprint("part", n, ".txt"))
		}
	case turn.task != "":
		parts = []string{"part" + turn.task[1:] + ".txt"}
	case !strings.Contains(turn.Body, "only read what they share"):
		return modeltest.Reply{Text: "Hello"}
	}
	if !strings.Contains(turn.Body, "the-first-line") {
		return modeltest.Reply{Calls: []modeltest.Call{turn.Read(filepath.Join(turn.dir, "big.txt"))}}
	}
	written := len(slices.DeleteFunc(slices.Clone(turn.Results), func(result string) bool { return strings.Contains(result, "the-first-line") }))
	if written < len(parts) {
		return modeltest.Reply{Calls: []modeltest.Call{turn.write(parts[written])}}
	}
	return modeltest.Reply{Text: finished}
}

type figures struct {
	requests, sent, uncached int
	took                     time.Duration
}

func figuresOf(requests []modeltest.Request, took time.Duration) figures {
	each, sent := modeltest.Uncached(requests)
	f := figures{requests: len(requests), sent: sent, took: took}
	for _, bytes := range each {
		f.uncached += bytes
	}
	return f
}

func (f figures) String() string {
	return fmt.Sprintf("%2d requests, %4d KB sent, %5.1f KB uncached, %4.1f s", f.requests, f.sent/1000, float64(f.uncached)/1000, f.took.Seconds())
}
