// Package app wires the packages together. Every command goes through it, so
// that the CLI and any other front end behave alike.
package app

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/copies"
	"github.com/detoks/detoks/internal/project"
	"github.com/detoks/detoks/internal/runner"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/state"
)

// App is detoks in one working directory.
type App struct {
	project.Project
	Secrets *state.Secrets
	// Notify tells the user something that does not stop the command.
	Notify func(notice string)

	environ []string
	// settings is read on first use, so that a broken configuration does not hide past runs.
	settings *settings
}

type settings struct {
	project.Config
	// commands reads the build files, which a graph of commands has no need of.
	commands     func() project.Commands
	commandFiles map[string]string
}

// New finds the project around the working directory.
func New(notify func(notice string)) (*App, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	p, err := project.Find(dir)
	environ := os.Environ()
	return &App{Project: p, Secrets: state.SecretsIn(environ), Notify: notify, environ: environ}, err
}

func (a *App) configure() (*settings, error) {
	if a.settings != nil {
		return a.settings, nil
	}
	config, err := a.Config()
	if err != nil {
		return nil, err
	}
	config.ContextBudget = cmp.Or(config.ContextBudget, executor.DefaultContextBudget)
	for _, runner := range config.Runners {
		for _, name := range runner.Variables() {
			a.Secrets.Add(name, os.Getenv(name))
		}
	}
	a.settings = &settings{Config: config, commands: sync.OnceValue(func() project.Commands {
		commands, files, notices := a.Commands(config)
		a.settings.commandFiles = files
		for _, notice := range notices {
			a.Notify(notice)
		}
		return commands
	})}
	return a.settings, nil
}

func (a *App) repository() (*workspace.Repository, error) {
	return workspace.FindRepository(a.Dir, a.StateDir(), a.environ, a.Notify)
}

// copyMode is how copies are made: by DETOKS_COPIES, or else by the configuration.
func (a *App) copyMode() (copies.Mode, error) {
	mode := cmp.Or(project.CopyMode(os.Getenv("DETOKS_COPIES")), a.settings.Worktree.Mode, "auto")
	if !slices.Contains(project.CopyModes(), mode) {
		return "", fmt.Errorf("DETOKS_COPIES is %q, and must be auto, overlay or clone", mode)
	}
	return copies.Mode(mode), nil
}

// workspaceOptions describes a workspace that has copies if repository is not nil.
func (a *App) workspaceOptions(repository *workspace.Repository) (o workspace.Options, err error) {
	o = workspace.Options{
		Root: a.Root, Dir: a.Dir, StateDir: a.StateDir(), Repository: repository, Secrets: a.Secrets,
		Setup: a.settings.Worktree.Setup, Shell: runner.Shell{Environment: a.environment()},
	}
	if repository == nil {
		return o, nil
	}
	within, _ := filepath.Rel(repository.Top(), a.Root)
	for _, pattern := range a.settings.Worktree.Copy {
		pattern = strings.TrimPrefix(pattern, "./")
		if within != "." {
			pattern = within + "/" + strings.TrimPrefix(pattern, "/")
		}
		o.Private = append(o.Private, pattern)
	}
	o.Mode, err = a.copyMode()
	return o, err
}
