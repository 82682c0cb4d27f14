package app

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"
	"sync"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/plans"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/state"
)

// A run ticks exactly its completed tasks. So the journal needs no record of
// ticks: the marks as the run found them are enough to take any back.

// marksOf returns, by key, what the marks of a run's completed tasks read before it.
func marksOf(run *state.Run, wanted func(id string) bool) map[string]string {
	marks := map[string]string{}
	for i := range run.Tasks {
		if id := run.Plan.Nodes[i].ID; run.Settings.List != nil && run.Tasks[i].Status == state.Completed && (wanted == nil || wanted(id)) {
			maps.Copy(marks, run.Settings.List.Marks[id])
		}
	}
	return marks
}

func untick(before map[string]string) func(plans.Mark) string {
	return func(mark plans.Mark) string {
		if text, ours := before[mark.Key]; ours && mark.Text == mark.Done {
			return text
		}
		return mark.Text
	}
}

// planFile is the task list of a run.
type planFile struct {
	app       *App
	path, tag string
	// writable is unset when the run is to leave the user's copy alone.
	writable bool
}

func (a *App) planFileOf(how state.Settings) *planFile {
	if how.List == nil {
		return nil
	}
	return &planFile{a, filepath.Join(a.Root, how.Source), how.List.Tag, !how.NoTick && how.Branch == "" && len(how.List.Issues) == 0}
}

func (p *planFile) outline(source plans.Source) *plans.Outline {
	source.Tag = p.tag
	if outline, _ := plans.Read(source); outline != nil {
		return outline
	}
	return &plans.Outline{}
}

// rewrite changes the marks in the user's plan.
func (p *planFile) rewrite(changes func(*plans.Outline) []plans.Mark) error {
	place, err := usersPlan(p.path)
	if err != nil {
		return err
	}
	return p.rewriteIn(place, changes)
}

func (p *planFile) rewriteIn(place planPlace, changes func(*plans.Outline) []plans.Mark) error {
	return workspace.BetweenLandings(p.app.StateDir(), func() error {
		source, err := place.load()
		if err != nil {
			return err
		}
		return place.write(source, changes(p.outline(source)))
	})
}

// tellBeads gives the bd command for those of a run's completed issues that are wanted, in an order that bd accepts.
func (a *App) tellBeads(run *state.Run, opening string, wanted func(id string) bool) {
	if run.Settings.List == nil || run.Settings.NoTick {
		return
	}
	open := map[string]bool{}
	for _, id := range run.Settings.List.Issues {
		open[id] = true
	}
	var ids []string
	for _, i := range run.Plan.Order {
		if id := run.Plan.Nodes[i].ID; open[id] && run.Tasks[i].Status == state.Completed && (wanted == nil || wanted(id)) {
			ids = append(ids, shell.Quote(id))
		}
	}
	if len(ids) > 0 {
		a.Notify(opening + " " + strings.Join(ids, " "))
	}
}

const (
	closeIssues  = "Beads keeps its issues in its own database, so close the completed ones with: bd close"
	reopenIssues = "if you have closed these issues, open them again with: bd reopen"
)

func (p *planFile) takeBack(before map[string]string) error {
	if p == nil || !p.writable || len(before) == 0 {
		return nil
	}
	err := p.rewrite(func(o *plans.Outline) []plans.Mark { return o.Rewrite(untick(before)) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// ticker ticks items as they complete, off the run's own goroutine.
type ticker struct {
	*planFile
	executor.Observer

	mu sync.Mutex
	// due holds the keys still to tick, with their task's id, and ticked all that ever were.
	due    map[string]string
	ticked map[string]bool
	work   sync.WaitGroup
}

// Event implements executor.Observer.
func (t *ticker) Event(run *state.Run, e *state.Event) {
	t.Observer.Event(run, e)
	if e.Kind == state.Moved && e.Status == state.Completed {
		t.tick(e.Task, run.Settings.List.Marks[e.Task])
	}
}

func (t *ticker) tick(task string, marks map[string]string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.writable || len(marks) == 0 {
		return
	}
	if t.due == nil {
		t.due = map[string]string{}
		t.work.Go(t.flush)
	}
	for key := range marks {
		t.due[key], t.ticked[key] = task, true
	}
}

// flush takes what is due only once it has the file, so that ticks that come together cost one write.
func (t *ticker) flush() {
	take := sync.OnceValue(func() (due map[string]string) {
		t.mu.Lock()
		defer t.mu.Unlock()
		due, t.due = t.due, nil
		return due
	})
	err := t.rewrite(func(o *plans.Outline) []plans.Mark {
		due := take()
		return o.Rewrite(func(mark plans.Mark) string {
			if _, wanted := due[mark.Key]; wanted {
				delete(due, mark.Key)
				return mark.Done
			}
			return mark.Text
		})
	})
	missed := map[string]bool{}
	for _, task := range take() {
		if !missed[task] && err == nil {
			t.app.Notify(fmt.Sprintf("%s was not ticked: its line in the plan has changed", task))
		}
		missed[task] = true
	}
	if err != nil {
		t.app.Notify("the plan could not be ticked: " + err.Error())
	}
}

func (t *ticker) hasTicked(key string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.ticked[key]
}
