package executor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// This file decides what becomes of a runner's tasks at a usage limit:
// they go to a fallback, or else sleep until it ends, or else wait for a resume.

// LimitError is an Error with the verdict Limited, whose end is known.
type LimitError struct {
	Reason string
	Until  time.Time
}

func (e *LimitError) Error() string { return e.Reason }

func (e *LimitError) Unwrap() error { return &Error{Verdict: Limited, Reason: e.Reason} }

// LimitEnd is when a usage limit ends. The Engine has no clock, so it is also told how long that is from now.
type LimitEnd struct {
	At time.Time
	In time.Duration
}

func (e *LimitEnd) String() string { return e.At.Format("Jan 2 15:04 MST") }

// A run sleeps mostWaits times for each runner, and for no longer than a weekly limit can last.
const (
	mostWaits    = 10
	longestSleep = 8 * 24 * time.Hour
)

// limits is what the Scheduler knows of usage limits.
type limits struct {
	// asleep holds, by runner, why its tasks rest. sleeps holds the runner of each Rest that was ordered for one.
	asleep map[string]string
	sleeps []string
	// isHeld marks the held runners that a usage limit holds, and not a failed login.
	isHeld map[string]bool
	waits  map[string]int
	// own holds the job with which a task began, once it has been handed over.
	own map[int]Job
	// isOpen marks the tasks whose gates were opened in advance, and sleepers holds those that rest for a runner.
	isOpen   map[int]bool
	sleepers []int
}

func newLimits() limits {
	return limits{asleep: map[string]string{}, isHeld: map[string]bool{}, waits: map[string]int{}, own: map[int]Job{}, isOpen: map[int]bool{}}
}

// A runner's Rest is no task's, since the task that hit the limit may go on elsewhere. It is numbered from below None.
const firstSleep = taskgraph.None - 1

// limited takes in an attempt that has hit a usage limit.
func (s *Scheduler) limited(i int, end Ending) {
	s.noteLimit(s.jobs[i].Runner, end)
	rework := s.reworkIfRemembered(i, end)
	hasWayOn := s.freeFallback(i) != nil || s.sleepReason(i) != ""
	if hasWayOn && hasFiles(end.Change) {
		rework = s.reworkAfter(i, end)
	}
	s.divert(i, rework)
}

func (s *Scheduler) noteLimit(runner string, end Ending) {
	l, until := &s.limits, end.LimitEnd
	if l.asleep[runner] != "" {
		return // another of its attempts has hit the same limit
	}
	reason := end.Reason
	_, isHeld := s.heldRunners[runner]
	switch {
	case until == nil:
	case until.In > longestSleep || isHeld && s.policy.Waits:
		reason = fmt.Sprintf("until %s: %s", until, reason)
	case !s.policy.Waits:
		reason = fmt.Sprintf("until %s (resume --wait sleeps until then): %s", until, reason)
	case l.waits[runner] >= mostWaits:
		reason = fmt.Sprintf("until %s, after %d waits: %s", until, mostWaits, reason)
	default:
		// A provider whose limit outlasts its stated end is asked less and less often.
		delay := max(until.In, firstBackoff<<l.waits[runner])
		s.decisions = append(s.decisions, Decision{Node: firstSleep - len(l.sleeps), Action: Rest, Delay: delay})
		l.sleeps, l.waits[runner] = append(l.sleeps, runner), l.waits[runner]+1
		l.asleep[runner] = fmt.Sprintf("sleeps until %s, when the usage limit of %s ends", until, runner)
		return
	}
	s.heldRunners[runner], l.isHeld[runner] = reason, true
}

func (s *Scheduler) isUnavailable(runner string) bool {
	_, isHeld := s.heldRunners[runner]
	return isHeld || s.limits.asleep[runner] != ""
}

// choices returns task i's own job, and then each of its fallbacks.
func (s *Scheduler) choices(i int) []*Job {
	own, isHandedOver := s.limits.own[i]
	if !isHandedOver {
		own = s.jobs[i]
	}
	return own.Chain()
}

// freeFallback returns the job to hand task i over to, or nil. A failed login is for the user to put right.
func (s *Scheduler) freeFallback(i int) *Job {
	jobs := s.choices(i)
	_, isHeld := s.heldRunners[jobs[0].Runner]
	free := slices.IndexFunc(jobs, func(job *Job) bool { return !s.isUnavailable(job.Runner) })
	if free < 0 || isHeld && !s.limits.isHeld[jobs[0].Runner] {
		return nil
	}
	return jobs[free]
}

// sleepReason says why task i may expect a runner back, or is empty.
func (s *Scheduler) sleepReason(i int) (reason string) {
	for _, job := range s.choices(i) {
		reason = cmp.Or(reason, s.limits.asleep[job.Runner])
	}
	return reason
}

// divert finds a way for a task whose runner is unavailable, and that holds no claim.
func (s *Scheduler) divert(i int, rework *state.Rework) {
	fallback, sleep := s.freeFallback(i), s.sleepReason(i)
	switch {
	case fallback != nil:
		s.handOver(i, *fallback, rework)
	case sleep == "":
		s.move(waiting, Decision{Node: i, Status: state.Waiting, Wait: state.ForRunner, Reason: s.heldRunners[s.jobs[i].Runner], Rework: rework})
	case s.stopping:
		s.move(halted, Decision{Node: i, Status: state.Pending, Reason: "it hit a usage limit", Rework: rework})
	default:
		s.limits.sleepers, s.tasks[i].reason = append(s.limits.sleepers, i), "a usage limit has ended"
		s.move(resting, Decision{Node: i, Status: state.Pending, Reason: sleep, Rework: rework})
	}
}

func (s *Scheduler) handOver(i int, to Job, rework *state.Rework) {
	t, from := &s.tasks[i], s.jobs[i]
	s.giveTo(i, to)
	// An approval for one runner is none for another.
	if to.Gate != "" && to.Gate != from.Gate && !s.limits.isOpen[i] {
		rework = new(*cmp.Or(rework, &t.rework))
		t.approved, rework.Runner = false, to.Runner
	}
	t.reason = fmt.Sprintf("handed to %s, since %s hit its usage limit", to.Runner, from.Runner)
	if !s.limits.isHeld[from.Runner] && s.limits.asleep[from.Runner] == "" {
		t.reason = fmt.Sprintf("handed to %s, since %s cannot be used", to.Runner, from.Runner)
	}
	s.move(blocked, Decision{Node: i, Status: state.Pending, Reason: t.reason, Rework: rework})
	s.gate(i)
}

func (s *Scheduler) giveTo(i int, to Job) {
	s.limits.own[i], s.jobs[i] = *s.choices(i)[0], to
}

// restoreFallback keeps a task with the fallback whose gate it was put to, so that the answer holds for that one.
func (s *Scheduler) restoreFallback(i int) {
	if runner := s.tasks[i].rework.Runner; runner != "" {
		for _, job := range s.choices(i)[1:] {
			if job.Runner == runner {
				s.giveTo(i, *job)
			}
		}
	}
}

// fallbackOf names the runner that task i is with, unless that is its own.
func (s *Scheduler) fallbackOf(i int) string {
	if own, isHandedOver := s.limits.own[i]; isHandedOver && own.Runner != s.jobs[i].Runner {
		return s.jobs[i].Runner
	}
	return ""
}

// wakeRunner ends a runner's Rest.
func (s *Scheduler) wakeRunner(sleep int) {
	runner, sleepers := s.limits.sleeps[firstSleep-sleep], s.limits.sleepers
	delete(s.limits.asleep, runner)
	s.limits.sleepers = nil
	for _, i := range sleepers {
		if slices.ContainsFunc(s.choices(i), func(job *Job) bool { return job.Runner == runner }) {
			s.Wake(i)
		} else {
			s.limits.sleepers = append(s.limits.sleepers, i)
		}
	}
}

// withinMaxTime ends a runner's Rest when the run's time does, since a driver may not call Next before then.
func (e *Engine) withinMaxTime(d Decision, elapsed time.Duration) Decision {
	if most := time.Duration(e.run.Settings.Limits.Time); most > 0 && d.Node <= firstSleep {
		d.Delay = min(d.Delay, max(0, most-elapsed))
	}
	return d
}
