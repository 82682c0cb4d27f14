package plans

import (
	"fmt"
	"path"
	"slices"

	"github.com/detoks/detoks/compiler"
	"github.com/detoks/detoks/taskgraph"
)

// inference finds, task by task, the signs that it needs earlier ones. It knows tasks by their place in the list.
type inference struct {
	items []*item
	// writers holds who last wrote a file, by each way to write its path. creators holds who made it, and modules the same by moduleOf.
	writers, creators, modules map[string][]written
	// definers, producers and introducers hold who first had a name, and installers who first had a package.
	definers, producers, introducers, installers map[string]int
	// founders holds who made the manifest of a folder, such as its package.json.
	founders, byID map[string]int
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
		definers: map[string]int{}, producers: map[string]int{}, introducers: map[string]int{}, installers: map[string]int{},
		founders: map[string]int{}, byID: map[string]int{}, installer: -1,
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

// tie is what shows that a task needs an earlier one.
type tie struct {
	why string
	// isSure is set if the plan leaves no doubt. Otherwise signs names what the scorer has to weigh.
	isSure bool
	signs  []string
}

// ties returns those of task n, by the earlier task. Tasks are given in turn.
func (in *inference) ties(n int, u *usage) map[int]tie {
	ties := map[int]tie{}
	add := func(earlier int, isSure bool, sign, format, what string) {
		t := ties[earlier]
		if t.why == "" || isSure && !t.isSure {
			t.why, t.isSure = fmt.Sprintf(format, what, in.items[earlier].ID), isSure
		}
		if !slices.Contains(t.signs, sign) {
			t.signs = append(t.signs, sign)
		}
		ties[earlier] = t
	}
	in.tieByFiles(u, add)
	in.tieByNames(u, add)
	in.tieByPackages(u, add)
	for _, cited := range u.cites {
		if earlier, isEarlier := in.byID[cited]; isEarlier {
			add(earlier, has(u.takesFrom, cited), "cites", "%s refers to %s", "its text")
		}
	}
	if u.needsAll {
		for earlier := in.gathered; earlier < n; earlier++ {
			add(earlier, true, "needs all", "it works on %s, and so on that of %s", "all earlier work")
		}
		in.gathered = n
	}
	in.learn(n, u)
	return ties
}

// addTie takes a sign, and its reason as a format for what and for the earlier task's id.
type addTie func(earlier int, isSure bool, sign, format, what string)

func (in *inference) tieByFiles(u *usage, add addTie) {
	for _, file := range u.writes {
		for _, w := range lookUp(in.writers, file) {
			add(w.by, true, "same file", "it changes %s, as %s does", file)
		}
	}
	for _, file := range u.names {
		for _, w := range lookUp(in.creators, file) {
			// A document can speak of a file that is not there yet.
			add(w.by, u.kind != onlyDocuments, "names file", "it names %s, which %s writes", file)
		}
	}
	for _, module := range u.imports {
		for _, w := range in.modules[module] {
			// Many folders have a file of one name, such as types.ts.
			folder := path.Dir(w.file)
			isThatFile := has(u.imports, path.Base(folder)) || has(u.folders, folder)
			add(w.by, isThatFile, "imports file", "it imports %s, which %s writes", w.file)
		}
	}
}

func (in *inference) tieByNames(u *usage, add addTie) {
	for _, name := range u.mentions {
		if by, isDefined := in.definers[name]; isDefined && isCompound(name) && !has(u.defines, name) {
			// A name that was in the plan before its definition was probably in the project too.
			isNewInCode := in.introducers[name] == by && has(u.calls, name)
			add(by, isNewInCode && u.kind != onlyDocuments, "uses name", "it uses %s, which %s defines", name)
		}
	}
	for _, name := range u.consumes {
		if by, isProduced := in.producers[name]; isProduced {
			add(by, isCompound(name) && in.introducers[name] == by, "consumes name", "it consumes %s, which %s produces", name)
		}
	}
}

func (in *inference) tieByPackages(u *usage, add addTie) {
	for _, name := range u.imports {
		if by, isInstalled := in.installers[name]; isInstalled {
			add(by, false, "imports package", "it imports %s, which %s installs", name)
		}
	}
	if in.installer >= 0 {
		add(in.installer, false, "after install", "it may need %s that %s installs", "a package")
	}
	for _, file := range u.writes {
		for _, folder := range foldersOf(file) {
			if by, isFounded := in.founders[folder]; isFounded {
				add(by, u.kind != onlyDocuments, "in new project", "%s is in a project that %s sets up", file)
			}
		}
	}
}

func (in *inference) learn(n int, u *usage) {
	in.byID[in.items[n].ID] = n
	keepFirst := func(index map[string]int, names ...string) (added []string) {
		for _, name := range names {
			if _, isKnown := index[name]; !isKnown {
				index[name], added = n, append(added, name)
			}
		}
		return added
	}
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
	keepFirst(in.founders, u.projects...)
	keepFirst(in.definers, u.defines...)
	keepFirst(in.producers, u.produces...)
	u.introduces = keepFirst(in.introducers, u.mentions...)
	if u.installs {
		in.installer = n
		keepFirst(in.installers, u.packages...)
	}
}

func has(sorted []string, wanted string) bool {
	_, isFound := slices.BinarySearch(sorted, wanted)
	return isFound
}

// forCompiler returns the items of a checklist for the compiler to order. Between two that both name files to change, the files decide.
func forCompiler(members []*item) ([]compiler.Item, []taskgraph.Task) {
	items, tasks := make([]compiler.Item, len(members)), make([]taskgraph.Task, len(members))
	in, namesFiles := newInference(members), make([]bool, len(members))
	for n, it := range members {
		u := usageOf(it)
		// An item is too short to be scored, so every sign counts.
		u.needsAll = u.needsAll || u.testsWhole
		ties := in.ties(n, u)
		namesFiles[n] = len(u.writes) > 0 && it.task.NeedsAgent() && it.task.AccessOrDefault() == taskgraph.EditAccess
		items[n], tasks[n] = it.Item, it.task
		items[n].ByFiles = func(earlier int) (string, bool) {
			why := ties[earlier].why
			return why, why != "" || namesFiles[earlier] && namesFiles[n]
		}
	}
	return items, tasks
}
