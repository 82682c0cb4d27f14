package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/detoks/detoks/state"
)

// picture is the graph, one column to a stage.
type picture struct {
	Width, Height int
	Stages        []mark
	Boxes         []box
	Edges         []curve
}

type mark struct {
	X     int
	Label string
}

type box struct {
	X, Y, Width             int
	Anchor, ID, Title, Sign string
	Status                  state.Status
	Critical                bool
}

type curve struct {
	Path     string
	Critical bool
}

const (
	boxWidth, boxHeight = 200, 46
	columnGap, rowGap   = 48, 14
	topMargin           = 28
)

func boxOf(run *state.Run, i, columns int, critical map[int]bool) box {
	sign, _ := look(shownStatus(run, i))
	node := &run.Plan.Nodes[i]
	title := label(node, columns)
	if f := run.Plan.FanOutAt(i); f != nil && len(f.Items) > 0 {
		title = oneLine(itemsOf(run, f).tally(), columns)
	}
	return box{Anchor: anchor(i), ID: oneLine(node.ID, 20), Title: title, Sign: sign, Status: shownStatus(run, i), Critical: critical[i]}
}

func pictureOf(run *state.Run, critical map[int]bool) picture {
	var p picture
	boxes := make([]box, len(run.Tasks))
	for stage, members := range run.Plan.Stages {
		// Each task goes near what it needs, which uncrosses most edges.
		near := map[int]float64{}
		for _, i := range members {
			for _, dep := range run.Plan.Nodes[i].Deps {
				near[i] += float64(boxes[dep].Y) / float64(len(run.Plan.Nodes[i].Deps))
			}
		}
		x := 2 + stage*(boxWidth+columnGap)
		for n, i := range slices.SortedStableFunc(slices.Values(members), func(a, b int) int { return cmp.Compare(near[a], near[b]) }) {
			boxes[i] = boxOf(run, i, 25, critical)
			boxes[i].X, boxes[i].Y = x, topMargin+n*(boxHeight+rowGap)
			p.Boxes, p.Height = append(p.Boxes, boxes[i]), max(p.Height, boxes[i].Y+boxHeight+rowGap)
			for _, dep := range run.Plan.Nodes[i].Deps {
				p.Edges = append(p.Edges, curve{pathBetween(boxes[dep], boxes[i]), critical[dep] && critical[i]})
			}
		}
		p.Stages, p.Width = append(p.Stages, mark{x, fmt.Sprint("Stage ", stage)}), x+boxWidth+2
	}
	return p
}

// pathBetween takes an edge that skips stages through the gap between two rows, so that it seems to touch no other task.
func pathBetween(from, to box) string {
	x, y := from.X+boxWidth, from.Y+boxHeight/2
	path := fmt.Sprintf("M%d %d", x, y)
	bend := func(endY int) {
		path += fmt.Sprintf("C%d %d %d %d %d %d", x+columnGap/2, y, x+columnGap/2, endY, x+columnGap, endY)
	}
	if to.X-x > columnGap {
		gap := from.Y + boxHeight + rowGap/2
		bend(gap)
		x, y = to.X-columnGap, gap
		path += fmt.Sprintf("H%d", x)
	}
	bend(to.Y + boxHeight/2)
	return path
}

// slowestChain is the critical path as it turned out: the chain of tasks that took longest.
func slowestChain(run *state.Run) map[int]bool {
	took, before, last := make([]time.Duration, len(run.Tasks)), make([]int, len(run.Tasks)), run.Plan.Order[0]
	for _, i := range run.Plan.Order {
		before[i] = -1
		for _, dep := range run.Plan.Nodes[i].Deps {
			if took[dep] > took[i] {
				took[i], before[i] = took[dep], dep
			}
		}
		took[i] += run.Tasks[i].Took
		if took[i] > took[last] {
			last = i
		}
	}
	chain := map[int]bool{}
	for i := last; i >= 0 && took[i] > 0; i = before[i] {
		chain[i] = true
	}
	return chain
}

// timeline has a bar for each task's latest attempt.
type timeline struct {
	Height int
	Ticks  []mark
	Bars   []box
}

const barsLeft, barsWidth, barHeight = 150, 760, 24

func timelineOf(run *state.Run, critical map[int]bool) timeline {
	var started []int
	for i, record := range run.Tasks {
		if !record.Started.IsZero() && !isMember(&run.Plan.Nodes[i]) {
			started = append(started, i)
		}
	}
	slices.SortStableFunc(started, func(a, b int) int { return run.Tasks[a].Started.Compare(run.Tasks[b].Started) })
	// Time in which nothing ran, as before a resume, is cut down to a second.
	var spans [][2]time.Duration
	var reached time.Time
	total := time.Duration(0)
	for _, i := range started {
		from, to := run.Tasks[i].Started, cmp.Or(run.Tasks[i].Ended, time.Now())
		start := total + min(from.Sub(cmp.Or(reached, from)), time.Second)
		spans = append(spans, [2]time.Duration{start, start + to.Sub(from)})
		if to.After(reached) {
			reached, total = to, start+to.Sub(from)
		}
	}
	total = max(total, 10*time.Millisecond)
	at := func(d time.Duration) int { return barsLeft + int(barsWidth*float64(d)/float64(total)) }
	t := timeline{Height: topMargin + len(started)*barHeight}
	for n, i := range started {
		bar := boxOf(run, i, 90, critical)
		bar.X, bar.Y, bar.Width = at(spans[n][0]), topMargin+n*barHeight, max(2, at(spans[n][1])-at(spans[n][0]))
		bar.Title = duration(spans[n][1] - spans[n][0])
		t.Bars = append(t.Bars, bar)
	}
	step := time.Duration(math.Pow10(int(math.Log10(float64(total) / 2))))
	for _, factor := range []time.Duration{2, 5} {
		if total/step > 8 && (factor == 5 || total/step <= 16) {
			step *= factor
		}
	}
	for d := time.Duration(0); d <= total; d += step {
		t.Ticks = append(t.Ticks, mark{at(d), d.String()})
	}
	return t
}
