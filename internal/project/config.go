package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/internal/runner"
	"github.com/detoks/detoks/internal/textfile"
	"github.com/detoks/detoks/taskgraph"
)

// ConfigName is the project's configuration file.
const ConfigName = "detoks.yaml"

const maxFileSize = 8 << 20

// Config is the project's file over the user's. docs/configuration.md describes each key.
type Config struct {
	Runner        string                   `json:"runner,omitempty" jsonschema:"The runner for tasks that name none"`
	Commands      Commands                 `json:"commands,omitempty" jsonschema:"The project's own commands"`
	Worktree      Worktree                 `json:"worktree,omitempty" jsonschema:"How an agent's copy of the project is made"`
	Runners       map[string]runner.Config `json:"runners,omitempty" jsonschema:"Runners by name"`
	ContextBudget int                      `json:"context_budget,omitempty" jsonschema:"The bytes of other tasks' results that one task is given"`
	MaxTokens     int64                    `json:"max_tokens,omitempty" jsonschema:"Pause once agents have used this many tokens"`
	MaxCost       float64                  `json:"max_cost,omitempty" jsonschema:"Pause once agents have cost this many dollars"`
	MaxTime       taskgraph.Duration       `json:"max_time,omitempty" jsonschema:"Pause after this long, such as 20m"`
	MaxSteps      int                      `json:"max_steps,omitempty" jsonschema:"The model's replies that one agent task may have"`

	// origins says where each key was set, by its path, as in commands.test.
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

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *CopyMode) UnmarshalText(text []byte) error {
	*m = CopyMode(text)
	if !slices.Contains(CopyModes(), *m) {
		return errors.New("auto, overlay or clone")
	}
	return nil
}

// Worktree says how an agent's copy of the project is made.
type Worktree struct {
	Mode  CopyMode `json:"mode,omitempty" jsonschema:"auto, overlay or clone; DETOKS_COPIES goes over it"`
	Copy  []string `json:"copy,omitempty" jsonschema:"Ignored files whose changes stay in the copy, as .gitignore patterns"`
	Setup string   `json:"setup,omitempty" jsonschema:"A command that prepares a copy"`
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
	return config, config.checkFallbacks()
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
	d := &taskgraph.Decoder{Name: name}
	d.Visit = func(keys []string, at taskgraph.Position, value any) {
		c.origins[strings.Join(keys, ".")] = fmt.Sprint(name, ":", at.Line)
		if config, isRunner := value.(*runner.Config); isRunner {
			if problem := completeRunner(keys[len(keys)-1], config, path); problem != "" {
				d.Report(at, "runner %q %s", keys[len(keys)-1], problem)
			}
		}
	}
	return d.Decode(data, c)
}

// completeRunner fills in what a runner of the file at path leaves out, and says what is wrong with it.
func completeRunner(name string, config *runner.Config, path string) (problem string) {
	if config.Kind == "" && slices.Contains(runner.Names(), name) {
		config.Kind = name
	}
	config.FindFrom(filepath.Dir(path))
	if missing := config.Lacks(); missing != "" {
		return "needs " + missing
	}
	// The project's file comes with whatever was cloned.
	if filepath.Base(path) == ConfigName && config.Leaks() {
		return fmt.Sprintf("would send a value from your environment to %s. A project's file may not do that; "+
			"move the runner to detoks/config.yaml in your configuration folder", config.Host())
	}
	return ""
}
