package executor

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/detoks/detoks/taskgraph"
)

func TestJudge(t *testing.T) {
	reader, editor := taskgraph.Task{Access: taskgraph.ReadAccess}, taskgraph.Task{Access: taskgraph.EditAccess}
	checker, doer := taskgraph.Task{Type: taskgraph.Validate, Access: taskgraph.CheckAccess}, taskgraph.Task{Access: taskgraph.ShellAccess}
	tester := checker
	tester.MustRun = true
	for _, c := range []struct {
		task    taskgraph.Task
		result  Result
		changed bool
		refusal string
	}{
		{editor, Result{Answer: "I made one of three. Shall I go on?"}, true, "stopped to ask: Shall I go on?"},
		{editor, Result{Answer: "Done so far.\n\n**Should I update main.go too?**\n1. Yes\n2. No"}, true, "update main.go too?"},
		{editor, Result{Answer: "Go on? (y/n)"}, true, "stopped to ask"},
		{editor, Result{Answer: "나머지도 할까요？"}, true, "stopped to ask"},
		{editor, Result{Answer: "Why did it fail? The lock was held."}, true, ""},
		{editor, Result{Answer: "Anything else?", Outcome: Done}, true, ""},
		{editor, Result{Outcome: Done}, false, "changed nothing"},
		{reader, Result{Answer: "Ready to ship?", IsDraft: true}, false, ""},
		{reader, Result{Answer: "x"}, true, "tried to edit"},
		{reader, Result{Answer: "x", Outcome: GaveUp, TriedToEdit: true}, false, "tried to edit"},
		{checker, Result{Outcome: Done, OnlyLooked: true}, false, ""},
		{checker, Result{Outcome: Done, ReportsEdits: true}, true, ""},
		{checker, Result{Outcome: Done}, true, "tried to edit"},
		{checker, Result{Outcome: Done, OnlyLooked: true, Denied: []string{"Bash"}}, false, "could not run what it tried to"},
		{tester, Result{Outcome: Done, OnlyLooked: true}, false, "ran no command"},
		{tester, Result{Outcome: Done, Denied: []string{"Bash"}}, false, ""},
		{tester, Result{Outcome: Done, Failure: "make test: red"}, false, "its command failed"},
		{editor, Result{Answer: "Shall I go on? 🙂"}, true, "stopped to ask"},
		{editor, Result{Answer: "The pattern is now `colou?`"}, true, ""},
		{doer, Result{Answer: "The deploy failed.", Failure: "./deploy: 1", HasSucceeded: true}, false, "its command failed"},
		{doer, Result{Outcome: Done, Failure: "pgrep server: ", HasSucceeded: true}, false, ""},
		{doer, Result{Outcome: Done, Idle: true, OnlyLooked: true}, false, "ran nothing"},
		{doer, Result{Answer: "I read it.", OnlyLooked: true}, false, "did not say that it finished"},
		{doer, Result{Outcome: Done, Failure: "git push: rejected"}, false, "its command failed: git push: rejected"},
	} {
		_, err := judge(&Attempt{Brief: Brief{Task: &c.task}}, c.result, c.changed)
		if c.refusal == "" {
			assert.NoError(t, err, "%+v", c.result)
		} else {
			assert.ErrorContains(t, err, c.refusal, "%+v", c.result)
		}
	}
}
