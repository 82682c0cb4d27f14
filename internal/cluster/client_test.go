package cluster

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/detoks/detoks/internal/result"
)

// pagedServer answers a listing with the page for its token.
type pagedServer struct {
	client.Client
	pages map[string]*workflowservice.ListWorkflowExecutionsResponse
}

func (s pagedServer) ListWorkflow(_ context.Context, r *workflowservice.ListWorkflowExecutionsRequest) (*workflowservice.ListWorkflowExecutionsResponse, error) {
	return s.pages[string(r.NextPageToken)], nil
}

func TestRunsReadsEveryPage(t *testing.T) {
	open := func(id string) []*workflowpb.WorkflowExecutionInfo {
		return []*workflowpb.WorkflowExecutionInfo{{Execution: &common.WorkflowExecution{WorkflowId: id}, Status: enums.WORKFLOW_EXECUTION_STATUS_RUNNING}}
	}
	c := &Client{temporal: pagedServer{pages: map[string]*workflowservice.ListWorkflowExecutionsResponse{
		"":      {Executions: open("a"), NextPageToken: []byte("empty")},
		"empty": {NextPageToken: []byte("last")},
		"last":  {Executions: open("b")},
	}}}
	runs, err := c.Runs(t.Context())
	require.NoError(t, err)
	assert.ElementsMatch(t, []result.ClusterRun{{ID: "a", Open: true}, {ID: "b", Open: true}}, runs)
}
