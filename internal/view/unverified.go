package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// This file says what a run's checks do not show.

// doubts is for the user, and may name their files.
func doubts(run *state.Run) (all []string) {
	if run.Unverified != "" {
		all = append(all, "some changes were made in parallel, and "+oneLine(run.Unverified, 200))
	}
	if seen := run.Uncommitted(); seen.Count > 0 {
		names := Visible(strings.Join(seen.First, ", "))
		if more := seen.Count - len(seen.First); more > 0 {
			names += fmt.Sprintf(" and %d more", more)
		}
		lack := "branch " + Visible(run.Settings.Branch) + " does not have"
		if executor.IsPerItem(run.Settings.Branch) {
			lack = "an item's branch has only if it builds on them"
		}
		all = append(all, fmt.Sprintf("the tasks ran with your uncommitted changes to %s, which %s", names, lack))
	}
	return all
}

// unverified is published, so it only counts the user's files.
func (r pullRequest) unverified() (entries []string) {
	plan := r.run.Plan
	isChecked, lastCheck := make([]bool, len(plan.Nodes)), 0
	for _, i := range slices.Backward(plan.Order) {
		// An item's check is about that item alone.
		isCheck := r.isPassedCheck(i) || r.ownCheck(i) != "" && !plan.Nodes[i].IsItem()
		if isCheck {
			lastCheck = max(lastCheck, r.run.Tasks[i].LastAttempt())
		}
		for _, dep := range plan.Nodes[i].Deps {
			isChecked[dep] = isChecked[dep] || isChecked[i] || isCheck
		}
	}
	// A task that has left the plan has no edge to a check.
	isUnchecked := func(dropped state.Landed) bool { return !dropped.HadCheck && lastCheck <= dropped.After }
	var unchecked []string
	for i := range plan.Nodes {
		landed := r.run.Landed(i)
		hasUnchecked := len(landed) > 0 && !isChecked[i] && r.ownCheck(i) == "" && !r.isPassedCheck(i)
		if hasUnchecked && (!plan.Nodes[i].Join || slices.ContainsFunc(landed, isUnchecked)) {
			unchecked = append(unchecked, plan.Nodes[shownAs(plan, i)].ID)
		}
	}
	for _, dropped := range r.run.Dropped {
		if isUnchecked(dropped) {
			unchecked = append(unchecked, dropped.Task.ID)
		}
	}
	if len(unchecked) > 0 {
		entries = append(entries, "- No check has passed on changes of "+r.codes(taskgraph.Distinct(unchecked), mostNamed)+".\n")
	}
	isUncheckedTogether := func(i int) bool {
		return !isChecked[i] && slices.ContainsFunc(r.run.Landed(i), func(l state.Landed) bool { return l.Combined })
	}
	hasDroppedOne := slices.ContainsFunc(r.run.Dropped, func(l state.Landed) bool { return l.Combined && lastCheck <= l.After })
	if r.run.Unverified != "" {
		entries = append(entries, "- Some changes were made in parallel, and "+r.prose(r.run.Unverified)+".\n")
	} else if hasDroppedOne || slices.ContainsFunc(plan.Order, isUncheckedTogether) {
		entries = append(entries, "- Some changes were made in parallel, and no check has passed on them together.\n")
	}
	if files := r.run.Uncommitted().Count; files > 0 {
		lack := "the branch does not have"
		if executor.IsPerItem(r.run.Settings.Branch) {
			lack = "an item's branch may not have"
		}
		entry := fmt.Sprintf("- The tasks and their checks ran with uncommitted changes to %s, which %s.\n", count(files, "file"), lack)
		entries = slices.Insert(entries, 0, entry)
	}
	return entries
}
