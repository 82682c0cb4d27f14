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

// setExamples returns a decision for each step with a set, up to the one that a request's fan-out is meant for.
func setExamples(c corpus.Case, request string, list *handedList) (examples []corpus.Example) {
	split := splitter.Read(request)
	split.Clauses = cutOffLaterSteps(split.Clauses)
	steps := stepsOf(split, project)
	meant, rank := 0, -1
	for i := range steps {
		found := findSet(steps, i, request, list)
		if found == nil || list != nil && !found.isHanded {
			continue
		}
		if found.rank() > rank {
			meant, rank = len(examples), found.rank()
		}
		features := scorer.Names(func(f *scorer.Features) { found.describe(f, steps, i, request) })
		examples = append(examples, corpus.Example{Features: features, Answers: corpus.YesIf(false), Weight: c.Weight()})
	}
	if c.FanOut && examples != nil {
		examples = examples[:meant+1]
		examples[meant].Answers = corpus.YesIf(true)
	}
	return examples
}

func TestRetrainSets(t *testing.T) {
	corpus.Retrain(t, "weights/sets.txt", 1, func() (examples []corpus.Example) {
		for _, c := range slices.Concat(corpus.Training(t), corpus.Sets(t)) {
			var handed []corpus.Example
			if rest, list := takeList(c.Prompt); list != nil {
				handed = setExamples(c, rest, list)
			}
			examples = append(examples, handed...)
			if !c.FanOut || handed == nil {
				examples = append(examples, setExamples(c, c.Prompt, nil)...)
			}
		}
		return examples
	})
}
