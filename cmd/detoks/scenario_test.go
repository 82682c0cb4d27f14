package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// driver is a sandbox in which graphs run here or on a cluster. The scenarios hold for both.
type driver struct {
	*sandbox
	program string
	// runFlags go to every run. afterDecision is the command that takes a run on from an approval.
	runFlags      []string
	afterDecision string
	// landed reads a file of the latest run's result.
	landed func(name string) string
}

// scenarioFiles is the project. Its agent "paid" prints Claude Code's last event.
var scenarioFiles = map[string]string{
	"shared":      "start\n",
	"detoks.yaml": "runners: {paid: {kind: claude, command: [./paid], max_parallel: 1}}\n",
	"paid": `#!/bin/sh
alone paid && echo '{"type":"result","subtype":"success","is_error":false,"result":"the answer","total_cost_usd":0.25,"usage":{"input_tokens":100,"output_tokens":20}}'
`,
}

func TestScenarios(t *testing.T) {
	runScenarios(t, func(t *testing.T) *driver {
		s := newSandbox(t, scenarioFiles)
		return &driver{sandbox: s, program: "detoks", afterDecision: "resume", landed: s.read}
	})
}

func runScenarios(t *testing.T, open func(*testing.T) *driver) {
	for name, scenario := range map[string]func(*testing.T, *driver){
		"skipping": skipping, "schedules": schedules, "locks": locks, "retries": retries, "edits": edits,
		"repairs": repairs, "review": review, "gates": gates, "budgets": budgets, "no runner": noRunner,
		"gated conflict": gatedConflict, "plan": plan,
		"merged check": mergedCheck, "own work": conflictKeepsOwnWork, "rounds": rounds, "until": until, "closing": closing, "reader edits": readerEdits,
		"asking": asking, "refusing": refusing, "steering": steering, "telling a reviewed task": tellingAReviewedTask,
		"shipping": closingBeforeShipping, "held retry": retryIsHeld, "nothing needed": nothingNeededIsChecked,
		"items are text": itemsAreText, "items of a glob": itemsOfAGlob, "items of an agent": itemsOfAnAgent, "items fail alone": oneItemFails,
		"started early": startedEarly, "waited in vain": waitedInVain, "added work": addedWorkIsChecked,
		"items are repaired": itemsAreRepaired, "items ask": manyItemsAsk, "items resume": pausedItemsResume, "items by name": itemsByName,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, open(t))
		})
	}
}

// outside writes a file beside the project, and returns its path.
func (d *driver) outside(name, text string) string {
	d.write(filepath.Join("..", name), text)
	return filepath.Join(d.work, name)
}

func (d *driver) words(name string) []string {
	return strings.Fields(d.read(filepath.Join("..", name)))
}

func (d *driver) exits(code int, args ...string) runResult {
	d.t.Helper()
	r := d.result(d.program, args...)
	require.Equal(d.t, code, r.code, r.progress)
	return r
}

func (d *driver) run(code int, tasks string, flags ...string) runResult {
	d.t.Helper()
	return d.exits(code, append(append([]string{"run", "-j", "8", "-f", d.outside("graph.yaml", "tasks:"+tasks)}, d.runFlags...), flags...)...)
}

func (d *driver) decide(code int, verb, task string) runResult {
	d.t.Helper()
	d.sh(d.program + " " + verb + " " + task)
	return d.exits(code, d.afterDecision)
}

func skipping(t *testing.T, d *driver) {
	r := d.run(1, `
- {id: a, run: echo it broke; test -e $WORK/mended}
- {id: b, run: echo b >>$WORK/ran, depends_on: a}
- {id: idle, run: echo idle >>$WORK/ran, done: true, depends_on: b}
- {id: c, run: echo c >>$WORK/ran, depends_on: idle}
- {id: other, run: echo other >>$WORK/ran}`)
	assert.Equal(t, "failed", r.Status)
	assert.Equal(t, []string{"failed", "skipped", "unneeded", "skipped", "completed"}, r.statuses())
	assert.Equal(t, taskResult{ID: "a", Status: "failed", Reason: "exit code 1", Output: "it broke\n", Attempts: 1, Log: r.task("a").Log}, r.task("a"))
	assert.FileExists(t, r.task("a").Log)
	assert.Equal(t, "a", r.task("c").BlockedBy)
	assert.Equal(t, r.Tasks, d.exits(0, "status").Tasks)
	assert.Equal(t, "it broke\n", d.sh(d.program+" logs a"))

	d.outside("mended", "")
	d.exits(0, "resume")
	assert.Equal(t, []string{"other", "b", "c"}, d.words("ran"))
}

func schedules(t *testing.T, d *driver) {
	d.run(0, `
- {id: slow, run: meet c}
- {id: b, run: "true"}
- {id: c, run: meet slow, depends_on: b}`)
	d.run(0, `
- {id: slow, run: sleep 0.3; echo slow >>$WORK/order}
- {id: b, run: "true"}
- {id: c, run: echo c >>$WORK/order, depends_on: b}`, "--schedule", "stages")
	assert.Equal(t, []string{"slow", "c"}, d.words("order"))
}

func locks(t *testing.T, d *driver) {
	r := d.run(0, `
- {id: a, run: alone db, locks: db}
- {id: b, run: alone db && alone cache, locks: [db, cache]}
- {id: c, run: alone cache, locks: [cache]}
- {id: d, run: alone db && meet e, locks: [db]}
- {id: e, run: meet d}`)
	assert.Equal(t, "completed", r.Status)
}

func retries(t *testing.T, d *driver) {
	r := d.run(1, `
- {id: flaky, retries: 2, run: 'echo >>$WORK/tries; test $(wc -l <$WORK/tries) = 2'}
- {id: slow, run: sleep 600, timeout: 200ms}
- {id: checked, run: "true", check: test -e nothing}`)
	assert.Equal(t, []string{"completed", "failed", "failed"}, r.statuses())
	assert.Equal(t, 2, r.task("flaky").Attempts)
	assert.Equal(t, "timed out after 200ms", r.task("slow").Reason)
	assert.Contains(t, r.task("checked").Reason, "its check failed")
}

func edits(t *testing.T, d *driver) {
	d.write("shared", "start\nuncommitted\n")
	d.outside("do/quit", `touch half; echo '{"outcome": "failed", "summary": "stuck"}'; echo Let me know how to go on.`)
	r := d.run(1, `
- {id: find, type: explore, text: echo it is in $((6 * 7))}
- {id: x, type: modify, text: meet y; echo x >>shared, depends_on: find}
- {id: y, type: modify, text: meet x; echo y >>shared}
- {id: sees, type: validate, run: grep x shared && grep y shared, depends_on: [x, y]}
- {id: lazy, type: modify, text: echo all done}
- {id: quit, type: create, text: Add half}
- {id: many, type: create, text: 'for a in 1 2 3 4 5; do touch ${a}a ${a}b ${a}c ${a}d ${a}e; done'}
- {id: path, type: create, text: touch `+d.dir+`/named; false}`)
	assert.Equal(t, []string{"completed", "completed", "completed", "completed", "failed", "failed", "completed", "failed"}, r.statuses())
	assert.Equal(t, "the agent reports failure: stuck", r.task("quit").Reason)
	assert.Len(t, r.task("many").Files, 25)
	assert.NoFileExists(t, d.dir+"/named")
	assert.Equal(t, "the agent changed nothing", r.task("lazy").Reason)
	assert.Equal(t, 3, r.task("x").Attempts+r.task("y").Attempts, "the later of two that conflict runs once more")
	assert.ElementsMatch(t, []string{"start", "uncommitted", "x", "y"}, strings.Fields(d.landed("shared")))
	assert.Contains(t, d.read("../prompt.x"), "it is in 42")
}

func repairs(t *testing.T, d *driver) {
	const graph = `
- {id: test, type: validate, run: 'echo test >>$WORK/order; test -e fixed || { echo want-$(echo fixed); exit 1; }'}
- {id: fix, type: modify, text: Fix it, repairs: test}
- {id: build, run: echo build >>$WORK/order, depends_on: fix}`
	d.outside("do/fix", "touch something-else")
	assert.Equal(t, "test.recheck", d.run(1, graph).task("build").BlockedBy)

	d.outside("do/fix", "echo yes >fixed")
	d.run(0, graph)
	assert.Contains(t, d.read("../prompt.fix"), "want-fixed")
	assert.Equal(t, "yes\n", d.landed("fixed"))
	assert.Equal(t, []string{"test", "test", "test", "test", "build"}, d.words("order"))

	assert.Equal(t, "unneeded", d.run(0, strings.Replace(graph, "test -e fixed", "true", 1)).task("fix").Status)
}

func review(t *testing.T, d *driver) {
	const graph = `
- {id: a, text: Add a file, review: scripted}
- {id: next, text: Explain it, depends_on: a}`
	const objection = `echo '{"passed": false, "codes": ["SHORT"], "issues": [{"code": "SHORT", "detail": "add a line"}]}'`
	d.outside("do/a.draft", "echo draft >a")
	d.outside("do/a.review", "test -e a && "+objection)
	d.outside("do/a.revise", "echo revised >>a; echo the final answer")
	d.outside("do/a.review2", objection)
	d.outside("do/next", "cat a")
	r := d.run(3, graph, "--yes")
	assert.Equal(t, "waiting", r.task("a").Status)
	assert.Empty(t, d.landed("a"))
	assert.Contains(t, d.read("../prompt.a.review"), "+draft")
	assert.Contains(t, d.read("../prompt.a.revise"), "SHORT: add a line")
	assert.Equal(t, "draft\nrevised", strings.TrimSpace(d.decide(0, "approve", "a").task("next").Output))
	assert.Contains(t, d.read("../prompt.next"), "the final answer")
	assert.Equal(t, []string{"a.draft", "a.review", "a.revise", "a.review2", "next"}, d.words("calls"))

	d.outside("do/a.draft", "echo second draft >a")
	d.outside("do/a.review", `echo '{"passed": true, "codes": [], "issues": []}'`)
	assert.Equal(t, "unneeded", d.run(0, graph).task("a.revise").Status)
	assert.Equal(t, "second draft\n", d.landed("a"))
}

func gates(t *testing.T, d *driver) {
	const graph = `
- {id: deploy, run: echo v1 >>$WORK/deployed, approval: true}
- {id: after, run: "true", depends_on: deploy}
- {id: other, run: "true"}`
	r := d.run(3, graph)
	assert.Equal(t, []string{"waiting", "pending", "completed"}, r.statuses())
	assert.Contains(t, r.progress, "$ echo v1 >>$WORK/deployed")
	d.exits(3, "resume")
	assert.Empty(t, d.words("deployed"))
	d.decide(0, "approve", "deploy")

	d.run(3, graph)
	assert.Equal(t, "deploy", d.decide(1, "reject", "deploy").task("after").BlockedBy)
	d.run(0, graph, "--approve", "deploy")
	assert.Equal(t, []string{"v1", "v1"}, d.words("deployed"))

	d.run(3, "\n- {id: look, text: Look at the page, manual: true}", "--yes")
	d.decide(0, "approve", "look")
}

func budgets(t *testing.T, d *driver) {
	r := d.run(3, " [{id: x, text: explain it}, {id: y, text: explain it}, {id: z, text: explain it}]", "--runner", "paid", "--max-cost", "0.2")
	assert.Equal(t, []string{"completed", "pending", "pending"}, r.statuses())
	assert.Equal(t, r.statuses(), d.exits(3, "resume").statuses())
	assert.Equal(t, []string{"completed", "completed", "pending"}, d.exits(3, "resume", "--max-cost", "0", "--max-tokens", "240").statuses())
	r = d.exits(0, "resume", "--max-tokens", "1000")
	assert.Equal(t, 360, r.Tokens)
	assert.Equal(t, new(0.75), r.Cost)

	r = d.run(3, " [{id: first, run: sleep 0.3}, {id: second, run: 'true', depends_on: first}]", "--max-time", "300ms")
	assert.Equal(t, "pending", r.task("second").Status)
	d.exits(0, "resume", "--max-time", "1h")
}

func noRunner(t *testing.T, d *driver) {
	r := d.run(2, " [{id: first, run: touch $WORK/ran}, {id: second, text: Fix it, runner: absent}]")
	assert.Contains(t, r.progress, "absent")
	_, err := os.Stat(filepath.Join(d.work, "ran"))
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func gatedConflict(t *testing.T, d *driver) {
	d.outside("do/late", `echo late >>$WORK/starts; meet early; await test -e $WORK/landed; echo late >>shared`)
	r := d.run(3, `
- {id: late, type: modify, text: Add a line, approval: true}
- {id: early, type: modify, text: meet late; echo early >>shared}
- {id: next, run: touch $WORK/landed, depends_on: early}`, "--approve", "late")
	assert.Contains(t, r.task("late").Reason, "needs approval again")
	assert.Len(t, d.words("starts"), 1)
	d.decide(0, "approve", "late")
	assert.Equal(t, "start\nearly\nlate\n", d.landed("shared"))
}

func plan(t *testing.T, d *driver) {
	const tasks = "- [ ] T001 Add the model\n- [ ] T002 Add the page\n"
	d.write("tasks.md", tasks)
	d.outside("do/T001", `sed 's/\[ \]/[x]/' tasks.md >$WORK/ticked; cat $WORK/ticked >tasks.md`)
	r := d.exits(1, append([]string{"run", "-f", "tasks.md"}, d.runFlags...)...)
	assert.Equal(t, "the agent changed nothing", r.task("T001").Reason)
	assert.Equal(t, tasks, d.landed("tasks.md"))
}
