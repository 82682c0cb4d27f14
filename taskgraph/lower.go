package taskgraph

import (
	"maps"
	"slices"
	"strings"
)

// lowering turns `repairs` and `review` into plain forward nodes. This file is the only one that knows what they mean.
//
// A repaired check becomes check, repair, recheck, and whatever needed the check or its repair waits for the recheck.
// A reviewed task becomes a group of five: draft, review, revision, second review, and the task itself.
type lowering struct {
	tasks []Task
	index map[string]int
	nodes []Node

	// groups and checksOf are by task. repairsOf and recheckOf are by the task that is repaired.
	groups    []Group
	checksOf  [][]int
	repairsOf map[int][]int
	recheckOf map[int]int
	// hasOwnWhy marks the tasks whose node no longer shares its Why with the graph.
	hasOwnWhy map[int]bool
}

const stepsOfReview = 5

func lower(g *Graph, index map[string]int) []Node {
	l := &lowering{tasks: g.Tasks, index: index, repairsOf: map[int][]int{}, recheckOf: map[int]int{}, hasOwnWhy: map[int]bool{}}
	l.findRepairs()
	l.nodes = make([]Node, l.place())
	for i, deps := range edgesOf(g, index) {
		l.lowerTask(i, deps)
	}
	for check := range l.recheckOf {
		l.addRecheck(check)
	}
	for i := range l.nodes {
		if node := &l.nodes[i]; node.Task.NeedsAgent() {
			node.Access = node.AccessOrDefault()
		}
	}
	return l.nodes
}

func (l *lowering) findRepairs() {
	l.checksOf = make([][]int, len(l.tasks))
	for i := range l.tasks {
		for _, id := range l.tasks[i].Repairs {
			l.checksOf[i] = append(l.checksOf[i], l.index[id])
		}
		l.checksOf[i] = sortedSet(l.checksOf[i])
		for _, check := range l.checksOf[i] {
			l.repairsOf[check] = append(l.repairsOf[check], i)
		}
	}
}

// place numbers the nodes, and returns how many there are. A recheck follows the last repair of its check.
func (l *lowering) place() (count int) {
	l.groups = make([]Group, len(l.tasks))
	for i := range l.tasks {
		size := 1
		if l.tasks[i].Review != "" && !l.tasks[i].Done {
			size = stepsOfReview
		}
		l.groups[i] = Group{count, count + size - 1}
		count += size
		for _, check := range l.checksOf[i] {
			if repairs := l.repairsOf[check]; repairs[len(repairs)-1] == i {
				l.recheckOf[check] = count
				count++
			}
		}
	}
	return count
}

// resultsOf returns the nodes that hold the results of some tasks.
func (l *lowering) resultsOf(tasks []int) []int {
	nodes := make([]int, len(tasks))
	for n, task := range tasks {
		nodes[n] = l.groups[task].Last
	}
	return nodes
}

func (l *lowering) lowerTask(i int, deps []int) {
	group := l.groups[i]
	node := Node{Task: l.tasks[i], Group: group, Flow: plain}
	for _, dep := range deps {
		l.addEdge(&node, i, dep)
	}
	node.Deps = sortedSet(node.Deps)
	if checks := l.checksOf[i]; len(checks) > 0 {
		var ids []string
		for _, check := range checks {
			ids = append(ids, l.tasks[check].ID)
		}
		node.Flow = new(*plain)
		node.When = []Condition{{l.resultsOf(checks), Failed, "nothing to repair: " + strings.Join(ids, ", ") + " passed"}}
		node.Remark = "only if " + strings.Join(ids, " or ") + " fails"
	}
	if group.First == group.Last {
		l.nodes[group.First] = node
	} else {
		l.addReviewed(node)
	}
}

// addEdge makes the node of task i wait for the task dep, or for the outcome of repairing it.
func (l *lowering) addEdge(node *Node, i, dep int) {
	isOwnCheck := func(check int) bool {
		_, found := slices.BinarySearch(l.checksOf[i], check)
		return found
	}
	_, isRepaired := l.recheckOf[dep]
	isOthersRepair := len(l.checksOf[dep]) > 0 && !slices.ContainsFunc(l.checksOf[dep], isOwnCheck)
	switch {
	case isOwnCheck(dep):
		node.Deps = append(node.Deps, l.groups[dep].Last)
		l.explain(node, i, l.tasks[dep].ID, "runs only if "+l.tasks[dep].ID+" fails")
	case isRepaired:
		l.awaitRecheck(node, i, dep)
	case isOthersRepair:
		for _, check := range l.checksOf[dep] {
			l.awaitRecheck(node, i, check)
		}
	default:
		node.Deps = append(node.Deps, l.groups[dep].Last)
	}
}

func (l *lowering) awaitRecheck(node *Node, i, check int) {
	node.Deps = append(node.Deps, l.recheckOf[check])
	l.explain(node, i, l.stepID(l.tasks[check].ID, ".recheck"), "waits for the outcome of repairing "+l.tasks[check].ID)
}

// explain gives the node of task i a reason for an edge, and leaves the graph's own as they are.
func (l *lowering) explain(node *Node, i int, dep, why string) {
	if !l.hasOwnWhy[i] {
		l.hasOwnWhy[i], node.Why = true, map[string]string{}
		maps.Copy(node.Why, l.tasks[i].Why)
	}
	node.Why[dep] = why
}

func (l *lowering) addRecheck(check int) {
	at, checkNode := l.recheckOf[check], &l.nodes[l.groups[check].Last]
	checkNode.Flow = new(*checkNode.Flow)
	checkNode.ReplacedBy = at

	node := Node{Task: withoutEdges(l.tasks[check]), Group: Group{at, at}, Deps: l.resultsOf(l.repairsOf[check]), Flow: new(*plain)}
	node.ID, node.Replaces = l.stepID(node.ID, ".recheck"), l.groups[check].Last
	node.When = []Condition{{node.Deps, Completed, "no repair ran"}}
	for _, repair := range l.repairsOf[check] {
		node.Why[l.tasks[repair].ID] = "checks once more if the repair ran"
	}
	l.nodes[at] = node
}

// addReviewed takes the node that the task would be without a review.
func (l *lowering) addReviewed(draft Node) {
	task, first := withoutEdges(draft.Task), draft.Group.First
	review, revision, secondReview, result := first+1, first+2, first+3, first+4
	hasDraft := Condition{[]int{first}, Completed, "there is no draft"}
	isObjectedTo := Condition{[]int{review}, Objected, "the first review passed"}
	const ifObjected = "only if the review fails"

	draft.ID, draft.Review, draft.Flow = l.stepID(task.ID, ".draft"), "", new(*draft.Flow)
	draft.Label = "draft"
	l.nodes[first] = draft

	reviser := task
	reviser.Review = ""
	reviewer := reviser
	reviewer.Type, reviewer.Access, reviewer.Runner = Analyze, ReadAccess, task.Review
	reviewer.Locks, reviewer.Check, reviewer.Approval = nil, "", false
	task.Check, task.Approval = "", false

	add := func(at int, step Task, suffix, why string, flow Flow) {
		if suffix != "" {
			step.ID = l.stepID(task.ID, suffix)
		}
		step.Why = map[string]string{l.nodes[at-1].ID: why}
		flow.ReplacedBy, flow.Replaces = None, None
		l.nodes[at] = Node{Task: step, Deps: []int{at - 1}, Group: draft.Group, Flow: &flow}
	}
	add(review, reviewer, ".review", "reviews the draft", Flow{
		When: []Condition{hasDraft}, Duty: Judge, On: []int{first}, Advice: None, Label: "review",
	})
	add(revision, reviser, ".revise", "runs only if the review fails", Flow{
		When: []Condition{hasDraft, isObjectedTo}, On: []int{first}, Advice: review, Label: "revise", Remark: ifObjected,
	})
	add(secondReview, reviewer, ".review2", "reviews the revision, if there is one", Flow{
		When: []Condition{hasDraft, isObjectedTo}, Duty: Judge, On: []int{first, revision}, Advice: None, Label: "review again", Remark: ifObjected,
	})
	add(result, task, "", "takes the draft that passed; if none did, a person decides", Flow{
		When: []Condition{hasDraft}, Duty: Adopt, On: []int{first, revision}, Advice: secondReview,
		AskIf: Condition{[]int{secondReview}, Objected, "did not pass its second review"},
		Conclusions: []Condition{
			{[]int{secondReview}, Objected, "accepted by a person with open issues"},
			{[]int{review}, Objected, "passed after revision"},
			{[]int{review}, Completed, "passed"},
		},
	})
}

func withoutEdges(t Task) Task {
	t.DependsOn, t.Guessed, t.Repairs, t.Why = nil, nil, nil, map[string]string{}
	return t
}

// stepID returns an id that no task of the graph has.
func (l *lowering) stepID(task, suffix string) string {
	for id := task + suffix; ; id += "_" {
		if _, isTaken := l.index[id]; !isTaken {
			return id
		}
	}
}
