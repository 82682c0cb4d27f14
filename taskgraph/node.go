package taskgraph

import "slices"

// None is the index of no node.
const None = -1

// Node is a task in a Plan, or one step of a task. Deps, not Task.DependsOn, is what it waits for.
// Its Access is set if an agent does it.
type Node struct {
	Task
	Deps, Dependents []int
	// Group is the nodes that the node's task was lowered to. For most, that is the node alone.
	Group Group
	Stage int
	// Chain counts the tasks on the longest path that starts here.
	Chain int
	// Rank is Chain, except that all steps of a fan-out's items have the same. So one item ends before the next begins.
	Rank int
	// Flow is never nil, and may be shared.
	*Flow
}

// Group is a row of nodes that do one task. The last has the task's id and its result, and only its change lands.
// If that change has to be made again, the whole group runs again.
type Group struct{ First, Last int }

// Flow is what lowering adds to a task. It is all that the engine and the views know of repairs and reviews.
type Flow struct {
	// When holds what must be so, once the dependencies have ended, for the node to run. Otherwise it is unneeded.
	// A failure that one of them asks for does not skip the node.
	When []Condition
	// AskIf, if it holds, makes the node wait for a person's judgement.
	AskIf Condition
	// Conclusions gives the reason with which the node completes: the Text of the first that holds.
	Conclusions []Condition

	Duty Duty
	// On lists the nodes whose work it judges, goes on from or adopts. The last of them that completed counts.
	On []int
	// Advice is the node whose objections it is told, or None.
	Advice int

	// ReplacedBy is the node that has the last word if this one fails, and Replaces points back. Either may be None.
	ReplacedBy, Replaces int

	// Lists is set if its output is the items of a fan-out.
	Lists bool

	// Label names the step within its group, and Remark says when it runs. Both are for people.
	Label, Remark string
	// IsSpare marks a later round or a closing check's repair, which is worth showing only once it has run.
	IsSpare bool
}

// plain is the Flow of a task that was not lowered.
var plain = &Flow{Advice: None, ReplacedBy: None, Replaces: None}

// Duty is what a node does with its task.
type Duty uint8

// The duties.
const (
	// Perform does it.
	Perform Duty = iota
	// Judge has an agent pass the work that the node is On, or object to it.
	Judge
	// Adopt takes the work that the node is On as its own result. Nothing runs.
	Adopt
)

// Outcome is how a node has ended.
type Outcome uint8

// The outcomes that a Condition can ask for.
const (
	Completed Outcome = iota
	Failed
	// Objected is Completed, by a judge that did not pass the work.
	Objected
	// Acted is Completed, but not by an editor that changed nothing.
	Acted
)

// Condition holds if any of some nodes has an outcome. With no nodes it never holds.
type Condition struct {
	Any     []int
	Outcome Outcome
	// Text says, in When, why the node is unneeded if the condition does not hold. Elsewhere it says what it means if it does.
	Text string
}

// Failures returns the dependencies whose failure makes the node run.
func (f *Flow) Failures() []int {
	for _, condition := range f.When {
		if condition.Outcome == Failed {
			return condition.Any
		}
	}
	return nil
}

// RunsAfterFailureOf reports whether a failure of dep makes the node run, rather than skipping it.
func (f *Flow) RunsAfterFailureOf(dep int) bool { return slices.Contains(f.Failures(), dep) }

// NeedsAgent reports whether a runner does the node's work.
func (n *Node) NeedsAgent() bool { return n.Task.NeedsAgent() && n.Duty != Adopt }

// HasResult reports whether node i holds its task's result, and is not just a step towards it.
func (p *Plan) HasResult(i int) bool { return p.Nodes[i].Group.Last == i }

// Steps returns the nodes that a person means by node i: its whole group, or it alone if it is only one step.
func (p *Plan) Steps(i int) []int {
	first := i
	if p.HasResult(i) {
		first = p.Nodes[i].Group.First
	}
	steps := make([]int, 0, i-first+1)
	for step := first; step <= i; step++ {
		steps = append(steps, step)
	}
	return steps
}

// CheckOf returns the check that the result of node i must pass, and the node whose work that is first run on.
func (p *Plan) CheckOf(i int) (check string, first int) {
	first = p.Nodes[i].Group.First
	return p.Nodes[first].Check, first
}
