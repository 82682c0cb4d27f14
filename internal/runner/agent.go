package runner

import (
	"path"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/taskgraph"
)

// allowed lists the commands that an attempt may run, or nil if it may run any or none.
func (p *Agent) allowed(a *executor.Attempt) []string {
	if p.freeShell(a) {
		return nil
	}
	if a.Task.Access == taskgraph.ReadAccess {
		return p.Allow
	}
	commands := slices.Concat(p.Commands, p.Allow)
	if a.Task.Check != "" {
		commands = append(commands, executor.CheckLine(a.Task))
	}
	for _, other := range a.Context.Others {
		if other.Check != "" && !slices.Contains(commands, other.Check) {
			commands = append(commands, other.Check)
		}
	}
	return commands
}

func (p *Agent) freeShell(a *executor.Attempt) bool {
	return a.Task.Access == taskgraph.ShellAccess || p.Shell && a.Task.Access != taskgraph.ReadAccess
}

// mayCallServers reports whether an attempt may call the tools of MCP servers, which nothing keeps from changing things.
func mayCallServers(a *executor.Attempt) bool { return a.Task.Access >= taskgraph.EditAccess }

// grant is one simple command that an agent may run.
type grant struct {
	command string
	// withArguments allows more words after it.
	withArguments bool
}

// patterns returns the grant with * for any words.
func (g grant) patterns() []string {
	if g.withArguments {
		return []string{g.command, g.command + " *"}
	}
	return []string{g.command}
}

// grants breaks the allowed commands into the parts that agents check one by one.
func (p *Agent) grants(a *executor.Attempt) []grant {
	var grants []grant
	for _, command := range p.allowed(a) {
		for _, words := range shell.Calls(command) {
			open := narrows(words) || slices.Contains(p.Allow, command)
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

// toolchains take the names of packages, files or tests after a subcommand.
var toolchains = strings.Fields("go golangci-lint npm pnpm yarn bun deno cargo ruff eslint jest vitest gradle gradlew mvn mvnw dotnet swift mix")

// narrows reports whether more words only make a command do less, as they do `npm test`.
// They make `make test` any target at all, and `rm -rf dist` any file.
func narrows(words []string) bool {
	return len(words) > 1 && slices.Contains(toolchains, path.Base(words[0])) || slices.Contains(words[:min(len(words), 3)], "pytest")
}
