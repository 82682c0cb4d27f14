package runner

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/detoks/detoks/executor"
)

func TestAFailureCountsHoweverItIsWritten(t *testing.T) {
	for answer, want := range map[string]executor.Outcome{
		`{"outcome": "failed", "summary": "no "Config" here"}`:           executor.GaveUp,
		"{\"outcome\": \"failed\", \"summary\": \"two\nlines\"}":         executor.GaveUp,
		"{\"outcome\": \"failed\"}\nSorry.":                              executor.GaveUp,
		"It printed {\"outcome\": \"failed\"}.\n{\"outcome\": \"done\"}": executor.Done,
		`It should print {"outcome": "done"} at the end.`:                "",
	} {
		assert.Equal(t, want, resultOf(&executor.Attempt{}, answer).Outcome, answer)
	}
}
