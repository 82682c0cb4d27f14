package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/compile"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Load returns a past or present run.
func (a *App) Load(runID string) (outcome *Outcome, err error) {
	err = a.WithRun(runID, func(store *state.Store, id string) error {
		run, err := store.Load(id)
		outcome = &Outcome{Run: run, Dir: store.RunDir(id)}
		return err
	})
	return outcome, err
}

// Recorded returns the graph and the settings of a past run.
func (a *App) Recorded(runID string) (Compiled, state.Settings, error) {
	outcome, err := a.Load(runID)
	if err != nil {
		return Compiled{}, state.Settings{}, err
	}
	graph := outcome.Run.Plan.Graph
	return Compiled{Graph: graph, Types: compile.Types(graph, true)}, outcome.Run.Settings, nil
}

// Decide records a person's answer for a task, and returns the run and the task's node.
func (a *App) Decide(runID, task string, approved bool) (run *state.Run, i int, err error) {
	err = a.WithRun(runID, func(store *state.Store, id string) error {
		if run, err = store.LoadRevealed(id); err != nil {
			return err
		}
		if i, err = Decidable(run, task, approved); err != nil {
			return err
		}
		return store.Decide(id, run.Plan.Nodes[i].ID, state.Decision{Approved: approved, Fingerprint: executor.Fingerprints(run.Plan)[i]})
	})
	return run, i, err
}

// Decidable returns the node that an answer for a task is meant for, or why there is none.
func Decidable(run *state.Run, task string, approved bool) (i int, err error) {
	if i, err = run.Plan.Find(task); err != nil {
		return 0, err
	}
	// The user names a reviewed task, whichever of its steps is waiting.
	for _, peer := range run.Plan.Peers(i) {
		if run.Tasks[peer].Status == state.Waiting {
			i = peer
		}
	}
	node, record := &run.Plan.Nodes[i], &run.Tasks[i]
	gated := node.Approval || node.Manual || node.NeedsAgent() && node.Type == taskgraph.Execute
	ended := record.Status == state.Completed || record.Status == state.Running || record.Status == state.Unneeded
	switch {
	case record.Status == state.Waiting && approved && (record.Wait == state.ForLanding || record.Wait == state.ForRunner) && run.Status != state.Running:
		return 0, fmt.Errorf("approval cannot settle %s: %s", task, record.Reason)
	case record.Status != state.Waiting && (!gated || ended):
		return 0, fmt.Errorf("%s is %s, not waiting for you", task, record.Status)
	}
	return i, nil
}

const followInterval = 100 * time.Millisecond

// Logs writes the output of a task's latest attempt, or of its nth. With follow it goes on until the task ends.
func (a *App) Logs(ctx context.Context, w io.Writer, runID, task string, nth int, follow bool) error {
	return a.WithRun(runID, func(store *state.Store, id string) error {
		var shown int
		var offset int64
		for {
			began := time.Now()
			run, err := store.Load(id)
			if err != nil {
				return err
			}
			i, err := run.Plan.Find(task)
			if err != nil {
				return err
			}
			record := &run.Tasks[executor.Doer(run, i)]
			if nth > len(record.Attempts) {
				return fmt.Errorf("%s has had %d attempts", task, len(record.Attempts))
			}
			attempts := record.Attempts[max(0, len(record.Attempts)-1):]
			if from := slices.Index(record.Attempts, shown); nth > 0 {
				attempts = record.Attempts[nth-1 : nth]
			} else if from >= 0 {
				attempts = record.Attempts[from:]
			}
			for _, attempt := range attempts {
				if attempt != shown {
					shown, offset = attempt, 0
				}
				if offset, err = copyFrom(w, filepath.Join(store.RunDir(id), state.LogName(attempt)), offset); err != nil {
					return err
				}
			}
			unfinished := record.Status == state.Running || record.Status == state.Pending || record.Status == state.Waiting
			if !follow || !unfinished || run.Status != state.Running {
				if offset == 0 {
					a.Notify(fmt.Sprintf("%s is %s and has no output", task, record.Status))
				}
				return nil
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			// A large run takes a while to load, and must not be slowed by being watched.
			case <-time.After(max(followInterval, 4*time.Since(began))):
			}
		}
	})
}

func copyFrom(w io.Writer, path string, offset int64) (int64, error) {
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return offset, nil
	} else if err != nil {
		return offset, err
	}
	defer func() { _ = file.Close() }()
	n, err := io.Copy(w, io.NewSectionReader(file, offset, 1<<62))
	return offset + n, err
}

// Diff writes what a run changed, or what one of its tasks did.
func (a *App) Diff(w io.Writer, runID, task string, form workspace.Form) error {
	outcome, err := a.Load(runID)
	if err != nil {
		return err
	}
	run := outcome.Run
	repository, err := a.repositoryOf(run, "show")
	if err != nil {
		return err
	}
	if task == "" {
		if run.Undone || !slices.ContainsFunc(run.Tasks, func(t state.Record) bool { return t.Change != nil && t.Change.Landed }) {
			a.Notify("no agent's change from run " + run.ID + " is in place; detoks diff TASK also shows work that did not land")
		}
		return repository.DiffRun(w, run.ID, form)
	}
	i, err := run.Plan.Find(task)
	if err != nil {
		return err
	}
	switch change := cmp.Or(run.Tasks[i].Change, run.Tasks[executor.Doer(run, i)].Change); {
	case run.Plan.Nodes[i].Run != "":
		a.Notify(task + " is a command, and what commands change is not recorded")
	case change == nil:
		a.Notify(task + " changed nothing")
	default:
		if !change.Landed {
			a.Notify("this change did not land; it is kept in " + change.Ref)
		}
		return repository.Diff(w, run.ID, change, form)
	}
	return nil
}

// Patches returns a function that gives the patch of a run's task, or nothing if git has none.
func (a *App) Patches(run *state.Run) func(i int) string {
	repository, err := a.repositoryOf(run, "show")
	return func(i int) string {
		var patch strings.Builder
		if change := run.Tasks[i].Change; err == nil && change.Ref != "" {
			if err := repository.Diff(&patch, run.ID, change, workspace.Readable); err != nil {
				return err.Error()
			}
		}
		return patch.String()
	}
}

func (a *App) repositoryOf(run *state.Run, verb string) (*workspace.Repository, error) {
	a.Dir = filepath.Join(a.Root, run.Settings.Dir)
	repository, err := a.repository()
	if err == nil && (repository == nil || run.Settings.InPlace) {
		err = fmt.Errorf("run %s worked in place, without git, so there is no record of its edits to %s", run.ID, verb)
	}
	return repository, err
}

// Undo takes a run's edits back once confirm agrees, and returns the ref that saves what it replaced.
func (a *App) Undo(ctx context.Context, runID string, confirm func(run *state.Run, changes []workspace.FileChange) error) (saved string, err error) {
	err = a.WithRun(runID, func(store *state.Store, id string) error {
		journal, err := store.Reopen(id, false)
		if err != nil {
			return err
		}
		defer journal.Close()
		run := journal.Run
		if branch := run.Settings.Branch; branch != "" {
			return fmt.Errorf("run %s left the working directory alone; its work is on branch %s, which git branch -D removes", id, branch)
		}
		repository, err := a.repositoryOf(run, "undo")
		if err != nil {
			return err
		}
		var unticks []workspace.FileChange
		list, marks := a.planFileOf(run.Settings), marksOf(run, nil)
		if len(marks) > 0 && list.writable && !run.Undone {
			unticks = []workspace.FileChange{{Action: "untick", Path: run.Settings.Source}}
		}
		saved, err = repository.Undo(ctx, id, func(changes []workspace.FileChange) error { return confirm(run, append(changes, unticks...)) })
		if errors.Is(err, workspace.ErrNothingLanded) && unticks != nil {
			err = confirm(run, unticks)
		}
		if err == nil {
			err = list.takeBack(marks)
		}
		if err != nil {
			return err
		}
		return errors.Join(journal.Record(&state.Event{Kind: state.Undone}), journal.Flush())
	})
	return saved, err
}
