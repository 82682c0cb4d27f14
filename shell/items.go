package shell

import (
	"errors"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/detoks/detoks/lazy"
)

const arguments = `"$@"`

// ReadsItems reports whether a command reads its arguments or DETOKS_ITEMS.
func ReadsItems(command string) (reads bool) {
	if file := parse(command); file != nil {
		syntax.Walk(file, func(node syntax.Node) bool {
			expansion, isExpansion := node.(*syntax.ParamExp)
			reads = reads || isExpansion && expansion.Param != nil && slices.Contains([]string{"@", "*", "1"}, expansion.Param.Value)
			return true
		})
	}
	return reads || strings.Contains(command, "DETOKS_ITEMS")
}

// CountMarks counts a mark such as {item} in a command. ${item} is the shell's own variable.
func CountMarks(command, mark string) int {
	return strings.Count(command, mark) - strings.Count(command, "$"+mark)
}

// ReplaceMarks writes "$@" for each mark in a command. It refuses a mark whose text could be read as code
// and, if there may be several arguments, one that is joined to other text.
func ReplaceMarks(command, mark string, areSeveral bool) (string, error) {
	count := CountMarks(command, mark)
	if count == 0 {
		return command, nil
	}
	var places []int
	lengths := map[int]int{}
	for _, word := range dataWords(parse(command)) {
		written := textOf(command, word)
		if CountMarks(written, mark) == 0 || strings.ContainsAny(written, " \t\n\\") {
			continue
		}
		if areSeveral && strings.Trim(written, `"'`) != mark {
			return "", errors.New(mark + ` is joined to other text, which only one item of a batch would get; loop over "$@" instead`)
		}
		for _, part := range word.Parts {
			start, text := int(part.Pos().Offset()), textOf(command, part)
			_, isBare := part.(*syntax.Lit)
			if text == `"`+mark+`"` || text == `'`+mark+`'` {
				places, lengths[start] = append(places, start), len(text)
			}
			for at := range len(text) {
				if isBare && strings.HasPrefix(text[at:], mark) {
					places, lengths[start+at] = append(places, start+at), len(mark)
				}
			}
		}
	}
	if len(places) != count {
		return "", errors.New(mark + ` is inside a longer string or a script, where an item could become code; ` +
			`pass "$@" as an argument instead, as in: sh -c 'cat "$@"' sh "$@"`)
	}
	slices.Sort(places)
	var rewritten strings.Builder
	done := 0
	for _, at := range places {
		rewritten.WriteString(command[done:at] + arguments)
		done = at + lengths[at]
	}
	return rewritten.String() + command[done:], nil
}

func textOf(command string, node syntax.Node) string {
	return command[node.Pos().Offset():min(len(command), int(node.End().Offset()))]
}

// dataWords returns the arguments, assigned values and redirected files of a script that no program is known to run as code.
func dataWords(file *syntax.File) (words []*syntax.Word) {
	if file == nil {
		return nil
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.DblQuoted, *syntax.ArithmExp:
			return false
		case *syntax.CallExpr:
			words = append(words, withoutCode(node.Args)...)
		case *syntax.Assign:
			if node.Value != nil {
				words = append(words, node.Value)
			}
		case *syntax.Redirect:
			isText := node.Hdoc != nil || node.Op == syntax.WordHdoc
			if !isText {
				words = append(words, node.Word)
			}
			return !isText
		}
		return true
	})
	return words
}

var (
	// joinsArguments holds the programs that join their arguments and give them to a shell.
	joinsArguments = []string{"eval", "ssh", "watch", "trap"}
	interpreter    = lazy.Regexp(`^((ba|z|da|k|fi)?sh|su|python[\d.]*|node|perl|ruby)$`)
	scriptFlag     = lazy.Regexp(`^(-[a-z]*c|-e|--eval|--command)$`)
)

func withoutCode(call []*syntax.Word) (words []*syntax.Word) {
	isInterpreted, isScript := false, false
	for _, word := range call {
		program := path.Base(word.Lit())
		if slices.Contains(joinsArguments, program) {
			break
		}
		if !isScript {
			words = append(words, word)
		}
		isInterpreted = isInterpreted || interpreter.MatchString(program)
		isScript = isInterpreted && scriptFlag.MatchString(word.Lit())
	}
	return words
}
