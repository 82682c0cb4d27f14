package taskgraph

import (
	"bytes"
	"encoding/json"

	"github.com/detoks/detoks/lazy"
)

var tasksKey = lazy.Regexp(`(?m)^\{? *["']?tasks["']? *:(?:\s|#.*)*`)

// countTasks counts a file's tasks without parsing it, which takes some fifty times its size. Of odd YAML it may count too few.
func countTasks(data []byte) int {
	var file struct{ Tasks []struct{} }
	if json.Valid(data) {
		_ = json.Unmarshal(data, &file) // what is wrong with it is found later
		return len(file.Tasks)
	}
	key := tasksKey.FindIndex(data)
	if key == nil {
		return 0
	} else if bytes.HasPrefix(data[key[1]:], []byte("[")) {
		return countInBrackets(data[key[1]:])
	}
	lineStart := bytes.LastIndexByte(data[:key[1]], '\n') + 1
	count := 0
	eachDash(data[lineStart:], key[1]-lineStart, func(int) { count++ })
	return count
}

// eachDash visits where each item begins in a list whose dashes are in some column, and returns the list's length.
func eachDash(list []byte, column int, visit func(at int)) (length int) {
	for line := range bytes.Lines(list) {
		text := bytes.TrimLeft(line, " ")
		indent, isBlank := len(line)-len(text), len(bytes.TrimSpace(text)) == 0
		switch {
		case isBlank || indent > column || text[0] == '#':
		case indent == column && beginsItem(text):
			visit(length)
		default:
			return length
		}
		length += len(line)
	}
	return length
}

// beginsItem tells an item's dash from that of "---" or of a word.
func beginsItem(text []byte) bool {
	return text[0] == '-' && (len(text) == 1 || text[1] <= ' ')
}

// countInBrackets counts the commas of a list in flow style.
func countInBrackets(list []byte) (count int) {
	var depth int
	var closing, previous byte
	for n := 0; n < len(list); n++ {
		switch c := list[n]; {
		case closing == '"' && c == '\\':
			n++
		case closing != 0:
			if c == closing {
				closing = 0
			}
		case (c == '"' || c == '\'') && bytes.IndexByte([]byte("[{,:'"), previous) >= 0:
			closing = c
		case c == '#' && list[n-1] <= ' ':
			closing = '\n'
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		case c == ',' && depth == 1:
			count++
		}
		if depth == 0 {
			break
		} else if n < len(list) && list[n] > ' ' {
			previous = list[n]
		}
	}
	return count
}
