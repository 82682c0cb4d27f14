package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/internal/view"
)

// steering returns tell, stop and add, for either program. act gives a command what it does with the wish that its arguments make.
func steering(program string, act func(cmd *cobra.Command, wishOf func(args []string) app.Wish)) []*cobra.Command {
	tell := &cobra.Command{
		Use: "tell TASK TEXT", Short: "Send a task's agent a message: an answer, a correction, or a hint for retrying a failed task",
		Example: fmt.Sprintf("  %s tell t2 \"keep the old function as a wrapper\"", program),
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) < 2 {
				return fmt.Errorf("name a task and say what to tell it, as in: %s t1 \"use SQLite\"", cmd.CommandPath())
			}
			return nil
		},
	}
	act(tell, func(args []string) app.Wish { return app.Wish{Task: args[0], Tell: strings.Join(args[1:], " ")} })

	stop := &cobra.Command{Use: "stop TASK", Short: "Stop one task and mark it failed; its work is saved, and the rest of the run goes on", Example: "  " + program + " stop t2", Args: needsTask}
	act(stop, func(args []string) app.Wish { return app.Wish{Task: args[0], Stop: true} })

	add := &cobra.Command{
		Use: "add REQUEST", Short: "Add the tasks of another request to a run",
		Example: fmt.Sprintf("  %s add \"Document the new flag\" --after t2", program),
		Args: func(cmd *cobra.Command, args []string) error {
			if strings.TrimSpace(strings.Join(args, "")) == "" {
				return fmt.Errorf("say what to add, as in: %s \"Document the new flag\"", cmd.CommandPath())
			}
			return nil
		},
	}
	after := add.Flags().StringSlice("after", nil, "start only when these `TASKS` have completed")
	before := add.Flags().StringSlice("before", nil, "make these pending `TASKS` wait for the new work")
	act(add, func(args []string) app.Wish {
		return app.Wish{Add: strings.Join(args, " "), After: *after, Before: *before}
	})
	return []*cobra.Command{tell, stop, add}
}

func (c *cli) steering() []*cobra.Command {
	return steering("detoks", func(cmd *cobra.Command, wishOf func([]string) app.Wish) {
		cmd.Long = cmd.Short + ".\nA run in progress acts on it at once. Otherwise it takes effect at detoks resume."
		runID := runFlag(cmd)
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			return steer(cmd.Context(), c.App, c.stdout, *runID, wishOf(args))
		}
		if cmd.Name() == "stop" {
			c.offerStopAll(cmd, runID)
		}
	})
}

// offerStopAll is for a run that has no terminal to press Ctrl-C in, such as one that an MCP client has started.
func (c *cli) offerStopAll(stop *cobra.Command, runID *string) {
	all := stop.Flags().Bool("all", false, "interrupt the whole run, as Ctrl-C does, in place of one task")
	stopTask := stop.RunE
	stop.Args = func(cmd *cobra.Command, args []string) error {
		if *all && len(args) > 0 {
			return errors.New("give a task or --all, not both")
		} else if *all {
			return nil
		}
		return needsTask(cmd, args)
	}
	stop.RunE = func(cmd *cobra.Command, args []string) error {
		if !*all {
			return stopTask(cmd, args)
		}
		id, err := c.Interrupt(*runID)
		if err != nil {
			return err
		}
		return c.print(view.RunStopped(id))
	}
}

func steer(ctx context.Context, a *app.App, w io.Writer, runID string, wish app.Wish) error {
	run, order, isObeyed, err := a.Steer(ctx, runID, wish)
	if err == nil {
		_, err = io.WriteString(w, a.Secrets.Hide(view.Ordered(order, isObeyed, hintsFor(runID, run).Command("resume"))))
	}
	return err
}
