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
		// In "If they pass, deploy. If not, fix them", the fix belongs to the check, and the deploy waits for it.
		if last > 0 && s.isOtherwise() && kept[last].Condition.Has("passes") && !kept[last].Condition.Has("reverses") && kept[last-1].canRecheck() {
			s.repairs = checksNamed(s, kept[:last])
			kept = slices.Insert(kept, last, s)
			continue
		}
		if last < 0 || !s.answersFailure(kept[last]) {
			kept = append(kept, s)
			continue
		}
		previous := kept[len(kept)-1]
		switch {
		case len(previous.repairs) > 0 && len(s.Condition) > 0 && s.Condition.Has("still"):
			previous.absorb(s)
			continue
		case len(previous.repairs) > 0:
			s.repairs = previous.repairs
		case previous.canRecheck():
			s.repairs = checksNamed(s, kept)
		case previous.Type == taskgraph.Execute && len(s.Condition) > 0:
			// A deploy is not repeated as a check, so its fallback goes to the same agent.
			previous.absorb(s)
			continue
		}
		kept = append(kept, s)
	}
	return kept
}

func (s *step) absorb(next *step) {
	s.text, s.run = s.text+". "+next.text, ""
	s.details = append(s.details, next.Clause)
}

// canRecheck reports whether running a step a second time is harmless.
func (s *step) canRecheck() bool {
	if needsApproval(s) {
		return false
	}
	return s.Type == taskgraph.Validate || s.Type == taskgraph.Execute && (s.Words.Has("command.build") || s.run != "")
}

func (s *step) isOtherwise() bool {
	return s.Condition.Has("denial") && len(s.Condition.Without("if", "filler", "adverb", "subject", "auxiliary", "pronoun", "denial")) == 0
}

// answersFailure reports whether a step is what to do about the previous one failing.
func (s *step) answersFailure(previous *step) bool {
	if s.link == splitter.Separately || s.Mood == splitter.Question && len(s.Condition) == 0 {
		return false
	}
	if len(s.Condition) > 0 {
		// "If not" follows a check that something holds. After what to do on failure, it means success.
		failureSettled := len(previous.repairs) > 0 || len(s.remarks) > 0 && s.remarks[len(s.remarks)-1].Words.Has("fails")
		denied := s.isOtherwise() && previous.Type == taskgraph.Validate && !failureSettled
		return denied || s.Condition.Has("fails") && !s.Condition.Has("no-failure") || s.Condition.Has("unless") && s.Condition.Has("passes")
	}
	if !s.changesCode() && s.Sense != "tell" || !previous.canRecheck() {
		return false
	}
	object := s.Main.Without("determiner", "filler", "please")
	general := s.Main.Has("whatever") || len(s.Object.Without("determiner", "fails", "tests", "checks", "command", "particle", "adverb", "backref")) == 0
	if s.Sense == "fix" && len(object.Without("verb.fix", "pronoun", "fallout", "whatever", "command", "particle")) == 0 {
		return true
	}
	return general && (s.Main.Has("fails") || s.Main.Has("fallout") && s.Sense == "fix")
}

// checksNamed returns the checks just before a repair, or those of them that it names.
func checksNamed(repair *step, before []*step) []*step {
	last := len(before) - 1
	first := last
	for first > max(0, last-lookahead) && (before[first].link == splitter.And || before[first].link == splitter.Meanwhile) && before[first-1].Type == taskgraph.Validate && len(before[first-1].repairs) == 0 && before[last].Type == taskgraph.Validate && before[first-1].sharesLine(before[last]) {
		first--
	}
	checks := slices.Clone(before[first:])
	named := slices.DeleteFunc(slices.Clone(checks), func(check *step) bool {
		return sharedWord(check.topics, repair.topics) == "" && !(slices.Contains(check.topics, "linter") && slices.Contains(repair.topics, "lint"))
	})
	if len(named) > 0 {
		return named
	}
	return checks
}
