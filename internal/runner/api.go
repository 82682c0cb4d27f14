package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/loop"
	"github.com/detoks/detoks/internal/proc"
	"github.com/detoks/detoks/internal/shell"
	"github.com/detoks/detoks/internal/tools"
	"github.com/detoks/detoks/state"
)

const (
	// usualSteps is the step budget of a run that sets none, since this loop always has one.
	usualSteps  = 50
	usualWindow = 128_000
)

// API is the built-in agent, talking to a model's API. Its Environment must hold no key.
type API struct {
	Agent
	Key string
	// Secrets are kept out of the output that the model sees.
	Secrets *state.Secrets
}

// Checker implements executor.Confining.
func (api *API) Checker() executor.Runner { return Shell{api.Environment} }

// Run implements executor.Runner.
func (api *API) Run(ctx context.Context, a *executor.Attempt) (executor.Result, error) {
	a.Limits.Steps = cmp.Or(a.Limits.Steps, usualSteps)
	s := &session{attempt: a, kind: api.Kind, login: "check " + api.KeyVariable()}
	endpoint := loop.Endpoint{URL: api.Endpoint(), Key: api.Key, Model: api.Model, MaxOutput: api.MaxOutputTokens, Client: retryingClient(func(what string) { s.say("> %s", what) })}
	agent := loop.Loop{
		Model: loop.OpenAI{Endpoint: endpoint}, Window: cmp.Or(api.ContextWindow, usualWindow),
		Allow: func() error {
			// Other tasks spend from the same budget meanwhile.
			if a.Exhausted != nil {
				if reached := a.Exhausted(); reached != "" {
					return &executor.Error{Verdict: executor.OverBudget, Reason: reached}
				}
			}
			return s.nextStep()
		},
		Heard: func(reply loop.Reply) {
			if s.spend(api.usage(reply.Tokens)); reply.Text != "" {
				s.say("%s", reply.Text)
			}
		},
		Used: func(call loop.Call, result loop.Result) {
			var input toolInput
			_ = json.Unmarshal([]byte(call.Arguments), &input) // it only labels the line
			if s.activity(call.Name, input.String()); result.Failed {
				s.activity("failed:", result.Text)
			}
		},
	}
	if api.Kind == "anthropic" {
		agent.Model = loop.Anthropic{Endpoint: endpoint}
	}
	answer, err := agent.Run(ctx, &loop.Conversation{Prompt: Prompt(a, api.allowed(a)), Tools: api.toolsFor(s)})
	if failure, ok := errors.AsType[*loop.StatusError](err); ok {
		err = s.explain(failure.Status, failure.Error())
	} else if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	result := resultOf(a, answer)
	result.Denied, result.Idle = s.denied, !s.acted
	return result, err
}

func (api *API) usage(t loop.Tokens) state.Usage {
	usage := state.Usage{Input: t.Input + t.CacheWrite, Cached: t.CacheRead, Output: t.Output}
	// A server that reports no tokens has an unknown cost, whatever its price.
	if price := api.Price; price != nil && usage.Tokens() > 0 {
		// Anthropic charges a quarter more for writing to its cache.
		input := price.Input*(float64(t.Input)+1.25*float64(t.CacheWrite)) + cmp.Or(price.Cached, price.Input)*float64(t.CacheRead)
		usage.Cost, usage.Priced = (input+price.Output*float64(t.Output))/1e6, 1
	}
	return usage
}

func (api *API) toolsFor(s *session) []tools.Tool {
	a := s.attempt
	env := tools.Env{Root: a.Root, Files: a.Files(), Dir: a.Dir, Now: time.Now, Run: func(ctx context.Context, command string) (string, error) { return api.runCommand(ctx, s, command) }}
	offered := slices.DeleteFunc(tools.All(env), func(tool tools.Tool) bool {
		return tool.Effect == tools.Writes && a.Access < executor.Edit || tool.Effect == tools.Runs && a.Access == executor.Read && len(api.Allow) == 0
	})
	for i, tool := range offered {
		if tool.Effect == tools.Writes {
			offered[i].Call = func(ctx context.Context, arguments string) (string, error) {
				result, err := tool.Call(ctx, arguments)
				s.acted = s.acted || err == nil
				return result, err
			}
		}
	}
	return offered
}

func (api *API) runCommand(ctx context.Context, s *session, text string) (string, error) {
	a := s.attempt
	// Only an editor can be allowed more, since any command may change files.
	if !api.permits(a, text) && (a.Access < executor.Edit || a.Ask == nil || !a.Ask(ctx, text)) {
		s.deny("run_command")
		return "", errors.New("the user has not approved this command; do without it, or say that you cannot")
	}
	var output ends
	command := api.command(a, []string{"/bin/sh", "-c", text})
	command.Stdout = io.MultiWriter(a.Log, &output)
	err := proc.Run(ctx, command)
	s.acted = s.acted || err == nil
	return api.Secrets.Hide(output.String()), err
}

// permits reports whether a command is one of the project's own. Only an editor may add
// options to one: `go test -exec` runs anything, but so does a test that it could write.
func (api *API) permits(a *executor.Attempt, command string) bool {
	words := shell.Argv(command)
	plain := strings.Join(words, " ")
	return api.freeShell(a) || slices.Contains(api.allowed(a), strings.TrimSpace(command)) || words != nil && slices.ContainsFunc(api.grants(a), func(g grant) bool {
		more, extends := strings.CutPrefix(plain+" ", g.command+" ")
		return extends && (more == "" || g.withArguments && (a.Access >= executor.Edit || !strings.Contains(" "+more, " -")))
	})
}
