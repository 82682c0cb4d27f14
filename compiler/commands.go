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

// bindCommands gives a step its shell command, where the step asks for that
// command and nothing else. Prose never becomes one.
func bindCommands(steps []*step, project Commands) []*step {
	bound := make([]*step, 0, len(steps))
	var lastCommand *step
	for i, s := range steps {
		var previous *step
		if len(bound) > 0 {
			previous = bound[len(bound)-1]
		}
		if previous != nil && previous.run != "" && previous.Clause == steps[i-1].Clause && s.onlyAsksThatItPass() {
			previous.text += " " + strings.TrimSpace(s.connective+" "+s.text)
			continue
		}
		if !s.mayBind(previous) {
			bound = append(bound, s)
			continue
		}
		commands := s.commands(project, lastCommand)
		if s.excludes(commands, project) {
			commands = nil
		}
		parts := s.split(commands)
		bound = append(bound, parts...)
		if parts[0].run != "" {
			lastCommand = parts[len(parts)-1]
		}
	}
	return bound
}

// onlyAsksThatItPass is true of "and make sure it passes", which the exit code before it answers.
func (s *step) onlyAsksThatItPass() bool {
	if len(s.Verb) == 0 || !s.Verb[0].Is("takes-clause") || s.link != splitter.And || len(s.details)+len(s.Lead) > 0 {
		return false
	}
	rest := s.Main[min(len(s.Verb), len(s.Main)):]
	return rest.Has("passes") && len(rest.Without("passes", "still", "whether", "pronoun", "subject", "generic")) == 0
}

func (s *step) mayBind(previous *step) bool {
	if s.narrowed || s.adopted || s.Words.Has("hedge") || s.scope.conditional || s.Mood == splitter.Question || s.Mood == splitter.Prohibition || s.Mood == splitter.Statement {
		return false
	}
	if len(s.Condition) > 0 {
		// "Run the tests. If they pass, build": strict mode is that condition.
		left := s.Condition.Without("if", "passes", "pronoun", "subject", "auxiliary", "generic", "then")
		met := previous != nil && previous.run != "" && s.Condition.Has("passes") && !s.Condition.Has("reverses") && s.Condition[0].Start < s.Main[0].Start
		return met && !slices.ContainsFunc(left, func(w splitter.Word) bool { return !slices.Contains(previous.topics, w.Stem) })
	}
	// A lead may order the step or forbid something else, but not say where or how.
	lead := s.Lead.Without("filler", "please", "instead", "and", "but")
	switch {
	case len(lead) == 0:
		return true
	case lead.Has("dont") || lead.Has("forbids"):
		return !lead.Has("manner") && !lead.Has("command") && !lead.Has("narrows") || namesOnlyCommands(lead)
	case namesOnlyCommands(lead) && lead.Has("forgoes"):
		return true
	}
	return s.link == splitter.Then && (lead.Has("done") || lead.Has("pronoun") || lead.Has("backref")) && !lead.Has("fails") || len(lead.Without("once", "before", "while", "you", "have-done", "any-order")) == 0 || isUsersOwnStep(lead)
}

// command is one thing to run, with the words that named it.
type command struct {
	run   string
	words splitter.Words
	kind  classifier.Result
	// precedes is set when "then" stands before the next.
	precedes bool
}

func (s *step) commands(project Commands, last *step) []command {
	words := s.askedFor()
	runs := s.Sense == "run" || s.Mood == splitter.Fragment && s.scope.lead != nil && s.scope.lead.Sense == "run" && s.scope.lead.Mood == splitter.Command
	if block := s.fencedCommand(); runs && len(words) == 0 && block != "" {
		return []command{{run: block, kind: classifier.Command(block)}}
	}
	if len(s.details) > 0 {
		return nil
	}
	if runs && len(words) == 0 && last != nil && last.Type == taskgraph.Validate && s.Main.Has("again") {
		return []command{{run: last.run, kind: last.Result}}
	}
	if run := project.spelled(s.Main); run != "" {
		return []command{{run: run, kind: classifier.Command(run)}}
	}
	if !runs {
		return s.namedByVerb(words, project)
	}
	if run := project.spelled(words); run != "" {
		return []command{{run: run, words: words, kind: classifier.Command(run)}}
	}
	var commands []command
	for len(words) > 0 {
		next, length := commandAt(words, project)
		if length == 0 {
			return nil
		}
		words = words[length:]
		if len(words) > 0 && !words[0].Is("and") && !words[0].Is("with-noun") && !strings.ContainsAny(s.between(next.words, words), ",과와랑") && !s.saysThen(next.words, words) {
			return nil
		}
		next.precedes = len(words) > 0 && s.saysThen(next.words, words)
		for len(words) > 0 && (words[0].Is("and") || words[0].Is("with-noun")) {
			words = words[1:]
		}
		commands = append(commands, next)
	}
	// An exit code answers "run the tests to confirm…", but not "run grep to confirm…".
	if s.Main.Has("purpose") && slices.ContainsFunc(commands, func(c command) bool { return c.kind.Type != taskgraph.Validate }) {
		return nil
	}
	return commands
}

// between returns the text from the start of one phrase to the start of the next.
func (s *step) between(first, next splitter.Words) string {
	return s.Text[first[0].Start-s.Start : next[0].Start-s.Start]
}

func (s *step) saysThen(first, next splitter.Words) bool {
	gap := s.Text[first[len(first)-1].End-s.Start : next[0].Start-s.Start]
	return slices.ContainsFunc(strings.Fields(strings.ToLower(gap)), func(word string) bool { return splitter.InClass("then", word) })
}

// askedFor returns the words of the main phrase that narrow down what is wanted.
func (s *step) askedFor() splitter.Words {
	var words splitter.Words
	// A purpose may be left out only if it asks for nothing more.
	lastDemand := len(s.Main) - 1
	for lastDemand > 0 && !s.Main[lastDemand].Is("fails-expected") && !s.Main[lastDemand].Is("and") {
		lastDemand--
	}
	for i, w := range s.Main[:len(s.Main)-len(s.aside())] {
		if w.Is("purpose") && w.Text == "to" && i > lastDemand {
			break
		}
		if verb := s.Verb; len(verb) == 0 || w.End <= verb[0].Start || w.Start >= verb[len(verb)-1].End {
			words = append(words, w)
		}
	}
	return words.Without("generic", "filler", "please", "particle", "first", "then", "finally", "also", "meanwhile", "earlier", "when-done")
}

// namedByVerb binds "lint the code", "build the project" and "install the dependencies".
func (s *step) namedByVerb(words splitter.Words, project Commands) []command {
	if len(s.Verb) > 0 && s.Verb[0].Is("takes-clause") && s.Sense != "test" {
		// "make sure the tests pass" asks what the test command answers.
		if rest := words.Without("passes", "still", "whether"); words.Has("passes") && len(rest) > 0 {
			if next, length := commandAt(rest, project); length == len(rest) && (next.kind.Type == taskgraph.Validate || rest[0].Kind == splitter.Plain) {
				next.kind = s.Result
				return []command{next}
			}
		}
		return nil
	}
	for _, name := range CommandNames() {
		if !s.Verb.Has("command."+name) || project[name] == "" {
			continue
		}
		// "test it" is about one thing, and a bare "install" may mean the program itself.
		pointed := s.Object.Has("pronoun") && !s.Object.Has("everything") && s.Object[len(s.Object)-1].Is("pronoun") && name == "test"
		if name == "install" && len(words) > 0 && len(words.Without("dependencies")) == 0 || name != "install" && len(words) == 0 && !pointed {
			kind := s.Result
			if name == "build" {
				kind.Type = taskgraph.Execute
			}
			return []command{{run: project[name], kind: kind}}
		}
	}
	return nil
}

// commandAt reads a quoted command, or the name of one of the project's, from the front of the words.
func commandAt(words splitter.Words, project Commands) (command, int) {
	w := &words[0]
	if w.Kind == splitter.Code || w.Kind == splitter.Quote {
		run := strings.TrimPrefix(w.Text, "$ ")
		if w.Kind == splitter.Quote {
			run = strings.ReplaceAll(run, `\"`, `"`)
		}
		if named := project[run]; named != "" && (run == "test" || run == "install" || run == "lint" || run == "build" || run == "format") {
			run = named
		} else if !isCommand(run, w.Kind) {
			return command{}, 0
		}
		return command{run: run, words: words[:1], kind: classifier.Command(run)}, 1
	}
	for _, name := range CommandNames() {
		if w.Is("command."+name) && project[name] != "" {
			phrase := words.Find("command." + name)
			kind := classifier.Result{Type: taskgraph.Execute, With: phrase.String()}
			if name == "test" || name == "lint" {
				kind.Type = taskgraph.Validate
			}
			return command{run: project[name], words: phrase, kind: kind}, len(phrase)
		}
	}
	return command{}, 0
}

// isCommand tells a quoted command from a quoted name or phrase: `TestLogin`, "the smoke tests".
func isCommand(text string, kind splitter.Kind) bool {
	calls := shell.Calls(text)
	if len(calls) == 0 {
		return false
	}
	program := calls[0][0]
	first := []rune(program + " ")[0]
	if len(calls) == 1 && len(calls[0]) == 1 && !strings.HasPrefix(program, "./") && !strings.HasPrefix(program, "/") {
		if ending := path.Ext(program); ending != "" && ending != ".sh" || strings.HasPrefix(program, "test_") || strings.Contains(program, "::") {
			return false
		}
	}
	if unicode.IsUpper(first) && !strings.Contains(text, " -") && !strings.Contains(program, "/") && program != "Rscript" || first > unicode.MaxASCII || first == '-' {
		return false
	}
	if kind == splitter.Code {
		return true
	}
	// Quotation marks are also used for emphasis.
	last := calls[0][len(calls[0])-1]
	prose := len(calls) == 1 && !strings.ContainsAny(text, "-/.=$>") && !splitter.InClass("program", program) && !splitter.InClass("file-program", program) &&
		(splitter.InClass("named-job", last) || slices.ContainsFunc(calls[0], func(word string) bool { return splitter.InClass("determiner", word) && len(word) > 1 }))
	return !prose
}

// spelled finds the project command that the words spell out without quotes: "run npm test".
func (project Commands) spelled(words splitter.Words) string {
	typed := words.String()
	for _, name := range CommandNames() {
		if run := project[name]; strings.Contains(typed, " ") && (typed == run || typed+" ./..." == run || strings.HasPrefix(run, typed+" -- ") || strings.Replace(run, " run ", " ", 1) == typed) {
			return run
		}
	}
	return ""
}

// fencedCommand returns the shell code block that follows "Run this:".
func (s *step) fencedCommand() string {
	if len(s.details) != 1 || s.details[0].Mood != splitter.Pasted {
		return ""
	}
	fence, body, _ := strings.Cut(s.details[0].Text, "\n")
	mark := strings.TrimRight(fence, "abcdefghijklmnopqrstuvwxyz ")
	body, closed := strings.CutSuffix(body, mark)
	language := strings.TrimSpace(fence[len(mark):])
	body = strings.TrimSpace(dedent(body))
	if !closed || !strings.HasPrefix(mark, "```") || language != "" && language != "sh" && language != "bash" && language != "shell" || strings.HasPrefix(body, "$ ") || !isCommand(body, splitter.Code) {
		return ""
	}
	if strings.Contains(body, "\n") {
		// Stored runs have this in their fingerprints, although the shell runner now adds it too.
		return "set -e\n" + body
	}
	return body
}

// split makes one step of each command in "run the tests and the linter".
func (s *step) split(commands []command) []*step {
	if len(commands) == 0 {
		return []*step{s}
	}
	if len(commands) == 1 {
		s.run = commands[0].run
		if s.Sense != "run" && commands[0].words != nil || commands[0].words == nil {
			s.Result = commands[0].kind
		}
		return []*step{s}
	}
	parts := make([]*step, len(commands))
	whole, start := *s, 0
	for n, c := range commands {
		part, end := s, c.words[len(c.words)-1].End-whole.Start
		if n > 0 {
			part = &step{Clause: whole.Clause, scope: whole.scope, link: splitter.And}
		}
		if n > 0 && commands[n-1].precedes {
			part.link, part.connective = splitter.Then, "then"
		}
		if n == len(commands)-1 {
			end = len(whole.text)
		}
		text := strings.TrimLeft(whole.text[start:end], ", ")
		part.text, part.run, part.Result, start = strings.TrimPrefix(text, "and "), c.run, c.kind, end
		part.By, part.mentions = whole.By, mentions{}
		part.collect(c.words, nil)
		parts[n] = part
	}
	return parts
}
