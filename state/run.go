package state

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/detoks/detoks/taskgraph"
)

// Run is a run as its events leave it.
type Run struct {
	ID       string
	Status   Status
	Reason   string
	Plan     *taskgraph.Plan
	Settings Settings
	// Unverified says why changes that never saw each other were not checked together.
	Unverified string
	// Tasks is parallel to Plan.Nodes.
	Tasks []Record
	// Extensions holds what has been added to the plan since the run began.
	Extensions []taskgraph.Extension
	// Orders holds those that the run has yet to act on, oldest first.
	Orders []Order

	Started time.Time
	// Elapsed is the time spent running, over all resumes.
	Elapsed time.Duration
	// Usage includes attempts whose results were later discarded.
	Usage Usage
	// Attempts is the number of the latest attempt.
	Attempts int
	Undone   bool
	// Dropped holds what tasks had landed before they left the plan, but not the items of a fan-out that is still in it.
	Dropped []Landed

	sittings []sitting
	// latest is when the running clock was last read, or 0 while it is stopped.
	latest int64
}

// Record is where one task stands.
type Record struct {
	Status    Status
	Reason    string
	BlockedBy string
	Wait      Wait
	// Attempts holds the number of each attempt, oldest first.
	Attempts     []int
	Output       string
	Hint         string
	Usage        Usage
	Change       *Change
	Review       *Review
	Decision     *Decision
	Ask          *Ask          `json:",omitempty"`
	Rework       *Rework       `json:",omitempty"`
	Conversation *Conversation `json:",omitempty"`
	// LandedAfter is the latest attempt that had begun when its Change landed.
	LandedAfter int `json:",omitempty"`
	// Started and Ended are those of the latest attempt; Took is the sum of all.
	Started, Ended time.Time
	Took           time.Duration
	// Undone is set once its own edits have been taken back, until a resume.
	Undone bool `json:",omitempty"`
	// Fallback is the runner of its latest attempt, if that was not its own.
	Fallback string `json:",omitempty"`

	// landed is what Run.Landed returns.
	landed []Landed
	// formerAttempts holds, for a fan-out, those of the items that a resume has dropped. Its undo still covers them.
	formerAttempts []int
}

// AwaitsLanding reports whether the task's work is done and only has to land.
func (r *Record) AwaitsLanding() bool {
	return r.Change != nil && r.Change.Accepted && !r.Change.Landed
}

// Apply folds one more event into the run.
func (r *Run) Apply(e *Event) error {
	if e.Kind == Planned {
		return r.replan(e)
	}
	if r.Plan == nil {
		return fmt.Errorf("a %q event comes before the plan", e.Kind)
	}
	// A decision may come from another process, long after this one was killed.
	if r.latest != 0 && e.Kind != Decided && e.Kind != Ordered && e.Kind != Undone {
		r.Elapsed, r.latest = r.Elapsed+max(0, time.Duration(e.At-r.latest)*time.Microsecond), e.At
	}
	switch e.Kind {
	case Ended:
		r.Status, r.Reason, r.Unverified, r.latest = e.Status, e.Reason, e.Unverified, 0
		return nil
	case Undone:
		return r.undo(e)
	case Extended:
		return r.extend(e)
	case Compared:
		r.sittings[len(r.sittings)-1].uncommitted = e.Uncommitted
		return nil
	case Ordered, Obeyed:
		return r.applyOrder(e)
	}
	i, known := r.Plan.Index(e.Task)
	if !known && e.Kind == Decided {
		return nil // the task was removed while the person decided
	} else if !known {
		return fmt.Errorf("a %q event names unknown task %q", e.Kind, e.Task)
	}
	return r.applyToTask(i, e)
}

func (r *Run) applyToTask(i int, e *Event) error {
	task := &r.Tasks[i]
	switch {
	case e.Kind == Reset:
		*task = Record{
			Status: Pending, Reason: e.Reason, Hint: e.Hint, Ask: e.Ask, Rework: e.Rework, Conversation: e.Conversation,
			Attempts: task.Attempts, Usage: task.Usage, Took: task.Took, Decision: task.Decision,
			landed: task.landed, formerAttempts: task.formerAttempts,
		}
	case e.Kind == Moved:
		task.move(e)
		r.Attempts = max(r.Attempts, e.Attempt)
	case e.Kind == Spent && e.Usage != nil:
		task.Usage.Add(*e.Usage)
		r.Usage.Add(*e.Usage)
	case e.Kind == Produced:
		task.Change, task.Review = e.Change, e.Review
		if e.Change != nil && e.Change.Landed {
			r.noteLanding(i)
		}
		if e.Output != "" {
			task.Output = e.Output
		}
	case e.Kind == Conversed:
		task.Conversation = e.Conversation
	case e.Kind == Decided:
		task.Decision = e.Decision
	case e.Kind == Told:
		task.Hint = strings.TrimSpace(task.Hint + "\n\n" + e.Hint)
	default:
		return fmt.Errorf("a %q event is not understood", e.Kind)
	}
	return nil
}

func (r *Record) move(e *Event) {
	if r.Status == Running && r.Ended.IsZero() && !r.Started.IsZero() {
		r.Ended = e.Time()
		r.Took += r.Ended.Sub(r.Started)
	}
	r.Status, r.Reason, r.BlockedBy, r.Wait, r.Ask = e.Status, e.Reason, e.BlockedBy, e.Wait, e.Ask
	if e.Attempt > 0 {
		r.Attempts, r.Fallback = append(r.Attempts, e.Attempt), e.Fallback
		r.Started, r.Ended, r.Output, r.Change = e.Time(), time.Time{}, "", nil
	}
	if e.Output != "" {
		r.Output = e.Output
	}
	if e.Status != Completed {
		r.Review = nil
	}
	if e.Rework != nil || e.Status == Completed {
		r.Rework = e.Rework
	}
	// The change lost a conflict, and is to be made again.
	if e.Status == Pending && r.AwaitsLanding() {
		r.Change = new(*r.Change)
		r.Change.Accepted = false
	}
	if e.Attempt > 0 || e.Status == Completed || e.Status == Failed {
		r.Decision = nil
	}
}

func (r *Run) replan(e *Event) (err error) {
	if e.Graph == nil || e.Settings == nil {
		return fmt.Errorf("a %q event lacks its graph", e.Kind)
	}
	plan := e.Plan
	if plan == nil {
		plan, err = taskgraph.NewPlan(e.Graph)
		if err != nil {
			return err
		}
	}
	r.Interrupt()
	r.beginSitting()
	r.redirectOrders(e.Renamed)
	tasks, isKept := make([]Record, len(plan.Nodes)), make([]bool, len(r.Tasks))
	for i := range tasks {
		tasks[i].Status = Pending
		id, renamed := e.Renamed[plan.Nodes[i].ID]
		if !renamed {
			id = plan.Nodes[i].ID
		}
		if r.Plan == nil {
			continue
		}
		if old, known := r.Plan.Index(id); known {
			tasks[i], isKept[old] = r.Tasks[old], true
		}
	}
	for old := range r.Tasks {
		if !isKept[old] {
			r.drop(old, plan, tasks)
		}
	}
	if r.Plan == nil {
		r.Started = e.Time()
	}
	if e.Usage != nil {
		r.Usage.Add(*e.Usage)
	}
	r.Plan, r.Tasks, r.Settings = plan, tasks, *e.Settings
	r.Status, r.Reason, r.Unverified, r.Undone, r.latest = Running, "", "", false, e.At
	return nil
}

// CheckExtension returns the plan that an extension would give the run, or why the run cannot have it.
func (r *Run) CheckExtension(x taskgraph.Extension) (plan *taskgraph.Plan, err error) {
	plan, rewired, err := r.Plan.Extend(x)
	if err != nil {
		return nil, err
	}
	for _, i := range rewired {
		if status := r.Tasks[i].Status; status != Pending && plan.FanOutAt(i) == nil {
			return nil, fmt.Errorf("%s is %s, so it can no longer wait for new tasks", plan.Nodes[i].ID, status)
		}
	}
	extended := *r
	extended.Plan, extended.Tasks, extended.Status = plan, withPending(r.Tasks, len(plan.Nodes)), Running
	return plan, StateValidator{}.Validate(&extended)
}

func withPending(records []Record, count int) []Record {
	return slices.Concat(records, slices.Repeat([]Record{{Status: Pending}}, count-len(records)))
}

func (r *Run) extend(e *Event) (err error) {
	if e.Extension == nil {
		return fmt.Errorf("a %q event lacks its tasks", e.Kind)
	}
	plan := e.Plan
	if plan == nil {
		plan, err = r.CheckExtension(*e.Extension)
		if err != nil {
			return err
		}
	}
	r.Plan, r.Tasks, r.Extensions = plan, withPending(r.Tasks, len(plan.Nodes)), append(r.Extensions, *e.Extension)
	return nil
}

// ElapsedAt is Elapsed with the time since the last event of a run that is going.
func (r *Run) ElapsedAt(now time.Time) time.Duration {
	if r.latest == 0 {
		return r.Elapsed
	}
	return r.Elapsed + now.Sub(time.UnixMicro(r.latest))
}

// Interrupt marks a run whose process is gone, and whatever it was running.
func (r *Run) Interrupt() {
	if r.Status != Running {
		return
	}
	for i := range r.Tasks {
		if r.Tasks[i].Status == Running {
			r.Tasks[i].move(&Event{Status: Interrupted, Reason: "detoks was killed", At: r.latest})
		}
	}
	r.Status, r.latest = Interrupted, 0
}

// Unrepaired reports whether task i failed with nothing left that could make up for it.
func (r *Run) Unrepaired(i int) bool {
	if r.Tasks[i].Status != Failed {
		return false
	}
	last := r.Plan.Nodes[i].ReplacedBy
	return last == taskgraph.None || r.Tasks[last].Status == Skipped || r.Tasks[last].Status == Unneeded
}

// LastWord follows a failed task through its rechecks, and returns the first that did not fail, or the last.
func (r *Run) LastWord(i int) int {
	for r.Tasks[i].Status == Failed && r.Plan.Nodes[i].ReplacedBy != taskgraph.None {
		i = r.Plan.Nodes[i].ReplacedBy
	}
	return i
}

// Repaired reports whether task i failed, and has passed since.
func (r *Run) Repaired(i int) bool {
	return r.Tasks[i].Status == Failed && r.Tasks[r.LastWord(i)].Status == Completed
}

// Subject returns the node whose work node i judges, goes on from or adopts, or None.
func (r *Run) Subject(i int) int {
	subject := taskgraph.None
	for _, candidate := range r.Plan.Nodes[i].On {
		if subject == taskgraph.None || r.Tasks[candidate].Status == Completed {
			subject = candidate
		}
	}
	return subject
}

// Doer returns the node that did the work that is node i's result.
func (r *Run) Doer(i int) int {
	if r.Plan.Nodes[i].Duty == taskgraph.Adopt {
		return r.Subject(i)
	}
	return i
}

// Objections returns the review that node i is told of, or nil.
func (r *Run) Objections(i int) *Review {
	if judge := r.Plan.Nodes[i].Advice; judge != taskgraph.None {
		return r.Tasks[judge].Review
	}
	return nil
}

// LastAttempt returns the number of a task's latest attempt, or 0.
func (r *Record) LastAttempt() int {
	if len(r.Attempts) == 0 {
		return 0
	}
	return r.Attempts[len(r.Attempts)-1]
}
