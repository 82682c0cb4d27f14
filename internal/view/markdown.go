package view

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/detoks/detoks/internal/textfile"
	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/state"
)

// This file turns what users and tasks wrote into Markdown that shows it, and does nothing else.
// A backslash does not keep GitHub from reading @name or #12, so whatever is not a plain word is written as code.

// markdown hides secrets and local paths in all that it writes.
type markdown struct {
	secrets *state.Secrets
	// root matches the project's folder, and elsewhere a path in another of this machine's.
	root, elsewhere *lazy.Pattern
}

func newMarkdown(secrets *state.Secrets, root string, others []string) markdown {
	const before, rest = `(^|[^\pL\pN_.~-])(?:`, `[^\s"'` + "`" + `:,;)]*`
	return markdown{
		secrets:   secrets,
		root:      lazy.Regexp(before + anyFolder([]string{root}) + `)(/|$|[^\pL\pN_-])`),
		elsewhere: lazy.Regexp(before + anyFolder(others) + `)(?:/(?:` + rest + `/)?|\b)`),
	}
}

// anyFolder is a pattern for some folders, as they are named and as their links resolve.
func anyFolder(folders []string) string {
	const nothing = `[^\s\S]`
	patterns := []string{nothing}
	for _, folder := range folders {
		resolved, _ := filepath.EvalSymlinks(folder)
		for _, name := range []string{filepath.Clean(folder), resolved} {
			if len(name) > len("/") {
				patterns = append(patterns, regexp.QuoteMeta(name))
			}
		}
	}
	slices.SortFunc(patterns, func(a, b string) int { return len(b) - len(a) })
	return strings.Join(patterns, "|")
}

// public leaves a path in the project relative to it, and of any other local path only the last name.
func (m markdown) public(text string) string {
	text = m.root.ReplaceAllString(Plain(m.secrets.Hide(text)), "$1.$2")
	return m.elsewhere.ReplaceAllString(text, "$1…/")
}

// longestPhrase is in columns.
const longestPhrase = 200

// code writes text on one line as a code span.
func (m markdown) code(text string) string {
	return codeSpan(cmp.Or(oneLine(m.public(text), longestPhrase), "-"))
}

func codeSpan(text string) string {
	fence := fenceFor(text, 1)
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

var backticks = lazy.Regexp("`+")

func fenceFor(text string, shortest int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		shortest = max(shortest, len(run)+1)
	}
	return strings.Repeat("`", shortest)
}

var (
	plainWord = lazy.Regexp(`^\(?[\pL\pM\pN]+(['’-]\pL+)*\)?[.,;:!?…]?$`)
	// A word is what stands between spaces, or a code span of the writer's own with the mark that follows it.
	word = lazy.Regexp("`([^`]+)`([.,;:]?)(?: |$)|[^ ]+")
)

// prose writes text on one line. It must not begin the line, where a number would begin a list.
func (m markdown) prose(text string) string {
	var words []string
	for _, match := range word.FindAllStringSubmatch(oneLine(m.public(text), longestPhrase), -1) {
		bare := strings.TrimRight(match[0], ".,;:")
		switch {
		case match[1] != "":
			words = append(words, codeSpan(match[1])+match[2])
		case plainWord.MatchString(match[0]) || bare == "":
			words = append(words, match[0])
		default:
			words = append(words, codeSpan(bare)+match[0][len(bare):])
		}
	}
	return strings.Join(words, " ")
}

// block writes up to size bytes of text as they are. Its fences can each be as long again.
func (m markdown) block(text string, size int) string {
	text = textfile.Clip(strings.TrimSpace(m.public(text)), size)
	fence := fenceFor(text, 3)
	return fence + "text\n" + text + "\n" + fence + "\n"
}
