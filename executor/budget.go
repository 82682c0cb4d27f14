package executor

import (
	"fmt"
	"time"

	"github.com/detoks/detoks/state"
)

// Reached names the limit that a run has reached after some time, or is empty. Retries and resumes count against the same limits.
func Reached(run *state.Run, elapsed time.Duration) string {
	limits := run.Settings.Limits
	switch {
	case limits.Time > 0 && elapsed >= time.Duration(limits.Time):
		return fmt.Sprintf("--max-time %s is reached", limits.Time)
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
