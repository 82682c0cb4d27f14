package workspace

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/internal/copies"
	"github.com/detoks/detoks/internal/disk"
	"github.com/detoks/detoks/internal/folders"
	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/shell"
)

// Only files land. This file finds the work that a task did in its copy's git state instead.

// workInGit says what a task did to git that its files make no sense without, or is empty.
func (r *Repository) workInGit(in *copies.Copy, made *captured) string {
	if made.hasMovedSubmodule() {
		return "added, moved or removed a submodule"
	}
	if untracked := r.untrackedBy(in, made); len(untracked) > 0 {
		return "had git stop tracking " + Brief(untracked)
	}
	return ""
}

func (made *captured) hasMovedSubmodule() bool {
	hasMovedRepository := slices.ContainsFunc(made.gitState, func(file string) bool { return strings.HasSuffix(file, "/.git") })
	return hasMovedRepository && slices.Contains(made.evidence, ".gitmodules")
}

// untrackedBy returns the committed files that are still in the copy, and no longer in its index.
func (r *Repository) untrackedBy(in *copies.Copy, made *captured) []string {
	index := filepath.Join(in.Written(), ".git/index")
	if !slices.Contains(made.gitState, ".git/index") || !disk.Exists(index) {
		return nil
	}
	// If either cannot be read here, nothing is known.
	dropped, _ := r.withIndex(index).list("diff-index", "--cached", "-z", "--name-only", "--no-renames", "--diff-filter=D", "HEAD")
	if len(dropped) == 0 {
		return nil
	}
	before, _ := in.Before(".git/index")
	droppedByUser, _ := r.withIndex(before.Path).list("diff-index", "--cached", "-z", "--name-only", "--no-renames", "--diff-filter=D", "HEAD")
	removed := pathsOf(only(made.steps, func(s step) bool { return !s.To.isFile() }))
	return slices.DeleteFunc(without(dropped, slices.Concat(droppedByUser, removed)), func(file string) bool {
		present, _ := in.Before(file)
		return !present.Exists
	})
}

// settingsWritten names the configuration and the hooks that a task has changed.
func settingsWritten(in *copies.Copy, gitState []string) (files []string) {
	for _, file := range gitState {
		isHook := path.Dir(file) == ".git/hooks"
		if !isHook && file != ".git/config" {
			continue
		}
		before, _ := in.Before(file)
		after, _ := in.After(file, copies.Stamp{Size: 1})
		was, _ := before.Bytes()
		now, _ := after.Bytes()
		// A clone's configuration begins with lines of its own, and may end with the filter.
		now = pathFilter.ReplaceAll(now, nil)
		if after.Exists && (len(was) == 0 || !bytes.HasSuffix(now, was)) {
			files = append(files, file)
		}
	}
	return files
}

var pathFilter = lazy.Regexp(`\[filter "detoks"\]\n\tclean = .*\n`)

// hideMovedPaths keeps a clone's git from seeing a change in the tracked files whose
// references to the project now lead to the clone. A filter gives git each with the project's path.
func (r *Repository) hideMovedPaths(in *copies.Copy) error {
	moved := slices.DeleteFunc(in.Moved(), func(file string) bool { return copies.InGitFolder(file) || folders.IsInToolsOwn(file) })
	if len(moved) == 0 || !hasRepository(in.Root()) {
		return nil
	}
	// No task has been in the clone yet, so its configuration is the user's.
	g, isMoved := r.at(in.Root()), pathSetOf(moved)
	entries, err := g.list("ls-files", "-z", "--stage")
	entries = slices.DeleteFunc(entries, func(entry string) bool {
		_, file, _ := strings.Cut(entry, "\t")
		return !isMoved[file] || strings.ContainsAny(file, " \n\"")
	})
	if err != nil || len(entries) == 0 {
		return err
	}
	filters, err := g.feed(strings.Join(moved, "\x00"), "check-attr", "-z", "--stdin", "filter")
	if err != nil {
		return err
	}
	file := filepath.Join(in.Root(), ".git/info/attributes")
	attributes, _ := os.ReadFile(file)
	for found := range slices.Chunk(splitNUL(filters), 3) {
		if found[len(found)-1] == "unspecified" && !strings.ContainsAny(found[0], " \n\"") {
			attributes = fmt.Appendf(attributes, "\n%s filter=detoks\n", ExactPattern(found[0]))
		}
	}
	if err := cmp.Or(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, attributes, 0o666)); err != nil {
		return err
	}
	if _, err := g.run("config", "filter.detoks.clean", "LC_ALL=C sed "+shell.Quote(in.RestoringScript())); err != nil {
		return err
	}
	// An entry that is set anew has no size, so git reads the file rather than take it for changed.
	return g.feedList(entries, "update-index", "-z", "--index-info")
}
