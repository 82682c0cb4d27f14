package plans

import (
	"strconv"
	"strings"

	"github.com/detoks/detoks/lazy"
)

// BMAD is a story file of the BMAD method.
const BMAD Format = "BMAD"

var (
	storyTasks   = lazy.Regexp(`(?i)^\W*(?:tasks(?: ?(?:/|&|and) ?sub-?tasks)?\W*$|review follow-ups)`)
	storySection = lazy.Regexp(`(?i)^\W*(?:tasks ?/ ?subtasks|dev agent record|dev notes)\b`)
	storyRecords = lazy.Regexp(`(?i)^\W*(?:status|dev agent record|file list|change log|qa results|senior developer review)\b`)
)

func readBMAD(d *document) bool {
	if d.sectionsNamed(storySection) == nil {
		return false
	}
	for _, section := range d.sectionsNamed(storyTasks) {
		// Some stories have a heading for each task, and then boxes for what a review has found.
		if titles := taskTitlesIn(section); titles != nil {
			d.addSections(titles)
			last := d.parts[len(d.parts)-1]
			section = section[min(len(section), last.line+len(last.lines)-section[0].number):]
		}
		for _, lines := range listIn(section, hasBox) {
			it := d.addBox(strconv.Itoa(len(d.items)+1), lines)
			it.manual = it.manual || strings.Contains(lines[0].text, "[Review][Decision]")
		}
	}
	if len(d.items) == 0 {
		return false
	}
	d.finish(storyRecords, func() { d.orderAsStated("a story's tasks are done in order") })
	return true
}
