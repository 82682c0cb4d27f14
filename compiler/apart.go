package compiler

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

// traits is what the model sees of one step, as the earlier and as the later of a pair.
type traits struct{ earlier, later []string }

func (o *ordering) traitsOf(i int) *traits {
	if o.traits[i].earlier != nil {
		return &o.traits[i]
	}
	s, own := o.steps[i], &o.stated[i]
	all := []string{
		"type " + string(s.Type), "sense " + s.Sense, fmt.Sprint("mood ", s.Mood), fmt.Sprint("link ", s.link),
		fmt.Sprint("topics ", min(len(s.topics), 5)), fmt.Sprint("position ", min(i, 2), i == len(o.steps)-1),
	}
	for name, holds := range map[string]bool{
		"backref": own.backref != "", "files": len(s.files) > 0, "names": len(s.names) > 0, "small-fix": s.Words.Has("small-fix"),
		"describes-all": s.Words.Has("describes-all"), "tests": s.Main.Has("tests"), "remark": len(s.remarks) > 0, "lead": len(s.Lead) > 0,
		"docs": s.Main.Has("docs"), "whole": own.wholeProject, "guess": s.Guess, "runtime": s.Object.Has("runtime"),
	} {
		if holds {
			all = append(all, name, name+" "+string(s.Type))
		}
	}
	if own.backref != "" {
		all = append(all, "backref "+strings.ToLower(own.backref))
	}
	if len(s.Verb) > 0 {
		all = append(all, "verb "+s.Verb[0].Stem)
	}
	seen := map[string]bool{}
	for _, w := range s.Words[:min(len(s.Words), 24)] {
		if w.Kind == splitter.Plain && !seen[w.Stem] {
			all, seen[w.Stem] = append(all, "word "+w.Stem), true
		}
	}
	for _, trait := range all {
		o.traits[i].earlier, o.traits[i].later = append(o.traits[i].earlier, "a "+trait), append(o.traits[i].later, "b "+trait)
	}
	return &o.traits[i]
}

// features describes the pair of step i and the later step j.
func (o *ordering) features(i, j int, add func(string)) {
	a, b := o.steps[i], o.steps[j]
	for _, feature := range o.traitsOf(i).earlier {
		add(feature)
	}
	for _, feature := range o.traitsOf(j).later {
		add(feature)
	}
	layout := "sentences"
	switch {
	case a.sharesLine(b):
		layout = "line"
	case b.Block.Kind == splitter.Item && b.Block.Number > 0:
		layout = "numbered"
	case b.Block.Kind == splitter.Item:
		layout = "bullets"
	}
	types, gap := string(a.Type)+">"+string(b.Type), strconv.Itoa(min(j-i, 3))
	looks, shared := strconv.FormatBool(o.looksApart(i, j)), strconv.Itoa(min(2, sharedCount(a.topics, b.topics)))
	for _, feature := range [...]string{
		"always", types, types + " " + layout, types + " gap " + gap, "layout " + layout, "gap " + gap,
		"looks " + looks, "looks " + looks + " " + layout, "looks " + looks + " " + string(b.Type),
		"shared " + shared, "shared " + shared + " " + string(b.Type), "shared " + shared + " looks " + looks,
		"senses " + a.Sense + ">" + b.Sense, "cohesion " + o.cohesion, "cohesion " + o.cohesion + " " + layout,
		"flow " + o.flow, "flow " + o.flow + " " + layout, "steps " + strconv.Itoa(min(len(o.steps), 5)),
	} {
		add(feature)
	}
	for _, f := range [...]struct {
		name  string
		holds bool
	}{
		{"assorted", b.scope.assorted}, {"other group", a.scope.group != b.scope.group}, {"own files", len(a.files) > 0 && len(b.files) > 0},
		{"lead", b.scope.lead != nil}, {"b follows its neighbour", o.follows(j) && i < j-1}, {"a is followed", i < j-1 && o.follows(i+1)},
		{"related through others", o.family[i] == o.family[j]}, {"b is followed", j+1 < len(o.steps) && o.follows(j+1)},
		{"b points at a", i == j-1 && o.stated[j].backref != ""}, {"b names what a does", len(a.Verb) > 0 && slices.Contains(b.topics, a.Verb[0].Stem)},
		{"similar word", sharesRoot(a.topics, b.topics)},
	} {
		if f.holds {
			add(f.name)
		}
	}
}

// follows reports whether a step plainly continues the one before it.
func (o *ordering) follows(j int) bool {
	return o.stated[j].backref != "" || o.steps[j].link == splitter.Then || sharedWord(o.steps[j-1].topics, o.steps[j].topics) != ""
}

// readCohesion notes whether the request as a whole reads as one job or as a bag of chores.
func (o *ordering) readCohesion() {
	o.family = make([]int, len(o.steps))
	following, rising := 0, 0
	for j, s := range o.steps {
		o.family[j] = j
		for i := range j {
			if i == j-1 && o.follows(j) || sharedWord(o.steps[i].topics, s.topics) != "" {
				o.family[j] = o.family[i]
			}
		}
		if j > 0 && o.follows(j) {
			following++
		}
		if j > 0 && phaseOfWork[s.Type] >= phaseOfWork[o.steps[j-1].Type] {
			rising++
		}
	}
	links := max(1, len(o.steps)-1)
	o.cohesion, o.flow = strconv.Itoa((3*following+links-1)/links), strconv.FormatBool(rising == links)
}

func sharedCount(a, b []string) (count int) {
	for _, word := range a {
		if sharedWord([]string{word}, b) != "" {
			count++
		}
	}
	return count
}

// sharesRoot finds "partition" in "partitioning", and 알림 in 알림톡.
func sharesRoot(a, b []string) bool {
	const shortest = 5
	for _, x := range a {
		for _, y := range b {
			if len(x) >= shortest && len(y) >= shortest && x != y && (strings.Contains(x, y) || strings.Contains(y, x)) {
				return true
			}
		}
	}
	return false
}

// phaseOfWork is the usual place of each type in one job.
var phaseOfWork = map[taskgraph.Type]int{
	taskgraph.Explore: 0, taskgraph.Analyze: 1, taskgraph.Planning: 2, taskgraph.Create: 3, taskgraph.Modify: 3,
	taskgraph.Validate: 4, taskgraph.Execute: 4, taskgraph.Document: 4,
}

// looksApart is a rule of thumb for whether two steps are separate jobs, which the model weighs.
func (o *ordering) looksApart(i, j int) bool {
	a, b := o.steps[i], o.steps[j]
	if b.is(taskgraph.Validate, taskgraph.Execute) {
		// In "- fix A and test it\n- fix B and test it" each check has its own edit.
		return !b.sharesLine(a) && b.sharesLine(o.steps[j-1]) || b.Object.Has("runtime") && (b.link == splitter.Also || b.scope.assorted)
	}
	// A step that continues its neighbour is related to what that one is related to.
	if i < j-1 && o.stated[j].backref != "" && !b.is(taskgraph.Planning, taskgraph.Document) {
		return true
	}
	listed := a.Block != b.Block && b.Block.Kind == splitter.Item
	aside := b.link == splitter.Also || b.scope.assorted && (listed || b.Sentence == a.Sentence) || a.scope.group != b.scope.group
	for k := i + 1; k < j; k++ {
		aside = aside || o.steps[k].link == splitter.Also && o.steps[k].sharesLine(b)
	}
	switch {
	case b.Mood == splitter.Question || b.Sense == "tell" && !a.is(taskgraph.Validate, taskgraph.Execute) && !a.reads():
		return true
	case b.reads():
		return aside || listed && !a.is(taskgraph.Validate, taskgraph.Execute) || a.Type == b.Type || a.changesCode() && b.Type == taskgraph.Explore
	case b.Type == taskgraph.Document:
		if b.Words.Has("describes-all") {
			return false
		}
		return aside || a.Type == taskgraph.Document || a.Words.Has("small-fix") || b.Words.Has("small-fix")
	case b.Type == taskgraph.Planning:
		return aside || a.changesCode()
	case a.reads() || a.Type == taskgraph.Planning:
		return aside && !b.sharesLine(a) || b.Words.Has("small-fix") && i < j-1
	case b.Type == taskgraph.Create && b.Main.Has("tests"):
		return aside && listed
	case a.is(taskgraph.Validate, taskgraph.Execute):
		return aside || b.Words.Has("small-fix")
	}
	ownFiles := len(a.files) > 0 && len(b.files) > 0
	return aside || ownFiles || a.Type != taskgraph.Create || a.Words.Has("small-fix") || b.Words.Has("small-fix")
}
