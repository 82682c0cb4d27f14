package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/internal/view"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/state"
)

func (c *cli) undo() *cobra.Command {
	cmd := &cobra.Command{
		Use: "undo [TASK]", Short: "Take back a run's edits, or one task's, and leave your own", Args: cobra.MaximumNArgs(1),
		Example: "  detoks undo\n  detoks undo t2\n  detoks undo --run k3xq --yes",
	}
	runID := runFlag(cmd)
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		task, words := strings.Join(args, ""), "undo"
		ctx, release := cmd.Context(), func() {}
		if len(args) == 0 {
			ctx, _, release = c.interruptible(ctx)
		} else {
			words += " " + shell.Quote(task)
		}
		defer release()
		confirm := func(run *state.Run, changes []result.FileChange) error {
			if err := c.print(view.UndoPlan(run, task, changes)); err != nil || *yes || c.confirm(ctx, "Go ahead?") {
				return err
			}
			return exitError{exitPaused, errors.New("nothing was undone; to go ahead: " + hintsFor(*runID, run).Command(words, "--yes"))}
		}
		if len(args) == 0 {
			return c.reportUndo(c.Undo(ctx, *runID, confirm))
		}
		run, changes, err := c.PreviewTaskUndo(*runID, task)
		if err != nil {
			return err
		}
		if err := confirm(run, changes); err != nil {
			return err
		}
		return c.reportUndo(c.UndoTask(run.ID, task))
	}
	return cmd
}

func (c *cli) reportUndo(saved []string, err error) error {
	switch {
	case errors.Is(err, workspace.ErrNothingLanded):
		return c.print("Nothing to undo: no change from that run is in the working directory.\n")
	case err != nil:
		return err
	}
	return c.print(view.Undone(saved))
}
