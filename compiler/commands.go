package compiler

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/detoks/detoks/classifier"
	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

// CommandNames lists the project commands that a request can name.
func CommandNames() []string { return []string{"test", "lint", "build", "format", "install"} }

// padding holds the classes of the words that add nothing to a request for a command.
var padding = []string{"generic", "filler", "please", "adverb", "particle", "and", "but", "also", "then", "first", "finally", "meanwhile", "earlier", "after"}

// command is one thing to run, with the words that named it.
type command struct {
	run    string
	words  splitter.Words
	phrase *splitter.Phrase
	// name is set for one of the project's own.
	name string
}

// bindCommands gives a step its shell command, where the step asks for that
// command and nothing else. Prose never becomes one.
func bindCommands(steps []*step, project Commands) []*step {
	bound := make([]*step, 0, len(steps))
	previous := &step{}
	for _, s := range steps {
		if previous.run != "" && s.Link == splitter.And && len(s.Phrases) == 1 && asksThatItPass(s.Head) {
			previous.text += " and " + s.text
			continue
		}
		// A command reads no prose, so the sentences before it are a task for an agent.
		start := slices.IndexFunc(s.Phrases, func(p *splitter.Phrase) bool { return p.Sentence == s.Head.Sentence })
		commands := s.commandsIn(s.Phrases[start:], previous, project)
		if len(commands) == 0 || s.isUnderCondition() || s.mayBeMaterial() {
			bound, previous = append(bound, s), s
			continue
		}
		if start > 0 {
			bound = append(bound, newStep(s.Part(s.Phrases[:start])))
			s = newStep(s.Part(s.Phrases[start:]))
		}
		bound = append(bound, s.runs(commands)...)
		previous = bound[len(bound)-1]
	}
	return bound
}

// mayBeMaterial is true of a command near a paste that no connective ties to the user's own words.
func (s *step) mayBeMaterial() bool { return s.Head.Block.MayBePasted && s.Link == splitter.Unlinked }

// isUnderCondition reports whether the step stands under a lead-in that says when or where, or that quotes it: "If the cache is stale:".
func (s *step) isUnderCondition() bool {
	parent := s.Head.Block.Parent
	if parent == nil || parent.Kind == splitter.Heading {
		return false
	}
	return s.leadIn("if", "once") != nil || parent.Words.First(1).Has("preposition") || parent.Words.Last(3).Has("quotes")
}

// asksThatItPass is true of "make sure it passes", which the exit code before it answers.
func asksThatItPass(p *splitter.Phrase) bool {
	return p.Words.Has("passes") && p.Words.Only("passes", "ensures", "verb.check", "verb.look", "to", "generic", "subject", "auxiliary")
}

// commandsIn returns the commands that some phrases ask for, or nil if they say anything else that matters.
func (s *step) commandsIn(phrases []*splitter.Phrase, previous *step, project Commands) []command {
	if run := s.fencedCommand(phrases); run != "" {
		return []command{{run: run, phrase: s.Head}}
	}
	if previous.Type == taskgraph.Validate && previous.run != "" && s.asksAgain(phrases) {
		return []command{{run: previous.run, phrase: s.Head}}
	}
	var commands []command
	var excluded splitter.Words
	for _, p := range phrases {
		named := s.commandsNamed(p, previous, project)
		switch {
		case p.Mood == splitter.Prohibition && p.Words.Only(slices.Concat(padding, forbiddenActs)...):
			excluded = append(excluded, p.Words...)
		case named != nil && p.Sentence == s.Head.Sentence:
			commands = append(commands, named...)
		case p == s.Head || !onlyOrders(p, previous) && !asksThatItPass(p) && !p.Words.Only("if", "subject", "auxiliary", "fails", "halts"):
			return nil
		}
	}
	for _, c := range commands {
		// What a quoted command includes is not known.
		if excluded.Has("command."+c.name) || c.name == "" && excluded.Has("command.test", "command.lint", "command.build") {
			return nil
		}
	}
	return commands
}

// forbiddenActs may be ruled out beside a command without changing it: "but don't deploy yet".
var forbiddenActs = []string{"dont", "verb.run", "verb.fix", "ships", "pronoun", "command.test", "command.lint", "command.build"}

// onlyOrders is true of "once that is done" and "before I push". It is true of "if they pass" after a command, since a failure skips what follows.
func onlyOrders(p *splitter.Phrase, previous *step) bool {
	rest := p.Words.Without(slices.Concat(padding, []string{"once", "before", "if", "done", "passes", "gather", "subject", "pronoun", "auxiliary"})...)
	switch {
	case p.Words.Has("done") && !p.Words.Has("negation"), p.Mood == splitter.Setting:
		return len(rest) == 0 || p.Words.Has("before") && len(rest) == 1 && rest.Has("ships")
	case p.Mood == splitter.Condition:
		isAboutPrevious := !slices.ContainsFunc(rest, func(w splitter.Word) bool { return !slices.Contains(previous.topics, w.Stem) })
		return previous.run != "" && p.Words.Has("passes") && !p.Words.Has("negation") && isAboutPrevious
	}
	return p.Words.Only(padding...)
}

func (s *step) asksAgain(phrases []*splitter.Phrase) bool {
	words := s.Head.Words
	return len(phrases) == 1 && s.Head.Sense == "run" && words.Has("again") && words.Only(append(padding, "verb.run")...)
}

// commandsNamed reads "run `make check`", "the linter", "build the project" and "make sure the tests pass".
func (s *step) commandsNamed(p *splitter.Phrase, previous *step, project Commands) []command {
	isEnsured := p.Words.Has("passes") && (p.Verb.Has("ensures") || p.Sense == "check" || p.Sense == "look")
	continuesCommand := p.Mood == splitter.Fragment && previous.run != "" && previous.sharesLine(s)
	isRun := s.Head.Sense == "run" || isEnsured || s.isListedToRun() || continuesCommand
	// The object must be all that there is to say, which it is not in "in web run the tests".
	isAllObject := len(p.Words.Without(padding...)) <= len(p.Verb)+len(p.Object.Without(padding...))
	isPlainOrder := p.Mood == splitter.Command && isAllObject || p.Mood == splitter.Fragment && isRun
	if !isPlainOrder || p.Words.Has("hedge") {
		return nil
	}
	words := p.Words.Without(padding...)
	switch {
	case isEnsured:
		words = p.Object.Without(append(padding, "passes", "auxiliary", "if")...)
	case p.Sense == "run":
		words = withoutPurpose(p.Object).Without(padding...)
	}
	if name := project.spelled(words.String()); name != "" {
		return []command{{project[name], words, p, name}}
	}
	var commands []command
	for len(words) > 0 {
		next := commandAt(words, project)
		// "test it" is about one thing, and a bare "install" may mean the program itself.
		isVague := next.name == "test" && p.Sense == "test" && p.Object.Has("pronoun") || next.name == "install" && !p.Words.Has("dependencies")
		isNamedByVerb := next.name != "" && p.Verb.Has("command."+next.name)
		mayDescribe := p.MayDescribe && (next.name == "" && p.Link != splitter.Then || isNamedByVerb)
		if next.run == "" || isVague || mayDescribe || !isRun && !isNamedByVerb || len(commands) > 0 && !p.IsKorean {
			return nil
		}
		next.phrase, words = p, words[len(next.words):]
		if next.name == "install" {
			words = words.Without("dependencies")
		}
		commands = append(commands, next)
	}
	return commands
}

// withoutPurpose leaves out "to confirm the fix", which an exit code answers.
func withoutPurpose(object splitter.Words) splitter.Words {
	start := slices.IndexFunc(object, func(w splitter.Word) bool { return w.Is("purpose") })
	isCheck := object.Has("tests", "checks") || classifier.Command(object.At(0).Text).Type == taskgraph.Validate
	if start < 0 || !isCheck || object[start:].Has("fails", "wh") {
		return object
	}
	return object[:start]
}

// isListedToRun is true of an item under "Run these:".
func (s *step) isListedToRun() bool {
	words := s.leadIn("verb.run")
	return words != nil && words.Only(append(padding, "verb.run", "agenda", "in-order", "any-order")...)
}

// commandAt reads a quoted command, or the name of one of the project's, from the front of the words.
func commandAt(words splitter.Words, project Commands) command {
	w := &words[0]
	text := strings.TrimPrefix(w.Text, "$ ")
	if w.Kind == splitter.Quote {
		text = strings.ReplaceAll(text, `\"`, `"`)
	}
	for _, name := range CommandNames() {
		if project[name] != "" && (text == name || w.Is("command."+name)) {
			return command{run: project[name], words: words.First(max(1, len(words.First(2).Find("command."+name)))), name: name}
		}
	}
	if w.Kind == splitter.Code && isCommand(text) || w.Kind == splitter.Quote && isCommand(text) && !isProse(text) {
		return command{run: text, words: words[:1]}
	}
	return command{}
}

// isCommand tells a command from a name, such as TestLogin or test_login.py.
func isCommand(text string) bool {
	calls := shell.Calls(text)
	if len(calls) == 0 {
		return false
	}
	program := calls[0][0]
	first := []rune(program + " ")[0]
	isAlone := len(calls) == 1 && len(calls[0]) == 1 && !strings.HasPrefix(program, "./") && !strings.HasPrefix(program, "/")
	isFile := path.Ext(program) != "" && path.Ext(program) != ".sh"
	isTest := strings.HasPrefix(program, "test_") || strings.Contains(program, "::")
	isTitle := unicode.IsUpper(first) && !strings.Contains(text, " -") && !strings.Contains(program, "/") && program != "Rscript"
	return !(isAlone && (isFile || isTest)) && !isTitle && first <= unicode.MaxASCII && first != '-'
}

// isProse is true of "the smoke tests": quotation marks are also used for emphasis.
func isProse(text string) bool {
	program := strings.Fields(text)[0]
	return !strings.ContainsAny(text, "-/.=$>&|;") && !splitter.InClass("program", program) && !splitter.InClass("file-program", program)
}

// spelled finds the project command that is spelled out without quotes: "run npm test".
func (project Commands) spelled(typed string) (name string) {
	for _, name := range CommandNames() {
		run := project[name]
		program, _, _ := strings.Cut(run, " -- ")
		spellings := []string{run, program, strings.TrimSuffix(run, " ./..."), strings.Replace(run, " run ", " ", 1)}
		if strings.Contains(typed, " ") && slices.Contains(spellings, typed) {
			return name
		}
	}
	return ""
}

// fencedCommand returns the shell code block that follows "Run this:".
func (s *step) fencedCommand(phrases []*splitter.Phrase) string {
	asksToRun := s.Head.Mood == splitter.Command && s.Head.Sense == "run" && s.Head.Words.Only(append(padding, "verb.run")...)
	if len(phrases) != 2 || phrases[1].Mood != splitter.Pasted || !asksToRun {
		return ""
	}
	fence, body, _ := strings.Cut(s.Text[phrases[1].Start-s.Start:], "\n")
	body, isClosed := strings.CutSuffix(body, "```")
	body = strings.TrimSpace(dedent(body))
	isShell := slices.Contains([]string{"```", "```sh", "```bash", "```shell"}, strings.TrimSpace(fence))
	switch {
	case !isClosed || !isShell || strings.HasPrefix(body, "$ ") || strings.Contains(body, "```") || !isCommand(body):
		return ""
	case strings.Contains(body, "\n"):
		// Stored runs have this in their fingerprints, although the shell runner now adds it too.
		return "set -e\n" + body
	}
	return body
}

// runs makes one step of each command in "run the tests and the linter".
func (s *step) runs(commands []command) []*step {
	parts, start := make([]*step, len(commands)), s.Start
	for n, c := range commands {
		part, end := *s, s.End
		if n > 0 {
			part.Link, part.Connective, part.mentions = splitter.And, "and", mentions{}
			part.Head, part.Phrases, part.words = c.phrase, []*splitter.Phrase{c.phrase}, c.phrase.Words
			part.collect(c.words, nil)
		}
		if n > 0 && c.phrase.Link == splitter.Then {
			part.Link, part.Connective = splitter.Then, "then"
		}
		if n+1 < len(commands) {
			end = commands[n+1].words[0].Start
			if next := commands[n+1].phrase; next != c.phrase {
				end = slices.Concat(next.Connective, next.Words)[0].Start
			}
		}
		if len(commands) > 1 {
			part.text = strings.TrimPrefix(strings.TrimRight(s.Text[start-s.Start:end-s.Start], ", "), "and ")
		}
		part.run, part.Result, start = c.run, c.typed(s), end
		part.mayBePasted = c.name == "" && s.Head.Block.MayBePasted || c.phrase.MayBeContent
		part.runsProjectCommand = c.name != ""
		parts[n] = &part
	}
	return parts
}

func (c command) typed(s *step) classifier.Result {
	result := classifier.Command(c.run)
	switch {
	case c.name == "test" || c.name == "lint" || c.phrase.Words.Has("passes"):
		result.Type = taskgraph.Validate
	case c.name == "format" && s.Head.Sense != "run":
		result.Type = taskgraph.Modify
	case c.name != "":
		result.Type = taskgraph.Execute
	}
	if c.words != nil {
		result.By, result.With = s.By, c.words.String()
	}
	return result
}
