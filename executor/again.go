package executor

import (
	"fmt"
	"slices"
	"time"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// This file has the ways in which a task gets another attempt: a round after its own check,
// a rerun after a clash with another change, a retry after a failure, and a replacement after a loss.

// reworkAfter returns what the agent of node i is told of an ending, or nil if it has no agent.
func (s *Scheduler) reworkAfter(i int, end Ending) *state.Rework {
	node := &s.plan.Nodes[i]
	if node.Run != "" {
		return nil
	}
	rework := s.tasks[i].rework
	rework.After, rework.Log = node.ID, end.Log
	// An agent that remembers a failed attempt goes on from its work. Any other would be misled by it.
	rework.IsOwnEnd = end.Conversation != nil && end.Verdict != CheckFailed
	if end.Verdict != Failed || end.Conversation != nil {
		rework.From = end.Change
	}
	rework.Others = union(rework.Others, end.Others)
	return &rework
}

// union keeps the order in which ids first come.
func union(lists ...[]string) (all []string) {
	isListed := map[string]bool{}
	for _, id := range slices.Concat(lists...) {
		if !isListed[id] {
			isListed[id], all = true, append(all, id)
		}
	}
	return all
}

// nextRound sends a failed check back to the agent, on top of its work.
func (s *Scheduler) nextRound(i int, end Ending) {
	t, allowed := &s.tasks[i], s.plan.Nodes[i].CheckRounds()
	if t.rework.Round >= allowed || end.IsStuck {
		s.retry(i, end)
		return
	}
	rework := s.reworkAfter(i, end)
	rework.Round++
	t.reason = fmt.Sprintf("round %d of %d after: %s", rework.Round, allowed, end.Reason)
	s.move(ready, Decision{Node: i, Status: state.Pending, Reason: t.reason, Rework: rework})
}

// rerun sends back a change that conflicts with another, or fails a check beside it.
func (s *Scheduler) rerun(i int, end Ending) {
	t, rework := &s.tasks[i], s.reworkAfter(i, end)
	// A command would only do the same again.
	mayHelp := end.Verdict == Conflicted || rework != nil && !end.IsStuck
	switch {
	case mayHelp && t.reruns < max(1, s.jobs[i].Reruns):
		t.reruns, t.reason = t.reruns+1, end.Reason+"; running once more on the updated files"
		s.again(i, rework)
	case end.Verdict == Conflicted:
		s.move(waiting, Decision{Node: i, Status: state.Waiting, Wait: state.ForLanding, Reason: end.Reason})
	default:
		s.move(settled, Decision{Node: i, Status: state.Failed, Reason: end.Reason, Rework: rework})
	}
}

// again starts a task over for no fault of its own. An approval is for one start, so a gated task asks again.
func (s *Scheduler) again(i int, rework *state.Rework) {
	t := &s.tasks[i]
	if s.plan.Nodes[i].Duty == taskgraph.Adopt {
		s.restartGroup(i, rework)
		return
	}
	pending := Decision{Node: i, Status: state.Pending, Reason: t.reason, Rework: rework}
	t.approved, t.kept = false, false
	if s.jobs[i].Gate == "" {
		s.move(ready, pending)
		return
	}
	s.move(blocked, pending)
	s.move(waiting, Decision{Node: i, Status: state.Waiting, Wait: state.ForApproval, Reason: s.jobs[i].Gate + " again: " + t.reason})
}

// restartGroup runs all steps of a group again, since a change that is made again has to be judged again.
func (s *Scheduler) restartGroup(last int, rework *state.Rework) {
	first, was := s.plan.Nodes[last].Group.First, s.tasks[last]
	for i := last; i >= first; i-- {
		fresh := newTask()
		fresh.phase, fresh.unsettled = s.tasks[i].phase, min(1, i-first)
		s.tasks[i] = fresh
		pending := Decision{Node: i, Status: state.Pending, Reason: was.reason}
		if i == first {
			pending.Rework = rework
		} else if i == last && rework != nil && rework.Others != nil {
			pending.Rework = &state.Rework{Others: rework.Others}
		}
		s.move(blocked, pending)
	}
	s.tasks[last].reruns, s.tasks[first].reason = was.reruns, was.reason
	s.unblocked = append(s.unblocked, first)
}

// mostLosses keeps a task that brings its machine down from doing so to every one.
const mostLosses = 3

func (s *Scheduler) replace(i int, reason string) {
	t := &s.tasks[i]
	t.losses, t.reason = t.losses+1, reason
	if t.losses < mostLosses {
		s.again(i, nil)
		return
	}
	s.move(settled, Decision{Node: i, Status: state.Failed, Reason: fmt.Sprintf("%s, %d times", reason, t.losses)})
}

// Retries wait firstBackoff, then twice as long each time, up to longestBackoff.
const (
	firstBackoff   = 500 * time.Millisecond
	longestBackoff = time.Minute
)

func (s *Scheduler) retry(i int, end Ending) {
	t, allowed, rework := &s.tasks[i], s.plan.Nodes[i].Retries, s.reworkAfter(i, end)
	t.failures++
	if t.failures > allowed {
		s.move(settled, Decision{Node: i, Status: state.Failed, Reason: end.Reason, Rework: rework})
		return
	}
	if end.Verdict == CheckFailed {
		rework.Round = 0
	}
	if end.Verdict == CheckFailed && end.Conversation == nil {
		rework.From = nil // rounds have not saved this work
	}
	t.reason = fmt.Sprintf("retry %d of %d after: %s", t.failures, allowed, end.Reason)
	pending := Decision{Node: i, Status: state.Pending, Reason: t.reason, Rework: rework}
	if s.stopping {
		s.move(halted, pending)
		return
	}
	pending.Action, pending.Delay = Rest, min(longestBackoff, firstBackoff<<min(t.failures-1, 10))
	s.move(resting, pending)
}

// Wake ends a Rest.
func (s *Scheduler) Wake(i int) {
	if i <= firstSleep {
		s.wakeRunner(i)
		return
	}
	s.tasks[i].gathers = false
	if s.tasks[i].phase == resting {
		s.move(ready, Decision{Node: i})
	}
}

// reworkIfRemembered is reworkAfter for an attempt that was cut short, and nil unless its agent has kept a conversation.
func (s *Scheduler) reworkIfRemembered(i int, end Ending) *state.Rework {
	if end.Conversation == nil {
		return nil
	}
	return s.reworkAfter(i, end)
}
