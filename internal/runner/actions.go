package runner

import (
	"path"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/textfile"
	"github.com/detoks/detoks/shell"
)

// actions is what an agent has been seen to do, which the executor weighs against what it says.
type actions struct {
	denied []string
	// refused is the last command that it was not allowed to run.
	refused string
	// looked is set by a command that only looks, and succeeded by any other command or edit that did.
	looked, succeeded bool
	// failedCommand is the last of the other commands, with the end of its output, if that failed.
	failedCommand string
	triedToEdit   bool
}

// ran notes a command that a program has run, and logs its output if it failed.
func (s *session) ran(command string, failed bool, output string) {
	if failed {
		s.say("> failed: %s", textfile.Clip(strings.Join(lastLines(output, 20), "\n"), 4<<10))
	}
	s.note(command, failed, output)
}

func lastLines(text string, most int) []string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return lines[max(0, len(lines)-most):]
}

func (a *actions) note(command string, failed bool, output string) {
	switch {
	case onlyLooks(command):
		a.looked = true
	case failed:
		a.failedCommand = textfile.Clip(command, 100) + ": " + textfile.Clip(strings.Join(lastLines(output, 2), " "), 300)
	default:
		a.succeeded, a.failedCommand = true, ""
	}
}

// edited notes a call of a tool that changes files, whether or not it was allowed.
func (a *actions) edited(succeeded bool) {
	a.triedToEdit, a.succeeded = true, a.succeeded || succeeded
}

func (a *actions) addTo(result executor.Result) executor.Result {
	result.Denied, result.ReportsEdits, result.TriedToEdit = a.denied, true, a.triedToEdit
	if result.Outcome != executor.NeedsInput {
		result.Command = a.refused
	}
	result.OnlyLooked = !a.succeeded && a.failedCommand == ""
	result.Idle = result.OnlyLooked && !a.looked
	result.Failure, result.HasSucceeded = a.failedCommand, a.succeeded
	return result
}

var (
	lookers    = strings.Fields("cat cd echo file find grep head ls nl printf pwd rg sed sort stat tail test [ tree true wc which")
	gitLookers = strings.Fields("diff log ls-files rev-parse show status")
)

// onlyLooks reports whether a command does no more than a tool that reads files would.
func onlyLooks(command string) bool {
	calls := shell.Calls(command)
	return len(calls) > 0 && !shell.WritesFile(command) && !slices.ContainsFunc(calls, func(words []string) bool {
		if len(words) == 2 && slices.Contains([]string{"version", "--version", "--help"}, words[1]) {
			return false
		}
		switch program := path.Base(words[0]); program {
		case "sh", "bash", "zsh":
			// Codex wraps each command so.
			return len(words) != 3 || !strings.HasSuffix(words[1], "c") || !onlyLooks(words[2])
		case "git":
			return len(words) < 2 || !slices.Contains(gitLookers, words[1])
		default:
			acts := slices.ContainsFunc(words, func(word string) bool {
				return word == "-delete" || word == "-exec" || program == "sed" && strings.HasPrefix(word, "-i")
			})
			return acts || !slices.Contains(lookers, program)
		}
	})
}
