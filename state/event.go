// Package state records a run as events in SQLite. A run's status is a fold over
// its events, and replaying any prefix of them gives a valid one. Task output is
// kept in files beside the database. docs/state.md describes the format.
package state

import (
	"cmp"
	"fmt"
	"path"
	"time"

	"github.com/detoks/detoks/taskgraph"
)

// Status is where a task or a run stands.
type Status string

// A run is Running, Completed, Failed, Paused or Interrupted. A task is never Paused.
const (
	Pending     Status = "pending"
	Running     Status = "running"
	Completed   Status = "completed"
	Failed      Status = "failed"
	Skipped     Status = "skipped"
	Unneeded    Status = "unneeded"
	Waiting     Status = "waiting"
	Interrupted Status = "interrupted"
	Paused      Status = "paused"
)

// Wait is what a Waiting task waits for.
type Wait string

// Only ForApproval can be settled in advance, by --approve or --yes.
const (
	ForApproval Wait = "approval"
	ForPerson   Wait = "manual"
	ForReview   Wait = "review"
	ForAccess   Wait = "access"
	ForLanding  Wait = "landing"
	ForRunner   Wait = "runner"
	ForAnswer   Wait = "answer"
	ForCommand  Wait = "command"
)

// IsQuestion reports whether a person's answer settles it.
func (w Wait) IsQuestion() bool {
	switch w {
	case ForApproval, ForPerson, ForReview, ForAccess, ForAnswer, ForCommand:
		return true
	}
	return false
}

// Kind says what an Event records.
type Kind string

// The kinds of Event.
const (
	// Planned opens a run or a resume, with its Graph and Settings, and the Usage of planning it, if any.
	Planned Kind = "planned"
	// Extended adds the tasks of its Extension to the plan.
	Extended Kind = "extended"
	// Reset forgets a task's result, so that it runs again.
	Reset Kind = "reset"
	// Moved gives a task a new Status. With an Attempt it starts that attempt.
	Moved Kind = "moved"
	// Spent adds to a task's Usage.
	Spent Kind = "spent"
	// Produced records an attempt's Change or Review, and a Change again once it has landed.
	Produced Kind = "produced"
	// Conversed records where an attempt left its Conversation.
	Conversed Kind = "conversed"
	// Decided records a person's approval or rejection.
	Decided Kind = "decided"
	// Ordered records an Order, from any process. Obeyed records that the run has acted on it, or with a Reason has refused it.
	Ordered Kind = "ordered"
	Obeyed  Kind = "obeyed"
	// Told adds to a task's Hint.
	Told Kind = "told"
	// Compared records, for a run on a branch, which of the user's files are Uncommitted, when the run or a resume starts and ends.
	Compared Kind = "compared"
	// Ended closes a run or a resume, with the run's Status.
	Ended Kind = "ended"
	// Undone records that the run's changes were taken back, or with a Task that one's.
	Undone Kind = "undone"
)

// Event is one entry of the journal. Its Kind says which fields are set.
type Event struct {
	Kind Kind `json:"kind"`
	// At is in microseconds since 1970.
	At   int64  `json:"at"`
	Task string `json:"task,omitempty"`

	Status    Status `json:"status,omitempty"`
	Reason    string `json:"reason,omitempty"`
	BlockedBy string `json:"blocked_by,omitempty"`
	Wait      Wait   `json:"wait,omitempty"`
	// Attempt is unique in the run, and names the attempt's log.
	Attempt int `json:"attempt,omitempty"`
	// Fallback is the runner that makes the attempt, unless that is the task's own.
	Fallback string `json:"fallback,omitempty"`
	// Output names the file, in the run's folder, that holds the task's result.
	Output string `json:"output,omitempty"`
	Hint   string `json:"hint,omitempty"`
	// Unverified says, when a run ends, why its changes were not checked together.
	Unverified  string      `json:"unverified,omitempty"`
	Uncommitted Uncommitted `json:"uncommitted,omitzero"`

	Usage        *Usage               `json:"usage,omitempty"`
	Change       *Change              `json:"change,omitempty"`
	Review       *Review              `json:"review,omitempty"`
	Rework       *Rework              `json:"rework,omitempty"`
	Conversation *Conversation        `json:"conversation,omitempty"`
	Decision     *Decision            `json:"decision,omitempty"`
	Ask          *Ask                 `json:"ask,omitempty"`
	Order        *Order               `json:"order,omitempty"`
	Graph        *taskgraph.Graph     `json:"graph,omitempty"`
	Settings     *Settings            `json:"settings,omitempty"`
	Extension    *taskgraph.Extension `json:"extension,omitempty"`
	// Plan, if set, is the run's plan after the event, already lowered and checked.
	Plan *taskgraph.Plan `json:"-"`
	// Renamed maps a task's id in Graph to the id under which its record was made, or to "" for none.
	Renamed map[string]string `json:"renamed,omitempty"`
}

// Time is when the event happened.
func (e *Event) Time() time.Time { return time.UnixMicro(e.At) }

// Usage is what agents consumed.
type Usage struct {
	// Input leaves out the tokens read from a cache, which are in Cached.
	Input  int64 `json:"input_tokens"`
	Output int64 `json:"output_tokens"`
	Cached int64 `json:"cached_tokens"`
	// Cost is in dollars, and covers only the Calls that were Priced.
	Cost   float64 `json:"cost"`
	Calls  int     `json:"calls"`
	Priced int     `json:"priced"`
}

// Add adds other to u.
func (u *Usage) Add(other Usage) {
	u.Input += other.Input
	u.Output += other.Output
	u.Cached += other.Cached
	u.Cost += other.Cost
	u.Calls += other.Calls
	u.Priced += other.Priced
}

// Tokens counts every token in and out.
func (u Usage) Tokens() int64 { return u.Input + u.Output + u.Cached }

// CostKnown reports whether Cost covers every agent call.
func (u Usage) CostKnown() bool { return u.Priced >= u.Calls }

// String never shows an unknown cost as zero.
func (u Usage) String() string {
	tokens := fmt.Sprintf("%d tokens", u.Tokens())
	if u.Tokens() == 0 && !u.CostKnown() {
		tokens = "tokens unknown"
	} else if u.Cached > 0 {
		tokens += fmt.Sprintf(" (%d%% cached)", 100*u.Cached/u.Tokens())
	}
	switch {
	case u.CostKnown():
		return fmt.Sprintf("%s, $%.4f", tokens, u.Cost)
	case u.Cost > 0:
		return fmt.Sprintf("%s, cost unknown (at least $%.4f)", tokens, u.Cost)
	}
	return tokens + ", cost unknown"
}

// Change is what one attempt did to the files.
type Change struct {
	Files []string `json:"files"`
	// Summary is the agent's own line on what it changed, if it gave one.
	Summary string `json:"summary,omitempty"`
	// Branch is where the change has landed, if each item of a fan-out has a branch of its own.
	Branch string `json:"branch,omitempty"`
	// ID names the exact record of the change in the state folder. An edit that was made in place has none.
	ID string `json:"id,omitempty"`
	// Ref holds work that has not landed as a commit, Result, which is made from Base.
	Ref    string `json:"ref,omitempty"`
	Base   string `json:"base,omitempty"`
	Result string `json:"result,omitempty"`
	// Accepted is set when the attempt succeeded, so that the change should land.
	Accepted bool `json:"accepted,omitempty"`
	Landed   bool `json:"landed,omitempty"`
	// Held is set in place of Accepted on a draft, which a review has yet to pass.
	Held bool `json:"held,omitempty"`
	// Since is, on a cluster, the commit on which the work's first attempt began.
	Since string `json:"since,omitempty"`
	// AsBefore is set when the attempt added nothing to the work that it went on from.
	AsBefore bool `json:"as_before,omitempty"`
	// Combined is set when it landed beside changes that it never saw, without the project's build and tests.
	Combined bool `json:"combined,omitempty"`
	// LeftOut names files that git ignores, which the attempt wrote and which did not land. The folder KeptIn has them.
	LeftOut []string `json:"left_out,omitempty"`
	KeptIn  string   `json:"kept_in,omitempty"`
	// NotRemoved names files that git ignores, which the attempt removed from its copy and which the user still has.
	NotRemoved []string `json:"not_removed,omitempty"`
	// Removed names those whose removal has landed. The folder KeptIn has them too.
	Removed []string `json:"removed,omitempty"`
	// GitSettings names the configuration and hooks that the attempt changed in its copy, which never land.
	GitSettings []string `json:"git_settings,omitempty"`
}

// Name tells the change from the run's others, and is empty if there is no record of it.
// A run of the first release has only the Ref.
func (c *Change) Name() string {
	if c.ID != "" || c.Ref == "" {
		return c.ID
	}
	return path.Base(c.Ref)
}

// LeftOutPlace is the folder, or in a run of the first release the ref, that has the files of LeftOut.
func (c *Change) LeftOutPlace() string { return cmp.Or(c.KeptIn, c.Ref+"-ignored") }

// Rework is what an agent's next attempt at a task goes on from.
type Rework struct {
	// Round counts the times that the task's own check has sent it back.
	Round int `json:"round,omitempty"`
	// From is its work so far, or nil if it starts again.
	From *Change `json:"from,omitempty"`
	// After is the task or step that ended, and Log the file that shows how.
	After string `json:"after,omitempty"`
	Log   string `json:"log,omitempty"`
	// IsOwnEnd is set if the agent failed or was stopped by itself, so that its conversation shows how.
	IsOwnEnd bool `json:"own_end,omitempty"`
	// Runner is the fallback whose gate it has been put to.
	Runner string `json:"runner,omitempty"`
	// Others names the tasks whose changes it could not land beside.
	Others []string `json:"others,omitempty"`
	// IsEarly is set while it waits for earlier tasks that it may need.
	IsEarly bool `json:"early,omitempty"`
	// Edits is set when a reader has tried to edit. With a person's approval, it may.
	Edits bool `json:"edits,omitempty"`
}

// Conversation is where an agent's attempt left its conversation, for others to go on from.
type Conversation struct {
	// Name is its folder among all that the machine keeps, and Tokens its size.
	Name   string `json:"name"`
	Tokens int64  `json:"tokens,omitempty"`
	// From says whose conversation the task went on from. If it was offered one and started afresh, Remark says why.
	From   string `json:"from,omitempty"`
	Remark string `json:"remark,omitempty"`
	// Open is the command that opens it in the agent itself.
	Open string `json:"open,omitempty"`
}

// Review is a reviewer's verdict.
type Review struct {
	Passed bool    `json:"passed"`
	Issues []Issue `json:"issues,omitempty"`
}

// Issue is one thing that a reviewer found.
type Issue struct {
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

// Decision is a person's answer. It holds only for a task with the same Fingerprint, and only once.
type Decision struct {
	Approved    bool   `json:"approved"`
	Fingerprint string `json:"fingerprint"`
	// Command is set if the answer is about that command of the task's agent, and not about the task.
	Command string `json:"command,omitempty"`
}

// Ask is what an agent needs from a person: leave to run its Command, or else an answer to its Question.
type Ask struct {
	Question string `json:"question,omitempty"`
	Command  string `json:"command,omitempty"`
	// IsRuled is set if the user's rules for the agent ask about the command every time.
	IsRuled bool `json:"ruled,omitempty"`
	// At most one of these is set. It holds for the task's next attempt alone.
	IsGranted bool `json:"granted,omitempty"`
	IsRefused bool `json:"refused,omitempty"`
}

// IsOpen reports whether there is an Ask that nobody has settled.
func (a *Ask) IsOpen() bool { return a != nil && !a.IsGranted && !a.IsRefused }

// Limits are a run's budgets. Zero means none.
type Limits struct {
	Tokens int64              `json:"max_tokens,omitempty"`
	Cost   float64            `json:"max_cost,omitempty"`
	Time   taskgraph.Duration `json:"max_time,omitempty"`
	// Steps applies to each attempt of an agent task.
	Steps int `json:"max_steps,omitempty"`
}

// Settings is how a run was started, which a resume repeats.
type Settings struct {
	// Dir is the working directory and Source the file that the graph came
	// from, if any. Both are relative to the project's root.
	Dir    string `json:"dir"`
	Source string `json:"source,omitempty"`
	Jobs   int    `json:"jobs"`
	// Agents and Commands, unless 0, bound each kind of task within Jobs.
	Agents   int    `json:"agents,omitempty"`
	Commands int    `json:"commands,omitempty"`
	Schedule string `json:"schedule"`
	Runner   string `json:"runner,omitempty"`
	Optional bool   `json:"optional,omitempty"`
	InPlace  bool   `json:"in_place,omitempty"`
	Branch   string `json:"branch,omitempty"`
	// BranchFrom is the branch of the run that this one continues, if Branch is another. A new Branch starts from it.
	BranchFrom string `json:"branch_from,omitempty"`
	// Continues is the earlier run whose results this one's tasks get.
	Continues string `json:"continues,omitempty"`
	// Planner names the folder of the model planner's conversation, if there was one.
	Planner string `json:"planner,omitempty"`
	Limits  Limits `json:"limits"`
	// Review is the runner that reviews every editing task.
	Review string `json:"review,omitempty"`
	// Gate is set when the compiler's gates apply to Source, which someone else wrote.
	Gate bool `json:"gate,omitempty"`
	// Part is what was selected of the graph.
	Part taskgraph.Part `json:"part,omitzero"`
	// Goals is what was added to the graph, and NoVerify leaves out the closing check.
	Goals    taskgraph.Goals `json:"goals,omitzero"`
	NoVerify bool            `json:"no_verify,omitempty"`
	// Each, EachLine and Batch are the fan-out that was asked for beside Source.
	Each     string `json:"each,omitempty"`
	EachLine string `json:"each_line,omitempty"`
	Batch    int    `json:"batch,omitempty"`
	// Wait sleeps through a usage limit whose end is known.
	Wait bool `json:"wait,omitempty"`
	// List is set when Source is a task list, whose items are ticked unless NoTick is set.
	List   *TaskList `json:"list,omitempty"`
	NoTick bool      `json:"no_tick,omitempty"`
}

// TaskList is a plan file as the run found it.
type TaskList struct {
	Tag string `json:"tag,omitempty"`
	// Marks holds what each open checkbox or status read, by task and then by the mark's key.
	Marks map[string]map[string]string `json:"marks"`
	// Files holds the other files that those marks are in, from the folder that the plan is or is in.
	Files []string `json:"files,omitempty"`
	// Issues holds the ids that were open in Beads, whose file is never written.
	Issues []string `json:"issues,omitempty"`
	// OnBranch holds the keys of the tasks that count as done, since an earlier run has done them on the branch.
	OnBranch []string `json:"on_branch,omitempty"`
	// Needs holds the edges that a model proposed in place of the guessed ones, with their reasons.
	Needs map[string]map[string]string `json:"needs,omitempty"`
}
