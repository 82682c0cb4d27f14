package taskgraph

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// File is what a graph file holds: a graph, or sentences still to be compiled.
type File struct {
	Graph     *Graph
	Sentences []string
}

var (
	graphKeys = []string{"version", "request", "notes", "tasks", "stages", "sentences"}
	taskKeys  = []string{
		"id", "type", "text", "run", "runner", "check", "review", "repairs", "depends_on", "why", "timeout",
		"retries", "locks", "approval", "done", "optional", "manual", "join", "source",
	}
	// What other task runners call depends_on and run.
	dependencyKeys = []string{"needs", "deps", "depends", "dependencies", "after", "requires"}
	commandKeys    = []string{"cmd", "cmds", "command", "script", "shell", "exec"}
)

// Read parses and validates a graph file in UTF-8 YAML or JSON. Its error is a
// Diagnostics with every problem; name is the file name that they show.
func Read(name string, data []byte) (File, error) {
	if len(data) > MaxFileSize {
		return File{}, Diagnostics{{Position{File: name}, fmt.Sprintf("a graph file may hold at most %d MiB", MaxFileSize>>20)}}
	}
	root, err := parseTree(name, data)
	if err != nil {
		return File{}, err
	}
	r := &reader{name: name, allowance: 8*len(data) + 1<<20, bangs: bangsIn(name, data)}
	file := r.file(root)
	if r.allowance < 0 {
		return File{}, Diagnostics{{Position{File: name}, "YAML aliases expand this file to over 8 times its size; use a task with join: true for a shared list of dependencies"}}
	}
	if file.Graph != nil {
		r.problems = append(r.problems, DAGValidator{}.Validate(file.Graph)...)
	}
	if err := r.problems.Err(); err != nil {
		return File{}, err
	}
	return file, nil
}

type reader struct {
	name     string
	problems Diagnostics
	names    suggester
	// allowance is what aliases may still expand to, in bytes.
	allowance int
	bangs     map[Position]bool
}

func (r *reader) at(n *yaml.Node) Position { return Position{r.name, n.Line, n.Column} }

func (r *reader) file(root *yaml.Node) File {
	if root.Kind != yaml.MappingNode {
		r.problems.add(r.at(root), `a graph file is a mapping with a "tasks" list`)
		return File{}
	}
	graph := &Graph{}
	var sentences []string
	readable := true
	r.fields(root, "the file", func(key, value *yaml.Node) {
		switch key.Value {
		case "version":
			if version := r.text(value, "version"); version != strconv.Itoa(Version) && version != "" {
				r.problems.add(r.at(value), "graph format %q is not known; this detoks reads version %d", version, Version)
			}
		case "request":
			graph.Request = r.text(value, "request")
		case "notes":
			graph.Notes, _ = r.list(value, "notes")
		case "sentences":
			sentences, _ = r.list(value, "sentences")
		case "tasks":
			readable = r.tasks(graph, value)
		case "stages":
		default:
			r.unknownKey(key, graphKeys)
		}
	})
	switch {
	case !readable:
		return File{}
	case len(sentences) > 0 && len(graph.Tasks) > 0:
		r.problems.add(r.at(root), `give "tasks" or "sentences", not both`)
	case len(sentences) > 0:
		return File{Sentences: slices.Concat(sentences, graph.Notes)}
	case len(graph.Tasks) == 0:
		r.problems.add(r.at(root), `nothing to do: the file has no "tasks" and no "sentences"`)
		return File{}
	}
	return File{Graph: graph}
}

func (r *reader) tasks(graph *Graph, list *yaml.Node) bool {
	if list.Kind != yaml.SequenceNode && !isNull(list) {
		r.problems.add(r.at(list), `"tasks" must be a list, as in: - {id: build, run: make}`)
		return false
	}
	if len(list.Content) > MaxTasks {
		r.problems.add(r.at(list), "%s", tooManyTasks(len(list.Content)))
		return false
	}
	graph.Tasks = make([]Task, 0, len(list.Content))
	graph.places = make([]taskPlaces, 0, len(list.Content))
	for _, item := range list.Content {
		if item = r.resolve(item); item.Kind != yaml.MappingNode {
			r.problems.add(r.at(item), "a task is a mapping, as in: {id: build, run: make}")
			continue
		}
		var task Task
		places := taskPlaces{task: r.at(item), id: r.at(item)}
		r.fields(item, "a task", func(key, value *yaml.Node) { r.taskField(&task, &places, key, value) })
		graph.Tasks = append(graph.Tasks, task)
		graph.places = append(graph.places, places)
	}
	return len(graph.Tasks) > 0 || len(list.Content) == 0
}

func (r *reader) taskField(t *Task, places *taskPlaces, key, value *yaml.Node) {
	switch name := key.Value; name {
	case "id":
		t.ID, places.id = r.text(value, name), r.at(value)
	case "type":
		t.Type, places.kind = Type(strings.ToLower(r.text(value, name))), r.at(value)
	case "text":
		t.Text = r.text(value, name)
	case "run":
		t.Run = r.text(value, name)
	case "runner":
		t.Runner = r.text(value, name)
	case "check":
		t.Check = r.text(value, name)
	case "review":
		t.Review = r.text(value, name)
	case "source":
		t.Source = r.text(value, name)
	case "depends_on":
		t.DependsOn, places.dependsOn = r.list(value, name)
	case "repairs":
		t.Repairs, places.repairs = r.list(value, name)
	case "locks":
		t.Locks, _ = r.list(value, name)
	case "why":
		r.fields(value, `"why"`, func(id, reason *yaml.Node) {
			if t.Why == nil {
				t.Why = map[string]string{}
			}
			t.Why[id.Value] = r.text(reason, name)
		})
	case "timeout":
		t.Timeout = r.duration(value, name)
	case "retries":
		t.Retries = r.count(value, name)
	case "approval":
		t.Approval = r.flag(value, name)
	case "done":
		t.Done = r.flag(value, name)
	case "optional":
		t.Optional = r.flag(value, name)
	case "manual":
		t.Manual = r.flag(value, name)
	case "join":
		t.Join = r.flag(value, name)
	default:
		r.unknownKey(key, taskKeys)
	}
}

func (r *reader) unknownKey(key *yaml.Node, known []string) {
	typed := key.Value
	if slices.Contains(dependencyKeys, typed) {
		typed = "depends_on"
	} else if slices.Contains(commandKeys, typed) {
		typed = "run"
	}
	r.problems.add(r.at(key), "unknown key %q%s", key.Value, r.names.suggest(typed, known))
}

// resolve follows an alias and charges the node against the allowance.
func (r *reader) resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if r.allowance -= 1 + len(n.Value) + len(n.Content); r.allowance < 0 {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	}
	return n
}

// fields visits each key of a mapping once, with those that `<<` merges in.
func (r *reader) fields(mapping *yaml.Node, what string, visit func(key, value *yaml.Node)) {
	seen := map[string]*yaml.Node{}
	for queue := []*yaml.Node{mapping}; len(queue) > 0; queue = queue[1:] {
		current := queue[0]
		if current.Kind != yaml.MappingNode {
			if !isNull(current) {
				r.problems.add(r.at(current), "%s must be a mapping", what)
			}
			continue
		}
		for i := 0; i+1 < len(current.Content); i += 2 {
			key, value := r.resolve(current.Content[i]), r.resolve(current.Content[i+1])
			switch first := seen[key.Value]; {
			case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
				for _, merged := range value.Content {
					queue = append(queue, r.resolve(merged))
				}
			case key.Tag == "!!merge":
				queue = append(queue, value)
			case first == nil:
				seen[key.Value] = key
				visit(key, value)
			case current == mapping:
				r.problems.add(r.at(key), "key %q is given twice; the first is on line %d", key.Value, first.Line)
			}
		}
	}
}

// text keeps a scalar as it was written, so that the id 2.10 is not 2.1.
func (r *reader) text(n *yaml.Node, key string) string {
	switch {
	case n.Kind != yaml.ScalarNode:
		r.problems.add(r.at(n), `%q must be text; quote it if it starts with [ or { or holds ": "`, key)
	case n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!"), r.bangs[r.at(n)]:
		r.problems.add(r.at(n), `YAML drops a leading "!"; quote the value of %q`, key)
	case !isNull(n):
		return n.Value
	}
	return ""
}

// list reads a list of text. A single value is a list of one.
func (r *reader) list(n *yaml.Node, key string) (values []string, places []Position) {
	items := n.Content
	if n.Kind != yaml.SequenceNode {
		items = []*yaml.Node{n}
	}
	for _, item := range items {
		item = r.resolve(item)
		if value := r.text(item, key); value != "" {
			values, places = append(values, value), append(places, r.at(item))
		}
	}
	return values, places
}

func (r *reader) flag(n *yaml.Node, key string) bool {
	switch strings.ToLower(r.text(n, key)) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off", "":
	default:
		r.problems.add(r.at(n), "%q must be true or false, not %q", key, n.Value)
	}
	return false
}

func (r *reader) count(n *yaml.Node, key string) int {
	text := r.text(n, key)
	value, err := strconv.Atoi(text)
	if text != "" && (err != nil || value < 0) {
		r.problems.add(r.at(n), "%q must be a whole number from 0, not %q", key, text)
		return 0
	}
	return value
}

func (r *reader) duration(n *yaml.Node, key string) *Duration {
	text := r.text(n, key)
	if text == "" {
		return nil
	}
	var d Duration
	if err := d.UnmarshalText([]byte(strings.ReplaceAll(text, " ", ""))); err != nil || d < 0 {
		r.problems.add(r.at(n), "%q must be a time with its unit, such as 90s or 10m, or 0 for none; not %q", key, text)
		return nil
	}
	return &d
}
