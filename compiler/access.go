package compiler

import (
	"slices"

	"github.com/detoks/detoks/lazy"

	"github.com/detoks/detoks/classifier"
	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

// grantAccess sets what the agent may do in a task whose type is the compiler's own. A wrong type must
// not take away the power to do what was asked, so the task may edit, in a copy, unless it plainly need not.
// hasEditor says that another task of the request can act on a complaint.
func (s *step) grantAccess(t *taskgraph.Task, hasEditor bool) {
	if t.Run != "" {
		return
	}
	s.completeAccess(t)
	isEditor := t.AccessOrDefault() == taskgraph.EditAccess
	switch {
	case !s.isBanned():
		if !isEditor && !s.isPlain(hasEditor) {
			t.Access = taskgraph.EditAccess
		}
	case isEditor:
		t.Access = taskgraph.ReadAccess
	case s.Type == taskgraph.Execute && !s.isPlain(hasEditor):
		t.Access = taskgraph.CheckAccess
	}
}

// isBanned reports whether the request forbids the step to change files. Beside an edit that is
// asked for outright, "don't change anything" can only mean anything else.
func (s *step) isBanned() bool {
	if s.Ban == splitter.NoBan || s.alsoOrdersEdit() {
		return false
	}
	namesPlace := len(s.files) > 0 || s.Head.Object.Has("docs") && !s.Head.Object.Has("answers")
	isOrdered := (s.Head.Mood == splitter.Command || s.Head.Mood == splitter.Wish) && s.Head.Bans() == splitter.NoBan
	switch {
	case s.Type == taskgraph.Document:
		return !s.writesDocs() || !namesPlace || s.Head.Mood == splitter.Question
	case !s.changesCode(), s.Head.Mood == splitter.Question:
		return true
	case s.Head.Sense == "write" && !namesPlace: // the answer can hold what is written
		return s.Ban == splitter.BansAll
	}
	return s.Ban == splitter.BansAll && !isOrdered
}

// isSecondEdit reports whether a phrase beside the head asks for an edit. "Use a short message" only says how.
func (s *step) isSecondEdit(p *splitter.Phrase) bool {
	return p != s.Head && asksForEdit(p) && p.Verb.Has("chore") && p.Bans() == splitter.NoBan
}

// alsoOrdersEdit leaves out a verb that nothing sets off, as in "tell me which modules create buckets".
func (s *step) alsoOrdersEdit() bool {
	return slices.ContainsFunc(s.Phrases, func(p *splitter.Phrase) bool { return s.isSecondEdit(p) && p.Cut != splitter.Bare })
}

// isPlain reports whether a step is surely no more than a question, a look, a check or a command.
func (s *step) isPlain(hasEditor bool) bool {
	anyPhrase := func(holds func(*splitter.Phrase) bool) bool { return slices.ContainsFunc(s.Phrases, holds) }
	saysReadOnly := anyPhrase(func(p *splitter.Phrase) bool { return p.Words.Has("read-only") }) && !s.alsoOrdersEdit()
	switch {
	case s.isRepaired, s.TypedCommand() != nil && !s.alsoOrdersEdit(), s.Type != taskgraph.Execute && saysReadOnly:
		return true
	case s.Type == taskgraph.Execute:
		return s.isPlainCommand(hasEditor)
	case s.MayEdit || anyPhrase(func(p *splitter.Phrase) bool { return p != s.Head && asksForEdit(p) }):
		return false
	case anyPhrase((*splitter.Phrase).OffersEdit):
		return false
	case s.Head.Verb.Has("ensures"), !hasEditor && s.Head.Mood != splitter.Command && s.Head.Mood != splitter.Question:
		return false
	}
	isVagueCheck := s.Type == taskgraph.Validate && s.Head.Sense == "look" && !s.words.Has("if", "relative") // check the logs
	isVaguePlan := s.Type == taskgraph.Planning && !s.words.Has("plan")                                      // break it down
	return hasEditor || !isVagueCheck && !isVaguePlan && !anyPhrase(mayReportFault)
}

// isPlainCommand keeps edits away from the free shell, and leaves it what cannot be done in a copy.
func (s *step) isPlainCommand(hasEditor bool) bool {
	alsoEdits := slices.ContainsFunc(s.Phrases, s.isSecondEdit)
	namesCode := slices.ContainsFunc(s.words, func(w splitter.Word) bool { return classifier.IsCodeFile(&w) })
	isKnown := s.Head.Verb.Has("ships") || s.Head.Sense == "operate" && !s.MayEdit
	switch {
	case alsoEdits, !classifier.Operates(&s.Clause), s.Head.Verb.Has("reverts") && !s.words.Has("release"):
		return false
	case !hasEditor && (s.Head.Mood == splitter.Statement || s.Head.Mood == splitter.Fragment):
		return false
	case s.Head.Sense == "run", isKnown && !namesCode:
		return true
	}
	return !s.MayEdit && !namesCode && (hasEditor || !slices.ContainsFunc(s.Phrases, mayReportFault))
}

func asksForEdit(p *splitter.Phrase) bool { return !p.IsNote() && p.Asks() && p.MayEdit() }

// mayReportFault is true of a pasted error and of "it still doesn't save" or "how do I make it save?", which people send to have it fixed.
func mayReportFault(p *splitter.Phrase) bool {
	return !p.IsNote() && (p.Mood == splitter.Pasted || p.Mood == splitter.Statement || p.Words.Has("complaint", "how-to-edit"))
}

// completeAccess states the access of a task whose type does not give it, and whether a check has to use its access.
func (s *step) completeAccess(t *taskgraph.Task) {
	if t.Access == 0 && t.Type == taskgraph.Document {
		t.Access = taskgraph.ReadAccess
		if s.writesDocs() {
			t.Access = taskgraph.EditAccess
		}
	}
	if t.Type == taskgraph.Validate && t.Access != taskgraph.ReadAccess {
		text := opening(t.Text)
		t.MustRun = t.MustRun || asksForRun.MatchString(text) && !mentionsFailure.MatchString(text)
	}
}

func (s *step) editsByType() bool {
	return s.changesCode() || s.Type == taskgraph.Document && s.writesDocs()
}

// writesDocs is false only of prose that is the answer itself: "summarize NOTES.md", but not "summarize it in NOTES.md".
func (s *step) writesDocs() bool {
	isPlace := func(w *splitter.Word) bool { return w.Kind == splitter.Path || w.Is("docs") && !w.Is("answers") }
	isDigest, object := s.Head.Verb.Has("digests"), s.Head.Object
	for i := range object {
		switch {
		case !isDigest && isPlace(&object[i]):
			return true
		case object[i].Is("into") && (classifier.IsDocument(object.At(i+1)) || object[i+1:].First(3).Has("docs", "file")):
			return true
		case s.Head.IsKorean && isPlace(&object[i]) && (object[i].Is("into") || object.At(i+1).Is("into")):
			return true
		}
	}
	return !isDigest && !object.Has("answers")
}

// mentionsFailure matches a check that a failing command may answer, as in "run the new test and see it fail".
var mentionsFailure = lazy.Regexp(`(?i)\b(fail\w*|red|reproduc\w+|reject\w*)\b|실패|재현`)

// asksForRun matches a check that reading cannot answer. "Passes" and "runs" count only where they take no object.
var asksForRun = lazy.Regexp(`(?i)^(please |then |now )*((re-?)?run|execute) (?:[^t]|t[^h]|th[^r])|` +
	`\b(pass(es)?|runs|builds|compiles|succeeds|(is|are) green)( (again|cleanly|locally|successfully|without|now)\b|[.,!]|$)|돌려|돌리[고기]|실행해|통과하는지`)
