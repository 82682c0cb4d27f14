// Package tools is what a model can do in the built-in agent loop. A tool is one
// file that calls define, and one entry in All. The model picks among them by
// their descriptions alone.
package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// Effect is what a tool does to the world.
type Effect uint8

// The effects, from least to most.
const (
	// Reads changes nothing, so such calls may overlap.
	Reads Effect = iota
	Runs
	Writes
)

// Tool is one thing that a model can call.
type Tool struct {
	Name, Description string
	Effect            Effect
	Schema            *jsonschema.Schema
	// Call takes the arguments as the model wrote them.
	Call func(ctx context.Context, arguments string) (string, error)
}

// Env is all that tools may touch.
type Env struct {
	// Root is the workspace, and Dir the folder in it that relative paths start from.
	Root, Dir string
	// Files is the path by which this process reaches Root, if that is another.
	Files string
	// Run runs a command if it is allowed, and returns what it printed.
	Run func(ctx context.Context, command string) (string, error)
	Now func() time.Time
}

// All returns every tool.
func All(env Env) []Tool {
	return []Tool{
		readFile(env), listFiles(env), search(env), writeFile(env), editFile(env), runCommand(env),
		calculator(), wordCount(), currentTime(env),
	}
}

// MaxOutput bounds a tool's result, in bytes.
const MaxOutput = 32 << 10

// define makes a tool whose schema is that of its arguments' type, and whose calls are checked against it.
func define[A any](name string, effect Effect, description string, call func(context.Context, A) (string, error)) Tool {
	schema, err := jsonschema.For[A](nil)
	if err != nil {
		panic(err)
	}
	if schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		panic(err)
	}
	return Tool{name, description, effect, schema, func(ctx context.Context, text string) (string, error) {
		// Some servers send nothing for a call without arguments.
		if strings.TrimSpace(text) == "" {
			text = "{}"
		}
		var given any
		var arguments A
		err := json.Unmarshal([]byte(text), &given)
		if err == nil {
			err = resolved.Validate(given)
		}
		if err == nil {
			err = json.Unmarshal([]byte(text), &arguments)
		}
		if err != nil {
			return "", fmt.Errorf("bad arguments: %w", err)
		}
		return call(ctx, arguments)
	}}
}
