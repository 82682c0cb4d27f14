package splitter

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/detoks/detoks/lazy"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

// itemMark stands for the item of a fan-out, and is read as a path or a part of one.
const itemMark = "{item}"

// scanner turns one block of the request into words.
type scanner struct {
	text    string
	at, end int
	words   Words
	// unclosed remembers marks with no partner ahead, so that each is searched for once.
	unclosed map[string]bool
}

func scan(text string, span Span) Words {
	s := scanner{text: text, at: span.Start, end: span.End, unclosed: map[string]bool{}}
	for s.at < s.end {
		r, size := utf8.DecodeRuneInString(s.rest())
		switch {
		case isSpace(r):
			s.at += size
		case r == '`':
			s.code()
		case closingQuotes[r] != 0:
			s.quote(r, size)
		case s.startsWord(r, size):
			s.word()
		default:
			s.mark()
		}
	}
	markBrackets(s.words)
	lookUp(s.words)
	markArguments(s.words)
	return s.words
}

func (s *scanner) rest() string { return s.text[s.at:s.end] }

func (s *scanner) emit(kind Kind, length int, text string) {
	attached := len(s.words) > 0 && s.words[len(s.words)-1].End == s.at
	s.words = append(s.words, Word{
		Span: Span{s.at, s.at + length}, Raw: s.rest()[:length], Text: text, Stem: text, Kind: kind, attached: attached,
	})
	s.at += length
}

// code scans from a backtick to its partner, or just the mark if it has none.
func (s *scanner) code() {
	const longestFence = 3
	rest := s.rest()
	head := rest[:min(len(rest), longestFence)]
	fence := head[:len(head)-len(strings.TrimLeft(head, "`"))]
	if !s.unclosed[fence] {
		if inner, _, closed := strings.Cut(rest[len(fence):], fence); closed {
			s.emit(Code, len(inner)+2*len(fence), strings.TrimSpace(inner))
			return
		}
	}
	s.unclosed[fence] = true
	s.mark()
}

var closingQuotes = map[rune]rune{'"': '"', '\'': '\'', '“': '”', '‘': '’', '「': '」', '«': '»', '„': '“'}

// quote scans from a quotation mark to its partner, or just the mark if it has none.
func (s *scanner) quote(open rune, size int) {
	closer, rest := string(closingQuotes[open]), s.rest()
	before, _ := utf8.DecodeLastRuneInString(s.text[:s.at])
	for from := size; !s.unclosed[closer] && !isLatinOrDigit(before); {
		found := strings.Index(rest[from:], closer)
		if found < 0 {
			s.unclosed[closer] = true
			break
		}
		inner := rest[size : from+found]
		from += found + len(closer)
		// An apostrophe, an escaped mark or one that opens an inner quotation closes nothing.
		after, _ := utf8.DecodeRuneInString(rest[from:])
		if !isLatinOrDigit(after) && !strings.HasSuffix(inner, `\`) {
			s.emit(Quote, from, inner)
			return
		}
	}
	s.mark()
}

func (s *scanner) startsWord(r rune, size int) bool {
	if isWordRune(r) || strings.HasPrefix(s.rest(), itemMark) {
		return true
	}
	if !strings.ContainsRune("./~-@#$", r) {
		return false
	}
	// ./run.sh, ../lib, ~/x, --flag and .env, but not the stop in "done.Next" or "wait...then".
	rest := s.rest()
	next, _ := utf8.DecodeRuneInString(strings.TrimLeft(rest[size:min(len(rest), 8)], "/-"))
	followsWord := len(s.words) > 0 && s.words[len(s.words)-1].End == s.at && s.words[len(s.words)-1].Raw != "("
	return !followsWord && (isLatinOrDigit(next) || next == '_' || strings.HasPrefix(rest, "./") || strings.HasPrefix(rest, "../") || strings.HasPrefix(rest, "//..."))
}

var (
	// latinWord may hold marks, as don't, a.go:12, --flag=x and 1,000 do, but does not end in one.
	latinWord = lazy.Regexp(`^(?:\w+://[^\s<>"` + "`" + `\p{Hangul}]*[\w/]|\d+(?:,\d{3})+\b|` +
		`(?:(?:\.\./|[-./\\'’:@#=+*%&~$]{1,2}|/\*\*/\*\.)?(?:[^\PL\p{Hangul}]|[\pN\p{Mn}_/%+]|\{item\})(?:/\.\.\.)?)+(?:\(\))?)`)
	// lastDots is how ./..., ../.. and //... end.
	lastDots   = lazy.Regexp(`^\.{2,3}`)
	hangulWord = lazy.Regexp(`^\p{Hangul}+`)
)

func (s *scanner) word() {
	rest := s.rest()
	// Most words are letters up to a space, which is quicker to see than to match.
	raw := rest[:len(rest)-len(strings.TrimLeftFunc(rest, isASCIILetter))]
	if isHangul(rest) {
		raw = hangulWord.FindString(rest)
	} else if !strings.HasPrefix(rest[len(raw):], " ") {
		raw = latinWord.FindString(rest)
	}
	if strings.HasSuffix(raw, "/") {
		raw += lastDots.FindString(rest[len(raw):])
	}
	if raw == "" {
		s.mark()
		return
	}
	text := apostrophes.Replace(strings.ToLower(norm.NFC.String(raw)))
	s.emit(kindOf(raw), len(raw), cmp.Or(strings.TrimRight(text, "ㅠㅜㅋㅎ"), text)) // 고쳐줘ㅠㅠ
}

var (
	apostrophes  = strings.NewReplacer("'", "", "’", "")
	fileEnding   = lazy.Regexp(`\.[A-Za-z][A-Za-z0-9]{0,11}(:\d+)*$`)
	innerCapital = lazy.Regexp(`[a-z][A-Z]`)
	wellKnown    = map[string]bool{"readme": true, "changelog": true, "dockerfile": true, "makefile": true, "gemfile": true, "codeowners": true}
	shorthand    = map[string]bool{"e.g": true, "i.e": true, "p.s": true, "w/": true, "w/o": true, "and/or": true, "b/c": true}
)

func kindOf(raw string) Kind {
	switch lower := strings.ToLower(raw); {
	case shorthand[lower]:
		return Plain
	case wellKnown[lower], strings.Contains(raw, itemMark), strings.Contains(raw, "/"), strings.Contains(raw, ".") && fileEnding.MatchString(raw):
		return Path
	case unicode.IsDigit(rune(raw[0])), raw[0] == '#':
		return Number
	case strings.ContainsAny(raw, "_(=$"), raw[0] == '-', strings.Contains(raw, "::"), lower[1:] != raw[1:] && innerCapital.MatchString(raw):
		return Name
	}
	return Plain
}

// mark scans one punctuation mark, or a run such as "...", "&&" or "->".
func (s *scanner) mark() {
	rest := s.rest()
	r, length := utf8.DecodeRuneInString(rest)
	if strings.ContainsRune("-=&|.!?*", r) {
		length = len(rest) - len(strings.TrimPrefix(strings.TrimLeft(rest, string(r)), ">"))
	}
	s.emit(Punctuation, length, width.Fold.String(rest[:length]))
}

// markBrackets flags what lies between a bracket and its partner, both included.
func markBrackets(words Words) {
	var open []int
	closesAt := map[int]int{}
	for i := range words {
		switch w := &words[i]; {
		case w.Kind != Punctuation:
		case w.Text == "(" || w.Text == "[" || w.Text == "{":
			open = append(open, i)
		case len(open) > 0 && (w.Text == ")" || w.Text == "]" || w.Text == "}"):
			closesAt[open[len(open)-1]], open = i, open[:len(open)-1]
		}
	}
	until := -1
	for i := range words {
		if end, opens := closesAt[i]; opens {
			until = max(until, end)
		}
		words[i].bracketed = i <= until
	}
}

func isSpace(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }

func isWordRune(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.Is(unicode.Mn, r) && r < '\ufe00' || r == '_'
}

func isASCIILetter(r rune) bool { return r < utf8.RuneSelf && unicode.IsLetter(r) }

func isLatinOrDigit(r rune) bool { return unicode.Is(unicode.Latin, r) || unicode.IsDigit(r) }

func isHangulRune(r rune) bool { return r >= 0x1100 && unicode.Is(unicode.Hangul, r) }

func isHangul(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return isHangulRune(r)
}
