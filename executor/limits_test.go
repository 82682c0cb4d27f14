package executor_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
)

func limitFor(wait time.Duration) executor.Ending {
	return executor.Ending{Verdict: executor.Limited, Reason: "limit", LimitEnd: &executor.LimitEnd{In: wait}}
}

func TestWaitsAreBounded(t *testing.T) {
	s := executor.NewScheduler(planOf(t, "{id: a, text: x}"), []executor.Job{{Runner: "one"}}, executor.Policy{Jobs: 1, Waits: true}, nil)
	for range 10 {
		require.Equal(t, executor.Start, s.Next()[0].Action)
		s.Ended(0, limitFor(time.Hour))
		rest := s.Next()[0]
		require.Equal(t, time.Hour, rest.Delay)
		require.False(t, s.Idle())
		s.Wake(rest.Node)
	}
	s.Next()
	s.Ended(0, limitFor(time.Hour))
	last := s.Next()[0]
	assert.Equal(t, state.ForRunner, last.Wait)
	assert.Contains(t, last.Reason, "after 10 waits")
	assert.True(t, s.Idle())
}

func TestATaskGoesToTheRunnerWhoseLimitEndsFirst(t *testing.T) {
	plan, jobs := planOf(t, "{id: a, text: x}"), []executor.Job{{Runner: "one", Fallback: &executor.Job{Runner: "two"}}}
	s := executor.NewScheduler(plan, jobs, executor.Policy{Jobs: 1, Waits: true}, nil)
	s.Next()
	s.Ended(0, limitFor(time.Hour))
	decisions := s.Next()
	rest := decisions[0]
	assert.Contains(t, decisions[2].Reason, "handed to two")
	s.Ended(0, limitFor(2*time.Hour))
	assert.Contains(t, s.Next()[1].Reason, "sleeps until")
	s.Wake(rest.Node)
	start := s.Next()[1]
	assert.Equal(t, executor.Start, start.Action)
	assert.Contains(t, start.Reason, "handed to one")
}

func TestAFailedLoginIsNotHandedOver(t *testing.T) {
	plan, job := planOf(t, "{id: a, text: x}, {id: b, text: x}"), executor.Job{Runner: "one", Fallback: &executor.Job{Runner: "two"}}
	s := executor.NewScheduler(plan, []executor.Job{job, job}, executor.Policy{Jobs: 1}, nil)
	s.Next()
	s.Report(0, executor.LockedOut, "log in")
	assert.Equal(t, []string{"a failed", "b waiting"}, describe(plan, s.Next()))
}
