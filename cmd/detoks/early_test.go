package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// These scenarios run on one machine and on a cluster.

func startedEarly(t *testing.T, d *driver) {
	d.outside("do/base", "await test -e $WORK/fails -a -e $WORK/checked -a -e $WORK/asks; echo base >base")
	d.outside("do/fails", `if test -e base; then cat base >>own; else echo begun >own; touch $WORK/fails; echo '{"outcome": "failed", "summary": "base is missing"}'; fi`)
	d.outside("do/checked", "echo checked >checked; touch $WORK/checked")
	d.outside("do/asks", `if test -e base; then cp base asks; else touch $WORK/asks; echo '{"outcome": "needs_input", "summary": "Where is base?"}'; fi`)
	r := d.run(0, `
- {id: base, type: create, text: Add it}
- {id: fails, type: create, text: Use it, may_wait: true}
- {id: checked, type: create, text: Use it, may_wait: true, check: test -e base, rounds: 0}
- {id: asks, type: create, text: Use it, may_wait: true}`)
	assert.Equal(t, "begun\nbase\nchecked\nbase\n", d.landed("own")+d.landed("checked")+d.landed("asks"))
	for _, id := range []string{"fails", "checked", "asks"} {
		assert.Equal(t, 2, r.task(id).Attempts, id)
	}
	assert.Contains(t, d.read("../prompt.fails"), "goes on with the work of base")
}

func waitedInVain(t *testing.T, d *driver) {
	const graph = `
- {id: base, type: create, text: Add it, approval: true}
- {id: next, type: create, text: cp base next, may_wait: true}`
	r := d.run(3, graph)
	assert.Contains(t, r.task("next").Reason, "waits for base, whose work it may need")
	assert.Contains(t, d.read("../prompt.next"), "earlier tasks is not in your files yet: base.")
	d.exits(3, "resume")
	d.outside("do/base", "echo base >base")
	assert.Equal(t, 2, d.decide(0, "approve", "base").task("next").Attempts, "a resume goes on waiting")

	d.outside("do/base", "await test -e $WORK/tried; false")
	d.outside("do/next", "touch $WORK/tried; false")
	r = d.run(1, graph, "--yes")
	assert.Equal(t, []string{"failed", "failed"}, r.statuses())
	assert.Equal(t, 1, r.task("next").Attempts, "nothing has landed that could help it")
}
