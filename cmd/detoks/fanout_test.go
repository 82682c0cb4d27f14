package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// These scenarios run on one machine and on a cluster.

func (d *driver) lines(name string) []string {
	return slices.Sorted(strings.SplitSeq(strings.TrimSuffix(d.read("../"+name), "\n"), "\n"))
}

func itemsAreText(t *testing.T, d *driver) {
	odd := []string{"$(touch $WORK/ran)", "-n", "`id`; exit 1", "a  b", "it's \"x\"", "한글 파일"}
	d.outside("odd", "\ufeff"+strings.Join(odd, "\r\n")+"\r\n\r\n-n\r\n")
	r := d.run(0, `
- {id: list, run: 'cat $WORK/odd; echo warning >&2'}
- {id: each, for_each: {lines: list}, run: 'test "$1" = "$DETOKS_ITEMS" && printf "%s\n" "$@" >>$WORK/seen', check: 'test $# = 1'}
- {id: some, for_each: {items: [1, 2, 3, 2, 4, 5], batch: 2}, run: 'echo "$#: $*" >>$WORK/batches'}`)
	assert.Equal(t, odd, d.lines("seen"))
	assert.Equal(t, []string{"1: 5", "2: 1 2", "2: 3 4"}, d.lines("batches"))
	assert.Empty(t, d.words("ran"))
	assert.Equal(t, "completed", r.task("each").Status)
}

func itemsOfAGlob(t *testing.T, d *driver) {
	d.sh(`mkdir -p src/deep src/.hidden; cd src; touch a.js deep/b.js gone.js built.js .hidden/c.js other.ts; echo built.js >.gitignore
git add -A; git commit -qm files; rm gone.js`)
	r := d.run(0, `
- {id: first, type: create, text: touch src/made.js}
- id: port
  type: modify
  text: echo ported >{item}; meet port.$(($(echo $DETOKS_TASK_ID | cut -d. -f2) % 3 + 1))
  for_each: {files: "src/**/*.js"}
  check: echo "$@" >>$WORK/checked; grep ported "$@"
  depends_on: first
- {id: folders, for_each: {files: "src/*/"}, run: 'echo "$1" >>$WORK/folders'}
- {id: last, run: cat src/a.js src/deep/b.js src/made.js, depends_on: port}`)
	assert.Equal(t, "ported\nported\nported\n", r.task("last").Output)
	assert.Equal(t, []string{"src/deep/b.js"}, r.task("port.2").Files)
	assert.Equal(t, []string{"src/deep"}, d.words("folders"))
	assert.Contains(t, d.read("../prompt.port.1"), "grep ported src/a.js` must pass")
	checked := d.words("checked")
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(checked))), 3)
	assert.LessOrEqual(t, len(checked), 6, "an item lands after its own check, and not after its siblings'")
}

func itemsOfAnAgent(t *testing.T, d *driver) {
	const graph = `
- {id: dead, type: explore, text: List the unused exports}
- {id: prune, type: modify, text: 'echo {item} >gone-{item}', for_each: {lines: dead}}
- {id: after, run: echo after >>$WORK/ran, depends_on: prune}`
	d.outside("do/dead", `echo I found these:; echo '- foo'; echo '- 12'
if grep -q 'no list' $WORK/prompt.dead; then echo '{"outcome": "done", "items": ["foo", 12]}'; else echo '{"outcome": "done"}'; fi`)
	r := d.run(0, graph)
	assert.Equal(t, 2, r.task("dead").Attempts, "its prose is no list, so it is asked again")
	assert.Equal(t, "foo\n12\n", d.landed("gone-foo")+d.landed("gone-12"))
	assert.Equal(t, []string{"dead", "dead", "prune.1", "prune.2"}, d.lines("calls"))

	d.outside("do/dead", `echo '{"outcome": "done", "items": []}'`)
	assert.Equal(t, "unneeded", d.run(0, graph).task("prune").Status)
	d.exits(0, "resume")
	assert.Equal(t, []string{"after", "after"}, d.words("ran"))
}

func oneItemFails(t *testing.T, d *driver) {
	d.outside("list", "a\nb\nc\n")
	r := d.run(1, `
- {id: list, run: cat $WORK/list}
- {id: edit, for_each: {lines: list}, run: 'test $1 != c || await test -e $WORK/tested; echo edit-$1 >>$WORK/ran; test $1 != b || test -e $WORK/mended'}
- {id: test, for_each: {with: edit}, depends_on: edit, run: 'touch $WORK/tested; echo test-$1 >>$WORK/ran'}
- {id: last, run: echo last >>$WORK/ran, depends_on: test}
- {id: other, run: "true"}`)
	assert.Equal(t, []string{"edit-a", "edit-b", "edit-c", "test-a", "test-c"}, d.lines("ran"), "a's test does not wait for c's edit")
	assert.Equal(t, "edit.2", r.task("last").BlockedBy)
	assert.Equal(t, "completed", r.task("other").Status)

	d.outside("list", "x\n")
	d.outside("mended", "")
	d.outside("ran", "")
	d.exits(0, "resume")
	assert.Equal(t, []string{"edit-b", "test-b", "last"}, d.words("ran"))
}

func itemsAreRepaired(t *testing.T, d *driver) {
	d.write("good", "yes\n")
	d.sh("git add good")
	r := d.run(0, `
- {id: test, for_each: {items: [good, bad]}, run: 'test -s "$1"'}
- {id: fix, type: modify, for_each: {with: test}, repairs: test, text: 'echo yes >{item}'}
- {id: last, run: cat good bad, depends_on: fix}`)
	assert.Equal(t, "yes\nyes\n", r.task("last").Output)
	assert.Equal(t, []string{"fix.2"}, d.words("calls"))
}

func numbers(count int) string {
	var all []string
	for n := range count {
		all = append(all, fmt.Sprint(n+1))
	}
	return "[" + strings.Join(all, ", ") + "]"
}

func manyItemsAsk(t *testing.T, d *driver) {
	graph := "\n- {id: look, type: explore, text: 'echo {item}; false', for_each: {items: " + numbers(51) + "}}"
	r := d.run(3, graph, "-j", "1")
	assert.Contains(t, r.progress, "look starts 51 agents")
	assert.Empty(t, d.words("calls"))

	r = d.decide(1, "approve", "look")
	assert.Equal(t, []string{"look.1", "look.2", "look.3", "look.4", "look.5"}, d.words("calls"))
	assert.Equal(t, "paused: the first 5 items of look failed", r.task("look.6").Reason)
}

func pausedItemsResume(t *testing.T, d *driver) {
	d.run(1, "\n- {id: each, run: 'echo $1 >>$WORK/ran; test $1 -gt 5', for_each: {items: "+numbers(7)+"}}", "-j", "1")
	assert.Len(t, d.words("ran"), 5)
	assert.Equal(t, "completed", d.exits(1, "resume").task("each.7").Status)
}

func itemsByName(t *testing.T, d *driver) {
	r := d.run(1, "\n- {id: each, run: 'printf \"saw $1\"; test $1 != b', for_each: {items: [a, b]}}")
	assert.Equal(t, "failed", r.task("each").Status)
	assert.Regexp(t, `^each +failed .*\neach.1 +completed .* a\neach.2 +failed .* b  \(exit code 1\)\n$`, d.sh(d.program+" status each"))
	assert.Equal(t, "── each.1: \"a\"\nsaw a\n── each.2: \"b\"\nsaw b", d.sh(d.program+" logs each"))
}
