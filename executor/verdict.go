package executor

import (
	"fmt"
	"slices"

	"github.com/detoks/detoks/state"
)

// Verdict is how an attempt or a landing ended.
type Verdict uint8

// The verdicts. Their numbers are in the histories of cluster runs, so a new one goes last.
const (
	Succeeded Verdict = iota
	// Produced means that the attempt succeeded and its change has to land.
	Produced
	// Objected means that a review was made, and did not pass.
	Objected
	// Failed spends a retry, if there is one.
	Failed
	// Fatal would fail the same way again.
	Fatal
	// LockedOut is Fatal, and holds the runner's other tasks.
	LockedOut
	// Limited holds the runner's tasks, this one included, and spends no retry.
	Limited
	// OverBudget and Stopped leave the task for a resume.
	OverBudget
	Stopped
	// Lost means that the attempt was cut off with its machine. It spends no retry, but an approval.
	Lost
	// Conflicted means that another task's change conflicts with this one.
	Conflicted
	// CannotLand means that the change cannot land until a person acts.
	CannotLand
	// CheckFailed means that an editor's work, alone or merged with that of others, did not pass a check.
	CheckFailed
	// WantsToEdit means that a reader tried to change a file.
	WantsToEdit
	// Unverified means that a closing check fails without the run's changes too.
	Unverified
	// Asks means that the agent needs an answer, or leave to run a command.
	Asks
	// Needless means that a fan-out has no items.
	Needless
)

const triedToEdit = "may only read, and tried to edit; approve it to run it again with the right to edit"

// Report is Ended for an ending that has only a verdict and a reason.
func (s *Scheduler) Report(i int, verdict Verdict, reason string) {
	s.Ended(i, Ending{Verdict: verdict, Reason: reason})
}

// Ended passes on the end of a Start or a Land.
func (s *Scheduler) Ended(i int, end Ending) {
	t := &s.tasks[i]
	hasFinished := (end.Verdict == Succeeded || end.Verdict == Objected) && !t.steered
	if t.stopped && !hasFinished {
		end.Verdict, end.Reason, t.steered = Fatal, StoppedByUser, false
	}
	wasLanding := t.phase == landing
	t.changed, t.unchecked = hasFiles(end.Change), isCombined(end.Change)
	t.ask = nil
	s.release(i, end.Verdict == Produced && !t.steered)
	if t.steered {
		s.goOnAsTold(i, end)
		return
	}
	isEarly := !wasLanding && s.waitIfEarly(i, end)
	if !isEarly {
		s.actOn(i, end, wasLanding)
	}
}

func (s *Scheduler) actOn(i int, end Ending, wasLanding bool) {
	t, reason := &s.tasks[i], end.Reason
	switch end.Verdict {
	case Asks:
		s.awaitAnswer(i, end)
	case Succeeded, Objected:
		t.objected, t.rejected, t.stopped = end.Verdict == Objected, false, false
		s.move(settled, Decision{Node: i, Status: state.Completed, Reason: s.conclusion(i, reason)})
	case Unverified, Needless:
		s.move(settled, Decision{Node: i, Status: state.Unneeded, Reason: reason})
	case Produced:
		t.reason = reason
		s.queueLanding(i)
		s.gather(i, end.CheckTook)
	case Failed:
		s.retry(i, end)
	case CheckFailed:
		if wasLanding {
			s.rerun(i, end)
		} else {
			s.nextRound(i, end)
		}
	case Conflicted:
		s.rerun(i, end)
	case CannotLand:
		s.move(waiting, Decision{Node: i, Status: state.Waiting, Wait: state.ForLanding, Reason: reason})
	case WantsToEdit:
		// What was allowed in advance was a reader.
		t.approved = false
		s.move(waiting, Decision{Node: i, Status: state.Waiting, Wait: state.ForAccess, Reason: reason, Rework: &state.Rework{Edits: true}})
	case Fatal, LockedOut:
		if end.Verdict == LockedOut {
			s.heldRunners[s.jobs[i].Runner] = reason
		}
		s.move(settled, Decision{Node: i, Status: state.Failed, Reason: reason, Rework: s.reworkIfRemembered(i, end)})
	case Limited:
		s.limited(i, end)
	case OverBudget:
		s.move(halted, Decision{Node: i, Status: state.Pending, Reason: reason, Rework: s.reworkIfRemembered(i, end)})
	case Stopped:
		s.move(halted, Decision{Node: i, Status: state.Interrupted, Reason: reason, Rework: s.reworkIfRemembered(i, end)})
	case Lost:
		s.replace(i, reason)
	}
}

func hasFiles(change *state.Change) bool { return change != nil && len(change.Files) > 0 }

// conclusion is the reason with which a task completes.
func (s *Scheduler) conclusion(i int, reason string) string {
	for _, condition := range s.plan.Nodes[i].Conclusions {
		if s.holds(condition) {
			return condition.Text
		}
	}
	switch t := &s.tasks[i]; {
	case reason != "":
		return reason
	case t.phase == landing && !t.changed && t.reason != "":
		return t.reason
	case t.rework.Round > 0:
		return fmt.Sprintf("passed its check in round %d", t.rework.Round)
	case t.reruns > 0:
		return "ran once more, on top of what had landed meanwhile"
	}
	return ""
}

// release frees what a task holds. One whose change has yet to land keeps its locks.
func (s *Scheduler) release(i int, keepLocks bool) {
	now := s.tasks[i].phase
	if now == landing || now == running && s.jobs[i].Place == EditsTree {
		s.treeOwners--
	}
	if now == running {
		s.busy--
		s.inTree = slices.DeleteFunc(s.inTree, func(other int) bool { return other == i })
		if s.isCheckedInCopy(i) {
			s.checked--
		}
	}
	claims := s.claims(i)
	if keepLocks {
		claims = s.slots(i)
	}
	s.queues.release(i, claims, s.placeOf)
}
