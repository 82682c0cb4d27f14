package taskgraph

import (
	"cmp"
	"slices"
)

// This file lowers "for_each". A fan-out becomes a node that finds the items, and a join with the task's own id.
// Once the items are known, their tasks are added to the graph, and lowering puts them between the two.

// FanOut is a task with "for_each" in a Plan.
type FanOut struct {
	// Task is as it is written.
	Task *Task
	// Node has the task's id, and gathers the items.
	Node int
	// Finder finds the items. Gate, unless None, asks before many agents start. Fan-outs that share their items share both.
	Finder, Gate int
	// Items holds the node that has the result of each item or batch. It is empty until they are found.
	Items []int
	// Members holds all its nodes apart from Node: those of the items with their reviews and rechecks, and a leader's Finder and Gate.
	Members []int
}

// IsLeader reports whether the fan-out has items of its own, and does not share another's.
func (f *FanOut) IsLeader() bool { return f.Task.ForEach.With == "" }

// IsFinder reports whether the node finds the items of a fan-out.
func (n *Node) IsFinder() bool { return n.ForEach != nil && !n.Join }

// Address is the name that a person uses for a task. A finder and a gate go by their fan-out's.
func (t *Task) Address() string {
	if t.IsItem() {
		return t.ID
	}
	return cmp.Or(t.ItemOf, t.ID)
}

// FanOutOf returns the fan-out whose Node or one of whose Members node i is, or nil.
func (p *Plan) FanOutOf(i int) *FanOut {
	node := &p.Nodes[i]
	if node.ItemOf == "" && node.ForEach == nil {
		return nil
	}
	return &p.FanOuts[p.fanOutIndex[cmp.Or(node.ItemOf, node.ID)]]
}

// FanOutAt returns the fan-out that a person means by node i, or nil if that is an item or any other task.
func (p *Plan) FanOutAt(i int) *FanOut {
	if f := p.FanOutOf(i); f != nil && f.Node == i {
		return f
	}
	return nil
}

// Parts is Steps, and for a fan-out all its nodes.
func (p *Plan) Parts(i int) []int {
	if f := p.FanOutAt(i); f != nil {
		return append(slices.Clone(f.Members), i)
	}
	return p.Steps(i)
}

// AreSiblings reports whether two nodes are for different items of one fan-out, or of fan-outs that share their items.
func (p *Plan) AreSiblings(a, b int) bool {
	x, y := &p.Nodes[a], &p.Nodes[b]
	return x.IsItem() && y.IsItem() && p.FanOutOf(a).Finder == p.FanOutOf(b).Finder && p.batchOf(a) != p.batchOf(b)
}

// batchOf goes by the place in the list, since a cluster's plan has no words.
func (p *Plan) batchOf(i int) int {
	at, _ := slices.BinarySearch(p.FanOutOf(i).Items, p.Nodes[i].Group.Last+1)
	return at
}

// ItemsOf returns the items that a fan-out has found.
func (p *Plan) ItemsOf(f *FanOut) (items []string) {
	for _, i := range f.Items {
		items = append(items, p.Nodes[i].Items...)
	}
	return items
}

// AgentsFor counts the agents that are sure to start for the items which a node finds.
func (p *Plan) AgentsFor(finder int) (count int) {
	for n := range p.FanOuts {
		for _, i := range p.FanOuts[n].Members {
			node := &p.Nodes[i]
			isSure := len(node.When) == 0 || node.Duty == Judge && i == node.Group.First+1
			if p.FanOuts[n].Finder == finder && node.NeedsAgent() && isSure {
				count++
			}
		}
	}
	return count
}

// finderCommand is never run. Having a command keeps a finder from counting as an agent's task.
const finderCommand = ":"

// withFinders returns the graph with each fan-out as a finder and a join, and the items between them.
func withFinders(linked linkedGraph) linkedGraph {
	g, index := linked.graph, linked.index
	if !slices.ContainsFunc(g.Tasks, func(t Task) bool { return t.ForEach != nil }) {
		return linked
	}
	finderOf := func(fanOut *Task) string { return unusedID(index, leaderOf(fanOut)+".items") }
	added := map[string][]string{}
	for i := range g.Tasks {
		if t := &g.Tasks[i]; t.ItemOf != "" {
			added[t.ItemOf] = append(added[t.ItemOf], t.ID)
		}
	}
	plain := &Graph{Tasks: make([]Task, 0, len(g.Tasks)+len(added)+1)}
	for _, t := range g.Tasks {
		switch {
		case t.ItemOf != "":
			t.DependsOn = append(slices.Clip(t.DependsOn), finderOf(&g.Tasks[index[t.ItemOf]]))
		case t.ForEach != nil:
			join := Task{
				ID: t.ID, Type: t.Type, Text: t.Title(), ForEach: t.ForEach, Source: t.Source, Join: true, Done: t.Done, Optional: t.Optional,
				DependsOn: append([]string{finderOf(&t)}, added[t.ID]...),
			}
			if t.ForEach.With == "" {
				plain.Tasks = append(plain.Tasks, finderFor(finderOf(&t), &t, g.chainOf(t.ID)))
			} else {
				join.DependsOn, join.Guessed, join.Why = append(join.DependsOn, t.needs()...), t.Guessed, t.Why
			}
			t = join
		}
		plain.Tasks = append(plain.Tasks, t)
	}
	return link(plain)
}

func finderFor(id string, leader *Task, chain []*Task) Task {
	finder := Task{
		ID: id, Type: Explore, Text: "Find the items of " + leader.ID, Run: finderCommand, ForEach: leader.ForEach, ItemOf: leader.ID,
		DependsOn: leader.needs(), Guessed: leader.Guessed, Why: leader.Why, Source: leader.Source, Done: true, Optional: true,
	}
	for _, step := range chain {
		finder.Done, finder.Optional = finder.Done && step.Done, finder.Optional && (step.Optional || step.Done)
	}
	return finder
}

// findFanOuts fills in FanOuts, and what the nodes around them need to know.
func (p *Plan) findFanOuts() {
	p.fanOutIndex = map[string]int{}
	for i := range p.Graph.Tasks {
		if t := &p.Graph.Tasks[i]; t.ForEach != nil {
			p.fanOutIndex[t.ID] = len(p.FanOuts)
			p.FanOuts = append(p.FanOuts, FanOut{Task: t, Node: p.index[t.ID], Gate: None})
		}
	}
	if len(p.FanOuts) == 0 {
		return
	}
	for i := range p.Nodes {
		node := &p.Nodes[i]
		if node.ItemOf == "" {
			continue
		}
		f := p.FanOutOf(i)
		f.Members = append(f.Members, i)
		isLaterRound := node.Replaces != None || node.IsSpare
		switch {
		case node.IsFinder():
			f.Finder = i
		case node.Join:
			f.Gate = i
		case p.HasResult(i) && !isLaterRound:
			f.Items = append(f.Items, i)
		}
	}
	for n := range p.FanOuts {
		f := &p.FanOuts[n]
		leader := &p.FanOuts[p.fanOutIndex[leaderOf(f.Task)]]
		f.Finder, f.Gate = leader.Finder, leader.Gate
		p.ownFlow(f.Node).When = []Condition{{[]int{f.Finder}, Completed, "there are no items"}}
		for _, i := range f.Members {
			p.Nodes[i].Rank = p.Nodes[f.Finder].Chain
		}
		if lines := f.Task.ForEach.Lines; lines != "" {
			for i := p.index[lines]; i != None; i = p.Nodes[i].ReplacedBy {
				p.ownFlow(i).Lists = true
			}
		}
	}
}

func (p *Plan) ownFlow(i int) *Flow {
	p.Nodes[i].Flow = new(*p.Nodes[i].Flow)
	return p.Nodes[i].Flow
}
