package state

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/detoks/detoks/lazy"
)

// This file finds secrets by their look, wherever they come from.

// shape is one kind of secret. The pattern's group is the secret, and is only tried where the text has the opening.
type shape struct {
	opening string
	// mayFollow reports whether one can begin after some text.
	mayFollow func(before string) bool
	pattern   *lazy.Pattern
}

func newShape(opening string, mayFollow func(string) bool, pattern string) shape {
	return shape{opening, mayFollow, lazy.Regexp("^" + pattern)}
}

func token(opening, rest string) shape {
	return newShape(opening, endsBetweenWords, `(`+regexp.QuoteMeta(opening)+rest+`)`)
}

// endsBetweenWords takes an escape such as \n, or a colour code, for no part of a word.
func endsBetweenWords(text string) bool {
	end := len(text)
	if end == 0 || !isKeyByte(text[end-1]) {
		return true
	}
	isEscape := end > 1 && text[end-2] == '\\'
	isColour := text[end-1] == 'm' && strings.Contains(text[max(0, end-12):], "\x1b[")
	return isEscape || isColour
}

func endsBeforeParameter(text string) bool {
	return strings.ContainsAny(text[max(0, len(text)-1):], "?&;")
}

const afterScheme = "://"

var shapes = []shape{
	newShape(afterScheme, func(string) bool { return true }, `://[^\s/:@"'<>]{0,100}:([^\s/"'<>\\]{1,200})@[\w\[]`),
	newShape("password=", endsBeforeParameter, `password=([^\s&;"'<>\\]{1,200})`),
	token("gh", `[pousr]_\w{20,}`), token("github_pat_", `\w{20,}`), token("glpat-", `[\w-]{20,}`),
	token("sk-", `(?:(?:ant-|proj-|svcacct-|or-v1-)[\w-]{20,}|[A-Za-z0-9]{32,})`), token("sk_", `(?:live|test)_\w{16,}`), token("rk_live_", `\w{16,}`),
	token("whsec_", `\w{24,}`), token("xox", `[abeprs]-[\w-]{20,}`), token("AKIA", `[A-Z0-9]{16}\b`), token("ASIA", `[A-Z0-9]{16}\b`),
	token("AIza", `[\w-]{35}`), token("npm_", `[A-Za-z0-9]{36}`), token("pypi-", `AgE[\w-]{40,}`), token("hf_", `[A-Za-z0-9]{30,}`),
	token("SG.", `[\w-]{22}\.[\w-]{43}`), token("eyJ", `[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}`),
}

var (
	// standIn is what a template or a manual has in place of a password.
	standIn = lazy.Regexp(`(?i)^([$%{*\[].*|pass(word)?|secret|x+)$`)

	// A key's lines may be indented, quoted, part of a diff, or in a JSON string.
	privateKey = lazy.Regexp(`^PRIVATE KEY(?: BLOCK)?-----((?:\\[rn]|[\s"',+>|#-]|[\w-]+: [\w,. -]*|[A-Za-z0-9+/]{16,}=*|[A-Za-z0-9+/]*=+[A-Za-z0-9+/]*|[A-Za-z0-9+/]{4,}(?:\r?\n|\\n))*)`)
	keyLine    = lazy.Regexp(`(?:\\[rn]|\+|([A-Za-z0-9/][A-Za-z0-9+/]{15,}=*|[A-Za-z0-9/][A-Za-z0-9+/]+=+))`)
)

const (
	keyOpening = "PRIVATE KEY"
	// longestShape is more than a private key of 8192 bits takes.
	longestShape = 16 << 10
)

type span struct{ start, end int }

func eachIndex(text, opening string, visit func(at int, rest string) (skip int)) {
	for at := 0; ; {
		next := strings.Index(text[at:], opening)
		if next < 0 {
			return
		}
		at += next
		at += max(len(opening), visit(at, text[at:min(len(text), at+longestShape)]))
	}
}

// findShapes returns where the text has secrets, in order and without overlaps.
func findShapes(text string) (found []span) {
	for _, s := range shapes {
		eachIndex(text, s.opening, func(at int, rest string) int {
			if !s.mayFollow(text[:at]) {
				return 0
			}
			match := s.pattern.FindStringSubmatchIndex(rest)
			if match == nil && s.opening != afterScheme {
				// Another try within the same word would read it all again.
				return len(rest) - len(strings.TrimLeftFunc(rest, func(r rune) bool { return r == '-' || r < 128 && isKeyByte(byte(r)) }))
			} else if match == nil || standIn.MatchString(rest[match[2]:match[3]]) {
				return 0
			}
			found = append(found, span{at + match[2], at + match[3]})
			return match[1]
		})
	}
	eachIndex(text, keyOpening, func(at int, rest string) int {
		body := keyBody(text[:at], rest)
		for _, line := range keyLine.FindAllStringSubmatchIndex(rest[body.start:body.end], -1) {
			if line[2] >= 0 {
				found = append(found, span{at + body.start + line[2], at + body.start + line[3]})
			}
		}
		return body.end
	})
	slices.SortFunc(found, func(a, b span) int { return a.start - b.start })
	apart := found[:0]
	for _, next := range found {
		if last := len(apart) - 1; last >= 0 && next.start < apart[last].end {
			apart[last].end = max(apart[last].end, next.end)
		} else {
			apart = append(apart, next)
		}
	}
	return apart
}

// keyBody returns what of rest is between a key's BEGIN and END lines.
func keyBody(before, rest string) span {
	const longestLabel = len("BEGIN ENCRYPTED ")
	if !strings.Contains(before[max(0, len(before)-longestLabel):], "BEGIN ") {
		return span{}
	}
	rest, _, _ = strings.Cut(rest, "-----END")
	if match := privateKey.FindStringSubmatchIndex(rest); match != nil {
		return span{match[2], match[3]}
	}
	return span{}
}

func isKeyByte(c byte) bool {
	return c < utf8.RuneSelf && (c == '_' || unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c)))
}

// HideShapes returns text without the secrets that are known by their look.
func HideShapes(text string) string {
	return replaceShapes(text, func(span) string { return "[secret]" })
}

func replaceShapes(text string, with func(span) string) string {
	found := findShapes(text)
	if len(found) == 0 {
		return text
	}
	var hidden strings.Builder
	shown := 0
	for _, secret := range found {
		hidden.WriteString(text[shown:secret.start] + with(secret))
		shown = secret.end
	}
	return hidden.String() + text[shown:]
}

// unfinishedShape returns how many bytes at the end of text could be part of a secret that has not ended: a word, or a private key.
func unfinishedShape(text string) int {
	text = text[max(0, len(text)-longestShape/2):]
	if at := strings.LastIndex(text, "-----BEGIN "); at >= 0 {
		label, _, isWhole := strings.Cut(text[at:], "\n")
		isOpenKey := strings.Contains(label, keyOpening) && !strings.Contains(text[at:], "-----END")
		if !isWhole || isOpenKey {
			return len(text) - at
		}
	}
	space := strings.LastIndexAny(text, " \t\r\n")
	if space < 0 && len(text) == longestShape/2 {
		return 0
	}
	return len(text) - space - 1
}
