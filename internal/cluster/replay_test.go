package cluster

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

// replay runs the workflow on a recorded history, after change has had its way with the input.
func replay(t *testing.T, path string, change func(*ledger)) (recorded, replayed ledger, err error) {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	history, err := client.HistoryFromJSON(file, client.HistoryJSONOptions{})
	require.NoError(t, err)
	last := history.GetEvents()[len(history.GetEvents())-1].GetWorkflowExecutionCompletedEventAttributes()
	require.NoError(t, compressed().FromPayloads(last.GetResult(), &recorded))

	replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{DataConverter: compressed(), DisableDeadlockDetection: true})
	require.NoError(t, err)
	replayer.RegisterWorkflowWithOptions(func(ctx workflow.Context, l ledger) (ledger, error) {
		change(&l)
		l, err := runWorkflow(ctx, l)
		stored, _ := compressed().ToPayloads(l)
		assert.NoError(t, compressed().FromPayloads(stored, &replayed))
		return l, err
	}, workflow.RegisterOptions{Name: workflowName})
	err = replayer.ReplayWorkflowHistory(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), history)
	return recorded, replayed, err
}

// The histories are of runs that may be open when workers are upgraded. CONTRIBUTING.md says how to add one.
func TestRecordedHistoriesReplay(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.json")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		for range 20 { // so that a walk over a map would show
			recorded, replayed, err := replay(t, path, func(*ledger) {})
			require.NoError(t, err, path)
			for i, entry := range replayed.Entries {
				entry.LandedAfter = recorded.Entries[i].LandedAfter // it is newer than the histories, and decides nothing
				replayed.Entries[i] = entry
			}
			require.Equal(t, recorded, replayed, path)
		}
		_, _, err := replay(t, path, func(l *ledger) { l.Settings.Jobs = 1 })
		assert.ErrorContains(t, err, "TMPRL1100", "other decisions must be noticed")
	}
}
