package plans

import (
	"fmt"
	"maps"
	"slices"

	"github.com/detoks/detoks/compiler"
	"github.com/detoks/detoks/taskgraph"
)

// inference finds, task by task, which of the earlier ones each needs. It knows tasks by their place in the list.
type inference struct {
	items []*item
	// writers holds who last wrote a file, by each way to write its path. creators holds who made it, and modules the same by moduleOf.
	writers, creators, modules map[string][]written
	// definers and producers hold who first had a name.
	definers, producers, byID map[string]int
	// installer is the latest to change the project's packages, or -1. gathered is the latest that needs all before it.
	installer, gathered int
}

type written struct {
	by   int
	file string
}

func newInference(items []*item) *inference {
	return &inference{
		items: items, writers: map[string][]written{}, creators: map[string][]written{}, modules: map[string][]written{},
		definers: map[string]int{}, producers: map[string]int{}, byID: map[string]int{}, installer: -1,
	}
}

// lookUp returns the entries for a path, which may be written at another length there.
func lookUp(index map[string][]written, file string) (found []written) {
	found = slices.Clone(index[file])
	for _, shorter := range endings(file)[1:] {
		for _, w := range index[shorter] {
			if w.file == shorter {
				found = append(found, w)
			}
		}
	}
	return found
}

// record keeps only the latest files under a key such as index.ts, which says little of any one of them.
func record(index map[string][]written, key string, w written) {
	const most = 64
	kept := slices.DeleteFunc(index[key], func(other written) bool { return other.file == w.file })
	index[key] = append(kept[max(0, len(kept)-most):], w)
}

// needs returns why task n needs each of some earlier ones. Tasks are given in turn.
func (in *inference) needs(n int, u *usage) map[int]string {
	why := map[int]string{}
	add := func(earlier int, format, what string) {
		if why[earlier] == "" {
			why[earlier] = fmt.Sprintf(format, what, in.items[earlier].ID)
		}
	}
	for _, file := range u.writes {
		for _, w := range lookUp(in.writers, file) {
			add(w.by, "it changes %s, as %s does", file)
		}
	}
	for _, file := range u.names {
		for _, w := range lookUp(in.creators, file) {
			add(w.by, "it names %s, which %s writes", file)
		}
	}
	for _, module := range u.imports {
		for _, w := range in.modules[module] {
			add(w.by, "it imports %s, which %s writes", w.file)
		}
	}
	for _, name := range u.uses {
		_, isOwn := slices.BinarySearch(u.defines, name)
		if by, isDefined := in.definers[name]; isDefined && !isOwn {
			add(by, "it uses %s, which %s defines", name)
		}
	}
	for _, name := range u.consumes {
		if by, isProduced := in.producers[name]; isProduced {
			add(by, "it consumes %s, which %s produces", name)
		}
	}
	for _, cited := range u.cites {
		if earlier, isEarlier := in.byID[cited]; isEarlier {
			add(earlier, "%s refers to %s", "its text")
		}
	}
	if in.installer >= 0 {
		add(in.installer, "it may need %s that %s installs", "a package")
	}
	if u.needsAll {
		for earlier := in.gathered; earlier < n; earlier++ {
			add(earlier, "it works on %s, and so on that of %s", "all earlier work")
		}
		in.gathered = n
	}
	in.learn(n, u)
	return why
}

func (in *inference) learn(n int, u *usage) {
	in.byID[in.items[n].ID] = n
	for _, file := range u.writes {
		for _, ending := range endings(file) {
			record(in.writers, ending, written{n, file})
			if u.isNew[file] {
				record(in.creators, ending, written{n, file})
			}
		}
		if u.isNew[file] {
			record(in.modules, moduleOf(file), written{n, file})
		}
	}
	keepFirst := func(index map[string]int, names []string) {
		for _, name := range names {
			if _, isKnown := index[name]; !isKnown {
				index[name] = n
			}
		}
	}
	keepFirst(in.definers, u.defines)
	keepFirst(in.producers, u.produces)
	if u.installs {
		in.installer = n
	}
}

// inferOrder orders tasks, which are in their written order, as far as their files and names show that they need each other.
// One for which the plan declares no files keeps its written place: files that prose merely names miss one edge in four.
func (o *Outline) inferOrder(items []*item) {
	in := newInference(items)
	// reach has a bit for each of the 64 tasks before a task that it needs, near or far. So implied edges can be left out.
	reach, isAwaited := make([]uint64, len(items)), make([]bool, len(items))
	// fixed is the latest task that keeps its written place, and gathering the latest that waits for all before it.
	fixed, gathering := -1, 0
	for n, it := range items {
		it.segment = ownSegment
		u := usageOf(it)
		needs, nearest, stated := in.needs(n, u), -1, len(it.needs)
		for _, earlier := range slices.Backward(slices.Sorted(maps.Keys(needs))) {
			if bit := uint64(1) << (n - earlier - 1); reach[n]&bit == 0 {
				reach[n] |= bit | reach[earlier]<<(n-earlier)
				o.wait(it, items[earlier], it.line, needs[earlier])
			}
			isAwaited[earlier], nearest = true, max(nearest, earlier)
		}
		slices.Reverse(it.needs[stated:])
		if len(it.writes) > 0 && !u.isSketch() {
			if fixed > nearest {
				o.guess(it, items[fixed], items[fixed].line, items[fixed].ID+" declares no files, so it keeps its place")
				isAwaited[fixed] = true
			}
			continue
		}
		why := "the plan shows too little of its code to tell what it needs"
		if len(it.writes) == 0 {
			why, fixed = "it declares no files, so it keeps its place", n
		}
		for earlier := gathering; earlier < n; earlier++ {
			if !isAwaited[earlier] {
				o.guess(it, items[earlier], it.line, why)
			}
		}
		gathering = n
	}
}

// forCompiler returns the items of a checklist for the compiler to order. Between two that both name files to change, the files decide.
func forCompiler(members []*item) ([]compiler.Item, []taskgraph.Task) {
	items, tasks := make([]compiler.Item, len(members)), make([]taskgraph.Task, len(members))
	in, namesFiles := newInference(members), make([]bool, len(members))
	for n, it := range members {
		u := usageOf(it)
		needs := in.needs(n, u)
		namesFiles[n] = len(u.writes) > 0 && it.task.NeedsAgent() && it.task.AccessOrDefault() == taskgraph.EditAccess
		items[n], tasks[n] = it.Item, it.task
		items[n].ByFiles = func(earlier int) (string, bool) {
			return needs[earlier], needs[earlier] != "" || namesFiles[earlier] && namesFiles[n]
		}
	}
	return items, tasks
}
