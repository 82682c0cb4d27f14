package tools

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/detoks/detoks/internal/folders"
)

// largestFile bounds what is read whole.
const largestFile = 16 << 20

// within calls use with the workspace and a path in it. os.Root refuses any way out, by .. or by a link.
func (env Env) within(path string, use func(root *os.Root, path string) (string, error)) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(env.Dir, path)
	}
	inside, err := filepath.Rel(env.Root, path)
	if err != nil || !filepath.IsLocal(inside) {
		return "", fmt.Errorf("%s is outside the workspace", path)
	}
	root, err := os.OpenRoot(cmp.Or(env.Files, env.Root))
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }()
	return use(root, inside)
}

func isInternal(name string) bool {
	return strings.EqualFold(name, ".git") || strings.EqualFold(name, ".detoks")
}

// checkWritable refuses .git and .detoks, also when a link leads there. It follows links
// within root, since the same path outside it may name the user's file in place of the copy's.
func checkWritable(root *os.Root, path string) error {
	const mostLinks = 40
	reached, rest, links := ".", strings.Split(path, "/"), 0
	for len(rest) > 0 {
		name := rest[0]
		rest = rest[1:]
		if isInternal(name) {
			return fmt.Errorf("%s is in %s, which cannot be written to", path, name)
		}
		target, err := root.Readlink(filepath.Join(reached, name))
		if err != nil {
			reached = filepath.Join(reached, name)
			continue
		}
		links++
		if links > mostLinks || filepath.IsAbs(target) {
			return fmt.Errorf("%s leads through a link that cannot be followed", path)
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return nil
}

func readText(root *os.Root, path string) (string, error) {
	info, err := root.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a file", path)
	case info.Size() > largestFile:
		return "", fmt.Errorf("%s is over %d MiB", path, largestFile>>20)
	}
	data, err := root.ReadFile(path)
	if strings.ContainsRune(string(data[:min(len(data), 8<<10)]), 0) {
		return "", fmt.Errorf("%s is binary", path)
	}
	return string(data), err
}

// walk visits the files at or under a path, with their names from Dir, until visit has filled a result.
func (env Env) walk(ctx context.Context, path string, visit func(root *os.Root, path, name string, out *strings.Builder)) (string, error) {
	return env.within(path, func(root *os.Root, start string) (string, error) {
		var out strings.Builder
		err := fs.WalkDir(root.FS(), start, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case ctx.Err() != nil:
				return context.Cause(ctx)
			case err != nil && path == start:
				return err
			case out.Len() > MaxOutput-1000:
				out.WriteString("[There is more; ask for less.]\n")
				return fs.SkipAll
			case entry.IsDir() && path != start && (isInternal(entry.Name()) || folders.IsToolsOwn(entry.Name())):
				return fs.SkipDir
			case !entry.IsDir() && !isInternal(entry.Name()):
				name, _ := filepath.Rel(env.Dir, filepath.Join(env.Root, path))
				visit(root, path, name, &out)
			}
			return nil
		})
		if out.Len() == 0 {
			return "Nothing was found.", err
		}
		return out.String(), err
	})
}
