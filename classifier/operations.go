package classifier

import (
	"slices"

	"github.com/detoks/detoks/lazy"

	"github.com/detoks/detoks/splitter"
)

// Operates reports whether a clause plainly acts on a repository, a machine or a service. Many verbs that can,
// such as merge, start and release, also say what code is to do, so the object has to bear it out.
func Operates(c *splitter.Clause) bool {
	head, object := c.Head, objectOf(c)
	isTwoFaced := head.Verb.Has("two-faced")
	isBare := head.Object.Only("filler", "adverb", "please", "particle", "pronoun", "generic")
	sendsAway := head.Verb.Has("ships") && object.Without("pronoun", "particle").At(0).Is("to") // push it to ECR
	switch {
	case editsCode(c):
		return false
	case head.Verb.Has("operates"), head.IsKorean && !isTwoFaced, isBare, sendsAway:
		return true
	case isTwoFaced && !head.IsKorean: // "merge the cache layers" is not about a cache
		return slices.ContainsFunc(mainNouns(object), isOperand) || object.Has("git-place") || number.MatchString(object.At(0).Text)
	}
	return slices.ContainsFunc(slices.Concat(head.Verb, object), isOperand)
}

var (
	number = lazy.Regexp(`^\d+(\.\d+)*$`)
	// revision matches a version, the number of a pull request or a commit's hash.
	revision = lazy.Regexp(`^(v\d[\w.-]*|\d+\.\d+\.[\w.-]+|#\d+|[0-9a-f]{7,40})$`)
	// identifier matches ParseFlags, parseFlags and parse(), but not iOS or PyPI.
	identifier = lazy.Regexp(`^[A-Za-z][a-z]+([A-Z][a-z]{2,})+$|\(\)$`)
)

func isOperand(w splitter.Word) bool {
	isBranchOrFolder := w.Kind == splitter.Path && !IsCodeFile(&w) && !IsDocument(&w)
	return w.Is("runtime", "release", "artifact", "operand", "git-place", "program") || revision.MatchString(w.Text) || isBranchOrFolder
}

// mainNouns returns the last word of each noun phrase: "check" and "server" in "the version check in the dev server".
func mainNouns(object splitter.Words) splitter.Words {
	var nouns splitter.Words
	for i := range object {
		next := object.At(i + 1)
		isLast := !next.IsTopic() && !revision.MatchString(next.Text) || next.Is("subordinator", "generic")
		if isLast && (object[i].IsTopic() || isOperand(object[i])) {
			nouns = append(nouns, object[i])
		}
	}
	return nouns
}

// editsCode is true of "merge these functions" and "start the server in a goroutine", but not of "commit the lock fix".
func editsCode(c *splitter.Clause) bool {
	head, object := c.Head, objectOf(c)
	isAboutRunTime := func(p *splitter.Phrase) bool { return p.Sentence == head.Sentence && p.Words.Has("at-run-time") }
	switch {
	case head.Verb.Has("records"): // what was changed may be any part of the code
		return mainNouns(object).At(0).Is("transaction")
	case slices.ContainsFunc(c.Phrases, isAboutRunTime):
		return true
	case head.IsKorean:
		return nearestNoun(head).Is("code-part") || head.Verb.Has("two-faced") && object.At(0).Is("code-part")
	}
	if mainNouns(object).At(0).Is("code-part") {
		return true
	}
	place := slices.IndexFunc(object, func(w splitter.Word) bool { return w.Is("within") })
	if place < 0 {
		return false
	}
	noun := mainNouns(object[place:]).At(0)
	isName := identifier.MatchString(noun.Raw) || noun.Kind == splitter.Code && identifier.MatchString(noun.Text)
	return noun.Is("code-part") || isName && head.Verb.Has("two-faced") && !isOperand(*noun)
}
