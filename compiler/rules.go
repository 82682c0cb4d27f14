package compiler

import (
	"fmt"
	"slices"
	"strings"

	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

// writtenOrder opens the reason of an edge that only keeps the written order.
const writtenOrder = "kept in written order"

const unsure = writtenOrder + ": nothing shows that the two are independent"

// why returns the reason for step j to wait for the earlier step i, or "" if it need not.
func (o *ordering) why(i, j int, edges [][]edge) string {
	a, b, own := o.steps[i], o.steps[j], &o.stated[j]
	switch {
	case slices.Contains(b.repairs, a):
		return "runs only if " + a.id + " fails"
	case i >= own.from && i < own.to && o.steps[own.from].link == splitter.First && own.connective == o.steps[own.from].connective:
		return fmt.Sprintf("%s comes %q", a.id, own.connective)
	case i >= own.from && i < own.to:
		return fmt.Sprintf("follows %q", own.connective)
	case slices.Contains(b.after, a):
		return "the request puts it after " + a.id
	case b.Block.Foreign:
		return writtenOrder + ": the language is not known"
	case b.scope.inOrder != "" && a.scope.inOrder != "" && own.beside != i && b.link != splitter.Separately:
		return fmt.Sprintf("the list says %q", b.scope.inOrder)
	case b.Block.Step && a.Block.Step && own.beside != i:
		return "the steps are numbered in order"
	}
	if file := sharedFile(a.files, b.files); file != "" && (a.changesCode() || b.changesCode() || a.Type == taskgraph.Document || b.Type == taskgraph.Document) {
		return "both name " + file
	}
	if own.beside >= 0 {
		return o.whyBeside(i, own.beside, edges)
	}
	if own.gather != "" && a.Clause != b.Clause {
		return fmt.Sprintf("%q includes %s", own.gather, a.id)
	}
	if o.statedApart(i, j) {
		return ""
	}
	// In "add a field. In parallel: show it here, and show it there", each "it" is the field.
	if own.backref != "" && i < j-1 && o.statedApart(j-1, j) && o.statedApart(i+1, j) {
		return fmt.Sprintf("%q refers to %s", own.backref, a.id)
	}
	if why := o.inferred(i, j); why != "" || a.Sentence == b.Sentence || o.steps[j-1].Sentence != b.Sentence || b.link == splitter.Separately {
		return why
	}
	// What a sentence's first clause rests on, the clauses joined to it may rest on too.
	return o.whyBeside(i, j-1, edges)
}

// whyBeside gives a step the prerequisites of the one that it runs beside.
func (o *ordering) whyBeside(i, beside int, edges [][]edge) string {
	for _, e := range edges[beside] {
		if e.on == o.steps[i] {
			return fmt.Sprintf("asked together with %s, which waits for it", o.steps[beside].id)
		}
	}
	return ""
}

// statedApart reports whether the request sets two steps apart.
func (o *ordering) statedApart(i, j int) bool {
	a, b, own := o.steps[i], o.steps[j], &o.stated[j]
	begins := o.steps[own.thread]
	switch {
	case len(b.after) > 0 && b.Block.Number > 0 && a.Block != b.Block:
		return !b.is(taskgraph.Validate, taskgraph.Execute)
	case a.scope.anyOrder != "" && b.scope.anyOrder != "" && a.scope.lead == b.scope.lead || b.Sentence == a.Sentence && b.sentenceAnyOrder(o.steps[:j]):
		covers := a.changesCode() && b.is(taskgraph.Validate, taskgraph.Execute) && b.link == splitter.And && !b.sentenceAnyOrder(o.steps[:j])
		return !(b.sharesLine(a) && (covers || own.backref != "" && i == j-1))
	case i < own.thread && begins.Block.Kind == splitter.Item && begins.link == splitter.Meanwhile && own.thread < j && !b.sharesLine(begins):
		return false // an item that may run beside its neighbour starts no new line of work
	case i < own.thread:
		return own.thread == j || !(own.wholeProject && b.is(taskgraph.Validate, taskgraph.Execute)) || b.sharesLine(begins) && !b.Verb.Has("ships")
	case a.scope.group != b.scope.group && a.scope.group != nil && b.scope.group != nil:
		return j > 0 && o.steps[j-1].scope.group == b.scope.group && !b.Verb.Has("ships") && sharedWord(a.names, b.names) == ""
	}
	return false
}

// sentenceAnyOrder reports whether the step's sentence opens with "in parallel:" or the like.
func (s *step) sentenceAnyOrder(before []*step) bool {
	first := s
	for i := len(before) - 1; i >= 0 && before[i].Sentence == s.Sentence; i-- {
		first = before[i]
	}
	return first.Lead.Has("any-order") || first.Link == splitter.Then && first.Words[0].Is("meanwhile") || first.Link == splitter.Meanwhile && first.index == 0
}

// inferred orders two steps by what they mention and by what their types read and write.
func (o *ordering) inferred(i, j int) string {
	a, b, own := o.steps[i], o.steps[j], &o.stated[j]
	adjacent := i == j-1
	refers := own.backref != "" && adjacent && a.Clause != b.Clause && !b.explainedByRemark()
	// Only a pronoun is sure to point back: "the new composer" may be new to the request.
	if refers && (splitter.InClass("sure-backref", strings.ToLower(own.backref)) || !o.advice.apart(o, i, j)) {
		return fmt.Sprintf("%q refers to %s", own.backref, a.id)
	}
	if b.isConditional() && adjacent {
		return "its condition may rest on " + a.id
	}
	if a.Type == taskgraph.Validate && b.Type == taskgraph.Validate {
		return ""
	}
	if name := sharedWord(a.names, b.names); name != "" {
		return "both name " + name
	}
	if b.is(taskgraph.Validate, taskgraph.Execute) {
		return o.beforeRunning(i, j)
	}
	// Tests that are written just before a change are there to guard it.
	guards := adjacent && a.Type == taskgraph.Create && a.Main.Has("tests") && b.Type == taskgraph.Modify && b.sharesLine(a) && b.link == splitter.And && !b.Words.Has("small-fix")
	// A pronoun that may be the clause's own may as well be its neighbour's.
	mayRefer := adjacent && b.sharesLine(a) && b.link == splitter.And && b.Main[max(0, len(b.Main)-1):].Has("it")
	if !guards && !mayRefer && o.advice.apart(o, i, j) {
		return ""
	}
	if topic := sharedWord(a.topics, b.topics); topic != "" {
		return fmt.Sprintf("both mention %q", topic)
	}
	switch {
	case a.reads() && !b.reads():
		return "may use what " + a.id + " finds"
	case b.Type == taskgraph.Document && a.changesCode():
		return "may describe what " + a.id + " changes"
	}
	return unsure
}

// explainedByRemark reports whether "it" means something in a remark just before: "The tooltip is clipped. Fix it."
func (s *step) explainedByRemark() bool {
	if len(s.remarks) == 0 || s.link == splitter.Then {
		return false
	}
	remark := s.remarks[len(s.remarks)-1]
	return remark.Mood == splitter.Statement && !remark.Words.Has("backref") && (s.link >= splitter.Also || remark.Block != s.Block || remark.Words.Has("complaint"))
}

// beforeRunning decides what a check or a command waits for.
func (o *ordering) beforeRunning(i, j int) string {
	a, b, own := o.steps[i], o.steps[j], &o.stated[j]
	related := sharedWord(a.topics, b.topics) != ""
	related = related || b.sharesLine(a) && a.changesCode() && b.link != splitter.Also
	if !own.wholeProject && !related && a.run == "" && o.advice.apart(o, i, j) {
		return ""
	}
	switch {
	case a.reads() && b.Type == taskgraph.Validate && a.Mood == splitter.Question && !related:
		return ""
	case a.changesCode() || a.Type == taskgraph.Document:
		if b.Type == taskgraph.Validate {
			return "checks what " + a.id + " changes"
		}
		return "runs on what " + a.id + " changes"
	case a.Type == taskgraph.Validate:
		return "runs only once " + a.id + " passes"
	}
	return unsure
}
