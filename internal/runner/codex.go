package runner

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"os"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/state"
)

func codexKind() Kind {
	return programKind(Kind{
		Name: "codex", Package: "@openai/codex", isFound: isOnPath("codex"), ReportsTokens: true, Keys: []string{"CODEX_API_KEY", "OPENAI_API_KEY"},
		open: openCodex,
	}, dialect{login: "run codex login", launch: launchCodex, rule: ruleAsCodex, read: readCodex, readLast: readCodexRefusals, sandbox: sandbox{isBuiltIn: true}})
}

func launchCodex(ctx context.Context, p *Program, a *executor.Attempt, l *launch) error {
	// Without the last setting it retries a refused connection for ever.
	l.add("exec", "--json", "--skip-git-repo-check", "-C", a.Dir, "-c", `approval_policy="never"`, "-c", "features.unbounded_connection_retries=false")
	l.takesText = true
	if err := resumeCodex(l); err != nil {
		return err
	}
	if p.Model != "" {
		l.add("-m", p.Model)
	}
	return empowerCodex(ctx, p, a, l)
}

// readCodexRefusals finds what Codex refused without an event. Only the transcript has the command.
func readCodexRefusals(s *session, complaints string) {
	if strings.Contains(complaints, "error=patch rejected") {
		s.edited(false)
	}
	var refused []string
	for _, transcript := range codexTranscripts(s.conversation) {
		data, _ := os.ReadFile(transcript)
		commands := map[string]string{}
		for line := range bytes.Lines(data) {
			var entry struct {
				Payload struct {
					Type, Arguments, Output string
					Call                    string `json:"call_id"`
				}
			}
			_ = json.Unmarshal(line, &entry) // a field of another shape leaves the others filled in
			switch item := entry.Payload; {
			case item.Type == "task_started":
				refused = nil // those were an earlier task's
			case item.Type == "function_call":
				var arguments struct{ Cmd string }
				_ = json.Unmarshal([]byte(item.Arguments), &arguments)
				commands[item.Call] = arguments.Cmd
			case item.Type == "function_call_output" && codexRefusal.MatchString(item.Output):
				refused = append(refused, commands[item.Call])
			}
		}
	}
	for _, command := range refused {
		s.denyCall("command_execution", command)
	}
}

// codexRefusal matches what the model is told when a rule refuses a command, or when it asks to leave the sandbox.
var codexRefusal = lazy.Regexp(`^exec_command failed.*Rejected\(|^approval policy is Never`)

func readCodex(s *session, line []byte) {
	var e struct {
		Type, Message string
		ThreadID      string `json:"thread_id"`
		Error         struct{ Message string }
		Item          struct {
			ID, Type, Text, Command, Status, Message string
			Output                                   string `json:"aggregated_output"`
			Changes                                  []struct{ Path string }
		}
		Usage struct {
			Input  int64 `json:"input_tokens"`
			Cached int64 `json:"cached_input_tokens"`
			Output int64 `json:"output_tokens"`
		}
	}
	_ = json.Unmarshal(line, &e) // a field of another shape leaves the others filled in
	switch item := &e.Item; {
	case e.Type == "error" && strings.Contains(e.Message, "401 Unauthorized"):
		s.stop(s.explain(401, e.Message))
	case e.Type == "error" || item.Type == "error":
		// Neither is final: it may reconnect, or only be warning about the model's name.
		s.say("> %s", cmp.Or(e.Message, item.Message))
	case e.Type == "thread.started":
		s.conversation.ID = e.ThreadID
	case e.Type == "turn.failed":
		s.finish(s.explain(0, e.Error.Message))
	case e.Type == "turn.completed":
		s.spend(s.sinceParent(state.Usage{Input: e.Usage.Input - e.Usage.Cached, Cached: e.Usage.Cached, Output: e.Usage.Output}))
		s.finish(nil)
	case item.Type == "agent_message" && e.Type == "item.completed":
		s.answer = item.Text
		s.say("%s", item.Text)
	case item.Type == "command_execution" || item.Type == "file_change" || item.Type == "mcp_tool_call" || item.Type == "web_search":
		// It does not mark the model's replies, so each tool call counts as one.
		if id := "<" + item.ID + ">"; !strings.Contains(s.seen, id) {
			s.seen = s.seen[max(0, len(s.seen)-4096):] + id
			s.step()
			details := []string{item.Command}
			for _, change := range item.Changes {
				details = append(details, change.Path)
			}
			s.activity(item.Type, details...)
		}
		switch isDone := item.Status == "completed"; {
		case e.Type != "item.completed":
		case item.Type == "file_change":
			s.edited(isDone)
		case item.Status == "declined":
			s.denyCall(item.Type, item.Command)
		case item.Type == "command_execution":
			s.ran(item.Command, !isDone, item.Output)
		case item.Type == "mcp_tool_call":
			s.succeeded = s.succeeded || isDone
		}
	}
}
