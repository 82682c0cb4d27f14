package shell

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/syntax"
)

func FuzzPlainWords(f *testing.F) {
	for word := range strings.FieldsSeq(`go ./run - . if then elif else fi for in do done while until case esac select function time coproc
		declare export let local nameref readonly typeset`) {
		f.Add(word)
		f.Add(" " + word + "  -x a/b.c")
	}
	f.Fuzz(func(t *testing.T, command string) {
		words := plainWords(command)
		if words == nil || len(command) > longest {
			return
		}
		file := parse(command)
		require.NotNil(t, file)
		require.Len(t, file.Stmts, 1)
		call, isCall := file.Stmts[0].Cmd.(*syntax.CallExpr)
		require.True(t, isCall)
		var parsed []string
		for _, word := range call.Args {
			parsed = append(parsed, word.Lit())
		}
		require.Equal(t, parsed, words)
	})
}

// countArguments counts the places where a script has "$@" as an expansion, and not as text.
func countArguments(file *syntax.File) (count int) {
	syntax.Walk(file, func(node syntax.Node) bool {
		if quoted, isQuoted := node.(*syntax.DblQuoted); isQuoted && len(quoted.Parts) == 1 {
			expansion, isExpansion := quoted.Parts[0].(*syntax.ParamExp)
			if isExpansion && expansion.Param != nil && expansion.Param.Value == "@" {
				count++
			}
		}
		return true
	})
	return count
}

func FuzzReplaceMarks(f *testing.F) {
	for _, command := range []string{
		`cat "{item}" '{item}' > {item}.out`, `F={item} make ./{item}/...; echo ${item} "$@"`, "a $(b {item}) `c {item}` <(d {item})",
		"sh <<E {item}\n{item}\nE", `echo ${x:-{item}} $'{item}' $"{item}" # {item}`, "a \\\n{item}\r\nb {item}", `a ${item}{item} $${item}`,
	} {
		f.Add(command, false)
		f.Add(command, true)
	}
	f.Fuzz(func(t *testing.T, command string, areSeveral bool) {
		const mark = "{item}"
		replaced, err := ReplaceMarks(command, mark, areSeveral)
		marks := CountMarks(command, mark)
		if err != nil {
			return
		} else if marks == 0 {
			require.Equal(t, command, replaced)
			return
		}
		file := parse(replaced)
		require.NotNil(t, file, replaced)
		require.Zero(t, CountMarks(replaced, mark), replaced)
		require.Equal(t, countArguments(parse(command))+marks, countArguments(file), replaced)
	})
}

// statementsOf prints a script's statements, but for those that StopAtFailure adds.
func statementsOf(t *testing.T, file *syntax.File) (statements []string) {
	for _, statement := range file.Stmts {
		var text strings.Builder
		require.NoError(t, syntax.NewPrinter().Print(&text, statement))
		if text.String() != "set -e" && text.String() != "(exit $?)" {
			statements = append(statements, text.String())
		}
	}
	return statements
}

func FuzzStopAtFailure(f *testing.F) {
	for _, script := range []string{
		"a && b\nc", "! a\n\n# why\n  b; c\n", "a && cat <<E\ntext\nE\n! b\n>c d", "a && b &\nc || d\ne", "a && b; \\\nc\r\nf() { g; }\n", "#!/bin/sh\na &&\n b\n(c)",
	} {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		strict := StopAtFailure(script)
		require.Equal(t, strings.Count(script, "\n"), strings.Count(strict, "\n"))
		if file := parse(script); file != nil {
			strictFile := parse(strict)
			require.NotNil(t, strictFile, strict)
			require.Equal(t, statementsOf(t, file), statementsOf(t, strictFile), strict)
		}
	})
}
