package splitter

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// BlockKind is the part that a block plays in the request's layout.
type BlockKind uint8

// The kinds of Block.
const (
	Line     BlockKind = iota // prose
	Item                      // a list item, on its own line or numbered within one
	Heading                   // a Markdown heading, or a line in bold or brackets
	Verbatim                  // code, a log, a quotation or a table
)

// Block is a line of the request, with the lines that only wrap it.
type Block struct {
	Span
	// Mark is where the block's list marker or heading mark starts.
	Mark int
	Kind BlockKind
	// Indent is the column of the line's first character.
	Indent int
	// Number is an Item's own number, or 0 for a bullet.
	Number int
	// Step is set for "Step 1:", which states an order as "1." does not.
	Step bool
	// Box is set for an item with a checkbox, and Ticked if that is checked.
	Box, Ticked bool
	// Foreign is set throughout a request that is in neither English nor Korean.
	Foreign bool
	// AfterBlank is set when an empty line comes before the block.
	AfterBlank bool

	words Words
}

var (
	listMarker = regexp.MustCompile(`^(?:(?:[-*+–—]|->|=>)[\s\p{Zs}]+|[•·◦▪●○■□▶►→☐✅※]\s*|[ㅁㅇ] |` +
		`(?:(?i:step)\s*(\d{1,3})|(\d{1,3})\s*단계)\s*[:.)-]?\s+|` +
		`(\d{1,6})(?:(?:\.\d{1,3})*(?:\.\)|[.)/])|\s+[-–]|:)[\s\p{Zs}]+|\((\d{1,3}|[a-z]|[iv]{2,4})\)\s*|([a-hA-H]|[ivx]{1,4})[.)]\s+|([①-⑳])\s*|(?:하나|둘|셋|넷|다섯),\s+|[가나다라마바사ㄱㄴㄷㄹㅁㅂㅅ][.)]\s+)`)
	tightMarker = regexp.MustCompile(`^(?:(\d{1,2})[.)]|-)[\p{Hangul}\p{Lu}]`)
	ticketLine  = regexp.MustCompile(`^(?:#\d+|[A-Z]{2,10}-\d+):? \p{Lu}`)
	checkbox    = regexp.MustCompile(`^\[([ xX✓✔]?)\]\s*`)
	headingMark = regexp.MustCompile(`^#{1,6}\s+`)
	boldLine    = regexp.MustCompile(`^(?:[■□◆▶●]\s*\S+(?: \S+)?|\*\*[^*]+\*\*|\*[^* ][^*]{1,30}\*|__[^_]+__|\[[^\]]{2,40}\]):?$`)
	pastedLine  = regexp.MustCompile(`^(?:[>|]|<!--|[-=*_]{3,}$|\$ |at [\w$.<>/]+ ?\(|at \S+:\d|File "|Traceback |Caused by:|goroutine \d|npm (?:ERR|WARN|error)|` +
		`\[?\d{4}-\d\d-\d\d[T ]\d|\[?\d\d:\d\d\b|\[?(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL|FAIL|FAILED|HINT|DETAIL)\b|--- FAIL|` +
		`[\w.]*(?:Error|Exception|Warning)(?:\[\w+\])?: |(?:error|warning|fatal|panic|hint|help|remote)(?:\[\w+\])?: |\S+\.\w+:\d+:\d+: )`)
)

type line struct {
	Span
	text   string
	indent int
}

func linesOf(request string) []line {
	var lines []line
	start := 0
	for raw := range strings.Lines(request) {
		rest := strings.TrimLeftFunc(raw, isSpace)
		lead, text := raw[:len(raw)-len(rest)], strings.TrimRightFunc(rest, isSpace)
		indent := utf8.RuneCountInString(lead) + 3*strings.Count(lead, "\t")
		lines = append(lines, line{Span{start + len(lead), start + len(lead) + len(text)}, text, indent})
		start += len(raw)
	}
	return lines
}

// layout groups lines into blocks and scans their words.
func layout(request string) []*Block {
	lines := linesOf(request)
	var blocks []*Block
	var previous line
	margin := -1
	for i := 0; i < len(lines); i++ {
		l := lines[i]
		if l.text == "" {
			previous = l
			continue
		}
		if margin < 0 || l.indent < margin {
			margin = l.indent
		}
		block := &Block{Span: l.Span, Mark: l.Start, Indent: l.indent, AfterBlank: previous.text == ""}
		last := &Block{Kind: Heading}
		if len(blocks) > 0 {
			last = blocks[len(blocks)-1]
		}
		switch {
		case isFence(l.text):
			i = closingFence(lines, i)
			block.Kind, block.End = Verbatim, max(l.End, lines[i].End)
		case block.readMarker(l.text):
		case pastedLine.MatchString(l.text),
			l.indent >= margin+4 && block.AfterBlank && last.Kind != Item,
			l.indent > margin && last.Kind == Verbatim && !block.AfterBlank && !isFence(previous.text):
			block.Kind = Verbatim
		}
		if !block.AfterBlank && continues(last, block, previous.text, l.text) {
			last.End = block.End
		} else {
			blocks = append(blocks, block)
		}
		previous = lines[i]
	}
	return scanBlocks(request, blocks)
}

func scanBlocks(request string, blocks []*Block) []*Block {
	scanned := make([]*Block, 0, len(blocks))
	for _, block := range blocks {
		if block.Kind == Verbatim {
			scanned = append(scanned, block)
			continue
		}
		block.words = scan(request, block.Span)
		if len(block.words) > 0 {
			scanned = append(scanned, enumerated(block)...)
		}
	}
	return scanned
}

func isFence(text string) bool {
	return strings.HasPrefix(text, "~~~") || strings.HasPrefix(text, "```") && !strings.Contains(strings.TrimLeft(text, "`"), "`")
}

// closingFence returns the line that closes the fence on line i, or the last line.
func closingFence(lines []line, i int) int {
	mark := lines[i].text[:1]
	fence := lines[i].text[:len(lines[i].text)-len(strings.TrimLeft(lines[i].text, mark))]
	for i++; i < len(lines); i++ {
		if strings.HasPrefix(lines[i].text, fence) && strings.Trim(lines[i].text, mark) == "" {
			return i
		}
	}
	return len(lines) - 1
}

// readMarker takes a heading mark, list marker or checkbox off the front of the block.
func (b *Block) readMarker(text string) bool {
	if mark := headingMark.FindString(text); mark != "" || boldLine.MatchString(text) {
		b.Kind, b.Start = Heading, b.Start+len(mark)
		return true
	}
	length := 0
	if match := listMarker.FindStringSubmatch(text); match != nil {
		length = len(match[0])
		b.Number, b.Step = ordinal(strings.Join(match[1:], "")), match[1]+match[2] != "" || strings.Contains(match[0], ",")
	} else if match := tightMarker.FindStringSubmatch(text); match != nil {
		length, b.Number = len(match[1])+1, ordinal(match[1])
	}
	if ticketLine.MatchString(text) {
		b.Kind = Item
		return true
	}
	b.Ticked = strings.HasPrefix(text, "✅")
	if box := checkbox.FindStringSubmatch(text[length:]); box != nil {
		length += len(box[0])
		b.Box, b.Ticked = true, strings.TrimSpace(box[1]) != ""
	}
	// ※ opens a remark, not an item.
	if length > 0 && !strings.HasPrefix(text, "※") {
		b.Kind = Item
	}
	b.Start += length
	return length > 0
}

// ordinal reads 3, c, iii or ③ as 3, and anything else as 0.
func ordinal(marker string) int {
	r, size := utf8.DecodeRuneInString(strings.ToLower(marker))
	switch {
	case size == len(marker) && r >= 'a' && r <= 'h':
		return int(r-'a') + 1
	case strings.Trim(marker, "iv") == "":
		return slices.Index([]string{"i", "ii", "iii", "iv", "v", "vi", "vii", "viii"}, marker) + 1
	case r >= '①' && r <= '⑳':
		return int(r-'①') + 1
	}
	number, _ := strconv.Atoi(marker)
	return number
}

// continues reports whether a line only carries on the block above it.
func continues(above, block *Block, previous, text string) bool {
	if above.Kind == Verbatim || block.Kind != Line {
		return above.Kind == Verbatim && block.Kind == Verbatim && !isFence(text) && !isFence(previous)
	}
	if above.Kind == Heading {
		return false
	}
	if above.Kind == Item && block.Indent > above.Indent {
		return true
	}
	const wrappedWidth = 60
	last, _ := utf8.DecodeLastRuneInString(previous)
	if strings.ContainsRune(".!?:;", last) {
		return false
	}
	first, _ := utf8.DecodeRuneInString(text)
	lastWord := previous[strings.LastIndexByte(previous, ' ')+1:]
	firstWord, _, _ := strings.Cut(text, " ")
	v := vocabulary()
	return last == ',' || v.has("unfinished", strings.ToLower(lastWord)) || v.has("trailing", firstWord) ||
		len(previous) >= wrappedWidth && !isHangulRune(last) && !unicode.IsUpper(first) && !v.has("chore", firstWord)
}
