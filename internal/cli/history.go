package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/internal/view"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

func needsTask(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("name one task, as in: %s t1; %s status lists them", cmd.CommandPath(), cmd.Root().Name())
	}
	return nil
}

func (c *cli) status() *cobra.Command {
	cmd := &cobra.Command{
		Use: "status [TASK]", Short: "Show the status of the latest run, or of one task or fan-out, even while it is running", Args: cobra.MaximumNArgs(1),
		Example: "  detoks status\n  detoks status t2\n  detoks status --run k3xq --json",
	}
	runID := runFlag(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print one JSON object")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		outcome, err := c.Load(*runID)
		if err != nil {
			return err
		}
		return c.printStatus(outcome, strings.Join(args, ""), hintsFor(*runID, outcome.Run), *asJSON)
	}
	return cmd
}

// printStatus shows the whole run if task is empty.
func (c *cli) printStatus(outcome *result.Outcome, task string, hints view.Hints, asJSON bool) error {
	run := outcome.Run
	if task == "" && asJSON {
		return view.WriteJSON(c.stdout, outcome, c.Secrets, view.Everything(run))
	} else if task == "" {
		return c.print(view.Summary(outcome, hints, true))
	}
	i, err := run.Plan.Find(task)
	if err != nil {
		return err
	} else if asJSON {
		return view.WriteJSON(c.stdout, outcome, c.Secrets, view.PartsOf(run, i))
	}
	return c.print(view.TaskStatus(run, i))
}

func (c *cli) logs() *cobra.Command {
	cmd := &cobra.Command{
		Use: "logs TASK", Short: "Print a task's whole output, or that of all the items of a fan-out", Args: needsTask,
		Example: "  detoks logs t2\n  detoks logs t2 --follow\n  detoks logs t2 --attempt 1",
	}
	runID := runFlag(cmd)
	follow := cmd.Flags().BoolP("follow", "f", false, "keep printing until the task ends")
	attempt := cmd.Flags().Uint16("attempt", 0, "print the `N`th attempt, not the latest")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.Logs(cmd.Context(), c.verbatim(), *runID, args[0], int(*attempt), *follow)
	}
	return cmd
}

func (c *cli) runs() *cobra.Command {
	cmd := &cobra.Command{Use: "runs", Short: "List the project's runs, newest first", Example: "  detoks runs\n  detoks runs --json", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON list")
	cmd.RunE = func(*cobra.Command, []string) error {
		runs := []state.Summary{}
		err := c.WithStore(func(store *state.Store) (err error) {
			runs, err = store.List()
			return err
		})
		switch {
		case err != nil && !errors.Is(err, state.ErrNoRuns):
			return err
		case *asJSON:
			return taskgraph.Encode(c.stdout, runs, taskgraph.JSON)
		case len(runs) == 0:
			c.Notify(state.ErrNoRuns.Error())
		}
		return c.print(view.Runs(runs))
	}
	return cmd
}

func decisionCommand(program, verb string, approved bool) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " TASK", Short: "Let a waiting task or its command run, mark a manual task done, or accept work that failed review", Example: fmt.Sprintf("  %s %s t3", program, verb), Args: needsTask}
	if !approved {
		cmd.Short = "Fail a waiting task, so that its dependents are skipped, or refuse the command that it wants to run"
	}
	return cmd
}

func (c *cli) decide(verb string, approved bool) *cobra.Command {
	cmd := decisionCommand("detoks", verb, approved)
	cmd.Long = "Record your answer for a task. A run in progress acts on it at once. If the run is paused, continue it with detoks resume."
	runID, answer := runFlag(cmd), executor.Answer{Approved: approved}
	if approved {
		cmd.Flags().BoolVar(&answer.Always, "always", false, "also allow the command that the task wants to run from now on, in this project")
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		run, i, err := c.Decide(*runID, args[0], answer)
		if err != nil {
			return err
		}
		return c.print(view.Decided(run, i, approved, hintsFor(*runID, run).Command("resume")))
	}
	return cmd
}

func (c *cli) diff() *cobra.Command {
	cmd := &cobra.Command{
		Use: "diff [TASK]", Short: "Show what a run changed, or what one task did", Args: cobra.MaximumNArgs(1),
		Example: "  detoks diff\n  detoks diff t2 --stat",
	}
	runID := runFlag(cmd)
	stat := cmd.Flags().Bool("stat", false, "list the files instead of their lines")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		form := workspace.Applicable
		if *stat {
			form = workspace.FileList
		}
		return c.Diff(c.verbatim(), *runID, strings.Join(args, ""), form)
	}
	return cmd
}

func (c *cli) clean() *cobra.Command {
	cmd := &cobra.Command{
		Use: "clean", Short: "Remove old runs, with their logs and refs, and free the space that copies take", Args: cobra.NoArgs,
		Long:    "Remove old runs. detoks asks before it removes a paused run, or one with work that was never merged into your files.",
		Example: "  detoks clean\n  detoks clean --keep 0 --yes",
	}
	keep := cmd.Flags().Uint16("keep", 1, "keep the newest `N` runs")
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask, even for a paused run or work that was never merged into your files")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cleanings, err := c.Clean(int(*keep), func(cleaning result.Cleaning) bool {
			return *yes || c.confirm(cmd.Context(), view.AtStake(cleaning)+"Remove it for good?")
		})
		if errors.Is(err, state.ErrNoRuns) {
			err = nil
		}
		return errors.Join(c.print(view.Cleaned(cleanings, int(*keep))), err)
	}
	return cmd
}
