package compiler

import (
	"slices"
	"strings"

	"github.com/detoks/detoks/classifier"
	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

// Item is an entry of a task list, which stays one task however much it asks for.
type Item struct {
	ID, Title, Details string
}

// Task types an item. A list's items are mostly edits, and one that was taken
// for a question would be ticked with nothing done, so any sign of an edit wins.
func (item Item) Task(commands Commands) (taskgraph.Task, classifier.Result) {
	task := taskgraph.Task{ID: item.ID, Type: taskgraph.Modify}
	evidence := classifier.Result{Type: taskgraph.Modify, Guess: true}
	title, err := Request(opening(item.Title), commands)
	if err != nil {
		return task, evidence
	}
	parts := title.Graph.Tasks
	edits := func(t taskgraph.Task) bool { return accessByWords(&t) == taskgraph.EditAccess }
	lead := max(0, slices.IndexFunc(parts, edits))
	task.Type, evidence = parts[lead].Type, title.Types[parts[lead].ID]
	task.Approval = slices.ContainsFunc(parts, func(t taskgraph.Task) bool { return t.Approval })
	if len(parts) == 1 && len(title.Graph.Notes) == 0 && item.Details == "" && parts[0].Run != "" {
		task.Run = parts[0].Run
	} else if edit, found := item.hiddenEdit(); found && !edits(parts[lead]) {
		task.Type, evidence = edit.Type, edit
		// An editor has no shell with which to deploy or publish.
		task.Approval = task.Approval && parts[lead].Type != taskgraph.Execute
	}
	return task, evidence
}

// hiddenEdit finds the edit in an item whose verb reads as a check, a question or a command.
func (item Item) hiddenEdit() (classifier.Result, bool) {
	title := splitter.Parse(opening(item.Title))
	kind := classifier.Clause(&title)
	var code splitter.Words
	for i := range title.Words {
		if classifier.IsCodeFile(&title.Words[i]) {
			code = title.Words[i : i+1]
		}
	}
	switch {
	case title.Sense == "run" || title.Verb.Has("ships") && title.Verb.Has("standalone") && code == nil:
		return kind, false
	case (title.Sense == "add" || title.Sense == "make" || title.Sense == "fix") && kind.Type != taskgraph.Execute:
		return classifier.Result{Type: taskgraph.Modify, By: kind.By}, true
	case code != nil && title.Words.Has("tests") && title.Sense != "check":
		return classifier.Result{Type: taskgraph.Create, With: code.String()}, true // "Contract test for GET /users in test_users.py"
	case code != nil && (kind.Type == taskgraph.Execute || kind.Type == taskgraph.Planning || title.Verb.Has("shaping") || title.Sense == "check" && !title.Verb.Has("only-checks")):
		return classifier.Result{Type: taskgraph.Modify, By: kind.By, With: code.String()}, true // "Send the receipt in mailer.go"
	case (!title.Asks() || isLabel(&title) && kind.Type == taskgraph.Execute && !title.Verb.Has("ships")) && !title.Words.Has("holds"):
		return classifier.Result{Type: taskgraph.Modify, Guess: true}, true
	}
	for _, c := range splitter.Split(opening(item.Details)) {
		if edit := classifier.Clause(&c); c.Mood == splitter.Command && !edit.Guess && (edit.Type == taskgraph.Create || edit.Type == taskgraph.Modify) {
			return edit, true
		}
	}
	return kind, false
}

// Edge says that an item waits for an earlier one, and why.
type Edge struct {
	On  int
	Why string
	// Guessed is set if it only keeps the written order.
	Guessed bool
}

// Order infers the edges of a list that has no order marks of its own. tasks is parallel to items.
func Order(items []Item, tasks []taskgraph.Task) [][]Edge {
	var list strings.Builder
	ends := make([]int, len(items))
	for i, item := range items {
		list.WriteString("- " + opening(item.Title) + "\n")
		ends[i] = list.Len()
	}
	clauses, in := splitter.Split(list.String()), &scope{}
	steps := make([]*step, len(items))
	for i, item := range items {
		count := 0
		for count < len(clauses) && clauses[count].Start < ends[i] {
			count++
		}
		own := clauses[:count]
		clauses = clauses[count:]
		if count == 0 {
			own = []splitter.Clause{{Block: &splitter.Block{Foreign: true}}}
		}
		s := &step{Clause: &own[0], id: item.ID, index: i, run: tasks[i].Run, scope: in, link: own[0].Link, connective: own[0].Connective}
		s.Type, steps[i] = tasks[i].Type, s
		for _, c := range slices.Concat(own, splitter.Split(opening(item.Details))) {
			s.collect(c.Words, c.Verb)
		}
	}
	edges := make([][]Edge, len(items))
	for i, inferred := range inferEdges(steps, embeddedModel()) {
		for _, e := range inferred {
			edges[i] = append(edges[i], Edge{e.on.index, e.why, e.isGuess()})
		}
	}
	return edges
}
