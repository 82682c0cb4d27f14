package taskgraph

import (
	"errors"
	"slices"
	"strings"
)

// Access is what a task's agent may do. Each level has the powers of those before it.
type Access uint8

// The levels of access. The zero Access is one that was left out.
const (
	// ReadAccess allows looking at files.
	ReadAccess Access = iota + 1
	// CheckAccess adds the project's own test, lint and build commands.
	CheckAccess
	// EditAccess adds changing files.
	EditAccess
	// ShellAccess allows any command, in the working directory itself.
	ShellAccess
)

var accessNames = []string{"", "read", "check", "edit", "shell"}

// Accesses lists every Access.
func Accesses() []Access { return []Access{ReadAccess, CheckAccess, EditAccess, ShellAccess} }

func (a Access) String() string { return accessNames[a] }

// MarshalText implements encoding.TextMarshaler.
func (a Access) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Access) UnmarshalText(text []byte) error {
	level := slices.Index(accessNames, strings.ToLower(string(text)))
	if level < 0 {
		return errors.New("read, check, edit or shell")
	}
	*a = Access(level)
	return nil
}

// AccessOrDefault is the task's Access or, if that was left out, the least that its type needs.
// Whether a document task writes a file is in its words, so the compiler states its Access.
func (t *Task) AccessOrDefault() Access {
	switch {
	case t.Access != 0:
		return t.Access
	case t.Type == Execute:
		return ShellAccess
	case t.Type == Create || t.Type == Modify:
		return EditAccess
	case t.Type == Validate:
		return CheckAccess
	}
	return ReadAccess
}

// MayOnlyAnswer reports whether the task can be complete with no file changed, even if it may edit.
func (t *Task) MayOnlyAnswer() bool {
	return t.Type == Explore || t.Type == Analyze || t.Type == Planning || t.Type == Validate
}
