package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/runner"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// withKnownItems returns the plan as it is likely to be once its fan-outs have their items, for showing and checking it
// before anything runs. A fan-out whose items cannot be known yet gets the one item taskgraph.ItemMark.
// With seesFiles, the working directory has the files that the run will begin with. With firstOnly, one batch stands for all.
func (a *App) withKnownItems(plan *taskgraph.Plan, how state.Settings, seesFiles, firstOnly bool) (*taskgraph.Plan, error) {
	graph := plan.Graph
	for n := range plan.FanOuts {
		f := &plan.FanOuts[n]
		finder := &plan.Nodes[f.Finder]
		isSwitchedOff := finder.Done || finder.Optional && !how.Optional
		if !f.IsLeader() || len(f.Items) > 0 || isSwitchedOff {
			continue
		}
		items, err := a.knownItems(finder, seesFiles)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Task.ID, err)
		}
		tasks, err := graph.ItemTasks(f.Task.ID, items, taskgraph.MaxTasks-len(graph.Tasks), true)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Task.ID, err)
		}
		if firstOnly {
			first := tasks[slices.IndexFunc(tasks, func(t taskgraph.Task) bool { return t.IsItem() })]
			tasks, _ = graph.ItemTasks(f.Task.ID, first.Items, len(tasks), false) // all of them had room
		}
		graph, _ = graph.With(taskgraph.Extension{Tasks: tasks}) // only Before can be refused
	}
	if graph == plan.Graph {
		return plan, nil
	}
	return taskgraph.NewPlan(graph)
}

// expect assigns the plan with an item of each fan-out, which shows what the run will need.
func (a *App) expect(now *assigned, how state.Settings, seesFiles bool) (*assigned, error) {
	plan, err := a.withKnownItems(now.Plan, how, seesFiles, true)
	if err != nil || plan == now.Plan {
		return now, err
	}
	return a.assign(plan, how)
}

func (a *App) knownItems(finder *taskgraph.Node, seesFiles bool) ([]string, error) {
	unknown := []string{taskgraph.ItemMark}
	if finder.ForEach.Lines != "" || finder.ForEach.Files != "" && !seesFiles {
		return unknown, nil
	}
	var complaint strings.Builder
	worker := executor.Worker{Shell: runner.Shell{Environment: a.environment()}}
	items, err := worker.FindItems(context.Background(), &executor.Attempt{
		Brief:    executor.Brief{Task: &finder.Task, Mark: executor.Mark("items", os.Getpid())},
		Location: executor.Location{Dir: a.Dir, Root: a.Root, Origin: a.Root}, Host: executor.Host{Log: &complaint},
	})
	switch {
	case err != nil && len(finder.Deps) > 0:
		return unknown, nil // the tasks before it may make the files
	case err != nil:
		return nil, errors.New(strings.TrimSpace(err.Error() + "\n" + complaint.String()))
	}
	return items, nil
}

// resumedPlan gives a resumption its plan, in which each fan-out has the items that it had, unless it is to look for them again.
func (a *App) resumedPlan(r *executor.Resumption, graph *taskgraph.Graph, run *state.Run, from []string) ([]*state.Event, error) {
	isStale := map[string]bool{}
	isDone := func(i int) bool { return run.Tasks[i].Status == state.Completed || run.Tasks[i].AwaitsLanding() }
	for {
		withItems, err := graph.WithItemsOf(run.Plan, isDone, func(id string) bool { return isStale[id] })
		if err != nil {
			return nil, err
		}
		r.Plan, err = a.lower(withItems, r.Settings)
		if err != nil {
			return nil, err
		}
		r.From, err = firstSteps(r.Plan, from)
		if err != nil {
			return nil, fmt.Errorf("--from: %w", err)
		}
		events, staleBefore := r.Events(run), len(isStale)
		for _, e := range events[1:] {
			if i, _ := r.Plan.Index(e.Task); r.Plan.Nodes[i].IsFinder() && len(r.Plan.FanOutOf(i).Items) > 0 {
				isStale[r.Plan.Nodes[i].ItemOf] = true
			}
		}
		if len(isStale) == staleBefore {
			return events, nil
		}
	}
}

// firstSteps returns the nodes with which some tasks begin. A fan-out stands for its items.
func firstSteps(plan *taskgraph.Plan, ids []string) (nodes []int, err error) {
	for _, id := range ids {
		i, err := plan.Find(id)
		if err != nil {
			return nil, err
		}
		tasks := []int{i}
		if f := plan.FanOutAt(i); f != nil && len(f.Items) > 0 {
			tasks = f.Items
		}
		for _, task := range tasks {
			nodes = append(nodes, plan.Steps(task)[0])
		}
	}
	return nodes, nil
}
