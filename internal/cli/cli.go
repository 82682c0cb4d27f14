// Package cli is the command line. It only parses and prints; package app does the work.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/internal/view"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// The exit codes.
const (
	exitDone        = 0
	exitFailed      = 1
	exitBadInput    = 2
	exitPaused      = 3
	exitInterrupted = 130
)

// exitError ends the program with a code of its own. Its cause may be nil.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }

// cli is what every command shares.
type cli struct {
	*app.App
	stdin          *os.File
	stdout, stderr *os.File
	progress       *view.Progress
	// terminal is where a person can answer, or nil.
	terminal io.Reader
}

// Main runs the program and returns its exit code.
func Main(args []string) int {
	c := &cli{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	root := c.root()
	root.SetArgs(args)
	err := root.Execute()
	code := exitBadInput
	if exit, ok := errors.AsType[exitError](err); ok {
		code, err = exit.code, exit.cause
	} else if errors.Is(err, context.Canceled) {
		code, err = exitInterrupted, nil
	} else if err == nil {
		code = exitDone
	}
	if err != nil {
		prefix := "detoks: "
		if _, positioned := errors.AsType[taskgraph.Diagnostics](err); positioned {
			prefix = ""
		}
		_, _ = fmt.Fprintln(c.stderr, prefix+view.Visible(state.SecretsIn(os.Environ()).Hide(err.Error())))
	}
	return code
}

func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "detoks",
		Short: "make for requests: compile what you would ask a coding agent, and run it in parallel",
		Long: `detoks compiles a request into a graph of tasks, then runs the graph in parallel
through your shell and your coding agents, skipping the dependents of whatever fails.

Exit codes: 0 all done, 1 a task failed, 2 bad input or set-up (nothing ran),
3 paused for a person or a budget, 130 interrupted.`,
		Example: `  detoks run "Run the linter and run the tests, then run the build"
  detoks inspect "Fix the login bug and bump the year in LICENSE, then run the tests"`,
		Version: version(), SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(*cobra.Command, []string) error { return c.open() },
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help. Put -- before a request that starts with a dash", err, cmd.CommandPath())
	})
	root.AddCommand(
		c.compile(), c.inspect(), c.run(), c.resume(), c.status(), c.logs(), c.runs(),
		c.decide("approve", true), c.decide("reject", false), c.diff(), c.undo(), c.clean(),
	)
	return root
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (c *cli) open() (err error) {
	if c.App, err = app.New(func(notice string) { c.progress.Say("note: " + view.Visible(notice) + "\n") }); err != nil {
		return err
	}
	if isTerminal(c.stdin) && isTerminal(c.stderr) {
		c.useTerminal(c.stdin)
	} else {
		c.useTerminal(nil)
	}
	return nil
}

func (c *cli) useTerminal(terminal io.Reader) {
	c.terminal, c.progress = terminal, view.NewProgress(c.stderr, terminal, c.Secrets)
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func (c *cli) print(text string) error {
	_, err := io.WriteString(c.stdout, c.Secrets.Hide(text))
	return err
}

// verbatim is standard output for logs and patches: exact in a pipe, harmless on a terminal.
func (c *cli) verbatim() io.Writer {
	if isTerminal(c.stdout) {
		return view.PlainWriter{Writer: c.stdout}
	}
	return c.stdout
}

// confirm asks a yes-or-no question. With no terminal the answer is no.
func (c *cli) confirm(ctx context.Context, question string) bool {
	if c.terminal == nil {
		return false
	}
	answer, _ := c.progress.Ask(ctx, question+" [y/N] ")
	return answer == "y" || answer == "yes"
}
