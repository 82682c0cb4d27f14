package splitter

import "slices"

// leadIn is the phrases that ask for some work and then point ahead, as "Add this to the README:" does.
type leadIn struct {
	// ask is the first of them to ask, and last the one that the content follows.
	ask, last *Phrase
	phrases   []*Phrase
	words     Words
}

// joinContent makes one pasted phrase of each text that a lead-in hands over, so that no later pass finds a task in it.
// What only may be such a text is marked MayBeContent.
func joinContent(phrases []*Phrase) []*Phrase {
	joined := make([]*Phrase, 0, len(phrases))
	// under holds the blocks that stand under a lead-in that asks for work, and inline is the last such lead-in within a line.
	under, introduces, inline := map[*Block]bool{}, map[*Block]bool{}, &Phrase{Sentence: -1}
	hasAsked, hasOpenEnd := false, false
	for i := 0; i < len(phrases); i++ {
		p := phrases[i]
		under[p.Block] = under[p.Block.Parent] || introduces[p.Block.Parent]
		mayGoOn := hasOpenEnd || inline.Block == p.Block
		p.MayBeContent = under[p.Block] || inline.Sentence == p.Sentence || mayGoOn && slices.ContainsFunc(p.Words, isQuoted)
		joined, hasAsked = append(joined, p), hasAsked || p.Asks()
		if i+1 == len(phrases) || p.Block.isMuted {
			continue
		}
		following := phrases[i+1:]
		lead, found := leadInAt(joined, following[0], hasAsked)
		if !found {
			continue
		}
		if following[0].Block == p.Block {
			inline = p
		} else {
			introduces[p.Block] = true
		}
		if content := lead.content(following); len(content) > 0 {
			for _, part := range lead.phrases {
				part.onlyLeads = part.Mood == Fragment || part.IsKorean && !part.Asks() // README에 다음 | 내용을 추가해줘:
			}
			p.isNote, hasOpenEnd = false, true
			joined, i = append(joined, asMaterial(content)), i+len(content)
		}
	}
	return joined
}

func isQuoted(w Word) bool { return w.Kind == Code || w.Kind == Quote }

// leadInAt finds the lead-in that ends with the last of the phrases, if it asks for work of its own, as "Do these:" does not.
func leadInAt(phrases []*Phrase, next *Phrase, hasAsked bool) (lead leadIn, found bool) {
	const mostPhrases = 8
	last := phrases[len(phrases)-1]
	hasColon := last.Words.At(len(last.Words)-1).Text == ":"
	if !hasColon && (next.Sentence == last.Sentence || !last.Words.Has("ahead")) {
		return leadIn{}, false
	}
	lead.last = last
	if hasAsked && last.Cut >= Sentence && last.Words.Only("content-title", "determiner") {
		lead.ask, lead.words = last, last.Words
		return lead, true
	}
	for n := len(phrases) - 1; n >= max(0, len(phrases)-mostPhrases); n-- {
		p := phrases[n]
		lead.phrases = phrases[n:]
		lead.words = slices.Concat(p.Connective, p.Words.Last(lookahead), lead.words)
		if p.asksForWork() {
			lead.ask = p
		}
		if p.Cut >= Sentence || p.Cut == Colon || p.Link != Unlinked && p.Link != And {
			break
		}
	}
	return lead, lead.ask != nil
}

// asksForWork is false of "Do the following" and "I need you to run these", which leave it to what follows.
func (p *Phrase) asksForWork() bool {
	if p.Mood == Wish && !p.Words.Has("speaker") && p.Words.Has("prescribes") { // it should do the following
		return true
	}
	isBareVerb := p.Cut == Bare && !p.IsKorean && !p.Words.Has("points", "ahead") // before the auditors | show up
	isLabel := !p.IsKorean && p.Verb.Has("noun") && p.Object.Only()               // Design:
	return p.Asks() && !isBareVerb && !isLabel && !p.onlyAnnounces()
}

func (p *Phrase) onlyAnnounces() bool {
	if p.Mood == Command && slices.Contains([]string{"do", "run", "keep"}, p.Sense) {
		return true
	}
	return p.Words.Only("verb.do", "verb.run", "please", "filler", "adverb", "determiner", "preposition", "subject", "wish", "done",
		"agenda", "assorted", "in-order", "any-order")
}

// content returns the phrases that the lead-in certainly hands over, from the front of those that follow it.
func (l leadIn) content(following []*Phrase) []*Phrase {
	block, first := l.last.Block, following[0]
	while := func(holds func(*Phrase) bool) []*Phrase {
		end := slices.IndexFunc(following, func(p *Phrase) bool { return !holds(p) })
		if end < 0 {
			return following
		}
		return following[:end]
	}
	isInline, isText := first.Block == block, l.handsOverText()
	isQuotation := isInline && isQuoted(first.Words[0]) && len(first.Words.Without()) == 1
	namesNothing := l.ask.Sense == "make" && !l.ask.IsKorean && l.ask.Object.Only("determiner", "agenda")
	switch {
	case namesNothing && first.Block.Kind == Item: // "Implement the following:" leaves the jobs to its list
		return nil
	case first.Mood == Pasted && (first.Block.isFenced || !isText), isQuotation:
		return nil // its end is marked already
	case !isText && !l.isSpecified(isInline):
		return nil
	case !isText && isInline:
		return while(func(p *Phrase) bool { return p.Sentence == l.last.Sentence })
	case block.Kind == Item:
		return while(func(p *Phrase) bool { return p.Block == block || p.Block.indent > block.indent })
	case isInline:
		return while(func(p *Phrase) bool { return p.Cut < Paragraph })
	case first.Block.Kind == Item:
		return while(func(p *Phrase) bool { return p.Block.Kind == Item || p.Block.indent > block.indent })
	case !isText:
		return while(func(p *Phrase) bool { return p.Block.Parent == block })
	}
	return following // nothing marks where prose ends
}

// handsOverText is true of "Translate the following:", "Update it to say:" and "Write a script that does this:".
func (l leadIn) handsOverText() bool {
	words := l.words.trimEnd()
	description := slices.IndexFunc(words, func(w Word) bool { return w.Is("describes") })
	switch {
	case words.Last(1).Has("leaves-open"), words.Last(3).Has("like-this"), l.composes() && words.Last(1)[0].Text == "with":
		return true
	case description >= 0 && words[description:].Has("points", "ahead", "agenda") && !words[:description].Has("jobs"):
		return !l.last.IsKorean && (words.Last(4).Has("points", "ahead", "agenda") || words.Has("ahead"))
	case l.listsJobs():
		return false
	}
	isAboutText := l.composes() || slices.Contains([]string{"revise", "explain", "tell", "ask"}, l.ask.Sense)
	isForProse := l.ask.Verb.Has("rewords") || l.composes() && words.Has("passage")
	return isForProse || isAboutText && (l.last.Words.Has("points") || words.Has("ahead"))
}

// isSpecified is true of "Write a deploy script:", which only its details can follow.
func (l leadIn) isSpecified(isInline bool) bool {
	hasColon := l.words.Last(1)[0].Text == ":"
	isTitle := l.ask.Mood == Fragment
	revisesProse := l.ask.Sense == "revise" && l.words.Has("docs")
	return hasColon && !l.listsJobs() && (l.composes() || !isInline && (isTitle || revisesProse))
}

func (l leadIn) composes() bool {
	return slices.Contains([]string{"make", "add", "write", "describe"}, l.ask.Sense)
}

// listsJobs is true of "Make these changes:" and "Add a flag and do the following:", but not of "Add these steps to the guide:".
func (l leadIn) listsJobs() bool {
	isForProse := l.ask.Verb.Has("rewords") || l.composes() && l.words.Has("docs")
	handsOn := l.last != l.ask && l.last.Asks() && l.last.onlyAnnounces()
	// The steps in "create a workflow with these steps" are the workflow's.
	makesOneThing := l.composes() && l.ask.Object.At(0).Is("indefinite") && !l.ask.Object.First(3).Has("assorted")
	return handsOn || l.words.Has("jobs", "in-order", "any-order") && !isForProse && !makesOneThing
}

// asMaterial joins phrases into one that asks for nothing. It keeps their words, since the files that they name order the tasks.
func asMaterial(content []*Phrase) *Phrase {
	first := content[0]
	p := &Phrase{Span: Span{first.Start, content[len(content)-1].End}, Cut: first.Cut, Block: first.Block, Sentence: first.Sentence, Mood: Pasted}
	for _, part := range content {
		p.Content = append(p.Content, part.Words...)
	}
	return p
}
