package taskgraph

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// lowering turns `repairs` and `review` into plain forward nodes. This file is the only one that knows what they mean.
//
// A repaired check becomes check, repair, recheck, with a further repair and recheck for each round after the first.
// Whatever needed the check or its repair waits for the last recheck.
// A reviewed task becomes a group of five: draft, review, revision, second review, and the task itself.
type lowering struct {
	tasks []Task
	index map[string]int
	nodes []Node

	// groups and checksOf are by task. repairsOf and rechecksOf are by the task that is repaired.
	groups     []Group
	checksOf   [][]int
	repairsOf  map[int][]int
	rechecksOf map[int][]int
	// laterGroups holds, by task, those of a repair's rounds after the first.
	laterGroups map[int][]Group
	// hasOwnWhy marks the tasks whose node no longer shares its Why with the graph.
	hasOwnWhy map[int]bool
}

const stepsOfReview = 5

func lower(g linkedGraph) []Node {
	g = withFinders(g)
	l := &lowering{
		tasks: g.graph.Tasks, index: g.index,
		repairsOf: map[int][]int{}, rechecksOf: map[int][]int{}, laterGroups: map[int][]Group{}, hasOwnWhy: map[int]bool{},
	}
	l.findRepairs()
	l.nodes = make([]Node, l.place())
	for i, deps := range g.deps {
		l.lowerTask(i, deps)
		for later := range l.laterGroups[i] {
			l.addLaterRepair(i, later+2, deps)
		}
	}
	for check, rechecks := range l.rechecksOf {
		for n := range rechecks {
			l.addRecheck(check, n+1)
		}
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

// repairsIn returns those repairs of a check that have a round. Rounds count from 1.
func (l *lowering) repairsIn(check, round int) []int {
	return slices.DeleteFunc(slices.Clone(l.repairsOf[check]), func(repair int) bool { return l.tasks[repair].RepairRounds() < round })
}

// place numbers the nodes, and returns how many there are. A recheck follows the last repair of its check.
func (l *lowering) place() (count int) {
	l.groups = make([]Group, len(l.tasks))
	for i := range l.tasks {
		size := 1
		if l.tasks[i].Review != "" && !l.tasks[i].Done {
			size = stepsOfReview
		}
		for round, before := 1, None; count > before; round++ {
			before = count
			if round == 1 {
				l.groups[i], count = Group{count, count + size - 1}, count+size
			} else if round <= l.tasks[i].RepairRounds() {
				l.laterGroups[i], count = append(l.laterGroups[i], Group{count, count + size - 1}), count+size
			}
			for _, check := range l.checksOf[i] {
				if repairs := l.repairsOf[check]; repairs[len(repairs)-1] == i && len(l.repairsIn(check, round)) > 0 {
					l.rechecksOf[check] = append(l.rechecksOf[check], count)
					count++
				}
			}
		}
	}
	return count
}

func (l *lowering) groupIn(task, round int) Group {
	if round == 1 {
		return l.groups[task]
	}
	return l.laterGroups[task][round-2]
}

// checkAfter returns the node that has the result of a check after some rounds.
func (l *lowering) checkAfter(check, rounds int) int {
	if rounds == 0 {
		return l.groups[check].Last
	}
	return l.rechecksOf[check][rounds-1]
}

func (l *lowering) repairID(task, round int) string {
	if round == 1 {
		return l.tasks[task].ID
	}
	return l.stepID(l.tasks[task].ID, fmt.Sprint(".round", round))
}

func (l *lowering) recheckID(check, round int) string {
	if round == 1 {
		return l.stepID(l.tasks[check].ID, ".recheck")
	}
	return l.stepID(l.tasks[check].ID, fmt.Sprint(".recheck", round))
}

func (l *lowering) lowerTask(i int, deps []int) {
	group := l.groups[i]
	node := Node{Task: l.tasks[i], Group: group, Flow: plain}
	node.Deps = slices.Grow(node.Deps, len(deps))
	for _, dep := range deps {
		l.addEdge(&node, i, dep)
	}
	node.Deps = sortedSet(node.Deps)
	if len(l.checksOf[i]) > 0 {
		node.Flow = l.repairFlow(i, 1)
	}
	l.add(node)
}

func (l *lowering) add(node Node) {
	if node.Group.First == node.Group.Last {
		l.nodes[node.Group.First] = node
	} else {
		l.addReviewed(node)
	}
}

func (l *lowering) repairFlow(i, round int) *Flow {
	var ids []string
	var checks []int
	for _, check := range l.checksOf[i] {
		ids, checks = append(ids, l.tasks[check].ID), append(checks, l.checkAfter(check, round-1))
	}
	flow := *plain
	flow.When = []Condition{{checks, Failed, "nothing to repair: " + strings.Join(ids, ", ") + " passed"}}
	flow.Remark, flow.IsSpare = "only if "+strings.Join(ids, " or ")+" fails", round > 1 || l.tasks[l.checksOf[i][0]].Closing
	if rounds := l.tasks[i].RepairRounds(); rounds > 1 {
		flow.Remark += fmt.Sprintf(", up to %d times", rounds)
	}
	return &flow
}

// addLaterRepair takes the task's own dependencies. Of those, only other repairs of its checks run again.
func (l *lowering) addLaterRepair(i, round int, deps []int) {
	node := Node{Task: withoutEdges(l.tasks[i]), Group: l.groupIn(i, round), Flow: l.repairFlow(i, round)}
	node.ID, node.Repairs, node.Deps = l.repairID(i, round), l.tasks[i].Repairs, slices.Clone(node.Failures())
	var earlier []int
	for _, check := range l.checksOf[i] {
		node.Why[l.recheckID(check, round-1)] = "runs only if " + l.tasks[check].ID + " still fails"
		for _, repair := range l.repairsIn(check, round-1) {
			earlier = append(earlier, l.groupIn(repair, round-1).Last)
		}
		for _, repair := range l.repairsIn(check, round) {
			if slices.Contains(deps, repair) {
				node.Deps = append(node.Deps, l.groupIn(repair, round).Last)
			}
		}
	}
	node.Deps = sortedSet(node.Deps)
	node.When = append(node.When, Condition{earlier, Acted, "the last round changed nothing"})
	l.add(node)
}

// addEdge makes the node of task i wait for the task dep, or for the outcome of repairing it.
func (l *lowering) addEdge(node *Node, i, dep int) {
	isOwnCheck := func(check int) bool {
		_, found := slices.BinarySearch(l.checksOf[i], check)
		return found
	}
	_, isRepaired := l.rechecksOf[dep]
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
	rounds := len(l.rechecksOf[check])
	node.Deps = append(node.Deps, l.checkAfter(check, rounds))
	l.explain(node, i, l.recheckID(check, rounds), "waits for the outcome of repairing "+l.tasks[check].ID)
}

// explain gives the node of task i a reason for an edge, and leaves the graph's own as they are.
func (l *lowering) explain(node *Node, i int, dep, why string) {
	if !l.hasOwnWhy[i] {
		l.hasOwnWhy[i], node.Why = true, map[string]string{}
		maps.Copy(node.Why, l.tasks[i].Why)
	}
	node.Why[dep] = why
}

func (l *lowering) addRecheck(check, round int) {
	at, replaced := l.checkAfter(check, round), l.checkAfter(check, round-1)
	l.nodes[replaced].Flow = new(*l.nodes[replaced].Flow)
	l.nodes[replaced].ReplacedBy = at

	node := Node{Task: withoutEdges(l.tasks[check]), Group: Group{at, at}, Flow: new(*plain)}
	node.ID, node.Replaces, node.IsSpare = l.recheckID(check, round), replaced, round > 1 || node.Closing
	for _, repair := range l.repairsIn(check, round) {
		node.Deps = append(node.Deps, l.groupIn(repair, round).Last)
		node.Why[l.repairID(repair, round)] = "checks once more if the repair ran"
	}
	node.When = []Condition{{node.Deps, Completed, "no repair ran"}}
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
	reviser.Review, reviser.Rounds = "", new(draft.CheckRounds())
	reviewer := reviser
	reviewer.Type, reviewer.Access, reviewer.Runner = Analyze, ReadAccess, task.Review
	reviewer.Locks, reviewer.Check, reviewer.Approval, reviewer.Rounds, reviewer.MustRun = nil, "", false, nil, false
	task.Check, task.Approval = "", false

	add := func(at int, step Task, suffix, why string, flow Flow) {
		if suffix != "" {
			step.ID = l.stepID(task.ID, suffix)
		}
		step.Why = map[string]string{l.nodes[at-1].ID: why}
		flow.ReplacedBy, flow.Replaces, flow.IsSpare = None, None, draft.IsSpare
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
func (l *lowering) stepID(task, suffix string) string { return unusedID(l.index, task+suffix) }
