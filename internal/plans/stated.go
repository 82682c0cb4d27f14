package plans

import (
	"fmt"
	"slices"
	"strings"

	"github.com/detoks/detoks/internal/textfile"
	"github.com/detoks/detoks/lazy"
)

// inOrder matches prose that says that things of some name are done one after another.
func inOrder(noun string) *lazy.Pattern {
	const order = `(?:strictly )?(?:in (?:strict |this |the (?:given|listed|written) )?(?:order|sequence)|sequential(?:ly)?)\b`
	return lazy.Regexp(`(?i)\b(?:` + noun + `)s (?:(?:must|should|are|be|to|run|done|executed|completed|implemented|below) )*` + order +
		`|\b(?:complete|finish) each (?:` + noun + `) before\b`)
}

var saysTasksInOrder, saysPhasesInOrder = inOrder("task|step"), inOrder("phase|stage")

// orderAsStated runs the tasks one after another.
func (d *document) orderAsStated(why string) {
	tasks := d.declareAll("task")
	for n := 1; n < len(tasks); n++ {
		tasks[n].segment = n
		d.wait(tasks[n], tasks[n-1], tasks[n].line, why)
	}
}

// orderByContent infers the order, as far as the plan does not state it. nouns are what it calls its tasks.
func (d *document) orderByContent(nouns string) {
	if says := d.lineSaying(saysTasksInOrder); says != nil {
		d.orderAsStated(fmt.Sprintf("line %d says that the tasks are done in order", says.number))
		return
	}
	tasks := d.declareAll(nouns)
	says := d.lineSaying(saysPhasesInOrder)
	if says == nil {
		d.inferOrder(tasks)
		return
	}
	var previous []*item
	for _, phase := range d.phases(tasks) {
		d.inferOrder(phase)
		d.waitAll(phase, previous, func(*item) (int, string) { return says.number, "the phases are said to be done in order" })
		previous = phase
	}
}

// lineSaying returns the first line outside the tasks that matches.
func (d *document) lineSaying(pattern *lazy.Pattern) *line {
	for _, run := range d.outside() {
		for i := range run {
			if l := &run[i]; !l.hidden && pattern.MatchString(l.text) && !handOver.MatchString(l.text) {
				return l
			}
		}
	}
	return nil
}

// phases groups tasks by the "Phase 2" heading above them, which may be their own.
func (d *document) phases(tasks []*item) [][]*item {
	titles := titlesIn(d.lines, phaseTitle)
	phases := make([][]*item, len(titles)+1)
	for _, it := range tasks {
		n, _ := slices.BinarySearchFunc(titles, it.line+1, func(t title, line int) int { return t.number - line })
		phases[n] = append(phases[n], it)
	}
	return slices.DeleteFunc(phases, func(phase []*item) bool { return phase == nil })
}

var (
	dependsLabel = lazy.Regexp(`(?i)(?:^[-*+_>\s]*(?:depends on|dependenc(?:y|ies)|blocked by|prerequisites?|requires|after)[*_]*:|` +
		`(?:^[-*+_>\s]*|\()(?:depends on|blocked by|requires|after)\b)[*_\s]*([^;]*)`)
	// notNeeded opens a label's text, or a remark in it, that names tasks for another reason.
	notNeeded = lazy.Regexp(`(?i)\b(?:none|nothing|not|independent|parallel|blocks|before)\b.*|\.\s.*`)
	namedID   = lazy.Regexp(`(?i)(\d+(?:\.\d+)*[a-z]?)(?:\s*(?:[-–]|to|through)\s*(\d+(?:\.\d+)*[a-z]?))?`)
)

// declareAll adds the dependencies that tasks state, and returns the tasks with each after those that it needs.
func (d *document) declareAll(nouns string) []*item {
	const id = `\d+(?:\.\d+)*[a-z]?\b`
	list := lazy.Regexp(`(?i)(?:\b(?:` + nouns + `)s? #?|^#?)` + id + `(?:(?:[\s,&+/–-]|and|to|through)+` + id + `)*`)
	for _, p := range d.parts {
		var references []reference
		for _, l := range p.lines {
			label := dependsLabel.FindStringSubmatch(l.text)
			if label == nil || l.hidden {
				continue
			}
			text := strings.TrimRight(notNeeded.ReplaceAllString(label[1], ""), " .)*_")
			for _, named := range list.FindAllString(text, -1) {
				// Bare numbers are tasks only where nothing else is said: "Requires: 2 GB" names none.
				if isBare := named[0] <= '9'; !isBare || named == text {
					references = append(references, d.referencesIn(named, p.item, l.number)...)
				}
			}
		}
		if references != nil {
			d.declare(p.item, references)
		}
	}
	return neededFirst(d.items[:len(d.parts)])
}

// referencesIn reads "Tasks 1-3 and 5". An unknown one may be another plan's, so it is no error.
func (d *document) referencesIn(named string, it *item, line int) (references []reference) {
	for _, match := range namedID.FindAllStringSubmatch(named, -1) {
		first, last := d.find(match[1], it.line), d.find(match[2], it.line)
		switch {
		case first == nil:
			d.warn(line, "%q is not read as a dependency, since the plan has no such task", textfile.Clip(match[0], 40))
		case last == nil:
			references = append(references, reference{match[1], line})
		default:
			from, _ := slices.BinarySearchFunc(d.parts, first.line, func(p part, line int) int { return p.line - line })
			for ; from < len(d.parts) && d.parts[from].line <= last.line; from++ {
				references = append(references, reference{d.parts[from].ID, line})
			}
		}
	}
	return references
}

// neededFirst returns items in their written order, except that each comes after those of them that it waits for.
func neededFirst(items []*item) (sorted []*item) {
	isWanted, isSeen := map[*item]bool{}, map[*item]bool{}
	for _, it := range items {
		isWanted[it] = true
	}
	var visit func(*item)
	visit = func(it *item) {
		if isSeen[it] {
			return
		}
		isSeen[it] = true
		for _, n := range it.needs {
			visit(n.on)
		}
		if isWanted[it] {
			sorted = append(sorted, it)
		}
	}
	for _, it := range items {
		visit(it)
	}
	return sorted
}
