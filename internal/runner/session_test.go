package runner

import (
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// newSession returns a session, and whether its program may be stopped by now.
func newSession() (*session, *atomic.Bool) {
	a := &executor.Attempt{Brief: executor.Brief{Task: &taskgraph.Task{}}, Host: executor.Host{Log: io.Discard, Spend: func(state.Usage) {}}}
	var released atomic.Bool
	return &session{attempt: a, conversation: &conversation{}, release: func() { released.Store(true) }}, &released
}

func TestOpenCodeMayGoOnAfterItHasStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, released := newSession()
		const stop = `{"type":"step_finish","part":{"reason":"stop"}}`
		readOpenCode(s, []byte(stop))
		time.Sleep(time.Minute)
		readOpenCode(s, []byte(`{"type":"step_start"}`))
		time.Sleep(time.Hour)
		assert.False(t, released.Load())
		readOpenCode(s, []byte(stop))
		time.Sleep(time.Hour)
		assert.True(t, released.Load())
	})
}
