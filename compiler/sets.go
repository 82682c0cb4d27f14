package compiler

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

// quantifier says how clearly the words ask for the items one by one.
type quantifier int

const (
	all quantifier = iota + 1
	every
	each
)

// set is the words of a sentence that name its items: "every .js file in src", or "#12, #15 and #19".
type set struct {
	sentence string
	terms    terms
	// first and last are its terms, and noun the one that says what the items are.
	first, last, noun int
	quantifier        quantifier
	items             []string
	pattern, folder   string
	// handed is the colon and the list after the sentence, if the items are from there.
	handed string
	// areBareNames is set if no noun or ending says what the listed items are.
	areBareNames bool
	// isNarrowed is set if words that no glob can hold pick the items, as in "every exported file" or "that uses moment".
	isNarrowed bool
	// goesOn is set if such words lie outside the terms, so that the mark cannot take the set's place.
	goesOn bool
	// isElsewhere is set if a place follows that is no folder, as in "each package in the report".
	isElsewhere bool
	// opener is the first term of the words that lead up to an English list: "each of these files:".
	opener int
	// isFronted is set after an opening "for each", and isObject if the verb acts on the items themselves.
	isFronted, isObject bool
}

// longestWithSet is the length in bytes past which a step is a specification, in which "every" describes the product.
const longestWithSet = 600

// findSet returns the items that a step is surely to be done for one by one, or nil.
func (s *step) findSet(request string) *set {
	head := s.Head
	isOwnOrder := (head.Mood == splitter.Command || head.Mood == splitter.Wish) && !head.MayBeContent && !head.Block.MayBePasted
	isAgentsOwn := s.run == "" && len(s.repairs) == 0 && !s.isForeign
	if !isOwnOrder || !isAgentsOwn || len(s.text) > longestWithSet || s.shipsOrSumsUp() || slices.ContainsFunc(s.Phrases, s.asksOnce) {
		return nil
	}
	phrases := slices.DeleteFunc(slices.Clone(s.Phrases), func(p *splitter.Phrase) bool { return p.Sentence != head.Sentence })
	start, end := phrases[0].Start, min(s.End, phrases[len(phrases)-1].End)
	if start > head.Start || end < head.Start || !strings.Contains(s.text, request[start:end]) {
		return nil
	}
	found := readSet(request[start:end], s.text)
	if found == nil {
		return nil
	}
	ts := found.terms
	verb := slices.IndexFunc(ts, func(t term) bool { return t.Start >= head.Verb.At(0).Start-start })
	var isPlaced bool
	switch {
	case head.IsKorean:
		isPlaced = head.Mood == splitter.Command && found.placeInKorean(s)
	case head.Mood == splitter.Wish: // every package needs a README
		found.isFronted = true
		isPlaced = found.first == 0 && needWords[ts.at(found.last+1).key] && s.words.Has("tests", "docs")
	case verb >= 0:
		isPlaced = found.placeInEnglish(verb, verb+len(head.Verb))
	}
	mayDescribe := head.MayDescribe || ts.has(conditionWords)
	if found.isFronted {
		// After "Write a script.", "for each file" says what the script does.
		mayDescribe = termsOf(request[max(0, start-longestWithSet):start]).has(productWords)
	}
	if !isPlaced || mayDescribe || ts.has(oneJobWords) || found.goesToOneFile() || !found.suits(s) {
		return nil
	}
	return found
}

// readSet returns the first set that a sentence of a text names, or nil.
func readSet(sentence, text string) *set {
	candidate, readers := set{sentence: sentence}, []func(*set) bool{(*set).readList, (*set).readEnglish, (*set).readKorean}
	items, colon := handedItems(text)
	start := strings.Index(text, sentence)
	if len(items) > 1 && start < colon && colon <= start+len(sentence) {
		candidate, readers = set{sentence: text[start:colon], items: items, handed: text[colon:]}, []func(*set) bool{(*set).readPointer}
	}
	candidate.terms = termsOf(candidate.sentence)
	for i := range candidate.terms {
		for _, read := range readers {
			found := candidate
			found.first, found.last, found.noun = i, i, i
			if read(&found) {
				return &found
			}
		}
	}
	return nil
}

// asksOnce is true of a second order in the step that every item would repeat: "and update the changelog".
func (s *step) asksOnce(p *splitter.Phrase) bool {
	isOrder := p != s.Head && p.Mood == splitter.Command && !p.IsNote() && p.Start > s.Head.Start
	isOfWhole := p.Verb.Has("ships", "digests") || p.Sense == "run" && !p.Words.Has("sure-backref")
	namesOne := p.Object.First(1).Has("generic") && hasWholeWord(p.Object.First(3))
	return isOrder && (isOfWhole || namesOne)
}

// placeInEnglish reports whether the set stands where it tells the verb what to work on. The verb's terms end before object.
func (f *set) placeInEnglish(verb, object int) bool {
	const longestObject = 8
	ts, start := f.terms, f.first
	for f.items != nil && start != object && (ts.at(start-1).namesKind() || listOpeners[ts.at(start-1).key]) {
		start--
	}
	f.opener = start
	before := ts.at(start - 1).key
	goesThrough := (before == "through" || before == "over") && ts.at(start-2).key == "go" && ts[:start-2].arePadding()
	switch {
	case goesThrough:
		f.isFronted = f.quantifier >= every && slices.ContainsFunc(ts[f.last+1:], func(t term) bool { return addingVerbs[t.key] || reworkingVerbs[t.key] })
		return f.isFronted
	case f.last < verb:
		f.isFronted = f.quantifier >= every
		return (before == "for" || before == "in") && ts[:start-1].arePadding()
	case f.isElsewhere:
		return false
	case start == object:
		f.isObject = true
		becomesOne := ts.at(f.last+1).key == "into" && ts.at(f.last+2).word.Is("indefinite")
		return !becomesOne || f.quantifier >= every
	case start < object || start-object > longestObject:
		return false
	}
	between := ts[object : start-1]
	opensClause := slices.ContainsFunc(between, func(t term) bool { return t.word.Is("relative", "subordinator", "to", "wh") })
	isOneForAll := before == "for" && f.quantifier == all && f.items == nil && between.at(0).word.Is("indefinite")
	f.isObject = languages[ts[f.first].key]
	// In "add docstrings to the functions of every module", the words between only say where in each item.
	documentsParts := between.first(3).has(annotations) && slices.Contains([]string{"in", "of", "to"}, before)
	switch {
	case documentsParts:
		return true
	case isOneForAll || between.has(productWords):
		return false
	case before == "of":
		return ts.at(start-2).key == "top"
	case before == "in":
		return !opensClause && !issueText.MatchString(ts[f.first].text)
	}
	return !opensClause && (before == "to" || before == "for" || before == "on" && ts[verb].key == "put" || before == "into" && f.isObject)
}

// placeInKorean reports whether the set's particle, and what follows it, make it what the verb works on.
func (f *set) placeInKorean(s *step) bool {
	ts, last := f.terms, f.last
	// A list goes on to its noun and its quantifier: "a, b, c 서비스에 각각".
	for f.items != nil {
		isItsNoun := ts.at(last+1).namesKind() && ts[last].particle == "" && !ts[last].namesKind()
		if !isItsNoun && quantifiers[ts.at(last+1).key] == 0 {
			break
		}
		last++
	}
	particle, rest := ts[f.noun:last+1].particle(), ts[last+1:]
	f.isObject = objectParticles[particle] || particle == "" && !rest.hasParticle(objectParticles) || languages[ts[f.first].key]
	saysForEach := eachParticles[particle] || strings.HasPrefix(rest.at(0).key, "대해")
	f.isFronted = f.quantifier == each && f.items == nil && saysForEach
	// In "모든 파일을 읽는 코드를 추가해줘", the set belongs to another verb.
	hasOtherVerb := objectParticles[particle] && addingVerbs[s.Head.Lemma()] && !documentingVerbs[s.Head.Lemma()]
	isStatement := subjectParticles[particle] || rest.hasParticle(subjectParticles)
	return !isStatement && !hasOtherVerb && !rest.has(productWords) && (particle != "의" || f.quantifier == each)
}

// goesToOneFile is true of "describe each package in README.md", where all the items would edit the same file.
func (f *set) goesToOneFile() bool {
	for i, t := range f.terms {
		isOutside := i < f.first || i > f.last
		isFile := t.word.Kind == splitter.Path && t.folder(false) == "" && t.glob() == ""
		isPlace := t.particle == "에" || f.terms.at(i-1).word.Is("within") || f.terms.at(i-1).key == "the" && f.terms.at(i-2).word.Is("into")
		if isOutside && isFile && isPlace && !f.isFronted {
			return true
		}
	}
	return false
}

// suits reports whether the step's verb and the set together ask for separate pieces of work.
func (f *set) suits(s *step) bool {
	verb := s.Head.Lemma()
	mayBeDependencies := f.folder == "" && f.terms[max(0, f.first-1):min(len(f.terms), f.last+2)].has(dependencyNouns)
	namesLanguage := slices.ContainsFunc(f.terms[f.last+1:], func(t term) bool { return endings[t.key] != "" })
	switch {
	case f.items == nil && !f.isOfProject(s), f.areBareNames && !reworkingVerbs[verb] && !s.words.Has("tests"):
		return false
	case f.isObject && updatingVerbs[verb] && mayBeDependencies:
		return false
	case f.isFronted:
		onlyLooks := s.Head.Sense == "tell" || s.Head.Sense == "find" && verb != "go-through"
		return !onlyLooks && !s.is(taskgraph.Execute, taskgraph.Planning)
	case addingVerbs[verb]:
		return !f.isObject || documentingVerbs[verb] || verb == "give" || s.Head.IsKorean
	case reworkingVerbs[verb], portingVerbs[verb] && namesLanguage:
		return f.isObject || f.quantifier == each
	}
	// "Update all files in src to use hooks" reworks them.
	next := f.terms.at(f.last + 1)
	saysInto := next.key == "to" || next.particle == "로" || next.particle == "으로"
	isReworked := (updatingVerbs[verb] || verb == "바꾸") && saysInto && (f.folder != "" || unitNouns[f.terms[f.noun].key])
	return tendingVerbs[verb] && (f.quantifier == each || f.isObject && (f.quantifier == every || isReworked))
}

// isOfProject reports whether the items are parts of the project, and not what it handles when it runs.
func (f *set) isOfProject(s *step) bool {
	verb, noun := s.Head.Lemma(), f.terms[f.noun].key
	isUpkeep := s.words.Has("tests", "docs") || reworkingVerbs[verb]
	switch {
	case issueNouns[noun]:
		return f.quantifier >= every && f.terms[max(0, f.first-2):f.noun].has(trackerWords)
	case f.folder != "" || f.pattern != "":
		return true
	case placedNouns[noun]:
		return f.quantifier >= every && isUpkeep && (f.isFronted || f.quantifier == each || f.goesOn)
	case fileNouns[noun] || folderNouns[noun]:
		isNarrowed := f.isNarrowed || f.goesOn
		getsFile := folderNouns[noun] && len(s.files) > 0 && f.quantifier >= every
		return getsFile || isUpkeep && (isNarrowed || f.quantifier == each) || isNarrowed && f.isFronted && !addingVerbs[verb]
	}
	return true
}

// glob returns the items as a glob, or "" if only a look at the project can tell them.
func (f *set) glob() string {
	noun := &f.terms[f.noun]
	isFiles := fileNouns[noun.key] || noun.glob() != ""
	switch {
	case f.isNarrowed || f.goesOn:
		return ""
	case folderNouns[noun.key] && f.folder != "" && f.pattern == "":
		return f.folder + "/*/"
	case strings.Contains(f.pattern, "/") && f.folder == "" && isFiles:
		return f.pattern
	case isFiles && f.folder+f.pattern != "":
		return path.Join(f.folder, "**", cmp.Or(f.pattern, "*"))
	}
	return ""
}

const listerOpening = "List the items that this is to be done for, less any that the request leaves out, and do none of it: "

// chainFor puts the mark in the set's place in the step's text, and returns a chain for the items.
func (f *set) chainFor(s *step, request string) *chain {
	c := &chain{source: taskgraph.ForEach{Items: taskgraph.Distinct(f.items)}}
	if f.items == nil && !exceptions.MatchString(request) {
		c.source.Files = f.glob()
	}
	if f.items == nil && c.source.Files == "" {
		c.lister = &taskgraph.Task{Type: taskgraph.Explore, Text: listerOpening + s.text}
	}
	// Without a mark, each item's text opens with "For ITEM only".
	if !f.goesOn {
		s.text = strings.Replace(s.text, f.sentence+f.handed, f.marked(), 1)
	}
	return c
}

// marked returns the sentence as it reads for one item.
func (f *set) marked() string {
	ts := f.terms
	before, after := f.sentence[:ts[f.first].Start], f.sentence[ts[f.last].End:]
	previous, next := ts.at(f.first-1), ts.at(f.last+1)
	switch {
	case f.items == nil || f.handed != "":
		particle := ts[f.noun : f.last+1].particle()
		if eachParticles[particle] {
			particle = "에 대해"
		}
		after = particle + strings.TrimPrefix(after, ts[f.last].particle)
	case f.opener > 0 && (previous.key == "of" || previous.hasComma):
		before = f.sentence[:ts[f.opener].Start]
	case previous.namesKind():
		before = before[:previous.Start] + previous.inSingular() + before[previous.End:]
	case next.namesKind():
		after = f.sentence[ts[f.last].End:next.Start] + next.inSingular() + f.sentence[next.End:]
	}
	return before + taskgraph.ItemMark + after
}

// takesFound is true of "migrate each one" after "find the files that use moment".
func (s *step) takesFound(previous *step) bool {
	verb := s.Head.Lemma()
	isWork := s.Head.Mood == splitter.Command && s.run == "" && (addingVerbs[verb] || reworkingVerbs[verb] || tendingVerbs[verb])
	finds := previous.is(taskgraph.Explore) && previous.Head.Sense == "find" && previous.chain == nil && len(previous.repairs) == 0
	if !isWork || !finds || len(s.repairs) > 0 || !eachOfThem.MatchString(s.Head.Words.String()) {
		return false
	}
	return slices.ContainsFunc(termsOf(previous.Head.Object.String()), func(t term) bool { return t.isUnit() }) && !termsOf(s.Head.Words.String()).has(oneJobWords)
}
