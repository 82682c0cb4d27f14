package compiler

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"

	"github.com/detoks/detoks/scorer"
	"github.com/detoks/detoks/splitter"
)

//go:embed weights/reversed.txt
var reversedWeights string

var reversedModel = scorer.New(reversedWeights, 1)

// furthestMove is how many steps one can overtake.
const furthestMove = 4

// sequence reorders steps so that every stated edge points forward: "deploy, but first lint" becomes lint, then deploy.
func sequence(written []*step) []*step {
	sequenced := make([]*step, 0, len(written))
	for j, s := range written {
		place := len(sequenced)
		for i := max(0, j-furthestMove); i < j; i++ {
			if isReversed(written, i, j) {
				written[i].after = append(written[i].after, s)
				recent := max(0, len(sequenced)-2*furthestMove)
				place = min(place, recent+max(0, slices.Index(sequenced[recent:], written[i])))
			}
		}
		sequenced = slices.Insert(sequenced, place, s)
	}
	return sequenced
}

// isReversed reports whether step j has to go before step i, which is written earlier.
func isReversed(steps []*step, i, j int) bool {
	a, b := steps[i], steps[j]
	isSameSentence := i == j-1 && a.Head.Sentence == b.Head.Sentence
	isInPreviousSentence := a.Head.Sentence == steps[j-1].Head.Sentence && a.Head.Sentence < b.Head.Sentence
	switch {
	case b.Link == splitter.Earlier && (i == j-1 || isInPreviousSentence), i == 0 && a.Link == splitter.Finally && !a.sharesLine(b):
		return true
	case isSameSentence && a.Head.Words.At(0).Is("before") && a.Head.Cut >= splitter.Joined && b.Link == splitter.Unlinked: // before you deploy, test it
		return true
	case isSameSentence && b.Head.Words.At(0).Is("once") && (b.Link == splitter.Unlinked || b.Link == splitter.But) && b.Head.Cut == splitter.Bare: // deploy once you have tested it
		return true
	}
	return mayBeReversed(steps, i, j) && reversedModel.Odds(func(f *scorer.Features) { describeReversal(f, steps, i, j) }) > 0
}

// mayBeReversed keeps the written order wherever the request says nothing of order.
func mayBeReversed(steps []*step, i, j int) bool {
	if steps[j].words.Has("backref") && len(steps[j].orderWords) == 0 && i == j-1 && steps[i].sharesLine(steps[j]) {
		return false // "fix that too"
	}
	// In "deploy, but build and test first", the last step speaks for the one before it.
	if j+1 < len(steps) && steps[j+1].Link == splitter.And && steps[j+1].sharesLine(steps[j]) {
		j++
	}
	return slices.ContainsFunc(steps[i:j+1], func(s *step) bool { return len(s.orderWords) > 0 || s.Link == splitter.Earlier })
}

// orderWords describes each word of a clause that may state an order, such as "after", by where it stands.
func orderWords(c *splitter.Clause) (found []string) {
	for _, p := range c.Phrases[:min(len(c.Phrases), 8)] {
		words := slices.Concat(p.Connective, p.Words.First(nearby))
		for n := range words {
			if !words[n].Is("order") {
				continue
			}
			place := "inside"
			if words[n+1:].Only("adverb", "filler", "please") {
				place = "ends"
			} else if n <= len(p.Connective)+1 {
				place = "opens"
			}
			side := strconv.Itoa(min(1, max(-1, p.Start-c.Head.Start)))
			word := words[n].Token()
			found = append(found, word, word+" "+place+" "+side, word+" then "+words.At(n+1).Token(), word+" follows "+words.At(n-1).Token())
		}
	}
	return found
}

func describeReversal(f *scorer.Features, steps []*step, i, j int) {
	a, b := steps[i], steps[j]
	gap, layout := strconv.FormatBool(i == j-1), layoutOf(a.Head, b.Head)
	f.Add("layout", layout, gap, string(b.Link))
	f.Add("links", string(a.Link), string(b.Link))
	f.Add("types", string(a.Type), string(b.Type))
	f.Add("moods", string(a.Head.Mood), string(b.Head.Mood), b.Head.Cut.String())
	f.Add("ships", strconv.FormatBool(a.words.Has("ships")), strconv.FormatBool(b.words.Has("ships")))
	f.AddIf(a.namesItem(b), "a names the item")
	f.AddIf(b.namesItem(a), "b names the item")
	f.AddIf(b.namesVerbOf(a), "b names the verb")
	for _, word := range a.orderWords {
		f.Add("a", word)
		f.Add("a", word, strconv.FormatBool(a.sharesLine(b)), strconv.FormatBool(i == 0))
	}
	for _, word := range b.orderWords {
		f.Add("b", word, gap)
		f.Add("b", word, strconv.FormatBool(a.sharesLine(b)), string(b.Link))
		f.AddIf(b.namesVerbOf(a) || b.namesItem(a), "b", word, "names a")
	}
	if j+1 < len(steps) && steps[j+1].sharesLine(b) {
		for _, word := range steps[j+1].orderWords {
			f.Add("next", word, string(b.Link))
		}
	}
	for _, between := range steps[i+1 : j] {
		f.Add("between", string(between.Link), strconv.FormatBool(between.sharesLine(a)), strconv.FormatBool(between.sharesLine(b)))
		f.AddIf(slices.Contains(a.after, between), "a waits for one between", strconv.FormatBool(between.sharesLine(b)), string(b.Link))
		f.AddIf(slices.Contains(between.after, b), "one between waits for b")
	}
}

// namesItem reports whether a step names another's number or letter in their list: "after item 2", "needs B".
func (s *step) namesItem(other *step) bool {
	number := other.Head.Block.Number
	return number > 0 && s.Head.Block != other.Head.Block && slices.ContainsFunc(s.words, func(w splitter.Word) bool {
		return strings.TrimPrefix(w.Text, "#") == strconv.Itoa(number) || w.Raw == string(rune('A'+number-1))
	})
}

func (s *step) namesVerbOf(other *step) bool {
	verb := other.Head.Lemma()
	return len(verb) > 2 && slices.ContainsFunc(s.words, func(w splitter.Word) bool {
		return strings.HasPrefix(w.Stem, verb) && w.Span != s.Head.Verb.At(0).Span
	})
}
