package compiler

import (
	"slices"

	"github.com/detoks/detoks/splitter"
)

// ordering holds what a request states about the order of its steps.
type ordering struct {
	steps  []*step
	stated []stated

	advice adviser
	traits []traits
	// family groups the steps that words connect; cohesion and flow describe them all.
	family         []int
	cohesion, flow string
}

type stated struct {
	// Steps from up to, but not including, to come first because of the connective.
	from, to   int
	connective string
	// thread is the step that began this line of work, with "separately" or "meanwhile".
	thread int
	// beside is the step that this one runs next to, and whose prerequisites it shares, or -1.
	beside int

	// What the step's own words point back at.
	backref, gather string
	// wholeProject is set for a check or a release that covers every edit.
	wholeProject bool
}

func readOrder(steps []*step, advice adviser) *ordering {
	o := &ordering{steps: steps, stated: make([]stated, len(steps)), advice: advice, traits: make([]traits, len(steps))}
	for j, s := range steps {
		o.stated[j] = stated{beside: -1, backref: s.backReference(), gather: s.gathering(), wholeProject: s.coversProject()}
		if j > 0 {
			o.readLink(j)
		}
	}
	o.readCohesion()
	return o
}

func (o *ordering) readLink(j int) {
	s, previous, own, before := o.steps[j], o.steps[j-1], &o.stated[j], &o.stated[j-1]
	own.thread = before.thread
	sameLine := s.sharesLine(previous)
	switch {
	case s.link == splitter.Separately:
		own.thread = j
		if sameLine && own.backref != "" {
			own.beside = j - 1
		}
	case s.link == splitter.Meanwhile:
		own.thread = j
		if sameLine || own.backref != "" || s.Block.Kind == splitter.Item {
			own.beside = j - 1
		}
	case s.scope.then != "" && s.scope.lead != previous.scope.lead:
		own.to, own.connective = j, s.scope.then
	case s.link == splitter.Finally, s.link == splitter.Then && own.gather != "":
		own.to, own.connective = j, s.connective
	case s.link == splitter.Then && len(s.after) > 0 && s.Block.Number > 0 && !sameLine:
	case s.link == splitter.Then:
		own.from, own.to, own.connective = o.thenReachesBackTo(j), j, s.connective
	case s.Mood == splitter.Question && !sameLine, s.link == splitter.Also && !sameLine && own.backref == "" && s.Block != previous.Block, s.scope.group != previous.scope.group:
	case previous.link == splitter.First:
		own.from, own.to, own.connective = j-1, j, previous.connective
	default:
		own.from, own.to, own.connective = before.from, before.to, before.connective
	}
}

// thenReachesBackTo returns the first step that a "then" at step j follows.
func (o *ordering) thenReachesBackTo(j int) int {
	s, from := o.steps[j], j-1
	within := s.sharesLine(o.steps[j-1])
	for from > 0 {
		earlier := o.steps[from-1]
		// After "A, and meanwhile B. Then C", C follows both.
		parted := from == o.stated[j].thread && (within || o.steps[from].link == splitter.Separately)
		if parted || within && !s.sharesLine(earlier) || earlier.scope.group != s.scope.group {
			break
		}
		from--
	}
	return from
}

func (o *ordering) needsAny(checks []*step, j int, edges [][]edge) bool {
	return slices.ContainsFunc(checks, func(check *step) bool {
		i := check.index - o.steps[0].index
		return i >= 0 && o.why(i, j, edges) != ""
	})
}

// backReference returns the words with which a step points at an earlier one.
func (s *step) backReference() string {
	words := s.Words[:min(len(s.Words), lookahead)]
	if len(words) > 0 && words[0].Is("therefore") && len(s.remarks) == 0 {
		return words.Find("therefore").String()
	}
	if len(words) > 0 && (s.link == splitter.Meanwhile || s.link == splitter.Also) && len(s.Main) > 0 && s.Main[0].Start > words[0].Start && (words[0].Is("while") || words[0].Is("also")) {
		words = s.Main[:min(len(s.Main), lookahead)] // "while you're at it"
	}
	nouns := 0
	for i := range words {
		w := &words[i]
		if w.IsTopic() && (len(s.Verb) == 0 || w.Start != s.Verb[0].Start) {
			nouns++
		}
		if !w.Is("backref") || i > 0 && (words[i-1].Is("also") || words[i-1].Is("please") || words[i-1].Is("be") && w.Text == "there" || words[i-1].Text == "so") || w.Is("please") || w.Is("wish") {
			continue
		}
		// In "find the file that…" and "fix the layout so it fits", the clause explains itself.
		if i > 0 && nouns > 0 && w.Is("self-reference") && !words[i-1].Is("preposition") || w.Text == "that" && i > 0 && words[i-1].Is("takes-clause") && i+2 < len(words) {
			continue
		}
		return words[i:].Find("backref").String()
	}
	return ""
}

func (s *step) gathering() string {
	words := s.Words[:min(len(s.Words), lookahead)]
	if s.Mood == splitter.Question && len(s.Lead) == 0 {
		return ""
	}
	for i := range words {
		// "both files" and "everything in lib" name their own things.
		found := words[i:].Find("gather")
		if next := i + len(found); words[i].Is("gather") && (next >= len(words) || i < len(words)-len(s.Main) || !words[next].IsLiteral() && words[next].Text != "in" || words[next].Is("done")) {
			return found.String()
		}
	}
	return ""
}

// coversProject reports whether a step runs or ships the project as a whole.
func (s *step) coversProject() bool {
	if s.run != "" || s.Verb.Has("ships") && !s.Object.Has("runtime") || s.Object.Has("release") {
		return true
	}
	return (s.Sense == "run" || s.Sense == "build" || len(s.Object) == 0) && !s.Object.Has("backref")
}
