package compiler

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/detoks/detoks/taskgraph"
)

// edge says that a step waits for an earlier one, and why.
type edge struct {
	on  *step
	why string
}

func (e edge) isGuess() bool { return strings.HasPrefix(e.why, writtenOrder) }

// window is how many steps are compared with each other. A longer request runs
// window by window, which keeps inference linear and errs towards order.
const window = 64

// nearby is how far a step is looked for, when another refers to it.
const nearby = 30

// inferEdges returns each step's edges, without those that others imply.
func inferEdges(steps []*step) [][]edge {
	all := make([][]edge, len(steps))
	var carried []edge
	for start := 0; start < len(steps); {
		end := min(len(steps), start+window)
		// A repair stays in the window of its checks.
		repairsEarlier := func(s *step) bool { return len(s.repairs) > 0 && s.repairs[0].index < end }
		for end > start+1 && slices.ContainsFunc(steps[end:min(len(steps), end+nearby)], repairsEarlier) {
			end--
		}
		carried = inferWindow(newOrdering(steps[start:end]), all[start:end], carried)
		start = end
	}
	return all
}

// inferWindow fills in edges, and returns those that the next window starts from.
func inferWindow(order *ordering, edges [][]edge, carried []edge) []edge {
	steps := order.steps
	ancestors := make([]uint64, len(steps))
	var awaited uint64
	for j, s := range steps {
		s.repairs = lastChecks(s.repairs, steps[0].index, ancestors)
		// Nearest first, so that an implied edge is never considered.
		for i := j - 1; i >= 0; i-- {
			if ancestors[j]&(1<<i) != 0 {
				continue
			}
			why := order.why(i, j)
			if why == "" && len(s.repairs) == 0 && order.needsAny(steps[i].repairs, j) {
				why = "waits for the outcome of the repair"
			}
			if why != "" && !crossesRepair(steps, ancestors, i, s) {
				edges[j] = append(edges[j], edge{steps[i], why})
				ancestors[j] |= ancestors[i] | 1<<i
			}
		}
		slices.Reverse(edges[j])
		awaited |= ancestors[j]
		if len(edges[j]) == 0 {
			edges[j] = carried
		}
	}
	var ends []edge
	for i, s := range steps {
		if awaited&(1<<i) == 0 {
			ends = append(ends, edge{s, fmt.Sprintf("%s: only %d tasks at a time are compared", writtenOrder, window)})
		}
	}
	return ends
}

// lastChecks drops each check that another waits for: one repair cannot come both between and after them.
func lastChecks(checks []*step, offset int, ancestors []uint64) []*step {
	var awaited uint64
	for _, check := range checks {
		if check.index >= offset {
			awaited |= ancestors[check.index-offset]
		}
	}
	return slices.DeleteFunc(slices.Clone(checks), func(check *step) bool { return check.index >= offset && awaited&(1<<(check.index-offset)) != 0 })
}

// crossesRepair reports whether a repair would wait for a step that itself needs the check to pass.
func crossesRepair(steps []*step, ancestors []uint64, i int, repair *step) bool {
	if slices.Contains(repair.repairs, steps[i]) || slices.Equal(steps[i].repairs, repair.repairs) {
		return false
	}
	return slices.ContainsFunc(repair.repairs, func(check *step) bool {
		at := check.index - steps[0].index
		return at >= 0 && ancestors[i]&(1<<at) != 0
	})
}

// joiner puts a join between two wide phases, which would otherwise cost width x width edges.
type joiner map[string]string

const widestWithoutJoin = 8

func (joins joiner) add(tasks []taskgraph.Task, task taskgraph.Task, edges []edge) []taskgraph.Task {
	if len(edges) > 0 {
		task.Why = make(map[string]string, len(edges))
	}
	for _, e := range edges {
		task.DependsOn, task.Why[e.on.id] = append(task.DependsOn, e.on.id), e.why
		if e.isGuess() {
			task.Guessed = append(task.Guessed, e.on.id)
		}
	}
	if len(edges) <= widestWithoutJoin || len(task.Repairs) > 0 {
		return append(tasks, task)
	}
	key := strings.Join(task.DependsOn, " ")
	id, shared := joins[key]
	if !shared {
		joins[key] = ""
		return append(tasks, task)
	}
	if id == "" {
		id = "join" + strconv.Itoa(edges[len(edges)-1].on.index+1) + "-" + task.ID
		joins[key] = id
		tasks = append(tasks, taskgraph.Task{ID: id, Join: true, DependsOn: task.DependsOn, Guessed: task.Guessed, Why: task.Why})
	}
	task.DependsOn, task.Why = []string{id}, map[string]string{id: edges[0].why}
	task.Guessed = nil
	if edges[0].isGuess() {
		task.Guessed = []string{id}
	}
	return append(tasks, task)
}
