package executor

// Memory is what a Scheduler knows that the records do not say. With it, a new
// Scheduler carries on from an idle one, where a resume would start afresh.
type Memory struct {
	Tasks       []Remembered      `json:",omitempty"`
	HeldRunners map[string]string `json:",omitempty"`
}

// Remembered is one task's part of a Memory.
type Remembered struct {
	Node                      int
	Failures, Losses          int  `json:",omitempty"`
	Approved, Rejected, Reran bool `json:",omitempty"`
}

// Memory returns what Recall takes.
func (s *Scheduler) Memory() Memory {
	m := Memory{HeldRunners: s.heldRunners}
	for i, t := range s.tasks {
		if r := (Remembered{i, t.failures, t.losses, t.approved, t.rejected, t.reran}); r != (Remembered{Node: i}) {
			m.Tasks = append(m.Tasks, r)
		}
	}
	return m
}

// Recall must come before the first Next.
func (s *Scheduler) Recall(m Memory) {
	for _, r := range m.Tasks {
		t := &s.tasks[r.Node]
		t.failures, t.losses, t.approved, t.rejected, t.reran = r.Failures, r.Losses, r.Approved, r.Rejected, r.Reran
	}
	if m.HeldRunners != nil {
		s.heldRunners = m.HeldRunners
	}
}
