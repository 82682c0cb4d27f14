package taskgraph

import (
	"fmt"
	"slices"
)

// Plan is a valid graph lowered to plain forward nodes, with what a scheduler
// needs worked out. Nodes refer to each other by index.
type Plan struct {
	Graph *Graph
	// Nodes is in task order; a recheck follows the last repair of its check.
	Nodes []Node
	// Order has every dependency before its dependents.
	Order  []int
	Stages [][]int

	index map[string]int
}

// None is the index of no node.
const None = -1

// Node is a task in a Plan. Deps, not Task.DependsOn, is what it waits for.
type Node struct {
	Task
	Deps, Dependents []int
	// Checks, on a repair, are the nodes whose failure makes it run.
	Checks []int
	// Recheck, on a repaired check, is the node that has the last word on it.
	Recheck int
	// RecheckOf, on that node, points back. It runs only if a repair ran.
	RecheckOf int
	Role      Role
	Stage     int
	// Chain counts the tasks on the longest path that starts here.
	Chain int
}

// NewPlan validates and lowers a graph.
func NewPlan(g *Graph) (*Plan, error) {
	if err := (DAGValidator{}).Validate(g).Err(); err != nil {
		return nil, err
	}
	index := indexOf(g)
	p := &Plan{Graph: g, Nodes: lowerReviews(lower(g, index), index)}
	deps := edgesOfNodes(p.Nodes)
	p.Order, _ = deps.order()
	p.Stages = deps.stages(p.Order)
	for stage, members := range p.Stages {
		for _, i := range members {
			p.Nodes[i].Stage = stage
		}
	}
	p.index = make(map[string]int, len(p.Nodes))
	for i := range p.Nodes {
		p.index[p.Nodes[i].ID] = i
		for _, dep := range deps[i] {
			p.Nodes[dep].Dependents = append(p.Nodes[dep].Dependents, i)
		}
	}
	for _, i := range slices.Backward(p.Order) {
		node := &p.Nodes[i]
		for _, next := range node.Dependents {
			node.Chain = max(node.Chain, p.Nodes[next].Chain)
		}
		if !node.Join && !node.Done {
			node.Chain++
		}
	}
	return p, nil
}

// Index finds a node by id.
func (p *Plan) Index(id string) (int, bool) {
	i, found := p.index[id]
	return i, found
}

// Find is Index for an id that a person typed.
func (p *Plan) Find(id string) (int, error) {
	if i, found := p.index[id]; found {
		return i, nil
	}
	return 0, fmt.Errorf("there is no task %q%s", id, Suggest(id, p.IDs(p.Order)))
}

// IDs returns the ids of the given nodes.
func (p *Plan) IDs(nodes []int) []string {
	ids := make([]string, len(nodes))
	for n, i := range nodes {
		ids[n] = p.Nodes[i].ID
	}
	return ids
}

// CriticalPath returns a longest chain of tasks, which no -j can shorten.
func (p *Plan) CriticalPath() []int {
	if len(p.Stages) == 0 {
		return nil
	}
	var path []int
	for candidates := p.Stages[0]; len(candidates) > 0; {
		next := slices.MaxFunc(candidates, func(a, b int) int { return p.Nodes[a].Chain - p.Nodes[b].Chain })
		if node := &p.Nodes[next]; !node.Join && !node.Done {
			path = append(path, next)
		}
		candidates = p.Nodes[next].Dependents
	}
	return path
}

// Reason says why node i waits for its dependency dep.
func (p *Plan) Reason(i, dep int) string {
	node, needed := &p.Nodes[i], &p.Nodes[dep]
	switch {
	case node.Role > Draft:
		return [...]string{FirstReview: "reviews the draft", Revision: "runs only if the review fails", SecondReview: "reviews the revision, if there is one", Acceptance: "takes the draft that passed; if none did, a person decides"}[node.Role]
	case node.RecheckOf != None:
		return "checks once more if the repair ran"
	case slices.Contains(node.Checks, dep):
		return "runs only if " + needed.ID + " fails"
	case needed.RecheckOf != None:
		return "waits for the outcome of repairing " + p.Nodes[needed.RecheckOf].ID
	case node.Why[needed.ID] != "":
		return node.Why[needed.ID]
	}
	return "declared in depends_on"
}

func edgesOfNodes(nodes []Node) edges {
	deps := make(edges, len(nodes))
	for i := range nodes {
		deps[i] = nodes[i].Deps
	}
	return deps
}
