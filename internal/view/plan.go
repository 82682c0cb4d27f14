package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/taskgraph"
)

// mostListed is how many tasks a plan or a summary shows before it abridges.
const mostListed = 40

func idWidth(plan *taskgraph.Plan) int {
	const widest = 24
	columns := 0
	for i := range plan.Nodes {
		columns = max(columns, displayWidth(addressOf(&plan.Nodes[i].Task)))
	}
	return min(columns, widest)
}

// PlanLines is the short form of a plan that a run opens with.
// Unless it hasAllItems, the items of a fan-out only show how they will be run.
func PlanLines(s *executor.AssignedPlan, hasAllItems bool) string {
	var text strings.Builder
	plan, shown, columns := foldPlan(s.Plan), 0, idWidth(s.Plan)
	for stage, nodes := range plan.Stages {
		for n, i := range slices.DeleteFunc(slices.Clone(nodes), func(i int) bool { return plan.Nodes[i].Done || !hasLine(&plan.Nodes[i]) || plan.Nodes[i].IsSpare }) {
			shown++
			if shown > mostListed {
				text.WriteString("  … and more; detoks inspect shows them all\n")
				return text.String()
			}
			node, margin := &plan.Nodes[i], ""
			if n == 0 {
				margin = fmt.Sprint("stage ", stage)
			}
			example := exampleOf(s.Plan, i)
			how := runsWith(s, example)
			if node.Run != "" && node.Text != "" {
				how = "$ " + oneLine(node.Run, 60)
			}
			if f := plan.FanOutAt(i); f != nil {
				how += "; " + forEach(s.Plan, f, hasAllItems)
			}
			if s.Assignments[example].Gate != "" {
				how += "; needs approval"
			}
			if len(plan.Nodes[example].Repairs) > 0 && example != i {
				how += "; only for items whose check fails"
			} else if node.Remark != "" {
				how += "; " + node.Remark
			}
			before, after := fmt.Sprintf("  %-8s %s  %-8s  ", margin, pad(Visible(node.ID), columns), node.Type), "  ["+Visible(how)+"]"
			text.WriteString(before + label(node, roomBeside(before+after)) + after + "\n")
		}
	}
	return text.String()
}
