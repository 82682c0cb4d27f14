package plans

import (
	"strings"

	"github.com/detoks/detoks/lazy"
)

// issue is a task of a tracker, which lists them in no order and has each name its parent and its dependencies.
type issue struct {
	*item
	// key is the id in the form that parentKey and the references in blockers use.
	key, parentKey string
	blockers       []reference
	// onlyGathers is set on an epic, which is no work of its own even once its parts are done.
	onlyGathers bool
}

var (
	digits       = lazy.Regexp(`\d+`)
	leadingZeros = lazy.Regexp(`\b0+(\d)`)
)

// addIssues makes a group of each open issue that has open parts, and returns the issues by their keys.
func (o *Outline) addIssues(issues []*issue) map[string]*issue {
	const deepest = 50
	byKey, hasOpenPart := map[string]*issue{}, map[string]bool{}
	for _, each := range issues {
		byKey[each.key] = each
		hasOpenPart[each.parentKey] = hasOpenPart[each.parentKey] || !each.done
	}
	// depths holds how deep each added issue is, and -1 for one whose parents are still being added.
	depths := map[*issue]int{}
	var add func(*issue)
	add = func(each *issue) {
		if depths[each] != 0 {
			return
		}
		depths[each] = -1
		parent, depth := byKey[each.parentKey], 1
		if parent != nil && !parent.done && (parent.onlyGathers || hasOpenPart[parent.key]) {
			add(parent)
			if depths[parent] > 0 && depths[parent] < deepest {
				each.parent, each.gated, depth = parent.item, each.gated || parent.gated, depths[parent]+1
			}
		}
		depths[each] = depth
		o.add(each.item)
	}
	for _, each := range issues {
		add(each)
	}
	return byKey
}

// orderIssues declares what the open issues depend on. missing is told of a dependency that is not among them.
func (o *Outline) orderIssues(issues []*issue, byKey map[string]*issue, missing func(*item, reference)) {
	for _, each := range issues {
		if each.done {
			continue
		}
		var known []reference
		for _, r := range each.blockers {
			if other := byKey[r.id]; other != nil {
				known = append(known, reference{other.ID, r.line})
			} else {
				missing(each.item, r)
			}
		}
		o.declare(each.item, known)
	}
}

// holdFor gates an item that depends on open work which the run does not have.
func (o *Outline) holdFor(it *item, r reference) {
	o.warn(r.line, "%s depends on %s, which is not done and is no part of this run, so it waits for your approval", it.ID, r.id)
	for _, task := range it.work() {
		task.gated = !task.manual
	}
}

// goWithout is for a dependency that its tool has put away, as it does with finished work.
func (o *Outline) goWithout(it *item, r reference) {
	o.warn(r.line, "%s depends on %s, which is not here and is taken to be done", it.ID, r.id)
}

// readStatus reads the words that trackers use for the state of a task.
func (o *Outline) readStatus(it *item, status *value) {
	switch strings.NewReplacer("_", " ", "-", " ").Replace(strings.ToLower(status.String())) {
	case "cancelled", "canceled", "tombstone", "won't do", "wontfix":
		it.cancelled, it.done = true, true
	case "done", "completed", "complete", "closed":
		it.done = true
	case "deferred", "draft":
		it.optional = true
	case "blocked":
		it.gated = true
	case "review", "in review":
		it.manual = true
	case "pending", "todo", "to do", "open", "in progress", "hooked", "error", "":
	default:
		o.warn(status.line, "status %q of %s is not known, and is read as pending", status.text, it.ID)
	}
}
