package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/internal/view"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// complete teaches the shell the ids that the commands' arguments and flags take.
func (c *cli) complete(commands []*cobra.Command) {
	for _, cmd := range commands {
		for flag, list := range map[string]func(*cobra.Command) []string{
			"run": c.runIDs, "from": c.taskIDs, "approve": c.taskIDs, "only": c.taskIDs, "after": c.taskIDs, "before": c.taskIDs,
			"runner": c.runnerNames, "review": c.runnerNames,
		} {
			if cmd.Flags().Lookup(flag) != nil {
				_ = cmd.RegisterFlagCompletionFunc(flag, c.completion(list))
			}
		}
		if strings.Contains(cmd.Use, "TASK") {
			cmd.ValidArgsFunction = c.completion(c.taskIDs)
		}
	}
}

func (c *cli) completion(list func(*cobra.Command) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		var err error
		c.App, err = app.New(func(string) {})
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return list(cmd), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func (c *cli) runnerNames(*cobra.Command) []string { return c.RunnerNames() }

func (c *cli) runIDs(*cobra.Command) (ids []string) {
	_ = c.WithStore(func(store *state.Store) error {
		runs, err := store.List()
		for _, run := range runs {
			ids = append(ids, view.Completion(run.ID, string(run.Status)+": "+run.Title))
		}
		return err
	})
	return ids
}

// taskIDs lists the tasks of the file that the command names, or else of its run.
func (c *cli) taskIDs(cmd *cobra.Command) (ids []string) {
	var tasks []taskgraph.Task
	runID, _ := cmd.Flags().GetString("run")
	if file, _ := cmd.Flags().GetString("file"); file != "" && file != "-" {
		if compiled, err := c.Compile(cmd.Context(), app.Input{File: file}); err == nil {
			tasks = compiled.Graph.Tasks
		}
	} else if outcome, err := c.Load(runID); err == nil {
		run, isAnswer := outcome.Run, cmd.Name() == "approve" || cmd.Name() == "reject"
		isWaiting := func(i int) bool { return run.Tasks[i].Status == state.Waiting }
		for i, node := range run.Plan.Nodes {
			// A fan-out's own name stands for its finder and its gate.
			isInternal := node.ItemOf != "" && !node.IsItem()
			hasWaitingPart := run.Plan.FanOutAt(i) != nil && slices.ContainsFunc(run.Plan.Parts(i), isWaiting)
			if !isInternal && (!isAnswer || isWaiting(i) || hasWaitingPart) {
				tasks = append(tasks, node.Task)
			}
		}
	}
	for _, task := range tasks {
		ids = append(ids, view.Completion(task.ID, task.Title()))
	}
	return ids
}
