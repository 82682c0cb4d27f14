package plans

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// edgesOf gives each edge as "later<earlier", with a question mark if it is a guess.
func edgesOf(t *testing.T, text string) (edges []string) {
	_, g := mustLoad(t, text)
	for _, task := range g.Tasks {
		for _, on := range task.DependsOn {
			assert.NotEmpty(t, task.Why[on])
			edge := task.ID + "<" + on
			if slices.Contains(task.Guessed, on) {
				edge += "?"
			}
			edges = append(edges, edge)
		}
	}
	return edges
}

func TestEdgesAreInferred(t *testing.T) {
	const first = "- Create: ´src/parse.py´\n- Modify: ´src/old.py´\n\n- Produces: ´TokenKind´\n\n´´´python\ndef read_line(text):\n´´´\n"
	const own = "- Create: ´src/use.py´\n\n"
	for second, want := range map[string][]string{
		own + "Follow ´docs/spec.md´ and ´src/old.py´.":                      nil,
		own + "´´´python\nfrom src.old import text\n# unlike read_line\n´´´": nil,
		own + "´´´python\ndef read_line(text):\n´´´":                         nil,
		"- Modify: ´src/old.py:10-20´":                                       {"2<1"},
		own + "Call what is in ´parse.py´.":                                  {"2<1"},
		own + "´´´python\nfrom .parse import scan\n´´´":                      {"2<1"},
		own + "´´´python\nread_line(x)\n´´´":                                 {"2<1"},
		own + "- Consumes: ´TokenKind´":                                      {"2<1"},
		own + "- Consumes: the format from Task 1":                           {"2<1"},
		own + "- Consumes: all earlier work":                                 {"2<1"},
	} {
		text := "### Task 1: Add a parser\n**Files:**\n" + first + "\n### Task 2: Add another parser\n**Files:**\n" + second + "\n"
		assert.Equal(t, want, edgesOf(t, text), second)
	}
}

func TestATaskThatDeclaresNothingKeepsItsPlace(t *testing.T) {
	var text strings.Builder
	for n, body := range []string{"- Create: ´a.go´", "- Create: ´b.go´\n\nRun ´go get example.com/x´", "- Create: ´c.go´", "", "- Create: ´d.go´", "- Create: ´e.go´"} {
		fmt.Fprintf(&text, "### Task %d: Add it\n**Files:**\n%s\n\n", n+1, body)
	}
	assert.Equal(t, []string{"3<2", "4<2", "4<1?", "4<3?", "5<2", "5<4?", "6<2", "6<4?"}, edgesOf(t, text.String()))
	_, g := mustLoad(t, text.String())
	assert.False(t, g.Tasks[0].MayWait)
	assert.True(t, g.Tasks[1].MayWait)
}

func TestOnlyAChangedFileJoinsItems(t *testing.T) {
	var jsdoc strings.Builder
	for n := range 40 {
		fmt.Fprintf(&jsdoc, "- [ ] Add JSDoc to src/file%d.ts\n", n)
	}
	for text, want := range map[string][]string{
		jsdoc.String(): nil,
		"- [ ] Create a.txt from spec.txt\n- [ ] Create b.txt from spec.txt\n":                   nil,
		"- [ ] Create a.txt\n- [ ] Create b.txt from a.txt\n":                                    {"2<1"},
		"- [ ] Add parse to src/a.ts\n- [ ] Test it in src/a.test.ts\n":                          {"2<1"},
		"- [ ] T1 [P] Create a.txt from spec.txt\n- [ ] T2 [P] Create b.txt based on spec.txt\n": nil,
		"- [ ] T1 [P] Create a.txt from spec.txt\n- [ ] T2 [P] Shorten spec.txt\n":               {"T2<T1"},
		"- [ ] T1 [P] Remove x from a.go\n- [ ] T2 [P] Extract y from a.go into b.go\n":          {"T2<T1"},
	} {
		assert.Equal(t, want, edgesOf(t, text), text)
	}
}

func TestASketchWaitsForAllAboveIt(t *testing.T) {
	const first = "### Task 1: Add it\n**Files:**\n- Create: ´a.go´\n\n### Task 2: Add them\n**Files:**\n- Create: ´b.go´\n- Create: ´c.go´\n- Create: ´d.go´\n\n"
	const last = "### Task 3: Add more\n**Files:**\n- Create: ´e.go´\n"
	assert.Equal(t, []string{"2<1?"}, edgesOf(t, first+last))
	assert.Empty(t, edgesOf(t, first+"´´´go\n"+strings.Repeat("x++\n", 30)+"´´´\n\n"+last))
}

func TestATaskInABrokenFenceIsRefused(t *testing.T) {
	outline, err := Read(Source{Name: "plan.md", Text: "```\ntree\n```---\n### Task 1: Add it\n```\n\n### Task 2: Add it\n**Files:**\n- Create: `a.go`\n"})
	require.NoError(t, err)
	_, _, err = outline.Graph(nil)
	assert.ErrorContains(t, err, "plan.md:4: task 1 is inside a code fence")
}

func TestNumberedStepsStayInTheirTask(t *testing.T) {
	outline, g := mustLoad(t, "## Task 1: Add it\n**Files:** ´a.go´\n- [ ] **1.1** Write it\n- [ ] **1.2** Test it\n\n## Task 2: Add more\n**Files:** ´b.go´\n- [ ] **2.1** Write it\n")
	assert.Equal(t, Superpowers, outline.Format)
	assert.Len(t, g.Tasks, 2)
}
