package state

import "slices"

// Uncommitted describes the user's uncommitted and untracked files that the tasks of a run on a branch have, and the branch lacks.
type Uncommitted struct {
	Count int `json:"count"`
	// First has the names of the first few.
	First []string `json:"first,omitempty"`
}

// UncommittedOf describes some files.
func UncommittedOf(files []string) Uncommitted {
	const mostNamed = 5
	return Uncommitted{Count: len(files), First: files[:min(len(files), mostNamed)]}
}

// sitting is the first start of a run, or one resume. It has the attempts that are numbered above after, up to the next one's.
type sitting struct {
	after       int
	uncommitted Uncommitted
}

// beginSitting forgets the last one if that made no attempt.
func (r *Run) beginSitting() {
	isEmpty := func(s sitting) bool { return s.after == r.Attempts }
	r.sittings = append(slices.DeleteFunc(r.sittings, isEmpty), sitting{after: r.Attempts})
}

// Uncommitted returns the most files that any completed task had, and the branch lacked.
// A resume may have other files, and they count only for the tasks that it runs.
func (r *Run) Uncommitted() (most Uncommitted) {
	last := r.Attempts
	for _, s := range slices.Backward(r.sittings) {
		hasResult := func(t Record) bool {
			return t.Status == Completed && s.after < t.LastAttempt() && t.LastAttempt() <= last
		}
		if s.uncommitted.Count > most.Count && slices.ContainsFunc(r.Tasks, hasResult) {
			most = s.uncommitted
		}
		last = s.after
	}
	return most
}
