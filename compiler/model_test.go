package compiler

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/taskgraph"
)

var retrain = flag.Bool("retrain", false, "write weights/ from the corpus")

// example holds the answers that its labels accept.
type example struct {
	features []string
	answers  []int
}

// recorder is an adviser that takes down what it is asked. It keeps every pair apart, so that it is asked about all.
type recorder struct {
	labels       labelled
	order, types []example
}

func (r *recorder) labelOf(s *step) int {
	return slices.IndexFunc(r.labels.Tasks, func(task labelledTask) bool { return strings.Contains(folded(s.text), folded(task.Anchor)) })
}

func (e *example) add(feature string) { e.features = append(e.features, feature) }

func (r *recorder) apart(o *ordering, i, j int) bool {
	var e example
	switch a, b := r.labelOf(o.steps[i]), r.labelOf(o.steps[j]); {
	case a < 0 || b < 0:
		return true
	case reachability(len(r.labels.Tasks), r.labels.Before)[a][b]:
		e.answers = []int{1}
	case slices.Contains(r.labels.Independent, [2]int{a, b}) || slices.Contains(r.labels.Independent, [2]int{b, a}):
		e.answers = []int{0}
	default:
		return true
	}
	o.features(i, j, e.add)
	slices.Sort(e.features)
	r.order = append(r.order, e)
	return true
}

func (r *recorder) likeliest(steps []*step, i int) taskgraph.Type {
	if label := r.labelOf(steps[i]); label >= 0 {
		var e example
		for _, kind := range r.labels.Tasks[label].Types {
			e.answers = append(e.answers, slices.Index(taskgraph.Types(), kind))
		}
		typeFeatures(steps, i, e.add)
		r.types = append(r.types, e)
	}
	return steps[i].Type
}

// fit is logistic regression by gradient descent. shrink pulls a feature's weights towards zero.
func fit(examples []example, answers, rarest int, shrink func(feature string) float64) weights {
	const rounds, rate = 150, 0.4
	counts := map[string]int{}
	for _, e := range examples {
		for _, feature := range e.features {
			counts[feature]++
		}
	}
	maps.DeleteFunc(counts, func(_ string, count int) bool { return count < rarest })
	names := slices.Sorted(maps.Keys(counts))
	rows := make([][]int, len(examples))
	for n, e := range examples {
		for _, feature := range e.features {
			if f, kept := slices.BinarySearch(names, feature); kept {
				rows[n] = append(rows[n], f*answers)
			}
		}
	}
	values, squares := make([]float64, len(names)*answers), make([]float64, len(names)*answers)
	for range rounds {
		gradient := make([]float64, len(values))
		for n, row := range rows {
			for answer, miss := range missesOf(values, row, answers, examples[n].answers) {
				for _, f := range row {
					gradient[f+answer] += miss
				}
			}
		}
		for v := range values {
			step := gradient[v] + shrink(names[v/answers])*values[v]
			squares[v] += step * step
			values[v] -= rate * step / math.Sqrt(squares[v]+1)
		}
	}
	fitted := weights{}
	for v, value := range values {
		fitted[names[v/answers]] = append(fitted[names[v/answers]], 10*int(math.Round(100*value)))
	}
	return fitted
}

// missesOf returns how far each answer's probability is from what the labels accept.
func missesOf(values []float64, row []int, answers int, accepted []int) []float64 {
	odds, misses := make([]float64, answers), make([]float64, answers)
	var all, right float64
	for answer := range odds {
		for _, f := range row {
			odds[answer] += values[f+answer]
		}
		odds[answer] = math.Exp(odds[answer])
		all += odds[answer]
	}
	for _, answer := range accepted {
		right += odds[answer]
	}
	for answer := range odds {
		misses[answer] = odds[answer] / all
		if slices.Contains(accepted, answer) {
			misses[answer] -= odds[answer] / right
		}
	}
	return misses
}

func train(t *testing.T) model {
	var r recorder
	for _, set := range corpusSets() {
		for _, r.labels = range loadCorpus(t, set) {
			_, err := compileWith(&r, r.labels.Prompt, nil)
			require.NoError(t, err)
		}
	}
	return model{
		types: fit(r.types, len(taskgraph.Types()), 2, func(string) float64 { return 0.5 }),
		// Single words are the rarest evidence of order, so they are shrunk hardest.
		order: fit(r.order, 2, 6, func(feature string) float64 {
			if strings.Contains(feature, " word ") || strings.Contains(feature, " verb ") {
				return 12
			}
			return 4
		}),
	}
}

func TestWeights(t *testing.T) {
	trained := train(t)
	for file, fitted := range map[string]weights{"weights/apart.txt": trained.order, "weights/types.txt": trained.types} {
		if *retrain {
			var text strings.Builder
			text.WriteString("# Written by: go test ./compiler -run TestWeights -retrain\n")
			for _, feature := range slices.Sorted(maps.Keys(fitted)) {
				fmt.Fprintf(&text, "%s\t%s\n", feature, strings.Trim(fmt.Sprint(fitted[feature]), "[]"))
			}
			require.NoError(t, os.WriteFile(file, []byte(text.String()), 0o644))
		}
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		stored := parseWeights(string(text))
		require.Zero(t, len(fitted)-len(stored), "%s is stale; run this test with -retrain", file)
		for feature, row := range fitted {
			// Processors round differently.
			require.InDeltaSlice(t, row, stored[feature], 20, "%s is stale at %q; run this test with -retrain", file, feature)
		}
	}
}
