package executor

import (
	"fmt"
	"slices"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// StoppedByUser is the reason of a task that was interrupted or stopped.
const StoppedByUser = "stopped by the user"

// Extend goes on with a plan from Plan.Extend. A task can be given more to wait for only while it is still blocked.
func (s *Scheduler) Extend(plan *taskgraph.Plan, jobs []Job) error {
	var affected []int
	for i := range plan.Nodes {
		isNew := i >= len(s.tasks)
		if !isNew && slices.Equal(plan.Nodes[i].Deps, s.plan.Nodes[i].Deps) {
			continue
		}
		if !isNew && s.tasks[i].phase != blocked {
			return fmt.Errorf("%s is about to start, so it can no longer wait for new tasks", plan.Nodes[i].ID)
		}
		affected = append(affected, i)
	}
	// A task keeps the job that it began with, since it may hold that job's claims.
	s.plan, s.jobs = plan, slices.Concat(s.jobs, jobs[len(s.jobs):])
	s.tasks = append(s.tasks, slices.Repeat([]task{newTask()}, len(plan.Nodes)-len(s.tasks))...)
	for _, i := range affected {
		if s.isStoppedInAdvance(i) {
			s.tasks[i].rejected, s.tasks[i].stopped = true, true
		}
		s.countDependencies(i)
	}
	s.queues.reorder()
	s.narrowWaits()
	return nil
}

// StopTask fails a task: at once, when its attempt has ended, or when its turn comes. No retry or repair follows.
func (s *Scheduler) StopTask(i int) error {
	steps := s.plan.Steps(i)
	due := slices.IndexFunc(steps, func(step int) bool { return s.tasks[step].phase != settled })
	if due < 0 {
		return fmt.Errorf("%s has ended", s.plan.Nodes[i].ID)
	}
	i = steps[due]
	t := &s.tasks[i]
	if t.phase == landing {
		return fmt.Errorf("the change of %s is being merged, so it can no longer be stopped", s.plan.Nodes[i].ID)
	}
	t.rejected, t.stopped = true, true
	switch {
	case t.phase == blocked && t.early == nil:
		return nil
	case t.phase == running:
		s.decisions = append(s.decisions, Decision{Node: i, Action: Cancel})
		return nil
	}
	s.withdraw(i)
	s.move(settled, Decision{Node: i, Status: state.Failed, Reason: StoppedByUser})
	return nil
}
