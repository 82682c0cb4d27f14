package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/taskgraph"
)

// permission answers from the task's access. It never picks "always", which the agent would keep for other tasks and for the user.
func (c *acpClient) permission(request acp.RequestPermissionRequest) acp.RequestPermissionOutcome {
	option := func(kind acp.PermissionOptionKind) int {
		return slices.IndexFunc(request.Options, func(option acp.PermissionOption) bool { return option.Kind == kind })
	}
	call := c.track(request.ToolCall)
	c.log(call)
	chosen := option(acp.PermissionOptionKindAllowOnce)
	if c.s.ended || chosen < 0 || !c.allows(call) {
		c.refuse(call)
		chosen = option(acp.PermissionOptionKindRejectOnce)
	}
	if c.s.ended || chosen < 0 {
		return acp.NewRequestPermissionOutcomeCancelled()
	}
	return acp.NewRequestPermissionOutcomeSelected(request.Options[chosen].OptionId)
}

func (c *acpClient) allows(call *acpCall) bool {
	a := c.s.attempt
	switch {
	case call.edits():
		isBarred := func(path string) bool { return !isInCopy(a, path) }
		return a.Task.Access >= taskgraph.EditAccess && len(call.paths) > 0 && !slices.ContainsFunc(call.paths, isBarred)
	case call.kind == acp.ToolKindExecute:
		return c.agent.freeShell(a) || isInCopy(a, call.dir) && c.agent.permits(a, call.command)
	}
	return call.kind == acp.ToolKindRead || call.kind == acp.ToolKindSearch
}

// refuse notes a call that may not go ahead, and puts it to the user if it is a command that detoks could run for them.
func (c *acpClient) refuse(call *acpCall) {
	s, a := c.s, c.s.attempt
	call.isRefused, c.isReplying = true, false
	switch {
	case s.ended:
	case call.kind == acp.ToolKindExecute && call.command != "" && isInCopy(a, call.dir) && !a.StaysReader:
		command := call.command
		if dir, _ := filepath.Rel(a.Dir, absolute(a, call.dir)); dir != "." {
			// The next attempt may have another copy, so the path is relative.
			command = fmt.Sprintf("cd %s || exit; %s", shell.Quote("./"+dir), command)
		}
		s.ask("the agent wants to run a command that this task is not allowed", command)
	case call.edits():
		s.edited(false)
		fallthrough
	default:
		s.deny(string(call.kind))
	}
}

func absolute(a *executor.Attempt, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(a.Dir, path)
}

// isInCopy reports whether a path is among the attempt's own files. The agent, not
// detoks, will open it, so a link or a ".." on the way could lead anywhere.
func isInCopy(a *executor.Attempt, path string) bool {
	inside, err := filepath.Rel(a.Root, absolute(a, path))
	if err != nil || !filepath.IsLocal(inside) || slices.Contains(strings.Split(path, "/"), "..") {
		return false
	}
	root, err := os.OpenRoot(a.Files())
	if err != nil {
		return false
	}
	defer func() { _ = root.Close() }()
	for ; inside != "."; inside = filepath.Dir(inside) {
		name := strings.ToLower(filepath.Base(inside))
		info, err := root.Lstat(inside)
		isPlain := errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode()&fs.ModeSymlink == 0
		if !isPlain || name == ".git" || name == ".detoks" {
			return false
		}
	}
	return true
}

// acpQuestion is an elicitation: a message, and the fields of a form.
type acpQuestion struct {
	Message         string
	RequestedSchema struct {
		Properties map[string]struct {
			Title, Description string
			Enum               []string
			OneOf              []struct{ Const, Title string }
		}
	}
}

// String puts the form in words, since the user answers in words.
func (q acpQuestion) String() string {
	text, fields := q.Message, q.RequestedSchema.Properties
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		field := fields[name]
		choices := field.Enum
		for _, choice := range field.OneOf {
			choices = append(choices, cmp.Or(choice.Title, choice.Const))
		}
		label := cmp.Or(field.Description, field.Title, name)
		text += " (" + strings.TrimSuffix(label+": "+strings.Join(choices, ", "), ": ") + ")"
	}
	return text
}
