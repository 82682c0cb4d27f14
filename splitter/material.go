package splitter

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/detoks/detoks/scorer"
)

//go:embed weights/material.txt
var materialWeights string

var materialModel = scorer.New(materialWeights, 1)

const (
	// Prose that is taken for material still reaches its agent, so doubt counts as material.
	pastedAbove, mayBePastedAbove = -50, -300
	// Once this many bytes are material, so is all that lies between them.
	largePaste = 1500
)

// markMaterial finds the lines that the user pasted and did not write: logs, code, diffs and quoted documents.
func markMaterial(request string, lines []*line) {
	markCertain(lines)
	scanLines(request, lines)
	var above context
	first, last, size := -1, -1, 0
	for i, l := range lines {
		odds := 0
		if !l.isFenced {
			odds = materialModel.Odds(func(f *scorer.Features) { above.describe(f, lines, i) })
			l.isPasted = odds > pastedAbove || l.isPasted
		}
		l.mayBePasted = odds > mayBePastedAbove && i > 0 || first >= 0
		if l.isPasted && !l.isFenced {
			last, size = i, size+len(l.text)
			if first < 0 {
				first = i
			}
		}
		above.pass(l)
	}
	for i := first; size > largePaste && i <= last; i++ {
		lines[i].isPasted = true
	}
	markDocument(lines)
}

// markDocument finds quoted prose, which only the words that point at it tell from the user's own.
func markDocument(lines []*line) {
	lastParagraph := len(lines) - 1
	for lastParagraph > 0 && !lines[lastParagraph].afterBlank {
		lastParagraph--
	}
	var document []*line
	for i, l := range lines {
		isSetOff := i+1 < len(lines) && (lines[i+1].afterBlank || l.ending() == ":") && !lines[i+1].isFenced
		switch {
		case document != nil || l.isPasted || l.kind != Line || !l.pointsAtDocument():
		case isSetOff && lastParagraph > i+1 && lines[lastParagraph].kind == Line:
			document = lines[i+1 : lastParagraph] // people often go on after it
		case isSetOff:
			document = lines[i+1:]
		case i == lastParagraph && i > 1:
			document = lines[:i]
		}
		l.mayBePasted = l.mayBePasted || document != nil
	}
	for _, l := range document {
		l.isPasted = true
	}
}

// pointsAtDocument is true of "Here is the README:" and "What do you think of this?", but not of "Fix these:".
func (l *line) pointsAtDocument() bool {
	all := sentences(l.words)
	if len(all) == 0 {
		return false
	}
	p := Phrase{Words: all[len(all)-1], IsKorean: isKorean(l.words)}
	p.read()
	onlyReads := p.Mood == Question || p.Mood == Command && slices.Contains([]string{"explain", "describe", "tell"}, p.Sense)
	presents := !p.Asks() && l.ending() == ":" && p.Words.Last(4).Has("quoted")
	return presents || onlyReads && p.Words.Has("points")
}

// markCertain marks fenced code, quotations, tables and diffs.
func markCertain(lines []*line) {
	fence, isDiff := "", false
	for _, l := range lines {
		opening := l.text[:len(l.text)-len(strings.TrimLeft(l.text, l.text[:1]))]
		opens := strings.HasPrefix(opening, "~~~") || strings.HasPrefix(opening, "```") && !strings.Contains(l.text[len(opening):], "`")
		l.isFenced = fence != "" || opens
		isChange := l.text[0] == '+' || l.text[0] == '-' || l.indent > 0
		isDiff = strings.HasPrefix(l.text, "@@ -") || isDiff && isChange && (!l.afterBlank || l.indent > 0 || l.size == 0)
		l.isPasted = l.isFenced || isDiff || l.text[0] == '>' || l.text[0] == '|'
		switch {
		case fence == "" && opens:
			fence = opening
		case fence != "" && l.text == opening && strings.HasPrefix(opening, fence):
			fence = ""
		}
	}
}

// scanLines reads as much of each line as shows what it is.
func scanLines(request string, lines []*line) {
	const enough = 300
	for _, l := range lines {
		if !l.isFenced {
			l.words = scan(request, Span{l.Start + l.size, l.Start + len(strings.ToValidUTF8(l.text[:min(len(l.text), enough)], ""))})
		}
	}
}

// context is what the lines above say about the next one.
type context struct {
	// lastOwn is the last line that the user wrote, and last the last line of any kind.
	lastOwn, last *line
	pasted        int
}

func (c *context) pass(l *line) {
	c.last = l
	if l.isPasted {
		c.pasted++
	} else {
		c.lastOwn = l
	}
}

func (c *context) describe(f *scorer.Features, lines []*line, i int) {
	l, state := lines[i], "start"
	if c.last != nil {
		state = map[bool]string{true: "pasted", false: "own"}[c.last.isPasted && !c.last.isFenced]
	}
	place := state + strconv.FormatBool(l.afterBlank)
	f.Add("place", place)
	f.Add("place", place, "looks", l.looks())
	f.Add("place", place, "kind", l.kind.String(), "last", strconv.FormatBool(i == len(lines)-1))
	f.Add("place", place, "starts", shapeOf(l.text, 1), "ends", l.ending())
	f.Add("lines", scorer.Size(len(lines)), "pasted", scorer.Size(c.pasted))
	f.Add("indent", scorer.Size(l.indent), l.kind.String())
	f.Add("shape", shapeOf(l.text, 3))
	f.Add("shape", shapeOf(l.text, 6))
	f.Add("opens", l.words.At(0).Token())
	f.Add("tags", l.words.At(0).Tag(), l.words.At(1).Tag())
	for _, sentence := range sentences(l.words) {
		p := Phrase{Words: sentence, IsKorean: isKorean(sentence)}
		p.read()
		f.Add("sentence", string(p.Mood), shapeOf(sentence[0].Raw, 2), sentence.Last(1)[0].Tag())
		f.Add("sentence", string(p.Mood), "last", strconv.FormatBool(i == len(lines)-1), state)
	}
	for n := range l.words.First(25) {
		f.Add("word", l.words[n].Token())
	}
	if i+1 < len(lines) {
		f.Add("next", lines[i+1].looks(), strconv.FormatBool(lines[i+1].afterBlank))
		f.Add("next", shapeOf(lines[i+1].text, 1), "after", l.ending())
	}
	if own := c.lastOwn; own != nil {
		f.Add("above", c.last.looks(), place)
		f.Add("own ends", own.ending(), place, own.kind.String(), l.kind.String())
		f.AddIf(own.words.Has("quotes"), "own quotes", own.ending(), place)
		for n := range own.words.Last(10) {
			f.AddIf(own == c.last, "own word", own.words.Last(10)[n].Token())
		}
	}
}

// looks sums a line up by its share of small words, and of marks and numbers.
func (l *line) looks() string {
	small, odd := 0, 0
	for i := range l.words {
		if w := &l.words[i]; w.Kind != Plain {
			odd++
		} else if w.grammarClass() != "" || isHangul(w.Text) {
			small++
		}
	}
	total := max(1, len(l.words))
	return strconv.Itoa((5*small+total-1)/total) + strconv.Itoa(4*odd/total)
}

func (l *line) ending() string { return shapeOf(l.text[len(l.text)-1:], 1) }

// shapeOf gives the first runs of a text's kinds of character: "Aa: 0" for "Error: 404".
func shapeOf(text string, runs int) string {
	var shape []rune
	for _, r := range text {
		switch {
		case unicode.IsUpper(r):
			r = 'A'
		case isHangulRune(r):
			r = '가'
		case unicode.IsLetter(r):
			r = 'a'
		case unicode.IsDigit(r):
			r = '0'
		case isSpace(r):
			r = '_'
		}
		if len(shape) == 0 || shape[len(shape)-1] != r {
			shape = append(shape, r)
		}
		if len(shape) == runs {
			break
		}
	}
	return string(shape)
}
