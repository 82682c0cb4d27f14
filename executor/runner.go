package executor

import (
	"context"
	"io"

	"github.com/detoks/detoks/state"
)

// Runner carries out one attempt at a task. It returns when ctx ends, having
// stopped what it started. A nil error is a clean finish, which is not yet success.
type Runner interface {
	Run(ctx context.Context, attempt *Attempt) (Result, error)
}

// Confining is an agent that keeps something from the commands that it runs. A task's check runs
// the code that the agent wrote, and so goes to its Checker.
type Confining interface{ Checker() Runner }

// Outcome is an agent's own account of its attempt.
type Outcome string

// The outcomes that an answer may end with.
const (
	Done          Outcome = "done"
	NothingNeeded Outcome = "nothing_needed"
	GaveUp        Outcome = "failed"
	// NeedsInput makes the task wait for leave to run the Result's Command, or else for an answer to its Summary.
	NeedsInput Outcome = "needs_input"
)

// Ruling is what the user's own rules for an agent say of a command.
type Ruling uint8

// The rulings, the strictest last.
const (
	NoRule Ruling = iota
	MustAsk
	Forbidden
)

// Result is what an agent returned.
type Result struct {
	Answer string
	// Outcome is empty if the answer stated none.
	Outcome Outcome
	Summary string
	// Command is the one that the agent has asked leave for, or else the last that it was refused.
	Command string
	Ruling  Ruling
	// Items is the list that the answer ended with, if it HasItems.
	Items    []string
	HasItems bool
	// Denied names the tools that the agent was refused.
	Denied []string
	// Idle is set when the agent is known to have run no command and changed no file.
	Idle bool
	// OnlyLooked is set when it is known to have run nothing but commands such as ls and cat.
	OnlyLooked bool
	// Failure is the last command that it ran and its error, if that failed. HasSucceeded is set if an earlier one did not.
	Failure      string
	HasSucceeded bool
	// ReportsEdits is set when TriedToEdit tells whether it called a tool that changes files.
	ReportsEdits, TriedToEdit bool
	// Conversation is nil unless the runner has kept one, which it may have even if it failed.
	Conversation *state.Conversation
	// IsDraft is set when the answer is a piece of text that was asked for, and not addressed to the user.
	IsDraft bool
}

// Error is a failure that calls for something other than a retry.
type Error struct {
	Verdict Verdict
	Reason  string
}

func (e *Error) Error() string { return e.Reason }

// Workspace gives tasks a place to work, and brings their changes home.
type Workspace interface {
	// Enter prepares the place for an attempt, and fills in its Location.
	Enter(ctx context.Context, attempt *Attempt, place Place) (Site, error)
	// BeginLanding waits until nothing else is using the working directory. start, if set, is a commit that stands in for that.
	BeginLanding(ctx context.Context, start string) (Landing, error)
	// Diff returns a change as a patch.
	Diff(ctx context.Context, change *state.Change) (string, error)
}

// Site is the place of one attempt.
type Site interface {
	// Capture keeps what the attempt has changed. It returns nil for no change.
	// An error beside a change says why that must not land.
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
