package workspace

// removalRules decides whether the removal of an ignored file lands. By default it does not:
// git has no copy of such a file, and agents run git clean and rm -rf to get a fresh build.
type removalRules struct {
	// asked holds the removed paths that the task names, and folders the removed folders that git does not ignore.
	asked, folders pathSet
	// installedIn holds the folders of packages that were written to.
	installedIn map[string]bool
	// moved holds the removed ignored files whose content is in a new file, and hasMoved that content's hash.
	moved, hasMoved map[string]bool
}

func removalRulesFor(changed []*candidate, named pathSet) *removalRules {
	r := &removalRules{asked: pathSet{}, folders: pathSet{}, installedIn: map[string]bool{}, moved: map[string]bool{}, hasMoved: map[string]bool{}}
	newHashes, newSizes := map[string]bool{}, map[int64]bool{}
	var removed []*candidate
	for _, found := range changed {
		isRemoved := found.From.Exists && (!found.To.Exists || found.From.isFolder() && !found.To.isFolder())
		switch {
		case isRemoved && named[found.Path]:
			r.asked[found.Path] = true
		case isRemoved && found.From.isFolder() && !found.isIgnored:
			r.folders[found.Path] = true
		case found.To.isFile() && found.use.packages != "":
			r.installedIn[found.use.packages] = true
		case found.To.isFile() && !found.From.Exists && found.To.Size > 0:
			newHashes[found.To.Hash], newSizes[found.To.Size] = true, true
		}
		if isRemoved && found.isIgnored && found.From.isFile() {
			removed = append(removed, found)
		}
	}
	for _, found := range removed {
		if found.use == (folderUse{}) && newSizes[found.before.Size] {
			hash, _ := hashOf(found.before)
			r.moved[found.Path], r.hasMoved[hash] = newHashes[hash], newHashes[hash]
		}
	}
	// If more has gone than was asked for, it was a sweep, and a file that the text happens to name went with the rest.
	for _, found := range removed {
		if !r.allow(found) {
			clear(r.asked)
		}
	}
	return r
}

func (r *removalRules) isMovedFromIgnored(found *candidate) bool {
	return !found.From.Exists && r.hasMoved[found.To.Hash]
}

func (r *removalRules) allow(found *candidate) bool {
	switch {
	case r.asked.covers(found.Path):
		return true
	case found.use != folderUse{}:
		return r.installedIn[found.use.packages] || r.folders.covers(found.Path)
	case found.From.isFolder():
		return r.folders.covers(found.Path)
	}
	return r.moved[found.Path]
}
