package executor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/detoks/detoks/state"
)

// Feedback has one "code: detail" line for each issue.
func Feedback(review *state.Review) string {
	var lines []string
	for _, issue := range review.Issues {
		lines = append(lines, strings.Join(strings.Fields(issue.Code+": "+issue.Detail), " "))
	}
	return strings.Join(lines, "\n")
}

// largestDraft bounds what a reviewer is given. A part would not do: what is left out would pass unseen.
const largestDraft = 1 << 20

// readDraft fills in what is to be reviewed or revised. An edit is judged by its diff.
func (w *Worker) readDraft(ctx context.Context, a *Attempt) error {
	c := &a.Context
	if c.DraftPath != "" {
		text, err := os.ReadFile(a.resultPath(c.DraftPath))
		if err != nil {
			return err
		}
		c.Draft = string(text)
	}
	if a.From != nil && c.Reviewing {
		diff, err := w.Workspace.Diff(ctx, a.From)
		if err != nil {
			return err
		}
		c.Draft = fmt.Sprintf("The task: %s\n\nWhat its author says: %s\n\nThe change:\n%s", a.Task.Text, c.Draft, diff)
	}
	if len(c.Draft) > largestDraft && c.Reviewing {
		return errors.New("the draft is over the limit of 1 MiB for a review; split the task")
	}
	return nil
}

// parseReview reads the JSON object that a reviewer's answer ends with.
func parseReview(answer string) (*state.Review, error) {
	_, fields := CutObject(answer)
	if fields == nil {
		return nil, errors.New(`the review is not a JSON object with "passed", "codes" and "issues"`)
	}
	broken := func(field, want string) (*state.Review, error) {
		return nil, fmt.Errorf("the review's %q must be %s", field, want)
	}
	passed, isFlag := fields["passed"].(bool)
	codes, hasCodes := fields["codes"].([]any)
	issues, hasIssues := fields["issues"].([]any)
	switch {
	case !isFlag:
		return broken("passed", "true or false")
	case !hasCodes || passed && len(codes) > 0:
		return broken("codes", `a list, and empty if "passed" is true`)
	case !hasIssues || passed != (len(issues) == 0):
		return broken("issues", `a list that is empty exactly if "passed" is true`)
	}
	for n, code := range codes {
		if text, _ := code.(string); text == "" {
			return broken(fmt.Sprintf("codes[%d]", n), "text")
		}
	}
	review := &state.Review{Passed: passed}
	for n, entry := range issues {
		members, _ := entry.(map[string]any)
		var issue state.Issue
		issue.Code, _ = members["code"].(string)
		issue.Detail, _ = members["detail"].(string)
		if issue.Code == "" {
			return broken(fmt.Sprintf("issues[%d].code", n), "text")
		}
		if issue.Detail == "" {
			return broken(fmt.Sprintf("issues[%d].detail", n), "text")
		}
		review.Issues = append(review.Issues, issue)
	}
	return review, nil
}
