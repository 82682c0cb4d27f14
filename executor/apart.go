package executor

import (
	"context"
	"slices"
	"strings"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// This file keeps the items of a fan-out apart, where each has a branch of its own.

// IsPerItem reports whether the name of a run's branch stands for one branch for each item.
func IsPerItem(branch string) bool { return strings.Contains(branch, taskgraph.ItemMark) }

// isApartFrom reports whether node other works on an item's branch that node i is not on.
func isApartFrom(run *state.Run, i, other int) bool {
	nodes := run.Plan.Nodes
	return IsPerItem(run.Settings.Branch) && nodes[other].IsItem() && !slices.Equal(nodes[i].Items, nodes[other].Items)
}

// sharesTree reports whether node i has the same working directory as any of the others.
// A task outside the fan-out shares with every item, since theirs are cloned from its own.
func (s *Scheduler) sharesTree(i int, others []int) bool {
	return slices.ContainsFunc(others, func(other int) bool {
		a, b := &s.plan.Nodes[i], &s.plan.Nodes[other]
		areApart := s.policy.KeepsItemsApart && a.IsItem() && b.IsItem() && !slices.Equal(a.Items, b.Items)
		return !areApart
	})
}

// landApart lands the changes of each item by themselves, since they go to different branches.
func (w *Worker) landApart(ctx context.Context, batch Batch) []Ending {
	var keys []string
	places := map[string][]int{}
	for n, p := range batch.Proposals {
		key := strings.Join(batch.Plan.Nodes[p.Node].Items, "\n")
		if places[key] == nil {
			keys = append(keys, key)
		}
		places[key] = append(places[key], n)
	}
	endings := make([]Ending, len(batch.Proposals))
	for _, key := range keys {
		own := batch
		own.Proposals = nil
		for _, n := range places[key] {
			own.Proposals = append(own.Proposals, batch.Proposals[n])
		}
		ended, _ := w.landTogether(ctx, own)
		for at, n := range places[key] {
			endings[n] = ended[at]
		}
	}
	return endings
}
