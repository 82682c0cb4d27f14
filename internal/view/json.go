package view

import (
	"bufio"
	"bytes"
	"io"
	"time"

	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// longestOutput bounds a task's "output". Its "log" has the rest.
const longestOutput = 64 << 10

type runJSON struct {
	ID          string       `json:"id"`
	Status      state.Status `json:"status"`
	Reason      string       `json:"reason,omitempty"`
	Unverified  string       `json:"unverified,omitempty"`
	Started     time.Time    `json:"started"`
	WallSeconds float64      `json:"wall_seconds"`
	TaskSeconds float64      `json:"task_seconds"`
	Branch      string       `json:"branch,omitempty"`
	Undone      bool         `json:"undone,omitempty"`
	*usageJSON
}

type taskJSON struct {
	ID            string         `json:"id"`
	Type          taskgraph.Type `json:"type,omitempty"`
	Text          string         `json:"text,omitempty"`
	Run           string         `json:"run,omitempty"`
	Status        state.Status   `json:"status"`
	Reason        string         `json:"reason"`
	BlockedBy     string         `json:"blocked_by"`
	WaitsFor      state.Wait     `json:"waits_for,omitempty"`
	Ask           *state.Ask     `json:"asks,omitempty"`
	Repaired      bool           `json:"repaired,omitempty"`
	Attempts      int            `json:"attempts"`
	Output        string         `json:"output"`
	Log           string         `json:"log,omitempty"`
	Seconds       float64        `json:"seconds"`
	Files         []string       `json:"files,omitempty"`
	Landed        bool           `json:"landed,omitempty"`
	Ref           string         `json:"ref,omitempty"`
	Review        *state.Review  `json:"review,omitempty"`
	Continues     string         `json:"continues,omitempty"`
	StartedAfresh string         `json:"started_afresh,omitempty"`
	Open          string         `json:"open_conversation,omitempty"`
	*usageJSON
}

// usageJSON has null for what an agent did not report.
type usageJSON struct {
	Tokens *int64   `json:"tokens"`
	Cached int64    `json:"cached_tokens,omitempty"`
	Cost   *float64 `json:"cost"`
}

func usageOf(u state.Usage) *usageJSON {
	if u.Calls == 0 {
		return nil
	}
	shown, tokens := &usageJSON{Cached: u.Cached}, u.Tokens()
	if u.CostKnown() {
		shown.Cost = &u.Cost
	}
	if tokens > 0 || u.CostKnown() {
		shown.Tokens = &tokens
	}
	return shown
}

// WriteJSON writes a run as one object. It holds one task's output in memory at a time.
func WriteJSON(w io.Writer, o *result.Outcome, secrets *state.Secrets) error {
	run, out := o.Run, bufio.NewWriter(w)
	head := runJSON{
		ID: run.ID, Status: run.Status, Reason: run.Reason, Unverified: run.Unverified, Started: run.Started, WallSeconds: wallTime(run).Seconds(),
		Branch: run.Settings.Branch, Undone: run.Undone, usageJSON: usageOf(run.Usage),
	}
	for i := range run.Tasks {
		head.TaskSeconds += run.Tasks[i].Took.Seconds()
	}
	data, err := taskgraph.MarshalJSON(head)
	if err != nil {
		return err
	}
	_, _ = out.Write(bytes.TrimSuffix(data, []byte("}")))
	separator := `,"tasks":[` + "\n"
	for i := range run.Tasks {
		node, record := &run.Plan.Nodes[i], &run.Tasks[i]
		task := taskJSON{
			ID: node.ID, Type: node.Type, Text: secrets.Hide(node.Text), Run: secrets.Hide(node.Run), Status: record.Status,
			Reason: record.Reason, BlockedBy: record.BlockedBy, WaitsFor: record.Wait, Attempts: len(record.Attempts),
			Output: output(o, i, longestOutput), Seconds: record.Took.Seconds(), usageJSON: usageOf(record.Usage),
		}
		task.Review, task.Repaired = record.Review, run.Repaired(i)
		if record.Ask.IsOpen() {
			task.Ask = record.Ask
		}
		if record.Wait == state.ForReview {
			task.Review = run.Objections(i)
		}
		if c := run.Tasks[run.Doer(i)].Conversation; c != nil {
			task.Continues, task.StartedAfresh, task.Open = c.From, c.Remark, c.Open
		}
		if record.Output != "" {
			task.Log = logPath(o, i)
		}
		if change := record.Change; change != nil {
			task.Files, task.Landed, task.Ref = change.Files, change.Landed, change.Ref
		}
		data, err = taskgraph.MarshalJSON(task)
		if err != nil {
			return err
		}
		_, _ = out.WriteString(separator)
		_, _ = out.Write(data)
		separator = ",\n"
	}
	_, _ = out.WriteString("\n]}\n")
	return out.Flush()
}
