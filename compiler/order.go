package compiler

import (
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/detoks/detoks/scorer"
	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

//go:embed weights/apart.txt
var apartWeights string

var apartModel = scorer.New(apartWeights, 1)

// apartAbove is odds of 20 to 1, since a missed edge is a wrong result and a spare one only slower.
// Korean has fewer requests to learn from, and gets 33 to 1.
const apartAbove, apartAboveInKorean = 300, 350

// writtenOrder opens the reason of an edge that only keeps the written order.
const writtenOrder = "kept in written order"

// ordering decides which of some steps wait for which.
type ordering struct {
	steps []*step
	// asEarlier and asLater hold the odds that each step adds to any pair, as its first and as its second.
	asEarlier, asLater []int
}

func newOrdering(steps []*step) *ordering {
	o := &ordering{steps, make([]int, len(steps)), make([]int, len(steps))}
	for i := 0; i < len(steps) && len(steps) > 1; i++ {
		o.asEarlier[i] = apartModel.Odds(func(f *scorer.Features) { o.describeStep(f, "a", i) })
		o.asLater[i] = apartModel.Odds(func(f *scorer.Features) { o.describeStep(f, "b", i) })
	}
	return o
}

// why returns the reason for step j to wait for the earlier step i, or "" if it need not.
func (o *ordering) why(i, j int) string {
	if why, isStated := o.stated(i, j); isStated {
		return why
	}
	odds := o.asEarlier[i] + o.asLater[j] + apartModel.Odds(func(f *scorer.Features) { o.describePair(f, i, j) })
	if odds > apartAbove && (!o.steps[j].Head.IsKorean || odds > apartAboveInKorean) {
		return ""
	}
	return o.likelyReason(i, j)
}

func (o *ordering) needsAny(checks []*step, j int) bool {
	offset := o.steps[0].index
	return slices.ContainsFunc(checks, func(check *step) bool { return check.index >= offset && o.why(check.index-offset, j) != "" })
}

// stated applies the rules that are certain.
func (o *ordering) stated(i, j int) (why string, isStated bool) {
	a, b := o.steps[i], o.steps[j]
	isNext := i == j-1 || a.sharesLine(b) && a.sharesLine(o.steps[j-1])
	writes := a.editsByType() || b.editsByType()
	byFiles, isDecided := "", false
	if b.byFiles != nil {
		byFiles, isDecided = b.byFiles(a.index)
	}
	switch file := sharedFile(a.files, b.files); {
	case slices.Contains(b.repairs, a):
		return "runs only if " + a.id + " fails", true
	case slices.Contains(b.after, a):
		return "the request puts it after " + a.id, true
	case b.Link == splitter.Then && isNext, b.Link == splitter.Finally && j == len(o.steps)-1:
		return fmt.Sprintf("follows %q", b.Connective), true
	case b.Phrases[0] != b.Head && b.Phrases[0].Words.Has("gather") && j-i <= 2 && a.Head != b.Head:
		return fmt.Sprintf("%q includes %s", b.Phrases[0].Words.Find("gather"), a.id), true
	case b.isForeign:
		return writtenOrder + ": the language is not known", true
	case byFiles != "":
		return byFiles, true
	case file != "" && writes && !isDecided:
		return "both name " + file, true
	case b.namesItem(a) && len(b.orderWords) > 0 && b.Link != splitter.Meanwhile:
		return "the request puts it after " + a.id, true
	case i == j-1 && b.pointsBack():
		return fmt.Sprintf("%q refers to %s", b.words.Find("sure-backref"), a.id), true
	case i == j-1 && (b.Link == splitter.Separately || b.Link == splitter.Meanwhile):
		return "", true
	case a.Link == splitter.First && i == j-1 && a.sharesLine(b):
		return fmt.Sprintf("%s comes %q", a.id, a.Connective), true
	case isDecided:
		return "", true
	case a.Head.Block.IsStep && b.Head.Block.IsStep && b.Link != splitter.Meanwhile:
		return "the steps are numbered in order", true
	case a.Type == taskgraph.Validate && b.Type == taskgraph.Validate && a.run != "" && b.run != "" && b.leadIn("in-order") == nil:
		return "", true
	case b.run != "" && (a.changesCode() || a.run != "") && b.leadIn("any-order") == nil && !b.words.Has("any-order"):
		return o.likelyReason(i, j), true
	case a.Head.Block == b.Head.Block || a.Head.Block.Parent != b.Head.Block.Parent || b.Link == splitter.Meanwhile:
		return "", false
	case b.leadIn("any-order") != nil:
		return "", !b.leadIn("any-order").Has("negation") && !b.words.Has("gather", "once")
	}
	words := b.leadIn("in-order")
	return fmt.Sprintf("the list says %q", words.Find("in-order")), words != nil
}

// pointsBack is true of "test it", where nothing in the step itself says what "it" is.
func (s *step) pointsBack() bool {
	const soon = 4
	isBeside := s.Link == splitter.Meanwhile || s.Link == splitter.Separately || s.leadIn("any-order") != nil && s.Head.Cut >= splitter.NewLine
	return s.Phrases[0] == s.Head && s.words.First(soon).Has("sure-backref") && !isBeside
}

// leadIn returns the words of the line that the step stands under, if they hold a phrase of the classes.
func (s *step) leadIn(classes ...string) splitter.Words {
	if parent := s.Head.Block.Parent; parent != nil && parent.Words.Last(nearby).Has(classes...) {
		return parent.Words.Last(nearby)
	}
	return nil
}

// likelyReason explains an edge that the request does not state.
func (o *ordering) likelyReason(i, j int) string {
	a, b := o.steps[i], o.steps[j]
	backref, gather := b.words.Find("backref"), b.words.Find("gather")
	name, topic := sharedWord(a.names, b.names), sharedWord(a.topics, b.topics)
	switch {
	case b.Link == splitter.Then:
		return fmt.Sprintf("follows %q", b.Connective)
	case gather != nil:
		return fmt.Sprintf("%q includes %s", gather, a.id)
	case backref != nil && i == j-1:
		return fmt.Sprintf("%q refers to %s", backref, a.id)
	case name != "":
		return "both name " + name
	case a.editsByType() && b.Type == taskgraph.Validate:
		return "checks what " + a.id + " changes"
	case a.editsByType() && b.Type == taskgraph.Execute:
		return "runs on what " + a.id + " changes"
	case a.Type == taskgraph.Validate && b.Type == taskgraph.Execute:
		return "runs only once " + a.id + " passes"
	case topic != "":
		return fmt.Sprintf("both mention %q", topic)
	case a.reads() && !b.reads():
		return "may use what " + a.id + " finds"
	case a.changesCode() && b.Type == taskgraph.Document:
		return "may describe what " + a.id + " changes"
	}
	return writtenOrder + ": nothing shows that the two are independent"
}

// describeStep names the features of one step of a pair. side is "a" for the earlier and "b" for the later.
func (o *ordering) describeStep(f *scorer.Features, side string, i int) {
	s := o.steps[i]
	kind := string(s.Type)
	f.Add(side, "type", kind, string(s.Head.Mood))
	f.Add(side, "verb", s.Head.Lemma())
	f.Add(side, "link", string(s.Link))
	f.Add(side, "connective", strings.ToLower(s.Connective))
	f.Add(side, "topics", scorer.Size(len(s.topics)), kind)
	f.Add(side, "position", scorer.Size(i), strconv.FormatBool(i == len(o.steps)-1))
	f.Add(side, "opens with", string(s.Phrases[0].Mood), strconv.FormatBool(s.Phrases[0] == s.Head))
	f.AddIf(len(s.files) > 0, side, "files", kind)
	for _, class := range []string{"backref", "gather", "small-fix", "tests", "docs", "runtime", "ships", "any-order", "once"} {
		f.AddIf(s.words.Has(class), side, "has", class, kind)
	}
	for n := range s.words.First(24) {
		f.Add(side, "word", s.words[n].Token())
	}
	for _, class := range []string{"assorted", "in-order", "any-order"} {
		f.AddIf(s.leadIn(class) != nil, side, "under", class)
	}
}

// describePair names the features of the decision whether step i and the later step j are separate jobs.
func (o *ordering) describePair(f *scorer.Features, i, j int) {
	a, b := o.steps[i], o.steps[j]
	layout, gap := layoutOf(a.Head, b.Head), strconv.Itoa(min(j-i, 3))
	shared, pointsBack := scorer.Size(sharedCount(a.topics, b.topics)), strconv.FormatBool(b.words.Has("backref"))
	f.Add("types", string(a.Type), string(b.Type))
	f.Add("types", string(a.Type), string(b.Type), layout)
	f.Add("types", string(a.Type), string(b.Type), gap)
	f.Add("senses", a.Head.Sense, b.Head.Sense)
	f.Add("layout", layout, gap)
	f.Add("layout", layout, "link", string(b.Link))
	f.Add("shared", shared)
	f.Add("shared", shared, string(b.Type))
	f.Add("points back", pointsBack, gap)
	f.AddIf(len(a.files) > 0 && len(b.files) > 0, "own files")
	f.AddIf(sharedWord(a.names, b.names) != "", "same name")
	f.AddIf(b.namesVerbOf(a), "b names the verb")
	// What lies between the two shows whether one job goes on or another has begun.
	follows := true
	for k := i + 1; k <= min(j, i+6); k++ {
		between := o.steps[k]
		follows = follows && between.follows(o.steps[k-1])
		f.AddIf(k < j, "between", string(between.Link), strconv.FormatBool(between.sharesLine(b)))
		f.AddIf(k < j, "between", string(between.Link), "then", string(b.Link))
	}
	f.Add("all follow", strconv.FormatBool(follows), gap)
	f.AddIf(j-i > 1, "b follows", strconv.FormatBool(b.follows(o.steps[j-1])), "a is followed", strconv.FormatBool(o.steps[i+1].follows(a)))
	if j+1 < len(o.steps) {
		next := o.steps[j+1]
		f.Add("next", string(next.Link), strconv.FormatBool(next.words.Has("gather")), strconv.FormatBool(next.follows(b)))
	}
	f.Add("last step", string(o.steps[len(o.steps)-1].Type), scorer.Size(len(o.steps)), layout)
}

func layoutOf(a, b *splitter.Phrase) string {
	switch {
	case a.Sentence == b.Sentence:
		return "sentence"
	case a.Block == b.Block:
		return "block " + a.Block.Kind.String()
	case a.Block.Parent != b.Block.Parent:
		return "groups " + a.Block.Kind.String() + " " + b.Block.Kind.String()
	case b.Block.Number > 0:
		return "numbered"
	}
	return b.Block.Kind.String()
}

// follows reports whether a step plainly continues the one before it.
func (s *step) follows(previous *step) bool {
	return s.Link == splitter.Then || s.words.Has("backref") || sharedWord(previous.topics, s.topics) != ""
}

// sharedCount also finds "partition" in "partitioning", and 알림 in 알림톡.
func sharedCount(a, b []string) (count int) {
	const shortest = 5
	for _, x := range a {
		isAlike := func(y string) bool {
			return x == y || min(len(x), len(y)) >= shortest && (strings.HasPrefix(x, y) || strings.HasPrefix(y, x))
		}
		if slices.ContainsFunc(b, isAlike) {
			count++
		}
	}
	return count
}
