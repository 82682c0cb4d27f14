// Package splitter cuts a request into clauses, one for each task. A clause is a
// span of the untouched request; what lies between clauses is only connectives,
// list markers, punctuation, and notes that certainly ask for nothing.
//
// English and Korean go through the same steps:
//
//  1. Mark the lines that were pasted, which are never cut (material.go).
//  2. Group the lines by their layout (blocks.go).
//  3. Propose cuts, never inside quotes, code, paths or brackets (phrases.go, mood.go).
//  4. Join what a lead-in hands over as its content (content.go).
//  5. Let a scorer pick the phrases that head a task (heads.go).
//  6. Give each head the words around it (clauses.go), and any ban on changes (bans.go).
//
// Time and memory are linear in the request.
package splitter

import "slices"

// Span is a range of bytes in the request.
type Span struct{ Start, End int }

// Clause is all the words of one task.
type Clause struct {
	Span
	Text string
	// Phrases are its parts in written order, of which Head says what is asked.
	Phrases []*Phrase
	Head    *Phrase
	// Link is its stated relation to the clause before it, and Connective the words that state it.
	Link       Link
	Connective string
	// Ban is what the request forbids this task to change.
	Ban Ban
}

// Request is a request that has been cut up.
type Request struct {
	Clauses []Clause
	// Notes are the lead-ins, greetings, ticked boxes and Constraints, such as "Don't touch the schema".
	Notes, Constraints []string
	HasTickedBox       bool
	// IsForeign is set if it is in neither English nor Korean. It is then cut at list items only.
	IsForeign bool
}

// Split cuts a request into clauses, in written order.
func Split(request string) []Clause { return Read(request).Clauses }

// Read is Split with what else was found.
func Read(request string) Request {
	lines := linesOf(request)
	markMaterial(request, lines)
	blocks := blocksOf(request, lines)
	phrases := phrasesOf(blocks)
	if !slices.ContainsFunc(phrases, func(p *Phrase) bool { return p.Mood == Pasted || !p.Words.Only() }) {
		return Request{}
	}
	r := Request{IsForeign: isForeign(blocks), HasTickedBox: slices.ContainsFunc(blocks, func(b *Block) bool { return b.isDone })}
	markNotes(phrases)
	if !r.IsForeign {
		phrases = joinContent(phrases)
	}
	if r.IsForeign {
		findItems(phrases)
	} else {
		findHeads(phrases)
	}
	r.Clauses = clausesOf(phrases)
	previous := &Phrase{Sentence: -1}
	for i := range r.Clauses {
		r.Clauses[i].finish(request)
		r.Clauses[i].readLink(previous)
		previous = r.Clauses[i].Head
	}
	markBans(r.Clauses, phrases)
	r.Notes, r.Constraints = notesOf(request, phrases)
	return r
}

// Parse reads text as one clause, whose head is the first thing that it asks for. An empty text has an empty head.
func Parse(text string) Clause {
	clauses := Split(text)
	if len(clauses) == 0 {
		// Every clause has its head among its phrases, even one with no words.
		head := &Phrase{Mood: Fragment, Block: &Block{}}
		return Clause{Head: head, Phrases: []*Phrase{head}}
	}
	whole := clauses[0]
	for _, clause := range clauses[1:] {
		whole.Phrases, whole.End = append(slices.Clip(whole.Phrases), clause.Phrases...), clause.End
	}
	whole.Text = text[whole.Start:whole.End]
	return whole
}

// Part returns a clause of its own for some of the phrases, which must be neighbours.
func (c *Clause) Part(phrases []*Phrase) Clause {
	part := Clause{Phrases: phrases, Head: phrases[max(0, slices.IndexFunc(phrases, (*Phrase).Asks))], Link: phrases[0].Link}
	if slices.Contains(phrases, c.Head) {
		part.Head, part.Link, part.Connective = c.Head, c.Link, c.Connective
	}
	part.Ban = c.Ban
	part.Span = Span{phrases[0].Start, min(c.End, phrases[len(phrases)-1].End)}
	if last := phrases[len(phrases)-1]; last.Mood != Pasted {
		part.End = last.Words.textEnd()
	}
	part.Text = c.Text[part.Start-c.Start : part.End-c.Start]
	return part
}

// IsNote reports whether the phrase is part of a note, and so certainly asks for nothing.
func (p *Phrase) IsNote() bool { return p.isNote }

// Scan returns the words of a text.
func Scan(text string) Words { return scan(text, Span{0, len(text)}) }
