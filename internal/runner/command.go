package runner

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/proc"
)

func commandKind() Kind {
	return Kind{
		Name: "command", NeedsConfig: true, Unconfined: true,
		lacks: func(c Config) string {
			if len(c.Command) == 0 {
				return `a "command", as in [./agent.sh, --fast]`
			}
			return ""
		},
		build: func(agent Agent) (executor.Runner, error) {
			return Command{agent.Environment, slices.Concat([]string(agent.Command), agent.Args)}, findProgram(agent.Command[0])
		},
	}
}

// Command is an agent that reads its prompt on standard input and answers on standard output.
type Command struct {
	Environment
	Argv []string
}

// Run implements executor.Runner.
func (c Command) Run(ctx context.Context, a *executor.Attempt) (executor.Result, error) {
	var answer ends
	command := c.command(a, c.Argv)
	command.Input, command.Stdout, command.Stderr = Prompt(a, nil), io.MultiWriter(a.Log, &answer), a.Log
	err := proc.Run(ctx, command)
	return resultOf(a, answer.String()), err
}

// ends keeps the beginning and the end of an answer of any length.
type ends struct {
	head, tail []byte
	dropped    int
}

const keptAtEachEnd = 512 << 10

func (e *ends) Write(p []byte) (int, error) {
	room := min(len(p), keptAtEachEnd-len(e.head))
	e.head, e.tail = append(e.head, p[:room]...), append(e.tail, p[room:]...)
	if extra := len(e.tail) - keptAtEachEnd; extra > keptAtEachEnd {
		e.tail, e.dropped = append(e.tail[:0], e.tail[extra:]...), e.dropped+extra
	}
	return len(p), nil
}

func (e *ends) String() string {
	if e.dropped == 0 {
		return string(e.head) + string(e.tail)
	}
	return fmt.Sprintf("%s\n[… %d bytes left out; the log has them …]\n%s", e.head, e.dropped, e.tail)
}
