package executor

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Proposal is a change that is ready to land.
type Proposal struct {
	Node int
	// Attempt is the number of the node's latest attempt.
	Attempt int
	Change  state.Change
}

// Landing has the working directory to itself. It lands changes in three steps, so that checks can stand
// between them: Merge, which is only in thought, then Enter to verify the result, and then Commit.
type Landing interface {
	// Merge adds a change to those that have been merged and not committed. An *Error says why it cannot.
	// unseen names the tasks whose changes have landed since the change's copy was made.
	Merge(task *taskgraph.Task, change *state.Change) (unseen []string, err error)
	// HasMoved reports whether anything has changed in the working directory since the change's copy was made.
	HasMoved(change *state.Change) (bool, error)
	// Enter gives an attempt a copy with the merged changes, of which nothing is kept.
	Enter(ctx context.Context, attempt *Attempt) (leave func(), err error)
	// Forget drops the merged changes.
	Forget()
	// Commit applies a change wholly or not at all, and at most once however often it is called.
	Commit(task *taskgraph.Task, change *state.Change) error
	// Keep puts a change that is not landing where a person can get at it, and adds to it where.
	Keep(change *state.Change) error
	// Head is the commit with all that has been committed, if the landing began on one.
	Head() string
	Close()
}

// Batch is changes that land together, on one machine.
type Batch struct {
	RunID     string
	Plan      *AssignedPlan
	Proposals []Proposal
	// Start, if set, is the commit to land on, in place of the working directory.
	Start string
	// Log opens the log for the checks that some of the changes wait for.
	Log   func(waiting []Proposal) io.WriteCloser
	Hurry <-chan struct{}
}

// Land lands a batch, and returns an Ending for each proposal. head is Start with the changes that have landed.
func (w *Worker) Land(ctx context.Context, batch Batch) (endings []Ending, head string) {
	l := &lander{Worker: w, Batch: batch, endings: make([]Ending, len(batch.Proposals))}
	var all []int
	for n := range batch.Proposals {
		all = append(all, n)
	}
	var err error
	l.landing, err = w.Workspace.BeginLanding(ctx, batch.Start)
	if err != nil {
		for n := range l.endings {
			l.endings[n] = cannotLand(err)
		}
		return l.endings, batch.Start
	}
	defer l.landing.Close()
	l.land(ctx, all)
	return l.endings, l.landing.Head()
}

// cannotLand never costs another attempt for a fault that is not in the work.
func cannotLand(err error) Ending {
	end := endingOf(err)
	if end.Verdict == Failed {
		end.Verdict, end.Reason = CannotLand, "could not land: "+end.Reason
	}
	return end
}

type lander struct {
	*Worker
	Batch
	landing Landing
	endings []Ending
}

func (l *lander) task(n int) *taskgraph.Task { return &l.Plan.Nodes[l.Proposals[n].Node].Task }

// land takes the numbers of some proposals.
func (l *lander) land(_ context.Context, proposals []int) {
	merged := slices.DeleteFunc(slices.Clone(proposals), func(n int) bool {
		_, err := l.landing.Merge(l.task(n), &l.Proposals[n].Change)
		if err != nil {
			l.refuse(n, err)
		}
		return err != nil
	})
	l.landing.Forget()
	for _, n := range merged {
		l.commit(n)
	}
}

func (l *lander) commit(n int) {
	change := &l.Proposals[n].Change
	if err := l.landing.Commit(l.task(n), change); err != nil {
		l.refuse(n, err)
		return
	}
	change.Landed = true
	l.endings[n] = Ending{Change: change}
}

func (l *lander) refuse(n int, cause error) {
	end, change := cannotLand(cause), &l.Proposals[n].Change
	if err := l.landing.Keep(change); err != nil {
		end.Reason += fmt.Sprintf("; only detoks diff shows its work (%v)", err)
	}
	end.Change = change
	l.endings[n] = end
}
