package taskgraph

import (
	"fmt"
	"slices"
)

// Part selects some of a graph. Its zero value selects everything.
type Part struct {
	// Only names tasks, which run even if they are optional.
	Only []string `json:"only,omitempty"`
	// UntilStage is the last stage to keep.
	UntilStage *int `json:"until_stage,omitempty"`
}

// Of returns the selected tasks with all that they need. A check keeps its repairs, so that it ends as it would in the whole graph.
func (part Part) Of(g *Graph) (*Graph, error) {
	if len(part.Only) == 0 && part.UntilStage == nil {
		return g, nil
	}
	plan, err := NewPlan(g)
	if err != nil {
		return nil, err
	}
	queue := slices.Clone(plan.Order)
	if len(part.Only) > 0 {
		queue = nil
	}
	for _, id := range part.Only {
		i, err := plan.Find(id)
		if err != nil {
			return nil, fmt.Errorf("--only: %w", err)
		}
		queue = append(queue, i)
	}
	kept := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		node := &plan.Nodes[queue[0]]
		if _, seen := kept[node.ID]; !seen {
			kept[node.ID] = part.UntilStage == nil || node.Stage <= *part.UntilStage
			queue = append(queue, node.Deps...)
			if node.IsFinder() {
				queue = append(queue, plan.FanOutOf(queue[0]).Node)
			}
			if node.ReplacedBy != None {
				queue = append(queue, node.ReplacedBy)
			}
		}
	}
	selected := &Graph{Request: g.Request, Notes: g.Notes}
	for _, task := range g.Tasks {
		if kept[task.ID] {
			task.Optional = task.Optional && !slices.Contains(part.Only, task.ID)
			selected.Tasks = append(selected.Tasks, task)
		}
	}
	return selected, nil
}
