package compiler

import (
	"slices"
	"testing"

	"github.com/detoks/detoks/internal/corpus"
	"github.com/detoks/detoks/scorer"
	"github.com/detoks/detoks/splitter"
)

// eachPair visits the pairs of steps, i before j, that are each one labelled task.
func eachPair(c corpus.Case, steps []*step, visit func(i, j int, isForward, isBackward, isApart bool)) {
	var texts []string
	for _, s := range steps {
		texts = append(texts, s.text)
	}
	homes, ordered := c.Homes(texts), corpus.Reachability(len(c.Tasks), c.Before)
	for j := range steps {
		for i := range j {
			if a, b := slices.Index(homes, i), slices.Index(homes, j); a >= 0 && b >= 0 {
				visit(i, j, ordered[a][b], ordered[b][a], slices.Contains(c.Independent, [2]int{min(a, b), max(a, b)}))
			}
		}
	}
}

func TestRetrainReversed(t *testing.T) {
	corpus.Retrain(t, "weights/reversed.txt", 1, func() (examples []corpus.Example) {
		for _, c := range corpus.Training(t) {
			var steps []*step
			for _, clause := range splitter.Split(c.Prompt) {
				steps = append(steps, newStep(clause))
			}
			eachPair(c, steps, func(i, j int, _, isBackward, _ bool) {
				if j-i <= furthestMove && mayBeReversed(steps, i, j) {
					features := scorer.Names(func(f *scorer.Features) { describeReversal(f, steps, i, j) })
					examples = append(examples, corpus.Example{Features: features, Answers: corpus.YesIf(isBackward), Weight: 2 * c.Weight()})
				}
				if isBackward {
					steps[i].after = append(steps[i].after, steps[j])
				}
			})
		}
		return examples
	})
}

func TestRetrainApart(t *testing.T) {
	corpus.Retrain(t, "weights/apart.txt", 1, func() (examples []corpus.Example) {
		for _, c := range corpus.Training(t) {
			o := &ordering{steps: stepsOf(splitter.Read(c.Prompt), nil)}
			eachPair(c, o.steps, func(i, j int, isForward, _, isApart bool) {
				features := scorer.Names(func(f *scorer.Features) {
					o.describeStep(f, "a", i)
					o.describeStep(f, "b", j)
					o.describePair(f, i, j)
				})
				if isForward || isApart {
					examples = append(examples, corpus.Example{Features: features, Answers: corpus.YesIf(isApart), Weight: c.Weight()})
				}
			})
		}
		return examples
	})
}
