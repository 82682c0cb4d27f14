package runner

import (
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/project"
	"github.com/detoks/detoks/internal/shell"
)

// Agent is a runner whose commands detoks can limit.
type Agent struct {
	Environment
	project.Runner
	// Commands may be run by editors and checkers.
	Commands []string
}

// allowed lists the commands that an attempt may run, or nil if it may run any or none.
func (p *Agent) allowed(a *executor.Attempt) []string {
	if p.freeShell(a) {
		return nil
	}
	if a.Access == executor.Read {
		return p.Allow
	}
	commands := slices.Concat(p.Commands, p.Allow)
	if a.Task.Check != "" {
		commands = append(commands, a.Task.Check)
	}
	return commands
}

func (p *Agent) freeShell(a *executor.Attempt) bool {
	return a.Access == executor.Shell || p.Shell && a.Access != executor.Read
}

// grant is one simple command that an agent may run.
type grant struct {
	command string
	// withArguments allows more words after it.
	withArguments bool
}

// grants breaks the allowed commands into the parts that agents check one by one.
func (p *Agent) grants(a *executor.Attempt) []grant {
	var grants []grant
	for _, command := range p.allowed(a) {
		for _, words := range shell.Calls(command) {
			// More words make `make test` any target at all, and `npm test` only fewer tests.
			open := len(words) > 1 && !slices.Contains([]string{"make", "just", "task", "cd"}, words[0]) || slices.Contains(p.Allow, command) || words[0] == "pytest"
			if last := words[len(words)-1]; open && len(words) > 2 && (last == "./..." || last == ".") {
				words = words[:len(words)-1]
			}
			if text := strings.Join(words, " "); !strings.ContainsAny(text, "*(),\n") {
				grants = append(grants, grant{text, open})
			}
		}
	}
	return grants
}
