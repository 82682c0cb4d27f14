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
	splitter.Clause
	classifier.Result
	id, text, run, check string
	index                int
	isForeign            bool
	// mayBePasted is set on a command that may be part of pasted material, or of a lead-in's content.
	mayBePasted bool
	// runsProjectCommand is set if run is the project's own, and was not typed.
	runsProjectCommand bool

	// after holds the steps that the request puts before this one, apart from the written order.
	after      []*step
	repairs    []*step
	isRepaired bool
	// rounds is set on a repair that goes on until its check passes.
	rounds int
	// byFiles is the ByFiles of a list's item.
	byFiles func(earlier int) (why string, isDecided bool)
	// chain is set on a step that is done for each item.
	chain *chain

	// words are those of the head's sentence, and condition those that make it conditional.
	words, condition splitter.Words
	orderWords       []string
	mentions
}

func newStep(clause splitter.Clause) *step {
	s := &step{Clause: clause, Result: classifier.Clause(&clause), text: clause.Text, orderWords: orderWords(&clause)}
	// "Why is it broken?" may want a fix, but an answer has to do as well.
	if s.changesCode() && clause.Head.Verb.Has("wh") && clause.Head.Mood == splitter.Question && !clause.Head.Words.Has("how-to-edit") {
		s.Type, s.MayEdit = taskgraph.Analyze, true
	}
	for _, p := range clause.Phrases {
		if p.Sentence == clause.Head.Sentence && len(s.words) < maxMentions {
			s.words = append(s.words, p.Words.First(2*maxMentions)...)
		}
		if p.Mood == splitter.Condition && p.Sentence == clause.Head.Sentence && s.condition == nil {
			s.condition = p.Words
		}
		s.collect(p.Words, clause.Head.Verb)
		s.collect(p.Content, nil)
	}
	// An edit that may change nothing could never complete.
	if s.changesCode() && s.isBanned() {
		s.Type, s.Guess = taskgraph.Analyze, true
	}
	return s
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
		case !w.IsTopic(), w.Span == verb.At(0).Span && w.Kind == splitter.Plain:
		case namesFile(w):
			file, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(text, "@"), "./"), ":")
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

func namesFile(w *splitter.Word) bool {
	return w.Kind == splitter.Path || w.Kind == splitter.Code && path.Ext(w.Text) != "" && !strings.ContainsAny(w.Text, " (")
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
	lacksEnding := !strings.Contains(short, ".") && strings.HasPrefix(long, short+".")
	return lacksEnding || strings.HasPrefix(long, short+"/") || strings.HasSuffix(long, "/"+short)
}

func (s *step) is(types ...taskgraph.Type) bool { return slices.Contains(types, s.Type) }

func (s *step) reads() bool { return s.is(taskgraph.Explore, taskgraph.Analyze) }

func (s *step) changesCode() bool { return s.is(taskgraph.Create, taskgraph.Modify) }

// sharesLine reports whether two steps are in one sentence or one list item.
func (s *step) sharesLine(other *step) bool {
	a, b := s.Head, other.Head
	return a.Sentence == b.Sentence || a.Block == b.Block && a.Block.Kind == splitter.Item
}
