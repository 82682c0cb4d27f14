package plans

import (
	"path"
	"slices"
	"strings"

	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/shell"
)

// This file decides, for every format, whether a command that a plan expects to pass can be a task's check.
// One that cannot is still in the task's text.

var (
	absoluteCd = lazy.Regexp(`^cd +("[/~][^"]*"|[/~]\S*) *&& *`)
	// checkout is a folder right below a home, or below the folders in which people keep their projects.
	checkout = lazy.Regexp(`(?i)^(?:~|/root|/(?:home|Users)/[^/]+|/workspaces)` +
		`(?:/(?:code|src|dev|development|developer|projects?|repos?|git|github|work|workspaces?|documents|desktop))*/[^/]+/?$`)

	quoted    = lazy.Regexp(`"(?:[^"\\$` + "`" + `]|\\.)*"|'[^']*'`)
	discarded = lazy.Regexp(`[12&]?> ?/dev/null|2>&1`)
	// notPlain is, outside quotes: a pipe or a list, which hide an exit code, a redirection, a background job, an expansion,
	// a placeholder, a comment or the punctuation of prose.
	notPlain = lazy.Regexp("[|;<>{($`#]|(?:^|[^&])&(?:[^&]|$)|(?:^|\\s)\\.\\.\\.|[^[:ascii:]]|\\w[.,:]$|\\w[,:] | - ")
	// outside is a word that is a path out of the task's copy, and machine what only its author's machine has.
	outside = lazy.Regexp(`(?:^|[\s=:])(?:/|~|\.\.(?:/|\s|$))`)
	machine = lazy.Regexp(`/(?:home|Users|root|mnt|workspaces?|opt|var|srv|tmp|Volumes)/|["']\.\./|\b[A-Za-z]:[\\/]|localhost|127\.0\.0\.1`)

	// launcher is what may stand before the program that verifies.
	launcher = lazy.Regexp(`^(?:(?:mise exec --|(?:uv|poetry|pipenv|pdm|hatch|pixi) run(?: --\S+)*|bundle exec|(?:pnpm|npm|yarn)(?: (?:--filter|-F|--dir|-C|--prefix) \S+)* exec|npx|bunx|python[\d.]* -m|php) )+`)
	verifier = lazy.Regexp(`^(?:(?:(?:pnpm|yarn) )?(?:pytest|unittest|py_compile|tox|mypy|pyright|flake8|pylint|jest|vitest|mocha|tsc|vue-tsc|svelte-check|eslint|rspec|rubocop|phpunit|pest|phpstan|ctest|shellcheck|bats)|` +
		`(?:ruff|ty|biome) check|ruff format --check|golangci-lint run|node --(?:test|check)|(?:ba)?sh -n|playwright test|(?:artisan|rails|manage\.py) test|` +
		`(?:next|vite|astro) build|cmake --build|make all|` +
		`(?:go|cargo|swift|zig|dotnet|mix|deno|dart|flutter|mvnw?|gradlew?|make|just|task|rake|(?:npm|pnpm|yarn|bun|mise|composer)(?: run)?)(?: -\S+(?: [^-\s]\S*)??)* ` +
		`(?:\S*:)?(?:test|tests|nextest|build|check|vet|clippy|lint|type-?check|analyze|compile|verify)(?:[:-]\S+)?)(?: |$)`)
	// assertion answers with its exit code. A search that prints what it finds may be meant to find nothing.
	assertion = lazy.Regexp(`^(?:(?:test|\[) |(?:grep|rg) (?:.* )?(?:-\w*q|--quiet)|(?:python[\d.]* -c|node -e) _$|(?:(?:ba)?sh )?\S*(?:test|check|verify)\S*\.sh(?: |$))`)
	// unending commands wait for a person, or change the files that they check.
	unending = lazy.Regexp(`(?i)(?:^|[\s:-])(?:watch\w*|serve|dev|start|preview|ui|fix|write|looponfail|pdb|headed|debug|deploy|publish|install|updateSnapshot)(?:\s|$)|\s-[wu](?:\s|$)`)

	proseWords = strings.Fields(`pass passes passing succeeds fails fail shows show returns prints outputs exits completes compiles runs works should must
		and or the to with without that sure is are has no then`)
)

// asCheck returns a command as it is to be run from the project's top, or "" unless it only builds, lints or tests,
// within the project, and ends. files are those that the plan declares for it.
func asCheck(command string, files []string) string {
	command = fromTop(command, files)
	bare := discarded.ReplaceAllString(unquoted(command), "")
	leavesCopy := outside.MatchString(bare) || machine.MatchString(command)
	if leavesCopy || notPlain.MatchString(bare) {
		return ""
	}
	verifies := false
	for _, words := range shell.Calls(bare) {
		call := strings.Join(append([]string{path.Base(words[0])}, words[1:]...), " ")
		program := launcher.ReplaceAllString(call, "")
		isProse := slices.ContainsFunc(words, func(word string) bool { return slices.Contains(proseWords, word) })
		switch {
		case words[0] == "cd" && len(words) == 2, words[0] == "echo":
		case isProse || unending.MatchString(call):
			return ""
		case verifier.MatchString(program) || assertion.MatchString(program):
			verifies = true
		default:
			return ""
		}
	}
	if !verifies || slices.ContainsFunc(shell.Calls(command), namesOutside) {
		return ""
	}
	return command
}

// unquoted makes one plain word of each quoted text that the shell leaves as it is.
func unquoted(command string) string { return quoted.ReplaceAllString(command, "_") }

// namesOutside also finds a path that is in quotes. What a search looks for may only look like one.
func namesOutside(call []string) bool {
	isOutside := func(word string) bool {
		return strings.HasPrefix(word, "/") || strings.HasPrefix(word, "~") || word == ".."
	}
	return call[0] != "grep" && call[0] != "rg" && slices.ContainsFunc(call, isOutside)
}

// fromTop drops a leading cd to the project on its author's machine. A path that may lead to a folder within the project stays.
func fromTop(command string, files []string) string {
	match := absoluteCd.FindStringSubmatch(command)
	if match == nil {
		return command
	}
	folder, rest := strings.Trim(match[1], `"`), command[len(match[0]):]
	namesOwnFile := slices.ContainsFunc(strings.Fields(rest), func(word string) bool {
		file, _, _ := strings.Cut(word, "::")
		return slices.Contains(files, file)
	})
	isPlansFolder := slices.ContainsFunc(files, func(file string) bool { return strings.HasPrefix(path.Clean(file), path.Base(folder)+"/") })
	if namesOwnFile || checkout.MatchString(folder) && !isPlansFolder {
		return rest
	}
	return command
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
