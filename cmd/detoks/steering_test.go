package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These scenarios run on one machine and on a cluster.

const asksToInstall = `echo '{"outcome": "needs_input", "summary": "it needs a package", "command": "echo fetched >installed; cat installed >>$WORK/ran; cat installed"}'`

func asking(t *testing.T, d *driver) {
	d.outside("do/ask", `if grep -q 'The answer: SQLite' $WORK/prompt.ask; then echo second >>db
else echo first >db; echo '{"outcome": "needs_input", "summary": "Postgres or SQLite?"}'; fi`)
	d.outside("do/install", "if test -e installed; then echo used >>code; else echo begun >code; "+asksToInstall+"; fi")
	r := d.run(3, `
- {id: ask, type: create, text: Add a database}
- {id: install, type: create, text: Use a package}
- {id: other, run: "true"}
- {id: last, run: cat db code installed, depends_on: [ask, install]}`, "--yes")
	assert.Equal(t, []string{"waiting", "waiting", "completed", "pending"}, r.statuses())
	assert.Contains(t, r.progress, "ask has a question\n    Postgres or SQLite?")
	assert.Contains(t, r.progress, `allow: ["echo fetched >installed; cat installed >>$WORK/ran; cat installed"]`)
	assert.Empty(t, d.words("ran"), "--yes allows no command that nobody has seen")
	assert.Contains(t, d.sh(d.program+" approve ask 2>&1 || true"), "answer it with tell ask TEXT")

	d.decide(3, "tell ask", "SQLite")
	assert.Contains(t, d.read("../prompt.ask"), "You asked: Postgres or SQLite?")
	r = d.decide(0, "approve", "install")
	assert.Equal(t, "first\nsecond\nbegun\nused\nfetched\n", r.task("last").Output)
	assert.Contains(t, d.read("../prompt.install"), "It succeeded. The end of its output:\nfetched")
	assert.Equal(t, []string{"fetched"}, d.words("ran"))
}

func refusing(t *testing.T, d *driver) {
	d.outside("do/a", "if grep -q 'has not allowed' $WORK/prompt.a; then echo by hand >a; else "+asksToInstall+"; fi")
	d.run(3, " [{id: a, type: create, text: Use a package}]")
	d.decide(0, "reject", "a")
	assert.Equal(t, "by hand\n", d.landed("a"))
	assert.Empty(t, d.words("ran"))
}

func steering(t *testing.T, d *driver) {
	d.outside("do/slow", "if grep -q 'in blue' $WORK/prompt.slow; then echo blue >>slow; else echo red >slow; touch $WORK/slow; await false; fi")
	d.outside("do/hang", "if grep -q 'try again' $WORK/prompt.hang; then echo rest >>hang; else echo half >hang; touch $WORK/hang; await false; fi")
	d.outside("do/later", "grep -o 'keep it short' $WORK/prompt.later >later")
	d.outside("do/a1", "cp slow added")
	steered := make(chan string, 1)
	go func() {
		out, _ := d.command("sh", "-c", strings.ReplaceAll(`await test -e $WORK/slow -a -e $WORK/hang
P tell absent hello; P add 'Add a page' --after later --before later
P tell later keep it short; P add 'Add a page' --after slow
P stop hang; await sh -c "P status | grep '^behind .*skipped'"; P tell hang try again
P tell slow in blue; await sh -c "P status | grep '^slow .*completed'"; P tell slow too late; P stop slow
touch $WORK/steered`, "P ", d.program+" ")).CombinedOutput()
		steered <- string(out)
	}()
	r := d.run(0, `
- {id: slow, type: create, text: Paint}
- {id: hang, type: create, text: Write}
- {id: hold, type: analyze, text: 'await test -e $WORK/steered; echo held'}
- {id: later, type: create, text: Add more, depends_on: slow}
- {id: behind, type: analyze, text: cat hang, depends_on: hang}`, "--no-verify")
	said := <-steered
	for _, want := range []string{`no task "absent"`, "cycle", "Added a1: Add a page", "Stopping hang.", "too late to tell it", "nothing to stop"} {
		require.Contains(t, said, want)
	}
	assert.Equal(t, "half\nrest", strings.TrimSpace(r.task("behind").Output))
	assert.Equal(t, []string{"red\nblue\n", "red\nblue\n", "keep it short\n"}, []string{d.landed("slow"), d.landed("added"), d.landed("later")})
}

func addedWorkIsChecked(t *testing.T, d *driver) {
	d.outside("do/a1", "touch added; test ! -e $WORK/tried || touch checked; touch $WORK/tried; echo so >broken")
	d.outside("do/a3", "rm broken")
	d.run(3, ` [{id: gate, run: "true", approval: true}]`, "--check", "test ! -e added || test -e checked", "--until", "test ! -e broken")
	d.sh(d.program + " add 'Add a page'")
	r := d.decide(0, "approve", "gate")
	assert.Empty(t, d.landed("checked"))
	assert.Equal(t, 2, r.task("a1").Attempts)
	assert.Equal(t, []string{"failed", "completed"}, []string{r.task("a2").Status, r.task("a2.recheck").Status})
}

func tellingAReviewedTask(t *testing.T, d *driver) {
	const objection = `echo '{"passed": false, "codes": ["SHORT"], "issues": [{"code": "SHORT", "detail": "add a line"}]}'`
	d.outside("do/a.draft", "echo draft >>a")
	d.outside("do/a.review", `if grep -q 'short is right' $WORK/prompt.a.review; then echo '{"passed": true, "codes": [], "issues": []}'; else `+objection+"; fi")
	d.outside("do/a.revise", "echo revised >>a")
	d.outside("do/a.review2", objection)
	d.run(3, " [{id: a, text: Add a file, review: scripted}]")
	d.decide(0, "tell a", "short is right")
	assert.Equal(t, "draft\nrevised\ndraft\n", d.landed("a"))
}
