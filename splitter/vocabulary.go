package splitter

import (
	_ "embed"
	"strings"
	"sync"
	"unicode/utf8"
)

var (
	//go:embed vocabulary/en.txt
	englishVocabulary string
	//go:embed vocabulary/ko.txt
	koreanVocabulary string
)

const verbPrefix = "verb."

var functionClasses = map[string]bool{
	"determiner": true, "pronoun": true, "subject": true, "preposition": true, "particle": true, "auxiliary": true,
	"wh": true, "and": true, "but": true, "subordinator": true, "relative": true, "filler": true, "adverb": true,
	"then": true, "also": true, "first": true, "finally": true, "meanwhile": true, "separately": true,
	"if": true, "dont": true, "grammar": true,
}

// lexicon holds the phrases of every language in one trie of words, since
// Korean requests are full of English ones.
type lexicon struct {
	root entry
	// irregular maps a form such as "wrote" to its verb.
	irregular map[string]string
	// conjugated maps each form of a Korean verb stem to that verb.
	conjugated map[string]conjugation
}

type entry struct {
	next    map[string]*entry
	classes []string
}

var vocabulary = sync.OnceValue(func() *lexicon {
	l := &lexicon{irregular: map[string]string{}, conjugated: map[string]conjugation{}}
	l.load(englishVocabulary)
	l.load(koreanVocabulary)
	return l
})

// load reads "class: phrase, phrase" lines. An indented line continues a class.
func (l *lexicon) load(text string) {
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
		if at.next == nil {
			at.next = map[string]*entry{}
		}
		if at.next[word] == nil {
			at.next[word] = &entry{}
		}
		at = at.next[word]
	}
	at.classes = append(at.classes, class)
}

func (l *lexicon) has(class, word string) bool {
	if e := l.root.next[word]; e != nil {
		for _, c := range e.classes {
			if c == class {
				return true
			}
		}
	}
	return false
}

func (l *lexicon) tag(words Words) {
	for i := range words {
		switch w := &words[i]; {
		case w.Kind != Plain:
		case isHangul(w.Text):
			w.Stem = l.koreanStem(w.Text)
		default:
			w.Text = l.respell(w.Text)
			w.Stem = l.englishStem(w.Text)
		}
	}
	for i := range words {
		l.match(&l.root, words, i, 0)
	}
}

// match tags word i with every phrase that starts there. A Korean entry that
// ends in * matches any word that it begins, and one that starts with * any that it ends.
func (l *lexicon) match(from *entry, words Words, i, length int) {
	w := words.at(i + length)
	if from.next == nil || w.Kind == Code || w.Kind == Quote {
		return
	}
	follow := func(key string) {
		if e := from.next[key]; e != nil {
			for _, class := range e.classes {
				words[i].tags = append(words[i].tags, tag{class, length + 1})
			}
			l.match(e, words, i, length+1)
		}
	}
	follow(w.Text)
	if w.Stem != w.Text {
		follow(w.Stem)
	}
	if w.Kind == Plain && isHangul(w.Text) {
		const longestPrefix = 6 * 3
		for end := 0; end < min(len(w.Text), longestPrefix); {
			_, size := utf8.DecodeRuneInString(w.Text[end:])
			end += size
			follow(w.Text[:end] + "*")
			if start := len(w.Stem) - end; start > 0 {
				follow("*" + w.Stem[start:])
			}
		}
	}
}

func (l *lexicon) isVerb(word string) bool { return l.senseOf(word) != "" }

// senseOf returns the sense of the verb phrase made of these words, or "".
func (l *lexicon) senseOf(words ...string) string {
	at := &l.root
	for _, word := range words {
		at = at.next[word]
		if at == nil {
			return ""
		}
	}
	for _, class := range at.classes {
		if sense, isVerb := strings.CutPrefix(class, verbPrefix); isVerb {
			return sense
		}
	}
	return ""
}

func (l *lexicon) isFunctionWord(word string) bool {
	if e := l.root.next[word]; e != nil {
		for _, class := range e.classes {
			if functionClasses[class] {
				return true
			}
		}
	}
	return false
}

// InClass reports whether a word in lower case is in a class of the vocabulary.
func InClass(class, word string) bool { return vocabulary().has(class, word) }
