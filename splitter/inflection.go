package splitter

import "strings"

var againPrefixes = []string{"re-", "re", "un", "auto-", "force-", "hard-", "full-"}

// englishStem undoes -s, and -ed or -ing where that leaves a known verb.
func (l *lexicon) englishStem(word string) string {
	if verb, found := l.irregular[word]; found {
		return verb
	}
	if len(word) <= 3 && word != "prs" || l.isVerb(word) || l.isFunctionWord(word) {
		return word
	}
	// "re-enable" and "resubmit" have the sense of their verbs.
	for _, prefix := range againPrefixes {
		if verb, found := strings.CutPrefix(word, prefix); found && len(verb) > 3 && l.isVerb(verb) && (prefix == "re-" || !l.has("noun", verb) || l.senseOf(verb) == "handle") && !strings.HasSuffix(word, "ed") {
			return verb
		}
	}
	for _, ending := range []string{"ing", "ed", "es"} {
		base, found := strings.CutSuffix(word, ending)
		if !found || len(base) < 2 {
			continue
		}
		shorter := base[:len(base)-1]
		for _, verb := range []string{base + "e", base, strings.TrimSuffix(base, "i") + "y"} {
			if l.isVerb(verb) {
				return verb
			}
		}
		if base[len(base)-1] == shorter[len(shorter)-1] && l.isVerb(shorter) {
			return shorter
		}
	}
	if base, found := strings.CutSuffix(word, "ies"); found {
		return base + "y"
	}
	if strings.HasSuffix(word, "ss") || strings.HasSuffix(word, "us") || strings.HasSuffix(word, "is") {
		return word
	}
	return strings.TrimSuffix(word, "s")
}

// respell mends the two slips that rarely make another word: neighbours swapped
// ("wrtie"), and a doubled letter typed once or a single one twice ("comit").
func (l *lexicon) respell(word string) string {
	const shortest, longest = 5, 14
	if len(word) < shortest || len(word) > longest || l.root.next[word] != nil {
		return word
	}
	for i := 1; i < len(word); i++ {
		candidates := []string{word[:i+1] + word[i:]}
		if i+1 < len(word) {
			candidates = append(candidates, word[:i]+word[i+1:i+2]+word[i:i+1]+word[i+2:])
		}
		if word[i] == word[i-1] {
			candidates = append(candidates, word[:i]+word[i+1:])
		}
		for _, candidate := range candidates {
			if l.root.next[candidate] != nil && !l.has("foreign", candidate) {
				return candidate
			}
		}
	}
	return word
}

func (w *Word) isBaseForm() bool { return strings.HasSuffix(w.Text, w.Stem) }

func (w *Word) isGerund() bool { return !w.isBaseForm() && strings.HasSuffix(w.Text, "ing") }

func (w *Word) isPast() bool {
	return !w.isBaseForm() && !w.isGerund() && !strings.HasSuffix(w.Text, "s")
}

func (w *Word) isVerb() bool {
	_, length := w.verb()
	return length > 0
}
