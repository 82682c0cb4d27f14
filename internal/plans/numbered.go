package plans

import (
	"slices"
	"strings"

	"github.com/detoks/detoks/internal/textfile"
	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/splitter"
)

// Numbered is a plan with numbered or "Step" headings, or a numbered list of steps, such as Claude Code writes.
const Numbered Format = "numbered"

var (
	// Three digits are a status code or a year more often than a step.
	numberedTitle = titlePattern("step|phase|stage|part|change|", `\d{1,2}(?:\.\d+)*[a-z]?`)
	phaseTitle    = titlePattern("phase|stage|part|milestone|chunk|increment", `\d+[a-z]?|[A-Z]`)
	// workHeading leads to the things to do, and otherHeading to things that are numbered for another reason.
	workHeading = lazy.Regexp(`(?i)^[\W\d]*(?:(?:detailed|proposed|planned|required|code|the) )?` +
		`(?:implementation(?: (?:steps|plan|tasks|details))?|steps|plan|tasks|changes(?: required)?|files to (?:modify|change|create)\S*)\W*$`)
	otherHeading = lazy.Regexp(`(?i)reproduc|question|\brisks?\b|decision|alternative|\boptions\b|background|context|verification|` +
		`findings|\bcauses?\b|examples?\b|usage|future|consideration|requirements|out of scope|current|how it works|\bflow\b`)
	summaryHeading = lazy.Regexp(`(?i)file|summary|overview|structure|scope|problem`)
	planTitle      = lazy.Regexp(`(?i)\bplan\b`)
	listNumber     = lazy.Regexp(`^(\d+)[.)]` + space + `+(.+)`)
)

func readNumbered(d *document) bool {
	if hasNumberedBoxes(d.lines) {
		return false
	}
	// It is only clear that this is such a plan once its tasks are cut out.
	trial := &document{Outline: &Outline{name: d.name}, text: d.text, lines: d.lines}
	if titles := d.stepTitles(); len(titles) > 1 {
		trial.addSections(titles)
	} else {
		trial.addListedSteps()
	}
	if len(trial.parts) < 2 || trial.isChecklist() || trial.leavesWorkOut() {
		return false
	}
	*d = *trial
	d.finish(nil, func() { d.orderByContent("step|task|phase") })
	return true
}

// stepTitles returns the outermost numbered headings that are things to do. Phases give way to their steps.
func (d *document) stepTitles() (steps []title) {
	parents := d.parentHeadings()
	siblings := map[*line][]title{}
	all := titlesIn(d.lines, numberedTitle)
	for _, t := range all {
		siblings[parents[t.line]] = append(siblings[parents[t.line]], t)
	}
	isWork, end := map[*line]bool{}, 0
	for parent, titles := range siblings {
		isWork[parent] = d.areSteps(parent, titles)
	}
	for _, t := range all {
		if t.number <= end || !isWork[parents[t.line]] {
			continue
		}
		end = t.number + len(d.under(t.line))
		if inner := siblings[t.line]; len(inner) > 0 && phaseTitle.MatchString(t.text) {
			steps = append(steps, inner...)
		} else {
			steps = append(steps, t)
		}
	}
	return steps
}

// parentHeadings returns the heading that each one is under.
func (d *document) parentHeadings() map[*line]*line {
	parents := map[*line]*line{}
	var above *line
	for i := range d.lines {
		if l := &d.lines[i]; l.level > 0 {
			for above != nil && above.level >= l.level {
				above = parents[above]
			}
			parents[l], above = above, l
		}
	}
	return parents
}

// areSteps tells things to do from the chapters of a document.
func (d *document) areSteps(parent *line, titles []title) bool {
	if parent != nil && parent.level > 1 {
		if otherHeading.MatchString(parent.text) && !numberedTitle.MatchString(parent.text) {
			return false
		} else if workHeading.MatchString(parent.text) {
			return true
		}
	}
	steps := 0
	for _, t := range titles {
		isNamed := t.noun == "step" || t.noun == "phase" || t.noun == "change"
		if isNamed || len(writesIn(d.under(t.line)))+len(writesInTitle(t.words)) > 0 || isCommand(t.words) {
			steps++
		}
	}
	return 3*steps >= 2*len(titles)
}

// isCommand leaves out single words, since "Design" and "Test" are chapters.
func isCommand(text string) bool {
	return strings.Contains(text, " ") && splitter.Parse(textfile.Clip(text, 200)).Head.Mood == splitter.Command
}

// addListedSteps reads "1. …" under "Steps". A bug report has those too, so the document must call itself a plan.
func (d *document) addListedSteps() {
	first := slices.IndexFunc(d.lines, func(l line) bool { return l.level > 0 })
	if first < 0 || !planTitle.MatchString(d.lines[first].text) {
		return
	}
	for i := first + 1; i < len(d.lines) && len(d.parts) == 0; i++ {
		if d.lines[i].level == 0 || !workHeading.MatchString(d.lines[i].text) {
			continue
		}
		section := d.under(&d.lines[i])
		if slices.ContainsFunc(section, func(l line) bool { return l.level > 0 }) {
			continue
		}
		for _, lines := range listIn(section, func(l *line) bool { return listNumber.MatchString(l.text) }) {
			match := listNumber.FindStringSubmatch(lines[0].text)
			d.addTask(match[1], match[2], lines)
		}
	}
}

// isChecklist reports whether the boxes are the items, and the headings only group them or lead up to them.
func (d *document) isChecklist() bool {
	hasBoxes := slices.ContainsFunc(d.items, func(it *item) bool { return len(it.marks) > 0 })
	for _, section := range d.sectionsNamed(toDoHeading) {
		hasBoxes = hasBoxes || listIn(section, hasBox) != nil
	}
	return hasBoxes && !slices.ContainsFunc(d.parts, func(p part) bool { return p.lines[0].level > 0 && hasBox(&p.lines[0]) || len(writesIn(p.lines)) > 0 })
}

var toDoHeading = lazy.Regexp(`(?i)^[\W\d]*(?:tasks|to-? ?do|action items|next steps)\W*$`)

// leavesWorkOut reports whether a section without a number declares files too, whose change no task would make.
func (d *document) leavesWorkOut() bool {
	for _, run := range d.outside() {
		for i := range run {
			l := &run[i]
			if l.level < 2 || summaryHeading.MatchString(l.text) || otherHeading.MatchString(l.text) || phaseTitle.MatchString(l.text) {
				continue
			}
			body := run[i+1:]
			if end := slices.IndexFunc(body, func(l line) bool { return l.level > 0 }); end >= 0 {
				body = body[:end]
			}
			if len(writesIn(body)) > 0 {
				return true
			}
		}
	}
	return false
}
