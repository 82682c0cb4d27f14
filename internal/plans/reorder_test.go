package plans

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func reorderingOf(t *testing.T, text string) *Reordering {
	o, _ := mustLoad(t, text)
	r, err := o.Reordering()
	require.NoError(t, err)
	return r
}

func TestReordering(t *testing.T) {
	none := Needs{"1": nil, "2": nil, "3": nil, "4": nil}
	steps := func(a, b, c, d string) string {
		return "## Step 1: " + a + "\n## Step 2: " + b + "\n## Step 3: " + c + "\n## Step 4: " + d + "\n"
	}
	for name, c := range map[string]struct {
		text     string
		proposed Needs
		want     string
	}{
		"guesses give way":             {steps("Add a", "Add b", "Add c", "Add d"), Needs{"1": nil, "2": nil, "3": {"1": "uses it"}, "4": nil}, "1 2 3<1 4"},
		"an omitted task keeps place":  {steps("Add a", "Add b", "Add c", "Add d"), Needs{"1": nil, "2": nil, "4": nil}, "1 2 3<2,1 4<3"},
		"so does one for a person":     {steps("Add a", "Add b", "Manually verify it", "Add d"), none, "1 2 3<2,1:manual 4<3"},
		"and a gated one":              {steps("Add a", "Add b", "Add c", "Deploy to production"), none, "1 2 3 4<3,2,1:gate"},
		"a stated edge holds":          {steps("Add a", "Add b", "Add c\nDepends on: Step 2", "Add d"), none, "1 2 3<2 4"},
		"one file is never shared":     {"- [ ] 1.1 Add a to x.go\n- [ ] 1.2 Add b\n- [ ] 1.3 Add c to x.go\n", Needs{"1.1": nil, "1.2": nil, "1.3": nil}, "1.1 1.2 1.3<1.1"},
		"phases hold for all in them":  {"## Phase 1\n- [ ] Fix the bug\n- [ ] Refactor the code\n## Phase 2\n- [ ] Improve the error\n- [ ] Clean up the code\n", none, "1 2 3<2,1 4<1,2"},
		"a check follows every change": {"- [ ] Fix the bug\n- [ ] Refactor the code\n- [ ] Run the tests\n", Needs{"1": nil, "2": nil, "3": nil}, "1 2 3<2,1"},
	} {
		t.Run(name, func(t *testing.T) {
			r := reorderingOf(t, c.text)
			accepted, err := r.Accept(c.proposed)
			require.NoError(t, err)
			assert.Equal(t, c.want, sketch(r.Apply(accepted)))
		})
	}

	r := reorderingOf(t, steps("Add a", "Add b", "Add c", "Add d"))
	for want, proposed := range map[string]Needs{
		"no open task before it": {"1": {"2": "why"}}, `"9" is no open task`: {"9": nil}, "no reason": {"2": {"1": " "}}, "names no task": nil,
	} {
		_, err := r.Accept(proposed)
		assert.ErrorContains(t, err, want)
	}

	// In an edited file the edges follow the titles, and a new task keeps its place.
	accepted, err := r.Accept(Needs{"1": nil, "2": nil, "3": {"1": "uses it"}, "4": nil})
	require.NoError(t, err)
	assert.Equal(t, "1 2<1 3<1 4<2", sketch(reorderingOf(t, steps("Add z", "Add a", "Add b", "Add c")).Apply(accepted)))
}
