package tools

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
)

func search(env Env) Tool {
	type arguments struct {
		Pattern string `json:"pattern" jsonschema:"a regular expression in RE2 syntax"`
		Path    string `json:"path,omitempty" jsonschema:"a file or a folder; the working directory if left out"`
	}
	return define("search", Reads, "Find the lines of text files that match a pattern, each with its file and line number.",
		func(ctx context.Context, a arguments) (string, error) {
			pattern, err := regexp.Compile(a.Pattern)
			if err != nil {
				return "", err
			}
			return env.walk(ctx, a.Path, func(root *os.Root, path, name string, out *strings.Builder) {
				text, _ := readText(root, path) // what is not text has no lines
				for n, line := range strings.Split(text, "\n") {
					if text != "" && out.Len() < MaxOutput && pattern.MatchString(line) {
						fmt.Fprintf(out, "%s:%d: %.300s\n", name, n+1, line)
					}
				}
			})
		})
}
