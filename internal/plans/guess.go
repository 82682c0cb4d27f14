package plans

import (
	"cmp"
	"maps"
	"slices"

	"github.com/detoks/detoks/scorer"
)

// An edge that is likely is always kept, and one that is possible only if it leaves the longest chain as it is.
// In the scorer's units, these are chances of 60% and 2%.
const likely, possible = 40, -400

// nearby is how many of the tasks above a task are scored even if no sign ties it to them.
const nearby = 16

// inferOrder orders tasks, which are in their written order, as far as their files and names show that they need each other.
// One for which the plan declares no files keeps its written place: files that prose merely names miss one edge in four.
func (o *Outline) inferOrder(items []*item) {
	kept, doubtful := statedChains(items), make([][]edge, len(items))
	eachPair(items, func(e edge, describe func(*scorer.Features)) {
		if !e.isSure {
			e.odds = neededModel.Odds(describe)
		}
		switch {
		case e.isSure || e.odds >= likely:
			e.why = cmp.Or(e.why, "the files and words of the two suggest it")
			kept.add(e)
		case e.odds >= possible:
			e.why = cmp.Or(e.why, "it may need that work, and waiting does not lengthen the longest chain")
			doubtful[e.later] = append(doubtful[e.later], e)
		}
	})
	pinUndeclared(items, kept)
	kept.addFree(doubtful)
	for _, e := range kept.withoutImplied() {
		it, on := items[e.later], items[e.earlier]
		if e.isSure {
			o.wait(it, on, it.line, e.why)
		} else {
			o.guess(it, on, it.line, e.why)
		}
	}
	for _, it := range items {
		it.segment = ownSegment
	}
}

// eachPair visits each edge that is sure, and each that is worth scoring along with a function that describes it.
func eachPair(items []*item, visit func(e edge, describe func(*scorer.Features))) {
	in, usages := newInference(items), make([]*usage, len(items))
	// Only the tasks from open on are in doubt, since one that declares no files parts those above it from those below.
	open := 0
	for n, it := range items {
		usages[n] = usageOf(it)
		ties := in.ties(n, usages[n])
		if len(it.writes) == 0 {
			open = n + 1
		}
		for earlier := max(open, n-nearby); earlier < n; earlier++ {
			if _, isTied := ties[earlier]; !isTied {
				ties[earlier] = tie{}
			}
		}
		for _, earlier := range slices.Sorted(maps.Keys(ties)) {
			t := ties[earlier]
			describe := func(f *scorer.Features) { describeNeed(f, usages[earlier], usages[n], t.signs) }
			if t.isSure || earlier >= open {
				visit(edge{earlier: earlier, later: n, why: t.why, isSure: t.isSure}, describe)
			}
		}
	}
}

// pinUndeclared keeps each task that declares no files after all above it, and before all below it.
func pinUndeclared(items []*item, c *chains) {
	pinned := -1
	for n, it := range items {
		isBelowPinned := func(e edge) bool { return e.earlier >= pinned }
		if len(it.writes) > 0 {
			if pinned >= 0 && !slices.ContainsFunc(c.into[n], isBelowPinned) {
				c.add(edge{earlier: pinned, later: n, why: items[pinned].ID + " declares no files, so it keeps its place"})
			}
			continue
		}
		for earlier := max(0, pinned); earlier < n; earlier++ {
			if !slices.ContainsFunc(c.outOf[earlier], func(later int) bool { return later <= n }) {
				c.add(edge{earlier: earlier, later: n, why: "it declares no files, so it keeps its place"})
			}
		}
		pinned = n
	}
}
