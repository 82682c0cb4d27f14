package cluster

import (
	"context"
	"time"

	"go.temporal.io/api/enums/v1"
)

// changes tells when a run is worth asking about. Temporal Cloud bills each query, and no wait for the history.
type changes chan struct{}

// changesOf watches a run until ctx ends. It reads the history from its start, and so misses nothing.
func (c *Client) changesOf(ctx context.Context, id string) changes {
	changed := make(changes, 1)
	go func() {
		for ctx.Err() == nil {
			events := c.temporal.GetWorkflowHistory(ctx, id, "", true, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
			for events.HasNext() {
				event, err := events.Next()
				if err != nil {
					break
				}
				// The workflow's code runs only in these tasks.
				if event.GetEventType() == enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
					changed.note()
				}
			}
			// The workflow has ended or handed over, or the server is away.
			changed.note()
			sleep(ctx, time.Second)
		}
	}()
	return changed
}

func (c changes) note() {
	select {
	case c <- struct{}{}:
	default:
	}
}

// await returns once there has been a change since the last call, ctx has ended, or giveUp fires.
func (c changes) await(ctx context.Context, giveUp <-chan time.Time) {
	select {
	case <-c:
	case <-giveUp:
	case <-ctx.Done():
	}
}

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}
