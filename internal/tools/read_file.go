package tools

import (
	"context"
	"fmt"
	"strings"
)

func readFile(env Env) Tool {
	type arguments struct {
		Path string `json:"path"`
		Line int    `json:"line,omitempty" jsonschema:"the line to start at, from 1"`
	}
	return define("read_file", Reads, "Read a text file. A long one comes in parts, each of which says where the next starts.",
		func(_ context.Context, a arguments) (string, error) {
			text, err := env.within(a.Path, readText)
			var part strings.Builder
			number := 0
			for line := range strings.Lines(text) {
				number++
				if part.Len() > 0 && part.Len()+len(line) > MaxOutput-100 {
					fmt.Fprintf(&part, "[The file goes on at line %d.]", number)
					break
				}
				if number >= a.Line {
					part.WriteString(line)
				}
			}
			return part.String(), err
		})
}
