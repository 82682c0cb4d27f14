// Package runner carries out tasks: commands in a shell, and prose through
// coding agents. Runners write to the log that they are given and never see the terminal.
package runner

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/proc"
	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/taskgraph"
)

// Environment is what child processes inherit.
type Environment struct{ inherited, inCopy []string }

// NewEnvironment takes detoks's own environment, and the same without what ties git to the user's repository.
func NewEnvironment(environ, inCopy []string) Environment {
	return Environment{environ, inCopy}.Without("PWD", "DETOKS_RUN_ID", "DETOKS_TASK_ID", "DETOKS_TASK_TYPE", "DETOKS_ITEMS")
}

// Without returns the environment without some variables.
func (e Environment) Without(names ...string) Environment {
	return Environment{without(e.inherited, names...), without(e.inCopy, names...)}
}

func without(environ []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(names, name)
	})
}

func (e Environment) command(a *executor.Attempt, argv []string, extra ...string) proc.Command {
	inherited := e.inherited
	var start func([]string, *os.ProcAttr) (*os.Process, error)
	if a.Copy != nil {
		inherited, start = e.inCopy, a.Copy.Start
	}
	for _, variable := range extra {
		name, _, _ := strings.Cut(variable, "=")
		inherited = without(inherited, name)
	}
	own := []string{"PWD=" + a.Dir, "DETOKS_RUN_ID=" + a.RunID, "DETOKS_TASK_ID=" + a.Task.ID, "DETOKS_TASK_TYPE=" + string(a.Task.Type)}
	if len(a.Task.Items) > 0 {
		own = append(own, "DETOKS_ITEMS="+strings.Join(a.Task.Items, "\n"))
	}
	c := proc.Command{
		Argv: argv, Dir: a.Dir, Env: slices.Concat(inherited, own, extra), Start: start, Stdout: a.Log, Mark: a.Mark, Hurry: a.Hurry,
		// A copy is reused or removed, so nothing may stay behind in one.
		KeepChildren: a.Lasting && (a.Task.Run != "" || a.Task.Access == taskgraph.ShellAccess),
	}
	if a.Stdout != nil {
		c.Stdout, c.Stderr = a.Stdout, a.Log
	}
	return c
}

// Shell runs a task's command with /bin/sh.
type Shell struct{ Environment }

// Run implements executor.Runner.
func (s Shell) Run(ctx context.Context, a *executor.Attempt) (executor.Result, error) {
	// Starting a plain command directly halves its cost. If that fails, the shell has the last word.
	// An overlay could not tell a program that is missing from one that fails.
	if argv := shell.Argv(a.Task.Run); argv != nil && a.Copy == nil {
		err := proc.Run(ctx, s.command(a, argv))
		if _, unstarted := errors.AsType[*proc.StartError](err); !unstarted {
			return executor.Result{}, err
		}
	}
	script := shell.StopAtFailure(a.Task.Run)
	argv := []string{"/bin/sh", "-c", script, "/bin/sh"}
	// Linux refuses an argument of over 128 KiB.
	if len(script) > 100<<10 {
		dir, err := os.MkdirTemp("", "detoks-")
		if err != nil {
			return executor.Result{}, err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		argv = []string{"/bin/sh", dir + "/command"}
		if err := os.WriteFile(argv[1], []byte(Relocate(script, a.Origin, a.Root)), 0o600); err != nil {
			return executor.Result{}, err
		}
	}
	return executor.Result{}, proc.Run(ctx, s.command(a, append(argv, a.Task.Items...)))
}
