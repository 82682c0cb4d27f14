package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// These scenarios are about a run's final files, and hold here and on a cluster.

// withHelper adds a shell library, its user and a test, and a task that renames the helper once "caller" has begun.
func (d *driver) withHelper(config string) {
	d.write("lib.sh", "old() { :; }\n")
	d.write("use1.sh", "old\n")
	d.write("test.sh", "set -e; . ./lib.sh; for f in use*.sh; do . ./$f; done\n")
	d.write("detoks.yaml", config)
	d.sh("git add -A; git commit -qm helper")
	d.outside("do/rename", `meet caller; echo 'new() { :; }' >lib.sh; echo new >use1.sh`)
	d.outside("do/caller", `test -e use2.sh && exec sed -i.bak s/old/new/ use2.sh; meet rename; await test -e $WORK/renamed; echo old >use2.sh`)
}

// renameSignal tells "caller" that the rename has landed.
const renameSignal = "\n- {id: tell, type: explore, text: 'touch $WORK/renamed; echo ok', depends_on: rename}"

func mergedCheck(t *testing.T, d *driver) {
	d.withHelper("")
	r := d.run(0, `
- {id: rename, type: modify, text: Rename the helper, check: sh test.sh}
- {id: caller, type: modify, text: Add a caller}`+renameSignal)
	assert.Equal(t, "new\n", d.landed("use2.sh"))
	assert.Equal(t, 2, r.task("caller").Attempts)
	assert.Empty(t, r.Unverified)
	for _, told := range []string{"when merged with that of rename", "old: ", "+new() { :; }", "`sh test.sh`, must still pass"} {
		assert.Contains(t, d.read("../prompt.caller"), told)
	}
}

func conflictKeepsOwnWork(t *testing.T, d *driver) {
	d.outside("do/late", `test -e costly && exec sh -c 'cp shared $WORK/seen; echo late >>shared'
meet early; await test -e $WORK/landed; echo paid >costly; echo late >>shared`)
	d.run(0, `
- {id: late, type: modify, text: Add a line}
- {id: early, type: modify, text: meet late; echo early >>shared}
- {id: next, run: touch $WORK/landed, depends_on: early}`)
	assert.Equal(t, "start\nearly\n", d.read("../seen"))
	assert.Equal(t, "start\nearly\nlate\npaid\n", d.landed("shared")+d.landed("costly"))
	assert.Regexp(t, `(?s)\+early.*Your earlier change.*\+late`, d.read("../prompt.late"))
}

func rounds(t *testing.T, d *driver) {
	r := d.run(1, `
- {id: slow, type: modify, text: echo x >>count, check: 'echo only $(wc -l <count) lines; test $(wc -l <count) = 4'}
- {id: stuck, type: modify, text: echo x >same, check: 'false', rounds: 9}
- {id: once, type: modify, text: echo x >>once, check: 'false', rounds: 0}
- {id: retried, type: modify, retries: 1, text: 'touch made; ! mkdir $WORK/once || { echo disk-was-full; false; }'}`)
	assert.Equal(t, []string{"failed", "failed", "failed", "completed"}, r.statuses())
	assert.Equal(t, []int{3, 2, 1}, []int{r.task("slow").Attempts, r.task("stuck").Attempts, r.task("once").Attempts})
	assert.Contains(t, r.task("stuck").Reason, "the last round changed nothing")
	assert.Contains(t, d.read("../prompt.slow"), "only 2 lines")
	assert.Regexp(t, `(?s)last attempt ended.*disk-was-full`, d.read("../prompt.retried"))
	assert.Empty(t, d.landed("count"))

	assert.Equal(t, "completed", d.exits(1, "resume").task("slow").Status)
	assert.Equal(t, "x\nx\nx\nx\n", d.landed("count"))
}

func until(t *testing.T, d *driver) {
	d.outside("do/until.fix", "echo x >>count")
	d.outside("do/until.fix.round2", "echo x >>count")
	r := d.run(1, " [{id: a, type: create, text: echo x >count}]", "--until", "echo at $(wc -l <count); test $(wc -l <count) = 4", "--rounds", "2")
	assert.Equal(t, []string{"completed", "failed", "completed", "failed", "completed", "failed"}, r.statuses())
	assert.Contains(t, d.read("../prompt.until.fix.round2"), "at 2")
	assert.Equal(t, 1, d.exits(0, "resume").task("a").Attempts)
	assert.Equal(t, "x\nx\nx\nx\n", d.landed("count"))
}

func closing(t *testing.T, d *driver) {
	const tasks = `
- {id: rename, type: modify, text: Rename the helper}
- {id: caller, type: modify, text: Add a caller}` + renameSignal
	run := func(config string, flags ...string) runResult {
		d.sh("git reset -q --hard; git clean -qfd; git rm -q --ignore-unmatch lib.sh; git commit -q --allow-empty -m again; rm -f ../here.* ../renamed")
		d.withHelper(config)
		return d.run(0, tasks, flags...)
	}
	d.outside("do/closing.fix", "echo new >use2.sh")
	r := run("commands: {build: touch built, test: sh test.sh}")
	assert.Equal(t, []string{"completed", "completed", "completed", "failed", "completed", "completed"}, r.statuses())
	assert.Equal(t, "new\n", d.landed("use2.sh"))
	assert.NoFileExists(t, d.dir+"/built")
	assert.Empty(t, r.Unverified)

	assert.Equal(t, "failed", run("commands: {build: test -e use2.sh, test: sh test.sh}").task("closing").Status, "the old build's failure excuses no test")
	assert.Equal(t, "false failed before the run too", run("commands: {test: 'false'}").Unverified)
	assert.Contains(t, run("").Unverified, "declares no")
	r = run("commands: {test: sh test.sh}", "--no-verify")
	assert.Len(t, r.Tasks, 3)
	assert.Empty(t, r.Unverified)
}

func closingBeforeShipping(t *testing.T, d *driver) {
	d.withHelper("commands: {test: sh test.sh, lint: 'true'}")
	d.outside("do/closing.fix", "echo new >use2.sh")
	d.run(0, `
- {id: rename, type: modify, text: Rename the helper}
- {id: caller, type: modify, text: Add a caller}
- {id: lint, type: validate, run: 'true', depends_on: [rename, caller]}
- {id: deploy, run: cp use2.sh $WORK/deployed, approval: true, depends_on: lint}`+renameSignal, "--yes")
	assert.Equal(t, []string{"new"}, d.words("deployed"))
}

func retryIsHeld(t *testing.T, d *driver) {
	r := d.run(1, `
- {id: a, type: create, text: meet b; touch a, check: test ! -e b, locks: db}
- {id: b, type: create, retries: 1, text: 'meet a; await test -e $WORK/landed; touch b; ! mkdir $WORK/once'}
- {id: next, run: touch $WORK/landed, depends_on: a}`)
	assert.Contains(t, r.task("b").Reason, "fails a check when merged with that of a")
}

func nothingNeededIsChecked(t *testing.T, d *driver) {
	d.outside("do/idle", `test -e bad && exec rm bad; meet breaks; await test -e $WORK/landed; echo '{"outcome": "nothing_needed", "summary": "so it is"}'`)
	const idle = "\n- {id: idle, type: modify, text: Remove the bad file, check: test ! -e bad}"
	d.outside("here.breaks", "")
	d.outside("landed", "")
	assert.Equal(t, "no change: so it is", d.run(0, idle).task("idle").Reason)

	d.sh("rm ../landed ../here.*")
	r := d.run(0, idle+`
- {id: breaks, type: create, text: meet idle; echo x >bad}
- {id: next, run: touch $WORK/landed, depends_on: breaks}`)
	assert.Equal(t, 2, r.task("idle").Attempts)
	assert.Empty(t, d.landed("bad"))
}

func readerEdits(t *testing.T, d *driver) {
	r := d.run(3, " [{id: look, type: analyze, text: echo mended >>shared; echo found}, {id: next, run: 'true', depends_on: look}]", "--yes")
	assert.Equal(t, []string{"waiting", "pending"}, r.statuses())
	d.decide(0, "approve", "look")
	assert.Equal(t, "start\nmended\n", d.landed("shared"))
}
