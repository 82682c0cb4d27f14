package executor

// Memory is the Scheduler's part of a Carryover.
type Memory struct {
	Tasks       []Remembered      `json:",omitempty"`
	HeldRunners map[string]string `json:",omitempty"`
}

// Remembered is one task's part of a Memory.
type Remembered struct {
	Node                               int
	Failures, Losses                   int  `json:",omitempty"`
	Approved, Rejected, Stopped, Reran bool `json:",omitempty"`
}

// Memory returns what Recall takes.
func (s *Scheduler) Memory() Memory {
	m := Memory{HeldRunners: s.heldRunners}
	for i, t := range s.tasks {
		r := Remembered{i, t.failures, t.losses, t.approved, t.rejected, t.stopped, t.reran}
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
		t.approved, t.rejected, t.stopped, t.reran = r.Approved, r.Rejected, r.Stopped, r.Reran
	}
	if m.HeldRunners != nil {
		s.heldRunners = m.HeldRunners
	}
}
