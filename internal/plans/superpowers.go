package plans

import (
	"slices"
	"strconv"
	"strings"

	"github.com/detoks/detoks/lazy"
)

// Superpowers is the format of the writing-plans skill: "Task 1" headings, each with its files and its steps.
const Superpowers Format = "superpowers"

var (
	taskTitle = titlePattern("task", `[A-Z]?\d+(?:\.\d+)*[a-z]?`)
	stepLabel = lazy.Regexp(`^(?:[-*+]\s+)?(?:\[.?\]\s+)?(?:\*\*)?Step \d`)
)

func readSuperpowers(d *document) bool {
	titles := taskTitlesIn(d.lines)
	if len(titles) == 0 {
		return false
	}
	body := d.lines[titles[0].number:]
	hasSteps := slices.ContainsFunc(body, func(l line) bool { return !l.hidden && stepLabel.MatchString(l.text) })
	// OpenSpec has "Task 1.1" headings, which may list files too.
	hasFiles := len(writesIn(body)) > 0 && !strings.Contains(titles[0].id, ".")
	looksLikeIt := (hasSteps || strings.Contains(d.text, "superpowers:")) && !hasNumberedBoxes(d.lines)
	if !hasFiles && !looksLikeIt {
		return false
	}
	d.addSections(titles)
	d.refuseHidden(titles)
	for _, it := range d.items {
		it.fresh = true
	}
	d.finish(nil, func() { d.orderByContent("task") })
	return true
}

// refuseHidden finds a task that a broken code fence has made into code, so that it would never be done.
// Its number leaves a gap among the others, where that of an example does not.
func (d *document) refuseHidden(titles []title) {
	marks := strings.Repeat("#", titles[0].level) + " "
	for _, l := range d.lines {
		words, isHeading := strings.CutPrefix(l.raw, marks)
		if !l.hidden || !isHeading {
			continue
		}
		match := taskTitle.FindStringSubmatch(words)
		if match == nil {
			continue
		}
		number, _ := strconv.Atoi(match[2])
		if d.byID[match[2]] == nil && d.byID[strconv.Itoa(number+1)] != nil && number > 0 {
			d.fail(l.number, "task %s is inside a code fence, so it would not be done; close the fence above it, or indent the heading if it is only an example", match[2])
		}
	}
}

// taskTitlesIn returns the "Task 1" headings, without those that are part of a task or only look back at one.
func taskTitlesIn(lines []line) (titles []title) {
	levels := map[string]int{}
	for _, t := range titlesIn(lines, taskTitle) {
		whole, _, _ := strings.Cut(t.id, ".")
		if level, isKnown := levels[whole]; !isKnown || t.level == level {
			levels[t.id], titles = t.level, append(titles, t)
		}
	}
	return titles
}

// hasNumberedBoxes reports whether the boxes are mostly a list's own items, as in Spec Kit, Kiro and OpenSpec.
func hasNumberedBoxes(lines []line) bool {
	boxes, numbered := 0, 0
	for i := range lines {
		if hasBox(&lines[i]) && lines[i].level == 0 {
			boxes++
			if e := lines[i].entry(); e.isSpecKit() || strings.Contains(e.id, ".") {
				numbered++
			}
		}
	}
	return 2*numbered > boxes
}
