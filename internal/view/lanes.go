package view

import (
	"fmt"
	"slices"
	"strings"
)

// Past these a drawing says less than the list.
const (
	mostLanes = 24
	mostDrawn = 200
)

// junctions is indexed by the sides that a cell joins: up 1, down 2, left 4, right 8.
var junctions = []rune(" │││─┘┐┤─└┌├─┴┬┼")

// drawing shows the graph as git shows history: one task to a line, and a lane down from each to those that need it.
// It is empty for a graph that is too large.
func (in *Inspection) drawing() string {
	if len(in.shown.Order) > mostDrawn || len(in.shown.Order) < 2 {
		return ""
	}
	var tasks []*InspectedTask
	for _, i := range slices.Concat(in.shown.Stages...) {
		tasks = append(tasks, new(in.task(i)))
	}
	needed, ids := map[string]int{}, 0
	for _, t := range tasks {
		for _, dep := range t.DependsOn {
			needed[dep]++
		}
		ids = min(max(ids, displayWidth(t.ID)), 24)
	}
	var lanes []string
	pictures, widest := make([]string, len(tasks)), 0
	for n, t := range tasks {
		pictures[n], lanes = drawRow(t, lanes, needed)
		widest = max(widest, len(lanes))
		if widest > mostLanes {
			return ""
		}
	}
	var text strings.Builder
	for n, t := range tasks {
		fmt.Fprintf(&text, "%s%s\n", pad(pictures[n], 2*widest+1), strings.TrimSpace(pad(Visible(t.ID), ids)+"  "+t.caption(max(20, 76-2*widest-ids))))
	}
	return text.String() + "\n"
}

// drawRow puts a task in a lane that ends at it, or else in a free one. lanes holds the task that each comes from.
func drawRow(t *InspectedTask, lanes []string, needed map[string]int) (picture string, after []string) {
	own, touched := -1, []int{}
	for lane, from := range lanes {
		if slices.Contains(t.DependsOn, from) {
			touched, needed[from] = append(touched, lane), needed[from]-1
			if needed[from] == 0 {
				own = lane
			}
		}
	}
	if own < 0 {
		own = slices.Index(lanes, "")
		if own < 0 {
			own, lanes = len(lanes), append(lanes, "")
		}
	}
	left, right := slices.Min(append(touched, own)), slices.Max(append(touched, own))
	var cells strings.Builder
	for lane, from := range lanes {
		sides := 0
		for bit, joined := range []bool{from != "", needed[from] > 0, lane > left && lane <= right, lane >= left && lane < right} {
			if joined {
				sides |= 1 << bit
			}
		}
		switch {
		case lane == own:
			cells.WriteRune('●')
		case from != "" && !slices.Contains(touched, lane):
			cells.WriteRune('│') // it only passes by
		default:
			cells.WriteRune(junctions[sides])
		}
		cells.WriteRune(junctions[sides&8])
		if lane == own {
			lanes[lane] = t.ID
		}
		if needed[lanes[lane]] == 0 {
			lanes[lane] = ""
		}
	}
	return cells.String(), lanes
}
