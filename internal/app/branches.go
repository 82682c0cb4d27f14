package app

import (
	"fmt"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// following returns adjust for a run that continues another. If that one worked on a branch, so does this one:
// on the same, or on one that the command line names, which then starts from it.
func (a *App) following(earlier *state.Run, adjust func(*state.Settings)) (func(*state.Settings), error) {
	branch, err := a.branchToFollow(earlier)
	return func(how *state.Settings) {
		how.Continues, how.Branch = earlier.ID, branch
		if adjust != nil {
			adjust(how)
		}
		if how.InPlace {
			how.Branch = ""
		}
		hasOneStart := !executor.IsPerItem(branch) || executor.IsPerItem(how.Branch)
		if how.Branch != "" && how.Branch != branch && hasOneStart {
			how.BranchFrom = branch
		}
	}, err
}

// branchToFollow is empty if the work of a run is to be found in the working directory.
func (a *App) branchToFollow(run *state.Run) (string, error) {
	branch := run.Settings.Branch
	if branch == "" || executor.IsPerItem(branch) {
		return branch, nil
	}
	repository, err := a.repository()
	if repository == nil {
		return "", err
	}
	exists, isHere, err := repository.BranchState(branch)
	if err == nil && !exists {
		a.Notify(fmt.Sprintf("branch %s of run %s is gone, so this run starts from the working directory", branch, run.ID))
	}
	if !exists || isHere {
		return "", err
	}
	return branch, err
}

// checkItemBranches refuses a plan that cannot give each item a branch, if its settings ask for that.
func checkItemBranches(plan *taskgraph.Plan, how state.Settings) error {
	if !executor.IsPerItem(how.Branch) {
		return nil
	}
	purpose := fmt.Sprintf("the branch name %s gives each item of a fan-out its own branch", how.Branch)
	if len(plan.FanOuts) == 0 {
		return fmt.Errorf("%s, and this run has no fan-out; add --each, --each-line or for_each, or name one branch with --branch", purpose)
	}
	followsEdits := make([]bool, len(plan.Nodes))
	for _, i := range plan.Order {
		node, fanOut := &plan.Nodes[i], plan.FanOutAt(i)
		followsEdits[i] = fanOut != nil && fanOut.Task.NeedsAgent() && fanOut.Task.AccessOrDefault() == taskgraph.EditAccess
		for _, dep := range node.Deps {
			followsEdits[i] = followsEdits[i] || followsEdits[dep]
		}
		isSwitchedOff := node.Done || node.Optional && !how.Optional
		switch id := plan.Nodes[node.Group.Last].ID; {
		case plan.FanOutOf(i) != nil || node.Join || isSwitchedOff:
		case node.NeedsAgent() && node.Access == taskgraph.EditAccess:
			return fmt.Errorf(`%s, so the edits of %s, which is outside the fan-out, would be on no branch; run it by itself first, or give it "access: read" if it only reads`, purpose, id)
		case node.Type == taskgraph.Validate && followsEdits[i]:
			return fmt.Errorf(`%s, so %s, which is outside the fan-out, would check none of their changes; use --check, or give it for_each: {with: ...}`, purpose, id)
		}
	}
	return nil
}
