package app

import (
	"fmt"
	"slices"

	"github.com/detoks/detoks/executor"
)

// assignFallbacks gives task i each fallback of its runner that could do it. bare is its assignment before it had a runner.
func (a *App) assignFallbacks(s *assigned, i int, bare executor.Assignment) {
	own := &s.Assignments[i]
	for _, name := range a.settings.Fallbacks(own.Runner) {
		other := bare
		other.Runner, other.Allows = name, a.allows(a.agent(s, name).Allow)
		if err := s.assignAgent(i, &other, a.agent(s, name)); err == nil {
			own.AddFallback(&other)
		} else if caution := fmt.Sprintf("%s cannot take over all tasks of %s: %v", name, own.Runner, err); !slices.Contains(s.unusable, caution) {
			s.unusable = append(s.unusable, caution)
		}
	}
}

// mayUse reports whether a runner has a task, or may be handed it.
func mayUse(job *executor.Assignment, runner string) bool {
	return job.Agent != nil && slices.ContainsFunc(job.Chain(), func(each *executor.Job) bool { return each.Runner == runner })
}
