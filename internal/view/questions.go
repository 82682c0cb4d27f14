package view

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Approve implements executor.Approver.
func (p *Progress) Approve(ctx context.Context, q executor.Question) (answer executor.Answer, answered bool) {
	show := sync.OnceFunc(func() { p.Say(question(q)) })
	return p.settle(ctx, q, func() string {
		show()
		typed, _ := p.read(ctx, asking(q), q.Wait == state.ForAnswer)
		return typed
	})
}

// settle waits for its turn, and then asks until it understands the answer.
func (p *Progress) settle(ctx context.Context, q executor.Question, ask func() string) (answer executor.Answer, answered bool) {
	select {
	case p.floor <- struct{}{}:
		defer func() { <-p.floor }()
	case <-ctx.Done():
		return answer, false
	}
	if q.Wait == state.ForAnswer {
		answer.Text = strings.TrimSpace(ask())
		return answer, answer.Text != ""
	}
	for {
		switch strings.ToLower(strings.TrimSpace(ask())) {
		case "y", "yes":
			return executor.Answer{Approved: true}, true
		case "a", "always":
			if offersAlways(q) {
				return executor.Answer{Approved: true, Always: true}, true
			}
		case "n", "no":
			return answer, true
		case "", "l", "later":
			return answer, false
		}
	}
}

func offersAlways(q executor.Question) bool {
	return q.Wait == state.ForCommand && q.MayRemember && !q.Ask.IsRuled
}

func question(q executor.Question) string {
	text := fmt.Sprintf("\n%s %s\n", nameOf(q.Task), Visible(q.Reason))
	// The gate of a fan-out has nothing to show but its reason.
	if !q.Task.Join {
		text += indent(subject(q), "    ") + "\n"
	}
	if q.Issues != "" {
		text += "  Open issues:\n" + indent(Visible(q.Issues), "    ") + "\n"
	}
	if q.Wait == state.ForCommand && q.Ask.Question != "" {
		text += "  Its reason: " + oneLine(q.Ask.Question, 300) + "\n"
	}
	return text
}

// subject is what a question is about.
func subject(q executor.Question) string {
	switch q.Wait {
	case state.ForAnswer:
		return Visible(q.Ask.Question)
	case state.ForCommand:
		return "$ " + Visible(q.Ask.Command)
	}
	return exactly(q.Task)
}

// allowLine says how a question about a command would be avoided.
func allowLine(q executor.Question) string {
	if q.Wait != state.ForCommand {
		return ""
	} else if q.Ask.IsRuled {
		return "  Your rules for its agent ask about this command every time.\n"
	}
	return "  To allow it without being asked, give the runner this line in detoks.yaml: allow: [" + Visible(strconv.Quote(q.Ask.Command)) + "]\n"
}

func asking(q executor.Question) string {
	if q.Wait == state.ForAnswer {
		return "Your answer, or Enter to answer later: "
	}
	choices := " [y]es, [n]o, or Enter to decide later: "
	if offersAlways(q) {
		choices = " [y]es, [a]lways in this project, [n]o, or Enter to decide later: "
	}
	return map[state.Wait]string{
		state.ForApproval: "Run it?", state.ForCommand: "Run it?", state.ForPerson: "Is it done?", state.ForReview: "Accept it as it is?", state.ForAccess: "Let it edit?",
	}[q.Wait] + choices
}

// exactly is the whole of what a person is asked to allow.
func exactly(task *taskgraph.Task) string {
	text := task.Text
	if task.Run != "" {
		text = "$ " + task.Run
	}
	if task.IsItem() && task.Run+task.Check != "" {
		text += "\nwith \"$@\" as: " + quoted(task.Items)
	}
	if task.Check != "" {
		text += "\nand then its check: $ " + task.Check
	}
	return Visible(text)
}

func quoted(items []string) string {
	words := make([]string, len(items))
	for n, item := range items {
		words[n] = shell.Quote(item)
	}
	return strings.Join(words, " ")
}

// Ordered says what has become of an order. next is the command that makes a run act on it.
func Ordered(order state.Order, isObeyed bool, next string) string {
	var text strings.Builder
	switch {
	case order.Add != nil:
		for _, task := range order.Add.Tasks {
			fmt.Fprintf(&text, "Added %s: %s\n", Visible(task.ID), headline(&task, 100))
		}
	case order.Stop:
		fmt.Fprintf(&text, "Stopping %s.\n", Visible(order.Task))
	default:
		fmt.Fprintf(&text, "Told %s.\n", Visible(order.Task))
	}
	if !isObeyed {
		text.WriteString("That is saved, but the run has not acted on it yet.\nNext: " + next + "\n")
	}
	return text.String()
}

// RunStopped confirms that a run was interrupted from another process.
func RunStopped(id string) string {
	return fmt.Sprintf("Stopped run %[1]s.\nNext: detoks resume --run %[1]s\n", id)
}

// isUnanswered is true of a waiting task for which no answer or order is on record.
func isUnanswered(run *state.Run, i int) bool {
	plan, record := run.Plan, &run.Tasks[i]
	for _, order := range run.Orders {
		if told, known := plan.Index(order.Task); known && plan.Nodes[told].Group == plan.Nodes[i].Group && (order.Stop || record.Ask != nil) {
			return false
		}
	}
	return record.Wait.IsQuestion() && record.Decision == nil
}
