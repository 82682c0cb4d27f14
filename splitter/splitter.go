// Package splitter cuts a request into clauses. Each clause is a span of the
// untouched request, with its connective, mood and main verb; what lies between
// clauses is only connectives, list markers and punctuation.
//
// It splits conservatively, and never inside quotes, code, paths, URLs, version
// numbers or brackets. English and Korean are each a vocabulary and a grammar
// behind the same scanner. Time and memory are linear in the request.
package splitter

import "strings"

// Span is a range of bytes in the request.
type Span struct{ Start, End int }

// Mood is what a clause does.
type Mood uint8

// The moods. Only the first three can ask for something by themselves.
const (
	Command     Mood = iota + 1 // fix the bug
	Question                    // why is it slow?
	Wish                        // the page needs a link
	Prohibition                 // don't deploy; keep it short
	Statement                   // CI is red
	Fragment                    // docstrings for lib/geo
	Pasted                      // a code block, log, quotation or table
)

// Link is how a clause's connective relates it to what comes before.
type Link uint8

// The links, from weakest to strongest.
const (
	Unlinked   Link = iota
	And             // a comma or "and"
	Also            // also, by the way
	First           // first, start by
	Then            // then, after that, once that is done
	Finally         // finally, at the end
	Meanwhile       // meanwhile, in parallel
	Separately      // separately, unrelated
	Earlier         // this clause goes before the previous one: "after Y", "but first Y"
)

// Clause is one action, question or remark.
type Clause struct {
	Span
	Text string
	Mood Mood

	Link Link
	// Connective is the words that gave the Link.
	Connective string

	// Words is the whole clause; Lead and Main are its parts before and from
	// the main phrase. A Lead sets the scene: "Once both are in", "For the API".
	Words, Lead, Main Words
	// Condition is the part that makes the clause conditional, if any.
	Condition Words

	// Verb is the main verb or question word, and Sense its class in the
	// vocabulary. Sense is empty for a verb that the vocabulary lacks.
	Verb  Words
	Sense string
	// Object is what the verb acts on, and Place where the result goes.
	Object, Place Words

	// Block is the line or list item that holds the clause.
	Block *Block
	// Sentence counts sentences from the start of the request.
	Sentence int
	// Introduces is set when the clause ends in a colon.
	Introduces bool
	// Subordinate marks an action that is named only in an "after" or "before" phrase.
	Subordinate bool

	// before is a phrase such as 올리기 전에, which puts the clause ahead of one with that verb.
	before     Words
	beforeVerb string
}

// Asks reports whether the clause, taken alone, asks for something.
func (c *Clause) Asks() bool { return c.Mood == Command || c.Mood == Question || c.Mood == Wish }

// Split cuts a request into clauses, in written order. A request in neither
// English nor Korean is cut at lines and list items only.
func Split(request string) []Clause {
	blocks := layout(request)
	foreign := isForeign(blocks)
	var clauses []Clause
	sentence := 0
	for _, block := range blocks {
		block.Foreign = foreign
		if block.Kind == Verbatim || foreign {
			clause := Clause{Span: block.Span, Mood: Pasted, Block: block, Sentence: sentence}
			if block.Kind != Verbatim {
				clause.Mood, clause.Words, clause.Main = Fragment, block.words, block.words
			}
			clauses, sentence = append(clauses, clause), sentence+1
			continue
		}
		for _, words := range sentences(block.words) {
			for _, clause := range cut(words) {
				clause.Block, clause.Sentence = block, sentence
				clause.Span = clause.Words.span()
				clauses = append(clauses, clause)
			}
			sentence++
		}
	}
	clauses = rejoinRepeats(clauses)
	for i := range clauses {
		if c := &clauses[i]; i > 0 && c.before != nil && len(clauses[i-1].Verb) > 0 && clauses[i-1].Verb[0].Stem == c.beforeVerb {
			c.Link, c.Connective = Earlier, c.before.String()
		}
		clauses[i].finish(request)
	}
	return clauses
}

// Parse reads text as one clause: the first that asks for something, else the first.
func Parse(text string) Clause {
	clauses := Split(text)
	for _, clause := range clauses {
		if clause.Asks() {
			return clause
		}
	}
	if len(clauses) == 0 {
		return Clause{Mood: Fragment, Block: &Block{}}
	}
	return clauses[0]
}

func cut(sentence Words) []Clause {
	if isKorean(sentence) {
		return cutKorean(sentence)
	}
	return cutEnglish(sentence)
}

func (c *Clause) finish(request string) {
	if last := len(c.Words) - 1; last >= 0 {
		c.Introduces = c.Words[last].Text == ":"
		if c.Mood != Prohibition && c.Mood != Statement {
			c.Words = c.Words.trimEnd()
			c.Span = c.Words.span()
		}
	}
	if len(c.Main) == 0 {
		c.Main, c.Lead = c.Words, nil
	}
	c.Text = strings.TrimSpace(request[c.Start:c.End])
}

// rejoinRepeats undoes the split of "after fixing it, run the tests" when
// another clause already asks for that fix.
func rejoinRepeats(clauses []Clause) []Clause {
	asked := map[string]bool{}
	for i := range clauses {
		if c := &clauses[i]; c.Asks() && !c.Subordinate && len(c.Verb) > 0 {
			asked[c.Verb[0].Stem] = true
		}
	}
	kept := clauses[:0]
	for i := 0; i < len(clauses); i++ {
		c := clauses[i]
		repeat := c.Subordinate && asked[c.Verb[0].Stem] && c.Sense != "run"
		switch last := len(kept) - 1; {
		case repeat && c.Link == Earlier && last >= 0 && kept[last].Sentence == c.Sentence:
			kept[last].Words = kept[last].Words.through(c.Words)
			kept[last].End, kept[last].Link, kept[last].Connective = c.End, Then, c.Connective
		case repeat && i+1 < len(clauses) && clauses[i+1].Sentence == c.Sentence:
			next := &clauses[i+1]
			next.Lead, next.Words, next.Start = c.Words, c.Words.through(next.Words), c.Start
		default:
			kept = append(kept, c)
		}
	}
	return kept
}
