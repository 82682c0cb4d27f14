package compiler

import (
	"container/list"
	"strconv"

	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

// sequence reorders steps so that every stated edge points forward:
// "deploy, but first lint" becomes lint, then deploy.
func sequence(steps []*step) []*step {
	order := list.New()
	places := make(map[*step]*list.Element, len(steps))
	var later *step
	for i, s := range steps {
		// In "Deploy. Before that, fix A and fix B", B goes first too.
		if later != nil && s.link == splitter.And && s.Sentence == steps[i-1].Sentence && (!steps[i-1].Subordinate || s.continuesAddress(steps[i-1])) && !s.Verb.Has("ships") {
			places[s], later.after = order.InsertBefore(s, places[later]), append(later.after, s)
			continue
		}
		later = nil
		if s.link != splitter.Earlier || i == 0 {
			places[s] = order.PushBack(s)
			continue
		}
		later = steps[overtaken(steps, i)]
		places[s] = order.InsertBefore(s, places[later])
		// The step takes over the place in the sentence, and with it the link.
		s.link, s.connective, later.link, later.connective = later.link, later.connective, splitter.Then, s.connective
		later.after = append(later.after, s)
	}
	for _, ref := range itemReferences(steps) {
		ref.from.after = append(ref.from.after, ref.to)
		if ref.from.link == splitter.First {
			ref.from.link = splitter.Unlinked // "2 goes first" is said of the other item
		}
		if ref.to.Start > ref.from.Start {
			order.MoveAfter(places[ref.from], places[ref.to])
		}
	}
	if first := steps[0]; len(steps) > 1 && first.isGoal(steps[1]) {
		if first.link != splitter.Finally {
			first.link, first.connective = splitter.Finally, "the steps that lead to it"
		}
		order.MoveToBack(places[first])
	}
	sequenced := make([]*step, 0, len(steps))
	for at := order.Front(); at != nil; at = at.Next() {
		sequenced = append(sequenced, at.Value.(*step))
	}
	return sequenced
}

// continuesAddress reports whether a step is the second half of "after you have bumped it and run the tests".
func (s *step) continuesAddress(previous *step) bool {
	return previous.Words[:min(len(previous.Words), 3)].Has("you") && s.Start-previous.End <= len(" and ")
}

// isGoal reports whether a request's first step is its last: "Goal: ship it. For that, fix…", "Deploy last."
func (s *step) isGoal(next *step) bool {
	return s.link == splitter.Finally || s.Words.Has("after-others") || s.Words[:min(len(s.Words), 3)].Has("goal") && s.Type == taskgraph.Execute || next.Words[:min(len(next.Words), 1)].Has("to-that-end")
}

// overtaken returns the earliest step that step i goes before. "But first"
// overtakes a whole run of steps joined by "and", or the whole sentence before; "after" only the last.
func overtaken(steps []*step, i int) int {
	first := i - 1
	if steps[i].Subordinate && !steps[i].Words[:min(len(steps[i].Words), 3)].Has("you") {
		return first
	}
	for first > max(0, i-lookahead) && steps[first-1].Sentence == steps[first].Sentence &&
		(steps[first].Link == splitter.And || steps[first].Sentence != steps[i].Sentence) {
		first--
	}
	return first
}

type reference struct{ from, to *step }

// itemReferences reads "after item 2", "when 2 and 3 are done" and "needs the one below".
func itemReferences(steps []*step) []reference {
	var references []reference
	for i, s := range steps {
		if s.Block.Kind == splitter.Item && !s.Words.Has("after-others") && (s.Words.Has("needs-next") || s.Words.Has("below") && s.Words.Has("done")) && i+1 < len(steps) && steps[i+1].Block != s.Block {
			s.link = splitter.Unlinked
			references = append(references, reference{s, steps[i+1]})
		}
		if s.Block.Number == 0 {
			continue
		}
		for _, number := range numbersNamed(s.Words) {
			var last *step
			for _, other := range steps[max(0, i-lookahead):min(len(steps), i+lookahead)] {
				if other.Block.Number == number && other.scope.lead == s.scope.lead && other.Block != s.Block {
					last = other
				}
			}
			if last != nil {
				references = append(references, reference{s, last})
			}
		}
	}
	return references
}

func numbersNamed(words splitter.Words) []int {
	var numbers, run []int
	cued := false
	for i := range words[:min(len(words), lookahead)] {
		w := &words[i]
		if number, err := strconv.Atoi(trimHash(w.Text)); err == nil && w.Kind == splitter.Number {
			run = append(run, number)
			continue
		}
		// Items may be lettered: "needs B".
		if letter := w.Raw[0]; cued && len(w.Raw) == 1 && letter >= 'A' && letter <= 'H' {
			run = append(run, int(letter-'A')+1)
			continue
		}
		if w.Is("item") && !w.Is("once") || w.Is("and") || w.Text == "," && i+1 < len(words) && words[i+1].Kind == splitter.Number {
			continue
		}
		// English puts the cue before the numbers, and Korean after them.
		if cued && !w.IsTopic() || w.Is("done") || w.Is("after-item") {
			numbers = append(numbers, run...)
		}
		run, cued = nil, w.Is("once") || w.Is("needs-item") || cued && w.Is("preposition") && len(run) == 0
	}
	if cued {
		numbers = append(numbers, run...)
	}
	return numbers
}

func trimHash(text string) string {
	if len(text) > 1 && text[0] == '#' {
		return text[1:]
	}
	return text
}
