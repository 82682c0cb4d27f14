package view

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Progress shows a run as plain lines, each of which belongs to one labelled task.
type Progress struct {
	out      io.Writer
	terminal *os.File
	secrets  *state.Secrets
	// floor is held by the one question that is being asked.
	floor chan struct{}

	// fanOuts goes by id, and has those whose items are known.
	fanOuts map[string]*itemProgress

	mu sync.Mutex
	// isQuiet marks the tasks whose output is left to their logs.
	isQuiet map[string]bool
	columns int
	// prompt is the question on the screen, if any.
	prompt string
	// diverted takes what is said while the live view has the screen.
	diverted func(text string)
}

// NewProgress writes to out. terminal, unless nil, is where answers are typed.
func NewProgress(out io.Writer, terminal *os.File, secrets *state.Secrets) *Progress {
	return &Progress{out: out, terminal: terminal, secrets: secrets, floor: make(chan struct{}, 1)}
}

func (p *Progress) divert(to func(text string)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.diverted = to
}

// Say prints whole lines, and then the open question again.
func (p *Progress) Say(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	text = p.secrets.Hide(text)
	if p.diverted != nil {
		p.diverted(text)
		return
	}
	if p.prompt != "" {
		text = "\n" + text + p.prompt
	}
	_, _ = io.WriteString(p.out, text)
}

func (p *Progress) label(task string) string { return pad("["+Visible(task)+"]", p.columns+2) + " " }

// Begin is called once nothing stands in the run's way.
func (p *Progress) Begin(run *state.Run, plan *executor.AssignedPlan, again []*state.Event) {
	p.open(run, plan, again)
	p.fanOuts, p.isQuiet = map[string]*itemProgress{}, map[string]bool{}
	p.meetItems(run)
}

func (p *Progress) open(run *state.Run, plan *executor.AssignedPlan, again []*state.Event) {
	p.columns = idWidth(run.Plan)
	switch {
	case plan == nil:
		p.Say(fmt.Sprintf("Run %s: %s, for the branch %s\n\n", run.ID, size(run.Plan), Visible(run.Settings.Branch)))
	case again == nil:
		p.columns = idWidth(plan.Plan)
		p.Say(fmt.Sprintf("Run %s: %s, up to %s at once\n%s\n", run.ID, size(run.Plan), atOnce(&run.Settings), PlanLines(plan, false)))
	default:
		p.Say(resuming(run, again, p.columns))
	}
}

// resuming says why each task runs again. A fan-out has one line, with the reason of its first item that does.
func resuming(run *state.Run, again []*state.Event, columns int) string {
	plan, reasons := run.Plan, map[int]string{}
	for _, e := range again {
		i, _ := plan.Index(e.Task)
		reasons[i] = e.Reason
	}
	var lines strings.Builder
	kept, toRun := 0, 0
	for i := range plan.Nodes {
		node, parts := &plan.Nodes[i], []int{i}
		f := plan.FanOutAt(i)
		hasItems := f != nil && len(f.Items) > 0
		if isMember(node) {
			continue
		} else if hasItems {
			parts = f.Items
		}
		var due []int
		for _, part := range parts {
			switch reason, isAgain := reasons[part]; {
			case isSpare(&plan.Nodes[part], &run.Tasks[part]):
			case !isAgain:
				kept++
			case reason != "":
				due = append(due, part)
			}
		}
		if len(due) == 0 {
			continue
		}
		toRun += len(due)
		reason := oneLine(reasons[due[0]], 200)
		if hasItems {
			reason = fmt.Sprintf("%d of %d, from %s: %s", len(due), len(parts), nameOf(&plan.Nodes[due[0]].Task), reason)
		}
		fmt.Fprintf(&lines, "  %s  %s\n", pad(Visible(node.ID), columns), reason)
	}
	for _, order := range run.Orders {
		if order.Add == nil {
			continue
		}
		toRun += len(order.Add.Tasks)
		for _, task := range order.Add.Tasks {
			fmt.Fprintf(&lines, "  %s  you added it\n", pad(Visible(task.ID), columns))
		}
	}
	return fmt.Sprintf("Resuming run %s: %s kept, %d to run\n%s\n", run.ID, count(kept, "result"), toRun, lines.String())
}

// size leaves out the repairs that are shown only if they run.
func size(plan *taskgraph.Plan) string {
	tasks, stages := 0, 0
	for _, stage := range foldPlan(plan).Stages {
		shown := len(slices.DeleteFunc(slices.Clone(stage), func(i int) bool { return plan.Nodes[i].IsSpare }))
		tasks, stages = tasks+shown, stages+min(1, shown)
	}
	return count(tasks, "task") + " in " + count(stages, "stage")
}

// Event implements executor.Observer.
func (p *Progress) Event(run *state.Run, e *state.Event) {
	if e.Kind == state.Extended {
		for _, task := range e.Extension.Tasks {
			if i, _ := run.Plan.Index(task.ID); !run.Plan.Nodes[i].IsSpare && !isMember(&run.Plan.Nodes[i]) {
				p.Say(p.label(task.ID) + "added: " + headline(&task, 100) + "\n")
			}
		}
		p.meetItems(run)
	}
	if e.Kind == state.Undone {
		p.Say(p.label(e.Task) + "undone; resume does it again\n")
	}
	if e.Kind != state.Moved {
		return
	}
	i, _ := run.Plan.Index(e.Task)
	node, record := &run.Plan.Nodes[i], &run.Tasks[i]
	if f := run.Plan.FanOutOf(i); f != nil {
		p.itemMoved(run, f, i)
		return
	}
	var line string
	isUnlisted := node.Join || node.Done || isSpare(node, record)
	isRoutine := e.Reason == "landing" || node.Duty == taskgraph.Adopt && e.Attempt > 0
	switch {
	case isUnlisted || isRoutine:
		return
	case e.Attempt > 0 && node.Run != "":
		line = "started: $ " + oneLine(node.Run, 100)
	case e.Attempt > 0:
		line = "started: " + label(node, 100)
	case e.Status == state.Running || e.Status == state.Pending:
		line = Visible(e.Reason)
	default:
		line = ending(record)
	}
	p.Say(p.label(e.Task) + line + "\n")
}

// ending says how a task has ended, or what it waits for.
func ending(record *state.Record) string {
	line := string(record.Status)
	if len(record.Attempts) > 0 && (record.Status == state.Completed || record.Status == state.Failed) {
		line += " in " + duration(record.Ended.Sub(record.Started))
	}
	if detail := detailOf(record); detail != "" {
		line += ": " + oneLine(detail, 500)
	}
	return line
}

// Output implements executor.Observer.
func (p *Progress) Output(task string) io.WriteCloser {
	label := p.label(task) + "| "
	return &taskLines{show: func(lines []string) {
		p.mu.Lock()
		defer p.mu.Unlock()
		// While a question is on the screen, output is left to the log.
		if p.prompt == "" && !p.isQuiet[task] {
			_, _ = io.WriteString(p.out, label+strings.Join(lines, "\n"+label)+"\n")
		}
	}}
}

// Ask returns the line that is typed, or false if none is.
func (p *Progress) Ask(ctx context.Context, prompt string) (answer string, typed bool) {
	return p.read(ctx, prompt, false)
}

// AskAtLength is Ask for text that may be pasted in several lines.
func (p *Progress) AskAtLength(ctx context.Context, prompt string) (answer string, typed bool) {
	return p.read(ctx, prompt, true)
}

func (p *Progress) read(ctx context.Context, prompt string, pasted bool) (answer string, typed bool) {
	p.mu.Lock()
	p.prompt = prompt
	_, _ = io.WriteString(p.out, prompt)
	p.mu.Unlock()
	answer, typed = readLine(ctx, p.terminal, pasted)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.prompt = ""
	if !typed {
		_, _ = io.WriteString(p.out, "\n")
		return "", false
	}
	return strings.TrimSpace(answer), true
}

func atOnce(how *state.Settings) string {
	if how.Agents == 0 {
		return strconv.Itoa(how.Jobs)
	}
	return fmt.Sprintf("%d agents and %d commands", how.Agents, how.Commands)
}
