package copies

import (
	"cmp"
	"iter"
	"slices"
)

// comparePaths puts a folder's contents right after it. Inventories and listings are
// kept in this order, so that two of them are compared in one pass, with no table of paths.
func comparePaths(a, b string) int {
	if a == b {
		return 0
	}
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		default:
			return cmp.Compare(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b))
}

// scanned is a path, from the top of a folder, as a scan found it.
type scanned struct {
	path  string
	stamp Stamp
}

// inventory is all that a scan found, in the order of comparePaths.
type inventory []scanned

func (in inventory) all(yield func(string, Stamp) bool) {
	for i := range in {
		if !yield(in[i].path, in[i].stamp) {
			return
		}
	}
}

// stampOf returns the zero Stamp for a path that is not there.
func (in inventory) stampOf(file string) Stamp {
	i, isThere := slices.BinarySearchFunc(in, file, func(s scanned, file string) int { return comparePaths(s.path, file) })
	if !isThere {
		return Stamp{}
	}
	return in[i].stamp
}

// with returns the inventory with more paths, which replace those that it has.
func (in inventory) with(more stamps) inventory {
	if len(more) == 0 {
		return in
	}
	in = slices.DeleteFunc(in, func(s scanned) bool {
		_, isReplaced := more[s.path]
		return isReplaced
	})
	for file, stamp := range more {
		in = append(in, scanned{file, stamp})
	}
	slices.SortFunc(in, func(a, b scanned) int { return comparePaths(a.path, b.path) })
	return in
}

// upTo splits off what comes before a path, and takes the path's own stamp, which is zero if it is not there.
func (in inventory) upTo(file string) (before inventory, stamp Stamp, after inventory) {
	for i := range in {
		switch comparePaths(in[i].path, file) {
		case 0:
			return in[:i], in[i].stamp, in[i+1:]
		case 1:
			return in[:i], Stamp{}, in[i:]
		}
	}
	return in, Stamp{}, nil
}

// entry is one file or folder of a snapshot or a clone.
type entry struct {
	Path string
	// Source is how the project had it, and Own how it was written here. Own is zero if it could not be read.
	Source, Own Stamp
	// Shared is set when other folders may have hard links to it, which change its Changed time.
	Shared bool
	// In a clone, Moved is set if references to the project were changed in it, and Libraries
	// holds the project's folders in which it looks for shared libraries, as in PATH.
	Moved     bool
	Libraries string
}

func (e *entry) isWritten() bool { return e.Own != Stamp{} }

func (e *entry) isIntact(now Stamp) bool {
	if e.Shared {
		now.Changed = e.Own.Changed
	}
	return e.Own.matches(now)
}

// listing is what a snapshot or a clone holds, in the order of comparePaths.
type listing []entry

// find returns nil for a path that is not there.
func (l listing) find(file string) *entry {
	i, isThere := slices.BinarySearchFunc(l, file, func(e entry, file string) int { return comparePaths(e.Path, file) })
	if !isThere {
		return nil
	}
	return &l[i]
}

// from is find for paths that are asked for in order. It also returns what comes after the path.
func (l listing) from(file string) (*entry, listing) {
	for i := range l {
		switch comparePaths(l[i].Path, file) {
		case 0:
			return &l[i], l[i+1:]
		case 1:
			return nil, l[i:]
		}
	}
	return nil, nil
}

// sources gives each path as the project had it.
func (l listing) sources(yield func(string, Stamp) bool) {
	for i := range l {
		if !yield(l[i].Path, l[i].Source) {
			return
		}
	}
}

// written returns one stamp of each entry that is in the folder.
func (l listing) written(stamp func(*entry) Stamp) inventory {
	all := make(inventory, 0, len(l))
	for i := range l {
		if e := &l[i]; e.isWritten() {
			all = append(all, scanned{e.Path, stamp(e)})
		}
	}
	return all
}

// differing returns what is new or not the same as in the listing, and the zero Stamp for what is gone.
func (l listing) differing(actual inventory, isSame func(*entry, Stamp) bool) stamps {
	found := stamps{}
	for i := range l {
		e := &l[i]
		added, now, rest := actual.upTo(e.Path)
		actual = rest
		found.add(added)
		isThere := now != Stamp{}
		if isThere && !isSame(e, now) || !isThere && e.isWritten() {
			found[e.Path] = now
		}
	}
	found.add(actual)
	return found
}

// stamps holds a few paths, in no order.
type stamps map[string]Stamp

func (s stamps) add(found inventory) {
	for _, f := range found {
		s[f.path] = f.stamp
	}
}

func pathsIn(all iter.Seq2[string, Stamp]) iter.Seq[string] {
	return func(yield func(string) bool) {
		all(func(file string, _ Stamp) bool { return yield(file) })
	}
}
