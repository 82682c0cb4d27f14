package app

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/compile"
	"github.com/detoks/detoks/internal/project"
	"github.com/detoks/detoks/internal/runner"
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

type agent struct {
	project.Runner
	runner executor.Runner
	traits runner.Traits
	err    error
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
		usual = a.defaultRunner(settings)
	} else if how.Runner != "" && a.agent(s, settings, how.Runner).Kind == "" {
		return nil, s.agents[how.Runner].err
	}
	for i := range plan.Nodes {
		node, job := &plan.Nodes[i], &s.Assignments[i]
		if node.Approval {
			job.Gate = "needs approval"
		}
		if !node.NeedsAgent() || node.Optional && !how.Optional {
			continue
		}
		job.Runner, job.Access = cmp.Or(node.Runner, usual), accessFor(&node.Task)
		agent := a.agent(s, settings, job.Runner)
		if agent.err != nil {
			s.Unstaffed[i] = agent.err
			continue
		}
		job.Agent, job.MaxParallel, job.Place = agent.runner, agent.MaxParallel, s.placeFor(job.Access, agent.traits)
		if job.Access == executor.Shell && !agent.Shell {
			job.Gate = "needs approval: " + job.Runner + " gets a free shell for it"
		}
	}
	return s, nil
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

// placeFor gives a copy to editors, and to readers that nothing else would stop from writing.
func (s *Staffing) placeFor(access executor.Access, traits runner.Traits) executor.Place {
	switch {
	case access == executor.Shell:
		return executor.InTree
	case s.repository != nil && (access > traits.Confines || traits.ConfinesNone):
		return executor.InCopy
	case access == executor.Edit:
		return executor.EditsTree
	case access == executor.Check:
		return executor.InTree
	}
	return executor.ReadsTree
}

// defaultRunner prefers the one runner that the user has set up to whatever is installed.
func (a *App) defaultRunner(settings *settings) string {
	if len(settings.Runners) == 1 {
		return slices.Collect(maps.Keys(settings.Runners))[0]
	}
	for _, name := range []string{"claude", "codex", "gemini"} {
		if _, err := exec.LookPath(name); err == nil {
			return name
		}
	}
	return ""
}

var errNoAgent = errors.New(`no coding agent was found. Install Claude Code, Codex or Gemini CLI, or set "runner" in detoks.yaml. ` +
	"A command needs no agent: quote it, as in: run `make check`, or name it under \"commands\" in detoks.yaml")

func (a *App) agent(s *Staffing, settings *settings, name string) *agent {
	if s.agents[name] == nil {
		s.agents[name] = a.newAgent(settings, name)
	}
	return s.agents[name]
}

func (a *App) newAgent(settings *settings, name string) *agent {
	builtIn := []string{"claude", "codex", "gemini", "opencode"}
	config, configured := settings.Runners[name]
	switch {
	case name == "":
		return &agent{err: errNoAgent}
	case !configured && !slices.Contains(builtIn, name):
		known := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(builtIn, maps.Keys(settings.Runners)))))
		return &agent{err: fmt.Errorf("there is no runner %q%s", name, cmp.Or(taskgraph.Suggest(name, known), "; the runners are "+strings.Join(known, ", ")))}
	case !configured:
		config.Kind = name
	}
	if len(config.Command) == 0 {
		config.Command = project.Argv{config.Kind}
	}
	found := &agent{Runner: config, traits: runner.TraitsOf(config.Kind)}
	if _, err := exec.LookPath(config.Command[0]); errors.Is(err, os.ErrPermission) {
		found.err = fmt.Errorf("runner %q: %s is not executable; chmod +x it", name, config.Command[0])
	} else if err != nil {
		found.err = fmt.Errorf("runner %q: %s was not found; install it, or choose another runner with --runner", name, config.Command[0])
	} else if config.Kind == "opencode" && config.Model == "" {
		// Without one it may send the project to a free hosted model.
		found.err = fmt.Errorf("runner %q needs a model; add to detoks.yaml: runners: {%s: {kind: opencode, model: PROVIDER/MODEL}}", name, name)
	}
	commands := settings.commands()
	own := slices.DeleteFunc([]string{commands.Test, commands.Lint, commands.Build}, func(command string) bool { return command == "" })
	if config.Kind == "command" {
		found.runner = runner.Command{Environment: a.environment(), Argv: slices.Concat([]string(config.Command), config.Args)}
	} else {
		found.runner = &runner.Program{Environment: a.environment(), Runner: config, Commands: own}
	}
	return found
}

func (a *App) environment() runner.Environment {
	return runner.NewEnvironment(a.environ, workspace.WithoutRepository(a.environ))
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

// cautions is what the user should know before any money is spent.
func (s *Staffing) cautions(limits state.Limits) []string {
	var cautions []string
	for _, name := range slices.Sorted(maps.Keys(s.agents)) {
		if !slices.ContainsFunc(s.Assignments, func(job executor.Assignment) bool { return job.Runner == name && job.Agent != nil }) {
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
		if (limits.Tokens > 0 || limits.Steps > 0) && !traits.ReportsTokens {
			cautions = append(cautions, fmt.Sprintf("%s reports no tokens or steps, so --max-tokens and --max-steps cannot bind it", name))
		}
	}
	if slices.ContainsFunc(s.Assignments, func(job executor.Assignment) bool { return job.Place == executor.EditsTree }) {
		cautions = append(cautions, "editors take turns in the working directory itself, so this run has no undo")
	}
	return cautions
}
