package executor

import (
	"slices"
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
	// Ships is set for a task that commits or sends the work, and OnlyLints for a check that runs none of it.
	Ships, OnlyLints bool `json:",omitempty"`
	// Reruns is how often a change that clashes with another goes back. It always does once.
	Reruns int `json:",omitempty"`
	// Fallback, unless nil, takes the task over when Runner hits a usage limit.
	Fallback *Job `json:",omitempty"`
}

// MayAsk reports whether the task has a gate, or an agent that may want to run a command.
func (j Job) MayAsk() bool { return j.Gate != "" || j.Runner != "" }

// Policy holds for a whole run.
type Policy struct {
	Jobs int
	// Agents and Commands, unless 0, bound each kind of task within Jobs.
	Agents, Commands int
	Schedule         Schedule
	Optional         bool
	// Verifies holds back a task that ships changes which are due a closing check.
	Verifies bool
	// Waits sleeps through a usage limit whose end is known.
	Waits bool
	// KeepsItemsApart is set when each item of a fan-out has a working directory of its own.
	KeepsItemsApart bool
}

// PolicyOf reads the policy from a run's settings.
func PolicyOf(how *state.Settings) Policy {
	return Policy{how.Jobs, how.Agents, how.Commands, Schedule(how.Schedule), how.Optional, !how.NoVerify, how.Wait, IsPerItem(how.Branch)}
}

// Decision gives one task a new status, or has something done for it, or both.
type Decision struct {
	Node      int
	Action    Action
	Status    state.Status
	Reason    string
	BlockedBy string
	Wait      state.Wait
	Delay     time.Duration
	Rework    *state.Rework
	Ask       *state.Ask
	// Batch holds, for Land, all the nodes that land together.
	Batch []int
}

// phase is where a task stands in the scheduler. Only move changes it.
type phase uint8

const (
	// blocked waits for its dependencies. Once they have all settled, admit makes it
	// ready, waiting or settled, or produced if its work was done before a resume. One that
	// ships unchecked changes stays blocked, and is given a closing check to wait for. So does a fan-out, for its items,
	// and a task that has started too early is blocked again.
	blocked phase = iota
	// ready is in the queues. startNext makes it running once it has a slot, its place and
	// its locks, or diverts it if its runner is held or has hit a usage limit.
	ready
	// running has an attempt under way. Report decides, by the verdict, where it goes.
	running
	// resting waits out the pause before a retry, or a usage limit. Wake makes it ready, and Stop makes it halted.
	resting
	// produced has a change that waits for the working directory to be free. landNext makes it landing,
	// alone or with the others that are produced.
	produced
	// landing has its change on the way in. Report makes it settled, ready again after
	// a conflict or a failed check of the merged result, or waiting if a person has to act.
	landing
	// waiting needs a person, or a runner that is held. Decide makes it ready, produced or settled.
	waiting
	// halted was stopped by a budget or an interruption, was undone, or is a paused item. Only a resume takes it further.
	halted
	// settled has ended, and its dependents have been told. It leaves only when its group runs again.
	settled
)

// isActive is true of the phases that end without anyone's help.
func (p phase) isActive() bool { return p >= running && p <= landing }

type task struct {
	phase  phase
	status state.Status
	// unsettled counts dependencies. root is the failed task that this one passes on, or None.
	unsettled, root int
	wait            state.Wait
	// kept is a result from before a resume, which stands.
	kept bool
	// early is set while it waits for tasks that it may need. startedAt and settledAt are by the scheduler's clock.
	early                *earlyStart
	startedAt, settledAt int
	// hasBegun is set by its first attempt under this scheduler.
	hasBegun bool
	// stopped is set beside rejected when the user has stopped the task.
	approved, rejected, stopped bool
	// steered is set when the user has told it something during its attempt, which is therefore not its last.
	steered   bool
	workSoFar *state.Change
	// ask is what its agent has asked, until its next attempt has ended. asks counts the commands that were settled without a person.
	ask  *state.Ask
	asks int
	// reruns counts the times that its change has clashed with another and gone back.
	reruns int
	// rework is what its next attempt goes on from. With Edits, that needs approval.
	rework state.Rework
	// changed is set once it has changed a file, and gathers while its change waits for others to land with.
	changed, gathers bool
	// unchecked is set if a combined change is at or behind it, with no check since.
	unchecked bool
	// objected is set on a judge that did not pass the work.
	objected         bool
	failures, losses int
	// reason is what the task's next start or completion will say.
	reason string
}

func (t *task) hasRun() bool { return t.status == state.Completed || t.status == state.Failed }

func newTask() task { return task{status: state.Pending, root: taskgraph.None} }

// Scheduler is the part of an Engine that decides what runs when. Tell it what happened, then call Next.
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
	// toLand is first come, first served. treeOwners counts the tasks that are landing or editing in place,
	// and lastOwners holds those that began to last.
	toLand, lastOwners []int
	treeOwners         int
	// checked counts the running tasks whose change will have a check to pass. hasChecks is set once there has been one.
	checked   int
	hasChecks bool
	// active counts the started tasks of each stage.
	active map[int]int

	// shipping holds the tasks that wait for a closing check to be added.
	shipping []int
	fanOuts  fanOuts
	// early holds the tasks that may have an earlyStart. clock counts moves.
	early []int
	clock int

	heldRunners map[string]string
	limits      limits
	stopping    bool
	// isUndoDue lets nothing start or land until the working directory is free for an undo.
	isUndoDue bool
}

// NewScheduler starts from the records of an earlier attempt at the run, if any.
func NewScheduler(plan *taskgraph.Plan, jobs []Job, policy Policy, records []state.Record) *Scheduler {
	s := &Scheduler{
		plan: plan, jobs: slices.Clone(jobs), policy: policy, tasks: make([]task, len(plan.Nodes)),
		active: map[int]int{}, heldRunners: map[string]string{}, limits: newLimits(), fanOuts: newFanOuts(plan, records),
	}
	s.queues.init(s.precedes)
	for i := range s.tasks {
		s.tasks[i] = newTask()
		if i < len(records) {
			s.tasks[i].restore(&records[i])
			s.restoreFallback(i)
		}
		s.countDependencies(i)
	}
	return s
}

func (s *Scheduler) countDependencies(i int) {
	t := &s.tasks[i]
	t.unsettled = 0
	for _, dep := range s.plan.Nodes[i].Deps {
		if s.tasks[dep].phase != settled {
			t.unsettled++
		}
	}
	if t.unsettled == 0 {
		s.unblocked = append(s.unblocked, i)
	}
}

func (t *task) restore(record *state.Record) {
	t.changed, t.unchecked, t.ask = hasFiles(record.Change), isCombined(record.Change), record.Ask
	if record.Rework != nil {
		t.rework = *record.Rework
	}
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
	if x.Rank != y.Rank {
		return x.Rank > y.Rank
	}
	return a < b
}

// Next returns the decisions that follow from all that has been reported.
// The slice is valid until the next call of any method.
func (s *Scheduler) Next() []Decision {
	s.admitUnblocked()
	s.wakeEarly()
	s.landNext()
	for !s.stopping && !s.isUndoDue && s.busy < max(1, s.policy.Jobs) && s.startNext() {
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
		s.active[stage]--
		if s.active[stage] == 0 {
			delete(s.active, stage)
		}
	}
	t.phase, t.wait = to, d.Wait
	if d.Rework != nil {
		t.rework = *d.Rework
	}
	s.clock++
	switch to {
	case running:
		t.startedAt = s.clock
	case settled:
		t.ask, t.early, t.settledAt = nil, nil, s.clock
	}
	if d.Status != "" {
		t.status, d.Ask = d.Status, t.ask
		s.decisions = append(s.decisions, d)
	}
	switch to {
	case ready:
		s.queues.push(d.Node, s.jobs[d.Node].Place)
	case settled:
		t.unchecked = t.unchecked || s.followsUnchecked(d.Node) && !(s.isCheck(d.Node) && t.hasRun())
		if t.status == state.Failed {
			t.root = d.Node
		}
		for _, next := range s.plan.Nodes[d.Node].Dependents {
			s.tasks[next].unsettled--
			if s.tasks[next].unsettled == 0 {
				s.unblocked = append(s.unblocked, next)
			}
		}
	}
}

// startNext starts or parks the best ready task, and reports whether there was one.
func (s *Scheduler) startNext() bool {
	i, found := s.queues.best(s.isPlaceFree)
	if !found || s.isLandingBehind(i) {
		return false
	} else if s.policy.Schedule == Stages && s.earlierStageBusy(s.plan.Nodes[i].Stage) {
		return false
	}
	job, t := &s.jobs[i], &s.tasks[i]
	s.queues.pop(job.Place)
	isPaused := s.pauses(i)
	if isPaused {
		s.queues.offer(s.claims(i), s.placeOf)
		return true
	}
	if s.isUnavailable(job.Runner) {
		s.queues.offer(s.claims(i), s.placeOf)
		s.divert(i, nil)
		return true
	}
	if !s.queues.acquire(i, s.claims(i), s.placeOf) {
		return true
	}
	s.busy++
	if group := s.plan.Nodes[i].Group; i == group.First && i != group.Last {
		// A person's judgement of the group's earlier work does not hold for this.
		last := &s.tasks[group.Last]
		last.approved, last.rejected = false, false
	}
	switch job.Place {
	case InTree:
		s.inTree = append(s.inTree, i)
	case EditsTree:
		s.treeOwners, s.lastOwners = 1, []int{i}
	}
	if s.isCheckedInCopy(i) {
		s.checked++
	}
	s.move(running, Decision{Node: i, Action: Start, Status: state.Running, Reason: t.reason})
	t.reason, t.hasBegun = "", true
	return true
}

// isPlaceFree gives a change that waits to land the working directory before any task that has yet to start there.
func (s *Scheduler) isPlaceFree(i int) bool {
	switch s.jobs[i].Place {
	case InTree:
		isOwned := s.treeOwners > 0 && s.sharesTree(i, s.lastOwners)
		return !isOwned && !s.sharesTree(i, s.toLand)
	case EditsTree:
		return s.treeOwners+len(s.toLand)+len(s.inTree) == 0
	}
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

// slots lists what a task holds only while it runs: a place among its kind, and among its runner's tasks.
func (s *Scheduler) slots(i int) (slots []claim) {
	switch node := &s.plan.Nodes[i]; {
	case node.NeedsAgent() && s.policy.Agents > 0:
		slots = append(slots, claim{"agents", s.policy.Agents})
	case node.Run != "" && s.policy.Commands > 0:
		slots = append(slots, claim{"commands", s.policy.Commands})
	}
	if job := &s.jobs[i]; job.MaxParallel > 0 {
		slots = append(slots, claim{"runner " + job.Runner, job.MaxParallel})
	}
	return slots
}

// claims lists all that a task holds: its slots, then its locks.
func (s *Scheduler) claims(i int) []claim {
	claims := s.slots(i)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(s.plan.Nodes[i].Locks))) {
		claims = append(claims, claim{"lock " + name, 1})
	}
	if s.tasks[i].reruns > 0 {
		// Reruns take turns, or two that clashed with a third would clash with each other.
		claims = append(claims, claim{"rerun", 1})
	}
	return claims
}

// Stop starts nothing more. What is running still reports, and what is produced still lands.
func (s *Scheduler) Stop() {
	if s.stopping {
		return
	}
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
		if root := s.blocker(i); s.tasks[i].phase == blocked && root != taskgraph.None {
			if s.isSwitchedOff(node) {
				s.admit(i)
			} else {
				s.skip(i, root)
			}
		}
	}
	decisions := s.decisions
	s.decisions = nil
	return decisions
}
