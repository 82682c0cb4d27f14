package classifier

import (
	_ "embed"
	"path"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

//go:embed senses.txt
var senseTable string

type sense struct {
	usual     taskgraph.Type
	overrides []override
}

// override gives another type when all its conditions hold.
type override struct {
	conditions []condition
	kind       taskgraph.Type
}

type condition struct{ part, class string }

var senses = sync.OnceValue(func() map[string]sense {
	table := map[string]sense{}
	for line := range strings.Lines(senseTable) {
		fields := strings.Fields(line)
		if len(fields) == 0 || fields[0] == "#" {
			continue
		}
		row := sense{usual: taskgraph.Type(fields[1])}
		for _, field := range fields[2:] {
			conditions, kind, _ := strings.Cut(field, "=")
			o := override{kind: taskgraph.Type(kind)}
			for text := range strings.SplitSeq(conditions, "&") {
				part, class, _ := strings.Cut(text, ":")
				o.conditions = append(o.conditions, condition{part, class})
			}
			row.overrides = append(row.overrides, o)
		}
		table[fields[0]] = row
	}
	return table
})

func (o override) match(c *splitter.Clause) (evidence splitter.Words, holds bool) {
	for _, condition := range o.conditions {
		evidence, holds = condition.match(c)
		if !holds {
			return nil, false
		}
	}
	return evidence, true
}

func (cond condition) match(c *splitter.Clause) (splitter.Words, bool) {
	var found splitter.Words
	switch cond.part {
	case "bare":
		return nil, len(c.Object.Without("generic", "filler", "adverb")) == 0
	case "verb":
		found = c.Verb.Find(cond.class)
	case "object":
		found = head(c.Object, cond.class)
	case "in":
		found = head(c.Place, cond.class)
	case "opens":
		if rest := afterVerb(c); len(rest) > 0 && rest[0].Is(cond.class) {
			found = rest.Find(cond.class)
		}
	case "names":
		found = c.Object.Find(cond.class)
	case "has":
		found = anywhere(c.Main, cond.class)
	}
	return found, len(found) > 0
}

// afterVerb returns the phrase from its question word, or from just past its verb.
func afterVerb(c *splitter.Clause) splitter.Words {
	if c.Mood == splitter.Question || len(c.Verb) == 0 {
		return c.Main
	}
	for i := range c.Main {
		if c.Main[i].Start >= c.Verb[len(c.Verb)-1].End {
			return c.Main[i:]
		}
	}
	return nil
}

// head returns the last noun of a phrase if it is of the class: "the test
// plan" is a plan, and "the docs build" is no document.
func head(phrase splitter.Words, class string) splitter.Words {
	last := len(phrase) - 1
	for last > 0 && (!phrase[last].IsTopic() && !phrase[last].Is(class) || phrase[last].Is("piece")) {
		if phrase[last].Is(class) {
			break
		}
		last--
	}
	if last < 0 {
		return nil
	}
	if class == "docs" && IsDocument(&phrase[last]) || class == "code-file" && IsCodeFile(&phrase[last]) {
		return phrase[last : last+1]
	}
	for start := max(0, last-2); start <= last; start++ {
		if found := phrase[start:].Find(class); len(found) > 0 && found[len(found)-1].End >= phrase[last].End && found[0].Start <= phrase[last].Start {
			return found
		}
	}
	return nil
}

func anywhere(words splitter.Words, class string) splitter.Words {
	for i := range words {
		if w := &words[i]; class == "checks" && w.IsLiteral() && checkerIn(w.Text) != "" || class == "code-file" && IsCodeFile(w) {
			return words[i : i+1]
		}
	}
	return words.Find(class)
}

var documentName = regexp.MustCompile(`(?i)\.(md|mdx|rst|adoc)$|^(readme|changelog|contributing)$|^docs?/([^.]*|.*\.txt)$`)

// IsDocument reports whether a word names a file of prose.
func IsDocument(w *splitter.Word) bool {
	return (w.Kind == splitter.Path || w.Kind == splitter.Code) && documentName.MatchString(w.Text)
}

// IsCodeFile reports whether a word names a file that is not prose.
func IsCodeFile(w *splitter.Word) bool {
	return w.Kind == splitter.Path && path.Ext(w.Text) != "" && !IsDocument(w)
}

// checkerIn returns the word that makes a command a check. Only the program and
// its subcommands count, so `rm -r test` and `npm ci` are none.
func checkerIn(command string) string {
	const wordsThatName = 3
	found := ""
	for _, fields := range shell.Calls(command) {
		for n, field := range fields[:min(len(fields), wordsThatName)] {
			if n == 0 && splitter.InClass("file-program", field) {
				break
			}
			parts := strings.FieldsFunc(strings.ToLower(path.Base(field)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
			for _, part := range parts {
				if found == "" && part != "ci" && (splitter.InClass("checks", part) || splitter.InClass("tests", strings.TrimSuffix(part, "s"))) {
					found = field
				}
			}
		}
	}
	return found
}
