package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/detoks/detoks/internal/textfile"
	"github.com/detoks/detoks/taskgraph"
)

// ConfigName is the project's configuration file.
const ConfigName = "detoks.yaml"

const maxFileSize = 8 << 20

// Config is the project's file over the user's. docs/configuration.md describes each key.
type Config struct {
	Runner        string             `json:"runner,omitempty" jsonschema:"The runner for tasks that name none"`
	Commands      Commands           `json:"commands,omitempty" jsonschema:"The project's own commands"`
	Worktree      Worktree           `json:"worktree,omitempty" jsonschema:"How an agent's copy of the project is made"`
	Runners       map[string]Runner  `json:"runners,omitempty" jsonschema:"Runners by name"`
	ContextBudget int                `json:"context_budget,omitempty" jsonschema:"The bytes of other tasks' results that one task is given"`
	MaxTokens     int64              `json:"max_tokens,omitempty" jsonschema:"Pause once agents have used this many tokens"`
	MaxCost       float64            `json:"max_cost,omitempty" jsonschema:"Pause once agents have cost this many dollars"`
	MaxTime       taskgraph.Duration `json:"max_time,omitempty" jsonschema:"Pause after this long, such as 20m"`
	MaxSteps      int                `json:"max_steps,omitempty" jsonschema:"The model's replies that one agent task may have"`

	// origins says where each key was set, by its type and name.
	origins map[string]string
}

// Commands are the project's own.
type Commands struct {
	Test    string `json:"test,omitempty"`
	Lint    string `json:"lint,omitempty"`
	Build   string `json:"build,omitempty"`
	Format  string `json:"format,omitempty"`
	Install string `json:"install,omitempty"`
}

// CopyMode is how copies are made.
type CopyMode string

// CopyModes lists every CopyMode.
func CopyModes() []CopyMode { return []CopyMode{"auto", "overlay", "clone"} }

// Worktree says how an agent's copy of the project is made.
type Worktree struct {
	Mode  CopyMode `json:"mode,omitempty" jsonschema:"auto, overlay or clone; DETOKS_COPIES goes over it"`
	Copy  List     `json:"copy,omitempty" jsonschema:"Ignored files whose changes stay in the copy, as .gitignore patterns"`
	Setup string   `json:"setup,omitempty" jsonschema:"A command that prepares a copy"`
}

// List is a list of text, of which a single value may stand alone.
type List []string

// UnmarshalYAML implements yaml.Unmarshaler.
func (l *List) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = List{node.Value}
		return nil
	}
	return node.Decode((*[]string)(l))
}

// Argv is a program and its arguments. A single value is split at spaces.
type Argv []string

// UnmarshalYAML implements yaml.Unmarshaler.
func (a *Argv) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		return node.Decode((*[]string)(a))
	}
	if strings.ContainsAny(node.Value, `"'$|&;<>\`) {
		return errors.New("no shell reads this; write a list, as in [sh, -c, \"…\"]")
	}
	*a = strings.Fields(node.Value)
	return nil
}

// Config reads the configuration. Neither file has to exist.
func (p Project) Config() (Config, error) {
	config := Config{origins: map[string]string{}}
	var paths []string
	if dir, err := os.UserConfigDir(); err == nil {
		paths = append(paths, filepath.Join(dir, "detoks", "config.yaml"))
	}
	if own := filepath.Join(p.Root, ConfigName); p.Machine == "" {
		paths = append(paths, own)
	} else {
		paths = slices.Concat([]string{own}, paths, []string{filepath.Join(p.Machine, ConfigName)})
	}
	for _, path := range paths {
		name := path
		if within, _ := filepath.Rel(p.Dir, path); filepath.Base(path) == ConfigName {
			name = within
		}
		if err := config.overlay(name, path); err != nil {
			return Config{}, err
		}
	}
	return config, nil
}

// overlay reads a file over what is set already. A runner is replaced whole.
func (c *Config) overlay(name, path string) error {
	data, err := textfile.ReadFile(name, path, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		if other := strings.TrimSuffix(path, "aml") + "ml"; has(filepath.Split(other)) {
			return fmt.Errorf("%s is not read; rename it to %s", other, filepath.Base(path))
		}
		return nil
	} else if err != nil {
		return err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return taskgraph.SyntaxError(name, err)
	} else if len(document.Content) == 0 {
		return nil
	}
	d := decoder{origins: c.origins, name: name, dir: filepath.Dir(path), untrusted: filepath.Base(path) == ConfigName}
	d.decode(document.Content[0], reflect.ValueOf(c).Elem(), "the file")
	return d.problems.Err()
}

// decoder fills a struct key by key, so that every problem has its position.
type decoder struct {
	name, dir string
	// untrusted is set for the project's file, which comes with whatever was cloned.
	untrusted bool
	problems  taskgraph.Diagnostics
	origins   map[string]string
}

func (d *decoder) report(at *yaml.Node, format string, args ...any) {
	position := taskgraph.Position{File: d.name, Line: at.Line, Column: at.Column}
	d.problems = append(d.problems, taskgraph.Diagnostic{Position: position, Message: fmt.Sprintf(format, args...)})
}

func (d *decoder) decode(node *yaml.Node, into reflect.Value, what string) {
	node = cmp.Or(node.Alias, node)
	switch {
	case node.Tag == "!!null":
	case into.Kind() == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.decode(node, into.Elem(), what)
	case into.Kind() != reflect.Struct && into.Type() != reflect.TypeFor[map[string]Runner]():
		d.decodeValue(node, into, what)
	case node.Kind != yaml.MappingNode:
		d.report(node, "%s must be a mapping", what)
	default:
		for pair := range slices.Chunk(node.Content, 2) {
			if runners, ok := into.Addr().Interface().(*map[string]Runner); ok {
				d.decodeRunner(pair[0], pair[1], runners)
			} else {
				d.decodeField(pair[0], pair[1], into)
			}
		}
	}
}

func (d *decoder) decodeValue(node *yaml.Node, into reflect.Value, what string) {
	var err error
	wanted := map[reflect.Kind]string{
		reflect.String: "text", reflect.Bool: "true or false", reflect.Slice: "a list", reflect.Map: "a mapping of text",
		reflect.Int: "a whole number from 0", reflect.Int64: "a whole number from 0", reflect.Float64: "a number from 0",
	}[into.Kind()]
	if duration, ok := into.Addr().Interface().(*taskgraph.Duration); ok {
		err, wanted = duration.UnmarshalText([]byte(node.Value)), "a time with its unit, such as 90s or 10m"
	} else if err = node.Decode(into.Addr().Interface()); err != nil && into.Type() == reflect.TypeFor[Argv]() && node.Kind == yaml.ScalarNode {
		d.report(node, "%s: %v", what, err)
		return
	}
	if mode, ok := into.Interface().(CopyMode); ok && !slices.Contains(CopyModes(), mode) {
		d.report(node, "%s must be auto, overlay or clone", what)
		return
	}
	if err != nil || into.CanInt() && (into.Int() < 0 || node.Tag == "!!float") || into.CanFloat() && !(into.Float() >= 0) {
		d.report(node, "%s must be %s", what, wanted)
	}
}

func (d *decoder) decodeField(key, value *yaml.Node, into reflect.Value) {
	fields := map[string]int{}
	for i := range into.NumField() {
		if name := keyOf(into.Type().Field(i)); name != "" {
			fields[name] = i
		}
	}
	if i, known := fields[key.Value]; known {
		d.origins[into.Type().Name()+"."+key.Value] = fmt.Sprint(d.name, ":", key.Line)
		d.decode(value, into.Field(i), fmt.Sprintf("%q", key.Value))
		return
	}
	names := slices.Sorted(maps.Keys(fields))
	d.report(key, "unknown key %q%s", key.Value, cmp.Or(taskgraph.Suggest(key.Value, names), "; the keys here are "+strings.Join(names, ", ")))
}
