package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/copies"
	"github.com/detoks/detoks/internal/disk"
	"github.com/detoks/detoks/internal/proc"
	"github.com/detoks/detoks/taskgraph"
)

// stage stands in for the working directory in a --branch run. It is a clone with that branch checked out.
// Commands run in it, tasks' copies are made from it, and each change lands in it and is then committed.
// It has the user's uncommitted files, but its git does not see them.
type stage struct {
	*copies.Copy
	w   *Workspace
	git git
	// uncommitted holds what the user had not committed when the stage was made.
	uncommitted []string
	inUse       sync.Mutex
}

const stageOwner = "stage"

func (w *Workspace) stageOwner() string {
	if w.base != nil {
		return owner(w.runID, itemOwner+digestOfBranch(w.Branch))
	}
	return owner(w.runID, stageOwner)
}

func isStage(held copies.Held) bool {
	name := path.Base(held.Owner)
	return name == stageOwner || strings.HasPrefix(name, itemOwner)
}

func stageOf(pool *copies.Pool, owner string) *copies.Held {
	for _, held := range pool.Held(owner) {
		if hasRepository(held.Root()) {
			return &held
		}
	}
	return nil
}

func (r *Repository) treeOfStage(stage *copies.Copy) (*tree, error) {
	return &tree{repo: r, root: stage.Root(), dir: stage.Scratch()}, os.MkdirAll(stage.Scratch(), 0o700)
}

// openStage takes up the stage of a resumed run, with all that its commands have built, or makes one.
func (w *Workspace) openStage(ctx context.Context) error {
	if held := stageOf(w.pool, w.stageOwner()); held != nil {
		s := &stage{Copy: held.Copy, w: w, git: w.repo.at(held.Root())}
		if err := cmp.Or(decode(held.Content, &s.uncommitted), w.use(s)); err != nil {
			return err
		}
		return s.followUser()
	}
	// What is left of a stage that a cache cleaner has been at is of no use.
	if err := w.repo.removeStage(w.pool, w.runID, w.stageOwner()); err != nil {
		return err
	}
	clone, err := w.pool.TakeClone(w.home.whileStill)
	if err != nil {
		return fmt.Errorf("cannot copy the project: %w", err)
	}
	s := &stage{Copy: clone, w: w, git: w.repo.at(clone.Root())}
	wasSaved, err := s.restore()
	if err == nil && !wasSaved {
		err = s.create(ctx)
	}
	if err != nil {
		return errors.Join(err, clone.Release())
	}
	return clone.Detach(w.stageOwner(), encode(&s.uncommitted))
}

// forProject returns a file of the stage with its references leading to the project.
func (s *stage) forProject(file disk.File) (disk.File, error) {
	file, err := s.ForProject(file)
	if err != nil || s.w.base == nil {
		return file, err
	}
	return s.w.base.stage.forProject(file)
}

// forStage is the reverse.
func (s *stage) forStage(name string, file disk.File) (_ disk.File, err error) {
	if s.w.base != nil {
		file, err = s.w.base.stage.forStage(name, file)
	}
	if err != nil {
		return file, err
	}
	return s.ForCopy(name, file)
}

// followUser gives the stage what the user has committed to the branch since the stage last did.
func (s *stage) followUser() error {
	if !s.hasBranch() {
		return nil
	}
	theirs, err := s.w.repo.resolve(s.ref())
	published, _ := s.git.resolve(publishedRef)
	ours, _ := s.git.resolve(s.ref())
	if err != nil || theirs == "" || theirs == published || theirs == ours {
		return err
	}
	// An item's branch is not published before its first commit.
	start, _ := s.git.resolve(startRef)
	published = cmp.Or(published, start)
	if theirs == published {
		return nil
	}
	if err := s.fetch(s.ref()); err != nil {
		return err
	}
	if err := s.catchUp(published, theirs); err != nil {
		return err
	}
	if _, err := s.git.feed(fmt.Sprintf("update %s %s\nupdate %s %[2]s\n", s.ref(), theirs, usersRef), "update-ref", "--stdin"); err != nil {
		return err
	}
	return cmp.Or(s.hideUncommitted(), s.publish())
}

func (w *Workspace) use(s *stage) (err error) {
	w.stage = s
	w.home, err = w.repo.treeOfStage(s.Copy)
	if err != nil {
		return err
	}
	w.pool, err = w.repo.pool(s.Root(), w.Mode)
	return err
}

func (s *stage) create(ctx context.Context) (err error) {
	w := s.w
	if err := w.use(s); err != nil {
		return err
	}
	if w.base == nil {
		s.uncommitted, err = w.repo.uncommitted()
	} else {
		s.uncommitted = w.base.stage.uncommitted
	}
	// A merge or a rebase that the user is in the middle of is not the branch's.
	for name := range strings.FieldsSeq("MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD rebase-merge rebase-apply sequencer") {
		err = cmp.Or(err, os.RemoveAll(filepath.Join(s.Root(), ".git", name)))
	}
	hasMoved := false
	if err == nil && s.hasBranch() {
		hasMoved, err = s.startBranch()
	}
	if err != nil {
		return err
	}
	a := &executor.Attempt{
		Brief: executor.Brief{RunID: w.runID, Task: &taskgraph.Task{ID: "setup"}, Mark: executor.Mark(w.runID, 0)},
		Host:  executor.Host{Log: io.Discard},
	}
	err = w.enter(a, s.Copy)
	// An item's stage has all this from the run's.
	if w.base == nil {
		err = cmp.Or(err, w.repo.hideMovedPaths(s.Copy), w.emptyStash(ctx, a, s.Copy))
	}
	if err == nil && w.Setup != "" && (w.base == nil || hasMoved) {
		err = w.setUp(ctx, a)
	}
	if err == nil && w.base == nil {
		err = w.repo.adoptBuiltFiles(w.runID, s.Root())
	}
	if err != nil {
		return err
	}
	if err := s.hideUncommitted(); err != nil {
		return err
	}
	return s.publish()
}

// uncommitted lists the files that differ from HEAD, and those that git neither tracks nor ignores.
func (g git) uncommitted() ([]string, error) {
	entries, err := g.list("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
	for i, entry := range entries {
		entries[i] = strings.TrimSuffix(entry[len("XY "):], "/")
	}
	return entries, err
}

// hideUncommitted checks the branch out, and has git pass over whatever differs from it.
// So not even "git add -A; git commit; git push" in the stage sends the user's uncommitted files.
func (s *stage) hideUncommitted() error {
	if s.hasBranch() {
		if _, err := s.git.run("symbolic-ref", "HEAD", s.ref()); err != nil {
			return err
		}
	}
	if _, err := s.git.run("reset", "--quiet", "--refresh"); err != nil {
		return err
	}
	edited, err := s.git.list("diff-files", "-z", "--name-only")
	if err != nil {
		return err
	}
	if err := s.git.feedList(edited, "update-index", "--assume-unchanged", "-z", "--stdin"); err != nil {
		return err
	}
	untracked, err := s.git.list("ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory")
	if err != nil || len(untracked) == 0 {
		return err
	}
	exclude := filepath.Join(s.Root(), ".git/info/exclude")
	patterns, _ := os.ReadFile(exclude)
	for _, file := range untracked {
		patterns = append(patterns, "\n"+ExactPattern(file)...)
	}
	return cmp.Or(os.MkdirAll(filepath.Dir(exclude), 0o777), os.WriteFile(exclude, append(patterns, '\n'), 0o666))
}

// notOnBranch returns the user's uncommitted files that tasks saw, and that a clone of the branch would not have.
func (s *stage) notOnBranch() ([]string, error) {
	if len(s.uncommitted) == 0 {
		return nil, nil
	}
	scratch, err := s.w.repo.scratchFolder()
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	index := s.git.withIndex(filepath.Join(scratch, "index"))
	if err := copyIndex(filepath.Join(s.Root(), ".git/index"), filepath.Join(scratch, "index")); err != nil {
		return nil, err
	}
	tracked, err := index.list("ls-files", "-z")
	if err != nil {
		return nil, err
	}
	untracked := without(s.uncommitted, tracked)
	if err := index.feedList(without(s.uncommitted, untracked), "update-index", "--no-assume-unchanged", "-z", "--stdin"); err != nil {
		return nil, err
	}
	edited, err := index.uncommitted()
	isEdited, isUntracked := pathSetOf(edited), pathSetOf(untracked)
	return slices.DeleteFunc(slices.Clone(s.uncommitted), func(file string) bool {
		present, _ := filesIn(s.Root())(file)
		return !isEdited[file] && !(isUntracked[file] && present.Exists)
	}), err
}

// NotOnBranch returns the user's uncommitted files that the tasks of a run on a branch see, and that the branch lacks.
func (w *Workspace) NotOnBranch() ([]string, error) {
	if w.stage == nil {
		return nil, nil
	}
	return w.stage.notOnBranch()
}

// noteCommand remembers a command's mark, so that a server that it leaves running is stopped with the stage.
func (s *stage) noteCommand(mark string) error {
	file, err := os.OpenFile(filepath.Join(s.Scratch(), "marks"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(mark + "\n")
	return errors.Join(err, file.Close())
}

func marksIn(stage *copies.Copy) []string {
	marks, _ := os.ReadFile(filepath.Join(stage.Scratch(), "marks"))
	return strings.Fields(string(marks))
}

func (w *Workspace) keptOfStage() string {
	if w.base != nil {
		return w.store.path("kept", keptOfItems, w.Branch)
	}
	return w.store.path("kept", "stage")
}

// keepIgnored saves the ignored files that commands wrote in the stage, apart from packages, caches and build output.
func (w *Workspace) keepIgnored() (kept []string, err error) {
	held := stageOf(w.projectPool, w.stageOwner())
	if held == nil {
		return nil, nil
	}
	touched, err := held.Touched()
	if err != nil {
		return nil, err
	}
	landed, folders := w.landedPaths(), &layout{files: filesIn(held.Root()), folders: map[string]folderUse{}}
	written := slices.DeleteFunc(keysOf(touched), func(file string) bool {
		isFile := touched[file] != copies.Stamp{} && !touched[file].Mode.IsDir()
		return !isFile || landed[file] || copies.InGitFolder(file) || folders.useOf(file, false) != folderUse{}
	})
	isIgnored, err := w.repo.ignoredAmong(written, filesIn(held.Root()))
	if err != nil {
		return nil, err
	}
	for file := range isIgnored {
		content, err := held.After(file, touched[file])
		target := filepath.Join(w.keptOfStage(), file)
		err = cmp.Or(err, os.MkdirAll(filepath.Dir(target), 0o700), os.RemoveAll(target), content.Create(target))
		if err != nil {
			return nil, err
		}
	}
	return keysOf(isIgnored), nil
}

// removeStage ends the stage of that owner, if there is one.
func (r *Repository) removeStage(pool *copies.Pool, runID, owner string) error {
	for _, stage := range pool.Held(owner) {
		if err := r.releaseStage(stage.Copy, runID); err != nil {
			return err
		}
	}
	return nil
}

// releaseStage ends a stage, the copies of it, and what was left running in them.
func (r *Repository) releaseStage(stage *copies.Copy, runID string) error {
	proc.Stop(marksIn(stage), nil)
	inner, err := r.pool(stage.Root(), copies.Clone)
	if err != nil {
		return err
	}
	for _, held := range inner.Held(owner(runID, "")) {
		if isStage(held) {
			err = r.releaseStage(held.Copy, runID)
		} else {
			err = held.Release()
		}
		if err != nil {
			return err
		}
	}
	return stage.Release()
}
