package executor

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// This file decides which conversation an attempt goes on with. The engine only offers some, best first.
// The runner takes the first that it can use, and always works on a copy, so continuing and forking are one thing.

// Offer is a conversation that an attempt may go on with.
type Offer struct {
	// Of says whose it is: a task's id, or a few words.
	Of string
	// Name is its folder within Host.Conversations.
	Name string
	// IsOwn is set if it is an earlier attempt's at the same task.
	IsOwn bool `json:",omitempty"`
}

// Landed is another task's change, which no conversation has seen that began with attempt After or before it.
type Landed struct {
	Task  string
	After int
	Files []string
}

// ConversationName is the folder of a run's numbered attempt.
func ConversationName(runID string, attempt int) string {
	return path.Join(runID, strconv.Itoa(attempt))
}

// Predecessors returns the nearest agent tasks before node i, looking past commands, joins and reviews.
// It also looks past those for which isPassed holds.
func Predecessors(plan *taskgraph.Plan, i int, isPassed func(node int) bool) (found []int) {
	const furthest = 256
	node := &plan.Nodes[i]
	if !node.NeedsAgent() || node.Context == taskgraph.Fresh && i == node.Group.First || node.Duty == taskgraph.Judge || node.Duty == taskgraph.Adopt {
		return nil
	}
	var seen []int
	for queue := slices.Clone(node.Deps); len(queue) > 0 && len(seen) < furthest; queue = queue[1:] {
		dep := queue[0]
		if slices.Contains(seen, dep) {
			continue
		}
		seen = append(seen, dep)
		earlier := &plan.Nodes[dep]
		if earlier.NeedsAgent() && earlier.Duty != taskgraph.Judge && earlier.Duty != taskgraph.Adopt && !isPassed(dep) {
			found = append(found, dep)
		} else {
			queue = append(queue, earlier.Deps...)
		}
	}
	return found
}

// offersFor returns node i's own conversation, then those of its predecessors, with the most to offer first.
func offersFor(run *state.Run, i int) (offers []Offer) {
	const most = 4
	if own := run.Tasks[i].Conversation; own != nil && run.Plan.Nodes[i].Duty != taskgraph.Judge {
		offers = append(offers, Offer{Of: run.Plan.Nodes[i].ID, Name: own.Name, IsOwn: true})
	}
	isOfNoUse := func(dep int) bool {
		return run.Tasks[dep].Status == state.Unneeded || len(run.Tasks[dep].Attempts) == 0 || isApartFrom(run, i, dep)
	}
	for _, dep := range Longest(run, Predecessors(run.Plan, i, isOfNoUse), most) {
		offers = append(offers, Offer{Of: run.Plan.Nodes[dep].ID, Name: run.Tasks[dep].Conversation.Name})
	}
	return offers
}

// Longest returns the nodes that have the longest conversations, and of equal ones the later.
func Longest(run *state.Run, nodes []int, most int) []int {
	nodes = slices.DeleteFunc(nodes, func(i int) bool { return run.Tasks[i].Conversation == nil })
	slices.SortFunc(nodes, func(i, j int) int {
		a, b := &run.Tasks[i], &run.Tasks[j]
		return cmp.Or(cmp.Compare(b.Conversation.Tokens, a.Conversation.Tokens), b.LastAttempt()-a.LastAttempt())
	})
	return nodes[:min(len(nodes), most)]
}

// landedSoFar returns the latest changes of a run, apart from those on an item's own branch, which other items never see.
func landedSoFar(run *state.Run) (landed []Landed) {
	const mostChanges, mostFiles = 30, 10
	for i := range run.Tasks {
		if record := &run.Tasks[i]; hasFiles(record.Change) && record.Change.Landed && record.Change.Branch == "" {
			files := record.Change.Files
			landed = append(landed, Landed{run.Plan.Nodes[run.Doer(i)].ID, record.LandedAfter, files[:min(len(files), mostFiles)]})
		}
	}
	slices.SortStableFunc(landed, func(a, b Landed) int { return b.After - a.After })
	return landed[:min(len(landed), mostChanges)]
}

// Reading is material that several tasks need. The first of them to start has it read, and all of them fork that conversation.
type Reading struct {
	Files []string
	name  string
	turn  chan struct{}
	// isTried is guarded by turn.
	isTried bool
}

// NewReading returns a Reading. Its name must tell it from the run's others.
func NewReading(name string, files []string) *Reading {
	return &Reading{Files: files, name: "reading-" + name, turn: make(chan struct{}, 1)}
}

// offerReading adds the shared reading to an attempt's offers, and has it made if that has not been tried.
// It fails only where the attempt itself would: without the reading, the agent reads for itself.
func (w *Worker) offerReading(ctx context.Context, job *Assignment, a *Attempt) error {
	r := job.Reading
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	offer := Offer{Of: "the shared reading", Name: path.Join(a.RunID, r.name)}
	_, err := os.Stat(filepath.Join(a.Conversations, offer.Name))
	if err != nil && !r.isTried {
		reader := *a
		reader.Task = &taskgraph.Task{ID: a.Task.ID, Type: taskgraph.Explore, Access: taskgraph.ReadAccess}
		reader.Conversation, reader.Told = offer.Name, nil
		reader.Context = Context{Request: a.Context.Request, Notes: a.Context.Notes, ToRead: r.Files, ReadFor: a.Task.Access}
		a.Spend(state.Usage{Calls: 1})
		_, err = job.Agent.Run(ctx, &reader)
		if err != nil {
			_ = os.RemoveAll(filepath.Join(a.Conversations, offer.Name))
		}
		r.isTried = ctx.Err() == nil
		if endingOf(err).Verdict > Failed {
			return err
		}
	}
	if err == nil {
		a.Context.Offers = append(a.Context.Offers, offer)
	}
	return nil
}
