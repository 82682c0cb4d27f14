package workspace

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/taskgraph"
)

// This file gives each item of a fan-out its own branch on the remote.

// branches returns the tips of the remote's branches, by their names.
func (r *Remote) branches() (map[string]string, error) {
	listed, err := r.local.run("ls-remote", "--heads", "--", r.URL)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the remote %s: %w", r.URL, err)
	}
	tips := map[string]string{}
	for pair := range slices.Chunk(strings.Fields(listed), 2) {
		tips[strings.TrimPrefix(pair[len(pair)-1], "refs/heads/")] = pair[0]
	}
	return tips, nil
}

// BaseOfItems returns the commit from which new branches of that pattern start, and those of the user's
// own branches that an item may have, and whose commits the remote lacks.
func (r *Repository) BaseOfItems(remote *Remote, pattern string) (base string, unpushed []string, err error) {
	if err := r.checkBranchName(pattern); err != nil {
		return "", nil, err
	}
	theirs, err := remote.branches()
	if err != nil {
		return "", nil, err
	}
	for folder := range parents(pattern) {
		if theirs[folder] != "" {
			return "", nil, fmt.Errorf("the remote's branch %s is in the way of branches named %s", folder, pattern)
		}
	}
	ours, err := r.tips("refs/heads/")
	if err != nil {
		return "", nil, err
	}
	fits := lazy.Regexp("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), regexp.QuoteMeta(taskgraph.ItemMark), "[^/]+") + "$")
	for _, ref := range keysOf(ours) {
		name := strings.TrimPrefix(ref, "refs/heads/")
		if !fits.MatchString(name) {
			continue
		}
		// That fails too if the remote lacks the branch, or is at a commit which is not here.
		if isPushed, _ := r.isAncestor(ours[ref], theirs[name]); !isPushed {
			unpushed = append(unpushed, name)
		}
	}
	base, err = r.head()
	return base, unpushed, err
}

// NameItems returns what stands for the item of each node in its branch's name. Those that have a word keep it.
func (r *Remote) NameItems(plan *taskgraph.Plan, pattern string, named map[int]string) (map[int]string, error) {
	theirs, err := r.branches()
	if err != nil {
		return nil, err
	}
	namer := itemNamer{pattern: pattern, words: map[string]string{}, branches: keysOf(theirs)}
	for i, word := range named {
		namer.words[keyOf(&plan.Nodes[i].Task)] = word
	}
	namer.nameItemsOf(plan)
	words := map[int]string{}
	for i := range plan.Nodes {
		if task := &plan.Nodes[i].Task; task.IsItem() {
			words[i] = namer.words[keyOf(task)]
		}
	}
	return words, nil
}

// PublishItems is Publish for each item's head, by its word, and returns the tips. For an item
// that has no head, it only learns of a branch that exists. One branch that cannot be written holds up no other.
func (r *Remote) PublishItems(pattern string, heads map[string]string) (map[string]string, error) {
	theirs, err := r.branches()
	if err != nil {
		return nil, err
	}
	var fresh, found []string
	var failures []error
	tips := maps.Clone(heads)
	for _, word := range keysOf(heads) {
		branch := BranchFor(pattern, word)
		switch head := heads[word]; {
		case head == theirs[branch]:
		case head == "":
			tips[word], found = theirs[branch], append(found, branch)
		case theirs[branch] == "":
			failures, fresh = append(failures, r.Fetch(Code, head)), append(fresh, head+":refs/heads/"+branch)
		default:
			tips[word], err = r.Publish(head, branch)
			if err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", branch, err))
			}
		}
	}
	const mostArguments = 200
	for refspecs := range slices.Chunk(fresh, mostArguments) {
		_, err := r.local.run(append([]string{"push", "--quiet", "--no-follow-tags", "--", r.URL}, refspecs...)...)
		failures = append(failures, err)
	}
	return tips, errors.Join(append(failures, r.adopt(found, theirs))...)
}

// adopt makes the tips of some branches part of the run's code, which is all that workers fetch.
func (r *Remote) adopt(branches []string, tips map[string]string) error {
	if len(branches) == 0 {
		return nil
	}
	if err := r.fetchBranches(branches...); err != nil {
		return err
	}
	for _, branch := range branches {
		if err := r.chain(map[RefKind]string{Code: tips[branch]}); err != nil {
			return err
		}
	}
	return r.Push(nil)
}
