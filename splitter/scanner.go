package splitter

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

// scanner turns one block of the request into words.
type scanner struct {
	text    string
	at, end int
	words   Words
	// unclosed remembers marks with no partner ahead, so that each is searched for once.
	unclosed map[string]bool
}

func scan(text string, span Span) Words {
	s := scanner{text: text, at: span.Start, end: span.End}
	for s.at < s.end {
		r, size := utf8.DecodeRuneInString(s.rest())
		switch {
		case isSpace(r):
			s.at += size
		case r == '`' && s.code(), closingQuotes[r] != 0 && s.quote(r, size):
		case s.startsWord(r, size):
			s.word()
		default:
			s.mark(r, size)
		}
	}
	markBrackets(s.words)
	vocabulary().tag(s.words)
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

func (s *scanner) giveUpOn(mark string) bool {
	if s.unclosed == nil {
		s.unclosed = map[string]bool{}
	}
	s.unclosed[mark] = true
	return false
}

func (s *scanner) code() bool {
	const longestFence = 3
	rest := s.rest()
	head := rest[:min(len(rest), longestFence)]
	fence := head[:len(head)-len(strings.TrimLeft(head, "`"))]
	if s.unclosed[fence] {
		return false
	}
	inner, _, closed := strings.Cut(rest[len(fence):], fence)
	if !closed {
		return s.giveUpOn(fence)
	}
	s.emit(Code, len(inner)+2*len(fence), strings.TrimSpace(inner))
	return true
}

var closingQuotes = map[rune]rune{'"': '"', '\'': '\'', '“': '”', '‘': '’', '「': '」', '«': '»', '„': '“'}

func (s *scanner) quote(open rune, size int) bool {
	closer, rest := string(closingQuotes[open]), s.rest()
	before, _ := utf8.DecodeLastRuneInString(s.text[:s.at])
	if s.unclosed[closer] || isLatinOrDigit(before) {
		return false
	}
	for from := size; ; {
		found := strings.Index(rest[from:], closer)
		if found < 0 {
			return s.giveUpOn(closer)
		}
		inner := rest[size : from+found]
		from += found + len(closer)
		// An apostrophe, an escaped mark or one that opens an inner quotation closes nothing.
		after, _ := utf8.DecodeRuneInString(rest[from:])
		if !isLatinOrDigit(after) && !strings.HasSuffix(inner, `\`) {
			s.emit(Quote, from, inner)
			return true
		}
	}
}

func (s *scanner) startsWord(r rune, size int) bool {
	if isWordRune(r) {
		return true
	}
	if !strings.ContainsRune("./~-@#$", r) {
		return false
	}
	// ./run.sh, ../lib, ~/x, --flag and .env, but not the stop in "done.Next" or "wait...then".
	rest := s.rest()
	next, _ := utf8.DecodeRuneInString(strings.TrimLeft(rest[size:min(len(rest), 8)], "/-"))
	followsWord := len(s.words) > 0 && s.words[len(s.words)-1].End == s.at && s.words[len(s.words)-1].Raw != "("
	return !followsWord && (isLatinOrDigit(next) || next == '_' || strings.HasPrefix(rest, "./") || strings.HasPrefix(rest, "../"))
}

func (s *scanner) word() {
	rest := s.rest()
	first, length := utf8.DecodeRuneInString(rest)
	hangul, address := isHangulRune(first), false
	for at := length; at < len(rest); {
		r, size := utf8.DecodeRuneInString(rest[at:])
		address = address || strings.HasPrefix(rest[at:], "://")
		inner := strings.ContainsRune(`./\-'’:@#=+*%&~$`, r) || address && strings.ContainsRune("?,;!", r) || r == ';' && at == len("tl") ||
			r == ',' && unicode.IsDigit(first) && at+1 < len(rest) && unicode.IsDigit(rune(rest[at+1]))
		belongs, dots := isWordRune(r) && isHangulRune(r) == hangul || !hangul && strings.ContainsRune("/%+", r), strings.HasPrefix(rest[at:], "...")
		if !belongs && (hangul || !inner || at-length > 3 || dots && rest[at-1] != '/') {
			break
		}
		if dots {
			size = len("...")
		}
		if belongs || dots {
			length = at + size
		}
		at += size
	}
	if strings.HasPrefix(rest[length:], "()") {
		length += 2
	}
	raw := rest[:length]
	text := apostrophes.Replace(strings.ToLower(norm.NFC.String(raw)))
	if hangul {
		text = cmp.Or(strings.TrimRight(text, "ㅠㅜㅋㅎ"), text) // 고쳐줘ㅠㅠ
	}
	s.emit(kindOf(raw), length, text)
}

var (
	apostrophes  = strings.NewReplacer("'", "", "’", "", ";", "")
	fileEnding   = regexp.MustCompile(`\.[A-Za-z][A-Za-z0-9]{0,11}(:\d+)*$`)
	innerCapital = regexp.MustCompile(`[a-z][A-Z]`)
	wellKnown    = regexp.MustCompile(`^(?i:readme|changelog|(docker|make|just|gem|proc|jenkins|caddy)file)$|^(LICENSE|CODEOWNERS|CONTRIBUTING)$`)
	shorthand    = map[string]bool{"e.g": true, "i.e": true, "p.s": true, "w/": true, "w/o": true, "and/or": true, "b/c": true}
)

func kindOf(raw string) Kind {
	switch lower := strings.ToLower(raw); {
	case shorthand[lower]:
		return Plain
	case strings.Contains(raw, "/"), strings.Contains(raw, ".") && fileEnding.MatchString(raw),
		len(raw) >= 6 && len(raw) <= 12 && strings.ContainsRune("rcdmjgpl", rune(lower[0])) && wellKnown.MatchString(raw):
		return Path
	case unicode.IsDigit(rune(raw[0])), raw[0] == '#':
		return Number
	case strings.ContainsAny(raw, "_(=$") || raw[0] == '-' || strings.Contains(raw, "::") || lower != raw && innerCapital.MatchString(raw):
		return Name
	}
	return Plain
}

func (s *scanner) mark(r rune, size int) {
	rest := s.rest()
	length := size
	if strings.ContainsRune("-=&|.!?*", r) {
		length = len(rest) - len(strings.TrimLeft(rest, string(r)))
		if strings.HasPrefix(rest[length:], ">") {
			length++
		}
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

func isLatinOrDigit(r rune) bool { return unicode.Is(unicode.Latin, r) || unicode.IsDigit(r) }

func isHangulRune(r rune) bool { return r >= 0x1100 && unicode.Is(unicode.Hangul, r) }

func isHangul(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return isHangulRune(r)
}
