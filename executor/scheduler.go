// Package executor runs a plan in strict mode: the dependents of a failed task
// are skipped and name it, and unrelated tasks finish.
//
// Scheduler makes every decision and has no I/O, clock or goroutine, so equal
// reports always give equal decisions. Executor drives it on this machine.
// A task moves like this:
//
//	blocked → ready → running → (produced → landing →) settled
//	   │        ↑         │                     │
//	   │        ├─ resting ┤ retry              │ conflict with a task
//	   │        ├───────────────────────────────┘
//	   ├→ waiting ┘ for a person, before it starts or after it could not land
//	   └→ settled, as skipped or unneeded
package executor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Schedule says when a task whose dependencies are done may start.
type Schedule string

// The schedules.
const (
	// Eager starts it at once, the longest remaining chain first.
	Eager Schedule = "eager"
	// Stages finishes each stage before the next begins.
	Stages Schedule = "stages"
)

// Place is where a task does its work.
type Place uint8

// The places.
const (
	// InTree runs in the working directory, so nothing lands meanwhile.
	InTree Place = iota
	// EditsTree changes the working directory, and has it to itself.
	EditsTree
	// ReadsTree only looks at the working directory.
	ReadsTree
	// InCopy works in a private copy.
	InCopy
)

// Job is what the scheduler knows of a task besides the plan.
type Job struct {
	Place Place
	// Gate says why the task needs approval, or is empty.
	Gate string
	// Runner names the agent, of which at most MaxParallel run at once. Zero is no limit.
	Runner      string
	MaxParallel int
}

// MayAsk reports whether the task has a gate, or an agent that may want to run a command.
func (j Job) MayAsk() bool { return j.Gate != "" || j.Runner != "" }

// Policy holds for a whole run.
type Policy struct {
	Jobs     int
	Schedule Schedule
	Optional bool
}

// PolicyOf reads the policy from a run's settings.
func PolicyOf(how *state.Settings) Policy {
	return Policy{how.Jobs, Schedule(how.Schedule), how.Optional}
}

// Action is what a Decision asks of the driver, besides recording it.
type Action uint8

// The actions, each with the call that answers it.
const (
	Record Action = iota
	Start         // Report
	Land          // Report
	Rest          // Wake, after the Delay
)

// Decision gives one task a new status.
type Decision struct {
	Node      int
	Action    Action
	Status    state.Status
	Reason    string
	BlockedBy string
	Wait      state.Wait
	Delay     time.Duration
}

type phase uint8

const (
	blocked phase = iota
	ready
	running
	resting
	produced
	landing
	waiting
	// halted tasks are left for a resume.
	halted
	settled
)

type task struct {
	phase  phase
	status state.Status
	// unsettled counts dependencies. root is the failed task that this one passes on, or None.
	unsettled, root int
	wait            state.Wait
	// kept is a result from before a resume, which stands.
	kept               bool
	approved, rejected bool
	// reran is set once a conflict has used up the task's one rerun.
	reran bool
	// objected is set on a review that did not pass.
	objected         bool
	failures, losses int
	// reason is what the task's next start or completion will say.
	reason string
}

// Scheduler decides what runs when. Tell it what happened, then call Next.
type Scheduler struct {
	plan   *taskgraph.Plan
	jobs   []Job
	policy Policy
	tasks  []task

	queues queues
	// unblocked holds the tasks whose dependencies have just settled.
	unblocked []int
	decisions []Decision

	busy int
	// inTree holds the running tasks that keep changes from landing.
	inTree []int
	// toLand is first come, first served; treeOwner is landing or editing in place.
	toLand    []int
	treeOwner int
	// active counts the started tasks of each stage.
	active map[int]int

	heldRunners map[string]string
	stopping    bool
}

// NewScheduler starts from the records of an earlier attempt at the run, if any.
func NewScheduler(plan *taskgraph.Plan, jobs []Job, policy Policy, records []state.Record) *Scheduler {
	s := &Scheduler{
		plan: plan, jobs: jobs, policy: policy, tasks: make([]task, len(plan.Nodes)),
		treeOwner: taskgraph.None, active: map[int]int{}, heldRunners: map[string]string{},
	}
	s.queues.init(s.precedes)
	for i := range s.tasks {
		t := &s.tasks[i]
		*t = task{status: state.Pending, unsettled: len(plan.Nodes[i].Deps), root: taskgraph.None}
		if i < len(records) {
			t.restore(&records[i])
		}
		if t.unsettled == 0 {
			s.unblocked = append(s.unblocked, i)
		}
	}
	return s
}

func (t *task) restore(record *state.Record) {
	switch {
	case record.Status == state.Completed || record.Status == state.Failed:
		t.status, t.kept, t.objected = record.Status, true, record.Review != nil && !record.Review.Passed
	case record.AwaitsLanding():
		t.status, t.kept = state.Running, true
	default:
		t.reason = record.Reason
	}
}

func (s *Scheduler) precedes(a, b int) bool {
	x, y := &s.plan.Nodes[a], &s.plan.Nodes[b]
	if s.policy.Schedule == Stages && x.Stage != y.Stage {
		return x.Stage < y.Stage
	}
	if x.Chain != y.Chain {
		return x.Chain > y.Chain
	}
	return a < b
}

// Next returns the decisions that follow from all that has been reported.
// The slice is valid until the next call of any method.
func (s *Scheduler) Next() []Decision {
	for n := 0; n < len(s.unblocked); n++ {
		s.admit(s.unblocked[n])
	}
	s.unblocked = s.unblocked[:0]
	s.landNext()
	for !s.stopping && s.busy < max(1, s.policy.Jobs) && s.startNext() {
		continue
	}
	decisions := s.decisions
	s.decisions = s.decisions[:0]
	return decisions
}

// Idle reports whether the run can only go on with a person's answer or a resume.
func (s *Scheduler) Idle() bool { return len(s.active) == 0 }

// move is the one place where a task's phase and status change.
func (s *Scheduler) move(to phase, d Decision) {
	t, stage := &s.tasks[d.Node], s.plan.Nodes[d.Node].Stage
	if was, is := t.phase.isActive(), to.isActive(); is && !was {
		s.active[stage]++
	} else if was && !is {
		if s.active[stage]--; s.active[stage] == 0 {
			delete(s.active, stage)
		}
	}
	t.phase, t.wait = to, d.Wait
	if d.Status != "" {
		t.status = d.Status
		s.decisions = append(s.decisions, d)
	}
	switch to {
	case ready:
		s.queues.push(d.Node, s.jobs[d.Node].Place)
	case settled:
		if t.status == state.Failed {
			t.root = d.Node
		}
		for _, next := range s.plan.Nodes[d.Node].Dependents {
			if s.tasks[next].unsettled--; s.tasks[next].unsettled == 0 {
				s.unblocked = append(s.unblocked, next)
			}
		}
	}
}

func (p phase) isActive() bool { return p >= running && p <= landing }

// startNext starts or parks the best ready task, and reports whether there was one.
func (s *Scheduler) startNext() bool {
	treeOpen := s.treeOwner == taskgraph.None && len(s.toLand) == 0
	i, found := s.queues.best(treeOpen, treeOpen && len(s.inTree) == 0)
	if !found || s.policy.Schedule == Stages && s.earlierStageBusy(s.plan.Nodes[i].Stage) {
		return false
	}
	job, t := &s.jobs[i], &s.tasks[i]
	s.queues.pop(job.Place)
	if reason, held := s.heldRunners[job.Runner]; held {
		s.move(waiting, Decision{Node: i, Status: state.Waiting, Wait: state.ForRunner, Reason: reason})
		s.queues.offer(s.claims(i), s.placeOf)
		return true
	}
	if !s.queues.acquire(i, s.claims(i), s.placeOf) {
		return true
	}
	if s.busy++; s.plan.Nodes[i].Role == taskgraph.Draft {
		// An answer about an earlier draft's open issues does not hold for this one's.
		last := &s.tasks[s.plan.Peer(i, taskgraph.Acceptance)]
		last.approved, last.rejected = false, false
	}
	switch job.Place {
	case InTree:
		s.inTree = append(s.inTree, i)
	case EditsTree:
		s.treeOwner = i
	}
	s.move(running, Decision{Node: i, Action: Start, Status: state.Running, Reason: t.reason})
	t.reason = ""
	return true
}

func (s *Scheduler) placeOf(i int) Place { return s.jobs[i].Place }

func (s *Scheduler) earlierStageBusy(stage int) bool {
	for earlier := range s.active {
		if earlier < stage {
			return true
		}
	}
	return s.queues.any(func(i int) bool { return s.plan.Nodes[i].Stage < stage })
}

// claims lists what a task holds: its runner's slot first, then its locks.
func (s *Scheduler) claims(i int) []claim {
	var claims []claim
	if job := &s.jobs[i]; job.MaxParallel > 0 {
		claims = append(claims, claim{"runner " + job.Runner, job.MaxParallel})
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(s.plan.Nodes[i].Locks))) {
		claims = append(claims, claim{"lock " + name, 1})
	}
	if s.tasks[i].reran {
		// Reruns take turns, or two that clashed with a third would clash with each other.
		claims = append(claims, claim{"rerun", 1})
	}
	return claims
}

func (s *Scheduler) queueLanding(i int) {
	d := Decision{Node: i, Status: state.Running, Reason: "landing"}
	if len(s.inTree) > 0 {
		d.Reason = fmt.Sprintf("waits to land until %s ends", strings.Join(s.plan.IDs(s.inTree), ", "))
	}
	s.toLand = append(s.toLand, i)
	s.move(produced, d)
}

func (s *Scheduler) landNext() {
	if len(s.toLand) == 0 || s.treeOwner != taskgraph.None || len(s.inTree) > 0 {
		return
	}
	s.treeOwner, s.toLand = s.toLand[0], s.toLand[1:]
	s.move(landing, Decision{Node: s.treeOwner})
	s.decisions = append(s.decisions, Decision{Node: s.treeOwner, Action: Land})
}

// Stop starts nothing more. What is running still reports, and what is produced still lands.
func (s *Scheduler) Stop() {
	s.stopping = true
	for i := range s.tasks {
		if s.tasks[i].phase == resting {
			s.move(halted, Decision{Node: i})
		}
	}
}

// Close ends an idle run. It skips what waits behind both a failure and a person.
func (s *Scheduler) Close() []Decision {
	for _, i := range s.plan.Order {
		node := &s.plan.Nodes[i]
		if root, _ := s.failures(i); s.tasks[i].phase == blocked && root != taskgraph.None {
			if node.Done || node.Optional && !s.policy.Optional {
				s.admit(i)
			} else {
				s.skip(i, root)
			}
		}
	}
	return s.decisions
}
