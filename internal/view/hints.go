package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Hints is how to word what the user can type next.
type Hints struct {
	// Program is set for a run on a cluster.
	Program string
	// Pin is what a command needs in order to act on this run.
	Pin string
}

// Command returns a whole command line.
func (h Hints) Command(words ...string) string {
	return cmp.Or(h.Program, "detoks") + " " + strings.Join(words, " ") + h.Pin
}

func nextSteps(o *result.Outcome, hints Hints) []string {
	run, command := o.Run, hints.Command
	first := func(test func(i int) bool) string {
		for i := range run.Tasks {
			if test(i) {
				return shell.Quote(addressOf(&run.Plan.Nodes[i].Task))
			}
		}
		return ""
	}
	var steps []string
	if id := first(func(i int) bool { return run.Unrepaired(i) && len(run.Tasks[i].Attempts) > 0 }); id != "" {
		steps = append(steps, command("logs", id))
	}
	if id := first(func(i int) bool { return isUnanswered(run, i) && run.Tasks[i].Wait != state.ForAnswer }); id != "" {
		steps = append(steps, command("approve", id)+" (or reject)")
	}
	for _, f := range run.Plan.FanOuts {
		gated := slices.DeleteFunc(slices.Clone(f.Members), func(i int) bool { return run.Tasks[i].Wait != state.ForApproval || !isUnanswered(run, i) })
		if len(gated) > 1 {
			steps = append(steps, fmt.Sprintf("%s (for all %d that wait)", command("approve", shell.Quote(f.Task.ID)), len(gated)))
		}
	}
	if id := first(func(i int) bool { return isUnanswered(run, i) && run.Tasks[i].Wait == state.ForAnswer }); id != "" {
		steps = append(steps, command("tell", id, "ANSWER"))
	}
	question := first(func(i int) bool { return isUnanswered(run, i) })
	if o.Remote != "" && first(func(i int) bool {
		return run.Tasks[i].Change != nil && (run.Tasks[i].Status != state.Completed || o.Unpublished)
	}) != "" {
		steps = append(steps, "git fetch "+shell.Quote(o.Remote)+" "+shell.Quote(o.WorkRefspec)+" (for the work that is not on the branch)")
	}
	switch limit, _, _ := strings.Cut(run.Reason, " "); {
	case run.Status == state.Running:
	case run.Status != state.Completed && strings.HasPrefix(limit, "--"):
		steps = append(steps, command("resume", limit, "MORE"))
	case run.Status == state.Paused && o.Remote != "" && question != "":
		// On a cluster, an answer is enough.
	case run.Status != state.Completed || len(run.Orders) > 0:
		steps = append(steps, command("resume"))
	case o.Remote != "" && strings.Contains(run.Settings.Branch, taskgraph.ItemMark):
		steps = append(steps, "git ls-remote --heads "+shell.Quote(o.Remote)+" "+shell.Quote(strings.ReplaceAll(run.Settings.Branch, taskgraph.ItemMark, "*")))
	case o.Remote != "":
		steps = append(steps, "git fetch "+shell.Quote(o.Remote)+" "+shell.Quote(run.Settings.Branch+":"+run.Settings.Branch))
	case strings.Contains(run.Settings.Branch, taskgraph.ItemMark):
		steps = append(steps, "git branch -v --list "+shell.Quote(strings.ReplaceAll(run.Settings.Branch, taskgraph.ItemMark, "*")))
	case run.Settings.Branch != "":
		steps = append(steps, "git log --stat "+shell.Quote(run.Settings.Branch))
	}
	isRecorded := func(t state.Record) bool {
		return t.Change != nil && t.Change.Landed && t.Change.Name() != "" && len(t.Change.Files) > 0
	}
	undoable := run.Status != state.Running && run.Settings.Branch == "" && !run.Undone
	if undoable && slices.ContainsFunc(run.Tasks, isRecorded) {
		steps = append(steps, command("diff")+" (or undo)")
	}
	return steps
}
