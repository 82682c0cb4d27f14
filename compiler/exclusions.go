package compiler

import (
	"slices"

	"github.com/detoks/detoks/splitter"
)

// aside returns the end of a step's main phrase if it says nothing of how to do the step:
// "but not the linter", "but don't deploy yet", "before I push".
func (s *step) aside() splitter.Words {
	for i := 1; i < min(len(s.Main), lookahead); i++ {
		w, rest := &s.Main[i], s.Main[i:]
		forbids := w.Is("but") && len(rest) > 1 && (rest[1].Is("dont") || rest[1].Is("forgoes")) || w.Is("dont") && s.Main[i-1].Text == ","
		if !forbids && !w.Is("before") {
			continue
		}
		other := rest.Without("but", "dont", "generic", "adverb", "whatever")
		forbidsAct := forbids && len(other) > 0 && len(other) <= 2 && (other[0].Is("ships") || other[0].Is("verb.fix"))
		if forbids && namesOnlyCommands(rest) || forbidsAct || isUsersOwnStep(rest.Without()) {
			return rest
		}
		return nil
	}
	return nil
}

// namesOnlyCommands is true of "don't run the tests" and "not the linter or the build".
func namesOnlyCommands(words splitter.Words) bool {
	left := words.Without("but", "dont", "forgoes", "generic", "or", "and", "verb.run", "instead", "ships")
	return len(left) > 0 && len(left.Without("command")) == 0
}

// isUsersOwnStep is true of "before I push".
func isUsersOwnStep(words splitter.Words) bool {
	return len(words) == 3 && words[0].Is("before") && words[1].Is("doer") && !words[1].Is("you") && words[2].Is("ships")
}

// excludes reports whether a step rules out, in one place, the project command that it names in another.
func (s *step) excludes(commands []command, project Commands) bool {
	excluded := s.aside()
	if s.Lead.Has("dont") || s.Lead.Has("forgoes") {
		excluded = slices.Concat(s.Lead, excluded)
	}
	named := slices.DeleteFunc(CommandNames(), func(name string) bool { return !excluded.Has("command." + name) })
	return len(named) > 0 && slices.ContainsFunc(commands, func(c command) bool {
		is := func(name string) bool { return project[name] == c.run }
		// What a quoted command includes is not known.
		return slices.ContainsFunc(named, is) || !slices.ContainsFunc(CommandNames(), is)
	})
}
