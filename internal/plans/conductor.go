package plans

import (
	"fmt"

	"github.com/detoks/detoks/lazy"
)

// Conductor is the plan.md of a conductor track.
const Conductor Format = "conductor"

var (
	trackTask = lazy.Regexp(`^\**Task\**\s*:`)
	// A phase ends with the user's own check of it.
	trackCheckpoint = lazy.Regexp(`(?i)Conductor\W+User Manual Verification|Phase Verification (?:&|and) Checkpoint`)
)

func readConductor(d *document) bool {
	entries, named := listIn(d.lines, hasBox), 0
	for _, lines := range entries {
		if trackTask.MatchString(lines[0].box().rest) {
			named++
		}
	}
	hasCheckpoint := named > 0 && trackCheckpoint.MatchString(d.text)
	if 2*named <= len(entries) && !hasCheckpoint {
		return false
	}
	phase, place, from := 0, 0, 0
	for _, lines := range entries {
		if phase == 0 || titlesIn(d.lines[from:lines[0].number-1], phaseTitle) != nil {
			phase, place = phase+1, 0
		}
		place, from = place+1, lines[0].number
		it := d.addBox(fmt.Sprint(phase, ".", place), lines)
		it.manual = it.manual || trackCheckpoint.MatchString(it.Title)
	}
	d.finish(nil, func() { d.orderAsStated("a track's tasks are done in order") })
	return true
}
