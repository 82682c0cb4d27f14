// Package proc runs a program so that everything it starts can be stopped,
// and nothing else is. No process id is ever stored: a task's processes are
// known by a mark that they inherit, so they are found again after a crash.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// Grace is how long processes get between SIGTERM and SIGKILL.
const Grace = 5 * time.Second

// lingerAfterResult is how long a program may take to exit once it has given its result.
const lingerAfterResult = 2 * time.Second

// Command is a program to run.
type Command struct {
	Argv []string
	Dir  string
	Env  []string
	// Start, unless nil, starts the program in place of os.StartProcess, and finds it on its own PATH.
	Start func(argv []string, attributes *os.ProcAttr) (*os.Process, error)
	// Input is its standard input, which then closes.
	Input string
	// Stdin, unless nil, takes the place of Input, for a program that is talked to while it runs. The caller closes it.
	Stdin *os.File
	// A nil Stderr shares Stdout, which keeps the two in order.
	Stdout, Stderr io.Writer

	// Mark is unique to the attempt, in letters, digits and hyphens.
	Mark string
	// Finished is closed once the program has given its result.
	Finished <-chan struct{}
	// Hurry is closed to skip the grace.
	Hurry <-chan struct{}
	// KeepChildren lets what a successful program leaves behind, such as a server, live on.
	KeepChildren bool
}

// ExitError is a program's failure by its own account.
type ExitError struct{ Status syscall.WaitStatus }

func (e *ExitError) Error() string {
	if e.Status.Signaled() {
		return fmt.Sprintf("ended by signal: %v", e.Status.Signal())
	}
	return fmt.Sprintf("exit code %d", e.Status.ExitStatus())
}

// ExitCode is -1 if a signal ended the program.
func (e *ExitError) ExitCode() int { return e.Status.ExitStatus() }

// Run runs the command to its end. If ctx ends first, it stops the command's
// processes and returns the cause.
func Run(ctx context.Context, c Command) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	process, streams, err := c.start()
	if err != nil {
		return err
	}
	defer suspension.running.Delete(process.Pid)
	family := family{mark: c.Mark, session: process.Pid}
	var exit error
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		exit = wait(process)
	}()

	var overdue <-chan time.Time
	for finished, waiting := c.Finished, true; waiting; {
		select {
		case <-finished:
			finished, overdue = nil, time.After(lingerAfterResult)
			continue
		case <-exited:
			err = exit
			if !c.KeepChildren || err != nil {
				family.stop(c.Hurry)
			}
		case <-overdue:
			family.stop(c.Hurry)
			<-exited
		case <-ctx.Done():
			family.stop(c.Hurry)
			<-exited
			err = context.Cause(ctx)
		}
		waiting = false
	}
	streams.finish()
	return err
}

func wait(process *os.Process) error {
	result, err := process.Wait()
	if err != nil || result.Success() {
		return err
	}
	return &ExitError{result.Sys().(syscall.WaitStatus)}
}

func (c *Command) start() (*os.Process, *streams, error) {
	start := c.Start
	if start == nil {
		start = startHere
	}
	s, files, err := openStreams(c)
	if err != nil {
		return nil, nil, err
	}
	suspension.RLock()
	defer suspension.RUnlock()
	process, err := start(c.Argv, &os.ProcAttr{
		Dir: c.Dir, Env: append(c.Env[:len(c.Env):len(c.Env)], MarkVariable(c.Mark)), Files: files,
		// With no terminal, a password prompt fails at once and Ctrl-C reaches only detoks.
		Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err == nil {
		brand(process.Pid, c.Mark)
		suspension.running.Store(process.Pid, c.Mark)
	}
	s.started()
	if err != nil {
		s.finish()
		return nil, nil, &StartError{err}
	}
	return process, s, nil
}

func startHere(argv []string, attributes *os.ProcAttr) (process *os.Process, err error) {
	path := argv[0]
	if !strings.Contains(path, "/") {
		path, err = exec.LookPath(path)
		if err != nil {
			return nil, err
		}
	}
	return os.StartProcess(path, argv, attributes)
}

// StartError means that the program never ran.
type StartError struct{ Err error }

func (e *StartError) Error() string {
	if cause, ok := errors.AsType[*os.PathError](e.Err); ok {
		return fmt.Sprintf("cannot start %s: %v", cause.Path, cause.Err)
	}
	return e.Err.Error()
}

func (e *StartError) Unwrap() error { return e.Err }

// MarkVariable is the environment entry that carries a mark. It has the mark in its name,
// so that a detoks inside a task adds to it rather than replaces it.
func MarkVariable(mark string) string {
	return "DETOKS_ATTEMPT_" + strings.ReplaceAll(mark, "-", "_") + "=1"
}
