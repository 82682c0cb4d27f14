package plans

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

// longestChain takes edges in the order of their later tasks.
func longestChain(count int, edges []edge) int {
	before := make([]int, count)
	for _, e := range edges {
		before[e.later] = max(before[e.later], before[e.earlier]+1)
	}
	return slices.Max(before) + 1
}

// pairsOf returns which tasks wait for which, directly or not.
func pairsOf(edges []edge) map[[2]int]bool {
	pairs := map[[2]int]bool{}
	for _, e := range edges {
		pairs[[2]int{e.earlier, e.later}] = true
		for first := range e.earlier {
			if pairs[[2]int{first, e.earlier}] {
				pairs[[2]int{first, e.later}] = true
			}
		}
	}
	return pairs
}

func TestAllFreeEdgesAndNoOthersAreAdded(t *testing.T) {
	const count = 100
	random := rand.New(rand.NewPCG(1, 2))
	for range 10 {
		c, doubtful := newChains(count), make([][]edge, count)
		for n := 1; n < count; n++ {
			for range random.IntN(3) {
				c.add(edge{earlier: random.IntN(n), later: n, isSure: true})
			}
			for range 4 {
				doubtful[n] = append(doubtful[n], edge{earlier: random.IntN(n), later: n, odds: random.IntN(400)})
			}
		}
		sure := slices.Concat(c.into...)
		c.addFree(doubtful)
		all, needed := slices.Concat(c.into...), c.withoutImplied()
		longest, pairs := longestChain(count, sure), pairsOf(all)
		assert.Equal(t, longest, longestChain(count, all))
		assert.Equal(t, pairs, pairsOf(needed))
		assert.Less(t, len(needed), len(all))
		assert.Equal(t, pairsOf(sure), pairsOf(slices.DeleteFunc(needed, func(e edge) bool { return !e.isSure })))

		for _, e := range slices.Concat(doubtful...) {
			if !pairs[[2]int{e.earlier, e.later}] {
				at := slices.IndexFunc(append(all, e), func(other edge) bool { return other.later >= e.later })
				assert.Greater(t, longestChain(count, slices.Insert(slices.Clone(all), at, e)), longest)
			}
		}
	}
}
