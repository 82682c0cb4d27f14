package splitter

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/detoks/detoks/lazy"
)

// line is a line that is not empty, without the space around it.
type line struct {
	Span
	text       string
	indent     int
	afterBlank bool

	// marker is the list marker, checkbox or heading mark that opens the line.
	marker
	words Words
	// isPasted is set on material, and mayBePasted where that cannot be ruled out.
	isFenced, isPasted, mayBePasted bool
}

// marker is what the start of a line says of it.
type marker struct {
	size           int
	kind           BlockKind
	number         int
	isStep, isDone bool
}

func linesOf(request string) []*line {
	var lines []*line
	start, afterBlank := 0, true
	for raw := range strings.Lines(request) {
		rest := strings.TrimLeftFunc(raw, isSpace)
		lead, text := raw[:len(raw)-len(rest)], strings.TrimRightFunc(rest, isSpace)
		if text != "" {
			l := &line{Span: Span{start + len(lead), start + len(lead) + len(text)}, text: text, afterBlank: afterBlank, marker: markerOf(text)}
			l.indent = utf8.RuneCountInString(lead) + 3*strings.Count(lead, "\t")
			lines = append(lines, l)
		}
		start, afterBlank = start+len(raw), text == ""
	}
	return lines
}

var (
	headingMark = lazy.Regexp(`^#{1,6}\s+`)
	boldLine    = lazy.Regexp(`^(?:\*\*[^*]{1,60}\*\*|__[^_]{1,60}__|\[[^\]]{2,40}\]):?$`)
	bullet      = lazy.Regexp(`^(?:(?:[-*+–—ㅁㅇ]|->|=>)[\s\p{Zs}]+|[•·◦▪●○■□▶►→☐✅]\s*|[가나다라마바사][.)]\s+)`)
	stepMark    = lazy.Regexp(`^(?:(?i:step)\s*(\d{1,3})|(\d{1,3})\s*단계)\s*[-:.)]?\s+`)
	numberMark  = lazy.Regexp(`^(?:(\d{1,6})(?:\.\d{1,3})*(?:\.\)|[.)/:]|\s+[-–])[\s\p{Zs}]+|\((\d{1,3}|[a-h]|[iv]{1,4})\)\s*|([a-hA-H]|[iv]{1,4})[.)]\s+|([①-⑳])\s*)`)
	tightMark   = lazy.Regexp(`^(?:(\d{1,2})[.)]|-)[\p{Hangul}\p{Lu}]`)
	checkbox    = lazy.Regexp(`^\[([ xX✓✔]?)\]\s*`)
)

func markerOf(text string) marker {
	// Few lines pass the first test, which spares compiling a long pattern.
	isBold := strings.IndexAny(text, "*_[") == 0 && boldLine.MatchString(text)
	if mark := headingMark.FindString(text); mark != "" || isBold {
		return marker{size: len(mark), kind: Heading}
	}
	m := marker{size: len(bullet.FindString(text)), isStep: stepMark.MatchString(text), isDone: strings.HasPrefix(text, "✅")}
	for _, numbered := range []*lazy.Pattern{stepMark, numberMark} {
		if found := numbered.FindStringSubmatch(text); found != nil {
			m.size, m.number = len(found[0]), ordinal(strings.Join(found[1:], ""))
		}
	}
	if found := tightMark.FindStringSubmatch(text); found != nil {
		m.size, m.number = len(found[1])+1, ordinal(found[1])
	}
	if box := checkbox.FindStringSubmatch(text[m.size:]); box != nil {
		m.size, m.isDone = m.size+len(box[0]), strings.TrimSpace(box[1]) != ""
	}
	if m.size > 0 {
		m.kind = Item
	}
	return m
}

// ordinal reads 3, c, iii or ③ as 3, and anything else as 0.
func ordinal(mark string) int {
	r, size := utf8.DecodeRuneInString(strings.ToLower(mark))
	switch {
	case size == len(mark) && r >= 'a' && r <= 'h':
		return int(r-'a') + 1
	case strings.Trim(mark, "iv") == "":
		return slices.Index([]string{"i", "ii", "iii", "iv", "v", "vi", "vii", "viii"}, mark) + 1
	case r >= '①' && r <= '⑳':
		return int(r-'①') + 1
	}
	number, _ := strconv.Atoi(mark)
	return number
}
