package app

import (
	"fmt"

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
		i, err = Decidable(run, task, answer.Approved)
		if err != nil {
			return err
		}
		command := executor.QuestionOf(run, i).Ask.Command
		if answer.Always && command == "" {
			return fmt.Errorf("--always is for a command that an agent wants to run, and %s is asking for none", task)
		} else if answer.Always {
			if err := a.allowAlways(command); err != nil {
				return err
			}
		}
		return store.Decide(id, run.Plan.Nodes[i].ID, state.Decision{Approved: answer.Approved, Fingerprint: executor.Fingerprints(run.Plan)[i], Command: command})
	})
	return run, i, err
}

// Decidable returns the node that an answer for a task is meant for, or why there is none.
func Decidable(run *state.Run, task string, approved bool) (i int, err error) {
	i, err = run.Plan.Find(task)
	if err != nil {
		return 0, err
	}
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
		return 0, fmt.Errorf("%s has a question, which tell answers: %s", task, record.Ask.Question)
	case record.Status == state.Waiting && approved && (record.Wait == state.ForLanding || record.Wait == state.ForRunner) && run.Status != state.Running:
		return 0, fmt.Errorf("approval cannot settle %s: %s", task, record.Reason)
	case record.Status != state.Waiting && node.Manual && approved && !ended:
		return 0, fmt.Errorf("%s is %s: what it is about is not there yet; approve it once it is waiting", task, record.Status)
	case record.Status != state.Waiting && (!gated || ended):
		return 0, fmt.Errorf("%s is %s, not waiting for you", task, record.Status)
	}
	return i, nil
}
