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
	// isHanded is set if the terms only point at the items.
	isHanded bool
	// areBareNames is set if no noun or ending says what the listed items are.
	areBareNames bool
	// isNarrowed is set if words that no glob can hold pick the items, as in "every exported file" or "that uses moment".
	isNarrowed bool
	// goesOn is set if such words lie outside the terms, so that the mark cannot take the set's place.
	goesOn bool
	// isElsewhere is set if a place follows that is no folder, as in "each package in the report".
	isElsewhere bool
	// opener is the first term of the words that lead up to an English list: "each of these files:". In a pointer, it is the first after them.
	opener int
	// isFronted is set after an opening "for each", and isObject if the verb acts on the items themselves.
	isFronted, isObject bool
}

// longestWithSet is the length in bytes past which a step is a specification, in which "every" describes the product.
const longestWithSet = 600

// findSet returns the items that a step is surely to be done for one by one, or nil.
func (s *step) findSet(request string, list *handedList) *set {
	head := s.Head
	isOrder := head.Mood == splitter.Command || head.Mood == splitter.Question && politeQuestion.MatchString(head.Words.String())
	isWish := head.Mood == splitter.Wish || head.Mood == splitter.Fragment
	isOwnOrder := (isOrder || isWish) && !head.MayBeContent && !head.Block.MayBePasted
	isAgentsOwn := s.run == "" && len(s.repairs) == 0 && !s.isForeign
	if !isOwnOrder || !isAgentsOwn || len(s.text) > longestWithSet || s.shipsOrSumsUp() || slices.ContainsFunc(s.Phrases, s.asksOnce) {
		return nil
	}
	phrases := slices.DeleteFunc(slices.Clone(s.Phrases), func(p *splitter.Phrase) bool { return p.Sentence != head.Sentence })
	start, end := phrases[0].Start, min(s.End, phrases[len(phrases)-1].End)
	if start > head.Start || end < head.Start || !strings.Contains(s.text, request[start:end]) {
		return nil
	}
	candidate := set{sentence: request[start:end], terms: termsOf(request[start:end])}
	if list != nil && start <= list.at+1 && list.at <= s.End+1 {
		candidate.items, candidate.isHanded = list.items, true
	}
	found := candidate.read()
	if found == nil {
		return nil
	}
	ts := found.terms
	if found.pattern != "" && ts[found.last+1:].sayEach() {
		found.quantifier = each
	}
	verb := slices.IndexFunc(ts, func(t term) bool { return t.Start >= head.Verb.At(0).Start-start })
	var isPlaced bool
	switch {
	case head.IsKorean:
		isPlaced = isOrder && found.placeInKorean(s)
	case isWish:
		isPlaced = found.placeInWish(s)
	case verb >= 0:
		isPlaced = found.placeInEnglish(verb, verb+len(head.Verb))
	}
	mayDescribe := head.MayDescribe && !found.isHanded || ts.has(conditionWords)
	if found.isFronted {
		// After "Write a script.", "for each file" says what the script does.
		mayDescribe = termsOf(request[max(0, start-longestWithSet):start]).has(productWords)
	}
	if !isPlaced || mayDescribe || ts.has(oneJobWords) || jointAim.MatchString(found.sentence) || found.goesToOneFile() || !found.suits(s) {
		return nil
	}
	return found
}

// read returns the first set that the sentence names, or nil.
func (f *set) read() *set {
	readers := []func(*set) bool{(*set).readList, (*set).readEnglish, (*set).readKorean}
	if f.isHanded {
		readers = []func(*set) bool{(*set).readPointer}
	}
	for i := range f.terms {
		for _, read := range readers {
			found := *f
			found.first, found.last, found.noun = i, i, i
			if read(&found) {
				return &found
			}
		}
	}
	return nil
}

// placeInWish reads "every package needs a README" and "I need tests for A, B and C".
func (f *set) placeInWish(s *step) bool {
	ts := f.terms
	if f.first > 0 {
		before := ts[:f.first]
		isClause := slices.ContainsFunc(before, func(t term) bool { return t.word.Is("relative", "subordinator", "wh", "dont", "complaint") })
		isAsked := before.has(needWords) || ts.has(pleaWords)
		isFor := before.at(f.first-1).key == "for" || before.at(f.first-2).key == "for"
		return s.isUpkeep() && isAsked && isFor && !isClause && !before.has(productWords)
	}
	f.isFronted = true
	need := slices.IndexFunc(ts, func(t term) bool { return needWords[t.key] })
	rest := ts[need+1:]
	isReworked := rest.at(0).key == "be" && (reworkingVerbs[rest.at(1).word.Stem] || tendingVerbs[rest.at(1).word.Stem])
	getsOwn := f.folder+f.pattern != "" && rest.first(3).sayEach()
	getsUpkeep := rest.has(annotations) || slices.ContainsFunc(rest, func(t term) bool { return t.word.Is("tests", "docs") })
	return need >= 0 && (getsUpkeep || isReworked || getsOwn)
}

// asksOnce is true of a second order in the step that every item would repeat: "and update the changelog".
func (s *step) asksOnce(p *splitter.Phrase) bool {
	isOrder := p != s.Head && (p.Mood == splitter.Command || p.Link == splitter.Then) && !p.IsNote() && p.Start > s.Head.Start
	isOfWhole := p.Verb.Has("ships") || p.Verb.Has("digests") && !itemReference.MatchString(p.Words.String()) || p.Sense == "run" && !p.Words.Has("sure-backref")
	namesOne := p.Object.First(1).Has("generic") && hasWholeWord(p.Object.First(3)) || p.Link == splitter.Then && hasWholeWord(p.Object)
	return isOrder && (isOfWhole || namesOne)
}

// placeInEnglish reports whether the set stands where it tells the verb what to work on. The verb's terms end before object.
func (f *set) placeInEnglish(verb, object int) bool {
	const longestObject = 8
	ts, start := f.terms, f.first
	for f.items != nil && !f.isHanded && start != object && (ts.at(start-1).namesKind() || listOpeners[ts.at(start-1).key]) {
		start--
	}
	if !f.isHanded {
		f.opener = start
	}
	before := ts.at(start - 1).key
	goesThrough := (before == "through" || before == "thru" || before == "over") && ts.at(start-2).key == "go" && ts[:start-2].arePadding()
	switch {
	case goesThrough:
		f.isFronted = f.quantifier >= every && slices.ContainsFunc(ts[f.last+1:], func(t term) bool { return addingVerbs[t.key] || reworkingVerbs[t.key] })
		return f.isFronted
	case f.last < verb:
		f.isFronted = f.quantifier >= every
		isTopic := start == 0 && (ts[0].key == "foreach" || f.isWrittenForEach() && ts[f.last+1:].sayEach())
		return isTopic || (before == "for" || before == "in") && ts[:start-1].arePadding()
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
	opensClause := slices.ContainsFunc(between, func(t term) bool {
		return t.word.Is("relative", "subordinator", "wh") || t.key == "to" && !f.isWrittenForEach()
	})
	// "A README for all packages" is one file, and "caching for every file" one feature.
	isCounted := between.at(0).word.Is("indefinite")
	isPiece := func(t term) bool { return t.key != strings.ToLower(t.text) || t.word.Is("tests", "docs") }
	isFeature := ts[verb].key == "add" && !isCounted && !slices.ContainsFunc(between, isPiece)
	isOneForAll := before == "for" && (isFeature || isCounted && f.quantifier == all && f.items == nil)
	f.isObject = languages[ts[f.first].key]
	// In "add docstrings to the functions of every module", the words between only say where in each item.
	documentsParts := between.first(3).has(annotations) && slices.Contains([]string{"in", "of", "to"}, before)
	switch {
	case documentsParts:
		return true
	case isOneForAll || productWords[between.at(len(between)-1).key], between.has(productWords) && !f.isWrittenForEach():
		return false
	case before == "of":
		return ts.at(start-2).key == "top" || f.isWrittenForEach()
	case before == "in":
		return !opensClause && !issueText.MatchString(ts[f.first].text)
	}
	return !opensClause && (before == "to" || before == "for" || before == "on" && (ts[verb].key == "put" || f.isWrittenForEach()) || before == "into" && f.isObject)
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
	isMade := ts[last].key == "하나씩" && placedNouns[ts[f.noun].key] && addingVerbs[s.Head.Lemma()] // 문서 하나씩 만들어줘
	isStatement := subjectParticles[particle] || rest.hasParticle(subjectParticles)
	return !isStatement && !hasOtherVerb && !isMade && !rest.has(productWords) && (particle != "의" || f.quantifier == each)
}

// isWrittenForEach is true if the request spells out its items, as a list or a glob, and wants them one by one.
func (f *set) isWrittenForEach() bool {
	return (f.items != nil || f.pattern != "") && f.quantifier >= every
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
	mayBeValues := f.areBareNames && !s.isUpkeep() && !(portingVerbs[verb] && namesLanguage)
	switch {
	case f.items == nil && !f.isOfProject(s), mayBeValues:
		return false
	case f.isObject && updatingVerbs[verb] && mayBeDependencies:
		return false
	case f.isFronted:
		onlyLooks := s.Head.Sense == "tell" || s.Head.Sense == "find" && verb != "go-through"
		return !onlyLooks && !s.is(taskgraph.Execute, taskgraph.Planning)
	case s.Head.Mood == splitter.Wish || s.Head.Mood == splitter.Fragment:
		return true
	case addingVerbs[verb]:
		return !f.isObject || documentingVerbs[verb] || verb == "give" || s.Head.IsKorean
	case reworkingVerbs[verb], portingVerbs[verb] && namesLanguage:
		return f.isObject || f.quantifier == each
	case f.isWrittenForEach() && !tendingVerbs[verb]: // the words leave no doubt, so any work will do
		return !jointVerbs[verb] && !slices.Contains([]string{"tell", "find", "run", "explain", "remove"}, s.Head.Sense) && !s.is(taskgraph.Execute, taskgraph.Planning)
	}
	// "Update all files in src to use hooks" reworks them.
	saysInto := f.terms.at(f.last+1).key == "to" || slices.Contains([]string{"로", "으로"}, f.terms[f.last+1:].first(2).particle())
	isReworked := (updatingVerbs[verb] || verb == "바꾸") && saysInto && (f.folder+f.pattern != "" || unitNouns[f.terms[f.noun].key])
	return tendingVerbs[verb] && (f.quantifier == each || f.isObject && (f.quantifier == every || isReworked || f.items != nil && s.reads()))
}

// isUpkeep is true of work that is done to source files one at a time: tests, docs, a rewrite or a review.
func (s *step) isUpkeep() bool {
	verb := s.Head.Lemma()
	return s.words.Has("tests", "docs") || reworkingVerbs[verb] || documentingVerbs[verb] || reviewingVerbs[verb] || termsOf(s.words.String()).has(annotations)
}

// isOfProject reports whether the items are parts of the project, and not what it handles when it runs.
func (f *set) isOfProject(s *step) bool {
	verb, noun := s.Head.Lemma(), f.terms[f.noun].key
	isUpkeep := s.isUpkeep()
	switch {
	case issueNouns[noun]:
		return f.quantifier >= every && f.terms[max(0, f.first-2):f.noun].has(trackerWords)
	case dataFolders[path.Base(f.folder)]:
		return isUpkeep
	case f.folder != "" || f.pattern != "":
		return true
	case placedNouns[noun]:
		isPicked := f.goesOn && f.terms.at(f.last+1).word.Is("relative")
		return isUpkeep && (f.quantifier >= every || f.goesOn) || isPicked && (f.isFronted || addingVerbs[verb])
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
	isFiles := fileNouns[noun.key] || noun.filePattern() != "" || f.pattern != "" && !partNouns[noun.key] && path.Ext(f.pattern) != ""
	isFolders := folderNouns[noun.key] || wholeFolderNouns[noun.key]
	switch {
	case f.isNarrowed || f.goesOn:
		return ""
	case folderNouns[noun.key] && f.folder != "" && f.pattern == "":
		return f.folder + "/*/"
	case f.folder == "" && (strings.HasSuffix(f.pattern, "*/") || isFolders && strings.HasSuffix(f.pattern, "/*")):
		return strings.TrimSuffix(f.pattern, "/") + "/"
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
	if f.items == nil && !makesException(request) {
		c.source.Files = f.glob()
	}
	if f.items == nil && c.source.Files == "" {
		c.lister = &taskgraph.Task{Type: taskgraph.Explore, Text: listerOpening + s.text}
		if makesException(request) && s.text != request {
			c.lister.Text += "\n\nThe whole request: " + request
		}
	}
	// Without a mark, each item's text opens with "For ITEM only".
	if !f.goesOn {
		s.text = strings.Replace(s.text, f.sentence, f.marked(), 1)
	}
	return c
}

func makesException(text string) bool {
	return exceptions.MatchString(text) || splitter.Scan(text).Has("leaves-out")
}

// marked returns the sentence as it reads for one item.
func (f *set) marked() string {
	ts := f.terms
	before, after := f.sentence[:ts[f.first].Start], f.sentence[ts[f.last].End:]
	previous, next := ts.at(f.first-1), ts.at(f.last+1)
	switch {
	case f.isHanded && f.opener <= f.last && !ts[f.last].isUnit() && !isKorean(f.sentence): // "alert {item}"
		before += f.sentence[ts[f.opener].Start:ts[f.last].Start] + ts[f.last].inSingular() + " "
	case f.first == 0 && f.isFronted && !isKorean(f.sentence): // "a.go, b.go: add tests to each"
		after = markEach(after)
	case f.items == nil || f.isHanded:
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
	isWork := s.Head.Mood == splitter.Command && s.run == "" && len(s.repairs) == 0 && !s.gathers() && !jointVerbs[s.Head.Lemma()]
	isSearch := previous.Head.Sense == "find" || previous.Head.Sense == "look" && previous.Head.Object.At(0).Text == "which"
	finds := previous.reads() && isSearch && previous.chain == nil && len(previous.repairs) == 0
	if !isWork || !finds || len(s.text) > longestWithSet || markEach(s.text) == s.text || termsOf(s.text).has(oneJobWords) {
		return false
	}
	found := termsOf(previous.Head.Object.First(maxMentions).String())
	arePieces := slices.ContainsFunc(found, func(t term) bool { return t.namesKind() })
	return s.isUpkeep() || s.opensWithEach() || !s.reads() && (arePieces || s.Head.Sense == "write")
}

func (s *step) opensWithEach() bool { return strings.HasPrefix(strings.ToLower(s.text), "for each") }

// markEach puts the mark in the place of an "each" that has no noun of its own.
func markEach(text string) string {
	return eachOfThem.ReplaceAllLiteralString(bareEach.ReplaceAllString(text, "${1}each one$2"), taskgraph.ItemMark)
}
