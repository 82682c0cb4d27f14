package compiler

import (
	"strings"

	"github.com/detoks/detoks/classifier"
	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

// roles sorts every clause into a task, a detail of a task, or a note.
type roles struct {
	request string
	// blocks holds the clauses of each line or list item.
	blocks [][]splitter.Clause
	// asking counts the clauses that ask for something in their own right.
	asking int

	steps []*step
	notes []splitter.Span
	// open is the task that the next clause may still detail.
	open *step
	// remarks are the notes since the last task.
	remarks []*splitter.Clause
	// mutedBy is the scope of the last note, so that a muted section stays one note.
	mutedBy *scope
}

func blocksOf(clauses []splitter.Clause) [][]splitter.Clause {
	var blocks [][]splitter.Clause
	start := 0
	for i := range clauses {
		if i+1 == len(clauses) || clauses[i+1].Block != clauses[i].Block {
			blocks, start = append(blocks, clauses[start:i+1]), i+1
		}
	}
	return blocks
}

func readRoles(request string, clauses []splitter.Clause) ([]*step, []string) {
	r := roles{request: request, blocks: blocksOf(clauses)}
	for i := range clauses {
		if c := &clauses[i]; c.Asks() && !isLeadIn(c) && !c.Block.Ticked && c.Block.Kind != splitter.Heading {
			r.asking++
		}
	}
	r.walk()
	if len(r.steps) == 0 {
		return []*step{wholeRequest(request, clauses)}, nil
	}
	for _, s := range r.steps {
		s.text = request[s.start:s.End]
		s.collect(s.Words, s.Verb)
		for _, detail := range s.details {
			s.text = request[s.start:detail.End]
			s.collect(detail.Words, nil)
		}
	}
	notes := make([]string, len(r.notes))
	for i, span := range r.notes {
		notes[i] = request[span.Start:span.End]
	}
	return r.steps, notes
}

// wholeRequest is the one task of a request that asks for nothing in so many words.
func wholeRequest(request string, clauses []splitter.Clause) *step {
	s := &step{Clause: &clauses[0], text: request, scope: &scope{}, narrowed: true}
	s.Result = classifier.Result{Type: taskgraph.Modify, Guess: true}
	if first := &clauses[0]; first.Mood == splitter.Fragment || first.Asks() {
		s.Result = classifier.Clause(first)
	}
	return s
}

func (r *roles) walk() {
	root := &scope{indent: -1}
	// section lasts until the next heading, and lists holds the open lists within it.
	section, lists := root, []*scope(nil)
	for b, clauses := range r.blocks {
		block := clauses[0].Block
		switch block.Kind {
		case splitter.Heading:
			section, lists = under(root, clauses, -1), nil
			// With nothing else asked for, the acceptance criteria are the work.
			section.muted = section.muted && !(section.lead.Words.Has("criteria") && r.asksOnlyUnder(b))
			r.heading(b, section)
		case splitter.Verbatim:
			r.pasted(&clauses[0], section)
		case splitter.Line:
			// Background ends with its first paragraph or list; what follows may ask for something.
			if section.muted && block.AfterBlank && r.blocks[b-1][0].Block.Kind != splitter.Heading || section.muted && !section.lead.Words.Has("strictly-background") && r.blocks[b-1][0].Block.Kind == splitter.Heading {
				unmuted := *section
				unmuted.muted = false
				section = &unmuted
			}
			if len(lists) > 0 && r.blocks[b-1][0].Block.Kind == splitter.Line && !block.AfterBlank && !clauses[len(clauses)-1].Introduces {
				r.block(b, lists[0])
				continue
			}
			lists = []*scope{r.block(b, section)}
			if !r.hasChildren(b) && !clauses[len(clauses)-1].Introduces {
				lists = nil
			}
		case splitter.Item:
			for len(lists) > 0 && lists[len(lists)-1].indent >= block.Indent {
				lists = lists[:len(lists)-1]
			}
			if len(lists) == 0 {
				list := *section
				list.asks = r.verblessItemsAsk(b, &list)
				lists = append(lists, &list)
			}
			lists = append(lists, r.block(b, lists[len(lists)-1]))
		}
	}
}

// asksOnlyUnder reports whether every clause that asks for something is in the section of heading b.
func (r *roles) asksOnlyUnder(b int) bool {
	within := 0
	for _, clauses := range r.blocks[b+1 : min(len(r.blocks), b+lookahead)] {
		if clauses[0].Block.Kind == splitter.Heading {
			break
		}
		for i := range clauses {
			if clauses[i].Mood == splitter.Command {
				within++
			}
		}
	}
	return within > 0 && within >= r.asking
}

// heading makes a task of "## Fix the login" when nothing under it asks for one.
func (r *roles) heading(b int, section *scope) {
	clauses := r.blocks[b]
	asks := clauses[0].Mood == splitter.Command && !section.muted && len(clauses[0].Object) > 0 && !isLeadIn(&clauses[0]) && !clauses[0].Words.Has("template")
	for n := b + 1; asks && n < len(r.blocks) && r.blocks[n][0].Block.Kind != splitter.Heading; n++ {
		asks = !anyAsks(r.blocks[n])
	}
	if asks && (r.asking == 0 || b > 0) {
		r.task(&clauses[0], section)
		section.owner = r.open
		clauses = clauses[1:]
	}
	for i := range clauses {
		r.place(&clauses[i], section, section.owner != nil)
	}
}

func (r *roles) pasted(c *splitter.Clause, in *scope) {
	announced := r.open != nil && (r.open.last().Introduces || r.open.Block.Kind == splitter.Item && c.Block.Indent > r.open.Block.Indent || in.owner == r.open)
	r.place(c, in, announced)
}

func (s *step) last() *splitter.Clause {
	if len(s.details) > 0 {
		return s.details[len(s.details)-1]
	}
	return s.Clause
}

// block reads one line or item, and returns the scope of any list under it.
func (r *roles) block(b int, in *scope) *scope {
	clauses := r.blocks[b]
	block, last := clauses[0].Block, &clauses[len(clauses)-1]
	indent := -1
	if block.Kind == splitter.Item {
		indent = block.Indent
	}
	inner := under(in, clauses, indent)
	inner.muted = inner.muted || block.Ticked
	if in.muted || block.Ticked || in.owner != nil {
		for i := range clauses {
			r.place(&clauses[i], in, in.owner != nil)
		}
		return inner
	}

	hasChildren := r.hasChildren(b)
	detailed := hasChildren && r.childrenOnlyDetail(b)
	scope, before := in, len(r.steps)
	for i := range clauses {
		c := &clauses[i]
		if c.Link == splitter.Then || c.Link == splitter.Finally {
			scope = in
		}
		if !hasChildren && !c.Asks() {
			scope = r.applyOrder(c, scope, r.steps[before:])
		}
		titles := block.Kind == splitter.Line && len(clauses) == 1 && (c.End == block.End || len(c.Verb) == 0 || c.Words.Has("announces"))
		// "We ship tomorrow. In this order:" states a goal, and the list is the work.
		goal := hasChildren && !detailed && block.Kind == splitter.Line && c != last && inner.inOrder+inner.anyOrder != "" && (c.Mood == splitter.Wish || c.Verb.Has("memo") || c.Sentence == last.Sentence && last.Sense == "do")
		// "Email from the client:" only labels what is pasted under it.
		labels := c == last && c.Introduces && b+1 < len(r.blocks) && r.blocks[b+1][0].Mood == splitter.Pasted && r.asking > 1 && isLabel(c)
		leads := goal || labels || c == last && hasChildren && !detailed && (c.Introduces || !c.Asks() || titles || c.Sense == "do" && inner.inOrder+inner.anyOrder != "") || hasChildren && !detailed && c.Asks() && isLeadIn(c)
		switch role := r.roleOf(clauses, i, in, len(r.steps) > before); {
		case leads || c == last && inner.muted && hasChildren:
			r.place(c, inner, false)
		case role == asTask || asksForLoop(c):
			r.task(c, scope)
		default:
			r.place(c, in, role == asDetail)
		}
	}
	// "Update the README to say:" is followed by text, not by tasks.
	quotes := !hasChildren && last.Introduces && last.Words.Has("quotes") && last.Sense != "explain"
	if (detailed || quotes) && r.open != nil {
		inner.owner = r.open
	} else if hasChildren {
		inner.asks = r.verblessItemsAsk(b+1, inner)
	}
	return inner
}

// isLabel reports whether a clause's verb is better read as a noun.
func isLabel(c *splitter.Clause) bool {
	return c.Mood == splitter.Command && c.Verb.Has("noun") && !c.Verb.Has("chore") && c.Sense != "run" && (len(c.Object) == 0 || !c.Object[0].Is("determiner"))
}

// applyOrder reads a remark such as "These don't overlap". It speaks of the
// sentence before it if that asked for several things, else of what follows.
func (r *roles) applyOrder(remark *splitter.Clause, in *scope, earlier []*step) *scope {
	stated := *in
	stated.readOrder(remark)
	if stated.anyOrder == in.anyOrder && stated.inOrder == in.inOrder {
		return in
	}
	if len(earlier) < 2 {
		return &stated
	}
	for i := len(earlier) - 1; i >= max(0, len(earlier)-lookahead); i-- {
		earlier[i].scope = &stated
		if earlier[i].link == splitter.Then {
			break
		}
	}
	return in
}

func (r *roles) task(c *splitter.Clause, in *scope) {
	// "…, but do that last" only places the task before it.
	if r.open != nil && c.Sense == "do" && c.Link == splitter.Finally && c.Object.Has("pronoun") && len(c.Object.Without("pronoun", "finally")) == 0 {
		r.open.link, r.open.connective, r.open.details = c.Link, c.Connective, append(r.open.details, c)
		return
	}
	s := &step{Clause: c, Result: classifier.Clause(c), scope: in, link: c.Link, connective: c.Connective, remarks: r.remarks}
	if !c.Asks() && s.Guess && in.lead != nil && in.lead.Asks() && in.lead.Sense != "do" {
		s.Result = classifier.Clause(in.lead)
	} else if !c.Asks() && s.Guess && in.lead != nil && in.lead.Words.Has("checks") {
		s.Result = classifier.Result{Type: taskgraph.Validate, With: in.lead.Words.Find("checks").String()}
	}
	for _, remark := range r.remarks {
		s.narrowed = s.narrowed || remark.Words.Has("elsewhere") || remark.Mood != splitter.Pasted && remark.Words[0].Is("if")
		// "Separately: the footer is off. Fix it." carries its link on the remark.
		if (remark.Link == splitter.Also || remark.Link == splitter.Separately || remark.Link == splitter.Meanwhile) && s.link <= splitter.And {
			s.link, s.connective = remark.Link, remark.Connective
		}
	}
	// Measuring what was just changed is a check on that change.
	if s.Type == taskgraph.Analyze && c.Verb.Has("measures") && len(r.steps) > 0 && (r.steps[len(r.steps)-1].changesCode() || r.steps[len(r.steps)-1].Type == taskgraph.Execute) && c.Link != splitter.Separately && c.Link != splitter.Also {
		s.Type = taskgraph.Validate
	}
	r.adoptComplaint(s)
	r.steps, r.open, r.remarks, r.mutedBy = append(r.steps, s), s, nil, nil
}

// adoptComplaint makes one task of "The tooltip is clipped. Fix it."
func (r *roles) adoptComplaint(s *step) {
	s.start = s.Start
	if len(s.remarks) == 0 || len(r.notes) == 0 || s.Mood != splitter.Command {
		return
	}
	remark, last := s.remarks[len(s.remarks)-1], len(r.notes)-1
	pointsBack := len(s.Object.Without("pronoun", "please", "filler", "particle", "adverb")) == 0 && (s.Sense == "fix" || s.Sense == "do")
	// "The favicon is blurry, replace it with the SVG"
	pointsBack = pointsBack || remark.Sentence == s.Sentence && remark.Mood == splitter.Statement && len(s.Object) == 1 && s.Object[0].Is("it") && s.changesCode()
	if pointsBack && remark.Block == s.Block && remark.Span == r.notes[last] && (remark.Mood == splitter.Statement || remark.Mood == splitter.Fragment) {
		s.start, s.adopted, r.notes = remark.Start, true, r.notes[:last]
		s.collect(remark.Words, nil)
	}
}

// place adds a clause that is no task to the open task, or else to the notes.
func (r *roles) place(c *splitter.Clause, in *scope, detail bool) {
	if r.open != nil && narrows(c) {
		r.open.narrowed, detail = true, detail || c.Block == r.open.Block && len(c.Condition) > 0
	}
	if detail && r.open != nil {
		r.open.details = append(r.open.details, c)
		return
	}
	r.open, r.remarks = nil, append(r.remarks, c)
	span, last := c.Span, len(r.notes)-1
	if c.Block.Ticked {
		span.Start = c.Block.Mark
	}
	muted := in.muted || c.Block.Ticked
	if last >= 0 && (muted && r.mutedBy != nil && r.mutedBy.lead == in.lead || span.Start < r.notes[last].End) {
		r.notes[last].End = span.End
	} else if strings.TrimSpace(c.Text) != "" {
		r.notes = append(r.notes, span)
	}
	r.mutedBy = nil
	if muted {
		r.mutedBy = in
	}
}

// narrows reports whether a remark limits the task before it: "Only the unit tests.", "But not if CI is red."
func narrows(c *splitter.Clause) bool {
	if c.Mood == splitter.Pasted || c.Block.Kind == splitter.Heading {
		return false
	}
	return c.Words.Has("narrows") && (c.Mood != splitter.Statement || c.Words[0].Is("narrows")) || c.Words.Has("if") && !c.Words.Has("fails") || c.Words.Has("elsewhere")
}

func anyAsks(clauses []splitter.Clause) bool {
	for i := range clauses {
		if clauses[i].Asks() {
			return true
		}
	}
	return false
}

// foreignSteps splits a request in an unknown language at its outermost list items.
func foreignSteps(request string, clauses []splitter.Clause) ([]*step, []string) {
	in := &scope{inOrder: "written order"}
	var steps []*step
	var notes []string
	var open *step
	for i := range clauses {
		switch c := &clauses[i]; {
		case open != nil && c.Block.Indent > open.Block.Indent:
			open.text = request[open.Start:c.End]
		case c.Block.Kind == splitter.Item && !c.Block.Ticked:
			open = &step{Clause: c, text: c.Text, scope: in, Result: classifier.Result{Type: taskgraph.Modify, Guess: true}}
			steps = append(steps, open)
		default:
			open, notes = nil, append(notes, request[c.Block.Mark:c.End])
		}
	}
	if len(steps) < 2 {
		return []*step{{Clause: &clauses[0], text: request, scope: in, Result: classifier.Result{Type: taskgraph.Modify, Guess: true}}}, nil
	}
	return steps, notes
}
