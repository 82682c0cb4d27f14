package splitter

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/detoks/detoks/internal/corpus"
	"github.com/detoks/detoks/scorer"
)

// labelledLines returns a case's lines, with the material that its labels and fences mark.
func labelledLines(prompt string, pasted [][2]int) []*line {
	lines := linesOf(prompt)
	markCertain(lines)
	scanLines(prompt, lines)
	for _, l := range lines {
		number := strings.Count(prompt[:l.Start], "\n")
		isLabelled := slices.ContainsFunc(pasted, func(r [2]int) bool { return r[0] <= number && number <= r[1] })
		l.isPasted = l.isPasted || isLabelled
	}
	return lines
}

var fenceLine = regexp.MustCompile("(?m)^ *```\\w*\n?")

// withoutFences returns the request as it would be pasted with no fences.
func withoutFences(c corpus.Case) (prompt string, pasted [][2]int) {
	for _, l := range labelledLines(c.Prompt, c.Pasted) {
		if number := strings.Count(fenceLine.ReplaceAllString(c.Prompt[:l.Start], ""), "\n"); l.isPasted && !fenceLine.MatchString(l.text) {
			pasted = append(pasted, [2]int{number, number})
		}
	}
	return fenceLine.ReplaceAllString(c.Prompt, ""), pasted
}

func TestRetrainMaterial(t *testing.T) {
	corpus.Retrain(t, "weights/material.txt", 1, func() (examples []corpus.Example) {
		for _, c := range corpus.Training(t) {
			var above context
			lines := labelledLines(withoutFences(c))
			for i, l := range lines {
				features := scorer.Names(func(f *scorer.Features) { above.describe(f, lines, i) })
				examples = append(examples, corpus.Example{Features: features, Answers: corpus.YesIf(l.isPasted), Weight: c.Weight()})
				above.pass(l)
			}
		}
		return examples
	})
}

// labelledPhrases returns a case's phrases with its anchors as heads, or nil if two anchors share a phrase.
func labelledPhrases(c corpus.Case) []*Phrase {
	phrases := phrasesOf(blocksOf(c.Prompt, labelledLines(c.Prompt, c.Pasted)))
	markNotes(phrases)
	for _, task := range c.Tasks {
		start := strings.Index(c.Prompt, task.Anchor)
		// An anchor may span a cut, and the verb is then in its first phrase in English and in its last in Korean.
		var head *Phrase
		for _, p := range phrases {
			if p.End > start && p.Start < start+len(task.Anchor) && (head == nil || p.IsKorean) {
				head = p
			}
		}
		if head == nil || head.isHead {
			return nil
		}
		head.isHead = true
	}
	return phrases
}

func TestRetrainHeads(t *testing.T) {
	corpus.Retrain(t, "weights/heads.txt", 1, func() (examples []corpus.Example) {
		for _, c := range corpus.Training(t) {
			phrases := labelledPhrases(c)
			r := newReader(phrases)
			for i, p := range phrases {
				if r.mayBeHead(p) {
					features := scorer.Names(func(f *scorer.Features) { r.describe(f, i) })
					examples = append(examples, corpus.Example{Features: features, Answers: corpus.YesIf(p.isHead), Weight: c.Weight()})
				}
				r.pass(i)
			}
		}
		return examples
	})
}
