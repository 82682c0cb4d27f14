package executor

import (
	"fmt"
	"time"

	"github.com/detoks/detoks/state"
)

// budget watches a run's limits. Retries and resumes count against the same ones.
type budget struct {
	// began is when the run would have begun, had it never stopped.
	began time.Time
	// reached names the limit that stopped the run.
	reached string
}

func newBudget(run *state.Run) budget { return budget{began: time.Now().Add(-run.Elapsed)} }

// check reports whether a limit has just been reached.
func (b *budget) check(run *state.Run) bool {
	if b.reached != "" {
		return false
	}
	b.reached = Reached(run, time.Since(b.began))
	return b.reached != ""
}

// Reached names the limit that a run has reached after some time, or is empty.
func Reached(run *state.Run, elapsed time.Duration) string {
	if limit := run.Settings.Limits.Time; limit > 0 && elapsed >= time.Duration(limit) {
		return fmt.Sprintf("--max-time %s is reached", limit)
	}
	return overspent(run)
}

func overspent(run *state.Run) string {
	switch limits := run.Settings.Limits; {
	case limits.Tokens > 0 && run.Usage.Tokens() >= limits.Tokens:
		return fmt.Sprintf("--max-tokens %d is reached: %d used", limits.Tokens, run.Usage.Tokens())
	case limits.Cost > 0 && run.Usage.Cost >= limits.Cost:
		return fmt.Sprintf("--max-cost %g is reached: $%.4f spent", limits.Cost, run.Usage.Cost)
	}
	return ""
}

// left returns what one attempt may still use.
func left(run *state.Run) state.Limits {
	limits := run.Settings.Limits
	if limits.Tokens > 0 {
		limits.Tokens -= run.Usage.Tokens()
	}
	if limits.Cost > 0 {
		limits.Cost -= run.Usage.Cost
	}
	return limits
}
