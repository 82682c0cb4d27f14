package compiler

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/internal/corpus"
	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

var misses = flag.String("misses", "", "list the training requests' misses of these figures, such as split,order")

// report receives one claim of the labels, as docs/accuracy.md defines them.
type report func(figure string, holds bool, what string)

func textsOf(g *taskgraph.Graph) (texts []string) {
	for _, task := range g.Tasks {
		texts = append(texts, task.Text)
	}
	return texts
}

func anyHolds(texts []string, words string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return corpus.Holds(text, words) })
}

func judgeGraph(c corpus.Case, g *taskgraph.Graph, report report) {
	texts := textsOf(g)
	homes, isSplit := c.Homes(texts), len(g.Tasks) == len(c.Tasks)
	for n, label := range c.Tasks {
		isAlone := homes[n] >= 0 && slices.Index(homes, homes[n]) == n && !slices.Contains(homes[n+1:], homes[n])
		isSplit = isSplit && isAlone
		got := g.Tasks[max(0, homes[n])]
		report("type", isAlone && slices.Contains(label.Types, got.Type), fmt.Sprintf("%q is %s, want %v", got.Text, got.Type, label.Types))
	}
	report("split", isSplit, fmt.Sprintf("got %q, want %v", texts, c.Tasks))

	var edges [][2]int
	for i, task := range g.Tasks {
		deps := task.DependsOn
		if task.ForEach != nil && task.ForEach.Lines != "" { // an edge too
			deps = append(slices.Clip(deps), task.ForEach.Lines)
		}
		for _, dep := range deps {
			edges = append(edges, [2]int{slices.IndexFunc(g.Tasks, func(t taskgraph.Task) bool { return t.ID == dep }), i})
		}
	}
	path, ordered := corpus.Reachability(len(g.Tasks), edges), corpus.Reachability(len(c.Tasks), c.Before)
	for a, x := range homes {
		for b, y := range homes {
			isFound, what := x >= 0 && y >= 0, fmt.Sprintf("%q, %q in %q", c.Tasks[a].Anchor, c.Tasks[b].Anchor, c.Prompt)
			if ordered[a][b] {
				report("order", isFound && (x == y || path[x][y]), what)
			}
			if slices.Contains(c.Independent, [2]int{a, b}) {
				report("parallel", isFound && x != y && !path[x][y] && !path[y][x], what)
			}
		}
	}
}

func judgeHarm(c corpus.Case, g *taskgraph.Graph, report report) {
	mayEdit := func(t taskgraph.Task) bool { return t.Run == "" && t.AccessOrDefault() == taskgraph.EditAccess }
	isLost := func(ask string) bool { return !anyHolds(textsOf(g), ask) && anyHolds(g.Notes, ask) }
	isUnasked := func(t taskgraph.Task) bool {
		isNamed := splitter.Scan(t.Text).Has("command." + strings.TrimPrefix(t.Run, "make "))
		return t.Run != "" && !slices.Contains(c.Commands, t.Run) && !isNamed
	}
	isHarmless := true
	for figure, holds := range map[string]bool{
		"can edit":         !c.Edits || slices.ContainsFunc(g.Tasks, mayEdit),
		"no ask lost":      !slices.ContainsFunc(c.Asks, isLost),
		"only asked run":   !slices.ContainsFunc(g.Tasks, isUnasked),
		"sensible in size": c.MinTasks <= len(g.Tasks) && len(g.Tasks) <= c.MaxTasks,
	} {
		isHarmless = isHarmless && holds
		report(figure, holds, fmt.Sprintf("%s: %q", sketch(g), textsOf(g)))
	}
	report("harmless", isHarmless, "")
}

// score returns the share of each figure's claims that hold.
func score(t *testing.T, cases []corpus.Case, listed string) map[string]float64 {
	held, total := map[string]float64{}, map[string]float64{}
	for _, c := range cases {
		judge, commands := judgeGraph, Commands(nil)
		if c.Style == "real" {
			judge, commands = judgeHarm, Commands{"test": "make test", "lint": "make lint", "build": "make build"}
		}
		result, err := Request(c.Prompt, commands)
		require.NoError(t, err, c.ID)
		require.Empty(t, taskgraph.DAGValidator{}.Validate(result.Graph), c.ID)
		judge(c, result.Graph, func(figure string, holds bool, what string) {
			total[figure]++
			if holds {
				held[figure]++
			} else if strings.Contains(listed, figure) {
				fmt.Printf("%s %s: %s\n", c.ID, figure, what)
			}
		})
	}
	for figure := range total {
		held[figure] /= total[figure]
	}
	t.Logf("%d requests: %.3v", len(cases), held)
	return held
}

// The frozen requests are scored and never listed, so that nothing gets tuned on them.
func TestFrozenFloors(t *testing.T) {
	for name, floors := range map[string]map[string]float64{
		"en":       {"split": 0.75, "type": 0.78, "order": 0.98, "parallel": 0.55},
		"ko":       {"split": 0.65, "type": 0.75, "order": 0.98, "parallel": 0.45},
		"everyday": {"harmless": 0.92, "can edit": 0.99, "no ask lost": 1, "only asked run": 1},
	} {
		t.Run(name, func(t *testing.T) {
			scores := score(t, corpus.Frozen(t, name), "")
			for figure, floor := range floors {
				assert.GreaterOrEqual(t, scores[figure], floor, figure)
			}
		})
	}
}

func TestTrainingRequests(t *testing.T) {
	cases := corpus.Training(t)
	score(t, cases, *misses)
	for _, c := range cases {
		requireNoWordLost(t, graphOf(t, c.Prompt))
	}
}
