package executor

import (
	"slices"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

func (s *Scheduler) admitUnblocked() {
	for n := 0; n < len(s.unblocked); n++ {
		// An extension may have given it more to wait for since.
		if i := s.unblocked[n]; s.tasks[i].unsettled == 0 {
			s.admit(i)
		}
	}
	s.unblocked = s.unblocked[:0]
}

// admit decides what becomes of a task whose dependencies have all settled.
func (s *Scheduler) admit(i int) {
	node, t := &s.plan.Nodes[i], &s.tasks[i]
	if t.phase != blocked {
		return
	}
	root, unmet := s.blocker(i), s.firstUnmet(node.When)
	hasWorkToLand := t.kept && t.status == state.Running
	switch {
	case s.lacksItems(i):
		s.awaitItems(i)
	case s.isSwitchedOff(node):
		t.root = root
		s.passOver(i)
	case root != taskgraph.None:
		s.skip(i, root)
	case hasWorkToLand && t.rejected:
		s.gate(i)
	case hasWorkToLand:
		s.queueLanding(i)
	case t.kept:
		s.move(settled, Decision{Node: i})
	case unmet != nil && node.Replaces != taskgraph.None && s.tasks[node.Replaces].status == state.Failed:
		s.skip(i, node.Replaces) // nothing has made up for that failure
	case unmet != nil:
		s.move(settled, Decision{Node: i, Status: state.Unneeded, Reason: unmet.Text})
	case node.Join && !node.Approval:
		s.move(settled, Decision{Node: i, Status: state.Completed})
	case s.holds(node.AskIf) && !t.approved && !t.rejected:
		s.move(waiting, Decision{Node: i, Status: state.Waiting, Wait: state.ForReview, Reason: node.AskIf.Text})
	case s.policy.Verifies && s.jobs[i].Ships && s.followsUnchecked(i) && !s.hasCheckAhead(i):
		s.shipping = append(s.shipping, i)
	case t.rework.IsEarly && !t.rejected:
		s.waitAgain(i)
	default:
		s.gate(i)
	}
}

func (s *Scheduler) isSwitchedOff(node *taskgraph.Node) bool {
	return node.Done || node.Optional && !s.policy.Optional
}

func (s *Scheduler) passOver(i int) {
	reason := "optional; --optional runs it"
	if s.plan.Nodes[i].Done {
		reason = "marked done"
	}
	s.move(settled, Decision{Node: i, Status: state.Unneeded, Reason: reason})
}

// hasFailed is true of a task's own failure, and not of one that a person ordered.
func (s *Scheduler) hasFailed(i int) bool { return s.tasks[i].root == i && !s.tasks[i].rejected }

func (s *Scheduler) holds(c taskgraph.Condition) bool {
	return slices.ContainsFunc(c.Any, func(i int) bool {
		switch c.Outcome {
		case taskgraph.Failed:
			return s.hasFailed(i)
		case taskgraph.Objected:
			return s.tasks[i].objected
		case taskgraph.Acted:
			return s.tasks[i].status == state.Completed && (s.tasks[i].changed || s.plan.Nodes[i].Access != taskgraph.EditAccess)
		}
		return s.tasks[i].status == state.Completed
	})
}

func (s *Scheduler) firstUnmet(conditions []taskgraph.Condition) *taskgraph.Condition {
	for n := range conditions {
		if !s.holds(conditions[n]) {
			return &conditions[n]
		}
	}
	return nil
}

// blocker returns the first failed task that keeps a task from running, or None.
func (s *Scheduler) blocker(i int) int {
	root, node := taskgraph.None, &s.plan.Nodes[i]
	for _, dep := range node.Deps {
		failed := s.tasks[dep].root
		if failed == taskgraph.None || s.hasFailed(dep) && node.RunsAfterFailureOf(dep) {
			continue
		}
		if root == taskgraph.None || failed < root {
			root = failed
		}
	}
	return root
}

func (s *Scheduler) skip(i, root int) {
	id := s.plan.Nodes[root].ID
	s.tasks[i].root = root
	s.move(settled, Decision{Node: i, Status: state.Skipped, Reason: s.plan.Nodes[root].Address() + " failed", BlockedBy: id})
}

func (s *Scheduler) gate(i int) {
	t, manual := &s.tasks[i], s.plan.Nodes[i].Manual
	if t.rework.Edits && s.jobs[i].Place != InCopy {
		s.jobs[i].Place = EditsTree
	}
	switch {
	case t.stopped:
		s.move(settled, Decision{Node: i, Status: state.Failed, Reason: StoppedByUser})
	case t.rejected:
		s.move(settled, Decision{Node: i, Status: state.Failed, Reason: "rejected"})
	case manual && t.approved:
		s.move(settled, Decision{Node: i, Status: state.Completed, Reason: "done by a person"})
	case manual:
		s.move(waiting, Decision{Node: i, Status: state.Waiting, Wait: state.ForPerson, Reason: "for a person to do"})
	case t.ask.IsOpen():
		s.move(waiting, waitFor(i, t.ask))
	case t.rework.Edits && !t.approved:
		s.move(waiting, Decision{Node: i, Status: state.Waiting, Wait: state.ForAccess, Reason: triedToEdit})
	case s.jobs[i].Gate != "" && !t.approved:
		s.move(waiting, Decision{Node: i, Status: state.Waiting, Wait: state.ForApproval, Reason: s.jobs[i].Gate})
	case s.plan.Nodes[i].Join:
		s.move(settled, Decision{Node: i, Status: state.Completed, Reason: "approved"})
	case t.status == state.Waiting:
		s.move(ready, Decision{Node: i, Status: state.Pending, Reason: "approved"})
	default:
		s.move(ready, Decision{Node: i})
	}
}

// Open opens a task's gate in advance. That settles nothing that needs a person's judgement.
func (s *Scheduler) Open(i int) {
	if node := &s.plan.Nodes[i]; !node.Manual && node.Duty != taskgraph.Adopt {
		s.limits.isOpen[i] = true
		s.Decide(i, true)
	}
}

// Decide passes on a person's answer. It may come before the task's turn.
func (s *Scheduler) Decide(i int, approved bool) {
	t := &s.tasks[i]
	asking := t.phase == waiting && t.wait.IsQuestion()
	if t.stopped {
		return
	}
	if t.phase == blocked || asking {
		t.approved, t.rejected = approved, !approved
	}
	switch {
	case asking:
		s.gate(i)
	case t.phase == waiting && t.wait == state.ForLanding && approved:
		s.queueLanding(i)
	case t.phase == waiting && !approved:
		t.rejected = true
		s.gate(i)
	}
}

// unwait lets a task go on whose agent has had its answer. It still has its gate to pass.
func (s *Scheduler) unwait(i int, reason string) {
	s.move(blocked, Decision{Node: i, Status: state.Pending, Reason: reason})
	s.gate(i)
}
