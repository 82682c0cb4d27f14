package view

import (
	"bufio"
	"bytes"
	"io"
	"slices"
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
	Uncommitted int          `json:"uncommitted_files,omitempty"`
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
	ItemOf        string         `json:"item_of,omitempty"`
	Items         []string       `json:"items,omitempty"`
	FanOut        *fanOutJSON    `json:"fan_out,omitempty"`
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

type fanOutJSON struct {
	Items int `json:"items"`
	// Tasks differs from Items if they come in batches. Counts is of tasks.
	Tasks  int                  `json:"tasks"`
	Counts map[state.Status]int `json:"counts"`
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

// Selection is the nodes that WriteJSON writes.
type Selection struct {
	nodes []int
	// isBrief cuts what grows with the items short: their text and output, a batch, and the output that lists them.
	isBrief bool
}

// Everything selects every node of a run.
func Everything(run *state.Run) Selection {
	return Selection{nodes: slices.Sorted(slices.Values(run.Plan.Order))}
}

// PartsOf selects a task with its steps, or a fan-out with its items.
func PartsOf(run *state.Run, i int) Selection { return Selection{nodes: run.Plan.Parts(i)} }

// A brief selection has pageOfItems items of a fan-out, with briefText bytes of the text and of the output of each.
const (
	pageOfItems = 20
	briefText   = 2 << 10
)

// Briefly selects every task, but of a fan-out only its most urgent items.
func Briefly(run *state.Run) Selection {
	s := Selection{isBrief: true}
	for i := range run.Tasks {
		if !isMember(&run.Plan.Nodes[i]) {
			s.nodes = append(s.nodes, i)
		}
		if f := run.Plan.FanOutAt(i); f != nil {
			s.nodes = append(s.nodes, itemsOf(run, f).inOrderOfUrgency()[:min(len(f.Items), pageOfItems)]...)
		}
	}
	return s
}

// PageOf is PartsOf, but of a fan-out it has only some items, after the first that it skips.
func PageOf(run *state.Run, i, skip int) Selection {
	f := run.Plan.FanOutAt(i)
	if f == nil {
		return PartsOf(run, i)
	}
	s := Selection{nodes: []int{i}, isBrief: true}
	for _, item := range f.Items[min(skip, len(f.Items)):min(skip+pageOfItems, len(f.Items))] {
		node, _ := itemStanding(run, item)
		s.nodes = append(s.nodes, node)
	}
	return s
}

// WriteJSON writes a run as one object. It holds one task's output in memory at a time.
func WriteJSON(w io.Writer, o *result.Outcome, secrets *state.Secrets, tasks Selection) error {
	run, out := o.Run, bufio.NewWriter(w)
	head := runJSON{
		ID: run.ID, Status: run.Status, Reason: run.Reason, Unverified: run.Unverified, Started: run.Started, WallSeconds: wallTime(run).Seconds(),
		Branch: run.Settings.Branch, Undone: run.Undone, Uncommitted: run.Uncommitted().Count, usageJSON: usageOf(run.Usage),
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
	for _, i := range tasks.nodes {
		node := &run.Plan.Nodes[i]
		task := taskOf(o, i, secrets, tasks.isBrief && (node.IsItem() || node.Lists))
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

func taskOf(o *result.Outcome, i int, secrets *state.Secrets, isBrief bool) taskJSON {
	run, node, record := o.Run, &o.Run.Plan.Nodes[i], &o.Run.Tasks[i]
	task := taskJSON{
		ID: node.ID, Type: node.Type, Text: secrets.Hide(node.Text), Run: secrets.Hide(commandOf(node)), ItemOf: node.ItemOf, Status: record.Status,
		Reason: record.Reason, BlockedBy: record.BlockedBy, WaitsFor: record.Wait, Attempts: len(record.Attempts),
		Seconds: record.Took.Seconds(), Review: record.Review, Repaired: run.Repaired(i), usageJSON: usageOf(record.Usage),
	}
	longest, batch := longestOutput, node.Items
	if isBrief {
		longest, task.Text = briefText, state.Shorten(task.Text, briefText, "")
		batch = batch[:min(len(batch), mostNamed)]
	}
	task.Output = output(o, i, longest)
	for _, item := range batch {
		task.Items = append(task.Items, secrets.Hide(item))
	}
	if f := run.Plan.FanOutAt(i); f != nil {
		items := itemsOf(run, f)
		task.Status, task.Reason = items.status(), secrets.Hide(items.detail())
		task.FanOut = &fanOutJSON{itemCount(run.Plan, f), len(f.Items), items.counts()}
		if obstacle := items.obstacle(); obstacle != nil {
			task.WaitsFor = obstacle.Wait
		}
	}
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
	return task
}
