package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

func claudeKind() Kind {
	return programKind(Kind{
		Name: "claude", Package: "@anthropic-ai/claude-code", isFound: isOnPath("claude"),
		ReportsTokens: true, Cost: ReportsCost, Keys: []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"},
		open: func(c *conversation) string {
			return "claude --fork-session --resume " + shell.Quote(c.path(c.ID+".jsonl"))
		}, strays: claudeStrays,
	}, dialect{
		login: "run claude and type /login, or check ANTHROPIC_API_KEY", launch: launchClaude, rule: ruleAsClaude, read: readClaude,
		sandbox: sandbox{needs: []string{"bwrap", "socat"}},
	})
}

func claudeStrays(id string) []string {
	found, _ := filepath.Glob(filepath.Join(escapeGlob(agentHome("CLAUDE_CONFIG_DIR", ".claude")), "projects", "*", id+"*"))
	return found
}

// resumeClaude uses that a transcript which is resumed by its path is written where it is. A new one has to be moved there.
func resumeClaude(l *launch) {
	if l.parent != nil {
		l.add("--resume", l.path(l.ID+".jsonl"))
		return
	}
	l.ID = uuid.NewString()
	l.add("--session-id", l.ID)
	l.afterwards = func() {
		l.isUnsaved = true
		for _, stray := range claudeStrays(l.ID) {
			if filepath.Ext(stray) == ".jsonl" {
				l.isUnsaved = takeOut(stray, l.path(l.ID+".jsonl")) != nil
			}
		}
	}
}

func launchClaude(ctx context.Context, p *Program, a *executor.Attempt, l *launch) error {
	l.escape = escapeMentions
	l.add("-p", "--output-format", "stream-json", "--verbose")
	resumeClaude(l)
	// A command must have ended by the time of the result, so none goes to the background, and each may take as long as the task.
	limit := strconv.FormatInt(cmp.Or(a.Task.TimeLimit(), 24*time.Hour).Milliseconds(), 10)
	l.env = append(l.env, "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", "BASH_MAX_TIMEOUT_MS="+limit)
	if a.Task.Access == taskgraph.ShellAccess {
		l.env = append(l.env, "BASH_DEFAULT_TIMEOUT_MS="+limit)
	}
	if p.Model != "" {
		l.add("--model", p.Model)
	}
	if a.Limits.Steps > 0 {
		l.add("--max-turns", strconv.Itoa(a.Limits.Steps))
	}
	if a.Limits.Cost > 0 {
		l.add("--max-budget-usd", strconv.FormatFloat(a.Limits.Cost, 'f', -1, 64))
	}
	if a.Context.ReadFor != 0 {
		return empowerClaudeToRead(ctx, p, a, l)
	}
	return empowerClaude(ctx, p, a, l)
}

type claudeUsage struct {
	Input   int64 `json:"input_tokens"`
	Output  int64 `json:"output_tokens"`
	Read    int64 `json:"cache_read_input_tokens"`
	Written int64 `json:"cache_creation_input_tokens"`
}

type claudeInput struct {
	toolInput
	Questions []struct {
		Question string
		Options  []struct{ Label string }
	}
}

// question is what AskUserQuestion asks, with the choices that it offers.
func (in claudeInput) question() string {
	var parts []string
	for _, q := range in.Questions {
		var labels []string
		for _, option := range q.Options {
			labels = append(labels, option.Label)
		}
		parts = append(parts, strings.TrimSuffix(q.Question+" ("+strings.Join(labels, " / ")+")", " ()"))
	}
	return strings.Join(parts, " ")
}

type claudeEvent struct {
	Type, Subtype, Result, Error string
	Errors                       []string
	IsError                      bool     `json:"is_error"`
	APIErrorStatus               int      `json:"api_error_status"`
	ErrorStatus                  int      `json:"error_status"`
	Cost                         *float64 `json:"total_cost_usd"`
	Usage                        claudeUsage
	Tasks                        []struct{}
	ModelUsage                   map[string]struct{ ContextWindow int64 }
	Denials                      []struct {
		Tool  string    `json:"tool_name"`
		Input toolInput `json:"tool_input"`
	} `json:"permission_denials"`
	Message struct {
		ID, Model string
		Usage     claudeUsage
		Content   []struct {
			Type, ID, Text, Name string
			CallID               string `json:"tool_use_id"`
			Content              string
			Input                claudeInput
			IsError              bool `json:"is_error"`
		}
	}
}

func readClaude(s *session, line []byte) {
	var e claudeEvent
	_ = json.Unmarshal(line, &e) // a field of another shape leaves the others filled in
	switch {
	case e.Subtype == "api_retry" && (e.ErrorStatus == 401 || e.Error == "authentication_failed"):
		s.stop(s.explain(401, e.Error)) // it would keep trying for three minutes
	case e.Subtype == "api_retry":
		s.say("> retrying after %s", e.Error)
	case e.Type == "rate_limit_event":
		readClaudeLimit(s, line)
	case e.Subtype == "background_tasks_changed":
		s.inBackground = len(e.Tasks)
	case e.Type == "assistant" || e.Type == "user":
		readClaudeMessage(s, &e)
	case e.Type == "result":
		readClaudeResult(s, &e)
	}
}

func readClaudeMessage(s *session, e *claudeEvent) {
	// One reply comes as several events, each with the usage so far.
	if m := &e.Message; e.Type == "assistant" && m.ID != s.seen && m.Model != "<synthetic>" {
		s.seen = m.ID
		s.step()
		s.conversation.Tokens = m.Usage.Input + m.Usage.Written + m.Usage.Read
		s.spend(state.Usage{Input: m.Usage.Input + m.Usage.Written, Output: m.Usage.Output, Cached: m.Usage.Read})
	}
	for _, block := range e.Message.Content {
		switch {
		case block.Type == "text" && e.Type == "assistant":
			s.answer = block.Text
			s.say("%s", block.Text)
		case block.Type == "tool_use":
			s.call(block.ID, block.Name, block.Input.toolInput)
			if block.Name == "AskUserQuestion" && len(block.Input.Questions) > 0 {
				s.ask(block.Input.question(), "")
			}
		case block.Type == "tool_result":
			readClaudeToolResult(s, s.endCall(block.CallID), block.IsError, block.Content)
		}
	}
}

func readClaudeToolResult(s *session, call toolCall, isError bool, content string) {
	switch call.tool {
	case "Read", "Grep", "Glob", "Skill":
	case "Edit", "Write", "NotebookEdit", "MultiEdit":
		s.edited(!isError)
	case "Bash":
		// Any other error is a refusal.
		if !isError || strings.HasPrefix(content, "Exit code") {
			s.ran(call.command, isError, content)
		}
	default:
		s.succeeded = s.succeeded || !isError
	}
}

func readClaudeResult(s *session, e *claudeEvent) {
	rest := state.Usage{
		Input:  max(0, e.Usage.Input+e.Usage.Written-s.spent.Input),
		Output: max(0, e.Usage.Output-s.spent.Output), Cached: max(0, e.Usage.Read-s.spent.Cached),
	}
	if e.Cost != nil {
		rest.Cost, rest.Priced = max(0, s.sinceParent(state.Usage{Cost: *e.Cost}).Cost-s.spent.Cost), 1
	}
	for _, model := range e.ModelUsage {
		s.conversation.Window = max(s.conversation.Window, model.ContextWindow)
	}
	s.spend(rest)
	for _, denial := range e.Denials {
		s.denyCall(denial.Tool, denial.Input.Command)
	}
	// Its subtype says "success" on API errors too.
	switch {
	case e.Subtype == "error_max_turns":
		s.finish(overSteps(s.attempt.Limits.Steps))
	case e.Subtype == "error_max_budget_usd":
		s.finish(overCost)
	case e.IsError:
		s.answer = ""
		s.finish(s.explain(e.APIErrorStatus, cmp.Or(e.Result, strings.Join(e.Errors, "; "), e.Subtype)))
	case s.inBackground > 0:
		// The user's settings can allow this after all. It waits for the command, and gives another result.
		s.say("> waiting for a command in the background")
	default:
		if e.Result != s.answer {
			s.say("%s", e.Result)
		}
		s.answer = e.Result
		s.finish(nil)
	}
}
