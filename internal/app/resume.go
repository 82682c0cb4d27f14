package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/compiler"
	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/proc"
	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Resumption names a run and what to do again in it.
type Resumption struct {
	RunID string
	From  []string
	Hint  string
}

// Resume continues a run, as Run starts one.
func (a *App) Resume(ctx context.Context, r Resumption, session Session) (outcome *result.Outcome, err error) {
	err = a.WithRun(r.RunID, func(store *state.Store, id string) error {
		run, err := store.Load(id)
		if err != nil {
			return err
		}
		a.learnSecrets(run)
		how := run.Settings
		if run.Status == state.Running {
			how.List = nil // Reopen says best that the run itself is going
		}
		journal, err := a.claimTaskList(store, how, func() (*state.Journal, error) { return store.Reopen(id, true) })
		if err != nil {
			return err
		}
		defer journal.Close()
		outcome, err = a.resume(ctx, store, journal, r, session)
		return err
	})
	return outcome, err
}

func (a *App) resume(ctx context.Context, store *state.Store, journal *state.Journal, r Resumption, session Session) (*result.Outcome, error) {
	run := journal.Run
	a.Dir = filepath.Join(a.Root, run.Settings.Dir)
	resumption := executor.Resumption{Settings: run.Settings, Hint: r.Hint}
	session.Adjust(&resumption.Settings)
	graph, err := a.currentGraph(ctx, run, &resumption.Settings)
	if err == nil {
		graph, err = stillDoneOnBranch(graph, run, &resumption.Settings, r.From)
	}
	if err != nil {
		return nil, err
	}
	if resumption.Settings.NoVerify {
		graph = executor.WithoutClosing(graph)
	}
	events, err := a.resumedPlan(&resumption, graph, run, r.From)
	if err != nil {
		return nil, err
	}
	again := map[string]bool{}
	for _, e := range events[1:] {
		again[e.Task] = true
	}
	hasUnlanded := slices.ContainsFunc(run.Tasks, func(task state.Record) bool { return task.AwaitsLanding() })
	hasCombined := slices.ContainsFunc(run.AllLanded(), func(landed state.Landed) bool { return landed.Combined })
	l, err := a.prepare(resumption.Plan, resumption.Settings, session, func(i int) bool { return !again[resumption.Plan.Nodes[i].ID] }, hasUnlanded || hasCombined)
	if err != nil {
		return nil, err
	}
	redone := formerIDs(events[0], again)
	kept := keptIDs(events[0])
	isRedone := func(i int) bool { return redone[run.Plan.Nodes[i].ID] || !kept[run.Plan.Nodes[i].ID] }
	if err := a.checkStillLanded(run, isRedone, session.Approve); err != nil {
		return nil, err
	}
	if err := a.clearLeftovers(run, session.Hurry); err != nil {
		return nil, err
	}
	if err := l.workspace.Check(); err != nil {
		return nil, err
	}
	l.wasCutOff = run.Status == state.Interrupted || run.Undone
	if err := a.planFileOf(run.Settings).takeBack(marksOf(run, func(id string) bool { return redone[id] })); err != nil {
		return nil, err
	}
	for _, e := range events {
		if err := journal.Record(e); err != nil {
			return nil, err
		}
	}
	if err := (state.StateValidator{}).Validate(run); err != nil {
		return nil, fmt.Errorf("resuming would leave run %s in an impossible state, so nothing was run:\n%w", run.ID, err)
	}
	if err := journal.Summarize(); err != nil {
		return nil, err
	}
	return a.execute(ctx, store, journal, l, session, events[1:])
}

// learnSecrets finds again, in a run's file, the secrets that its stored graph is without.
func (a *App) learnSecrets(run *state.Run) {
	if run.Settings.Source == "" {
		return
	}
	place, _ := usersPlan(filepath.Join(a.Root, run.Settings.Source))
	source, _ := place.load()
	a.Secrets.Learn(source.Text)
	for _, text := range source.Files {
		a.Secrets.Learn(text)
	}
}

// formerIDs returns the ids that tasks had before a resume, whose plan may have renamed them.
func formerIDs(planned *state.Event, ids map[string]bool) map[string]bool {
	former := map[string]bool{}
	for id := range ids {
		if old, renamed := planned.Renamed[id]; renamed {
			id = old
		}
		former[id] = true
	}
	return former
}

// keptIDs returns the ids, present and former, of the tasks that a resume's plan has.
func keptIDs(planned *state.Event) map[string]bool {
	kept := map[string]bool{}
	for i := range planned.Plan.Nodes {
		kept[planned.Plan.Nodes[i].ID] = true
	}
	for _, former := range planned.Renamed {
		kept[former] = true
	}
	return kept
}

// currentGraph rereads the file that the run came from, if there is one, and adds again what the run was extended by.
func (a *App) currentGraph(ctx context.Context, run *state.Run, how *state.Settings) (*taskgraph.Graph, error) {
	// The first release left a document task's access to be worked out.
	recorded := run.Plan.Graph.Clone()
	compiler.Complete(recorded, false)
	if run.Settings.Source == "" {
		return recorded, nil
	}
	file, err := filepath.Rel(a.Dir, filepath.Join(a.Root, run.Settings.Source))
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(a.path(file)); errors.Is(err, fs.ErrNotExist) {
		a.Notify(file + " is gone, so the run goes on with the graph that it recorded")
		return recorded, nil
	}
	in := Input{File: file, Part: how.Part, Review: how.Review, Gate: how.Gate, Goals: how.Goals, unticked: marksOf(run, nil), recorded: recorded}
	in.Each, in.EachLine, in.Batch, in.Branch = how.Each, how.EachLine, how.Batch, how.Branch
	if how.List != nil {
		in.Tag, in.needs = how.List.Tag, how.List.Needs
	}
	compiled, err := a.Compile(ctx, in)
	if err != nil {
		return nil, err
	}
	// A plan whose format was not known yet was run as a request, and goes on as one.
	if compiled.list != nil && recorded.Request != "" {
		text, _ := planPlace{}.read(a.path(file), compiler.MaxRequestSize)
		if strings.TrimSpace(text) == strings.TrimSpace(recorded.Request) {
			return recorded, nil
		}
	}
	// A newer compiler may cut the same request differently, which is no reason to run it again.
	hasSameText := func(a, b taskgraph.Task) bool { return a.Text == b.Text && a.Type == b.Type }
	if compiled.isRequest && compiled.Graph.Request == recorded.Request {
		if !slices.EqualFunc(compiled.Graph.WithAgain(run.Extensions).Tasks, recorded.WithoutItems().Tasks, hasSameText) {
			return recorded, nil
		}
		compiled.Graph.Notes = recorded.Notes
	}
	for _, note := range recorded.Notes {
		if isAttachment(note) && !slices.Contains(compiled.Graph.Notes, note) {
			compiled.Graph.Notes = append(compiled.Graph.Notes, note)
		}
	}
	// A file that has since appeared beside the plan is no reason to run everything again.
	if how.List != nil && compiled.list != nil {
		// Nor is a newer detoks that reads the plan as another format, and so words its tasks differently.
		if formatIn(compiled.Graph) != formatIn(recorded) {
			a.Notify(file + " is now read as another format, so the run goes on with the graph that it recorded")
			return recorded, nil
		}
		compiled.Graph.Notes[0] = run.Plan.Graph.Notes[0]
		compiled.Graph = withRecordedEdges(compiled.Graph, run)
	}
	how.List = compiled.list
	return compiled.Graph.WithAgain(run.Extensions), nil
}

// withRecordedEdges leaves a plan's completed tasks in the order in which they ran.
// Inferred edges shift when another item is edited or a newer detoks reads the plan, and that is no reason to pay for a task again.
func withRecordedEdges(g *taskgraph.Graph, run *state.Run) *taskgraph.Graph {
	kept, ran := g.Clone(), map[string]*taskgraph.Task{}
	for n, t := range run.Plan.Graph.Tasks {
		if i, _ := run.Plan.Index(t.ID); run.Tasks[i].Status == state.Completed || t.Done {
			ran[t.ID] = &run.Plan.Graph.Tasks[n]
		}
	}
	for i := range kept.Tasks {
		if t, was := &kept.Tasks[i], ran[kept.Tasks[i].ID]; was != nil && was.Text == t.Text && !t.Join {
			t.DependsOn, t.Guessed, t.Why = was.DependsOn, was.Guessed, was.Why
		}
	}
	if len(taskgraph.DAGValidator{}.Validate(kept)) > 0 {
		return g // an item has been removed or moved
	}
	return kept
}

// formatIn returns the words in which a plan's first note names its format.
func formatIn(g *taskgraph.Graph) string {
	words, _, _ := strings.Cut(g.Notes[0], " plan ")
	return words
}

// clearLeftovers ends what a killed detoks left running, so that no attempt overlaps
// its own rerun, and saves the unfinished work in its copies.
func (a *App) clearLeftovers(run *state.Run, hurry <-chan struct{}) error {
	defer sweepConversations(run.ID)
	marks := append(executor.CheckMarks(run.ID, run.Settings.Jobs), executor.Mark(run.ID, 0))
	for _, task := range run.Tasks {
		if task.Status == state.Interrupted && len(task.Attempts) > 0 {
			marks = append(marks, executor.Mark(run.ID, task.Attempts[len(task.Attempts)-1]))
		}
	}
	if proc.Stop(marks, hurry) {
		a.Notify("stopped the processes that run " + run.ID + " had left running")
	}
	if !usesGit(run) {
		return nil
	}
	repository, err := a.repository()
	if repository == nil {
		return err
	}
	places, err := repository.Salvage(run.ID)
	for _, place := range places {
		a.Notify("unfinished work is kept in " + place)
	}
	return err
}

func usesGit(run *state.Run) bool {
	return run.Settings.Branch != "" || !run.Settings.InPlace && hasAgentTask(run.Plan)
}
