// Package schema describes the graph and configuration files in JSON Schema, from the Go types that hold them.
package schema

import (
	"fmt"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/detoks/detoks/internal/project"
	"github.com/detoks/detoks/internal/runner"
	"github.com/detoks/detoks/taskgraph"
)

const draft = "https://json-schema.org/draft/2020-12/schema"

// oneOrMany is a list of which a single value may stand alone. YAML makes a number of the id 2.1.
func oneOrMany() *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"array", "string", "number"}, Items: &jsonschema.Schema{Types: []string{"string", "number"}}}
}

func choice[T any](values []T) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		s.Enum = append(s.Enum, fmt.Sprint(value))
	}
	return s
}

func of[T any](title string) (*jsonschema.Schema, error) {
	s, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[[]string](): oneOrMany(), reflect.TypeFor[taskgraph.IDs](): oneOrMany(),
		reflect.TypeFor[taskgraph.Access](): choice(taskgraph.Accesses()), reflect.TypeFor[runner.Argv](): oneOrMany(),
		reflect.TypeFor[project.CopyMode]():   choice(project.CopyModes()),
		reflect.TypeFor[taskgraph.Type]():     choice(taskgraph.Types()),
		reflect.TypeFor[taskgraph.Duration](): {Types: []string{"string", "integer"}, Pattern: `^(0|([0-9.]+ *(ms|s|m|h) *)+)$`, Maximum: new(0.0)},
	}})
	if err == nil {
		s.Schema, s.Title = draft, title
	}
	return s, err
}

// Graph describes a graph file.
func Graph() (*jsonschema.Schema, error) {
	s, err := of[struct {
		Version int `json:"version,omitempty" jsonschema:"The format of the file: 1"`
		taskgraph.Graph
		Stages    [][]string `json:"stages,omitempty" jsonschema:"Derived, and worked out again on load"`
		Sentences []string   `json:"sentences,omitempty" jsonschema:"A request to compile, in place of tasks"`
	}]("detoks graph")
	if err != nil {
		return nil, err
	}
	s.Required, s.OneOf = nil, []*jsonschema.Schema{{Required: []string{"tasks"}}, {Required: []string{"sentences"}}}
	id := s.Properties["tasks"].Items.Properties["id"]
	id.Type, id.Types = "", []string{"string", "number"}
	return s, nil
}

// Config describes detoks.yaml and the user's config.yaml.
func Config() (*jsonschema.Schema, error) {
	s, err := of[project.Config]("detoks configuration")
	if err == nil {
		s.Properties["runners"].AdditionalProperties.Properties["kind"].Enum = choice(runner.Names()).Enum
	}
	return s, err
}
