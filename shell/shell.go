// Package shell reads shell commands without running them.
package shell

import (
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

// Calls returns the words of every simple command in a script, or nil if it
// does not parse. A word that needs expanding is given as it was written.
func Calls(command string) [][]string {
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

// Words returns the words of a command that is nothing but plain words, or nil.
func Words(command string) []string {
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
