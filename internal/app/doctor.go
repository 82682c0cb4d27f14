package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"

	"github.com/detoks/detoks/compiler"
	"github.com/detoks/detoks/internal/project"
	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/internal/runner"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/state"
)

// Doctor looks at the set-up. It starts no agent and sends nothing.
func (a *App) Doctor() []result.Section {
	sections := []result.Section{{Title: "Project", Findings: a.checkProject()}}
	settings, err := a.configure()
	if err != nil {
		unreadable := result.Finding{Name: "files", Value: "cannot be read", Fix: err.Error(), Fatal: true}
		return append(sections, result.Section{Title: "Configuration", Findings: []result.Finding{unreadable}})
	}
	var commands, values []result.Finding
	found := settings.commands()
	for _, name := range compiler.CommandNames() {
		f := result.Finding{Name: name, Value: found.ByName()[name], From: settings.commandFiles[name]}
		if f.Value == "" {
			f.Value, f.Fix = "none found", fmt.Sprintf("to run one without an agent, add to %s: commands: {%s: COMMAND}", project.ConfigName, name)
		}
		commands = append(commands, f)
	}
	for _, value := range settings.Values() {
		values = append(values, result.Finding{Name: value.Key, Value: value.Text, From: value.From})
	}
	sections[0].Findings = append(sections[0].Findings, a.checkCopies()...)
	return append(sections,
		result.Section{Title: "Runners", Findings: a.checkRunners(settings)},
		result.Section{Title: "Commands", Findings: commands},
		result.Section{Title: "Configuration", Findings: values})
}

func (a *App) checkProject() []result.Finding {
	git := result.Finding{Name: "git"}
	version, err := workspace.GitVersion(a.environ)
	git.Value = cmp.Or(version, "not found")
	if err != nil {
		git.Fix, git.Fatal = err.Error(), true
		return []result.Finding{{Name: "root", Value: a.Root}, git}
	}
	root := result.Finding{Name: "root", Value: a.Root}
	if repository, err := a.repository(); err != nil {
		root.Fix, root.Fatal = err.Error(), true
	} else if repository == nil {
		root.Fix = "this is no git repository, so editors take turns and there is no undo; git init makes one"
	}
	runs := result.Finding{Name: "state", Value: "no runs yet", From: a.StateDir()}
	if err := a.WithStore(func(store *state.Store) error {
		all, err := store.List()
		runs.Value = fmt.Sprintf("runs: %d", len(all))
		return err
	}); err != nil && !errors.Is(err, state.ErrNoRuns) {
		runs.Value, runs.Fix, runs.Fatal = "cannot be opened", err.Error(), true
	}
	return []result.Finding{root, git, runs}
}

func (a *App) checkCopies() []result.Finding {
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
		return []result.Finding{{Name: "copies", Value: "cannot be made", Fix: err.Error(), Fatal: true}}
	}
	return []result.Finding{{Name: "copies", Value: string(mode), From: why}}
}

func (a *App) checkRunners(settings *settings) []result.Finding {
	usual := a.usualRunner(state.Settings{})
	findings := []result.Finding{{Name: "default", Value: cmp.Or(usual, "none")}}
	if err := a.newAgent(usual).err; err != nil {
		findings[0].Fix, findings[0].Fatal = err.Error(), settings.Runner != ""
	}
	for _, name := range a.RunnerNames() {
		agent := a.newAgent(name)
		program := append(slices.Clone(agent.Command), agent.Kind)[0]
		path, _ := exec.LookPath(program)
		f := result.Finding{Name: name, Value: cmp.Or(agent.Host(), path, "not found")}
		switch {
		case path == "" && program == agent.Kind && agent.kind.Package != "":
			f.Fix = "to use it: npm install -g " + agent.kind.Package
		case agent.err != nil:
			f.Fix = agent.err.Error()
		case agent.billedKey() != "":
			f.From = agent.billedKey() + " is set, and may be billed instead of a login"
		}
		findings = append(findings, f)
		if f.Fix == "" {
			findings = append(findings, agent.checkSandbox(name)...)
		}
	}
	return findings
}

// checkSandbox says which commands the runner's editors and checkers may run.
func (a *agent) checkSandbox(name string) []result.Finding {
	f := result.Finding{Name: name + " runs", Value: "only the project's scripts and targets"}
	program, isProgram := a.runner.(*runner.Program)
	switch {
	case !isProgram && a.kind.API.URL == "":
		return nil
	case a.Shell:
		f.Value, f.From = "any command", "shell: true"
	case !isProgram:
		f.From = "no sandbox: the built-in loop has none"
	default:
		err := program.CheckSandbox(context.Background())
		switch {
		case err == nil:
			f.Value = "any command, in its sandbox"
		case errors.Is(err, runner.ErrNoSandbox):
			f.From = err.Error()
		default:
			f.Fix = err.Error()
		}
	}
	return []result.Finding{f}
}
