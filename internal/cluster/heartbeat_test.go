package cluster

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
)

// absentServer is a Temporal server that is down until some time.
type absentServer struct {
	client.Client
	until time.Time
}

func (s absentServer) RecordActivityHeartbeat(context.Context, []byte, ...any) error {
	if time.Now().Before(s.until) {
		return serviceerror.NewUnavailable("down")
	}
	return nil
}

func TestAResultWaitsForTheServer(t *testing.T) {
	for _, c := range []struct {
		outage, waited time.Duration
		isStopped      bool
	}{{0, 0, false}, {40 * time.Second, 40 * time.Second, false}, {time.Hour, time.Minute + heartbeatRetry, true}} {
		synctest.Test(t, func(t *testing.T) {
			began, isStopped := time.Now(), false
			end := beat(t.Context(), absentServer{until: began.Add(c.outage)}, activity.Info{HeartbeatTimeout: time.Minute}, &meter{}, func() { isStopped = true })
			end()
			assert.Equal(t, c.waited, time.Since(began))
			assert.Equal(t, c.isStopped, isStopped)
		})
	}
}

// countingServer notes when each heartbeat comes.
type countingServer struct {
	client.Client
	times []time.Time
}

func (s *countingServer) RecordActivityHeartbeat(context.Context, []byte, ...any) error {
	s.times = append(s.times, time.Now())
	return nil
}

func TestHeartbeatsFollowLostAfter(t *testing.T) {
	for lostAfter, inAMinute := range map[time.Duration]int{3 * time.Second: 60, time.Minute: 6, time.Hour: 2} {
		synctest.Test(t, func(t *testing.T) {
			server := &countingServer{}
			end := beat(t.Context(), server, activity.Info{HeartbeatTimeout: lostAfter}, &meter{}, func() {})
			time.Sleep(time.Minute + time.Millisecond)
			end()
			assert.Len(t, server.times, inAMinute+1, "one more is sent at the end")
		})
	}
}
