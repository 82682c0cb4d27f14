package plans

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/internal/corpus"
	"github.com/detoks/detoks/scorer"
)

var plansFolder = flag.String("plans", "", "the folder that has each plan of testdata/needed.jsonl as REPO/COMMIT/PATH")

// labelledPlan is a public plan with the edges that its commits needed. Needs holds pairs of places in Lines, where its tasks start.
type labelledPlan struct {
	Repo, Commit, Path string
	Lines              []int
	Needs              [][2]int
}

func labelledPlans(t *testing.T) (plans []labelledPlan) {
	index, err := os.ReadFile("testdata/needed.jsonl")
	require.NoError(t, err)
	for line := range strings.Lines(string(index)) {
		var p labelledPlan
		require.NoError(t, json.Unmarshal([]byte(line), &p))
		plans = append(plans, p)
	}
	return plans
}

func (p labelledPlan) examples(t *testing.T) (examples []corpus.Example) {
	text, err := os.ReadFile(filepath.Join(*plansFolder, p.Repo, p.Commit, p.Path))
	require.NoError(t, err)
	outline, err := Read(Source{Name: p.Path, Text: string(text)})
	require.NoError(t, err)
	eachPair(outline.items, func(e edge, describe func(*scorer.Features)) {
		pair := [2]int{slices.Index(p.Lines, outline.items[e.earlier].line), slices.Index(p.Lines, outline.items[e.later].line)}
		if !e.isSure && min(pair[0], pair[1]) >= 0 {
			examples = append(examples, corpus.Example{Features: scorer.Names(describe), Answers: corpus.YesIf(slices.Contains(p.Needs, pair)), Weight: 1})
		}
	})
	return examples
}

func TestRetrainNeeded(t *testing.T) {
	corpus.Retrain(t, "weights/needed.txt", 1, func() (examples []corpus.Example) {
		for _, p := range labelledPlans(t) {
			examples = append(examples, p.examples(t)...)
		}
		return examples
	})
}
