package workspace

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/disk"
	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/taskgraph"
)

// A change lands only on the branch that it was made for, unless it was the run's own command that switched.

// checkedOut describes HEAD for a person.
func (g git) checkedOut() (string, error) {
	ref, err := g.run("symbolic-ref", "--quiet", "HEAD")
	if saysNo(err) {
		return "a detached HEAD", nil
	}
	return "branch " + strings.TrimPrefix(ref, "refs/heads/"), err
}

// checkBranch needs the tree to be still.
func (w *Workspace) checkBranch(madeOn string) error {
	if w.stage != nil {
		return nil
	}
	now, err := w.repo.checkedOut()
	if err != nil {
		return err
	}
	own := w.ownBranches()
	from := w.checkedOut
	if isSame := madeOn == "" || madeOn == now || slices.Contains(own, madeOn) && slices.Contains(own, now); !isSame {
		from = madeOn
	}
	if from == now {
		return nil
	}
	return &executor.Error{Verdict: executor.CannotLand, Reason: fmt.Sprintf(
		"you have switched from %s to %s, so its change has not been merged. Switch back and resume, or have it redone here with resume --from", from, now)}
}

func (w *Workspace) ownBranches() []string {
	data, _ := os.ReadFile(w.store.path("branches"))
	return strings.Split(string(data), "\n")
}

var usesGit = lazy.Regexp(`\b(git|gh|glab|jj)\b`)

// maySwitch is false of a command during which a switch must have been the user's.
func maySwitch(task *taskgraph.Task) bool { return task.Run == "" || usesGit.MatchString(task.Run) }

// followSwitch notes that a command of the run has left the branch before. The tree is still.
func (w *Workspace) followSwitch(before string) error {
	now, err := w.repo.checkedOut()
	if err != nil || now == before || before != w.checkedOut {
		return err
	}
	w.checkedOut = now
	return disk.Replace(w.store.path("branches"), []byte(strings.Join(append(w.ownBranches(), before, now), "\n")))
}
