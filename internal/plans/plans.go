// Package plans imports the task lists that people already have: Spec Kit, Kiro,
// OpenSpec, Taskmaster and plain checklists. Every item becomes a task or is
// reported with its line, and every edge says which line it comes from.
// docs/plan-formats.md describes each format.
package plans

import (
	"fmt"
	"slices"

	"github.com/detoks/detoks/classifier"
	"github.com/detoks/detoks/compiler"
	"github.com/detoks/detoks/internal/textfile"
	"github.com/detoks/detoks/taskgraph"
)

// Format is a kind of plan.
type Format string

// The formats.
const (
	SpecKit    Format = "Spec Kit"
	Kiro       Format = "Kiro"
	OpenSpec   Format = "OpenSpec"
	Checklist  Format = "checklist"
	Taskmaster Format = "Taskmaster"
)

// Outline is a plan as it is written.
type Outline struct {
	Format   Format
	Warnings taskgraph.Diagnostics
	// Tag is the Taskmaster list that was read.
	Tag string

	name string
	// parts is set if the plan may be several files.
	parts []sourceFile
	// items is in file order, each parent before its children.
	items    []*item
	byID     map[string][]*item
	notes    []string
	problems taskgraph.Diagnostics
	// order adds the edges that the format implies.
	order func()
	// restate, unless nil, adds again what guessed edges implied, once they have been dropped.
	restate func(followed ancestors)
}

// item is a task, or a group of them.
type item struct {
	compiler.Item
	// labels, such as [US1], stand before the title and say nothing of its type.
	labels   string
	line     int
	parent   *item
	children []*item
	// heading is the one that the item stands under.
	heading *heading

	// A cancelled item is done, and so are its parts.
	done, cancelled, optional, manual, gated, parallel bool
	// risky and byHand say that a group's title, or an outer one's, would be gated or manual.
	risky, byHand bool
	// check is the command that the plan gives to verify it. fresh gives it a conversation of its own.
	check string
	fresh bool
	// writes holds the files that the plan says it creates or changes. It is an edit if it has any.
	writes []string
	// background is what a group tells each of its tasks, in full.
	background string
	// marks are what to tick: the item's own, and those of its steps.
	marks []Mark

	needs []need
	// segment numbers the runs of items that come one after another. Only items of one segment can overlap.
	segment int
	// barrier is set on a join that is no part of the file.
	barrier bool
	task    taskgraph.Task
}

type need struct {
	on  *item
	why string
	// guessed is set if it only keeps the written order.
	guessed bool
}

func (it *item) isJoin() bool { return it.barrier || len(it.children) > 0 }

// readers are tried in order. Each returns nil for a file that is not of its format.
var readers = []func(Source) (*Outline, error){
	readBeads,
	readRalph,
	readTaskmaster,
	readCursor,
	readGSD,
	readBacklog,
	func(source Source) (*Outline, error) {
		if isJSON(source.Text) {
			return nil, nil
		}
		if outline := readDocument(source); outline != nil {
			return outline, nil
		}
		return readMarkdown(source), nil
	},
}

// Read returns nil for a file that is no plan.
func Read(source Source) (*Outline, error) {
	for _, read := range readers {
		if outline, err := read(source); outline != nil || err != nil {
			return outline, err
		}
	}
	return nil, nil
}

// Graph makes the plan's task graph, and returns the evidence for its types.
func (o *Outline) Graph(commands compiler.Commands) (*taskgraph.Graph, map[string]classifier.Result, error) {
	if len(o.items) > taskgraph.MaxTasks {
		return nil, nil, fmt.Errorf("%s has %d items; the limit is 200,000", o.name, len(o.items))
	}
	types := map[string]classifier.Result{}
	for _, it := range o.items {
		var evidence classifier.Result
		it.task, evidence = it.Task(commands)
		if len(it.writes) > 0 && it.task.AccessOrDefault() != taskgraph.EditAccess {
			it.task, evidence = taskgraph.Task{Type: taskgraph.Modify}, classifier.Result{Type: taskgraph.Modify, With: it.writes[0]}
		}
		it.passDown()
		if !it.isJoin() || it.endsWithAPerson() {
			types[it.ID] = evidence
		}
	}
	o.order()
	o.closeGroups()
	if err := o.problems.Err(); err != nil {
		return nil, nil, err
	}
	sorted, err := taskgraph.DependencyResolver{}.Resolve(o.graph())
	if err != nil {
		return nil, nil, err
	}
	o.separateByFile(sorted)
	_ = o.Warnings.Err() // sorts them
	graph := o.graph()
	compiler.Complete(graph, false)
	markMayWait(graph)
	return graph, types, nil
}

func (o *Outline) graph() *taskgraph.Graph {
	g := &taskgraph.Graph{Notes: o.notes}
	for _, it := range o.items {
		t := taskgraph.Task{Join: true}
		if !it.isJoin() || it.endsWithAPerson() {
			t = it.task
			t.Text, t.Manual, t.Approval = it.text(), it.manual, t.Approval && !it.manual || it.gated
			if t.Manual {
				t.Access = 0
			} else {
				t.Check, t.Approval = it.check, t.Approval || compiler.IsRisky(it.check)
			}
			if it.fresh && t.NeedsAgent() {
				t.Context = taskgraph.Fresh
			}
		}
		t.ID, t.Source, t.Done, t.Optional = it.ID, o.at(it.line).String(), it.done, it.optional
		if t.Manual {
			t.Run = ""
		}
		for _, n := range it.needs {
			if t.Why == nil {
				t.Why = map[string]string{}
			}
			isKnown, guessAt := t.Why[n.on.ID] != "", slices.Index(t.Guessed, n.on.ID)
			switch {
			case !isKnown:
				t.DependsOn, t.Why[n.on.ID] = append(t.DependsOn, n.on.ID), n.why
				if n.guessed {
					t.Guessed = append(t.Guessed, n.on.ID)
				}
			case !n.guessed && guessAt >= 0:
				t.Why[n.on.ID], t.Guessed = n.why, slices.Delete(t.Guessed, guessAt, guessAt+1)
			}
		}
		g.Tasks = append(g.Tasks, t)
	}
	return g
}

// text is the item's own words, and then those of the groups that it is in, which have no task to hold them.
func (it *item) text() string {
	const mostInherited = 4 << 10
	text, inherited := joinLines(it.labels+it.Title, it.Details), ""
	for group := it.parent; group != nil && len(inherited) < mostInherited; group = group.parent {
		inherited += fmt.Sprintf("\n\nThis is one part of %s: %s", group.ID, joinLines(textfile.Clip(group.Title, mostInherited), textfile.Clip(group.Details, mostInherited)))
	}
	if it.parent != nil && it.parent.background != "" {
		inherited += "\n\n" + it.parent.background
	}
	return text + inherited
}

func (o *Outline) warn(line int, format string, args ...any) {
	o.Warnings = append(o.Warnings, taskgraph.Diagnostic{Position: o.at(line), Message: fmt.Sprintf(format, args...)})
}

func (o *Outline) fail(line int, format string, args ...any) {
	o.problems = append(o.problems, taskgraph.Diagnostic{Position: o.at(line), Message: fmt.Sprintf(format, args...)})
}

// add appends an item, and makes its id unique.
func (o *Outline) add(it *item) {
	if o.byID == nil {
		o.byID = map[string][]*item{}
	}
	written := it.ID
	for n := len(o.byID[written]) + 1; len(o.byID[it.ID]) > 0; n++ {
		it.ID = fmt.Sprint(written, "-", n)
	}
	if it.ID != written {
		o.warn(it.line, "%s is also on line %d, so this one is called %s", written, o.at(o.byID[written][0].line).Line, it.ID)
		o.byID[it.ID] = []*item{it}
	}
	o.byID[written], o.items = append(o.byID[written], it), append(o.items, it)
	if it.parent != nil {
		it.parent.children = append(it.parent.children, it)
		it.optional, it.cancelled = it.optional || it.parent.optional, it.cancelled || it.parent.cancelled
	}
	it.done = it.done || it.cancelled
}
