package splitter

import (
	"slices"
	"strings"
)

// Mood is what a phrase does.
type Mood string

// The moods. Only the first three can ask for something by themselves.
const (
	Command     Mood = "command"     // fix the bug
	Question    Mood = "question"    // why is it slow?
	Wish        Mood = "wish"        // the page needs a link
	Prohibition Mood = "prohibition" // don't deploy
	Condition   Mood = "condition"   // if it fails
	Setting     Mood = "setting"     // once both are in; for the API
	Statement   Mood = "statement"   // CI is red
	Fragment    Mood = "fragment"    // docstrings for lib/geo
	Pasted      Mood = "pasted"      // a code block, log, quotation or table
)

// Asks reports whether the phrase, taken alone, asks for something.
func (p *Phrase) Asks() bool { return p.Mood == Command || p.Mood == Question || p.Mood == Wish }

var editingSenses = []string{"make", "add", "write", "fix", "change", "revise", "remove"}

// MayEdit reports whether the phrase reads as a change to make: a wish, a complaint, or a verb of editing.
func (p *Phrase) MayEdit() bool {
	return p.Mood == Wish || p.Mood == Statement || p.Sense == "" || slices.Contains(editingSenses, p.Sense)
}

// OffersEdit reports whether the phrase opens with a choice of verbs, one of which edits: "review or update", "verify/fix".
func (p *Phrase) OffersEdit() bool {
	words := p.opening()
	choices := strings.Split(words.At(0).Text, "/")
	if slices.Contains([]string{"or", "and/or", "/"}, words.At(1).Text) {
		choices = append(choices, words.At(2).Text)
	}
	edits := func(verb string) bool {
		return slices.ContainsFunc(editingSenses, func(sense string) bool { return InClass(verbPrefix+sense, verb) })
	}
	return len(choices) > 1 && english().isVerb(choices[0]) && slices.ContainsFunc(choices, edits)
}

// Lemma is the verb as the vocabulary has it, or the word that stands in a verb's place.
func (p *Phrase) Lemma() string { return p.lemma }

// lookahead bounds every search from one word, which keeps splitting linear.
const lookahead = 30

func (p *Phrase) read() {
	if p.IsKorean {
		p.readKorean()
	} else {
		p.readEnglish()
	}
}

// opening returns the words from the first one that is more than politeness.
func (p *Phrase) opening() Words {
	words := p.Words
	for len(words) > 1 {
		length := words[0].length("please", "filler", "adverb")
		if words[0].Kind == Punctuation || strings.HasPrefix(words[0].Text, "@") {
			length = 1
		}
		if length == 0 || length >= len(words) || length < words[0].length("dont") {
			break
		}
		words = words[length:]
	}
	return words
}

func (p *Phrase) readEnglish() {
	words := p.opening()
	p.Mood = englishMood(words)
	if !p.Asks() || p.Mood == Wish {
		// The verb of "after you have bumped it" or "we should cache this" comes a few words in.
		start := slices.IndexFunc(words.First(7), func(w Word) bool { return strings.HasPrefix(w.Tag(), "verb") })
		words = words[max(0, start):]
	}
	sense, length := words[0].verb()
	if p.Mood == Question {
		sense, length = "ask", 1
	}
	p.Sense, p.Verb = sense, words.First(max(1, length))
	p.Object, p.lemma = words[len(p.Verb):].First(lookahead), words[0].Token()
	if len(p.Verb) > 1 {
		p.lemma += "-" + p.Verb[1].Text
	}
}

func englishMood(words Words) Mood {
	first, second := &words[0], words.At(1)
	_, verb := first.verb()
	isNoun := first.Is("noun") && (second.Is("auxiliary") || second.Is("finite") && !second.Is("tests"))
	hasMark := words.Last(1)[0].Text == "?"
	isInverted := first.Is("auxiliary") && (verb == 0 && !first.Is("wish") || hasMark || second.Is("subject") && !second.Is("pronoun"))
	switch {
	case first.Is("dont"):
		return Prohibition
	case first.Is("if"):
		return Condition
	case first.Is("wh"), isInverted:
		return Question
	case verb > 0 && first.isBaseForm() && !isNoun:
		return Command
	case first.Tag() == "word" && second.Is("determiner", "pronoun") && !second.Is("relative") && !hasAdverbEnding(first):
		return Command // a verb that the vocabulary lacks
	case hasMark:
		return Question
	case first.Is("subordinator", "preposition"):
		return Setting
	case words.First(lookahead).Has("wish"):
		return Wish
	case words.First(lookahead).Has("auxiliary", "finite", "subject"):
		return Statement
	}
	return Fragment
}

func hasAdverbEnding(w *Word) bool {
	return strings.HasSuffix(w.Text, "ly") || strings.HasSuffix(w.Text, "ing")
}

func (p *Phrase) readKorean() {
	words := p.Words.trimEnd()
	// The verb may be followed by a few words such as 좀 해 주세요.
	const furthest = 5
	p.Object = words.Last(lookahead)
	for i := len(words) - 1; i >= max(0, len(words)-furthest); i-- {
		verb, ending := korean().koreanVerb(words[i].Text)
		if sense, _ := words[i].verb(); sense != "" && (i == len(words)-1 || p.Sense == "do") {
			verb, ending = conjugation{verb: words[i].Stem, sense: sense}, p.ending // rename해줘
		}
		isHelper := p.Sense == "" || p.Sense == "do" || p.Sense == "keep" || p.lemma == "보"
		if verb.sense != "" && isHelper && words[i].Kind == Plain {
			p.Verb, p.Object, p.Sense, p.lemma, p.ending = words[i:i+1], words[:i].Last(lookahead), verb.sense, verb.verb, ending
		} else if p.Sense != "" && !words[i].Is("filler", "adverb") {
			break
		}
	}
	switch end := words.Last(2); {
	case end.Has("dont") || words.Last(3).Has("dont") && end.Has("please"):
		p.Mood = Prohibition
	case end.Last(1).Has("conditional"):
		p.Mood = Condition
	case end.Last(1).Has("done") && len(words) <= furthest:
		p.Mood = Setting
	case end.Has("please"):
		p.Mood = Command
	case words.Last(1)[0].Text == "?" || words.Last(furthest).Has("wh") && p.Sense == "":
		p.Mood = Question
	case end.Has("wish"):
		p.Mood = Wish
	case end.Last(1).Has("declares"):
		p.Mood = Statement
	case p.Sense != "":
		p.Mood = Command
	default:
		p.Mood = Fragment
	}
}
