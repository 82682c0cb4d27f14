package taskgraph

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func widthOf(t *testing.T, tasks []Task) (*Plan, Width) {
	t.Helper()
	plan, err := NewPlan(&Graph{Tasks: tasks})
	require.NoError(t, err)
	return plan, plan.Width()
}

func TestWidthCountsEachOpenTaskOnce(t *testing.T) {
	plan, w := widthOf(t, []Task{
		{ID: "done", Type: Modify, Text: "x", Done: true},
		{ID: "a", Type: Modify, Text: "x", Review: "other", DependsOn: []string{"done"}},
		{ID: "b", Type: Modify, Text: "x"},
		{ID: "both", Join: true, DependsOn: []string{"a", "b"}},
		{ID: "c", Type: Modify, Text: "x", Review: "other", DependsOn: []string{"both"}, Guessed: []string{"both"}},
		{ID: "closing", Type: Validate, Run: "true", Closing: true, DependsOn: []string{"c"}},
	})
	assert.Equal(t, []int{3, 2, 1}, []int{w.Tasks, w.Chain, w.ChainWithoutGuesses})
	require.Len(t, w.Guesses, 1)
	assert.Equal(t, "c", plan.Nodes[plan.Nodes[w.Guesses[0].Node].Group.Last].ID)
	assert.Equal(t, []string{"both"}, plan.IDs(w.Guesses[0].Deps))
	assert.Equal(t, 1, w.Guesses[0].Saves)
}

// Each figure equals that of a plan from which the edges have really been removed.
func TestWidthAgreesWithRemovingTheEdges(t *testing.T) {
	random, costly := rand.New(rand.NewPCG(1, 2)), 0
	for range 500 {
		tasks := make([]Task, 1+random.IntN(14))
		for i := range tasks {
			tasks[i] = Task{ID: strconv.Itoa(i), Type: Execute, Run: "true", Done: random.IntN(6) == 0}
			for _, dep := range random.Perm(i)[:min(i, random.IntN(4))] {
				tasks[i].DependsOn = append(tasks[i].DependsOn, strconv.Itoa(dep))
			}
			tasks[i].Guessed = tasks[i].DependsOn[:random.IntN(len(tasks[i].DependsOn)+1)]
		}
		random.Shuffle(len(tasks), func(a, b int) { tasks[a], tasks[b] = tasks[b], tasks[a] })
		chainWithout := func(start, end int) int {
			fewer := slices.Clone(tasks)
			for i := start; i < end; i++ {
				fewer[i].DependsOn, fewer[i].Guessed = fewer[i].DependsOn[len(fewer[i].Guessed):], nil
			}
			plan, _ := widthOf(t, fewer)
			return len(plan.CriticalPath())
		}
		_, w := widthOf(t, tasks)
		require.Equal(t, chainWithout(0, 0), w.Chain)
		require.Equal(t, chainWithout(0, len(tasks)), w.ChainWithoutGuesses)
		saves := make([]int, len(tasks))
		for _, guess := range w.Guesses {
			saves[guess.Node] = guess.Saves
			costly++
		}
		for i := range tasks {
			require.Equal(t, w.Chain-chainWithout(i, i+1), saves[i], "task %d of %+v", i, tasks)
		}
	}
	assert.Greater(t, costly, 100)
}

func TestALongChainIsBestCutInTheMiddle(t *testing.T) {
	tasks := make([]Task, 100_000)
	for i := range tasks {
		tasks[i] = Task{ID: strconv.Itoa(i), Type: Execute, Run: "true"}
		if i > 0 {
			tasks[i].DependsOn, tasks[i].Guessed = []string{tasks[i-1].ID}, []string{tasks[i-1].ID}
		}
	}
	_, w := widthOf(t, tasks)
	assert.Equal(t, Guess{Node: 50_000, Deps: []int{49_999}, Saves: 50_000}, w.Guesses[0])
}
