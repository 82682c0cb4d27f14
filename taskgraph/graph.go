// Package taskgraph holds tasks and the order between them. It reads and writes
// the graph file, validates a graph, and lowers it to the Plan that a scheduler
// runs. A Plan never changes: Extend makes a new one. The status of a run lives in package state.
package taskgraph

import (
	"encoding/json"
	"errors"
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
	MaxRounds   = 100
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
	Request string   `json:"request,omitempty" jsonschema:"What was asked, for agents to refer to"`
	Notes   []string `json:"notes,omitempty" jsonschema:"Background and constraints, which every agent gets"`
	Tasks   []Task   `json:"tasks"`

	// places is parallel to Tasks in a graph that came from a file.
	places []taskPlaces
}

// Task is one unit of work. docs/graph.md describes each field.
type Task struct {
	ID        string            `json:"id"`
	Type      Type              `json:"type,omitempty" jsonschema:"Worked out if left out"`
	Text      string            `json:"text,omitempty" jsonschema:"What an agent is to do"`
	ForEach   *ForEach          `json:"for_each,omitempty" jsonschema:"Do the task once for each item"`
	Run       string            `json:"run,omitempty" jsonschema:"A shell command"`
	Runner    string            `json:"runner,omitempty" jsonschema:"Who does a task that has no command"`
	Access    Access            `json:"access,omitempty" jsonschema:"What its agent may do; it follows from the type if left out"`
	Context   string            `json:"context,omitempty" jsonschema:"fresh starts a new conversation, where it would continue its dependency's"`
	Check     string            `json:"check,omitempty" jsonschema:"A command that must pass on the result"`
	Rounds    *int              `json:"rounds,omitempty" jsonschema:"How often a failed check goes back to the agent, or a repair may run"`
	MustRun   bool              `json:"must_run,omitempty" jsonschema:"Its agent cannot pass this check without running a command"`
	Review    string            `json:"review,omitempty" jsonschema:"The runner that reviews the result"`
	Repairs   IDs               `json:"repairs,omitempty" jsonschema:"Run only if this task failed, and then check it again"`
	DependsOn []string          `json:"depends_on,omitempty" jsonschema:"Tasks that must complete first"`
	Guessed   []string          `json:"guessed,omitempty" jsonschema:"The dependencies that only keep the written order"`
	MayWait   bool              `json:"may_wait,omitempty" jsonschema:"If it fails before the editors above it have landed, wait for them and go on"`
	Why       map[string]string `json:"why,omitempty" jsonschema:"The reason for each dependency"`
	Timeout   *Duration         `json:"timeout,omitempty" jsonschema:"30m if left out; 0 lifts it"`
	Retries   int               `json:"retries,omitempty" jsonschema:"More attempts after a failure"`
	Locks     []string          `json:"locks,omitempty" jsonschema:"Tasks that share a name never overlap"`
	Approval  bool              `json:"approval,omitempty" jsonschema:"Wait for a person first"`
	Done      bool              `json:"done,omitempty" jsonschema:"Never run"`
	Optional  bool              `json:"optional,omitempty" jsonschema:"Run only with --optional"`
	Manual    bool              `json:"manual,omitempty" jsonschema:"For a person to do"`
	Join      bool              `json:"join,omitempty" jsonschema:"Only gather dependencies"`
	Closing   bool              `json:"closing,omitempty" jsonschema:"Run in a copy, and fail only if it passed before the run"`
	Source    string            `json:"source,omitempty" jsonschema:"Where the task is written, as file:line"`
	ItemOf    string            `json:"item_of,omitempty" jsonschema:"The fan-out that has added the task"`
	Items     []string          `json:"items,omitempty" jsonschema:"The items that the fan-out has given it"`
}

// Fresh is the Context of a task that continues no other's conversation.
const Fresh = "fresh"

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

// CheckRounds is how many times a failed check goes back to the task's agent.
func (t *Task) CheckRounds() int {
	const usual = 2
	if t.Rounds == nil || len(t.Repairs) > 0 {
		return usual
	}
	return *t.Rounds
}

// RepairRounds is how many times the task may repair. It is 0 for one that is no repair.
func (t *Task) RepairRounds() int {
	switch {
	case len(t.Repairs) == 0:
		return 0
	case t.Rounds == nil:
		return 1
	}
	return *t.Rounds
}

// NeedsAgent reports whether the task is prose for a runner to carry out.
func (t *Task) NeedsAgent() bool {
	return t.Run == "" && !t.Join && !t.Manual && !t.Done
}

// needs lists every task that must end first: dependencies, then repaired checks, then the task that lists its items.
func (t *Task) needs() []string {
	if t.ForEach != nil && t.ForEach.Lines != "" {
		return slices.Concat(t.DependsOn, t.Repairs, []string{t.ForEach.Lines})
	} else if len(t.Repairs) == 0 {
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
	parsed, err := time.ParseDuration(strings.ReplaceAll(string(text), " ", ""))
	if err != nil || parsed < 0 {
		return errors.New("a time with its unit, such as 90s or 10m, or 0 for none")
	}
	*d = Duration(parsed)
	return nil
}

// Clone returns a graph whose tasks can be changed. Their lists and maps are still shared.
func (g *Graph) Clone() *Graph {
	clone := *g
	clone.Notes, clone.Tasks = slices.Clone(g.Notes), slices.Clone(g.Tasks)
	return &clone
}
