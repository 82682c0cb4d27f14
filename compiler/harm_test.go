package compiler

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/taskgraph"
)

func rows(table string) []string {
	var all []string
	for row := range strings.SplitSeq(strings.TrimSpace(table), "\n") {
		all = append(all, strings.NewReplacer("´", "`", `\n`, "\n", `\t`, "\t").Replace(row))
	}
	return all
}

func TestOneTaskThatMayEdit(t *testing.T) {
	for _, request := range rows(`
I'm still seeing a 502 on the reports page
Opening a receipt gives me this:\nKeyError: 'sum'\n    at receipt.py:31\n please fix it
Can you break down router.ts into smaller files
let's apply the new spacing to the profile view
why is the save button still not working?
How do I make the header sticky?
Make sure the dialog closes on escape
Error loading cart: 503 Service Unavailable\n    CartError api.ts:4\n    post client.ts:20\n    create carts.ts:7
Fix this lint error:\n\nsync.py:40:1: E501 line too long\n   |\n41 |     # Build the request\n   |\n\nFound 1 error.
Write the order spec in docs/ORDER.md. Do not change code.\n\n- Include:\n  - buyer name\n  - tax total\n  - snapshot date
{"time":"09:01","level":"ERROR","msg":"run aborted"}\n{"time":"09:02","level":"ERROR","msg":"delete failed"}
fix this\n--- FAIL: TestSum (0.00s)\npanic: runtime error: index out of range [2] with length 2\n\ngoroutine 7 [running]:\nmath.Sum(0x3e8)\n\t/src/sum.go:31 +0x1d\nexit status 2
apply this\n--- a/run.sh\n+++ b/run.sh\n@@ -1,2 +1,2 @@\n- run the tests\n+ deploy the site
fix this\n\nError: Process completed with exit code 1.\nRun ´touch marker´.`) {
		g := graphOf(t, request)
		require.Len(t, g.Tasks, 1, request)
		assert.Equal(t, taskgraph.EditAccess, g.Tasks[0].AccessOrDefault(), request)
		assert.Contains(t, g.Tasks[0].Text, strings.TrimRight(request, "."))
		assert.Empty(t, g.Tasks[0].Run, request)
	}
}

func TestPlainTasksKeepTheirAccess(t *testing.T) {
	for request, want := range map[string]taskgraph.Access{
		"Where is the retry logic defined?":                            taskgraph.ReadAccess,
		"Explain how the cache works":                                  taskgraph.ReadAccess,
		"Find the module, inspect the flow, and patch the bug":         taskgraph.ReadAccess,
		"The login is broken. Tell me why, but don't change anything.": taskgraph.ReadAccess,
		"Check that the image boots":                                   taskgraph.CheckAccess,
		"commit and push":                                              taskgraph.ShellAccess,
		"The server hangs. Restart it.":                                taskgraph.ShellAccess,
	} {
		assert.Equal(t, want, graphOf(t, request).Tasks[0].AccessOrDefault(), request)
	}
}

func TestACommandLeavesNothingUnread(t *testing.T) {
	checkSketches(t, `
Use pnpm instead of npm in CI. Run the tests. => modify validate<1[make test]
Keep the session alive for 30 minutes. Then run the tests. => modify validate<1[make test]
The login page crashes on empty passwords. Run the tests when you're done. => modify validate<1[make test]
Don't show the logo on phones. Run the tests. => modify validate<1[make test]
Add a Percent function. Make sure tests pass. Then commit. => create validate<1[make test] execute<2
Fix this:\n\npanic: nil map\n\t/src/a.go:3 +0x1d\n\nThen run the tests. => modify validate<1[make test]
Fix this:\n\npanic: nil map\n\t/src/a.go:3 +0x1d\n\nThen run ´make all´. => modify execute<1[make all]!`)
}

func TestACommandInADocumentNeverRunsUnasked(t *testing.T) {
	const manual = "# Setup\n\nInstall the toolchain first.\n\n1. Run `./configure`\n2. Run `make all`\n3. Start the daemon\n"
	for _, request := range []string{
		"Why does this not work on Windows?\n\n" + manual,
		"Here is the README:\n\n" + manual + "\nMake it clearer.",
		manual + "\nIs anything missing from this?",
		"Translate the following into German\n\n" + manual,
		"The vendor wrote:\nRun `./upgrade.sh` before Friday.\n\nWhat does that script do?",
		"What do you think of this advice?\n\nFirst, run `npm cache verify`. Then run `npm ci`.",
		"Summarize this\n\n" + strings.Repeat(manual, 40),
	} {
		for _, task := range graphOf(t, request).Tasks {
			assert.True(t, task.Run == "" || task.Approval, "%s runs in %q", task.Run, request)
		}
	}
	assert.Len(t, graphOf(t, "Summarize this\n\n"+strings.Repeat(manual, 40)).Tasks, 1)
}

func TestAGuessedTypeInAGraphMayEdit(t *testing.T) {
	g := &taskgraph.Graph{Tasks: []taskgraph.Task{{Text: "why is it still broken?"}, {Text: "why is it still broken?", Type: taskgraph.Analyze}}}
	Complete(g, false)
	assert.Equal(t, taskgraph.EditAccess, g.Tasks[0].AccessOrDefault())
	assert.Equal(t, taskgraph.ReadAccess, g.Tasks[1].AccessOrDefault())
}
