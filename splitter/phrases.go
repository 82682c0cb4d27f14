package splitter

import "strings"

// Cut is what stands before a phrase, from the weakest sign of a new task to the strongest.
type Cut uint8

// The cuts.
const (
	Bare      Cut = iota // only a word that may open or end a clause
	Comma                // or a dash
	Colon                // within a line
	Joined               // a connective, such as "and" or "then"
	Sentence             // a stop or a semicolon
	NewLine              // a line or list item
	Paragraph            // an empty line, or the start
)

func (c Cut) String() string {
	return [...]string{"bare", "comma", "colon", "joined", "sentence", "line", "paragraph"}[c]
}

// Link is how a connective relates a task to what comes before. Each is a class of the vocabulary.
type Link string

// The links.
const (
	Unlinked   Link = ""
	And        Link = "and"
	But        Link = "but"
	Also       Link = "also"       // also, by the way
	First      Link = "first"      // first, start by
	Then       Link = "then"       // then, after that
	Finally    Link = "finally"    // finally, at the end
	Meanwhile  Link = "meanwhile"  // meanwhile, in parallel
	Separately Link = "separately" // separately, unrelated
	Earlier    Link = "earlier"    // this task goes before the previous one: "but first", "after"
)

// links is in rising order: of several in a row, as in "and then", the last here counts.
var links = []Link{And, But, Also, First, Then, Finally, Meanwhile, Separately, Earlier}

// Phrase is the words between two proposed cuts.
type Phrase struct {
	Span
	// Words is empty for material. It leaves out the connective.
	Words Words
	Cut   Cut
	Block *Block
	// Sentence counts sentences from the start of the request.
	Sentence int

	// Connective is the words before the phrase that give its Link.
	Connective Words
	Link       Link

	Mood Mood
	// Verb is the main verb or question word, and Sense its class in the vocabulary, if it has one.
	Verb  Words
	Sense string
	// Object is the words beside the verb: after it in English, before it in Korean.
	Object   Words
	IsKorean bool
	// MayDescribe is set if the phrase may say what some code is to do: "add a job to build it and run the tests".
	MayDescribe bool
	// MayBeContent is set if the phrase may be part of what a lead-in that asks for work hands over.
	MayBeContent bool
	// Content is the words of a text that a lead-in did hand over. Such a phrase is Pasted.
	Content Words

	// lemma is the verb as the vocabulary has it, and ending what follows a Korean one in its word.
	lemma, ending string
	// isHead marks the phrase that a task is built around, and isNote one that every agent is told.
	isHead, isNote, constrains bool
	// onlyLeads is set on a part of a lead-in that has no verb of its own.
	onlyLeads bool
}

// phrasesOf proposes every cut that might start a task.
func phrasesOf(blocks []*Block) []*Phrase {
	var phrases []*Phrase
	count := 0
	for _, block := range blocks {
		cut := NewLine
		if block.afterBlank {
			cut = Paragraph
		}
		if block.Kind == Material {
			phrases = append(phrases, &Phrase{Span: block.Span, Cut: cut, Block: block, Sentence: count, Mood: Pasted})
			count++
		}
		for _, sentence := range sentences(block.Words) {
			for _, p := range cutSentence(sentence, cut) {
				p.Span, p.Block, p.Sentence = p.Words.span(), block, count
				p.read()
				phrases = append(phrases, p)
			}
			cut, count = Sentence, count+1
		}
	}
	return phrases
}

func sentences(words Words) []Words {
	var all []Words
	start := 0
	for i := range words {
		if i == len(words)-1 || endsSentence(words, i) {
			all, start = append(all, words[start:i+1]), i+1
		}
	}
	return all
}

func endsSentence(words Words, i int) bool {
	w, next := &words[i], words.At(i+1)
	switch {
	case w.bracketed, !w.attached && words.At(i-1).Is("preposition"): // change the prefix to !
		return false
	case w.Kind == Quote: // He said "done." Next…
		return strings.HasSuffix(w.Text, ".") && startsWithCapital(next) && !next.attached
	case w.Kind != Punctuation || strings.Trim(w.Text, ".!?;。") != "" || i == 0:
		return false
	case next.attached:
		return isHangul(next.Text) && isHangul(words[i-1].Text)
	}
	// A stop after a space is an argument, as in "docker build . first".
	return w.Text != "." || w.attached && !words[i-1].Is("abbreviation")
}

func cutSentence(words Words, cut Cut) []*Phrase {
	var phrases []*Phrase
	korean := isKorean(words)
	for len(words) > 0 {
		p := &Phrase{Cut: cut, IsKorean: korean}
		words = p.takeConnective(words)
		end := 1
		for end < len(words) && !mayCut(words, end, korean) {
			end++
		}
		p.Words, words, phrases = words[:end], words[end:], append(phrases, p)
		cut = cutAfter(&p.Words[end-1])
	}
	return phrases
}

func cutAfter(w *Word) Cut {
	switch {
	case w.Kind != Punctuation:
		return Bare
	case w.Text == ":":
		return Colon
	case strings.Trim(w.Text, ",-–—/") == "":
		return Comma
	}
	return Bare
}

// takeConnective reads the connectives at the front of the words, such as "and then,", and returns the rest.
func (p *Phrase) takeConnective(words Words) Words {
	taken := 0
	for {
		link, length := connectiveAt(words, taken, p.IsKorean)
		if length > 0 && cutAfter(words.At(taken+length)) != Bare && taken+length < len(words) {
			length++
		}
		if length == 0 || words[min(len(words), taken+length):].First(3).Only() {
			break
		}
		p.Cut, p.Link, taken = max(p.Cut, Joined), strongest(p.Link, link), taken+length
	}
	p.Connective = words[:taken]
	return words[taken:]
}

func strongest(a, b Link) Link {
	for _, link := range links {
		if link == a && b != Unlinked {
			return b
		} else if link == b && a != Unlinked {
			return a
		}
	}
	return a + b
}

// connectiveAt returns the longest connective at word i. "Next" in "next button" is none.
func connectiveAt(words Words, i int, korean bool) (link Link, length int) {
	w := words.At(i)
	for _, candidate := range links {
		if size := w.length(string(candidate)); size >= max(1, length) {
			link, length = candidate, size
		}
	}
	isCertain := korean || length > 1 || w.Kind == Punctuation || link == And || link == But || w.Text == "then" || w.Text == "also"
	next := words.At(i + length)
	startsAsk := next.Tag() == "verb" || next.Tag() == "verb-or-noun" && words.At(i+length+1).Is("determiner", "pronoun")
	startsClause := startsAsk || next.Kind == Punctuation || next.Is("please", "subject", "wh", "determiner", "subordinator", "adverb")
	if w.bracketed || !isCertain && !startsClause {
		return Unlinked, 0
	}
	return link, length
}

// mayCut reports whether the next phrase may start at word i of this one.
func mayCut(words Words, i int, korean bool) bool {
	w, before := &words[i], &words[i-1]
	link, _ := connectiveAt(words, i, korean)
	needsMore := before.Is("subordinator", "before-verb", "preposition", "determiner", "subject", "auxiliary", "wh", "filler", "adverb")
	switch {
	case w.bracketed && before.bracketed, w.Kind == Punctuation && link == Unlinked:
		return false
	case cutAfter(before) != Bare, link == And, link == But:
		return true
	case korean:
		return mayCutKorean(before, w, link)
	case link == Then && w.Text != "next", link == Meanwhile:
		return words.At(i+1).Kind != Punctuation
	case needsMore && !before.Is("pronoun"), words[:i].Last(4).Only("please", "filler", "adverb"):
		return false
	case link != Unlinked:
		return link != First && words.At(i+1).Kind != Punctuation
	}
	// A word just after a verb is its object, as in "make delete buttons red" and "explain why".
	isObject := before.Tag() == "verb" || i == 1 || before.Is("program") && isOnlyArgument(words.At(i+1))
	mayAsk := w.Is("wh") || w.Is("chore") && w.isBaseForm() || w.Tag() == "verb" && words.At(i+1).Is("determiner", "pronoun")
	return w.Is("subordinator", "please", "dont") || mayAsk && !isObject
}

func mayCutKorean(before, w *Word, link Link) bool {
	if w.attached || w.Is("carries-on") {
		return false
	}
	follows := w.Is("done") && before.Kind == Plain // 작업 끝나고
	if before.Is("ends-phrase") && !before.Is("not-an-ending", "wh") {
		return true
	}
	return link != Unlinked && link != First && !follows && !before.Is("needs-verb")
}
