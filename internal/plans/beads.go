package plans

import (
	"fmt"
	"slices"
	"strings"
)

// Beads is an issues.jsonl, which the bd program exports from its database.
const Beads Format = "Beads"

// IsBeads reports whether a text opens with an issue and ends as JSON does.
func IsBeads(text string) bool {
	text = strings.TrimSpace(text)
	first, _, _ := strings.Cut(text, "\n")
	if !isJSON(first) || !strings.HasSuffix(text, "}") {
		return false
	}
	record, _ := parseJSON(first, 1)
	return record.get("id") != nil && record.get("title") != nil && record.get("issue_type") != nil
}

func readBeads(source Source) (*Outline, error) {
	if !IsBeads(source.Text) && !(isJSON(source.Text) && strings.HasSuffix(source.Base, "issues.jsonl")) {
		return nil, nil
	}
	o := &Outline{Format: Beads, name: source.Name}
	var records []*value
	places, end := map[string]int{}, 0
	for n, line := range strings.SplitAfter(source.Text, "\n") {
		end += len(line)
		if strings.TrimSpace(line) == "" {
			continue
		}
		record, err := parseJSON(strings.TrimSuffix(line, "\n"), n+1)
		if err != nil {
			return nil, fmt.Errorf("%s is not valid JSON: %w", source.Name, err)
		}
		record.start = end - len(line) // where its fields' places are counted from
		// A merge may leave an issue twice, and an export holds memories too, which have no id.
		switch id := record.get("id").String(); {
		case id == "":
		case places[id] == 0:
			records = append(records, record)
			places[id] = len(records)
		case record.get("updated_at").String() >= records[places[id]-1].get("updated_at").String():
			records[places[id]-1] = record
		}
	}
	var issues []*issue
	for _, record := range records {
		if each := o.readBead(record); each != nil {
			issues = append(issues, each)
		}
	}
	byKey := o.addIssues(issues)
	o.note("Do not run bd to create, change or close issues. Say in your answer what other work you found.")
	o.order = func() {
		o.orderIssues(issues, byKey, func(it *item, r reference) {
			if strings.HasPrefix(r.id, "external:") {
				o.holdFor(it, r)
			} else {
				o.goWithout(it, r)
			}
		})
	}
	return o, nil
}

// readBead returns nil for a record that is no work.
func (o *Outline) readBead(record *value) *issue {
	it := &item{line: record.line, fresh: true}
	it.ID, it.Title = record.get("id").String(), record.get("title").String()
	kind, status := record.get("issue_type").String(), record.get("status")
	isSet := func(key string) bool { return record.get(key).String() == "true" }
	isPinned := isSet("pinned") || status.String() == "pinned"
	if isPinned || isSet("is_template") || slices.Contains([]string{"message", "event", "agent", "role", "rig"}, kind) {
		if status.String() != "closed" {
			o.warn(it.line, "left out, since Beads does not count it as work: %s", it.ID)
		}
		return nil
	}
	// The other fields change as work goes on, which must not make it another task.
	text := &value{kind: object}
	for _, key := range []string{"description", "design", "acceptance_criteria", "notes"} {
		if field := record.get(key); field != nil {
			text.members = append(text.members, field)
		}
	}
	it.Details = text.describe()
	for _, comment := range record.get("comments").elements() {
		it.Details += "\nComment: " + comment.get("text").String()
	}
	if !o.hasText(it) {
		return nil
	}
	it.manual = kind == "gate" || isForAPerson(it.Title, it.Details)
	it.barrier = kind == "milestone"
	o.readStatus(it, status)
	// The mark is never written. It lets a resume know an issue that was closed because the run had completed it.
	if status != nil && status.kind == textual {
		it.marks = []Mark{{Key: it.ID, Start: record.start + status.start + 1, End: record.start + status.end - 1, Text: status.text, Done: "closed"}}
	}
	if until := record.get("defer_until").String(); until != "" && !it.done {
		it.optional = true
		o.warn(it.line, "%s is deferred until %s, so it runs only with --optional", it.ID, until)
	}
	each := &issue{item: it, key: it.ID, onlyGathers: kind == "epic" || kind == "molecule"}
	for _, dependency := range record.get("dependencies").elements() {
		switch on := dependency.get("depends_on_id").String(); dependency.get("type").String() {
		case "parent-child":
			each.parentKey = on
		case "conditional-blocks": // it is to run only if the other fails
			it.optional = true
			fallthrough
		case "blocks", "waits-for", "":
			each.blockers = append(each.blockers, reference{on, it.line})
		}
	}
	return each
}

// OpenIssues returns the ids that are to be closed with bd once they are done.
func (o *Outline) OpenIssues() (ids []string) {
	for _, it := range o.items {
		if o.Format == Beads && !it.done && it.Title != "" {
			ids = append(ids, it.ID)
		}
	}
	return ids
}
