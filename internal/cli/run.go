package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/internal/proc"
	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/internal/view"
	"github.com/detoks/detoks/state"
)

func (c *cli) run() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [REQUEST]",
		Short: "Run a request, a task list or a graph file",
		Example: `  detoks run "Run the linter and run the tests, then run the build"
  detoks run "Fix the typo in README.md and bump the version in package.json, then run the tests"
  detoks run -f plan.yaml -j 8 --max-cost 2
  detoks run --continue "now add tests for it"`,
	}
	var input inputFlags
	var flags sessionFlags
	input.register(cmd)
	flags.registerLocal(cmd)
	cmd.Flags().BoolVar(&flags.given.InPlace, "in-place", false, "have agents edit the working directory itself, one at a time and with no undo, instead of copies")
	cmd.Flags().StringVar(&flags.given.Branch, "branch", "", "leave the working directory alone, and commit each task to the branch of this `NAME`; with {item} in it, each item gets its own")
	cmd.MarkFlagsMutuallyExclusive("in-place", "branch")
	dryRun := cmd.Flags().Bool("dry-run", false, "show what would run, and run nothing")
	edits := cmd.Flags().Bool("edit", false, "show the plan first, to run it, edit it in $EDITOR or drop it")
	follows := cmd.Flags().Bool("continue", false, "follow up on the latest run: tasks get its results and conversation, and use its branch if it has one")
	runID := cmd.Flags().String("run", "", "continue from the run with this `ID`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := flags.validate(cmd); err != nil {
			return err
		}
		input.willRun = !*dryRun
		compiled, err := c.compileInput(cmd, input, args, *dryRun, flags.adjust(cmd))
		if err != nil {
			return err
		}
		if *dryRun {
			return c.dryRun(cmd, &flags, compiled)
		}
		// The graph has used up standard input, but the person is still there.
		if input.file == "-" && !isTerminal(c.stdin) && isTerminal(c.stderr) {
			if terminal, err := os.Open("/dev/tty"); err == nil {
				c.useTerminal(terminal)
			}
		}
		if *edits {
			compiled, err = c.consider(cmd.Context(), compiled, flags.adjust(cmd))
			if err != nil {
				return err
			}
		}
		if !*follows && *runID == "" {
			runID = nil
		}
		return c.attend(cmd, &flags, "", func(ctx context.Context, session app.Session) (*result.Outcome, error) {
			return c.Run(ctx, compiled, runID, session)
		})
	}
	return cmd
}

func (c *cli) dryRun(cmd *cobra.Command, flags *sessionFlags, compiled app.Compiled) error {
	plan, err := c.DryRun(compiled, flags.session(cmd))
	if err != nil {
		return err
	}
	format := "text"
	if flags.json {
		format = "json"
	}
	return c.printInspection(view.Inspect(plan, compiled.Types, compiled.MayBeReordered()), format)
}

func (c *cli) resume() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume",
		Short: "Continue a failed, paused, interrupted or killed run",
		Long: `Continue a run. Finished tasks are kept unless they, or what they depend on, have changed.
A run that came from a file reads that file again.`,
		Example: `  detoks resume
  detoks resume --max-cost 5
  detoks resume --from t2 --hint "keep the old function as a wrapper"`,
		Args: cobra.NoArgs,
	}
	var flags sessionFlags
	var r app.Resumption
	flags.registerLocal(cmd)
	runID := runFlag(cmd)
	cmd.Flags().StringSliceVar(&r.From, "from", nil, "run these `TASKS` again, and all tasks that depend on them")
	cmd.Flags().StringVar(&r.Hint, "hint", "", "give this `TEXT` to the agent of the task that --from names")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := flags.validate(cmd); err != nil {
			return err
		}
		r.RunID = *runID
		if r.Hint != "" && len(r.From) == 0 {
			return errors.New("--hint needs --from TASK, to say whose agent gets it")
		}
		return c.attend(cmd, &flags, *runID, func(ctx context.Context, session app.Session) (*result.Outcome, error) {
			return c.Resume(ctx, r, session)
		})
	}
	return cmd
}

// attend sees a run through: signals and questions while it goes, then its result and exit code.
func (c *cli) attend(cmd *cobra.Command, flags *sessionFlags, runID string, start func(context.Context, app.Session) (*result.Outcome, error)) error {
	session := flags.session(cmd)
	ctx, hurry, release := c.interruptible(cmd.Context())
	session.Hurry = hurry
	outcome, err := c.watched(session, controls{}, func(session app.Session) (*result.Outcome, error) { return start(ctx, session) })
	release()
	if outcome == nil {
		return err
	}
	return c.conclude(outcome, err, hintsFor(runID, outcome.Run), flags.json)
}

// watched gives a session its screen, and its person if there is one.
func (c *cli) watched(session app.Session, keys view.Controls, run func(app.Session) (*result.Outcome, error)) (*result.Outcome, error) {
	session.Watcher = c.progress
	if c.terminal != nil {
		session.Approver = c.progress
	}
	if c.wantsLiveView() {
		live := view.NewLive(c.progress, func() {
			select {
			case c.signals <- os.Interrupt:
			default:
			}
		})
		live.Controls = keys
		defer live.Close()
		session.Watcher, session.Approver = live, live
	}
	return run(session)
}

// conclude prints how a run has ended, and returns its exit code.
func (c *cli) conclude(outcome *result.Outcome, err error, hints view.Hints, asJSON bool) error {
	if outcome == nil {
		return err
	}
	var shown error
	c.progress.Say("\n")
	if asJSON {
		c.progress.Say(view.Summary(outcome, hints, false))
		shown = view.WriteJSON(c.stdout, outcome, c.Secrets, view.Everything(outcome.Run))
	} else {
		shown = c.print(view.Answers(outcome) + view.Summary(outcome, hints, false))
	}
	err = errors.Join(err, shown)
	if err != nil {
		return exitError{exitFailed, err}
	}
	return exitError{code: map[state.Status]int{
		state.Completed: exitDone, state.Failed: exitFailed, state.Paused: exitPaused, state.Interrupted: exitInterrupted,
	}[outcome.Run.Status]}
}

// hintsFor names the run in suggested commands when the user is not looking at the latest.
func hintsFor(runID string, run *state.Run) view.Hints {
	if runID == "" {
		return view.Hints{}
	}
	return view.Hints{Pin: " --run " + run.ID}
}

// interruptible ends its context at the first signal, and closes hurry at the second.
func (c *cli) interruptible(parent context.Context) (ctx context.Context, hurry <-chan struct{}, release func()) {
	ctx, cancel := context.WithCancel(parent)
	signals, second, released := make(chan os.Signal, 2), make(chan struct{}), make(chan struct{})
	c.signals = signals
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	proc.SuspendTogether()
	// Otherwise `detoks run | head` would kill detoks and orphan its tasks.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		for _, react := range []func(){
			func() {
				cancel()
				c.progress.Say("Stopping; tasks have 5 s to tidy up. Press Ctrl-C again to stop now.\n")
			},
			func() { close(second) },
		} {
			select {
			case <-signals:
				react()
			case <-released:
				return
			}
		}
	}()
	return ctx, second, func() {
		signal.Stop(signals)
		close(released)
		cancel()
	}
}
