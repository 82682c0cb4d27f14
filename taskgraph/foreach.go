package taskgraph

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

// ForEach makes a task a fan-out, which is done once for each item. Exactly one key says where the items come from.
type ForEach struct {
	Items []string `json:"items,omitempty" jsonschema:"The items themselves"`
	Files string   `json:"files,omitempty" jsonschema:"A glob, which matches folders if it ends in a slash"`
	Lines string   `json:"lines,omitempty" jsonschema:"The task whose output is the items"`
	With  string   `json:"with,omitempty" jsonschema:"The fan-out whose items this one shares; each waits only for its own"`
	Batch int      `json:"batch,omitempty" jsonschema:"How many items each task gets"`
}

// ItemMark stands for the item in a fan-out's text.
const ItemMark = "{item}"

const (
	// LongestItem is in bytes, as is longestBatch, which has to fit in one environment variable.
	LongestItem  = 4 << 10
	longestBatch = 100 << 10
	// MostUnasked is how many items may go to agents without a person's approval.
	MostUnasked = 50
)

// IsItem reports whether a fan-out has added the task for some of its items.
func (t *Task) IsItem() bool { return t.ItemOf != "" && len(t.Items) > 0 }

// CheckItem says why a text cannot be an item. Items travel one to a line, and in JSON.
func CheckItem(item string) error {
	switch {
	case len(item) > LongestItem:
		return fmt.Errorf("the item %.40q… is over the limit of %d KiB", item, LongestItem>>10)
	case strings.ContainsAny(item, "\n\r\x00"):
		return fmt.Errorf("the item %.200q holds a line break or a NUL character", item)
	case !utf8.ValidString(item):
		return fmt.Errorf("the item %.200q is not UTF-8 text", item)
	}
	return nil
}

// problem says what is wrong with the keys, or is empty.
func (f *ForEach) problem() string {
	sources := slices.DeleteFunc([]bool{len(f.Items) > 0, f.Files != "", f.Lines != "", f.With != ""}, func(isSet bool) bool { return !isSet })
	switch {
	case len(sources) == 0:
		return `it names no items; give it "items", "files" or "lines"`
	case len(sources) > 1:
		return `give it only one of "items", "files", "lines" and "with"`
	case f.Batch < 0:
		return `"batch" must be 1 or more`
	case f.With != "" && f.Batch > 0:
		return fmt.Sprintf(`it has the batches of %q, so give "batch" to that task`, f.With)
	case path.IsAbs(f.Files):
		return "write the glob from the working directory, and not from /"
	case !doublestar.ValidatePattern(f.Files):
		return fmt.Sprintf("%q is not a valid glob", f.Files)
	}
	for _, item := range f.Items {
		if err := CheckItem(item); err != nil {
			return err.Error()
		}
	}
	return ""
}

// leaderOf returns the id of the fan-out that finds the items of a task, or "" if the task is no fan-out.
func leaderOf(t *Task) string {
	switch {
	case t.ForEach == nil:
		return ""
	case t.ForEach.With != "":
		return t.ForEach.With
	}
	return t.ID
}

// chainOf returns a fan-out that finds its own items, and those that share them.
func (g *Graph) chainOf(leader string) (chain []*Task) {
	for i := range g.Tasks {
		if leaderOf(&g.Tasks[i]) == leader {
			chain = append(chain, &g.Tasks[i])
		}
	}
	return chain
}

// ItemTasks returns the tasks that some items add to the graph, for a fan-out and those that share its items.
// room is how many tasks may be added. With mayAsk, many items for agents wait behind one approval.
func (g *Graph) ItemTasks(leader string, items []string, room int, mayAsk bool) ([]Task, error) {
	return g.itemTasks(leader, items, nil, room, mayAsk)
}

// itemTasks keeps the batches that have been done as they are.
func (g *Graph) itemTasks(leader string, items []string, done [][]string, room int, mayAsk bool) ([]Task, error) {
	index, chain := indexOf(g), g.chainOf(leader)
	batches := batchesOf(items, done, max(1, g.Tasks[index[leader]].ForEach.Batch))
	count := len(batches)
	if count*len(chain) > room {
		return nil, fmt.Errorf("%d items would add %d tasks, and the limit leaves room for %d; give each task several with a batch", len(items), count*len(chain), max(0, room))
	}
	x := expansion{index: index, inChain: map[string]bool{}}
	for _, step := range chain {
		x.inChain[step.ID] = true
	}
	tasks := make([]Task, 0, 1+count*len(chain))
	if mayAsk && count > MostUnasked && slices.ContainsFunc(chain, (*Task).NeedsAgent) {
		x.gate = unusedID(index, leader+".start")
		tasks = append(tasks, Task{ID: x.gate, ItemOf: leader, Join: true, Approval: true})
	}
	for _, batch := range batches {
		if len(strings.Join(batch, "\n")) > longestBatch {
			return nil, fmt.Errorf("a batch of %d of these items is over the limit of %d KiB; make the batch smaller", len(batch), longestBatch>>10)
		}
		x.number++
		for _, step := range chain {
			tasks = append(tasks, x.taskFor(step, batch))
		}
	}
	return tasks, nil
}

// batchesOf groups items by size, in their order. An item of a batch that is done stays in that, so that it is not done twice.
func batchesOf(items []string, done [][]string, size int) (batches [][]string) {
	doneIn, isTaken := map[string]int{}, make([]bool, len(done))
	for n, batch := range done {
		for _, item := range batch {
			doneIn[item] = n
		}
	}
	open := None
	for _, item := range items {
		n, isDone := doneIn[item]
		switch {
		case isDone && isTaken[n]:
		case isDone:
			batches, isTaken[n] = append(batches, done[n]), true
		case open == None || len(batches[open]) == size:
			open, batches = len(batches), append(batches, []string{item})
		default:
			batches[open] = append(batches[open], item)
		}
	}
	return batches
}

// expansion makes the tasks of one batch after another.
type expansion struct {
	index   map[string]int
	inChain map[string]bool
	gate    string
	number  int
}

// own returns what an id means for the present batch.
func (x *expansion) own(id string) string {
	if !x.inChain[id] {
		return id
	}
	return unusedID(x.index, fmt.Sprint(id, ".", x.number))
}

func (x *expansion) allOwn(ids []string) (own []string) {
	for _, id := range ids {
		own = append(own, x.own(id))
	}
	return own
}

func (x *expansion) taskFor(step *Task, batch []string) Task {
	t := *step
	t.ID, t.ItemOf, t.Items, t.ForEach = x.own(step.ID), step.ID, batch, nil
	t.DependsOn, t.Guessed, t.Repairs, t.Why = x.allOwn(step.DependsOn), x.allOwn(step.Guessed), x.allOwn(step.Repairs), nil
	for dep, why := range step.Why {
		if t.Why == nil {
			t.Why = map[string]string{}
		}
		t.Why[x.own(dep)] = why
	}
	if x.gate != "" {
		t.DependsOn = append(t.DependsOn, x.gate)
	}
	named := strings.Join(batch, ", ")
	switch {
	case strings.Contains(step.Text, ItemMark):
		t.Text = strings.ReplaceAll(step.Text, ItemMark, named)
	case step.Run != "":
		t.Text = named + ": " + step.Title()
	default:
		t.Text = "For " + named + " only: " + step.Text
	}
	return t
}

func unusedID(index map[string]int, id string) string {
	for ; ; id += "_" {
		if _, isTaken := index[id]; !isTaken {
			return id
		}
	}
}

// WithoutItems returns the graph as it was before any of its fan-outs had items.
func (g *Graph) WithoutItems() *Graph {
	isAdded := map[string]bool{}
	for i := range g.Tasks {
		if g.Tasks[i].ItemOf != "" {
			isAdded[g.Tasks[i].ID] = true
		}
	}
	if len(isAdded) == 0 {
		return g
	}
	g = g.Clone()
	g.Tasks, g.places = slices.DeleteFunc(g.Tasks, func(t Task) bool { return isAdded[t.ID] }), nil
	return g
}

// withoutUnknown drops the edges to tasks that the graph does not have.
func (g *Graph) withoutUnknown() *Graph {
	index := indexOf(g)
	isGone := func(id string) bool {
		_, isKnown := index[id]
		return !isKnown
	}
	for i := range g.Tasks {
		if t := &g.Tasks[i]; slices.ContainsFunc(t.DependsOn, isGone) {
			t.DependsOn, t.Guessed = slices.DeleteFunc(slices.Clone(t.DependsOn), isGone), slices.DeleteFunc(slices.Clone(t.Guessed), isGone)
		}
	}
	return g
}

// WithItemsOf gives the fan-outs of a graph, which may have been edited since, the items that they had in an earlier plan.
// A list is taken as it is written now. A fan-out gets none if it now looks elsewhere, or if isStale holds for its id.
// isDone tells the nodes of the earlier plan whose work is to be kept.
func (g *Graph) WithItemsOf(earlier *Plan, isDone func(node int) bool, isStale func(leader string) bool) (*Graph, error) {
	g = g.WithoutItems().Clone()
	index := indexOf(g)
	for n := range earlier.FanOuts {
		was := &earlier.FanOuts[n]
		i, isKept := index[was.Task.ID]
		if !isKept || !was.IsLeader() || len(was.Items) == 0 || isStale(was.Task.ID) {
			continue
		}
		now, before := g.Tasks[i].ForEach, was.Task.ForEach
		if now == nil || now.With != "" || now.Files != before.Files || now.Lines != before.Lines {
			continue
		}
		items := Distinct(now.Items)
		if len(items) == 0 {
			items = earlier.ItemsOf(was)
		}
		var done [][]string
		for _, item := range was.Items {
			if isDone(item) {
				done = append(done, earlier.Nodes[item].Items)
			}
		}
		// A gate that appeared now would stand before items that have completed.
		tasks, err := g.itemTasks(was.Task.ID, items, done, MaxTasks-len(g.Tasks), was.Gate != None)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", was.Task.ID, err)
		}
		g.Tasks = append(g.Tasks, tasks...)
	}
	return g.withoutUnknown(), nil
}

// Distinct returns each text once, in the order in which they first come.
func Distinct(texts []string) (all []string) {
	isListed := make(map[string]bool, len(texts))
	for _, text := range texts {
		if !isListed[text] {
			isListed[text], all = true, append(all, text)
		}
	}
	return all
}

// fanOut checks a task's "for_each", and the keys that a fan-out gives to the tasks that it adds.
func (v *validation) fanOut(i int) {
	t, at := &v.graph.Tasks[i], v.graph.placesOf(i).task
	if of := v.task(t.ItemOf); t.ItemOf != "" && (of == nil || of.ForEach == nil || t.ForEach != nil) {
		v.problems.add(at, `task %q has "item_of", which detoks gives to the tasks of a fan-out; use "for_each"`, t.ID)
	}
	if len(t.Items) > 0 && t.ItemOf == "" {
		v.problems.add(at, `task %q has "items" by itself; write for_each: {items: [...]}`, t.ID)
	}
	for _, id := range t.Repairs {
		if check := v.task(id); check != nil && leaderOf(check) != leaderOf(t) {
			v.problems.add(at, `task %q repairs %q, and they do not share their items; give both the same items with "with", or give the fan-out a "check"`, t.ID, id)
		}
	}
	if t.ForEach == nil {
		return
	}
	lister, leader := v.task(t.ForEach.Lines), v.task(t.ForEach.With)
	switch problem := t.ForEach.problem(); {
	case problem != "":
		v.problems.add(at, `the "for_each" of task %q is wrong: %s`, t.ID, problem)
	case t.Join || t.Closing:
		v.problems.add(at, `task %q is a join or a closing check, which cannot have "for_each"`, t.ID)
	case t.ForEach.With != "" && leader == nil:
		v.problems.add(at, "task %q shares the items of unknown task %q%s", t.ID, t.ForEach.With, v.hint(t.ForEach.With))
	case leader != nil && leaderOf(leader) != leader.ID || leader == t:
		v.problems.add(at, `task %q shares the items of %q, which has no "items", "files" or "lines" of its own`, t.ID, leader.ID)
	case lister != nil && !canList(lister):
		v.problems.add(at, "task %q takes its items from %q, which has no one output; name a plain command or agent task", t.ID, lister.ID)
	}
}

func canList(t *Task) bool {
	hasOneRun := t.ForEach == nil && t.Review == "" && len(t.Repairs) == 0
	return hasOneRun && !t.Join && !t.Manual
}

func (v *validation) task(id string) *Task {
	if i, isKnown := v.index[id]; isKnown && id != "" {
		return &v.graph.Tasks[i]
	}
	return nil
}
