package executor

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// This file verifies merged changes before they land.

// MergedCheck begins the line in a task's log that says what its change is waiting for.
const MergedCheck = "check of the merged result: "

// mergedCheck is one command that merged changes must pass.
type mergedCheck struct {
	command, key string
	// owner is a node whose check it is. isOthers is set if no change that is landing has it.
	owner    int
	isOthers bool

	err    error
	output tail
}

// CheckMarks returns the marks of the checks that a run's landings have going at once.
func CheckMarks(runID string, jobs int) []string {
	const most = 64
	marks := make([]string, min(most, max(1, jobs)))
	for n := range marks {
		marks[n] = runID + "-check" + strconv.Itoa(n)
	}
	return marks
}

// checkKey is the same for checks that can only come out alike. An item's check is given the item, unless it is one of the project's own.
func (l *lander) checkKey(node int) string {
	command, owner := l.Plan.CheckOf(node)
	if items := l.Plan.Nodes[owner].Items; command != "" && len(items) > 0 && !slices.Contains(l.ProjectChecks, command) {
		return command + "\x00" + strings.Join(items, "\x00")
	}
	return command
}

// checksFor returns each check once: the changes' own, and those of the changes that they never saw, apart from an item's siblings.
// known is a check that has passed on these very files already.
func (l *lander) checksFor(merged []int) (checks []*mergedCheck, known string, err error) {
	if own := l.checkKey(l.Proposals[merged[0]].Node); len(merged) == 1 && own != "" {
		hasMoved, err := l.landing.HasMoved(&l.Proposals[merged[0]].Change)
		if err != nil {
			return nil, "", err
		} else if !hasMoved {
			known = own
		}
	}
	isListed := map[string]bool{"": true, known: true}
	add := func(node int, isOthers bool) {
		if key := l.checkKey(node); !isListed[key] {
			command, owner := l.Plan.CheckOf(node)
			isListed[key], checks = true, append(checks, &mergedCheck{command: command, key: key, owner: owner, isOthers: isOthers})
		}
	}
	for _, n := range merged {
		add(l.Proposals[n].Node, false)
	}
	for _, n := range merged {
		for _, id := range l.unseen[n] {
			if node, isInPlan := l.Plan.Index(id); isInPlan && !l.Plan.AreSiblings(node, l.Proposals[n].Node) {
				add(node, true)
			}
		}
	}
	return checks, known, nil
}

// verify returns the commands that the merged changes have passed, or one that they break.
// An error means that there is no telling.
func (l *lander) verify(ctx context.Context, merged []int) (passed []string, failure *mergedCheck, err error) {
	checks, known, err := l.checksFor(merged)
	if err != nil {
		return nil, nil, err
	}
	if known != "" {
		passed = []string{known}
	}
	for _, check := range checks {
		for _, n := range merged {
			if l.checkKey(l.Proposals[n].Node) == check.key || check.isOthers && n == merged[0] {
				l.Log(l.Proposals[n], MergedCheck+check.command+"\n")
			}
		}
	}
	if err := l.runChecks(ctx, merged, checks); err != nil {
		return nil, nil, err
	}
	var failed []*mergedCheck
	for _, check := range checks {
		switch {
		case check.err == nil:
			passed = append(passed, check.command)
		case !check.isOthers:
			return nil, check, nil
		default:
			failed = append(failed, check)
		}
	}
	if len(failed) == 0 {
		return passed, nil, nil
	}
	failure, err = l.firstBroken(ctx, merged, failed)
	return nil, failure, err
}

// firstBroken returns the first of others' failed checks that passes without the changes. One that fails either way is not their doing.
func (l *lander) firstBroken(ctx context.Context, merged []int, failed []*mergedCheck) (*mergedCheck, error) {
	l.landing.Forget()
	without := make([]*mergedCheck, len(failed))
	for n, check := range failed {
		without[n] = &mergedCheck{command: check.command, owner: check.owner}
	}
	if err := l.runChecks(ctx, merged, without); err != nil {
		return nil, err
	}
	if n := slices.IndexFunc(without, func(check *mergedCheck) bool { return check.err == nil }); n >= 0 {
		return failed[n], nil
	}
	l.Log(l.Proposals[merged[0]], "it fails without this change too\n")
	return nil, nil
}

// runChecks runs each check in a copy of its own.
func (l *lander) runChecks(ctx context.Context, merged []int, checks []*mergedCheck) error {
	marks := CheckMarks(l.RunID, l.Jobs)
	due, failures := make(chan *mergedCheck, len(checks)), make([]error, len(marks))
	for _, check := range checks {
		due <- check
	}
	close(due)
	var running sync.WaitGroup
	for n, mark := range marks[:min(len(marks), len(checks))] {
		running.Go(func() {
			for check := range due {
				if failures[n] == nil {
					failures[n] = l.runCheck(ctx, check, l.checkerOf(merged, check.owner), mark)
				}
			}
		})
	}
	running.Wait()
	return cmp.Or(failures...)
}

// checkerOf confines a check if the agent of any change is confined, since it runs their code.
func (l *lander) checkerOf(merged []int, owner int) Runner {
	for _, n := range merged {
		_, first := l.Plan.CheckOf(l.Proposals[n].Node)
		if confining, ok := l.Plan.Assignments[first].Confined().(Confining); ok {
			return confining.Checker()
		}
	}
	return l.checkerFor(&l.Plan.Assignments[owner])
}

func (l *lander) runCheck(ctx context.Context, check *mergedCheck, shell Runner, mark string) error {
	a := &Attempt{Brief: Brief{RunID: l.RunID, Task: &l.Plan.Nodes[check.owner].Task, Mark: mark}, Host: Host{Log: &check.output, Hurry: l.Hurry}}
	defer l.Locks.hold(ctx, a.Task.Locks)()
	limited, cancel := l.withTimeLimit(ctx, a.Task)
	defer cancel()
	leave, err := l.landing.Enter(limited, a)
	if err != nil {
		return cmp.Or[error](context.Cause(ctx), &Error{CannotLand, "the merged result could not be checked: " + err.Error()})
	}
	defer leave()
	_, check.err = shell.Run(limited, a.WithCommand(check.command))
	return context.Cause(ctx)
}

// tail keeps the end of an output of any length.
type tail struct{ data []byte }

func (t *tail) Write(p []byte) (int, error) {
	const kept = 256 << 10
	t.data = append(t.data, p...)
	if len(t.data) > 2*kept {
		t.data = append(t.data[:0], t.data[len(t.data)-kept:]...)
	}
	return len(p), nil
}

func (t *tail) String() string { return string(t.data) }
