package app

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/project"
	"github.com/detoks/detoks/internal/runner"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/taskgraph"
)

// agent is a runner by its name. err says why it cannot be used.
type agent struct {
	project.Runner
	runner executor.Runner
	traits runner.Traits
	err    error
}

// builtIn lists the runners that need no configuration.
func builtIn() []string {
	return slices.DeleteFunc(project.Kinds(), func(kind string) bool { return kind == "command" || kind == "http" })
}

// defaultRunner prefers the one runner that the user has set up to whatever is installed.
func defaultRunner(settings *settings) string {
	if len(settings.Runners) == 1 {
		return slices.Collect(maps.Keys(settings.Runners))[0]
	}
	for _, name := range []string{"claude", "codex", "gemini"} {
		if _, err := exec.LookPath(name); err == nil {
			return name
		}
	}
	for _, provider := range project.Providers() {
		if os.Getenv(provider.KeyVariable) != "" {
			return provider.Kind
		}
	}
	return ""
}

var errNoAgent = errors.New(`no coding agent was found. Install Claude Code, Codex or Gemini CLI, set ANTHROPIC_API_KEY or OPENAI_API_KEY, or set "runner" in detoks.yaml. ` +
	"A command needs no agent: quote it, as in: run `make check`, or name it under \"commands\" in detoks.yaml")

func (a *App) agent(s *Staffing, name string) *agent {
	if s.agents[name] == nil {
		s.agents[name] = a.newAgent(name)
	}
	return s.agents[name]
}

func (a *App) newAgent(name string) *agent {
	config, configured := a.settings.Runners[name]
	switch {
	case name == "":
		return &agent{err: errNoAgent}
	case !configured && !slices.Contains(builtIn(), name):
		known := a.RunnerNames()
		return &agent{err: fmt.Errorf("there is no runner %q%s", name, cmp.Or(taskgraph.Suggest(name, known), "; the runners are "+strings.Join(known, ", ")))}
	case !configured:
		config.Kind = name
	}
	commands := a.settings.commands()
	base := runner.Agent{Environment: a.environment(), Runner: config}
	base.Commands = slices.DeleteFunc([]string{commands.Test, commands.Lint, commands.Build}, func(command string) bool { return command == "" })
	found := &agent{Runner: config, traits: runner.TraitsOf(config)}
	switch config.Kind {
	case "http":
		found.runner, found.err = hookOf(config)
	case "anthropic", "openai":
		found.runner, found.err = a.apiOf(base)
	default:
		found.runner, found.err = programOf(base)
	}
	if found.err != nil {
		found.err = fmt.Errorf("runner %q: %w", name, found.err)
	}
	return found
}

func programOf(base runner.Agent) (executor.Runner, error) {
	if len(base.Command) == 0 {
		base.Command = project.Argv{base.Kind}
	}
	switch _, err := exec.LookPath(base.Command[0]); {
	case errors.Is(err, os.ErrPermission):
		return nil, fmt.Errorf("%s is not executable; chmod +x it", base.Command[0])
	case err != nil:
		return nil, fmt.Errorf("%s was not found; install it, or choose another runner with --runner", base.Command[0])
	case base.Kind == "opencode" && base.Model == "":
		// Without one it may send the project to a free hosted model.
		return nil, errors.New("it needs a model; add to detoks.yaml: runners: {opencode: {model: PROVIDER/MODEL}}")
	case base.Kind == "command":
		return runner.Command{Environment: base.Environment, Argv: slices.Concat([]string(base.Command), base.Args)}, nil
	}
	return &runner.Program{Agent: base}, nil
}

func (a *App) apiOf(base runner.Agent) (executor.Runner, error) {
	provider, key := base.Provider(), os.Getenv(base.KeyVariable())
	if key == "" && (base.APIKeyEnv != "" || base.Endpoint() == provider.URL) {
		return nil, fmt.Errorf("%s is not set; set it to the API key", base.KeyVariable())
	}
	base.Model = cmp.Or(base.Model, provider.Model)
	// Neither a command that the model runs nor the check on its work gets the key of any model.
	for _, kind := range project.Kinds() {
		base.Environment = base.Without(runner.TraitsOf(project.Runner{Kind: kind}).Keys...)
	}
	for _, other := range project.Providers() {
		base.Environment = base.Without(other.KeyVariable)
	}
	for _, other := range a.settings.Runners {
		base.Environment = base.Without(other.Variables()...)
	}
	return &runner.API{Agent: base, Key: key, Secrets: a.Secrets}, nil
}

func hookOf(config project.Runner) (executor.Runner, error) {
	for _, name := range config.Variables() {
		if os.Getenv(name) == "" {
			return nil, fmt.Errorf("a header needs %s, which is not set", name)
		}
	}
	hook := runner.Hook{URL: config.URL, Timeout: time.Duration(config.Timeout), Headers: map[string]string{}}
	for name, value := range config.Headers {
		hook.Headers[name] = strings.TrimSpace(os.ExpandEnv(value))
	}
	return hook, nil
}

func (a *App) environment() runner.Environment {
	return runner.NewEnvironment(a.environ, workspace.WithoutRepository(a.environ))
}
