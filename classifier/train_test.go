package classifier

import (
	"slices"
	"testing"

	"github.com/detoks/detoks/internal/corpus"
	"github.com/detoks/detoks/scorer"
	"github.com/detoks/detoks/splitter"
)

func TestRetrainTypes(t *testing.T) {
	corpus.Retrain(t, "weights.txt", len(types), func() (examples []corpus.Example) {
		for _, c := range corpus.Training(t) {
			clauses := splitter.Split(c.Prompt)
			var texts []string
			for _, clause := range clauses {
				texts = append(texts, clause.Text)
			}
			homes := c.Homes(texts)
			for n, home := range homes {
				isAlone := home >= 0 && slices.Index(homes, home) == n && !slices.Contains(homes[n+1:], home)
				if !isAlone || len(clauses[home].Head.Words) == 0 {
					continue
				}
				e := corpus.Example{Features: scorer.Names(func(f *scorer.Features) { describe(f, &clauses[home]) }), Weight: c.Weight()}
				for _, kind := range c.Tasks[n].Types {
					e.Answers = append(e.Answers, slices.Index(types, kind))
				}
				examples = append(examples, e)
			}
		}
		return examples
	})
}
