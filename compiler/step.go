package compiler

import (
	"path"
	"slices"
	"strings"

	"github.com/detoks/detoks/classifier"
	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

// step is a task while it is being compiled.
type step struct {
	*splitter.Clause
	classifier.Result
	id, text, run, check string
	index                int
	// start is where the text begins: before the clause, if that has adopted the remark that it points at.
	start   int
	adopted bool

	// details are the clauses after the main one that belong to the same task.
	details []*splitter.Clause
	// narrowed is set when a nearby remark limits how or whether the task is done.
	narrowed bool
	// remarks are the notes just before the task, which say what "it" means.
	remarks []*splitter.Clause
	scope   *scope

	// link starts as the clause's own and follows the step when sequence moves it.
	link       splitter.Link
	connective string
	// after holds the list items that the step names as its prerequisites.
	after   []*step
	repairs []*step
	// rounds is set on a repair that goes on until its check passes.
	rounds int

	mentions
}

// mentions is what a step is about.
type mentions struct {
	files, names, topics []string
}

// maxMentions keeps comparing two steps cheap, however long they are.
const maxMentions = 32

func (m *mentions) collect(words, verb splitter.Words) {
	add := func(list *[]string, word string) {
		if len(*list) < maxMentions && !slices.Contains(*list, word) {
			*list = append(*list, word)
		}
	}
	for i := range words {
		w := &words[i]
		switch text := strings.ToLower(w.Text); {
		case len(verb) > 0 && w.Start >= verb[0].Start && w.End <= verb[len(verb)-1].End || !w.IsTopic():
		case w.Kind == splitter.Path || w.Kind == splitter.Code && path.Ext(text) != "" && !strings.ContainsAny(text, " ("):
			file, _, _ := strings.Cut(strings.TrimPrefix(text, "./"), ":")
			if !strings.Contains(text, "://") {
				add(&m.files, strings.TrimSuffix(file, "/"))
				add(&m.topics, strings.TrimSuffix(strings.TrimSuffix(path.Base(file), path.Ext(file)), "s"))
			}
		case w.Kind == splitter.Code || w.Kind == splitter.Name:
			name := strings.TrimSuffix(strings.TrimLeft(text, "-"), "()")
			add(&m.names, name)
			add(&m.topics, name)
		case w.Kind == splitter.Plain:
			add(&m.topics, w.Stem)
		}
	}
}

func sharedWord(a, b []string) string {
	for _, word := range a {
		if slices.Contains(b, word) {
			return word
		}
	}
	return ""
}

// sharedFile treats README and README.md, or api.go and src/api.go, as one
// file, and a folder as all that is in it.
func sharedFile(a, b []string) string {
	for _, x := range a {
		for _, y := range b {
			if x == y || isPartOf(x, y) || isPartOf(y, x) {
				return x
			}
		}
	}
	return ""
}

func isPartOf(short, long string) bool {
	if rest, found := strings.CutPrefix(long, short); found && rest != "" && (rest[0] == '/' || rest[0] == '.' && !strings.Contains(short, ".")) {
		return true
	}
	front, found := strings.CutSuffix(long, short)
	return found && strings.HasSuffix(front, "/")
}

func (s *step) is(types ...taskgraph.Type) bool { return slices.Contains(types, s.Type) }

func (s *step) reads() bool { return s.is(taskgraph.Explore, taskgraph.Analyze) }

func (s *step) changesCode() bool { return s.is(taskgraph.Create, taskgraph.Modify) }

func (s *step) isConditional() bool { return len(s.Condition) > 0 || s.scope.conditional }

// sharesLine reports whether two steps are in one sentence or one list item.
func (s *step) sharesLine(other *step) bool {
	return s.Sentence == other.Sentence || s.Block == other.Block && s.Block.Kind == splitter.Item
}
