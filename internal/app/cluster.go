package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/detoks/detoks/compiler"
	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/project"
	"github.com/detoks/detoks/internal/runner"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Shipment is a run whose files and graph are on a git remote, for other machines to do.
type Shipment struct {
	ID, Remote string
	// Start is the commit of the files, and GraphCommit the one that holds GraphFile.
	Start, GraphCommit string
	// GoalsCommit, unless empty, holds GoalsFile. Commands stay out of Settings, which Temporal stores.
	GoalsCommit string `json:",omitempty"`
	// Settings has its Dir and Source relative to the top of the repository.
	Settings state.Settings
	Planning *state.Usage `json:",omitempty"`
}

// The names under which a Shipment's graph and its taskgraph.Goals are stored.
const (
	GraphFile = "graph.json"
	GoalsFile = "goals.json"
)

// Ship pushes a run's files and graph. Without a Branch in its settings, the run's id names one.
func (a *App) Ship(compiled Compiled, remote string, adjust func(*state.Settings)) (*Shipment, error) {
	how, err := a.Settings(adjust)
	if err != nil {
		return nil, err
	}
	how.NoVerify = how.NoVerify || executor.IsPerItem(how.Branch) // items' branches are never combined
	how.Review, how.Goals.Rounds = compiled.review, compiled.goals.Rounds
	s := &Shipment{ID: state.NewID(time.Now().UTC()), Settings: how, Planning: compiled.planning}
	s.Settings.Branch = cmp.Or(how.Branch, "detoks/"+s.ID)
	repository, err := a.repository()
	if repository == nil {
		return nil, cmp.Or(err, errors.New("code reaches the workers through git, and this is no git repository"))
	}
	s.Settings.Dir, err = filepath.Rel(repository.Top(), a.Dir)
	if err != nil {
		return nil, err
	}
	if within, _ := filepath.Rel(repository.Top(), filepath.Join(a.Root, compiled.Source)); compiled.list != nil && filepath.IsLocal(within) {
		s.Settings.Source, s.Settings.List = within, &state.TaskList{Tag: compiled.list.Tag}
	}
	var graph strings.Builder
	if err := taskgraph.Write(&graph, portable(compiled.Graph, repository.Top(), a.Dir), taskgraph.JSON); err != nil {
		return nil, err
	}
	goals, err := taskgraph.MarshalJSON(compiled.goals)
	if err != nil {
		return nil, err
	}
	if name := a.Secrets.KeyIn(graph.String() + string(goals)); name != "" {
		return nil, fmt.Errorf("the graph holds the value of %[1]s, which would be pushed to the remote; write $%[1]s, and set it on the workers", name)
	}
	destination, err := repository.Remote(remote, s.ID)
	if err != nil {
		return nil, err
	}
	base, err := a.baseOn(repository, destination, compiled.Graph, s.Settings)
	if err != nil {
		return nil, err
	}
	var plan []string
	if s.Settings.List != nil {
		plan = append(specifications(filepath.Join(a.Root, compiled.Source)), filepath.Join(a.Root, compiled.Source))
	}
	outgoing, err := repository.Outgoing(base, plan)
	if err != nil {
		return nil, err
	}
	s.Start = outgoing.Commit
	if name, err := destination.AddedKey(a.Secrets, cmp.Or(base, "HEAD"), s.Start); name != "" || err != nil {
		return nil, cmp.Or(err, fmt.Errorf("your uncommitted changes hold the value of %s, which would be pushed to the remote", name))
	}
	switch {
	case len(outgoing.Edited) == 0:
	case executor.IsPerItem(how.Branch):
		a.Notify(fmt.Sprintf("your uncommitted changes, such as to %s, are not sent, since every item's branch would get them", outgoing.Edited[0]))
	case base != "":
		a.Notify(fmt.Sprintf("the run goes on from branch %s, so your uncommitted changes, such as to %s, are not sent", s.Settings.Branch, outgoing.Edited[0]))
	default:
		a.Notify(fmt.Sprintf("your uncommitted changes, such as to %s, go to the remote as the branch's first commit", outgoing.Edited[0]))
	}
	if len(outgoing.Added) > 0 {
		a.Notify("these files of the plan are not tracked, and go to the remote all the same: " + strings.Join(outgoing.Added, ", "))
	}
	if len(outgoing.Left) > 0 {
		a.Notify(fmt.Sprintf("files that git does not track, such as %s, are not sent; git add those that the tasks need", outgoing.Left[0]))
	}
	if len(outgoing.EditedSubmodules) > 0 {
		a.Notify("uncommitted changes in the submodule " + outgoing.EditedSubmodules[0] + " are not sent")
	}
	if err := destination.UploadLFS("", s.Start); err != nil {
		return nil, err
	}
	s.GraphCommit, err = destination.Store(map[string]string{GraphFile: graph.String(), GoalsFile: string(goals)})
	if err != nil {
		return nil, err
	}
	s.Remote, s.GoalsCommit = destination.URL, s.GraphCommit
	return s, destination.Push(map[workspace.RefKind]string{workspace.Code: s.Start, workspace.Text: s.GraphCommit})
}

// baseOn returns the commit that a run's branches start from, or "" for the working directory.
func (a *App) baseOn(repository *workspace.Repository, remote *workspace.Remote, graph *taskgraph.Graph, how state.Settings) (string, error) {
	if !executor.IsPerItem(how.Branch) {
		return repository.BaseOn(remote, how.Branch)
	}
	plan, err := taskgraph.NewPlan(graph)
	if err != nil {
		return "", err
	}
	if err := checkItemBranches(plan, how); err != nil {
		return "", err
	}
	base, unpushed, err := repository.BaseOfItems(remote, how.Branch)
	if len(unpushed) > 0 {
		a.Notify("items go on from the remote's branches, and not from your own, which differ: " + workspace.Brief(unpushed))
	}
	return base, err
}

// portable returns a graph whose words name the project's files from dir, and not by their place on this machine.
func portable(g *taskgraph.Graph, top, dir string) *taskgraph.Graph {
	up, _ := filepath.Rel(dir, top)
	moved := g.Clone()
	moved.Request = runner.Relocate(g.Request, top, up)
	for i, note := range moved.Notes {
		moved.Notes[i] = runner.Relocate(note, top, up)
	}
	for i, task := range moved.Tasks {
		moved.Tasks[i].Text, moved.Tasks[i].Source = runner.Relocate(task.Text, top, up), runner.Relocate(task.Source, top, up)
	}
	return moved
}

// RemoteRun is what a machine needs to make the attempts of someone else's run.
type RemoteRun struct {
	*executor.AssignedPlan
	executor.Worker
	Secrets *state.Secrets
	// Unready says why some task cannot run here, and Cautions what the user should know.
	Unready  error
	Cautions []string
}

// OpenRemoteRun assigns the graph of a shipment that is checked out in top, with this machine's configuration over the project's.
// Every attempt works in a copy under copies. variables are added to the environment of all that it starts.
func (a *App) OpenRemoteRun(top string, s *Shipment, graph *taskgraph.Graph, copies string, variables ...string) (*RemoteRun, error) {
	there, err := project.Find(filepath.Join(top, s.Settings.Dir))
	if err != nil {
		return nil, fmt.Errorf("the folder that the run was started in has no tracked file: %w", err)
	}
	there.Machine = a.Root
	// With the worker's connection a task could approve its own gates, and a project's tests would use the cluster's server.
	environ := slices.DeleteFunc(slices.Concat(variables, a.environ), func(variable string) bool { return strings.HasPrefix(variable, "TEMPORAL_") })
	local := &App{Project: there, Secrets: state.SecretsIn(a.environ), Notify: a.Notify, environ: environ}
	if err := state.MakeFolder(local.StateDir()); err != nil {
		return nil, err
	}
	// The first release left a document task's access to be worked out.
	compiler.Complete(graph, false)
	plan, err := local.lower(graph, s.Settings)
	if err != nil {
		return nil, err
	}
	assigned, err := local.assign(plan, s.Settings)
	if err != nil {
		return nil, err
	}
	expected, err := local.expect(assigned, s.Settings, false)
	if err != nil {
		return nil, err
	}
	for i := range assigned.Assignments {
		assigned.Assignments[i].PlaceAll(executor.InCopy)
	}
	assigned.repository.Copies = copies
	assigned.repository.UseLFSFrom(s.Remote)
	options, err := local.workspaceOptions(assigned.repository)
	if err != nil {
		return nil, err
	}
	space, err := workspace.Open(context.Background(), options, s.ID)
	run := &RemoteRun{
		AssignedPlan: assigned.AssignedPlan, Secrets: local.Secrets,
		Worker:  local.worker(options, space),
		Unready: expected.Err(func(int) bool { return false }), Cautions: expected.Cautions(s.Settings.Limits),
	}
	run.Conversations = copies + "-conversations"
	if list := s.Settings.List; list != nil {
		run.Workspace = markGuard{Workspace: space, plan: &planFile{app: local, path: filepath.Join(top, s.Settings.Source), tag: list.Tag}}
	}
	return run, err
}
