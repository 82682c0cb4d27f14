package view

import (
	"fmt"
	"slices"
	"time"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// This file has what plain progress says of a fan-out.

// itemProgress is what has been said of one fan-out.
type itemProgress struct {
	// hasEnded holds the items that have, and named counts by status those that got a line.
	hasEnded map[int]bool
	named    map[state.Status]int
	// tally is the last count that was shown, and talliedAt when.
	tally     string
	talliedAt time.Time
}

func isOver(status state.Status) bool {
	return slices.Contains([]state.Status{state.Completed, state.Failed, state.Skipped, state.Unneeded}, status)
}

// meetItems announces the items that are new to it. The output of many is left to their logs.
func (p *Progress) meetItems(run *state.Run) {
	for n := range run.Plan.FanOuts {
		f := &run.Plan.FanOuts[n]
		isMany := len(f.Items) > mostListed
		p.mu.Lock()
		for _, i := range f.Members {
			p.isQuiet[run.Plan.Nodes[i].ID] = isMany || i == f.Finder
		}
		p.mu.Unlock()
		if len(f.Items) == 0 || p.fanOuts[f.Task.ID] != nil {
			continue
		}
		said := &itemProgress{hasEnded: map[int]bool{}, named: map[state.Status]int{}, talliedAt: time.Now()}
		p.fanOuts[f.Task.ID] = said
		for _, i := range f.Items {
			if isOver(run.Tasks[i].Status) {
				said.hasEnded[i] = true
			}
		}
		if len(said.hasEnded) == len(f.Items) {
			continue
		}
		line := amount(run.Plan, f) + ": " + headline(f.Task, 100)
		if isMany {
			line += fmt.Sprintf(" (logs %s shows their output)", Visible(f.Task.ID))
		}
		p.Say(p.label(f.Task.ID) + line + "\n")
	}
}

// itemMoved names the first items that fail or wait, and gives a count now and then.
func (p *Progress) itemMoved(run *state.Run, f *taskgraph.FanOut, i int) {
	node, record, said := &run.Plan.Nodes[i], &run.Tasks[i], p.fanOuts[f.Task.ID]
	needsNaming := record.Status == state.Failed || record.Status == state.Waiting
	if !node.IsItem() {
		isEndWithoutItems := i == f.Node && said == nil && run.Tasks[f.Finder].Status != state.Failed
		if !node.Done && (needsNaming || isEndWithoutItems) {
			sum := itemsOf(run, f)
			p.Say(p.label(f.Task.ID) + ending(&state.Record{Status: sum.status(), Reason: sum.detail()}) + "\n")
		} else if said != nil && i == f.Node && record.Status == state.Completed {
			p.sayTally(run, f)
		}
		return
	}
	if needsNaming {
		said.named[record.Status]++
		if said.named[record.Status] <= mostNamed {
			p.Say(p.label(node.ID) + itemText(&node.Task, 100) + ": " + ending(record) + "\n")
		}
	}
	if _, isResult := slices.BinarySearch(f.Items, i); !isResult {
		return
	} else if !isOver(record.Status) {
		delete(said.hasEnded, i)
		return
	}
	said.hasEnded[i] = true
	const longestSilence = 15 * time.Second
	ended, every := len(said.hasEnded), max(mostNamed, len(f.Items)/10)
	if ended == len(f.Items) || ended%every == 0 || time.Since(said.talliedAt) > longestSilence {
		p.sayTally(run, f)
	}
}

func (p *Progress) sayTally(run *state.Run, f *taskgraph.FanOut) {
	said, tally := p.fanOuts[f.Task.ID], itemsOf(run, f).tally()
	if tally != said.tally {
		p.Say(p.label(f.Task.ID) + tally + "\n")
	}
	said.tally, said.talliedAt = tally, time.Now()
}
