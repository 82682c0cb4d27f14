package mcpserver

import (
	"context"
	"errors"
	"strings"

	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/internal/view"
)

type taskInput struct {
	statusInput
	Task string `json:"task" jsonschema:"The task's id"`
}

type stopInput struct {
	statusInput
	Task string `json:"task,omitempty" jsonschema:"The task's id"`
	All  bool   `json:"all,omitempty" jsonschema:"Interrupt the whole run, in place of one task"`
}

type tellInput struct {
	taskInput
	Text string `json:"text" jsonschema:"What its agent is told"`
}

type addInput struct {
	statusInput
	Request string   `json:"request" jsonschema:"What else to do"`
	After   []string `json:"after,omitempty" jsonschema:"The tasks that it waits for"`
}

func tell(ctx context.Context, c *call, in tellInput) error {
	return c.steer(ctx, in.Run, app.Wish{Task: in.Task, Tell: in.Text})
}

func stop(ctx context.Context, c *call, in stopInput) error {
	if in.All == (in.Task != "") {
		return errors.New(`give exactly one of "task" and "all"`)
	}
	if !in.All {
		return c.steer(ctx, in.Run, app.Wish{Task: in.Task, Stop: true})
	}
	id, err := c.Interrupt(in.Run)
	if err == nil {
		c.out.WriteString(view.RunStopped(id))
	}
	return err
}

func undo(_ context.Context, c *call, in taskInput) error {
	saved, err := c.UndoTask(in.Run, in.Task)
	if err == nil {
		c.out.WriteString(view.Undone(saved))
	}
	return err
}

func addWork(ctx context.Context, c *call, in addInput) error {
	if strings.TrimSpace(in.Request) == "" {
		return errors.New(`the "request" is empty`)
	}
	return c.steer(ctx, in.Run, app.Wish{Add: in.Request, After: in.After})
}

func (c *call) steer(ctx context.Context, runID string, wish app.Wish) error {
	wish.IsGated = true
	run, order, isObeyed, err := c.Steer(ctx, runID, wish)
	if err == nil {
		c.out.WriteString(view.Ordered(order, isObeyed, "ask the user to type detoks resume --run "+run.ID))
	}
	return err
}
