package workspace

import (
	"cmp"
	"strings"

	"github.com/detoks/detoks/lazy"
)

var (
	// A squashed commit has the trailers of several, anywhere in its message.
	trailers = lazy.Regexp(`(?m)^ *` + runTrailer + `: (.+)\n *` + taskTrailer + `: (.+)$`)
	reverts  = lazy.Regexp(`(?m)^` + revertOpening + `([0-9a-f]{7})`)
)

const revertOpening = "This reverts commit "

// TaskCommits counts, by run and then by task, the commits that a run on the branch would start with.
// A new branch starts from the branch from, or else from HEAD. A commit that git revert has taken back does not count.
func (r *Repository) TaskCommits(branch, from string) (map[string]map[string]int, error) {
	found, err := r.findBranch(branch)
	if err == nil && found.tip == "" {
		found, err = r.findBranch(from)
	}
	head, noHead := r.head()
	start := cmp.Or(found.tip, head)
	if err := cmp.Or(err, noHead); err != nil || start == "" {
		return nil, err
	}
	commits, err := r.list("log", "-z", "--topo-order", "--no-show-signature", "--format=%H %B", "--fixed-strings", "--grep="+runTrailer, "--grep="+revertOpening, start, "--")
	counts, isReverted := map[string]map[string]int{}, map[string]bool{}
	for _, commit := range commits {
		hash, message, _ := strings.Cut(commit, " ")
		if isReverted[hash[:7]] {
			continue
		}
		for _, match := range reverts.FindAllStringSubmatch(message, -1) {
			isReverted[match[1]] = true
		}
		for _, match := range trailers.FindAllStringSubmatch(message, -1) {
			run, task := match[1], match[2]
			if counts[run] == nil {
				counts[run] = map[string]int{}
			}
			counts[run][task]++
		}
	}
	return counts, err
}
