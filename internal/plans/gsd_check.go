package plans

import (
	"path"
	"slices"
	"strings"

	"github.com/detoks/detoks/lazy"

	"github.com/detoks/detoks/shell"
)

// GSD's <verify> is written for an agent, so it mixes commands with prose, and with commands whose output is to be read.
// What does not become a check is still in the task's text.

var (
	automated   = lazy.Regexp(`(?s)<automated>(.*?)</automated>`)
	xmlEscapes  = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">", "&quot;", `"`, "&apos;", "'", "<![CDATA[", "", "]]>", "")
	codeFence   = lazy.Regexp("(?s)^```(?:bash|sh|shell)?\n(.*?)\\s*```$")
	saidToPass  = lazy.Regexp("(?i)^(?:[-*] )?(?:run:? )?(`[^`]+`|[^`]+?)(?: (?:(?:should |must )?(?:pass(?:es)?|succeeds?|compiles?)|exits (?:with )?(?:code )?0)(?: (?:with no|without) errors| cleanly)?\\.?)?$")
	meantToFail = lazy.Regexp(`\bRED\b|(?i:failing tests?|tests? (?:\w+ ){0,2}fail\b|(?:should|must|expected to) fail)`)
	meantToPass = lazy.Regexp(`\bGREEN\b`)
	absoluteCd  = lazy.Regexp(`^cd +("[/~][^"]*"|[/~]\S*) *&& *`)
	quoted      = lazy.Regexp(`"(?:[^"\\]|\\.)*"|'[^']*'`)
	// notPlain is, outside quotes: a fallback, a list, a background job, a comment, a placeholder, a substitution or prose.
	notPlain = lazy.Regexp("\\|\\||;|(?:^|[^&>])&(?:[^&>]|$)|(?:^|\\s)#|[<{(`$]|[^[:ascii:]]|\\w[.,:]$|\\w[,:] | - |->|=>")
	// elsewhere is a path that leaves the task's copy.
	elsewhere = lazy.Regexp(`(?:^|[\s=:])(?:/\w|~|\.\.(?:/|\s|$))`)
	machine   = lazy.Regexp(`/(?:home|Users|root|mnt|workspaces?|opt|var|srv|tmp|Volumes)/|\$\{?HOME|\b[A-Za-z]:[\\/]|localhost|127\.0\.0\.1`)
	onlyWord  = lazy.Regexp(`^[A-Za-z]+$`)
	quietFlag = lazy.Regexp(`^-\w*q|^--quiet`)

	checkers = strings.Fields(`npm npx pnpm yarn bun bunx node deno tsc vitest jest eslint biome go gofmt golangci-lint cargo python python3 pytest uv poetry
		ruff mypy pyright tox make just cmake ctest mvn gradle dotnet swift flutter dart mix bundle rake rspec php composer zig bash sh shellcheck test [ grep rg cd echo`)
	// checkWords are the bare words that a command which is not marked as one may have.
	checkWords = strings.Fields(`run exec test tests build lint check typecheck vet clippy fmt format compile analyze verify tsc vitest jest eslint pytest ruff mypy rspec`)
	// unfitWords are prose, or start what does not end or changes the project.
	unfitWords = strings.Fields(`pass passes passing succeeds fails fail shows show returns prints outputs exits completes compiles runs works should must
		and or the to with without that sure is are has no then dev start serve preview watch --watch install add publish deploy`)
)

// checkOf returns the commands of a task's <verify> that are plainly meant to exit 0. files are those that its plan declares.
func checkOf(it *item, files []string) string {
	verify := element(it.Details, "verify")
	if expected := it.Title + "\n" + verify + element(it.Details, "done"); meantToFail.MatchString(expected) && !meantToPass.MatchString(expected) {
		return ""
	}
	var scripts []string
	for _, match := range automated.FindAllStringSubmatch(verify, -1) {
		scripts = append(scripts, match[1])
	}
	areMarked := scripts != nil
	if !areMarked {
		scripts = []string{verify}
	}
	var commands []string
	for _, script := range scripts {
		found := commandsIn(strings.TrimSpace(xmlEscapes.Replace(script)), areMarked, files)
		commands = append(commands, found...)
	}
	return allOf(commands)
}

// commandsIn takes a script whole or not at all, since one line may prepare for the next.
func commandsIn(script string, isMarked bool, files []string) (commands []string) {
	if fenced := codeFence.FindStringSubmatch(script); fenced != nil {
		script, isMarked = fenced[1], true
	}
	for line := range strings.Lines(strings.ReplaceAll(script, "\\\n", " ")) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		match := saidToPass.FindStringSubmatch(strings.TrimSpace(line))
		if match == nil {
			return nil
		}
		command := fromTop(strings.Trim(match[1], "`"), files)
		if !isPlainCheck(command, isMarked || match[1][0] == '`') {
			return nil
		}
		commands = append(commands, command)
	}
	return commands
}

// fromTop drops a cd to the project on its author's machine. A path that may lead into one of the project's folders stays.
func fromTop(command string, files []string) string {
	match := absoluteCd.FindStringSubmatch(command)
	if match == nil || len(files) == 0 {
		return command
	}
	folders := strings.Split(strings.Trim(match[1], `"`), "/")
	for _, file := range files {
		if top, _, _ := strings.Cut(path.Clean(file), "/"); slices.Contains(folders, top) {
			return command
		}
	}
	return command[len(match[0]):]
}

func isPlainCheck(command string, isMarked bool) bool {
	bare := strings.ReplaceAll(quoted.ReplaceAllString(command, "_"), "/dev/null", "_")
	leavesCopy := elsewhere.MatchString(bare) || machine.MatchString(command)
	calls := shell.Calls(command)
	if len(calls) == 0 || leavesCopy || notPlain.MatchString(bare) || shell.WritesFile(command) {
		return false
	}
	for _, call := range shell.Calls(bare) {
		if !slices.Contains(checkers, call[0]) && !strings.HasPrefix(call[0], "./") {
			return false
		}
		for n, word := range call[1:] {
			isFlagsValue := strings.HasPrefix(call[n], "-") && !strings.HasPrefix(call[n], "--") || call[n] == "cd"
			mayBeProse := !isMarked && onlyWord.MatchString(word) && !slices.Contains(checkWords, word) && !isFlagsValue
			if mayBeProse || slices.Contains(unfitWords, word) {
				return false
			}
		}
	}
	// A search that prints what it finds may be meant to find nothing.
	printsMatches := func(call []string) bool {
		return (call[0] == "grep" || call[0] == "rg") && !slices.ContainsFunc(call, quietFlag.MatchString)
	}
	leavesFolder := func(call []string) bool { return call[0] == "cd" && (len(call) != 2 || elsewhere.MatchString(call[1])) }
	onlyMoves := calls[len(calls)-1][0] == "cd"
	return !onlyMoves && !slices.ContainsFunc(calls, printsMatches) && !slices.ContainsFunc(calls, leavesFolder)
}
