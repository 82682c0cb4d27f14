package splitter

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"

	"github.com/detoks/detoks/scorer"
)

//go:embed weights/heads.txt
var headWeights string

var headModel = scorer.New(headWeights, 1)

const (
	// A split has to earn its place: words that stay together are at worst as good as one agent.
	headAbove = 60
	// longestSplit is the most prose, in letters, that is ever cut, unless it is a plain list of jobs.
	// Beside a long paste it is a third of that, since more is probably part of the paste.
	longestSplit = 1200
)

// reader goes through the phrases in order, and remembers what the next decision needs.
type reader struct {
	phrases []*Phrase
	// size, commands and statements describe the whole request, and later counts the commands from each phrase on.
	size, commands, statements string
	letters                    int
	voice                      string
	hasSteps                   bool
	later                      []int

	// head is the last one so far, at position headAt, and heads their number.
	head          *Phrase
	headAt, heads int
	// describes names what has come between the head and this phrase that may open a description: "a script that".
	describes string
	// isGoverned is set after a condition or a prohibition that an "and" would carry on.
	isGoverned bool
	// lastItem holds, for each block, whether the last item under it had a head.
	lastItem map[*Block]bool
	hasHead  map[*Block]bool
}

func newReader(phrases []*Phrase) *reader {
	r := &reader{phrases: phrases, head: &Phrase{Block: &Block{}, Sentence: -1}, later: make([]int, len(phrases)+1)}
	r.lastItem, r.hasHead = map[*Block]bool{}, map[*Block]bool{}
	statements, personal := 0, 0
	for i := len(phrases) - 1; i >= 0; i-- {
		p := phrases[i]
		r.later[i] = r.later[i+1]
		switch p.Mood {
		case Command, Question:
			r.later[i]++
		case Statement, Wish:
			statements++
		}
		r.letters += 5 * (len(p.Words) + len(p.Content))
		statesOrder := p.Link != Unlinked && p.Link != And && p.Link != But && p.Link != Also
		runsOrShips := p.Mood == Command && (p.Verb.Has("ships") || p.Sense == "run")
		r.hasSteps = r.hasSteps || statesOrder || runsOrShips
		if p.Words.Has("subject") {
			personal++
		}
	}
	r.voice = scorer.Size(personal)
	r.size, r.commands, r.statements = scorer.Size(r.letters), scorer.Size(r.later[0]), scorer.Size(statements)
	return r
}

// findHeads marks the phrase that each task is built around. There is always at least one.
func findHeads(phrases []*Phrase) {
	r := newReader(phrases)
	isDocument := phrases[len(phrases)-1].End > 2*longestSplit && r.letters > longestSplit/3
	isList, isLong := isListOfJobs(phrases), isDocument || r.letters > longestSplit
	var best *Phrase
	highest := 0
	for i, p := range phrases {
		// An editor cannot commit, so even a long request has its last "and commit" cut off.
		shipsAtEnd := p.Block == phrases[len(phrases)-1].Block && p.Mood == Command && p.Verb.Has("ships")
		if r.mayBeHead(p) && (!isLong || isList || r.heads == 0 || shipsAtEnd) {
			odds := headModel.Odds(func(f *scorer.Features) { r.describe(f, i) })
			opensJob := isList && p.Mood == Command && p.Block.indent == 0 && !r.hasHead[p.Block]
			precedesCommand := p.IsKorean && p.Mood == Command && strings.HasSuffix(p.ending, "고") && r.at(i+1).TypedCommand() != nil
			p.isHead = odds > headAbove || opensJob || precedesCommand || r.isStatedStep(p)
			if best == nil || odds > highest {
				best, highest = p, odds
			}
		}
		r.pass(i)
	}
	if best == nil {
		best = phrases[0]
	}
	best.isHead = best.isHead || r.heads == 0
}

func (p *Phrase) mayBeHead() bool {
	return p.Mood != Pasted && !p.Block.isMuted && !p.isNote && !p.onlyLeads
}

// mayBeHead rules out the phrases that certainly belong to another.
func (r *reader) mayBeHead(p *Phrase) bool {
	first, isInner := p.Words.At(0), p.Cut < Sentence
	switch {
	case first.Is("until"), first.Is("subordinator") && p.Words.At(1).Text == "i": // before I deploy
		return false
	case r.heads > 0 && p.Mood != Command && p.Mood != Question && first.Is("leaves-out"): // except the generated ones
		return false
	case r.heads > 0 && p.Cut == Comma && p.Sense == "keep": // convert it, keep the props as they are
		return false
	case isInner && p.Mood == Command && p.Link == And && r.isGoverned: // if it passes, fix it and deploy
		return false
	case isInner && r.head.prepares() && p.TypedCommand() != nil: // git add . and git commit
		return false
	case p.TypedCommand() != nil && r.isStatedStep(p):
		return p.mayBeHead()
	case (p.Mood == Fragment || p.IsKorean) && !slices.ContainsFunc(p.Words, func(w Word) bool { return len(w.Text) > syllableSize }):
		return false
	case isInner && p.Mood == Fragment && r.head.Sense == "run": // run the linter and the tests
		return p.mayBeHead() && !p.Words.Only("generic", "command.test", "command.lint", "command.build")
	}
	isSetting := p.IsKorean && p.Mood == Setting // 끝나면
	return p.mayBeHead() && (p.Mood != Prohibition || !isInner) && !isSetting
}

// isStatedStep is true of "then run it" and "and push", unless they may describe what some code is to do.
func (r *reader) isStatedStep(p *Phrase) bool {
	isOrdered := p.Link == Then || p.Link == Finally || p.Link == Earlier
	ships := p.Verb.Has("ships") && len(p.Words) <= len(p.Verb)+2 && len(p.Object.Without("pronoun", "adverb")) == 0 && p.Cut != Bare
	followsOrder := r.heads > 0 && r.head.Block == p.Block && r.head.Mood == Command && (r.describes == "" || p.Cut >= Sentence)
	needsShell := p.TypedCommand().At(0).Text == "git" || p.prepares()
	return followsOrder && (p.Mood == Command && p.Sense != "" || needsShell) && !p.IsKorean && (isOrdered || ships)
}

// isListOfJobs reports whether a request is nothing but a list, nearly all of whose items are commands.
func isListOfJobs(phrases []*Phrase) bool {
	items, commands := 0, 0
	for _, p := range phrases {
		switch {
		case p.Cut < NewLine || p.isNote || p.Block.isMuted:
		case p.Block.Kind != Item:
			return false
		case p.Block.indent == 0:
			items++
			if p.Mood == Command {
				commands++
			}
		}
	}
	return items > 1 && commands >= items-items/10
}

// pass moves the reader past phrase i, once it is known whether that is a head.
func (r *reader) pass(i int) {
	p := r.phrases[i]
	p.MayDescribe = r.describes != "" && p.Cut < Sentence
	if p.isHead {
		r.head, r.headAt, r.heads, r.hasHead[p.Block] = p, i, r.heads+1, true
	}
	if p.isHead || p.Cut >= Sentence {
		r.describes = ""
	}
	if p.Cut >= Sentence || p.Link != Unlinked && p.Link != And {
		r.isGoverned = false
	}
	r.isGoverned = r.isGoverned && r.at(i-1).Mood != Prohibition || r.governs(p)
	for n := range p.Words {
		w := &p.Words[n]
		opensRelative := w.Is("relative", "wish") && n > 0
		opensSubordinate := w.Is("subordinator") && !w.Is("until") && !p.isHead && p.Cut < Joined
		opensInfinitive := w.Text == "to" && strings.HasPrefix(p.Words.At(n+1).Tag(), "verb")
		if opensRelative || opensSubordinate || opensInfinitive {
			r.describes = w.Text
		}
	}
	endsBlock := i+1 == len(r.phrases) || r.phrases[i+1].Block != p.Block
	if endsBlock && p.Block.Kind == Item {
		r.lastItem[p.Block.Parent] = r.hasHead[p.Block]
	}
}

// governs reports whether an "and" after the phrase carries on a condition, a prohibition or a "should I".
func (r *reader) governs(p *Phrase) bool {
	switch {
	case p.IsKorean:
		return false
	case p.Mood == Condition:
		return p.Cut >= Joined || r.head.Sentence != p.Sentence
	case p.Mood == Question:
		return p.Words.At(0).Is("wish") && p.Words.At(1).Is("subject")
	}
	return p.Mood == Prohibition && cutAfter(&p.Words[len(p.Words)-1]) == Bare
}

func (r *reader) at(i int) *Phrase {
	if i < 0 || i >= len(r.phrases) {
		return &Phrase{Cut: Paragraph, Block: &Block{}}
	}
	return r.phrases[i]
}

// describe names the features of the decision whether phrase i starts a task.
func (r *reader) describe(f *scorer.Features, i int) {
	p := r.phrases[i]
	cut := p.Cut.String()
	if p.Cut >= NewLine && p.Block.Kind != Line {
		cut = p.Block.Kind.String()
	}
	if p.IsKorean {
		cut = "ko-" + cut
		describeKorean(f, p, r.at(i+1))
	} else {
		describeEnglish(f, p, cut)
	}
	form := string(p.Mood) + "/" + p.Sense
	f.Add("form", form)
	f.Add("form", form, cut)
	f.Add("verb", p.lemma, string(p.Mood))
	f.Add("cut", cut, string(p.Link), string(p.Mood))
	f.Add("connective", strings.ToLower(p.Connective.String()))
	f.Add("length", scorer.Size(len(p.Words)), string(p.Mood), strconv.FormatBool(p.IsKorean))
	for n := range p.Words.First(14) {
		f.Add("word", p.Words[n].Token())
	}
	for _, class := range []string{"ships", "please", "tests", "docs", "complaint", "backref", "agenda", "wish", "also"} {
		f.AddIf(p.Words.First(lookahead).Has(class), "has", class, string(p.Mood))
	}
	r.describeNeighbours(f, i, cut)
	r.describeHistory(f, i, cut)
	r.describeLayout(f, p)
}

func describeEnglish(f *scorer.Features, p *Phrase, cut string) {
	words := p.opening()
	first, second, third := words.At(0), words.At(1), words.At(2)
	f.Add("opens", p.Words[0].Token(), p.Words.At(1).Token())
	f.Add("opens", first.Token(), second.Tag())
	f.Add("tags", first.Tag(), second.Tag(), cut)
	f.Add("tags", first.Tag(), second.Tag(), third.Tag())
	f.Add("object", p.Sense, p.Object.At(0).Token())
	f.Add("verb", p.lemma, "after", cut)
	f.Add("ends", p.Words.Last(1)[0].Token(), string(p.Mood))
}

func describeKorean(f *scorer.Features, p, next *Phrase) {
	words := p.Words.trimEnd()
	last := words.Last(1)[0].Text
	if words.Last(1)[0].Kind > Punctuation {
		last = words.Last(1)[0].Token()
	}
	f.Add("last", last)
	f.Add("ending", p.ending, p.Sense)
	f.Add("ending", p.ending, "verb at", scorer.Size(len(words)-len(p.Object)))
	f.Add("before verb", suffix(p.Object.At(len(p.Object)-1).Text, 1))
	for size := 1; size <= 3; size++ {
		f.Add("suffix", suffix(last, size))
		f.Add("suffix", suffix(last, size), next.Cut.String())
	}
	f.Add("suffix", suffix(last, 1), "sense", p.Sense)
	f.Add("suffix", suffix(last, 1), "next", next.ending, string(next.Mood))
	f.Add("suffix", suffix(last, 1), "next verb", next.lemma)
	f.Add("suffix", suffix(last, 1), "lengths", scorer.Size(len(p.Object)), scorer.Size(len(next.Object)))
	for n := range next.Words.First(8) {
		f.AddIf(next.Cut < Sentence, "next suffix", suffix(next.Words[n].Text, 2))
	}
	for n := range words.Last(8) {
		f.Add("any suffix", suffix(words.Last(8)[n].Text, 1))
	}
}

// suffix returns the last syllables of a Korean word, and nothing of any other.
func suffix(word string, syllables int) string {
	if !isHangul(word) || strings.ContainsAny(word, " \t\n") {
		return ""
	}
	return word[max(0, len(word)-syllables*syllableSize):]
}

func (r *reader) describeNeighbours(f *scorer.Features, i int, cut string) {
	p, before, next := r.phrases[i], r.at(i-1), r.at(i+1)
	mood := string(p.Mood)
	f.Add("before", string(before.Mood), strconv.FormatBool(before.isHead), cut, mood)
	f.Add("next", string(next.Mood), next.Cut.String(), mood)
	f.Add("next", string(next.Link), mood, next.Block.Kind.String())
	f.Add("later commands", scorer.Size(r.later[i+1]), mood, strconv.FormatBool(r.heads == 0))
	if len(p.Object.Without("adverb")) == 0 && p.Mood == Command {
		f.Add("bare", p.lemma, next.Cut.String())
		f.Add("bare", strconv.FormatBool(p.Verb.Has("ships")), string(next.Link), string(next.Mood))
	}
	// A complaint is the task, unless the next command is about it.
	if ask := r.nextAsk(i); p.Mood != Command && ask != nil {
		shared, isNear := scorer.Size(sharedTopics(p.Words, ask.Words)), strconv.FormatBool(ask.Block == p.Block)
		f.Add("next ask", mood, "shares", shared, isNear)
		f.Add("next ask", mood, "points back", strconv.FormatBool(ask.Words.Has("backref")), isNear)
		f.Add("next ask", mood, string(ask.Link), ask.Sense)
	}
	if p.Cut < Sentence {
		last := before.Words.trimEnd().Last(1).At(0)
		f.Add("across", before.Words.At(len(before.Words)-2).Tag(), last.Tag(), p.Words[0].Tag(), p.Words.At(1).Tag())
		f.Add("before ends", last.Tag(), cut, p.Words[0].Tag())
		f.Add("before ends", last.Token())
		f.Add("before opens", before.Words.At(0).Token(), strconv.FormatBool(before.isHead))
		f.Add("before length", scorer.Size(len(before.Object)), strconv.FormatBool(before.isHead), cut)
		f.Add("describes", r.describes, cut)
		f.Add("describes", strconv.FormatBool(r.describes != ""), p.Sense)
	}
	f.AddIf(next.Cut <= Sentence, "next object", next.Object.At(0).Tag(), string(next.Mood), mood)
	f.AddIf(next.Cut <= Sentence && !p.Asks(), "next verb", next.lemma, string(next.Mood))
}

func (r *reader) nextAsk(i int) *Phrase {
	const furthest = 6
	for _, p := range r.phrases[i+1 : min(len(r.phrases), i+furthest)] {
		if p.Asks() {
			return p
		}
	}
	return nil
}

func (r *reader) describeHistory(f *scorer.Features, i int, cut string) {
	p, head, mood := r.phrases[i], r.head, string(r.phrases[i].Mood)
	if r.heads == 0 {
		f.Add("no head yet", mood, cut)
		f.Add("no head yet", mood, p.Sense)
		return
	}
	where := "far"
	if head.Sentence == p.Sentence {
		where = "sentence"
	} else if head.Block == p.Block {
		where = "block"
	}
	f.Add("heads", scorer.Size(r.heads), mood, where)
	f.Add("head", string(head.Mood), mood, where)
	f.Add("head", head.Sense, p.Sense)
	f.Add("head", head.Sense, p.Sense, where)
	f.Add("head verb", head.lemma, where)
	f.Add("head", string(head.Mood), "points back", strconv.FormatBool(p.Words.Has("backref")), mood)
	f.Add("head distance", scorer.Size(i-r.headAt), mood, where)
	f.Add("shared topics", scorer.Size(sharedTopics(head.Words, p.Words)), mood, where)
	f.Add("size", r.size, mood)
	f.Add("size", r.size, p.Sense)
	f.Add("statements", r.statements, mood)
	f.Add("statements", r.statements, "commands", r.commands)
	// Two edits in a row are often one job, and more so the more a request rambles.
	if head.MayEdit() && p.MayEdit() {
		f.Add("edits", "size", r.size, where)
		f.Add("edits", "statements", r.statements)
		f.Add("edits", "heads", scorer.Size(r.heads), cut)
		f.Add("edits", "backref", strconv.FormatBool(p.Object.Has("pronoun")), where)
		f.Add("edits", "start", r.phrases[0].Words.At(0).Token())
		f.Add("edits", "steps", strconv.FormatBool(r.hasSteps))
	}
	f.Add("steps", strconv.FormatBool(r.hasSteps), mood)
	f.Add("voice", r.voice, mood)
	f.Add("first head", string(r.phrases[0].Mood), r.phrases[0].Words.At(0).Tag())
}

func (r *reader) describeLayout(f *scorer.Features, p *Phrase) {
	block, mood := p.Block, string(p.Mood)
	f.AddIf(block.Introduces(), "introduces", block.Kind.String(), mood, strconv.FormatBool(p.End == block.End))
	isOpen := strconv.FormatBool(!r.hasHead[block])
	if block.Kind == Item {
		hadHead, hasSibling := r.lastItem[block.Parent]
		f.Add("item", isOpen, strconv.FormatBool(block.Number > 0), mood)
		f.AddIf(hasSibling, "item", isOpen, "sibling", strconv.FormatBool(hadHead), mood)
		f.AddIf(hasSibling, "item", isOpen, "sibling", strconv.FormatBool(hadHead))
	}
	if parent := block.Parent; parent != nil && !r.hasHead[block] {
		f.Add("under", parent.Kind.String(), strconv.FormatBool(r.hasHead[parent]), block.Kind.String())
		f.Add("under", parent.Kind.String(), strconv.FormatBool(r.hasHead[parent]), mood)
		for _, class := range []string{"assorted", "specification", "agenda", "in-order", "any-order"} {
			f.AddIf(parent.Words.Last(lookahead).Has(class), "under", class)
		}
		for n := range parent.Words.Last(6) {
			f.Add("under word", parent.Words.Last(6)[n].Token())
		}
	}
}

func sharedTopics(a, b Words) (count int) {
	a, b = a.First(lookahead), b.First(lookahead)
	for i := range a {
		for j := range b {
			if a[i].Stem == b[j].Stem && a[i].IsTopic() {
				count++
			}
		}
	}
	return count
}
