package workspace

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/internal/disk"
	"github.com/detoks/detoks/lazy"
)

// version is one state of a file, a link or a folder. The zero version is one that is not there.
type version struct {
	Exists bool
	Mode   fs.FileMode
	// Hash names the content in the store. Size and Modified are as the file was found.
	Hash           string
	Size, Modified int64
}

func (v version) is(other version) bool {
	return v.Exists == other.Exists && v.Mode == other.Mode && v.Hash == other.Hash
}

func (v version) isFolder() bool { return v.Mode.IsDir() }

// isFile is true of links too.
func (v version) isFile() bool { return v.Exists && !v.isFolder() }

func (v version) isRegular() bool { return v.Exists && v.Mode.IsRegular() }

// step takes one path from one version to another.
type step struct {
	Path     string
	From, To version
	Kind     kind
}

func (s step) hasFile() bool { return s.From.isFile() || s.To.isFile() }

func byPath(a, b step) int { return strings.Compare(a.Path, b.Path) }

func reversed(steps []step) []step {
	back := make([]step, len(steps))
	for i, s := range steps {
		back[i] = step{s.Path, s.To, s.From, s.Kind}
	}
	return back
}

func only(steps []step, wanted func(step) bool) []step {
	return slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return !wanted(s) })
}

// netSteps joins steps that follow each other into one for each path.
type netSteps map[string]step

func (n netSteps) add(steps []step) {
	for _, s := range steps {
		if earlier, known := n[s.Path]; known {
			// What git ignored at any point stays out of git.
			s.From, s.Kind = earlier.From, max(s.Kind, earlier.Kind)
		}
		n[s.Path] = s
	}
}

func (n netSteps) steps() (steps []step) {
	for _, file := range keysOf(n) {
		if s := n[file]; !s.From.is(s.To) {
			steps = append(steps, s)
		}
	}
	return steps
}

func pathsOf(steps []step) []string {
	paths := make([]string, len(steps))
	for i, s := range steps {
		paths[i] = s.Path
	}
	return paths
}

// record is an attempt's work, or a landing, byte for byte and mode for mode.
type record struct {
	// Steps are in the order of their paths.
	Steps []step
	// MadeOn is what the user had checked out when the work began.
	MadeOn string
	// Seen counts the run's landings by then, and Digest describes the files as they were.
	Seen   int
	Digest uint64
	// Task and Aside are set on a landing. Aside holds the ignored files that could not be merged.
	Task  string
	Aside []step
	// Branch is set on a landing of an item that has its own.
	Branch string
	// Undoes is set on the undo of a task, and names the changes that it took back.
	Undoes []string
}

// store holds one run's changes. It is no git repository, so that nothing converts, filters, prunes or pushes them:
//
//	files/HASH                 the content of every version
//	work/ATTEMPT-TASK          the record of what an attempt did
//	carried/ATTEMPT-TASK       a mark on work that a later attempt went on from
//	landed/ORDER-ATTEMPT-TASK  the record of what its landing did
//	kept/NAME/                 files that did not land and are not in git, under their own names
type store struct{ dir string }

func storeOf(stateDir, runID string) *store { return &store{filepath.Join(stateDir, "changes", runID)} }

func (s *store) path(parts ...string) string { return filepath.Join(s.dir, filepath.Join(parts...)) }

func (s *store) create() error { return os.MkdirAll(s.path("files"), 0o700) }

var unsafeInName = lazy.Regexp(`[^A-Za-z0-9_-]+`)

// workName is fit for a file and for a ref.
func workName(attempt int, task string) string {
	name := unsafeInName.ReplaceAllString(task, "_")
	return fmt.Sprintf("%d-%s", attempt, name[:min(len(name), 60)])
}

func hashOf(file disk.File) (string, error) {
	content, err := file.Open()
	if err != nil {
		return "", err
	}
	defer func() { _ = content.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, content)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// describe returns a file's version without storing it.
func describe(file disk.File) (v version, err error) {
	v = version{Exists: file.Exists, Mode: file.Mode, Size: file.Size, Modified: file.Modified}
	if v.isFile() {
		v.Hash, err = hashOf(file)
	}
	return v, err
}

// put stores a file's content, and returns its version.
func (s *store) put(file disk.File) (version, error) {
	v, err := describe(file)
	if err != nil {
		return v, err
	}
	return s.putAs(file, v)
}

// putAs is put for a file that has been described.
func (s *store) putAs(file disk.File, v version) (version, error) {
	if !v.isFile() {
		return v, nil
	}
	if stored, err := os.Stat(s.path("files", v.Hash)); err == nil && stored.Size() == v.Size {
		return v, nil
	}
	temporary := s.path("files", "new-"+rand.Text())
	file.Attributes = disk.Attributes{Mode: 0o600}
	if err := file.Create(temporary); err != nil {
		return v, err
	}
	// The file may have been saved since it was described, so the name comes from what was really copied.
	var err error
	v.Hash, err = hashOf(disk.File{Path: temporary})
	if err != nil {
		return v, err
	}
	return v, os.Rename(temporary, s.path("files", v.Hash))
}

// file returns a version that is in the store.
func (s *store) file(v version) disk.File {
	file := disk.File{Exists: v.Exists, Attributes: disk.Attributes{Mode: v.Mode}, Size: v.Size}
	if v.isFile() {
		file.Path = s.path("files", v.Hash)
	}
	return file
}

// sync waits until the content of the steps is on the disk. Packages can be installed again, and are too many.
func (s *store) sync(steps []step) error {
	files := []string{s.path("files"), s.dir, filepath.Dir(s.dir)}
	for _, step := range steps {
		for _, v := range []version{step.From, step.To} {
			if v.isFile() && step.Kind != installed {
				files = append(files, s.path("files", v.Hash))
			}
		}
	}
	return disk.Each(files, disk.Sync)
}

// save writes a record once all that it names is on the disk.
func (s *store) save(folder, name string, r *record) error {
	if err := cmp.Or(os.MkdirAll(s.path(folder), 0o700), s.sync(slices.Concat(r.Steps, r.Aside))); err != nil {
		return err
	}
	return disk.Replace(s.path(folder, name), encode(r))
}

func (s *store) load(folder, name string) (*record, error) {
	var r record
	return &r, decodeFile(s.path(folder, name), &r)
}

func (s *store) names(folder string) (names []string) {
	entries, _ := os.ReadDir(s.path(folder))
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".new") {
			names = append(names, entry.Name())
		}
	}
	return names
}

// encode uses gob, since JSON would change a file name that is not UTF-8.
func encode(value any) []byte {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(value); err != nil {
		panic(err) // only a type that gob cannot hold fails
	}
	return data.Bytes()
}

func decode(data []byte, into any) error { return gob.NewDecoder(bytes.NewReader(data)).Decode(into) }

func decodeFile(path string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := decode(data, into); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

// keep writes the new side of each step under its own name, and returns the folder.
func (s *store) keep(name string, steps []step) (dir string, err error) {
	dir = s.path("kept", name)
	return dir, s.export(dir, steps)
}

func (s *store) export(dir string, steps []step) error {
	return disk.Each(steps, func(step step) error {
		if !step.To.isFile() {
			return nil
		}
		target := filepath.Join(dir, step.Path)
		return cmp.Or(os.MkdirAll(filepath.Dir(target), 0o700), os.RemoveAll(target), s.file(step.To).Create(target))
	})
}

// landing is one change as it landed.
type landing struct {
	// work is the name of the change.
	work, task   string
	steps, aside []step
	// branch is as in the record, and is filled in only from there.
	branch string
	// undid is what the undo of a task did. It has no steps, and neither have the landings that it took back.
	undid []step
}

// taskOf is as much of a task's id as the name of its work has.
func taskOf(work string) string {
	_, task, _ := strings.Cut(work, "-")
	return task
}

func landingName(order int, work string) string { return fmt.Sprintf("%06d-%s", order, work) }

func workOf(landingName string) string {
	_, work, _ := strings.Cut(landingName, "-")
	return work
}

// landings returns the run's landings, oldest first.
func (s *store) landings() (all []landing, err error) {
	for _, name := range s.names("landed") {
		r, err := s.load("landed", name)
		if err != nil {
			return nil, err
		}
		if r.Undoes != nil {
			all = cancel(all, workOf(name), r)
			continue
		}
		all = append(all, landing{work: workOf(name), task: cmp.Or(r.Task, taskOf(workOf(name))), steps: r.Steps, aside: r.Aside, branch: r.Branch})
	}
	return all, nil
}
