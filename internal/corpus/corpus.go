// Package corpus holds labelled requests, and trains the compiler's scorers on them. Only tests import it.
// docs/accuracy.md describes the labels.
package corpus

import (
	"embed"
	"encoding/json"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/taskgraph"
)

//go:embed train sets frozen
var files embed.FS

// Case is one request with the graph that it should compile to.
type Case struct {
	ID, Style, Prompt   string
	Tasks               []Task
	Before, Independent [][2]int
	Notes               []string
	// Pasted holds the first and last line of each piece of material, counted from 0.
	Pasted [][2]int

	// FanOut is set if the request is to be done for each of several items.
	FanOut bool `json:"fan_out"`

	// The rest is labelled only in the style "real".
	Edits          bool
	MinTasks       int `json:"min_tasks"`
	MaxTasks       int `json:"max_tasks"`
	Asks, Commands []string
}

// Task is a few words from one task's clause, and its accepted types.
type Task struct {
	Anchor string
	Types  []taskgraph.Type
}

// Training returns the requests that the scorers learn from.
func Training(t testing.TB) []Case { return load(t, "train/*.jsonl") }

// Sets returns more requests for the scorer of fan-outs, which have no other label.
func Sets(t testing.TB) []Case { return load(t, "sets/*.jsonl") }

// Frozen returns a set that nothing is ever trained or tuned on: en, ko or everyday.
func Frozen(t testing.TB, name string) []Case { return load(t, "frozen/"+name+".jsonl") }

func load(t testing.TB, pattern string) []Case {
	names, err := fs.Glob(files, pattern)
	require.NoError(t, err)
	var cases []Case
	for _, name := range names {
		data, err := files.ReadFile(name)
		require.NoError(t, err)
		for line := range strings.Lines(string(data)) {
			var c Case
			require.NoError(t, json.Unmarshal([]byte(line), &c), name)
			cases = append(cases, c)
		}
	}
	require.NotEmpty(t, cases, pattern)
	return cases
}

// Weight is how much a case counts in training. People type far more of the style "real" than the corpus holds,
// and the manual's examples have to hold.
func (c *Case) Weight() float64 {
	return max(1, map[string]float64{"real": 1.5, "manual": 12}[c.Style])
}

// Homes returns, for each labelled task, which of the texts holds its anchor, or -1 if not exactly one does.
func (c *Case) Homes(texts []string) []int {
	homes := make([]int, len(c.Tasks))
	for n, task := range c.Tasks {
		holders := 0
		for i, text := range texts {
			if Holds(text, task.Anchor) {
				homes[n], holders = i, holders+1
			}
		}
		if holders != 1 {
			homes[n] = -1
		}
	}
	return homes
}

// Holds reports whether some words are in a text, whatever their case and spacing.
func Holds(text, words string) bool {
	fold := func(s string) string { return strings.Join(strings.Fields(strings.ToLower(s)), " ") }
	return strings.Contains(fold(text), fold(words))
}

// Reachability returns which of n nodes lead to which, through any number of edges.
func Reachability(n int, edges [][2]int) [][]bool {
	reaches := make([][]bool, n)
	for i := range reaches {
		reaches[i] = make([]bool, n)
	}
	for _, e := range edges {
		reaches[e[0]][e[1]] = true
	}
	for via := range n {
		for a := range n {
			for b := range n {
				reaches[a][b] = reaches[a][b] || reaches[a][via] && reaches[via][b]
			}
		}
	}
	return reaches
}
