package compiler

import (
	"cmp"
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
	// In "the inputs, outputs and side effects", the last item is longer than what was read.
	isCutShort := last.particle == "" && !last.hasComma && after.mayBeNoun() && !after.namesKind() && !eachParticles[after.particle]
	isSaidOfEach := before.key == "of" && ts.at(f.first-2).key == "each" || !isCutShort && (ts[f.last+1:].sayEach() || eachParticles[after.particle])
	isNamed := before.namesKind() && before.particle == "" && !before.hasComma || after.namesKind() && !last.hasComma && last.particle == ""
	areMost := func(holds func(string) bool) bool {
		return 2*len(slices.DeleteFunc(slices.Clone(f.items), holds)) < len(f.items)
	}
	arePaths := areMost(isPathOrIssue) && (!isCutShort || isKorean(f.sentence))
	switch {
	case areAll(issueText.MatchString), areAll(numberText.MatchString) && (issueNouns[before.key] || issueNouns[after.key]):
		f.quantifier = each
		for i := range f.items {
			f.items[i] = strings.TrimSuffix(f.items[i], "번")
		}
	case !areAll(nameText.MatchString):
	case isSaidOfEach && (len(f.items) > 2 || before.key == "of" || arePaths || isNamed || areAll(isOwnName)):
		f.quantifier = each
	case areAll(func(item string) bool { return splitter.InClass("chore", item) }): // create, update and delete are parts of one thing
	case len(f.items) > 2 && (arePaths || isNamed), areAll(func(item string) bool { return languages[strings.ToLower(item)] }):
		f.quantifier = all
	case len(f.items) > 2 && areMost(isOwnName):
		f.quantifier, f.areBareNames = all, true
	}
	return f.quantifier != 0
}

// isOwnName is true of Button and parse_config, which are no ordinary words.
func isOwnName(item string) bool { return strings.ToLower(item) != item || strings.Contains(item, "_") }

// readItems reads terms for as long as commas join them, and one more after "and".
func (f *set) readItems() {
	ts := f.terms
	for i := f.first; ; i++ {
		t := ts.at(i)
		if t.text == "" || t.isQuoted || t.word.Is("determiner", "preposition", "subject") || t.joins() {
			return
		}
		// In "a.go, b.go, c.go, keep the names", the last comma ends the list.
		if i > f.first+1 && t.word.Tag() == "verb" && !t.hasComma && !ts.at(i+1).joins() && !isOwnName(t.text) {
			return
		}
		f.items, f.last = append(f.items, t.text), i
		switch {
		case i > f.first && ts.at(i-1).joins():
			return
		case ts.at(i + 1).joins():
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
	i := f.first + 1
	if strings.Contains(ts[f.first].glob(), "/") { // a glob needs no quantifier
		f.quantifier, i = all, f.first
	}
	if f.quantifier == 0 || isKorean(f.sentence) {
		return false
	}
	for setFillers[ts.at(i).key] || countText.MatchString(ts.at(i).key) {
		i++
	}
	for start := i; !f.isNoun(i); i++ {
		t := ts.at(i)
		if i-start == mostModifiers || t.hasComma || !t.mayBeNoun() {
			return false
		}
		f.modifyBy(t)
	}
	f.noun, f.last, f.pattern = i, i, cmp.Or(ts[i].filePattern(), f.pattern)
	if !ts[i].hasComma && (placeWords[ts.at(i+1).key] || ts.at(i+1).key == "matching") {
		f.readPlace(i + 2)
	}
	next, second := ts.at(f.last+1), ts.at(f.last+2)
	namesMore := second.folder(false) != "" && second.word.Kind != splitter.Plain || second.glob() != ""
	isParticiple := strings.HasSuffix(next.key, "ed") || strings.HasSuffix(next.key, "ing")
	opensRest := next.text == "" || ts[f.last].hasComma || restOpeners[next.key] || next.word.Is("and", "then", "chore") && !isParticiple
	f.goesOn = !opensRest || next.word.Is("and") && namesMore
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
	case wholeWords[place.key] && !place.word.Is("docs"):
		f.last = i
	default:
		f.isElsewhere = hasArticle && !isCalledFolder && !place.word.IsLiteral()
	}
}

// isNoun is false of "test" in "test files".
func (f *set) isNoun(i int) bool {
	t := f.terms.at(i)
	next := f.terms.at(i + 1)
	isLast := t.hasComma || t.particle != "" || !next.isUnit() && !placedNouns[next.key]
	return isLast && (t.namesKind() || t.glob() != "" || endingText.MatchString(t.text))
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
	return f.quantifier != 0 || strings.Contains(f.pattern, "/")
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
	case t.glob() != "" && f.pattern == "" && placeWords[first.key]:
		f.pattern = t.glob()
	case folder != "" && mayBePlace:
		f.folder = folder
	case f.first == f.noun && isBare && isModifier:
		f.modifyBy(t)
	default:
		return placeWords[t.key] || countText.MatchString(t.key) || folderNouns[t.key] && mayBePlace
	}
	return true
}
