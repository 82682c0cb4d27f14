package executor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// This file has what the engine decides about a fan-out as a whole. Its items are tasks like any other.

// fanOuts is the Scheduler's knowledge of them. Everything in it goes by the finder's node.
type fanOuts struct {
	// due holds those whose items are found, and are not in the plan yet. refusals says why some never will be.
	due      []int
	refusals map[int]string
	// isResumed marks those that had begun before this scheduler did.
	isResumed map[int]bool
	// pause says why items were held back, if any were.
	pause string
}

func newFanOuts(plan *taskgraph.Plan, records []state.Record) fanOuts {
	f := fanOuts{refusals: map[int]string{}, isResumed: map[int]bool{}}
	for i := range records {
		if plan.Nodes[i].IsItem() && len(records[i].Attempts) > 0 {
			f.isResumed[plan.FanOutOf(i).Finder] = true
		}
	}
	return f
}

// lacksItems reports whether node i gathers items that have been found, and are not in the plan.
func (s *Scheduler) lacksItems(i int) bool {
	f := s.plan.FanOutAt(i)
	return f != nil && len(f.Items) == 0 && s.tasks[f.Finder].status == state.Completed && !s.tasks[i].kept
}

// awaitItems leaves the node blocked until the plan is extended, or fails it if that cannot be.
func (s *Scheduler) awaitItems(i int) {
	f := s.plan.FanOutAt(i)
	switch refusal, isRefused := s.fanOuts.refusals[f.Finder]; {
	case isRefused && s.blocker(i) != taskgraph.None:
		s.skip(i, s.blocker(i))
	case isRefused:
		s.move(settled, Decision{Node: i, Status: state.Failed, Reason: refusal})
	case f.IsLeader():
		s.fanOuts.due = append(s.fanOuts.due, f.Finder)
	}
}

// Found returns a finder whose items have to be added to the run. Ask after each Next.
// Answer with Extend and the ItemTasks of the finder's result, or else with RefuseItems.
func (e *Engine) Found() (finder int, isDue bool) {
	due := &e.scheduler.fanOuts.due
	if len(*due) == 0 {
		return 0, false
	}
	finder, *due = (*due)[0], (*due)[1:]
	return finder, true
}

// RefuseItems fails the fan-outs of a finder, whose items could not be added.
func (e *Engine) RefuseItems(finder int, reason string) {
	s := e.scheduler
	s.fanOuts.refusals[finder] = reason
	for _, f := range s.plan.FanOuts {
		if f.Finder == finder {
			s.unblocked = append(s.unblocked, f.Node)
		}
	}
}

// trialItems is how many items have to fail, from the first on, for the rest to pause.
const trialItems = 5

const pausedMark = "paused: "

// IsPaused reports whether the record is that of an item which is held back because the first ones failed.
func IsPaused(r *state.Record) bool {
	return r.Status == state.Pending && strings.HasPrefix(r.Reason, pausedMark)
}

// pauses holds back an item that has not begun, if the first ones have all failed. It reports whether it did.
// A resume is the user's word to go on, so it never pauses.
func (s *Scheduler) pauses(i int) bool {
	node := &s.plan.Nodes[i]
	if !node.IsItem() || s.tasks[i].hasBegun {
		return false
	}
	f := s.plan.FanOutOf(i)
	if s.fanOuts.isResumed[f.Finder] || len(f.Items) <= trialItems {
		return false
	}
	for n := range trialItems {
		if !s.hasItemFailed(f.Finder, n) {
			return false
		}
	}
	isLaterStep := slices.ContainsFunc(node.Deps, func(dep int) bool { return s.plan.Nodes[dep].IsItem() })
	if isLaterStep {
		return false
	}
	s.fanOuts.pause = fmt.Sprintf("the first %d items of %s failed", trialItems, s.plan.Nodes[f.Finder].ItemOf)
	s.move(halted, Decision{Node: i, Status: state.Pending, Reason: pausedMark + s.fanOuts.pause})
	return true
}

// hasItemFailed reports whether some step for a finder's nth item has failed for good, and not at a person's order.
func (s *Scheduler) hasItemFailed(finder, n int) bool {
	for _, f := range s.plan.FanOuts {
		if f.Finder != finder {
			continue
		}
		last := f.Items[n]
		for s.plan.Nodes[last].ReplacedBy != taskgraph.None {
			last = s.plan.Nodes[last].ReplacedBy
		}
		root := s.tasks[last].root
		if root != taskgraph.None && s.hasFailed(root) && s.plan.Nodes[root].IsItem() {
			return true
		}
	}
	return false
}

// stopFanOut stops every item that has not ended, or what they all wait for.
// The finder and the gate are the leader's, so stopping a later step leaves them alone.
func (e *Engine) stopFanOut(f *taskgraph.FanOut) error {
	s := e.scheduler
	s.admitUnblocked()
	isDue := func(i int) bool { return f.IsLeader() && i != taskgraph.None && s.tasks[i].phase != settled }
	switch {
	case isDue(f.Finder):
		return s.StopTask(f.Finder)
	case isDue(f.Gate):
		return s.StopTask(f.Gate)
	case len(f.Items) == 0:
		return s.StopTask(f.Node) // its items take that over when they are added
	}
	return e.forItems(f, s.StopTask)
}

// isStoppedInAdvance reports whether node i is an item of a fan-out that was stopped before it had any.
func (s *Scheduler) isStoppedInAdvance(i int) bool {
	return s.plan.Nodes[i].IsItem() && s.tasks[s.plan.FanOutOf(i).Node].stopped
}

// tellFanOut tells every item that can still be told. Before there are any, the fan-out keeps the message for them.
func (e *Engine) tellFanOut(f *taskgraph.FanOut, text string, isGated bool) error {
	if len(f.Items) > 0 {
		return e.forItems(f, func(i int) error { return e.Tell(i, text, isGated) })
	}
	join := &e.scheduler.tasks[f.Node]
	join.stopped, join.rejected = false, false // the later wish holds
	if isGated {
		delete(e.carryover.Allowed, f.Node)
	}
	e.record(&state.Event{Kind: state.Told, Task: f.Task.ID, Hint: text})
	return nil
}

// forItems fails only if the action fails for every item.
func (e *Engine) forItems(f *taskgraph.FanOut, act func(i int) error) (refusal error) {
	hasActed := false
	for _, i := range f.Items {
		err := act(i)
		hasActed, refusal = hasActed || err == nil, cmp.Or(refusal, err)
	}
	if hasActed {
		return nil
	}
	return refusal
}

// isAllowedInAdvance reports whether a node that has just been added has its gate opened.
func (e *Engine) isAllowedInAdvance(i int) bool {
	f := e.run.Plan.FanOutOf(i)
	if f == nil || f.Node == i {
		return e.carryover.AllAllowed
	}
	// A fan-out that a program has added, or has told something, is not covered by --yes.
	return e.carryover.Allowed[f.Node]
}
