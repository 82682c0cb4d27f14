package compiler

import (
	"slices"
	"strings"

	"github.com/detoks/detoks/lazy"

	"github.com/detoks/detoks/taskgraph"
)

// handedList is a list that stands apart from its sentence: after a colon, in brackets, or one item to a line.
type handedList struct {
	items []string
	// at is where it stood in what is left of the request.
	at int
}

var (
	listLayouts = []*lazy.Pattern{
		lazy.Regexp(`(?m):?((?:\n[ \t]*(?:[-*•]|\d+[.)]) .+){2,})`),
		lazy.Regexp(`(?m):((?:\n[ \t]*\S+$){2,})`),
		lazy.Regexp(`(?m): (.+?)(\.(?: |$)|$)`),
		lazy.Regexp(` ?\((.+?)\)`),
	}
	listSeparator = lazy.Regexp(`\n\s*(?:[-*•]\s|\d+[.)]\s)?|,? (?:and|&) |[,;]`)
	routeText     = lazy.Regexp(`^[A-Z]{3,6} /\S*$`)
	openEnd       = lazy.Regexp(`\b(for|to|in|on)$`)
)

// takeList returns a request without its first such list, or a nil list.
func takeList(request string) (string, *handedList) {
	isNoItem := func(item string) bool {
		return item == "etc" || !nameText.MatchString(item) && !issueText.MatchString(item) && !routeText.MatchString(item)
	}
	for _, layout := range listLayouts {
		at := layout.FindStringSubmatchIndex(request)
		if at == nil {
			continue
		}
		items := listSeparator.Split(request[at[2]:at[3]], -1)
		for i := range items {
			items[i] = strings.Trim(items[i], "` \t")
		}
		items = slices.DeleteFunc(items, func(item string) bool { return item == "" })
		if len(items) < 2 || slices.ContainsFunc(items, isNoItem) {
			continue
		}
		before, after := request[:at[0]], strings.TrimPrefix(request[at[3]:], ")")
		if openEnd.MatchString(before) {
			before += " these"
		}
		return before + after, &handedList{items, len(before)}
	}
	return request, nil
}

func (l *handedList) isUsedBy(t taskgraph.Task) bool {
	return t.ForEach != nil && slices.Equal(t.ForEach.Items, taskgraph.Distinct(l.items))
}

func isPathOrIssue(item string) bool { return strings.ContainsAny(item, "./#-") }

// readPointer reads "each of these files", "every alert" and "다음 이슈들", which stand for a list that is handed over.
func (f *set) readPointer() bool {
	const longestName = 2
	ts := f.terms
	isPointer := pointers[ts[f.first].key] || quantifiers[ts[f.first].key] >= every && !isKorean(f.sentence)
	if !isPointer || ts.at(f.first+1).word.Is("auxiliary") {
		return false
	}
	for !ts[f.last].hasComma && (setFillers[ts.at(f.last+1).key] || pointers[ts.at(f.last+1).key] || countText.MatchString(ts.at(f.last+1).key)) {
		f.last++
	}
	f.opener = f.last + 1
	for f.last+1-f.opener < longestName && !ts[f.last].namesKind() && ts[f.last].particle == "" && !ts[f.last].hasComma && ts[f.last].key != "one" && ts.at(f.last+1).mayBeNoun() {
		f.last++
	}
	if ts.at(f.first-1).key == "the" {
		f.first--
	}
	f.noun, f.quantifier = f.last, all
	if issueText.MatchString(f.items[0]) || quantifiers[ts[f.first].key] >= every || ts.sayEach() || ts.hasParticle(eachParticles) {
		f.quantifier = each
	}
	noun := &ts[f.noun]
	hasOtherNoun := f.opener <= f.last && !noun.namesKind()
	f.areBareNames = (hasOtherNoun || f.quantifier == all && !noun.namesKind()) && !slices.ContainsFunc(f.items, isPathOrIssue)
	return !runTimeNouns[noun.key] || !hasOtherNoun
}
