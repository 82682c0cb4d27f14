package workspace

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/internal/copies"
	"github.com/detoks/detoks/state"
)

// saveWork returns nil if there is nothing to land or to tell.
func (s *store) saveWork(w *work, made *captured) (*state.Change, error) {
	if len(made.steps)+len(made.kept)+len(made.notRemoved) == 0 {
		return nil, nil
	}
	change := &state.Change{ID: w.Name, Files: made.evidence, NotRemoved: made.notRemoved[:min(len(made.notRemoved), mostNamed)]}
	if err := s.save("work", w.Name, &record{Steps: made.steps, MadeOn: w.MadeOn, Seen: w.Seen, Digest: w.Digest}); err != nil {
		return nil, err
	}
	return change, s.leaveOut(change, made.kept)
}

const mostNamed = 20

// leaveOut keeps files that are neither landing nor in git, until the user cleans them.
func (s *store) leaveOut(change *state.Change, steps []step) (err error) {
	steps = only(steps, func(step step) bool { return step.To.isFile() })
	if len(steps) == 0 {
		return nil
	}
	named := append(slices.Clone(change.LeftOut), without(pathsOf(steps), change.LeftOut)...)
	change.LeftOut = named[:min(len(named), mostNamed)]
	change.KeptIn, err = s.keep(change.Name(), steps)
	return err
}

// keepRemoved keeps the ignored files whose removal has landed, since git has no copy of them.
func (s *store) keepRemoved(change *state.Change, landed []step) (err error) {
	moved := map[string]bool{}
	for _, step := range landed {
		moved[step.To.Hash] = true
	}
	removed := only(landed, func(step step) bool {
		return step.Kind == ignored && !step.To.Exists && step.From.isFile() && !moved[step.From.Hash]
	})
	if len(removed) > 0 {
		change.Removed = pathsOf(removed[:min(len(removed), mostNamed)])
		change.KeptIn, err = s.keep(change.Name(), reversed(removed))
	}
	return err
}

// fitsInGit returns a test for those of the steps that a commit may hold, also by the user's rules as they are now.
func (r *Repository) fitsInGit(steps []step) (func(step) bool, error) {
	nested := r.nestedRepositories()
	isIgnored, err := r.ignoredAmong(pathsOf(only(steps, isSource)), filesIn(r.dir))
	return func(s step) bool { return isSource(s) && !isIgnored[s.Path] && nested(s.Path) == "" }, err
}

// keepAside makes work that is not landing easy to get at: as a commit what git can hold, and the rest as files.
func (r *Repository) keepAside(runID string, change *state.Change, steps []step, log io.Writer) error {
	fitsInGit, err := r.fitsInGit(steps)
	if err != nil {
		return err
	}
	files := only(steps, func(s step) bool { return s.Kind != installed && !fitsInGit(s) })
	content := storeOf(r.stateDir, runID)
	if inGit := only(steps, func(s step) bool { return fitsInGit(s) && s.hasFile() }); len(inGit) > 0 && change.Ref == "" {
		ref := refsOf(runID) + "work/" + change.Name()
		if err := r.keepInRef(ref, "Work of "+change.Name(), content, inGit); err == nil {
			change.Ref = ref
		} else if log != nil {
			_, _ = fmt.Fprintf(log, "detoks: git cannot hold this work, so only detoks diff shows it: %v\n", err)
		}
	}
	return content.leaveOut(change, files)
}

// bundledNames gives a branch's name to what is not one.
var bundledNames = map[string]string{"HEAD": "detached-head", "refs/stash": "task-stash"}

// keepCommits saves the commits that a task made in its copy. They may hold anything, so they stay out of the repository.
func (r *Repository) keepCommits(content *store, name string, in *copies.Copy, gitState []string, log io.Writer) {
	var updates strings.Builder
	for _, file := range gitState {
		ref, _ := strings.CutPrefix(file, ".git/")
		if !strings.HasPrefix(ref, "refs/heads/") && bundledNames[ref] == "" {
			continue
		}
		tip, _ := os.ReadFile(filepath.Join(in.Written(), file))
		if len(tip) > 0 && !strings.HasPrefix(string(tip), "ref:") {
			fmt.Fprintf(&updates, "update refs/heads/%s %s\n", cmp.Or(bundledNames[ref], strings.TrimPrefix(ref, "refs/heads/")), strings.TrimSpace(string(tip)))
		}
	}
	if updates.Len() == 0 {
		return
	}
	bundle := content.path("kept", name+".bundle")
	if r.bundle(bundle, filepath.Join(in.Written(), ".git/objects"), updates.String()) == nil {
		_, _ = fmt.Fprintf(log, "detoks: the task's files are merged, but its own commits are not; git fetch reads the task's commits from %s\n", bundle)
	}
}

// bundle writes what the updated refs have that the repository lacks. It fails if that is nothing.
func (r *Repository) bundle(file, objects, updates string) error {
	format, _ := r.run("rev-parse", "--show-object-format")
	known, _ := r.run("rev-parse", "--not", "--all")
	s, err := r.scratchRepository("--object-format=" + format)
	if err != nil {
		return err
	}
	defer s.remove()
	alternates := objects + "\n" + filepath.Join(r.commonDir, "objects") + "\n"
	if err := cmp.Or(os.WriteFile(filepath.Join(s.dir, ".git/objects/info/alternates"), []byte(alternates), 0o600), os.MkdirAll(filepath.Dir(file), 0o700)); err != nil {
		return err
	}
	if _, err := s.feed(updates, "update-ref", "--stdin"); err != nil {
		return err
	}
	_, err = s.feed(known+"\n", "bundle", "create", "--quiet", file, "--branches", "--stdin")
	return err
}
