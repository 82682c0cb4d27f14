package runner

import (
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/taskgraph"
)

// permits reports whether a command is one of the project's own. Only an editor may add
// options to one: `go test -exec` runs anything, but so does a test that it could write.
func (p *Agent) permits(a *executor.Attempt, command string) bool {
	words := shell.Argv(command)
	plain := strings.Join(words, " ")
	return p.freeShell(a) || slices.Contains(p.allowed(a), strings.TrimSpace(command)) || words != nil && slices.ContainsFunc(p.grants(a), func(g grant) bool {
		more, extends := strings.CutPrefix(plain+" ", g.command+" ")
		return extends && (more == "" || g.withArguments && (a.Task.Access >= taskgraph.EditAccess || !strings.Contains(" "+more, " -")))
	})
}
