package compiler

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/detoks/detoks/classifier"
	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

// Complete decides what a graph leaves out and only its words can tell: each task's type, and whether
// a document task writes a file. After this, nothing needs to read the tasks' English.
// It returns the evidence for the types that it worked out and, with explain, for written types that the words bear out.
func Complete(g *taskgraph.Graph, explain bool) map[string]classifier.Result {
	types := map[string]classifier.Result{}
	for i := range g.Tasks {
		t := &g.Tasks[i]
		if !t.Join && (t.Type == "" || explain) {
			result := typeOf(t)
			t.Type = cmp.Or(t.Type, result.Type)
			if t.Type == result.Type {
				types[t.ID] = result
			}
		}
		completeAccess(t)
	}
	return types
}

// typeOf gives a task the type that its text would have as the one task of a request.
// A command is typed by its title if that is clear, and else by what it runs.
func typeOf(t *taskgraph.Task) classifier.Result {
	if t.Text == "" {
		return classifier.Command(t.Run)
	}
	clause := splitter.Parse(opening(t.Text))
	steps := []*step{{Clause: &clause, Result: classifier.Clause(&clause), run: t.Run, link: clause.Link}}
	if t.Run != "" && steps[0].Guess {
		return classifier.Command(t.Run)
	}
	retype(steps, embeddedModel())
	return steps[0].Result
}

// completeAccess states the access of a task whose type does not give it, and whether a check has to use its access.
func completeAccess(t *taskgraph.Task) {
	isAgents := t.Run == "" && !t.Join && !t.Manual
	if t.Access == 0 && t.Type == taskgraph.Document && isAgents {
		t.Access = accessByWords(t)
	}
	if t.Type == taskgraph.Validate && isAgents && t.Access != taskgraph.ReadAccess {
		text := opening(t.Text)
		t.MustRun = t.MustRun || asksForRun.MatchString(text) && !mentionsFailure.MatchString(text)
	}
}

// mentionsFailure matches a check that a failing command may answer, as in "run the new test and see it fail".
var mentionsFailure = regexp.MustCompile(`(?i)\b(fail\w*|red|reproduc\w+|reject\w*)\b|실패|재현`)

// asksForRun matches a check that reading cannot answer. "Passes" and "runs" count only where they take no object.
var asksForRun = regexp.MustCompile(`(?i)^(please |then |now )*((re-?)?run|execute) (?:[^t]|t[^h]|th[^r])|` +
	`\b(pass(es)?|runs|builds|compiles|succeeds|(is|are) green)( (again|cleanly|locally|successfully|without|now)\b|[.,!]|$)|돌려|돌리[고기]|실행해|통과하는지`)

// accessByWords is the access of a task that states none.
func accessByWords(t *taskgraph.Task) taskgraph.Access {
	if t.Type != taskgraph.Document {
		return (&taskgraph.Task{Type: t.Type}).AccessOrDefault()
	}
	clause := splitter.Parse(opening(t.Text))
	if writesDocs(&clause) {
		return taskgraph.EditAccess
	}
	return taskgraph.ReadAccess
}

// opening is as much of a task's text as says what it is.
func opening(text string) string {
	const enough = 4 << 10
	return strings.ToValidUTF8(text[:min(len(text), enough)], "")
}

// writesDocs tells "summarize it in NOTES.md" from "summarize NOTES.md".
func writesDocs(c *splitter.Clause) bool {
	names := func(words splitter.Words) bool {
		for i := range words {
			if words[i].Kind == splitter.Path || classifier.IsDocument(&words[i]) {
				return true
			}
		}
		return words.Has("edits-docs")
	}
	if c.Verb.Has("digests") || c.Sense == "tell" || c.Sense == "tidy" {
		return names(c.Place) && !c.Place.Has("backref") && (len(c.Object) == 0 || !c.Object.Has("located") || c.Sense == "tidy")
	}
	return names(c.Main) || c.Verb.Has("documents")
}

// ForText gives read access to a task for a runner that only answers with text, if text
// can be all that the task asks for, as in "make a title". An access that the graph chose stays.
func ForText(t *taskgraph.Task) {
	if access := t.AccessOrDefault(); access == taskgraph.EditAccess && access == accessByWords(t) && isProse(t) {
		t.Access = taskgraph.ReadAccess
	}
}

func isProse(t *taskgraph.Task) bool {
	c := splitter.Parse(opening(t.Text))
	if slices.ContainsFunc(c.Words, func(w splitter.Word) bool { return w.Kind == splitter.Path }) {
		return false
	}
	isUnclear := classifier.Clause(&c).Guess && t.Type != taskgraph.Create
	namesText := c.Sense != "fix" && (c.Main.Has("prose") || c.Object.Has("docs"))
	return t.Type == taskgraph.Document || isUnclear || namesText
}
