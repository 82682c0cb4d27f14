package splitter

import "strings"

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

	tags []tag
	// bracketed words never start a clause.
	bracketed bool
	// attached words follow the previous one with no space between.
	attached bool
}

// tag says that a phrase of a vocabulary class starts at a word.
type tag struct {
	class  string
	length int
}

// Is reports whether a phrase of the vocabulary class starts at this word.
func (w *Word) Is(class string) bool { return w.phrase(class) > 0 }

// IsLiteral reports whether the word names something exactly: a name, path, code or quote.
func (w *Word) IsLiteral() bool { return w.Kind >= Name }

// IsTopic reports whether the word says what a clause is about.
func (w *Word) IsTopic() bool {
	return w.IsLiteral() || w.Kind == Plain && len(w.Stem) > 1 && !w.isFunctionWord() && !w.Is("vague") &&
		(!w.attached || !isHangul(w.Text))
}

func (w *Word) isFunctionWord() bool {
	for _, t := range w.tags {
		if t.length == 1 && functionClasses[t.class] {
			return true
		}
	}
	return false
}

// phrase returns the length in words of the longest phrase of the class that starts here.
func (w *Word) phrase(class string) int {
	length := 0
	for _, t := range w.tags {
		if t.class == class {
			length = max(length, t.length)
		}
	}
	return length
}

// verb returns the longest verb phrase that starts here.
func (w *Word) verb() (sense string, length int) {
	for _, t := range w.tags {
		if name, isVerb := strings.CutPrefix(t.class, verbPrefix); isVerb && t.length > length {
			sense, length = name, t.length
		}
	}
	return sense, length
}

// Words is a run of neighbouring words.
type Words []Word

// Find returns the first phrase of the vocabulary class, or nil.
func (ws Words) Find(class string) Words {
	if i := ws.index(class); i >= 0 {
		return ws[i:min(len(ws), i+ws[i].phrase(class))]
	}
	return nil
}

// Has reports whether a phrase of the vocabulary class starts among the words.
func (ws Words) Has(class string) bool { return ws.index(class) >= 0 }

// Without returns the words left when punctuation and phrases of the classes are taken out.
func (ws Words) Without(classes ...string) Words {
	var left Words
	for i := 0; i < len(ws); {
		length := 0
		for _, class := range classes {
			length = max(length, ws[i].phrase(class))
		}
		if length == 0 && ws[i].Kind != Punctuation {
			left = append(left, ws[i])
		}
		i += max(length, 1)
	}
	return left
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

func (ws Words) index(class string) int {
	for i := range ws {
		if ws[i].Is(class) {
			return i
		}
	}
	return -1
}

var pastTheEnd = Word{Kind: Punctuation}

// at returns an empty punctuation mark outside the run, which spares bounds checks.
func (ws Words) at(i int) *Word {
	if i < 0 || i >= len(ws) {
		return &pastTheEnd
	}
	return &ws[i]
}

// lookahead bounds every search from one word, which keeps splitting linear.
const lookahead = 30

// ahead returns the words from i to the next punctuation mark, within the lookahead.
func (ws Words) ahead(i int) Words {
	end := min(i, len(ws))
	for end < len(ws) && end < i+lookahead && (ws[end].Kind != Punctuation || ws[end].bracketed) {
		end++
	}
	return ws[min(i, end):end]
}

func (ws Words) span() Span { return Span{ws[0].Start, ws[len(ws)-1].End} }

// through extends the run to the end of a later run of the same sentence.
func (ws Words) through(later Words) Words { return ws[:cap(ws)-cap(later)+len(later)] }

// trimEnd drops closing punctuation, except a question mark.
func (ws Words) trimEnd() Words {
	for len(ws) > 1 && ws[len(ws)-1].Kind == Punctuation && strings.Trim(ws[len(ws)-1].Text, ".,;:!-–—。") == "" {
		ws = ws[:len(ws)-1]
	}
	return ws
}
