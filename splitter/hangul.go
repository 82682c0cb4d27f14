package splitter

import (
	"strings"
	"unicode/utf8"
)

// A Hangul syllable is numbered by its initial consonant, vowel and final consonant.
const (
	firstSyllable, lastSyllable = '가', '힣'
	finals, vowels              = 28, 21
	syllableSize                = len("가")

	noFinal, finalN, finalL, finalSS = 0, 4, 8, 20

	vowelA, vowelAe, vowelEo, vowelE, vowelYeo, vowelO, vowelWa = 0, 1, 4, 5, 6, 8, 9
	vowelU, vowelWo, vowelEu, vowelI                            = 13, 14, 18, 20
)

type syllable rune

func lastSyllableOf(word string) (front string, last syllable) {
	r, size := utf8.DecodeLastRuneInString(word)
	return word[:len(word)-size], syllable(r)
}

func (s syllable) final() int {
	if s < firstSyllable || s > lastSyllable {
		return noFinal
	}
	return int(s-firstSyllable) % finals
}

func (s syllable) vowel() int { return int(s-firstSyllable) / finals % vowels }

func (s syllable) withFinal(final int) string { return string(rune(int(s) - s.final() + final)) }

func (s syllable) withVowel(vowel int) string {
	return string(rune(int(s) + (vowel-s.vowel())*finals))
}

func (s syllable) isBright() bool { return s.vowel() == vowelA || s.vowel() == vowelO }

// conjugation is one form of a verb in the vocabulary.
type conjugation struct {
	verb, sense string
	// noun marks a verbal noun such as 수정, which takes 하다 or stands alone.
	noun bool
}

// conjugate adds a verbal noun (수정) or every stem form of a native verb (고치다).
func (l *lexicon) conjugate(entry, sense string) {
	stem, native := strings.CutSuffix(entry, "다")
	if !native {
		l.conjugated[entry] = conjugation{entry, sense, true}
		return
	}
	infinitive := infinitiveOf(stem)
	front, last := lastSyllableOf(stem)
	forms := []string{stem, infinitive}
	if last.final() == noFinal || last.final() == finalL {
		forms = append(forms, front+last.withFinal(finalN), front+last.withFinal(finalL), front+last.withFinal(noFinal))
	}
	front, last = lastSyllableOf(infinitive)
	for _, form := range append(forms, front+last.withFinal(finalSS)) {
		if _, taken := l.conjugated[form]; !taken || form == stem || form == infinitive {
			l.conjugated[form] = conjugation{verb: stem, sense: sense}
		}
	}
}

// infinitiveOf returns the -아/-어 form of a stem: 고치 → 고쳐, 찾 → 찾아.
func infinitiveOf(stem string) string {
	front, last := lastSyllableOf(stem)
	earlier, before := lastSyllableOf(front)
	switch {
	case last == '하':
		return front + "해"
	case last.final() != noFinal && last.isBright():
		return stem + "아"
	case last.final() != noFinal:
		return stem + "어"
	case last == '르' && front != "" && before.isBright():
		return earlier + before.withFinal(finalL) + "라"
	case last == '르' && front != "":
		return earlier + before.withFinal(finalL) + "러"
	}
	switch last.vowel() {
	case vowelO:
		return front + last.withVowel(vowelWa)
	case vowelU:
		return front + last.withVowel(vowelWo)
	case vowelI:
		return front + last.withVowel(vowelYeo)
	case vowelEu:
		if front != "" && before.isBright() {
			return front + last.withVowel(vowelA)
		}
		return front + last.withVowel(vowelEo)
	case vowelA, vowelAe, vowelEo, vowelE, vowelYeo:
		return stem
	}
	return stem + "어"
}

var particles = strings.Fields(`에서부터 으로부터 에서는 에서도 에서만 으로는 으로도 부터는 까지는 까지만 이랑은 들에게
	에서 에는 에도 에게 에다 으로 로도 로는 부터 까지 이랑 들을 들이 들은 들도 들의 들에 대로 마다 처럼 보다 만을
	을 를 이 가 은 는 에 의 도 만 와 과 로 랑 들 좀`)

// koreanStem takes a particle off a noun, unless the whole word is in the vocabulary.
func (l *lexicon) koreanStem(word string) string {
	word = strings.TrimSuffix(word, "좀")
	if _, verb := l.conjugated[word]; verb || word == "" || l.first(word) != nil {
		return word
	}
	for _, particle := range particles {
		if stem, found := strings.CutSuffix(word, particle); found && (len(stem) > 3 || l.first(stem) != nil) {
			return stem
		}
	}
	return word
}

// What may follow a verb in one word: a verbal noun takes 하다, 되다 or a particle, and a native stem an ending.
const (
	afterVerbalNoun = "하해한할했합함되돼된될됐시좀부도만까은는을를후이으로요"
	afterStem       = "고구서줘주줄바봐보본기는은을라자요지면야도게놓놔두둬둔다세시며니던려으내달버음어아되거셈담뒤후"
)

// koreanVerb returns the verb that a word is a form of, and the ending that follows it.
func (l *lexicon) koreanVerb(word string) (verb conjugation, ending string) {
	const longest = 7 * syllableSize
	for size := min(len(word), longest); size > 0; size -= syllableSize {
		verb, ending = l.conjugated[word[:size]], word[size:]
		allowed := afterStem
		if verb.noun {
			allowed = afterVerbalNoun
		}
		if verb.sense != "" && strings.Contains(allowed, ending[:min(len(ending), syllableSize)]) {
			return verb, ending
		}
	}
	return conjugation{}, ""
}
