// Package cluster runs a graph on many machines. A Temporal workflow drives the
// same executor.Engine as a local run, and an activity is one attempt by the
// same executor.Worker. Code, task text and output move through a git remote;
// the workflow's history holds only the graph's shape, statuses and commit ids.
package cluster

import (
	"strings"
	"time"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// These names are in workflow histories, and so never change.
const (
	workflowName = "detoks"
	reportQuery  = "report"
	orderSignal  = "order"

	assignActivity  = "staff"
	extendActivity  = "extend"
	attemptActivity = "attempt"
	landActivity    = "land"
	publishActivity = "publish"
	branchActivity  = "branch"
)

// gitQueue serves the short activities, which must not wait behind attempts for a slot.
func gitQueue(queue string) string { return queue + "-git" }

// ledger is all of a run: what a workflow starts from, hands to its successor and ends with.
type ledger struct {
	report
	// Shape is the graph without its words.
	Shape *taskgraph.Graph
	// LostAfter is how long a worker may be silent.
	LostAfter time.Duration

	Jobs  []executor.Job `json:",omitempty"`
	Items itemBranches   `json:",omitzero"`
	executor.Carryover
	// Orders have been received, and not yet acted on.
	Orders []order `json:",omitempty"`
}

// report is how a run stands, with the entries that have changed since some Version.
type report struct {
	app.Shipment
	Status     state.Status
	Reason     string `json:",omitempty"`
	Unverified string `json:",omitempty"`
	// Problem is what kept the run from starting, or its branch from being written.
	Problem  string   `json:",omitempty"`
	Cautions []string `json:",omitempty"`
	// Obeyed holds, by ID, the orders that it has acted on, and why it refused any.
	Obeyed map[string]string `json:",omitempty"`
	// Head is the run's current commit.
	Head string

	Started, AsOf time.Time
	Elapsed       time.Duration
	Usage         state.Usage
	Attempts      int

	Version int
	Entries map[int]entry
}

type entry struct {
	state.Record
	// Files is the commit that holds the task's log and result.
	Files string `json:",omitempty"`
}

// order is what a user tells a run: an answer or a message for one node, to stop one, to do more, or to go on.
type order struct {
	// ID is set if the sender waits to hear how it went.
	ID string `json:",omitempty"`
	// Command is what an answer is about, if not the task itself.
	Command  string `json:",omitempty"`
	Tell     string `json:",omitempty"`
	Node     int    `json:",omitempty"`
	Approved bool   `json:",omitempty"`
	Stop     bool   `json:",omitempty"`
	// Extension is the commit that holds an extensionFile.
	Extension string `json:",omitempty"`

	// Resume holds the settings to go on with. Open and Yes open gates, as --approve and --yes do.
	Resume *state.Settings `json:",omitempty"`
	Open   []int           `json:",omitempty"`
	Yes    bool            `json:",omitempty"`
}

// extensionFile is the name under which an extension's words are stored.
const extensionFile = "extension.json"

// shapeOf keeps what scheduling needs of some tasks.
func shapeOf(tasks []taskgraph.Task) (shape []taskgraph.Task) {
	blank := func(text string) string { return strings.Repeat("-", min(1, len(text))) }
	for _, t := range tasks {
		t.Text, t.Run, t.Check, t.Why, t.Source = blank(strings.TrimSpace(t.Text)), blank(t.Run), blank(t.Check), nil, ""
		t.Items = []string{"-"}[:min(1, len(t.Items))]
		if each := t.ForEach; each != nil {
			t.ForEach = &taskgraph.ForEach{Items: []string{"-"}[:min(1, len(each.Items))], Files: blank(each.Files), Lines: each.Lines, With: each.With}
		}
		shape = append(shape, t)
	}
	return shape
}

// applyTo brings a run up to date with the report, and makes it first if it is nil.
func (r *report) applyTo(run *state.Run, plan *taskgraph.Plan) (*state.Run, error) {
	if run == nil {
		run = &state.Run{ID: r.ID}
	}
	// Ended first, or planning again would take running tasks for killed ones.
	run.Status = state.Paused
	events := []*state.Event{{Kind: state.Planned, At: r.AsOf.UnixMicro(), Graph: plan.Graph, Plan: plan, Settings: &r.Settings}}
	if r.Status != state.Running {
		events = append(events, &state.Event{Kind: state.Ended, At: r.AsOf.UnixMicro(), Status: r.Status, Reason: r.Reason, Unverified: r.Unverified})
	}
	for _, e := range events {
		if err := run.Apply(e); err != nil {
			return nil, err
		}
	}
	run.Started, run.Elapsed, run.Usage, run.Attempts = r.Started, r.Elapsed, r.Usage, r.Attempts
	for i, e := range r.Entries {
		run.Tasks[i] = e.Record
	}
	return run, nil
}

// The activities' arguments and results.
type (
	assigned struct {
		Jobs     []executor.Job
		Cautions []string
		Problem  string
	}

	extending struct {
		app.Shipment
		// Extension is the commit that holds the tasks, unless they are the engine's own Closing, or the items that were Found.
		Extension string
		Closing   *taskgraph.Extension `json:",omitempty"`
		Found     *found               `json:",omitempty"`
	}

	// found names a finder's node, and the commit that has the file Output.
	found struct {
		Node          int
		Files, Output string
	}

	extended struct {
		assigned
		// Shape is the extension without its words, and GraphCommit holds the graph with it. Both are empty if there is nothing to add.
		Shape       taskgraph.Extension
		GraphCommit string
	}

	assignment struct {
		app.Shipment
		Node    int
		Attempt *executor.Brief
		// Files holds the commit of each result that the attempt is given, by the file's name.
		Files   map[string]string `json:",omitempty"`
		Allowed bool              `json:",omitempty"`
	}

	landing struct {
		app.Shipment
		Head string
		proposal
		// More holds the changes that land with the first.
		More []proposal `json:",omitempty"`
	}

	proposal struct {
		Node   int
		Change *state.Change
		// Files is the commit that has the file Log.
		Log, Files string   `json:",omitempty"`
		HeldTo     []string `json:",omitempty"`
	}

	outcome struct {
		executor.Ending
		Usage state.Usage `json:",omitzero"`
		// Files is the commit that has the file Output. Head is the commit that a landing made.
		Files, Head string `json:",omitempty"`
		// More is parallel to that of a landing.
		More []outcome `json:",omitempty"`
	}
)
