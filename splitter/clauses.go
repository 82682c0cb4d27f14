package splitter

import "slices"

// clausesOf gives each head the phrases around it, so that every phrase is in one clause.
func clausesOf(phrases []*Phrase) []Clause {
	var clauses []Clause
	start, head := 0, -1
	for i, p := range phrases {
		if !p.isHead {
			continue
		}
		if head >= 0 {
			end := head + 1 + boundary(phrases[head], phrases[head+1:i+1])
			clauses, start = append(clauses, Clause{Head: phrases[head], Phrases: phrases[start:end]}), end
		}
		head = i
	}
	return append(clauses, Clause{Head: phrases[head], Phrases: phrases[start:]})
}

// boundary returns where the next clause starts, among the phrases after one head up to the next.
func boundary(head *Phrase, following []*Phrase) int {
	last := len(following) - 1
	next := following[last]
	switch {
	case next.Sentence != head.Sentence:
		return strongestCut(following)
	case next.IsKorean:
		return 0 // the verb ends its clause
	}
	// In "fix it, and once that is in, deploy", the clause starts at the connective.
	start := last
	for start > 0 && following[start].Link == Unlinked && !following[start-1].Asks() {
		start--
	}
	if opener := following[start]; opener.Mood == Fragment && (opener.Link == And || opener.Link == Unlinked) || opener.Cut == Bare {
		return last
	}
	return start
}

// strongestCut picks among the starts of sentences. A remark goes with the task before it, unless the next one points at it.
func strongestCut(following []*Phrase) int {
	next := following[len(following)-1]
	best, highest := 0, -1
	for i, p := range following {
		strength := 4 * int(p.Cut)
		switch {
		case p.Cut < Sentence:
			continue
		case p.Mood == Pasted:
			strength = 0
		case p.Block == next.Block.Parent && p.Cut >= NewLine, p.Block == next.Block && p.Cut >= NewLine && p.Block.Kind == Item:
			strength += 5
		case p.Link != Unlinked && p.Link != And && p.Link != But:
			strength += 2
		case p.Mood == Statement && (next.Object.First(2).Has("pronoun") || sharedTopics(p.Words, next.Words) > 0):
			strength++
		}
		if strength >= highest {
			best, highest = i, strength
		}
	}
	return best
}

// finish leaves the notes at either end out of the clause, and sets its text.
func (c *Clause) finish(request string) {
	isAsked := func(p *Phrase) bool { return !p.isNote || p == c.Head }
	c.Phrases = c.Phrases[slices.IndexFunc(c.Phrases, isAsked):]
	for !isAsked(c.Phrases[len(c.Phrases)-1]) {
		c.Phrases = c.Phrases[:len(c.Phrases)-1]
	}
	first, last := c.Phrases[0], c.Phrases[len(c.Phrases)-1]
	c.Span = Span{first.Start, last.End}
	if last.Mood != Pasted && (first.Sentence == last.Sentence || last.Words.Last(1)[0].Text == ",") {
		c.End = last.Words.textEnd()
	}
	// A list that stays in one task keeps its first marker.
	if first.Cut >= NewLine && last.Block != first.Block && last.Block.Parent != first.Block && last.Mood != Pasted {
		c.Start = first.Block.mark
	}
	c.Text = request[c.Start:c.End]
}

// readLink finds the connective that ties a clause to the one before it: at its start, or else beside its head.
func (c *Clause) readLink(previous *Phrase) {
	for _, p := range c.Phrases {
		if p.Link != Unlinked && (p == c.Phrases[0] || p.Sentence == c.Head.Sentence && p.Start <= c.Head.Start) {
			c.offer(p.Link, p.Connective.trimEnd().Find(string(p.Link)))
		}
	}
	words := c.Head.Words.trimEnd()
	if c.Head.IsKorean && previous.Sentence == c.Head.Sentence {
		c.offer(Then, previous.Words.trimEnd().Last(2).Find("after", "then")) // 고치고 나서
	}
	for _, link := range []Link{Also, Then, Finally, Meanwhile, Separately} {
		// "can you also fix it", "fix it afterwards"
		for i := range words {
			isOutside := i < len(words)-len(c.Head.Object) || i+words[i].length(string(link)) == len(words)
			if c.Head.IsKorean {
				isOutside = link == Finally || link == Separately
			}
			if found, _ := connectiveAt(words, i, c.Head.IsKorean); found == link && isOutside && !words.At(i-1).Is("determiner", "preposition") {
				c.offer(link, words[i:].Find(string(link)))
			}
		}
	}
}

// offer sets the link, if some words give one that is stronger than the present one.
func (c *Clause) offer(link Link, words Words) {
	if words != nil && link != c.Link && strongest(c.Link, link) == link {
		c.Link, c.Connective = link, words.String()
	}
}
