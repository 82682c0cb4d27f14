package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/internal/disk"
	"github.com/detoks/detoks/internal/proc"
)

// This file puts an idle item's stage away, and brings it back. What is saved is all in which it differs from the run's stage,
// git's own files and what commands have built included, so the item's next task cannot tell.

// savedStages lasts as long as the run's stage does.
func (w *Workspace) savedStages() *store {
	return &store{filepath.Join(w.base.stage.Scratch(), "items")}
}

func (w *Workspace) openItemStage(ctx context.Context) error {
	wasHeld := stageOf(w.projectPool, w.stageOwner()) != nil
	if err := w.openStage(ctx); err != nil || !wasHeld {
		return err
	}
	// A kill may have cut a landing short, which is finished only now.
	return w.home.whileStill(func() error {
		all, err := w.store.landings()
		w.setLandings(byBranch(all)[w.Branch])
		return err
	})
}

func (s *stage) hasServer() bool { return slices.ContainsFunc(marksIn(s.Copy), proc.IsRunning) }

// savedStage has the paths that differ, each with its content, and the stage's own list.
type savedStage struct {
	Steps       []step
	Uncommitted []string
}

func (s *stage) save() error {
	saved := s.w.savedStages()
	if _, err := s.w.keepIgnored(); err != nil {
		return err
	}
	touched, err := s.Touched()
	if err := cmp.Or(err, saved.create()); err != nil {
		return err
	}
	var steps []step
	for _, name := range keysOf(touched) {
		file, err := s.After(name, touched[name])
		if err != nil {
			return err
		}
		now, err := saved.put(file)
		if err != nil {
			return err
		}
		steps = append(steps, step{Path: name, To: now})
	}
	if err := saved.sync(steps); err != nil {
		return err
	}
	return disk.Replace(saved.path(digestOfBranch(s.w.Branch)), encode(savedStage{steps, s.uncommitted}))
}

// restore makes a new clone the stage that was saved, if there is one.
func (s *stage) restore() (found bool, err error) {
	if s.w.base == nil {
		return false, nil
	}
	saved := s.w.savedStages()
	var was savedStage
	err = decodeFile(saved.path(digestOfBranch(s.w.Branch)), &was)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	s.uncommitted = was.Uncommitted
	root, err := os.OpenRoot(s.Root())
	if err != nil {
		return false, err
	}
	defer func() { _ = root.Close() }()
	for _, step := range slices.Backward(was.Steps) {
		// What cannot be found lies below a file or a link, which gives way itself.
		if present, err := root.Lstat(step.Path); err == nil && !(present.IsDir() && step.To.isFolder()) {
			if err := root.RemoveAll(step.Path); err != nil {
				return false, err
			}
		}
	}
	for _, step := range was.Steps {
		if err := s.write(root, saved, step); err != nil {
			return false, err
		}
	}
	return true, cmp.Or(s.w.use(s), s.hideUncommitted(), s.followUser())
}

func (s *stage) write(root *os.Root, saved *store, step step) (err error) {
	if step.To.isFolder() {
		return root.MkdirAll(step.Path, step.To.Mode.Perm()|0o700)
	} else if !step.To.Exists {
		return nil
	}
	file := saved.file(step.To)
	file.Modified = step.To.Modified
	if !strings.HasPrefix(step.Path, ".git/objects/") {
		file, err = s.ForCopy(step.Path, file)
	}
	if err := cmp.Or(err, root.MkdirAll(filepath.Dir(step.Path), 0o777)); err != nil {
		return err
	}
	return file.Create(filepath.Join(s.Root(), step.Path))
}
