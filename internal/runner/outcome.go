package runner

import (
	"encoding/json"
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
		decoder := json.NewDecoder(strings.NewReader(body[start:]))
		if decoder.Decode(&line) != nil || line.Outcome == "" {
			continue
		}
		result := executor.Result{Answer: body[:start], Outcome: executor.Outcome(strings.ToLower(line.Outcome)), Summary: line.Summary}
		// A failure counts even with words after it. Anything else may then be a mere quotation.
		if start+int(decoder.InputOffset()) < len(body) {
			if result.Answer = answer; result.Outcome == executor.GaveUp && line.Summary != "" {
				return result
			}
			break
		}
		if result.Outcome != executor.Done && result.Outcome != executor.NothingNeeded {
			result.Outcome = executor.GaveUp
		}
		if body != answer {
			result.Answer = strings.TrimRight(strings.TrimSuffix(strings.TrimSpace(result.Answer), "json"), "`")
		}
		result.Answer = strings.TrimSpace(result.Answer)
		return result
	}
	return executor.Result{Answer: answer}
}
