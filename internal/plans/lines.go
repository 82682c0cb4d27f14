package plans

import (
	"sort"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"

	"github.com/detoks/detoks/lazy"
)

// line is one line of Markdown. Its block structure is goldmark's; its checkbox
// is not, since people write many that no Markdown parser accepts.
type line struct {
	number, offset int
	// raw is the whole line; text lacks its indentation, and a heading's marks.
	raw, text string
	indent    int
	// level is a heading's, from 1.
	level int
	// hidden is set inside a code fence or a comment.
	hidden bool
}

// fence is the content of a code fence, which opens on line.
type fence struct {
	line   int
	text   string
	closed bool
}

// deepestNesting bounds the parser's work on a line, which grows with the blocks that are open.
const deepestNesting = 200

var (
	headingMarks = lazy.Regexp(`^#{1,6}` + space + `+|\s+#+$`)
	containers   = lazy.Regexp(`^(?:\s|>|[-*+]\s|\d+[.)]\s)*`)
)

func scanLines(source string) (lines []line, fences []fence) {
	offset, parsed := 0, []byte(source)
	for raw := range strings.Lines(source) {
		content := strings.TrimLeftFunc(raw, unicode.IsSpace)
		margin := raw[:len(raw)-len(content)]
		indent := len([]rune(margin)) + 3*strings.Count(margin, "\t")
		lines = append(lines, line{number: len(lines) + 1, offset: offset, raw: strings.TrimRightFunc(raw, unicode.IsSpace), text: strings.TrimSpace(content), indent: indent})
		if len(containers.FindString(raw)) > deepestNesting {
			parsed[offset+deepestNesting-1] = 'x'
		}
		// Text that was pasted from a page may have a no-break space after a heading's marks.
		if rest := strings.TrimLeft(raw, "#"); rest != raw && strings.HasPrefix(rest, "\u00a0") {
			copy(parsed[offset+len(raw)-len(rest):], "  ")
		}
		offset += len(raw)
	}
	lineAt := func(offset int) *line {
		return &lines[sort.Search(len(lines), func(i int) bool { return lines[i].offset > offset })-1]
	}
	document := parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...)).Parse(text.NewReader(parsed))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering || node.Type() != ast.TypeBlock || node.Lines().Len() == 0 {
			return ast.WalkContinue, nil
		}
		first, last := node.Lines().At(0), node.Lines().At(node.Lines().Len()-1)
		from, to := lineAt(first.Start), lineAt(max(last.Start, last.Stop-1))
		switch node := node.(type) {
		case *ast.Heading:
			if from.text[0] == '#' || from == to && from.box() == nil {
				from.level, from.text = node.Level, headingMarks.ReplaceAllString(from.text, "")
			}
			return ast.WalkContinue, nil
		case *ast.FencedCodeBlock:
			closed := to.number < len(lines) && isFenceMark(lines[to.number].text)
			fences = append(fences, fence{from.number - 1, source[first.Start:last.Stop], closed})
		case *ast.HTMLBlock:
			if node.HTMLBlockType != ast.HTMLBlockType2 {
				return ast.WalkContinue, nil
			}
			if node.HasClosure() {
				to = lineAt(node.ClosureLine.Start)
			}
		default:
			return ast.WalkContinue, nil
		}
		for n := from.number; n <= to.number; n++ {
			lines[n-1].hidden = true
		}
		return ast.WalkContinue, nil
	})
	return lines, fences
}

func isFenceMark(text string) bool {
	text = strings.TrimLeft(text, "> ")
	return strings.HasPrefix(text, "```") || strings.HasPrefix(text, "~~~")
}

// box is a checkbox and what stands around it.
type box struct {
	// number is the one in front of it, as in "7.1. [ ]".
	number string
	// sign is what is between the brackets, which starts at byte offset of the file.
	sign     string
	offset   int
	optional bool
	rest     string
}

const space = `[\s\p{Zs}]`

var (
	checkbox = lazy.Regexp(`^` + space + `*(?:#{1,6} +)?(?:[-*+•]` + space + `*)?(?:(\d+(?:\.\d+)*)[.)]?` + space + `*)?` +
		`\[(` + space + `{0,3}|` + space + `?[xX✓✔~/>!?-]` + space + `?)\](\\?\*` + space + `)?(.*)$`)
	// strayBox is one in a quotation, a table or a code fence.
	strayBox = lazy.Regexp(`^[>|\s]*(?:[-*+]|[\d.]+)?\s*\[[ xX~-]?\][\s|]+\S|\|\s*\[[ xX]\]\s`)
	bullet   = lazy.Regexp(`^(?:[-*+•]|\d+[.)])` + space + `+`)
	ruleLine = lazy.Regexp(`^(?:[-*_=]\s*){3,}$`)
)

func (l *line) box() *box {
	at := checkbox.FindStringSubmatchIndex(l.raw)
	if at == nil || l.hidden {
		return nil
	}
	rest := l.raw[at[8]:]
	// "[x](url)" and "[x]: url" are links.
	if at[6] < 0 && (strings.HasPrefix(rest, ":") && l.text[0] == '[' || strings.HasPrefix(rest, "(") && !strings.HasPrefix(rest, "(P)")) {
		return nil
	}
	b := &box{sign: l.raw[at[4]:at[5]], offset: l.offset + at[4], optional: at[6] >= 0, rest: strings.TrimSpace(rest)}
	if at[2] >= 0 {
		b.number = l.raw[at[2]:at[3]]
	}
	return b
}

func (b *box) ticked() bool { return strings.ContainsAny(b.sign, "xX✓✔") }

// dedent joins lines without the indentation that they all share.
func dedent(lines []*line) string {
	least := 1 << 30
	for _, l := range lines {
		if l.text != "" {
			least = min(least, l.indent)
		}
	}
	var text strings.Builder
	for _, l := range lines {
		if content := strings.TrimSpace(l.raw); content != "" {
			text.WriteString(strings.Repeat(" ", l.indent-least) + content)
		}
		text.WriteByte('\n')
	}
	return strings.Trim(text.String(), "\n")
}

func joinLines(first, rest string) string { return strings.TrimSpace(first + "\n" + rest) }
