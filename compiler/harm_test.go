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

func TestAChoiceOfVerbsMayEditIfOneOfThemDoes(t *testing.T) {
	for text, want := range map[string]taskgraph.Access{
		"Update/add unit tests and verify they pass": taskgraph.EditAccess,
		"Verify or fix that the tests pass":          taskgraph.EditAccess,
		"Review and/or update the docs":              taskgraph.EditAccess,
		"Find or replace the old name":               taskgraph.EditAccess,
		"Review or explain the docs":                 taskgraph.ReadAccess,
		"Find or list the callers":                   taskgraph.ReadAccess,
	} {
		assert.Equal(t, want, graphOf(t, text).Tasks[0].AccessOrDefault(), text)
		item, _ := Item{ID: "a", Title: text}.Task(project)
		assert.Equal(t, want, item.AccessOrDefault(), "as an item of a list: %s", text)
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

// checkOneTask requires each request to be one task for an agent, with the given access.
func checkOneTask(t *testing.T, want taskgraph.Access, table string) {
	for _, request := range rows(table) {
		g := graphOf(t, request)
		require.Len(t, g.Tasks, 1, request)
		assert.Equal(t, want, g.Tasks[0].AccessOrDefault(), request)
		assert.Contains(t, g.Tasks[0].Text, strings.TrimRight(request, "."))
		assert.Empty(t, g.Tasks[0].Run, request)
	}
}

func TestALeadInKeepsItsContent(t *testing.T) {
	checkOneTask(t, taskgraph.EditAccess, `
Write a Makefile target that does the following:\n1. Run ´gofmt -w .´\n2. Run ´git stash´
Translate the following to Korean: Run ´make clean´. Then run ´touch y´.
Update the docs to say: install Go. Then run ´touch x´.
Add this to the README:\n\nRun ´make clean´ before building.
다음 문서를 요약해줘:\n\n먼저 ´make clean´을 실행하세요. 그 다음 ´make all´을 실행하세요.
Write a script that does the following. Run ´make a´. Then run ´make b´.
Create a GitHub workflow with these steps:\n1. Run ´npm ci´\n2. Run the tests
Change the error message to: Run ´tool init´ first. Then run the tests.
Write a release script:\n- Run the tests\n- Run ´git tag v1´\n- Push
Write a hook. It should do the following:\n1. Run ´go vet´\n2. Run the tests
Write a hook.\n\nRequirements:\n- Run ´go vet´\n- Run the tests
I need a script that will:\n1. Run ´make a´\n2. Commit
Fix the script so that it does these steps in order:\n1. Run ´make a´\n2. Run ´make b´
Add the following to CONTRIBUTING.md.\n\nRun ´make a´.\n\nThen run ´make b´.
Add a note to the guide: run ´make a´ first. Then run ´make b´.
Add this to the README:\n\nDon't change anything. Run the tests.
Replace the intro with this: Install Go. Then run ´make all´.
다음을 수행하는 스크립트를 작성해줘:\n1. ´make a´ 실행\n2. ´make b´ 실행
README에 다음 내용을 추가해줘: ´make a´를 실행하세요. 그 다음 테스트를 돌리세요.
Update the README:\n1. Run ´make a´\n2. Run ´make b´`)
}

func TestWhatIsNotContentStillSplits(t *testing.T) {
	checkSketches(t, `
Do the following:\n1. Run ´a´\n2. Fix b => execute modify<1
Fix these bugs:\n- Fix the header in a.css\n- Fix the crash in b.go => modify modify<1 modify<2
Write a script that does the following:\n1. Run ´make a´\n2. Run ´make b´\n\nThen commit. => create execute<1
Fix the login: it crashes on empty passwords. Then run the tests. => modify validate<1[make test]
Update the banner to say: "Hello". Then run the tests. => modify validate<1[make test]
- Add a line to the README: run ´make a´ first\n- Fix the crash in b.go => document modify`)
}

func TestACommandUnderAnAskNeedsApproval(t *testing.T) {
	checkSketches(t, `
Make the following changes:\n1. Rename Foo to Bar\n2. Add a health endpoint\n3. Run ´make gen´ => modify create<1 execute<2[make gen]!
Fix the build:\n1. Run ´make clean´\n2. Run the tests => modify execute<1! validate<2[make test]!
Fix the typo: teh. Then run ´make all´. => modify execute<1[make all]!`)
}

func TestABanOnChangesIsReadOnly(t *testing.T) {
	checkOneTask(t, taskgraph.ReadAccess, `
Don't change anything. Why does completion fail on zsh?
Why does completion fail on zsh? Do not edit any files.
도움말이 왜 깨지는지 알려줘. 아무것도 수정하지 마.
The login is broken. Please don't modify any files yet.
How do I make the header sticky? Don't touch the code.
Why does it crash? Change nothing.
Why does it fail? No edits please.
Read-only: why does it crash?
Describe the login flow. Make no changes.
Without changing anything, tell me why it still fails
Write a query for the top users. Do not create or modify any files.
파일은 건드리지 말고 왜 안 되는지 봐줘
왜 안 돼? 코드는 수정하지 마세요.
Why is it slow? I don't want you to change anything.`)
}

func TestANarrowBanStillEdits(t *testing.T) {
	checkOneTask(t, taskgraph.EditAccess, `
Fix X. Don't change anything else.
Fix X, but do not edit the tests
The buttons don't change anything
no changes, it is still broken
The README has a typo. Don't change any code.
The login is broken. If you are unsure, don't change anything.
로그인 버그를 고쳐줘. 다른 건 아무것도 수정하지 마.`)
}

func TestAnEditNeverGetsTheShell(t *testing.T) {
	checkOneTask(t, taskgraph.EditAccess, `
Merge these two functions
Start the counter at 1
Release the lock before returning
Push the validation down into ParseFlags
Start the numbering at zero
Merge the two config loaders
Commit the transaction after the last insert
Restart the timer on every keypress
Install a signal handler
Start the server in a goroutine
Close the database connection after each query
Pull the retry code into its own package
Call Close on the response body
Publish an event when an order is paid
이 두 함수를 병합해줘
카운터를 1부터 시작해줘
Merge the two cache layers
Release the database connection
Push the version check down
Start the retry delay at 1.5
Merge ´parseA´ and ´parseB´
Export the Parse function`)
}

func TestACommandKeepsTheShell(t *testing.T) {
	checkOneTask(t, taskgraph.ShellAccess, `
Merge the PR
Start the server
Release v1.2
Push to origin
Commit it
Merge feature/login into main
Restart nginx
Install lodash
Push my changes
Pull the latest
Tag v2.0.1
PR 머지해줘
Merge PR 42
Merge #42
Release 1.2
Release version 2.1
Start the dev server on port 3000
Merge main into my branch
Push the tags
Stop the container
Start it
Merge it into main
Push this up
Open a pull request`)
}

func TestAGitStepGetsTheShell(t *testing.T) {
	for _, request := range []string{"fix the typo, then git commit -am fix", "fix the typo, then git add -A and git commit"} {
		tasks := graphOf(t, request).Tasks
		assert.Equal(t, taskgraph.ShellAccess, tasks[len(tasks)-1].AccessOrDefault(), request)
	}
}
