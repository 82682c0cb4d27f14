package executor

import (
	"context"
	"strings"
)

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
