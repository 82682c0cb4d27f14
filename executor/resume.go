package executor

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// part is one thing that a task's result depends on.
type part struct{ name, value string }

// partsOf feeds both a task's fingerprint and the explanation of how it changed.
// Its id, timeout, retries, locks and gate do not shape its result.
func partsOf(plan *taskgraph.Plan, i int, notes string, prints []string) []part {
	node := &plan.Nodes[i]
	inputs := make([]string, len(node.Deps))
	for n, dep := range node.Deps {
		inputs[n] = prints[dep]
	}
	slices.Sort(inputs)
	text, kind := node.Text, string(node.Type)
	if node.Run != "" {
		text, kind = "", ""
	}
	if node.Run != "" || node.Join {
		notes = ""
	}
	// Each of these adds nothing to a task without it, so that stored fingerprints still hold.
	command := strings.Join(append([]string{node.Run}, node.Items...), "\x00")
	if node.IsFinder() {
		command += "\x00" + node.ForEach.Files
	}
	if node.Lists {
		kind += " that lists items"
	}
	step := 0
	if node.Group.First != node.Group.Last {
		step = 1 + i - node.Group.First
	}
	return []part{
		{"its command", command}, {"its text", text}, {"its type", kind}, {"its runner", node.Runner}, {"its check", node.Check},
		{"its kind", fmt.Sprint(node.Manual, node.Join, len(node.Failures()), step)}, {"the notes", notes},
		{"what it depends on", strings.Join(inputs, "")},
	}
}

func digest(parts ...part) string {
	hash := sha256.New()
	for _, p := range parts {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(p.value), p.value)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

func notesDigest(plan *taskgraph.Plan) string {
	return digest(part{value: strings.Join(plan.Graph.Notes, "\x00")})
}

// Fingerprints identifies each task by what it does and what it follows, never by its id or position.
func Fingerprints(plan *taskgraph.Plan) []string {
	prints, notes := make([]string, len(plan.Nodes)), notesDigest(plan)
	for _, i := range plan.Order {
		prints[i] = digest(partsOf(plan, i, notes, prints)...)
	}
	return prints
}

// Resumption is how a run goes on.
type Resumption struct {
	Plan     *taskgraph.Plan
	Settings state.Settings
	// From holds the nodes of Plan that run again whatever their state, and Hint what their agents are told.
	From []int
	Hint string
	// OnlyRechecks runs a check whose repairs are spent once more, and does not repair it again.
	OnlyRechecks bool
}

// Events returns what turns the stopped run into one that is ready to go on: the
// new plan, then a Reset, with its reason, for each task that does not keep its result.
func (r Resumption) Events(run *state.Run) []*state.Event {
	m := matching{Resumption: r, run: run, before: Fingerprints(run.Plan), after: Fingerprints(r.Plan)}
	m.isFrom = make([]bool, len(r.Plan.Nodes))
	for _, i := range r.From {
		m.isFrom[i] = true
	}
	m.notesBefore, m.notesAfter = notesDigest(run.Plan), notesDigest(r.Plan)
	planned := &state.Event{Kind: state.Planned, Graph: r.Plan.Graph, Plan: r.Plan, Settings: &r.Settings, Renamed: m.pair()}
	events := []*state.Event{planned}
	m.stale = make([]int, len(r.Plan.Nodes))
	for _, i := range r.Plan.Order {
		m.stale[i] = taskgraph.None
		reason, resets := m.reason(i)
		if !resets {
			continue
		}
		e := &state.Event{Kind: state.Reset, Task: r.Plan.Nodes[i].ID, Reason: reason}
		if m.isFrom[i] {
			e.Hint = r.Hint
		} else if old := m.old[i]; old != taskgraph.None {
			e.Hint = run.Tasks[old].Hint
			if m.change(i, old) == "" {
				e.Rework = resumed(&run.Tasks[old])
			}
			// A command that was allowed has been run once its attempt has begun.
			if was := run.Tasks[old].Status; m.change(i, old) == "" && (was == state.Waiting || was == state.Pending) {
				e.Ask = run.Tasks[old].Ask
			}
		}
		if old := m.old[i]; old != taskgraph.None && m.goesOn(i, old) {
			e.Conversation, e.Rework = run.Tasks[old].Conversation, resumed(&run.Tasks[old])
		}
		if old := m.old[i]; old != taskgraph.None && m.isToldToGoOn(i, old) {
			e.Rework = new(*cmp.Or(e.Rework, &state.Rework{}))
			e.Rework.From = run.Tasks[old].Change
		}
		events = append(events, e)
	}
	return events
}

// isToldToGoOn reports whether an editor has work that did not land, and a message on its way that may be about it.
func (m *matching) isToldToGoOn(i, old int) bool {
	node, change := &m.run.Plan.Nodes[old], m.run.Tasks[old].Change
	isForIt := func(o state.Order) bool {
		return o.Tell != "" && (o.Task == node.ID || o.Task == m.run.Plan.Nodes[node.Group.Last].ID)
	}
	hasWork := node.Access == taskgraph.EditAccess && hasFiles(change) && !change.Landed
	return hasWork && m.change(i, old) == "" && slices.ContainsFunc(m.run.Orders, isForIt)
}

// goesOn reports whether a task that runs again does so in its own conversation: it has one, nothing that
// it rests on is new, and it is either unfinished or has a hint to act on.
func (m *matching) goesOn(i, old int) bool {
	record := &m.run.Tasks[old]
	isStale := slices.ContainsFunc(m.Plan.Nodes[i].Deps, func(dep int) bool { return m.stale[dep] != taskgraph.None })
	hasMoreToDo := record.Status != state.Completed || m.Hint != "" && m.isFrom[i]
	return record.Conversation != nil && m.change(i, old) == "" && !isStale && !m.run.Undone && hasMoreToDo
}

// resumed returns what a task goes on from. One that has failed gets all its rounds again.
func resumed(record *state.Record) *state.Rework {
	if record.Rework == nil || record.Status != state.Failed {
		return record.Rework
	}
	rework := *record.Rework
	rework.Round, rework.Edits, rework.IsEarly = 0, rework.Edits && rework.From != nil, false
	return &rework
}

type matching struct {
	Resumption
	run                     *state.Run
	before, after           []string
	notesBefore, notesAfter string
	// old maps a node to its record in the run, or None.
	old []int
	// stale holds the task that runs again at or behind each node, or None.
	stale  []int
	isFrom []bool
}

// pair finds each task's record: by fingerprint and id, by fingerprint alone, then by name alone.
func (m *matching) pair() (renamed map[string]string) {
	m.old, renamed = make([]int, len(m.Plan.Nodes)), map[string]string{}
	taken := make([]bool, len(m.before))
	take := func(i, old int) { m.old[i], taken[old] = old, true }
	for i := range m.old {
		m.old[i] = taskgraph.None
		if old, known := m.run.Plan.Index(m.Plan.Nodes[i].ID); known && m.before[old] == m.after[i] {
			take(i, old)
		}
	}
	free := map[string][]int{}
	for old, fingerprint := range m.before {
		if !taken[old] {
			free[fingerprint] = append(free[fingerprint], old)
		}
	}
	for i := range m.old {
		if same := free[m.after[i]]; m.old[i] == taskgraph.None && len(same) > 0 {
			take(i, same[0])
			free[m.after[i]], renamed[m.Plan.Nodes[i].ID] = same[1:], m.run.Plan.Nodes[same[0]].ID
		}
	}
	byName := map[string]int{}
	for old := range m.before {
		if !taken[old] {
			byName[lastingName(&m.run.Plan.Nodes[old])] = old
		}
	}
	for i := range m.old {
		if m.old[i] != taskgraph.None {
			continue
		}
		id, recordID := m.Plan.Nodes[i].ID, ""
		if old, known := byName[lastingName(&m.Plan.Nodes[i])]; known && !taken[old] {
			take(i, old)
			recordID = m.run.Plan.Nodes[old].ID
		}
		if _, wasUsed := m.run.Plan.Index(id); recordID != id && (wasUsed || recordID != "") {
			renamed[id] = recordID
		}
	}
	return renamed
}

// lastingName is a task's id, but with an item's text for its number, which an edit of the list may give to another item.
func lastingName(node *taskgraph.Node) string {
	if !node.IsItem() {
		return node.ID
	}
	step := strings.TrimLeft(strings.TrimPrefix(node.ID, node.ItemOf+"."), "0123456789")
	return strings.Join(append([]string{node.ItemOf, step}, node.Items...), "\n")
}

// reason says why node i does not keep its result. Its dependencies have been decided.
func (m *matching) reason(i int) (reason string, resets bool) {
	node, old := &m.Plan.Nodes[i], m.old[i]
	behind := taskgraph.None
	for _, dep := range node.Deps {
		if m.stale[dep] != taskgraph.None {
			behind = m.stale[dep]
		}
	}
	m.stale[i] = i
	idle := node.Done || node.Optional && !m.Settings.Optional
	if idle || node.Join {
		m.stale[i] = behind
	}
	if old == taskgraph.None {
		return "it is new", true
	}
	record := &m.run.Tasks[old]
	switch changed := m.change(i, old); {
	case idle:
		return "", behind != taskgraph.None || changed != "" || record.Status != state.Completed && record.Status != state.Unneeded
	case m.isFrom[i]:
		return "you named it with --from", true
	case changed != "" && (changed != "what it depends on" || behind == taskgraph.None):
		return changed + " changed", true
	case record.Status == state.Unneeded && behind == taskgraph.None && m.isStillUnneeded(i):
		// Its condition still does not hold.
	case !m.stands(old):
		return unfinished(m.run.Plan, record), true
	case m.run.Undone && record.Change != nil && (record.Change.Landed || record.Change.Held):
		return "its change was undone", true
	case behind != taskgraph.None && m.Plan.Nodes[behind].IsFinder():
		return "the items of " + m.Plan.Nodes[behind].ItemOf + " are looked for again", true
	case behind != taskgraph.None:
		return m.Plan.Nodes[behind].ID + " runs again", true
	}
	m.stale[i] = taskgraph.None
	return "", false
}

// isStillUnneeded tells a node whose condition did not hold from one that was switched off.
func (m *matching) isStillUnneeded(i int) bool {
	node := &m.Plan.Nodes[i]
	hasFailed := func(dep int) bool { return m.run.Tasks[m.old[dep]].Status == state.Failed }
	return (len(node.When) > 0 || node.Closing || node.IsFinder()) && !slices.ContainsFunc(node.Failures(), hasFailed)
}

// stands reports whether a record is a result. A failure is one once work was paid for on the strength of it.
func (m *matching) stands(old int) bool {
	record := &m.run.Tasks[old]
	if record.Status == state.Failed {
		// If its repairs are spent, it is checked and repaired afresh.
		last := m.run.Tasks[m.run.LastWord(old)].Status
		isSpent := last == state.Failed || last == state.Skipped
		if isSpent && !m.OnlyRechecks {
			return false
		}
		return slices.ContainsFunc(m.run.Plan.Nodes[old].Dependents, func(next int) bool {
			return m.run.Tasks[next].Status == state.Completed || m.run.Tasks[next].AwaitsLanding()
		})
	}
	rejected := record.Decision != nil && !record.Decision.Approved
	return record.Status == state.Completed || record.AwaitsLanding() && !rejected
}

func (m *matching) change(i, old int) string {
	if m.after[i] == m.before[old] {
		// Access is in no fingerprint, so that those which the first release stored still hold.
		if m.run.Plan.Nodes[old].Access != m.Plan.Nodes[i].Access && m.hasStatedAccess(old) {
			return "what its agent may do"
		}
		return ""
	}
	was := partsOf(m.run.Plan, old, m.notesBefore, m.before)
	for n, now := range partsOf(m.Plan, i, m.notesAfter, m.after) {
		if now != was[n] {
			return now.name
		}
	}
	return ""
}

// hasStatedAccess is false of a document task of the first release, whose graph does not say whether it could edit.
func (m *matching) hasStatedAccess(old int) bool {
	plan := m.run.Plan
	id := plan.Nodes[plan.Nodes[old].Group.Last].ID
	return slices.ContainsFunc(plan.Graph.Tasks, func(t taskgraph.Task) bool {
		return t.ID == id && (t.Access != 0 || t.Type != taskgraph.Document)
	})
}

func unfinished(plan *taskgraph.Plan, record *state.Record) string {
	switch record.Status {
	case state.Failed:
		return "it failed: " + record.Reason
	case state.Skipped:
		blocker := record.BlockedBy
		if i, known := plan.Index(blocker); known {
			blocker = plan.Nodes[i].Address()
		}
		return "it was skipped when " + blocker + " failed"
	case state.Interrupted:
		return "it was interrupted"
	case state.Waiting:
		return "it was waiting"
	}
	if len(record.Attempts) > 0 && record.Reason != "" {
		return record.Reason
	}
	return "it has not run yet"
}
