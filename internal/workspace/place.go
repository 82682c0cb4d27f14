package workspace

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/detoks/detoks/internal/copies"
	"github.com/detoks/detoks/internal/disk"
)

// This file puts changes into a fresh copy: a draft for its reviewer, a task's own work so far, or a merge that is to be checked.

// copyTarget is a copy as it began.
type copyTarget struct {
	folderTarget
	copy *copies.Copy
}

func (t copyTarget) versions(paths []string) (side, error) {
	found := make(side, len(paths))
	for _, path := range paths {
		file, err := t.copy.Before(path)
		if err == nil {
			found[path], err = t.store.put(file)
		}
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// place merges changes into a copy, in turn, and returns what it has written. No conflict marker is ever
// written: where a change conflicts with the copy's files, those stand, and conflicts names them.
func (w *Workspace) place(in *copies.Copy, changes []*record) (written []step, conflicts []string, err error) {
	m := merger{w.repo, w.store}
	after, net := layered{copyTarget{w.home.target(w.store), in}, side{}}, netSteps{}
	for _, change := range changes {
		planned, clashing, err := m.merge(change.Steps, after)
		if err != nil {
			return nil, nil, err
		}
		planned, aside, blocking := settle(planned, clashing)
		conflicts = append(conflicts, pathsOf(slices.Concat(blocking, aside))...)
		partly, err := m.mergeAroundConflicts(change.Steps, blocking)
		if err != nil {
			return nil, nil, err
		}
		after.take(slices.Concat(planned, partly))
		net.add(slices.Concat(planned, partly))
	}
	written = net.steps()
	return written, conflicts, w.write(in, written)
}

// mergeAroundConflicts returns steps for those lines of the conflicting files that do merge.
func (m merger) mergeAroundConflicts(change, conflicts []step) (steps []step, err error) {
	for _, conflict := range conflicts {
		at, isInChange := slices.BinarySearchFunc(change, conflict, byPath)
		if !isInChange || !conflict.From.isRegular() || !conflict.To.isRegular() || !change[at].From.isRegular() {
			continue
		}
		ours, base, theirs := m.store.file(conflict.From), m.store.file(change[at].From), m.store.file(conflict.To)
		content, unmergeable := m.repo.output("merge-file", "--stdout", "--ours", ours.Path, base.Path, theirs.Path)
		if unmergeable != nil {
			continue // it is binary
		}
		conflict.To, err = m.store.put(ours.With(content))
		if err != nil {
			return nil, err
		}
		steps = append(steps, conflict)
	}
	return steps, nil
}

func (w *Workspace) write(in *copies.Copy, steps []step) error {
	root, err := os.OpenRoot(in.Files())
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, step := range slices.Backward(steps) {
		if !step.To.isFolder() || !step.From.isFolder() {
			_ = root.Remove(step.Path) // a folder with other files in it stays
		}
	}
	times := landingTimes(steps)
	for i, step := range steps {
		var err error
		if step.To.isFolder() {
			err = cmp.Or(root.MkdirAll(step.Path, 0o700), root.Chmod(step.Path, step.To.Mode.Perm()))
		} else if step.To.Exists {
			file := w.store.file(step.To)
			file.Modified = times[i]
			err = writeFile(in, root, step.Path, file)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func writeFile(in *copies.Copy, root *os.Root, path string, file disk.File) error {
	file, err := in.ForCopy(path, file)
	if err != nil {
		return err
	}
	// This also refuses a link on the way that leads out of the copy.
	if err := root.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return file.Create(filepath.Join(in.Files(), path))
}
