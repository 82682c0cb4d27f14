//go:build agents

package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/internal/modeltest"
)

func TestAgentsCountThinking(t *testing.T) {
	eachAgent(t, func(t *testing.T, _ string, start starter) {
		s, _ := start(`{id: a, type: create, text: Add}`, func(turn turn) modeltest.Reply {
			reply := turn.calls(turn.write("a.txt"))
			reply.ThinkingTokens = 5000
			return reply
		})
		run := s.detoks("run", "-f", "graph.yaml")
		require.Equal(t, 0, run.code, run.progress)
		assert.Equal(t, 2*(modeltest.InputTokens+modeltest.OutputTokens+5000), run.Tokens)
	})
}
