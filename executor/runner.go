package executor

import (
	"context"
	"io"
	"os"
	"strconv"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Runner carries out one attempt at a task. It returns when ctx ends, having
// stopped what it started. A nil error is a clean finish, which is not yet success.
type Runner interface {
	Run(ctx context.Context, attempt *Attempt) (Result, error)
}

// Access is what an agent may do.
type Access uint8

// The levels of access, from least to most.
const (
	// Read allows looking at files.
	Read Access = iota
	// Check adds the project's own test, lint and build commands.
	Check
	// Edit adds changing files.
	Edit
	// Shell allows any command.
	Shell
)

// Assignment says who does a task, and how.
type Assignment struct {
	Job
	Agent  Runner
	Access Access
}

// Confining is an agent that keeps something from the commands that it runs. A task's check runs
// the code that the agent wrote, and so goes to its Checker.
type Confining interface{ Checker() Runner }

// Attempt is one try at a task.
type Attempt struct {
	RunID string
	Task  *taskgraph.Task
	// Number counts the run's attempts.
	Number int
	// Mark is unique to the attempt, for finding its processes again.
	Mark   string
	Access Access
	// Dir is where to work. Root is the top of that copy of the project, and Origin the top of the user's own.
	// They are equal when there is no copy, and for a copy that is shown at the project's own path.
	Dir, Root, Origin string
	// Copy is the only way to reach Dir and Root, unless it is nil.
	Copy Copy `json:"-"`
	// Lasting is set when Dir outlasts the attempt, so that a server may be left running there.
	Lasting bool `json:"-"`
	// Context is empty for a command.
	Context Context
	// Limits is what was left of the run's budgets when the attempt began.
	Limits state.Limits
	// Start, if set, is the commit to work on, in place of the working directory.
	Start string
	// From is the change that the attempt starts on top of, to review or revise it.
	From *state.Change
	// Provisional is set when the attempt's change must pass a review before it lands.
	Provisional bool

	// Log takes everything that the attempt prints.
	Log io.Writer `json:"-"`
	// Prompt is set by the runner, to what it told its agent.
	Prompt string `json:"-"`
	// Spend reports usage as it happens, so that none is lost in a crash.
	Spend func(state.Usage) `json:"-"`
	// Exhausted, unless nil, names the budget that the whole run has used up by now, if any.
	Exhausted func() string `json:"-"`
	// Ask, unless nil, reports whether the user allows a command.
	Ask func(ctx context.Context, command string) bool `json:"-"`
	// Hurry is closed when the user will not wait for a graceful stop.
	Hurry <-chan struct{} `json:"-"`
}

// Copy is an attempt's own copy of the project.
type Copy interface {
	// Start is os.StartProcess within the copy, with the program looked up on its own PATH.
	Start(argv []string, attributes *os.ProcAttr) (*os.Process, error)
	// Files is a path by which this process reaches Root. Open it with os.OpenRoot, and never resolve it.
	Files() string
}

// Files is a path by which this process reaches the attempt's Root. Open it with os.OpenRoot.
func (a *Attempt) Files() string {
	if a.Copy == nil {
		return a.Root
	}
	return a.Copy.Files()
}

// Mark returns the Attempt.Mark of a run's numbered attempt.
func Mark(runID string, attempt int) string { return runID + "-" + strconv.Itoa(attempt) }

// Outcome is an agent's own account of its attempt.
type Outcome string

// The outcomes that an answer may end with.
const (
	Done          Outcome = "done"
	NothingNeeded Outcome = "nothing_needed"
	GaveUp        Outcome = "failed"
)

// Result is what an agent returned.
type Result struct {
	Answer string
	// Outcome is empty if the answer stated none.
	Outcome Outcome
	Summary string
	// Denied names the tools that the agent was refused.
	Denied []string
	// Idle is set when the agent is known to have run no command and changed no file.
	Idle bool
}

// Error is a failure that calls for something other than a retry.
type Error struct {
	Verdict Verdict
	Reason  string
}

func (e *Error) Error() string { return e.Reason }

// Workspace gives tasks a place to work, and brings their changes home.
type Workspace interface {
	// Enter prepares the place for an attempt, and sets its Dir, Root, Origin and Copy.
	Enter(ctx context.Context, attempt *Attempt, place Place) (Site, error)
	// Land applies a change to the working directory, wholly or not at all, and
	// at most once however often it is called. An *Error says why it cannot.
	// Either way it adds to the change where any of the work is kept.
	Land(ctx context.Context, task *taskgraph.Task, change *state.Change) error
	// Diff returns a change as a patch.
	Diff(ctx context.Context, change *state.Change) (string, error)
}

// Site is the place of one attempt.
type Site interface {
	// Capture keeps what the attempt has changed. It returns nil for no change.
	Capture() (*state.Change, error)
	// Leave gives the place up. It keeps work that is not about to land, and adds to the ending's Change where.
	Leave(end *Ending) error
}

// Observer is told of everything that happens in a run.
type Observer interface {
	// Event is called from one goroutine, after the event has been applied to the run.
	Event(run *state.Run, e *state.Event)
	// Output returns a writer for one attempt's log, which may be used from any goroutine.
	Output(task string) io.WriteCloser
}

// Approver asks a person about a waiting task.
type Approver interface {
	// Approve returns answered false if ctx ends or the person leaves it for later. Calls may overlap.
	Approve(ctx context.Context, q Question) (approved, answered bool)
}

// Question is what a person is asked to settle.
type Question struct {
	Task   *taskgraph.Task
	Wait   state.Wait
	Reason string
	// Issues are those that a second review left open.
	Issues string
}

// QuestionOf describes a waiting task.
func QuestionOf(run *state.Run, i int) Question {
	q := Question{Task: &run.Plan.Nodes[i].Task, Wait: run.Tasks[i].Wait, Reason: run.Tasks[i].Reason}
	if q.Wait == state.ForReview {
		q.Issues = Feedback(run.Tasks[run.Plan.Peer(i, taskgraph.SecondReview)].Review)
	}
	return q
}
