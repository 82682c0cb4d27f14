package plans

import (
	"cmp"
	"slices"
)

// edge says that a task waits for an earlier one. Both are places in a list.
type edge struct {
	earlier, later int
	why            string
	// isStated is set if the plan has it already. odds are those that it is needed, unless it is sure.
	isSure, isStated bool
	odds             int
}

// chains holds the edges among a list of tasks.
type chains struct {
	into  [][]edge
	outOf [][]int
	// upTo counts the tasks on the longest chain that ends at a task, and from those on the longest that starts at it.
	upTo, from []int
}

func newChains(count int) *chains {
	return &chains{make([][]edge, count), make([][]int, count), make([]int, count), make([]int, count)}
}

// statedChains starts with the edges that tasks have already.
func statedChains(items []*item) *chains {
	c, place := newChains(len(items)), map[*item]int{}
	for n, it := range items {
		for _, need := range it.needs {
			if earlier, isAbove := place[need.on]; isAbove {
				c.add(edge{earlier: earlier, later: n, isSure: true, isStated: true})
			}
		}
		place[it] = n
	}
	return c
}

func (c *chains) add(e edge) {
	c.into[e.later], c.outOf[e.earlier] = append(c.into[e.later], e), append(c.outOf[e.earlier], e.later)
}

// addFree adds those doubtful edges, the likeliest first, that leave the longest chain as it is. They are listed by their later task.
func (c *chains) addFree(doubtful [][]edge) {
	longest := 0
	for n := len(c.from) - 1; n >= 0; n-- {
		c.from[n]++
		for _, e := range c.into[n] {
			c.from[e.earlier] = max(c.from[e.earlier], c.from[n])
		}
		longest = max(longest, c.from[n])
	}
	// An edge changes the counts of all tasks around it. Deciding a block at a time keeps that work linear.
	const block = 32
	for start := 0; start < len(doubtful); start += block {
		end := min(start+block, len(doubtful))
		for n := start; n < end; n++ {
			c.upTo[n] = 1
			for _, e := range c.into[n] {
				c.upTo[n] = max(c.upTo[n], c.upTo[e.earlier]+1)
			}
		}
		edges := slices.Concat(doubtful[start:end]...)
		slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Compare(b.odds, a.odds) })
		for _, e := range edges {
			if c.upTo[e.earlier]+c.from[e.later] <= longest {
				c.add(e)
				c.raiseUpTo(e.later, c.upTo[e.earlier]+1, end)
				c.raiseFrom(e.earlier, c.from[e.later]+1, start)
			}
		}
	}
}

func (c *chains) raiseUpTo(n, count, end int) {
	if n < end && count > c.upTo[n] {
		c.upTo[n] = count
		for _, later := range c.outOf[n] {
			c.raiseUpTo(later, count+1, end)
		}
	}
}

func (c *chains) raiseFrom(n, count, start int) {
	if n >= start && count > c.from[n] {
		c.from[n] = count
		for _, e := range c.into[n] {
			c.raiseFrom(e.earlier, count+1, start)
		}
	}
}

// withoutImplied returns the new edges that others do not imply. Guesses may be dropped later, so they imply no sure edge.
func (c *chains) withoutImplied() (needed []edge) {
	// These have a bit for each of the 64 tasks above a task that it waits for, near or far: by any edges, and by sure ones.
	reach, sureReach := make([]uint64, len(c.into)), make([]uint64, len(c.into))
	for n, edges := range c.into {
		slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Compare(b.earlier, a.earlier) })
		first := len(needed)
		for _, e := range edges {
			distance := n - e.earlier
			bit, known := uint64(1)<<(distance-1), reach[n]
			if e.isSure {
				known = sureReach[n]
				sureReach[n] |= bit | sureReach[e.earlier]<<distance
			}
			reach[n] |= bit | reach[e.earlier]<<distance
			if known&bit == 0 && !e.isStated {
				needed = append(needed, e)
			}
		}
		slices.Reverse(needed[first:])
	}
	return needed
}
