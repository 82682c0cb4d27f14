package executor

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/detoks/detoks/taskgraph"
)

// judge decides whether an agent that finished cleanly did its task. Its
// say-so is never enough for an edit, and its silence is never a pass.
func judge(a *Attempt, result Result, changed bool) (remark string, err error) {
	access, denied := a.Task.Access, ""
	if len(result.Denied) > 0 {
		denied = " (it was denied " + strings.Join(result.Denied, ", ") + ")"
	}
	switch {
	case result.Outcome == GaveUp:
		return "", fmt.Errorf("the agent reports failure: %s%s", cmp.Or(result.Summary, "it gave no reason"), denied)
	case a.Task.Type == taskgraph.Validate && result.Outcome != Done:
		return "", errors.New("the agent gave no verdict, so the check is not a pass" + denied)
	case access < taskgraph.EditAccess && changed:
		remark = "its changes were refused: the task is read-only"
	case access >= taskgraph.EditAccess && !changed && result.Outcome == NothingNeeded && denied == "":
		return strings.TrimSuffix("no change: "+result.Summary, ": "), nil
	case access == taskgraph.EditAccess && !changed:
		return "", errors.New("the agent changed nothing" + denied)
	case access == taskgraph.ShellAccess && result.Idle:
		return "", errors.New("the agent ran nothing" + denied)
	case access == taskgraph.ShellAccess && denied != "" && result.Outcome != Done:
		return "", errors.New("the agent did not say that it finished" + denied)
	}
	if access == taskgraph.ReadAccess && strings.TrimSpace(result.Answer+result.Summary) == "" {
		return "", errors.New("the agent gave no answer" + denied)
	}
	return remark, nil
}
