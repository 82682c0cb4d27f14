package main

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/detoks/detoks/internal/modeltest"
)

func TestAPILimitsEndAtRetryAfter(t *testing.T) {
	eachAPI(t, func(t *testing.T, start apiStarter) {
		var seen atomic.Int32
		s, _ := start("", func(modeltest.Request) modeltest.Reply {
			switch n := seen.Add(1); {
			case n == 1:
				return modeltest.Reply{Status: 429, Header: map[string]string{"Retry-After": "3600"}}
			case n <= 10: // more than the client itself repeats
				return modeltest.Reply{Status: 429, Header: map[string]string{"Retry-After": "0"}}
			}
			return modeltest.Reply{Text: finished}
		})
		run := s.detoks("run", "Explain a.txt")
		assert.Equal(t, 3, run.code)
		assert.Contains(t, run.progress, "resume --wait sleeps until then")
		run = s.detoks("resume", "--wait")
		assert.Equal(t, 0, run.code, run.progress)
		assert.Contains(t, run.progress, "sleeps until")
	})
}

func TestAPIFallbackKeepsKeysFromTheCheck(t *testing.T) {
	eachAPI(t, func(t *testing.T, start apiStarter) {
		s, _ := start("", func(r modeltest.Request) modeltest.Reply {
			if !strings.Contains(r.Body, "written by the fallback") {
				return modeltest.Reply{Calls: []modeltest.Call{call("write_file", "path", "b.txt", "content", "written by the fallback")}}
			}
			return modeltest.Reply{Text: finished}
		})
		s.write("../limited", "#!/bin/sh\ncat >/dev/null; echo 'usage limit' >&2; exit 1\n")
		s.write("detoks.yaml", strings.Replace(s.read("detoks.yaml"), "runners: {", "runners: {claude: {command: [../limited], fallback: api}, ", 1))
		s.write("graph.yaml", `tasks: [{id: a, type: create, text: x, runner: claude, check: 'test -z "$MODEL_PASS"'}]`)
		run := s.detoks("run", "-f", "graph.yaml")
		assert.Equal(t, 0, run.code, run.progress)
		assert.Contains(t, s.read("b.txt"), "written by the fallback")
	})
}
