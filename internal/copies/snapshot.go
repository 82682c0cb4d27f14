package copies

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/detoks/detoks/internal/disk"
)

// snapshot is the project's files at one moment, in a folder that does not change while a copy uses it.
// It is what an overlay is mounted on, what a clone is made from, and what a task's change is measured against.
type snapshot struct {
	dir     string
	listing listing
	// saved is the stamp of the listing's file, which changes when another process updates the snapshot.
	saved Stamp
	// verified is set once the files have been compared with the listing.
	verified bool
	// mode is that of its copies, once it has been chosen.
	mode Mode
}

// The first letter of a snapshot's name says whether it has the whole project.
const (
	wholeSnapshot   = "s"
	partialSnapshot = "p"
)

func (s *snapshot) files() string { return filepath.Join(s.dir, "files") }

func loadSnapshot(dir string) *snapshot {
	saved, _ := stampAt(dir, "listing")
	return &snapshot{dir: dir, listing: readListing(filepath.Join(dir, "listing")), saved: saved}
}

func (s *snapshot) shows(want inventory) bool {
	return slices.EqualFunc(s.listing, want, func(e entry, wanted scanned) bool { return e.Path == wanted.path && e.Source.matches(wanted.stamp) })
}

// known returns a snapshot as it is on the disk. The pool is locked.
func (p *Pool) known(name string) *snapshot {
	dir := filepath.Join(p.dir, name)
	saved, _ := stampAt(dir, "listing")
	if s := p.snapshots[name]; s == nil || s.saved != saved {
		p.snapshots[name] = loadSnapshot(dir)
	}
	return p.snapshots[name]
}

// snapshotOf returns a snapshot of the given kind that shows the project as it is now, and keeps it
// from changing until release. The pool is locked.
func (p *Pool) snapshotOf(kind string, omit func(string) bool) (s *snapshot, err error) {
	// While git repacks, a file that the survey found may be gone before it is copied.
	for tries := 1; ; tries++ {
		project, err := p.project.survey(omit)
		if err != nil {
			return nil, err
		}
		s, err = p.snapshotShowing(kind, project)
		if !errors.Is(err, errRepacked) || tries == 5 {
			return s, err
		}
	}
}

var errRepacked = errors.New("git keeps changing its files")

func (p *Pool) snapshotShowing(kind string, project *survey) (*snapshot, error) {
	names, held := p.names(kind), p.heldSnapshots()
	slices.SortFunc(names, p.newestFirst)
	isIdle := func(name string) bool { return !held[name] && !isLocked(filepath.Join(p.dir, name)) }
	if len(names) > 0 && !isIdle(names[0]) {
		if newest := p.known(names[0]); newest.shows(project.stamps) {
			return newest, nil
		}
	}
	name := p.unusedName(kind)
	if i := slices.IndexFunc(names, isIdle); i >= 0 {
		name = names[i]
	}
	if err := os.MkdirAll(filepath.Join(p.dir, name, "files"), 0o700); err != nil {
		return nil, err
	}
	updated, err := p.refresh(p.known(name), project)
	p.snapshots[name] = updated
	if err != nil {
		delete(p.snapshots, name)
	}
	return updated, err
}

func (p *Pool) newestFirst(a, b string) int {
	x, _ := stampAt(filepath.Join(p.dir, a), "listing")
	y, _ := stampAt(filepath.Join(p.dir, b), "listing")
	return time.Unix(0, y.Modified).Compare(time.Unix(0, x.Modified))
}

// refresh brings an idle snapshot up to date.
func (p *Pool) refresh(old *snapshot, project *survey) (*snapshot, error) {
	if old.verified && old.shows(project.stamps) {
		return old, nil
	}
	var actual inventory
	var err error
	if old.verified {
		actual = old.listing.written(func(e *entry) Stamp { return e.Own })
	} else {
		// A crash or a cache cleaner may have been at it since an earlier run.
		actual, err = scan(old.files(), "", nil)
	}
	if err != nil {
		return nil, err
	}
	u := planUpdate(old.files(), project.stamps, old.listing, actual)
	fresh := &snapshot{dir: old.dir, listing: u.result, saved: old.saved, verified: true}
	if u.isEmpty() {
		return fresh, nil
	}
	w := &snapshotWriter{dir: old.files(), project: project, donor: p.donor(old)}
	if err := p.checkRoom(u, w.source); err != nil {
		return nil, err
	}
	// If this process is killed half way, the others must not go on trusting what they have verified.
	_ = os.Chmod(filepath.Join(old.dir, "listing"), 0o600)
	awaitNextTick(u)
	if err := u.apply(project.stamps, w.write); err != nil {
		return nil, err
	}
	if err := fresh.listing.save(filepath.Join(old.dir, "listing")); err != nil {
		return nil, err
	}
	if w.repacked.Load() {
		return nil, errRepacked
	}
	fresh.saved, err = stampAt(old.dir, "listing")
	return fresh, err
}

// donor returns the newest other whole snapshot, whose files can be shared, or nil.
func (p *Pool) donor(besides *snapshot) *snapshot {
	names := slices.DeleteFunc(p.names(wholeSnapshot), func(name string) bool { return name == filepath.Base(besides.dir) })
	if len(names) == 0 {
		return nil
	}
	return p.known(slices.MinFunc(names, p.newestFirst))
}

// awaitNextTick waits until the file system's clock has moved on from the latest change. A write
// in the same tick leaves the same stamp, and would go unnoticed if it came after the file was copied.
func awaitNextTick(u *update) {
	var latest int64
	for _, e := range u.files {
		latest = max(latest, e.Source.Changed)
	}
	tick := 10 * time.Millisecond
	if latest%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	time.Sleep(min(tick, tick-time.Since(time.Unix(0, latest))))
}

// checkRoom refuses an update that would fill the disk. source gives "" for a file that takes no room.
func (p *Pool) checkRoom(u *update, source func(file string, e *entry) string) error {
	const spare, notable = 256 << 20, 1 << 30
	var needed, largest int64
	var sample string
	for _, e := range u.files {
		from := source(e.Path, e)
		if from == "" {
			continue
		}
		needed += e.Source.Size
		if e.Source.Size > largest {
			largest, sample = e.Source.Size, from
		}
	}
	if needed < spare || disk.CanClone(sample, u.dir) {
		return nil
	}
	if free := disk.Free(u.dir); needed+spare > free {
		return fmt.Errorf("a copy of the project needs %d MiB in %s, which has %d MiB free. Make room there, set XDG_CACHE_HOME to a larger disk, or use --in-place",
			needed>>20, p.dir, free>>20)
	}
	if needed > notable {
		p.notify(fmt.Sprintf("copying %d MiB to %s; later runs copy only what has changed, and detoks clean frees the space", needed>>20, p.dir))
	}
	return nil
}

type snapshotWriter struct {
	dir      string
	project  *survey
	donor    *snapshot
	repacked atomic.Bool
}

// donated returns the donor's entry for a file, if it has the same version.
func (w *snapshotWriter) donated(file string, e *entry) *entry {
	if w.donor == nil {
		return nil
	}
	if same := w.donor.listing.find(file); same != nil && same.Source == e.Source && same.Own.Mode.IsRegular() && same.Own != (Stamp{}) {
		return same
	}
	return nil
}

func (w *snapshotWriter) source(file string, e *entry) string {
	if w.donated(file, e) != nil {
		return ""
	}
	return w.project.sourceOf(file)
}

func (w *snapshotWriter) write(file string, e *entry) error {
	source, target := w.project.sourceOf(file), w.dir+"/"+file
	e.Shared = true
	if same := w.donated(file, e); same != nil {
		now, _ := stampAt(w.donor.files(), file)
		if same.isIntact(now) && os.Link(w.donor.files()+"/"+file, target) == nil {
			return nil
		}
	}
	var edit func([]byte) []byte
	if settings := w.project.gitSettings(file); settings != "" {
		edit = func(content []byte) []byte { return append(content, settings...) }
	}
	err := copyEntry(source, target, e.Source, edit)
	failure, ok := errors.AsType[*fs.PathError](err)
	switch {
	case !ok || failure.Path != source:
		return err
	case errors.Is(err, fs.ErrPermission):
		return errUnreadable
	case errors.Is(err, fs.ErrNotExist):
		w.repacked.CompareAndSwap(false, strings.HasPrefix(file, ".git/objects/"))
		return errVanished
	}
	return err
}

// largestText bounds the files that are searched for the project's path.
const largestText = 4 << 20

// copyEntry copies a link or a file, with its mode and time. edit sees the content of any file that may be text.
func copyEntry(source, target string, stamp Stamp, edit func(content []byte) []byte) error {
	if stamp.Mode&fs.ModeSymlink != 0 {
		link, err := os.Readlink(source)
		if err != nil {
			return err
		}
		return os.Symlink(link, target)
	}
	attributes := disk.Attributes{Mode: stamp.Mode, Modified: stamp.Modified}
	if edit == nil || stamp.Size > largestText || isGitObject(target) {
		return disk.Copy(source, target, attributes)
	}
	content, err := disk.Read(source, stamp.Size)
	if err != nil {
		return err
	}
	// A file of more than one block is worth sharing with its source, where the file system can.
	const block = 4096
	edited := edit(content)
	if bytes.Equal(edited, content) && len(content) > block && disk.Clone(source, target, attributes) == nil {
		return nil
	}
	return disk.Write(target, edited, attributes)
}

// digest adds up the stamps of all files but those that omit names.
func digest(all iter.Seq2[string, Stamp], omit func(file string) bool) (sum uint64) {
	hash := fnv.New64a()
	var buffer []byte
	for file, stamp := range all {
		if stamp.Mode.IsDir() || omit(file) {
			continue
		}
		buffer = append(buffer[:0], file...)
		for _, field := range []int64{int64(stamp.Mode), stamp.Size, stamp.Modified, stamp.Changed} {
			buffer = binary.LittleEndian.AppendUint64(buffer, uint64(field))
		}
		hash.Reset()
		_, _ = hash.Write(buffer)
		sum += hash.Sum64()
	}
	return sum
}

// Digest describes the project's files as they are now. It equals that of a copy if none has changed since the copy was made.
func (p *Pool) Digest(omit func(file string) bool) (uint64, error) {
	project, err := p.project.survey(omit)
	if err != nil {
		return 0, err
	}
	return digest(project.stamps.all, omit), nil
}

// Digests remembers the digest of the latest snapshot, which many copies may share. Its zero value is ready to use.
type Digests struct {
	mu   sync.Mutex
	base *snapshot
	sum  uint64
}

// Of describes the project's files as they were when a copy was made. Every call must omit the same files.
func (d *Digests) Of(c *Copy, omit func(file string) bool) uint64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.base != c.base {
		d.base, d.sum = c.base, digest(c.base.listing.sources, omit)
	}
	return d.sum
}
