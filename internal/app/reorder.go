package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/detoks/detoks/internal/plans"
	"github.com/detoks/detoks/state"
)

const reorderBrief = `Below are the open tasks of a plan, in their written order. Say which earlier tasks each one needs.
Do none of the work; look at the project and the plan's file as far as you need to.

Tasks with no path between them run at the same time, each in its own copy of the project. So a task needs every
earlier task whose files, names or findings it uses, tests or describes, and any that changes the same file.
If in doubt, say that it needs it. Answer with one YAML code block that has every task, and a short reason for each need:

needs:
  "1": {}
  "2": {}
  "3": {"1": "calls the parser that it adds", "2": "changes the same file"}

`

// reorder replaces a plan's guessed edges with a model's: those that it proposes now, or did for the run that is resumed.
func (a *App) reorder(ctx context.Context, in Input, outline *plans.Outline, compiled Compiled) (Compiled, error) {
	if in.Planner == nil && in.needs == nil {
		return compiled, nil
	}
	reordering, err := outline.Reordering()
	if err != nil {
		a.Notify(fmt.Sprint("the planner has nothing to order: ", err))
		return compiled, nil
	}
	needs := in.needs
	if in.Planner != nil {
		compiled.planning = &state.Usage{}
		answer, err := a.askOnce(ctx, reorderBrief+reordering.Describe(), in.Planner, compiled.planning)
		if err != nil {
			return Compiled{}, fmt.Errorf("the planner gave no order: %w", err)
		}
		needs, err = needsIn(answer, reordering)
		if err != nil {
			a.Notify(fmt.Sprint("the planner's answer is not valid, so the tasks keep their written order: ", err))
			return compiled, nil
		}
	}
	reordered := reordering.Apply(needs)
	// The tasks that were there keep all but their edges. Any others are new joins.
	for i, task := range compiled.Graph.Tasks {
		edges := reordered.Tasks[i]
		task.DependsOn, task.Guessed, task.Why = edges.DependsOn, edges.Guessed, edges.Why
		reordered.Tasks[i] = task
	}
	compiled.Graph.Tasks = reordered.Tasks
	if compiled.list != nil {
		compiled.list.Needs = needs
	}
	return compiled, nil
}

// MayBeReordered reports whether the graph is that of a task list which no model has ordered yet.
func (c Compiled) MayBeReordered() bool { return c.list != nil && c.list.Needs == nil }

func (a *App) askOnce(ctx context.Context, brief string, planner *Planner, spent *state.Usage) (string, error) {
	how, err := a.Settings(planner.Adjust)
	if err != nil {
		return "", err
	}
	id := state.NewID(time.Now())
	answer, err := a.consult(ctx, id, brief, how, planner, spent)
	a.notifyOfPlanning(spent)
	return answer, errors.Join(err, forgetConversations(id))
}

func needsIn(answer string, reordering *plans.Reordering) (plans.Needs, error) {
	var proposal struct{ Needs plans.Needs }
	if err := yaml.Unmarshal([]byte(blockWith("needs", answer)), &proposal); err != nil {
		return nil, errors.New(`it is not YAML with "needs" and a reason for each`)
	}
	return reordering.Accept(proposal.Needs)
}
