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
	text := planOf("- Create: ´a.go´", "- Create: ´b.go´", "- Modify: ´b.go´", "", "- Create: ´d.go´", "- Create: ´e.go´")
	assert.Equal(t, []string{"3<1?", "3<2", "4<3?", "5<4?", "6<4?"}, edgesOf(t, text))
	_, g := mustLoad(t, text)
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

// planOf numbers tasks, each of which opens with its list of files.
func planOf(tasks ...string) string {
	var text strings.Builder
	for n, task := range tasks {
		fmt.Fprintf(&text, "### Task %d: Add it\n**Files:**\n%s\n\n", n+1, task)
	}
	return text.String()
}

func TestOnlyWhatIsConsumedIsSure(t *testing.T) {
	a, b, c := "- Modify: ´a/a.py´", "- Modify: ´b/b.py´", "- Modify: ´c/c.py´"
	for last, want := range map[string][]string{
		"- Consumes: the routes of Tasks 1-3":          {"4<1", "4<2", "4<3"},
		"- Consumes:\n  - the route (Task 2)\n\nDo it": {"4<2"},
		"- Consumes: everything from Task 2":           {"4<2"},
		"Call the helper added in Task 3.":             {"4<3"},
		"- Consumes: nothing from Task 2":              nil,
		"Keep to the style of Task 2.":                 nil,
	} {
		sure := slices.DeleteFunc(edgesOf(t, planOf(a, b, c, "- Modify: ´d/d.py´\n\n"+last)), func(e string) bool { return strings.HasSuffix(e, "?") })
		assert.ElementsMatch(t, want, sure, last)
	}
}

func TestFilesThatAreNotWrittenOrOnlyLookAlikeJoinNothing(t *testing.T) {
	assert.Empty(t, edgesOf(t, planOf("- Modify: ´a.ts´\n- 참고: ´types.ts´", "- Modify: ´b.ts´\n- 참고: ´types.ts´")))
	assert.Empty(t, edgesOf(t, planOf("- Modify: ´app/item/[id]/page.tsx´", "- Modify: ´app/shop/[[...id]]/page.tsx´")))
}

func TestATaskWaitsForItsProjectAndItsPackages(t *testing.T) {
	assert.Equal(t, []string{"2<1"}, edgesOf(t, planOf("- Create: ´web/package.json´", "- Create: ´web/src/a.ts´")))
	assert.NotContains(t, edgesOf(t, planOf("- Create: ´web/package.json´", "- Create: ´api/a.py´")), "2<1")

	installs := "- Modify: ´package.json´\n- Create: ´src/a.ts´\n\nRun ´npm install zod@3´."
	_, g := mustLoad(t, planOf(installs, "- Create: ´src/b.ts´\n\n´´´ts\nimport { z } from 'zod'\n´´´"))
	assert.Equal(t, []string{"1"}, g.Tasks[1].Guessed)
	assert.Contains(t, g.Tasks[1].Why["1"], "it imports zod, which 1 installs")
}

func TestALikelyEdgeIsKeptThoughItLengthensThePlan(t *testing.T) {
	const first = "- Create: ´src/store.py´\n- Create: ´src/cache.py´\n- Create: ´src/keys.py´\n- Create: ´src/rows.py´\n\n"
	const names = "´open_store´, ´close_store´, ´read_row´ and ´write_row´"
	assert.Equal(t, []string{"2<1?"}, edgesOf(t, planOf(first+"Write "+names, "- Create: ´src/api.py´\n\nServe the store with "+names)))
	assert.Empty(t, edgesOf(t, planOf(first+"Write "+names, "- Modify: ´web/menu.css´\n\nMake it blue")))
}

func TestADoubtfulEdgeIsKeptOnlyIfItIsFree(t *testing.T) {
	a, b := "- Create: ´src/a.py´", "- Create: ´src/b.py´"
	assert.Empty(t, edgesOf(t, planOf(a, b)))
	assert.Equal(t, []string{"2<1?", "3<1"}, edgesOf(t, planOf(a, b, "- Modify: ´src/a.py´")))
}

func TestTheSameEditInManyFilesStaysWide(t *testing.T) {
	var text strings.Builder
	for n := range 40 {
		fmt.Fprintf(&text, "### Task %d: Add JSDoc to file%[1]d.ts\n**Files:**\n- Modify: ´src/file%[1]d.ts´\n\n", n+1)
	}
	assert.Empty(t, edgesOf(t, text.String()))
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
