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

// heartbeatFor returns the time between heartbeats, each of which Temporal Cloud bills.
// Only a heartbeat's answer tells an attempt to stop, so the time has an upper bound.
func heartbeatFor(lostAfter time.Duration) time.Duration {
	return min(max(lostAfter/6, time.Second), 30*time.Second)
}

// A heartbeat has heartbeatPatience to be answered, and one that fails is sent again after heartbeatRetry.
const (
	heartbeatPatience = 5 * time.Second
	heartbeatRetry    = time.Second
)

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
		interval := heartbeatFor(info.HeartbeatTimeout)
		pause, heard, finished := interval, time.Now(), done
		for {
			select {
			case <-time.After(pause):
			case <-finished:
				finished = nil
			}
			sending, cancel := context.WithTimeout(context.WithoutCancel(ctx), min(info.HeartbeatTimeout/3, heartbeatPatience))
			err := server.RecordActivityHeartbeat(sending, info.TaskToken, spent.read())
			cancel()
			_, givenUp := errors.AsType[*serviceerror.NotFound](err)
			answered := err == nil || temporal.IsCanceledError(err)
			pause = heartbeatRetry
			if answered {
				pause, heard = interval, time.Now()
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
