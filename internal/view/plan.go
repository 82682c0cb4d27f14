package view

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/detoks/detoks/classifier"
	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/taskgraph"
)

// Inspection is a lowered plan with every decision explained.
type Inspection struct {
	Version      int             `json:"version"`
	Request      string          `json:"request,omitempty"`
	Notes        []string        `json:"notes,omitempty"`
	Tasks        []InspectedTask `json:"tasks"`
	Stages       [][]string      `json:"stages"`
	CriticalPath []string        `json:"critical_path"`
	Width        *InspectedWidth `json:"width,omitempty"`

	// plan is nil once the inspection is folded.
	plan *taskgraph.Plan
}

// InspectedTask is one node of an Inspection.
type InspectedTask struct {
	taskgraph.Task
	Stage    int    `json:"stage"`
	Rechecks string `json:"rechecks,omitempty"`
	Evidence string `json:"type_evidence,omitempty"`
	Guess    bool   `json:"type_is_guess,omitempty"`
	RunsWith string `json:"runs_with"`
	Gate     string `json:"gate,omitempty"`
	// Continues holds the tasks of which it will continue one's conversation, and SharedReading the files that are read once for it and others.
	Continues     []string         `json:"continues,omitempty"`
	SharedReading []string         `json:"shared_reading,omitempty"`
	FanOut        *InspectedFanOut `json:"fan_out,omitempty"`
}

// Inspect explains an assigned plan. If it mayBeReordered, a model could replace its guessed edges.
func Inspect(s *executor.AssignedPlan, types map[string]classifier.Result, mayBeReordered bool) *Inspection {
	plan := s.Plan
	in := &Inspection{Version: taskgraph.Version, Request: plan.Graph.Request, Notes: plan.Graph.Notes, CriticalPath: plan.IDs(plan.CriticalPath())}
	in.plan, in.Width = plan, inspectWidth(plan, mayBeReordered)
	for _, stage := range plan.Stages {
		in.Stages = append(in.Stages, plan.IDs(stage))
	}
	in.Tasks = make([]InspectedTask, len(plan.Nodes))
	for i := range plan.Nodes {
		node := &plan.Nodes[i]
		task := InspectedTask{Task: node.Task, Stage: node.Stage, RunsWith: runsWith(s, i), Gate: s.Assignments[i].Gate}
		task.DependsOn, task.Why = plan.IDs(node.Deps), make(map[string]string, len(node.Deps))
		task.Guessed, task.Continues = nil, s.Assignments[i].Continues
		task.Run = commandOf(node)
		if f := plan.FanOutAt(i); f != nil {
			task.FanOut = inspectFanOut(plan, f)
		}
		if reading := s.Assignments[i].Reading; reading != nil {
			task.SharedReading = reading.Files
		}
		for _, dep := range node.Deps {
			if slices.Contains(node.Guessed, plan.Nodes[dep].ID) {
				task.Guessed = append(task.Guessed, plan.Nodes[dep].ID)
			}
			task.Why[plan.Nodes[dep].ID] = plan.Reason(i, dep)
		}
		if node.Replaces != taskgraph.None {
			task.Rechecks = plan.Nodes[node.Replaces].ID
		}
		if result, known := types[cmp.Or(task.Rechecks, node.ID)]; known {
			task.Evidence, task.Guess = result.Evidence(), result.Guess
		} else if hasLine(node) {
			task.Evidence = "as the graph says"
		}
		in.Tasks[i] = task
	}
	return in
}

var powers = map[taskgraph.Access]string{
	taskgraph.ReadAccess: ", read-only", taskgraph.CheckAccess: ", may run commands",
	taskgraph.EditAccess: ", in a copy", taskgraph.ShellAccess: ", may run any command",
}

func runsWith(s *executor.AssignedPlan, i int) string {
	node, job := &s.Nodes[i], &s.Assignments[i]
	switch {
	case isFanOut(node) && !node.Done:
		return "a task for each item"
	case node.Join && !isFanOut(node):
		return "nothing: it only gathers dependencies"
	case node.Done:
		return "nothing: marked done"
	case node.IsFinder():
		return "detoks"
	case node.Duty == taskgraph.Adopt:
		return "detoks, once it has passed review"
	case node.Manual:
		return "a person"
	case node.Run != "":
		return "shell"
	case s.Unassigned[i] != nil:
		return "nothing yet: " + strings.SplitN(s.Unassigned[i].Error(), ". ", 2)[0]
	case job.Runner == "":
		return "nothing: optional"
	case job.Place == executor.EditsTree:
		return job.Runner + ", editing in place"
	}
	return job.Runner + powers[node.Access]
}

func (t *InspectedTask) conversation() string {
	switch {
	case len(t.Continues) == 1:
		return "continues " + t.Continues[0]
	case len(t.Continues) > 1:
		return "continues the longest of " + list(t.Continues, 4)
	case len(t.SharedReading) > 0:
		return "starts from a shared reading of " + list(t.SharedReading, 4)
	}
	return t.Context
}

func (in *Inspection) byStage() [][]*InspectedTask {
	byStage := make([][]*InspectedTask, len(in.Stages))
	for i := range in.Tasks {
		byStage[in.Tasks[i].Stage] = append(byStage[in.Tasks[i].Stage], &in.Tasks[i])
	}
	return byStage
}

// WriteText draws the graph, then shows the stages, and under each task why it is what and where it is.
func (in *Inspection) WriteText(w io.Writer) error {
	in = in.Folded()
	out := bufio.NewWriterSize(w, 64<<10)
	say := func(format string, args ...any) { _, _ = out.WriteString(Visible(fmt.Sprintf(format, args...))) }
	say("%s", in.drawing())
	for stage, tasks := range in.byStage() {
		say("Stage %d\n", stage)
		for _, t := range tasks {
			say("  %s  %s  %s\n", t.ID, cmp.Or(string(t.Type), "join"), strings.ReplaceAll(firstLines(t.Title()), "\n", "\n        "))
			if t.Evidence != "" {
				say("      type: %s\n", t.Evidence)
			}
			if t.Run != "" {
				say("      runs: $ %s\n", strings.ReplaceAll(t.Run, "\n", "\n              "))
			} else {
				say("      runs: %s\n", t.RunsWith)
			}
			lines := [][2]string{{"conversation", t.conversation()}, {"check", t.Check}, {"gate", t.Gate}, {"locks", strings.Join(t.Locks, ", ")}, {"source", t.Source}}
			for _, line := range append(t.FanOut.lines(&t.Task), lines...) {
				if line[1] != "" {
					say("      %s: %s\n", line[0], line[1])
				}
			}
			for _, dep := range t.DependsOn {
				guess := ""
				if slices.Contains(t.Guessed, dep) {
					guess = " (a guess)"
				}
				say("      after %s: %s%s\n", dep, t.Why[dep], guess)
			}
		}
	}
	if len(in.Notes) > 0 {
		say("\nNotes\n")
	}
	for _, note := range in.Notes {
		say("  - %s\n", strings.ReplaceAll(firstLines(note), "\n", "\n    "))
	}
	say("\nCritical path: %s (%d of %s)\n", strings.Join(in.CriticalPath, " -> "), len(in.CriticalPath), count(len(in.Tasks), "task"))
	say("%s", in.Width.text())
	return out.Flush()
}

// firstLines shortens a long text, since a plan's task may have pages of steps and code.
func firstLines(text string) string {
	const shown = 6
	more := strings.Count(text, "\n") + 1 - shown
	if more < 2 {
		return text
	}
	first := strings.Join(strings.SplitN(text, "\n", shown+1)[:shown], "\n")
	return fmt.Sprintf("%s\n… and %d more lines, which --format yaml shows", strings.TrimSpace(first), more)
}

// mostListed is how many tasks a plan or a summary shows before it abridges.
const mostListed = 40

func idWidth(plan *taskgraph.Plan) int {
	const widest = 24
	columns := 0
	for i := range plan.Nodes {
		columns = max(columns, displayWidth(addressOf(&plan.Nodes[i].Task)))
	}
	return min(columns, widest)
}

// PlanLines is the short form of a plan that a run opens with.
// Unless it hasAllItems, the items of a fan-out only show how they will be run.
func PlanLines(s *executor.AssignedPlan, hasAllItems bool) string {
	var text strings.Builder
	plan, shown, columns := foldPlan(s.Plan), 0, idWidth(s.Plan)
	for stage, nodes := range plan.Stages {
		for n, i := range slices.DeleteFunc(slices.Clone(nodes), func(i int) bool { return plan.Nodes[i].Done || !hasLine(&plan.Nodes[i]) || plan.Nodes[i].IsSpare }) {
			shown++
			if shown > mostListed {
				text.WriteString("  … and more; detoks inspect shows them all\n")
				return text.String()
			}
			node, margin := &plan.Nodes[i], ""
			if n == 0 {
				margin = fmt.Sprint("stage ", stage)
			}
			example := exampleOf(s.Plan, i)
			how := runsWith(s, example)
			if node.Run != "" && node.Text != "" {
				how = "$ " + oneLine(node.Run, 60)
			}
			if f := plan.FanOutAt(i); f != nil {
				how += "; " + forEach(s.Plan, f, hasAllItems)
			}
			if s.Assignments[example].Gate != "" {
				how += "; needs approval"
			}
			if len(plan.Nodes[example].Repairs) > 0 && example != i {
				how += "; only for items whose check fails"
			} else if node.Remark != "" {
				how += "; " + node.Remark
			}
			before, after := fmt.Sprintf("  %-8s %s  %-8s  ", margin, pad(Visible(node.ID), columns), node.Type), "  ["+Visible(how)+"]"
			text.WriteString(before + label(node, roomBeside(before+after)) + after + "\n")
		}
	}
	return text.String()
}
