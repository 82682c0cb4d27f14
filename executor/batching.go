package executor

import (
	"fmt"
	"strings"
	"time"

	"github.com/detoks/detoks/state"
)

// This file decides when produced changes land, and which of them together.

func (s *Scheduler) isCheckedInCopy(i int) bool {
	check, _ := s.plan.CheckOf(i)
	return check != "" && s.jobs[s.plan.Nodes[i].Group.First].Place == InCopy
}

func (s *Scheduler) queueLanding(i int) {
	d := Decision{Node: i, Status: state.Running, Reason: "landing"}
	if len(s.inTree) > 0 {
		d.Reason = fmt.Sprintf("waits to land until %s ends", strings.Join(s.plan.IDs(s.inTree), ", "))
	}
	s.toLand, s.hasChecks = append(s.toLand, i), s.hasChecks || s.isCheckedInCopy(i)
	s.move(produced, d)
}

// gather has the first change in line wait a moment for others. Each that just misses a landing costs a whole check more.
func (s *Scheduler) gather(i int, checkTook time.Duration) {
	const longest = 30 * time.Second
	if checkTook > 0 && s.checked > 0 && len(s.toLand) == 1 {
		s.tasks[i].gathers = true
		s.decisions = append(s.decisions, Decision{Node: i, Action: Rest, Delay: min(longest, checkTook/4)})
	}
}

func (s *Scheduler) landNext() {
	if len(s.toLand) == 0 || s.treeOwners > 0 || len(s.inTree) > 0 || s.isUndoDue {
		return
	}
	first := &s.tasks[s.toLand[0]]
	if first.gathers && s.checked > 0 && !s.stopping {
		return
	}
	// With nothing to verify, a change's dependents need not wait for the changes behind it.
	count := 1
	if s.hasChecks {
		count = s.batchSize()
	}
	batch := s.toLand[:count:count]
	first.gathers, s.toLand, s.treeOwners = false, s.toLand[count:], count
	for _, i := range batch {
		s.move(landing, Decision{Node: i})
	}
	s.decisions = append(s.decisions, Decision{Node: batch[0], Action: Land, Batch: batch})
}

// batchSize takes no more items than there are jobs. Each has a check of its own, in a copy that gets the whole batch.
func (s *Scheduler) batchSize() int {
	items := 0
	for n, i := range s.toLand {
		if s.plan.Nodes[i].IsItem() {
			items++
		}
		if items > max(1, s.policy.Jobs) {
			return n
		}
	}
	return len(s.toLand)
}

// isLandingBehind keeps more items from starting on files that lack much of their siblings' work.
func (s *Scheduler) isLandingBehind(i int) bool {
	return s.plan.Nodes[i].IsItem() && len(s.toLand) > max(1, s.policy.Jobs) && len(s.inTree) == 0
}
