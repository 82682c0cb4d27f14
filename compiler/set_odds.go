package compiler

import (
	_ "embed"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/detoks/detoks/scorer"
	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

//go:embed weights/sets.txt
var setWeights string

var setModel = scorer.New(setWeights, 1)

// meantAbove asks for good odds, since a wrong fan-out starts many agents and a missed one is only slower.
const meantAbove = 120

// isMeant reports whether step i is to be done for the set's items one by one.
func (f *set) isMeant(steps []*step, i int, request string) bool {
	return setModel.Odds(func(d *scorer.Features) { f.describe(d, steps, i, request) }) > meantAbove
}

// wordClass gives the scorer one feature for words that mean much the same.
type wordClass struct {
	name  string
	words wordSet
}

var (
	nounClasses = []wordClass{
		{"file", fileNouns}, {"folder", folderNouns}, {"unit", unitNouns}, {"placed", placedNouns}, {"issue", issueNouns}, {"run-time", runTimeNouns},
	}
	verbClasses = []wordClass{{"reworks", reworkingVerbs}, {"adds", addingVerbs}, {"reviews", reviewingVerbs}, {"tends", tendingVerbs}, {"joins", jointVerbs}}
	signClasses = []wordClass{{"apart", apartWords}, {"together", togetherWords}, {"product", productWords}, {"upkeep", upkeepNouns}, {"when", conditionWords}}
)

func classOf(word string, classes []wordClass) string {
	if i := slices.IndexFunc(classes, func(c wordClass) bool { return c.words.has(word) }); i >= 0 {
		return classes[i].name
	}
	return "other"
}

// form names the way in which the items are given.
func (f *set) form() string {
	switch {
	case f.isFound:
		return "found"
	case f.items != nil:
		return "list of " + string(f.shape())
	case f.folder+f.pattern != "":
		return "files"
	}
	return classOf(f.terms[f.noun].key, nounClasses)
}

// place names where the set stands in its order: before the verb, as its object, or after some other word.
func (f *set) place() string {
	start := f.first
	for f.items != nil && start-1 > f.verb && (f.terms[start-1].namesKind() || listOpeners.has(f.terms[start-1].key)) {
		start--
	}
	before := f.terms.at(start - 1)
	switch {
	case f.isFound:
		return "found"
	case isKorean(f.sentence):
		return "particle " + f.terms[f.last:].first(2).particle()
	case start == 0, f.terms[:start].arePadding() && start != f.verb+1:
		return "opening"
	case f.terms[:start-1].arePadding() && start-1 != f.verb, f.last < f.verb:
		return "opening " + before.word.Token()
	case start == f.verb+1:
		return "object"
	}
	return "after " + before.word.Token()
}

// describe names the features of the decision whether step i is done for each of the set's items.
func (f *set) describe(d *scorer.Features, steps []*step, i int, request string) {
	s, form, place, how := steps[i], f.form(), f.place(), strconv.Itoa(int(f.quantifier))
	verb, mood := s.Head.Lemma(), string(s.Head.Mood)
	work := classOf(verb, verbClasses)
	d.Add("set")
	for _, fact := range [][2]string{{"form", form}, {"place", place}, {"work", work}, {"type", string(s.Type)}, {"mood", mood}} {
		d.Add(fact[0], fact[1])
		d.Add(fact[0], fact[1], "quantifier", how)
	}
	d.Add("quantifier", how)
	d.Add("verb", verb)
	d.Add("sense", s.Head.Sense)
	d.Add("work", work, place)
	d.Add("work", work, form)
	d.Add("place", place, form)
	d.Add("phrase", string(f.phrase.Mood), "is head", strconv.FormatBool(f.phrase == s.Head))
	d.AddIf(f.phrase.Sentence != s.Head.Sentence, "other sentence")
	d.AddIf(f.phrase.MayDescribe, "may describe")
	d.AddIf(strings.Contains(s.text, "?"), "asks", mood)
	d.Add("type", string(s.Type), form)
	d.Add("sense", s.Head.Sense, place)
	d.Add("size", scorer.Size(len(request)/128))
	d.Add("steps", scorer.Size(len(steps)), strconv.FormatBool(i == 0))
	f.describeItems(d, form)
	f.describeWords(d, s, form, work)
	if f.isFound {
		f.describeSearch(d, steps[i-1])
	}
	// After "Write a script.", "for each file" says what the script does.
	d.AddIf(termsOf(request[max(0, s.Start-longestWithSet):s.Start]).has(productWords), "product in an earlier step")
}

func (f *set) describeItems(d *scorer.Features, form string) {
	if f.isFound {
		return
	}
	ts := f.terms
	noun, next := &ts[f.noun], ts.at(f.last+1)
	if f.items != nil && !f.isHanded {
		noun = ts.at(f.first - 1)
		if !noun.mayBeNoun() || f.first-1 == f.verb || isKorean(f.sentence) && !noun.namesKind() {
			noun = next
		}
	}
	d.Add("noun", noun.key)
	d.Add("noun is", classOf(noun.key, nounClasses), strconv.FormatBool(f.items != nil))
	d.Add("noun is", classOf(noun.key, nounClasses), form, strconv.FormatBool(f.goesOn))
	d.Add("next", next.word.Token())
	d.Add("next", next.word.Tag(), ts.at(f.last+2).word.Tag())
	d.AddIf(f.goesOn, "goes on", strconv.FormatBool(f.items != nil))
	d.AddIf(f.isNarrowed, "narrowed")
	d.AddIf(dataFolders.has(path.Base(f.folder)), "data folder")
	if f.items == nil {
		return
	}
	d.AddIf(f.isHanded, "handed")
	d.Add("items", strconv.Itoa(min(len(f.items), 4)))
	d.Add("items", strconv.Itoa(min(len(f.items), 3)), form)
	d.AddIf(slices.ContainsFunc(f.items, func(item string) bool { return shapeOf(item) != f.shape() }), "items are unlike")
	d.AddIf(slices.ContainsFunc(f.items, func(item string) bool { return path.Ext(item) != path.Ext(f.items[0]) }), "endings are unlike")
}

func (f *set) describeWords(d *scorer.Features, s *step, form, work string) {
	earlier, later, _ := strings.Cut(s.text, f.sentence)
	before, after := f.terms[:f.first], f.terms[f.last+1:]
	around, elsewhere := slices.Concat(before, after), termsOf(earlier+" "+later)
	var tokens []string
	for _, t := range slices.Concat(around, elsewhere) {
		if t.word.Kind != splitter.Plain {
			t.key = t.word.Token()
		}
		if !t.word.Is("determiner", "preposition", "and") || t.word.Is("indefinite") {
			tokens = append(tokens, t.key)
		}
	}
	for _, token := range taskgraph.Distinct(tokens) {
		d.Add("word", token)
	}
	korean := strconv.FormatBool(isKorean(f.sentence))
	for _, class := range signClasses {
		d.AddIf(around.has(class.words), "has", class.name)
		d.AddIf(around.has(class.words), "has", class.name, form)
		d.AddIf(around.has(class.words), "has", class.name, work)
		d.AddIf(after.has(class.words), "after", class.name, korean)
		d.AddIf(elsewhere.has(class.words), "elsewhere", class.name)
	}
	for _, class := range []string{"complaint", "wish", "wh", "negation", "docs", "tests", "small-fix", "code-part", "subordinator"} {
		d.AddIf(before.hasClass(class), "before", class)
		d.AddIf(after.hasClass(class), "after", class)
	}
	d.AddIf(after.sayEach(), "says each after")
	d.AddIf(after.sayEach() || elsewhere.sayEach(), "says each again", form)
	d.AddIf(before.hasClass("relative"), "in a clause")
	d.AddIf(slices.ContainsFunc(after, func(t term) bool { return t.modifies() }), "describes a later noun")
	d.AddIf(slices.ContainsFunc(after, func(t term) bool { return endings[t.key] != "" }), "names a language")
	d.AddIf(f.terms[f.last:].hasParticle("이 가"), "has a subject")
	d.AddIf(s.Head.Object.First(1).Has("indefinite"), "makes one", strconv.Itoa(int(f.quantifier)))
	d.AddIf(f.goesToOneFile(), "goes to one file")
	d.Add("terms before", scorer.Size(len(before)), korean)
}

func (f *set) describeSearch(d *scorer.Features, search *step) {
	d.Add("search", search.Head.Sense)
	for _, t := range termsOf(search.Head.Object.First(maxMentions).String()) {
		class := classOf(t.key, nounClasses)
		d.AddIf(class != "other", "search for", class)
	}
}

// goesToOneFile is true of "describe each package in README.md", where all the items would edit the same file.
func (f *set) goesToOneFile() bool {
	for i, t := range f.terms {
		isOutside := i < f.first || i > f.last
		isFile := t.word.Kind == splitter.Path && t.folder(false) == "" && t.glob() == ""
		isPlace := t.particle == "에" || f.terms.at(i-1).word.Is("within") || f.terms.at(i-1).key == "the" && f.terms.at(i-2).word.Is("into")
		if isOutside && isFile && isPlace {
			return true
		}
	}
	return false
}
