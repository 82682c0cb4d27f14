package splitter

import (
	"cmp"
	"regexp"
	"strings"
)

// phrase is the main phrase of an English clause.
type phrase struct {
	mood Mood
	// start is where the phrase begins, and verb to verbEnd its verb.
	start, verb, verbEnd int
	sense                string
}

// opening is the connectives and politeness in front of a phrase.
type opening struct {
	link       Link
	connective Words
	// text is where the clause's own words begin, and end where the opening stops.
	text, end int
	// first is the opening's first word after any punctuation and "and".
	first int
	// requested is set by "please" and the like, after which any word is a verb.
	requested bool
}

var linkClasses = []struct {
	class string
	link  Link
}{
	{"earlier", Earlier}, {"separately", Separately}, {"meanwhile", Meanwhile}, {"finally", Finally},
	{"then", Then}, {"first", First}, {"also", Also}, {"and", And}, {"but", And},
}

var ticketNumber = regexp.MustCompile(`^(?:#\d+|[A-Z]{2,10}-\d+)$`)

// openingAt reads connectives, fillers and punctuation from word i on.
func (ws Words) openingAt(i int) opening {
	o := opening{text: i, first: i}
	for limit := i + lookahead; i < len(ws) && i < limit; {
		w, length, link := &ws[i], 0, Unlinked
		for _, l := range linkClasses {
			if n := w.phrase(l.class); n > length {
				length, link = n, l.link
			}
		}
		polite := max(w.phrase("filler"), w.phrase("please"))
		if _, verb := w.verb(); verb > max(length, polite) {
			break
		}
		switch {
		case polite > length:
			length, link = polite, Unlinked
			o.requested = o.requested || w.phrase("please") == polite
		case length == 0 && w.Kind == Punctuation && !w.bracketed:
			length = 1
		case w.Text == "to" && (ws.at(i-1).Text == "," || ws.at(i-1).Is("and")) && ws[0].Is("please"):
			// Your job is to add it, to test it and to ship it.
			length = 1
		case length == 0 && (w.Is("adverb") || strings.HasPrefix(w.Text, "@") && w.Kind == Plain || i == 0 && ticketNumber.MatchString(w.Raw) && ws.at(1).isVerb()):
			length = 1
		}
		if length == 0 {
			break
		}
		length = min(length, len(ws)-i)
		// "Then, in parallel:" still comes after what went before.
		if link > o.link && (o.link != Then || link != Meanwhile) {
			o.link, o.connective = link, ws[i:i+length]
		}
		// A bare connective is not part of the clause; a longer one reads well in it.
		if o.text == i && (link != Unlinked && length == 1 || strings.Trim(w.Text, ",;:.-–—") == "") {
			o.text += length
		}
		if o.first == i && (w.Is("and") && length == 1 || strings.Trim(w.Text, ",;:.-–—") == "") {
			o.first += length
		}
		i += length
	}
	o.end = i
	return o
}

// phraseAt recognises a command, question, prohibition or wish that begins at word i.
func (ws Words) phraseAt(i int, requested bool) (phrase, bool) {
	w := ws.at(i)
	if w.Kind == Punctuation || w.bracketed {
		return phrase{}, false
	}
	sense, length := w.verb()
	if n := w.phrase("dont"); n > 0 && n >= length {
		return phrase{mood: Prohibition, start: i, verb: i + n, verbEnd: i + n}, true
	}
	if ws.isQuestion(i) && (length == 0 || ws.at(i+1).Is("subject") || ws[len(ws)-1].Is("question-mark")) {
		return phrase{Question, i, i, i + 1, "ask"}, true
	}
	if purpose, found := ws.purposeOfUse(i); found {
		return purpose, true
	}
	if length > 0 && ws.isImperative(i, length, requested) {
		if sense == "keep" {
			return phrase{mood: Prohibition, start: i, verb: i, verbEnd: i + length}, true
		}
		if length == 1 {
			sense = cmp.Or(ws.separatedSense(i), sense)
		}
		return phrase{Command, i, i, min(i+length, len(ws)), sense}, true
	}
	if next := ws.at(i + 1); w.Is("program") && next.isVerb() && next.isBaseForm() && !ws.predicateFollows(i+2) && !ws.at(i+2).Is("complaint") {
		return phrase{Command, i, i, i + 1, "run"}, true
	}
	if wish, found := ws.wishAt(i); found {
		return wish, true
	}
	if length == 0 && ws.looksLikeVerb(i, requested) {
		return phrase{mood: Command, start: i, verb: i, verbEnd: i + 1}, true
	}
	return phrase{}, false
}

// purposeOfUse finds what is asked in "use the results to plan the port".
func (ws Words) purposeOfUse(i int) (phrase, bool) {
	if ws[i].Text != "use" {
		return phrase{}, false
	}
	for to := i + 2; to < min(len(ws), i+6); to++ {
		sense, length := ws.at(to + 1).verb()
		if ws[to].Text == "to" && length > 0 && sense != "keep" && ws[to+1].isBaseForm() && ws[to-1].Is("outcome") {
			return phrase{Command, i, to + 1, min(to+1+length, len(ws)), sense}, true
		}
	}
	return phrase{}, false
}

// separatedSense reads a verb whose particle follows its object: "shut the server down".
func (ws Words) separatedSense(i int) string {
	rest := ws.ahead(i + 1)
	for n := 1; n < min(len(rest), 6) && !rest[n-1].Is("preposition") && !rest[n-1].Is("and") && !rest[n-1].Is("relative"); n++ {
		if w := &rest[n]; w.Is("particle") && rest.at(n+2).Text != "date" || n == 1 && rest[0].Is("pronoun") && (rest.at(2).Kind == Punctuation || rest.at(2).Is("preposition")) {
			v := vocabulary()
			return cmp.Or(v.senseOf(ws[i].Stem, w.Text, rest.at(n+1).Text), v.senseOf(ws[i].Stem, w.Text))
		}
	}
	return ""
}

// isImperative tells "Build the image" from "Build fails on Windows" and "Tests for the parser".
func (ws Words) isImperative(i, length int, requested bool) bool {
	w, next := &ws[i], ws.at(i+length)
	if !w.isBaseForm() {
		// "Would you mind upgrading it, rebuilding it and testing it?"
		inSeries := (ws.at(i-1).Text == "," || ws.at(i-1).Is("and")) && ws[:min(i, 5)].Has("opens-gerunds")
		return w.isGerund() && (ws.at(i-1).Is("before-gerund") || inSeries)
	}
	if strings.HasPrefix(next.Text, "*") && next.attached {
		next = ws.at(i + length + 1)
	}
	if requested || startsObject(next) || next.Text == "one" && ws.at(i-1).Is("therefore") {
		return true
	}
	if next.Text == "of" && length == 1 || next.Text == ":" && w.Is("noun") || next.Text == "for" && w.Is("noun") && !w.Is("takes-for") {
		return false
	}
	if w.Is("noun") && next.Kind == Number && ws.at(i+length+1).Kind == Punctuation && !w.Is("takes-version") {
		return false // "Android 14, build 412."
	}
	if w.Is("takes-clause") && !next.Is("finite") {
		return true
	}
	if !w.Is("noun") {
		// "Inline scripts are not allowed"
		if ws.at(i+length+1).Is("be") && next.Kind == Plain && !next.isFunctionWord() {
			return false
		}
		return !next.Is("finite") || next.isPast() && !next.Is("auxiliary")
	}
	// "Design signed off on it"
	reports := next.isPast() && next.isVerb() && ws.at(i+length+1).isFunctionWord()
	return !reports && !ws.predicateFollows(i+length)
}

// predicateFollows reports whether a finite verb comes before any word that opens a clause of its own.
func (ws Words) predicateFollows(i int) bool {
	rest := ws.ahead(i)
	for n := range rest {
		w := &rest[n]
		if w.Is("relative") || w.Is("subordinator") || w.Is("wh") || w.Is("if") || w.Is("and") || w.Is("subject") || w.Text == "so" {
			return false
		}
		if isFinite(w) && !w.bracketed && !rest.at(n-1).Is("determiner") && rest.at(n-1).Text != "to" {
			return true
		}
	}
	return false
}

func isFinite(w *Word) bool { return w.Is("finite") || w.Is("auxiliary") }

func startsObject(w *Word) bool { return w.Is("determiner") || w.Is("pronoun") }

// looksLikeVerb takes an unknown word for a verb by its company: "Hoist the…", "yank them".
func (ws Words) looksLikeVerb(i int, requested bool) bool {
	w, next := &ws[i], ws.at(i+1)
	if w.Kind != Plain || w.isFunctionWord() || w.Is("finite") || w.Is("vague") || w.Is("not-verb") || !w.isBaseForm() || len(w.Text) < 3 {
		return false
	}
	for _, ending := range []string{"ed", "ing", "ly", "tion", "ment", "ness", "day"} {
		if strings.HasSuffix(w.Text, ending) && !strings.HasSuffix(w.Text, "eed") {
			return false
		}
	}
	if requested || strings.HasSuffix(w.Text, "ize") || strings.HasSuffix(w.Text, "ify") {
		return !ws.predicateFollows(i + 1)
	}
	if next.Is("particle") {
		next = ws.at(i + 2)
	}
	return (startsObject(next) && next.Text != "that" && !ws.at(i+2).Is("period") || next.Kind == Code) && !ws.predicateFollows(i+1)
}

func (ws Words) isQuestion(i int) bool {
	w, next := &ws[i], ws.at(i+1)
	marked := strings.Contains(ws[len(ws)-1].Text, "?") && ws[len(ws)-1].Kind == Punctuation
	switch {
	case w.Is("wondering"):
		return true
	case w.Text == "when":
		return next.Is("auxiliary")
	case w.Is("wh"):
		return !next.Is("subject") || marked
	case w.Is("auxiliary"):
		if marked {
			return !strings.HasPrefix(next.Text, "any") || w.Text != "should"
		}
		return next.Is("subject") && next.Text != "it" || w.Is("be") && (startsObject(next) || next.Text == "there") && ws[len(ws)-1].Text != "."
	}
	return false
}

// wishAt recognises "we should cache this", "the page needs a link" and "X would be nice".
func (ws Words) wishAt(i int) (phrase, bool) {
	rest := ws.ahead(i)
	for n := range rest {
		w := &rest[n]
		length := w.phrase("wish")
		if length == 0 {
			// In "I would also be grateful for", the wish begins after the modal.
			softens := w.Text == "would" && n > 0 && rest[n-1].Is("doer")
			if w.Is("relative") && n > 0 && !rest[n-1].isGerund() && !rest[n-1].Is("preposition") || w.Is("subordinator") || w.Is("if") || w.Is("wh") || w.Is("and") || w.Is("dont") || isFinite(w) && !w.Is("be") && !softens {
				return phrase{}, false
			}
			continue
		}
		// "The rule we have to follow" only names a thing.
		names := n == 3 && rest[0].Is("determiner") && rest[2].Is("doer") && ws[len(ws)-1].Text == ":" && w.Is("must") && n+length+2 == len(rest)
		if names || rest.at(n-1).Is("be") || rest.at(n-1).Text == "not" {
			return phrase{}, false
		}
		return ws.wish(i, i+n, min(i+n+length, len(ws))), true
	}
	return phrase{}, false
}

func (ws Words) wish(start, modal, after int) phrase {
	p := phrase{Wish, start, modal, after, "want"}
	for w := ws.at(after); w.Text == "to" || w.Text == "be" || w.Is("adverb") && !w.Is("unchanged") || w.Is("also") || w.Text == "then"; w = ws.at(after) {
		after++
	}
	w := ws.at(after)
	sense, length := w.verb()
	personal := start == modal || ws[modal-1].Is("subject") && ws[modal-1].Text != "it" || ws[start].Is("doer") || ws[modal].Is("impersonal")
	switch {
	case w.Is("unchanged") || w.Is("dont") || sense == "keep" && !w.Is("conforms") || ws[start].Is("no"):
		p.mood = Prohibition
	case length > 0 && sense != "keep" && (personal && w.isBaseForm() && !ws.at(after+length).Is("preposition-for") || w.isPast() || w.isGerund() || sense == "describe"):
		p.verb, p.verbEnd, p.sense = after, min(after+length, len(ws)), sense
	case !personal && !ws[modal].Is("subject-wanted"):
		p.sense = "should"
	}
	return p
}

// objects finds the noun phrase after the verb, and the place named after "in" or "to".
func (ws Words) objects(p phrase) (object, place Words) {
	start := min(p.verbEnd, len(ws))
	for ws.at(start).Is("particle") || ws.at(start).Is("recipient") || ws.at(start).Is("adverb") {
		start++
	}
	object = ws.nounPhrase(start)
	if p.mood == Wish && ws.at(p.verb).Is("subject-wanted") {
		return ws[:p.verb].nounPhrase(p.start), nil
	}
	if p.mood == Wish && (p.sense == "should" || len(object) == 0) {
		return object, ws[p.start:p.verb]
	}
	for i := start + len(object); i < min(len(ws), start+lookahead); i++ {
		if ws[i].Is("relative") || ws[i].Is("subordinator") || ws[i].Text == "so" {
			break
		}
		if ws[i].Is("into") && !ws[i].bracketed {
			place = ws.nounPhrase(i + 1)
			if place.Has("docs") || place.hasPath() {
				break
			}
		}
	}
	return object, place
}

func (ws Words) nounPhrase(start int) Words {
	rest := ws.ahead(start)
	for n := range rest {
		w := &rest[n]
		if n > 1 && w.Is("auxiliary") && !rest[n-1].Is("subject") {
			return rest[:n-1]
		}
		described := n > 0 && (w.isGerund() || w.isPast() || w.Is("lead")) && (rest[n-1].Is("docs") || rest[n-1].Is("plan") || rest[n-1].Is("tests"))
		if described || n > 0 && (w.Is("subject") || w.Is("relative") || w.Is("wh") || w.Is("determiner") && !rest[n-1].Is("determiner") || w.Text == "so" || w.isGerund() && n > 1 && startsObject(rest.at(n+1))) ||
			w.Is("preposition") || w.Is("subordinator") || w.Is("if") || w.bracketed {
			return rest[:n]
		}
	}
	return rest
}

func (ws Words) hasPath() bool {
	for i := range ws {
		if ws[i].Kind == Path {
			return true
		}
	}
	return false
}
