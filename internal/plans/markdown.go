package plans

import (
	"fmt"
	"slices"
	"strings"

	"github.com/detoks/detoks/internal/textfile"
	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/splitter"
)

type heading struct {
	*line
	// phase is the numbered heading that this one is, or is under.
	phase *heading
	// gates is set, once asked, if the heading names a deploy or the like.
	gates *bool
}

// markdown reads a plan line by line.
type markdown struct {
	*Outline
	lines  []line
	fences []fence

	headings []*heading
	// label is the latest heading, or line that leads into a list.
	label string
	// open holds the items that the next line may belong to, outermost first.
	open []*draft
	// drafts is parallel to items, and prose holds the lines that belong to none.
	drafts []*draft
	prose  []*line
	marker marker
	// roots counts the outermost items, for making up ids.
	roots int
}

// draft is an item whose details are still being read.
type draft struct {
	*item
	*entry
	details          []*line
	steps, stepsDone int
}

var (
	phaseHeading = lazy.Regexp(`(?i)^\W*(?:\d+(?:\.\d+)*[.:)]?\s|(?:\w+ )?(?:phase|step|stage|sprint|milestone|week|day|wave|part) ?[\dA-Z]\b|(?:\w+ )?(?:phase|step|stage|sprint|milestone) ?\d)|\d ?(?:단계|阶段)|(?:フェーズ|阶段|階段) ?[\d一二三四五]`)
	// struckOut is a whole title, with at most a remark after it: "~~Old way~~ New way" is still to do.
	struckOut = lazy.Regexp(`(?i)^\**~~.*~~\W*$|^\**~~.*~~\W*(?:\(|cancel|drop|skip|obsolete|won.?t|not\b|no longer|n/a|done|removed|deferred|superseded|duplicate|moved|replaced)`)
	// criteria say how to judge the work, and asides in a numbered plan keep track of it.
	criteria = lazy.Regexp(`(?i)acceptance|criteria|definition of done|완료 (?:조건|기준)`)
	asides   = lazy.Regexp(`(?i)checklist|prerequisite|status|progress|legend|\bnotes\b|summary`)
)

func readMarkdown(source Source) *Outline {
	m := &markdown{Outline: &Outline{name: source.Name}}
	m.lines, m.fences = scanLines(source.Text)
	entries := make([]*entry, len(m.lines))
	for i := range m.lines {
		entries[i] = m.lines[i].entry()
	}
	m.Format = m.recognise(entries, source.Text)
	if m.Format == "" {
		return nil
	}
	for i, e := range entries {
		m.read(&m.lines[i], e, i > 0 && m.lines[i-1].text == "")
	}
	if len(m.items) == 0 {
		return nil
	}
	for _, d := range m.drafts {
		d.finish()
	}
	m.warnOfOpenFences(m.fences)
	m.order, m.restate = m.orderItems, m.restateOrder
	if m.Format == Checklist {
		m.keepProse()
	}
	return m.Outline
}

func (o *Outline) warnOfOpenFences(fences []fence) {
	for _, f := range fences {
		if !f.closed {
			o.warn(f.line, "this code fence is never closed, so what follows is read as code")
		}
	}
}

// recognise tells the format, and drops the entries that it does not count as items.
func (m *markdown) recognise(entries []*entry, text string) Format {
	var boxes, boxedIDs, numbers, headings, bullets, phases int
	for i, e := range entries {
		switch {
		case e == nil && m.lines[i].level > 0 && leadingNumber.MatchString(m.lines[i].text) && phaseHeading.MatchString(m.lines[i].text):
			phases++
		case e == nil:
		case e.level > 0:
			headings++
		case e.box == nil:
			bullets++
		case e.isSpecKit():
			boxes, boxedIDs = boxes+1, boxedIDs+1
		case e.id != "" && (!e.weak || e.box.number != ""):
			boxes, numbers = boxes+1, numbers+1
		default:
			boxes++
		}
	}
	// Beside real items, "- T001 before T002" is prose.
	if boxes+headings > 0 || bullets < 3 {
		for i, e := range entries {
			if e != nil && e.box == nil && e.level == 0 {
				entries[i] = nil
			}
		}
	}
	switch {
	case boxes == 0 && headings < 2 && bullets < 3:
		return ""
	case boxedIDs > numbers && (boxedIDs > 1 || boxes == 1), boxedIDs == 0 && slices.ContainsFunc(entries, func(e *entry) bool { return e != nil && e.isSpecKit() && e.box == nil }):
		return SpecKit
	case headings == 0 && 3*numbers < boxes && phases < 2:
		return Checklist
	case strings.Contains(text, "_Requirements") || strings.Contains(text, `"waves"`) || strings.Contains(text, "# Implementation Plan"):
		return Kiro
	}
	return OpenSpec
}

func (m *markdown) read(l *line, e *entry, afterBlank bool) {
	m.closeAt(l, e, afterBlank)
	var owner *draft
	if len(m.open) > 0 {
		owner = m.open[len(m.open)-1]
	}
	switch {
	case e != nil && m.isStep(e, owner):
		owner.steps++
		owner.marks = append(owner.marks, m.marker.ofBox(e.box))
		if e.box.ticked() {
			owner.stepsDone++
		}
		owner.details = append(owner.details, l)
	case e != nil:
		if why := m.whyNoTask(e); why != "" {
			m.warn(l.number, "left out, since %s: %s", why, textfile.Clip(l.text, 60))
			m.prose = append(m.prose, l)
		} else {
			m.begin(e, owner)
		}
	case owner != nil:
		owner.details = append(owner.details, l)
	case l.level > 0:
		m.enter(l)
	case !l.hidden && l.text != "" && !ruleLine.MatchString(l.text) && !isFenceMark(l.text):
		m.prose = append(m.prose, l)
		if len(l.text) < 60 && strings.HasSuffix(strings.TrimRight(l.text, "*"), ":") {
			m.label = l.text
		}
	}
	if e == nil && owner == nil && strayBox.MatchString(l.text) {
		m.warn(l.number, "left out, since it is in a code fence, a comment, a quotation or a table: %s", textfile.Clip(l.text, 60))
	} else if e == nil && l.hidden && strayBox.MatchString(l.text) {
		m.warn(l.number, "kept as text of %s, since it is in a code fence: %s", owner.ID, textfile.Clip(l.text, 60))
	}
}

// closeAt ends the items that a line is not part of.
func (m *markdown) closeAt(l *line, e *entry, afterBlank bool) {
	for ; len(m.open) > 0 && l.text != "" && !l.hidden; m.open = m.open[:len(m.open)-1] {
		switch d := m.open[len(m.open)-1]; {
		case l.level > 0:
			if d.level > 0 && d.level < l.level {
				return
			}
		case d.level > 0 || l.indent > d.indent:
			return
		// Without a blank line, unindented text carries an item on. So does a bullet, where every item has an id.
		case e == nil && !afterBlank && !ruleLine.MatchString(l.text) && (m.Format != Checklist || !bullet.MatchString(l.text)) && !strings.HasPrefix(l.text, "**"):
			return
		}
	}
}

// isStep reports whether a box is only a step of the item around it, which has an id where the box has none.
func (m *markdown) isStep(e *entry, owner *draft) bool {
	return owner != nil && e.box != nil && e.level == 0 && m.Format != Checklist && owner.id != "" &&
		(e.id == "" || e.weak || m.Format == SpecKit && !e.isSpecKit() || owner.level > 0 && !e.isSpecKit() && !strings.Contains(e.id, "."))
}

func (m *markdown) whyNoTask(e *entry) string {
	switch repeats := e.id == "" || len(m.byID[e.id]) > 0; {
	case strings.Trim(e.title, "*_ ") == "":
		return "it has no text"
	case m.Format == SpecKit && !e.isSpecKit():
		return "it has no T id"
	case repeats && len(m.open) == 0 && (criteria.MatchString(m.label) || m.Format != Checklist && asides.MatchString(m.label) && len(m.byID[e.id]) > 0 && m.Format != SpecKit),
		(e.id == "" || e.weak && e.box.number == "") && m.Format == Kiro && asides.MatchString(m.label):
		return fmt.Sprintf("it is under %q", textfile.Clip(m.label, 40))
	}
	return ""
}

func (m *markdown) enter(l *line) {
	for len(m.headings) > 0 && m.headings[len(m.headings)-1].level >= l.level {
		m.headings = m.headings[:len(m.headings)-1]
	}
	h := &heading{line: l}
	if phaseHeading.MatchString(l.text) {
		h.phase = h
	} else if len(m.headings) > 0 {
		h.phase = m.headings[len(m.headings)-1].phase
	}
	m.headings, m.label = append(m.headings, h), l.text
}

func (m *markdown) begin(e *entry, owner *draft) {
	it := &item{line: e.number, optional: e.optional, parallel: e.parallel, heading: &heading{line: &line{}}}
	it.Title = e.title
	if len(m.headings) > 0 {
		it.heading = m.headings[len(m.headings)-1]
	}
	if owner != nil {
		it.parent = owner.item
	}
	m.identify(it, e)
	if e.box != nil {
		it.marks = []Mark{m.marker.ofBox(e.box)}
		m.readSign(it, e.box)
	}
	m.add(it)
	d := &draft{item: it, entry: e}
	m.drafts, m.open = append(m.drafts, d), append(m.open, d)
}

// identify gives an item the file's id or one of its place. Numbers say more of its parent than indentation does.
func (m *markdown) identify(it *item, e *entry) {
	if m.Format == Checklist || e.weak && it.parent != nil {
		e.id = ""
	} else if e.weak && e.box.number == "" {
		it.Title = strings.TrimSpace(strings.TrimPrefix(it.Title, e.id))
	}
	dot := strings.LastIndexByte(e.id, '.')
	it.ID = e.id
	switch {
	case e.id == "" && it.parent != nil:
		it.ID = fmt.Sprint(it.parent.ID, ".", len(it.parent.children)+1)
	case e.id == "" && m.Format == Checklist:
		m.roots++
		it.ID = fmt.Sprint(m.roots)
	case e.id == "":
		m.roots++
		it.ID = fmt.Sprint("t", m.roots)
	case dot > 0 && !e.isSpecKit() && len(m.items) > 0:
		// Only the item just above, or its group, can be the parent: an earlier "1" is another list's.
		for above := m.items[len(m.items)-1]; above != nil; above = above.parent {
			if above == m.find(e.id[:dot], e.number) {
				it.parent = above
			}
		}
	}
}

func (m *markdown) readSign(it *item, b *box) {
	it.cancelled = struckOut.MatchString(leadingLabels.ReplaceAllString(it.Title, ""))
	it.done = b.ticked() || it.cancelled
	// Kiro marks work in progress so; elsewhere it mostly means skipped.
	if sign := strings.TrimSpace(b.sign); (sign == "~" || sign == "-") && m.Format != Kiro && !it.done {
		it.optional = true
		m.warn(it.line, "[%s] is read as put off, so %s runs only with --optional", sign, it.ID)
	}
}

func (d *draft) finish() {
	for last := len(d.details) - 1; last >= 0 && (d.details[last].text == "" || ruleLine.MatchString(d.details[last].text)); last-- {
		d.details = d.details[:last]
	}
	d.Details = dedent(d.details)
	if d.box == nil {
		d.done = d.steps > 0 && d.stepsDone == d.steps || d.steps == 0 && strings.Contains(d.Title, "✅")
	}
	d.labels = leadingLabels.FindString(d.Title)
	d.Title = strings.TrimPrefix(d.Title, d.labels)
	d.manual = isForAPerson(d.labels+d.Title, d.Details)
}

// keepProse hands a checklist's own remarks to every agent, and says which of them will not be run.
func (m *markdown) keepProse() {
	const mostKept = 2 << 10
	var kept strings.Builder
	for _, l := range m.prose {
		if kept.Len() < mostKept {
			kept.WriteString(textfile.Clip(l.text, mostKept) + "\n")
		}
		if l.box() != nil || strayBox.MatchString(l.text) {
			continue
		}
		if head := splitter.Parse(textfile.Clip(l.text, mostKept)).Head; head.Mood == splitter.Command && !head.Block.Introduces() || bullet.MatchString(l.text) {
			m.warn(l.number, "not run, since it has no box: %s", textfile.Clip(l.text, 60))
		}
	}
	if kept.Len() > 0 {
		m.notes = []string{strings.TrimSpace(kept.String())}
	}
}
