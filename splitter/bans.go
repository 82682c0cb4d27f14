package splitter

import "slices"

// Ban is how much a request forbids its agents to change.
type Ban uint8

// The bans. One that names a part of the project, or makes an exception, is none.
const (
	NoBan    Ban = iota
	BansCode     // "don't touch the code" and "no changes", which leave room for an edit that is asked for
	BansAll      // "don't change anything"
)

// markBans gives each clause the strongest ban that holds for it: one in its own list item, or in no item.
func markBans(clauses []Clause, phrases []*Phrase) {
	everywhere, inItem := NoBan, map[*Block]Ban{}
	for start, end := 0, 0; start < len(phrases); start = end {
		for end < len(phrases) && phrases[end].Sentence == phrases[start].Sentence {
			end++
		}
		block := phrases[start].Block
		inItem[block] = max(inItem[block], banIn(phrases[start:end]))
	}
	isTask := map[*Block]bool{}
	for _, c := range clauses {
		isTask[c.Head.Block] = true
	}
	for block, ban := range inItem {
		if !block.isMuted && (block.Kind != Item || !isTask[block]) {
			everywhere = max(everywhere, ban)
		}
	}
	for i := range clauses {
		clauses[i].Ban = max(everywhere, inItem[clauses[i].Head.Block])
	}
}

func banIn(sentence []*Phrase) Ban {
	if slices.ContainsFunc(sentence, func(p *Phrase) bool { return p.Mood == Condition || p.Words.Has("exception") }) {
		return NoBan
	}
	ban := NoBan
	for i, p := range sentence {
		hasSubject := i > 0 && p.Cut == Bare && !sentence[i-1].Asks() // the buttons don't change anything
		isNarrowed := !p.IsKorean && i+1 < len(sentence) && sentence[i+1].narrows()
		if !hasSubject && !isNarrowed {
			ban = max(ban, p.Bans())
		}
	}
	return ban
}

// narrows is true of the second part of "don't change anything | while it runs".
func (p *Phrase) narrows() bool {
	return p.Cut == Bare && !p.Asks() && !p.Words.Only("please", "filler")
}

// Bans returns what the phrase, taken alone, forbids. It has to say nothing else.
func (p *Phrase) Bans() Ban {
	rest := p.Words.Without("dont", "alters", "any-file", "any-code", "hands-off", "ban-padding", "ships", "please", "filler", "adverb")
	isBan := p.Words.Has("hands-off") || p.Words.Has("dont") && p.Words.Has("alters")
	switch {
	case len(rest) > 0 || !isBan:
		return NoBan
	case p.Words.Has("any-code") || !p.Words.Has("any-file", "hands-off"):
		return BansCode
	}
	return BansAll
}
