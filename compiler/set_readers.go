package compiler

import (
	"cmp"
	"slices"
	"strings"

	"github.com/detoks/detoks/splitter"
)

// readEnglish reads "all 40 Python files in src/legacy" from its quantifier on.
func (f *set) readEnglish() bool {
	const mostModifiers = 3
	ts, opener := f.terms, &f.terms[f.first]
	f.quantifier = quantifiers[opener.key]
	i := f.first + 1
	switch {
	case opener.glob() != "": // a glob needs no quantifier
		i = f.first
	case f.quantifier == 0 && opener.key != "the" && opener.key != "our", opener.hasComma:
		return false
	}
	for setFillers.has(ts.at(i).key) || countText.MatchString(ts.at(i).key) {
		i++
	}
	for start := i; ; i++ {
		if i-start > mostModifiers || !ts.at(i).mayBeNoun() {
			return false
		}
		if f.isNoun(i) || ts[i].hasComma || !ts.at(i+1).mayBeNoun() {
			break
		}
		f.modifyBy(&ts[i])
	}
	f.noun, f.last, f.pattern = i, i, cmp.Or(ts[i].filePattern(), f.pattern)
	if !ts[i].hasComma && (placeWords.has(ts.at(i+1).key) || ts.at(i+1).key == "matching") {
		f.readPlace(i + 2)
	}
	next, second := ts.at(f.last+1), ts.at(f.last+2)
	namesMore := second.folder(false) != "" && second.word.Kind != splitter.Plain || second.glob() != ""
	isParticiple := strings.HasSuffix(next.key, "ed") || strings.HasSuffix(next.key, "ing")
	saysOneByOne := !next.mayBeNoun() && oneByOne.MatchString(f.sentence[ts[f.last].End:])
	isLast := next.text == "" || ts[f.last].hasComma
	opensRest := isLast || saysOneByOne || restOpeners.has(next.key) || next.word.Is("and", "then", "chore", "please") && !isParticiple
	f.goesOn = !opensRest || next.word.Is("and") && namesMore || !f.isNoun(f.noun)
	// "The files in src" are a set, but "the tests" and "the file in src" are not.
	isPlural := ts[i].inSingular() != ts[i].text
	return !f.opensList() && (f.quantifier != 0 || ts[i].glob() != "" || isPlural && (f.folder != "" || ts.sayEach()))
}

// readBareEach reads "a README per package" and "convert each of them", in which no words can give way to the mark.
func (f *set) readBareEach() bool {
	f.quantifier, f.goesOn = each, true
	if f.terms[f.first].key == "per" && f.terms.at(f.first+1).mayBeNoun() {
		f.noun, f.last, f.quantifier = f.first+1, f.first+1, all
		return true
	}
	return quantifiers[f.terms[f.first].key] >= every && f.terms[f.first:].first(2).sayEach()
}

// opensList is true of "each of auth" and "each of the services" before a written list, which says it better.
func (f *set) opensList() bool {
	return slices.ContainsFunc([]int{f.noun, f.noun + 1}, func(start int) bool {
		list := set{sentence: f.sentence, terms: f.terms, first: start, last: start, verb: f.verb}
		return f.pattern == "" && f.terms.at(start).word.Tag() != "verb" && list.readList()
	})
}

// readPlace reads what follows "in": a folder, a glob, or the whole project.
func (f *set) readPlace(i int) {
	if setFillers.has(f.terms.at(i).key) {
		i++
	}
	place, isCalledFolder := f.terms.at(i), folderNouns.has(f.terms.at(i+1).key)
	switch folder := place.folder(isCalledFolder); {
	case folder != "" && isCalledFolder:
		f.folder, f.last = folder, i+1
	case folder != "":
		f.folder, f.last = folder, i
	case place.glob() != "" && f.pattern == "":
		f.pattern, f.last = place.glob(), i
	case wholeWords.has(place.key) && !place.word.Is("docs"):
		f.last = i
	}
}

// isNoun is false of "test" in "test files".
func (f *set) isNoun(i int) bool {
	t := f.terms.at(i)
	next := f.terms.at(i + 1)
	// In "컴포넌트 테스트 짜줘", the test is what each component gets.
	isGiven := isKorean(next.text) && upkeepNouns.has(next.key) && (t.isUnit() || strings.HasSuffix(f.sentence[:t.End], "들"))
	isLast := t.hasComma || t.particle != "" || isGiven || !next.isUnit() && !placedNouns.has(next.key)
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
	isPlace := placeWords.has(ts.at(f.noun+1).key) || folderNouns.has(noun.key) && ts.at(f.noun-1).folder(true) != "" && holdsUnits
	followsQuantifier := leadingQuantifiers.has(ts.at(f.noun-1).key) && !ts.at(f.noun+1).namesKind()
	isQuantified := followsQuantifier || eachParticles.has(noun.particle) || quantifiers[ts.at(f.noun+1).key] == each
	if isPlace || !f.isNoun(f.noun) && !isQuantified || f.opensList() {
		return false
	}
	f.pattern = noun.glob()
	if eachParticles.has(noun.particle) {
		f.quantifier = each
	}
	for key := ts.at(f.last + 1).key; countText.MatchString(key) || quantifiers[key] != 0 && !leadingQuantifiers.has(key); key = ts.at(f.last + 1).key {
		f.last, f.quantifier = f.last+1, max(f.quantifier, quantifiers[key])
	}
	for f.first > 0 && f.folder == "" && f.takesBefore() {
		f.first--
	}
	before := ts.at(f.first - 1)
	isOpening := before.text == "" || before.hasComma || before.word.Is(padding...)
	isPartOfSet := before.modifies() || before.particle == "" || before.particle == "의" || listedParticles.has(before.particle)
	// In "하나하나 단위 테스트 작성해줘", the noun is what each item gets.
	followsOneByOne := quantifiers[ts[f.first].key] == each && !leadingQuantifiers.has(ts[f.first].key)
	f.goesOn = placeWords.has(ts[f.first].key) || !isOpening && isPartOfSet || !f.isNoun(f.noun) || followsOneByOne
	return f.quantifier != 0 || noun.glob() != "" || strings.Contains(f.pattern, "/") || f.isNoun(f.noun) && ts[f.last+1:].sayEach()
}

// takesBefore reads the term before a Korean set, and reports whether that is a part of it.
func (f *set) takesBefore() bool {
	t, first := f.terms.at(f.first-1), f.terms.at(f.first)
	isBare := t.particle == "" && !t.hasComma
	mayBePlace := placeWords.has(first.key) || t.particle == "의" || isBare
	folder := t.folder(folderNouns.has(first.key) && f.first != f.noun)
	earlier := f.terms.at(f.first - 2)
	isModifier := t.filePattern() != "" || quantifiers[earlier.key] != 0 || placeWords.has(earlier.key) && !placeWords.has(t.key) && !t.modifies()
	switch {
	case quantifiers[t.key] != 0:
		f.quantifier = max(f.quantifier, quantifiers[t.key])
	case t.glob() != "" && f.pattern == "" && placeWords.has(first.key):
		f.pattern = t.glob()
	case folder != "" && mayBePlace:
		f.folder = folder
	case f.first == f.noun && isBare && isModifier:
		f.modifyBy(t)
	default:
		return placeWords.has(t.key) || countText.MatchString(t.key) || folderNouns.has(t.key) && mayBePlace
	}
	return true
}
