package executor

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/shell"
)

// This file reads items from what a command prints.

// listByCommand makes an item of each line that a command prints. Its warnings go to standard error, and are none.
func listByCommand(ctx context.Context, shell Runner, a *Attempt) (answer string, err error) {
	log, listing := &usedWriter{Writer: a.Log}, *a
	listing.Log = log
	text, err := printed(ctx, shell, &listing, a.Log)
	isSilent := text == "" && !log.isUsed
	if isSilent && hasMatchedNothing(a.Task.Run, err) {
		err = nil
	}
	if err != nil {
		return "", err
	}
	return withItems("", tidy(linesOf(text)))
}

type usedWriter struct {
	io.Writer
	isUsed bool
}

func (w *usedWriter) Write(p []byte) (int, error) {
	w.isUsed = w.isUsed || len(p) > 0
	return w.Writer.Write(p)
}

// exited is the error of a program that has ended with an exit code.
type exited interface {
	error
	ExitCode() int
}

// searches exit with 1 when nothing matches, and with more on an error.
var searches = []string{"grep", "egrep", "fgrep", "rg"}

func hasMatchedNothing(command string, failure error) bool {
	exit, hasExited := errors.AsType[exited](failure)
	calls := shell.Calls(command)
	if !hasExited || exit.ExitCode() != 1 || len(calls) == 0 {
		return false
	}
	last := calls[len(calls)-1]
	program := path.Base(last[0])
	return slices.Contains(searches, program) || program == "git" && slices.Contains(last, "grep")
}

var colours = lazy.Regexp("\x1b\\[[0-9;]*[mK]")

// linesOf also takes a NUL for the end of a line, as find -print0 writes it.
func linesOf(text string) []string {
	lines := strings.FieldsFunc(colours.ReplaceAllString(text, ""), func(r rune) bool { return r == '\n' || r == 0 })
	for n, line := range lines {
		// git prints a name that is not plain ASCII in quotes, with C's escapes.
		if strings.HasPrefix(line, `"`) && strings.Contains(line, `\`) {
			if name, err := strconv.Unquote(line); err == nil {
				lines[n] = name
			}
		}
	}
	return lines
}

// asArguments keeps a command from taking the name of a file in dir for an option.
func asArguments(items []string, dir string) []string {
	for n, item := range items {
		if !strings.HasPrefix(item, "-") {
			continue
		}
		if _, err := os.Lstat(dir + item); err == nil {
			items[n] = "./" + item
		}
	}
	return items
}
