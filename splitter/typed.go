package splitter

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// People type shell commands without quotes. Their dots and dashes are then arguments, and not punctuation.

// longestCommand is the most words that are searched for the program of an argument.
const longestCommand = 8

// markArguments makes names of the "." in "git add .", the "--" in "git checkout -- a.go" and the dots in "git log main..".
func markArguments(words Words) {
	for i := range words {
		w, previous, next := &words[i], words.At(i-1), words.At(i+1)
		if w.Kind != Punctuation || strings.Trim(w.Raw, ".-") != "" {
			continue
		}
		command := commandBefore(words[:i])
		var isArgument bool
		switch {
		case command == nil:
		case w.Raw[0] == '-':
			isArgument = !w.attached && (next.IsLiteral() || next.Raw == "." || next.Raw == "")
		case !w.attached:
			isArgument = len(w.Raw) <= len("..")
		case w.Raw == ".": // cp -r src/. out
			isArgument = strings.HasSuffix(previous.Raw, "/") && next.Raw != "" && !startsWithCapital(next)
		default:
			isArgument = command[0].Text == "git" && len(command) > 2 && !startsWithCapital(next)
		}
		if isArgument {
			w.Kind = Name
		}
	}
}

// commandBefore returns the program and the arguments that the words end with, or nil.
func commandBefore(words Words) Words {
	words = words.Last(longestCommand)
	for i := len(words) - 1; i >= 0 && mayBeArgument(&words[i]); i-- {
		isProgram := words[i].Is("program", "file-program", "tool") || words.At(i-1).Text == "run" || isFlag(words.At(i+1))
		if isProgram && !words.At(i-1).Is("determiner") {
			return words[i:]
		}
	}
	return nil
}

func mayBeArgument(w *Word) bool {
	isProse := w.Is("determiner", "pronoun", "subject", "preposition", "auxiliary", "and", "but", "then", "subordinator")
	return w.Kind != Punctuation && !isProse && !isHangul(w.Text)
}

func isFlag(w *Word) bool { return w.Kind == Name && w.Raw[0] == '-' }

// isOnlyArgument is true of a flag and of "./...", which prose never has.
func isOnlyArgument(w *Word) bool {
	return isFlag(w) || w.IsLiteral() && strings.Trim(w.Raw, "./") == ""
}

func startsWithCapital(w *Word) bool {
	first, _ := utf8.DecodeRuneInString(w.Raw)
	return unicode.IsUpper(first)
}

// TypedCommand returns the unquoted command that the clause asks for, as in "then go test ./..." or "git add . 하고", or nil.
// One that opens a request may only be what a complaint is about.
func (c *Clause) TypedCommand() Words {
	if c.Link == Unlinked && !c.Head.IsKorean {
		return nil
	}
	return c.Head.TypedCommand()
}

// TypedCommand returns the command that is all that the phrase says, or nil.
func (p *Phrase) TypedCommand() Words {
	words := p.Words.trimEnd()
	end := slices.IndexFunc(words, func(w Word) bool { return !mayBeArgument(&w) })
	if end < 0 {
		end = len(words)
	}
	command, rest := words[:end], words[end:]
	if len(command) < 2 || !command[0].Is("program", "file-program") || startsWithCapital(&command[0]) {
		return nil
	}
	// "git hooks" and "make buttons red" are prose, so a command needs a subcommand or an argument that prose lacks.
	hasArgument := slices.ContainsFunc(command, func(w Word) bool { return isOnlyArgument(&w) })
	isKnown := command[0].Is("subcommand") || command[0].Text == "cd" && len(command) == 2
	isKoreanOrder := len(rest) <= 3 && rest.First(2).Has("runs-it") && (p.Mood == Command || p.Mood == Fragment)
	if len(rest) > 0 && !isKoreanOrder || !hasArgument && !isKnown {
		return nil
	}
	return command
}

// prepares is true of a command that is of no use apart from the next one.
func (p *Phrase) prepares() bool { return p.TypedCommand().First(1).Has("prepares") }

// textEnd is where a task's text ends: before its closing punctuation, but after dots that may belong to a command.
func (ws Words) textEnd() int {
	kept := len(ws.trimEnd())
	next := ws.At(kept)
	if strings.HasPrefix(next.Raw, "..") || next.Raw == "." && !next.attached {
		return next.End
	}
	return ws[kept-1].End
}
