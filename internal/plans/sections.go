package plans

import (
	"cmp"
	"slices"
	"strings"

	"github.com/detoks/detoks/lazy"
)

// document is a Markdown plan whose tasks are runs of whole lines, which reach an agent as they are written.
type document struct {
	*Outline
	text   string
	lines  []line
	marker marker
	parts  []part
}

// part is a task with its lines: its heading or box, and then its body.
type part struct {
	*item
	lines []line
}

// documentFormats are tried in turn. One that does not know the document returns false, and has added nothing.
var documentFormats = []struct {
	Format
	read func(*document) bool
}{
	{BMAD, readBMAD},
	{Conductor, readConductor},
	{Superpowers, readSuperpowers},
	{ExecPlan, readExecPlan},
	{Numbered, readNumbered},
}

func readDocument(source Source) *Outline {
	d := &document{Outline: &Outline{name: source.Name}, text: source.Text}
	var fences []fence
	d.lines, fences = scanLines(maskInnerFences(source.Text))
	for _, format := range documentFormats {
		if format.read(d) {
			d.Format = format.Format
			d.warnOfOpenFences(fences)
			return d.Outline
		}
	}
	return nil
}

// maskInnerFences hides the fences within a "```markdown" one, which plans often nest without lengthening the outer.
func maskInnerFences(text string) string {
	masked, offset, depth := []byte(text), 0, 0
	var inner []int
	for raw := range strings.Lines(text) {
		language, isMark := strings.CutPrefix(strings.TrimSpace(raw), "```")
		switch {
		case !isMark || strings.Contains(language, "`"):
		case depth == 0 && (language == "markdown" || language == "md"):
			depth, inner = 1, nil
		case depth == 1 && language == "":
			depth = 0
			for _, at := range inner {
				masked[at] = '\''
			}
		case depth > 0 && language == "":
			depth, inner = depth-1, append(inner, offset+strings.Index(raw, "`"))
		case depth > 0:
			depth, inner = depth+1, append(inner, offset+strings.Index(raw, "`"))
		}
		offset += len(raw)
	}
	return string(masked)
}

// title is a heading that opens a task.
type title struct {
	*line
	// noun is what the plan calls a task, in lower case, and is empty before a bare number.
	noun, id, words string
}

// titlePattern matches a heading by its noun and id, whatever stands before and after them.
func titlePattern(noun, id string) *lazy.Pattern {
	return lazy.Regexp(`(?i)^(?:\[x\])?[^\pL\d]*(` + noun + `)` + space + `*#?(` + id + `)\b[\s\p{Zs}.:：)\]|·,–—-]*(.*)$`)
}

// titlesIn returns the headings that match a titlePattern.
func titlesIn(lines []line, pattern *lazy.Pattern) []title {
	var found []title
	for i := range lines {
		if l := &lines[i]; l.level > 0 {
			if match := pattern.FindStringSubmatch(strings.ReplaceAll(l.text, "**", "")); match != nil {
				found = append(found, title{l, strings.ToLower(match[1]), match[2], strings.TrimSpace(match[3])})
			}
		}
	}
	return found
}

// under returns the lines below a heading, up to the next one of its level or above.
func (d *document) under(heading *line) []line {
	rest := d.lines[heading.number:]
	if end := slices.IndexFunc(rest, func(l line) bool { return l.level > 0 && l.level <= heading.level }); end >= 0 {
		return rest[:end]
	}
	return rest
}

// sectionsNamed returns the lines under each outermost heading that matches.
func (d *document) sectionsNamed(name *lazy.Pattern) (sections [][]line) {
	for i := 0; i < len(d.lines); i++ {
		if l := &d.lines[i]; l.level > 0 && name.MatchString(l.text) {
			sections = append(sections, d.under(l))
			i += len(sections[len(sections)-1])
		}
	}
	return sections
}

// listIn returns the lines of each outermost list item that opens is true of.
func listIn(lines []line, opens func(*line) bool) (entries [][]line) {
	for i := 0; i < len(lines); i++ {
		if lines[i].hidden || lines[i].level > 0 || !opens(&lines[i]) {
			continue
		}
		end := i + 1
		for end < len(lines) && continues(&lines[i], &lines[end], &lines[end-1], opens) {
			end++
		}
		entries, i = append(entries, lines[i:end]), end-1
	}
	return entries
}

// continues reports whether a line belongs to the list item that first opens.
func continues(first, l, previous *line, opens func(*line) bool) bool {
	if l.text == "" || l.hidden || isFenceMark(l.text) {
		return true
	}
	return l.level == 0 && (l.indent > first.indent || previous.text != "" && !opens(l))
}

func hasBox(l *line) bool { return l.box() != nil }

var stepHeading = lazy.Regexp(`(?i)^\W*(?:step\s*\d|(?:files?|commit)\W*$)`)

// section returns the lines of the nth title. Up to the next title, only a heading that leads to that one ends it,
// since a code fence within another lets headings out that are none.
func (d *document) section(titles []title, n int) []line {
	own := titles[n]
	if n+1 == len(titles) {
		rest := d.lines[own.number:]
		end := slices.IndexFunc(rest, func(l line) bool {
			return l.level > 0 && l.level <= own.level && !stepHeading.MatchString(l.text)
		})
		if end < 0 {
			end = len(rest)
		}
		return d.lines[own.number-1 : own.number+end]
	}
	next := titles[n+1]
	end, level := next.number-1, min(next.level, own.level+1)
	for i := end - 1; i >= own.number; i-- {
		l := d.lines[i]
		if l.level > 1 && l.level < level || l.level > 0 && l.level <= level && phaseTitle.MatchString(l.text) {
			end, level = i, l.level
		}
	}
	return d.lines[own.number-1 : end]
}

// written returns lines byte for byte, without the blank lines and rules around them.
func (d *document) written(lines []line) string {
	isFiller := func(l line) bool { return l.text == "" || ruleLine.MatchString(l.text) && !l.hidden }
	for len(lines) > 0 && isFiller(lines[0]) {
		lines = lines[1:]
	}
	for len(lines) > 0 && isFiller(lines[len(lines)-1]) {
		lines = lines[:len(lines)-1]
	}
	if len(lines) == 0 {
		return ""
	}
	last := lines[len(lines)-1]
	return d.text[lines[0].offset : last.offset+len(last.raw)]
}

var markedDone = lazy.Regexp(`✅|(?i:[(\[](?:done|completed?)[)\]])|[–—:-] (?:DONE|COMPLETED?)\W*$`)

// addTask makes a task of some lines. It is done when its own box is ticked or, if it has none, those of all its steps.
func (d *document) addTask(id, words string, lines []line) *item {
	it := &item{line: lines[0].number, writes: writesIn(lines[1:]), optional: optionalMark.MatchString(words)}
	it.ID, it.Title, it.Details = id, words, d.written(lines[1:])
	for i := range lines {
		if b := lines[i].box(); b != nil {
			it.marks = append(it.marks, d.marker.ofBox(b))
		}
	}
	hasOpenBox := slices.ContainsFunc(it.marks, func(m Mark) bool { return m.Text != m.Done })
	if own := lines[0].box(); own != nil {
		it.done = own.ticked()
	} else {
		it.done = !hasOpenBox && (len(it.marks) > 0 || markedDone.MatchString(lines[0].text))
	}
	if it.done && hasOpenBox {
		d.warn(it.line, "%s is ticked, so its open steps are not run", id)
	}
	it.cancelled = struckOut.MatchString(words) || struckOut.MatchString(lines[0].text)
	it.manual = len(it.writes) == 0 && isForAPerson(words, it.Details)
	d.add(it)
	d.parts = append(d.parts, part{it, lines})
	return it
}

// addSections makes a task of each title.
func (d *document) addSections(titles []title) {
	for n, t := range titles {
		it := d.addTask(t.id, cmp.Or(t.words, t.text), d.section(titles, n))
		if it.writes == nil {
			it.writes = writesInTitle(t.words)
		}
	}
}

var boxTitle = lazy.Regexp(`(?i)^(?:task\s*(\d+(?:\.\d+)*[a-z]?)\b|task\s*:|(\d+(?:\.\d+)*)[.:)]\s)[\s\p{Zs}.:：–—-]*`)

// addBox makes a task of a list item with a box. place is its id if it has no number.
func (d *document) addBox(place string, lines []line) *item {
	words := lines[0].box().rest
	plain := strings.ReplaceAll(words, "**", "")
	if match := boxTitle.FindStringSubmatch(plain); match != nil {
		place, words = cmp.Or(match[1], match[2], place), cmp.Or(plain[len(match[0]):], plain)
	}
	labels := leadingLabels.FindString(words)
	it := d.addTask(place, words[len(labels):], lines)
	it.labels = labels
	return it
}

// outside returns the runs of lines that are in no task.
func (d *document) outside() (runs [][]line) {
	from := 0
	for _, p := range d.parts {
		runs, from = append(runs, d.lines[from:p.line-1]), p.line-1+len(p.lines)
	}
	return append(runs, d.lines[from:])
}
