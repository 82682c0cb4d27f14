package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/internal/modeltest"
)

var taskInPrompt = regexp.MustCompile(`Your task \(([\w.]+),`)

// tasksIn lists the tasks that a conversation has been given.
func tasksIn(r modeltest.Request) (ids []string) {
	for _, match := range taskInPrompt.FindAllStringSubmatch(r.Body, -1) {
		ids = append(ids, match[1])
	}
	return ids
}

// writesItsFile has each task write a file of its own name, and a shared reading read a.txt.
func writesItsFile(r modeltest.Request) modeltest.Reply {
	ids := tasksIn(r)
	if ids == nil {
		return once(call("read_file", "path", "a.txt"))(r)
	}
	id := ids[len(ids)-1]
	if strings.HasPrefix(id, "look") {
		return modeltest.Reply{Text: "Found by " + id + "\n" + finished}
	}
	return once(call("write_file", "path", id+".txt", "content", strings.Join(ids, " ")))(r.Since("Your task ("))
}

// lastPrompt is what a task's latest attempt was told.
func (s *sandbox) lastPrompt(run runResult, id string) string {
	prompt, err := os.ReadFile(strings.TrimSuffix(run.task(id).Log, ".log") + ".prompt")
	require.NoError(s.t, err)
	return string(prompt)
}

func TestTasksContinueAndForkConversations(t *testing.T) {
	eachAPI(t, func(t *testing.T, start apiStarter) {
		s, server := start("", writesItsFile)
		s.write("graph.yaml", `notes: [Mind the gap]
tasks:
  - {id: look, type: explore, text: Look}
  - {id: between, run: echo from-the-command, depends_on: look}
  - {id: left, type: create, text: Add it, depends_on: between}
  - {id: more, type: create, text: Add it, depends_on: left}
  - {id: right, type: create, text: Add it, depends_on: between}
  - {id: both, type: create, text: Add it, depends_on: [right, more]}
  - {id: alone, type: create, text: Add it, depends_on: both, context: fresh}`)
		assert.Contains(t, s.sh("detoks inspect -f graph.yaml"), "conversation: continues the longest of more, right")
		run := s.detoks("run", "-f", "graph.yaml", "-j1", "--no-verify")
		require.Equal(t, 0, run.code, run.progress)
		assert.Equal(t, "look left more", s.read("more.txt"))
		assert.Equal(t, "look right", s.read("right.txt"), "a sibling forks")
		assert.Equal(t, "alone", s.read("alone.txt"))

		left := s.lastPrompt(run, "left")
		assert.Contains(t, left, "from-the-command")
		assert.NotContains(t, left, "Mind the gap", "it is told only what is new")
		other := map[string]string{"more": "right", "right": "more"}[run.task("both").Continues]
		assert.Contains(t, s.lastPrompt(run, "both"), "### "+other)
		assert.Regexp(t, `(?s)others have changed.*`+other+`\.txt`, s.lastPrompt(run, "both"))
		assert.Equal(t, len(server.Requests())*(modeltest.InputTokens+modeltest.OutputTokens), run.Tokens)

		uncached, _ := modeltest.Uncached(server.Requests())
		assert.Less(t, slices.Max(uncached[1:]), 1200, "the tools stay the same from a reader to an editor")
	})
}

func TestATaskGoesOnInItsOwnConversation(t *testing.T) {
	eachAPI(t, func(t *testing.T, start apiStarter) {
		s, _ := start("", func(r modeltest.Request) modeltest.Reply {
			turn := len(tasksIn(r))
			write := call("write_file", "path", string(rune('0'+turn))+".txt", "content", "x")
			if turn == 1 && len(r.Results) > 0 {
				return modeltest.Reply{Text: `{"outcome": "failed", "summary": "stuck"}`}
			}
			return once(write)(r.Since("Your task ("))
		})
		// A retry, a round, a budget and a hint each add one turn, on top of the work so far.
		s.write("graph.yaml", `tasks: [{id: a, type: create, text: Add it, retries: 1, check: cat 1.txt 2.txt 3.txt}]`)
		require.Equal(t, 3, s.detoks("run", "-f", "graph.yaml", "--max-tokens", "480").code)
		run := s.detoks("resume", "--max-tokens", "100000")
		require.Equal(t, 0, run.code, run.progress)
		run = s.detoks("resume", "--from", "a", "--hint", "once more")
		require.Equal(t, 0, run.code, run.progress)
		run = s.detoks("run", "--continue", "Add another")
		require.Equal(t, 0, run.code, run.progress)
		assert.Equal(t, "1.txt\n2.txt\n3.txt\n4.txt\n5.txt\n", s.sh("ls [0-9].txt"))

		conversations := filepath.Join(s.work, "home", "*", "detoks", "conversations", "*")
		s.sh("detoks clean --keep 0 --yes")
		left, _ := filepath.Glob(conversations)
		assert.Empty(t, left)
	})
}

func TestAStoppedTaskKeepsItsWork(t *testing.T) {
	eachAPI(t, func(t *testing.T, start apiStarter) {
		s, _ := start("", func(r modeltest.Request) modeltest.Reply {
			if len(tasksIn(r)) > 1 {
				return modeltest.Reply{Text: finished}
			}
			return modeltest.Reply{Calls: []modeltest.Call{call("write_file", "path", "b.txt", "content", "begun")}}
		})
		require.Equal(t, 3, s.detoks("run", "--max-steps", "2", "Add b.txt").code)
		require.Empty(t, s.read("b.txt"))
		run := s.detoks("resume")
		require.Equal(t, 0, run.code, run.progress)
		assert.Equal(t, "begun", s.read("b.txt"))
	})
}

func TestSharedMaterialIsReadOnce(t *testing.T) {
	eachAPI(t, func(t *testing.T, start apiStarter) {
		s, server := start("", writesItsFile)
		s.write("graph.yaml", `tasks: [{id: x, type: create, text: Port a.txt}, {id: y, type: create, text: "Test @a.txt"}, {id: z, type: create, text: Use a.txt here}]`)
		run := s.detoks("run", "-f", "graph.yaml", "--no-verify")
		require.Equal(t, 0, run.code, run.progress)
		require.Len(t, server.Requests(), 2+3*2)
		for _, r := range server.Requests()[1:] {
			assert.Equal(t, 1, strings.Count(r.Body, "alpha"))
		}
		assert.Equal(t, "y", s.read("y.txt"))
		assert.Equal(t, "the shared reading", run.task("z").Continues)
	})
}

func TestAConversationThatCannotGoOnFallsBackToText(t *testing.T) {
	for remark, between := range map[string]string{
		"is not on this machine":  "rm -r $HOME/.cache/detoks/conversations $HOME/Library/Caches/detoks/conversations; true",
		"could not be continued":  `find $HOME \( -name messages.json -o -name responses.json -o -name chat.json \) -exec cp /dev/null {} \;`,
		"has grown to 120 tokens": "true",
	} {
		t.Run(remark, func(t *testing.T) {
			eachAPI(t, func(t *testing.T, start apiStarter) {
				s, _ := start(map[bool]string{true: "context_window: 200"}[between == "true"], writesItsFile)
				s.write("between.sh", between)
				s.write("graph.yaml", `tasks: [{id: look, type: explore, text: Look}, {id: c, run: sh between.sh, depends_on: look}, {id: b, type: create, text: Add, depends_on: [look, c]}]`)
				run := s.detoks("run", "-f", "graph.yaml")
				require.Equal(t, 0, run.code, run.progress)
				assert.Equal(t, "b", s.read("b.txt"))
				assert.Contains(t, run.task("b").StartedAfresh, remark)
				assert.Contains(t, s.lastPrompt(run, "b"), "Found by look")
			})
		})
	}
}

func TestReviewersStartAfreshAndRevisersGoOn(t *testing.T) {
	eachAPI(t, func(t *testing.T, start apiStarter) {
		s, server := start("", func(r modeltest.Request) modeltest.Reply {
			switch isReview := strings.Contains(r.Body, "Review one piece"); {
			case isReview && strings.Contains(r.Body, "a a."):
				return modeltest.Reply{Text: `{"passed": true, "codes": [], "issues": []}`}
			case isReview:
				return modeltest.Reply{Text: `{"passed": false, "codes": ["MORE"], "issues": [{"code": "MORE", "detail": "more"}]}`}
			}
			return once(call("write_file", "path", "b.txt", "content", strings.Repeat("a ", len(tasksIn(r))-1)+"a."))(r.Since("Your task ("))
		})
		s.write("graph.yaml", `tasks: [{id: a, type: create, text: Add it, review: api}]`)
		run := s.detoks("run", "-f", "graph.yaml")
		require.Equal(t, 0, run.code, run.progress)
		assert.Equal(t, "a a.", s.read("b.txt"))
		for _, r := range server.Requests() {
			assert.False(t, strings.Contains(r.Body, "Review one piece") && len(tasksIn(r)) > 1)
		}
	})
}

func TestTasksGoOnFromThePlannersReading(t *testing.T) {
	eachAPI(t, func(t *testing.T, start apiStarter) {
		s, _ := start("", func(r modeltest.Request) modeltest.Reply {
			if len(tasksIn(r)) == 1 {
				return modeltest.Reply{Text: "```yaml\ntasks: [{id: x, type: create, text: Add x}, {id: y, type: create, text: Add y}]\n```\n" + finished}
			}
			return writesItsFile(r)
		})
		run := s.detoks("run", "--planner", "model", "--no-verify", "--yes", "add things")
		require.Equal(t, 0, run.code, run.progress)
		assert.Equal(t, "planner x planner y", s.read("x.txt")+" "+s.read("y.txt"))
	})
}

func TestWhatAConversationHasNotSeenIsTold(t *testing.T) {
	eachAPI(t, func(t *testing.T, start apiStarter) {
		s, _ := start("", writesItsFile)
		s.write("crash.log", "the-crash")
		s.write("graph.yaml", `tasks:
  - {id: look, type: explore, text: Look}
  - {id: build, run: "true", depends_on: look}
  - {id: look2, type: explore, text: Look}
  - {id: look3, type: explore, text: Look, depends_on: look2}
  - {id: fix, type: create, text: Add it, depends_on: [build, look3], check: "false", rounds: 0}`)
		run := s.detoks("run", "-f", "graph.yaml", "-j1", "--attach", "crash.log")
		require.Equal(t, "look3", run.task("fix").Continues, run.progress)
		assert.Contains(t, s.lastPrompt(run, "fix"), "Found by look\n", "from behind a command")

		require.Equal(t, 0, s.detoks("run", "--continue", "run `true`").code)
		run = s.detoks("run", "--continue", "Add a page")
		assert.Contains(t, run.task("t1").Continues, "fix of run")
		assert.Contains(t, s.lastPrompt(run, "t1"), "Its change to fix.txt did not land")

		s.write("fresh.yaml", "tasks: [{id: look, type: explore, text: Look, context: fresh}]")
		assert.Contains(t, s.lastPrompt(s.detoks("run", "--continue", "-f", "fresh.yaml"), "look"), "the-crash")
	})
}
