package executor

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/taskgraph"
)

// This file reads items from what a command prints.

// listByCommand makes an item of each line that a command prints. Its warnings go to standard error, and are none.
func listByCommand(ctx context.Context, runner Runner, a *Attempt) (answer string, err error) {
	log, listing := &usedWriter{Writer: a.Log}, *a
	listing.Log = log
	text, err := printed(ctx, runner, &listing, a.Log)
	isSilent := text == "" && !log.isUsed
	if isSilent && hasMatchedNothing(a.Task.Run, err) {
		err = nil
	}
	// A pipeline has the exit code of its last command, and so hides the failure of the others.
	if err == nil && text == "" && log.isUsed && shell.HasPipe(a.Task.Run) {
		err = errors.New("it listed no items and printed an error, so a command in its pipeline seems to have failed")
	}
	if err != nil {
		return "", err
	}
	return withItems("", tidy(linesOf(text), a))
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
	if !hasExited || exit.ExitCode() != 1 || len(calls) == 0 || !shell.ReachesItsEnd(command) {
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

// tidy drops blank and repeated items, and the space around each unless a file has it in its name.
// An absolute path into the project becomes relative, since each item is worked on and checked in a copy of its own.
func tidy(lines []string, a *Attempt) []string {
	for n, line := range lines {
		lines[n] = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
		if lines[n] != line && exists(folderOf(a)+line) {
			lines[n] = line
		}
		for _, root := range []string{a.Root, a.Origin} {
			if within, isInside := strings.CutPrefix(lines[n], root+"/"); isInside && root != "" {
				lines[n], _ = filepath.Rel(a.Dir, filepath.Join(a.Root, within)) // both are absolute
			}
		}
	}
	return taskgraph.Distinct(slices.DeleteFunc(lines, func(item string) bool { return item == "" }))
}

func exists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}

// asArguments keeps a command from taking the name of a file in dir for an option.
func asArguments(items []string, dir string) []string {
	for n, item := range items {
		if strings.HasPrefix(item, "-") && exists(dir+item) {
			items[n] = "./" + item
		}
	}
	return items
}
