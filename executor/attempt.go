package executor

import (
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Attempt is one try at a task: what the engine has decided, where it happens, and what the machine offers it.
type Attempt struct {
	Brief
	Location
	Host
	// Summary is the agent's line on what it has changed. The Worker sets it before the change is captured.
	Summary string
}

// Brief is all that the engine says of an attempt. It is plain data, and may travel to another machine.
type Brief struct {
	RunID string
	Task  *taskgraph.Task
	// Number counts the run's attempts.
	Number int
	// Mark is unique to the attempt, for finding its processes again.
	Mark string
	// Context is empty for a command.
	Context Context
	// Conversation is the folder, within Host.Conversations, for the one that the attempt has.
	Conversation string `json:",omitempty"`
	// Fallback names the runner that makes it, unless that is the task's own.
	Fallback string `json:",omitempty"`
	// Limits is what was left of the run's budgets when the attempt began.
	Limits state.Limits
	// Start, if set, is the commit to work on, in place of the working directory.
	Start string
	// MayBeExcused is set for a closing check that has not been repaired. IsBeforeRun asks for the files
	// without the run's changes, whose commit is RunStart wherever Start is set.
	MayBeExcused, IsBeforeRun bool   `json:",omitempty"`
	RunStart                  string `json:",omitempty"`
	// MayEdit is set when a person has let a reader edit, and StaysReader when nobody will be asked to.
	MayEdit, StaysReader bool `json:",omitempty"`
	// From is the change that the attempt starts on top of.
	From *state.Change
	// Provisional is set when the attempt is one step of a group, so that its change is held back.
	Provisional bool
	// IsAllowed is set when the user has allowed its commands in advance.
	IsAllowed bool `json:",omitempty"`
	// Lists is set when its result has to be a list of items.
	Lists bool `json:",omitempty"`
}

// Location is where an attempt works. The Workspace fills it in.
type Location struct {
	// Dir is where to work. Root is the top of that copy of the project, and Origin the top of the user's own.
	// They are equal when there is no copy, and for a copy that is shown at the project's own path.
	Dir, Root, Origin string
	// Copy is the only way to reach Dir and Root, unless it is nil.
	Copy Copy
	// Lasting is set when Dir outlasts the attempt, so that a server may be left running there.
	Lasting bool
}

// Copy is an attempt's own copy of the project.
type Copy interface {
	// Start is os.StartProcess within the copy, with the program looked up on its own PATH.
	Start(argv []string, attributes *os.ProcAttr) (*os.Process, error)
	// Files is a path by which this process reaches Root. Open it with os.OpenRoot, and never resolve it.
	Files() string
}

// Files is a path by which this process reaches Root. Open it with os.OpenRoot.
func (l *Location) Files() string {
	if l.Copy == nil {
		return l.Root
	}
	return l.Copy.Files()
}

// Host is what the machine that makes an attempt does for it. Only Log and Spend must be set.
type Host struct {
	// Results is the folder that holds the files which the Context names.
	Results string
	// Conversations is the folder in which agents' conversations are kept. Without it, every attempt starts afresh.
	Conversations string
	// Log takes everything that the attempt prints.
	Log io.Writer
	// Stdout, unless nil, takes the standard output of a command in place of Log.
	Stdout io.Writer
	// Spend reports usage as it happens, so that none is lost in a crash.
	Spend func(state.Usage)
	// Secrets are kept out of all that an agent is told, apart from the user's own words.
	Secrets *state.Secrets
	// Told keeps what the runner has told its agent.
	Told func(prompt string)
	// Exhausted names the budget that the whole run has used up by now, if any.
	Exhausted func() string
	// Hurry is closed when the user will not wait for a graceful stop.
	Hurry <-chan struct{}
}

// Mark returns the Brief.Mark of a run's numbered attempt.
func Mark(runID string, attempt int) string { return runID + "-" + strconv.Itoa(attempt) }

// WithCommand returns the attempt with a command to run in place of its task.
func (a *Attempt) WithCommand(command string) *Attempt {
	task, other := *a.Task, *a
	task.Run, other.Task = command, &task
	return &other
}

// NewBrief describes the attempt at node i that has just been recorded. reason says why it is made again, if it is.
func NewBrief(run *state.Run, i int, reason string) *Brief {
	node, record, graph := &run.Plan.Nodes[i], &run.Tasks[i], run.Plan.Graph
	b := &Brief{RunID: run.ID, Task: &node.Task, Number: record.LastAttempt(), Provisional: !run.Plan.HasResult(i)}
	b.Mark, b.Lists = Mark(run.ID, b.Number), node.Lists
	if node.IsFinder() {
		b.Context.Inputs = listerOf(run, i)
	}
	if node.Run != "" {
		b.MayBeExcused = node.Closing && node.Replaces == taskgraph.None
		return b
	}
	b.Limits, b.Fallback = left(run), record.Fallback
	c := &b.Context
	c.Request, c.Notes, c.Reviewing = graph.Request, graph.Notes, node.Duty == taskgraph.Judge
	c.Hint, c.Asked = run.Tasks[node.Group.First].Hint, record.Ask
	if f := run.Plan.FanOutOf(i); f != nil {
		c.Hint = strings.TrimSpace(run.Tasks[f.Node].Hint + "\n\n" + c.Hint)
	}
	b.StaysReader, b.Conversation = c.Reviewing, ConversationName(run.ID, b.Number)
	c.Offers = offersFor(run, i)
	c.Landed = landedSoFar(run)
	if remark := earlyRemark(run, i); remark != "" {
		c.Remarks = append(c.Remarks, remark)
	}
	if node.Access == taskgraph.ShellAccess {
		c.IsOnBranch = run.Settings.Branch != ""
		if !c.IsOnBranch {
			c.Changed = ChangedFiles(run)
		}
	}
	if len(record.Attempts) > 1 {
		c.Retry = reason
	}
	if !c.Reviewing {
		c.Inputs = inputsOf(run, node.Group.First)
	}
	if subject := run.Subject(i); subject != taskgraph.None {
		work := &run.Tasks[subject]
		if state.IsAnswer(work.Output) {
			c.DraftPath = work.Output
		}
		if work.Change != nil && work.Change.Held {
			// A reader has a change to revise only if a person let it edit.
			b.From, b.MayEdit = work.Change, !c.Reviewing && node.Access < taskgraph.EditAccess
		}
	}
	if review := run.Objections(i); review != nil {
		c.Feedback = Feedback(review)
	}
	if record.Rework != nil {
		b.goOnFrom(run, record.Rework)
	}
	return b
}

func (b *Brief) goOnFrom(run *state.Run, rework *state.Rework) {
	c := &b.Context
	b.MayEdit, c.Round, c.LastLog = b.MayEdit || rework.Edits, rework.Round, rework.Log
	c.LastWasCheck = !rework.IsOwnEnd
	if rework.Edits && rework.Log == "" {
		c.Retry = "You tried to change files while you could only read. The user now allows it."
	}
	if hasFiles(rework.From) {
		b.From, c.HasOwnWork = rework.From, true
	}
	var sharing, apart []Other
	for _, id := range slices.Backward(rework.Others) {
		other := Other{ID: id, Change: landedChange(run, id)}
		if other.Change == nil {
			continue
		}
		if b.From != nil && slices.ContainsFunc(other.Change.Files, func(file string) bool { return slices.Contains(b.From.Files, file) }) {
			sharing = append(sharing, other)
		} else {
			apart = append(apart, other)
		}
	}
	const mostOthers = 8
	c.Others = slices.Concat(sharing, apart)[:min(mostOthers, len(sharing)+len(apart))]
	c.DescribeOthers(run.Plan)
}
