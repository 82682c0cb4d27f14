package main

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/internal/modeltest"
)

const (
	dummyKey = "dummy-key-for-the-scripted-server"
	finished = "Done.\n" + `{"outcome": "done", "summary": "done"}`
)

type apiStarter = func(settings string, script func(modeltest.Request) modeltest.Reply) (*sandbox, *modeltest.Server)

func eachAPI(t *testing.T, test func(t *testing.T, start apiStarter)) {
	t.Parallel()
	for name, kind := range map[string]string{"anthropic": "anthropic", "chat": "openai, model: gemini-example", "responses": "openai, protocol: responses, model: gpt-5.6"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, func(settings string, script func(modeltest.Request) modeltest.Reply) (*sandbox, *modeltest.Server) {
				// Every reply thinks, so that the server checks what comes back of it.
				server := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
					reply := script(r)
					reply.Thinking = "Hmm."
					return reply
				})
				s := newSandbox(t, map[string]string{
					"a.txt": "alpha\n", "check.sh": "#!/bin/sh\necho key=$MODEL_PASS$ANTHROPIC_AUTH_TOKEN. $DB_PASSWORD\n",
					"detoks.yaml": fmt.Sprintf("runner: api\ncommands: {test: ./check.sh}\nrunners: {api: {kind: %s, base_url: %s/v1, api_key_env: MODEL_PASS, %s}}", kind, server.URL, settings),
				})
				s.env = append(s.env, "MODEL_PASS="+dummyKey, "ANTHROPIC_AUTH_TOKEN=not-for-this-host", "DB_PASSWORD=not-for-the-model")
				return s, server
			})
		})
	}
}

func call(name string, pairs ...string) modeltest.Call {
	arguments := modeltest.Object{}
	for n := 0; n < len(pairs); n += 2 {
		arguments[pairs[n]] = pairs[n+1]
	}
	return modeltest.Call{Name: name, Arguments: arguments}
}

// once makes all the calls in its first reply, and then claims success.
func once(calls ...modeltest.Call) func(modeltest.Request) modeltest.Reply {
	return func(r modeltest.Request) modeltest.Reply {
		if len(r.Results) == 0 {
			return modeltest.Reply{Calls: calls}
		}
		return modeltest.Reply{Text: finished}
	}
}

func TestAPIEdits(t *testing.T) {
	eachAPI(t, func(t *testing.T, start apiStarter) {
		s, server := start("price: {input: 1000, output: 5000}", once(
			call("read_file", "path", "a.txt"), call("calculator", "expression", "0.1+0.2"), call("nonesuch"), call("read_file", "name", "x"),
			call("edit_file", "path", "a.txt", "old", "alpha", "new", "beta"), call("read_file", "path", "a.txt"),
			call("run_command", "command", "./check.sh"), call("run_command", "command", "./check.sh; touch $WORK/ran"),
		))
		run := s.detoks("run", "Fix a.txt")
		require.Equal(t, 3, run.code, run.progress)
		assert.Contains(t, run.progress, "$ ./check.sh; touch $WORK/ran")
		s.sh("detoks reject t1")
		run = s.detoks("resume")
		require.Equal(t, 0, run.code, run.progress)
		assert.Equal(t, "beta\n", s.read("a.txt"))
		assert.NoFileExists(t, s.work+"/ran")
		assert.Equal(t, 240, run.Tokens)
		assert.InDelta(t, 0.4, *run.Cost, 1e-9)

		last := server.Requests()[1]
		for n, want := range []string{"alpha", "0.3", "no tool", "bad arguments", "Edited", "beta", "key=. [secret:DB_PASSWORD]", "waits for the user"} {
			assert.Contains(t, last.Results[n], want)
			failed := strings.Contains(last.Results[n], `"is_error":true`) || strings.Contains(last.Results[n], "Error: ")
			assert.Equal(t, n == 2 || n == 3 || n == 7, failed, want)
		}
		assert.Contains(t, last.Header.Get("X-Api-Key")+last.Header.Get("Authorization"), dummyKey)
		assert.NotContains(t, fmt.Sprint(last.Header), "not-for-this-host")
		if last.Protocol == modeltest.Anthropic {
			assert.Equal(t, 3, strings.Count(last.Body, `"role":"user"`), "the prompt, all results in one turn, and the refusal")
			assert.Contains(t, last.Body, `"cache_control"`)
		}

		s.sh("git checkout -q a.txt")
		require.Equal(t, 0, s.detoks("run", "--approve", "t1", "Fix a.txt").code)
		assert.FileExists(t, s.work+"/ran")
	})
}

func TestAPIChecksAreConfined(t *testing.T) {
	eachAPI(t, func(t *testing.T, start apiStarter) {
		s, server := start("", once(call("run_command", "command", "rm -rf dist a.txt"), call("run_command", "command", "rm -rf dist")))
		s.write("graph.yaml", `tasks: [{id: a, type: validate, text: Check it, check: 'rm -rf dist && test -z "$MODEL_PASS"'}]`)
		run := s.detoks("run", "-f", "graph.yaml")
		assert.Equal(t, 0, run.code, run.progress)
		assert.Contains(t, server.Requests()[1].Results[0], "not approved")
		assert.Equal(t, "alpha\n", s.read("a.txt"))
	})
}

func TestAPIReadersCannotWrite(t *testing.T) {
	eachAPI(t, func(t *testing.T, start apiStarter) {
		s, server := start("", once(call("write_file", "path", "b.txt", "content", "x"), call("run_command", "command", "touch b.txt")))
		for _, request := range []string{"Explain a.txt", "Verify that a.txt is sorted"} {
			run := s.detoks("run", "--yes", request)
			require.Equal(t, 3, run.code, run.progress)
			assert.Contains(t, run.Tasks[0].Reason, "tried to edit")
			assert.Nil(t, run.Cost, "with no price, cost is unknown")
			results := server.Requests()[len(server.Requests())-1].Results
			assert.Contains(t, results[0], "may not change files")
			assert.Contains(t, results[1], "not approved")
		}
		assert.Empty(t, s.sh("git status --short"))
	})
}

func TestAPIBudgets(t *testing.T) {
	eachAPI(t, func(t *testing.T, start apiStarter) {
		s, server := start("price: {input: 1000}", func(modeltest.Request) modeltest.Reply {
			return modeltest.Reply{Calls: []modeltest.Call{call("current_time")}}
		})
		for flags, requests := range map[string]int{"--max-steps 3": 3, "": 50, "--max-tokens 240": 2, "--max-cost 0.35": 4} {
			before := len(server.Requests())
			run := s.detoks(append(strings.Fields("run "+flags), "Explain a.txt")...)
			assert.Equal(t, 3, run.code, run.progress)
			assert.Contains(t, run.Reason, cmp.Or(flags, "--max-steps 50"))
			assert.Len(t, server.Requests(), before+requests, flags)
		}
	})
}

func TestAPIFailures(t *testing.T) {
	eachAPI(t, func(t *testing.T, start apiStarter) {
		elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
		defer elsewhere.Close()
		now := map[string]string{"Retry-After": "0"}
		for name, c := range map[string]struct {
			reply          modeltest.Reply
			times          int32
			code, requests int
			want           string
		}{
			"429 and then an answer": {modeltest.Reply{Status: 429, Header: map[string]string{"Retry-After": "1"}}, 1, 0, 2, "retrying in 1s after 429"},
			"500 for ever":           {modeltest.Reply{Status: 500, Header: now}, 99, 1, 9, "HTTP 500"},
			"429 for ever":           {modeltest.Reply{Status: 429, Header: now}, 99, 3, 9, "usage limit"},
			"429 for an hour":        {modeltest.Reply{Status: 429, Header: map[string]string{"Retry-After": "3600"}}, 99, 3, 1, "usage limit"},
			"401":                    {modeltest.Reply{Status: 401, Text: "bad key " + dummyKey}, 99, 1, 1, "check MODEL_PASS"},
			"a redirect":             {modeltest.Reply{Status: 307, Header: map[string]string{"Location": elsewhere.URL}}, 99, 1, 1, "another host"},
			"408":                    {modeltest.Reply{Status: 408, Header: now}, 1, 0, 2, "after 408"},
			"409":                    {modeltest.Reply{Status: 409, Header: now}, 1, 0, 2, "after 409"},
			"529 for a while":        {modeltest.Reply{Status: 529, Header: now}, 8, 0, 9, "after 529"},
			"told not to retry":      {modeltest.Reply{Status: 500, Header: map[string]string{"X-Should-Retry": "false"}}, 99, 1, 1, "HTTP 500"},
			"half a body":            {modeltest.Reply{IsBroken: true}, 1, 0, 2, "after a broken connection"},
			"an error in a 200":      {modeltest.Reply{Status: 200, Text: "the upstream is down"}, 99, 1, 1, "the upstream is down"},
			"cut off while thinking": {modeltest.Reply{IsCutOff: true}, 3, 0, 4, "was cut off"},
			"cut off for ever":       {modeltest.Reply{IsCutOff: true}, 99, 1, 4, "max_output_tokens"},
			"refused":                {modeltest.Reply{Text: finished, IsRefusal: true}, 99, 1, 1, "is a refusal"},
		} {
			var seen atomic.Int32
			s, server := start("", func(modeltest.Request) modeltest.Reply {
				if seen.Add(1) > c.times {
					return modeltest.Reply{Text: finished}
				}
				return c.reply
			})
			run := s.detoks("run", "Explain a.txt")
			assert.Equal(t, c.code, run.code, name)
			assert.Len(t, server.Requests(), c.requests, name)
			assert.Contains(t, run.progress, c.want, name)
			assert.NotContains(t, run.progress, dummyKey, name)
		}
	})
}

func TestAPIPlans(t *testing.T) {
	eachAPI(t, func(t *testing.T, start apiStarter) {
		s, _ := start("", func(r modeltest.Request) modeltest.Reply {
			if !strings.Contains(r.Body, "needs unknown task") {
				return modeltest.Reply{Text: "tasks: [{id: a, text: x, depends_on: b}]"}
			}
			return modeltest.Reply{Text: "Here:\n```yaml\ntasks: [{id: a, run: touch made}]\n```\n" + finished}
		})
		run := s.detoks("run", "--planner", "model", "OAuth ログインを追加")
		require.Equal(t, []string{"waiting"}, run.statuses(), run.progress)
		assert.Equal(t, 240, run.Tokens, "planning counts against the run")
	})
}
