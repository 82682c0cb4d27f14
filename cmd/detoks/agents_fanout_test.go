//go:build agents

package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/internal/modeltest"
)

func TestAgentsListItemsAndShareAttachments(t *testing.T) {
	eachAgent(t, func(t *testing.T, kind string, start starter) {
		s, server := start(`{id: find, type: explore, text: List the parts}, {id: found, type: create, text: "Add {item}", for_each: {lines: find}},
  {id: named, type: create, text: "Add {item}", for_each: {items: [x, y, z]}}`,
			func(turn turn) modeltest.Reply {
				switch turn.task {
				case "":
					return modeltest.Reply{Text: "OK"}
				case "find":
					return modeltest.Reply{Text: "- one\n- two\n" + `{"outcome": "done", "items": ["one"]}`}
				}
				return turn.calls(turn.write(turn.task + ".txt"))
			})
		s.write("../guide.txt", strings.Repeat("A rule that every item follows.\n", 200))
		run := s.detoks("run", "--no-verify", "-f", "graph.yaml", "--attach", "../guide.txt")
		require.Equal(t, "completed", run.Status, run.progress)
		assert.Equal(t, "?? found.1.txt\n?? named.1.txt\n?? named.2.txt\n?? named.3.txt\n", s.sh("git status --short"))
		assert.Equal(t, "find", run.task("found.1").Continues, kind)
		assert.Equal(t, "the shared reading", run.task("named.3").Continues, kind)
		for _, r := range server.Requests() {
			assert.LessOrEqual(t, strings.Count(r.Body, "A rule that every item follows."), 200, "the attachment is sent once")
		}
	})
}
