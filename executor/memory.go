package executor

import "maps"

// Memory is the Scheduler's part of a Carryover.
type Memory struct {
	Tasks       []Remembered      `json:",omitempty"`
	HeldRunners map[string]string `json:",omitempty"`
	// Limited marks the held runners that have hit a usage limit, and Waits counts the sleeps for each runner.
	Limited map[string]bool `json:",omitempty"`
	Waits   map[string]int  `json:",omitempty"`
}

// Remembered is one task's part of a Memory.
type Remembered struct {
	Node                        int
	Failures, Losses            int  `json:",omitempty"`
	Approved, Rejected, Stopped bool `json:",omitempty"`
	// Reran is set after the first rerun, and MoreReruns counts the others.
	Reran      bool `json:",omitempty"`
	MoreReruns int  `json:",omitempty"`
}

// Memory returns what Recall takes.
func (s *Scheduler) Memory() Memory {
	m := Memory{HeldRunners: s.heldRunners, Limited: s.limits.isHeld, Waits: s.limits.waits}
	for i, t := range s.tasks {
		r := Remembered{i, t.failures, t.losses, t.approved, t.rejected, t.stopped, t.reruns > 0, max(0, t.reruns-1)}
		if r != (Remembered{Node: i}) {
			m.Tasks = append(m.Tasks, r)
		}
	}
	return m
}

// Recall must come before the first Next.
func (s *Scheduler) Recall(m Memory) {
	for _, r := range m.Tasks {
		t := &s.tasks[r.Node]
		t.failures, t.losses = r.Failures, r.Losses
		t.approved, t.rejected, t.stopped = r.Approved, r.Rejected, r.Stopped
		if r.Reran {
			t.reruns = 1 + r.MoreReruns
		}
	}
	maps.Copy(s.limits.isHeld, m.Limited)
	maps.Copy(s.limits.waits, m.Waits)
	if m.HeldRunners != nil {
		s.heldRunners = m.HeldRunners
	}
}
