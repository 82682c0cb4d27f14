package state

import (
	"fmt"
	"slices"

	"github.com/detoks/detoks/taskgraph"
)

// Undoing is what the undo of one task touches.
type Undoing struct {
	// Task is its id, and Attempts those of all its Steps.
	Task     string
	Attempts []int
	// Behind holds the nodes that depend on it, near or far.
	Steps, Behind []int
}

// UndoingOf describes the undo of the task of which node i is a step, or of all the items of the fan-out that it is.
func (r *Run) UndoingOf(i int) Undoing {
	last := r.Plan.Nodes[i].Group.Last
	u := Undoing{Task: r.Plan.Nodes[last].ID, Steps: r.Plan.Steps(last)}
	if f := r.Plan.FanOutAt(i); f != nil {
		// The items stay as they were found and approved.
		u.Steps = slices.DeleteFunc(r.Plan.Parts(i), func(n int) bool { return n == f.Finder || n == f.Gate })
	}
	isReached := make([]bool, len(r.Tasks))
	for _, step := range u.Steps {
		isReached[step] = true
		u.Attempts = append(append(u.Attempts, r.Tasks[step].Attempts...), r.Tasks[step].formerAttempts...)
	}
	for _, n := range r.Plan.Order {
		if !isReached[n] && slices.ContainsFunc(r.Plan.Nodes[n].Deps, func(dep int) bool { return isReached[dep] }) {
			isReached[n], u.Behind = true, append(u.Behind, n)
		}
	}
	return u
}

// CheckUndo says why the run's other work does not allow an undo, or is nil.
func (r *Run) CheckUndo(u Undoing) error {
	if slices.ContainsFunc(u.Steps, func(step int) bool { return r.Tasks[step].Status == Running }) {
		return fmt.Errorf("nothing was undone: %s is still running", u.Task)
	}
	// The last one is named, since that is the one that can be undone first.
	for _, i := range slices.Backward(u.Behind) {
		node, record := &r.Plan.Nodes[i], &r.Tasks[i]
		id := r.Plan.Nodes[node.Group.Last].ID
		// What its former items have landed does not rest on this item.
		isOwnFanOut := r.Plan.Nodes[u.Steps[0]].ItemOf == id
		switch {
		case len(r.Landed(i)) > 0 && !isOwnFanOut:
			return fmt.Errorf("nothing was undone: %s depends on %s, and its edits have landed; undo %[1]s first", id, u.Task)
		case onlyLooks(node) && record.Status != Running:
			// Nothing rests on it but its result, and a resume gets that again.
		case record.hasBegun() || node.Manual && record.Status == Completed:
			return fmt.Errorf("nothing was undone: %s depends on %s, and has already started; undo the whole run, or have both done again with resume --from %[2]s", id, u.Task)
		}
	}
	return nil
}

func onlyLooks(node *taskgraph.Node) bool {
	if node.NeedsAgent() {
		return node.Access < taskgraph.EditAccess
	}
	return node.Type == taskgraph.Validate && !node.Manual || node.IsFinder()
}

func (r *Record) hasBegun() bool {
	return !r.Started.IsZero() || r.Rework != nil && r.Rework.From != nil
}

// undo folds an Undone event. One task's leaves it, and all that is behind it, for a resume to do.
func (r *Run) undo(e *Event) error {
	if e.Task == "" {
		r.Undone, r.Dropped = true, nil
		for i := range r.Tasks {
			r.Tasks[i].landed = nil
		}
		return nil
	}
	i, err := r.Plan.Find(e.Task)
	if err != nil {
		return err
	}
	u := r.UndoingOf(i)
	for _, step := range u.Steps {
		undoStep(&r.Tasks[step])
	}
	for _, n := range u.Behind {
		if was := r.Tasks[n]; !r.outlastsUndo(n) {
			r.Tasks[n] = was.reopened()
			r.Tasks[n].landed, r.Tasks[n].formerAttempts = was.landed, was.formerAttempts
		}
	}
	if r.Status == Completed {
		r.Status, r.Unverified = Paused, ""
	}
	return nil
}

func undoStep(task *Record) {
	change := task.Change
	*task = task.reopened()
	task.Undone, task.Reason, task.Decision = true, "its change was undone", nil
	if change != nil {
		task.Change = &Change{ID: change.Name(), Files: change.Files}
	}
}

// outlastsUndo is true of a node whose standing does not rest on the work before it.
func (r *Run) outlastsUndo(i int) bool {
	node, record := &r.Plan.Nodes[i], &r.Tasks[i]
	return record.Undone || node.Done || node.Optional && !r.Settings.Optional
}

// reopened is the record without its result.
func (r *Record) reopened() Record {
	return Record{Status: Pending, Hint: r.Hint, Attempts: r.Attempts, Usage: r.Usage, Took: r.Took, Decision: r.Decision}
}
