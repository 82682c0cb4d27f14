package compiler

import "github.com/detoks/detoks/splitter"

// scope is what a heading or a lead-in says about the lines under it.
type scope struct {
	// indent is that of the list item that opened the scope, or -1.
	indent int
	// group is the scope that parts these tasks from their neighbours: "Backend:".
	group *scope
	// lead is the clause that introduces the scope, and owner the task that it only details.
	lead  *splitter.Clause
	owner *step

	// inOrder and anyOrder hold the words that say so.
	inOrder, anyOrder string
	// then holds the words that put the whole scope after what came before.
	then string
	// muted scopes hold no tasks: steps to reproduce, things not to do.
	muted       bool
	conditional bool
	// assorted scopes announce separate jobs: "a few small things".
	assorted bool
	// asks is set when verbless items are tasks.
	asks bool
}

// under returns the scope that the clauses of a heading or lead-in open.
func under(parent *scope, clauses []splitter.Clause, indent int) *scope {
	s := *parent
	s.indent, s.lead = indent, &clauses[len(clauses)-1]
	for i := range clauses {
		s.readOrder(&clauses[i])
	}
	if stated := s.lead.Words.Find("in-order"); stated != nil && s.lead.Asks() && s.anyOrder == "" && !s.lead.Words.Has("reproduce") {
		s.inOrder = stated.String() // "Release checklist (top to bottom)"
	}
	words := s.lead.Words
	if first := &clauses[0]; first.Link == splitter.Then {
		s.then = first.Connective
	}
	switch short := len(words.Without()) <= 4; {
	case s.lead.Mood == splitter.Prohibition && !s.lead.Verb.Has("obeys") && (s.lead.Introduces || s.lead.Block.Kind == splitter.Heading) && !words.Has("any-order") && !words.Has("in-order"),
		words.Has("background") && (short && !s.lead.Asks() || words.Has("reproduce")) && !words.Has("assorted") && !words.Has("sure-backref"):
		s.muted = true
	case s.lead.Link == splitter.Then || s.lead.Link == splitter.Finally:
		s.then = s.lead.Connective
	case short && words.Has("wrap-up") && !words.Has("agenda"):
		s.then = words.Find("wrap-up").String()
	case short && !s.lead.Asks() && s.inOrder == "":
		// Groups that are independent of each other may each have an order of their own.
		s.group = &s
		if !words.Has("any-order") {
			s.anyOrder = ""
		}
	}
	s.conditional = s.conditional || len(s.lead.Condition) > 0 || s.lead.Introduces && words.Has("if")
	s.assorted = s.assorted || words.Has("assorted") || words.Has("count")
	s.lead = beginningOf(*s.lead)
	return &s
}

// beginningOf shortens a lead-in, since every line under it reads it again.
func beginningOf(lead splitter.Clause) *splitter.Clause {
	for _, words := range []*splitter.Words{&lead.Words, &lead.Main, &lead.Object, &lead.Place} {
		*words = (*words)[:min(len(*words), lookahead)]
	}
	return &lead
}

func (s *scope) readOrder(c *splitter.Clause) {
	if c.Asks() && !isLeadIn(c) {
		return
	}
	// "steps" alone is the weakest sign, so "these steps are independent" is not in order.
	if words := c.Words.Find("any-order"); words != nil && !c.Words.Has("denies-order") {
		s.anyOrder, s.inOrder = words.String(), ""
	} else if words := c.Words.Find("in-order"); words != nil && !c.Words.Has("reproduce") {
		s.inOrder, s.anyOrder = words.String(), ""
	}
}

// isLeadIn reports whether a clause only announces what follows: "Do these:", "Can you handle the following?".
func isLeadIn(c *splitter.Clause) bool {
	left := c.Object.Without("agenda", "determiner", "count", "assorted", "filler", "please", "adverb", "any-order", "in-order", "generic", "particle")
	if c.Mood == splitter.Wish && c.Sense == "do" && c.Words.Has("any-order") {
		return true
	}
	return len(left) == 0 && (c.Introduces || c.Object.Has("agenda") || c.Sense == "do" && len(c.Condition) == 0 && c.Link == splitter.Unlinked) || c.Sense == "do" && c.Words.Has("agenda")
}
