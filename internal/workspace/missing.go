package workspace

import (
	"bytes"

	"github.com/detoks/detoks/internal/disk"
)

// Missing returns, by the name of each change that has landed, its files that no longer have it.
// A file in which the user has built on the change still has it.
func (h *History) Missing() (map[string][]string, error) {
	landings, err := h.store.landings()
	if err != nil {
		return nil, err
	}
	type edit struct {
		work string
		step
	}
	edits := map[string][]edit{}
	for _, l := range landings {
		for _, s := range only(l.steps, func(s step) bool { return isSource(s) && s.hasFile() }) {
			edits[s.Path] = append(edits[s.Path], edit{l.work, s})
		}
	}
	into := h.repo.workingTree().target(h.store)
	current, err := into.versions(keysOf(edits))
	if err != nil {
		return nil, err
	}
	// firstMissing holds, by path, the first of its edits that is gone.
	firstMissing := map[string]int{}
	var unclear []step
	for file, all := range edits {
		now, last := current[file], all[len(all)-1]
		if now.is(last.To) {
			continue
		}
		for n, e := range all {
			if e.From.Hash != e.To.Hash && h.store.isSameText(now, e.From) && !h.store.isSameText(now, last.To) {
				firstMissing[file] = n
			}
		}
		if _, isGone := firstMissing[file]; !isGone {
			unclear = append(unclear, step{file, all[0].From, last.To, source})
		}
	}
	// If the whole of it can be made again without a conflict, and that changes the file, then some of it is gone.
	again, _, err := into.merge(unclear, current)
	for _, s := range again {
		if s.From.Hash != s.To.Hash {
			firstMissing[s.Path] = 0
		}
	}
	missing := map[string][]string{}
	for _, file := range keysOf(firstMissing) {
		for _, e := range edits[file][firstMissing[file]:] {
			if !disk.Exists(h.store.path("accepted", e.work)) {
				missing[e.work] = append(missing[e.work], file)
			}
		}
	}
	return missing, err
}

// isSameText passes over line ends, which git stash and git checkout may convert.
func (s *store) isSameText(a, b version) bool {
	if a.Hash == b.Hash || !a.isRegular() || !b.isRegular() || max(a.Size, b.Size) > largestMerged {
		return a.Hash == b.Hash
	}
	x, errX := s.file(a).Bytes()
	y, errY := s.file(b).Bytes()
	return errX == nil && errY == nil && bytes.Equal(withoutCRs(x), withoutCRs(y))
}

// Accept notes that the user goes on without all of a change, so that Missing no longer names it.
func (h *History) Accept(change string) error {
	return disk.Replace(h.store.path("accepted", change), nil)
}
