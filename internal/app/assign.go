package app

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/compile"
	"github.com/detoks/detoks/internal/workspace"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Staffing says what will run each task of a plan.
type Staffing struct {
	Plan *taskgraph.Plan
	// Assignments is parallel to Plan.Nodes.
	Assignments []executor.Assignment
	// Unstaffed holds, by node, why nothing can run a task.
	Unstaffed map[int]error

	repository *workspace.Repository
	agents     map[string]*agent
}

// Inspect lowers a graph and staffs it.
func (a *App) Inspect(compiled Compiled, how state.Settings) (*Staffing, error) {
	plan, err := taskgraph.NewPlan(compiled.Graph)
	if err != nil {
		return nil, err
	}
	return a.Staff(plan, how)
}

// Staff assigns each task to the shell or an agent. It starts no agent.
func (a *App) Staff(plan *taskgraph.Plan, how state.Settings) (*Staffing, error) {
	settings, err := a.configure()
	if err != nil {
		return nil, err
	}
	s := &Staffing{Plan: plan, Assignments: make([]executor.Assignment, len(plan.Nodes)), Unstaffed: map[int]error{}, agents: map[string]*agent{}}
	if how.Branch != "" || !how.InPlace && slices.ContainsFunc(plan.Nodes, func(n taskgraph.Node) bool { return n.NeedsAgent() }) {
		if s.repository, err = a.repository(); err != nil {
			return nil, err
		}
	}
	if how.Branch != "" && s.repository == nil {
		return nil, errors.New("--branch needs a git repository")
	}
	usual := cmp.Or(how.Runner, settings.Runner)
	if usual == "" && slices.ContainsFunc(plan.Nodes, func(n taskgraph.Node) bool { return n.NeedsAgent() }) {
		usual = defaultRunner(settings)
	} else if how.Runner != "" && a.agent(s, how.Runner).Kind == "" {
		return nil, s.agents[how.Runner].err
	}
	for i := range plan.Nodes {
		node, job := &plan.Nodes[i], &s.Assignments[i]
		if node.Approval {
			job.Gate = "needs approval"
		}
		if node.Role == taskgraph.Acceptance {
			job.Place = executor.ReadsTree
		}
		if !node.NeedsAgent() || node.Optional && !how.Optional {
			continue
		}
		job.Runner = cmp.Or(node.Runner, usual)
		if err := s.assign(i, a.agent(s, job.Runner)); err != nil {
			s.Unstaffed[i] = err
		}
	}
	return s, nil
}

var (
	errTextOnly      = errors.New(`an http runner only answers with text, and cannot change files or run commands. Give the task another runner, or "type: document" if text is all it needs`)
	errReviewInPlace = errors.New("a reviewed edit lands only once it has passed, which needs a git repository and no --in-place")
)

func (s *Staffing) assign(i int, agent *agent) error {
	node, job := &s.Plan.Nodes[i], &s.Assignments[i]
	if job.Access = accessFor(&node.Task); agent.err != nil {
		return agent.err
	}
	if agent.traits.TextOnly && job.Access != executor.Check {
		if job.Access != executor.Read && !compile.IsProse(&node.Task) {
			return errTextOnly
		}
		job.Access = executor.Read
	}
	job.Agent, job.MaxParallel, job.Place = agent.runner, agent.MaxParallel, s.placeFor(job.Access)
	switch {
	case agent.traits.TextOnly:
		job.Place = executor.ReadsTree
	case node.Role != taskgraph.Unreviewed && job.Place == executor.EditsTree:
		return errReviewInPlace
	case job.Access == executor.Shell && !agent.Shell:
		job.Gate = "needs approval: " + job.Runner + " gets a free shell for it"
	}
	return nil
}

// accessFor is the least that a type of task needs.
func accessFor(task *taskgraph.Task) executor.Access {
	switch {
	case task.Type == taskgraph.Execute:
		return executor.Shell
	case task.Type == taskgraph.Validate:
		return executor.Check
	case compile.Edits(task):
		return executor.Edit
	}
	return executor.Read
}

// placeFor gives a copy to every agent but an execute task's, whose purpose is its effect.
func (s *Staffing) placeFor(access executor.Access) executor.Place {
	switch {
	case access == executor.Shell:
		return executor.InTree
	case s.repository != nil:
		return executor.InCopy
	case access == executor.Edit:
		return executor.EditsTree
	case access == executor.Check:
		return executor.InTree
	}
	return executor.ReadsTree
}

func (s *Staffing) has(test func(executor.Assignment) bool) bool {
	return slices.ContainsFunc(s.Assignments, test)
}

// Err names the tasks that nothing can run, and how to fix that. Those for which finished holds need no runner.
func (s *Staffing) Err(finished func(node int) bool) error {
	const mostListed = 10
	var causes []error
	tasks := map[error][]int{}
	for _, i := range slices.Sorted(maps.Keys(s.Unstaffed)) {
		if cause := s.Unstaffed[i]; !finished(i) {
			if tasks[cause] == nil {
				causes = append(causes, cause)
			}
			tasks[cause] = append(tasks[cause], i)
		}
	}
	if len(causes) == 0 {
		return nil
	}
	text := "nothing was run, because nothing can run these tasks:"
	for _, cause := range causes {
		for _, i := range tasks[cause][:min(len(tasks[cause]), mostListed)] {
			title, _, _ := strings.Cut(s.Plan.Nodes[i].Title(), "\n")
			text += fmt.Sprintf("\n  %s  %.100s", s.Plan.Nodes[i].ID, title)
		}
		if more := len(tasks[cause]) - mostListed; more > 0 {
			text += fmt.Sprintf("\n  and %d more", more)
		}
		text += "\n" + cause.Error()
	}
	return errors.New(text)
}

// Cautions is what the user should know before any money is spent.
func (s *Staffing) Cautions(limits state.Limits) []string {
	var cautions []string
	for _, name := range slices.Sorted(maps.Keys(s.agents)) {
		if !s.has(func(job executor.Assignment) bool { return job.Runner == name && job.Agent != nil }) {
			continue
		}
		traits := s.agents[name].traits
		if i := slices.IndexFunc(traits.Keys, func(key string) bool { return os.Getenv(key) != "" }); i >= 0 {
			cautions = append(cautions, fmt.Sprintf("%s is set, so %s may bill that API key instead of your subscription login; unset it to use the login", traits.Keys[i], name))
		}
		if limits.Cost > 0 && !traits.ReportsCost {
			cautions = append(cautions, fmt.Sprintf("%s reports no cost, so --max-cost cannot bind it", name))
		} else if limits.Cost > 0 && s.agents[name].Kind == "opencode" {
			cautions = append(cautions, fmt.Sprintf("--max-cost cannot bind %s unless it knows the model's price", name))
		}
		if traits.Unconfined && s.repository == nil {
			cautions = append(cautions, fmt.Sprintf("without a git copy, nothing keeps %s from writing in a read-only task", name))
		}
		if (limits.Tokens > 0 || limits.Steps > 0) && !traits.ReportsTokens {
			cautions = append(cautions, fmt.Sprintf("%s reports no tokens or steps, so --max-tokens and --max-steps cannot bind it", name))
		}
	}
	if s.has(func(job executor.Assignment) bool { return job.Place == executor.EditsTree }) {
		cautions = append(cautions, "editors take turns in the working directory itself, so this run has no undo")
	}
	return cautions
}
