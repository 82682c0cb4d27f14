package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/detoks/detoks/internal/copies"
	"github.com/detoks/detoks/internal/disk"
)

// unfinished is an attempt that is still in its copy: one that is running, or one whose detoks was killed.
type unfinished struct {
	work
	copy *copies.Copy
	// stage is set for a command that ran in the stage itself.
	stage *copies.Copy
}

func (r *Repository) unfinished(runID string) (found []unfinished, err error) {
	pool, err := r.pool(r.dir, copies.Clone)
	if err != nil {
		return nil, err
	}
	return r.unfinishedIn(pool, nil, runID)
}

// unfinishedIn looks among the copies of a stage, or of the working directory for nil.
func (r *Repository) unfinishedIn(pool *copies.Pool, stage *copies.Copy, runID string) (found []unfinished, err error) {
	for _, h := range pool.Held(owner(runID, "")) {
		switch {
		case strings.HasPrefix(path.Base(h.Owner), serverOwner):
		case !isStage(h):
			a := unfinished{copy: h.Copy}
			if err := decode(h.Content, &a.work); err != nil {
				return nil, err
			}
			if a.Scope == sourceScope {
				a.stage = stage
			}
			found = append(found, a)
		case hasRepository(h.Root()):
			inner, err := r.pool(h.Root(), copies.Clone)
			if err != nil {
				return nil, err
			}
			more, err := r.unfinishedIn(inner, h.Copy, runID)
			if err != nil {
				return nil, err
			}
			found = append(found, more...)
		}
	}
	return found, nil
}

// Salvage saves the unfinished work in the copies that a killed run left behind, and returns the places that have it.
func (r *Repository) Salvage(runID string) (places []string, err error) {
	content, err := r.store(runID)
	if err != nil {
		return nil, err
	}
	places, err = r.salvageWorktrees(runID)
	if err != nil {
		return nil, err
	}
	attempts, err := r.unfinished(runID)
	if err != nil {
		return nil, err
	}
	for _, a := range attempts {
		kept, err := r.salvage(runID, content, &a)
		if err != nil {
			return places, fmt.Errorf("cannot save the unfinished work in %s: %w", a.copy.Written(), err)
		}
		places = append(places, kept...)
	}
	r.removeScratch()
	return places, nil
}

func (r *Repository) salvage(runID string, content *store, a *unfinished) (places []string, err error) {
	isLanded := slices.ContainsFunc(content.names("landed"), func(name string) bool { return workOf(name) == a.Name })
	if !isLanded && a.stage != nil {
		landings, err := content.landings()
		if err != nil {
			return nil, err
		}
		isLanded = len(byBranch(landings)[a.Branch]) > a.Seen
	}
	if isLanded {
		return nil, a.copy.Release()
	}
	made, err := r.capture(content, a.copy, &a.work)
	if err != nil {
		return nil, err
	}
	change, err := content.saveWork(&a.work, made)
	if err != nil {
		return nil, err
	}
	r.keepCommits(content, a.Name, a.copy, made.gitState, io.Discard)
	if change != nil {
		if err := r.keepAside(runID, change, made.steps, nil); err != nil {
			return nil, err
		}
		places = slices.DeleteFunc([]string{change.Ref, change.KeptIn}, func(place string) bool { return place == "" })
	}
	if a.stage != nil {
		stage, err := r.treeOfStage(a.stage)
		if err == nil {
			err = stage.whileStill(func() error { return stage.revertCommand(runID, made.steps, a.Tip) })
		}
		if err != nil {
			return nil, err
		}
	}
	return places, a.copy.Release()
}

// removeScratch removes the scratch folders of processes that have ended.
func (r *Repository) removeScratch() {
	parent := filepath.Join(r.stateDir, "tmp")
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		number, _, _ := strings.Cut(entry.Name(), "-")
		if pid, err := strconv.Atoi(number); err == nil && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			_ = os.RemoveAll(filepath.Join(parent, entry.Name()))
		}
	}
}

// Unlanded returns the places that hold the only copy of some of the run's work.
func (h *History) Unlanded() (places []string, err error) {
	refs, err := h.repo.refs(refsOf(h.runID) + "work/")
	isNamed := map[string]bool{}
	for _, ref := range refs {
		isNamed[path.Base(ref)] = true
		if h.landed[path.Base(ref)] == "" {
			places = append(places, ref)
		}
	}
	for _, name := range h.store.names("kept") {
		isNamed[name] = true
		if !strings.HasPrefix(name, "before-undo") {
			places = append(places, h.store.path("kept", name))
		}
	}
	for _, name := range h.store.names("carried") {
		isNamed[name] = true
	}
	for _, name := range h.store.names("work") {
		if isNamed[name] || h.landed[name] != "" {
			continue
		}
		if made, err := h.store.load("work", name); err != nil || len(made.Steps) > 0 {
			places = append(places, "the change of "+taskOf(name)+", which detoks diff shows")
		}
	}
	return places, err
}

// Forget deletes all that is kept of a run.
func (r *Repository) Forget(runID string) error {
	pool, err := r.pool(r.dir, copies.Clone)
	if err != nil {
		return err
	}
	refs, err := r.refs(refsOf(runID))
	err = cmp.Or(err, r.removeStage(pool, runID, owner(runID, stageOwner)), r.removeWorktree(stageWorktree(runID)))
	if err != nil {
		return err
	}
	for _, held := range pool.Held(owner(runID, "")) {
		err = cmp.Or(err, held.Release())
	}
	return cmp.Or(err, r.deleteRefs(refs), disk.RemoveAll(storeOf(r.stateDir, runID).dir))
}

// FreeCopies removes the project's snapshots and copies that no run is using.
func (r *Repository) FreeCopies() error {
	pool, err := r.pool(r.dir, copies.Clone)
	if err != nil {
		return err
	}
	return pool.Prune()
}
