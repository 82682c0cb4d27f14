package splitter

import (
	"slices"
	"strings"
)

// Kind tells plain words from the tokens that are never split or looked up.
type Kind uint8

// The kinds of Word.
const (
	Plain       Kind = iota
	Punctuation      // one mark, a dash or an arrow
	Number           // 42, 1.7.4, 25MB
	Name             // getUser, RATE_WINDOW, --dry-run
	Path             // src/app.ts, README, a URL
	Code             // between backticks
	Quote            // between quotation marks
)

// Word is one token of the request.
type Word struct {
	Span
	// Raw is as typed. Text is in lower case and composed, without apostrophes;
	// for Code and Quote it is what lies between the marks, unchanged.
	Raw, Text string
	// Stem is Text without its inflection or Korean particle.
	Stem string
	Kind Kind

	// bracketed words never start a phrase.
	bracketed bool
	// attached words follow the previous one with no space between.
	attached bool
	matches  []match
}

// match says that a phrase of a vocabulary class starts at a word.
type match struct {
	class  string
	length int
}

// Is reports whether a phrase of any of the vocabulary classes starts at this word.
func (w *Word) Is(classes ...string) bool { return w.length(classes...) > 0 }

// length returns the number of words in the longest phrase of the classes that starts here.
func (w *Word) length(classes ...string) int {
	length := 0
	for _, m := range w.matches {
		if m.length > length && slices.Contains(classes, m.class) {
			length = m.length
		}
	}
	return length
}

// verb returns the longest English verb that starts here.
func (w *Word) verb() (sense string, length int) {
	for _, m := range w.matches {
		if name, isVerb := strings.CutPrefix(m.class, verbPrefix); isVerb && m.length > length {
			sense, length = name, m.length
		}
	}
	return sense, length
}

// IsLiteral reports whether the word names something exactly: a name, path, code or quote.
func (w *Word) IsLiteral() bool { return w.Kind >= Name }

// IsTopic reports whether the word says what a clause is about.
func (w *Word) IsTopic() bool {
	isParticle := w.attached && isHangul(w.Text)
	return w.IsLiteral() || w.Kind == Plain && len(w.Stem) > 2 && w.grammarClass() == "" && !isParticle
}

var grammarClasses = []string{
	"determiner", "pronoun", "subject", "preposition", "particle", "auxiliary", "wh", "and", "but", "subordinator", "dont", "adverb", "filler",
}

func (w *Word) grammarClass() string {
	for _, m := range w.matches {
		if m.length == 1 && slices.Contains(grammarClasses, m.class) {
			return m.class
		}
	}
	return ""
}

var kindNames = [...]string{Number: "<number>", Name: "<name>", Path: "<path>", Code: "<code>", Quote: "<quote>"}

// Token is the word as a scorer sees it: its stem, or its kind if it is a literal.
func (w *Word) Token() string {
	if w.Kind > Punctuation {
		return kindNames[w.Kind]
	}
	return w.Stem
}

// Tag is a rough part of speech.
func (w *Word) Tag() string {
	_, verb := w.verb()
	switch class := w.grammarClass(); {
	case w.Kind != Plain:
		return w.Token()
	case class != "":
		return class
	case w.Is("finite"):
		return "finite"
	case verb == 0:
		return "word"
	case !w.isBaseForm():
		return "verb-" + w.Text[len(w.Text)-1:]
	case w.Is("noun"):
		return "verb-or-noun"
	}
	return "verb"
}

func (w *Word) isBaseForm() bool { return strings.HasSuffix(w.Text, w.Stem) }

// Words is a run of neighbouring words.
type Words []Word

// Find returns the first phrase of any of the vocabulary classes, or nil.
func (ws Words) Find(classes ...string) Words {
	for i := range ws {
		if length := ws[i].length(classes...); length > 0 {
			return ws[i:].First(length)
		}
	}
	return nil
}

// Has reports whether a phrase of any of the vocabulary classes starts among the words.
func (ws Words) Has(classes ...string) bool { return ws.Find(classes...) != nil }

// Without returns the words left when punctuation and phrases of the classes are taken out.
func (ws Words) Without(classes ...string) Words {
	var left Words
	for i := 0; i < len(ws); {
		length := ws[i].length(classes...)
		if length == 0 && ws[i].Kind != Punctuation {
			left = append(left, ws[i])
		}
		i += max(length, 1)
	}
	return left
}

// Only reports whether there is nothing but punctuation and phrases of the classes.
func (ws Words) Only(classes ...string) bool { return len(ws.Without(classes...)) == 0 }

// First returns the first n words, or all if there are fewer.
func (ws Words) First(n int) Words { return ws[:min(len(ws), n)] }

// Last returns the last n words, or all if there are fewer.
func (ws Words) Last(n int) Words { return ws[max(0, len(ws)-n):] }

var pastTheEnd = Word{Kind: Punctuation}

// At returns an empty punctuation mark outside the run, which spares bounds checks.
func (ws Words) At(i int) *Word {
	if i < 0 || i >= len(ws) {
		return &pastTheEnd
	}
	return &ws[i]
}

// String returns the words as typed, with single spaces.
func (ws Words) String() string {
	var text strings.Builder
	for i := range ws {
		if i > 0 && ws[i].Start != ws[i-1].End {
			text.WriteByte(' ')
		}
		text.WriteString(ws[i].Raw)
	}
	return text.String()
}

func (ws Words) span() Span { return Span{ws[0].Start, ws[len(ws)-1].End} }

// trimEnd drops closing punctuation, except a question mark.
func (ws Words) trimEnd() Words {
	for last := len(ws) - 1; last > 0 && ws[last].Kind == Punctuation; last-- {
		isObject := !ws[last].attached && ws[last-1].Is("preposition")
		if isObject || strings.Trim(ws[last].Text, ".,;:!-–—。") != "" {
			break
		}
		ws = ws[:last]
	}
	return ws
}
