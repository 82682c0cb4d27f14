package compiler

import (
	"math/big"
	"slices"

	"github.com/detoks/detoks/classifier"
	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

// Item is an entry of a task list, which stays one task however much it asks for.
type Item struct {
	ID, Title, Details string
	// ByFiles, unless nil, says whether files and names decide that it needs an earlier item, and why. Only words such as "then" and "it" overrule it.
	ByFiles func(earlier int) (why string, isDecided bool)
}

// Task types an item. A list's items are mostly edits, and one that was taken
// for a question would be ticked with nothing done, so any sign of an edit wins.
func (item Item) Task(commands Commands) (taskgraph.Task, classifier.Result) {
	split := splitter.Read(opening(item.Title))
	if len(split.Clauses) == 0 {
		return taskgraph.Task{ID: item.ID, Type: taskgraph.Modify}, classifier.Result{Type: taskgraph.Modify, Guess: true}
	}
	parts := stepsOf(split, commands)
	lead := parts[max(0, slices.IndexFunc(parts, (*step).editsByType))]
	task := taskgraph.Task{ID: item.ID, Approval: slices.ContainsFunc(parts, (*step).needsApproval)}
	switch {
	case len(parts) == 1 && len(split.Notes) == 0 && item.Details == "" && lead.run != "":
		task.Run = lead.run
	case !lead.editsByType() && item.hidesEdit(lead):
		// An editor has no shell with which to deploy or publish.
		task.Approval = task.Approval && lead.Type != taskgraph.Execute
		lead.Result = classifier.Result{Type: taskgraph.Modify, By: lead.By, Guess: true}
	}
	task.Type = lead.Type
	lead.grantAccess(&task, false)
	return task, lead.Result
}

// hidesEdit finds the edit in an item whose title reads as a check, a question or a command.
func (item Item) hidesEdit(title *step) bool {
	namesCode := slices.ContainsFunc(title.words, func(w splitter.Word) bool { return classifier.IsCodeFile(&w) })
	isPlain := slices.Contains([]string{"find", "explain", "look", "tell", "ask"}, title.Head.Sense) || title.Head.Verb.Has("only-checks")
	switch {
	case title.run != "" || title.Head.Sense == "run" || title.Head.Verb.Has("ships") && !namesCode:
		return false
	case !title.Head.Asks() && !title.words.Has("passes"), !isPlain && namesCode:
		return true
	}
	return slices.ContainsFunc(splitter.Parse(opening(item.Details)).Phrases, asksForEdit)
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
	edges := make([][]Edge, len(items))
	for i, inferred := range inferEdges(stepsOfItems(items, tasks)) {
		for _, e := range inferred {
			edges[i] = append(edges[i], Edge{e.on.index, e.why, e.isGuess()})
		}
	}
	return edges
}

// Needs is Order with no guess, and so with the edges that Order leaves out because a guess implies them.
// It compares all pairs.
func Needs(items []Item, tasks []taskgraph.Task) [][]Edge {
	order := newOrdering(stepsOfItems(items, tasks))
	edges, ancestors := make([][]Edge, len(items)), make([]big.Int, len(items))
	for j := range items {
		for i := j - 1; i >= 0; i-- {
			if ancestors[j].Bit(i) == 1 {
				continue
			}
			if e := (edge{why: order.why(i, j)}); e.why != "" && !e.isGuess() {
				edges[j] = append(edges[j], Edge{On: i, Why: e.why})
				ancestors[j].Or(&ancestors[j], &ancestors[i]).SetBit(&ancestors[j], i, 1)
			}
		}
	}
	return edges
}

func stepsOfItems(items []Item, tasks []taskgraph.Task) []*step {
	steps, list := make([]*step, len(items)), &splitter.Block{}
	for i, item := range items {
		s := newStep(splitter.Parse(opening(item.Title)))
		s.id, s.index, s.run, s.Type = item.ID, i, tasks[i].Run, tasks[i].Type
		s.Head.Sentence, s.Head.Block = -i-1, &splitter.Block{Kind: splitter.Item, Parent: list}
		for _, p := range splitter.Parse(opening(item.Details)).Phrases {
			s.collect(p.Words, p.Verb)
		}
		s.byFiles, steps[i] = item.ByFiles, s
	}
	return steps
}
