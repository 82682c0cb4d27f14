package plans

import (
	"regexp"
	"slices"
	"strings"
)

// document is a Markdown plan whose tasks are runs of whole lines, which reach an agent as they are written.
type document struct {
	*Outline
	text   string
	lines  []line
	marker marker
	// parts holds each task's lines, and is parallel to items until they are ordered.
	parts []part
}

// part is a task with its lines: its heading or box, and then its body.
type part struct {
	*item
	lines []line
}

func newDocument(source Source, format Format) *document {
	d := &document{Outline: &Outline{Format: format, name: source.Name}, text: source.Text}
	d.lines, _ = scanLines(source.Text)
	return d
}

// title is a heading that opens a task.
type title struct {
	*line
	id, words string
}

// titles returns the headings that match a pattern, whose groups are the id and the words after it.
func (d *document) titles(pattern *regexp.Regexp) []title {
	var found []title
	for i := range d.lines {
		if l := &d.lines[i]; l.level > 0 {
			if match := pattern.FindStringSubmatch(strings.ReplaceAll(l.text, "**", "")); match != nil {
				found = append(found, title{l, match[1], strings.TrimSpace(match[2])})
			}
		}
	}
	return found
}

var stepHeading = regexp.MustCompile(`(?i)^\W*(?:step\s*\d|files?\b|commit\b)`)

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
	for i := end - 1; i >= own.number && level > 2; i-- {
		if l := d.lines[i]; l.level > 1 && l.level < level {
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

// addTask makes a task of some lines. It is done when it has boxes and all are ticked.
func (d *document) addTask(id, words string, lines []line) *item {
	it := &item{line: lines[0].number, writes: writesIn(lines[1:])}
	it.ID, it.Title, it.Details = id, words, d.written(lines[1:])
	for i := range lines {
		if b := lines[i].box(); b != nil {
			it.marks = append(it.marks, d.marker.ofBox(b))
		}
	}
	it.done = len(it.marks) > 0 && !slices.ContainsFunc(it.marks, func(m Mark) bool { return m.Text != m.Done })
	d.add(it)
	d.parts = append(d.parts, part{it, lines})
	return it
}
