package compiler

import (
	"slices"
	"strconv"

	"github.com/detoks/detoks/classifier"
	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

// findLoops reads "fix them until they pass" as a check and a repair with several rounds.
func findLoops(steps []*step, project Commands) []*step {
	var kept []*step
	for _, s := range steps {
		s.check = s.checkToPass(project)
		goal := slices.IndexFunc(s.Phrases, isGoal)
		if goal < 0 || s.Head.Mood == splitter.Question || s.run != "" {
			kept = append(kept, s)
			continue
		}
		start := goal
		for start > 0 && onlyPersists(s.Phrases[start-1]) {
			start--
		}
		check := s.checkFor(s.Phrases[goal], project)
		persists := start < goal || goal+1 < len(s.Phrases) && onlyPersists(s.Phrases[goal+1])
		// "Wait until the build is green" may describe the code.
		endsEdit := start > 0 && s.changesCode() && check.run != "" && !s.Phrases[start-1].Words.Has("waits", "relative", "to")
		if !persists && !endsEdit {
			kept = append(kept, s)
			continue
		}
		if start > 0 {
			kept = append(kept, bindCommands([]*step{newStep(s.Part(s.Phrases[:start]))}, project)...)
			s = newStep(s.Part(s.Phrases[start:]))
			s.text = "Fix what fails: " + s.text
		}
		if len(kept) > 0 && kept[len(kept)-1].answers(check) {
			s.repairs = checksNamed(s, kept)
		} else {
			s.repairs, kept = []*step{check}, append(kept, check)
		}
		s.Type, s.rounds, s.Link, s.Connective = taskgraph.Modify, s.mostRounds(), splitter.Then, "until"
		kept = append(kept, s)
	}
	return kept
}

// isGoal is true of "until they pass" and "while the tests fail".
func isGoal(p *splitter.Phrase) bool {
	isUntil := p.Words.Has("until") && (p.Words.Has("passes") || p.Words.Has("fails") && p.Words.Has("negation"))
	return isUntil || p.Words.At(0).Text == "while" && p.Words.Last(2).Has("fails")
}

// onlyPersists is true of "keep going" and "fix them".
func onlyPersists(p *splitter.Phrase) bool {
	isBare := p.Words.Has("persists") && p.Words.Only(append(failureWords, "persists", "preposition")...)
	return isBare || p.Mood == splitter.Command && fixesFailures(p.Words.Without("persists")) && !p.Words.Has("whatever")
}

// mostRounds reads "at most 3 times".
func (s *step) mostRounds() int {
	for i := range s.words {
		if count, err := strconv.Atoi(s.words[i].Text); err == nil && count > 0 && s.words[:i].Last(3).Has("at-most") {
			return min(count, taskgraph.MaxRounds)
		}
	}
	return taskgraph.UntilRounds
}

// goalWords are what a goal says besides its subject.
var goalWords = slices.Concat(padding, []string{"until", "subordinator", "passes", "fails", "negation", "subject", "pronoun", "auxiliary", "at-most", "to"})

// checkFor returns a step that checks a goal: a command if that is known, and else an agent.
func (s *step) checkFor(goal *splitter.Phrase, project Commands) *step {
	check := &step{Clause: s.Clause, Result: classifier.Result{Type: taskgraph.Validate, With: "until"}, after: s.after}
	check.Link, check.Connective = splitter.Then, "until"
	subject := goal.Words.Without(goalWords...)
	check.collect(subject, nil)
	switch {
	case len(subject) > 0:
	case goal.Words.Has("command.build"):
		subject = splitter.Scan("build")
	case s.words.Has("command.lint", "command.build"):
		subject = s.words.Find("command.lint", "command.build")
	default:
		subject = splitter.Scan("tests")
	}
	check.text = "Run the " + subject.String()
	if c := commandAt(subject, project); len(c.words) == len(subject) {
		check.run, check.mayBePasted = c.run, c.name == "" && goal.Block.MayBePasted || goal.MayBeContent
	}
	return check
}

// answers reports whether a step is already the check for a goal.
func (s *step) answers(check *step) bool {
	return s.canRecheck() && (len(check.topics) == 0 || s.run != "" && s.run == check.run || sharedWord(s.topics, check.topics) != "")
}

// checkToPass returns the command in "make the tests pass", which is one edit with that check.
func (s *step) checkToPass(project Commands) string {
	head := s.Head
	makesPass := slices.Contains([]string{"make", "get"}, head.Lemma()) && head.Object.Last(3).Has("passes")
	subject := head.Object.Without(goalWords...)
	mayBeQuoted := head.Block.MayBePasted || head.MayBeContent
	if !makesPass || len(subject) == 0 || s.run != "" || mayBeQuoted {
		return ""
	}
	c := commandAt(subject, project)
	if len(c.words) != len(subject) {
		return ""
	}
	s.Type = taskgraph.Modify
	return c.run
}
