package taskgraph

import "slices"

// lower turns `repairs` into forward nodes: check, repair, recheck. Whatever
// needed the check or its repair waits for the recheck instead.
func lower(g *Graph, index map[string]int) []Node {
	repairsOf := map[int][]int{}
	checksOf := make([][]int, len(g.Tasks))
	for i := range g.Tasks {
		for _, id := range g.Tasks[i].Repairs {
			checksOf[i] = append(checksOf[i], index[id])
		}
		checksOf[i] = sortedSet(checksOf[i])
		for _, check := range checksOf[i] {
			repairsOf[check] = append(repairsOf[check], i)
		}
	}

	nodes := make([]Node, 0, len(g.Tasks)+len(repairsOf))
	nodeOf, recheckOf := make([]int, len(g.Tasks)), map[int]int{}
	for i := range g.Tasks {
		nodeOf[i] = len(nodes)
		nodes = append(nodes, Node{Task: g.Tasks[i], Recheck: None, RecheckOf: None})
		for _, check := range checksOf[i] {
			if repairs := repairsOf[check]; repairs[len(repairs)-1] == i {
				recheckOf[check] = len(nodes)
				nodes = append(nodes, Node{Task: recheckTask(g.Tasks[check], index), Recheck: None})
			}
		}
	}
	for check, recheck := range recheckOf {
		nodes[nodeOf[check]].Recheck, nodes[recheck].RecheckOf = recheck, nodeOf[check]
		for _, repair := range repairsOf[check] {
			nodes[recheck].Deps = append(nodes[recheck].Deps, nodeOf[repair])
		}
	}

	for i, deps := range edgesOf(g, index) {
		node := &nodes[nodeOf[i]]
		repairs := func(check int) bool {
			_, found := slices.BinarySearch(checksOf[i], check)
			return found
		}
		for _, dep := range deps {
			switch recheck, repaired := recheckOf[dep]; {
			case repairs(dep):
				node.Checks = append(node.Checks, nodeOf[dep])
				node.Deps = append(node.Deps, nodeOf[dep])
			case repaired:
				node.Deps = append(node.Deps, recheck)
			case len(checksOf[dep]) == 0 || slices.ContainsFunc(checksOf[dep], repairs):
				node.Deps = append(node.Deps, nodeOf[dep])
			default:
				for _, check := range checksOf[dep] {
					node.Deps = append(node.Deps, recheckOf[check])
				}
			}
		}
		node.Deps = sortedSet(node.Deps)
	}
	return nodes
}

func recheckTask(check Task, taken map[string]int) Task {
	check.DependsOn, check.Why, check.Repairs = nil, nil, nil
	check.ID = unusedID(check.ID+".recheck", taken)
	return check
}

func unusedID(id string, taken map[string]int) string {
	for _, clash := taken[id]; clash; _, clash = taken[id] {
		id += "_"
	}
	return id
}
