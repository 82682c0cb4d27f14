package view

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

func runOf(t *testing.T, graph *taskgraph.Graph) *state.Run {
	run := &state.Run{ID: "r"}
	require.NoError(t, run.Apply(&state.Event{Kind: state.Planned, Graph: graph, Settings: &state.Settings{}}))
	return run
}

// fannedOut is a run whose one task, port, has the items.
func fannedOut(t *testing.T, items []string) *state.Run {
	graph := &taskgraph.Graph{Tasks: []taskgraph.Task{{ID: "port", Type: taskgraph.Modify, Text: "Port {item}", ForEach: &taskgraph.ForEach{Items: items}}}}
	tasks, err := graph.ItemTasks("port", items, len(items), false)
	require.NoError(t, err)
	graph.Tasks = append(graph.Tasks, tasks...)
	return runOf(t, graph)
}

func TestBoardFoldsItems(t *testing.T) {
	var items []string
	for n := range 1000 {
		items = append(items, fmt.Sprintf("file%d\x1b[2J", n+1))
	}
	run := fannedOut(t, items)
	b := newBoard(run, state.SecretsIn(nil))
	for id, status := range map[string]state.Status{"port.1": state.Completed, "port.2": state.Failed, "port.3": state.Running} {
		e := &state.Event{Kind: state.Moved, Task: id, Status: status}
		require.NoError(t, run.Apply(e))
		b.update(run, e)
	}
	lines := b.lines(200, 24, time.Now())
	assert.NotContains(t, strings.Join(lines, ""), "\x1b[2J")
	require.Len(t, lines, 5)
	assert.Regexp(t, `▸ port +Port \{item\} +1000 items: 1 completed, 1 failed, 1 running, 997 pending`, ansi.Strip(lines[0]))
	assert.Regexp(t, `✗ port.2 file2`, ansi.Strip(lines[1]))
	assert.Regexp(t, `▸ port.3 file3`, ansi.Strip(lines[2]))
	assert.Contains(t, lines[3], " 2/1000 ")
}

func TestOnlyAnAgentWithoutItsWorkStartsOver(t *testing.T) {
	run := fannedOut(t, []string{"a", "b"})
	run.Status = state.Interrupted
	for n, i := range run.Plan.FanOuts[0].Items {
		run.Plan.Nodes[i].Access = taskgraph.EditAccess
		run.Tasks[i] = state.Record{Status: state.Interrupted, Change: &state.Change{ID: fmt.Sprint(n), Ref: fmt.Sprint("refs/", n), Files: []string{"f"}}}
	}
	remembering := &run.Tasks[run.Plan.FanOuts[0].Items[0]]
	remembering.Rework = &state.Rework{From: new(*remembering.Change)}
	text := Summary(&result.Outcome{Run: run}, Hints{}, false)
	assert.Contains(t, text, "A resume starts port.2 (b) again")
	assert.Regexp(t, `port.2 +interrupted .*its work is kept in refs/1`, text)
}

const hostile = "@everyone fixes #12 GH-3 <img src=x> [a](http://b.c) www.d.e f@g.hi **j** $k$ `` ` |\n```\n# l\n`@m` \\`@n` `o`@p"

func TestReportsKeepTextAsText(t *testing.T) {
	run := fannedOut(t, []string{strings.ReplaceAll(hostile, "\n", " "), "/home/me/project/a.js /home/me/.ssh/key hunter2hunter2"})
	run.Plan.Graph.Request = hostile
	for _, i := range run.Plan.FanOuts[0].Items {
		run.Tasks[i] = state.Record{Status: state.Failed, Reason: hostile, Change: &state.Change{Landed: true, Files: []string{hostile}, Summary: hostile, Branch: hostile}}
	}
	outcome, secrets := &result.Outcome{Run: run}, state.SecretsIn([]string{"DB_PASSWORD=hunter2hunter2"})
	text := Markdown([]*result.Outcome{outcome}, secrets, "/home/me/project", []string{"/home/me", "", "/"})
	assert.Contains(t, text, "./a.js …/key [secret:DB_PASSWORD]")
	assert.Contains(t, text, "No check has passed on changes of `port`")

	var page strings.Builder
	require.NoError(t, goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(text), &page))
	assert.Contains(t, page.String(), "<code>@everyone</code> fixes <code>#12</code>")
	outsideCode := regexp.MustCompile(`(?s)<code[^>]*>.*?</code>`).ReplaceAllString(page.String(), "")
	assert.NotRegexp(t, `[@#$]|GH-3|<(a|img|h1|!--)|<strong>j`, outsideCode)

	page.Reset()
	require.NoError(t, WriteReport(&page, outcome, secrets, func([]*state.Change, func(int, string)) {}))
	assert.Contains(t, page.String(), "&lt;img")
	assert.NotRegexp(t, `<img|hunter2`, page.String())
}

func TestMarkdownFitsAPullRequest(t *testing.T) {
	long := strings.Repeat("한 @", 1000)
	graph := &taskgraph.Graph{Request: strings.Repeat("`", 100_000)}
	for n := range 600 {
		graph.Tasks = append(graph.Tasks, taskgraph.Task{ID: fmt.Sprint("t", n), Type: taskgraph.Modify, Text: long, Check: long})
	}
	run := runOf(t, graph)
	for i := range run.Tasks {
		run.Tasks[i] = state.Record{Status: state.Failed, Reason: long}
		if i%2 == 0 {
			run.Tasks[i] = state.Record{Status: state.Completed, Change: &state.Change{Landed: true, Files: []string{long}}}
		}
	}
	text := Markdown([]*result.Outcome{{Run: run}}, state.SecretsIn(nil), "", nil)
	assert.Less(t, len(text), 65536)
	assert.Len(t, regexp.MustCompile(`(?m)^- and \d+ more$`).FindAllString(text, -1), 3)
	assert.Contains(t, text, "300 completed, 300 failed")

	run.Reason = long
	text = Markdown(slices.Repeat([]*result.Outcome{{Run: run}}, 12), state.SecretsIn(nil), "", nil)
	assert.Less(t, len(text), 65536)
	assert.Contains(t, text, "leaves out the first 2 runs")
	assert.Equal(t, 10, strings.Count(text, "300 completed, 300 failed"))
}
