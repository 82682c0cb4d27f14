package runner

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/state"
)

// update takes in what the agent reports during its turn.
func (c *acpClient) update(u acp.SessionUpdate) {
	s := c.s
	switch {
	case u.AgentMessageChunk != nil && u.AgentMessageChunk.Content.Text != nil:
		c.beginReply()
		text := u.AgentMessageChunk.Content.Text.Text
		s.answer += text[:min(len(text), max(0, longestEvent-len(s.answer)))]
		_, _ = io.WriteString(s.attempt.Log, text)
	case u.ToolCall != nil:
		t := u.ToolCall
		c.track(acp.ToolCallUpdate{
			ToolCallId: t.ToolCallId, Title: acp.PatchSet(t.Title), Kind: acp.PatchSet(t.Kind), Status: acp.PatchSet(t.Status),
			Content: acp.PatchSet(t.Content), Locations: acp.PatchSet(t.Locations), RawInput: acp.PatchSet(t.RawInput), RawOutput: acp.PatchSet(t.RawOutput),
		})
	case u.ToolCallUpdate != nil:
		t := u.ToolCallUpdate
		c.track(acp.ToolCallUpdate{
			ToolCallId: t.ToolCallId, Title: t.Title, Kind: t.Kind, Status: t.Status,
			Content: t.Content, Locations: t.Locations, RawInput: t.RawInput, RawOutput: t.RawOutput,
		})
	case u.UsageUpdate != nil:
		s.conversation.Tokens, s.conversation.Window = u.UsageUpdate.Used, cmp.Or(u.UsageUpdate.Size, s.conversation.Window)
		// An agent reports 0 for a model whose price it does not know.
		if cost := u.UsageUpdate.Cost; cost != nil && cost.Currency == "USD" && cost.Amount > 0 {
			soFar := s.sinceParent(state.Usage{Cost: cost.Amount}).Cost
			s.spend(state.Usage{Cost: max(0, soFar-s.spent.Cost), Priced: 1})
		}
	}
}

// beginReply counts a step at the first text or call after a call's result, since the protocol does not mark replies.
func (c *acpClient) beginReply() {
	if !c.isReplying && !c.s.ended {
		c.isReplying, c.s.answer = true, ""
		c.s.step()
	}
}

// endReply ends the log's line.
func (c *acpClient) endReply() {
	if c.isReplying && c.s.answer != "" {
		c.s.say("")
	}
	c.isReplying = false
}

// acpTokens goes by the total, since agents differ on whether input includes what was cached, and output what was thought.
func acpTokens(u *acp.Usage) state.Usage {
	if u == nil {
		return state.Usage{}
	}
	read, written := *cmp.Or(u.CachedReadTokens, new(int64)), *cmp.Or(u.CachedWriteTokens, new(int64))
	input := u.InputTokens + written
	if input+read+u.OutputTokens > u.TotalTokens {
		input = max(0, u.InputTokens-read)
	}
	return state.Usage{Input: input, Cached: read, Output: max(u.OutputTokens, u.TotalTokens-input-read)}
}

// acpCall is all that an agent has said of one tool call.
type acpCall struct {
	kind  acp.ToolKind
	title string
	// paths are the files that it names. command, and dir where that runs, are empty if it has not said.
	paths        []string
	command, dir string
	output       string
	hasFailed    bool

	isLogged, isRefused, isOver bool
}

func (call *acpCall) edits() bool {
	return call.kind == acp.ToolKindEdit || call.kind == acp.ToolKindDelete || call.kind == acp.ToolKindMove
}

// track adds an update to its call, and notes the call as evidence when it ends.
func (c *acpClient) track(u acp.ToolCallUpdate) *acpCall {
	call := c.calls[u.ToolCallId]
	status, _ := u.Status.Value()
	isOver := status == acp.ToolCallStatusCompleted || status == acp.ToolCallStatusFailed
	// Some agents take their ids from a model that repeats them.
	if call == nil || call.isOver && !isOver && status != "" {
		call = &acpCall{kind: acp.ToolKindOther}
		c.calls[u.ToolCallId] = call
		c.beginReply()
	}
	if call.isOver {
		return call
	}
	call.merge(u)
	if c.program == "gemini-cli" && call.kind == acp.ToolKindExecute {
		call.readAsGemini(isOver)
	}
	if isOver || status == acp.ToolCallStatusInProgress {
		c.log(call)
	}
	if !isOver {
		return call
	}
	hasFailed := call.hasFailed || status == acp.ToolCallStatusFailed
	switch {
	case call.isRefused:
	case call.edits():
		c.s.edited(!hasFailed)
	case call.kind == acp.ToolKindExecute:
		c.s.ran(cmp.Or(call.command, call.title), hasFailed, call.output)
	}
	*call, c.isReplying = acpCall{isOver: true}, false
	return call
}

func (c *acpClient) log(call *acpCall) {
	if call.isLogged {
		return
	}
	call.isLogged = true
	if c.s.answer != "" && !c.s.ended {
		// What it said before a call is not its answer.
		c.s.say("")
		c.s.answer = ""
	}
	c.s.activity(string(call.kind), cmp.Or(call.command, strings.Join(call.paths, " "), call.title))
}

func (call *acpCall) merge(u acp.ToolCallUpdate) {
	// OpenCode asks about a call that it has announced as a read under the kind "other".
	if kind, _ := u.Kind.Value(); kind != "" && kind != acp.ToolKindOther {
		call.kind = kind
	}
	title, _ := u.Title.Value()
	call.title = cmp.Or(title, call.title)
	locations, _ := u.Locations.Value()
	for _, location := range locations {
		call.paths = append(call.paths, location.Path)
	}
	content, _ := u.Content.Value()
	for _, part := range content {
		if part.Diff != nil {
			call.paths = append(call.paths, part.Diff.Path)
		} else if part.Content != nil && part.Content.Content.Text != nil {
			call.output = part.Content.Content.Text.Text
		}
	}
	call.paths = slices.Compact(slices.Sorted(slices.Values(call.paths)))

	// The protocol leaves a tool's input and output to the agent, so a field of another shape is passed over.
	var input struct {
		Command      json.RawMessage
		Cwd, Workdir string
	}
	var output struct {
		ExitCode int `json:"exit_code"`
		Metadata struct{ Exit int }
	}
	rawInput, _ := u.RawInput.Value()
	rawOutput, _ := u.RawOutput.Value()
	_, _ = json.Unmarshal(rawInput, &input), json.Unmarshal(rawOutput, &output)
	call.command, call.dir = cmp.Or(commandText(input.Command), call.command), cmp.Or(input.Workdir, input.Cwd, call.dir)
	call.hasFailed = call.hasFailed || output.ExitCode != 0 || output.Metadata.Exit != 0
}

// commandText reads a command that is given as a script or as a list of words.
func commandText(raw json.RawMessage) (text string) {
	var words []string
	if json.Unmarshal(raw, &text) == nil || json.Unmarshal(raw, &words) != nil {
		return text
	}
	for n, word := range words {
		words[n] = shell.Quote(word)
	}
	return strings.Join(words, " ")
}

var geminiPlace = lazy.Regexp(`^\[in (.+?)\]`)

// readAsGemini fills in a command from Gemini CLI, which gives no raw input or output.
// Another agent's title may be prose, which must never be taken for a command.
func (call *acpCall) readAsGemini(isOver bool) {
	call.command = call.title
	if place := geminiPlace.FindStringSubmatch(call.output); place != nil && !isOver {
		call.dir = place[1]
	}
	call.hasFailed = isOver && geminiFailure.MatchString(call.output)
}
