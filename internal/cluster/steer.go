package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"

	"github.com/detoks/detoks/state"
)

// Decide is as the command line's Cluster describes it.
func (c *Client) Decide(ctx context.Context, id string, node int, command string, approved bool) error {
	return c.temporal.SignalWorkflow(ctx, id, "", orderSignal, order{Node: node, Command: command, Approved: approved})
}

// Steer is as the command line's Cluster describes it.
func (c *Client) Steer(ctx context.Context, id string, wanted state.Order) error {
	v := c.viewOf(id)
	if _, err := v.refresh(ctx); err != nil {
		return err
	}
	o, err := v.orderFor(wanted)
	if err != nil {
		return err
	}
	if err := c.send(ctx, id, o); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changed := c.changesOf(ctx, id)
	for {
		changed.await(ctx, nil)
		if _, err := v.refresh(ctx); err != nil {
			return err
		}
		switch refusal, isAnswered := v.last.Obeyed[o.ID]; {
		case refusal != "":
			return errors.New(refusal)
		case isAnswered:
			return nil
		case v.last.Problem != "":
			return errors.New(v.last.Problem)
		}
	}
}

func (v *view) orderFor(wanted state.Order) (o order, err error) {
	o = order{ID: rand.Text()[:10], Tell: wanted.Tell, Stop: wanted.Stop}
	if wanted.Add == nil {
		o.Node, err = v.run.Plan.Find(wanted.Task)
		return o, err
	}
	plan, err := v.run.CheckExtension(*wanted.Add)
	if err != nil {
		return o, err
	} else if err := checkSize(plan); err != nil {
		return o, err
	}
	text, err := json.Marshal(wanted.Add)
	if err == nil {
		o.Extension, err = v.remote.Share(extensionFile, string(text))
	}
	return o, err
}

// send gives a run an order. The tasks of a run that has ended go to a new workflow of the same id.
func (c *Client) send(ctx context.Context, id string, o order) error {
	l, err := c.closed(ctx, id)
	if err != nil {
		return err
	} else if l == nil {
		return c.temporal.SignalWorkflow(ctx, id, "", orderSignal, o)
	}
	l.Orders, l.Problem = []order{o}, ""
	return c.begin(ctx, *l)
}
