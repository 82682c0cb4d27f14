// Package app wires the packages together. Every command goes through it, so
// that the CLI and any other front end behave alike.
package app

import (
	"cmp"
	"os"
	"sync"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/project"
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
	return workspace.FindRepository(a.Dir, a.StateDir(), a.environ)
}

// WithRun calls use with the store and the id of the named run, or of the latest for "".
func (a *App) WithRun(id string, use func(store *state.Store, id string) error) error {
	return a.WithStore(func(store *state.Store) error {
		id, err := store.Find(id)
		if err != nil {
			return err
		}
		return use(store, id)
	})
}

// WithStore calls use with the project's state, or returns state.ErrNoRuns.
func (a *App) WithStore(use func(store *state.Store) error) error {
	store, err := state.Open(a.StateDir(), a.Secrets)
	if err != nil {
		return err
	}
	defer func() { _ = store.Close() }() // everything has been committed
	return use(store)
}
