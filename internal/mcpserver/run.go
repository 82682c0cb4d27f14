package mcpserver

import (
	"context"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/internal/view"
	"github.com/detoks/detoks/state"
)

// defaultWait is under 60 s, after which many clients give a call up, some of them whatever progress they hear of.
const defaultWait = 45

type runInput struct {
	input
	Runner string  `json:"runner,omitempty" jsonschema:"The runner for agent tasks"`
	Jobs   uint16  `json:"jobs,omitempty" jsonschema:"How many tasks may run at once"`
	Wait   *uint16 `json:"wait,omitempty" jsonschema:"How many seconds to wait for the run to end; 45 if left out. The run goes on afterwards"`
}

type statusInput struct {
	Run string `json:"run,omitempty" jsonschema:"A run's id; the latest if left out"`
}

type pageInput struct {
	statusInput
	Task string `json:"task,omitempty" jsonschema:"Only this task, or this fan-out with 20 of its items"`
	Skip uint32 `json:"skip,omitempty" jsonschema:"How many of the fan-out's items to pass over"`
	Wait uint16 `json:"wait,omitempty" jsonschema:"How many seconds to wait for the run to end first. 45 is within the usual time-outs"`
}

func run(ctx context.Context, c *call, in runInput) error {
	if in.Wait == nil {
		in.Wait = new(uint16(defaultWait))
	}
	waiting, cancel := context.WithTimeout(ctx, time.Duration(*in.Wait)*time.Second)
	defer cancel()
	process, err := detach(in, c.log)
	if err != nil {
		return err
	}
	id, err := process.awaitID(ctx)
	if err != nil {
		return err
	}
	c.processes.Store(id, process)
	outcome, err := c.await(waiting, id)
	if err != nil {
		return err
	}
	return view.WriteJSON(&c.out, outcome, c.Secrets, view.Briefly(outcome.Run))
}

func status(ctx context.Context, c *call, in pageInput) error {
	waiting, cancel := context.WithTimeout(ctx, time.Duration(in.Wait)*time.Second)
	defer cancel()
	var outcome *result.Outcome
	err := c.WithRun(in.Run, func(_ *state.Store, id string) (err error) {
		outcome, err = c.await(waiting, id)
		return err
	})
	if err != nil {
		return err
	}
	if in.Task == "" {
		return view.WriteJSON(&c.out, outcome, c.Secrets, view.Briefly(outcome.Run))
	}
	i, err := outcome.Run.Plan.Find(in.Task)
	if err != nil {
		return err
	}
	return view.WriteJSON(&c.out, outcome, c.Secrets, view.PageOf(outcome.Run, i, int(in.Skip)))
}

// await returns a run as it stands once it or ctx has ended.
func (c *call) await(ctx context.Context, id string) (*result.Outcome, error) {
	c.doing.Store("waiting for run " + id)
	if process, isOwn := c.processes.Load(id); isOwn {
		if err := process.(*detached).await(ctx, c.Notify); err != nil {
			return nil, err
		}
	}
	if err := c.Await(ctx, id); err != nil {
		return nil, err
	}
	outcome, err := c.Load(id)
	if err == nil && outcome.Run.Status == state.Running {
		c.Notify(fmt.Sprintf(`the run is still going, so do not start it again. To wait for it, call status with {"run": %q, "wait": %d}`, id, defaultWait))
	}
	return outcome, err
}

// sendProgress keeps a client that asks for progress from giving the call up. None is sent once stop has returned.
func (c *call) sendProgress(ctx context.Context, request *mcp.CallToolRequest) (stop func()) {
	token := request.Params.GetProgressToken()
	if token == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for seconds := 1.0; ; seconds++ {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Second):
			}
			doing, _ := c.doing.Load().(string)
			// If the client has gone, ctx ends too.
			_ = request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: seconds, Message: doing})
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}
