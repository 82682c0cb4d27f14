package compiler

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/taskgraph"
)

var misses = flag.String("misses", "", "list the misses of these figures, such as split,order")

type labelled struct {
	ID, Prompt          string
	Tasks               []labelledTask
	Before, Independent [][2]int
	Notes               []string
}

type labelledTask struct {
	Anchor string
	Types  []taskgraph.Type
}

func corpusSets() []string {
	const batches = 21
	var names []string
	for _, language := range []string{"en", "ko"} {
		names = append(names, language)
		for n := range batches {
			names = append(names, fmt.Sprint(language, "-fresh", n+1))
		}
	}
	return names
}

type tally map[string][2]int

func (t tally) score(figure string) float64 { return float64(t[figure][0]) / float64(t[figure][1]) }

var figures = []string{"split", "type", "order", "parallel", "kept"}

func (t tally) String() string {
	var text string
	for _, figure := range figures {
		text += fmt.Sprintf("%s %.3f  ", figure, t.score(figure))
	}
	return text
}

func loadCorpus(t testing.TB, name string) []labelled {
	data, err := os.ReadFile("testdata/corpus/" + name + ".jsonl")
	require.NoError(t, err)
	var cases []labelled
	for line := range strings.Lines(string(data)) {
		var c labelled
		require.NoError(t, json.Unmarshal([]byte(line), &c))
		cases = append(cases, c)
	}
	return cases
}

// reachability returns which of n nodes lead to which, through any number of edges.
func reachability(n int, edges [][2]int) [][]bool {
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

func folded(text string) string { return strings.Join(strings.Fields(strings.ToLower(text)), " ") }

// judge reports each claim of the labels, as docs/accuracy.md defines them.
func (c labelled) judge(g *taskgraph.Graph, report func(figure string, held bool, what string)) {
	var texts []string
	var edges [][2]int
	for i, task := range g.Tasks {
		texts = append(texts, folded(task.Text))
		for _, dep := range task.DependsOn {
			edges = append(edges, [2]int{slices.IndexFunc(g.Tasks, func(t taskgraph.Task) bool { return t.ID == dep }), i})
		}
	}
	path := reachability(len(g.Tasks), edges)
	homes, residents := make([]int, len(c.Tasks)), map[int]int{}
	for n, label := range c.Tasks {
		holds := func(text string) bool { return strings.Contains(text, folded(label.Anchor)) }
		homes[n] = slices.IndexFunc(texts, holds)
		if homes[n] >= 0 && slices.ContainsFunc(texts[homes[n]+1:], holds) {
			homes[n] = -1
		}
		residents[homes[n]]++
	}
	split := len(g.Tasks) == len(c.Tasks)
	words := slices.Clone(c.Notes)
	for n, label := range c.Tasks {
		words = append(words, label.Anchor)
		if homes[n] < 0 || residents[homes[n]] > 1 {
			split = false
			report("type", false, "")
		} else {
			got := g.Tasks[homes[n]]
			report("type", slices.Contains(label.Types, got.Type), fmt.Sprintf("%q is %s, want %v", got.Text, got.Type, label.Types))
		}
	}
	report("split", split, fmt.Sprintf("got %q, notes %.60q, want %q", texts, g.Notes, words[len(c.Notes):]))
	ordered := reachability(len(c.Tasks), c.Before)
	for a, x := range homes {
		for b, y := range homes {
			found, what := x >= 0 && y >= 0, ""
			if found {
				what = fmt.Sprintf("%s %q | %s %q %v", g.Tasks[x].Type, texts[x], g.Tasks[y].Type, texts[y], g.Tasks[max(x, y)].Why)
			}
			if ordered[a][b] {
				report("order", found && (x == y || path[x][y]), what)
			}
			if slices.Contains(c.Independent, [2]int{a, b}) {
				report("parallel", found && x != y && !path[x][y] && !path[y][x], what)
			}
		}
	}
	for _, note := range g.Notes {
		texts = append(texts, folded(note))
	}
	for _, w := range words {
		report("kept", slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, folded(w)) }), w)
	}
}

// corpusFloors holds what the compiler scores on all the sets together, in the order of figures.
var corpusFloors = map[string][]float64{"en": {0.925, 0.94, 0.99, 0.70, 0.999}, "ko": {0.895, 0.94, 0.995, 0.69, 0.999}}

func TestCorpus(t *testing.T) {
	sums := map[string]tally{"en": {}, "ko": {}}
	for _, name := range corpusSets() {
		t.Run(name, func(t *testing.T) {
			total := tally{}
			for _, c := range loadCorpus(t, name) {
				result, err := Request(c.Prompt, nil)
				require.NoError(t, err)
				require.Empty(t, taskgraph.DAGValidator{}.Validate(result.Graph), c.ID)
				requireNoWordLost(t, c.Prompt, result.Graph)
				c.judge(result.Graph, func(figure string, held bool, what string) {
					count := total[figure]
					count[1]++
					if held {
						count[0]++
					} else if what != "" && strings.Contains(*misses, figure) {
						fmt.Printf("%s %s: %s\n", c.ID, figure, what)
					}
					total[figure] = count
				})
			}
			fmt.Printf("%-10s %v\n", name, total)
			for figure, count := range total {
				sum := sums[name[:2]][figure]
				sums[name[:2]][figure] = [2]int{sum[0] + count[0], sum[1] + count[1]}
			}
		})
	}
	for language, floors := range corpusFloors {
		fmt.Printf("%-10s %v\n", "all "+language, sums[language])
		for n, figure := range figures {
			assert.GreaterOrEqual(t, sums[language].score(figure), floors[n], "%s %s", language, figure)
		}
	}
}
