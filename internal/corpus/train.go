package corpus

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var retrain = flag.Bool("retrain", false, "train the scorers anew, and write their weights")

// Example is one decision with its accepted answers. For a decision of yes or no, 0 is yes and 1 is no.
type Example struct {
	Features []string
	Answers  []int
	Weight   float64
}

// YesIf returns the Answers for a decision of yes or no.
func YesIf(holds bool) []int {
	if holds {
		return []int{0}
	}
	return []int{1}
}

// Retrain writes a scorer's weights to a file if -retrain was given, and else skips the test.
// answers is 1 for a decision of yes or no.
func Retrain(t *testing.T, file string, answers int, examples func() []Example) {
	if !*retrain {
		t.Skip("only with -retrain")
	}
	weights := train(examples(), answers)
	var text strings.Builder
	for _, feature := range slices.Sorted(maps.Keys(weights)) {
		const smallest = 10
		row := make([]int, answers)
		for answer := range row {
			row[answer] = int(math.Round(100 * weights[feature].mean[answer]))
		}
		if max(slices.Max(row), -slices.Min(row)) >= smallest {
			fmt.Fprintf(&text, "%s\t%s\n", feature, strings.Trim(fmt.Sprint(row), "[]"))
		}
	}
	require.NoError(t, os.WriteFile(file, []byte(text.String()), 0o600))
}

// row is one feature's weights, with the sum of the squares of each one's gradients, and their mean over the later epochs.
type row struct{ values, squares, mean []float64 }

const (
	epochs, averaged = 40, 25
	rate, damping    = 0.2, 5
	// hidden is the share of features that each step leaves out, and rarest how often one must occur to get a weight.
	hidden, rarest = 0.25, 5
)

// train is logistic regression by AdaGrad. Each step hides some features, so that no answer rests on a single word.
func train(examples []Example, answers int) map[string]*row {
	seen, weights := map[string]float64{}, map[string]*row{}
	for _, e := range examples {
		for _, feature := range e.Features {
			seen[feature] += e.Weight
			if seen[feature] >= rarest && weights[feature] == nil {
				weights[feature] = &row{make([]float64, answers), slices.Repeat([]float64{damping}, answers), make([]float64, answers)}
			}
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for epoch := range epochs {
		for _, n := range random.Perm(len(examples)) {
			var shown []*row
			for _, feature := range examples[n].Features {
				if r := weights[feature]; r != nil && random.Float64() >= hidden {
					shown = append(shown, r)
				}
			}
			learn(examples[n], shown, answers)
		}
		// The last epoch's weights alone would depend on its order, and move the scores by a point or two.
		for _, r := range weights {
			for answer := 0; answer < answers && epoch >= epochs-averaged; answer++ {
				r.mean[answer] += r.values[answer] / averaged
			}
		}
	}
	return weights
}

// learn moves the weights of the features that are shown towards an example's answers.
func learn(e Example, shown []*row, answers int) {
	sums := make([]float64, max(answers, 2))
	for _, r := range shown {
		for answer, value := range r.values {
			sums[answer] += value / (1 - hidden)
		}
	}
	for answer, slope := range gradient(sums, e.Answers)[:answers] {
		slope *= e.Weight
		for _, r := range shown {
			r.squares[answer] += slope * slope
			r.values[answer] -= rate * slope / math.Sqrt(r.squares[answer])
		}
	}
}

// gradient is that of the log loss, by each answer's sum. Several accepted answers share the credit equally.
func gradient(sums []float64, accepted []int) []float64 {
	slopes, total, highest := make([]float64, len(sums)), 0.0, slices.Max(sums)
	for answer, sum := range sums {
		slopes[answer] = math.Exp(sum - highest)
		total += slopes[answer]
	}
	for answer := range slopes {
		slopes[answer] /= total
	}
	for _, answer := range accepted {
		slopes[answer] -= 1 / float64(len(accepted))
	}
	return slopes
}
