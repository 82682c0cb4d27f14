package app

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/disk"
	"github.com/detoks/detoks/internal/runner"
	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// conversationsFolder is in the cache and not with the run's state, since a transcript holds whatever its agent read, secrets included.
func conversationsFolder() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(cache, "detoks", "conversations")
}

// sweepConversations takes a killed run's conversations out of the agents' own folders.
func sweepConversations(runID string) {
	if folder := conversationsFolder(); folder != "" {
		runner.Sweep(filepath.Join(folder, runID))
	}
}

// forgetConversations removes those of a run, or of a planner. id may be empty.
func forgetConversations(id string) error {
	if id == "" || conversationsFolder() == "" {
		return nil
	}
	sweepConversations(id)
	return disk.RemoveAll(filepath.Join(conversationsFolder(), id))
}

// planConversations says whom each task will continue, and gives tasks that start with nobody's conversation a shared reading.
func (a *App) planConversations(s *assigned, how state.Settings) {
	const fewestReaders = 3
	readers := map[[2]string][]int{}
	needs := map[int][]string{}
	// Items share the notes even if they name no file, once those are long enough to be worth a reply of their own.
	const onlyNotes, worthReading = "", 4 << 10
	hasMaterial := len(strings.Join(s.Graph.Notes, "")) >= worthReading
	var specification []string
	if how.List != nil && len(s.Graph.Notes) > 0 {
		_, named, _ := strings.Cut(s.Graph.Notes[0], specificationOpening)
		specification = a.filesNamed(named)
	}
	for i := range s.Nodes {
		node, job := &s.Nodes[i], &s.Assignments[i]
		if job.Agent == nil || !node.NeedsAgent() || !s.agents[job.Runner].kind.Converses() {
			continue
		}
		// One that runs only on a condition is no sure predecessor, so the tasks before it are named too.
		earlier := executor.Predecessors(s.Plan, i, func(dep int) bool { return len(s.Nodes[dep].When) > 0 })
		job.Continues = s.IDs(slices.DeleteFunc(slices.Clone(earlier), func(dep int) bool { return s.Assignments[dep].Runner != job.Runner }))
		startsAlone := len(earlier) == 0 && node.Context != taskgraph.Fresh && len(node.When) == 0 && i == node.Group.First
		if startsAlone && how.Continues == "" && how.Planner == "" {
			if !executor.IsPerItem(how.Branch) { // a file may differ from one item's branch to the next
				needs[i] = slices.Concat(specification, a.filesNamed(node.Text))
			}
			if node.IsItem() && hasMaterial {
				needs[i] = append(needs[i], onlyNotes)
			}
			for _, file := range slices.Compact(slices.Sorted(slices.Values(needs[i]))) {
				readers[[2]string{job.Runner, file}] = append(readers[[2]string{job.Runner, file}], i)
			}
		}
	}
	byReaders := func(x, y [2]string) int { return cmp.Or(len(readers[y])-len(readers[x]), slices.Compare(x[:], y[:])) }
	for _, key := range slices.SortedFunc(maps.Keys(readers), byReaders) {
		group := slices.DeleteFunc(readers[key], func(i int) bool { return s.Assignments[i].Reading != nil })
		if len(group) < fewestReaders {
			continue
		}
		files := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(needs[group[0]]))), func(file string) bool {
			return file == onlyNotes || slices.ContainsFunc(group, func(i int) bool { return !slices.Contains(needs[i], file) })
		})
		reading := executor.NewReading(fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, key[0], files))), files)
		for _, i := range group {
			s.Assignments[i].Reading = reading
		}
	}
}

// filesNamed returns the project's files that a text names, as far as they are small enough to read whole.
func (a *App) filesNamed(text string) (files []string) {
	const enough, mostBytes = 8 << 10, 128 << 10
	size := int64(0)
	for _, word := range splitter.Scan(strings.ToValidUTF8(text[:min(len(text), enough)], "")) {
		file, _, _ := strings.Cut(strings.Trim(word.Raw, "`\"'@"), ":")
		if !word.IsLiteral() || !filepath.IsLocal(file) {
			continue
		}
		if info, err := os.Stat(a.path(file)); err == nil && info.Mode().IsRegular() && size+info.Size() <= mostBytes {
			files, size = append(files, filepath.Clean(file)), size+info.Size()
		}
	}
	return files
}
