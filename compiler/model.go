package compiler

import (
	_ "embed"
	"strconv"
	"strings"
	"sync"

	"github.com/detoks/detoks/taskgraph"
)

// An adviser gives an opinion where rules level off.
type adviser interface {
	// apart reports whether two steps, of which the request states no order and no independence, are separate jobs.
	apart(o *ordering, i, j int) bool
	// likeliest returns the type of step i, given what the rules made of it and its neighbours.
	likeliest(steps []*step, i int) taskgraph.Type
}

// weights is a linear model: for each feature, one weight for each answer. They
// are whole thousandths, so that every machine reaches the same sums.
type weights map[string][]int

// model is the adviser that was trained on the corpus.
type model struct{ order, types weights }

var (
	//go:embed weights/apart.txt
	orderWeights string
	//go:embed weights/types.txt
	typeWeights string
)

var embeddedModel = sync.OnceValue(func() model { return model{parseWeights(orderWeights), parseWeights(typeWeights)} })

// parseWeights reads lines of a feature, a tab and its weights.
func parseWeights(text string) weights {
	w := make(weights, strings.Count(text, "\n"))
	for line := range strings.Lines(text) {
		if feature, numbers, found := strings.Cut(line, "\t"); found {
			row := make([]int, 0, strings.Count(numbers, " ")+1)
			for number := range strings.FieldsSeq(numbers) {
				value, _ := strconv.Atoi(number)
				row = append(row, value)
			}
			w[feature] = row
		}
	}
	return w
}

func (w weights) adder(sums []int) func(feature string) {
	return func(feature string) {
		for answer, weight := range w[feature] {
			sums[answer] += weight
		}
	}
}

// apartAbove is odds of 20 to 1, since a missed edge is a wrong result and a spare one only slower.
const apartAbove = 3000

func (m model) apart(o *ordering, i, j int) bool {
	var sums [2]int
	o.features(i, j, m.order.adder(sums[:]))
	return sums[0]-sums[1] > apartAbove
}

// ruleBonus is the head start of the type that the verb gave, which is more if its object had a say.
const ruleBonus = 1200

func (m model) likeliest(steps []*step, i int) taskgraph.Type {
	types, best := taskgraph.Types(), steps[i].Type
	sums, highest := make([]int, len(types)), 0
	typeFeatures(steps, i, m.types.adder(sums))
	for n, kind := range types {
		if kind == steps[i].Type && !steps[i].Guess {
			sums[n] += ruleBonus
			if steps[i].With != "" {
				sums[n] += 3 * ruleBonus / 2
			}
		}
		if sums[n] > highest {
			best, highest = kind, sums[n]
		}
	}
	return best
}
