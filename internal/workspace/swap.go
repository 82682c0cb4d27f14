package workspace

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/detoks/detoks/internal/disk"
)

// move is a step with a slot, a path on the same file system as its file. The new file waits in the slot,
// and the old one ends up there or beside it. So the slot shows, after a kill, whether the move was made,
// and no file is ever overwritten: what was displaced is looked at before it is let go.
type move struct {
	Step step
	// Slot is the slot's bare name in the tree's own folder, or else its path from the tree's top, which may be moved.
	Slot string
	slot string
	// Inode is that of the new file.
	Inode uint64
}

func (m *move) aside() string { return m.slot + ".old" }

func (m *move) isPlaced() bool { return disk.Inode(m.slot) != m.Inode }

// displaced returns where the old file is now, or "" if it has not been moved.
func (m *move) displaced() string {
	switch {
	case m.Step.To.isFile() && !m.isPlaced():
		return ""
	case disk.Exists(m.aside()):
		return m.aside()
	case disk.Exists(m.slot):
		return m.slot
	}
	return ""
}

// swap moves the files of one pending change.
type swap struct {
	*tree
	*pending
	store *store
	// slots holds every slot that has been used.
	slots []string
}

func (s *swap) slotFolder() string { return filepath.Join(s.dir, "slots") }

// prepare does, aside, everything that can fail for lack of space. It then puts the moves on record.
func (s *swap) prepare(steps []step, back bool) error {
	if err := os.MkdirAll(s.slotFolder(), 0o700); err != nil {
		return err
	}
	moves, numbers := make([]move, len(steps)), make([]int, len(steps))
	slotIn, round, times := s.slotFolders(), rand.Text()[:8], landingTimes(steps)
	for i, step := range steps {
		name := fmt.Sprintf("%s.detoks-%s-%d", slotIn(path.Dir(step.Path)), round, i)
		moves[i], numbers[i] = move{Step: step, Slot: name, slot: s.slotPath(name)}, i
		s.slots = append(s.slots, moves[i].slot)
	}
	if err := disk.Each(numbers, func(i int) error { return s.fillSlot(&moves[i], times[i]) }); err != nil {
		return err
	}
	if err := cmp.Or(disk.Sync(s.slotFolder()), s.store.sync(steps)); err != nil {
		return err
	}
	next := *s.pending
	next.Moves, next.Back = moves, back
	if err := disk.Replace(pendingFile(s.dir), encode(&next)); err != nil {
		return err
	}
	*s.pending = next
	return nil
}

func (s *swap) slotPath(slot string) string {
	if strings.Contains(slot, "/") {
		return filepath.Join(s.root, slot)
	}
	return filepath.Join(s.slotFolder(), slot)
}

// slotFolders returns a function that gives the start of the Slot for the files in a folder of the tree.
// Slots are out of the user's sight, unless part of the project is on another mount.
func (s *swap) slotFolders() func(dir string) string {
	own, known := disk.Mount(s.slotFolder()), map[string]string{}
	return func(dir string) string {
		if start, found := known[dir]; found {
			return start
		}
		mount, top := disk.Mount(s.root), "."
		for _, parent := range slices.Backward(slices.Collect(parents(dir + "/"))) {
			if info, err := os.Lstat(filepath.Join(s.root, parent)); err != nil || !info.IsDir() {
				break
			}
			if inner := disk.Mount(filepath.Join(s.root, parent)); inner != mount {
				mount, top = inner, parent
			}
		}
		known[dir] = ""
		if mount != own {
			known[dir] = top + "/"
		}
		return known[dir]
	}
}

// landingTimes gives source the present time, so that a build takes it for newer than anything built before.
// Its files keep their order, so that what was out of date in the copy still is. Other files keep their time.
func landingTimes(steps []step) []int64 {
	// A file that was merged just now has no time, and is the newest.
	age := func(s step) int64 { return cmp.Or(s.To.Modified, math.MaxInt64) }
	var order []int64
	for _, s := range only(steps, isSource) {
		order = append(order, age(s))
	}
	order = slices.Compact(slices.Sorted(slices.Values(order)))
	times, now := make([]int64, len(steps)), time.Now().UnixNano()
	for i, s := range steps {
		times[i] = s.To.Modified
		if rank, _ := slices.BinarySearch(order, age(s)); isSource(s) {
			times[i] = now - int64(len(order)-rank)*int64(time.Microsecond)
		}
	}
	return times
}

func (s *swap) fillSlot(m *move, modified int64) error {
	if !m.Step.To.isFile() {
		return nil
	}
	file, target := s.store.file(m.Step.To), filepath.Join(s.root, m.Step.Path)
	file.Modified = modified
	if err := file.Create(m.slot); err != nil {
		return err
	}
	if m.Step.From.isFile() {
		disk.InheritOwner(m.slot, target)
		disk.InheritAttributes(m.slot, target, m.Step.To.Mode)
	} else if info, err := os.Stat(filepath.Dir(target)); err == nil && info.Mode()&fs.ModeSetgid != 0 {
		disk.InheritOwner(m.slot, filepath.Dir(target))
	}
	m.Inode = disk.Inode(m.slot)
	if m.Step.Kind == installed || !m.Step.To.isRegular() || m.Step.To.Mode&0o400 == 0 {
		return nil
	}
	return disk.Sync(m.slot)
}

// move makes the moves that have not been made. It fails with errKeepsChanging if a file is not as expected.
func (s *swap) move() error {
	for _, action := range s.actions() {
		// When a change is taken back, as much of it as possible is.
		if err := action(); err != nil && !(s.Back && errors.Is(err, errKeepsChanging)) {
			return err
		}
	}
	return nil
}

// inFolderOf opens up a read-only folder for a moment, since a file in one can be written, but not replaced.
func (s *swap) inFolderOf(m *move, action func(*move) error) func() error {
	return func() error {
		err, dir := action(m), filepath.Dir(filepath.Join(s.root, m.Step.Path))
		if !errors.Is(err, fs.ErrPermission) {
			return err
		}
		info, unknown := os.Stat(dir)
		if unknown != nil || os.Chmod(dir, info.Mode()|0o200) != nil {
			return err
		}
		return errors.Join(action(m), os.Chmod(dir, info.Mode()))
	}
}

// actions orders the work so that a renamed file is never in neither place:
// what is in the way goes first, then everything new comes, and then the rest goes.
func (s *swap) actions() (actions []func() error) {
	var paths, replacing []string
	for _, m := range s.Moves {
		paths = append(paths, m.Step.Path)
		if m.Step.To.Exists && m.Step.From.Exists && m.Step.To.isFolder() != m.Step.From.isFolder() {
			replacing = append(replacing, m.Step.Path)
		}
	}
	inTheWay, hasTwin := pathSetOf(replacing), caseTwins(paths)
	var late []func() error
	for i := range slices.Backward(s.Moves) {
		m := &s.Moves[i]
		remove := s.inFolderOf(m, s.remove)
		switch {
		case !m.Step.From.Exists || m.Step.To.Exists && !inTheWay[m.Step.Path]:
		case inTheWay.covers(m.Step.Path) || hasTwin[strings.ToLower(m.Step.Path)]:
			actions = append(actions, remove)
		default:
			late = append(late, remove)
		}
	}
	for i := range s.Moves {
		if m := &s.Moves[i]; m.Step.To.Exists {
			actions = append(actions, s.inFolderOf(m, s.place))
		}
	}
	return append(actions, late...)
}

// looksAsPlanned is a quick look before a move. inspect has the last word.
func looksAsPlanned(target string, was version) bool {
	now, err := disk.Lstat(target)
	return err == nil && now.Exists && now.Mode == was.Mode && now.Size == was.Size && now.Modified == was.Modified
}

func (s *swap) remove(m *move) error {
	target := filepath.Join(s.root, m.Step.Path)
	if m.Step.From.isFolder() {
		// It stays if something else is in it, or if the user's shell is.
		here, _ := os.Stat(".")
		if info, err := os.Lstat(target); err == nil && (m.Step.To.Exists || !os.SameFile(info, here)) {
			_ = unix.Rmdir(target)
		}
		return nil
	}
	if disk.Exists(m.aside()) || !disk.Exists(target) {
		return nil
	}
	if !looksAsPlanned(target, m.Step.From) {
		return errKeepsChanging
	}
	return os.Rename(target, m.aside())
}

func (s *swap) place(m *move) error {
	target := filepath.Join(s.root, m.Step.Path)
	if m.Step.To.isFolder() {
		// Mkdir goes first, since a file system may still list the folder under the spelling that was just removed.
		_ = os.Mkdir(target, 0o777)
		if err := os.MkdirAll(target, 0o777); err != nil {
			return err
		}
		info, err := os.Lstat(target)
		if err != nil || info.Mode().Perm() == m.Step.To.Mode.Perm() {
			return err
		}
		return os.Chmod(target, m.Step.To.Mode.Perm()|info.Mode()&fs.ModeSetgid)
	}
	switch {
	case m.isPlaced():
		return nil
	case m.Step.From.isFile() && disk.Exists(m.aside()) && !disk.Exists(target):
		return disk.RenameNew(m.slot, target)
	case m.Step.From.isFile() && !looksAsPlanned(target, m.Step.From):
		return errKeepsChanging
	case m.Step.From.isFile():
		return disk.Displace(m.slot, target, m.aside())
	}
	err := disk.RenameNew(m.slot, target)
	if errors.Is(err, fs.ErrNotExist) {
		err = cmp.Or(os.MkdirAll(filepath.Dir(target), 0o777), disk.RenameNew(m.slot, target))
	}
	if errors.Is(err, fs.ErrExist) {
		return errKeepsChanging
	}
	return err
}

// inspect returns the steps as they really went. It reads the displaced files,
// since the user may have saved one at the very moment of its move.
func (s *swap) inspect() (done []step, isAsPlanned bool, err error) {
	found, numbers := make([]step, len(s.Moves)), make([]int, len(s.Moves))
	for i := range numbers {
		numbers[i] = i
	}
	patience := time.Now().Add(time.Second)
	err = disk.Each(numbers, func(i int) (err error) {
		found[i], err = s.inspectMove(&s.Moves[i], patience)
		return err
	})
	isAsPlanned = true
	for i, step := range found {
		if step.Path != "" {
			done, isAsPlanned = append(done, step), isAsPlanned && step.From.is(s.Moves[i].Step.From)
		}
	}
	return done, isAsPlanned, err
}

// inspectMove returns the zero step for a move that was not made.
func (s *swap) inspectMove(m *move, patience time.Time) (actual step, err error) {
	actual, old := m.Step, m.displaced()
	isMade := !actual.From.isFile() || old != ""
	if actual.To.isFile() {
		isMade = m.isPlaced()
	}
	switch {
	case !isMade && actual.From.isFolder():
		actual.To = version{} // the folder may be gone
		return actual, nil
	case !isMade:
		return step{}, nil
	case old == "":
		return actual, nil
	}
	// A program that opened the file before its move may be about to write.
	isOpen := actual.Kind != installed && disk.IsBeingWritten(old)
	for ; isOpen && time.Now().Before(patience); isOpen = disk.IsBeingWritten(old) {
		time.Sleep(5 * time.Millisecond)
	}
	file, err := disk.Lstat(old)
	if err == nil {
		actual.From, err = s.store.put(file)
	}
	if err != nil || !isOpen {
		return actual, err
	}
	kept := s.store.path("kept", "open-"+strings.TrimPrefix(filepath.Base(m.slot), ".detoks-"), actual.Path)
	if os.MkdirAll(filepath.Dir(kept), 0o700) == nil && os.Link(old, kept) == nil {
		s.repo.notify(fmt.Sprintf("a program has %s open; what it writes from now on goes to %s", actual.Path, kept))
	}
	return actual, nil
}

func (s *swap) clearSlots() error {
	for _, slot := range s.slots {
		if filepath.Dir(slot) != s.slotFolder() {
			_, _ = os.Remove(slot), os.Remove(slot+".old")
		}
	}
	return os.RemoveAll(s.slotFolder())
}
