package executor

import "fmt"

// Chain returns the job and then its fallbacks, in the order in which they are tried.
func (j *Job) Chain() (jobs []*Job) {
	for ; j != nil; j = j.Fallback {
		jobs = append(jobs, j)
	}
	return jobs
}

// AddFallback has another assignment do the task when all those before it have hit a usage limit.
func (a *Assignment) AddFallback(other *Assignment) {
	chain := a.Chain()
	chain[len(chain)-1].Fallback, a.fallbacks = &other.Job, append(a.fallbacks, other)
}

// by returns the assignment of the named fallback, or a itself if it has none of that name.
func (a *Assignment) by(fallback string) *Assignment {
	for _, other := range a.fallbacks {
		if other.Runner == fallback {
			chosen := *other
			chosen.fallbacks = append([]*Assignment{a}, a.fallbacks...)
			return &chosen
		}
	}
	return a
}

// forAttempt returns the assignment of the runner that the engine has chosen.
func (a *Assignment) forAttempt(attempt *Attempt) (*Assignment, error) {
	chosen := a.by(attempt.Fallback)
	switch {
	case chosen != a:
		_, _ = fmt.Fprintf(attempt.Log, "> %s takes over from %s, which hit its usage limit\n", chosen.Runner, a.Runner)
	case attempt.Fallback != "":
		return nil, &Error{Verdict: Fatal, Reason: fmt.Sprintf("%s, the fallback of %s, cannot be used on this machine", attempt.Fallback, a.Runner)}
	}
	return chosen, nil
}

// Confined returns an agent of the task that is Confining, or nil. Any of them may have written some of its code.
func (a *Assignment) Confined() Runner {
	for _, each := range append([]*Assignment{a}, a.fallbacks...) {
		if _, isConfining := each.Agent.(Confining); isConfining {
			return each.Agent
		}
	}
	return nil
}

// PlaceAll gives the task one place, whichever runner does it.
func (a *Assignment) PlaceAll(place Place) {
	for _, job := range a.Chain() {
		job.Place = place
	}
}
