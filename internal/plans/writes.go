package plans

import (
	"path"
	"slices"
	"strings"

	"github.com/detoks/detoks/lazy"
)

var (
	// filesLabel opens a list of files, or is followed by them: "**Files:**", "New file: `a.go`", "#### Files to modify".
	filesLabel = lazy.Regexp(`(?i)^[-*+\s]*(?:(?:new|modified|changed|affected|target|test|create|modify|update|edit|delete) )?(?:files?|file\(s\))` +
		`(?: (?:to \w+(?:(?:/| or | and )\w+)?|changed|modified|created|touched|affected))?(?: \([^)]*\))?\**(?:[:：]\**|$)`)
	// fileAction is a label that needs no list around it: "**Create:** `a.go`".
	fileAction = lazy.Regexp(`(?i)^[-*+\s]*(?:create|modify|update|edit|delete|new)\**[:：]`)
	onlyRead   = lazy.Regexp(`(?i)^\W*(?:files? to )?(?:read|ref|reference[sd]?|see|consult|inspect|review|check|verify|uses?|consumes?|context|docs? to check|run|none|no|n/a|unchanged|keep|do not|don't)(?:[\s:*(]|$)|` +
		`^[-*+\s]*(?:참고|참조|参考|参照|只读)[*\s]*[:：]|(?i)[(—–] ?(?:read[- ]only|(?:for )?reference(?: only)?|no changes?(?: needed)?|unchanged)(?:[).,;]|$)`)
	codeSpan  = lazy.Regexp("`([^`]+)`")
	lineRange = lazy.Regexp(`(?::|#L).*$`)
	// remark is what follows the files of a line, and may name others.
	remark = lazy.Regexp("(?:`|\\.\\w+)\\**(\\s+\\(|:\\s|\\s+[-–—]+\\s)")
	aside  = lazy.Regexp(`\s\([^()]*\)`)
)

// writesIn returns the files that a task's labels say it creates, changes or deletes.
func writesIn(lines []line) []string {
	var files []string
	// listed counts the lines of the list that is open, and is -1 outside one.
	listed, indent := -1, 0
	for _, l := range lines {
		label := filesLabel.FindString(l.text)
		isListed := listed >= 0 && bullet.MatchString(l.text) && l.box() == nil
		switch {
		case l.hidden:
			listed = -1
		case label != "" && !isListed:
			listed = -1
			if !onlyRead.MatchString(label) {
				named := pathsIn(l.text[len(label):])
				files = append(files, named...)
				if len(named) == 0 && !onlyRead.MatchString(l.text[len(label):]) {
					listed = 0
				}
			}
		case isListed:
			if listed == 0 {
				indent = l.indent
			}
			listed++
			text := bullet.ReplaceAllString(l.text, "")
			// A deeper bullet describes the one above, unless it opens with a file.
			if l.indent <= indent || strings.HasPrefix(text, "`") {
				files = append(files, pathsIn(text)...)
			}
		case fileAction.MatchString(l.text):
			files = append(files, pathsIn(l.text)...)
		case l.text != "" && (listed <= 0 || l.indent <= indent):
			listed = -1
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(files, func(file string) bool {
		isRepeated := seen[file]
		seen[file] = true
		return isRepeated
	})
}

// pathsIn returns the files that one entry of a list is about, without line ranges.
func pathsIn(text string) []string {
	if onlyRead.MatchString(text) {
		return nil
	}
	text = aside.ReplaceAllString(text, "")
	if at := remark.FindStringSubmatchIndex(text); at != nil {
		text = text[:at[2]]
	}
	var words, files []string
	for _, span := range codeSpan.FindAllStringSubmatch(text, -1) {
		words = append(words, span[1])
	}
	if words == nil {
		words = strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t,;*", r) })
	}
	for _, word := range words {
		word = strings.TrimPrefix(strings.TrimRight(lineRange.ReplaceAllString(word, ""), "."), "./")
		isPath := strings.Contains(word, "/") && (strings.Contains(text, "`") || path.Ext(word) != "" || strings.HasSuffix(word, "/"))
		isCommand := strings.Contains(word, " ") && !path.IsAbs(word)
		if (isPath || fileName.MatchString(word)) && !isCommand {
			files = append(files, word)
		}
	}
	return files
}

var fileTitle = lazy.Regexp("(?i)^(?:(?:create|add|new|modify|update|edit|rewrite|delete|remove)(?: file)?:? )?(`[^`]+`|\\S+)(?:$|:| [(–—-])|\\((`[^`]+`)\\)$")

// writesInTitle returns the file that a heading is about: "Update `a.go`", "Add the flag (`a.go`)".
func writesInTitle(words string) []string {
	if match := fileTitle.FindStringSubmatch(words); match != nil {
		return pathsIn(match[1] + match[2])
	}
	return nil
}
