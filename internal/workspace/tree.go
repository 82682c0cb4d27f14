package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/detoks/detoks/internal/disk"
	"github.com/detoks/detoks/state"
)

// tree is a folder that changes land in: the working directory, or the stage of a --branch run.
//
// A change is first written to the file "pending", with all that it takes to finish it. Whoever locks
// the tree next finishes one that is still there, so a kill at any point leaves nothing half done for long.
type tree struct {
	repo *Repository
	root string
	// dir holds its lock, the pending change and the files that are about to move.
	dir string
	mu  sync.Mutex
}

// pending is a change that is under way.
type pending struct {
	RunID string
	// Wanted is the change. For a landing, Landing names its record once it is done, and Task says whose it is.
	Wanted        []step
	Landing, Task string
	// Branch is as in its record.
	Branch string
	// IsUndo is set for an undo, and Remaining holds what the user has put out of its reach, for a later one.
	IsUndo    bool
	Remaining []step
	// Undoes is set for the undo of a Task, as in its record.
	Undoes []string
	// CheckedOut, if set, is the branch that it is for.
	CheckedOut string
	// Moves is what is being done to the files. With Back, that is to take back an attempt that failed.
	Moves []move
	Back  bool
	// Aside holds the ignored files that could not be merged.
	Aside []step
}

func (p *pending) steps() []step {
	steps := make([]step, len(p.Moves))
	for i, m := range p.Moves {
		steps[i] = m.Step
	}
	return steps
}

// conflictError names the paths of a change that cannot be merged into the tree.
type conflictError struct{ paths []string }

func (e *conflictError) Error() string { return Brief(e.paths) + " changed in the same place" }

var errKeepsChanging = errors.New("its files keep changing in the working directory")

func pendingFile(dir string) string { return filepath.Join(dir, "pending") }

func lockLanding(dir string) (release func(), err error) {
	return state.Lock(context.Background(), filepath.Join(dir, "land.lock"), true)
}

// BetweenLandings runs a small edit of detoks's own while no change is landing and no copy is being made.
func BetweenLandings(stateDir string, edit func() error) error {
	release, err := lockLanding(stateDir)
	if err != nil {
		return err
	}
	defer release()
	return edit()
}

// whileStill calls do while nothing else of detoks's changes the tree, and no change is half done.
func (t *tree) whileStill(do func() error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return BetweenLandings(t.dir, func() error {
		if err := t.recover(); err != nil {
			return err
		}
		return do()
	})
}

func (t *tree) recover() error {
	if !disk.Exists(pendingFile(t.dir)) {
		return nil
	}
	var p pending
	if err := decodeFile(pendingFile(t.dir), &p); err != nil {
		return err
	}
	what := "a change to the files of run " + p.RunID
	switch {
	case p.IsUndo:
		what = "the undo of run " + p.RunID
	case p.Undoes != nil:
		what = fmt.Sprintf("the undo of %s in run %s", p.Task, p.RunID)
	case p.Landing != "":
		what = fmt.Sprintf("the merge of %s in run %s", p.Task, p.RunID)
	}
	err := t.finish(&p)
	switch {
	case err == nil:
		t.repo.notify("finished " + what + ", which was interrupted")
	case disk.Exists(pendingFile(t.dir)):
		return fmt.Errorf("%s was interrupted, and cannot be finished: %w", what, err)
	default:
		t.repo.notify(fmt.Sprintf("%s was interrupted, and has been taken back: %v", what, err))
	}
	return nil
}

// finish completes a change that was cut off, unless the user has switched branch since.
func (t *tree) finish(p *pending) error {
	now, err := t.repo.checkedOut()
	if err != nil {
		return err
	} else if p.CheckedOut == "" || p.CheckedOut == now {
		return t.apply(p)
	}
	s := t.swapFor(p)
	if p.Back {
		err = s.finishTakingBack()
	} else {
		err = s.takeBackWhatIsDone()
	}
	if err != nil {
		return err
	}
	return errors.Join(fmt.Errorf("you have switched from %s to %s", p.CheckedOut, now), s.end())
}

func (s *swap) takeBackWhatIsDone() error {
	done, _, err := s.inspect()
	if err != nil {
		return err
	}
	return s.takeBack(done)
}

func (t *tree) swapFor(p *pending) *swap {
	s := &swap{tree: t, store: storeOf(t.repo.stateDir, p.RunID), pending: p}
	for i := range p.Moves {
		m := &p.Moves[i]
		m.slot = s.slotPath(m.Slot)
		s.slots = append(s.slots, m.slot)
	}
	return s
}

func (t *tree) target(s *store) folderTarget { return folderTarget{merger{t.repo, s}, t.root} }

// apply makes a change wholly or not at all. If the user saves one of its files meanwhile,
// it is taken back and merged again. The tree is still.
func (t *tree) apply(p *pending) error {
	s := t.swapFor(p)
	for range 3 {
		if p.Back {
			if err := s.finishTakingBack(); err != nil {
				return err
			}
		}
		if p.Moves == nil {
			if err := s.plan(); err != nil {
				return errors.Join(err, s.end())
			}
		}
		failure := s.move()
		// If this fails, the slots may hold the only copy of a save, and so stay for the next command.
		done, isAsPlanned, err := s.inspect()
		if err != nil {
			return errors.Join(failure, err)
		}
		if failure == nil && isAsPlanned {
			return s.commit()
		}
		failure = cmp.Or(failure, errKeepsChanging)
		if err := s.takeBack(done); err != nil {
			return errors.Join(failure, err)
		}
		if !errors.Is(failure, errKeepsChanging) {
			return errors.Join(failure, s.end())
		}
	}
	return errors.Join(errKeepsChanging, s.end())
}

// plan merges the change into the tree as it is now, and gets the moves ready.
func (s *swap) plan() error {
	into := s.target(s.store)
	planned, conflicts, err := into.merge(s.Wanted, into)
	if err != nil {
		return err
	}
	// A server's database, say, would go on being written where nobody can find it.
	isOpen := func(step step) bool {
		return step.Kind == ignored && step.From.isRegular() && disk.IsBeingWritten(filepath.Join(s.root, step.Path))
	}
	open := only(planned, isOpen)
	inUse := pathSetOf(pathsOf(open))
	planned = only(planned, func(step step) bool { return !inUse[step.Path] })
	var blocking []step
	planned, s.Aside, blocking = settle(planned, append(conflicts, open...))
	if len(blocking) > 0 {
		return &conflictError{pathsOf(blocking)}
	}
	if err := s.checkWay(planned); err != nil {
		return err
	}
	return s.prepare(planned, false)
}

// checkWay finds what stands where the change needs a folder, and a folder that is not empty where it needs a file.
func (s *swap) checkWay(planned []step) error {
	after, isNew := side{}, map[string]bool{}
	for _, step := range planned {
		after[step.Path], isNew[step.Path] = step.To, !step.From.isFolder()
	}
	checked := map[string]bool{}
	for _, step := range planned {
		if !step.To.Exists {
			continue
		}
		for _, dir := range slices.Backward(slices.Collect(parents(step.Path))) {
			if isNew[dir] {
				break
			} else if checked[dir] {
				continue
			}
			if info, err := os.Lstat(filepath.Join(s.root, dir)); err == nil && !info.IsDir() {
				return fmt.Errorf("%s is in the way of %s; move it, then resume", dir, step.Path)
			}
			checked[dir] = true
		}
		if step.From.isFolder() && step.To.isFile() && !s.willBeEmpty(step.Path, after) {
			return fmt.Errorf("%s is in the way; move it, then resume", step.Path)
		}
	}
	return nil
}

func (s *swap) willBeEmpty(dir string, after side) bool {
	isEmpty := true
	_ = filepath.WalkDir(filepath.Join(s.root, dir), func(file string, _ os.DirEntry, _ error) error {
		_, isPlanned := after[strings.TrimPrefix(file, s.root+"/")]
		isEmpty = isEmpty && isPlanned
		return nil
	})
	return isEmpty
}

// takeBack reverses the steps that were done.
func (s *swap) takeBack(done []step) error {
	into := s.target(s.store)
	planned, conflicts, err := into.merge(reversed(done), into)
	if err != nil {
		return err
	}
	// The user has saved these again since they were replaced. That stays, and so does what they held before.
	if err := s.keepSaves(conflicts); err != nil {
		return err
	}
	if err := s.prepare(planned, true); err != nil {
		return err
	}
	return s.finishTakingBack()
}

func (s *swap) finishTakingBack() error {
	if err := s.move(); err != nil {
		return err
	}
	done, _, err := s.inspect()
	if err != nil {
		return err
	}
	expected := side{}
	for _, m := range s.Moves {
		expected[m.Step.Path] = m.Step.From
	}
	saved := only(reversed(done), func(step step) bool { return !step.To.is(expected[step.Path]) })
	s.Moves, s.Back = nil, false
	return s.keepSaves(saved)
}

func (s *swap) keepSaves(saves []step) error {
	saves = only(saves, func(step step) bool { return step.To.isFile() })
	if len(saves) == 0 {
		return nil
	}
	dir, err := s.store.keep(s.store.unusedName("saved"), saves)
	s.repo.notify(fmt.Sprintf("%s was saved while detoks was replacing it; another version of it is kept in %s", Brief(pathsOf(saves)), dir))
	return err
}

func (s *store) unusedName(prefix string) string {
	return fmt.Sprint(prefix, "-", len(s.names("kept"))+1)
}

func undoneFolder(stateDir string) string { return filepath.Join(stateDir, "undone") }

// commit records that the change is done. It may be called again after a kill.
func (s *swap) commit() error {
	dirs := map[string]bool{}
	for _, m := range s.Moves {
		if m.Step.Kind != installed {
			dirs[filepath.Dir(filepath.Join(s.root, m.Step.Path))] = true
		}
	}
	// The new names are on the disk before the record that says so. A folder may have gone with its files.
	_ = disk.Each(keysOf(dirs), func(dir string) error {
		_ = disk.Sync(dir)
		return nil
	})
	var err error
	switch {
	case s.Undoes != nil:
		err = s.commitTaskUndo()
	case s.Landing != "":
		err = s.store.save("landed", s.Landing, &record{Steps: s.steps(), Task: s.Task, Aside: s.Aside, Branch: s.Branch})
	case s.IsUndo:
		err = s.commitUndo()
	}
	if err != nil {
		return err
	}
	return s.end()
}

func (s *swap) commitUndo() error {
	// One rename both ends the undo and leaves word of it, until the journal has it too.
	word := filepath.Join(undoneFolder(s.repo.stateDir), s.RunID)
	if disk.Exists(s.store.path("landed")) {
		if err := cmp.Or(os.MkdirAll(filepath.Dir(word), 0o700), os.RemoveAll(word), os.Rename(s.store.path("landed"), word)); err != nil {
			return err
		}
	}
	if len(s.Remaining) == 0 {
		return nil
	}
	return s.store.save("landed", landingName(1, "0-undo"), &record{Steps: s.Remaining})
}

// end forgets the change. The pending file goes first: without their slots, all moves would pass for done.
func (s *swap) end() error {
	if err := os.RemoveAll(pendingFile(s.dir)); err != nil {
		return err
	}
	return s.clearSlots()
}

func keysOf[V any](set map[string]V) []string {
	keys := make([]string, 0, len(set))
	for key := range set {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}
