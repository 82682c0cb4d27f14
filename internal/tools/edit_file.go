package tools

import (
	"context"
	"fmt"
	"os"
	"strings"
)

func editFile(env Env) Tool {
	type arguments struct {
		Path string `json:"path"`
		Old  string `json:"old" jsonschema:"text that is in the file exactly once"`
		New  string `json:"new"`
	}
	return define("edit_file", Writes, "Replace one piece of text in a file, and leave the rest as it is.",
		func(_ context.Context, a arguments) (string, error) {
			return env.within(a.Path, func(root *os.Root, path string) (string, error) {
				if err := checkWritable(root, path); err != nil {
					return "", err
				}
				text, err := readText(root, path)
				if err != nil {
					return "", err
				}
				// Models write LF whatever the file has.
				if strings.Contains(text, "\r\n") && !strings.Contains(a.Old+a.New, "\r") {
					a.Old, a.New = strings.ReplaceAll(a.Old, "\n", "\r\n"), strings.ReplaceAll(a.New, "\n", "\r\n")
				}
				if count := strings.Count(text, a.Old); count != 1 {
					return "", fmt.Errorf("the old text is in %s %d times, not once", path, count)
				}
				return "Edited.", root.WriteFile(path, []byte(strings.Replace(text, a.Old, a.New, 1)), 0o666)
			})
		})
}
