package workspace

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/state"
)

// Form is how a change is written.
type Form string

// The forms.
const (
	// Applicable is a patch that git apply takes, binary files included.
	Applicable Form = "--binary"
	FileList   Form = "--stat"
	// Shareable is a patch without the files that git ignores, which often hold keys.
	Shareable Form = "--patch"
)

// History is what one run did to the files.
type History struct {
	repo  *Repository
	runID string
	store *store
	// landed gives the name of each change's landing.
	landed map[string]string
}

// History opens the record of a run.
func (r *Repository) History(runID string) (*History, error) {
	s, err := r.store(runID)
	if err != nil {
		return nil, err
	}
	h := &History{repo: r, runID: runID, store: s, landed: map[string]string{}}
	for _, name := range s.names("landed") {
		h.landed[workOf(name)] = name
	}
	return h, nil
}

// Diff writes one change as a patch: as it landed, or else as the task made it.
func (h *History) Diff(w io.Writer, change *state.Change, form Form) error {
	return h.DiffAll(w, []*state.Change{change}, form)
}

// DiffAll writes changes as one patch, in the order in which they landed and with the others last.
// One that does not go on from where the last left a file begins a further patch.
func (h *History) DiffAll(w io.Writer, changes []*state.Change, form Form) error {
	const afterEveryLanding = "~"
	orderOf := func(c *state.Change) string { return cmp.Or(h.landed[c.Name()], afterEveryLanding) }
	inOrder := slices.SortedStableFunc(slices.Values(changes), func(a, b *state.Change) int { return cmp.Compare(orderOf(a), orderOf(b)) })
	net := netSteps{}
	isBreak := func(s step) bool {
		earlier, isChanged := net[s.Path]
		return isChanged && !earlier.To.is(s.From)
	}
	for _, change := range inOrder {
		r, err := h.recordOf(change)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(r.Steps, isBreak) {
			if err := h.repo.patch(w, h.store, net.steps(), form); err != nil {
				return err
			}
			clear(net)
		}
		net.add(r.Steps)
	}
	return h.repo.patch(w, h.store, net.steps(), form)
}

// recordOf returns a change as it landed, or else as the task made it.
func (h *History) recordOf(change *state.Change) (*record, error) {
	if name := h.landed[change.Name()]; name != "" {
		return h.store.load("landed", name)
	}
	return h.store.load("work", change.Name())
}

// Diff implements executor.Workspace.
func (w *Workspace) Diff(_ context.Context, change *state.Change) (string, error) {
	var patch strings.Builder
	if change.ID == "" && change.Result != "" {
		err := w.repo.diffTree(&patch, change.Base, change.Result, Shareable)
		return patch.String(), err
	}
	r, err := w.store.load("work", change.Name())
	if err == nil {
		err = w.repo.patch(&patch, w.store, r.Steps, Shareable)
	}
	return patch.String(), err
}

// DiffUnfinished writes what an attempt has changed so far, if its copy is still there.
func (h *History) DiffUnfinished(w io.Writer, attempt int, task string, form Form) (found bool, err error) {
	attempts, err := h.repo.unfinished(h.runID)
	i := slices.IndexFunc(attempts, func(a unfinished) bool { return a.Name == workName(attempt, task) })
	if err != nil || i < 0 {
		return false, err
	}
	made, err := h.repo.capture(h.store, attempts[i].copy, &attempts[i].work)
	if err != nil {
		return false, err
	}
	return true, h.repo.patch(w, h.store, made.steps, form)
}

// DiffRun writes all that the run landed as one patch, or one for each item's branch, without what the user changed meanwhile.
func (h *History) DiffRun(w io.Writer, form Form) error {
	landings, err := h.store.landings()
	if err != nil {
		return err
	}
	branches := byBranch(landings)
	for _, branch := range keysOf(branches) {
		if branch != "" {
			_, _ = fmt.Fprintf(w, "Branch %s:\n", branch)
		}
		if err := h.diffLandings(w, branches[branch], form); err != nil {
			return err
		}
	}
	return nil
}

func (h *History) diffLandings(w io.Writer, landings []landing, form Form) error {
	last := side{}
	for _, l := range landings {
		for _, s := range slices.Concat(l.steps, l.undid) {
			last[s.Path] = s.To
		}
	}
	back, conflicts, err := merger{h.repo, h.store}.takeBack(landings, last)
	if err != nil {
		return err
	} else if len(conflicts) == 0 {
		return h.repo.patch(w, h.store, reversed(back), form)
	}
	// The user's edits are tangled with the run's, so each step is shown alone.
	for _, l := range landings {
		if err := h.repo.patch(w, h.store, l.steps, form); err != nil {
			return err
		}
	}
	return nil
}

func (r *Repository) patch(w io.Writer, content *store, steps []step, form Form) error {
	steps = stepsToShow(w, steps, form)
	if len(steps) == 0 {
		return nil
	}
	s, err := r.scratchRepository()
	if err != nil {
		return err
	}
	defer s.remove()
	if err := r.commitSides(s, content, form, steps); err != nil {
		return err
	}
	return s.diffTree(w, "side0", "side1", form)
}

// stepsToShow leaves out packages, whose manifest says more. It tells w of the other files that the form leaves out.
func stepsToShow(w io.Writer, steps []step, form Form) []step {
	steps = only(steps, func(s step) bool { return s.Kind != installed && s.hasFile() })
	if form != Shareable {
		return steps
	}
	for _, s := range only(steps, func(s step) bool { return !isSource(s) }) {
		_, _ = fmt.Fprintf(w, "%s changed, and is not shown, since git ignores it\n", s.Path)
	}
	return only(steps, isSource)
}

// commitSides gives s the files before and after each change, and the attributes that say how they are shown.
func (r *Repository) commitSides(s *scratchRepository, content *store, form Form, changes ...[]step) error {
	var sides []side
	for _, steps := range changes {
		before, after := sidesOf(steps)
		sides = append(sides, before, after)
	}
	paths := pathsOf(slices.Concat(changes...))
	err := cmp.Or(s.commit(content, sides...), copyRules(s.dir, ".gitattributes", paths, filesIn(r.dir)))
	if err != nil || form != Shareable {
		return err
	}
	// A file that a filter encrypts is as secret as an ignored one.
	return s.hideEncrypted(paths)
}

// hideEncrypted has git take each file that a filter such as git-crypt encrypts for a binary one.
func (s *scratchRepository) hideEncrypted(paths []string) error {
	fields, err := s.feed(strings.Join(paths, "\x00"), "check-attr", "-z", "--stdin", "filter")
	var hidden strings.Builder
	for found := range slices.Chunk(splitNUL(fields), 3) {
		if filter := found[len(found)-1]; strings.Contains(filter, "crypt") || strings.Contains(filter, "sops") {
			fmt.Fprintf(&hidden, "%q -diff\n", "/"+found[0])
		}
	}
	info := filepath.Join(s.dir, ".git/info")
	return cmp.Or(err, os.MkdirAll(info, 0o700), os.WriteFile(filepath.Join(info, "attributes"), []byte(hidden.String()), 0o600))
}

func (g git) diffTree(w io.Writer, from, to string, form Form) error {
	return g.stream(nil, w, diffTreeArgs(form, from, to, "--")...)
}

func diffTreeArgs(form Form, rest ...string) []string {
	return append([]string{"diff-tree", "-r", "--find-renames", string(form)}, rest...)
}
