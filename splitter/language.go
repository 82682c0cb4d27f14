package splitter

import (
	"unicode"
	"unicode/utf8"
)

// isForeign reports whether prose is in neither English nor Korean: most of its
// letters are in another script, or its small words are another language's.
func isForeign(blocks []*Block) bool {
	var otherScript, knownScript, otherWords, knownWords int
	for _, block := range blocks {
		for i := range block.Words {
			w := &block.Words[i]
			if w.Kind != Plain {
				continue
			}
			if first, _ := utf8.DecodeRuneInString(w.Text); unicode.In(first, unicode.Latin, unicode.Hangul) {
				knownScript += utf8.RuneCountInString(w.Text)
			} else {
				otherScript += len(w.Text) // one ideograph says as much as a few letters
			}
			switch _, verb := w.verb(); {
			case w.Is("foreign"):
				otherWords++
			case isHangul(w.Text), w.grammarClass() != "" && len(w.Text) > 2, verb > 0 && i == 0:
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
	for i := range sentence {
		switch w := &sentence[i]; {
		case w.Kind != Plain:
		case isHangul(w.Text):
			hangul++
		case w.Is("determiner", "preposition", "and"):
			english++
		}
	}
	return hangul > english
}

// findItems makes a head of each list item, since nothing more can be told in a language that is not known.
func findItems(phrases []*Phrase) {
	hasHead := false
	for _, p := range phrases {
		p.isHead = p.Cut >= NewLine && p.Block.Kind == Item && p.Block.indent == 0 && p.mayBeHead()
		hasHead = hasHead || p.isHead
	}
	phrases[0].isHead = phrases[0].isHead || !hasHead
}
