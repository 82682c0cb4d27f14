package plans

import (
	"slices"
	"strings"
)

// What the formats that keep their tasks in JSON or YAML fields have in common.

func (v *value) isBoolean() bool { return v != nil && (v.text == "true" || v.text == "false") }

// describe writes an object's fields for an agent to read, so that those which a project has added are not lost.
func (v *value) describe(except ...string) string {
	var text strings.Builder
	for _, field := range v.members {
		if !slices.Contains(except, field.key) {
			field.write(&text, "")
		}
	}
	return strings.TrimSpace(text.String())
}

func (v *value) write(text *strings.Builder, indent string) {
	const deepest = 16
	label := v.key + ": "
	switch {
	case v.String() == "" && len(v.members) == 0:
		return
	case v.key == "":
		label = "- "
	case v.key == "description" && indent == "" && len(v.members) == 0:
		label = ""
	case v.key == "acceptanceCriteria" || v.key == "acceptance_criteria":
		label = "Acceptance criteria: "
	}
	text.WriteString(strings.TrimRight(indent+label+v.String(), " ") + "\n")
	for _, member := range v.members {
		member.write(text, strings.Repeat(" ", min(len(indent)+2, deepest)))
	}
}

// references reads a list of ids, or a single one.
func (v *value) references() []reference {
	if v.String() != "" {
		return []reference{{v.String(), v.line}}
	}
	var references []reference
	for _, element := range v.elements() {
		if id := element.String() + element.get("id").String(); id != "" {
			references = append(references, reference{id, element.line})
		}
	}
	return references
}

// ofValue marks a status, within its quotes if it has any.
func (m *marker) ofValue(words string, status *value, done string) Mark {
	if status.kind == textual {
		return m.of(words, status.start+1, status.end-1, status.text, done)
	}
	return m.of(words, status.start, status.end, status.text, done)
}

// hasText gives an item without a title its first line as one, and reports an item that has none.
func (o *Outline) hasText(it *item) bool {
	if it.Title == "" {
		it.Title, it.Details, _ = strings.Cut(it.Details, "\n")
	}
	if it.Title == "" {
		o.warn(it.line, "left out, since it has no text: %s", it.ID)
	}
	return it.Title != ""
}

// note hands text to every task.
func (o *Outline) note(text string) {
	if text := strings.TrimSpace(text); text != "" {
		o.notes = append(o.notes, text)
	}
}

// declareOrInfer follows a plan's dependencies if it states any, and else infers them from its written order.
func (o *Outline) declareOrInfer(items []*item, stated map[*item][]reference) {
	if len(stated) == 0 {
		o.inferOrder(items)
	}
	for _, it := range items {
		o.declare(it, stated[it])
	}
}
