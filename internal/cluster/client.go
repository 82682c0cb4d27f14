package cluster

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"

	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Client is a connection to the runs of one task queue.
type Client struct {
	app          *app.App
	temporal     client.Client
	queue, cache string
}

// compressed keeps the records of thousands of tasks, which are much alike, far under Temporal's 2 MB for one payload.
func compressed() converter.DataConverter {
	return converter.NewCodecDataConverter(converter.GetDefaultDataConverter(), converter.NewZlibCodec(converter.ZlibCodecOptions{}))
}

// Dial connects as Temporal's own tools do: by TEMPORAL_ADDRESS, TEMPORAL_API_KEY and the like, or by a profile.
func Dial(ctx context.Context, a *app.App, queue string) (*Client, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	options.DataConverter = compressed()
	options.Logger = log.NewStructuredLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})))
	connection, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("cannot reach Temporal at %s; set TEMPORAL_ADDRESS, or start one with: temporal server start-dev\n%w", cmp.Or(options.HostPort, client.DefaultHostPort), err)
	}
	return &Client{a, connection, queue, filepath.Join(cache, "detoks", "cluster")}, nil
}

// Close closes the connection.
func (c *Client) Close() { c.temporal.Close() }

// Limits that keep a run inside Temporal's own, on a payload and on pending activities.
const (
	mostNodes = 10_000
	mostJobs  = 1000
)

// Submit is as the command line's Cluster describes it.
func (c *Client) Submit(ctx context.Context, compiled app.Compiled, remote string, lostAfter time.Duration, session app.Session) (string, error) {
	plan, err := taskgraph.NewPlan(compiled.Graph)
	if err != nil {
		return "", err
	}
	if err := checkSize(plan); err != nil {
		return "", err
	}
	l := ledger{Shape: &taskgraph.Graph{Tasks: shapeOf(compiled.Graph.Tasks)}, LostAfter: lostAfter}
	opened, err := session.Opened(plan)
	if err != nil {
		return "", err
	} else if session.Yes || opened != nil {
		l.Orders = []order{{Open: opened, Yes: session.Yes}}
	}
	shipment, err := c.app.Ship(compiled, remote, session.Adjust)
	if err != nil {
		return "", err
	}
	l.Shipment, l.Head, l.Usage = *shipment, shipment.Start, *cmp.Or(shipment.Planning, &state.Usage{})
	l.Settings.Jobs = min(l.Settings.Jobs, mostJobs)
	return l.ID, c.begin(ctx, l)
}

func (c *Client) begin(ctx context.Context, l ledger) error {
	_, err := c.temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: l.ID, TaskQueue: c.queue, WorkflowExecutionErrorWhenAlreadyStarted: true}, workflowName, l)
	return err
}

// Runs is as the command line's Cluster describes it.
func (c *Client) Runs(ctx context.Context) (runs []result.ClusterRun, err error) {
	executions, err := c.executions(ctx)
	seen := map[string]bool{}
	slices.SortFunc(executions, func(a, b *workflowpb.WorkflowExecutionInfo) int {
		return b.GetStartTime().AsTime().Compare(a.GetStartTime().AsTime())
	})
	for _, execution := range executions {
		if id := execution.GetExecution().GetWorkflowId(); !seen[id] {
			seen[id], runs = true, append(runs, result.ClusterRun{ID: id, Open: execution.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING})
		}
	}
	return runs, err
}

// executions lists the queue's workflows. Only a missing token marks the last page: any may be short.
func (c *Client) executions(ctx context.Context) (all []*workflowpb.WorkflowExecutionInfo, err error) {
	request := &workflowservice.ListWorkflowExecutionsRequest{
		Query: fmt.Sprintf("WorkflowType = %q AND TaskQueue = %q AND ExecutionStatus != 'ContinuedAsNew'", workflowName, c.queue), PageSize: 1000,
	}
	for {
		page, err := c.temporal.ListWorkflow(ctx, request)
		if err != nil {
			return nil, err
		}
		all, request.NextPageToken = append(all, page.GetExecutions()...), page.GetNextPageToken()
		if len(request.NextPageToken) == 0 {
			return all, nil
		}
	}
}

// Find is as the command line's Cluster describes it. "" is the queue's latest run; with sole, only if no other is open.
func (c *Client) Find(ctx context.Context, id string, sole bool) (string, error) {
	if _, err := c.temporal.DescribeWorkflow(ctx, cmp.Or(id, "-"), ""); err == nil {
		return id, nil
	}
	runs, err := c.Runs(ctx)
	if err != nil {
		return "", err
	}
	runs = slices.DeleteFunc(runs, func(run result.ClusterRun) bool {
		return !strings.HasPrefix(run.ID, id) && !strings.HasSuffix(run.ID, id)
	})
	if len(runs) == 0 {
		return "", fmt.Errorf("the queue %s has no %s", c.queue, strings.TrimSpace("run "+id))
	}
	if other := slices.IndexFunc(runs[1:], func(run result.ClusterRun) bool { return run.Open }); sole && other >= 0 {
		return "", fmt.Errorf("the latest run is %s, but %s is open too, and may be someone else's; name yours with --run", runs[0].ID, runs[1+other].ID)
	}
	return runs[0].ID, nil
}

// closed returns the ledger of a run that has ended, which takes no worker, or nil.
func (c *Client) closed(ctx context.Context, id string) (*ledger, error) {
	described, err := c.temporal.DescribeWorkflow(ctx, id, "")
	if err != nil || described.Status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING || described.Status == enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW {
		return nil, err
	}
	var l ledger
	if err := c.temporal.GetWorkflow(ctx, id, "").Get(ctx, &l); err != nil {
		return nil, fmt.Errorf("run %s was ended from outside detoks: %w", id, errors.Join(errEnded, err))
	}
	return &l, nil
}

var errEnded = errors.New("its work stays on the remote, under refs/detoks/")

func (c *Client) report(ctx context.Context, id string, since int) (r report, err error) {
	if l, err := c.closed(ctx, id); l != nil || err != nil {
		return cmp.Or(l, &ledger{}).report, err
	}
	const patience = 20 * time.Second
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	answer, err := c.temporal.QueryWorkflow(asking, id, "", reportQuery, since)
	// The server has just answered, and words this failure in several ways.
	if _, away := errors.AsType[*serviceerror.Unavailable](err); err != nil && !away && ctx.Err() == nil {
		return r, fmt.Errorf("no worker answers for run %s; start one with: detoks-cluster worker --queue %s", id, c.queue)
	} else if err != nil {
		return r, err
	}
	return r, answer.Get(&r)
}

func checkSize(plan *taskgraph.Plan) error {
	if len(plan.Nodes) > mostNodes {
		return fmt.Errorf("the graph has %d tasks, review steps included; the limit on a cluster is 10,000", len(plan.Nodes))
	}
	return nil
}

// Cancel is as the command line's Cluster describes it.
func (c *Client) Cancel(ctx context.Context, id string) error {
	if l, err := c.closed(ctx, id); l != nil || err != nil {
		return cmp.Or(err, fmt.Errorf("run %s has ended", id))
	}
	return c.temporal.CancelWorkflow(ctx, id, "")
}

// Resume is as the command line's Cluster describes it.
func (c *Client) Resume(ctx context.Context, id string, session app.Session) error {
	v := c.viewOf(id)
	if _, err := v.refresh(ctx); err != nil {
		return err
	}
	how := v.run.Settings
	session.Adjust(&how)
	if how.Runner != v.run.Settings.Runner || how.Optional != v.run.Settings.Optional {
		return errors.New("a run on a cluster keeps its --runner and --optional")
	}
	how.Jobs = min(how.Jobs, mostJobs)
	opened, err := session.Opened(v.run.Plan)
	if err != nil {
		return err
	}
	return c.send(ctx, id, order{Resume: &how, Open: opened, Yes: session.Yes})
}

func openRemote(cache string, s *app.Shipment) (*workspace.Remote, error) {
	return workspace.OpenRemote(s.Remote, s.ID, filepath.Join(cache, fmt.Sprintf("%.8x.git", sha256.Sum256([]byte(s.Remote)))), os.Environ())
}

func fetchPlan(remote *workspace.Remote, s *app.Shipment) (*taskgraph.Plan, error) {
	text, err := remote.Read(s.GraphCommit, app.GraphFile)
	if err != nil {
		return nil, err
	}
	file, err := taskgraph.Read(app.GraphFile, text)
	if err != nil {
		return nil, err
	}
	return taskgraph.NewPlan(file.Graph)
}
