package compiler

import (
	"path"
	"slices"
	"strings"

	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/splitter"

	"github.com/detoks/detoks/taskgraph"
)

// handedList is a list that stands apart from its sentence: after a colon, in brackets, or one item to a line.
type handedList struct {
	items []string
	// at is where it stood in what is left of the request.
	at int
}

var (
	listLayouts = []*lazy.Pattern{
		lazy.Regexp(`(?m):?\n?((?:(?:\A|\n)[ \t]*(?:[-*•]|\d+[.)]) .+){2,})`),
		lazy.Regexp(`(?m):\n?((?:\n[ \t]*\S+$){2,})`),
		lazy.Regexp(`(?m): (.+?)(\.(?: |$)|$)`),
		lazy.Regexp(` ?\((.+?)\)`),
	}
	listSeparator = lazy.Regexp(`(?:^|\n)\s*(?:[-*•]\s|\d+[.)]\s)?|,? (?:and|&|/) |[,;]`)
	routeText     = lazy.Regexp(`^[A-Z]{3,6} /\S*$`)
	capitalText   = lazy.Regexp(`^[A-Z][a-z]+$`)
	openEnd       = lazy.Regexp(`\b(for|to|in|on)$`)
)

// takeList returns a request without its first such list, or a nil list.
func takeList(request string) (string, *handedList) {
	for _, layout := range listLayouts {
		at := layout.FindStringSubmatchIndex(request)
		if at == nil {
			continue
		}
		items := listSeparator.Split(request[at[2]:at[3]], -1)
		for i := range items {
			items[i] = strings.Trim(items[i], "` \t")
		}
		items = slices.DeleteFunc(items, func(item string) bool { return item == "" })
		if len(items) < 2 || slices.ContainsFunc(items, func(item string) bool { return !isItem(item) }) {
			continue
		}
		before, after := request[:at[0]], strings.TrimPrefix(request[at[3]:], ")")
		// Without its list, "the following" would hand over the sentences after it.
		before = strings.Replace(before, "the following", "these", 1)
		if openEnd.MatchString(before) {
			before += " these"
		}
		return before + after, &handedList{items, len(before)}
	}
	return request, nil
}

func (l *handedList) isUsedBy(t taskgraph.Task) bool {
	return t.ForEach != nil && slices.Equal(t.ForEach.Items, taskgraph.Distinct(l.items))
}

// readPointer reads "each of these files", "every alert" and "다음 이슈들", which stand for a list that is handed over.
// A sentence with no such words is about the list as a whole, unless they name other items.
func (f *set) readPointer() bool {
	const longestName = 2
	ts := f.terms
	isPointer := func(t term) bool { return pointers.has(t.key) || quantifiers[t.key] >= every && !isKorean(f.sentence) }
	f.quantifier = all
	if quantifiers[ts[f.first].key] >= every || ts.sayEach() || ts.hasParticle(eachParticles) {
		f.quantifier = each
	}
	if !slices.ContainsFunc(ts, isPointer) {
		f.goesOn = true
		return f.first == len(ts)-1 && f.listAt >= -1 && f.listAt <= len(f.sentence)+1
	}
	if !isPointer(ts[f.first]) || ts.at(f.first+1).word.Is("auxiliary") {
		return false
	}
	isFiller := func(t *term) bool {
		return setFillers.has(t.key) || pointers.has(t.key) || countText.MatchString(t.key)
	}
	for !ts[f.last].hasComma && isFiller(ts.at(f.last+1)) {
		f.last++
	}
	isPointedAt := ts[f.first : f.last+1].has(pointers)
	for opened := f.last; f.last-opened < longestName && ts.at(f.last+1).mayBeNoun(); f.last++ {
		if t := &ts[f.last]; f.isNoun(f.last) || t.particle != "" || t.hasComma || t.key == "one" {
			break
		}
	}
	if ts.at(f.first-1).key == "the" {
		f.first--
	}
	f.noun, f.goesOn = f.last, ts.at(f.last+1).key == "below"
	// In "for each service, add these files:", the list is not the items.
	namesOthers := slices.ContainsFunc(ts[:f.first], func(t term) bool { return quantifiers[t.key] >= every || eachParticles.has(t.particle) })
	opensList := ts[f.last].End == f.listAt
	return !namesOthers && (isPointedAt || opensList || f.goesOn || !ts[f.last].mayBeNoun())
}

// shape is what a listed item looks like. Like things have the same one.
type shape string

const (
	issueShape    shape = "issue"
	numberShape   shape = "number"
	pathShape     shape = "path"
	languageShape shape = "language"
	nameShape     shape = "name" // Button, parse_config, auth-svc
	wordShape     shape = "word"
)

func shapeOf(item string) shape {
	switch {
	case issueText.MatchString(item):
		return issueShape
	case numberText.MatchString(item):
		return numberShape
	case strings.ContainsAny(item, "./"):
		return pathShape
	case languages.has(strings.ToLower(item)):
		return languageShape
	case strings.ToLower(item) != item || strings.ContainsAny(item, "_-"):
		return nameShape
	}
	return wordShape
}

// shape is that of the middle item, since a list's ends are the likeliest to be misread.
func (f *set) shape() shape { return shapeOf(f.items[len(f.items)/2]) }

func isItem(text string) bool {
	isNumber := issueText.MatchString(text) || numberText.MatchString(text)
	return text != "etc" && (nameText.MatchString(text) || isNumber || routeText.MatchString(text))
}

// readList reads items from the first term on, for as long as commas join them, and one more after "and".
func (f *set) readList() bool {
	ts := f.terms
	for i := f.first; ; i++ {
		end := f.itemEnd(i)
		if end < 0 {
			break
		}
		t, next := &ts[end], ts.at(end+1)
		item := t.text
		if end > i {
			item = f.sentence[ts[i].Start:t.End]
		}
		f.items, f.last = append(f.items, item), end
		isLikeNext := shapeOf(item) == shapeOf(next.text) && t.particle == "" && (shapeOf(item) == issueShape || shapeOf(item) == pathShape)
		isJoined := !ts.at(i-1).joins() && (t.hasComma || listedParticles.has(t.particle) || isLikeNext)
		if t.hasColon || !isJoined && !next.joins() {
			break
		}
		i = end
		if next.joins() {
			i++
		}
	}
	if len(f.items) < 2 || !f.isWholeList() {
		return false
	}
	f.quantifier = all
	isAfterEach := ts[max(0, f.first-4):f.first].has("each every foreach")
	if isAfterEach || ts[f.last+1:].sayEach() || ts[f.last:].first(2).hasParticle(eachParticles) {
		f.quantifier = each
	}
	// Any comma or "and" stands between two words, and "its loading, empty and error states" are the parts of one item.
	isChance := len(f.items) == 2 && (shapeOf(f.items[0]) == wordShape || shapeOf(f.items[1]) == wordShape)
	if isChance || possessives.has(ts.at(f.first-1).key) {
		return false
	}
	// In "inputs, outputs and side effects" the last item is longer than what was read.
	next := ts.at(f.last + 1)
	isCutShort := !ts[f.last].hasComma && next.mayBeNoun() && !next.namesKind() && !next.word.Is("chore") && !isKorean(f.sentence)
	// Create, update and delete are parts of one thing.
	areVerbs := !slices.ContainsFunc(f.items, func(item string) bool { return !splitter.InClass("chore", item) })
	if f.shape() == wordShape && (f.quantifier == all && areVerbs || isCutShort && !isAfterEach) {
		return false
	}
	for i, item := range f.items {
		if shapeOf(item) == issueShape || shapeOf(item) == numberShape {
			f.items[i] = strings.TrimSuffix(item, "번")
		}
	}
	return true
}

// itemEnd returns the last term of the item that starts at term i, or -1 if none does.
func (f *set) itemEnd(i int) int {
	t, next := f.terms.at(i), f.terms.at(i+1)
	isGrammar := t.word.Raw == t.text &&
		t.word.Is("determiner", "preposition", "subject", "pronoun", "wh", "auxiliary", "please", "adverb", "dont", "and", "but", "then", "ends-phrase")
	saysHow := quantifiers[t.key] != 0 || apartWords.has(t.key)
	// In "auth, billing and search add a test", the splitter takes "search" for the verb.
	isOrder := i == f.verb && (i == f.first || !next.word.Is("chore") || next.inSingular() != next.text)
	if isOrder || !isItem(t.text) || t.isQuoted || isGrammar || saysHow {
		return -1
	}
	isClosed := t.hasComma || next.joins() || t.particle != ""
	isOdd := len(f.items) > 0 && shapeOf(t.text) == wordShape && f.shape() != wordShape
	isVerb := strings.HasPrefix(t.word.Tag(), "verb") && shapeOf(t.text) == wordShape
	hasObject := next.word.Is("determiner", "pronoun", "wh") || next.mayBeNoun() && !next.namesKind() && !next.word.Is("chore")
	switch {
	case isOdd && (isKorean(t.text) || isVerb && t.word.Is("chore", "ships")):
		return -1
	case !isClosed && capitalText.MatchString(t.text) && capitalText.MatchString(next.text) && !isKorean(f.sentence): // Brazilian Portuguese
		return i + 1
	case isClosed, isKorean(f.sentence), shapeOf(t.text) != wordShape:
		return i
	case isOdd && (isVerb || hasObject), isVerb && hasObject && t.word.Is("chore"): // "a.go, b.go, keep the names"
		return -1
	}
	// "Password reset" is one item, but in "users and orders tables" the noun is that of both.
	isPlainNoun := next.mayBeNoun() && !next.word.Is("chore") && shapeOf(next.text) == wordShape
	isShared := next.inSingular() != next.text && (!next.hasComma || f.terms.at(i-1).joins())
	if isPlainNoun && !isShared {
		return i + 1
	}
	return i
}

// isWholeList is false if the items are only a part of a list, or the first one ends the words before it.
func (f *set) isWholeList() bool {
	const near = 3
	ts, opening := f.terms, shapeOf(f.items[0])
	before, last, after := ts.at(f.first-1), ts.at(f.last), ts.at(f.last+1)
	isLike := func(t term) bool {
		return t.isQuoted || f.shape() != wordShape && shapeOf(t.text) == f.shape() && path.Ext(t.text) == path.Ext(last.text)
	}
	followsComma := before.hasComma && !before.hasColon || listedParticles.has(before.particle)
	startsEarlier := before.joins() || followsComma && (shapeOf(before.text) == opening || slices.ContainsFunc(ts[max(0, f.first-near):f.first], isLike))

	followsNoun := before.mayBeNoun() && !before.hasComma && !before.namesKind() && f.first-1 != f.verb && !isKorean(f.sentence)
	mayOpenList := !isKorean(f.items[0]) && before.word.Is("preposition", "determiner")
	isStray := opening == wordShape && (followsNoun || f.shape() != wordShape && !mayOpenList)

	isLinked := last.hasComma && !last.hasColon || after.joins() || after.key == "or"
	isItemNext := slices.ContainsFunc(ts[f.last+1:].first(2), isLike) || after.joins() && ts.at(f.last+2).hasComma
	isLongItemNext := after.word.Is("determiner") && f.shape() == wordShape || after.joins() && ts.at(f.last+2).key == "the"
	isOpen := isLinked && !ts.at(f.last-1).joins() && (isItemNext || isLongItemNext)
	return !startsEarlier && !isStray && !isOpen && after.key != "etc" && after.key != "등"
}
