package cluster

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/detoks/detoks/state"
)

// heartbeat is also how soon an attempt hears that its run was cancelled.
const heartbeat = time.Second

// meter is what an attempt has spent, which its heartbeats carry.
type meter struct {
	sync.Mutex
	state.Usage
}

func (m *meter) add(usage state.Usage) {
	m.Lock()
	defer m.Unlock()
	m.Add(usage)
}

func (m *meter) read() state.Usage {
	m.Lock()
	defer m.Unlock()
	return m.Usage
}

// beat sends an activity's heartbeats, and calls stop once its work is no longer wanted. Temporal's own
// RecordHeartbeat gives up at the first that fails, which would throw away paid work whenever the server restarts.
// The returned function ends the beats, at a moment when the server is there to take the result.
func beat(ctx context.Context, server client.Client, info activity.Info, spent *meter, stop func()) (end func()) {
	done, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		ticks, heard, finished := time.Tick(heartbeat), time.Now(), done
		for {
			select {
			case <-ticks:
			case <-finished:
				finished = nil
			}
			sending, cancel := context.WithTimeout(context.WithoutCancel(ctx), min(info.HeartbeatTimeout/3, 5*heartbeat))
			err := server.RecordActivityHeartbeat(sending, info.TaskToken, spent.read())
			cancel()
			_, givenUp := errors.AsType[*serviceerror.NotFound](err)
			answered := err == nil || temporal.IsCanceledError(err)
			if answered {
				heard = time.Now()
			}
			givenUp = givenUp || time.Since(heard) > info.HeartbeatTimeout
			if givenUp || temporal.IsCanceledError(err) {
				stop()
			}
			if givenUp || answered && finished == nil {
				return
			}
		}
	}()
	return func() {
		close(done)
		<-ended
	}
}
