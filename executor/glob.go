package executor

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/detoks/detoks/shell"
)

// matchFiles returns the files that a glob matches, or the folders if it ends in a slash. Those that git ignores are left out.
func (w *Worker) matchFiles(ctx context.Context, a *Attempt, glob string) ([]string, error) {
	pattern, wantsFolders := path.Clean(glob), strings.HasSuffix(glob, "/")
	base, _ := doublestar.SplitPattern(pattern)
	files, err := w.listFiles(ctx, a, base)
	if err != nil {
		return nil, err
	}
	folders := foldersOf(files)
	candidates, kind := files, "file"
	if wantsFolders {
		candidates, kind = folders, "folder"
	}
	if matches := matchesOf(pattern, candidates); len(matches) > 0 {
		return asArguments(matches, folderOf(a)), nil
	}
	hint := ""
	if !wantsFolders && len(matchesOf(pattern, folders)) > 0 {
		hint = "; for folders, write " + pattern + "/"
	} else if deeper := path.Join(base, "**", strings.TrimPrefix(pattern, base+"/")); len(matchesOf(deeper, candidates)) > 0 {
		hint = "; to look in the folders below too, write " + deeper
	}
	return nil, &Error{Fatal, fmt.Sprintf("%s matches no %s, apart from any that git ignores%s", glob, kind, hint)}
}

func matchesOf(pattern string, paths []string) (matches []string) {
	parts := strings.Split(pattern, "/")
	// As in a shell, a name that begins with a dot is matched only by a part that has one there.
	isHidden := func(name string) bool {
		return name[0] == '.' && !slices.ContainsFunc(parts, func(part string) bool {
			hasDot := part[0] == '.' || strings.Contains(part, "{.") || strings.Contains(part, ",.")
			return hasDot && doublestar.MatchUnvalidated(part, name)
		})
	}
	for _, file := range paths {
		if !doublestar.MatchUnvalidated(pattern, file) || slices.ContainsFunc(strings.Split(file, "/"), isHidden) {
			continue
		}
		matches = append(matches, file)
	}
	return matches
}

func foldersOf(files []string) []string {
	isFolder := map[string]bool{}
	for _, file := range files {
		for dir := path.Dir(file); dir != "." && path.Base(dir) != ".." && !isFolder[dir]; dir = path.Dir(dir) {
			isFolder[dir] = true
		}
	}
	return slices.Sorted(maps.Keys(isFolder))
}

// folderOf is where this process finds the files of the attempt's Dir, with a slash at the end.
// It is joined by hand, since the way into a copy must not be resolved.
func folderOf(a *Attempt) string { return a.Files() + strings.TrimPrefix(a.Dir, a.Root) + "/" }

// listFiles returns the files under a folder, in order, by their paths from the attempt's Dir.
func (w *Worker) listFiles(ctx context.Context, a *Attempt, base string) (files []string, err error) {
	dir := folderOf(a)
	if isInRepository(a.Dir) || a.Copy != nil {
		command := "git --literal-pathspecs ls-files -z --cached --others --exclude-standard -- " + shell.Quote(base)
		var listed string
		listed, err = printed(ctx, w.Shell, a.WithCommand(command), io.Discard)
		files = strings.Split(listed, "\x00")
	} else {
		err = fs.WalkDir(os.DirFS(dir+base), ".", func(file string, _ fs.DirEntry, _ error) error {
			files = append(files, path.Join(base, file))
			return nil
		})
	}
	if err != nil {
		return nil, fmt.Errorf("the files could not be listed: %w", err)
	}
	// git also lists a file that has been deleted, and a submodule.
	files = slices.DeleteFunc(files, func(file string) bool {
		info, err := os.Lstat(dir + file)
		return err != nil || info.IsDir()
	})
	slices.Sort(files)
	return slices.Compact(files), nil
}

func isInRepository(dir string) bool {
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
		return true
	}
	return dir != filepath.Dir(dir) && isInRepository(filepath.Dir(dir))
}
