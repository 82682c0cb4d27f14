package plans

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/taskgraph"
)

func ticks(text string) string { return strings.ReplaceAll(text, "´", "`") }

func mustLoad(t *testing.T, text string) (*Outline, *taskgraph.Graph) {
	o, g, err := load(t, Source{Text: text})
	require.NoError(t, err)
	return o, g
}

// withoutEdges is sketch for formats whose order is inferred.
func withoutEdges(g *taskgraph.Graph) string {
	g = g.Clone()
	for i := range g.Tasks {
		g.Tasks[i].DependsOn = nil
	}
	return sketch(g)
}

const superpowersBody = "**Files:**\n- Create: ´a/make.mk´\n\n- [ ] **Step 1: Write it**\n\n´´´make\nall:\n\techo a  \n\n### Task 9: no task\n- [ ] no step\n´´´\n\n" +
	"Run: ´make test´\nExpected: PASS\n\n- [ ] **Step 2: Commit**\n\n´´´bash\ngit commit -m a\n´´´"

func TestSuperpowers(t *testing.T) {
	text := ticks("# Plan\n\n> **For Claude:** REQUIRED SUB-SKILL: Use superpowers:executing-plans\n> for this plan.\n\n**Goal:** Speed.\n\n---\n\n" +
		"### Task 0: Add the rule\n\n" + superpowersBody + "\n\n---\n\n### Task 3a: Add the guide\n\n- [x] **Step 1: Write it**\n\n" +
		"´´´markdown\n## Use\n´´´sh\nmake\n´´´\n## More\n´´´\n\n## Limits\n\nNo network.\n\n## Execution handoff\n\nWhich approach?\n")
	o, g := mustLoad(t, text)
	assert.Equal(t, Superpowers, o.Format)
	assert.Equal(t, "0 3a:done", withoutEdges(g))
	first := g.Tasks[0]
	assert.Equal(t, "Add the rule\n"+ticks(superpowersBody), first.Text)
	assert.Equal(t, []string{"plan:10", "make test"}, []string{first.Source, first.Check})
	assert.Equal(t, taskgraph.Fresh, first.Context)
	assert.True(t, strings.HasSuffix(g.Tasks[1].Text, "## More\n```"), g.Tasks[1].Text)
	assert.Equal(t, []string{"# Plan\n\n**Goal:** Speed.", "## Limits\n\nNo network.", commitNote}, g.Notes)
	assert.Empty(t, o.Warnings)
	ticked := Apply(text, o.Rewrite(func(m Mark) string { return m.Done }))
	assert.Equal(t, strings.ReplaceAll(text, "[ ] **Step", "[x] **Step"), ticked)
}

func TestTaskHeadings(t *testing.T) {
	for _, heading := range []string{"# Task %d: ", "## Task %d — ", "### Task %d. ", "#### Task %d) ", "## TASK %d ", "## **Task %d:** ", "## Task %d：", "## Task #%d - ", "##\u00a0Task\u00a0%d:\u00a0"} {
		const body = "Add it\n**Step 1: Write it**\n"
		_, g := mustLoad(t, fmt.Sprintf(heading+body+heading+body, 1, 2))
		assert.Equal(t, "1 2", withoutEdges(g), heading)
		assert.Equal(t, "Add it\n**Step 1: Write it**", g.Tasks[1].Text, heading)
	}
}

func TestWrites(t *testing.T) {
	for text, want := range map[string]string{
		"**Files:**\n- Create: ´a.go´, ´b/c.go´\n- Modify: ´d.go:12-30´ (like ´e.go´)\n- Read: ´f.go´\n- Test: ´a_test.go´\n- Delete: g.go": "a.go b/c.go d.go a_test.go g.go",
		"**File:** ´a.go´ (new)\ntext on ´b.go´\n**File**: ´c.go#L4´":                                                                       "a.go c.go",
		"Files to modify:\n\n- ´a.go´ — call ´b.go´\n  - as in ´c.go´\n- ´d.go´ (reference only)\n\nThen:\n- ´e.go´":                        "a.go",
		"**Files:** none (verification)\n\n- [ ] Step 1: open ´a.go´":                                                                       "",
		"**Files:** none\n\n- Look at ´a.go´":                                                                                               "",
		"´´´yaml\nfiles:\n- a.go\n´´´":                                                                                                      "",
	} {
		lines, _ := scanLines(ticks(text))
		assert.Equal(t, want, strings.Join(writesIn(lines), " "), text)
	}
}

func TestChecks(t *testing.T) {
	run := func(command, expects string) string { return "Run: ´" + command + "´\nExpected: " + expects + "\n\n" }
	const edit = "´´´go\nvar a int\n´´´\n"
	for text, want := range map[string]string{
		run("go test ./a", "FAIL") + edit + run("go test ./...", "PASS"):           "go test ./...",
		run("cd web && npm test", "all green") + run("cargo check", "No errors"):   "(cd web && npm test) && cargo check",
		"Run:\n´´´bash\n# all\nuv run pytest -q\n´´´\nExpected: 3 passed":          "uv run pytest -q",
		"Run: ´make test´ Expected: PASS. If it fails, look at the log.":           "make test",
		"**Verify:** ´npx tsc --noEmit´":                                           "npx tsc --noEmit",
		run("cd /home/me/app && pytest tests/a.py::b", "PASS"):                     "pytest tests/a.py::b",
		run("cd /home/me/app/web && npm test", "PASS"):                             "",
		run("pytest /home/me/a.py", "PASS"):                                        "",
		run("make test", "PASS") + edit:                                            "",
		run("make test", "PASS") + "**Step 4: Delete the tests**\n":                "",
		run("make test", "PASS") + run("make test", "FAIL"):                        "",
		run("pytest", "all pass except ´test_key´"):                                "",
		run("pytest", "PASS.\nThe one pre-existing failure remains."):              "",
		run("pytest", "´ImportError´"):                                             "",
		run("npm run dev", "starts with no errors"):                                "",
		run("npm run test:watch", "PASS"):                                          "",
		run("make test && git commit -m a", "PASS"):                                "",
		run("cargo check | head", "No errors"):                                     "",
		run("pytest <your test>", "PASS"):                                          "",
		run("make sure that it works", "PASS"):                                     "",
		"Run: make test and look\nExpected: PASS":                                  "",
		"Run: ´make test´":                                                         "",
		"Run from ´web´:\n\n´´´sh\nnpm test\n´´´\n\nExpected: PASS":                "",
		"**Files:**\n- Test: ´web/t/a.js´\n\n" + run("npm test -- t/a.js", "PASS"): "",
	} {
		_, g := mustLoad(t, "## Task 1: Add it\n**Files:**\n- Test: ´tests/a.py´\n\n**Step 1: Write it**\n\n"+text)
		assert.Equal(t, want, g.Tasks[0].Check, text)
	}
}

func TestStatedOrderOfHeadings(t *testing.T) {
	task := func(n int, says string) string {
		return fmt.Sprintf("### Task %d: Add it\n**Files:**\n- Create: ´f%d.go´\n\n%s\n", n, n, says)
	}
	stated := func(text string) (edges []string) {
		_, g := mustLoad(t, text)
		for _, task := range g.Tasks {
			for _, on := range task.DependsOn {
				if strings.Contains(task.Why[on], "said to") || strings.Contains(task.Why[on], "says that") {
					edges = append(edges, task.ID+"<"+on)
				}
			}
		}
		return edges
	}
	assert.Equal(t, []string{"1<2", "3<1", "3<2"},
		stated(task(1, "**Depends on:** Task 2")+task(2, "Dependencies: none, unlike Task 3\nRequires: 3 GB")+task(3, "Blocked by: Tasks 1-2, Task 8")))
	phases := "## Phase 1\n" + task(1, "") + task(2, "") + "## Phase 2\n" + task(3, "")
	assert.Empty(t, stated(phases))
	assert.Equal(t, []string{"3<1", "3<2"}, stated("Phases must be done in order.\n"+phases))
	assert.Equal(t, []string{"2<1", "3<2"}, stated("Execute tasks in order.\n"+phases))
}

func TestStoriesAndTracks(t *testing.T) {
	const story = "# Story 1.2: Login\n\nStatus: ready-for-dev\n\n## Acceptance Criteria\n\n1. It locks.\n\n## Tasks / Subtasks\n\n" +
		"- [x] Task 1: Add the form\n- [ ] Task 2: Add the lock (AC: 1)\n  - [ ] 2.1 Count\n\n### Review Follow-ups (AI)\n\n- [ ] [AI-Review] Fix the typo\n\n" +
		"## Dev Notes\n\nUse bcrypt.\n\n## Dev Agent Record\n\nA log.\n"
	o, g := mustLoad(t, story)
	assert.Equal(t, BMAD, o.Format)
	assert.Equal(t, "1:done 2<1 3<2", sketch(g))
	assert.Equal(t, "Add the lock (AC: 1)\n  - [ ] 2.1 Count", g.Tasks[1].Text)
	assert.Equal(t, []string{"# Story 1.2: Login\n\n## Acceptance Criteria\n\n1. It locks.\n\n## Tasks / Subtasks", "## Dev Notes\n\nUse bcrypt."}, g.Notes)
	assert.Len(t, o.Marks()["2"], 2)

	_, g = mustLoad(t, "## Tasks / Subtasks\n### Task 1: Add a\n- [x] b\n### Task 2: Add c\n- [ ] d\n### Review Findings\n- [ ] [Review][Decision] Keep e?\n## Dev Notes\n")
	assert.Equal(t, "1:done 2<1 3<2:manual", sketch(g))

	o, g = mustLoad(t, "## Phase 1: Base [checkpoint: 1a2b3c4]\n- [x] Task: Add a 1a2b3c4\n## Phase 2: More\n- [~] Task: Add b\n    - [ ] Write tests\n"+
		"- [ ] Task: Conductor - User Manual Verification 'More' (Protocol in workflow.md)\n")
	assert.Equal(t, Conductor, o.Format)
	assert.Equal(t, "1.1:done 2.1<1.1 2.2<2.1:manual", sketch(g))
	assert.Empty(t, g.Tasks[1].Guessed)

	o, g = mustLoad(t, "## Progress\n- [x] Add a\n- [ ] Add b\n  and c\n## Plan of Work\nText.\n## Validation\n- [ ] It works\n")
	assert.Equal(t, ExecPlan, o.Format)
	assert.Equal(t, "1:done 2", withoutEdges(g))
	assert.Len(t, o.Warnings, 1)
}

func TestNumbered(t *testing.T) {
	for text, want := range map[string]string{
		"## Decisions\n### 1. Use a map\n### 2. Keep the API\n## Implementation\n### 1. Model\na\n### 2. View\nb\n## Verification\n- [ ] It works": "1 2",
		"## Step 1: Model\na\n### 1. Add a field\n### 2. Add a key\n## Step 2: View ✅\nb":                                                          "1 2:done",
		"## Phase 1: A\n### 1.1 Model\n### 1.2 View\n## Phase 2: B\nc":                                                                             "1.1 1.2 2",
		"# Plan: Move\n## Steps\n1. Create the folder\n   - with a guide\n2. Delete the file\n## Notes\n1. None":                                   "1 2",
		"### 1. ´a.go´\n- x\n### 2. Update ´b.go´\n- y":                                                                                            "1 2",
	} {
		o, g := mustLoad(t, text)
		assert.Equal(t, Numbered, o.Format, text)
		assert.Equal(t, want, withoutEdges(g), text)
	}
	for _, text := range []string{
		"# Implementation Plan\n## 1. Introduction\na\n## 2. Goals\nb\n## 3. Design\nc",
		"# Crash\n## Steps\n1. Open the app\n2. Click Save",
		"## How to reproduce\n### Step 1: Open it\n### Step 2: Save it",
		"## Model\n### 1. Add a field\n### 2. Add a key\n## View\n**File:** ´view.go´",
	} {
		o, err := Read(Source{Text: ticks(text)})
		require.NoError(t, err)
		assert.Nil(t, o, text)
	}
	o, _ := mustLoad(t, "## Phase 1: A\n- [ ] Add a\n- [ ] Add b\n## Phase 2: B\n- [ ] Add c")
	assert.Equal(t, Checklist, o.Format)
}

func TestIsDocument(t *testing.T) {
	var prose string
	for n := range 20 {
		prose += fmt.Sprintf("Add an index to table%d.sql.\nLookups in it are slow when the cache is cold, as the figures of last week show.\nUpdate guide%d.md.\n\n", n, n)
	}
	assert.True(t, IsDocument(prose, 8))
	assert.False(t, IsDocument(prose, 2))
	assert.True(t, IsDocument("# Cache\n"+prose[:1200], 8))
	assert.True(t, IsDocument("# Cache\n## Why\nIt is slow.\n## How\nAdd an index.", 8))
	assert.False(t, IsDocument("# Today\nFix the parser, then run the tests.\n## Notes\nKeep the API.", 8))
	assert.False(t, IsDocument("# Today\n"+strings.Repeat("- Add JSDoc to src/a.js\n", 200), 8))
	assert.False(t, IsDocument("Fix this, then run the tests:\n```\n"+prose+"```\n", 8))
}
