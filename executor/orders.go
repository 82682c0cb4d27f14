package executor

import (
	"errors"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// takeOrders acts on the answers and orders that have been recorded from elsewhere, and reports whether there were any.
func (x *Executor) takeOrders() bool {
	events, err := x.Journal.Poll()
	x.fail(err)
	for _, e := range events {
		if i, known := x.run.Plan.Index(e.Task); known && e.Decision != nil {
			x.engine.DecideIfCurrent(i, *e.Decision)
			x.grantAllowed()
		}
	}
	x.obeyOrders()
	return len(events) > 0
}

// obeyOrders leaves the orders of a run that is stopping to its resume.
func (x *Executor) obeyOrders() {
	for len(x.run.Orders) > 0 && x.tasks.Err() == nil {
		order := x.run.Orders[0]
		obeyed := &state.Event{Kind: state.Obeyed, Order: &state.Order{ID: order.ID}}
		if refusal := x.obey(order); refusal != nil {
			obeyed.Reason = refusal.Error()
		}
		x.record(obeyed)
	}
}

func (x *Executor) obey(order state.Order) error {
	if order.Add != nil {
		return x.extend(*order.Add, order.IsGated)
	}
	i, err := x.run.Plan.Find(order.Task)
	if err != nil {
		return err
	} else if order.Stop {
		return x.engine.StopTask(i)
	}
	return x.engine.Tell(i, order.Tell, order.IsGated)
}

func (x *Executor) extend(extension taskgraph.Extension, isGated bool) error {
	if x.Assign == nil {
		return errors.New("this run cannot be given more tasks")
	}
	plan, err := x.run.CheckExtension(extension)
	if err != nil {
		return err
	}
	assigned, err := x.Assign(plan)
	if err != nil {
		return err
	}
	if err := assigned.Err(func(i int) bool { return i < len(x.run.Tasks) || plan.Nodes[i].IsSpare }); err != nil && !extension.Tasks[0].Closing {
		return err
	}
	if err := x.engine.Extend(extension, assigned.Jobs(), isGated); err != nil {
		return err
	}
	x.Plan = assigned
	return nil
}
