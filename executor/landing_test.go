package executor_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// letters is a workspace whose files are the one-letter ids of the tasks that have landed.
// A check fails if they have all of its letters, and a task conflicts with the letters of its text.
type letters struct {
	executor.InPlace
	landed, merged string
	sync.Mutex
	checks []string
}

func (l *letters) BeginLanding(context.Context, string) (executor.Landing, error) {
	return lettersLanding{l}, nil
}

func (l *letters) Run(_ context.Context, a *executor.Attempt) (executor.Result, error) {
	l.Lock()
	defer l.Unlock()
	l.checks = append(l.checks, a.Task.Run+" on "+a.Root)
	if strings.Trim(a.Task.Run, a.Root) == "" {
		return executor.Result{}, errors.New("red")
	}
	return executor.Result{}, nil
}

type lettersLanding struct{ *letters }

func (l lettersLanding) Merge(task *taskgraph.Task, _ *state.Change) ([]string, error) {
	unseen := strings.Split(l.landed, "")
	if strings.ContainsAny(l.landed+l.merged, task.Text) {
		return unseen, &executor.Error{Verdict: executor.Conflicted}
	}
	l.merged += task.ID
	return unseen, nil
}

func (l lettersLanding) Enter(_ context.Context, a *executor.Attempt) (func(), error) {
	a.Root = l.landed + l.merged
	return func() {}, nil
}

func (l lettersLanding) Commit(task *taskgraph.Task, _ *state.Change) error {
	l.landed += task.ID
	return nil
}

func (l lettersLanding) HasMoved(*state.Change) (bool, error) { return l.landed != "", nil }
func (l lettersLanding) Forget()                              { l.merged = "" }
func (lettersLanding) Keep(*state.Change) error               { return nil }
func (lettersLanding) Head() string                           { return "" }
func (lettersLanding) Close()                                 {}

func TestVerifiedLanding(t *testing.T) {
	for name, c := range map[string]struct {
		// Each task is its id, its text and its check.
		tasks, before, after string
		checks               []string
	}{
		"alone, on the files that it was checked on": {"a:z:x", "", "a", nil},
		"equal checks run once":                      {"a:z:x b:z:x c:z:x d:z:y", "", "abcd", []string{"x on abcd", "y on abcd"}},
		"only a failure splits them":                 {"a:z:ad b:z:ad c:z:ad d:z:ad", "", "abc", []string{"ad on ab", "ad on abc", "ad on abcd", "ad on abcd", "ad on abcd"}},
		"it must pass the checks that it never saw":  {"a:z:ab b:z:", "a", "a", []string{"ab on a", "ab on ab"}},
		"unless those fail without it":               {"a:z:a b:z:", "a", "ab", []string{"a on a", "a on ab"}},
		"it conflicts only with what does land":      {"a:z: b:z:ab c:b:", "a", "ac", []string{"ab on ab"}},
	} {
		var tasks []string
		for task := range strings.FieldsSeq(c.tasks) {
			parts := strings.Split(task, ":")
			tasks = append(tasks, "{id: "+parts[0]+", access: edit, text: "+parts[1]+", check: '"+parts[2]+"'}")
		}
		plan, space := planOf(t, strings.Join(tasks, ",")), &letters{landed: c.before}
		batch := executor.Batch{Plan: executor.Assign(plan, nil, true), Jobs: 4, Log: func(executor.Proposal, string) {}}
		for i := len(c.before); i < len(plan.Nodes); i++ {
			batch.Proposals = append(batch.Proposals, executor.Proposal{Node: i})
		}
		endings, _ := (&executor.Worker{Shell: space, Workspace: space}).Land(t.Context(), batch)
		assert.Equal(t, c.after, space.landed, name)
		assert.Equal(t, c.checks, slices.Sorted(slices.Values(space.checks)), name)
		for n, end := range endings {
			hasLanded := strings.Contains(c.after, plan.Nodes[batch.Proposals[n].Node].ID)
			assert.Equal(t, hasLanded, end.Verdict == executor.Succeeded, name)
		}
	}
}
