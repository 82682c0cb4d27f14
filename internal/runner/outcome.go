package runner

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/detoks/detoks/executor"
)

// resultOf takes the outcome line off the end of an answer.
func resultOf(a *executor.Attempt, answer string) executor.Result {
	if a.Root != a.Origin {
		answer = strings.ReplaceAll(answer, a.Root, a.Origin)
	}
	// A worker of any kind may answer as the review contract has it.
	if answer = strings.TrimSpace(answer); a.Provisional && !a.Context.Reviewing {
		if draft, err := draftIn(answer); err == nil {
			answer = draft
		}
	}
	// Models often fence the line, or spread it over several.
	body := strings.TrimRight(answer, "` \n")
	for start, tries := len(body), 0; tries < 20; tries++ {
		if start = strings.LastIndexByte(body[:start], '{'); start < 0 {
			break
		}
		var line struct{ Outcome, Summary string }
		if json.Unmarshal([]byte(body[start:]), &line) != nil || line.Outcome == "" {
			continue
		}
		result := executor.Result{Answer: body[:start], Outcome: executor.Outcome(strings.ToLower(line.Outcome)), Summary: line.Summary}
		if result.Outcome != executor.Done && result.Outcome != executor.NothingNeeded {
			result.Outcome = executor.GaveUp
		}
		if body != answer {
			result.Answer = strings.TrimRight(strings.TrimSuffix(strings.TrimSpace(result.Answer), "json"), "`")
		}
		result.Answer = strings.TrimSpace(result.Answer)
		return result
	}
	// A failure counts even if it is no valid JSON, or has words after it.
	const tail = 8 << 10
	if all := looseOutcome.FindAllStringSubmatch(answer[max(0, len(answer)-tail):], -1); all != nil && strings.EqualFold(all[len(all)-1][1], "failed") {
		return executor.Result{Answer: answer, Outcome: executor.GaveUp, Summary: all[len(all)-1][2]}
	}
	return executor.Result{Answer: answer}
}

var looseOutcome = regexp.MustCompile(`\{\s*["']?outcome["']?\s*:\s*["']?(\w+)["']?(?:\s*,\s*["']?summary["']?\s*:\s*["']([^\n]*?)["']?\s*(?:\}|\n|$))?`)
