package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/proc"
	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Watcher shows a run as it goes.
type Watcher interface {
	executor.Observer
	// Begin is called once nothing stands in the run's way. again holds a resume's reasons.
	// plan has an example item for each fan-out, and is nil for a run on other machines.
	Begin(run *state.Run, plan *executor.AssignedPlan, again []*state.Event)
}

// Session is the person, or the absence of one, at a run or a resume.
type Session struct {
	Watcher  Watcher
	Approver executor.Approver
	// Approve opens the named gates, and Yes all of them.
	Approve []string
	Yes     bool
	Hurry   <-chan struct{}
	// Adjust applies the command line to the settings.
	Adjust func(*state.Settings)
}

// Opened returns the nodes that Approve names.
func (s Session) Opened(plan *taskgraph.Plan) (nodes []int, err error) {
	for _, id := range s.Approve {
		i, err := plan.Find(id)
		if err != nil {
			return nil, fmt.Errorf("--approve: %w", err)
		}
		if plan.Nodes[i].Manual {
			return nil, fmt.Errorf("--approve: %s is for a person to do; once it is done, approve it", id)
		}
		nodes = append(nodes, plan.Parts(i)...)
	}
	return nodes, nil
}

// Settings returns how a new run would go.
func (a *App) Settings(adjust func(*state.Settings)) (state.Settings, error) {
	config, err := a.configure()
	if err != nil {
		return state.Settings{}, err
	}
	how := state.Settings{
		Schedule: string(executor.Eager),
		Limits:   state.Limits{Tokens: config.MaxTokens, Cost: config.MaxCost, Time: config.MaxTime, Steps: config.MaxSteps},
	}
	how.Dir, err = filepath.Rel(a.Root, a.Dir)
	if adjust != nil {
		adjust(&how)
	}
	if how.Jobs == 0 {
		// An agent mostly waits for its model, and so needs no core of its own.
		how.Agents, how.Commands = 8, max(4, runtime.NumCPU())
		how.Jobs = how.Agents + how.Commands
	}
	return how, err
}

// launch is a run that has passed every check.
type launch struct {
	*assigned
	// expected is the same with an item for each fan-out that has none yet.
	expected  *assigned
	how       state.Settings
	workspace workspace.Options
	opened    []int
	wasCutOff bool
}

// prepare checks that a plan can run. hasEarlierEdits is set if changes from before a resume may still have to land, or to be checked.
func (a *App) prepare(plan *taskgraph.Plan, how state.Settings, session Session, finished func(node int) bool, hasEarlierEdits bool) (l *launch, err error) {
	l = &launch{how: how}
	l.assigned, err = a.assign(plan, how)
	if err != nil {
		return nil, err
	}
	l.expected, err = a.expect(l.assigned, how, how.Branch == "")
	if err != nil {
		return nil, err
	}
	if err := l.expected.Err(func(i int) bool { return i < len(plan.Nodes) && finished(i) }); err != nil {
		return nil, err
	}
	l.opened, err = session.Opened(plan)
	if err != nil {
		return nil, err
	}
	return l, a.planWorkspace(l, hasEarlierEdits)
}

func (a *App) planWorkspace(l *launch, hasEarlierEdits bool) (err error) {
	how := l.how
	var repository *workspace.Repository
	if how.Branch != "" || hasEarlierEdits || l.expected.hasPlace(executor.InCopy) {
		repository = l.expected.repository
	}
	// The tasks that made those edits may have left the plan.
	if hasEarlierEdits && repository == nil && !how.InPlace {
		repository, err = a.repository()
		if err != nil {
			return err
		}
	}
	l.workspace, err = a.workspaceOptions(repository)
	if err != nil {
		return err
	}
	l.workspace.Branch, l.workspace.BranchFrom = how.Branch, how.BranchFrom
	l.workspace.HasEditors = l.expected.has(func(node *taskgraph.Node, job *executor.Assignment) bool {
		return job.Place == executor.InCopy && node.Access == taskgraph.EditAccess
	})
	if how.List != nil && repository != nil {
		place := planPlace{path: filepath.Join(a.Root, how.Source)}
		for _, file := range append([]string{""}, how.List.Files...) {
			within, _ := filepath.Rel(repository.Top(), place.pathOf(file))
			l.workspace.TaskList = append(l.workspace.TaskList, within)
			// If git ignores it, no diff would show that an agent has rewritten the plan.
			l.workspace.Private = append(l.workspace.Private, workspace.ExactPattern(within))
		}
	}
	return nil
}

func (a *App) prepareNew(compiled Compiled, session Session) (*launch, error) {
	how, err := a.Settings(session.Adjust)
	if err != nil {
		return nil, err
	}
	how.Source, how.Part, how.List, how.Review, how.Gate = compiled.Source, compiled.part, compiled.list, compiled.review, compiled.gate
	how.Goals, how.Planner = compiled.goals, compiled.planner
	how.NoVerify = how.NoVerify || executor.IsPerItem(how.Branch) // items' branches are never combined
	how.Each, how.EachLine, how.Batch = compiled.each, compiled.eachLine, compiled.batch
	graph, err := a.withoutDoneOnBranch(compiled.Graph, &how)
	if err != nil {
		return nil, err
	}
	plan, err := a.lower(graph, how)
	if err != nil {
		return nil, err
	}
	return a.prepare(plan, how, session, func(int) bool { return false }, false)
}

// DryRun checks that a graph could run, and writes nothing.
func (a *App) DryRun(compiled Compiled, session Session) (*executor.AssignedPlan, error) {
	l, err := a.prepareNew(compiled, session)
	if err != nil {
		return nil, err
	}
	for _, caution := range l.expected.Cautions(l.how.Limits) {
		a.Notify(caution)
	}
	if len(l.FanOuts) > 0 {
		return a.Inspect(compiled, l.how)
	}
	return l.AssignedPlan, nil
}

// Run runs a graph. continues, unless nil, names the run that it follows ("" for the latest).
// The Outcome is nil if nothing ran; an error beside one means that the run could not be recorded.
func (a *App) Run(ctx context.Context, compiled Compiled, continues *string, session Session) (*result.Outcome, error) {
	if continues != nil {
		earlier, err := a.Load(*continues)
		if err != nil {
			return nil, err
		}
		session.Adjust, err = a.following(earlier.Run, session.Adjust)
		if err != nil {
			return nil, err
		}
		compiled, err = a.withCheckOf(earlier.Run, compiled)
		if err != nil {
			return nil, err
		}
	}
	l, err := a.prepareNew(compiled, session)
	if err == nil {
		err = l.workspace.Check()
	}
	if err != nil {
		return nil, err
	}
	var outcome *result.Outcome
	err = a.withStore(state.Create, func(store *state.Store) error {
		journal, err := a.claimTaskList(store, l.how, func() (*state.Journal, error) { return store.Begin(l.Plan, l.how, compiled.planning) })
		if err != nil {
			return err
		}
		defer journal.Close()
		outcome, err = a.execute(ctx, store, journal, l, session, nil)
		if outcome == nil {
			err = errors.Join(err, a.forget(journal, l.workspace.Repository))
		}
		return err
	})
	return outcome, err
}

// forget removes a run, and all that is kept of it. repository may be nil.
func (a *App) forget(journal *state.Journal, repository *workspace.Repository) error {
	if repository != nil {
		if err := repository.Forget(journal.Run.ID); err != nil {
			return err
		}
	}
	if err := cmp.Or(forgetConversations(journal.Run.ID), forgetConversations(journal.Run.Settings.Planner)); err != nil {
		return err
	}
	return journal.Delete()
}

func (a *App) execute(ctx context.Context, store *state.Store, journal *state.Journal, l *launch, session Session, again []*state.Event) (*result.Outcome, error) {
	ctx, release := journal.Interruptible(ctx)
	defer release()
	earlier, err := earlierRuns(store, l.how.Continues)
	if err != nil {
		return nil, err
	}
	if l.how.Planner != "" {
		earlier.Offers = slices.Insert(earlier.Offers, 0, executor.Offer{Of: "the planner", Name: executor.ConversationName(l.how.Planner, 1)})
	}
	opened, err := workspace.Open(ctx, l.workspace, journal.Run.ID)
	if err == nil {
		err = cmp.Or(opened.NameBranches(l.Plan), recordUncommitted(journal, opened))
	}
	if err != nil {
		return nil, err
	}
	space := &growing{}
	space.Store(opened)
	session.Watcher.Begin(journal.Run, l.expected.AssignedPlan, again)
	for _, caution := range l.expected.Cautions(l.how.Limits) {
		a.Notify(caution)
	}
	driver := &executor.Executor{
		Journal: journal, Plan: l.AssignedPlan,
		Worker:   a.worker(l.workspace, space),
		Observer: session.Watcher, Allowed: l.opened, AllAllowed: session.Yes,
		Earlier: earlier, Hurry: session.Hurry, Undo: a.undoer(journal, space, func() {}),
	}
	if session.Approver != nil {
		driver.Approver = remembering{session.Approver, a}
	}
	driver.Assign = func(plan *taskgraph.Plan) (_ *executor.AssignedPlan, err error) {
		extended := &launch{how: l.how}
		extended.assigned, err = a.assign(plan, l.how)
		extended.expected = extended.assigned
		if err == nil && space.Load().Repository == nil && extended.hasPlace(executor.InCopy) {
			err = cmp.Or(a.planWorkspace(extended, false), space.addRepository(ctx, extended.workspace, journal.Run.ID))
			driver.ProjectChecks = a.worker(extended.workspace, space).ProjectChecks
		}
		if err == nil {
			err = space.Load().NameBranches(plan)
		}
		if err != nil {
			return nil, err
		}
		return extended.AssignedPlan, nil
	}
	if file := a.planFileOf(l.how); file != nil {
		ticks := &ticker{planFile: file, Observer: session.Watcher, ticked: map[string]bool{}}
		driver.Observer, driver.Workspace = ticks, markGuard{space, file, ticks.hasTicked}
		driver.Undo = a.undoer(journal, space, ticks.work.Wait)
		defer ticks.work.Wait()
		// A kill may have come between recording a task and ticking it.
		for i, record := range journal.Run.Tasks {
			if id := journal.Run.Plan.Nodes[i].ID; l.wasCutOff && record.Status == state.Completed {
				ticks.tick(id, l.how.List.Marks[id])
			}
		}
	}
	err = driver.Run(ctx)
	if err == nil {
		// The branch has gained those that tasks have built on.
		err = cmp.Or(recordUncommitted(journal, space.Load()), journal.Flush())
	}
	a.tellBeads(journal.Run, closeIssues, nil)
	if err := space.Load().Close(journal.Run.Status == state.Completed); err != nil {
		a.Notify("some copies of the project could not be removed; detoks clean will try again: " + err.Error())
	}
	return &result.Outcome{Run: journal.Run, Dir: journal.Dir()}, err
}

// recordUncommitted records the user's files that the tasks of a run on a branch have, and the branch lacks.
func recordUncommitted(journal *state.Journal, space *workspace.Workspace) error {
	if space.Branch == "" {
		return nil
	}
	files, err := space.NotOnBranch()
	if err != nil {
		return err
	}
	return journal.Record(&state.Event{Kind: state.Compared, Uncommitted: state.UncommittedOf(files)})
}

func (a *App) worker(options workspace.Options, space executor.Workspace) executor.Worker {
	worker := executor.Worker{Shell: options.Shell, Workspace: space, ContextBudget: a.settings.ContextBudget, Suspended: proc.Suspended, Locks: &executor.Locks{}}
	worker.Conversations, worker.KeepsItemsApart = conversationsFolder(), executor.IsPerItem(options.Branch)
	if options.Repository != nil {
		commands := a.settings.commands().ByName()
		worker.ProjectChecks = slices.Compact(slices.DeleteFunc([]string{commands["build"], commands["test"]}, func(command string) bool { return command == "" }))
	}
	return worker
}
