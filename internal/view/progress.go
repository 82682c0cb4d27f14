package view

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Progress shows a run as plain lines, each of which belongs to one labelled task.
type Progress struct {
	secrets *state.Secrets
	answers func() <-chan string
	// floor is held by the one question that is being asked.
	floor chan struct{}

	mu      sync.Mutex
	out     io.Writer
	columns int
	// prompt is the question on the screen, if any.
	prompt string
}

// NewProgress writes to out. terminal, unless nil, is where answers are typed.
func NewProgress(out io.Writer, terminal io.Reader, secrets *state.Secrets) *Progress {
	return &Progress{out: out, secrets: secrets, floor: make(chan struct{}, 1), answers: sync.OnceValue(func() <-chan string {
		lines := make(chan string)
		go func() {
			defer close(lines)
			for scanner := bufio.NewScanner(terminal); scanner.Scan(); {
				lines <- scanner.Text()
			}
		}()
		return lines
	})}
}

// Say prints whole lines, and then the open question again.
func (p *Progress) Say(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.prompt != "" {
		text = "\n" + text + p.prompt
	}
	_, _ = io.WriteString(p.out, p.secrets.Hide(text))
}

func (p *Progress) label(task string) string { return pad("["+Visible(task)+"]", p.columns+2) + " " }

// Begin implements app.Watcher.
func (p *Progress) Begin(run *state.Run, staffing *app.Staffing, again []*state.Event) {
	p.columns = idWidth(run.Plan)
	if again == nil {
		p.Say(fmt.Sprintf("Run %s: %s in %s, up to %d at once\n%s\n",
			run.ID, count(len(run.Tasks), "task"), count(len(run.Plan.Stages), "stage"), run.Settings.Jobs, planLines(staffing)))
		return
	}
	var reasons []string
	for _, e := range again {
		if e.Reason != "" {
			reasons = append(reasons, fmt.Sprintf("  %s  %s\n", pad(Visible(e.Task), p.columns), oneLine(e.Reason, 200)))
		}
	}
	p.Say(fmt.Sprintf("Resuming run %s: %s kept, %d to run\n%s\n", run.ID, count(len(run.Tasks)-len(again), "result"), len(reasons), strings.Join(reasons, "")))
}

// Event implements executor.Observer.
func (p *Progress) Event(run *state.Run, e *state.Event) {
	if e.Kind != state.Moved {
		return
	}
	i, _ := run.Plan.Index(e.Task)
	node, record := &run.Plan.Nodes[i], &run.Tasks[i]
	line := string(e.Status)
	switch {
	case node.Join || node.Done || e.Reason == "landing" || node.Role == taskgraph.Acceptance && e.Attempt > 0:
		return
	case e.Attempt > 0 && node.Run != "":
		line = "started: $ " + oneLine(node.Run, 100)
	case e.Attempt > 0:
		line = "started: " + label(node, 100)
	case e.Status == state.Running || e.Status == state.Pending:
		line = Visible(e.Reason)
	default:
		if len(record.Attempts) > 0 && (e.Status == state.Completed || e.Status == state.Failed) {
			line += " in " + duration(record.Ended.Sub(record.Started))
		}
		if detail := detailOf(record); detail != "" {
			line += ": " + oneLine(detail, 500)
		}
	}
	p.Say(p.label(e.Task) + line + "\n")
}

// Output implements executor.Observer.
func (p *Progress) Output(task string) io.WriteCloser { return &taskLines{progress: p, task: task} }

// longestShown bounds a line on the screen, and the memory for it. The log has all of it.
const longestShown = 2000

type taskLines struct {
	progress *Progress
	task     string
	pending  []byte
}

func (t *taskLines) Write(p []byte) (int, error) {
	var text strings.Builder
	for part := range bytes.Lines(p) {
		t.pending = append(t.pending, part[:min(len(part), max(0, longestShown+1-len(t.pending)))]...)
		if part[len(part)-1] == '\n' {
			text.WriteString(t.take())
		}
	}
	t.show(text.String())
	return len(p), nil
}

func (t *taskLines) take() string {
	line := strings.TrimRight(string(t.pending), "\r\n")
	if t.pending = t.pending[:0]; len(line) > longestShown {
		line = strings.ToValidUTF8(line[:longestShown], "") + "…"
	}
	// A progress bar redraws its line, of which only the last state matters.
	if line = Plain(line[strings.LastIndexByte(line, '\r')+1:]); strings.TrimSpace(line) == "" {
		return ""
	}
	return t.progress.label(t.task) + "| " + line + "\n"
}

// show leaves output to the log while a question is on the screen.
func (t *taskLines) show(text string) {
	p := t.progress
	p.mu.Lock()
	defer p.mu.Unlock()
	if text != "" && p.prompt == "" {
		_, _ = io.WriteString(p.out, text)
	}
}

func (t *taskLines) Close() error {
	t.show(t.take())
	return nil
}

// Approve implements executor.Approver.
func (p *Progress) Approve(ctx context.Context, q executor.Question) (approved, answered bool) {
	select {
	case p.floor <- struct{}{}:
		defer func() { <-p.floor }()
	case <-ctx.Done():
		return false, false
	}
	p.Say(question(q))
	for {
		switch answer, _ := p.Ask(ctx, asking(q)+" [y]es, [n]o, or Enter to decide later: "); answer {
		case "y", "yes":
			return true, true
		case "n", "no":
			return false, true
		case "", "l", "later":
			return false, false
		}
	}
}

// Ask returns the line that is typed in lower case, or false if none comes.
func (p *Progress) Ask(ctx context.Context, prompt string) (answer string, given bool) {
	p.mu.Lock()
	p.prompt = prompt
	_, _ = io.WriteString(p.out, prompt)
	p.mu.Unlock()
	select {
	case answer, given = <-p.answers():
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.prompt = ""; !given {
		_, _ = io.WriteString(p.out, "\n")
	}
	return strings.ToLower(strings.TrimSpace(answer)), given
}

func question(q executor.Question) string {
	text := fmt.Sprintf("\n%s %s\n%s\n", Visible(q.Task.ID), Visible(q.Reason), indent(exactly(q.Task), "    "))
	if q.Issues != "" {
		text += "  Open issues:\n" + indent(Visible(q.Issues), "    ") + "\n"
	}
	return text
}

func asking(q executor.Question) string {
	return map[state.Wait]string{state.ForApproval: "Run it?", state.ForPerson: "Is it done?", state.ForReview: "Accept it as it is?"}[q.Wait]
}

// exactly is the whole of what a person is asked to allow.
func exactly(task *taskgraph.Task) string {
	text := task.Text
	if task.Run != "" {
		text = "$ " + task.Run
	}
	if task.Check != "" {
		text += "\nand then its check: $ " + task.Check
	}
	return Visible(text)
}
