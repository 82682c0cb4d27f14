package compiler

import (
	"cmp"
	"slices"
	"strings"

	"github.com/detoks/detoks/classifier"
	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

// Complete decides what a graph leaves out and only its words can tell: each task's type, and what
// its agent may do. After this, nothing needs to read the tasks' English.
// It returns the evidence for the types that it worked out and, with explain, for written types that the words bear out.
func Complete(g *taskgraph.Graph, explain bool) map[string]classifier.Result {
	types := make(map[string]classifier.Result, len(g.Tasks))
	for i := range g.Tasks {
		t := &g.Tasks[i]
		isAgents := t.Run == "" && !t.Manual
		dependsOnWords := isAgents && (t.Type == taskgraph.Validate || t.Type == taskgraph.Document && t.Access == 0)
		if t.Join || t.Type != "" && !explain && !dependsOnWords {
			continue
		}
		s := stepOf(t)
		if t.Type == "" || t.Type == s.Type && explain {
			types[t.ID] = s.Result
		}
		switch {
		case t.Type == "" && t.Access == 0 && isAgents:
			t.Type = s.Type
			s.grantAccess(t, false)
		case isAgents:
			t.Type = cmp.Or(t.Type, s.Type)
			s.completeAccess(t)
		default:
			t.Type = cmp.Or(t.Type, s.Type)
		}
	}
	return types
}

// stepOf reads a task's text as the one task of a request.
// A command is typed by its title if that is clear, and else by what it runs.
func stepOf(t *taskgraph.Task) *step {
	if t.Text == "" && t.Run != "" {
		return &step{Result: classifier.Command(t.Run)}
	}
	s := newStep(splitter.Parse(opening(t.Text)))
	if t.Run != "" && s.Guess {
		s.Result = classifier.Command(t.Run)
	}
	return s
}

// opening is as much of a task's text as says what it is.
func opening(text string) string {
	const enough = 2 << 10
	return strings.ToValidUTF8(text[:min(len(text), enough)], "")
}

// ForText gives read access to a task for a runner that only answers with text, if text
// can be all that the task asks for, as in "make a title". An access that the graph chose stays.
func ForText(t *taskgraph.Task) {
	if t.AccessOrDefault() != taskgraph.EditAccess {
		return
	}
	s := stepOf(t)
	byWords := taskgraph.Task{Type: t.Type}
	s.grantAccess(&byWords, false)
	namesPath := slices.ContainsFunc(s.words, func(w splitter.Word) bool { return w.Kind == splitter.Path })
	isUnclear := s.Guess && t.Type != taskgraph.Create
	namesText := s.Head.Sense != "fix" && s.words.Has("prose", "docs")
	isProse := t.Type != taskgraph.Create && t.Type != taskgraph.Modify || isUnclear || namesText
	if byWords.AccessOrDefault() == taskgraph.EditAccess && isProse && !namesPath {
		t.Access = taskgraph.ReadAccess
	}
}
