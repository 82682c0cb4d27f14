package taskgraph

import (
	"cmp"
	"fmt"
	"slices"
)

// Plan is a valid graph lowered to plain forward nodes, with what a scheduler
// needs worked out. Nodes refer to each other by index.
type Plan struct {
	Graph *Graph
	// Nodes is in task order.
	Nodes []Node
	// Order has every dependency before its dependents.
	Order  []int
	Stages [][]int
	// FanOuts is in task order.
	FanOuts []FanOut

	index, fanOutIndex map[string]int
}

// NewPlan validates and lowers a graph.
func NewPlan(g *Graph) (*Plan, error) {
	valid, problems := validate(g)
	if err := problems.Err(); err != nil {
		return nil, err
	}
	p := &Plan{Graph: g, Nodes: lower(valid), index: valid.index}
	if hasNewNodes := len(p.Nodes) > len(g.Tasks); hasNewNodes {
		p.index = make(map[string]int, len(p.Nodes))
		for i := range p.Nodes {
			p.index[p.Nodes[i].ID] = i
		}
	}
	deps := edgesOfNodes(p.Nodes)
	p.Order, _ = deps.order()
	p.Stages = deps.stages(p.Order)
	for stage, members := range p.Stages {
		for _, i := range members {
			p.Nodes[i].Stage = stage
		}
	}
	for i := range p.Nodes {
		for _, dep := range deps[i] {
			p.Nodes[dep].Dependents = append(p.Nodes[dep].Dependents, i)
		}
	}
	for _, i := range slices.Backward(p.Order) {
		node := &p.Nodes[i]
		for _, next := range node.Dependents {
			node.Chain = max(node.Chain, p.Nodes[next].Chain)
		}
		if node.isWork() {
			node.Chain++
		}
		node.Rank = node.Chain
	}
	p.findFanOuts()
	return p, nil
}

func (n *Node) isWork() bool { return !n.Join && !n.Done }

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
		if node := &p.Nodes[next]; node.isWork() {
			path = append(path, next)
		}
		candidates = p.Nodes[next].Dependents
	}
	return path
}

// Reason says why node i waits for its dependency dep.
func (p *Plan) Reason(i, dep int) string {
	return cmp.Or(p.Nodes[i].Why[p.Nodes[dep].ID], "declared in depends_on")
}

func edgesOfNodes(nodes []Node) edges {
	deps := make(edges, len(nodes))
	for i := range nodes {
		deps[i] = nodes[i].Deps
	}
	return deps
}
