package executor

import (
	"context"
	"errors"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// takeOrders takes in the answers and orders that have been recorded from elsewhere, and reports whether there were any.
func (x *Executor) takeOrders() bool {
	events, err := x.Journal.Poll()
	x.fail(err)
	for _, e := range events {
		if i, known := x.run.Plan.Index(e.Task); known && e.Decision != nil {
			x.engine.DecideIfCurrent(i, *e.Decision)
			x.grantAllowed()
		}
	}
	return len(events) > 0
}

// obeyOrders leaves the orders of a run that is stopping to its resume.
func (x *Executor) obeyOrders(ctx context.Context) {
	x.engine.scheduler.isUndoDue = false
	for n := 0; n < len(x.run.Orders) && x.tasks.Err() == nil; {
		order := x.run.Orders[n]
		obeyed := &state.Event{Kind: state.Obeyed, Order: &state.Order{ID: order.ID}}
		refusal := x.obey(ctx, order)
		if errors.Is(refusal, errTreeInUse) {
			n++ // a later order may stop the task that is in the way
			continue
		} else if refusal != nil {
			obeyed.Reason = refusal.Error()
		}
		x.record(obeyed)
	}
}

func (x *Executor) obey(ctx context.Context, order state.Order) error {
	if order.Add != nil {
		return x.extend(*order.Add, order.IsGated)
	}
	i, err := x.run.Plan.Find(order.Task)
	switch {
	case err != nil:
		return err
	case order.Stop:
		return x.engine.StopTask(i)
	case order.Undo:
		return x.undo(ctx, i)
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
	needsNoRunnerNow := func(i int) bool { return i < len(x.run.Tasks) || plan.Nodes[i].IsSpare }
	if err := assigned.Err(needsNoRunnerNow); err != nil && !extension.Tasks[0].Closing {
		return err
	}
	if err := x.engine.extendTo(plan, extension, assigned.Jobs(), isGated); err != nil {
		return err
	}
	x.Plan = assigned
	return nil
}
