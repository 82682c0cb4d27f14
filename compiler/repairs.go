package compiler

import (
	"slices"

	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

// findRepairs links "fix what fails" to the checks before it. Strict mode would
// otherwise skip the fix exactly when it is needed.
func findRepairs(steps []*step) []*step {
	kept := make([]*step, 0, len(steps))
	for _, s := range steps {
		last := len(kept) - 1
		switch {
		case last < 0 || len(s.repairs) > 0:
		case last > 0 && s.isOtherwise() && kept[last].needsSuccess() && kept[last-1].canRecheck():
			// In "If they pass, deploy. If not, fix them", the fix belongs to the check, and the deploy waits for it.
			s.repairs = checksNamed(s, kept[:last])
			kept = slices.Insert(kept, last, s)
			continue
		case !s.answersFailure(kept[last]):
		case kept[last].canRecheck():
			s.repairs = checksNamed(s, kept)
		case len(kept[last].repairs) > 0 || kept[last].Type == taskgraph.Execute:
			// A deploy is not repeated as a check, so its fallback goes to the same agent. So does "if it still fails".
			kept[last].text, kept[last].run = kept[last].text+". "+s.text, ""
			kept[last].Phrases = slices.Concat(kept[last].Phrases, s.Phrases)
			continue
		}
		kept = append(kept, s)
	}
	return kept
}

// canRecheck reports whether running a step a second time is harmless.
func (s *step) canRecheck() bool {
	isBuild := s.Type == taskgraph.Execute && (s.words.Has("command.build") || s.run != "")
	return (s.Type == taskgraph.Validate || isBuild) && len(s.repairs) == 0 && !s.needsApproval()
}

func (s *step) needsSuccess() bool {
	return s.condition.Has("passes") && !s.condition.Has("negation")
}

// isOtherwise is true after "otherwise", "if not" and "if it doesn't".
func (s *step) isOtherwise() bool {
	words := s.condition
	return words.Has("negation") && words.First(3).Only("if", "negation", "subject", "pronoun", "auxiliary") || s.words.First(1).Has("otherwise")
}

// answersFailure reports whether a step is what to do about the previous one failing.
func (s *step) answersFailure(previous *step) bool {
	condition := s.condition
	switch {
	case s.Link == splitter.Separately:
		return false
	case s.isOtherwise():
		// After a check it means failure. After what to do on failure, it means success.
		return previous.Type == taskgraph.Validate && !slices.ContainsFunc(previous.Phrases, func(p *splitter.Phrase) bool { return p.Mood == splitter.Condition })
	case condition.Has("fails", "passes"):
		return condition.Has("passes") == condition.Has("negation")
	}
	return previous.canRecheck() && s.Head.Mood == splitter.Command && s.changesCode() && fixesFailures(s.words)
}

// fixesFailures is true of "fix what fails", which asks for nothing that a passing check would leave undone.
func fixesFailures(words splitter.Words) bool {
	rest := slices.DeleteFunc(words.Without(failureWords...), func(w splitter.Word) bool { return w.Is("repairs") })
	return len(rest) == 0 && words.Has("repairs") || words.Has("fails") && words.Has("whatever")
}

var failureWords = slices.Concat(padding, []string{
	"verb.fix", "fails", "pronoun", "determiner", "wh", "whatever", "subject", "auxiliary", "command.test", "command.lint", "command.build",
})

// checksNamed returns the checks just before a repair, or those of them that it names.
func checksNamed(repair *step, before []*step) []*step {
	first := len(before) - 1
	for first > max(0, len(before)-nearby) && before[first].isBeside(before[first-1]) {
		first--
	}
	checks := slices.Clone(before[first:])
	named := slices.DeleteFunc(slices.Clone(checks), func(check *step) bool {
		return !slices.ContainsFunc(CommandNames(), func(name string) bool {
			return repair.words.Has("command."+name) && splitter.Scan(opening(check.text)).Has("command."+name)
		})
	})
	if len(named) > 0 {
		return named
	}
	return checks
}

// isBeside is true of the second of two checks that were asked for in one breath.
func (s *step) isBeside(previous *step) bool {
	areChecks := s.Type == taskgraph.Validate && previous.Type == taskgraph.Validate && len(previous.repairs) == 0
	return areChecks && s.sharesLine(previous) && s.Link != splitter.Then
}
