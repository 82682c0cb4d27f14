package app

import (
	"fmt"
	"slices"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Decide records a person's answer for a task, and returns the run and the task's node.
func (a *App) Decide(runID, task string, answer executor.Answer) (run *state.Run, i int, err error) {
	err = a.WithRun(runID, func(store *state.Store, id string) error {
		run, err = store.Load(id)
		if err != nil {
			return err
		}
		a.learnSecrets(run)
		run, err = store.LoadRevealed(id)
		if err != nil {
			return err
		}
		nodes, err := Decidable(run, task, answer.Approved)
		if err != nil {
			return err
		}
		i = nodes[0]
		if len(nodes) > 1 {
			i, _ = run.Plan.Index(task)
		}
		command := executor.QuestionOf(run, i).Ask.Command
		if answer.Always && command == "" {
			return fmt.Errorf("--always is for a command that an agent wants to run, and %s is asking for none", task)
		} else if answer.Always {
			if err := a.allowAlways(command); err != nil {
				return err
			}
		}
		fingerprints := executor.Fingerprints(run.Plan)
		for _, node := range nodes {
			if err := store.Decide(id, run.Plan.Nodes[node].ID, state.Decision{Approved: answer.Approved, Fingerprint: fingerprints[node], Command: command}); err != nil {
				return err
			}
		}
		return nil
	})
	return run, i, err
}

// Decidable returns the nodes that an answer for a task is meant for, or why there are none.
// One for a fan-out is meant for all of it that waits for approval. What an item's agent asks is answered by the item's own name.
func Decidable(run *state.Run, task string, approved bool) (nodes []int, err error) {
	i, err := run.Plan.Find(task)
	if err != nil {
		return nil, err
	}
	f := run.Plan.FanOutAt(i)
	if f == nil {
		i, err = decidableStep(run, i, approved)
		return []int{i}, err
	}
	nodes = slices.DeleteFunc(slices.Clone(f.Members), func(member int) bool {
		return run.Tasks[member].Wait != state.ForApproval && run.Tasks[member].Wait != state.ForPerson
	})
	if len(nodes) > 0 {
		return nodes, nil
	}
	for _, member := range f.Members {
		if run.Tasks[member].Status == state.Waiting {
			item := run.Plan.Nodes[run.Plan.Nodes[member].Group.Last].ID
			return nil, fmt.Errorf("the items of %s that wait each need an answer of their own; name one, such as %s", task, item)
		}
	}
	return nil, fmt.Errorf("no item of %s is waiting for approval", task)
}

func decidableStep(run *state.Run, i int, approved bool) (int, error) {
	task := run.Plan.Nodes[i].ID
	// The user names a reviewed task, whichever of its steps is waiting.
	for _, step := range run.Plan.Steps(i) {
		if run.Tasks[step].Status == state.Waiting {
			i = step
		}
	}
	node, record := &run.Plan.Nodes[i], &run.Tasks[i]
	gated := node.Approval || node.Manual || node.NeedsAgent() && node.Access == taskgraph.ShellAccess
	ended := record.Status == state.Completed || record.Status == state.Running || record.Status == state.Unneeded
	switch {
	case record.Wait == state.ForAnswer && approved:
		return 0, fmt.Errorf("%s has a question, so answer it with tell %[1]s TEXT: %[2]s", task, record.Ask.Question)
	case record.Status == state.Waiting && approved && (record.Wait == state.ForLanding || record.Wait == state.ForRunner) && run.Status != state.Running:
		return 0, fmt.Errorf("%s is not waiting for approval; deal with this, and then resume: %s", task, record.Reason)
	case record.Status != state.Waiting && node.Manual && approved && !ended:
		return 0, fmt.Errorf("%s is %s: the tasks before it have not finished; approve it once it is waiting", task, record.Status)
	case record.Status != state.Waiting && (!gated || ended):
		return 0, fmt.Errorf("%s is %s, not waiting for you", task, record.Status)
	}
	return i, nil
}
