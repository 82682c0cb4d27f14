package plans

import (
	_ "embed"
	"slices"

	"github.com/detoks/detoks/scorer"
)

//go:embed weights/needed.txt
var neededWeights string

// neededModel gives the odds that a task needs an earlier one, where the plan leaves that in doubt.
var neededModel = scorer.New(neededWeights, 1)

// describeNeed names what is known of a task b, an earlier task a, and the signs that tie them.
func describeNeed(f *scorer.Features, a, b *usage, signs []string) {
	const many = 8
	f.Add("any")
	for _, sign := range signs {
		f.Add(sign)
	}
	// The less of its code a task shows, the less it means that no sign ties it.
	const mostLines, fewLines = 32, 8
	linesForEach, shown := min(b.codeLines/max(1, len(b.writes)), mostLines), "shown"
	if linesForEach < fewLines {
		shown = "sketched"
	}
	f.Add("b lines", scorer.Size(linesForEach/2))
	f.Add("b", string(b.kind))
	f.AddIf(b.testsWhole, "b tests the whole")
	f.AddIf(len(b.takesFrom) > 0, "b names its sources")
	f.Add("a", string(a.kind), "b", shown)
	f.AddIf(has(a.cites, b.id), "a cites b")
	f.Add("a files", scorer.Size(min(len(a.writes), many)))
	f.AddIf(a.installs && b.kind != onlyDocuments, "a installs")
	f.AddIf(a.writesManifest && b.kind != onlyDocuments, "a writes a manifest")

	introduced := slices.DeleteFunc(common(a.introduces, b.mentions), func(name string) bool { return !isCompound(name) })
	f.Add("new names", scorer.Size(min(len(introduced), many)))
	isNotOwn := func(name string) bool { return !has(b.defines, name) }
	f.AddIf(slices.ContainsFunc(common(a.defines, b.calls), isNotOwn), "calls a definition")
	f.AddIf(overlap(a.commits, b.commits), "commits the same file")
	f.AddIf(overlap(a.titleWords, b.titleWords), "title word")
	f.AddIf(overlap(a.fileWords, b.words), "file word, b", shown)
	f.AddIf(overlap(a.fileWords, b.fileWords), "files named alike")
	f.AddIf(overlap(a.folders, b.folders), "same folder, b", shown)
	f.AddIf(!overlap(a.trees, b.trees), "other tree")
}

// common returns what two sorted lists share. It takes the time of the shorter, since one large task may be tied to all others.
func common(a, b []string) (both []string) {
	if len(b) < len(a) {
		a, b = b, a
	}
	for _, word := range a {
		if has(b, word) {
			both = append(both, word)
		}
	}
	return both
}

func overlap(a, b []string) bool { return len(common(a, b)) > 0 }
