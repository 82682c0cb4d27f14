package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/proc"
	"github.com/detoks/detoks/internal/project"
)

// Traits is what a run has to know of an agent before it starts.
type Traits struct {
	// Unconfined is set when nothing keeps it from changing files in a read-only task.
	Unconfined bool
	// TextOnly is set when it cannot see or change files.
	TextOnly bool
	// ReportsTokens and ReportsCost say which budgets can bind it.
	ReportsTokens, ReportsCost bool
	// Keys are the variables that, when set, are billed in place of a subscription login.
	Keys []string
}

// dialect is how one coding-agent program is started and understood.
type dialect struct {
	Traits
	// login is how the user gets back in after an authentication error.
	login string
	// launch adds to the command line for one attempt.
	launch func(p *Program, a *executor.Attempt, l *launch) error
	// read takes in one line of standard output.
	read func(s *session, line []byte)
}

func dialectOf(kind string) dialect {
	return map[string]dialect{"claude": claude, "codex": codex, "gemini": gemini, "opencode": opencode}[kind]
}

// TraitsOf describes a kind of runner.
func TraitsOf(r project.Runner) Traits {
	switch r.Kind {
	case "command":
		return Traits{Unconfined: true}
	case "http":
		return Traits{TextOnly: true}
	case "anthropic", "openai":
		return Traits{ReportsTokens: true, ReportsCost: r.Price != nil}
	}
	return dialectOf(r.Kind).Traits
}

// Program runs Claude Code, Codex, Gemini CLI or OpenCode, with no more access than the task needs.
// None of them can be judged by its exit code, so their events are read instead.
type Program struct{ Agent }

type launch struct {
	args, env []string
	// remarks are added to the prompt, which escape then makes safe for the program.
	remarks []string
	escape  func(string) string
	// scratch is a folder for the attempt's own files.
	scratch string
}

func (l *launch) add(args ...string) { l.args = append(l.args, args...) }

// Run implements executor.Runner.
func (p *Program) Run(ctx context.Context, a *executor.Attempt) (executor.Result, error) {
	d := dialectOf(p.Kind)
	l := launch{escape: func(prompt string) string { return prompt }}
	var err error
	if l.scratch, err = os.MkdirTemp("", "detoks-"); err != nil {
		return executor.Result{}, err
	}
	defer func() { _ = os.RemoveAll(l.scratch) }()
	if err := d.launch(p, a, &l); err != nil {
		return executor.Result{}, err
	}

	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	finished := make(chan struct{})
	s := &session{attempt: a, kind: p.Kind, login: d.login, abort: abort, release: sync.OnceFunc(func() { close(finished) })}
	events := &lines{read: func(line []byte) { d.read(s, line) }, log: a.Log}
	var complaints ends
	command := p.command(a, slices.Concat([]string(p.Command), l.args, p.Args), l.env...)
	command.Input, command.Finished = l.escape(Prompt(a, p.allowed(a), l.remarks...)), finished
	command.Stdout, command.Stderr = events, io.MultiWriter(a.Log, &complaints)
	err = proc.Run(ctx, command)
	events.flush()
	return s.result(err, complaints.String())
}

// logsFolder holds the full results that a prompt may point to.
func logsFolder(a *executor.Attempt) string { return filepath.Dir(a.Context.LogDir) }

// pointAtInstructions names the project's instruction file, which is not loaded without the project's settings.
func (l *launch) pointAtInstructions(a *executor.Attempt, names ...string) {
	for _, name := range names {
		for _, dir := range slices.Compact([]string{a.Dir, a.Root}) {
			if _, err := os.Stat(filepath.Join(a.Files(), strings.TrimPrefix(dir, a.Root), name)); !errors.Is(err, os.ErrNotExist) {
				l.remarks = append(l.remarks, fmt.Sprintf("First read %s, and follow it.", filepath.Join(dir, name)))
			}
		}
		if len(l.remarks) > 0 {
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
