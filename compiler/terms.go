package compiler

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/detoks/detoks/lazy"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/detoks/detoks/splitter"
)

// term is what stands between two spaces, such as a whole glob, without its closing punctuation and Korean particle.
type term struct {
	splitter.Span
	// text is as typed, without backticks. key is its form in the vocabulary.
	text, key, particle string
	// hasComma is set for a colon or a semicolon too.
	hasComma, hasColon, isQuoted bool
	word                         *splitter.Word
}

type terms []term

var (
	koreanParticle = lazy.Regexp(`들?(에서|에도|에다|에는|마다|별로|으로|이랑|[을를은는이가에의도로와과랑별])?$`)
	nothing        = term{word: &splitter.Word{}}
)

func termsOf(sentence string) (all terms) {
	words := splitter.Scan(sentence)
	for start := 0; start < len(words); {
		end := start + 1
		for end < len(words) && words[end].Start == words[end-1].End && !endsListedTerm(words[start:end]) {
			end++
		}
		t := term{Span: splitter.Span{Start: words[start].Start}, word: &words[start], isQuoted: words[start].Kind == splitter.Quote}
		raw := sentence[t.Start:words[end-1].End]
		bare := strings.TrimRight(raw, ",.;:!?")
		t.hasComma = strings.ContainsAny(raw[len(bare):], ",:;")
		t.hasColon = strings.Contains(raw[len(bare):], ":")
		at, plural := koreanParticle.FindStringIndex(bare), 0
		hasParticle := canTakeParticle(bare[:at[0]]) || at[0] > 0 && strings.HasSuffix(bare, "마다")
		if hasParticle && !isSetWord(bare) {
			bare, t.particle = bare[:at[0]], strings.TrimPrefix(bare[at[0]:], "들")
			plural = len(raw[at[0]:at[1]]) - len(t.particle)
		}
		t.End = t.Start + len(bare) + plural
		t.text = strings.Trim(bare, "`")
		t.key = strings.ToLower(bare)
		if words[start].Raw == bare {
			t.key = singular(t.key, words[start].Stem)
		}
		if raw == "/" && len(all) > 0 { // "a / b / c" is a list
			all[len(all)-1].hasComma, start = true, end
			continue
		}
		all, start = append(all, t), end
	}
	return all
}

// endsListedTerm is true after the comma of "#1,#2", but not after that of "*.{js,ts}".
func endsListedTerm(words splitter.Words) bool {
	return words[len(words)-1].Raw == "," && !strings.Contains(words.String(), "{")
}

// canTakeParticle is false of 추 in 추가: few nouns have one syllable.
func canTakeParticle(stem string) bool {
	return utf8.RuneCountInString(stem) > 1 || isSetWord(stem) || placedNouns.has(stem) || productWords.has(stem)
}

func isSetWord(word string) bool {
	return quantifiers[word] != 0 || placeWords.has(word) || oneJobWords.has(word) || togetherWords.has(word) || apartWords.has(word) || languages.has(word)
}

// singular uses a stem only to undo a plural, since that of "tested" is a verb's.
func singular(word, stem string) string {
	isPlural := strings.HasSuffix(word, "s") && !isSetWord(word) && endings[word] == ""
	switch {
	case word == "prs":
		return "pr"
	case strings.HasSuffix(word, "sses"):
		return strings.TrimSuffix(word, "es")
	case isPlural:
		return stem
	}
	return word
}

// at returns an empty term outside the sentence, which spares bounds checks.
func (ts terms) at(i int) *term {
	if i < 0 || i >= len(ts) {
		return &nothing
	}
	return &ts[i]
}

func (ts terms) first(n int) terms { return ts[:min(n, len(ts))] }

func (ts terms) arePadding() bool {
	return !slices.ContainsFunc(ts, func(t term) bool { return !t.word.Is(padding...) })
}

// particle returns the last Korean particle of the terms.
func (ts terms) particle() (last string) {
	for _, t := range ts {
		if !listedParticles.has(t.particle) {
			last = cmp.Or(t.particle, last)
		}
	}
	return last
}

// sayEach is true if a word asks for things one by one, and has no noun of its own as in "each model".
func (ts terms) sayEach() bool {
	for i, t := range ts {
		hasNoun := leadingQuantifiers.has(t.key) || !isKorean(t.text) && !t.hasComma && ts.at(i+1).mayBeNoun() && !ts.at(i+1).word.Is("chore")
		if apartWords.has(t.key) || quantifiers[t.key] >= every && !hasNoun || t.key == "all" && countText.MatchString(ts.at(i+1).key) {
			return true
		}
	}
	return false
}

func (ts terms) hasClass(class string) bool {
	return slices.ContainsFunc(ts, func(t term) bool { return t.word.Is(class) })
}

func (ts terms) hasParticle(particles wordSet) bool {
	return slices.ContainsFunc(ts, func(t term) bool { return particles.has(t.particle) })
}

func (ts terms) has(words wordSet) bool {
	for i := range ts {
		if words.has(ts[i].key) {
			return true
		}
	}
	return false
}

var (
	globText   = lazy.Regexp(`^[\w.*{][\w./*?{},@-]*$`)
	folderText = lazy.Regexp(`^\.?\w[\w.@-]*(/[\w.@-]+)*/?$`)
	endingText = lazy.Regexp(`^\*?(\.\w+)+$`)
	countText  = lazy.Regexp(`^(\d+개?(의)?|two|three|four|five|six|seven|eight|nine|ten|twelve)$`)
	issueText  = lazy.Regexp(`^(#\d+|[A-Z]{2,}-\d+)번?$`)
	numberText = lazy.Regexp(`^\d+번?$`)
	nameText   = lazy.Regexp(`^[\pL_/][\pL\pN_./-]*$`)
)

// glob returns the glob that a term is, or "". A pattern with no folder matches at any depth, as people mean it.
func (t *term) glob() string {
	text := strings.TrimPrefix(t.text, "./")
	isGlob := strings.Contains(text, "*") && strings.ContainsAny(text, "./") && globText.MatchString(text)
	if !isGlob || !doublestar.ValidatePattern(text) {
		return ""
	}
	return text
}

// filePattern returns the names that "Python", ".py" or "*.py" stands for, or "".
func (t *term) filePattern() string {
	switch {
	case endings[t.key] != "":
		return "*." + endings[t.key]
	case endingText.MatchString(t.text):
		return "*" + strings.TrimPrefix(t.text, "*")
	}
	return t.glob()
}

// folder returns the folder that a term names, or "". isCalledOne says that "folder" follows it.
func (t *term) folder(isCalledOne bool) string {
	text := strings.TrimPrefix(t.text, "./")
	isPath := strings.Contains(text, "/") || t.word.Kind == splitter.Code || knownFolders.has(text)
	isFile := path.Ext(text) != "" && path.Ext(text) != text
	isName := isCalledOne && t.word.IsTopic() && !relativeFolders.has(t.key)
	if !folderText.MatchString(text) || isFile || !isPath && !isName {
		return ""
	}
	return strings.TrimSuffix(text, "/")
}

func (t *term) inSingular() string {
	switch {
	case strings.EqualFold(t.text, t.key+"s"):
		return t.text[:len(t.key)]
	case strings.HasSuffix(t.text, "es"):
		return t.key
	}
	return t.text
}

func isKorean(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(unicode.Hangul, r) })
}

// namesKind is true of a noun that says what items are.
func (t *term) namesKind() bool { return t.isUnit() || issueNouns.has(t.key) || placedNouns.has(t.key) }

func (t *term) isUnit() bool {
	return fileNouns.has(t.key) || folderNouns.has(t.key) || unitNouns.has(t.key)
}

// mayBeNoun is false of the words that end a noun phrase.
func (t *term) mayBeNoun() bool {
	endsPhrase := t.word.Is("preposition", "relative", "determiner", "and", "subject", "auxiliary", "subordinator", "to", "please", "then") || t.word.Tag() == "verb" && !t.namesKind()
	isOther := restOpeners.has(t.key) || pointers.has(t.key) || apartWords.has(t.key) || quantifiers[t.key] != 0
	return t.text != "" && (t.word.Kind != splitter.Punctuation || t.filePattern() != "") && (!endsPhrase || t.filePattern() != "") && !isOther
}

func (t *term) joins() bool { return t.word.Is("and") || t.text == "&" }

// modifies is true of a Korean verb form that describes the noun after it, such as 사용하는 or 변경된.
func (t *term) modifies() bool {
	return t.particle == "는" || t.particle == "은" || describingEnd.MatchString(t.text)
}
