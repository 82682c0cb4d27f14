// Package scorer is the linear model behind every uncertain decision of the
// compiler. A decision is described by named features; each feature has one
// weight for each possible answer, and the answer with the highest sum wins.
//
// Weights are whole hundredths of log odds, so every machine reaches the same sums.
package scorer

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// Model holds the weights of one decision.
type Model struct {
	answers int
	text    string
	// A request needs few weights, and finds them sooner in the text than an index could be built. A long one builds it.
	searches atomic.Int64
	index    func() map[string]string
}

// New returns a model. Each line of the text is a feature, a tab and its weights, and the lines are in the order of their features.
func New(text string, answers int) *Model {
	return &Model{answers: answers, text: text, index: sync.OnceValue(func() map[string]string {
		index := make(map[string]string, strings.Count(text, "\n"))
		for line := range strings.Lines(text) {
			feature, numbers, _ := strings.Cut(line, "\t")
			index[feature] = strings.TrimSuffix(numbers, "\n")
		}
		return index
	})}
}

// weights returns those of a feature as text, which is empty if it has none.
func (m *Model) weights(feature []byte) string {
	const worthAnIndex = 10_000
	if m.searches.Load() > worthAnIndex {
		return m.index()[string(feature)]
	}
	m.searches.Add(1)
	for lines := m.text; lines != ""; {
		start := strings.LastIndexByte(lines[:len(lines)/2], '\n') + 1
		line, after, _ := strings.Cut(lines[start:], "\n")
		switch found, numbers, _ := strings.Cut(line, "\t"); {
		case found == string(feature):
			return numbers
		case found < string(feature):
			lines = after
		default:
			lines = lines[:start]
		}
	}
	return ""
}

// Score returns the sum for each answer, over the features that describe adds.
func (m *Model) Score(describe func(*Features)) []int {
	f := Features{model: m, sums: make([]int, m.answers), name: make([]byte, 0, 64)}
	describe(&f)
	return f.sums
}

// Odds is Score for a model with a single weight for each feature: the log odds of yes.
func (m *Model) Odds(describe func(*Features)) int { return m.Score(describe)[0] }

// Names returns the features that describe adds, for training.
func Names(describe func(*Features)) []string {
	var f Features
	describe(&f)
	return f.names
}

// Features receives the description of one decision.
type Features struct {
	model *Model
	sums  []int
	names []string
	name  []byte
}

// Add names a feature by its parts, such as "verb", "fix".
func (f *Features) Add(parts ...string) {
	f.name = f.name[:0]
	for _, part := range parts {
		f.name = append(append(f.name, part...), ' ')
	}
	name := f.name[:len(f.name)-1]
	if f.model == nil {
		f.names = append(f.names, string(name))
		return
	}
	for answer, numbers := 0, f.model.weights(name); numbers != ""; answer++ {
		var number string
		number, numbers, _ = strings.Cut(numbers, " ")
		weight, _ := strconv.Atoi(number)
		f.sums[answer] += weight
	}
}

// AddIf adds a feature only if it holds.
func (f *Features) AddIf(holds bool, parts ...string) {
	if holds {
		f.Add(parts...)
	}
}

// Size names the order of a count: 0, 1, 2 for two or three, 3 for four to seven, and so on.
func Size(count int) string { return strconv.Itoa(bits.Len(uint(count))) }

// Best returns the answer with the highest sum.
func Best(sums []int) int { return slices.Index(sums, slices.Max(sums)) }
