package executor

import (
	"fmt"
	"slices"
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
	inTheWay := slices.DeleteFunc(slices.Clone(s.inTree), func(other int) bool { return !s.sharesTree(i, []int{other}) })
	if len(inTheWay) > 0 {
		d.Reason = fmt.Sprintf("its change will be merged when %s ends", strings.Join(s.plan.IDs(inTheWay), ", "))
	}
	s.toLand, s.hasChecks = append(s.toLand, i), s.hasChecks || s.isCheckedInCopy(i)
	s.move(produced, d)
}

// gather has the first change in line wait a moment for others. Each that just misses a landing costs a whole check more.
func (s *Scheduler) gather(i int, checkTook time.Duration) {
	const longest = 30 * time.Second
	if checkTook > 0 && s.checked > 0 && len(s.toLand) == 1 && !s.policy.KeepsItemsApart {
		s.tasks[i].gathers = true
		s.decisions = append(s.decisions, Decision{Node: i, Action: Rest, Delay: min(longest, checkTook/4)})
	}
}

func (s *Scheduler) landNext() {
	if s.treeOwners > 0 || s.isUndoDue {
		return
	}
	batch := s.nextBatch()
	if len(batch) == 0 {
		return
	}
	first := &s.tasks[batch[0]]
	if first.gathers && s.checked > 0 && !s.stopping {
		return
	}
	first.gathers, s.treeOwners, s.lastOwners = false, len(batch), batch
	for _, i := range batch {
		s.move(landing, Decision{Node: i})
	}
	s.toLand = slices.DeleteFunc(s.toLand, func(i int) bool { return s.tasks[i].phase == landing })
	s.decisions = append(s.decisions, Decision{Node: batch[0], Action: Land, Batch: batch})
}

// nextBatch returns the first changes that have no command in their way.
// It takes no more items than there are jobs. Each has a check of its own, in a copy that gets the whole batch.
func (s *Scheduler) nextBatch() (batch []int) {
	items := 0
	for _, i := range s.toLand {
		if s.sharesTree(i, s.inTree) {
			continue
		}
		if s.plan.Nodes[i].IsItem() {
			items++
		}
		if items > max(1, s.policy.Jobs) {
			break
		}
		batch = append(batch, i)
		// With nothing to verify, a change's dependents need not wait for the changes behind it.
		if !s.hasChecks {
			break
		}
	}
	return batch
}

// isLandingBehind keeps more items from starting on files that lack much of their siblings' work.
func (s *Scheduler) isLandingBehind(i int) bool {
	return s.plan.Nodes[i].IsItem() && len(s.toLand) > max(1, s.policy.Jobs) && len(s.inTree) == 0
}
