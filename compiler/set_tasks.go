package compiler

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

// glob returns the items as a glob, or "" if only a look at the project can tell them.
func (f *set) glob() string {
	noun := &f.terms[f.noun]
	isFolders := folderNouns.has(noun.key) || wholeFolderNouns.has(noun.key)
	// "apps/*" may mean files or folders.
	isFiles := fileNouns.has(noun.key) || path.Ext(f.pattern) != "" && !partNouns.has(noun.key) && !isFolders
	switch {
	case f.isNarrowed || f.goesOn:
		return ""
	case folderNouns.has(noun.key) && f.folder != "" && f.pattern == "":
		return f.folder + "/*/"
	case f.folder == "" && (strings.HasSuffix(f.pattern, "*/") || isFolders && strings.HasSuffix(f.pattern, "/*")):
		return strings.TrimSuffix(f.pattern, "/") + "/"
	case strings.Contains(f.pattern, "/") && f.folder == "" && isFiles:
		return f.pattern
	case isFiles && f.folder+f.pattern != "":
		return path.Join(f.folder, "**", cmp.Or(f.pattern, "*"))
	}
	return ""
}

const listerOpening = "List the items that this is to be done for, less any that the request leaves out, and do none of it: "

// chainFor puts the mark in the set's place in the step's text, and returns a chain for the items.
func (f *set) chainFor(s, previous *step, request string) *chain {
	if f.isFound {
		s.text = markEach(s.text)
		s.waitFor(previous)
		return &chain{source: taskgraph.ForEach{Lines: previous.id}}
	}
	c := &chain{source: taskgraph.ForEach{Items: taskgraph.Distinct(f.items)}}
	if f.items == nil && !makesException(request) {
		c.source.Files = f.glob()
	}
	if f.items == nil && c.source.Files == "" {
		c.lister = &taskgraph.Task{Type: taskgraph.Explore, Text: listerOpening + s.text}
		if makesException(request) && s.text != request {
			c.lister.Text += "\n\nThe whole request: " + request
		}
	}
	// Without a mark, each item's text opens with "For ITEM only".
	if !f.goesOn {
		s.text = strings.Replace(s.text, f.sentence, f.marked(), 1)
	}
	return c
}

func makesException(text string) bool {
	return exceptions.MatchString(text) || splitter.Scan(text).Has("leaves-out")
}

// marked returns the sentence as it reads for one item.
func (f *set) marked() string {
	ts := f.terms
	before, after := f.sentence[:ts[f.first].Start], f.sentence[ts[f.last].End:]
	previous, next := ts.at(f.first-1), ts.at(f.last+1)
	switch {
	case f.isHanded && ts[f.last].mayBeNoun() && !countText.MatchString(ts[f.last].key) && !ts[f.last].isUnit() && !isKorean(f.sentence): // "alert {item}"
		name := slices.IndexFunc(ts[f.first:], func(t term) bool { return t.mayBeNoun() && !countText.MatchString(t.key) })
		before += f.sentence[ts[min(f.last, f.first+name)].Start:ts[f.last].Start] + ts[f.last].inSingular() + " "
	case f.items == nil || f.isHanded:
		particle := ts[f.noun : f.last+1].particle()
		if eachParticles.has(particle) {
			particle = "에 대해"
		}
		after = particle + strings.TrimPrefix(after, ts[f.last].particle)
	case listOpening.MatchString(before):
		before = listOpening.ReplaceAllString(before, "")
	case previous.namesKind() && !previous.hasComma:
		before = before[:previous.Start] + previous.inSingular() + before[previous.End:]
	case next.namesKind():
		after = f.sentence[ts[f.last].End:next.Start] + next.inSingular() + f.sentence[next.End:]
	}
	// The words that ask for the items one by one would puzzle an agent that has only one.
	after = oneByOneInKorean.ReplaceAllString(oneByOne.ReplaceAllString(after, "$1$2"), "$1$2")
	marked := before + taskgraph.ItemMark + forEachInKorean.ReplaceAllString(after, "${1}에 대해 ")
	if (f.items != nil || f.first == 0) && !isKorean(f.sentence) { // "a.go, b.go: add tests to each"
		return markEach(marked)
	}
	return marked
}

// markEach puts the mark in the place of an "each" that has no noun of its own.
func markEach(text string) string {
	return eachOfThem.ReplaceAllLiteralString(bareEach.ReplaceAllString(text, "${1}each one$2"), taskgraph.ItemMark)
}
