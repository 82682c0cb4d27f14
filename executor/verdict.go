package executor

import (
	"fmt"
	"slices"
	"time"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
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
)

// Retries wait firstBackoff, then twice as long each time, up to longestBackoff.
const (
	firstBackoff   = 500 * time.Millisecond
	longestBackoff = time.Minute
)

// Report passes on the end of a Start or a Land.
func (s *Scheduler) Report(i int, verdict Verdict, reason string) {
	t := &s.tasks[i]
	if t.stopped && verdict != Succeeded && verdict != Objected {
		verdict, reason = Fatal, StoppedByUser
	}
	s.release(i, verdict == Produced)
	switch verdict {
	case Succeeded, Objected:
		t.objected, t.rejected, t.stopped = verdict == Objected, false, false
		s.move(settled, Decision{Node: i, Status: state.Completed, Reason: s.conclusion(i, reason)})
	case Produced:
		s.queueLanding(i)
	case Failed:
		s.retry(i, reason)
	case Fatal, LockedOut:
		if verdict == LockedOut {
			s.heldRunners[s.jobs[i].Runner] = reason
		}
		s.move(settled, Decision{Node: i, Status: state.Failed, Reason: reason})
	case Limited:
		s.heldRunners[s.jobs[i].Runner] = reason
		s.move(waiting, Decision{Node: i, Status: state.Waiting, Wait: state.ForRunner, Reason: reason})
	case OverBudget:
		s.move(halted, Decision{Node: i, Status: state.Pending, Reason: reason})
	case Stopped:
		s.move(halted, Decision{Node: i, Status: state.Interrupted, Reason: reason})
	case Lost:
		s.replace(i, reason)
	case Conflicted, CannotLand:
		if verdict == CannotLand || t.reran {
			s.move(waiting, Decision{Node: i, Status: state.Waiting, Wait: state.ForLanding, Reason: reason})
			return
		}
		t.reran, t.reason = true, reason+"; running once more on top of it"
		s.again(i)
	}
}

// conclusion is the reason with which a task completes.
func (s *Scheduler) conclusion(i int, reason string) string {
	for _, condition := range s.plan.Nodes[i].Conclusions {
		if s.holds(condition) {
			return condition.Text
		}
	}
	if reason == "" && s.tasks[i].reran {
		return "ran once more, on top of the change that it conflicted with"
	}
	return reason
}

// again starts a task over for no fault of its own. An approval is for one start, so a gated task asks again.
func (s *Scheduler) again(i int) {
	t := &s.tasks[i]
	if s.plan.Nodes[i].Duty == taskgraph.Adopt {
		s.restartGroup(i)
		return
	}
	pending := Decision{Node: i, Status: state.Pending, Reason: t.reason}
	t.approved, t.kept = false, false
	if s.jobs[i].Gate == "" {
		s.move(ready, pending)
		return
	}
	s.move(blocked, pending)
	s.move(waiting, Decision{Node: i, Status: state.Waiting, Wait: state.ForApproval, Reason: s.jobs[i].Gate + " again: " + t.reason})
}

// restartGroup runs all steps of a group again, since a change that is made again has to be judged again.
func (s *Scheduler) restartGroup(last int) {
	first, was := s.plan.Nodes[last].Group.First, s.tasks[last]
	for i := last; i >= first; i-- {
		fresh := newTask()
		fresh.phase, fresh.unsettled = s.tasks[i].phase, min(1, i-first)
		s.tasks[i] = fresh
		s.move(blocked, Decision{Node: i, Status: state.Pending, Reason: was.reason})
	}
	s.tasks[last].reran, s.tasks[first].reason = was.reran, was.reason
	s.unblocked = append(s.unblocked, first)
}

// mostLosses keeps a task that brings its machine down from doing so to every one.
const mostLosses = 3

func (s *Scheduler) replace(i int, reason string) {
	t := &s.tasks[i]
	t.losses, t.reason = t.losses+1, reason
	if t.losses < mostLosses {
		s.again(i)
		return
	}
	s.move(settled, Decision{Node: i, Status: state.Failed, Reason: fmt.Sprintf("%s, %d times", reason, t.losses)})
}

// release frees what a task holds. One whose change has yet to land keeps its locks.
func (s *Scheduler) release(i int, keepLocks bool) {
	if s.treeOwner == i {
		s.treeOwner = taskgraph.None
	}
	if s.tasks[i].phase == running {
		s.busy--
		s.inTree = slices.DeleteFunc(s.inTree, func(other int) bool { return other == i })
	}
	claims := s.claims(i)
	if keepLocks {
		claims = claims[:min(1, s.jobs[i].MaxParallel)]
	}
	s.queues.release(i, claims, s.placeOf)
}

func (s *Scheduler) retry(i int, reason string) {
	t, allowed := &s.tasks[i], s.plan.Nodes[i].Retries
	t.failures++
	if t.failures > allowed {
		s.move(settled, Decision{Node: i, Status: state.Failed, Reason: reason})
		return
	}
	t.reason = fmt.Sprintf("retry %d of %d after: %s", t.failures, allowed, reason)
	if s.stopping {
		s.move(halted, Decision{Node: i, Status: state.Pending, Reason: t.reason})
		return
	}
	delay := min(longestBackoff, firstBackoff<<min(t.failures-1, 10))
	s.move(resting, Decision{Node: i, Action: Rest, Status: state.Pending, Reason: t.reason, Delay: delay})
}

// Wake ends a Rest.
func (s *Scheduler) Wake(i int) {
	if s.tasks[i].phase == resting {
		s.move(ready, Decision{Node: i})
	}
}
