package app

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/textfile"
	"github.com/detoks/detoks/shell"
)

// allowedFile has a line for each command that the user has allowed for good. It is outside every project, so that no task can add to it.
func allowedFile() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "detoks", "allowed"), err
}

func (a *App) allowedLine(command string) string { return fmt.Sprintf("%q %q", a.Root, command) }

func (a *App) allowAlways(command string) error {
	name, err := allowedFile()
	if err != nil {
		return err
	} else if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	// The user's editor may have left the last line open.
	_, err = file.WriteString("\n" + a.allowedLine(command))
	return cmp.Or(err, file.Close())
}

func (a *App) isAlwaysAllowed(command string) bool {
	name, err := allowedFile()
	if err != nil {
		return false
	}
	const longest = 16 << 20
	text, _ := textfile.ReadFile(name, name, longest)
	return slices.Contains(strings.Split(string(text), "\n"), a.allowedLine(command))
}

// allows returns the test of whether a command is allowed for good: by a line of a runner's "allow", or by an earlier answer.
func (a *App) allows(lines []string) func(command string) bool {
	return func(command string) bool {
		words := shell.Argv(command)
		isCovered := func(line string) bool {
			start := shell.Argv(line)
			return line == command || start != nil && len(words) > len(start) && slices.Equal(words[:len(start)], start)
		}
		return slices.ContainsFunc(lines, isCovered) || a.isAlwaysAllowed(command)
	}
}

// remembering is a person whose "always" is kept.
type remembering struct {
	executor.Approver
	app *App
}

func (r remembering) Approve(ctx context.Context, q executor.Question) (answer executor.Answer, answered bool) {
	q.MayRemember = true
	answer, answered = r.Approver.Approve(ctx, q)
	if answer.Always {
		if err := r.app.allowAlways(q.Ask.Command); err != nil {
			r.app.Notify("the command is allowed only this once: " + err.Error())
		}
	}
	return answer, answered
}
