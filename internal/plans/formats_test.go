package plans

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/compiler"
	"github.com/detoks/detoks/taskgraph"
)

const ralphSample = `{"project": "Shop", "branchName": "ralph/cart", "description": "A cart for the shop", "userStories": [
 {"title": "Add the cart page",
  "id": "US-2", "acceptanceCriteria": ["It lists the items"], "priority": 2, "passes": false, "notes": ""},
 {"id": "US-1", "title": "Add the cart", "priority": 1, "passes": false, "hint": "See the basket"},
 {"id": "US-0", "title": "Add the shop", "priority": 0, "passes": true}]}`

const cursorSample = `---
name: Cart
overview: "Sell: more"
todos:
  - {content: Übersicht für den Wagen schreiben, id: a, status: "in_progress"}
  - id: b
    content: |
      Add the page
      with a total
    status: pending # later
    dependencies: [a]
  - id: c
    content: Add the mail
    status: cancelled
---
# Cart
Use cents.
`

const cursorProject = `---
todos:
  - {id: a, content: Add one, status: pending}
phases:
  - name: First
    todos:
      - {id: a, content: Add one, status: pending}
      - {id: b, content: Add two, status: pending, dependencies: [a]}
      - {id: c, content: Add three, status: pending}
  - name: Second
    todos:
      - {id: d, content: Add four, status: pending}
---
`

const beadsSample = `{"id":"s-1.1","title":"Add one","issue_type":"task","status":"open","design":"Keep it small","dependencies":[{"depends_on_id":"s-1","type":"parent-child"}]}
{"id":"s-1","title":"Cart","issue_type":"epic","status":"open","dependencies":[{"depends_on_id":"s-2","type":"blocks"}]}
{"id":"s-2","title":"Add two","issue_type":"bug","status":"in_progress","dependencies":[{"depends_on_id":"s-1","type":"discovered-from"}]}

{"id":"s-3","title":"Add three","issue_type":"task","status":"closed","updated_at":"2026-02","dependencies":[{"depends_on_id":"s-2","type":"blocks"}]}
{"id":"s-3","title":"Add three","issue_type":"task","status":"open","updated_at":"2026-01"}
{"id":"s-4","title":"Add four","issue_type":"task","status":"open","dependencies":[{"depends_on_id":"s-3","type":"parent-child"},{"depends_on_id":"external:api:v2","type":"blocks"}]}
{"id":"s-5","title":"Add five","issue_type":"task","status":"deferred"}
{"id":"s-6","title":"Hello","issue_type":"message","status":"open"}
{"id":"s-7","title":"Add seven","issue_type":"task","status":"tombstone"}
{"_type":"memory","key":"k","value":"v"}
`

func gsdPlanText(fields string, tasks ...string) string {
	return "---\nphase: 01-cart\ntype: execute\n" + fields + "\nmust_haves:\n  truths:\n    - \"Totals match \\d+\"\n---\n<objective>\nSell things\n</objective>\n" +
		"<execution_context>\n@~/workflow.md\n</execution_context>\n<context>\n@docs/cart.md\n</context>\n<tasks>\n" + strings.Join(tasks, "\n") + "\n</tasks>\n<output>\nKeep the books\n</output>\n"
}

func gsdTaskText(file, more string) string {
	return fmt.Sprintf("<task type=\"auto\">\n  <name>Task 1: Add %s</name>\n  <files>%[1]s</files>\n  %s\n</task>", file, more)
}

const gsdCheckpoint = "<task type=\"checkpoint:decision\">\n<decision>Pick a colour</decision>\n<options><option><name>Red</name></option></options>\n</task>"

func backlogText(id, status, fields string) string {
	return fmt.Sprintf("---\nid: %s\ntitle: Add part %[1]s\nstatus: %s\nassignee: @ann\n%s\n---\n## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [ ] #1 It works\n<!-- AC:END -->\n## Implementation Plan\n- [ ] Think\n", id, status, fields)
}

func ticked(t *testing.T, source Source) Source {
	o, err := Read(source)
	require.NoError(t, err)
	return source.With(o.Rewrite(func(mark Mark) string { return mark.Done }))
}

func TestRalph(t *testing.T) {
	o, g, err := load(t, Source{Text: ralphSample})
	require.NoError(t, err)
	assert.Equal(t, Ralph, o.Format)
	assert.Equal(t, "US-2<US-1 US-1<US-0 US-0:done", sketch(g))
	assert.Equal(t, "Add the cart page\nAcceptance criteria:\n  - It lists the items", g.Tasks[0].Text)
	assert.Equal(t, "Add the cart\nhint: See the basket", g.Tasks[1].Text)
	assert.Equal(t, "plan:3", g.Tasks[0].Source)
	assert.Equal(t, taskgraph.Fresh, g.Tasks[0].Context)
	assert.Equal(t, "project: Shop\nA cart for the shop", g.Notes[0])
	want := strings.ReplaceAll(ralphSample, "false", "true")
	assert.Equal(t, want, ticked(t, Source{Text: ralphSample}).Text)

	_, g, err = load(t, Source{Text: strings.Replace(ralphSample, `"hint"`, `"dependsOn": ["US-2"], "hint"`, 1)})
	require.NoError(t, err)
	assert.Equal(t, "US-2 US-1<US-2 US-0:done", sketch(g))
}

func TestCursor(t *testing.T) {
	_, g, err := load(t, Source{Text: cursorSample})
	require.NoError(t, err)
	assert.Equal(t, "a b<a c:done", sketch(g))
	assert.Equal(t, "Add the page\nwith a total", g.Tasks[1].Text)
	assert.Equal(t, "plan:6", g.Tasks[1].Source)
	assert.Equal(t, []string{"name: Cart\noverview: Sell: more\n\n# Cart\nUse cents."}, g.Notes)
	want := strings.NewReplacer("in_progress", "completed", "pending", "completed", "cancelled", "completed").Replace(cursorSample)
	assert.Equal(t, want, ticked(t, Source{Text: cursorSample}).Text)

	_, g, err = load(t, Source{Text: cursorProject})
	require.NoError(t, err)
	assert.Equal(t, "a b<a c d<a,b,c", sketch(g))
	assert.NotContains(t, ticked(t, Source{Text: cursorProject}).Text, "pending")

	_, _, err = load(t, Source{Text: strings.Replace(cursorSample, "Add the mail", "Mail: add it", 1)})
	assert.ErrorContains(t, err, `plan:4: "todos" is not valid YAML`)
}

func TestBeads(t *testing.T) {
	o, g, err := load(t, Source{Text: beadsSample})
	require.NoError(t, err)
	assert.Equal(t, "s-1<s-1.1:join s-1.1<s-2 s-2 s-3:done s-4:gate s-5:optional s-7:done", sketch(g))
	assert.Equal(t, "Add one\ndesign: Keep it small\n\nThis is one part of s-1: Cart", g.Tasks[1].Text)
	assert.Equal(t, []string{"s-1", "s-1.1", "s-2", "s-4", "s-5"}, o.OpenIssues())
	assert.Equal(t, 1, strings.Count(ticked(t, Source{Text: beadsSample}).Text, `"status":"open","updated_at"`))
	assert.Len(t, o.Warnings, 2)

	_, _, err = load(t, Source{Text: strings.Replace(beadsSample, "\n\n", "\n<<<<<<< HEAD\n", 1)})
	assert.ErrorContains(t, err, "not valid JSON: line 4")
}

func TestGSDPlan(t *testing.T) {
	text := gsdPlanText("plan: 01", gsdTaskText("a.go", "<action>Render <Cart> if a < b && c</action><verify>go test ./a</verify>"), gsdCheckpoint, gsdTaskText("b.go", ""))
	o, g, err := load(t, Source{Text: text})
	require.NoError(t, err)
	assert.Equal(t, "01-01<01-01.1,01-01.2,01-01.3:join 01-01.1 01-01.2<01-01.1:manual 01-01.3<01-01.2", sketch(g))
	assert.Equal(t, []string{"a.go"}, o.items[1].writes)
	first, last := g.Tasks[1], g.Tasks[3]
	assert.Equal(t, []any{"plan:19", "go test ./a", taskgraph.Fresh}, []any{first.Source, first.Check, first.Context})
	assert.Empty(t, last.Context)
	assert.Contains(t, first.Text, "Render <Cart> if a < b && c")
	assert.Regexp(t, "^Pick a colour\n", g.Tasks[2].Text)
	assert.Regexp(t, `(?s)Sell things.*@docs/cart.md.*Totals match`, g.Notes[0])
	assert.NotRegexp(t, "workflow.md|Keep the books", g.Notes[0])

	_, _, err = load(t, Source{Text: strings.Replace(text, "</task>", "", 1)})
	assert.ErrorContains(t, err, "plan:19: this <task> has no </task>")

	_, g, err = load(t, Source{Text: "---\nphase: 2\nplan: 1\ntype: tdd\n---\n<feature>\n<name>Rounding</name>\n<files>r.go</files>\n</feature>"})
	require.NoError(t, err)
	assert.Equal(t, "2-1<2-1.1:join 2-1.1", sketch(g))
}

func TestGSDOrderThatIsSaidHolds(t *testing.T) {
	for _, text := range []string{
		gsdPlanText("plan: 01", gsdTaskText("a.go", ""), gsdTaskText("b.go", "<action>Use what Task 1 made</action>")),
		gsdPlanText("plan: 01", gsdTaskText("a.go", ""), gsdTaskText("b.go", "")) + "Do the tasks in order.",
	} {
		_, g, err := load(t, Source{Text: text})
		require.NoError(t, err)
		assert.Equal(t, []string{"01-01.1"}, g.Tasks[2].DependsOn)
		assert.Empty(t, g.Tasks[2].Guessed)
	}
}

func TestGSDPhase(t *testing.T) {
	files := map[string]string{
		"01-01-PLAN.md": gsdPlanText("wave: 1", gsdTaskText("a.go", "")), "01-01-SUMMARY.md": "",
		"01-02-PLAN.md": gsdPlanText("wave: 1", gsdTaskText("b.go", "")),
		"01-03-PLAN.md": gsdPlanText("wave: 1\ndepends_on: []", gsdTaskText("c.go", "")),
		"01-04-PLAN.md": gsdPlanText("wave: 2\ndepends_on: [02]", gsdTaskText("d.go", "")),
		"01-10-PLAN.md": gsdPlanText("wave: 1\ndepends_on: [\"01-cart-04\"]", gsdTaskText("e.go", "")),
		"01-CONTEXT.md": "- [ ] no task",
	}
	folder := Source{IsFolder: true, Files: files}
	_, g, err := load(t, folder)
	require.NoError(t, err)
	assert.Equal(t, "01-01<01-01.1:join:done 01-01.1:done 01-02<01-02.1:join 01-02.1 01-03<01-03.1:join 01-03.1 "+
		"01-04<01-04.1:join 01-04.1<01-02,01-03 01-10<01-10.1:join 01-10.1<01-04", sketch(g))
	assert.Equal(t, "plan/01-02-PLAN.md:19", g.Tasks[3].Source)
	assert.Regexp(t, `(?s)Sell things.*@docs/cart.md.*Totals match`, g.Tasks[3].Text)
	assert.Contains(t, ticked(t, folder).Files["01-04-SUMMARY.md"], "# Plan 01-04 Summary")

	o, g, err := load(t, Source{Base: "01-04-PLAN.md", Text: files["01-04-PLAN.md"], Files: files})
	require.NoError(t, err)
	assert.Equal(t, "01-04<01-04.1:join 01-04.1:gate", sketch(g))
	assert.ErrorContains(t, o.Warnings.Err(), "plan:5: 01-04 depends on 02, which is not done")
}

func TestGSDChecks(t *testing.T) {
	for verify, want := range map[string]string{
		"npm test":                             "npm test",
		"npm run build succeeds":               "npm run build",
		"Run `cargo test cart`":                "cargo test cart",
		"```bash\ngo vet ./...\nmake all\n```": "go vet ./... && make all",
		"<automated>cd /home/ann/shop &amp;&amp; go test ./... -run 'A|B'</automated><manual>Look</manual>": "go test ./... -run 'A|B'",
		"<automated>cd web && npm test</automated><automated>test -f a.go</automated>":                      "(cd web && npm test) && test -f a.go",
		"<automated>grep -q \"the cart\" web/a.go 2>/dev/null</automated>":                                  "grep -q \"the cart\" web/a.go 2>/dev/null",

		"<automated>cd /home/ann/shop/web && npm test</automated>":   "",
		"<automated>cd \"../other\" && npm test</automated>":         "",
		"<automated>pytest /home/ann/shop/tests</automated>":         "",
		"<automated>MISSING — Wave 0 must create it</automated>":     "",
		"<automated>grep -c old web/a.go</automated>":                "",
		"<automated>npx tsc | head -5</automated>":                   "",
		"<automated>npm test || true</automated>":                    "",
		"<automated>npm run dev</automated>":                         "",
		"<automated>pytest {file}</automated>":                       "",
		"<automated>make sure that it builds</automated>":            "",
		"<automated>npm test</automated> The new tests should fail.": "",
		"make everything green":                                      "",
		"npm test 通过":                                                "",
		"`curl localhost:3000` returns 200":                          "",
		"`npm test` shows 3 failures":                                "",
		"The page lists the items":                                   "",
	} {
		assert.Equal(t, want, checkOf(&item{Item: compiler.Item{Details: "<verify>" + verify + "</verify>"}}, []string{"web/a.go"}), verify)
	}
}

func TestBacklog(t *testing.T) {
	files := map[string]string{
		"config.yml":            `statuses: ["To Do", "Shipped"]`,
		"tasks/task-10 - c.md":  backlogText("TASK-10", "'To Do'", "dependencies:\n  - task-002\n  - task-1"),
		"tasks/task-2 - a.md":   backlogText("TASK-2", "In Progress", "dependencies: []"),
		"tasks/task-2.1 - b.md": backlogText("TASK-2.1", "To Do", "parent_task_id: task-2"),
		"tasks/task-1 - z.md":   backlogText("TASK-1", "Shipped", ""),
		"tasks/readme.md":       "# Tasks",
	}
	folder := Source{IsFolder: true, Files: files}
	o, g, err := load(t, folder)
	require.NoError(t, err)
	assert.Equal(t, "TASK-1:done TASK-2<TASK-2.1:join TASK-2.1 TASK-10<TASK-2,TASK-1", sketch(g))
	assert.Empty(t, o.Warnings)
	assert.Equal(t, "plan/tasks/task-10 - c.md:2", g.Tasks[3].Source)
	assert.Equal(t, "Add part TASK-10\n## Acceptance Criteria\n- [ ] #1 It works\n## Implementation Plan\n- [ ] Think", g.Tasks[3].Text)
	last := files["tasks/task-10 - c.md"]
	assert.Equal(t, strings.NewReplacer("To Do", "Shipped", "[ ] #1", "[x] #1").Replace(last), ticked(t, folder).Files["tasks/task-10 - c.md"])

	_, g, err = load(t, Source{Text: last, Files: files})
	require.NoError(t, err)
	assert.Equal(t, "TASK-10:gate", sketch(g))
}

func TestAnEmptyCurrentTagIsRefused(t *testing.T) {
	_, _, err := load(t, Source{Text: `{"master": {"tasks": [{"id": 1, "title": "x"}]}, "next": {"tasks": []}}`, CurrentTag: "next"})
	assert.ErrorContains(t, err, `no tasks under the tag "next"; choose one with --tag: master`)
}

// Whatever a file or a folder holds, its graph is valid or refused, and ticking it leaves the same items with nothing to tick.
func FuzzRead(f *testing.F) {
	plan := gsdPlanText("plan: 01\ndepends_on: [02]", gsdTaskText("a.go", "<verify>`go test` passes</verify>"), gsdCheckpoint)
	for _, text := range []string{ralphSample, cursorSample, cursorProject, beadsSample, plan, backlogText("task-1", "To Do", "dependencies: [task-2]")} {
		f.Add(text, "")
	}
	f.Add(plan, gsdPlanText("wave: 1", gsdTaskText("b.go", "")))
	f.Add(backlogText("task-1", "To Do", "parent_task_id: task-2"), backlogText("task-2", "To Do", "parent_task_id: task-1"))
	f.Fuzz(func(t *testing.T, text, second string) {
		source := Source{Text: text}
		if second != "" {
			source = Source{IsFolder: true, Files: map[string]string{"01-01-PLAN.md": text, "01-02-PLAN.md": second}}
		}
		o, _ := Read(source)
		if o == nil {
			return
		}
		marked := len(o.Marks())
		if g, _, err := o.Graph(nil); err == nil {
			require.Empty(t, taskgraph.DAGValidator{}.Validate(g))
		}
		after, err := Read(ticked(t, source))
		require.NoError(t, err)
		require.Len(t, after.Marks(), marked)
		require.Empty(t, after.Rewrite(func(mark Mark) string { return mark.Done }))
	})
}
