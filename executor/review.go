package executor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// admitReviewed decides for a later node of a reviewed task, whose dependency has not failed.
func (s *Scheduler) admitReviewed(i int) {
	peer := func(role taskgraph.Role) *task { return &s.tasks[s.plan.Peer(i, role)] }
	switch role, t := s.plan.Nodes[i].Role, &s.tasks[i]; {
	case peer(taskgraph.Draft).status == state.Unneeded:
		s.move(settled, Decision{Node: i, Status: state.Unneeded, Reason: "there is no draft"})
	case (role == taskgraph.Revision || role == taskgraph.SecondReview) && !peer(taskgraph.FirstReview).objected:
		s.move(settled, Decision{Node: i, Status: state.Unneeded, Reason: "the first review passed"})
	case role == taskgraph.Acceptance && peer(taskgraph.SecondReview).objected && !t.approved && !t.rejected:
		s.move(waiting, Decision{Node: i, Status: state.Waiting, Wait: state.ForReview, Reason: "did not pass its second review"})
	default:
		s.gate(i)
	}
}

// passage says how an accepted task got through review.
func (s *Scheduler) passage(i int) string {
	switch {
	case !s.tasks[s.plan.Peer(i, taskgraph.FirstReview)].objected:
		return "passed"
	case !s.tasks[s.plan.Peer(i, taskgraph.SecondReview)].objected:
		return "passed after revision"
	}
	return "accepted by a person with open issues"
}

// redraft starts a reviewed task over, since a change that is made again has to be reviewed again.
func (s *Scheduler) redraft(i int, reason string) {
	draft := s.plan.Peer(i, taskgraph.Draft)
	for n := i; n >= draft; n-- {
		s.tasks[n] = task{phase: s.tasks[n].phase, unsettled: min(1, n-draft), root: taskgraph.None, reran: n == i}
		s.move(blocked, Decision{Node: n, Status: state.Pending, Reason: reason})
	}
	s.tasks[draft].reason, s.unblocked = reason, append(s.unblocked, draft)
}

// Work returns the node whose result node i reviews, revises or accepts.
func Work(run *state.Run, i int) int {
	role, revision := run.Plan.Nodes[i].Role, run.Plan.Peer(i, taskgraph.Revision)
	if role > taskgraph.Revision && run.Tasks[revision].Status == state.Completed {
		return revision
	}
	return run.Plan.Peer(i, taskgraph.Draft)
}

// Doer returns the node that did a task's work: itself, or for a reviewed task its last draft.
func Doer(run *state.Run, i int) int {
	if run.Plan.Nodes[i].Role == taskgraph.Acceptance {
		return Work(run, i)
	}
	return i
}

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
		text, err := os.ReadFile(filepath.Clean(c.DraftPath))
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
	fields := lastObject(answer)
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
		if issue.Code, _ = members["code"].(string); issue.Code == "" {
			return broken(fmt.Sprintf("issues[%d].code", n), "text")
		}
		if issue.Detail, _ = members["detail"].(string); issue.Detail == "" {
			return broken(fmt.Sprintf("issues[%d].detail", n), "text")
		}
		review.Issues = append(review.Issues, issue)
	}
	return review, nil
}

func lastObject(answer string) map[string]any {
	const mostTried = 1000
	body := strings.TrimRight(answer, "` \r\n")
	for start, tries := len(body), 0; tries < mostTried; tries++ {
		if start = strings.LastIndexByte(body[:start], '{'); start < 0 {
			break
		}
		var fields map[string]any
		if json.Unmarshal([]byte(body[start:]), &fields) == nil {
			return fields
		}
	}
	return nil
}
