package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/proc"
	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/state"
)

func openCodeKind() Kind {
	kind := programKind(Kind{Name: "opencode", Package: "opencode-ai", ReportsTokens: true, Cost: CostIfItKnowsThePrice, open: openOpenCode},
		dialect{login: "run opencode auth login", launch: launchOpenCode, rule: ruleAsOpenCode, read: readOpenCode, sandbox: sandbox{lacking: "OpenCode has none"}})
	build := kind.build
	kind.build = func(agent Agent) (executor.Runner, error) {
		program, err := build(agent)
		if err == nil && agent.Model == "" {
			// Without one it may send the project to a free hosted model.
			err = errors.New("it needs a model; add to detoks.yaml: runners: {opencode: {model: PROVIDER/MODEL}}")
		}
		return program, err
	}
	return kind
}

const openCodeDatabase = "opencode.db"

// openOpenCode copies the session to the user's own, where they can go on with it.
func openOpenCode(c *conversation) string {
	const command = "OPENCODE_DB=%s opencode export %s >%s && opencode import %[3]s && opencode -s %[2]s"
	return fmt.Sprintf(command, shell.Quote(c.path(openCodeDatabase)), c.ID, shell.Quote(c.path("session.json")))
}

// moveOpenCode exports and imports a session, which would otherwise go on in the folder where it began.
func moveOpenCode(ctx context.Context, p *Program, a *executor.Attempt, l *launch) error {
	const script = `db=$OPENCODE_DB id=$1 file=$2; shift 2; "$@" export "$id" >"$file" && rm -f "$db" "$db-wal" "$db-shm" && "$@" import "$file"`
	command := p.command(a, slices.Concat([]string{"/bin/sh", "-c", script, "sh", l.ID, filepath.Join(l.scratch, "session.json")}, []string(p.Command)), l.env...)
	command.Stdout = io.Discard
	return proc.Run(ctx, command)
}

func launchOpenCode(ctx context.Context, p *Program, a *executor.Attempt, l *launch) error {
	// Without --dir it works wherever $PWD points; without a private database, parallel runs fail on its lock.
	l.add("run", "--format", "json", "--dir", a.Dir, "--title", "detoks", "-m", p.Model)
	l.env = append(l.env, "OPENCODE_DB="+l.path(openCodeDatabase))
	err := empowerOpenCode(p, a, l)
	if err != nil || l.parent == nil {
		return err
	}
	l.add("-s", l.ID)
	if l.parent.Dir == a.Dir {
		return nil
	}
	return moveOpenCode(ctx, p, a, l)
}

// mostStalls is how many replies in a row may break off: OpenCode itself would retry for ever.
const mostStalls = 4

func readOpenCode(s *session, line []byte) {
	var e struct {
		Type, SessionID string
		Error           struct {
			Name string
			Data struct {
				Message    string
				StatusCode int
			}
		}
		Part struct {
			Text, Tool, Reason string
			Cost               float64
			Tokens             struct {
				Input, Output, Reasoning int64
				Cache                    struct{ Read, Write int64 }
			}
			State struct {
				Status, Error, Output string
				Metadata              struct{ Exit int }
				Input                 struct {
					toolInput
					Tool string
				}
			}
		}
	}
	_ = json.Unmarshal(line, &e) // a field of another shape leaves the others filled in
	switch part := &e.Part; e.Type {
	case "step_start":
		s.conversation.ID = e.SessionID
		s.goOn()
		s.step()
	case "text":
		s.answer = part.Text
		s.say("%s", part.Text)
	case "tool_use":
		s.activity(part.Tool, part.State.Input.String())
		call, isDone := &part.State, part.State.Status == "completed"
		tool := cmp.Or(call.Input.Tool, part.Tool)
		isDenied := part.Tool == "invalid" || strings.Contains(call.Error, "permission") || strings.Contains(call.Error, "rule which prevents")
		if isDenied {
			s.denyCall(tool, call.Input.Command)
		}
		switch {
		case slices.Contains([]string{"edit", "write", "patch", "apply_patch", "multiedit"}, tool):
			s.edited(isDone && !isDenied)
		case tool == "bash" && !isDenied:
			s.ran(call.Input.Command, !isDone || call.Metadata.Exit != 0, cmp.Or(call.Error, call.Output))
		}
	case "step_finish":
		tokens := &part.Tokens
		usage := state.Usage{Input: tokens.Input + tokens.Cache.Write, Output: tokens.Output + tokens.Reasoning, Cached: tokens.Cache.Read, Cost: part.Cost}
		// It reports 0 for a model whose price it does not know.
		if part.Cost > 0 {
			usage.Priced = 1
		}
		s.spend(usage)
		s.conversation.Tokens = cmp.Or(usage.Tokens(), s.conversation.Tokens)
		s.endOpenCodeStep(part.Reason)
	case "error":
		message := cmp.Or(e.Error.Data.Message, e.Error.Name)
		if e.Error.Name == "UnknownError" {
			message += " That is also what it says when the model's provider is not set up: " + s.login
		}
		if e.Error.Name == "ProviderAuthError" {
			e.Error.Data.StatusCode = 401
		}
		s.finish(s.explain(e.Error.Data.StatusCode, message))
	}
}

func (s *session) endOpenCodeStep(reason string) {
	switch reason {
	case "stop":
		// It goes on after compacting its context, and if the provider says "stop" beside tool calls.
		s.mayFinish()
	case "tool-calls":
		s.stalls = 0
	case "length", "content-filter":
		s.finish(fmt.Errorf("opencode's reply was cut off: %s", reason))
	default:
		s.stalls++
		if s.stalls >= mostStalls {
			s.stop(errors.New("opencode's replies keep breaking off"))
		}
	}
}
