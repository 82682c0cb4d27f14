package runner

import (
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/lazy"
)

// resultOf takes the outcome line off the end of an answer.
func resultOf(a *executor.Attempt, answer string) executor.Result {
	if a.Root != a.Origin {
		answer = strings.ReplaceAll(answer, a.Root, a.Origin)
	}
	// A worker of any kind may answer as the review contract has it.
	answer = strings.TrimSpace(answer)
	isDraft := false
	if a.Provisional && !a.Context.Reviewing {
		if draft, err := draftIn(answer); err == nil {
			answer, isDraft = draft, true
		}
	}
	before, line := executor.CutObject(answer)
	items, hasItems := executor.ItemsIn(line)
	field := func(name string) string {
		for key, value := range line {
			if text, isText := value.(string); isText && strings.EqualFold(key, name) {
				return text
			}
		}
		return ""
	}
	if outcome := executor.Outcome(strings.ToLower(field("outcome"))); outcome != "" {
		if outcome != executor.Done && outcome != executor.NothingNeeded && outcome != executor.NeedsInput {
			outcome = executor.GaveUp
		}
		return executor.Result{Answer: before, Outcome: outcome, Summary: field("summary"), Command: strings.TrimSpace(field("command")), Items: items, HasItems: hasItems}
	} else if hasItems && a.Lists {
		return executor.Result{Answer: before, Outcome: executor.Done, Items: items, HasItems: true}
	}
	// A failure counts even if it is no valid JSON, or has words after it.
	const tail = 8 << 10
	if all := looseOutcome.FindAllStringSubmatch(answer[max(0, len(answer)-tail):], -1); all != nil && strings.EqualFold(all[len(all)-1][1], "failed") {
		return executor.Result{Answer: answer, Outcome: executor.GaveUp, Summary: all[len(all)-1][2]}
	}
	return executor.Result{Answer: answer, IsDraft: isDraft}
}

var looseOutcome = lazy.Regexp(`\{\s*["']?outcome["']?\s*:\s*["']?(\w+)["']?(?:\s*,\s*["']?summary["']?\s*:\s*["']([^\n]*?)["']?\s*(?:\}|\n|$))?`)
