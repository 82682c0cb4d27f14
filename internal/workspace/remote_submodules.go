package workspace

import (
	"fmt"
	"path/filepath"
	"strings"
)

// A commit holds only the id of a submodule's commit, so nothing in a submodule moves between machines.

// submodules returns the commit of each of a commit's submodules, by its path.
func (g git) submodules(commit string) (map[string]string, error) {
	entries, err := g.list("ls-tree", "-r", "-d", "-z", "--full-tree", commit)
	commits := map[string]string{}
	for _, entry := range entries {
		meta, path, _ := strings.Cut(entry, "\t")
		if id, isSubmodule := strings.CutPrefix(meta, gitlink+" commit "); isSubmodule {
			commits[path] = id
		}
	}
	return commits, err
}

// checkSubmodulesPushed refuses a commit that would point the remote at a submodule's commit which is only here.
func (r *Repository) checkSubmodulesPushed(commit string) error {
	submodules, err := r.submodules(commit)
	if err != nil {
		return err
	}
	for _, path := range keysOf(submodules) {
		dir := filepath.Join(r.dir, path)
		if !hasRepository(dir) {
			continue
		}
		movedHere, err := r.with("GIT_LITERAL_PATHSPECS=1").run("rev-list", "--max-count=1", commit, "--not", "--remotes", "--", path)
		if err != nil {
			return err
		}
		unpushed, err := r.at(dir).run("rev-list", "--max-count=1", "--ignore-missing", submodules[path], "--not", "--remotes", "--")
		if err != nil {
			return err
		} else if movedHere != "" && unpushed != "" {
			return fmt.Errorf("the submodule %s is at a commit that is on none of its remotes, so no worker could get it; push it first", path)
		}
	}
	return nil
}

// checkOutsideSubmodules refuses paths that a commit on top of this one cannot hold.
func (g git) checkOutsideSubmodules(commit string, paths []string) error {
	submodules, err := g.submodules(commit)
	for _, file := range paths {
		for dir := range parents(file) {
			if submodules[dir] != "" {
				return fmt.Errorf("%s is in a submodule, which the run's branch cannot hold; to read one, check it out in worktree.setup", file)
			}
		}
	}
	return err
}
