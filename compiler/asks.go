package compiler

import (
	"github.com/detoks/detoks/classifier"
	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

type role int

const (
	asNote role = iota
	asDetail
	asTask
)

// roleOf decides what the ith clause of a line is. begun says that the line already holds a task.
func (r *roles) roleOf(clauses []splitter.Clause, i int, in *scope, begun bool) role {
	c := &clauses[i]
	item := c.Block.Kind == splitter.Item
	rest := asNote
	if begun && (item || r.open != nil && c.Sentence == r.open.last().Sentence) {
		rest = asDetail
	}
	announced := c.Link > splitter.And
	switch {
	case len(c.Lead) > 0 && c.Lead[len(c.Lead)-1].Text == ":" && c.Lead.Has("strictly-background"),
		len(c.Words) > 2 && c.Words[1].Text == ":" && (c.Words[0].Is("strictly-background") || c.Words[0].Is("title") && r.asking > 2),
		i > 0 && clauses[i-1].Sentence == c.Sentence && r.open == nil && clauses[i-1].Lead.Has("strictly-background"):
		return asNote
	case c.Words.Has("template") && len(c.Words.Without("template")) == 0:
		return asNote
	case c.Mood == splitter.Command && (c.Words.Has("leaves-alone") && r.asking > 1 || c.Sense == "want" && c.Words.Has("announces") && c.Words.Has("count") && r.asking > 1):
		return asNote
	case c.Mood == splitter.Command && c.Sense == "do" && r.asking > 0 && len(r.steps) == 0 && c.Object.Has("agenda") && isLeadIn(c):
		return asNote
	case c.Mood == splitter.Command && len(r.steps) == 0 && r.asking > 2 && len(c.Words) > 2 && c.Words[0].Is("goal") && c.Words[1].Text == ":" && !c.Verb.Has("ships"):
		return asNote
	case r.isTitle(c), c.Condition.Has("fails") && len(r.steps) > 0 && c.Main.Has("halts") && len(c.Main.Without("halts", "filler", "please", "adverb")) == 0:
		return asNote
	case c.Mood == splitter.Command:
		if begun && !announced && c.Sentence != clauses[i-1].Sentence && r.onlySaysHow(c) {
			return asDetail
		}
		if !item && !announced && c.Verb.Has("manner") && !c.Object.Has("pronoun") && r.asking > 1 && (i == 0 || c.Sentence != clauses[i-1].Sentence) {
			return asNote
		}
		return asTask
	case c.Mood == splitter.Question:
		if len(c.Main.Without("filler", "rhetorical")) == 0 {
			return rest
		}
		return asTask
	case c.Mood == splitter.Wish:
		return r.roleOfWish(clauses, i, begun)
	case c.Mood == splitter.Prohibition && c.Block.Box && (c.Main[0].Is("no") || !c.Main[0].Is("dont")) && in.asks && !begun:
		return asTask
	case c.Mood == splitter.Prohibition && !(item && in.asks && r.asking == 0):
		return rest
	case item && !begun && !anyAsks(clauses[i:min(len(clauses), i+lookahead)]):
		if in.asks && (c.Mood == splitter.Fragment || c.Block.Box || c.Words.Has("complaint") || r.asking == 0 || in.inOrder != "" || c.Words.Has("once") && c.Words.Has("done")) {
			return asTask
		}
	case len(r.steps) > 0 && (c.Link == splitter.Then || c.Link == splitter.Finally || c.Link == splitter.Earlier) && !c.Introduces && !c.Words.Has("complaint") &&
		c.Sentence != r.steps[len(r.steps)-1].Sentence && len(c.Main.Without("filler", "adverb")) > 1 && !c.Main[0].Is("subject"):
		// Whatever is given a place in the sequence is a step, even with no verb that is known.
		return asTask
	case (c.Mood == splitter.Fragment || !c.Words.Has("finite") && !c.Words.Has("auxiliary") && !c.Words.Has("subject")) && len(c.Words) > 3 && i+1 < len(clauses) && clauses[i+1].Sentence == c.Sentence && clauses[i+1].Mood == splitter.Command && clauses[i+1].Connective == "and":
		// What "and" joins to a command is one too, however it is spelt.
		return asTask
	case c.Mood == splitter.Fragment && (c.Words.Has("please") || announced || r.asking == 0 && len(r.blocks) > 1) && !c.Introduces && !classifier.Clause(c).Guess:
		return asTask
	case c.Mood == splitter.Statement && c.Words.Has("please") && c.Main[0].IsTopic() && !narrows(c) && !c.Introduces && !classifier.Clause(c).Guess:
		// "Docstrings for the parser please." looks like a statement only by its full stop.
		return asTask
	case c.Mood == splitter.Statement && (c.Link == splitter.Also || c.Link == splitter.Separately) && c.Words.Has("complaint") && !anyAsks(clauses[i:min(len(clauses), i+2)]) && len(r.steps) > 0:
		return asTask
	}
	return rest
}

// isTitle reports whether a clause is the first line of a report, which in Korean may end in a verbal noun: 메일 이중 발송.
func (r *roles) isTitle(c *splitter.Clause) bool {
	if c.Mood != splitter.Command || r.asking < 2 || len(r.blocks) < 2 || c != &r.blocks[0][0] || len(r.blocks[0]) > 1 || c.Block.Kind != splitter.Line || len(c.Verb) != 1 {
		return false
	}
	next := &r.blocks[1][0]
	return c.Verb[0].Text == c.Verb[0].Stem && c.Verb[0].End == c.Block.End && next.Block.AfterBlank && (next.Mood == splitter.Pasted || next.Mood == splitter.Statement)
}

// lookahead bounds how far one clause looks along its line or list.
const lookahead = 50

// onlySaysHow reports whether a command specifies the task before it: "Return 404 when it is missing."
func (r *roles) onlySaysHow(c *splitter.Clause) bool {
	if r.open == nil || !r.open.is(taskgraph.Create, taskgraph.Modify, taskgraph.Document, taskgraph.Planning) {
		return false
	}
	return c.Verb.Has("manner") && !c.Object.Has("pronoun") || c.Verb.Has("specifying") && r.open.Type != taskgraph.Modify ||
		c.Verb.Has("causative") && len(c.Object) > 0 && c.Object[0].Text == "it"
}

func (r *roles) roleOfWish(clauses []splitter.Clause, i int, begun bool) role {
	c := &clauses[i]
	subject := &c.Main[0]
	switch {
	case r.asking == 1:
		return asTask
	case r.open != nil && begun && c.Link <= splitter.And && (c.Sense == "should" || c.Sense == "want") && !c.Main.Has("doer") &&
		(subject.Is("pronoun") || subject.Is("backref") || c.Main.Has("must") || r.sharesTopic(c)):
		return asDetail
	case c.Link <= splitter.And && c.Block.Kind != splitter.Item && c.Words.Has("restricts"), c.Words.Has("no-wish"),
		subject.Is("you") && c.Words[0].Is("therefore"):
		return asNote
	case c.Link > splitter.And || c.Block.Kind == splitter.Item:
		return asTask
	case c.Sense == "should" && subject.Is("it") && !begun && anyAsks(clauses[i+1:min(len(clauses), i+2)]):
		return asNote
	case c.Main.Has("others-want") && !subject.Is("doer") && !subject.Is("others-want") && (len(r.steps) == 0 || subject.Text != "the"), c.Main.Has("must") && c.Sense == "should" && c.Link != splitter.Earlier:
		return asNote
	}
	// A goal stated up front, with the steps to follow.
	if next := i + 1; !begun && next < len(clauses) && clauses[next].Mood == splitter.Command && clauses[next].Link <= splitter.First && clauses[next].Link != splitter.Also &&
		clauses[next].Sentence != c.Sentence && (c.Sense == "want" && clauses[next].Sense != "check" && !clauses[next].Words.Has("it") || clauses[next].Link == splitter.First) {
		return asNote
	}
	return asTask
}

func (r *roles) sharesTopic(c *splitter.Clause) bool {
	var own, open mentions
	own.collect(c.Place, nil)
	open.collect(r.open.Words[:min(len(r.open.Words), lookahead)], nil)
	return sharedWord(own.topics, open.topics) != ""
}

func (r *roles) hasChildren(b int) bool {
	if b+1 == len(r.blocks) {
		return false
	}
	block, next := r.blocks[b][0].Block, r.blocks[b+1][0].Block
	return next.Kind == splitter.Item && (block.Kind == splitter.Line || next.Indent > block.Indent)
}

// listAt returns the items of the list that starts at block b, without their own children.
func (r *roles) listAt(b int) [][]splitter.Clause {
	var items [][]splitter.Clause
	indent := r.blocks[b][0].Block.Indent
	for _, clauses := range r.blocks[b:min(len(r.blocks), b+lookahead)] {
		if block := clauses[0].Block; block.Indent < indent || block.Indent == indent && block.Kind != splitter.Item {
			break
		} else if block.Indent == indent {
			items = append(items, clauses)
		}
	}
	return items
}

// childrenOnlyDetail reports whether the list under block b specifies one task.
func (r *roles) childrenOnlyDetail(b int) bool {
	clauses, items := r.blocks[b], r.listAt(b+1)
	parent := &clauses[len(clauses)-1]
	if parent.Asks() && parent.Introduces && parent.Words.Has("quotes") && !parent.Words.Has("to-handle") && parent.Sense != "explain" {
		return true
	}
	if items[0][0].Block.Box && parent.Block.Kind == splitter.Line {
		return false
	}
	if !parent.Asks() && parent.Introduces && parent.Words.Has("specification") && (anyAsks(clauses) || r.open != nil) {
		return true
	}
	for i := len(clauses) - 1; !parent.Asks() && !clauses[len(clauses)-1].Introduces && i >= 0; i-- {
		parent = &clauses[i]
	}
	var asking, chores, literals int
	for _, item := range items {
		first := &item[0]
		// "where they are stored" is a topic, not a question.
		if anyAsks(item) && (first.Mood != splitter.Wish || len(first.Lead) > 0) && (first.Mood != splitter.Question || first.Words.Has("question-mark")) {
			asking++
		}
		if first.Words.Has("question-mark") || first.Sense == "run" || first.Sense == "fix" || first.Sense == "operate" || first.Verb.Has("chore") && !first.Verb.Has("specifying") || first.Link >= splitter.First {
			chores++
		}
		if len(first.Words) == 1 && first.Words[0].IsLiteral() {
			literals++
		}
	}
	nested := parent.Block.Kind == splitter.Item
	switch {
	case !parent.Asks():
		return nested && asking == 0 && len(parent.Words.Without()) > 2 && parent.Link == splitter.Unlinked
	case parent.Words.Has("to-handle") && 2*asking > len(items):
		return false
	case isLeadIn(parent):
		return literals == len(items) && parent.Sense != "run"
	case nested:
		return !parent.Words.Has("any-order")
	case parent.Block.Kind == splitter.Line && (len(parent.Words) <= 2 || len(parent.Words) <= 4 && parent.Verb.Has("preparing")) && !parent.Introduces && 2*asking > len(items):
		return false // a title, such as 회의 준비
	case 2*asking <= len(items):
		return parent.Mood != splitter.Wish || len(parent.Object) > 0 && !parent.Words.Has("count")
	}
	kind := classifier.Clause(parent).Type
	return 2*chores < len(items) && (kind == taskgraph.Create || kind == taskgraph.Document || parent.Words.Has("specification"))
}

// verblessItemsAsk reports whether items such as "docstrings for lib/geo" are tasks in the list at block b.
func (r *roles) verblessItemsAsk(b int, in *scope) bool {
	items := r.listAt(b)
	asking, typed := 0, 0
	for _, item := range items {
		if anyAsks(item) || item[0].Block.Box {
			asking++
		} else if item[0].Mood == splitter.Fragment && !classifier.Clause(&item[0]).Guess {
			typed++
		}
	}
	return r.asking == 0 || typed == len(items) || in.anyOrder != "" || in.inOrder != "" || 3*asking >= len(items) || in.assorted && items[0][0].Mood == splitter.Fragment || in.lead != nil && (in.lead.Asks() || in.lead.Words.Has("wanted"))
}
