package tools

import (
	"context"
	"os"
	"path/filepath"
)

func writeFile(env Env) Tool {
	type arguments struct {
		Path    string `json:"path"`
		Content string `json:"content"`
	}
	return define("write_file", Writes, "Create a file with its folders, or replace all that is in it.",
		func(_ context.Context, a arguments) (string, error) {
			return env.within(a.Path, func(root *os.Root, path string) (string, error) {
				if err := checkWritable(root, path); err != nil {
					return "", err
				}
				if err := root.MkdirAll(filepath.Dir(path), 0o777); err != nil {
					return "", err
				}
				return "Written.", root.WriteFile(path, []byte(a.Content), 0o666)
			})
		})
}
