package plans

import (
	"path"
	"slices"
	"strings"

	"github.com/detoks/detoks/lazy"

	"github.com/detoks/detoks/shell"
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
			command := portable(v.command, writes)
			switch {
			case expects == "" && !v.isPlain:
			case expects != "" && !expectsSuccess(expects):
				passing = slices.DeleteFunc(passing, func(other string) bool { return other == command })
			case isVerifier(command) && !slices.Contains(passing, command):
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

// allOf joins commands so that each starts from the project's top, wherever the one before it went.
func allOf(commands []string) string {
	for n, command := range commands {
		if len(commands) > 1 && strings.Contains(command, "cd ") {
			commands[n] = "(" + command + ")"
		}
	}
	return strings.Join(commands, " && ")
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

// portable drops a leading cd into the author's own checkout. That is known to be the project's root only where
// the command goes on to name one of the task's files as the plan does.
func portable(command string, writes []string) string {
	rest := absoluteCd.ReplaceAllString(command, "")
	namesOwnFile := slices.ContainsFunc(strings.Fields(rest), func(word string) bool {
		file, _, _ := strings.Cut(word, "::")
		return slices.Contains(writes, file)
	})
	if namesOwnFile {
		return rest
	}
	return command
}

var (
	// unfit has pipes, which hide an exit code, expansions, placeholders, comments, and paths outside a task's copy.
	unfit = lazy.Regexp("[|;<>$`#…\u00a0]|(?:^|[^&])&(?:[^&]|$)|(?:^|[\\s=\"'])(?:[/~]|\\w:[/\\\\]|\\.\\.(?:[/\\s]|$)|\\.\\.\\.)")
	// launcher is what may stand before the program that verifies.
	launcher = lazy.Regexp(`^(?:(?:mise exec --|(?:uv|poetry|pipenv|pdm|hatch|pixi) run(?: --\S+)*|bundle exec|(?:pnpm|npm|yarn) exec|npx|bunx|python[\d.]* -m|php) )+`)
	verifier = lazy.Regexp(`^(?:(?:(?:pnpm|yarn) )?(?:pytest|unittest|tox|mypy|pyright|flake8|pylint|jest|vitest|mocha|tsc|vue-tsc|eslint|rspec|rubocop|phpunit|pest|phpstan|ctest|shellcheck|bats)|` +
		`(?:ruff|ty|biome) check|ruff format --check|golangci-lint run|node --(?:test|check)|(?:ba)?sh -n|playwright test|(?:artisan|rails|manage\.py) test|` +
		`(?:go|cargo|swift|zig|dotnet|mix|deno|dart|flutter|mvnw?|gradlew?|make|just|task|(?:npm|pnpm|yarn|bun|mise|composer)(?: run)?)(?: -\S+(?: [^-\s]\S*)??)* ` +
		`(?:\S*:)?(?:test|tests|nextest|build|check|vet|clippy|lint|type-?check|analyze|compile|verify)(?:[:-]\S+)?)(?: |$)`)
	// unending commands wait for a person, or change the files that they check.
	unending = lazy.Regexp(`(?i)(?:^|[\s:-])(?:watch\w*|serve|dev|start|ui|fix|write|looponfail|pdb|headed|debug|deploy|publish|install|updateSnapshot)(?:\s|$)|\s-[wu](?:\s|$)`)
)

// isVerifier reports whether a command only builds, lints or tests, within the project, and ends.
func isVerifier(command string) bool {
	verifies := false
	for _, words := range shell.Calls(command) {
		call := strings.Join(append([]string{path.Base(words[0])}, words[1:]...), " ")
		switch {
		case words[0] == "cd" && len(words) == 2:
		case verifier.MatchString(launcher.ReplaceAllString(call, "")) && !unending.MatchString(call):
			verifies = true
		default:
			return false
		}
	}
	return verifies && !unfit.MatchString(command)
}
