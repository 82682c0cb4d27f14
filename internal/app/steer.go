package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/detoks/detoks/compiler"
	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Wish is what a user wants of a run: to Tell a Task something, to Stop it, or to Add a request.
type Wish struct {
	Task, Tell string
	Stop       bool
	Add        string
	// After names the tasks that the added ones wait for, and Before those that wait for them.
	After, Before []string
	// IsGated is set if a program makes the wish, and not a person.
	IsGated bool
}

// Steer records a wish. isObeyed is false if the run is not going, and so will act on it when it is resumed.
func (a *App) Steer(ctx context.Context, runID string, wish Wish) (run *state.Run, order state.Order, isObeyed bool, err error) {
	err = a.WithRun(runID, func(store *state.Store, id string) error {
		run, err = store.Load(id)
		if err != nil {
			return err
		}
		order, err = a.OrderFor(run, wish)
		if err != nil {
			return err
		}
		const patience = 10 * time.Second
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		isObeyed, err = store.Order(ctx, id, order)
		return err
	})
	return run, order, isObeyed, err
}

// longestMessage is as much as the results that a task is given.
const longestMessage = executor.DefaultContextBudget

// OrderFor returns the order for a wish, or why the run cannot have it.
func (a *App) OrderFor(run *state.Run, wish Wish) (order state.Order, err error) {
	order = state.Order{Task: wish.Task, Tell: strings.TrimSpace(wish.Tell), Stop: wish.Stop, IsGated: wish.IsGated}
	if text := wish.Tell + wish.Add; a.Secrets.KeyIn(text) != "" || state.HideShapes(text) != text {
		return order, errors.New("that holds a key or a password, which is never stored; name a file or a variable that has it")
	}
	coming, err := withOrderedTasks(run)
	if err != nil {
		return order, err
	}
	if wish.Add != "" {
		order.Add, err = a.extensionFor(coming, wish)
		return order, err
	}
	i, err := coming.Plan.Find(wish.Task)
	if err != nil {
		return order, err
	}
	status := statusOf(coming, i)
	isOver := status == state.Completed || status == state.Unneeded
	switch {
	case wish.Stop && status == state.Failed:
		return order, fmt.Errorf("%s has failed, so there is nothing to stop", wish.Task)
	case wish.Stop && (isOver || status == state.Skipped):
		return order, fmt.Errorf("%s is %s, so there is nothing to stop", wish.Task, status)
	case wish.Stop:
		return order, nil
	case order.Tell == "":
		return order, errors.New("the message is empty; say what to tell " + wish.Task)
	case len(order.Tell) > longestMessage:
		return order, fmt.Errorf("the message is over the limit of %d KiB; put it in a file, and name that", longestMessage>>10)
	case isOver:
		return order, executor.TooLate(wish.Task, status)
	}
	return order, executor.CanBeTold(coming.Plan, i)
}

// statusOf is the status of the task of which node i is a step. One that is skipped for a step or an item of its own has failed.
func statusOf(run *state.Run, i int) state.Status {
	last := run.Plan.Nodes[i].Group.Last
	blocker, isBlocked := run.Plan.Index(run.Tasks[last].BlockedBy)
	if isBlocked && slices.Contains(run.Plan.Parts(last), blocker) {
		return state.Failed
	}
	return run.Tasks[last].Status
}

// withOrderedTasks returns the run as it will be once it has the tasks that it has been ordered to add.
func withOrderedTasks(run *state.Run) (*state.Run, error) {
	coming := *run
	coming.Extensions = slices.Clone(run.Extensions)
	for _, order := range run.Orders {
		if order.Add == nil {
			continue
		}
		if err := coming.Apply(&state.Event{Kind: state.Extended, Extension: order.Add}); err != nil {
			return nil, err
		}
	}
	return &coming, nil
}

func (a *App) extensionFor(run *state.Run, wish Wish) (*taskgraph.Extension, error) {
	for _, id := range slices.Concat(wish.After, wish.Before) {
		if _, err := run.Plan.Find(id); err != nil {
			return nil, err
		}
	}
	for _, id := range wish.Before {
		if i, _ := run.Plan.Index(id); run.Plan.FanOutOf(i) != nil {
			return nil, fmt.Errorf("%s is a fan-out or a part of one, and cannot be made to wait for new tasks", id)
		}
	}
	compiled, err := a.compileRequest(wish.Add, compiler.Each{})
	if err != nil {
		return nil, err
	}
	goals, err := checkItems(fanOutsOf(compiled.Graph), taskgraph.Goals{Check: run.Settings.Goals.Check, Rounds: run.Settings.Goals.Rounds})
	if err != nil {
		return nil, err
	}
	// The run's own --until may pass before the new work lands, unless that comes before a task which it waits for.
	mayChangeFiles := func(t taskgraph.Task) bool { return !t.NeedsAgent() || t.AccessOrDefault() >= taskgraph.EditAccess }
	if len(wish.Before) == 0 && slices.ContainsFunc(compiled.Graph.Tasks, mayChangeFiles) {
		goals.Until = run.Settings.Goals.Until
	}
	graph := withReviews(goals.AddTo(compiled.Graph), run.Settings.Review)
	x := &taskgraph.Extension{Tasks: run.Plan.Graph.Renumbered(graph.Tasks), Before: wish.Before}
	for n := range x.Tasks {
		task := &x.Tasks[n]
		// The run's own notes are part of what its finished tasks rest on, and cannot grow.
		if task.Run == "" {
			task.Text = strings.Join(append([]string{task.Text}, graph.Notes...), "\n\n")
		}
		if len(task.DependsOn) == 0 && len(task.Repairs) == 0 {
			task.DependsOn = wish.After
		}
		// Two repairs of one failure must not run side by side.
		if goals.Until != "" && task.Run == goals.Until {
			task.DependsOn = slices.Concat(task.DependsOn, lastToRun(run.Plan.Graph, goals.Until))
		}
	}
	_, err = run.CheckExtension(*x)
	return x, err
}

// lastToRun returns the id of the last task that runs a command, if there is one.
func lastToRun(g *taskgraph.Graph, command string) []string {
	for _, task := range slices.Backward(g.Tasks) {
		if task.Run == command && task.ItemOf == "" {
			return []string{task.ID}
		}
	}
	return nil
}
