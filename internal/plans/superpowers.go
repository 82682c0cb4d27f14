package plans

import (
	"regexp"
	"slices"
	"strings"
)

// Superpowers is the format of the writing-plans skill: "Task 1" headings, each with its files and its steps.
const Superpowers Format = "superpowers"

var (
	taskHeading = regexp.MustCompile(`(?i)^[^\pL\d]*task\s*#?([A-Z]?\d+(?:\.\d+)*[a-z]?)\b[\s.:：)\]|·,–—-]*(.*)$`)
	stepLabel   = regexp.MustCompile(`^(?:[-*+] +)?(?:\[.?\] +)?\*\*Step \d`)
)

func readSuperpowers(source Source) *Outline {
	d := newDocument(source, Superpowers)
	titles := d.titles(taskHeading)
	if len(titles) == 0 {
		return nil
	}
	hasSteps := slices.ContainsFunc(d.lines[titles[0].number:], func(l line) bool { return !l.hidden && stepLabel.MatchString(l.text) })
	if !hasSteps && !strings.Contains(source.Text, "superpowers:") {
		return nil
	}
	for n, t := range titles {
		d.addTask(t.id, t.words, d.section(titles, n)).fresh = true
	}
	d.order = func() { d.inferOrder(slices.Clone(d.items)) }
	return d.Outline
}
