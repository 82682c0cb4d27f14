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
	usage   state.Usage
	secrets *state.Secrets
	// rows is in stage order, without joins and without what was done before; rowOf finds one by its id.
	rows  []*row
	rowOf map[string]*row
	// selected is the id of the task that the keys act on, or empty.
	selected string
}

type row struct {
	node     *taskgraph.Node
	record   state.Record
	activity string
}

func newBoard(run *state.Run, secrets *state.Secrets) *board {
	b := &board{began: time.Now().Add(-run.Elapsed), usage: run.Usage, secrets: secrets}
	b.layOut(run)
	return b
}

func (b *board) layOut(run *state.Run) {
	earlier := b.rowOf
	b.rows, b.rowOf = nil, map[string]*row{}
	for _, stage := range run.Plan.Stages {
		for _, i := range stage {
			node := run.Plan.Nodes[i]
			if node.Join || node.Done || isSpare(&node, &run.Tasks[i]) {
				continue
			}
			node.Text, node.Run = b.secrets.Hide(node.Text), b.secrets.Hide(node.Run)
			r := cmp.Or(earlier[node.ID], &row{})
			r.node, r.record = &node, run.Tasks[i]
			r.record.Status = shownStatus(run, i)
			b.rows, b.rowOf[node.ID] = append(b.rows, r), r
		}
	}
}

func (b *board) update(run *state.Run, e *state.Event) {
	b.usage = run.Usage
	i, isAboutTask := run.Plan.Index(e.Task)
	if e.Kind == state.Extended {
		b.layOut(run)
	} else if isAboutTask && e.Kind == state.Moved {
		// A later round gets its row when it begins, and a recheck changes how its check is shown.
		node := &run.Plan.Nodes[i]
		if node.IsSpare && !isSpare(node, &run.Tasks[i]) || node.Replaces != taskgraph.None && e.Status == state.Completed {
			b.layOut(run)
		}
	}
	if r := b.rowOf[e.Task]; r != nil {
		r.record = run.Tasks[i]
		if e.Attempt > 0 {
			r.activity = ""
		}
	}
}

// moveSelection begins at the first task that is running.
func (b *board) moveSelection(by int) {
	at := slices.Index(b.rows, b.rowOf[b.selected])
	if at < 0 {
		at, by = slices.IndexFunc(b.rows, func(r *row) bool { return r.record.Status == state.Running }), 0
	}
	if len(b.rows) > 0 {
		b.selected = b.rows[max(0, min(at+by, len(b.rows)-1))].node.ID
	}
}

var (
	faint = lipgloss.NewStyle().Faint(true)
	bold  = lipgloss.NewStyle().Bold(true)
)

// look gives each status a sign of its own, so that colour is never the only difference.
// rank says which rows stay when the screen is too short for all.
func look(status state.Status) (sign string, style lipgloss.Style, rank int) {
	plain := lipgloss.NewStyle()
	switch status {
	case state.Waiting:
		return "?", plain.Foreground(lipgloss.Yellow), 0
	case state.Running:
		return "▸", plain.Foreground(lipgloss.Cyan), 1
	case state.Failed, state.Interrupted:
		return "✗", plain.Foreground(lipgloss.Red), 2
	case state.Pending:
		return "·", faint, 3
	case state.Completed, repaired:
		return "✓", plain.Foreground(lipgloss.Green), 4
	}
	return "-", faint, 5
}

// lines draws the board within a screen.
func (b *board) lines(width, height int, now time.Time) []string {
	counts := map[state.Status]int{}
	for _, r := range b.rows {
		counts[r.record.Status]++
	}
	shown := b.fitting(height - 2)
	ids := 0
	for _, r := range shown {
		ids = min(max(ids, displayWidth(r.node.ID)), width/5)
	}
	var lines []string
	for n, r := range shown {
		margin := ""
		if n == 0 || shown[n-1].node.Stage != r.node.Stage {
			margin = fmt.Sprint("stage ", r.node.Stage)
		}
		line := r.line(pad(oneLine(margin, 9), 9), ids, width, now)
		if r.node.ID == b.selected {
			line = lipgloss.NewStyle().Reverse(true).Render(ansi.Strip(line))
		}
		lines = append(lines, line)
	}

	settled := len(b.rows) - counts[state.Pending] - counts[state.Running] - counts[state.Waiting]
	figures := fmt.Sprintf(" %d/%d  %s", settled, len(b.rows), duration(now.Sub(b.began)))
	if b.usage.Calls > 0 {
		figures += "  " + b.usage.String()
	}
	cells := max(0, min(30, width-displayWidth(figures)-1))
	filled := cells * settled / max(1, len(b.rows))
	footer := tally(counts)
	if hidden := len(b.rows) - len(shown); hidden > 0 {
		footer += fmt.Sprintf("; %d not shown", hidden)
	}
	return append(lines, strings.Repeat("█", filled)+faint.Render(strings.Repeat("░", cells-filled))+ansi.Truncate(figures, width-cells, "…"), faint.Render(oneLine(footer, width)))
}

// fitting keeps what is selected or needs the user, then what is running, what has failed, what comes next and what ended last.
func (b *board) fitting(room int) []*row {
	if len(b.rows) <= room {
		return b.rows
	}
	var byRank [6][]int
	for n, r := range b.rows {
		_, _, rank := look(r.record.Status)
		if r.node.ID == b.selected {
			byRank[0] = slices.Insert(byRank[0], 0, n)
		} else {
			byRank[rank] = append(byRank[rank], n)
		}
	}
	slices.Reverse(byRank[4])
	kept := slices.Concat(byRank[:]...)[:max(0, room)]
	slices.Sort(kept)
	rows := make([]*row, len(kept))
	for n, at := range kept {
		rows[n] = b.rows[at]
	}
	return rows
}

func (r *row) line(margin string, ids, width int, now time.Time) string {
	record := &r.record
	sign, style, _ := look(record.Status)
	figures, detail := "", detailOf(record)
	switch {
	case record.Status == state.Running && record.Ended.IsZero():
		figures, detail = duration(now.Sub(record.Started)), r.activity
		if record.Rework != nil && record.Rework.Round > 0 {
			figures = fmt.Sprint("round ", record.Rework.Round, " ", figures)
		}
	case record.Status == state.Running && strings.HasPrefix(r.activity, executor.MergedCheck):
		figures, detail = duration(record.Took), r.activity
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
	title := label(r.node, room)
	if detail != "" {
		title = label(r.node, max(room/2, room-displayWidth(detail)-2))
		detail = "  " + oneLine(detail, room-displayWidth(title)-2)
	}
	gap := strings.Repeat(" ", max(1, room+1-displayWidth(title+detail)))
	line := faint.Render(margin) + style.Render(sign+" "+pad(oneLine(r.node.ID, ids), ids)) + " " + title + faint.Render(detail) + gap + figures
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
