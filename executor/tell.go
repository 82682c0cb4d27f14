package executor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

const toldByUser = "the user has told it more"

// Tell gives the agent of node i a message: the answer to its question, or more to go by. A task that
// has begun or has failed goes on from its work. With isGated, no earlier approval covers the task any more.
func (e *Engine) Tell(i int, text string, isGated bool) error {
	s, group := e.scheduler, e.run.Plan.Nodes[i].Group
	if err := CanBeTold(e.run.Plan, i); err != nil {
		return err
	}
	if f := e.run.Plan.FanOutAt(i); f != nil {
		return e.tellFanOut(f, text, isGated)
	}
	s.admitUnblocked()
	due := group.First
	for due < group.Last && (s.tasks[due].status == state.Completed || s.tasks[due].status == state.Unneeded) {
		due++
	}
	if err := s.readyToHear(due); err != nil {
		return err
	}
	if ask := s.tasks[due].ask; ask.IsOpen() && ask.Command == "" {
		text = fmt.Sprintf("You asked: %s\nThe answer: %s", ask.Question, text)
	}
	e.record(&state.Event{Kind: state.Told, Task: e.run.Plan.Nodes[group.First].ID, Hint: text})
	for step := group.First; isGated && step <= group.Last; step++ {
		delete(e.carryover.Allowed, step)
		s.tasks[step].approved = false
		if e.run.Tasks[step].Decision != nil {
			e.record(&state.Event{Kind: state.Decided, Task: e.run.Plan.Nodes[step].ID})
		}
	}
	work := e.run.Tasks[due].Change
	if subject := e.run.Subject(due); subject != taskgraph.None && !s.isWorkingStep(due) {
		work = e.run.Tasks[subject].Change
	}
	s.steer(due, work)
	return nil
}

// CanBeTold says why node i has no agent to tell anything.
func CanBeTold(plan *taskgraph.Plan, i int) error {
	node := &plan.Nodes[i]
	hasAgent := plan.Nodes[node.Group.First].NeedsAgent()
	if f := plan.FanOutAt(i); f != nil {
		hasAgent = f.Task.NeedsAgent()
	}
	if !hasAgent {
		return fmt.Errorf("%s is not done by an agent, so it cannot be told anything", node.ID)
	}
	return nil
}

// TooLate says what to do about a task that can no longer be told anything.
func TooLate(id string, status state.Status) error {
	return fmt.Errorf("%s is %s, so it is too late to tell it; add more work with: add REQUEST --after %[1]s", id, status)
}

// readyToHear opens a failed task again, or says why a task cannot be told anything.
func (s *Scheduler) readyToHear(i int) error {
	t, id := &s.tasks[i], s.plan.Nodes[s.plan.Nodes[i].Group.Last].ID
	switch {
	case t.phase == landing:
		return TooLate(id, "landing")
	case t.phase != settled || t.status == state.Skipped:
		return nil
	case t.status == state.Failed:
		return s.reopen(i)
	}
	return TooLate(id, t.status)
}

// reopen makes a failed task pending again, and all that was skipped for it.
func (s *Scheduler) reopen(failed int) error {
	id := s.plan.Nodes[failed].ID
	affected, isSeen := []int{failed}, map[int]bool{}
	for n := 0; n < len(affected); n++ {
		i := affected[n]
		t := &s.tasks[i]
		hasBegun := t.phase != blocked && t.status != state.Skipped && t.status != state.Unneeded
		if i != failed && hasBegun {
			return fmt.Errorf("%s has begun since %s failed; when the run has ended, use: resume --from %[2]s --hint TEXT", s.plan.Nodes[i].ID, id)
		}
		for _, next := range s.plan.Nodes[i].Dependents {
			if t.phase == settled && !isSeen[next] {
				isSeen[next], affected = true, append(affected, next)
			}
		}
	}
	for _, i := range affected {
		if was := s.tasks[i]; was.phase == settled {
			s.tasks[i] = newTask()
			s.tasks[i].phase, s.tasks[i].approved, s.tasks[i].rework = settled, was.approved, was.rework
			if i != failed {
				s.tasks[i].rejected, s.tasks[i].stopped = was.rejected, was.stopped
			}
			s.move(blocked, Decision{Node: i, Status: state.Pending, Reason: id + " runs again"})
		}
	}
	for _, i := range affected[1:] {
		s.countDependencies(i)
	}
	s.tasks[failed].steered = true
	return nil
}

// isWorkingStep is false of a step that only judges or adopts another's work.
func (s *Scheduler) isWorkingStep(i int) bool {
	duty := s.plan.Nodes[i].Duty
	return duty != taskgraph.Judge && duty != taskgraph.Adopt
}

// steer sees to it that a task does not end before its agent has heard what it was just told. work is what it has made so far.
func (s *Scheduler) steer(i int, work *state.Change) {
	t := &s.tasks[i]
	if t.stopped {
		t.stopped, t.rejected = false, false // the later wish holds
	}
	isWorkDone := t.phase == produced || t.wait == state.ForLanding || !s.isWorkingStep(i)
	switch {
	case t.phase == running:
		t.steered, t.workSoFar = true, work
		s.decisions = append(s.decisions, Decision{Node: i, Action: Cancel})
	case isWorkDone || t.steered:
		s.withdraw(i)
		t.workSoFar = work
		s.goOnAsTold(i, Ending{})
	case t.early != nil:
		s.endWait(i, toldByUser)
	case t.ask.IsOpen() && t.phase == waiting:
		t.ask = refused(t.ask)
		s.unwait(i, "answered")
	case t.phase == ready || t.phase == resting:
		// It may have lost its approval.
		s.withdraw(i)
		s.move(blocked, Decision{Node: i})
		s.gate(i)
	}
}

// refused is what is left of an Ask when words are the answer.
func refused(ask *state.Ask) *state.Ask {
	if ask.Command == "" {
		return nil
	}
	return &state.Ask{Command: ask.Command, IsRefused: true}
}

// withdraw takes a task that has no attempt under way out of the queue that it is in.
func (s *Scheduler) withdraw(i int) {
	switch s.tasks[i].phase {
	case ready:
		s.queues.remove(i, s.claims(i), s.placeOf)
	case produced:
		s.toLand = slices.DeleteFunc(s.toLand, func(other int) bool { return other == i })
		s.release(i, false)
	}
}

// goOnAsTold gives a task another attempt on top of its work, whatever became of the last. A review of that work is made again.
func (s *Scheduler) goOnAsTold(i int, end Ending) {
	t, group := &s.tasks[i], s.plan.Nodes[i].Group
	working := i
	if !s.isWorkingStep(i) {
		working, end = group.First, Ending{}
	}
	rework := s.tasks[working].rework
	if end.Log != "" {
		rework = *s.reworkAfter(i, end)
	}
	rework.Round = 0
	if s.plan.Nodes[working].Access == taskgraph.EditAccess || rework.Edits {
		rework.From = cmp.Or(end.Change, t.workSoFar, t.rework.From)
	}
	t.steered, t.workSoFar, t.kept, t.reason = false, nil, false, toldByUser
	if working != i {
		s.tasks[group.Last].reason = toldByUser
		s.restartGroup(group.Last, &rework)
		return
	}
	s.move(blocked, Decision{Node: i, Status: state.Pending, Reason: toldByUser, Rework: &rework})
	s.gate(i)
}
