package compiler

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/detoks/detoks/splitter"
)

// readList reads like things from the first term on: issues, files of one kind, languages, or names with their noun.
func (f *set) readList() bool {
	f.readItems()
	if len(f.items) < 2 {
		return false
	}
	ts := f.terms
	before, last, after := ts.at(f.first-1), ts.at(f.last), ts.at(f.last+1)
	areAll := func(holds func(string) bool) bool {
		return !slices.ContainsFunc(f.items, func(item string) bool { return !holds(item) })
	}
	isEachAfter := quantifiers[after.key] == each || after.namesKind() && eachParticles[after.particle]
	isSaidOfEach := before.key == "of" && ts.at(f.first-2).key == "each" || isEachAfter
	isNamed := before.isUnit() && before.particle == "" || after.namesKind() && !last.hasComma && last.particle == ""
	hasOneEnding := areAll(func(item string) bool { return path.Ext(item) != "" && path.Ext(item) == path.Ext(f.items[0]) })
	hasOneFolder := areAll(func(item string) bool {
		return path.Dir(item) != "." && path.Dir(item) == path.Dir(f.items[0]) && path.Ext(item) == ""
	})
	switch {
	case areAll(issueText.MatchString), areAll(numberText.MatchString) && (issueNouns[before.key] || issueNouns[after.key]):
		f.quantifier = each
		for i := range f.items {
			f.items[i] = strings.TrimSuffix(f.items[i], "번")
		}
	case !areAll(nameText.MatchString):
	case isSaidOfEach:
		f.quantifier = each
	case areAll(func(item string) bool { return splitter.InClass("chore", item) }): // create, update and delete are parts of one thing
	case len(f.items) > 2 && (hasOneEnding || hasOneFolder || isNamed), areAll(func(item string) bool { return languages[strings.ToLower(item)] }):
		f.quantifier = all
	case len(f.items) > 2 && areAll(isOwnName):
		f.quantifier, f.areBareNames = all, true
	}
	return f.quantifier != 0
}

// isOwnName is true of Button and parse_config, which are no ordinary words.
func isOwnName(item string) bool { return strings.ToLower(item) != item || strings.Contains(item, "_") }

var listSeparator = regexp.MustCompile(`\n\s*(?:[-*•]\s|\d+[.)]\s)?|,? and |,`)

// handedItems returns the list that ends a text after a colon, inline or one to a line, and where that colon is.
func handedItems(text string) (items []string, colon int) {
	colon = strings.LastIndex(text, ":")
	if colon < 0 {
		return nil, 0
	}
	for _, entry := range listSeparator.Split(strings.TrimSuffix(text[colon+1:], "."), -1) {
		item := strings.Trim(entry, "` \t")
		if nameText.MatchString(item) || issueText.MatchString(item) {
			items = append(items, item)
		} else if item != "" {
			return nil, 0
		}
	}
	return items, colon
}

// readPointer reads "each of these files" and "다음 이슈들", which stand for a list that is handed over.
func (f *set) readPointer() bool {
	ts := f.terms
	if !pointers[ts[f.first].key] {
		return false
	}
	f.quantifier = all
	if ts.at(f.first + 1).namesKind() {
		f.last, f.noun = f.first+1, f.first+1
	} else if ts.at(f.first + 2).namesKind() {
		f.last, f.noun = f.first+2, f.first+2
	}
	for listOpeners[ts.at(f.first-1).key] {
		f.first--
	}
	if issueText.MatchString(f.items[0]) || slices.ContainsFunc(ts, func(t term) bool { return quantifiers[t.key] == each }) {
		f.quantifier = each
	}
	return true
}

// readItems reads terms for as long as commas join them, and one more after "and".
func (f *set) readItems() {
	ts := f.terms
	for i := f.first; ; i++ {
		t := ts.at(i)
		if t.text == "" || t.isQuoted || t.word.Is("determiner", "preposition", "and") {
			return
		}
		f.items, f.last = append(f.items, t.text), i
		switch {
		case i > f.first && ts.at(i-1).word.Is("and"):
			return
		case ts.at(i + 1).word.Is("and"):
			i++
		case issueText.MatchString(t.text) && issueText.MatchString(ts.at(i+1).text):
		case !t.hasComma && !listedParticles[t.particle]:
			return
		}
	}
}

// readEnglish reads "all 40 Python files in src/legacy" from its quantifier on.
func (f *set) readEnglish() bool {
	const mostModifiers = 3
	ts := f.terms
	f.quantifier = quantifiers[ts[f.first].key]
	if f.quantifier == 0 || isKorean(ts[f.first].text) {
		return false
	}
	i := f.first + 1
	for setFillers[ts.at(i).key] || countText.MatchString(ts.at(i).key) {
		i++
	}
	for start := i; !f.isNoun(i); i++ {
		t := ts.at(i)
		if i-start == mostModifiers || t.text == "" || t.hasComma || t.word.Is("preposition", "relative", "determiner", "and") {
			return false
		}
		f.modifyBy(t)
	}
	f.noun, f.last, f.pattern = i, i, cmp.Or(ts[i].glob(), f.pattern)
	if !ts[i].hasComma && (placeWords[ts.at(i+1).key] || ts.at(i+1).key == "matching") {
		f.readPlace(i + 2)
	}
	next, second := ts.at(f.last+1), ts.at(f.last+2)
	namesMore := second.folder(false) != "" && second.word.Kind != splitter.Plain || second.glob() != ""
	opensRest := next.text == "" || ts[f.last].hasComma || restOpeners[next.key] || next.word.Is("and", "then", "chore")
	f.goesOn = !opensRest || next.word.Is("and") && namesMore
	isParticiple := strings.HasSuffix(next.key, "ed") || strings.HasSuffix(next.key, "ing")
	// In "all file types", the noun only describes another.
	return !f.goesOn || f.last > f.noun || isParticiple || next.word.Is("preposition", "relative", "subject")
}

// readPlace reads what follows "in": a folder, a glob, or the whole project.
func (f *set) readPlace(i int) {
	hasArticle := setFillers[f.terms.at(i).key]
	if hasArticle {
		i++
	}
	place, isCalledFolder := f.terms.at(i), folderNouns[f.terms.at(i+1).key]
	switch folder := place.folder(isCalledFolder); {
	case folder != "" && isCalledFolder:
		f.folder, f.last = folder, i+1
	case folder != "":
		f.folder, f.last = folder, i
	case place.glob() != "" && f.pattern == "":
		f.pattern, f.last = place.glob(), i
	case wholeWords[place.key]:
		f.last = i
	default:
		f.isElsewhere = hasArticle && !isCalledFolder && !place.word.IsLiteral()
	}
}

// isNoun is false of "test" in "test files".
func (f *set) isNoun(i int) bool {
	t := f.terms.at(i)
	isLast := t.hasComma || t.particle != "" || !f.terms.at(i+1).isUnit()
	return isLast && (t.namesKind() || t.glob() != "")
}

func (f *set) modifyBy(t *term) {
	switch pattern := t.filePattern(); {
	case pattern != "" && f.pattern == "":
		f.pattern = pattern
	case strings.Contains(t.text, "/") && t.folder(false) != "":
		f.folder = t.folder(false)
	default:
		f.isNarrowed = true
	}
}

// readKorean reads "src 아래의 모든 js 파일", "패키지마다" and "파일 40개를 전부", outwards from the noun.
func (f *set) readKorean() bool {
	ts, noun := f.terms, &f.terms[f.noun]
	holdsUnits := slices.ContainsFunc(ts[f.noun+1:].first(4), func(t term) bool { return t.isUnit() })
	isPlace := placeWords[ts.at(f.noun+1).key] || folderNouns[noun.key] && ts.at(f.noun-1).folder(true) != "" && holdsUnits
	if !f.isNoun(f.noun) || isPlace || !isKorean(f.sentence) {
		return false
	}
	f.pattern = noun.glob()
	if eachParticles[noun.particle] {
		f.quantifier = each
	}
	for key := ts.at(f.last + 1).key; countText.MatchString(key) || quantifiers[key] != 0 && !leadingQuantifiers[key]; key = ts.at(f.last + 1).key {
		f.last, f.quantifier = f.last+1, max(f.quantifier, quantifiers[key])
	}
	for f.first > 0 && f.folder == "" && f.takesBefore() {
		f.first--
	}
	before := ts.at(f.first - 1)
	isOpening := before.text == "" || before.hasComma || before.word.Is(padding...)
	isPartOfSet := before.modifies() || before.particle == "" || before.particle == "의" || listedParticles[before.particle]
	f.goesOn = placeWords[ts[f.first].key] || !isOpening && isPartOfSet
	return f.quantifier != 0
}

// takesBefore reads the term before a Korean set, and reports whether that is a part of it.
func (f *set) takesBefore() bool {
	t, first := f.terms.at(f.first-1), f.terms.at(f.first)
	isBare := t.particle == "" && !t.hasComma
	mayBePlace := placeWords[first.key] || t.particle == "의" || isBare
	folder := t.folder(folderNouns[first.key] && f.first != f.noun)
	earlier := f.terms.at(f.first - 2)
	isModifier := t.filePattern() != "" || quantifiers[earlier.key] != 0 || placeWords[earlier.key] && !placeWords[t.key] && !t.modifies()
	switch {
	case quantifiers[t.key] != 0:
		f.quantifier = max(f.quantifier, quantifiers[t.key])
	case folder != "" && mayBePlace:
		f.folder = folder
	case f.first == f.noun && isBare && isModifier:
		f.modifyBy(t)
	default:
		return placeWords[t.key] || countText.MatchString(t.key) || folderNouns[t.key] && mayBePlace
	}
	return true
}
