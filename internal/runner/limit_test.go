package runner

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTheEndOfALimitIsReadFromItsMessage(t *testing.T) {
	now := time.Date(2027, 1, 2, 10, 0, 0, 0, time.FixedZone("", 9*60*60))
	for message, want := range map[string]time.Duration{
		"You've hit your usage limit. Try again at 3:45 PM.":                       5*time.Hour + 46*time.Minute,
		"Upgrade your plan, or try again at Jan 3rd, 2027 12:00 AM.":               14*time.Hour + time.Minute,
		"Your quota will reset after 2h7m23s.":                                     2*time.Hour + 7*time.Minute + 23*time.Second,
		"Quota exceeded. Please retry in 34.5s.":                                   34500 * time.Millisecond,
		"Suggested retry after 60s.":                                               time.Minute,
		"Rate limit reached. Please try again in 20ms. Visit the site.":            20 * time.Millisecond,
		"Usage limits reached. You will regain access on 2027-01-03 at 00:00 UTC.": 23 * time.Hour,
	} {
		assert.Equal(t, want, limitEndIn(message, now).Sub(now), message)
	}
	for _, message := range []string{"Try again later.", "try again in 5 months", "Try again at 25:99 PM", "Your credit balance is too low"} {
		assert.Zero(t, limitEndIn(message, now), message)
	}
}
