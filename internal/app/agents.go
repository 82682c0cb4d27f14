package app

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/detoks/detoks/compiler"
	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/runner"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// agent is a runner by its name. err says why it cannot be used.
type agent struct {
	runner.Config
	kind   runner.Kind
	runner executor.Runner
	err    error
}

// RunnerNames lists the built-in runners and the configured ones.
func (a *App) RunnerNames() []string {
	names := runner.BuiltIn()
	if settings, err := a.configure(); err == nil {
		names = slices.AppendSeq(names, maps.Keys(settings.Runners))
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// usualRunner does the tasks that name none. It prefers the one runner that the user has set up to whatever is installed.
func (a *App) usualRunner(how state.Settings) string {
	if named := cmp.Or(how.Runner, a.settings.Runner); named != "" {
		return named
	}
	if len(a.settings.Runners) == 1 {
		return slices.Collect(maps.Keys(a.settings.Runners))[0]
	}
	return runner.Found()
}

var errNoAgent = errors.New(`no coding agent was found. Install Claude Code, Codex or Gemini CLI, set ANTHROPIC_API_KEY or OPENAI_API_KEY, or set "runner" in detoks.yaml. ` +
	"A command needs no agent: quote it, as in: run `make check`, or name it under \"commands\" in detoks.yaml")

func (a *App) agent(s *assigned, name string) *agent {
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
	case !configured && !slices.Contains(runner.BuiltIn(), name):
		known := a.RunnerNames()
		return &agent{err: fmt.Errorf("there is no runner %q%s", name, cmp.Or(taskgraph.Suggest(name, known), "; the runners are "+strings.Join(known, ", ")))}
	case !configured:
		config.Kind = name
	}
	found := &agent{Config: config, kind: runner.KindOf(config.Kind)}
	found.runner, found.err = runner.New(runner.Agent{
		Name: name, Environment: a.environment(), Config: config, Configured: a.settings.Runners, Secrets: a.Secrets,
		Commands: a.projectCommands(),
	})
	if found.err != nil {
		found.err = fmt.Errorf("runner %q: %w", name, found.err)
	}
	return found
}

// projectCommands lists what an editor or a checker may run where there is no sandbox.
func (a *App) projectCommands() []string {
	usual := a.settings.commands()
	commands := slices.DeleteFunc([]string{usual.Test, usual.Lint, usual.Build}, func(command string) bool { return command == "" })
	for _, script := range a.Scripts(isGated) {
		if !slices.Contains(commands, script) {
			commands = append(commands, script)
		}
	}
	return commands
}

// isGated reports whether the compiler would have a command wait for approval.
func isGated(command string) bool {
	graph := taskgraph.Graph{Tasks: []taskgraph.Task{{Run: command}}}
	compiler.Gate(&graph)
	return graph.Tasks[0].Approval
}

func (a *App) environment() runner.Environment {
	return runner.NewEnvironment(a.environ, workspace.WithoutRepository(a.environ))
}
