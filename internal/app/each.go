package app

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/detoks/detoks/compiler"
	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/taskgraph"
)

func (in Input) namesItems() bool { return in.Each != "" || in.EachLine != "" }

func (in Input) each() compiler.Each {
	return compiler.Each{Files: in.Each, Command: in.EachLine, IsBatched: in.Batch > 1, ToTheEnd: strings.Contains(in.Branch, taskgraph.ItemMark)}
}

// checkEach refuses what no request could make right.
func (in Input) checkEach() error {
	switch {
	case in.Each != "" && in.EachLine != "":
		return errors.New("give --each or --each-line, not both")
	case in.namesItems() && strings.TrimSpace(in.Each+in.EachLine) == "":
		return errors.New("--each needs a glob, and --each-line a command")
	case in.Batch < 0:
		return errors.New("--batch must be 1 or more")
	case path.IsAbs(in.Each):
		return errors.New("--each: write the glob from the working directory, and not from /")
	case !doublestar.ValidatePattern(in.Each):
		return fmt.Errorf("--each: %q is not a valid glob", in.Each)
	case in.namesItems() && in.Planner != nil:
		return errors.New("--planner model chooses its own fan-outs; leave out --each and --each-line, and name the items in the goal")
	case shell.CountMarks(in.Goals.Until, taskgraph.ItemMark) > 0:
		return errors.New("--until runs once, after all the items, so it has no {item}; use --check for each item")
	}
	return nil
}

func fanOutsOf(g *taskgraph.Graph) (fanOuts []*taskgraph.Task) {
	for i := range g.Tasks {
		if t := &g.Tasks[i]; t.ForEach != nil {
			fanOuts = append(fanOuts, t)
		}
	}
	return fanOuts
}

// applyToFanOuts gives the fan-outs their batch and their check. It returns the goals that are left for all tasks.
func (in Input) applyToFanOuts(g *taskgraph.Graph) (taskgraph.Goals, error) {
	fanOuts := fanOutsOf(g)
	switch {
	case len(fanOuts) == 0 && in.Batch > 0:
		return in.Goals, errors.New("--batch groups items, and there are none; name the items with --each or --each-line")
	case len(fanOuts) == 0 && shell.CountMarks(in.Goals.Check, taskgraph.ItemMark) > 0:
		return in.Goals, errors.New("--check has {item}, and there are no items; name the items with --each or --each-line")
	case len(fanOuts) == 0:
		return in.Goals, nil
	case shell.ReadsItems(in.Goals.Until):
		return in.Goals, errors.New(`--until runs once, after all the items, so it gets none as "$@"; use --check for each item`)
	}
	for _, t := range fanOuts {
		if t.ForEach.With == "" {
			t.ForEach.Batch = cmp.Or(in.Batch, t.ForEach.Batch)
		}
	}
	return checkItems(fanOuts, in.Goals)
}

// checkItems gives a check that reads its items to the fan-outs alone, and returns the goals without it.
func checkItems(fanOuts []*taskgraph.Task, goals taskgraph.Goals) (taskgraph.Goals, error) {
	isBatched := slices.ContainsFunc(fanOuts, func(t *taskgraph.Task) bool { return t.ForEach.Batch > 1 })
	check, err := shell.ReplaceMarks(goals.Check, taskgraph.ItemMark, isBatched)
	if err != nil {
		return goals, fmt.Errorf("--check: %w", err)
	} else if !shell.ReadsItems(check) {
		return goals, nil
	}
	for _, t := range fanOuts {
		if t.NeedsAgent() && t.AccessOrDefault() == taskgraph.EditAccess {
			t.Check = cmp.Or(t.Check, check)
		}
	}
	goals.Check = ""
	return goals, nil
}

// noteStrayMark tells of the first {item} that has no items. It is no error, since the text may be meant as it is.
func (a *App) noteStrayMark(g *taskgraph.Graph) {
	i := slices.IndexFunc(g.Tasks, func(t taskgraph.Task) bool { return t.ForEach == nil && t.Run == "" && compiler.HasStrayMark(t.Text) })
	if i >= 0 {
		a.Notify(fmt.Sprintf("task %q has {item} but no items, so its agent gets those very characters; "+
			"to do it for each item, name the items with --each or --each-line, or with for_each in a graph file", g.Tasks[i].ID))
	}
}

// marksInCommands describes each fan-out with {item} in a command, where nothing replaces it.
func marksInCommands(g *taskgraph.Graph) (misplaced []string) {
	for _, t := range fanOutsOf(g) {
		if shell.CountMarks(t.Run+"\n"+t.Check, taskgraph.ItemMark) > 0 {
			misplaced = append(misplaced, fmt.Sprintf(`task %q has {item} in a command, where it stays as it is; a command gets its items as "$@"`, t.ID))
		}
	}
	return misplaced
}
