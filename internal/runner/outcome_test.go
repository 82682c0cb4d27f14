package runner

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

func FuzzOutcome(f *testing.F) {
	f.Add("All done.", "it works", "a.go", int64(12), false)
	f.Add("It printed {\"outcome\": \"failed\"}\n```\n{", `a "{}" }`, "{\"a\": 1}", int64(1)<<53+1, true)
	f.Fuzz(func(t *testing.T, prose, summary, item string, number int64, isFenced bool) {
		attempt := &executor.Attempt{}
		require.Contains(t, []executor.Outcome{"", executor.Done, executor.NothingNeeded, executor.NeedsInput, executor.GaveUp}, resultOf(attempt, prose).Outcome)
		if !utf8.ValidString(summary) || !utf8.ValidString(item) || strings.Count(summary+item, "{") > 500 {
			return
		}
		line, err := json.Marshal(map[string]any{"outcome": "done", "summary": summary, "items": []any{item, number}})
		require.NoError(t, err)
		answer := prose + "\n" + string(line)
		if isFenced {
			answer = prose + "\n```json\n" + string(line) + "\n```\n"
		}
		require.Equal(t, executor.Result{
			Answer: strings.TrimSpace(prose), Outcome: executor.Done, Summary: summary, Items: []string{item, fmt.Sprint(number)}, HasItems: true,
		}, resultOf(attempt, answer))
	})
}
