package app

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"

	"github.com/detoks/detoks/internal/compile"
	"github.com/detoks/detoks/internal/project"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/state"
)

// Section is one part of a checkup.
type Section struct {
	Title    string
	Findings []Finding
}

// Finding is one fact about the set-up. Fix is set if something is missing, and Fatal if that keeps detoks from working.
type Finding struct {
	Name, Value, From, Fix string
	Fatal                  bool
}

// Doctor looks at the set-up. It starts no agent and sends nothing.
func (a *App) Doctor() []Section {
	sections := []Section{{"Project", a.checkProject()}}
	settings, err := a.configure()
	if err != nil {
		return append(sections, Section{"Configuration", []Finding{{Name: "files", Value: "cannot be read", Fix: err.Error(), Fatal: true}}})
	}
	var commands, values []Finding
	found := settings.commands()
	for _, name := range compile.CommandNames() {
		f := Finding{Name: name, Value: found.ByName()[name], From: settings.commandFiles[name]}
		if f.Value == "" {
			f.Value, f.Fix = "none found", fmt.Sprintf("to run one without an agent, add to %s: commands: {%s: COMMAND}", project.ConfigName, name)
		}
		commands = append(commands, f)
	}
	for _, value := range settings.Values() {
		values = append(values, Finding{Name: value.Key, Value: value.Text, From: value.From})
	}
	sections[0].Findings = append(sections[0].Findings, a.checkCopies()...)
	return append(sections, Section{"Runners", a.checkRunners(settings)}, Section{"Commands", commands}, Section{"Configuration", values})
}

func (a *App) checkProject() []Finding {
	git := Finding{Name: "git"}
	version, err := workspace.GitVersion(a.environ)
	if git.Value = cmp.Or(version, "not found"); err != nil {
		git.Fix, git.Fatal = err.Error(), true
		return []Finding{{Name: "root", Value: a.Root}, git}
	}
	root := Finding{Name: "root", Value: a.Root}
	if repository, err := a.repository(); err != nil {
		root.Fix, root.Fatal = err.Error(), true
	} else if repository == nil {
		root.Fix = "this is no git repository, so editors take turns and there is no undo; git init makes one"
	}
	runs := Finding{Name: "state", Value: "no runs yet", From: a.StateDir()}
	if err := a.WithStore(func(store *state.Store) error {
		all, err := store.List()
		runs.Value = fmt.Sprintf("runs: %d", len(all))
		return err
	}); err != nil && !errors.Is(err, state.ErrNoRuns) {
		runs.Value, runs.Fix, runs.Fatal = "cannot be opened", err.Error(), true
	}
	return []Finding{root, git, runs}
}

func (a *App) checkCopies() []Finding {
	repository, _ := a.repository()
	if repository == nil {
		return nil
	}
	mode, err := a.copyMode()
	var why string
	if err == nil {
		mode, why, err = repository.CopyMode(mode)
	}
	if err != nil {
		return []Finding{{Name: "copies", Value: "cannot be made", Fix: err.Error(), Fatal: true}}
	}
	return []Finding{{Name: "copies", Value: string(mode), From: why}}
}

var npmPackages = map[string]string{"claude": "@anthropic-ai/claude-code", "codex": "@openai/codex", "gemini": "@google/gemini-cli", "opencode": "opencode-ai"}

func (a *App) checkRunners(settings *settings) []Finding {
	usual := cmp.Or(settings.Runner, defaultRunner(settings))
	findings := []Finding{{Name: "default", Value: cmp.Or(usual, "none")}}
	if err := a.newAgent(usual).err; err != nil {
		findings[0].Fix, findings[0].Fatal = err.Error(), settings.Runner != ""
	}
	for _, name := range a.RunnerNames() {
		agent := a.newAgent(name)
		program := append(slices.Clone(agent.Command), agent.Kind)[0]
		f := Finding{Name: name}
		f.Value, _ = exec.LookPath(program)
		switch {
		case agent.Kind == "http" || agent.Provider().Kind != "":
			f.Value = agent.Host()
		case f.Value == "" && npmPackages[program] != "":
			agent.err = errors.New("to use it: npm install -g " + npmPackages[program])
		}
		if i := slices.IndexFunc(agent.traits.Keys, func(key string) bool { return os.Getenv(key) != "" }); i >= 0 && agent.err == nil {
			f.From = agent.traits.Keys[i] + " is set, and may be billed instead of a login"
		}
		if f.Value = cmp.Or(f.Value, "not found"); agent.err != nil {
			f.Fix = agent.err.Error()
		}
		findings = append(findings, f)
	}
	return findings
}

// RunnerNames lists the built-in runners and the configured ones.
func (a *App) RunnerNames() []string {
	names := builtIn()
	if settings, err := a.configure(); err == nil {
		names = slices.AppendSeq(names, maps.Keys(settings.Runners))
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
