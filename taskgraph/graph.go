// Package taskgraph holds tasks and the order between them. It reads and writes
// the graph file, validates a graph, and lowers it to the Plan that a scheduler
// runs. A Plan never changes; the status of a run lives in package state.
package taskgraph

import (
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// Version is the graph file format that this package reads and writes.
const Version = 1

// Input past one of these limits is refused.
const (
	MaxFileSize = 64 << 20
	MaxTasks    = 200_000
)

// DefaultTimeout applies to a task that sets none.
const DefaultTimeout = 30 * time.Minute

// Type says what a task mainly does. docs/TYPE_DEFINITION.md defines each.
type Type string

// The eight task types.
const (
	Explore  Type = "explore"
	Analyze  Type = "analyze"
	Create   Type = "create"
	Modify   Type = "modify"
	Validate Type = "validate"
	Execute  Type = "execute"
	Document Type = "document"
	Planning Type = "plan"
)

// Types lists every Type.
func Types() []Type {
	return []Type{Explore, Analyze, Create, Modify, Validate, Execute, Document, Planning}
}

// Graph is the content of a graph file. Stages are derived, so it holds none.
type Graph struct {
	Request string   `json:"request,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	Tasks   []Task   `json:"tasks"`

	// places is parallel to Tasks in a graph that came from a file.
	places []taskPlaces
}

// Task is one unit of work. docs/graph.md describes each field.
type Task struct {
	ID        string            `json:"id"`
	Type      Type              `json:"type,omitempty"`
	Text      string            `json:"text,omitempty"`
	Run       string            `json:"run,omitempty"`
	Runner    string            `json:"runner,omitempty"`
	Check     string            `json:"check,omitempty"`
	Review    string            `json:"review,omitempty"`
	Repairs   IDs               `json:"repairs,omitempty"`
	DependsOn []string          `json:"depends_on,omitempty"`
	Why       map[string]string `json:"why,omitempty"`
	Timeout   *Duration         `json:"timeout,omitempty"`
	Retries   int               `json:"retries,omitempty"`
	Locks     []string          `json:"locks,omitempty"`
	Approval  bool              `json:"approval,omitempty"`
	Done      bool              `json:"done,omitempty"`
	Optional  bool              `json:"optional,omitempty"`
	Manual    bool              `json:"manual,omitempty"`
	Join      bool              `json:"join,omitempty"`
	Source    string            `json:"source,omitempty"`
}

// Title is the task's text, or its command when it has none.
func (t *Task) Title() string {
	if t.Text != "" {
		return t.Text
	}
	return t.Run
}

// TimeLimit is how long one attempt may take. Zero means no limit.
func (t *Task) TimeLimit() time.Duration {
	if t.Timeout == nil {
		return DefaultTimeout
	}
	return time.Duration(*t.Timeout)
}

// NeedsAgent reports whether the task is prose for a runner to carry out.
func (t *Task) NeedsAgent() bool {
	return t.Run == "" && !t.Join && !t.Manual && !t.Done
}

// needs lists every task that must end first: dependencies, then repaired checks.
func (t *Task) needs() []string {
	if len(t.Repairs) == 0 {
		return t.DependsOn
	}
	return slices.Concat(t.DependsOn, t.Repairs)
}

// IDs is a list of task ids that is written as a bare id when it holds one.
type IDs []string

// MarshalJSON implements json.Marshaler.
func (ids IDs) MarshalJSON() ([]byte, error) {
	if len(ids) == 1 {
		return json.Marshal(ids[0])
	}
	return json.Marshal([]string(ids))
}

// UnmarshalJSON implements json.Unmarshaler.
func (ids *IDs) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*ids = IDs{""}
		return json.Unmarshal(data, &(*ids)[0])
	}
	return json.Unmarshal(data, (*[]string)(ids))
}

// Duration is a time.Duration that is written as people type it: 90s, 30m.
type Duration time.Duration

func (d Duration) String() string {
	text := time.Duration(d).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}
