package view

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

//go:embed report.html
var reportTemplate string

type report struct {
	ID, Standing, Started, Wall, TaskTime, Usage, Tally, Request string
	Status                                                       state.Status
	Notes, Unverified                                            []string
	Graph                                                        picture
	Timeline                                                     timeline
	Tasks                                                        []reportedTask
	// Dropped is what tasks had landed before they were taken out of the run.
	Dropped []diffLine
}

type reportedTask struct {
	Anchor, ID, Title, Text, Command, Detail, Took, Usage, Prompt, Output, Continues string
	Type                                                                             taskgraph.Type
	Status                                                                           state.Status
	Attempts                                                                         int
	Needs                                                                            []reportedEdge
	// Items holds those of a fan-out that are shown, and Unlisted counts the rest.
	Items    []reportedTask
	Unlisted int
	Diff     []diffLine
}

type reportedEdge struct{ Anchor, ID, Why string }

type diffLine struct{ Class, Text string }

func anchor(i int) string { return fmt.Sprint("task-", i) }

// WriteReport writes a run as one HTML page with no script, which loads nothing. patches gives visit those of some changes.
func WriteReport(w io.Writer, o *result.Outcome, secrets *state.Secrets, patches patcher) error {
	run := foldRun(o.Run)
	critical := slowestChain(run)
	safe := func(text string) string { return Plain(secrets.Hide(text)) }
	// The more tasks, the less of each, so that a browser can still open the page.
	const pageSize, mostItems = 16 << 20, 100
	shown := min(len(run.Tasks), len(run.Plan.Order)+mostItems*len(run.Plan.FanOuts))
	longest := min(256<<10, max(1<<10, pageSize/shown))
	page := report{
		ID: run.ID, Status: run.Status, Standing: standing(run), Started: run.Started.Format("2006-01-02 15:04:05"), Wall: duration(wallTime(run)),
		Request: safe(run.Plan.Graph.Request), Graph: pictureOf(run, critical), Timeline: timelineOf(run, critical),
	}
	if run.Usage.Calls > 0 {
		page.Usage = run.Usage.String()
	}
	for _, doubt := range doubts(o.Run) {
		page.Unverified = append(page.Unverified, safe(doubt))
	}
	for _, note := range run.Plan.Graph.Notes {
		page.Notes = append(page.Notes, safe(note))
	}
	var listed []int
	itemsListed, unlisted := map[int][]int{}, map[int]int{}
	for i := range run.Tasks {
		if isMember(&run.Plan.Nodes[i]) {
			continue
		}
		if f := run.Plan.FanOutAt(i); f != nil {
			items := itemsOf(o.Run, f).inOrderOfUrgency()
			itemsListed[i], unlisted[i] = items[:min(len(items), mostItems)], max(0, len(items)-mostItems)
		}
		listed = append(append(listed, i), itemsListed[i]...)
	}
	diffs := diffsOf(o.Run, listed, patches, safe, longest)
	page.Dropped = diffs[taskgraph.None]
	reported := func(i int) reportedTask {
		node, record := &run.Plan.Nodes[i], &run.Tasks[i]
		task := reportedTask{
			Anchor: anchor(i), ID: Visible(node.ID), Title: safe(label(node, 90)), Text: safe(node.Text), Command: Visible(secrets.Hide(node.Run)), Type: node.Type, Status: shownStatus(run, i),
			Detail: safe(detailOf(record)), Attempts: len(record.Attempts), Output: safe(output(o, i, longest)),
		}
		if task.Attempts > 0 {
			task.Took = duration(record.Took)
		}
		if task.Attempts > 0 && !isFanOut(node) {
			prompt, _ := state.Excerpt(filepath.Join(o.Dir, state.PromptName(record.Attempts[task.Attempts-1])), longest, "")
			task.Prompt = safe(prompt)
		}
		if record.Conversation != nil {
			task.Continues = Visible(record.Conversation.From)
		}
		if record.Usage.Calls > 0 {
			task.Usage = record.Usage.String()
		}
		for _, dep := range node.Deps {
			if !isMember(node) {
				task.Needs = append(task.Needs, reportedEdge{anchor(dep), Visible(run.Plan.Nodes[dep].ID), safe(run.Plan.Reason(i, dep))})
			}
		}
		task.Diff, task.Unlisted = diffs[i], unlisted[i]
		return task
	}
	var taskTime time.Duration
	for i := range run.Tasks {
		taskTime += o.Run.Tasks[i].Took
		if isMember(&run.Plan.Nodes[i]) {
			continue
		}
		task := reported(i)
		for _, item := range itemsListed[i] {
			task.Items = append(task.Items, reported(item))
		}
		page.Tasks = append(page.Tasks, task)
	}
	page.Tally, page.TaskTime = tally(totals(o.Run, nil)), duration(taskTime)
	return template.Must(template.New("").Parse(reportTemplate)).Execute(w, page)
}

type patcher = func(changes []*state.Change, visit func(n int, patch string))

// diffsOf gives each of some nodes all that it has landed, and then its latest change. Those of dropped tasks are under None.
func diffsOf(run *state.Run, nodes []int, patches patcher, safe func(string) string, longest int) map[int][]diffLine {
	var changes []*state.Change
	var owners []int
	add := func(i int, change *state.Change) {
		if change != nil && change.Name() != "" {
			changes, owners = append(changes, change), append(owners, i)
		}
	}
	for _, i := range nodes {
		for _, landed := range run.Landed(i) {
			if landed.Change != run.Tasks[i].Change {
				add(i, landed.Change)
			}
		}
		add(i, run.Tasks[i].Change)
	}
	for _, dropped := range run.Dropped {
		add(taskgraph.None, dropped.Change)
	}
	texts, diffs := map[int][]string{}, map[int][]diffLine{}
	patches(changes, func(n int, patch string) {
		texts[owners[n]] = append(texts[owners[n]], state.Shorten(safe(patch), longest, ""))
	})
	for i, text := range texts {
		diffs[i] = diffLines(strings.Join(text, ""), longest)
	}
	return diffs
}

func diffLines(patch string, longest int) (lines []diffLine) {
	for line := range strings.Lines(state.Shorten(patch, longest, "")) {
		class := map[byte]string{'+': "added", '-': "removed", '@': "place", 'd': "file"}[line[0]]
		if slices.Contains([]string{"+++ ", "--- "}, line[:min(4, len(line))]) {
			class = "place"
		}
		lines = append(lines, diffLine{class, line})
	}
	return lines
}
