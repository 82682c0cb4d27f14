package splitter

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
)

var (
	//go:embed vocabulary/en.txt
	englishVocabulary string
	//go:embed vocabulary/ko.txt
	koreanVocabulary string
)

const verbPrefix = "verb."

// lexicon holds the phrases of one language in a trie of words.
type lexicon struct {
	root entry
	// next holds the trie's edges. One map is built in half the time that one for each entry takes.
	next map[edge]*entry
	// irregular maps a form such as "wrote" to its verb.
	irregular map[string]string
	// conjugated maps each form of a Korean verb stem to that verb.
	conjugated map[string]conjugation
}

type entry struct {
	classes []string
	hasNext bool
}

type edge struct {
	from *entry
	word string
}

// first returns the entry of a word by itself, or nil.
func (l *lexicon) first(word string) *entry { return l.next[edge{&l.root, word}] }

// Each lexicon is built on first use, which is a good part of the time that a request takes.
var (
	english = sync.OnceValue(func() *lexicon { return newLexicon(englishVocabulary) })
	korean  = sync.OnceValue(func() *lexicon { return newLexicon(koreanVocabulary) })
)

// newLexicon reads "class: phrase, phrase" lines. An indented line continues a class.
func newLexicon(text string) *lexicon {
	l := &lexicon{next: make(map[edge]*entry, strings.Count(text, ",")), irregular: map[string]string{}, conjugated: map[string]conjugation{}}
	class := ""
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		if !strings.HasPrefix(line, " ") {
			class, line, _ = strings.Cut(line, ":")
		}
		for phrase := range strings.SplitSeq(line, ",") {
			phrase = strings.TrimSpace(phrase)
			if phrase != "" {
				l.add(class, phrase)
			}
		}
	}
	return l
}

func (l *lexicon) add(class, phrase string) {
	if class == "irregular" {
		form, verb, _ := strings.Cut(phrase, "=")
		l.irregular[form] = verb
		return
	}
	if sense, isVerb := strings.CutPrefix(class, verbPrefix); isVerb && isHangul(phrase) {
		l.conjugate(phrase, sense)
		return
	}
	at := &l.root
	for word := range strings.FieldsSeq(phrase) {
		next := l.next[edge{at, word}]
		if next == nil {
			next = &entry{}
			l.next[edge{at, word}], at.hasNext = next, true
		}
		at = next
	}
	at.classes = append(at.classes, class)
}

func (l *lexicon) classesOf(word string) []string {
	if e := l.first(word); e != nil {
		return e.classes
	}
	return nil
}

func (l *lexicon) isVerb(word string) bool {
	return slices.ContainsFunc(l.classesOf(word), func(class string) bool { return strings.HasPrefix(class, verbPrefix) })
}

// InClass reports whether a word in lower case is in a class of the vocabulary.
func InClass(class, word string) bool {
	if isHangul(word) {
		return slices.Contains(korean().classesOf(word), class)
	}
	return slices.Contains(english().classesOf(word), class)
}

// lookUp gives each word its stem and its classes.
func lookUp(words Words) {
	// Korean requests are full of English words.
	lexicons := []*lexicon{english()}
	if slices.ContainsFunc(words, func(w Word) bool { return isHangul(w.Text) }) {
		lexicons = append(lexicons, korean())
	}
	for i := range words {
		switch w := &words[i]; {
		case w.Kind != Plain:
		case isHangul(w.Text):
			w.Stem = korean().koreanStem(w.Text)
		default:
			w.Text = english().respell(w.Text)
			w.Stem = english().englishStem(w.Text)
		}
	}
	for i := range words {
		for _, l := range lexicons {
			l.match(&l.root, words, i, 0)
		}
	}
}

// match gives word i every phrase that starts there. A Korean entry that
// ends in * matches any word that it begins, and one that starts with * any that it ends.
func (l *lexicon) match(from *entry, words Words, i, length int) {
	w := words.At(i + length)
	if !from.hasNext || w.Kind == Code || w.Kind == Quote {
		return
	}
	follow := func(key string) {
		if e := l.next[edge{from, key}]; e != nil {
			for _, class := range e.classes {
				words[i].matches = append(words[i].matches, match{class, length + 1})
			}
			l.match(e, words, i, length+1)
		}
	}
	follow(w.Text)
	if w.Stem != w.Text {
		follow(w.Stem)
	}
	const longestAffix = 6 * syllableSize
	for size := syllableSize; size <= min(len(w.Text), longestAffix) && isHangul(w.Text); size += syllableSize {
		follow(w.Text[:size] + "*")
		follow("*" + w.Text[len(w.Text)-size:])
	}
}

// englishStem undoes -s, and -ed or -ing where that leaves a known verb.
func (l *lexicon) englishStem(word string) string {
	if verb, found := l.irregular[word]; found {
		return verb
	}
	if len(word) <= 3 || l.isVerb(word) {
		return word
	}
	// "re-enable" and "resubmit" have the sense of their verbs.
	if verb := strings.TrimPrefix(strings.TrimPrefix(word, "re"), "-"); len(verb) > 3 && l.isVerb(verb) {
		return verb
	}
	for _, ending := range []string{"ing", "ed", "es"} {
		base, found := strings.CutSuffix(word, ending)
		if !found || len(base) < 2 {
			continue
		}
		undoubled := strings.TrimSuffix(base, base[len(base)-2:len(base)-1])
		for _, verb := range []string{base + "e", base, strings.TrimSuffix(base, "i") + "y", undoubled} {
			if l.isVerb(verb) {
				return verb
			}
		}
	}
	if base, found := strings.CutSuffix(word, "ies"); found {
		return base + "y"
	}
	if slices.Contains([]string{"ss", "us", "is"}, word[len(word)-2:]) {
		return word
	}
	return strings.TrimSuffix(word, "s")
}

// respell mends the slip that rarely makes another word: two neighbours swapped, as in "wrtie".
func (l *lexicon) respell(word string) string {
	const shortest, longest = 5, 14
	if len(word) < shortest || len(word) > longest || l.first(word) != nil {
		return word
	}
	for i := 1; i+1 < len(word); i++ {
		if swapped := word[:i] + word[i+1:i+2] + word[i:i+1] + word[i+2:]; l.isVerb(swapped) {
			return swapped
		}
	}
	return word
}
