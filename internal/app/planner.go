package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/detoks/detoks/compiler"
	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

const plannerBrief = `Break the goal below into a task graph. Do none of the work; look at the project as far as you need to plan.
Answer with one YAML code block of this shape, and use no other keys:

tasks:
  - id: model            # short and unique
    type: create         # explore, analyze, create, modify, validate, execute, document or plan
    text: Add ...        # all that an agent needs to do this task alone, in the goal's language
  - id: tests
    type: validate
    text: Run the tests
    run: make test       # only for a task that is exactly one shell command
    depends_on: [model]
    why: {model: checks what it adds}
  - id: port
    type: modify
    text: Convert {item} to TypeScript
    for_each: {files: "src/**/*.js"}   # or items: [a, b], or lines: ID for the list that an earlier task gives

Tasks with no path between them run at the same time, each in its own copy of the project. So a task depends on
every task whose result it needs, and on any that changes the same file. Prefer few tasks.
Use for_each only for the same work on many items that do not affect each other, since each item starts an agent.
A later step for the same items has for_each: {with: ID}. Write {item} in text only; a command gets the item as "$@".

The goal:
`

// Planner asks a runner for the graph of a goal, in place of the rules, or for the order of a plan.
type Planner struct {
	Adjust func(*state.Settings)
	Hurry  <-chan struct{}
	// IsContinued keeps its conversation, for the tasks of a run to go on from.
	IsContinued bool
}

// propose gives the model one chance to repair a graph that does not validate.
func (a *App) propose(ctx context.Context, goal string, planner *Planner) (compiled Compiled, err error) {
	if _, err := compiler.Request(goal, nil); err != nil {
		return Compiled{}, err
	}
	how, err := a.Settings(planner.Adjust)
	if err != nil {
		return Compiled{}, err
	}
	var spent state.Usage
	defer a.notifyOfPlanning(&spent)
	brief, id := plannerBrief+goal, state.NewID(time.Now())
	defer func() {
		if compiled.planner == "" {
			err = errors.Join(err, forgetConversations(id))
		}
	}()
	for round := 0; ; round++ {
		answer, err := a.consult(ctx, id, brief, how, planner, &spent)
		if err != nil {
			return Compiled{}, fmt.Errorf("the planner gave no graph: %w", err)
		}
		graph, err := proposalIn(answer)
		if err == nil {
			graph.Request = goal
			types := compiler.Complete(graph, true)
			compiled = Compiled{Graph: graph, Types: types, planning: &spent}
			if planner.IsContinued {
				compiled.planner = id
			}
			return compiled, nil
		} else if round == 1 {
			return Compiled{}, fmt.Errorf("the planner's graph is still not valid after one repair, so nothing was run:\n%s", err.Error())
		}
		brief += fmt.Sprintf("\n\nYour last answer was:\n%s\n\nIt is not valid. Give the whole graph again with these put right:\n%s", answer, err)
	}
}

func (a *App) notifyOfPlanning(spent *state.Usage) {
	if spent.Calls > 0 {
		a.Notify("planning used " + spent.String())
	}
}

// consult has a runner do one read-only task outside any run.
func (a *App) consult(ctx context.Context, id, brief string, how state.Settings, planner *Planner, spent *state.Usage) (answer string, err error) {
	plan, err := taskgraph.NewPlan(&taskgraph.Graph{Tasks: []taskgraph.Task{{ID: "planner", Type: taskgraph.Planning, Text: brief}}})
	if err != nil {
		return "", err
	}
	how.Branch = ""
	assigned, err := a.assign(plan, how)
	if err != nil {
		return "", err
	} else if err := assigned.Unassigned[0]; err != nil {
		return "", err
	}
	run := &state.Run{ID: id, Plan: plan, Settings: how, Usage: *spent, Tasks: []state.Record{{Attempts: []int{1}}}}
	if reached := executor.Reached(run, 0); reached != "" {
		return "", errors.New(reached)
	}
	job := &assigned.Assignments[0]
	var repository *workspace.Repository
	if job.Place == executor.InCopy {
		if err := state.MakeFolder(a.StateDir()); err != nil {
			return "", err
		}
		repository = assigned.repository
		defer func() { err = cmp.Or(err, repository.Forget(run.ID)) }()
	}
	options, err := a.workspaceOptions(repository)
	if err != nil {
		return "", err
	}
	space, err := workspace.Open(ctx, options, run.ID)
	if err != nil {
		return "", err
	}
	attempt := &executor.Attempt{
		Brief: *executor.NewBrief(run, 0, ""),
		Host:  executor.Host{Results: filepath.Join(a.StateDir(), "runs", run.ID), Log: io.Discard, Spend: spent.Add, Hurry: planner.Hurry},
	}
	attempt.StaysReader = true
	a.Notify("asking " + job.Runner + " for a plan")
	end := (&executor.Worker{Workspace: space, Conversations: conversationsFolder()}).Do(ctx, job, attempt)
	if end.Verdict != executor.Succeeded {
		err = cmp.Or(ctx.Err(), errors.New(end.Reason))
	}
	return end.Answer, errors.Join(err, space.Close(true))
}

var codeBlock = lazy.Regexp("(?ms)^ {0,3}```+\\w*[ \t]*\n(.*?)(?:^ {0,3}```|\\z)")

// blockWith returns the last code block of an answer that has a key, or else the whole answer.
func blockWith(key, answer string) string {
	for _, block := range codeBlock.FindAllStringSubmatch(answer, -1) {
		if strings.Contains(block[1], key) {
			answer = block[1]
		}
	}
	return answer
}

// proposalIn validates a model's graph, and leaves it no say in who does what, how often or unasked.
func proposalIn(answer string) (*taskgraph.Graph, error) {
	file, err := taskgraph.Read("proposal", []byte(blockWith("tasks", answer)))
	if err != nil {
		return nil, err
	} else if file.Graph == nil {
		return nil, errors.New(`proposal: it has no "tasks"`)
	}
	if misplaced := marksInCommands(file.Graph); misplaced != nil {
		return nil, errors.New("proposal: " + strings.Join(misplaced, "\nproposal: "))
	}
	graph := &taskgraph.Graph{}
	for _, t := range file.Graph.Tasks {
		graph.Tasks = append(graph.Tasks, taskgraph.Task{
			ID: t.ID, Type: t.Type, Text: t.Text, Run: t.Run, Check: t.Check, DependsOn: t.DependsOn, Why: t.Why, Repairs: t.Repairs, Locks: t.Locks, Join: t.Join, Manual: t.Manual,
			ForEach:  t.ForEach,
			Approval: !t.Join && !t.Manual && (t.Approval || t.Run != "" || t.Check != ""),
		})
		added := &graph.Tasks[len(graph.Tasks)-1]
		for _, dep := range added.DependsOn {
			if added.Why == nil {
				added.Why = map[string]string{}
			}
			added.Why[dep] = cmp.Or(added.Why[dep], "the planner put it there")
		}
	}
	compiler.Gate(graph)
	return graph, nil
}
