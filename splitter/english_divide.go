package splitter

import "slices"

// divides decides whether the phrase after a separator is a clause of its own.
func (e *englishCut) divides(d, next *draft, i int) bool {
	ws := e.words
	announced := next.link > And || next.requested
	comma := ws[i].Kind == Punctuation
	switch next.mood {
	case Prohibition:
		return false
	case Statement, Fragment:
		return e.fragmentDivides(d, next, i)
	case Question:
		// "Explain how it works and why it is slow" asks one thing.
		w := &ws[next.verb]
		direct := w.Is("contracted-wh") || !w.Is("wh") || ws[next.verb:min(len(ws), next.verb+4)].Has("auxiliary") && !ws.at(next.verb+1).Is("subject") && !ws.at(next.verb+1).Is("determiner")
		relative := w.Text == "which" || w.Text == "who" && d.mood == Command && ws[i].Text == "," && next.link == Unlinked && !ws[len(ws)-1].Is("question-mark") && !e.chat
		return announced || next.lead == next.start && !relative && direct && (d.mood != Command || comma || e.chat) || d.mood == Question && !comma && w.Is("wh") && direct
	case Wish:
		return announced || next.lead == next.start && !ws[next.start].Is("pronoun") && next.verb > next.start && (comma && d.mood != Command || comma && next.link == And || d.mood == Wish) ||
			d.mood == Statement && next.sense != "should" || comma && d.mood == Wish && next.verb == next.start
	}
	if d.subordinate && d.lead < d.start || d.mood == Statement && (announced || e.standsAlone(next.phrase) && (comma || next.link == Unlinked || ws[i].Text == "so")) {
		return true
	}
	if next.lead < next.start {
		// A lead must open with its own word, or a list's last entry would pass for one.
		return (isLeadWord(&ws[next.lead]) || ws[next.lead].Is("if")) && (next.link != Unlinked || ws[next.lead].Is("once") || next.conditional) &&
			(e.standsAlone(next.phrase) || next.conditional || ws[next.lead].Is("once"))
	}
	return e.commandDivides(d, next, i, announced)
}

func (e *englishCut) commandDivides(d, next *draft, i int, announced bool) bool {
	ws := e.words
	verb, after := &ws[next.verb], ws.at(next.verbEnd)
	bare := after.Kind == Punctuation && !after.bracketed || after.Is("and") || after.Is("then") || after.Is("filler") || after.Is("please")
	switch shapes := slices.Contains([]string{"make", "add", "write", "build", "change", "want", "should"}, d.sense); {
	case next.link <= And && i > d.verbEnd && ws.isBareInfinitive(i-1), d.mood == Question && next.link <= And && ws[i].Is("and") && !verb.Is("chore") && !after.Is("pronoun"):
		return false
	case bare && i > d.verbEnd && ws[:i].endsInBareStep():
		return false // "add a script to lint and then build"
	case d.mood == Question && ws[i].Is("and") && ws[len(ws)-1].Is("question-mark") && !next.requested && (bare || ws[d.verb].Is("auxiliary") && ws.at(d.verb+1).Is("doer")):
		return false // "is it safe to merge and deploy?"
	case d.instructs && !verb.Is("ships") && (bare || !verb.Is("chore")):
		return false // "have the runbook tell them to drain the node, and then reboot"
	case bare && d.mood == Command && ws.onlyStepsFrom(i) && (!ws[i-1].Is("standalone") || i == d.verbEnd):
		return true // "fix the bug, test, commit"
	case ws[d.verb].Is("takes-clause") && ws[d.verb:min(i, d.verb+lookahead)].Has("able") && !announced && !verb.Is("chore"):
		return false // "make sure that users can log in, log out and reset it"
	case d.mood == Question && ws[d.verb].Is("wh") && ws[i].Is("and") && ws[len(ws)-1].Is("question-mark") && !next.requested && !verb.Is("chore"):
		return false
	case ws[d.verb].Text == verb.Text && startsObject(after) && d.mood == Command && !ws[d.verb].Is("behaviour"):
		return true
	case d.mood == Statement && !announced, d.embeds && d.mood == Question && !announced && ws[i].Text != ",", verb.Is("narrows") && !after.Is("pronoun") && next.link <= And && d.mood == Command:
		return false
	case ws[i].Text == ":" && (!announced && !verb.Is("chore") || d.mood == Command && !ws[i-1].Is("agenda") && ws[max(d.start, i-lookahead):i].Has("quotes")):
		return false
	case shapes && d.specifies && next.sense == "run" && after.IsLiteral() && !announced && ws[i].Text != ",":
		// In "add a job to build it and run `x`" the command may be the job's.
		return false
	case i == d.verbEnd && d.mood == Command && next.link <= And:
		// Two verbs that share an object name one act, unless each is a step in itself.
		return ws[d.verb].Is("standalone") && verb.Is("standalone") || d.sense == "operate" && !startsObject(after) || after.Is("pronoun") && !after.Is("determiner") && ws[d.verb].Is("standalone")
	case shapes && (d.specifies || ws[d.verb].Is("causative") || d.sense == "should") && !verb.Is("chore") && !after.Is("recipient"):
		return announced && !bare && !ws[d.verb].Is("causative") || next.link == And && ws[i].Text == "," && e.standsAlone(next.phrase) && !verb.Is("behaviour") ||
			!verb.Is("behaviour") && next.sense != "" && next.sense != "change" && e.standsAlone(next.phrase)
	case announced, verb.Is("standalone") && after.Is("first"):
		return !bare || verb.Is("standalone") || !verb.Is("noun") && next.sense != ""
	case bare:
		// "the tests and build" lists nouns; "fix it and deploy" does not.
		before := &ws[i-1]
		listsNouns := verb.Is("noun") && (before.isVerb() && !before.Is("pronoun") || d.sense == "run" && verb.Is("command") && !before.IsLiteral() || after.Text == "," || after.Is("and")) && !verb.Is("ships")
		return (verb.Is("standalone") || next.sense == "operate" && !verb.Is("noun")) && !listsNouns && !ws.listsOperations(i, next)
	}
	// In a series of commands, a word that could be a noun is one more verb.
	inSeries := ws[i].Text == "," && d.first > 0 && ws[d.first-1].Text == "," && d.link == And && d.mood == Command && next.link == And && verb.Is("chore")
	return (inSeries || e.standsAlone(next.phrase)) && !ws.listsOperations(i, next)
}

// endsInBareStep is true of "a script to lint", with or without an "and" after it.
func (ws Words) endsInBareStep() bool {
	last := len(ws) - 1
	if ws[last].Is("and") {
		last--
	}
	w, before := ws.at(last), ws.at(last-1).Text
	return w.Is("standalone") && w.isBaseForm() && !w.Is("runtime") && (before == "to" || before == "will")
}

// onlyStepsFrom reports whether the rest of the sentence is a series of verbs that each stand alone, and that ships the work.
func (ws Words) onlyStepsFrom(i int) bool {
	if len(ws)-i > lookahead {
		return false
	}
	rest := ws[i:].Without("and", "then", "filler", "please")
	return len(rest) > 0 && (rest.Has("ships") || rest[len(rest)-1].Text == "release") && !slices.ContainsFunc(rest, func(w Word) bool { return !w.Is("standalone") || !w.isBaseForm() })
}

// listsOperations tells "support pull and push" from "run the tests and push", where the separator is word i.
func (ws Words) listsOperations(i int, next *draft) bool {
	before, verb, after := &ws[i-1], &ws[next.verb], ws.at(next.verbEnd)
	endsObject := !before.isBaseForm() || ws.at(i-2).Is("determiner")
	ships := verb.Is("ships") && (after.Kind == Punctuation || after.isFunctionWord() || after.Is("filler") || after.Is("please") || next.verbEnd > next.verb+1)
	return before.Is("crud") && verb.Is("crud") && !startsObject(after) && !(endsObject && ships)
}

// isBareInfinitive reports whether word i is a verb with no object in "how to request, approve and expire it".
func (ws Words) isBareInfinitive(i int) bool {
	for n := 0; n < 4 && ws.at(i).isVerb() && ws[i].isBaseForm() && !ws[i].Is("runtime"); i, n = i-2, n+1 {
		if ws.at(i-1).Text != "," {
			return ws.at(i-1).Text == "to" && (n > 0 || !ws[i].Is("noun") || ws.at(i-2).Is("before-infinitive"))
		}
	}
	return false
}

// standsAlone tells "and test the parser" from "and test scripts".
func (e *englishCut) standsAlone(p phrase) bool {
	ws := e.words
	verb, after := &ws[p.verb], ws.at(p.verbEnd)
	switch {
	case p.mood != Command:
		return p.mood == Question
	case startsObject(after) || after.Is("wh") || after.Is("if") || after.Is("recipient") || p.verbEnd-p.verb > 1 && !verb.Is("noun-phrase"),
		after.Text == "one" && ws.at(p.verb-1).Is("therefore"):
		return true
	case p.sense == "":
		return after.Kind == Code
	case verb.Is("noun"):
		return after.IsLiteral() || ws.ahead(p.verbEnd).Has("it") && !ws.at(p.start-2).isVerb() && !ws.ahead(p.verbEnd).Has("and") && !ws.ahead(p.verbEnd).Has("specifies") || after.Is("particle") || after.Is("adverb") || after.Kind == Number ||
			(after.Is("preposition") || after.Kind == Punctuation) && verb.Is("standalone") || verb.Is("acts-on-names") ||
			verb.Is("takes-clause") && ws.predicateFollows(p.verbEnd)
	}
	return true
}

// fragmentDivides splits a verbless request: "…plus an e2e test for it", "followed by a quick check".
func (e *englishCut) fragmentDivides(d, next *draft, i int) bool {
	ws := e.words
	if next.link == Separately {
		return true
	}
	if d.mood != Command && d.mood != Wish || next.mood != Fragment && ws[len(ws)-1].Text != "." {
		return false
	}
	object := ws.nounPhrase(next.start)
	if !object.Has("tests") && !object.Has("docs") && !object.Has("plan") && !object.Has("checks") || ws.predicateFollows(next.start) {
		return false
	}
	// "an endpoint and some tests for it"
	points := next.link == And && ws.ahead(next.start).Has("it") && object.Has("tests") && d.mood == Wish
	if points || next.link > And && next.link != First || ws[i].Text == "+" || ws[i].Text == "plus" {
		next.mood, next.sense = Wish, "want"
		return true
	}
	return false
}
