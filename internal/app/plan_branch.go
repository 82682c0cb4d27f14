package app

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// A run on a branch ticks nothing. So this file finds the tasks of a plan that earlier runs have done there.

// keysOfTasks tells a plan's tasks apart by what they do, since an id may be only a place in the list. It goes by id.
func keysOfTasks(g *taskgraph.Graph) map[string]string {
	keys, seen := map[string]string{}, map[[2]string]int{}
	for _, t := range g.Tasks {
		if work := [2]string{t.Text, t.Run}; t.Source != "" && t.ItemOf == "" && !t.Join {
			seen[work]++
			keys[t.ID] = fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%d %q", seen[work], work)))
		}
	}
	return keys
}

// doneBefore is how an earlier run has completed a task.
type doneBefore struct {
	runID string
	// rank is higher for a later run.
	rank       int
	hasCommits bool
}

// withoutDoneOnBranch marks as done the tasks of a new run's plan that its branch has already, and notes them in how.
func (a *App) withoutDoneOnBranch(g *taskgraph.Graph, how *state.Settings) (*taskgraph.Graph, error) {
	if how.List == nil || how.Branch == "" || executor.IsPerItem(how.Branch) {
		return g, nil
	}
	var before map[string]doneBefore
	err := a.WithStore(func(store *state.Store) (err error) {
		before, err = a.doneOnBranch(store, *how)
		return err
	})
	if errors.Is(err, state.ErrNoRuns) || err == nil && len(before) == 0 {
		return g, nil
	} else if err != nil {
		return nil, err
	}
	g, list, keys := g.Clone(), *how.List, keysOfTasks(g)
	marked, err := markDone(g, *how, func(id string) (doneBefore, bool) {
		was, isFound := before[keys[id]]
		return was, isFound
	})
	if len(marked) == 0 {
		return g, err
	}
	var latest doneBefore
	for _, id := range marked {
		list.OnBranch = append(list.OnBranch, keys[id])
		if was := before[keys[id]]; was.rank >= latest.rank {
			latest = was
		}
	}
	how.List = &list
	// So the other tasks get their results, and the branch's report covers them.
	how.Continues = cmp.Or(how.Continues, latest.runID)
	a.Notify(fmt.Sprintf("these tasks count as done, since branch %s has their work from an earlier run of %s: %s. "+
		"To have one done again, follow this run with detoks resume --from TASK", how.Branch, how.Source, workspace.Brief(marked)))
	return g, nil
}

// doneOnBranch returns, by key, the tasks that runs of the same plan have completed, and whose commits the branch has.
func (a *App) doneOnBranch(store *state.Store, how state.Settings) (map[string]doneBefore, error) {
	runs, err := store.List()
	runs = slices.DeleteFunc(runs, func(run state.Summary) bool {
		return !a.isSameList(state.Settings{List: how.List, Source: run.Title}, how)
	})
	if len(runs) == 0 {
		return nil, err
	}
	repository, err := a.repository()
	if repository == nil {
		return nil, err
	}
	commits, err := repository.TaskCommits(how.Branch, how.BranchFrom)
	if err != nil {
		return nil, err
	}
	done, isOnBranch := map[string]doneBefore{}, map[string]bool{}
	slices.Reverse(runs)
	for rank, summary := range runs {
		run, err := store.Load(summary.ID)
		if err != nil {
			return nil, err
		}
		addsToBranch := run.Settings.Branch == how.Branch && isOnBranch[run.Settings.Continues]
		isOnBranch[run.ID] = a.isSameList(run.Settings, how) && (len(commits[run.ID]) > 0 || addsToBranch)
		if !isOnBranch[run.ID] {
			continue
		}
		// A task whose secret is not known stays without it, and so is not found.
		a.learnSecrets(run)
		if revealed, err := store.LoadRevealed(run.ID); err == nil {
			run = revealed
		}
		for id, key := range keysOfTasks(run.Plan.Graph) {
			i, _ := run.Plan.Index(id)
			made, areThere := commitsOf(run, i, commits[run.ID])
			switch status := run.Tasks[run.LastWord(i)].Status; {
			case status == state.Completed && areThere:
				done[key] = doneBefore{run.ID, rank, made > 0 || done[key].hasCommits}
			case status == state.Failed && !done[key].hasCommits:
				delete(done, key)
			}
		}
	}
	return done, nil
}

// commitsOf counts the commits that a task has made, and reports whether they are all among those found.
func commitsOf(run *state.Run, i int, found map[string]int) (made int, areThere bool) {
	needed, areThere := map[string]int{}, true
	for _, part := range run.Plan.Parts(i) {
		for _, landed := range run.Landed(part) {
			needed[landed.Task.ID]++
			made, areThere = made+1, areThere && found[landed.Task.ID] >= needed[landed.Task.ID]
		}
	}
	return made, areThere
}

// stillDoneOnBranch marks the same tasks as done for a resume, except those that it names in from and all that depend on them.
func stillDoneOnBranch(g *taskgraph.Graph, run *state.Run, how *state.Settings, from []string) (*taskgraph.Graph, error) {
	if how.List == nil || run.Settings.List == nil || len(run.Settings.List.OnBranch) == 0 {
		return g, nil
	}
	plan, err := taskgraph.NewPlan(g)
	if err != nil {
		return nil, err
	}
	isRedone := make([]bool, len(plan.Nodes))
	for _, i := range plan.Order {
		node := &plan.Nodes[i]
		isRedone[i] = slices.Contains(from, node.ID) || slices.ContainsFunc(node.Deps, func(dep int) bool { return isRedone[dep] })
	}
	wasDone := map[string]bool{}
	for _, key := range run.Settings.List.OnBranch {
		wasDone[key] = true
	}
	g, keys, list := g.Clone(), keysOfTasks(g), *how.List
	list.OnBranch = nil
	for n := range g.Tasks {
		t := &g.Tasks[n]
		if !wasDone[keys[t.ID]] {
			continue
		}
		i, _ := plan.Index(t.ID)
		t.Done = !isRedone[i]
		if t.Done {
			list.OnBranch = append(list.OnBranch, keys[t.ID])
		}
	}
	how.List = &list
	return g, nil
}

// markDone marks the open tasks that were done before and need not run again, and returns their ids.
func markDone(g *taskgraph.Graph, how state.Settings, before func(id string) (doneBefore, bool)) (marked []string, err error) {
	plan, err := taskgraph.NewPlan(g)
	if err != nil {
		return nil, err
	}
	const thisRun = math.MaxInt
	tasks := map[string]*taskgraph.Task{}
	for n := range g.Tasks {
		tasks[g.Tasks[n].ID] = &g.Tasks[n]
	}
	// latest holds the rank of the last run that does a node, or any that it depends on.
	latest := make([]int, len(plan.Nodes))
	for _, i := range plan.Order {
		for _, dep := range plan.Nodes[i].Deps {
			latest[i] = max(latest[i], latest[dep])
		}
		t := tasks[plan.Nodes[i].ID]
		if t == nil || t.Done || t.Join || t.Optional && !how.Optional {
			continue
		}
		was, isFound := before(t.ID)
		// Without a commit, its result is only about the work that was there then.
		isStale := !was.hasCommits && was.rank < latest[i]
		isGoal := t.Run != "" && t.Run == how.Goals.Until
		if !isFound || isStale || isGoal {
			latest[i] = thisRun
			continue
		}
		t.Done, marked, latest[i] = true, append(marked, t.ID), max(latest[i], was.rank)
	}
	return marked, nil
}
