package executor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// This file makes a missed edge cheap. A task with MayWait that fails before the editors written above it have landed
// may only have started too early. It waits for them, and goes on from its own work without spending a retry or a round.

// earlyStart is what such a task waits for. It is blocked meanwhile.
type earlyStart struct {
	// editors had not landed when its attempt began.
	editors []int
	// ending is how that attempt ended, which stands if none of them changes anything. It is nil after a resume.
	ending *Ending
}

// editorsBefore returns the tasks before node i that change files and pass a test. Going by Order keeps waits free of cycles.
func editorsBefore(plan *taskgraph.Plan, i int, test func(editor int) bool) (editors []int) {
	for _, earlier := range plan.Order {
		if earlier == i {
			break
		}
		first := &plan.Nodes[plan.Nodes[earlier].Group.First]
		if plan.HasResult(earlier) && first.Access >= taskgraph.EditAccess && !first.IsSpare && test(earlier) {
			editors = append(editors, earlier)
		}
	}
	return editors
}

// mayBeEarly reports whether something that was missing could explain an ending, and the task is safe to repeat.
func (s *Scheduler) mayBeEarly(i int, end Ending) bool {
	node := &s.plan.Nodes[i]
	hasFailed := end.Verdict == Failed && !end.IsOverdue || end.Verdict == CheckFailed
	hasQuestion := end.Verdict == Asks && end.Ask.Command == ""
	isRepeatable := node.NeedsAgent() && node.Access < taskgraph.ShellAccess || node.Run != "" && node.Type == taskgraph.Validate
	return node.MayWait && node.Duty == taskgraph.Perform && isRepeatable && (hasFailed || hasQuestion)
}

// waitIfEarly reports whether it has made a task wait, in place of acting on its ending.
func (s *Scheduler) waitIfEarly(i int, end Ending) bool {
	if !s.mayBeEarly(i, end) {
		return false
	}
	t := &s.tasks[i]
	editors := editorsBefore(s.plan, i, func(editor int) bool {
		other := &s.tasks[editor]
		hasLandedSince := other.phase == settled && other.settledAt > t.startedAt && s.hasLanded(editor)
		return hasLandedSince || s.mayYetLand(editor)
	})
	if len(editors) == 0 {
		return false
	}
	rework := s.reworkAfter(i, end)
	if rework != nil {
		rework.From, rework.IsEarly, rework.Others = end.Change, true, union(rework.Others, s.plan.IDs(editors))
	}
	t.early, s.early = &earlyStart{editors, &end}, append(s.early, i)
	cause := end.Reason
	if end.Verdict == Asks {
		cause = "its question"
	}
	s.move(blocked, Decision{Node: i, Status: state.Pending, Reason: "waits for " + named(s.plan, editors) + ", whose work it may need, to try again after: " + cause, Rework: rework})
	return true
}

// waitAgain takes up a wait, as after a resume.
func (s *Scheduler) waitAgain(i int) {
	if t := &s.tasks[i]; t.early == nil {
		t.early, s.early = &earlyStart{editors: editorsBefore(s.plan, i, s.mayYetLand)}, append(s.early, i)
	}
}

func (s *Scheduler) mayYetLand(i int) bool {
	t := &s.tasks[i]
	return t.phase != settled && !t.hasRun() && !s.isSwitchedOff(&s.plan.Nodes[i])
}

func (s *Scheduler) hasLanded(i int) bool {
	hasEffect := s.tasks[i].changed || s.plan.Nodes[i].Access == taskgraph.ShellAccess
	return s.tasks[i].status == state.Completed && hasEffect
}

// wakeEarly ends the waits whose editors have all settled.
func (s *Scheduler) wakeEarly() {
	for n := 0; n < len(s.early); {
		i := s.early[n]
		start := s.tasks[i].early
		isUnsettled := func(editor int) bool { return s.tasks[editor].phase != settled }
		if start != nil && (s.tasks[i].unsettled > 0 || slices.ContainsFunc(start.editors, isUnsettled)) {
			n++
			continue
		}
		s.early = slices.Delete(s.early, n, n+1)
		if start == nil {
			continue
		}
		landed := slices.DeleteFunc(start.editors, func(editor int) bool { return !s.hasLanded(editor) })
		switch {
		case len(landed) > 0:
			s.endWait(i, "goes on with the work of "+named(s.plan, landed))
		case start.ending == nil:
			s.endWait(i, s.tasks[i].reason)
		default:
			s.tasks[i].early, s.tasks[i].rework.IsEarly = nil, false
			s.actOn(i, *start.ending, false)
		}
		s.admitUnblocked()
		n = 0 // a task that has just settled may end an earlier wait
	}
}

func (s *Scheduler) endWait(i int, reason string) {
	t := &s.tasks[i]
	t.early, t.reason, t.rework.IsEarly = nil, reason, false
	pending := Decision{Node: i, Status: state.Pending, Reason: reason}
	if s.plan.Nodes[i].Run == "" {
		pending.Rework = new(t.rework)
	}
	s.move(blocked, pending)
	s.gate(i)
}

// narrowWaits keeps waits free of cycles once the plan's order has changed.
func (s *Scheduler) narrowWaits() {
	for _, i := range s.early {
		if start := s.tasks[i].early; start != nil {
			start.editors = editorsBefore(s.plan, i, func(editor int) bool { return slices.Contains(start.editors, editor) })
		}
	}
}

func named(plan *taskgraph.Plan, nodes []int) string {
	const most = 8
	text := strings.Join(plan.IDs(nodes[:min(len(nodes), most)]), ", ")
	if len(nodes) > most {
		text += fmt.Sprintf(" and %d more", len(nodes)-most)
	}
	return text
}

// earlyRemark tells an agent not to make for itself what an earlier task will bring. It is empty if all of those have ended.
func earlyRemark(run *state.Run, i int) string {
	if node := &run.Plan.Nodes[i]; !node.MayWait || node.Duty != taskgraph.Perform {
		return ""
	}
	editors := editorsBefore(run.Plan, i, func(editor int) bool {
		node, status := &run.Plan.Nodes[editor], run.Tasks[editor].Status
		isSwitchedOff := node.Done || node.Optional && !run.Settings.Optional
		return !isSwitchedOff && (status == state.Pending || status == state.Running || status == state.Waiting)
	})
	if len(editors) == 0 {
		return ""
	}
	return "The work of some earlier tasks is not in your files yet: " + named(run.Plan, editors) + `. If you need something that they are to make, do not make it. ` +
		`End with the outcome "failed" and say what is missing, and you will go on when it is there.`
}
