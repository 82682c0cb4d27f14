package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/state"
)

// Every attempt keeps its conversation in a folder of its own: the agent's transcript, and an index.
// It starts from a copy of its parent's, so a finished one never changes and any number of tasks can go on from it.

const (
	indexFile = "index.json"
	// longestInherited is where starting over gets cheaper: ten requests then read more from the cache,
	// at a tenth of the price, than a new agent pays to read the project again.
	longestInherited = 80_000
)

// index is what detoks knows of a conversation.
type index struct {
	// Kind, Runner and Model made it, and ID is the agent's own name for it.
	Kind, Runner, Model, ID string
	// Dir is where its last attempt worked, which was number Attempt of run RunID and ended at Saved.
	Dir, RunID string
	Attempt    int
	Saved      time.Time
	// Tokens is the size of its last request, and Window the most that the model takes. Total is all that it has used, as the agent counts.
	Tokens, Window int64
	Total          state.Usage
	// Tasks names the tasks that it has done or been told the results of. Background, Hint and Rules are what it was last told.
	Tasks            []string
	Background, Hint string
	Rules            []string
}

// conversation is the one that an attempt is having.
type conversation struct {
	index
	dir string
	// parent is nil for a fresh conversation, and remark then says why if one was on offer.
	parent *index
	offer  executor.Offer
	remark string
	// isUnsaved is set if the agent has kept no transcript.
	isUnsaved bool
	// takesText is set if the agent may edit a file that it has only been shown. The others must read it themselves first.
	takesText bool
}

func (c *conversation) path(name string) string { return filepath.Join(c.dir, name) }

func readIndex(dir string) (*index, error) {
	data, err := os.ReadFile(filepath.Join(dir, indexFile))
	if err != nil {
		return nil, err
	}
	var found index
	return &found, json.Unmarshal(data, &found)
}

func (c *conversation) writeIndex() error {
	data, err := json.Marshal(c.index)
	return cmp.Or(err, os.WriteFile(c.path(indexFile), data, 0o600))
}

// talk has an attempt's conversation, in which turn runs the agent. isSilent says that the model never replied.
func (p *Agent) talk(a *executor.Attempt, turn func(*conversation) (result executor.Result, isSilent bool, err error)) (executor.Result, error) {
	dir := filepath.Join(a.Conversations, a.Conversation)
	isKept := a.Conversations != "" && os.MkdirAll(dir, 0o700) == nil
	if !isKept {
		temporary, err := os.MkdirTemp("", "detoks-")
		if err != nil {
			return executor.Result{}, err
		}
		defer func() { _ = os.RemoveAll(temporary) }()
		dir = temporary
	}
	c := p.takeOffer(a, dir)
	c.announce(a)
	result, isSilent, err := turn(c)
	if c.parent != nil && isSilent && isPlainFailure(err) {
		// Its transcript may be damaged, or of another version of the agent.
		c = p.freshIn(dir, fmt.Sprintf("%s's conversation could not be continued", c.offer.Of))
		c.announce(a)
		result, isSilent, err = turn(c)
	}
	c.Dir, c.RunID, c.Attempt, c.Saved = a.Dir, a.RunID, a.Number, time.Now()
	if isKept && !isSilent && !c.isUnsaved && c.writeIndex() == nil {
		result.Conversation = &state.Conversation{Name: a.Conversation, Tokens: c.Tokens, From: c.offer.Of, Remark: c.remark}
		if open := KindOf(p.Kind).open; open != nil {
			result.Conversation.Open = open(c)
		}
	}
	return result, err
}

func isPlainFailure(err error) bool {
	_, isVerdict := errors.AsType[*executor.Error](err)
	return err != nil && !isVerdict && !errors.Is(err, context.Canceled)
}

func (p *Agent) freshIn(dir, remark string) *conversation {
	_ = os.RemoveAll(dir)
	_ = os.MkdirAll(dir, 0o700) // if this fails, so does the agent, with the reason
	return &conversation{index: index{Kind: p.Kind, Runner: p.Name, Model: p.Model, Window: int64(cmp.Or(p.ContextWindow, usualWindow))}, dir: dir, remark: remark}
}

// takeOffer copies into dir the first conversation that is worth going on with.
func (p *Agent) takeOffer(a *executor.Attempt, dir string) *conversation {
	remark := ""
	for _, offer := range a.Context.Offers {
		from := filepath.Join(a.Conversations, offer.Name)
		parent, err := readIndex(from)
		var why string
		switch {
		case err != nil || parent.Saved.IsZero():
			why = "is not on this machine"
		case parent.Runner != p.Name || parent.Kind != p.Kind || parent.Model != p.Model:
			why = "is another runner's or model's"
		case parent.Tokens > parent.Window/2 || parent.Tokens > longestInherited && !offer.IsOwn:
			why = fmt.Sprintf("has grown to %d tokens", parent.Tokens)
		case cmp.Or(os.RemoveAll(dir), os.CopyFS(dir, os.DirFS(from))) != nil:
			why = "could not be copied"
		default:
			c := &conversation{index: *parent, dir: dir, parent: parent, offer: offer}
			c.Saved, c.Tasks = time.Time{}, slices.Clone(parent.Tasks)
			return c
		}
		remark = cmp.Or(remark, offer.Of+"'s conversation "+why)
	}
	return p.freshIn(dir, remark)
}

func (c *conversation) announce(a *executor.Attempt) {
	switch {
	case c.offer.IsOwn:
		_, _ = fmt.Fprintln(a.Log, "> goes on in its own conversation")
	case c.parent != nil:
		_, _ = fmt.Fprintf(a.Log, "> continues %s\n", c.offer.Of)
	case c.remark != "":
		_, _ = fmt.Fprintf(a.Log, "> starts afresh: %s\n", c.remark)
	}
}

// knows reports whether the conversation had done a task, or been told its result, before this attempt. It has from now on.
func (c *conversation) knows(task string) bool {
	isKnown := c.parent != nil && slices.Contains(c.parent.Tasks, task)
	if !slices.Contains(c.Tasks, task) {
		c.Tasks = append(c.Tasks, task)
	}
	return isKnown
}

// taskKey names a task across runs, as Input.ID does one of an earlier run.
func taskKey(id, runID string) string {
	if strings.Contains(id, " of run ") {
		return id
	}
	return id + " of run " + runID
}

// Sweep removes what agents have left of a run's conversations in their own folders, as they do when detoks is killed.
func Sweep(runFolder string) {
	folders, _ := filepath.Glob(filepath.Join(escapeGlob(runFolder), "*"))
	for _, dir := range folders {
		if saved, err := readIndex(dir); err == nil && saved.ID != "" && KindOf(saved.Kind).strays != nil {
			for _, stray := range KindOf(saved.Kind).strays(saved.ID) {
				_ = os.RemoveAll(stray)
			}
		}
	}
}

var escapeGlob = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace

// agentHome returns the folder that a variable names, or else the usual one in the user's home.
func agentHome(variable, usual string) string {
	home, _ := os.UserHomeDir()
	return cmp.Or(os.Getenv(variable), filepath.Join(home, usual))
}

// takeOut moves a transcript from the agent's own folder to the conversation's, which may be on another file system.
func takeOut(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return cmp.Or(os.WriteFile(to, data, 0o600), os.Remove(from))
}

// lastMatch returns the groups of the last line of a transcript that matches, as numbers.
func lastMatch(file string, pattern *lazy.Pattern) (numbers []int64) {
	data, _ := os.ReadFile(file)
	if all := pattern.FindAllSubmatch(data, -1); all != nil {
		for _, group := range all[len(all)-1][1:] {
			number, _ := strconv.ParseInt(string(group), 10, 64)
			numbers = append(numbers, number)
		}
	}
	return numbers
}
