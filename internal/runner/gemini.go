package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

func geminiKind() Kind {
	return programKind(Kind{
		Name: "gemini", Package: "@google/gemini-cli", isFound: isOnPath("gemini"), ReportsTokens: true, Keys: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"},
		open: func(c *conversation) string { return "gemini --session-file " + shell.Quote(c.path(geminiTranscript)) }, strays: geminiStrays,
	}, dialect{
		login: "run gemini and sign in, or check GEMINI_API_KEY", launch: launchGemini, rule: ruleAsGemini, read: readGemini,
		sandbox: sandbox{lacking: "Gemini CLI's cannot be given the caches that builds write to"},
	})
}

const geminiTranscript = "chat.jsonl"

var (
	geminiSize = lazy.Regexp(`"tokens":\{"input":(\d+)`)
	// geminiRewind is how it forgets a turn that was interrupted, although the files keep that turn's work.
	geminiRewind = lazy.Regexp(`\{"\$rewindTo":"[^"]*"\}\n(\{"\$set".*\n)*$`)
)

func geminiStrays(id string) []string {
	chats := filepath.Join(escapeGlob(agentHome("GEMINI_CLI_HOME", "")), ".gemini", "tmp", "*", "chats")
	found, _ := filepath.Glob(filepath.Join(chats, fmt.Sprintf("session-*-%.8s.json*", id)))
	return found
}

// resumeGemini moves the transcript out of Gemini's own folder, where it always writes it.
func resumeGemini(l *launch) {
	if l.parent != nil {
		l.add("--session-file", l.path(geminiTranscript))
	}
	l.ID = ""
	l.afterwards = func() {
		l.isUnsaved = true
		for _, stray := range geminiStrays(l.ID) {
			transcript, err := os.ReadFile(stray)
			transcript = geminiRewind.ReplaceAll(transcript, nil)
			l.isUnsaved = cmp.Or(err, os.WriteFile(l.path(geminiTranscript), transcript, 0o600), os.Remove(stray)) != nil
		}
		if size := lastMatch(l.path(geminiTranscript), geminiSize); size != nil {
			l.Tokens, l.Window = size[0], 1<<20
		}
	}
}

func launchGemini(_ context.Context, p *Program, a *executor.Attempt, l *launch) error {
	resumeGemini(l)
	l.add("-o", "stream-json")
	if a.Task.Access == taskgraph.ShellAccess {
		// Only then do its events have a command's exit code.
		l.add("--debug")
		l.isNoisy = true
	}
	if p.Model != "" {
		l.add("-m", p.Model)
	}
	l.escape = escapeMentions
	return cmp.Or(empowerGemini(p, a, l), rehomeGemini(l))
}

// geminiFailure matches the end of a command's result. Its event says "success" whatever the exit code.
var geminiFailure = lazy.Regexp(`\n(Exit Code|Signal): \w+(\n[A-Z][\w ]+: [\d, ]+)*$|^Command (exited with code|terminated by signal)`)

var geminiGroup = lazy.Regexp(`\nProcess Group PGID: \d+$`)

func readGemini(s *session, line []byte) {
	var e struct {
		Type, Role, Content, Status, Message, Output string
		Tool                                         string `json:"tool_name"`
		SessionID                                    string `json:"session_id"`
		ToolID                                       string `json:"tool_id"`
		Parameters                                   toolInput
		Error                                        struct{ Type, Message string }
		Stats                                        struct {
			Input  int64 `json:"input_tokens"`
			Output int64 `json:"output_tokens"`
			Total  int64 `json:"total_tokens"`
			Cached int64
		}
	}
	_ = json.Unmarshal(line, &e) // a field of another shape leaves the others filled in
	// A reply begins with the first text or tool call after a tool's result.
	if replying := e.Type == "tool_use" || e.Role == "assistant"; replying && s.seen != "reply" {
		s.seen, s.answer = "reply", ""
		s.step()
	}
	switch {
	case e.Type == "init":
		s.conversation.ID = e.SessionID
		_ = s.conversation.writeIndex() // for Sweep
	case e.Role == "assistant":
		s.lastError = ""
		s.answer += e.Content[:min(len(e.Content), max(0, longestEvent-len(s.answer)))]
		_, _ = s.attempt.Log.Write([]byte(e.Content))
	case e.Type == "tool_use":
		if s.answer != "" {
			s.say("")
		}
		s.call(e.ToolID, e.Tool, e.Parameters)
	case e.Type == "tool_result":
		s.seen = ""
		call, succeeded := s.endCall(e.ToolID), e.Status == "success"
		isDenied := e.Error.Type == "tool_not_registered" || e.Error.Type == "policy_violation"
		if isDenied {
			s.denyCall(call.tool, call.command)
		}
		switch {
		case call.tool == "write_file" || call.tool == "replace":
			s.edited(succeeded)
		case call.tool == "run_shell_command" && !isDenied:
			s.ran(call.command, !succeeded || geminiFailure.MatchString(e.Output), cmp.Or(e.Error.Message, geminiGroup.ReplaceAllString(e.Output, "")))
		case strings.HasPrefix(call.tool, "mcp_"):
			s.succeeded = s.succeeded || succeeded
		}
	case e.Type == "error":
		s.lastError = e.Message
		s.say("> %s", e.Message)
	case e.Type == "result":
		s.say("")
		// Thinking is billed as output, and only the total has it.
		output := max(e.Stats.Output, e.Stats.Total-e.Stats.Input)
		s.spend(state.Usage{Input: e.Stats.Input - e.Stats.Cached, Cached: e.Stats.Cached, Output: output})
		// It also calls it a success when it has given up, as on finding itself in a loop.
		if e.Status == "success" && s.lastError == "" {
			s.finish(nil)
		} else {
			s.finish(s.explain(0, cmp.Or(e.Error.Message, s.lastError, "it gave no reason")))
		}
	}
}
