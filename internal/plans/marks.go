package plans

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// Mark is a checkbox's sign, a status or a summary: the only bytes of a plan that detoks changes.
type Mark struct {
	// Key finds the mark again after lines around it have come or gone.
	Key string
	// File is the key in Source.Files of the file that it is in, or empty for Source.Text.
	File string
	// IsFile is set if the mark is that whole file, which does not exist while Text is empty.
	IsFile bool
	// Start and End are offsets in the file's text.
	Start, End int
	// Text is what stands there, and Done what does once the item is done.
	Text, Done string
}

// marker keys marks by their item's words, and by their order among equal words.
type marker struct{ seen map[string]int }

func (m *marker) of(words string, start, end int, text, done string) Mark {
	if m.seen == nil {
		m.seen = map[string]int{}
	}
	m.seen[words]++
	return Mark{Key: fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, m.seen[words], " ", words))), Start: start, End: end, Text: text, Done: done}
}

func (m *marker) ofBox(b *box) Mark {
	done := "x"
	if b.ticked() {
		done = b.sign
	}
	return m.of(strings.TrimRight(b.rest, " ✅✔✓"), b.offset, b.offset+len(b.sign), b.sign, done)
}

// Marks returns each task's marks by its id.
func (o *Outline) Marks() map[string][]Mark {
	marks := map[string][]Mark{}
	for _, it := range o.items {
		if len(it.marks) > 0 {
			marks[it.ID] = it.marks
		}
	}
	return marks
}

// Rewrite returns the marks to change, in file order, each with its new Text. choose returns what a mark should read.
func (o *Outline) Rewrite(choose func(Mark) string) []Mark {
	var changes []Mark
	for _, it := range o.items {
		for _, mark := range it.marks {
			if text := choose(mark); text != mark.Text {
				mark.Text = text
				changes = append(changes, mark)
			}
		}
	}
	slices.SortFunc(changes, func(a, b Mark) int { return a.Start - b.Start })
	return changes
}

// TextsIn returns what the marks read here, by their keys in a later version of the plan.
// An item that has been reworded is known by its id, if no item has come or gone.
func (o *Outline) TextsIn(later *Outline) map[string]string {
	texts := map[string]string{}
	for i, it := range o.items {
		for n, mark := range it.marks {
			texts[mark.Key] = mark.Text
			if len(later.items) == len(o.items) && later.items[i].ID == it.ID && n < len(later.items[i].marks) {
				if _, known := texts[later.items[i].marks[n].Key]; !known {
					texts[later.items[i].marks[n].Key] = mark.Text
				}
			}
		}
	}
	return texts
}

// ByFile sorts the changes that Rewrite gave by their File.
func ByFile(changes []Mark) map[string][]Mark {
	files := map[string][]Mark{}
	for _, mark := range changes {
		files[mark.File] = append(files[mark.File], mark)
	}
	return files
}

// Apply returns the text with the changes that Rewrite gave.
func Apply(text string, changes []Mark) string {
	var changed strings.Builder
	at := 0
	for _, mark := range changes {
		changed.WriteString(text[at:mark.Start] + mark.Text)
		at = mark.End
	}
	return changed.String() + text[at:]
}
