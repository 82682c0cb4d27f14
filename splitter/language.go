package splitter

import (
	"slices"
	"unicode"
	"unicode/utf8"
)

// isForeign reports whether prose is in neither English nor Korean: most of its
// letters are in another script, or its small words are another language's.
func isForeign(blocks []*Block) bool {
	var otherScript, knownScript, otherWords, knownWords int
	for _, block := range blocks {
		for i := range block.words {
			w := &block.words[i]
			if w.Kind != Plain {
				continue
			}
			for _, r := range w.Text {
				if r >= utf8.RuneSelf && unicode.IsLetter(r) && !unicode.Is(unicode.Latin, r) && !isHangulRune(r) {
					otherScript += utf8.RuneLen(r) // one ideograph says as much as a few letters
				} else {
					knownScript++
				}
			}
			switch _, verb := w.verb(); {
			case w.Is("foreign"):
				otherWords++
			case isHangul(w.Text), w.isFunctionWord() && len(w.Text) > 2, verb > 0 && i == 0:
				knownWords++
			}
		}
	}
	// Small words show the language of a sentence that only quotes another script.
	return otherScript > knownScript+8*knownWords || otherWords > knownWords
}

// isKorean picks the grammar for one sentence. Korean carries any number of
// English names, but English holds Hangul only as the name of something.
func isKorean(sentence Words) bool {
	hangul, english := 0, 0
	endsInEnglish := len(sentence) > 0 && !slices.ContainsFunc(sentence[max(0, len(sentence)-3):], func(w Word) bool { return isHangul(w.Text) })
	for i := range sentence {
		if w := &sentence[i]; w.Kind == Plain && isHangul(w.Text) {
			hangul++
		} else if w.Is("determiner") || w.Is("preposition") || endsInEnglish && w.isFunctionWord() {
			english++
		}
	}
	return hangul > english
}
