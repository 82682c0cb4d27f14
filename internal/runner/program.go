package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/proc"
)

// dialect is how one coding-agent program is started and understood.
type dialect struct {
	// login is how the user gets back in after an authentication error.
	login string
	// launch adds to the command line for one attempt.
	launch func(ctx context.Context, p *Program, a *executor.Attempt, l *launch) error
	// read takes in one line of standard output.
	read func(s *session, line []byte)
	// readLast, if set, takes in what has no event, once the program has ended. complaints is its standard error.
	readLast func(s *session, complaints string)
	sandbox  sandbox
	rule     ruler
}

// programKind completes the Kind of a coding-agent program, which is on PATH under the kind's name unless the configuration says otherwise.
func programKind(kind Kind, d dialect) Kind {
	kind.build = func(agent Agent) (executor.Runner, error) {
		if len(agent.Command) == 0 {
			agent.Command = Argv{kind.Name}
		}
		return &Program{agent, d}, findProgram(agent.Command[0])
	}
	return kind
}

func isOnPath(program string) func() bool { return func() bool { return findProgram(program) == nil } }

func findProgram(program string) error {
	_, err := exec.LookPath(program)
	if errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("%s is not executable; chmod +x it", program)
	} else if err != nil {
		return fmt.Errorf("%s was not found; install it, or choose another runner with --runner", program)
	}
	return nil
}

// Program runs Claude Code, Codex, Gemini CLI or OpenCode, with no more access than the task needs.
// None of them can be judged by its exit code, so their events are read instead.
type Program struct {
	Agent
	dialect dialect
}

type launch struct {
	*conversation
	// last follows the user's own arguments.
	args, last, env []string
	// afterwards runs once the program has ended.
	afterwards func()
	// remarks are added to the prompt, which escape then makes safe for the program.
	remarks []string
	escape  func(string) string
	// isNoisy keeps its standard error out of the log.
	isNoisy bool
	// scratch is a folder for the attempt's own files.
	scratch string
	// isSandboxed is set for a checker or an editor that may run any command, within the agent's sandbox.
	isSandboxed bool
}

// withoutSandbox keeps the attempt to the listed commands, and says why.
func (l *launch) withoutSandbox(a *executor.Attempt, why error) {
	l.isSandboxed = false
	if !errors.Is(why, ErrNoSandbox) {
		_, _ = fmt.Fprintf(a.Log, "> may run only the project's own commands: %v\n", why)
	}
}

func (l *launch) add(args ...string) { l.args = append(l.args, args...) }

// Run implements executor.Runner.
func (p *Program) Run(ctx context.Context, a *executor.Attempt) (executor.Result, error) {
	return p.talk(a, func(c *conversation) (executor.Result, bool, error) { return p.turn(ctx, a, c) })
}

// turn runs the program once.
func (p *Program) turn(ctx context.Context, a *executor.Attempt, c *conversation) (result executor.Result, isSilent bool, err error) {
	d := p.dialect
	l := launch{conversation: c, escape: func(prompt string) string { return prompt }, afterwards: func() {}}
	l.scratch, err = os.MkdirTemp("", "detoks-")
	if err != nil {
		return result, true, err
	}
	defer func() { _ = os.RemoveAll(l.scratch) }()
	l.isSandboxed = p.runsCommands(a)
	if l.isSandboxed {
		err = p.trySandbox(ctx, a)
	}
	if err != nil {
		l.withoutSandbox(a, err)
	}
	if err := cmp.Or(d.launch(ctx, p, a, &l), c.writeIndex()); err != nil {
		return result, true, err
	}
	defer l.afterwards()
	commands := p.allowed(a)
	if l.isSandboxed {
		commands = nil
		l.remarks = append(l.remarks, "You may run any command, in a sandbox that has no network and writes only to the project, temporary files and tool caches.")
	}

	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	finished := make(chan struct{})
	s := &session{attempt: a, conversation: c, kind: p.Kind, login: d.login, abort: abort, release: sync.OnceFunc(func() { close(finished) })}
	events := &lines{read: func(line []byte) { d.read(s, line) }, log: a.Log}
	var complaints ends
	command := p.command(a, slices.Concat([]string(p.Command), l.args, p.Args, l.last), l.env...)
	command.Input, command.Finished = l.escape(c.prompt(a, commands, l.remarks...)), finished
	command.Stdout, command.Stderr = events, io.MultiWriter(a.Log, &complaints)
	if l.isNoisy {
		command.Stderr = &complaints
	}
	err = proc.Run(ctx, command)
	events.flush()
	if d.readLast != nil {
		d.readLast(s, complaints.String())
	}
	result, err = s.result(err, complaints.String())
	if result.Command != "" && err == nil {
		result.Ruling = p.ruleOn(context.WithoutCancel(ctx), a, result.Command)
	}
	return result, s.isSilent(), err
}

// denyCall notes a call that the program has refused. command is empty unless that was a shell command.
func (s *session) denyCall(tool, command string) {
	if command == "" {
		s.deny(tool)
	} else {
		s.refuse(tool, command)
		s.activity("refused:", command)
	}
}

// logsFolder holds the full results that a prompt may point to.
func logsFolder(a *executor.Attempt) string { return filepath.Dir(a.Results) }

// pointAtInstructions names the project's instruction file, which is not loaded without the project's settings.
func (l *launch) pointAtInstructions(a *executor.Attempt, names ...string) {
	before := len(l.remarks)
	for _, name := range names {
		for _, dir := range slices.Compact([]string{a.Dir, a.Root}) {
			if _, err := os.Stat(filepath.Join(a.Files(), strings.TrimPrefix(dir, a.Root), name)); !errors.Is(err, os.ErrNotExist) {
				l.remarks = append(l.remarks, fmt.Sprintf("First read %s, and follow it.", filepath.Join(dir, name)))
			}
		}
		if len(l.remarks) > before {
			return
		}
	}
}

// escapeMentions is for programs that would replace @path with that file's content.
func escapeMentions(prompt string) string {
	if !strings.Contains(prompt, "@") {
		return prompt
	}
	return "Below, a backslash stands before every at sign; it is not part of the text.\n" + strings.ReplaceAll(prompt, "@", `\@`)
}
