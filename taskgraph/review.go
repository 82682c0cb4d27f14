package taskgraph

// Role is the part that a node plays in a reviewed task.
type Role uint8

// A reviewed task lowers to five nodes in a row, one for each role after Unreviewed.
const (
	Unreviewed Role = iota
	Draft
	FirstReview
	// Revision and SecondReview run only if the first review does not pass.
	Revision
	SecondReview
	// Acceptance has the task's own id. It takes the draft that passed as its result, and lands it.
	Acceptance
)

// Reviews reports whether the role is a reviewer's.
func (r Role) Reviews() bool { return r == FirstReview || r == SecondReview }

// Peer returns the node that plays another role in the same task as node i.
func (p *Plan) Peer(i int, role Role) int { return i + int(role) - int(p.Nodes[i].Role) }

// Peers returns all the nodes of the task that node i is, or node i alone if it is only a part of one.
func (p *Plan) Peers(i int) []int {
	if p.Nodes[i].Role != Acceptance {
		return []int{i}
	}
	return []int{p.Peer(i, Draft), p.Peer(i, FirstReview), p.Peer(i, Revision), p.Peer(i, SecondReview), i}
}

// IsOwnTask reports whether the node holds a task's result, and is not just a step towards it.
func (n *Node) IsOwnTask() bool { return n.Role == Unreviewed || n.Role == Acceptance }

// NeedsAgent reports whether a runner does the node's work.
func (n *Node) NeedsAgent() bool { return n.Task.NeedsAgent() && n.Role != Acceptance }

// lowerReviews comes after repairs are lowered, so that a recheck waits for a repair to be accepted.
func lowerReviews(nodes []Node, taken map[string]int) []Node {
	last, count := make([]int, len(nodes)), 0
	for i := range nodes {
		if nodes[i].Review != "" && !nodes[i].Done {
			count += int(Acceptance - Draft)
		}
		last[i], count = count, count+1
	}
	if count == len(nodes) {
		return nodes
	}
	lowered := make([]Node, 0, count)
	for i, node := range nodes {
		for _, links := range [][]int{node.Deps, node.Checks} {
			for n, other := range links {
				links[n] = last[other]
			}
		}
		for _, link := range []*int{&node.Recheck, &node.RecheckOf} {
			if *link != None {
				*link = last[*link]
			}
		}
		if last[i] == len(lowered) {
			lowered = append(lowered, node)
			continue
		}
		for role := Draft; role <= Acceptance; role++ {
			lowered = append(lowered, node.playing(role, len(lowered)-1, taken))
		}
	}
	return lowered
}

func (n *Node) playing(role Role, previous int, taken map[string]int) Node {
	node := *n
	if node.Role = role; role != Draft {
		node.Deps, node.Checks, node.DependsOn, node.Why, node.Repairs = []int{previous}, nil, nil, nil, nil
	}
	if role != Acceptance {
		node.ID = unusedID(n.ID+[...]string{Draft: ".draft", FirstReview: ".review", Revision: ".revise", SecondReview: ".review2"}[role], taken)
		node.Review = ""
	}
	if role.Reviews() {
		node.Type, node.Runner, node.Locks = Analyze, n.Review, nil
	}
	if role.Reviews() || role == Acceptance {
		node.Check, node.Approval = "", false
	}
	return node
}
