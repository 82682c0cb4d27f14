package taskgraph

import (
	"cmp"
	"errors"
	"slices"

	"gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/iterator"
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"
)

// DependencyResolver puts tasks in an order in which they can run.
type DependencyResolver struct{}

// Resolve returns the tasks with every dependency before its dependents. The
// order is stable: a graph that is already in order keeps it, and otherwise a
// dependency moves up to just before the first task that needs it.
func (DependencyResolver) Resolve(g *Graph) ([]Task, error) {
	valid, problems := validate(g)
	if err := problems.Err(); err != nil {
		return nil, err
	}
	order, _ := valid.deps.order()
	tasks := make([]Task, len(order))
	for n, i := range order {
		tasks[n] = g.Tasks[i]
	}
	return tasks, nil
}

// linkedGraph is a graph whose ids have been looked up.
type linkedGraph struct {
	graph *Graph
	index map[string]int
	deps  edges
}

func link(g *Graph) linkedGraph {
	index := indexOf(g)
	return linkedGraph{g, index, edgesOf(g, index)}
}

// indexOf maps each id to the first task that has it.
func indexOf(g *Graph) map[string]int {
	index := make(map[string]int, len(g.Tasks))
	for i := len(g.Tasks) - 1; i >= 0; i-- {
		index[g.Tasks[i].ID] = i
	}
	return index
}

// edges lists what each task needs, by index and in ascending order. It is a
// gonum graph as it stands, which spares a copy into maps.
type edges [][]int

// edgesOf leaves out self-edges and unknown ids, which have their own diagnostics.
func edgesOf(g *Graph, index map[string]int) edges {
	deps := make(edges, len(g.Tasks))
	for i := range g.Tasks {
		needs := g.Tasks[i].needs()
		deps[i] = make([]int, 0, len(needs))
		for _, id := range needs {
			if dep, known := index[id]; known && id != g.Tasks[i].ID {
				deps[i] = append(deps[i], dep)
			}
		}
		deps[i] = sortedSet(deps[i])
	}
	return deps
}

func sortedSet(indexes []int) []int {
	slices.Sort(indexes)
	return slices.Compact(indexes)
}

// order sorts dependencies first. Tasks on a cycle are left out of the order
// and returned as knots, the strongly connected components.
func (e edges) order() (order []int, knots [][]int) {
	if e.isInOrder() {
		order = make([]int, len(e))
		for i := range order {
			order[i] = i
		}
		return order, nil
	}
	// Edges point at dependencies, so the last task sorts first and the result is read backwards.
	sorted, err := topo.SortStabilized(e, func(nodes []graph.Node) {
		slices.SortFunc(nodes, func(a, b graph.Node) int { return cmp.Compare(b.ID(), a.ID()) })
	})
	for _, node := range slices.Backward(sorted) {
		if node != nil {
			order = append(order, int(node.ID()))
		}
	}
	components, _ := errors.AsType[topo.Unorderable](err)
	for _, component := range components {
		knot := make([]int, len(component))
		for n, node := range component {
			knot[n] = int(node.ID())
		}
		knots = append(knots, sortedSet(knot))
	}
	return order, knots
}

// isInOrder is true of most graphs as they are written.
func (e edges) isInOrder() bool {
	for i, deps := range e {
		if len(deps) > 0 && deps[len(deps)-1] >= i {
			return false
		}
	}
	return true
}

// cycleThrough returns a shortest cycle from a knot's first task back to it.
func (e edges) cycleThrough(knot []int) []int {
	start := knot[0]
	cameFrom := map[int]int{}
	for queue := []int{start}; ; queue = queue[1:] {
		for _, dep := range e[queue[0]] {
			if dep == start {
				path := []int{start}
				for at := queue[0]; at != start; at = cameFrom[at] {
					path = append(path, at)
				}
				path = append(path, start)
				slices.Reverse(path)
				return path
			}
			_, inKnot := slices.BinarySearch(knot, dep)
			if _, seen := cameFrom[dep]; inKnot && !seen {
				cameFrom[dep] = queue[0]
				queue = append(queue, dep)
			}
		}
	}
}

func (e edges) Node(id int64) graph.Node { return simple.Node(id) }

func (e edges) Nodes() graph.Nodes {
	return iterator.NewImplicitNodes(0, len(e), func(id int) graph.Node { return simple.Node(id) })
}

func (e edges) From(id int64) graph.Nodes {
	nodes := make([]graph.Node, len(e[id]))
	for n, dep := range e[id] {
		nodes[n] = simple.Node(dep)
	}
	return iterator.NewOrderedNodes(nodes)
}

func (e edges) To(id int64) graph.Nodes {
	var nodes []graph.Node
	for from := range int64(len(e)) {
		if e.HasEdgeFromTo(from, id) {
			nodes = append(nodes, simple.Node(from))
		}
	}
	return iterator.NewOrderedNodes(nodes)
}

func (e edges) HasEdgeFromTo(from, to int64) bool {
	_, found := slices.BinarySearch(e[from], int(to))
	return found
}

func (e edges) HasEdgeBetween(a, b int64) bool { return e.HasEdgeFromTo(a, b) || e.HasEdgeFromTo(b, a) }

func (e edges) Edge(from, to int64) graph.Edge {
	if !e.HasEdgeFromTo(from, to) {
		return nil
	}
	return simple.Edge{F: simple.Node(from), T: simple.Node(to)}
}
