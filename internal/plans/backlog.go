package plans

import (
	"cmp"
	"slices"
	"strings"

	"github.com/detoks/detoks/lazy"
)

// Backlog is a task's file in Backlog.md, or a folder of them.
const Backlog Format = "Backlog.md"

var (
	// backlogConfigs are where the settings may be, seen from the backlog's folder or from its tasks folder.
	backlogConfigs = []string{"config.yml", "../config.yml", "../backlog.config.yml", "../../backlog.config.yml"}
	backlogID      = lazy.Regexp(`^(?:[A-Za-z]+-)?(\d+(?:\.\d+)*)$`)
	sectionMarks   = lazy.Regexp(`(?m)^<!-- [A-Z_:]+:(?:BEGIN|END) -->\n?`)
	// plainStatus reads the same in YAML with and without quotes.
	plainStatus = lazy.Regexp(`^[\pL\p{So}][^:#'"\\\n]*$`)
)

func isBacklogTask(front frontMatter) bool {
	hasOwnField := cmp.Or(front.get("created_date"), front.get("dependencies"), front.get("assignee")) != nil
	return hasOwnField && backlogID.MatchString(front.get("id").String()) && front.get("title") != nil && front.get("status") != nil
}

// backlogKey is the same for task-7, TASK-007 and 7, as in Backlog.md.
func backlogKey(id string) string {
	if match := backlogID.FindStringSubmatch(id); match != nil {
		return leadingZeros.ReplaceAllString(match[1], "$1")
	}
	return id
}

type backlog struct {
	*Outline
	marker marker
	// done is the status of a finished task.
	done string
}

func readBacklog(source Source) (*Outline, error) {
	b := &backlog{Outline: &Outline{Format: Backlog, name: source.Name, parts: source.parts()}, done: finalStatus(source.Files)}
	var issues []*issue
	for _, file := range b.parts {
		if each := b.read(file); each != nil {
			issues = append(issues, each)
		} else if source.IsFolder && strings.Contains(file.file, " - ") {
			b.warn(file.firstLine, "left out, since its front matter lacks an id, a title or a status")
		}
	}
	if len(issues) == 0 {
		return nil, nil
	}
	byKey := b.addIssues(issues)
	b.order = func() {
		// A single task may depend on those beside it.
		open := map[string]string{}
		for _, text := range source.Files {
			if front := readFrontMatter(text, 1); isBacklogTask(front) && !b.isFinished(front.get("status")) {
				open[backlogKey(front.get("id").String())] = front.get("id").String()
			} else if isBacklogTask(front) {
				open[backlogKey(front.get("id").String())] = ""
			}
		}
		b.orderIssues(issues, byKey, func(it *item, r reference) {
			if id, isBeside := open[r.id]; !isBeside {
				b.goWithout(it, reference{"task " + r.id, r.line})
			} else if id != "" {
				b.holdFor(it, reference{id, r.line})
			}
		})
	}
	return b.Outline, nil
}

// finalStatus is the last of the project's statuses, unless they have a "Done".
func finalStatus(files map[string]string) string {
	for _, config := range backlogConfigs {
		statuses := readFrontMatter("---\n"+files[config]+"\n---", 1).get("statuses").references()
		if n := slices.IndexFunc(statuses, func(r reference) bool { return strings.EqualFold(r.id, "done") }); n >= 0 {
			return statuses[n].id
		}
		if len(statuses) > 0 {
			return statuses[len(statuses)-1].id
		}
	}
	return "Done"
}

func (b *backlog) isFinished(status *value) bool {
	var probe item
	new(Outline).readStatus(&probe, status)
	return probe.done || strings.EqualFold(status.String(), b.done)
}

// read returns nil for a file that is no task.
func (b *backlog) read(file sourceFile) *issue {
	front := readFrontMatter(file.text, file.firstLine)
	if !isBacklogTask(front) {
		return nil
	}
	it := &item{line: front.get("id").line, fresh: true}
	it.ID, it.Title = front.get("id").String(), cmp.Or(front.get("title").String(), front.get("id").String())
	body, status := file.text[front.bodyStart:], front.get("status")
	it.Details = joinLines(sectionMarks.ReplaceAllString(body, ""), front.written["references"]+front.written["documentation"])
	it.manual, it.done = isForAPerson(it.Title, it.Details), b.isFinished(status)
	for _, modified := range front.get("modified_files").references() {
		it.writes = append(it.writes, modified.id)
	}
	if !it.done {
		b.readStatus(it, status)
	}
	if err := front.invalid["dependencies"]; err != nil && !it.done {
		b.fail(front.get("dependencies").line, "%v", err)
	}
	b.mark(it, file, front)
	parent := cmp.Or(front.get("parent_task_id"), front.get("parent")).String()
	each := &issue{item: it, key: backlogKey(it.ID), parentKey: backlogKey(parent)}
	for _, r := range front.get("dependencies").references() {
		each.blockers = append(each.blockers, reference{backlogKey(r.id), r.line})
	}
	return each
}

// mark finds the status, and the boxes of the acceptance criteria and the definition of done.
func (b *backlog) mark(it *item, file sourceFile, front frontMatter) {
	if status := front.get("status"); status.kind == plain && plainStatus.MatchString(b.done) {
		it.marks = []Mark{b.marker.ofValue(it.ID, status, b.done)}
	} else if !it.done {
		b.warn(status.line, "the status of %s cannot be set to %q, so set it yourself", it.ID, b.done)
	}
	lines, _ := scanLines(file.text[front.bodyStart:])
	areCriteria := false
	for _, l := range lines {
		if l.level == 1 || l.level == 2 {
			areCriteria = criteria.MatchString(l.text)
		}
		if found := l.box(); found != nil && areCriteria {
			found.offset, found.rest = found.offset+front.bodyStart, it.ID+" "+found.rest
			it.marks = append(it.marks, b.marker.ofBox(found))
		}
	}
	for n := range it.marks {
		it.marks[n].File = file.file
	}
}
