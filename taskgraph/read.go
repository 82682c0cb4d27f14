package taskgraph

import (
	"errors"
	"fmt"
	"reflect"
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

var graphKeys = []string{"version", "request", "notes", "tasks", "stages", "sentences"}

// Read parses and validates a graph file in UTF-8 YAML or JSON. Its error is a
// Diagnostics with every problem; name is the file name that they show.
func Read(name string, data []byte) (File, error) {
	if len(data) > MaxFileSize {
		return File{}, Diagnostics{{Position{File: name}, fmt.Sprintf("a graph file may hold at most %d MiB", MaxFileSize>>20)}}
	}
	// A file with that many tasks has at least two bytes for each.
	if len(data) > 2*MaxTasks && countTasks(data) > MaxTasks {
		return File{}, Diagnostics{{Position{File: name}, tooManyTasks}}
	}
	if len(data) > 4*partSize {
		if g := readInParts(name, data, partSize); g != nil {
			return validFile(g)
		}
	}
	r := &reader{Decoder{Name: name}}
	root, err := r.parse(data)
	if errors.Is(err, errEmpty) {
		return File{}, Diagnostics{{Position{File: name}, err.Error()}}
	} else if err != nil {
		return File{}, err
	}
	file := r.file(root)
	if file.Graph != nil && r.allowance >= 0 {
		r.problems = append(r.problems, DAGValidator{}.Validate(file.Graph)...)
	}
	if err := r.err(); err != nil {
		return File{}, err
	}
	return file, nil
}

func validFile(g *Graph) (File, error) {
	if err := (DAGValidator{}).Validate(g).Err(); err != nil {
		return File{}, err
	}
	return File{Graph: g}, nil
}

// reader reads a graph file. It notes where things are written, for the validator.
type reader struct{ Decoder }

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
		r.problems.add(r.at(list), "%s", tooManyTasks)
		return false
	}
	graph.Tasks = make([]Task, 0, len(list.Content))
	graph.places = make([]taskPlaces, 0, len(list.Content))
	r.addTasks(graph, list)
	return len(graph.Tasks) > 0 || len(list.Content) == 0
}

func (r *reader) addTasks(graph *Graph, list *yaml.Node) {
	taskKeys := keysOf(reflect.TypeFor[Task]())
	for _, item := range list.Content {
		item = r.resolve(item)
		if item.Kind != yaml.MappingNode {
			r.problems.add(r.at(item), "a task is a mapping, as in: {id: build, run: make}")
			continue
		}
		graph.Tasks = append(graph.Tasks, Task{})
		graph.places = append(graph.places, r.task(item, &graph.Tasks[len(graph.Tasks)-1], taskKeys))
	}
}

func (r *reader) task(item *yaml.Node, t *Task, k *keys) taskPlaces {
	places := taskPlaces{task: r.at(item), id: r.at(item)}
	r.fields(item, "a task", func(key, value *yaml.Node) {
		switch key.Value {
		case "id":
			t.ID, places.id = r.text(value, key.Value), r.at(value)
		case "type":
			t.Type, places.kind = Type(strings.ToLower(r.text(value, key.Value))), r.at(value)
		case "depends_on":
			t.DependsOn, places.dependsOn = r.list(value, key.Value)
		case "repairs":
			t.Repairs, places.repairs = r.list(value, key.Value)
		default:
			r.field(reflect.ValueOf(t).Elem(), k, key, value)
		}
	})
	return places
}
