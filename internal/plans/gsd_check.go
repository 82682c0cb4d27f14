package plans

import (
	"slices"
	"strings"

	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/shell"
)

// GSD's <verify> is written for an agent, so it mixes commands with prose, and with commands whose output is to be read.

var (
	automated   = lazy.Regexp(`(?s)<automated>(.*?)</automated>`)
	xmlEscapes  = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">", "&quot;", `"`, "&apos;", "'", "<![CDATA[", "", "]]>", "")
	codeFence   = lazy.Regexp("(?s)^```(?:bash|sh|shell)?\n(.*?)\\s*```$")
	saidToPass  = lazy.Regexp("(?i)^(?:[-*] )?(?:run:? )?(`[^`]+`|[^`]+?)(?: (?:(?:should |must )?(?:pass(?:es)?|succeeds?|compiles?)|exits (?:with )?(?:code )?0)(?: (?:with no|without) errors| cleanly)?\\.?)?$")
	meantToFail = lazy.Regexp(`\bRED\b|(?i:failing tests?|tests? (?:\w+ ){0,2}fail\b|(?:should|must|expected to) fail)`)
	meantToPass = lazy.Regexp(`\bGREEN\b`)
	onlyWord    = lazy.Regexp(`^[A-Za-z]+$`)

	// checkWords are the bare words that a command which is not marked as one may have.
	checkWords = strings.Fields(`run exec test tests build lint check typecheck vet clippy fmt format compile analyze verify tsc vitest jest eslint pytest ruff mypy rspec`)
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
		command, isCode := asCheck(strings.Trim(match[1], "`"), files), isMarked || match[1][0] == '`'
		if command == "" || !isCode && mayBeProse(command) {
			return nil
		}
		commands = append(commands, command)
	}
	return commands
}

// mayBeProse reports whether a line that is not marked as a command has a plain word that commands do not usually have.
func mayBeProse(command string) bool {
	for _, call := range shell.Calls(unquoted(command)) {
		for n, word := range call[1:] {
			isFlagsValue := strings.HasPrefix(call[n], "-") && !strings.HasPrefix(call[n], "--") || call[n] == "cd"
			if onlyWord.MatchString(word) && !slices.Contains(checkWords, word) && !isFlagsValue {
				return true
			}
		}
	}
	return false
}
