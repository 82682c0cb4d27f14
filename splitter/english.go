package splitter

import "strings"

// englishCut walks one English sentence, clause by clause.
type englishCut struct {
	words   Words
	clauses []Clause
	// chat is set for a line in lower case, which may run clauses together.
	chat bool
}

// draft is a clause whose end is not known yet.
type draft struct {
	opening
	phrase
	// lead is where the scene-setting words before the phrase begin.
	lead        int
	conditional bool
	subordinate bool
	// specifies is set once the clause has begun to say how a thing should behave.
	specifies bool
	// embeds is set inside a clause with a subject of its own: "when we stop and restart it".
	embeds bool
	// instructs is set once the clause has begun to say what a text should tell its reader to do.
	instructs bool
}

func cutEnglish(words Words) []Clause {
	e := englishCut{words: words, chat: words[0].Raw == strings.ToLower(words[0].Raw)}
	for d := e.draftAt(0); ; {
		end, next := e.boundary(&d)
		e.emit(d, end)
		if end == len(words) {
			return e.clauses
		}
		d = next
	}
}

// draftAt reads the opening, the lead and the main phrase of the clause at word i.
func (e *englishCut) draftAt(i int) draft {
	ws := e.words
	d := draft{opening: ws.openingAt(i)}
	d.lead = d.end
	first := ws.at(d.lead)
	leads := isLeadWord(first) && !ws.isQuestion(d.lead) || first.Is("if") && !ws.isQuestion(d.lead) || first.phrase("if") > 1 && (first.Text != "should" || !ws[len(ws)-1].Is("question-mark"))
	// "Skip the tests, just build" does not ask for tests to be marked as skipped.
	forgoes := first.Text == "skip" && ws[d.lead:min(len(ws), d.lead+3)].Has("command") && ws[d.lead:min(len(ws), d.lead+7)].Has("instead")
	if p, found := ws.phraseAt(d.lead, d.requested); found && !leads && (p.mood != Prohibition && !forgoes || !e.redirect(&d, p)) {
		d.phrase = p
		return d
	}
	if d.mood == 0 && first.Is("preposition") && ws.at(d.lead+1).Is("wh") && ws[len(ws)-1].Is("question-mark") {
		d.phrase = phrase{Question, d.lead + 1, d.lead + 1, d.lead + 2, "ask"} // "In which file…?"
		return d
	}
	if d.mood == 0 && !e.afterLead(&d, leads) {
		d.phrase = phrase{mood: ws.remarkMood(d.lead), start: d.lead, verb: d.lead, verbEnd: d.lead}
		// "Finish with a short report" asks for one.
		if d.link >= First && d.link <= Finally && (first.Text == "a" || first.Text == "an") && !ws.predicateFollows(d.lead) {
			d.mood, d.sense = Wish, "want"
		}
		return d
	}
	lead := ws[d.lead:d.start]
	d.conditional = lead.Has("if")
	if first.Is("once") && !d.conditional && d.link < Then {
		d.link, d.connective = Then, lead.trimEnd()
	}
	if action, found := e.namedAction(d.lead, d.start); found && d.mood == Command && !d.conditional {
		action.opening, action.lead = d.opening, d.lead
		action.link, action.connective = ws.openingAt(i).link, ws.openingAt(i).connective
		return action
	}
	return d
}

func isLeadWord(w *Word) bool {
	_, verb := w.verb()
	return (w.Is("preposition") || w.Is("subordinator") || w.Is("once") || w.Is("lead")) && (verb == 0 || !w.isBaseForm() || w.phrase("lead") > verb)
}

// redirect reads on past a prohibition to the action in "Don't deploy, just run the tests".
func (e *englishCut) redirect(d *draft, prohibition phrase) bool {
	ws := e.words
	for i := prohibition.verb + 1; i < min(len(ws), prohibition.verb+lookahead); i++ {
		o := ws.openingAt(i)
		between := ws[i:o.end]
		if len(between) == 0 || ws[i].bracketed {
			continue
		}
		// Without one of these words, "don't build, test or deploy" forbids all three.
		plain := ws[i].Kind == Punctuation && o.link == Unlinked && startsObject(ws.at(o.end+1)) && !ws[o.end:min(len(ws), o.end+lookahead)].Has("or")
		if !between.Has("instead") && !between.Has("but") && !o.requested && !plain && !(ws[prohibition.start].isVerb() && !ws[prohibition.start].Is("dont") && o.link != Unlinked) {
			continue
		}
		if p, found := ws.phraseAt(o.end, false); found && p.mood == Command {
			d.phrase = p
			return true
		}
	}
	return false
}

// afterLead looks for the main phrase behind "If it fails,", "For the API," or "Backend:".
func (e *englishCut) afterLead(d *draft, leads bool) bool {
	ws := e.words
	for i := d.lead + 1; i < min(len(ws), d.lead+lookahead); i++ {
		w := &ws[i]
		marked := isSeparator(w) || leads && (w.Text == "then" || w.Is("please") || i == d.lead+1 && ws[d.lead].Is("denial"))
		if !marked && (!leads || i < d.lead+2 || !e.runsOn(i)) {
			continue
		}
		// A remark that is a sentence in itself is a clause of its own.
		if !leads && w.Text != ":" && ws.remarkMood(d.lead) == Statement && ws[d.lead:i].index("if") < 0 {
			return false
		}
		o := ws.openingAt(i)
		p, found := ws.phraseAt(o.end, o.requested || leads && w.Text == "," && (ws[d.lead].Is("if") || ws[d.lead].Is("once")))
		if !found || !leads && w.Text == "," && (p.sense == "" || !e.standsAlone(p)) || o.link == And && p.mood != Command {
			continue
		}
		if o.link > d.link && o.link > And && (o.link != Then || !ws[d.lead].Is("if")) {
			d.link, d.connective = o.link, o.connective
		}
		d.phrase = p
		return true
	}
	return false
}

func isSeparator(w *Word) bool {
	return w.Kind == Punctuation && !w.bracketed &&
		(strings.Trim(w.Text, ",:-–—→") == "" || w.Text == "/" && !w.attached || w.Text == "->" || w.Text == "=>" || w.Text == "...")
}

func (ws Words) remarkMood(i int) Mood {
	rest := ws.ahead(i)
	if ws.at(i).Is("no") {
		return Prohibition
	}
	for n := range rest {
		w := &rest[n]
		if w.Is("relative") && n > 0 {
			break
		}
		if isFinite(w) && !rest.at(n-1).Is("preposition") && rest.at(n-1).Text != "the" || w.Is("subject") && n == 0 || w.isPast() && w.isVerb() && n > 0 && !rest[n-1].Is("determiner") && !rest[n-1].Is("preposition") && n < len(rest)-1 {
			return Statement
		}
	}
	if ws[len(ws)-1].Text == "." {
		return Statement
	}
	return Fragment
}

// namedAction finds the action in "after you've added the field" or "before
// deploying", between the subordinator at i and word end.
func (e *englishCut) namedAction(i, end int) (draft, bool) {
	ws := e.words
	length := max(ws.at(i).phrase("once"), ws.at(i).phrase("before"), ws.at(i).phrase("while"))
	if length == 0 {
		return draft{}, false
	}
	verb, addressed := i+length, false
	for ws.at(verb).Is("you") || addressed && ws.at(verb).Is("have-done") {
		verb, addressed = verb+1, true
	}
	// "Having first added a checkpoint" needs no "you".
	if ws.at(i).Text == "having" && ws.at(verb).Is("first") {
		verb, addressed = verb+1, true
	}
	w := ws.at(verb)
	sense, verbLength := w.verb()
	next := ws.at(verb + verbLength)
	bare := verb+verbLength >= end || next.Kind == Punctuation || next.Is("and")
	switch {
	case verbLength == 0 || verb >= end || sense == "keep" || sense == "do" || w.Is("have-done") || next.Is("anything") || w.Is("not-asked"):
		return draft{}, false
	case addressed && (!bare || w.Is("standalone")):
	case w.isGerund() && !bare && (!next.Is("pronoun") || next.Is("determiner")) && !ws[i].Is("when"):
	case bare && w.Is("standalone") && (w.isBaseForm() || w.isGerund()) && !ws[i].Is("while") && !ws[i].Is("when"):
	default:
		return draft{}, false
	}
	return draft{phrase: phrase{Command, verb, verb, min(verb+verbLength, len(ws)), sense}, subordinate: true}, true
}

// boundary finds where the clause ends, and the draft of the one that follows.
func (e *englishCut) boundary(d *draft) (int, draft) {
	ws := e.words
	for i := max(d.verbEnd, d.start+1); i < len(ws); i++ {
		if ws[i].bracketed {
			continue
		}
		if next, found := e.clauseAt(d, i); found {
			return i, next
		}
		if i == d.verbEnd && d.mood == Command && ws[i].Is("and") {
			// In "find and replace" the second verb says what the act is.
			if p, found := ws.phraseAt(i+1, true); found && p.mood == Command && p.sense != "" && (d.sense == "find" || d.sense == "look" || d.sense == "explain") {
				d.verb, d.verbEnd, d.sense = p.verb, p.verbEnd, p.sense
			}
		}
		d.embeds = ws[i].Is("we") && (ws[i-1].Is("subordinator") || ws[i-1].Is("wh") || ws[i-1].Is("if")) || d.embeds && ws[i].Text != ","
		d.instructs = d.instructs || ws[i].Text == "to" && ws.at(i+1).isVerb() && ws[max(d.verbEnd, i-4, 0):max(i, d.verbEnd)].Has("instructs")
		if w := &ws[i]; w.Is("specifies") || w.Text == "to" && ws.at(i+1).isVerb() && ws.at(i+1).isBaseForm() || w.Text == ":" {
			d.specifies = d.specifies || w.Text != "that" || i > d.verbEnd
		}
	}
	return len(ws), draft{}
}

// clauseAt reports whether a new clause begins at word i, which follows the clause d.
func (e *englishCut) clauseAt(d *draft, i int) (draft, bool) {
	ws, w := e.words, &e.words[i]
	if next, found := e.trailingAction(d, i); found {
		return next, true
	}
	o := ws.openingAt(i)
	separated := isSeparator(w) || len(o.connective) > 0 && (w.Is("mid-link") || e.chat && w.Is("filler")) && (e.chat || w.Is("and") || w.Is("but") || w.Is("then")) || o.requested && e.chat
	// In "lint first, then…" and "add X too, and…" the first word belongs to the clause before.
	if !isSeparator(w) && !w.Is("and") && !w.Is("but") && (isSeparator(ws.at(i+1)) || ws.at(i+1).Is("and") && !w.Is("filler") || ws.at(i+1).Is("then")) || ws.at(i-1).Is("determiner") && !ws[i-1].Is("pronoun") {
		separated = false
	}
	if !separated && (!(e.chat || d.subordinate) || !e.runsOn(i) || d.specifies || i == d.verbEnd && !(d.subordinate && d.lead < d.start)) || o.end >= len(ws) || d.mood == Prohibition && o.link <= And {
		return draft{}, false
	}
	// What follows "if they pass" is skipped with it when they do not, so it may be a task of its own.
	if lead := ws[d.lead:d.start]; d.conditional && !(lead.Has("went-well") && !lead.Has("reverses") && w.Text == ",") && !ws.at(o.end).Is("if") && (o.link < Then || !ws[d.lead:d.start].Has("fails")) && o.link != Separately {
		return draft{}, false
	}
	next := e.draftAt(i)
	if !e.divides(d, &next, i) {
		return draft{}, false
	}
	switch first := ws.at(d.lead); {
	case d.subordinate && d.lead < d.start && first.Is("before"):
		next.link, next.connective = Earlier, ws[d.lead:d.lead+first.phrase("before")]
	case d.subordinate && d.lead < d.start && first.Is("while"):
		next.link, next.connective = Meanwhile, ws[d.lead:d.lead+1]
	case d.subordinate && d.lead < d.start:
		next.link, next.connective = Then, ws[d.lead:d.lead+first.phrase("once")]
	case next.link == Unlinked:
		next.link = And
	}
	return next, true
}

// trailingAction splits "deploy it after running the tests".
func (e *englishCut) trailingAction(d *draft, i int) (draft, bool) {
	ws, at := e.words, i
	for ws.at(at).Text == "," || ws.at(at).Is("but") || ws.at(at).Is("though") || ws.at(at).Text == "only" {
		at++
		if at > i+2 {
			break
		}
	}
	next, found := e.namedAction(at, len(ws))
	if !found || d.mood != Command && d.mood != Wish || d.conditional || d.specifies && !d.subordinate {
		return draft{}, false
	}
	// "Close the dialog after saving the form" says how the dialog should behave.
	w := &ws[at]
	if !ws[at:next.verb].Has("you") && !actsNow(d.sense) && !(ws[next.verb].Is("chore") && (d.sense == "revise" || d.sense == "describe" || actsNow(next.sense) && ws[d.verb].Is("chore") && d.sense != "make" && d.sense != "add")) {
		return draft{}, false
	}
	next.text, next.end, next.lead = next.verb, next.verb, next.verb
	if ws[at:next.verb].Has("you") {
		next.text = at
	}
	next.connective = ws[at : at+max(w.phrase("once"), w.phrase("before"), w.phrase("while"))]
	switch {
	case w.Is("before"):
		next.link = Then
	case w.Is("while"):
		next.link = Meanwhile
	default:
		next.link = Earlier
	}
	return next, true
}

func actsNow(sense string) bool {
	return sense == "run" || sense == "operate" || sense == "check" || sense == "test"
}

// runsOn reports whether a command starts at word i with nothing to announce it:
// "pull latest reinstall the deps".
func (e *englishCut) runsOn(i int) bool {
	ws := e.words
	w, before := &ws[i], ws.at(i-1)
	sense, length := w.verb()
	if w.Is("contracted-wh") {
		return !before.isFunctionWord() && !before.isVerb() && !before.Is("recipient") && !ws.at(i-2).Is("wondering")
	}
	if length == 0 || !w.isBaseForm() || sense == "keep" || sense == "do" || w.bracketed || before.Is("program") || before.Is("dont") || before.Text == "not" ||
		before.isFunctionWord() && !before.Is("ends-clause") || before.Is("wish") {
		return false
	}
	next := ws.at(i + length)
	if before.Is("done") || before.Is("gather") && w.Is("standalone") {
		return true
	}
	if w.Is("noun") {
		return (next.Is("pronoun") && next.Text != "that" || next.Text == "the") && (w.Is("chore") || w.Is("standalone")) && !ws.predicateFollows(i+length)
	}
	return w.Is("chore") && (next.Kind != Punctuation && !next.Is("preposition") && !next.Is("and") && !next.Is("then") || w.Is("standalone")) && ws.at(i-2).Text != "the" ||
		startsObject(next) && next.Text != "that" && (w.Is("chore") || !before.isVerb()) || sense == "tell" && length > 1
}

func (e *englishCut) emit(d draft, end int) {
	ws := e.words[:end]
	// Only before a known verb is it certain that "next" or "first" was a connective.
	if d.mood != Question && (d.mood != Command || d.sense == "" || d.lead < d.start && e.words.at(d.text-1).Text != ",") && !d.subordinate {
		d.text = d.first
	}
	d.text, d.lead, d.start = min(d.text, end-1), min(d.lead, end), min(d.start, end)
	c := Clause{
		Mood: d.mood, Link: d.link, Connective: d.connective.String(), Sense: d.sense, Subordinate: d.subordinate,
		Words: ws[d.text:], Lead: ws[d.lead:d.start], Main: ws[d.start:], Verb: ws[min(d.verb, end):min(d.verbEnd, end)],
	}
	if d.mood == Fragment || d.mood == Statement {
		c.Object, c.Place = ws.objects(phrase{verbEnd: d.start})
	} else {
		c.Object, c.Place = ws.objects(d.phrase)
	}
	if d.conditional {
		c.Condition = c.Lead
	} else if at := c.Main.index("if"); at >= 0 && !c.Main[:at].asksWhether() {
		c.Condition = c.Main[at:]
	}
	if last := len(e.clauses) - 1; last >= 0 && c.Condition == nil && e.clauses[last].Condition.Has("went-well") && c.Link != Separately {
		c.Condition = e.clauses[last].Condition
	}
	if c.Asks() {
		c.readTrailingLink(len(e.clauses) > 0)
	}
	// In "deploy, but build and test first", both go first.
	if last := len(e.clauses) - 1; last >= 0 && c.Link == Earlier && d.link == And && d.connective.Has("and") && InClass("first", c.Connective) {
		if previous := &e.clauses[last]; InClass("but", previous.Connective) || len(previous.Object) == 0 && previous.Verb.Has("command") {
			previous.Link, previous.Connective, c.Link, c.Connective = Earlier, c.Connective, And, d.connective.String()
		}
	}
	e.clauses = append(e.clauses, c)
}

// asksWhether tells "see if it passes" from a condition.
func (ws Words) asksWhether() bool {
	last := ws.at(len(ws) - 1)
	return last.Is("takes-clause") || last.Is("recipient") || last.Text == "out" || last.Text == "know"
}

// readTrailingLink picks up a connective that comes after the verb: "run the tests first".
func (c *Clause) readTrailingLink(follows bool) {
	main := c.Main.trimEnd()
	concedes := main.Has("though")
	for i := 1; i < len(main); i++ {
		w, link, length := &main[i], Unlinked, 0
		for _, l := range linkClasses {
			if n := w.phrase(l.class); n > length && l.link > And {
				length, link = n, l.link
			}
		}
		rest := main.at(i + length)
		closes := rest.Kind == Punctuation || rest.Is("adverb") || rest.Is("filler") || rest.Is("please")
		switch {
		case w.Is("once") && !w.Is("when") && (main[i:min(len(main), i+8)].Has("done") || main.at(i+1).Is("pronoun") || main.at(i+1).Kind == Punctuation) && w.Text != "once",
			w.Is("once") && main[i:min(len(main), i+8)].Has("done"):
			link, length = Then, len(main.ahead(i))
		case w.bracketed && w.Is("any-order"):
			link, length = Meanwhile, w.phrase("any-order")
		case length == 0 || !closes || main.at(i-1).Is("determiner") && !main[i-1].Is("pronoun"):
			continue
		case link == Meanwhile && c.Sense != "run" && c.Sense != "test" && !w.bracketed && !w.Is("aside-at-end"), link == Separately && !w.bracketed:
			// "upload the files in parallel" and "commit it separately" say how, not when.
			continue
		case c.Sense == "test" && w.Text == "side":
			continue // "test them side by side" says how
		case w.Text == "later" && main[max(1, i-lookahead):i].Has("subject"):
			continue // "I'll decide later"
		case link == First && main[max(1, i-lookahead):i].Has("wh"):
			continue // "rank them by what to do first"
		case link == First && (follows || c.Link == And || concedes):
			link = Earlier
		}
		if link > c.Link && (c.Link != Then || link != Meanwhile) {
			c.Link, c.Connective = link, main[i:min(len(main), i+length)].String()
		}
	}
}
