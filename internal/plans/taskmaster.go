package plans

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/detoks/detoks/lazy"
)

type taskmaster struct {
	*Outline
	marker marker
	// written holds each item's "dependencies".
	written map[*item][]*value
}

// Taskmaster's tasks have a title, which is no key of a graph file.
var titleKey = lazy.Regexp(`"title"\s*:`)

func readTaskmaster(source Source) (*Outline, error) {
	if !isJSON(source.Text) || !titleKey.MatchString(source.Text) || !strings.Contains(source.Text, `"tasks"`) {
		return nil, nil
	}
	root, err := parseJSON(source.Text, 1)
	if err != nil {
		return nil, fmt.Errorf("%s is not valid JSON: %w", source.Name, err)
	}
	lists := tagsOf(root)
	if len(lists) == 0 {
		return nil, nil
	}
	tag, err := chooseTag(lists, source, root.get("currentTag").String())
	if err != nil {
		return nil, err
	}
	t := &taskmaster{Outline: &Outline{Format: Taskmaster, Tag: tag, name: source.Name}, written: map[*item][]*value{}}
	for n, task := range lists[tag] {
		t.read(task, nil, n+1)
	}
	t.order = t.orderItems
	return t.Outline, nil
}

// tagsOf returns the lists that have tasks. The legacy shape has one, which Taskmaster calls master.
func tagsOf(root *value) map[string][]*value {
	lists := map[string][]*value{}
	add := func(tag string, holder *value) {
		if tasks := holder.get("tasks").elements(); slices.ContainsFunc(tasks, func(task *value) bool { return task.get("title") != nil && task.get("run") == nil }) {
			lists[tag] = tasks
		}
	}
	add("master", root)
	for _, holder := range []*value{root.get("tags"), root} {
		if holder != nil && holder.kind == object {
			for _, member := range holder.members {
				add(member.key, member)
			}
		}
	}
	return lists
}

func chooseTag(lists map[string][]*value, source Source, current string) (string, error) {
	tags := slices.Sorted(maps.Keys(lists))
	wanted := cmp.Or(source.Tag, source.CurrentTag, current, "master")
	// Taskmaster is on master until told otherwise, so that is no choice against the only list.
	if source.Tag == "" && wanted == "master" && len(tags) == 1 {
		return tags[0], nil
	}
	if lists[wanted] == nil {
		return "", fmt.Errorf("%s has no tasks under the tag %q; choose one with --tag: %s", source.Name, wanted, strings.Join(tags, ", "))
	}
	return wanted, nil
}

func (t *taskmaster) read(task *value, parent *item, position int) {
	it := &item{line: task.line, parent: parent}
	it.ID, it.Title = cmp.Or(task.get("id").String(), fmt.Sprint(position)), cmp.Or(task.get("title").String(), task.String())
	if id := task.get("id"); id != nil {
		it.line = id.line
	}
	if parent != nil && !strings.HasPrefix(it.ID, parent.ID+".") {
		it.ID = parent.ID + "." + it.ID
	}
	for _, field := range [][2]string{{"description", ""}, {"details", ""}, {"acceptanceCriteria", "Acceptance criteria: "}, {"testStrategy", "How to test it: "}} {
		if text := task.get(field[0]).String(); text != "" {
			it.Details = joinLines(it.Details, field[1]+text)
		}
	}
	if !t.hasText(it) {
		return
	}
	it.manual = isForAPerson(it.Title, it.Details)
	status := task.get("status")
	t.readStatus(it, status)
	if status != nil && status.kind == textual {
		it.marks = []Mark{t.marker.ofValue(it.ID, status, "done")}
	}
	if parent != nil {
		it.done, it.gated = it.done || parent.done, it.gated || parent.gated
		// Plain strings have no way to state their order, so they keep the written one.
		if task.kind == textual && len(parent.children) > 0 {
			t.wait(it, parent.children[len(parent.children)-1], it.line, "it is next in "+parent.ID)
		}
	}
	t.add(it)
	t.written[it] = task.get("dependencies").elements()
	for n, subtask := range task.get("subtasks").elements() {
		t.read(subtask, it, n+1)
	}
}

func (t *taskmaster) orderItems() {
	for _, it := range slices.Clone(t.items) {
		var references []reference
		for _, written := range t.written[it] {
			r := reference{written.String(), written.line}
			// In a subtask, a bare 2 is its sibling 2, or else task 2.
			if it.parent != nil && !strings.Contains(r.id, ".") && t.byID[it.parent.ID+"."+r.id] != nil {
				r.id = it.parent.ID + "." + r.id
			}
			if other := t.find(r.id, it.line); other != nil && other.cancelled && !it.done {
				t.warn(r.line, "%s depends on %s, which is cancelled, and will run without it", it.ID, other.ID)
			}
			references = append(references, r)
		}
		t.declare(it, references)
	}
}
