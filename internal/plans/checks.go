package plans

import (
	"slices"
	"strings"

	"github.com/detoks/detoks/lazy"
)

var (
	runLabel = lazy.Regexp("(?i)^[-*+\\s]*(run|then|verify|verification)\\**:\\**\\s*(?:`([^`]+)`\\.?\\s*)?(.*)$")
	expected = lazy.Regexp(`(?i)^[-*+\s(—–→]*expect(?:ed)?(?: output| result)?\**:\**\s*(.*)`)
	// noFailure is taken out of an expectation before it is searched for a failure.
	noFailure = lazy.Regexp(`(?i)\b(?:no|zero|0|without)(?: \w+)? (?:errors?|failures?|failed)\b`)
	success   = lazy.Regexp(`(?i)\b(?:pass(?:es|ed|ing)?|green|succe\w+|clean(?:ly)?|compiles|exits? (?:code )?0|ok)\b`)
	failure   = lazy.Regexp(`(?i)fail|error|\b(?:not|except|but|only|red|until|some|most|others?|known|remain\w*|pre-?existing)\b|n't`)
	// knownFailure counts in any sentence, where "If it fails, …" does not.
	knownFailure = lazy.Regexp(`(?i)pre-?existing|\bexcept\b|(?:known|still|will|may|to|unrelated|expected) fail|failures?\b|(?-i:\bFAIL)`)
	checkingStep = lazy.Regexp(`(?i)Step \d+\w?\W+(?:run|re-?run|verify|confirm|check|commit|lint|format|manual|smoke)`)
	namesFolder  = lazy.Regexp(`^\(?cd | (?:--prefix|--dir|--directory|--cwd|--manifest-path|-C)[ =]`)
	// runsElsewhere says that a plan's commands are not written for the project's root.
	runsElsewhere = lazy.Regexp("(?i)(?:commands?\\b.{0,40}\\b(?:from|in|inside)|working dir(?:ectory)?\\W*(?:is)?)[ *]*`[^`]+`")
)

// verification is a command that a task says to run.
type verification struct {
	command string
	// isPlain is set where the label itself says that it must pass.
	isPlain bool
}

// addChecks gives the tasks their checks. In a plan that works in a folder below the root, a check must say which.
func (d *document) addChecks() {
	isElsewhere := d.lineSaying(runsElsewhere) != nil
	for _, p := range d.parts {
		p.check = checkIn(p.lines[1:], p.writes)
		isElsewhere = isElsewhere || !namesFolder.MatchString(p.check) && shortensPath(p.check, p.writes)
	}
	for _, p := range d.parts {
		if isElsewhere && !namesFolder.MatchString(p.check) {
			p.check = ""
		}
	}
}

// shortensPath reports whether a command calls a file by less than its whole path, as from a folder within the project.
func shortensPath(command string, files []string) bool {
	return slices.ContainsFunc(strings.Fields(command), func(word string) bool {
		word, _, _ = strings.Cut(word, "::")
		isEnding := func(file string) bool { return strings.HasSuffix(file, "/"+word) }
		return strings.Contains(word, "/") && !slices.Contains(files, word) && slices.ContainsFunc(files, isEnding)
	})
}

// checkIn returns the commands that a task expects to pass after its last edit, as one.
func checkIn(lines []line, writes []string) string {
	var passing []string
	var pending []verification
	settle := func(expects string) {
		for _, v := range pending {
			command := asCheck(v.command, writes)
			switch {
			case expects == "" && !v.isPlain:
			case expects != "" && !expectsSuccess(expects):
				passing = slices.DeleteFunc(passing, func(other string) bool { return other == command })
			case command != "" && !slices.Contains(passing, command):
				passing = append(passing, command)
			}
		}
		pending = nil
	}
	for i := 0; i < len(lines); i++ {
		l := lines[i]
		label := runLabel.FindStringSubmatch(l.text)
		switch {
		case l.hidden || l.text == "":
		case isFenceMark(l.text):
			end := i + 1
			for end < len(lines) && lines[end].hidden {
				end++
			}
			if commands, isShell := fencedCommands(l.text, lines[i+1:end]); isShell {
				pending = append(pending, commands...)
			} else {
				passing, pending = nil, nil
			}
			i = end
		case expected.MatchString(l.text):
			expects := expected.FindStringSubmatch(l.text)[1]
			for i+1 < len(lines) && wraps(lines[i+1]) {
				i++
				expects += " " + lines[i].text
			}
			settle(expects + ".")
		case label != nil && label[2] != "" && expected.MatchString(label[3]):
			pending = append(pending, verification{command: label[2]})
			settle(expected.FindStringSubmatch(label[3])[1] + ".")
		case label != nil && label[3] == "":
			if label[2] != "" {
				pending = append(pending, verification{command: label[2], isPlain: strings.HasPrefix(strings.ToLower(label[1]), "verif")})
			}
		case stepLabel.MatchString(l.text) && !checkingStep.MatchString(l.text) && !commitsNext(lines[i+1:]):
			passing, pending = nil, nil
		case strings.HasPrefix(l.text, "Run ") && strings.Contains(l.text, "`"):
			// "Run from `web`:" and the like qualify what follows in a way that only a reader can tell.
			settle("")
			for i+1 < len(lines) && !expected.MatchString(lines[i+1].text) && !stepLabel.MatchString(lines[i+1].text) {
				i++
			}
		default:
			settle("")
		}
	}
	settle("")
	return allOf(passing)
}

// wraps reports whether a line carries on the sentence above it.
func wraps(l line) bool {
	return l.text != "" && l.level == 0 && !isFenceMark(l.text) && !runLabel.MatchString(l.text) && !stepLabel.MatchString(l.text)
}

// commitsNext reports whether a step, in whatever language, opens with a commit.
func commitsNext(lines []line) bool {
	first := slices.IndexFunc(lines, func(l line) bool { return l.text != "" && !isFenceMark(l.text) })
	return first >= 0 && commitStep.MatchString(lines[first].text)
}

// fencedCommands returns a shell fence as one command, whose lines all have to pass.
func fencedCommands(mark string, lines []line) (commands []verification, isShell bool) {
	if !slices.Contains([]string{"", "bash", "sh", "shell", "zsh", "console"}, strings.Trim(mark, "`~ ")) {
		return nil, false
	}
	var script []string
	for _, l := range lines {
		if l.text != "" && l.text[0] != '#' {
			script = append(script, strings.TrimPrefix(l.text, "$ "))
		}
	}
	return []verification{{command: strings.ReplaceAll(strings.Join(script, " && "), `\ && `, "")}}, true
}

func expectsSuccess(expects string) bool {
	words := codeSpan.ReplaceAllString(expects, "")
	rest := noFailure.ReplaceAllString(words, "ok")
	first, _, _ := strings.Cut(rest, ". ")
	return success.MatchString(first) && !failure.MatchString(first) && !knownFailure.MatchString(rest)
}
