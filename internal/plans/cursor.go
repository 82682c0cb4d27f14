package plans

import (
	"cmp"
	"fmt"
	"strings"
)

// Cursor is a plan whose front matter has todos, and whose body says how to do them.
const Cursor Format = "Cursor"

type cursor struct {
	*Outline
	marker marker
	stated map[*item][]reference
}

func readCursor(source Source) (*Outline, error) {
	front := readFrontMatter(source.Text, 1)
	if front.get("todos") == nil {
		return nil, nil
	}
	for _, key := range []string{"todos", "phases"} {
		if err := front.invalid[key]; err != nil {
			return nil, fmt.Errorf("%s:%d: %w", source.Name, front.get(key).line, err)
		}
	}
	c := &cursor{Outline: &Outline{Format: Cursor, name: source.Name}, stated: map[*item][]reference{}}
	// A project has its todos in phases, and may list the same ones again outside them.
	var phases [][]*item
	for _, holder := range append(front.get("phases").elements(), front.value) {
		if todos := c.read(holder); len(todos) > 0 {
			phases = append(phases, todos)
		}
	}
	if len(phases) == 0 {
		return nil, nil
	}
	c.note(joinLines(front.describe("todos", "phases", "isProject"), "\n"+strings.TrimSpace(source.Text[front.bodyStart:])))
	c.order = func() {
		for n, todos := range phases {
			if n > 0 {
				c.waitAll(todos, phases[n-1], func(it *item) (int, string) { return it.line, "it is in the next phase" })
			}
			c.declareOrInfer(todos, c.stated)
		}
	}
	return c.Outline, nil
}

// read returns the todos of a phase, or of the plan, that have not been read before.
func (c *cursor) read(holder *value) []*item {
	before := len(c.items)
	for _, todo := range holder.get("todos").elements() {
		it := &item{line: todo.line}
		it.ID = cmp.Or(todo.get("id").String(), fmt.Sprint(len(c.items)+1))
		it.Details = joinLines(cmp.Or(todo.get("content"), todo).String(), todo.describe("id", "content", "status", "dependencies", "depends_on"))
		if !c.hasText(it) {
			continue
		}
		it.manual = isForAPerson(it.Title, it.Details)
		status := todo.get("status")
		c.readStatus(it, status)
		if status != nil && status.kind == plain {
			it.marks = []Mark{c.marker.ofValue(it.ID, status, "completed")}
		}
		if same := c.byID[it.ID]; len(same) > 0 && same[0].Title == it.Title {
			same[0].marks, same[0].done = append(same[0].marks, it.marks...), same[0].done || it.done
			it = same[0]
		} else {
			c.add(it)
		}
		if on := cmp.Or(todo.get("dependencies"), todo.get("depends_on")).references(); len(on) > 0 {
			c.stated[it] = on
		}
	}
	return c.items[before:len(c.items):len(c.items)]
}
