package splitter

import "slices"

// markNotes finds the sentences that certainly ask for nothing. Any other stays in the text of a task.
func markNotes(phrases []*Phrase) {
	for start, end := 0, 0; start < len(phrases); start = end {
		for end < len(phrases) && phrases[end].Sentence == phrases[start].Sentence {
			end++
		}
		sentence, block := phrases[start:end], phrases[start].Block
		hasChild := end < len(phrases) && phrases[end].Block.Parent == block
		isLeadIn := hasChild && phrases[end].Block.Kind != Material && announces(sentence)
		constrains := isConstraint(sentence)
		isNote := block.isDone || isLeadIn || constrains || isPleasantry(sentence)
		for _, p := range sentence {
			p.isNote, p.constrains = isNote, constrains
		}
	}
}

// announces is true of "Backend:", "A few small things" and "Do these in order:".
func announces(sentence []*Phrase) bool {
	const longest = 6
	block := sentence[0].Block
	isTitle := len(block.Words) <= longest && block.Introduces() && block.Kind != Item
	return !slices.ContainsFunc(sentence, func(p *Phrase) bool {
		isEmpty := p.Words.Only("verb.do", "please", "filler", "adverb", "determiner", "preposition", "agenda", "assorted", "in-order", "any-order")
		return !isEmpty && (!isTitle || p.Mood != Fragment || p.Words.Has("complaint"))
	})
}

// isConstraint is true of "Don't touch the schema", which is about the work. "Don't show the logo" asks for a change.
func isConstraint(sentence []*Phrase) bool {
	first := sentence[0]
	subject := first.opening().First(5)
	if first.IsKorean {
		subject = first.Words.Last(5)
	}
	goesOnToAsk := slices.ContainsFunc(sentence[1:], func(p *Phrase) bool { return p.Mood != Fragment && p.Mood != Prohibition })
	return first.Mood == Prohibition && subject.Has("process") && !goesOnToAsk
}

func isPleasantry(sentence []*Phrase) bool {
	return !slices.ContainsFunc(sentence, func(p *Phrase) bool { return p.Mood == Pasted || !p.Words.Only("filler") })
}

// notesOf returns the text of each note, with its list marker, and again those that are constraints.
func notesOf(request string, phrases []*Phrase) (notes, constraints []string) {
	start := 0
	for i, p := range phrases {
		if p.Cut >= NewLine {
			start = p.Block.mark
		} else if p.Cut == Sentence && p.Mood != Pasted {
			start = slices.Concat(p.Connective, p.Words)[0].Start
		}
		if !p.isNote || p.isHead || i+1 < len(phrases) && phrases[i+1].Sentence == p.Sentence {
			continue
		}
		notes = append(notes, request[start:p.End])
		if p.constrains {
			constraints = append(constraints, request[start:p.End])
		}
	}
	return notes, constraints
}
