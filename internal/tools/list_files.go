package tools

import (
	"context"
	"os"
	"strings"
)

func listFiles(env Env) Tool {
	type arguments struct {
		Path string `json:"path,omitempty" jsonschema:"a folder; the working directory if left out"`
	}
	return define("list_files", Reads, "List the files in a folder and in all folders under it.",
		func(ctx context.Context, a arguments) (string, error) {
			return env.walk(ctx, a.Path, func(_ *os.Root, _, name string, out *strings.Builder) { out.WriteString(name + "\n") })
		})
}
