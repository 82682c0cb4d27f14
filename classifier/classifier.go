// Package classifier gives a clause one of the eight task types, and says which
// words decided. It never passes a guess off as a finding. docs/TYPE_DEFINITION.md
// defines the types.
package classifier

import (
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/detoks/detoks/scorer"
	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

//go:embed weights.txt
var weights string

var (
	types = taskgraph.Types()
	model = scorer.New(weights, len(types))
)

// Result is a type and the evidence for it.
type Result struct {
	Type taskgraph.Type
	// By is the verb that decided and With its object, as typed. Either may be empty.
	By, With string
	// Guess is set when the verb is not known, or another type came close.
	Guess bool
	// MayEdit is set unless the words plainly ask for something other than a change to the files.
	MayEdit bool
}

// Evidence says in the user's own words why the type was chosen.
func (r Result) Evidence() string {
	switch {
	case r.Guess && r.By != "":
		return fmt.Sprintf("a guess: %q does not decide it", r.By)
	case r.Guess:
		return "a guess: no known verb"
	case r.By == "" && r.With == "":
		return "a question"
	case r.By == "":
		return fmt.Sprintf("from %q", r.With)
	case r.With == "" || r.With == r.By:
		return fmt.Sprintf("from %q", r.By)
	}
	return fmt.Sprintf("from %q with %q", r.By, r.With)
}

// Classify types a piece of text by the first thing that it asks for.
func Classify(text string) Result {
	clause := splitter.Parse(text)
	return Clause(&clause)
}

// The lead over the next type that makes a finding, and the lead over an edit that rules one out.
// A command needs less, since an editor could not do it.
const sureBy, noEditBy, commandBy = 50, 250, 150

// Clause types one clause of a split request.
func Clause(c *splitter.Clause) Result {
	head := c.Head
	if len(head.Words) == 0 {
		return Result{Type: taskgraph.Modify, Guess: true, MayEdit: true}
	}
	if command := c.TypedCommand(); command != nil {
		return Command(command.String())
	}
	sums := model.Score(func(f *scorer.Features) { describe(f, c) })
	ranked := slices.Sorted(slices.Values(sums))
	best, second := ranked[len(ranked)-1], ranked[len(ranked)-2]
	asEdit := max(sums[slices.Index(types, taskgraph.Create)], sums[slices.Index(types, taskgraph.Modify)])
	r := Result{Type: types[scorer.Best(sums)], Guess: head.Sense == "" || best-second < sureBy, MayEdit: best-asEdit < noEditBy}
	if r.Type == taskgraph.Execute && editsCode(c) {
		r = Result{Type: taskgraph.Modify, Guess: true, MayEdit: true}
	}
	if r.Type == taskgraph.Execute {
		r.MayEdit = best-asEdit < commandBy
	}
	if head.Mood != splitter.Question && (head.Mood == splitter.Command || head.Sense != "") {
		r.By = head.Verb.String()
		r.With = head.Object.Find(objectClasses[r.Type]...).String()
	}
	return r
}

// objectClasses holds the classes of the vocabulary that speak for each type.
var objectClasses = map[taskgraph.Type][]string{
	taskgraph.Explore: {"listing", "where"}, taskgraph.Analyze: {"analysis", "why"}, taskgraph.Planning: {"plan"},
	taskgraph.Validate: {"tests", "checks", "passes"}, taskgraph.Execute: {"runtime", "release", "artifact"},
	taskgraph.Document: {"docs"}, taskgraph.Modify: {"complaint", "small-fix"}, taskgraph.Create: {"tests"},
}

// enough is the most words of an object that are read.
const enough = 16

// objectOf returns the head's object with what follows it with no punctuation: "tell me | how you would do it".
func objectOf(c *splitter.Clause) splitter.Words {
	object := slices.Clip(c.Head.Object.First(enough))
	for _, p := range c.Phrases[slices.Index(c.Phrases, c.Head)+1:] {
		if p.Cut != splitter.Bare || len(object) >= enough {
			break
		}
		object = append(object, p.Words.First(enough-len(object))...)
	}
	return object
}

// describe names the features of a clause that its type depends on.
func describe(f *scorer.Features, c *splitter.Clause) {
	head, object := c.Head, objectOf(c)
	verb, mood := head.Lemma(), string(head.Mood)
	nearest := nearestNoun(head)
	f.Add("mood", mood)
	f.Add("sense", head.Sense, mood)
	f.Add("sense", head.Sense)
	f.Add("sense", head.Sense, "korean", strconv.FormatBool(head.IsKorean))
	f.Add("verb", verb)
	f.Add("verb", verb, mood)
	f.Add("verb", verb, "then", object.At(0).Token())
	f.Add("verb", verb, "noun", nearest.Token())
	f.Add("sense", head.Sense, "then", object.At(0).Token())
	f.Add("noun", nearest.Token())
	f.AddIf(head.IsKorean, "last", head.Words.Last(1)[0].Text)
	f.AddIf(len(object.Without()) == 0, "bare", head.Sense)
	f.AddIf(c.Link != splitter.Unlinked, "link", string(c.Link))
	for _, kind := range types {
		for _, class := range objectClasses[kind] {
			f.AddIf(nearest.Is(class), "noun is", class, head.Sense)
			f.AddIf(head.Words.First(2*enough).Has(class) || object.Has(class), "has", class, head.Sense)
		}
	}
	for i := range object {
		w := &object[i]
		f.Add("word", w.Token())
		f.AddIf(w.Is("wh"), "asks", w.Text, object.At(i+1).Token())
		f.AddIf(w.Is("wh"), "asks", w.Text, head.Sense)
		f.AddIf(IsDocument(w), "document", head.Sense)
		f.AddIf(IsCodeFile(w), "code file", head.Sense)
		f.AddIf(w.Kind == splitter.Code && checkerIn(w.Text) != "", "checker", head.Sense)
		f.AddIf(w.Is("preposition"), "verb", verb, w.Text)
	}
	f.AddIf(head.Words.Has("wh"), "has a question word", mood)
	for _, p := range c.Phrases[:min(len(c.Phrases), 6)] {
		if p != head {
			f.Add("beside", string(p.Mood), p.Sense)
			f.AddIf(p.Words.Has("complaint"), "complaint beside", mood)
		}
	}
}

// nearestNoun guesses at the main word of the verb's object: "notes" in "write the release notes for it".
func nearestNoun(head *splitter.Phrase) *splitter.Word {
	object, last := head.Object, -1
	for i := range object {
		endsObject := object[i].Kind == splitter.Punctuation || object[i].Is("preposition", "relative")
		if endsObject && last >= 0 && !head.IsKorean {
			break
		}
		isHangulNoun := head.IsKorean && !object[i].Is("filler", "adverb", "particle")
		if object[i].IsTopic() && !head.IsKorean || isHangulNoun {
			last = i
		}
	}
	return object.At(last)
}

// Command types a shell command: validate when it names a test or a checker, else execute.
func Command(command string) Result {
	if word := checkerIn(command); word != "" {
		return Result{Type: taskgraph.Validate, With: word}
	}
	return Result{Type: taskgraph.Execute, With: strings.TrimSpace(command)}
}
