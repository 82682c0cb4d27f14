package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/internal/modeltest"
)

const (
	smallWindow = 15_000
	// bigReads of big.txt are ten windows, as the server counts.
	bigSize  = 24_000
	bigReads = 10 * smallWindow * modeltest.BytesPerToken / bigSize
)

var readsInNotes = regexp.MustCompile(`I have read it (\d+) times`)

// readsForLong has the task "long" read big.txt, and know how far it has got only from its notes.
func readsForLong(r modeltest.Request) modeltest.Reply {
	ids, reads := tasksIn(r), len(r.Results)
	if found := readsInNotes.FindStringSubmatch(r.Body); found != nil {
		earlier, _ := strconv.Atoi(found[1])
		reads += earlier
	}
	switch {
	case strings.Contains(r.Body, "write notes"):
		return modeltest.Reply{Text: fmt.Sprintf("I have read it %d times.", reads)}
	case len(ids) > 0 && ids[len(ids)-1] == "long" && reads < bigReads:
		return modeltest.Reply{Calls: []modeltest.Call{call("read_file", "path", "big.txt")}}
	}
	return modeltest.Reply{Text: fmt.Sprintf("Read %d times.\n%s", reads, finished)}
}

func TestAPITaskOfTenWindows(t *testing.T) {
	eachAPI(t, func(t *testing.T, start apiStarter) {
		s, server := start(fmt.Sprint("context_window: ", smallWindow), readsForLong)
		server.Limit(modeltest.Limits{Window: smallWindow, Output: 8000})
		s.write("big.txt", strings.Repeat(strings.Repeat("x", 99)+"\n", bigSize/100))
		s.write("graph.yaml", `notes: [Mind the gap]
tasks:
  - {id: first, type: explore, text: Look}
  - {id: long, type: explore, text: Read it again and again, depends_on: first}
  - {id: left, type: explore, text: Say more, depends_on: [long, first]}
  - {id: right, type: explore, text: Say more, depends_on: long}`)
		run := s.detoks("run", "-f", "graph.yaml", "-j1")
		require.Equal(t, 0, run.code, run.progress)
		assert.Equal(t, "first", run.task("long").Continues)
		for _, id := range []string{"long", "left", "right"} {
			assert.Contains(t, run.task(id).Output, fmt.Sprintf("Read %d times", bigReads), id)
		}
		assert.NotContains(t, s.lastPrompt(run, "long"), "Mind the gap", "only the conversation before it was told")
		for _, r := range server.Requests()[1:] {
			for _, words := range []string{"Read it again and again", "Mind the gap", "Change no file.", "OUTCOME is"} {
				require.Contains(t, r.Body, words)
			}
		}
		assert.Equal(t, len(server.Requests())*(modeltest.InputTokens+modeltest.OutputTokens), run.Tokens, "notes are paid for")

		for steps := 2; steps <= 4; steps++ {
			before := len(server.Requests())
			assert.Equal(t, 3, s.detoks("run", "-f", "graph.yaml", "--max-steps", fmt.Sprint(steps)).code)
			assert.Len(t, server.Requests(), before+1+steps)
		}
	})
}

func TestAPIGoesOnAfterACutOff(t *testing.T) {
	eachAPI(t, func(t *testing.T, start apiStarter) {
		replies := []modeltest.Reply{
			{Calls: []modeltest.Call{call("write_file", "path", "half.txt", "content", "ha")}, IsCutOff: true},
			{Calls: []modeltest.Call{call("write_file", "path", "whole.txt", "content", "whole")}},
			{Text: "It is writ", IsCutOff: true},
			{Text: "ten.\n" + finished},
		}
		var seen atomic.Int32
		s, server := start("max_output_tokens: 777", func(modeltest.Request) modeltest.Reply { return replies[int(seen.Add(1)-1)%len(replies)] })
		s.write("../graph.yaml", `tasks: [{id: a, type: create, text: Add it}]`)
		run := s.detoks("run", "-f", "../graph.yaml")
		require.Equal(t, 0, run.code, run.progress)
		assert.Equal(t, "?? whole.txt\n", s.sh("git status --short"))
		assert.Contains(t, run.task("a").Output, "It is written.")
		last := server.Requests()[3]
		assert.Contains(t, last.Body, "It is writ")
		limit := `"max_tokens":777`
		if last.Protocol == modeltest.Responses {
			limit = `"max_output_tokens":777`
			assert.Contains(t, last.Body, `"store":false`)
		}
		assert.Contains(t, last.Body, limit)

		assert.Equal(t, 3, s.detoks("run", "-f", "../graph.yaml", "--max-steps", "1").code)
		assert.Len(t, server.Requests(), 5)
	})
}

func TestAnthropicIsAskedForTheModelsLimits(t *testing.T) {
	t.Parallel()
	var seen atomic.Int32
	server := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		if seen.Add(1) == 1 {
			return modeltest.Reply{Thinking: "Hmm.", IsCutOff: true}
		}
		return readsForLong(r)
	})
	server.Limit(modeltest.Limits{Window: 2 * smallWindow, Output: 20_000})
	s := newSandbox(t, map[string]string{
		"detoks.yaml": "runner: api\nrunners: {api: {kind: anthropic, base_url: " + server.URL + "}}",
		"graph.yaml":  "tasks: [{id: long, type: explore, text: Read}]", "big.txt": strings.Repeat("xxxxxxxxx\n", bigSize/10),
	})
	run := s.detoks("run", "-f", "graph.yaml")
	require.Equal(t, 0, run.code, run.progress)
	assert.Contains(t, server.Requests()[0].Body, `"max_tokens":16000`)
	assert.Contains(t, server.Requests()[1].Body, `"max_tokens":20000`)
}

func TestAPIPricesThinkingAndTheCache(t *testing.T) {
	eachAPI(t, func(t *testing.T, start apiStarter) {
		for price, written := range map[string]float64{"": 1250, ", cache_write: 2000": 2000} {
			s, _ := start("price: {input: 1000, output: 5000, cached: 100"+price+"}", func(modeltest.Request) modeltest.Reply {
				return modeltest.Reply{Text: finished, CacheRead: 50, CacheWrite: 40, ThinkingTokens: 980}
			})
			run := s.detoks("run", "Explain a.txt")
			require.Equal(t, 1100, run.Tokens, run.progress)
			assert.InDelta(t, (10*1000+50*100+40*written+1000*5000)/1e6, *run.Cost, 1e-9)
		}
	})
}

func TestAPIStartsAfreshInAnotherProtocol(t *testing.T) {
	t.Parallel()
	server := modeltest.Start(t, once(call("current_time")))
	config := "runner: api\nrunners: {api: {kind: openai, base_url: " + server.URL + ", protocol: %s}}"
	s := newSandbox(t, map[string]string{
		"detoks.yaml": fmt.Sprintf(config, "chat"),
		"graph.yaml":  "tasks: [{id: a, type: explore, text: Look}, {id: b, type: explore, text: More, depends_on: a, approval: true}]",
	})
	first := s.detoks("run", "-f", "graph.yaml")
	require.Equal(t, 3, first.code, first.progress)
	s.write("detoks.yaml", fmt.Sprintf(config, "responses"))
	run := s.detoks("resume", "--approve", "b")
	require.Equal(t, 0, run.code, run.progress)
	assert.Contains(t, run.progress, "a's conversation could not be continued")
}
