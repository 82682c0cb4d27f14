package taskgraph

import (
	"cmp"
	"slices"
)

// Width says how many of a plan's open tasks can run at once: Tasks over Chain.
type Width struct {
	// Tasks counts the open tasks, and Chain those on the longest path.
	Tasks, Chain int
	// ChainWithoutGuesses is Chain with no guessed edge.
	ChainWithoutGuesses int
	// Guesses holds those without which Chain is shorter, the most costly first.
	Guesses []Guess
}

// Guess is the guessed edges of one node, taken together.
type Guess struct {
	Node int
	Deps []int
	// Saves is how much shorter the longest chain is without them, if all other edges stay.
	Saves int
}

// Width measures the plan, in O(edges × log nodes).
func (p *Plan) Width() Width {
	var w Width
	// These count the tasks on the longest path that ends at a node, that does so with no guessed edge, and that starts at it.
	upTo, firmlyUpTo, from := make([]int, len(p.Nodes)), make([]int, len(p.Nodes)), make([]int, len(p.Nodes))
	// firmlyBefore is the longest path that leads to a node, if only its own guessed edges are gone.
	firmlyBefore, guessed := make([]int, len(p.Nodes)), make([][]int, len(p.Nodes))
	guessedBy := slices.Repeat([]int{None}, len(p.Nodes))
	for _, i := range p.Order {
		for _, id := range p.Nodes[i].Guessed {
			if dep, found := p.index[id]; found {
				guessedBy[dep] = i
			}
		}
		for _, dep := range p.Nodes[i].Deps {
			upTo[i] = max(upTo[i], upTo[dep])
			if guessedBy[dep] == i {
				guessed[i] = append(guessed[i], dep)
				continue
			}
			firmlyBefore[i] = max(firmlyBefore[i], upTo[dep])
			firmlyUpTo[i] = max(firmlyUpTo[i], firmlyUpTo[dep])
		}
		if p.isOpenTask(i) {
			w.Tasks++
			upTo[i]++
			firmlyUpTo[i]++
		}
		w.Chain, w.ChainWithoutGuesses = max(w.Chain, upTo[i]), max(w.ChainWithoutGuesses, firmlyUpTo[i])
	}
	if w.ChainWithoutGuesses == w.Chain {
		return w
	}
	for _, i := range slices.Backward(p.Order) {
		for _, next := range p.Nodes[i].Dependents {
			from[i] = max(from[i], from[next])
		}
		if p.isOpenTask(i) {
			from[i]++
		}
	}
	for i, around := range p.chainsAround(upTo, from) {
		if saves := w.Chain - max(around, firmlyBefore[i]+from[i]); saves > 0 {
			w.Guesses = append(w.Guesses, Guess{Node: i, Deps: guessed[i], Saves: saves})
		}
	}
	slices.SortStableFunc(w.Guesses, func(a, b Guess) int { return cmp.Compare(b.Saves, a.Saves) })
	return w
}

// isOpenTask counts a task once, whatever it was lowered to. The closing check and a fan-out's finder are not work that was asked for.
func (p *Plan) isOpenTask(i int) bool {
	node := &p.Nodes[i]
	isExtra := node.IsSpare || node.Closing || node.IsFinder() || node.Replaces != None
	return node.isWork() && p.HasResult(i) && !isExtra
}

// chainsAround returns, for each node, the length of the longest path that it is not on.
// In Order, such a path ends before the node, starts after it, or has an edge that passes over it.
func (p *Plan) chainsAround(upTo, from []int) []int {
	n := len(p.Nodes)
	places, longest := make([]int, n), make(rangeMaxima, 2*n)
	for place, i := range p.Order {
		places[i] = place
		longest.raise(place+1, n, upTo[i])
		longest.raise(0, place, from[i])
		for _, dep := range p.Nodes[i].Deps {
			longest.raise(places[dep]+1, place, upTo[dep]+from[i])
		}
	}
	around := make([]int, n)
	for i, place := range places {
		around[i] = longest.at(place)
	}
	return around
}

// rangeMaxima is a segment tree: its second half has an entry for each place, and entry k covers entries 2k and 2k+1.
type rangeMaxima []int

// raise makes the places from start up to, but not including, end at least value.
func (r rangeMaxima) raise(start, end, value int) {
	for start, end = start+len(r)/2, end+len(r)/2; start < end; start, end = (start+1)/2, end/2 {
		if start%2 == 1 {
			r[start] = max(r[start], value)
		}
		if end%2 == 1 {
			r[end-1] = max(r[end-1], value)
		}
	}
}

func (r rangeMaxima) at(place int) (value int) {
	for k := place + len(r)/2; k > 0; k /= 2 {
		value = max(value, r[k])
	}
	return value
}
