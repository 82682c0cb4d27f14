package app

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/shell"
)

// allowedFile has the commands that the user has allowed for good, each quoted on a line.
// It is in the state folder, so that neither a commit nor a task's copy can add to it.
func (a *App) allowedFile() string { return filepath.Join(a.StateDir(), "allowed") }

func (a *App) allowAlways(command string) error {
	file, err := os.OpenFile(a.allowedFile(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strconv.Quote(command) + "\n")
	return cmp.Or(err, file.Close())
}

// allows returns the test of whether a command is allowed for good: by a line of a runner's "allow", or by an earlier answer.
func (a *App) allows(lines []string) func(command string) bool {
	file := a.allowedFile()
	return func(command string) bool {
		words := shell.Argv(command)
		isCovered := func(line string) bool {
			start := shell.Argv(line)
			return line == command || start != nil && len(words) > len(start) && slices.Equal(words[:len(start)], start)
		}
		answers, _ := os.ReadFile(file)
		return slices.ContainsFunc(lines, isCovered) || slices.Contains(strings.Split(string(answers), "\n"), strconv.Quote(command))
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
