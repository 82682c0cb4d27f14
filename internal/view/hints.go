package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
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

// startingOver names the stopped editors whose kept work a resume will not go on from, and says how to have it do so.
func startingOver(o *result.Outcome, hints Hints) string {
	run := o.Run
	var names []string
	var id string
	for i := range run.Tasks {
		if node := &run.Plan.Nodes[i]; startsOver(run, i) {
			names, id = append(names, nameOf(&node.Task)), cmp.Or(id, shell.Quote(node.ID))
		}
	}
	if len(names) == 0 || run.Status == state.Running {
		return ""
	}
	text := fmt.Sprintf("\nA resume starts %s again without the work that is kept, since there is no conversation to go on with.\n", list(names, 3))
	if o.Remote == "" {
		text += Visible(fmt.Sprintf("%s shows that work. To have the agent go on from it, run %s before you resume.",
			hints.Command("diff", id), hints.Command("tell", id, `"Go on"`))) + "\n"
	}
	return text
}

func startsOver(run *state.Run, i int) bool {
	node, record := &run.Plan.Nodes[i], &run.Tasks[i]
	change := record.Change
	wasStopped := record.Status == state.Interrupted || record.Status == state.Failed && record.Reason == executor.StoppedByUser
	hasKeptWork := change != nil && len(change.Files) > 0 && !change.Landed && !change.Accepted
	if !wasStopped || !hasKeptWork || !node.NeedsAgent() || node.Access != taskgraph.EditAccess {
		return false
	}
	isToldToGoOn := slices.ContainsFunc(run.Orders, func(o state.Order) bool {
		return o.Tell != "" && (o.Task == node.ID || o.Task == run.Plan.Nodes[node.Group.Last].ID)
	})
	from := cmp.Or(cmp.Or(record.Rework, &state.Rework{}).From, &state.Change{})
	goesOn := from.ID == change.ID && from.Result == change.Result
	return !goesOn && !isToldToGoOn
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
	cannotLand := first(func(i int) bool { return run.Tasks[i].Wait == state.ForLanding })
	switch limit, _, _ := strings.Cut(run.Reason, " "); {
	case run.Status == state.Running:
	case run.Status != state.Completed && strings.HasPrefix(limit, "--"):
		steps = append(steps, command("resume", limit, "MORE"))
	case run.Status == state.Paused && o.Remote != "" && question != "":
		// On a cluster, an answer is enough.
	case cannotLand != "" && o.Remote == "":
		steps = append(steps, command("resume")+" (once the change of "+cannotLand+" can land)", command("resume", "--from", cannotLand)+" (to have it made again)")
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
	isRecorded := func(l state.Landed) bool { return l.Name() != "" }
	undoable := run.Status != state.Running && run.Settings.Branch == ""
	if undoable && slices.ContainsFunc(run.AllLanded(), isRecorded) {
		steps = append(steps, command("diff")+" (or undo)")
	}
	return steps
}
