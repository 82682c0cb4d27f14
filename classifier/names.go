package classifier

import (
	"path"
	"strings"
	"unicode"

	"github.com/detoks/detoks/lazy"

	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/splitter"
)

var documentName = lazy.Regexp(`(?i)\.(md|mdx|rst|adoc)$|^(readme|changelog|contributing)$|^docs?/([^.]*|.*\.txt)$`)

// IsDocument reports whether a word names a file of prose.
func IsDocument(w *splitter.Word) bool {
	return (w.Kind == splitter.Path || w.Kind == splitter.Code) && documentName.MatchString(w.Text)
}

// IsCodeFile reports whether a word names a file that is not prose.
func IsCodeFile(w *splitter.Word) bool {
	return w.Kind == splitter.Path && path.Ext(w.Text) != "" && !IsDocument(w)
}

// checkerIn returns the word that makes a command a check. Only the program and
// its subcommands count, so `rm -r test` and `npm ci` are none.
func checkerIn(command string) string {
	const wordsThatName = 3
	found := ""
	for _, fields := range shell.Calls(command) {
		for n, field := range fields[:min(len(fields), wordsThatName)] {
			if n == 0 && splitter.InClass("file-program", field) {
				break
			}
			parts := strings.FieldsFunc(strings.ToLower(path.Base(field)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
			for _, part := range parts {
				if found == "" && part != "ci" && (splitter.InClass("checks", part) || splitter.InClass("tests", strings.TrimSuffix(part, "s"))) {
					found = field
				}
			}
		}
	}
	return found
}
