package copies

import (
	"bytes"
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Project is a folder to make copies of.
type Project struct {
	Dir string
	// Origin is the path by which the user's commands and environment know it, if that is not Dir.
	Origin string
	// Skip holds folders that are no part of it, wherever they are.
	Skip []string
	// Logs is a folder that tasks may read, although it may be in one that is skipped.
	Logs string
	// GitIncludes, unless nil, lists the files that the user's git configuration includes for a repository at this path.
	GitIncludes func() []string
}

// survey is the project as one scan found it.
type survey struct {
	dir    string
	stamps inventory
	// grafts gives the source of each path that does not come from the same place under dir.
	grafts map[string]string
	// grafted holds their stamps until the survey is complete.
	grafted stamps
}

func (s *survey) sourceOf(file string) string { return cmp.Or(s.grafts[file], s.dir+"/"+file) }

// inside returns a path from the top of dir, or "" if it is not below dir.
func inside(dir, file string) string {
	if rest, found := strings.CutPrefix(file, dir+"/"); found {
		return rest
	}
	return ""
}

// survey lists the project, without the paths that omit names. omit may be nil.
func (p *Project) survey(omit func(file string) bool) (*survey, error) {
	skipped := map[string]bool{}
	for _, dir := range p.Skip {
		skipped[inside(p.Dir, dir)] = true
	}
	for _, dir := range otherWorktrees(p.Dir) {
		skipped[inside(p.Dir, dir)] = true
	}
	skip := func(file string) bool { return skipped[file] || isTransient(file) || omit != nil && omit(file) }
	found, err := scan(p.Dir, "", skip)
	if err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(f scanned) bool { return f.stamp == whiteout })
	s := &survey{dir: p.Dir, grafts: map[string]string{}, grafted: stamps{}}
	var pointers []string
	for file, stamp := range found.all {
		if !stamp.Mode.IsDir() && InGitFolder(file) && (!stamp.Mode.IsRegular() || path.Base(file) == ".git") {
			pointers = append(pointers, file)
		}
	}
	for _, file := range pointers {
		if err := s.makeGitStateOwn(file, skip); err != nil {
			return nil, err
		}
	}
	s.stamps = found.with(s.grafted)
	return s, nil
}

// isTransient is true of detoks's own files, of git's locks, and of git's list of the user's other worktrees.
func isTransient(file string) bool {
	if strings.Contains(file, ".detoks") {
		name := path.Base(file)
		return name == ".detoks" || strings.HasPrefix(name, ".detoks-")
	}
	if !InGitFolder(file) {
		return false
	}
	return strings.HasSuffix(file, ".lock") || strings.HasSuffix(file, ".git/worktrees") || strings.HasSuffix(file, ".git/detoks")
}

// GitFolder returns the folder that holds the git state of the working tree at top, or "" if it has none.
func GitFolder(top string) string {
	dir := filepath.Join(top, ".git")
	if pointer, err := os.ReadFile(dir); err == nil {
		target, isPointer := bytes.CutPrefix(pointer, []byte("gitdir: "))
		if !isPointer {
			return ""
		}
		dir = resolve(top, target)
	}
	dir, _ = filepath.EvalSymlinks(dir)
	return dir
}

// commonFolder returns what a linked worktree's git folder shares with the others, or the folder itself.
func commonFolder(gitFolder string) string {
	if pointer, err := os.ReadFile(filepath.Join(gitFolder, "commondir")); err == nil {
		return resolve(gitFolder, pointer)
	}
	return gitFolder
}

// resolve reads a line of one of git's files as a path from dir.
func resolve(dir string, line []byte) string {
	target := strings.TrimRight(string(line), "\r\n")
	if filepath.IsAbs(target) {
		return filepath.Clean(target)
	}
	return filepath.Join(dir, target)
}

// otherWorktrees are checkouts of their own, even when they are kept inside the project.
func otherWorktrees(top string) (dirs []string) {
	admins := filepath.Join(commonFolder(GitFolder(top)), "worktrees")
	entries, _ := os.ReadDir(admins)
	for _, entry := range entries {
		admin := filepath.Join(admins, entry.Name())
		pointer, err := os.ReadFile(filepath.Join(admin, "gitdir"))
		if dir := filepath.Dir(resolve(admin, pointer)); err == nil && GitFolder(dir) == admin {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// makeGitStateOwn replaces a .git file, or a link among git's files, with what it leads to.
// Otherwise git in the copy would follow it back to the user's repository.
func (s *survey) makeGitStateOwn(file string, skip func(string) bool) error {
	source := s.sourceOf(file)
	if path.Base(file) != ".git" {
		target, _ := filepath.EvalSymlinks(source)
		if target == "" || inside(s.dir, target) != "" {
			return nil
		}
		return s.graft(file, target, skip)
	}
	own := GitFolder(filepath.Dir(source))
	common := commonFolder(own)
	pointer, _ := os.ReadFile(source)
	isPlainSubmodule := common == own && inside(s.dir, own) != "" && bytes.HasPrefix(pointer, []byte("gitdir: ."))
	if own == "" || isPlainSubmodule {
		return nil
	}
	if common != own {
		err := s.graft(file, common, func(inner string) bool { return skip(inner) || isPerWorktree(inside(file, inner)) })
		if err != nil {
			return err
		}
	}
	return s.graft(file, own, func(inner string) bool { return skip(inner) || inner == file+"/commondir" || inner == file+"/gitdir" })
}

// isPerWorktree follows gitrepository-layout(5): HEAD and its like, the index, and what is half done.
func isPerWorktree(name string) bool {
	switch name {
	case "index", "logs/HEAD", "config.worktree", "info/sparse-checkout", "modules", "rebase-merge", "rebase-apply", "sequencer", "refs/bisect", "refs/worktree":
		return true
	}
	return !strings.Contains(name, "/") && name == strings.ToUpper(name)
}

func (s *survey) graft(file, source string, skip func(string) bool) error {
	stamp, err := stampAt(source, "")
	if err != nil {
		return err
	}
	s.grafted[file], s.grafts[file] = stamp, source
	if !stamp.Mode.IsDir() {
		return nil
	}
	found, err := scan(source, file+"/", skip)
	s.grafted.add(found)
	for inner := range found.all {
		s.grafts[inner] = source + inner[len(file):]
	}
	return err
}

// gitSettings returns what a copy adds to a file, which is nothing unless it is one of git's configuration files.
func (s *survey) gitSettings(file string) string {
	dir, name := path.Split(file)
	if name != "config" && name != "config.worktree" || !InGitFolder(file) || s.stamps.stampOf(dir+"HEAD") == (Stamp{}) {
		return ""
	}
	// The index knows the user's inodes, so git would read every file again. A monitor would watch the user's files.
	settings := "\n[core]\n\tcheckStat = minimal\n\ttrustCtime = false\n\tfsmonitor = false\n\tuntrackedCache = false\n"
	if path.Base(dir) == ".git" {
		settings += "\tbare = false\n\tworktree = ..\n"
	}
	return settings + "[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n"
}
