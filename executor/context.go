package executor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// DefaultContextBudget bounds, in bytes, the results that one task is given.
const DefaultContextBudget = 32 << 10

// Context is what an agent is told besides its own task. The engine only names files, in Host.Results, and the Worker reads them.
type Context struct {
	// Request is for reference only.
	Request string
	Notes   []string
	// Inputs are the results of direct dependencies; Earlier those of the runs that this one continues, newest first.
	Inputs, Earlier []Input
	// EarlierRequests are what those runs were asked, whose constraints still hold.
	EarlierRequests []string `json:",omitempty"`
	// Offers are the conversations that it may go on with, best first, and Landed the changes that they may not have seen.
	Offers []Offer  `json:",omitempty"`
	Landed []Landed `json:",omitempty"`
	// ReadFor is set, in place of a task, for a reading that several tasks will share. It is the access of the first of them.
	// Changed has, for a task that may commit, the files that this run and those before it have changed.
	// IsOnBranch is set in its place when each change is committed as it lands.
	Changed    []string `json:",omitempty"`
	IsOnBranch bool     `json:",omitempty"`
	// ToRead is set, in place of a task, for a reading that several tasks will share. ReadFor is the access of the first of them.
	ToRead  []string         `json:",omitempty"`
	ReadFor taskgraph.Access `json:",omitempty"`
	// Omitted counts results for which the budget had no room at all.
	Omitted int
	// Retry says why the task is being run again, and Hint what the user added then.
	Retry, Hint string
	// Asked is the command that the agent has just been allowed or refused. If it was allowed, AskedOutput is how it ended.
	Asked       *state.Ask `json:",omitempty"`
	AskedOutput string     `json:",omitempty"`
	// Round counts the times that its check has sent it back. HasOwnWork is set when its files have what it made before.
	Round      int  `json:",omitempty"`
	HasOwnWork bool `json:",omitempty"`
	// LastOutput is how its last attempt ended. It is filled in from LastLog.
	LastOutput, LastLog string `json:",omitempty"`
	// LastWasCheck is set if that is the output of a check, which the agent has not seen.
	LastWasCheck bool `json:",omitempty"`
	// Others are the changes that its work could not land beside, and OwnDiff that work if it conflicts with them.
	Others  []Other `json:",omitempty"`
	OwnDiff string  `json:",omitempty"`
	// Conflicts names the files in which some of the work that it goes on from could not be put.
	Conflicts []string `json:",omitempty"`
	// Remarks say how the attempt's copy differs from the user's checkout.
	Remarks []string `json:",omitempty"`

	// Facts are the request and the notes in full, and never what another task made of them.
	Facts string
	// Draft is what a reviewer judges, or what a reviser made before. It is filled in from DraftPath.
	Draft, DraftPath string
	Reviewing        bool
	// Feedback is set for a reviser.
	Feedback string
}

// Earlier is what the runs that a run continues have left, newest first.
type Earlier struct {
	Requests []string
	Results  []Input
	// Changed has the files that they changed in the working directory.
	Changed []string
	// Offers are for the tasks that have no other conversation to go on with.
	Offers []Offer
}

// Input is the result of one task.
type Input struct {
	ID, Title string
	// IsAgents is set if an agent gave it. Doer is the step of a reviewed task that did.
	IsAgents bool   `json:",omitempty"`
	Doer     string `json:",omitempty"`
	Failed   bool
	Files    []string
	// Unlanded is its change, if that has not landed.
	Unlanded *state.Change `json:",omitempty"`
	// Text is filled in from the file at Path, within the budget. Log is the whole output.
	Text, Path, Log string
}

// Other is another task's change, which has landed.
type Other struct {
	ID, Title, Check string
	Change           *state.Change
	// Diff is filled in from Change.
	Diff string
}

// DescribeOthers gives each of the Others its words.
func (c *Context) DescribeOthers(plan *taskgraph.Plan) {
	for n := range c.Others {
		i, _ := plan.Index(c.Others[n].ID)
		c.Others[n].Title = shortTitle(&plan.Nodes[i])
		_, first := plan.CheckOf(i)
		c.Others[n].Check = CheckLine(&plan.Nodes[first].Task)
	}
}

func shortTitle(node *taskgraph.Node) string {
	const longest = 300
	title := node.Title()
	return strings.ToValidUTF8(title[:min(len(title), longest)], "")
}

// InputOf describes the result of a run's task i. Its files are named from dir.
func InputOf(run *state.Run, dir string, i int) Input {
	const mostFiles = 20
	node, record := &run.Plan.Nodes[i], &run.Tasks[i]
	input := Input{ID: node.ID, Title: shortTitle(node), Failed: record.Status == state.Failed}
	input.IsAgents = node.Run == ""
	if doer := run.Doer(i); doer != i && doer != taskgraph.None {
		input.Doer = run.Plan.Nodes[doer].ID
	}
	if record.Change != nil && record.Change.Landed {
		input.Files = record.Change.Files[:min(len(record.Change.Files), mostFiles)]
	}
	if record.Output != "" && len(record.Attempts) > 0 {
		input.Path = filepath.Join(dir, record.Output)
		input.Log = input.Path
		if node.Duty != taskgraph.Adopt {
			input.Log = filepath.Join(dir, state.LogName(record.LastAttempt()))
		}
	}
	return input
}

// inputsOf lists the results that task i gets. A join, or a node whose condition did not hold,
// has none of its own and stands for the tasks behind it. One that replaces another adds to theirs.
func inputsOf(run *state.Run, i int) []Input {
	var sources []int
	seen := map[int]bool{}
	for queue := slices.Clone(run.Plan.Nodes[i].Deps); len(queue) > 0; queue = queue[1:] {
		dep := queue[0]
		if seen[dep] {
			continue
		}
		seen[dep] = true
		node, unneeded := &run.Plan.Nodes[dep], run.Tasks[dep].Status == state.Unneeded
		onlyGathers := node.Join || node.IsFinder()
		if onlyGathers || node.Replaces != taskgraph.None || unneeded && len(node.When) > 0 {
			queue = append(queue, node.Deps...)
		}
		// An item has its own line, and would pay for all the others.
		isOnlyItems := node.Lists && node.Run != "" && run.Plan.Nodes[i].IsItem()
		if !onlyGathers && !unneeded && !isOnlyItems {
			sources = append(sources, dep)
		}
	}
	// It may go on from the conversation of an agent task behind a command, and must not know less if it cannot.
	for _, agent := range Predecessors(run.Plan, i, func(dep int) bool { return run.Tasks[dep].Status != state.Completed }) {
		if result := run.Plan.Nodes[agent].Group.Last; !seen[result] {
			seen[result], sources = true, append(sources, result)
		}
	}
	slices.Sort(sources)
	inputs := make([]Input, len(sources))
	for n, source := range sources {
		inputs[n] = InputOf(run, "", source)
	}
	return inputs
}

const (
	requestFile = "request.txt"
	// NotesFile has the notes that a prompt may shorten. It is in the run's folder.
	NotesFile = "notes.txt"
	// overhead is what one result costs before any of its text: its heading and a pointer to the log.
	overhead = 200
	// shortest is the least of a result that is worth showing.
	shortest = 200
)

// resultPath leaves the path of an earlier run's result as it is.
func (h *Host) resultPath(name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(h.Results, filepath.Base(name))
}

func (w *Worker) fillContext(ctx context.Context, a *Attempt) error {
	c := &a.Context
	c.Inputs = slices.Clone(c.Inputs)
	for n := range c.Inputs {
		input := &c.Inputs[n]
		input.Path, input.Log = a.resultPath(input.Path), a.resultPath(input.Log)
	}
	if err := c.fill(a.Results, cmp.Or(w.ContextBudget, DefaultContextBudget)); err != nil {
		return err
	}
	w.readLastAttempt(ctx, a)
	return w.readDraft(ctx, a)
}

// readLastAttempt leaves out what cannot be read, since the agent can still run the check and see the files.
func (w *Worker) readLastAttempt(ctx context.Context, a *Attempt) {
	c, share := &a.Context, cmp.Or(w.ContextBudget, DefaultContextBudget)/2
	if c.LastLog != "" {
		c.LastOutput, _ = state.Tail(a.resultPath(c.LastLog), share)
	}
	c.Others = slices.Clone(c.Others)
	diffs := make([]string, len(c.Others))
	for n, other := range c.Others {
		diffs[n], _ = w.Workspace.Diff(ctx, other.Change)
	}
	for n, size := range shares(len(diffs), share, func(n int) int { return len(diffs[n]) }) {
		c.Others[n].Diff = state.Shorten(diffs[n], size, "")
	}
	if len(c.Conflicts) > 0 && a.From != nil {
		diff, _ := w.Workspace.Diff(ctx, a.From)
		c.OwnDiff = state.Shorten(partsAbout(diff, c.Conflicts), largestDraft/8, "")
	}
}

// partsAbout returns what a patch says of some files, or all of it if it names them in some other way.
func partsAbout(patch string, files []string) string {
	const heading = "\ndiff --git "
	var wanted strings.Builder
	for part := range strings.SplitSeq("\n"+patch, heading) {
		names, _, _ := strings.Cut(part, "\n")
		if slices.ContainsFunc(files, func(file string) bool { return strings.Contains(names, file) }) {
			wanted.WriteString(heading + part)
		}
	}
	return cmp.Or(wanted.String(), patch)
}

// fill reads the results into the context. Dependencies share the budget
// evenly; earlier runs get what is left, so the oldest are shortened first.
func (c *Context) fill(dir string, budget int) error {
	c.Facts = strings.TrimSpace(c.Request + "\n" + strings.Join(slices.DeleteFunc(slices.Clone(c.Notes), func(note string) bool { return strings.Contains(c.Request, note) }), "\n"))
	c.Request = state.Shorten(c.Request, budget/2, filepath.Join(dir, requestFile))
	c.Notes = slices.Clone(c.Notes)
	// Only a long note, such as a pasted log, is shortened: a short one may be a constraint.
	for n, share := range shares(len(c.Notes), budget, func(n int) int { return len(c.Notes[n]) }) {
		c.Notes[n] = state.Shorten(c.Notes[n], max(share, 10*shortest), filepath.Join(dir, NotesFile))
	}

	c.Inputs = c.affordable(c.Inputs, &budget)
	reserved := min(budget/4, len(c.Earlier)*(overhead+shortest))
	budget -= reserved
	for n, share := range shares(len(c.Inputs), budget, func(n int) int { return c.Inputs[n].size() }) {
		if err := c.Inputs[n].read(share, &budget); err != nil {
			return err
		}
	}
	budget += reserved
	c.Earlier = c.affordable(slices.Clone(c.Earlier), &budget)
	for n := range c.Earlier {
		if err := c.Earlier[n].read(max(shortest, budget-shortest*(len(c.Earlier)-n-1)), &budget); err != nil {
			return err
		}
	}
	return nil
}

// affordable keeps as many results as the budget has room to show the least of.
func (c *Context) affordable(inputs []Input, budget *int) []Input {
	for n := range inputs {
		cost := overhead + len(inputs[n].Title)
		if n > 0 && *budget-cost < shortest*(n+1) {
			c.Omitted += len(inputs) - n
			return inputs[:n]
		}
		*budget -= cost
	}
	return inputs
}

// shares divides a budget evenly, and passes what a small item does not need to the larger ones.
func shares(count, budget int, size func(int) int) []int {
	sizes, order := make([]int, count), make([]int, count)
	for n := range count {
		sizes[n], order[n] = size(n), n
	}
	slices.SortStableFunc(order, func(a, b int) int { return sizes[a] - sizes[b] })
	for done, n := range order {
		sizes[n] = min(sizes[n], max(0, budget)/(count-done))
		budget -= sizes[n]
	}
	return sizes
}

func (in *Input) size() int {
	info, err := os.Stat(in.Path)
	if err != nil {
		return 0
	}
	return int(info.Size())
}

func (in *Input) read(size int, budget *int) (err error) {
	if in.Path == "" {
		return nil
	}
	in.Text, err = state.Excerpt(in.Path, size, in.Log)
	if err != nil {
		return fmt.Errorf("cannot read the result of %s: %w", in.ID, err)
	}
	*budget -= min(size, len(in.Text))
	return nil
}
