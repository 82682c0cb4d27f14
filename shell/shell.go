// Package shell reads shell commands without running them.
package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// longest bounds what is parsed: the parser recurses on nested brackets.
const longest = 64 << 10

func parse(command string) *syntax.File {
	if len(command) > longest {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return nil
	}
	return file
}

// plainWords returns the words of a command in which no character means anything to a shell, or nil. Most are such, and need no parser.
func plainWords(command string) []string {
	isSpecial := func(r rune) bool {
		isAlphanumeric := r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9'
		return !isAlphanumeric && !strings.ContainsRune(" ./_-", r)
	}
	if strings.ContainsFunc(command, isSpecial) {
		return nil
	}
	words := strings.Fields(command)
	if len(words) == 0 || syntax.IsKeyword(words[0]) || slices.Contains(otherKeywords, words[0]) {
		return nil
	}
	return words
}

// otherKeywords begin no call for the parser, although syntax.IsKeyword does not know them.
var otherKeywords = []string{"declare", "elif", "export", "let", "local", "nameref", "readonly", "typeset"}

// Calls returns the words of every simple command in a script, or nil if it
// does not parse. A word that needs expanding is given as it was written.
func Calls(command string) [][]string {
	if words := plainWords(command); words != nil {
		return [][]string{words}
	}
	file := parse(command)
	if file == nil {
		return nil
	}
	var calls [][]string
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			words := make([]string, len(call.Args))
			for i, arg := range call.Args {
				words[i] = strings.Trim(command[arg.Pos().Offset():min(len(command), int(arg.End().Offset()))], `"'`)
			}
			calls = append(calls, words)
		}
		return true
	})
	return calls
}

// WritesFile reports whether a command redirects output to anything but /dev/null or another stream.
func WritesFile(command string) (writes bool) {
	file := parse(command)
	if file == nil {
		return false
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if r, ok := node.(*syntax.Redirect); ok && slices.Contains([]syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll}, r.Op) {
			writes = writes || r.Word.Lit() != "/dev/null"
		}
		return true
	})
	return writes
}

// HasPipe reports whether any part of a command is a pipeline.
func HasPipe(command string) (hasPipe bool) {
	if file := parse(command); file != nil {
		syntax.Walk(file, func(node syntax.Node) bool {
			pair, isPair := node.(*syntax.BinaryCmd)
			hasPipe = hasPipe || isPair && pair.Op == syntax.Pipe
			return true
		})
	}
	return hasPipe
}

// ReachesItsEnd reports whether the exit code of a command that printed nothing is that of its last program.
// So it is of one program or pipeline, which only a cd may come before.
func ReachesItsEnd(command string) bool {
	file := parse(command)
	if file == nil || len(file.Stmts) != 1 {
		return false
	}
	list, isList := file.Stmts[0].Cmd.(*syntax.BinaryCmd)
	if !isList || list.Op != syntax.AndStmt {
		return true
	}
	first, isCall := list.X.Cmd.(*syntax.CallExpr)
	return isCall && len(first.Args) > 0 && first.Args[0].Lit() == "cd"
}

// StopAtFailure returns a script that ends at the first of its lines that fails. One line stays as it is, and so do all line numbers.
func StopAtFailure(script string) string {
	if !strings.Contains(strings.TrimSpace(script), "\n") {
		return script
	}
	var strict strings.Builder
	strict.WriteString("set -e; ")
	written := 0
	if file := parse(script); file != nil {
		// set -e overlooks a failure in "a && b" and in "! a", but not in a subshell that repeats their status.
		for n := 1; n < len(file.Stmts); n++ {
			previous, next := file.Stmts[n-1], file.Stmts[n].Pos()
			list, isList := previous.Cmd.(*syntax.BinaryCmd)
			isOverlooked := previous.Negated || isList && list.Op == syntax.AndStmt
			if isOverlooked && next.Line() > previous.End().Line() {
				strict.WriteString(script[written:next.Offset()] + "(exit $?); ")
				written = int(next.Offset())
			}
		}
	}
	return strict.String() + script[written:]
}

// Words returns the words of a command that is nothing but plain words, or nil.
func Words(command string) []string {
	if words := plainWords(command); words != nil {
		return words
	}
	file := parse(command)
	if file == nil || len(file.Stmts) != 1 {
		return nil
	}
	statement := file.Stmts[0]
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	isDecorated := statement.Negated || statement.Background || len(statement.Redirs) > 0
	if !isCall || isDecorated || len(call.Assigns) > 0 {
		return nil
	}
	words := make([]string, len(call.Args))
	for i, arg := range call.Args {
		// The parser leaves globs, braces, tildes and escapes in a literal.
		words[i] = arg.Lit()
		if words[i] == "" || strings.ContainsAny(words[i], `*?[{~\`) {
			return nil
		}
	}
	return words
}

// Argv returns the words of a command that needs nothing from a shell, so that
// it can be started directly. It returns nil for any other.
func Argv(command string) []string {
	words := Words(command)
	if words == nil || builtins[words[0]] {
		return nil
	}
	return words
}

// builtins are what POSIX shells do themselves, some unlike the program of the same name.
var builtins = map[string]bool{
	".": true, ":": true, "alias": true, "bg": true, "break": true, "cd": true, "command": true, "continue": true,
	"echo": true, "eval": true, "exec": true, "exit": true, "export": true, "fc": true, "fg": true, "getopts": true,
	"hash": true, "jobs": true, "kill": true, "printf": true, "pwd": true, "read": true, "readonly": true, "return": true,
	"set": true, "shift": true, "test": true, "times": true, "trap": true, "type": true, "ulimit": true, "umask": true,
	"unalias": true, "unset": true, "wait": true,
}

// Quote writes text as one word of a command that a person can paste.
func Quote(text string) string {
	if quoted, err := syntax.Quote(text, syntax.LangBash); err == nil {
		return quoted
	}
	return "''"
}
