package app

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/detoks/detoks/compiler"
	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/runner"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// assigned is a plan with its runners, and the repository if its tasks need one.
type assigned struct {
	*executor.AssignedPlan
	repository *workspace.Repository
	agents     map[string]*agent
	// unusable says which fallbacks are passed over, and why.
	unusable []string
}

// Inspect lowers a graph, and says what would run each task.
func (a *App) Inspect(compiled Compiled, how state.Settings) (*executor.AssignedPlan, error) {
	plan, err := a.lower(compiled.Graph, how)
	if err != nil {
		return nil, err
	}
	if !compiled.isRecorded {
		plan, err = a.withKnownItems(plan, how, how.Branch == "", false)
		if err != nil {
			return nil, err
		}
	}
	s, err := a.assign(plan, how)
	if err != nil {
		return nil, err
	}
	return s.AssignedPlan, nil
}

// lower is the last step that may read a task's words, since only now is its runner known.
// What it decides is in the graph that the run records.
func (a *App) lower(g *taskgraph.Graph, how state.Settings) (*taskgraph.Plan, error) {
	settings, err := a.configure()
	if err != nil {
		return nil, err
	}
	isTextOnly := func(c runner.Config) bool { return runner.KindOf(c.Kind).TextOnly }
	if !slices.ContainsFunc(slices.Collect(maps.Values(settings.Runners)), isTextOnly) {
		return taskgraph.NewPlan(g)
	}
	usual, decided := a.usualRunner(how), g.Clone()
	for i := range decided.Tasks {
		if task := &decided.Tasks[i]; task.NeedsAgent() && isTextOnly(settings.Runners[cmp.Or(task.Runner, usual)]) {
			compiler.ForText(task)
		}
	}
	return taskgraph.NewPlan(decided)
}

func hasAgentTask(plan *taskgraph.Plan) bool {
	return slices.ContainsFunc(plan.Graph.Tasks, func(t taskgraph.Task) bool { return t.NeedsAgent() })
}

// assign gives each task to the shell or an agent. It starts no agent.
func (a *App) assign(plan *taskgraph.Plan, how state.Settings) (s *assigned, err error) {
	if _, err := a.configure(); err != nil {
		return nil, err
	}
	s = &assigned{agents: map[string]*agent{}}
	hasAgents := hasAgentTask(plan)
	if how.Branch != "" || hasAgents && !how.InPlace {
		s.repository, err = a.repository()
		if err != nil {
			return nil, err
		}
	}
	if how.Branch != "" && s.repository == nil {
		return nil, errors.New("--branch needs a git repository")
	}
	if err := checkItemBranches(plan, how); err != nil {
		return nil, err
	}
	if how.Runner != "" && a.agent(s, how.Runner).Kind == "" {
		return nil, s.agents[how.Runner].err
	}
	s.AssignedPlan = executor.Assign(plan, nil, s.repository != nil)
	if !hasAgents {
		return s, nil
	}
	usual, lint := a.usualRunner(how), a.settings.commands().ByName()["lint"]
	for i := range plan.Nodes {
		node, job := &plan.Nodes[i], &s.Assignments[i]
		job.OnlyLints = lint != "" && node.Run == lint
		if node.Closing {
			job.Agent = s.confinedAgent()
			continue
		}
		if !node.NeedsAgent() || node.Optional && !how.Optional {
			job.Place = min(job.Place, executor.ReadsTree) // it needs no copy
			continue
		}
		job.Runner = cmp.Or(node.Runner, usual)
		bare := *job
		if err := s.assignAgent(i, job, a.agent(s, job.Runner)); err != nil {
			s.Unassigned[i] = err
		}
		job.Allows = a.allows(a.agent(s, job.Runner).Allow)
		a.assignFallbacks(s, i, bare)
	}
	a.planConversations(s, how)
	return s, nil
}

// confinedAgent returns an agent of the tasks so far that keeps something from the code that it writes, or nil.
func (s *assigned) confinedAgent() executor.Runner {
	for _, job := range s.Assignments {
		if confined := job.Confined(); confined != nil {
			return confined
		}
	}
	return nil
}

var (
	errTextOnly    = errors.New(`an http runner only answers with text, and cannot change files or run commands. Give the task another runner, or "access: read" if text is all it needs`)
	errHeldInPlace = errors.New("an edit is reviewed in a copy of the project, which needs a git repository and no --in-place")
)

func (s *assigned) assignAgent(i int, job *executor.Assignment, agent *agent) error {
	node := &s.Nodes[i]
	switch {
	case agent.err != nil:
		return agent.err
	case agent.kind.TextOnly && node.Access > taskgraph.CheckAccess:
		return errTextOnly
	case agent.kind.TextOnly:
		job.Place = executor.ReadsTree
	case job.Place == executor.EditsTree && !s.HasResult(i):
		return errHeldInPlace
	case node.Access == taskgraph.ShellAccess && !agent.Shell:
		job.Gate = "needs approval: " + job.Runner + " may run any command for it"
	}
	job.Agent, job.MaxParallel = agent.runner, agent.MaxParallel
	return nil
}

func (s *assigned) has(test func(node *taskgraph.Node, job *executor.Assignment) bool) bool {
	for i := range s.Nodes {
		if test(&s.Nodes[i], &s.Assignments[i]) {
			return true
		}
	}
	return false
}

func (s *assigned) hasPlace(place executor.Place) bool {
	return s.has(func(_ *taskgraph.Node, job *executor.Assignment) bool { return job.Place == place })
}

// Cautions is what the user should know before any money is spent.
func (s *assigned) Cautions(limits state.Limits) []string {
	cautions := slices.Clone(s.unusable)
	for _, name := range slices.Sorted(maps.Keys(s.agents)) {
		if s.has(func(_ *taskgraph.Node, job *executor.Assignment) bool { return mayUse(job, name) }) {
			cautions = append(cautions, s.agents[name].cautions(name, limits, s.repository != nil)...)
		}
	}
	if s.has(func(_ *taskgraph.Node, job *executor.Assignment) bool {
		return job.Place == executor.EditsTree && job.Agent != nil
	}) {
		cautions = append(cautions, "editors take turns in the working directory itself, so this run has no undo")
	}
	return cautions
}

// billedKey names a variable that is set, and that the agent may bill in place of a login.
func (a *agent) billedKey() string {
	for _, key := range a.kind.Keys {
		if os.Getenv(key) != "" {
			return key
		}
	}
	return ""
}

func (a *agent) cautions(name string, limits state.Limits, hasCopies bool) (cautions []string) {
	if key := a.billedKey(); key != "" {
		cautions = append(cautions, fmt.Sprintf("%s is set, so %s may bill that API key instead of your subscription login; unset it to use the login", key, name))
	}
	switch cost := a.kind.Cost; {
	case limits.Cost == 0:
	case cost == runner.NoCost || cost == runner.CostIfPriced && a.Price == nil:
		cautions = append(cautions, fmt.Sprintf("%s reports no cost, so --max-cost cannot limit it", name))
	case cost == runner.CostIfItKnowsThePrice:
		cautions = append(cautions, fmt.Sprintf("--max-cost cannot limit %s unless it knows the model's price", name))
	}
	if a.kind.Unconfined && !hasCopies {
		cautions = append(cautions, fmt.Sprintf("there is no copy of the project to work in, so nothing keeps %s from writing in a read-only task", name))
	}
	if (limits.Tokens > 0 || limits.Steps > 0) && !a.kind.ReportsTokens {
		cautions = append(cautions, fmt.Sprintf("%s reports no tokens or steps, so --max-tokens and --max-steps cannot limit it", name))
	}
	return cautions
}
