package executor

import (
	"context"
	"fmt"
	"slices"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Proposal is a change that is ready to land.
type Proposal struct {
	Node int
	// Log names the log of the attempt that made the change.
	Log string
	// HeldTo names landed tasks whose checks it must pass, although its copy had their changes.
	HeldTo []string
	Change state.Change
}

// Landing has the working directory to itself. It lands changes in three steps, so that checks can stand
// between them: Merge, which is only in thought, then Enter to verify the result, and then Commit.
type Landing interface {
	// Merge adds a change to those that have been merged and not committed. An *Error says why it cannot.
	// Either way, unseen names the tasks whose changes have landed since the work on it began.
	Merge(task *taskgraph.Task, change *state.Change) (unseen []string, err error)
	// HasMoved reports whether anything has changed in the working directory since the change's copy was made.
	HasMoved(change *state.Change) (bool, error)
	// Enter gives an attempt a copy with the merged changes, of which nothing is kept. Calls may overlap.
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
	// Jobs is how many checks may run at once.
	Jobs int
	// Log adds to the log of a proposal.
	Log   func(p Proposal, text string)
	Hurry <-chan struct{}
}

// Land lands a batch, and returns an Ending for each proposal. head is Start with the changes that have landed.
func (w *Worker) Land(ctx context.Context, batch Batch) (endings []Ending, head string) {
	if w.KeepsItemsApart {
		return w.landApart(ctx, batch), batch.Start
	}
	return w.landTogether(ctx, batch)
}

func (w *Worker) landTogether(ctx context.Context, batch Batch) (endings []Ending, head string) {
	l := &lander{Worker: w, Batch: batch, endings: make([]Ending, len(batch.Proposals)), unseen: map[int][]string{}}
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
		end.Verdict, end.Reason = CannotLand, "its change could not be merged: "+end.Reason
	}
	return end
}

type lander struct {
	*Worker
	Batch
	landing Landing
	// endings and unseen are by proposal.
	endings []Ending
	unseen  map[int][]string
}

func (l *lander) task(n int) *taskgraph.Task { return &l.Plan.Nodes[l.Proposals[n].Node].Task }

// land takes the numbers of some proposals. It verifies them together, and splits them only if that fails.
func (l *lander) land(ctx context.Context, proposals []int) {
	for len(proposals) > 0 {
		var merged []int
		merged, proposals = l.merge(proposals)
		if len(merged) == 0 {
			return
		}
		passed, failure, err := l.verify(ctx, merged)
		l.landing.Forget()
		switch half := len(merged) / 2; {
		case err != nil:
			for _, n := range merged {
				l.refuse(n, err)
			}
		case failure == nil:
			l.commit(merged, passed)
		case len(merged) == 1:
			l.sendBack(merged[0], failure)
		default:
			l.land(ctx, merged[:half])
			l.land(ctx, merged[half:])
		}
	}
}

// merge puts off a change that conflicts while others are merged, since those may not land.
func (l *lander) merge(proposals []int) (merged, later []int) {
	for _, n := range proposals {
		unseen, err := l.landing.Merge(l.task(n), &l.Proposals[n].Change)
		l.unseen[n] = union(l.Proposals[n].HeldTo, unseen)
		switch {
		case err == nil:
			merged = append(merged, n)
		case len(merged) > 0:
			later = append(later, n)
		default:
			l.refuse(n, err)
		}
	}
	return merged, later
}

// commit takes the checks that the changes have passed together.
func (l *lander) commit(merged []int, passed []string) {
	isVerified := len(passed) > 0 && !slices.ContainsFunc(l.ProjectChecks, func(check string) bool { return !slices.Contains(passed, check) })
	var landed []int
	for _, n := range merged {
		if err := l.landing.Commit(l.task(n), &l.Proposals[n].Change); err != nil {
			l.refuse(n, err)
			isVerified = false
		} else {
			landed = append(landed, n)
		}
	}
	for before, n := range landed {
		change, hasUnseen := &l.Proposals[n].Change, before > 0 || len(l.unseen[n]) > 0
		change.Landed, change.Combined = true, hasUnseen && !isVerified && hasFiles(change) && l.task(n).Run == ""
		l.endings[n] = Ending{Change: change}
	}
}

func (l *lander) sendBack(n int, failure *mergedCheck) {
	p, beside := &l.Proposals[n], "your own changes"
	if unseen := l.unseen[n]; len(unseen) > 0 {
		beside = "that of " + unseen[len(unseen)-1]
		if len(unseen) > 1 {
			beside += fmt.Sprintf(" and %d more", len(unseen)-1)
		}
	}
	l.Log(*p, failure.output.String())
	p.Change.Accepted = false
	refusal := &Error{CheckFailed, fmt.Sprintf("its change fails a check when merged with %s: %s: %v", beside, failure.command, failure.err)}
	isStuck := p.Change.AsBefore && failure.isOthers
	if isStuck {
		refusal.Reason += changedNothing
	}
	l.refuse(n, refusal)
	l.endings[n].Output, l.endings[n].IsStuck = p.Log, isStuck
}

func (l *lander) refuse(n int, cause error) {
	end, change := cannotLand(cause), &l.Proposals[n].Change
	if err := l.landing.Keep(change); err != nil {
		end.Reason += fmt.Sprintf("; only detoks diff shows its work (%v)", err)
	}
	end.Change, end.Others = change, l.unseen[n]
	l.endings[n] = end
}
