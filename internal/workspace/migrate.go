package workspace

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/detoks/detoks/internal/disk"
)

// The first release kept a run's changes only as commits under refs/detoks/RUN/, and gave tasks
// linked git worktrees. This file brings what it stored into the present form.

// store returns a run's store. The first time, it fills it from the run's refs, if it has any.
func (r *Repository) store(runID string) (*store, error) {
	s := storeOf(r.stateDir, runID)
	if disk.Exists(s.dir) {
		return s, nil
	}
	refs, err := r.refs(refsOf(runID))
	if err != nil || len(refs) == 0 {
		return s, cmp.Or(err, s.create())
	}
	scratch, err := r.scratchFolder()
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := cmp.Or(r.convertRefs(&store{scratch}, refs), os.MkdirAll(filepath.Dir(s.dir), 0o700)); err != nil {
		return nil, fmt.Errorf("cannot read the changes of run %s from git: %w", runID, err)
	}
	// Another process may have been quicker.
	if err := os.Rename(scratch, s.dir); err != nil && !disk.Exists(s.dir) {
		return nil, err
	}
	return s, nil
}

func (r *Repository) convertRefs(s *store, refs []string) error {
	if err := s.create(); err != nil {
		return err
	}
	for _, ref := range refs {
		folder, name := path.Base(path.Dir(ref)), path.Base(ref)
		if folder != "work" && folder != "landed" {
			continue
		}
		steps, err := r.stepsBetween(s, ref+"^", ref)
		if err != nil {
			return err
		}
		if err := s.save(folder, name, &record{Steps: steps}); err != nil {
			return err
		}
	}
	return nil
}

func stageWorktree(runID string) string { return "detoks-stage-" + runID }

// worktree returns the folder of a linked worktree, or "" if it is gone, and git's folder for it.
func (r *Repository) worktree(name string) (dir, admin string) {
	admin = filepath.Join(r.commonDir, "worktrees", name)
	link, _ := os.ReadFile(filepath.Join(admin, "gitdir"))
	dir = filepath.Dir(strings.TrimSpace(string(link)))
	if filepath.Base(dir) != name || !filepath.IsAbs(dir) || !disk.Exists(dir) {
		return "", admin
	}
	return dir, admin
}

// removeWorktree does not use `git worktree prune`, which would also drop the user's own stale ones.
func (r *Repository) removeWorktree(name string) error {
	dir, admin := r.worktree(name)
	if !disk.Exists(admin) {
		return nil
	}
	err := cmp.Or(disk.RemoveAll(dir), os.RemoveAll(admin))
	_ = os.Remove(filepath.Dir(admin)) // succeeds only for the last one
	return err
}

// salvageWorktrees commits the unfinished work in a killed run's worktrees, and removes them.
func (r *Repository) salvageWorktrees(runID string) (refs []string, err error) {
	entries, _ := os.ReadDir(filepath.Join(r.commonDir, "worktrees"))
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "detoks-"+runID+"-") {
			continue
		}
		ref, err := r.salvageWorktree(entry.Name())
		if err != nil {
			return refs, err
		}
		if ref != "" {
			refs = append(refs, ref)
		}
		if err := r.removeWorktree(entry.Name()); err != nil {
			return refs, err
		}
	}
	return refs, nil
}

func (r *Repository) salvageWorktree(name string) (ref string, err error) {
	dir, admin := r.worktree(name)
	var note struct {
		Ref, Base string
		Foreign   []string
	}
	// Without a whole note, no agent was started here or its work is already safe.
	if data, _ := os.ReadFile(filepath.Join(admin, "detoks-attempt")); dir == "" || json.Unmarshal(data, &note) != nil {
		return "", nil //nolint:nilerr // see above
	}
	g := r.in(dir, admin).withIndex(filepath.Join(admin, "detoks-index"))
	_ = os.Remove(filepath.Join(admin, "detoks-index.lock"))
	pathspecs := []string{"."}
	for _, supplied := range note.Foreign {
		pathspecs = append(pathspecs, ":(exclude,literal)"+supplied)
	}
	// Git fails if a pathspec names an ignored file, and adds the others all the same.
	if err := g.feedList(pathspecs, "add", "--all", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul"); err != nil && !saysNo(err) {
		return "", err
	}
	files, err := g.run("write-tree")
	if given, _ := g.run("rev-parse", note.Base+"^{tree}"); err != nil || given == files {
		return "", err
	}
	// The commit that the task began with may have been pruned.
	base, _ := r.resolve(note.Base + "^{commit}")
	head, _ := g.head()
	commit, err := r.commit(files, "Work of "+path.Base(note.Ref), cmp.Or(base, head))
	if err == nil {
		_, err = r.run("update-ref", note.Ref, commit)
	}
	return note.Ref, err
}

// adoptBuiltFiles gives a new stage what the commands of a paused --branch run have built in its worktree.
func (r *Repository) adoptBuiltFiles(runID, stage string) error {
	dir, admin := r.worktree(stageWorktree(runID))
	if dir == "" {
		return nil
	}
	built, err := r.in(dir, admin).withIndex(filepath.Join(admin, "detoks-index")).list("ls-files", "-z", "--others", "--ignored", "--exclude-standard")
	if err != nil {
		return err
	}
	for _, name := range built {
		file, err := disk.Lstat(filepath.Join(dir, name))
		link, _ := os.Readlink(filepath.Join(dir, name))
		if isUsersPackage := strings.HasPrefix(link, r.dir+"/"); isUsersPackage || file.Mode.IsDir() {
			continue
		}
		target := filepath.Join(stage, name)
		err = cmp.Or(err, os.MkdirAll(filepath.Dir(target), 0o777), os.RemoveAll(target), file.Create(target))
		if err != nil {
			return err
		}
	}
	return r.removeWorktree(stageWorktree(runID))
}
