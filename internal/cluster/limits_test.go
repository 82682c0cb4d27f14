package cluster

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

func TestAWorkflowSleepsThroughAUsageLimit(t *testing.T) {
	plan, err := taskgraph.NewPlan(&taskgraph.Graph{Tasks: []taskgraph.Task{{ID: "a", Text: "x", Access: taskgraph.ReadAccess, Retries: 5}}})
	require.NoError(t, err)
	limited := func() *script { return &script{limited: 2, briefs: map[string][]string{}} }
	how := state.Settings{Jobs: 1, Wait: true}
	story := runAsWorkflow(t, plan, limited(), how)
	assert.Equal(t, "completed", story[1])
	assert.Equal(t, runLocally(t, plan, limited(), how), story)

	how.Limits.Time = taskgraph.Duration(time.Minute)
	s := limited()
	assert.Equal(t, "paused", runAsWorkflow(t, plan, s, how)[1])
	assert.Len(t, s.briefs["a"], 1)
}
