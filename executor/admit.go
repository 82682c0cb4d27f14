package executor

import (
	"slices"
	"strings"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// admit decides what becomes of a task whose dependencies have all settled.
func (s *Scheduler) admit(i int) {
	node, t := &s.plan.Nodes[i], &s.tasks[i]
	if t.phase != blocked {
		return
	}
	root, failedCheck := s.failures(i)
	settle := func(status state.Status, reason string) {
		s.move(settled, Decision{Node: i, Status: status, Reason: reason})
	}
	switch {
	case node.Done || node.Optional && !s.policy.Optional:
		if t.root = root; node.Done {
			settle(state.Unneeded, "marked done")
		} else {
			settle(state.Unneeded, "optional; --optional runs it")
		}
	case root != taskgraph.None:
		s.skip(i, root)
	case t.kept && t.status == state.Running && t.rejected:
		s.gate(i)
	case t.kept && t.status == state.Running:
		s.queueLanding(i)
	case t.kept:
		s.move(settled, Decision{Node: i})
	case len(node.Checks) > 0 && failedCheck == taskgraph.None:
		settle(state.Unneeded, "nothing to repair: "+strings.Join(s.plan.IDs(node.Checks), ", ")+" passed")
	case node.RecheckOf != taskgraph.None && !slices.ContainsFunc(node.Deps, func(dep int) bool { return s.tasks[dep].status == state.Completed }):
		if s.tasks[node.RecheckOf].status == state.Failed {
			s.skip(i, node.RecheckOf) // its repairs are all done or optional
		} else {
			settle(state.Unneeded, "no repair ran")
		}
	case node.Role > taskgraph.Draft:
		s.admitReviewed(i)
	case node.Join:
		settle(state.Completed, "")
	default:
		s.gate(i)
	}
}

// failures returns the first failure that blocks a task, and the first failed check that it repairs.
func (s *Scheduler) failures(i int) (root, failedCheck int) {
	root, failedCheck = taskgraph.None, taskgraph.None
	node := &s.plan.Nodes[i]
	for _, dep := range node.Deps {
		switch d := &s.tasks[dep]; {
		case d.root == taskgraph.None:
		case d.root == dep && !d.rejected && slices.Contains(node.Checks, dep):
			if failedCheck == taskgraph.None {
				failedCheck = dep
			}
		case root == taskgraph.None || d.root < root:
			root = d.root
		}
	}
	return root, failedCheck
}

func (s *Scheduler) skip(i, root int) {
	id := s.plan.Nodes[root].ID
	s.tasks[i].root = root
	s.move(settled, Decision{Node: i, Status: state.Skipped, Reason: id + " failed", BlockedBy: id})
}

func (s *Scheduler) gate(i int) {
	t, manual := &s.tasks[i], s.plan.Nodes[i].Manual
	switch {
	case t.rejected:
		s.move(settled, Decision{Node: i, Status: state.Failed, Reason: "rejected"})
	case manual && t.approved:
		s.move(settled, Decision{Node: i, Status: state.Completed, Reason: "done by a person"})
	case manual:
		s.move(waiting, Decision{Node: i, Status: state.Waiting, Wait: state.ForPerson, Reason: "for a person to do"})
	case s.jobs[i].Gate != "" && !t.approved:
		s.move(waiting, Decision{Node: i, Status: state.Waiting, Wait: state.ForApproval, Reason: s.jobs[i].Gate})
	case t.status == state.Waiting:
		s.move(ready, Decision{Node: i, Status: state.Pending, Reason: "approved"})
	default:
		s.move(ready, Decision{Node: i})
	}
}

// Open opens a task's gate in advance. That settles nothing that needs a person's judgement.
func (s *Scheduler) Open(i int) {
	if node := &s.plan.Nodes[i]; !node.Manual && node.Role != taskgraph.Acceptance {
		s.Decide(i, true)
	}
}

// Decide passes on a person's answer. It may come before the task's turn.
func (s *Scheduler) Decide(i int, approved bool) {
	t := &s.tasks[i]
	asking := t.phase == waiting && t.wait.IsQuestion()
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
