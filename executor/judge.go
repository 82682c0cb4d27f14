package executor

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/taskgraph"
)

// judge decides whether an agent that finished cleanly did its task. Its
// say-so is never enough for an edit, and its silence is never a pass.
func judge(a *Attempt, result Result, changed bool) (remark string, err error) {
	switch question := closingQuestion(result.Answer); {
	case wantsToEdit(a, result, changed):
		return "", &Error{WantsToEdit, triedToEdit}
	case result.Outcome == GaveUp || result.Outcome == NeedsInput:
		err = fmt.Errorf("the agent reports failure: %s", cmp.Or(result.Summary, "it gave no reason"))
	case result.Outcome == "" && question != "" && !result.IsDraft:
		err = fmt.Errorf("the agent stopped to ask: %s", question)
	case a.Task.Type == taskgraph.Validate:
		err = judgeCheck(a.Task, result)
	}
	if err == nil {
		remark, err = judgeWork(a.Task, result, changed)
	}
	if err != nil && len(result.Denied) > 0 {
		err = fmt.Errorf("%w (it was denied %s)", err, strings.Join(result.Denied, ", "))
	}
	return remark, err
}

// wantsToEdit does not take what a checker's commands have written for an edit, if its runner can tell the two apart.
func wantsToEdit(a *Attempt, result Result, changed bool) bool {
	if a.Task.Access >= taskgraph.EditAccess || a.StaysReader {
		return false
	}
	commandsMayWrite := a.Task.Access == taskgraph.CheckAccess && result.ReportsEdits
	return result.TriedToEdit || changed && !commandsMayWrite
}

func judgeCheck(task *taskgraph.Task, result Result) error {
	switch {
	case result.Outcome != Done:
		return errors.New("the agent gave no verdict, so the check is not a pass")
	case result.OnlyLooked && len(result.Denied) > 0:
		return errors.New("the agent could not run what it tried to, so the check is not a pass")
	case result.OnlyLooked && task.MustRun && task.Access != taskgraph.ReadAccess:
		return errors.New(`the agent ran no command, so the check is not a pass; give the task "access: read" if reading is enough`)
	case task.MustRun && result.Failure != "" && !result.HasSucceeded:
		return errors.New("its command failed: " + result.Failure)
	}
	return nil
}

func judgeWork(task *taskgraph.Task, result Result, changed bool) (remark string, err error) {
	access, isUnhindered := task.Access, len(result.Denied) == 0
	if access == taskgraph.EditAccess && !changed && task.MayOnlyAnswer() {
		access = taskgraph.ReadAccess
	}
	switch {
	case access < taskgraph.EditAccess && changed:
		remark = "its changes were refused: the task is read-only"
	case access >= taskgraph.EditAccess && !changed && result.Outcome == NothingNeeded && isUnhindered:
		return strings.TrimSuffix("no change: "+result.Summary, ": "), nil
	case access == taskgraph.EditAccess && !changed:
		return "", errors.New("the agent changed nothing")
	case access != taskgraph.ShellAccess:
	case result.Failure != "" && (!result.HasSucceeded || result.Outcome != Done):
		return "", errors.New("its command failed: " + result.Failure)
	case result.Idle:
		return "", errors.New("the agent ran nothing")
	case result.Outcome != Done && (!isUnhindered || result.OnlyLooked):
		return "", errors.New("the agent did not say that it finished")
	}
	if access == taskgraph.ReadAccess && strings.TrimSpace(result.Answer+result.Summary) == "" && !result.HasItems {
		return "", errors.New("the agent gave no answer")
	}
	return remark, nil
}

var (
	listItem = lazy.Regexp(`^\s*([-*•]|\(?\w[.)])\s`)
	// A question may be emphasised, or followed by the answers that it takes, as in "(y/n)".
	lastQuestion = lazy.Regexp(`[^.!。]*([.][^\s.][^.!。]*)*[?？][*_"'”)\s\p{So}\x{fe0f}]*([(\[][^()\[\]]{1,30}[)\]])?$`)
)

// closingQuestion returns the question that an answer ends with. A list of choices may follow it.
func closingQuestion(answer string) string {
	const looked, longest = 4 << 10, 200
	lines := strings.Split(answer[max(0, len(answer)-looked):], "\n")
	for n := len(lines) - 1; n >= 0; n-- {
		line := strings.TrimSpace(lines[n])
		if question := strings.TrimSpace(lastQuestion.FindString(line)); question != "" {
			return strings.ToValidUTF8(question[max(0, len(question)-longest):], "")
		} else if line != "" && !listItem.MatchString(line) {
			break
		}
	}
	return ""
}
