package compiler

import (
	"slices"
	"strings"

	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

// quantifier says how clearly the words ask for the items one by one.
type quantifier int

const (
	all quantifier = iota + 1
	every
	each
)

// set is the words of a sentence that may name its items: "every .js file in src", or "#12, #15 and #19".
// Rules read where it stands and what its items are, and a scorer decides whether the step is done for each.
type set struct {
	sentence string
	terms    terms
	// first and last are its terms, noun the one that says what the items are, and verb that of the step's order, or -1.
	first, last, noun, verb int
	// phrase is the one that it starts in.
	phrase          *splitter.Phrase
	quantifier      quantifier
	items           []string
	pattern, folder string
	// isHanded is set if the terms only point at a list, and isFound if at what the step before finds.
	isHanded, isFound bool
	// listAt is where in the sentence a handed list stood.
	listAt int
	// isNarrowed is set if words that no glob can hold pick the items, as in "every exported file" or "that uses moment".
	isNarrowed bool
	// goesOn is set if such words lie outside the terms, so that the mark cannot take the set's place.
	goesOn bool
}

// longestWithSet is the length in bytes past which a step is a specification, in which "every" describes the product.
const longestWithSet = 600

// findSet returns the likeliest words for the items of step i, or nil if it cannot have any.
func findSet(steps []*step, i int, request string, list *handedList) *set {
	s := steps[i]
	isAgentsOwn := s.run == "" && len(s.repairs) == 0 && !s.isForeign && !s.Head.MayBeContent && !s.Head.Block.MayBePasted
	if !isAgentsOwn || len(s.text) > longestWithSet || s.ships() || laterStep(&s.Clause) >= 0 {
		return nil
	}
	var best *set
	for _, found := range s.sets(request, list) {
		if (best == nil || found.rank() > best.rank()) && (!s.onlySearches() || found.leadsOn()) {
			best = found
		}
	}
	isWritten := best != nil && (best.items != nil || best.folder+best.pattern != "")
	if !isWritten && i > 0 && s.takesFound(steps[i-1]) {
		best = &set{sentence: s.text, terms: termsOf(s.text), phrase: s.Head, quantifier: each, isFound: true}
	}
	if best == nil || best.terms.has(oneJobWords) || takesBack.MatchString(request) {
		return nil
	}
	return best
}

// sets returns all that the step's sentences name.
func (s *step) sets(request string, list *handedList) (sets []*set) {
	for n, opening := range s.Phrases {
		if n > 0 && s.Phrases[n-1].Sentence == opening.Sentence {
			continue
		}
		phrases := slices.DeleteFunc(slices.Clone(s.Phrases[n:]), func(p *splitter.Phrase) bool { return p.Sentence != opening.Sentence })
		start, end := opening.Start, min(s.End, phrases[len(phrases)-1].End)
		if start >= end || !strings.Contains(s.text, request[start:end]) {
			continue
		}
		blank := set{sentence: request[start:end], terms: termsOf(request[start:end])}
		hasVerb := s.Head.Asks() && s.Head.Sense != ""
		blank.verb = slices.IndexFunc(blank.terms, func(t term) bool { return hasVerb && start+t.Start == s.Head.Verb.At(0).Start })
		readers := []func(*set) bool{(*set).readList, (*set).readEnglish, (*set).readBareEach}
		switch {
		case list != nil && s.Start <= list.at+1 && list.at <= s.End+1:
			blank.items, blank.isHanded, blank.listAt = list.items, true, list.at-start
			readers = []func(*set) bool{(*set).readPointer}
		case isKorean(blank.sentence):
			readers = []func(*set) bool{(*set).readList, (*set).readKorean, (*set).readBareEach}
		}
		for i, t := range blank.terms {
			p := phrases[slices.IndexFunc(phrases, func(p *splitter.Phrase) bool { return start+t.Start < p.End })]
			if p.Mood == splitter.Pasted || p.Mood == splitter.Prohibition || p.Words.First(3).Has("dont") || p.MayBeContent {
				continue
			}
			for _, read := range readers {
				found := blank
				found.first, found.last, found.noun, found.phrase = i, i, i, p
				if read(&found) {
					sets = append(sets, &found)
				}
			}
		}
	}
	return sets
}

// rank says which of a step's sets is meant: the one that says most plainly what the items are, and of equals the first.
func (f *set) rank() int {
	const (
		vague = iota
		likely
		plain
		spelledOut
	)
	// In "add a.md, b.md and c.md to each package", the list is what the items get.
	isAdded := f.first == f.verb+1 && addingVerbs.has(f.terms.at(f.verb).key)
	isOneByOne := f.quantifier >= every
	switch {
	case f.isHanded, f.folder+f.pattern != "":
		return spelledOut
	case f.isFound, f.items == nil && isOneByOne && f.terms[f.noun].namesKind():
		return plain
	case f.items == nil && (isOneByOne && f.terms[f.noun].mayBeNoun() || f.terms[f.noun].namesKind()):
		return likely
	case f.items == nil, isAdded:
		return vague
	case isOneByOne, f.shape() != wordShape && (len(f.items) > 2 || f.shape() != nameShape):
		return plain
	}
	return min(len(f.items)-2, likely)
}

// onlySearches is true of "find every file that uses moment", whose answer is one list.
func (s *step) onlySearches() bool {
	isSearch := s.Head.Sense == "find" || s.Head.Sense == "look" && s.Head.Object.At(0).Text == "which"
	goesThrough := strings.HasPrefix(s.Head.Lemma(), "go-")
	return isSearch && s.reads() && !goesThrough && (s.Head.IsKorean || markEach(s.text) == s.text)
}

// takesFound is true of "migrate each one" after "find the files that use moment".
func (s *step) takesFound(previous *step) bool {
	finds := (previous.reads() || previous.is(taskgraph.Validate) && previous.Head.Sense == "look") && previous.chain == nil && len(previous.repairs) == 0
	return finds && previous.Head.Asks() && !s.gathers() && markEach(s.text) != s.text
}

// leadsOn is true of an opening "for each", which holds for the steps after it in its sentence.
func (f *set) leadsOn() bool {
	if isKorean(f.sentence) {
		return f.terms[f.noun:f.last+1].hasParticle(eachParticles) || strings.HasPrefix(f.terms.at(f.last+1).key, "대해")
	}
	if f.isFound {
		return f.terms[0].key == "for"
	}
	goesThrough := f.terms.at(f.verb).key == "go" && f.first == f.verb+2
	return (f.last < f.verb || goesThrough) && f.quantifier >= every
}
