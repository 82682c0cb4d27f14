package executor

import "github.com/detoks/detoks/state"

// Event is the record of a decision that has a Status. output names the result of the attempt that it ends, if any.
func (d Decision) Event(run *state.Run, output string) *state.Event {
	e := &state.Event{
		Kind: state.Moved, Task: run.Plan.Nodes[d.Node].ID, Output: output,
		Status: d.Status, Reason: d.Reason, BlockedBy: d.BlockedBy, Wait: d.Wait,
	}
	if d.Action == Start {
		e.Attempt = run.Attempts + 1
	}
	return e
}

// Event is the record of an ending that has a Change or a Review.
func (end Ending) Event(task, output string) *state.Event {
	return &state.Event{Kind: state.Produced, Task: task, Change: end.Change, Review: end.Review, Output: output}
}

// Standing is the status of a run in which nothing more can happen, and the reason. reached names the limit that stopped it, if any.
func Standing(run *state.Run, interrupted bool, reached string) (state.Status, string) {
	failed, unfinished := false, false
	for i := range run.Tasks {
		failed = failed || run.Unrepaired(i)
		switch run.Tasks[i].Status {
		case state.Pending, state.Waiting, state.Interrupted:
			unfinished = true
		}
	}
	switch {
	case unfinished && interrupted:
		return state.Interrupted, ""
	case failed && unfinished:
		return state.Failed, reached
	case failed:
		return state.Failed, ""
	case unfinished:
		return state.Paused, reached
	}
	return state.Completed, ""
}
