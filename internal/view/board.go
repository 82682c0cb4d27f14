package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// board is what the live view shows of a run. It is a copy, since the run belongs to another goroutine.
type board struct {
	began   time.Time
	secrets *state.Secrets
	run     state.Run
	// folded is the run's plan as it is shown.
	folded *taskgraph.Plan
	// activity has each task's latest line of output, and hidden its node without secrets once it has been drawn.
	activity map[string]string
	hidden   map[int]*taskgraph.Node
	// selected is the id of the task that the keys act on, or empty.
	selected string
}

// row is one line of the board. An item has the stage of its fan-out.
type row struct {
	at, stage int
	id        string
	status    state.Status
	record    *state.Record
}

func newBoard(run *state.Run, secrets *state.Secrets) *board {
	b := &board{began: time.Now().Add(-run.Elapsed), secrets: secrets, activity: map[string]string{}}
	b.copyRun(run)
	return b
}

func (b *board) copyRun(run *state.Run) {
	b.run = state.Run{Status: run.Status, Plan: run.Plan, Tasks: slices.Clone(run.Tasks), Usage: run.Usage}
	b.folded, b.hidden = foldPlan(run.Plan), map[int]*taskgraph.Node{}
}

func (b *board) update(run *state.Run, e *state.Event) {
	b.run.Usage = run.Usage
	if e.Kind == state.Extended || e.Kind == state.Undone {
		b.copyRun(run)
	} else if i, isAboutTask := run.Plan.Index(e.Task); isAboutTask {
		b.run.Tasks[i] = run.Tasks[i]
	}
	if e.Attempt > 0 {
		delete(b.activity, e.Task)
	}
}

// rows is in stage order, without joins and without what was done before.
func (b *board) rows() []row {
	rows := make([]row, 0, len(b.folded.Nodes))
	for stage, nodes := range b.folded.Stages {
		for _, i := range nodes {
			node, record := &b.folded.Nodes[i], &b.run.Tasks[i]
			switch {
			case !hasLine(node) || node.Done || isSpare(node, record):
			case isFanOut(node):
				rows = append(rows, b.fanOutRows(b.folded.FanOutAt(i), stage)...)
			default:
				rows = append(rows, row{i, stage, node.ID, shownStatus(&b.run, i), record})
			}
		}
	}
	return rows
}

// fanOutRows has, under the fan-out, the items that are running or selected, and the first that wait or have failed.
func (b *board) fanOutRows(f *taskgraph.FanOut, stage int) []row {
	items := itemsOf(&b.run, f)
	sum, shown := items.record(), slices.Clone(items.byStatus[state.Running])
	for _, nodes := range [][]int{items.byStatus[state.Waiting], items.byStatus[state.Failed]} {
		shown = append(shown, nodes[:min(len(nodes), mostNamed)]...)
	}
	if i, isKnown := b.folded.Index(b.selected); isKnown && b.folded.Nodes[i].ItemOf == f.Task.ID {
		shown = append(shown, i)
	}
	slices.Sort(shown)
	rows := []row{{f.Node, stage, f.Task.ID, sum.Status, &sum}}
	for _, i := range slices.Compact(shown) {
		rows = append(rows, row{i, stage, b.folded.Nodes[i].ID, shownStatus(&b.run, i), &b.run.Tasks[i]})
	}
	return rows
}

func (b *board) nodeOf(r row) *taskgraph.Node {
	if b.hidden[r.at] == nil {
		node := b.folded.Nodes[r.at]
		node.Text, node.Run = b.secrets.Hide(node.Text), b.secrets.Hide(node.Run)
		if node.IsItem() {
			node.Items = []string{b.secrets.Hide(strings.Join(node.Items, ", "))}
		}
		b.hidden[r.at] = &node
	}
	return b.hidden[r.at]
}

// moveSelection begins at the first task that is running.
func (b *board) moveSelection(by int) {
	rows := b.rows()
	at := slices.IndexFunc(rows, func(r row) bool { return r.id == b.selected })
	if at < 0 {
		at, by = slices.IndexFunc(rows, func(r row) bool { return r.status == state.Running }), 0
	}
	if len(rows) > 0 {
		b.selected = rows[max(0, min(at+by, len(rows)-1))].id
	}
}

var (
	faint = lipgloss.NewStyle().Faint(true)
	bold  = lipgloss.NewStyle().Bold(true)
)

// look gives each status a sign of its own, so that colour is never the only difference.
func look(status state.Status) (sign string, style lipgloss.Style) {
	plain := lipgloss.NewStyle()
	switch status {
	case state.Waiting:
		return "?", plain.Foreground(lipgloss.Yellow)
	case state.Running:
		return "▸", plain.Foreground(lipgloss.Cyan)
	case state.Failed, state.Interrupted:
		return "✗", plain.Foreground(lipgloss.Red)
	case state.Pending, state.Paused:
		return "·", faint
	case state.Completed, repaired:
		return "✓", plain.Foreground(lipgloss.Green)
	}
	return "-", faint
}

// rankOf says which rows stay when the screen is too short for all. Every frame asks it of every row, so it makes no style.
func rankOf(status state.Status) int {
	switch status {
	case state.Waiting:
		return 0
	case state.Running:
		return 1
	case state.Failed, state.Interrupted:
		return 2
	case state.Pending, state.Paused:
		return 3
	case state.Completed, repaired:
		return 4
	}
	return 5
}

// lines draws the board within a screen.
func (b *board) lines(width, height int, now time.Time) []string {
	rows, counts := b.rows(), totals(&b.run, func(node *taskgraph.Node) bool { return node.Done })
	total := 0
	for _, n := range counts {
		total += n
	}
	shown := b.fitting(rows, height-2)
	ids := 0
	for _, r := range shown {
		ids = min(max(ids, displayWidth(r.id)), width/5)
	}
	var lines []string
	for n, r := range shown {
		margin := ""
		if n == 0 || shown[n-1].stage != r.stage {
			margin = fmt.Sprint("stage ", r.stage)
		}
		line := b.line(r, pad(oneLine(margin, 9), 9), ids, width, now)
		if r.id == b.selected {
			line = lipgloss.NewStyle().Reverse(true).Render(ansi.Strip(line))
		}
		lines = append(lines, line)
	}

	settled := total - counts[state.Pending] - counts[state.Paused] - counts[state.Running] - counts[state.Waiting]
	figures := fmt.Sprintf(" %d/%d  %s", settled, total, duration(now.Sub(b.began)))
	if b.run.Usage.Calls > 0 {
		figures += "  " + b.run.Usage.String()
	}
	cells := max(0, min(30, width-displayWidth(figures)-1))
	filled := cells * settled / max(1, total)
	footer := tally(counts)
	if hidden := len(rows) - len(shown); hidden > 0 {
		footer += fmt.Sprintf("; %d not shown", hidden)
	}
	return append(lines, strings.Repeat("█", filled)+faint.Render(strings.Repeat("░", cells-filled))+ansi.Truncate(figures, width-cells, "…"), faint.Render(oneLine(footer, width)))
}

// fitting keeps what is selected or needs the user, then what is running, what has failed, what comes next and what ended last.
func (b *board) fitting(all []row, room int) []row {
	if len(all) <= room {
		return all
	}
	var byRank [6][]int
	for n, r := range all {
		rank := rankOf(r.status)
		// A fan-out that has begun stays, since its items say little without it.
		if isFanOut(&b.folded.Nodes[r.at]) && slices.Contains(noteworthy, r.status) {
			rank = 0
		}
		if r.id == b.selected {
			byRank[0] = slices.Insert(byRank[0], 0, n)
		} else {
			byRank[rank] = append(byRank[rank], n)
		}
	}
	slices.Reverse(byRank[4])
	kept := slices.Concat(byRank[:]...)[:max(0, room)]
	slices.Sort(kept)
	rows := make([]row, len(kept))
	for n, at := range kept {
		rows[n] = all[at]
	}
	return rows
}

func (b *board) line(r row, margin string, ids, width int, now time.Time) string {
	node, record, activity := b.nodeOf(r), r.record, b.activity[r.id]
	sign, style := look(r.status)
	figures, detail := "", b.secrets.Hide(detailOf(record))
	switch {
	case record.Status == state.Running && record.Ended.IsZero() && !isFanOut(node):
		figures, detail = duration(now.Sub(record.Started)), activity
		if record.Rework != nil && record.Rework.Round > 0 {
			figures = fmt.Sprint("round ", record.Rework.Round, " ", figures)
		}
	case record.Status == state.Running && strings.HasPrefix(activity, executor.MergedCheck):
		figures, detail = duration(record.Took), activity
	case len(record.Attempts) > 0:
		figures = duration(record.Took)
	}
	if spent := briefUsage(record.Usage); spent != "" {
		figures = spent + " " + figures
	}
	const narrow = 60
	if width < narrow {
		margin = ""
	}
	room := max(2, width-displayWidth(margin+figures)-ids-5)
	title := label(node, room)
	if detail != "" {
		title = label(node, max(room/2, room-displayWidth(detail)-2))
		detail = "  " + oneLine(detail, room-displayWidth(title)-2)
	}
	gap := strings.Repeat(" ", max(1, room+1-displayWidth(title+detail)))
	line := faint.Render(margin) + style.Render(sign+" "+pad(oneLine(r.id, ids), ids)) + " " + title + faint.Render(detail) + gap + figures
	return ansi.Truncate(line, width, "")
}

func briefUsage(u state.Usage) string {
	if u.Tokens() == 0 {
		return ""
	}
	tokens := fmt.Sprint(u.Tokens())
	if u.Tokens() >= 1000 {
		tokens = fmt.Sprintf("%.1fk", float64(u.Tokens())/1000)
	}
	cost := ""
	if u.CostKnown() {
		cost = fmt.Sprintf("$%.2f", u.Cost)
	}
	return tokens + " tok " + cmp.Or(cost, "$?")
}
