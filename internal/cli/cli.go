// Package cli is the command line. It only parses and prints; package app does the work.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/internal/view"
	"github.com/detoks/detoks/shell"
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
	terminal *os.File
	// signals takes the system's, and the live view's Ctrl-C.
	signals chan os.Signal
}

func newCLI() *cli { return &cli{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr} }

// Command returns the command tree, for generating its manual.
func Command() *cobra.Command { return newCLI().root() }

// Main runs the program and returns its exit code.
func Main(args []string) int {
	c := newCLI()
	return c.execute(c.root(), args)
}

func (c *cli) execute(root *cobra.Command, args []string) int {
	root.Version, root.SilenceErrors, root.SilenceUsage = version(), true, true
	root.PersistentPreRunE = func(*cobra.Command, []string) error { return c.open() }
	root.SetFlagErrorFunc(explainFlag)
	root.SetArgs(args)
	return c.complain(root.Execute())
}

// complain prints an error, if there is anything to say of it, and returns its exit code.
func (c *cli) complain(err error) int {
	code := exitBadInput
	if exit, ok := errors.AsType[exitError](err); ok {
		code, err = exit.code, exit.cause
	} else if errors.Is(err, context.Canceled) {
		code, err = exitInterrupted, nil
	} else if err == nil {
		code = exitDone
	}
	if err == nil {
		return code
	}
	prefix, secrets := "detoks: ", state.SecretsIn(os.Environ())
	if _, positioned := errors.AsType[taskgraph.Diagnostics](err); positioned {
		prefix = ""
	}
	if c.App != nil {
		secrets = c.Secrets
	}
	_, _ = fmt.Fprintln(c.stderr, prefix+view.Visible(secrets.Hide(err.Error())))
	return code
}

func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "detoks",
		Short: "make for requests: compile what you would ask a coding agent, and run it in parallel",
		Long: `detoks compiles a request into a graph of tasks, then runs the graph in parallel
through your shell and your coding agents, skipping the dependents of whatever fails.
With no command, at a terminal, it asks for requests.

Each agent works in its own copy of the project. When its task succeeds, its change
"lands": detoks merges it into your files. "detoks undo" takes it back.

Exit codes: 0 all done, 1 a task failed, 2 bad input or set-up (nothing ran),
3 paused for a person or a budget, 130 interrupted.`,
		Example: `  detoks run "Run the linter and run the tests, then run the build"
  detoks inspect "Fix the login bug and bump the year in LICENSE, then run the tests"`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			return fmt.Errorf("unknown command %q%s", args[0], cmp.Or(taskgraph.Suggest(args[0], commandNames(cmd)), "; for a request, try: detoks run "+shell.Quote(strings.Join(args, " "))))
		},
		RunE: c.converse,
	}
	root.AddCommand(
		c.compile(), c.inspect(), c.run(), c.resume(), c.status(), c.logs(), c.runs(),
		c.decide("approve", true), c.decide("reject", false), c.diff(), c.undo(), c.report(), c.clean(),
		c.doctor(), c.schema(), c.mcp(),
	)
	root.AddCommand(c.steering()...)
	c.complete(root.Commands())
	return root
}

func commandNames(root *cobra.Command) (names []string) {
	for _, cmd := range root.Commands() {
		names = append(names, cmd.Name())
	}
	return names
}

// release is set by the linker in a packaged build.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (c *cli) open() (err error) {
	c.App, err = app.New(func(notice string) { c.progress.Say("note: " + view.Visible(notice) + "\n") })
	if err != nil {
		return err
	}
	if isTerminal(c.stdin) && isTerminal(c.stderr) {
		c.useTerminal(c.stdin)
	} else {
		c.useTerminal(nil)
	}
	return nil
}

// openTerminal lets a person answer although standard input is a pipe. Any other input means that nobody is to be asked.
func (c *cli) openTerminal() {
	info, err := c.stdin.Stat()
	if err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return
	}
	if terminal, err := os.Open("/dev/tty"); err == nil {
		c.useTerminal(terminal)
	}
}

func (c *cli) useTerminal(terminal *os.File) {
	c.terminal, c.progress = terminal, view.NewProgress(c.stderr, terminal, c.Secrets)
}

// wantsLiveView is false in the background, where taking over the keyboard would stop the process.
func (c *cli) wantsLiveView() bool {
	if c.terminal == nil || !isTerminal(c.stdout) || os.Getenv("NO_COLOR") != "" || os.Getenv("CI") != "" || os.Getenv("TERM") == "dumb" {
		return false
	}
	group, err := unix.IoctlGetInt(int(c.terminal.Fd()), unix.TIOCGPGRP)
	return err != nil || group == unix.Getpgrp()
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func (c *cli) print(text string) error {
	_, err := io.WriteString(c.stdout, c.Secrets.Hide(text))
	return err
}

// verbatim is standard output for logs and patches: exact in a pipe, harmless on a terminal.
func (c *cli) verbatim() io.Writer {
	if isTerminal(c.stdout) {
		return &view.PlainWriter{Writer: c.stdout}
	}
	return c.stdout
}

// confirm asks a yes-or-no question. With no terminal the answer is no.
func (c *cli) confirm(ctx context.Context, question string) bool {
	if c.terminal == nil {
		return false
	}
	answer, _ := c.progress.Ask(ctx, question+" [y/N] ")
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}
