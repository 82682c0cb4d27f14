package workspace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/detoks/detoks/internal/disk"
	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/state"
)

// The undo of one task is recorded as one more landing, which names those that it cancels.
// So one write commits it, and work that was begun before it knows that the tree has moved.

// cancel adds the record of a task's undo to the landings before it.
func cancel(all []landing, work string, r *record) []landing {
	for i := range all {
		if slices.Contains(r.Undoes, all[i].work) {
			all[i].steps = nil
		}
	}
	return append(all, landing{work: work, task: r.Task, undid: r.Steps})
}

// taskUndo is the undo of one task, planned against the tree as it is.
type taskUndo struct {
	works []string
	steps []step
}

func (h *History) planTaskUndo(home *tree, landings []landing, u state.Undoing) (undo taskUndo, err error) {
	missing, err := h.Missing()
	if err != nil {
		return undo, err
	}
	var own []landing
	for _, l := range landings {
		number, _, _ := strings.Cut(l.work, "-")
		attempt, _ := strconv.Atoi(number)
		if len(l.steps) > 0 && slices.Contains(u.Attempts, attempt) {
			own, undo.works = append(own, l), append(undo.works, l.work)
		}
	}
	if len(own) == 0 {
		return undo, fmt.Errorf("nothing was undone: %s has no edits in the working directory", u.Task)
	}
	into := home.target(h.store)
	steps, conflicts, err := into.takeBack(own, into)
	if err != nil {
		return undo, err
	} else if len(conflicts) > 0 {
		return undo, refuseOverwrite(landings, undo.works, u.Task, conflicts)
	}
	maps.DeleteFunc(missing, func(work string, _ []string) bool { return !slices.Contains(undo.works, work) })
	if gone := slices.Concat(slices.Collect(maps.Values(missing))...); len(gone) > 0 {
		return undo, fmt.Errorf("nothing was undone: the changes of %s to %s are not in the working directory. If they are stashed or on another branch, bring them back first",
			u.Task, Brief(keysOf(pathSetOf(gone))))
	}
	undo.steps = steps
	return undo, nil
}

// refuseOverwrite names the tasks that have changed the conflicting files since the first of the works landed.
func refuseOverwrite(landings []landing, works []string, task string, conflicts []string) error {
	var later []string
	first := slices.IndexFunc(landings, func(l landing) bool { return l.work == works[0] })
	for _, l := range landings[first:] {
		if !slices.Contains(works, l.work) && slices.ContainsFunc(pathsOf(l.steps), pathSetOf(conflicts).overlaps) {
			later = append(later, l.task)
		}
	}
	cause := "That change is your own"
	if len(later) > 0 {
		cause = "It was later changed by " + Brief(slices.Compact(later))
	}
	return fmt.Errorf("nothing was undone: %s changed again where %s had changed it, and undo would overwrite that. %s", Brief(conflicts), task, cause)
}

// PreviewTaskUndo lists what UndoTask would change, or says why it would refuse.
func (h *History) PreviewTaskUndo(u state.Undoing) (changes []result.FileChange, err error) {
	home := h.repo.workingTree()
	err = home.whileStill(func() error {
		landings, err := h.store.landings()
		if err != nil {
			return err
		}
		undo, err := h.planTaskUndo(home, landings, u)
		changes = describeUndo(undo.steps, home.root)
		return err
	})
	return changes, err
}

// UndoTask takes one task's edits out of the working directory and leaves all others. It returns
// the places that have the files as they were. Call TaskUndoRecorded once the journal has it.
func (h *History) UndoTask(ctx context.Context, u state.Undoing) (saved []string, err error) {
	return h.undoTask(ctx, h.repo.workingTree(), u, func([]landing) {})
}

// UndoTask is History.UndoTask for a run that is going.
func (w *Workspace) UndoTask(ctx context.Context, h *History, u state.Undoing) (saved []string, err error) {
	if w.repo == nil {
		return h.UndoTask(ctx, u)
	}
	return h.undoTask(ctx, w.home, u, func(now []landing) {
		w.setLandings(now)
		w.commands.forget()
	})
}

// undoTask tells done of the run's landings after the undo, while the tree is still.
func (h *History) undoTask(ctx context.Context, home *tree, u state.Undoing, done func([]landing)) (saved []string, err error) {
	releaseTree, err := lockTree(ctx, h.repo.stateDir, true)
	if err != nil {
		return nil, err
	}
	defer releaseTree()
	err = home.whileStill(func() error {
		landings, err := h.store.landings()
		if err != nil {
			return err
		}
		undo, err := h.planTaskUndo(home, landings, u)
		if err != nil {
			return err
		}
		const work = "0-undo"
		p := &pending{RunID: h.runID, Wanted: undo.steps, Landing: landingName(len(landings)+1, work), Task: u.Task, Undoes: undo.works}
		p.CheckedOut, err = h.repo.checkedOut()
		if err != nil {
			return err
		}
		saved, err = h.saveBeforeUndo(undo.steps)
		if err != nil {
			return err
		}
		if err := home.apply(p); err != nil {
			return fmt.Errorf("nothing was undone: %w", err)
		}
		done(cancel(landings, work, &record{Steps: p.steps(), Task: u.Task, Undoes: undo.works}))
		return nil
	})
	return saved, err
}

// taskWord ends the name of the file that tells of a task's undo until the journal has it.
const taskWord = ".task"

func (s *swap) commitTaskUndo() error {
	if err := s.store.save("landed", s.Landing, &record{Steps: s.steps(), Task: s.Task, Undoes: s.Undoes}); err != nil {
		return err
	}
	folder := undoneFolder(s.repo.stateDir)
	return cmp.Or(os.MkdirAll(folder, 0o700), disk.Replace(filepath.Join(folder, s.RunID+taskWord), []byte(s.Task)))
}

// Undone is an undo that the journal may not have yet. Task is empty for that of a whole run.
type Undone struct{ RunID, Task string }

func (r *Repository) unrecordedUndos() (all []Undone) {
	folder := undoneFolder(r.stateDir)
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		runID, isTask := strings.CutSuffix(entry.Name(), taskWord)
		task, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		if entry.IsDir() || isTask && err == nil {
			all = append(all, Undone{runID, string(task)})
		}
	}
	return all
}

// TaskUndoRecorded ends the undo of a task.
func (r *Repository) TaskUndoRecorded(runID string) error { return r.UndoRecorded(runID + taskWord) }
