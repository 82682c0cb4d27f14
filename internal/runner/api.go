package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/loop"
	"github.com/detoks/detoks/internal/proc"
	"github.com/detoks/detoks/internal/tools"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

const (
	// usualSteps is the step budget of a run that sets none, since this loop always has one.
	usualSteps  = 50
	usualWindow = 128_000
)

func anthropicKind() Kind {
	provider := Provider{"https://api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "claude-sonnet-5-5"}
	return apiKind("anthropic", provider)
}

func openAIKind() Kind {
	provider := Provider{"https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY", "gpt-5.5"}
	kind := apiKind("openai", provider)
	kind.lacks = func(c Config) string {
		if !slices.Contains([]string{"", responsesProtocol, chatProtocol}, c.Protocol) {
			return `a "protocol" that is responses or chat`
		}
		return ""
	}
	return kind
}

func apiKind(name string, provider Provider) Kind {
	return Kind{
		Name: name, API: provider, ReportsTokens: true, Cost: CostIfPriced, open: func(*conversation) string { return "" },
		isFound: func() bool { return os.Getenv(provider.KeyVariable) != "" },
		build: func(agent Agent) (executor.Runner, error) {
			key := os.Getenv(agent.KeyVariable())
			if key == "" && (agent.APIKeyEnv != "" || agent.Endpoint() == provider.URL) {
				return nil, fmt.Errorf("%s is not set; set it to the API key", agent.KeyVariable())
			}
			agent.Model, agent.Environment = cmp.Or(agent.Model, provider.Model), agent.withoutKeys()
			return &API{agent, key}, nil
		},
	}
}

// withoutKeys is the environment of the commands that a model runs, and of the check on its work.
func (p *Agent) withoutKeys() Environment {
	var names []string
	for _, kind := range kinds() {
		names = append(append(names, kind.Keys...), kind.API.KeyVariable)
	}
	for _, other := range p.Configured {
		names = append(names, other.Variables()...)
	}
	return p.Without(names...)
}

// API is the built-in agent, talking to a model's API. Its Environment holds no key.
type API struct {
	Agent
	key string
}

// Checker implements executor.Confining.
func (api *API) Checker() executor.Runner { return Shell{api.Environment} }

// Run implements executor.Runner.
func (api *API) Run(ctx context.Context, a *executor.Attempt) (executor.Result, error) {
	a.Limits.Steps = cmp.Or(a.Limits.Steps, usualSteps)
	return api.talk(a, func(c *conversation) (executor.Result, bool, error) { return api.turn(ctx, a, c) })
}

const (
	messagesProtocol  = "messages"
	responsesProtocol = "responses"
	chatProtocol      = "chat"
)

// protocol names the API that the runner speaks.
func (r Config) protocol() string {
	// Its regional hosts, such as eu.api.openai.com, count too.
	isOpenAI := strings.HasSuffix("."+r.Host(), ".api.openai.com")
	switch {
	case r.Kind == "anthropic":
		return messagesProtocol
	case isOpenAI:
		return cmp.Or(r.Protocol, responsesProtocol)
	}
	return cmp.Or(r.Protocol, chatProtocol)
}

// connect returns the model and its limits, of which the configured ones come first.
func (api *API) connect(ctx context.Context, s *session) (model loop.Model, limits loop.Limits) {
	endpoint := loop.Endpoint{URL: api.Endpoint(), Key: api.key, Model: api.Model, Client: retryingClient(s, modelMayRetry)}
	switch api.protocol() {
	case messagesProtocol:
		model = loop.Anthropic{Endpoint: endpoint}
		endpoint.Client = webClient() // the task can do without the answer
		limits = loop.Anthropic{Endpoint: endpoint}.Limits(ctx)
	case responsesProtocol:
		model = loop.Responses{Endpoint: endpoint}
	default:
		model = loop.Chat{Endpoint: endpoint}
	}
	limits.Window = cmp.Or(api.ContextWindow, limits.Window, usualWindow)
	if api.MaxOutputTokens > 0 {
		limits.Output, limits.MostOutput = api.MaxOutputTokens, api.MaxOutputTokens
	}
	return model, limits
}

// wholeTask is what a new conversation would be told, and the tasks that it would then know of.
// One that goes on is told only what is new to it, which is too little once its past has become notes.
func (api *API) wholeTask(a executor.Attempt) (prompt string, known []string) {
	var fresh conversation
	a.Told = nil
	prompt = fresh.prompt(&a, api.allowed(&a))
	return prompt, fresh.Tasks
}

func (api *API) turn(ctx context.Context, a *executor.Attempt, c *conversation) (result executor.Result, isSilent bool, err error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	s := &session{attempt: a, kind: api.Kind, login: "check " + api.KeyVariable(), abort: abort, release: func() {}}
	history := &loop.Conversation{Tools: api.toolsFor(s)}
	// Turns in one protocol's format mean nothing in another's.
	turnsFile := c.path(api.protocol() + ".json")
	if c.parent != nil {
		saved, err := os.ReadFile(turnsFile)
		if err := cmp.Or(err, json.Unmarshal(saved, &history.Turns)); err != nil {
			return result, true, err
		}
	}
	model, limits := api.connect(ctx, s)
	task, known := api.wholeTask(*a)
	c.Window, isSilent = int64(limits.Window), true
	agent := loop.Loop{
		Model: model, Limits: limits, Task: task,
		Summarised: func() {
			s.say("> goes on from these notes, since the conversation was nearly full")
			c.Tasks, c.Tokens = known, int64(history.Size())
		},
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
			s.spend(api.usage(reply.Tokens))
			c.Tokens, isSilent = api.usage(reply.Tokens).Tokens(), false
			if reply.Text != "" {
				s.say("%s", reply.Text)
			}
			if reply.IsCutOff {
				s.say("> the reply was cut off")
			}
		},
		Used: func(call loop.Call, result loop.Result) {
			var input toolInput
			_ = json.Unmarshal([]byte(call.Arguments), &input) // it only labels the line
			s.activity(call.Name, input.String())
			if slices.ContainsFunc(tools.All(tools.Env{}), func(t tools.Tool) bool { return t.Name == call.Name && t.Effect == tools.Writes }) {
				s.edited(!result.Failed)
			}
			if result.Failed {
				s.activity("failed:", result.Text)
			}
		},
	}
	answer, err := agent.Run(ctx, history, c.prompt(a, api.allowed(a)))
	saved, unsaved := json.Marshal(history.Turns)
	c.isUnsaved = cmp.Or(unsaved, os.WriteFile(turnsFile, saved, 0o600)) != nil
	if s.asked != nil {
		return s.addTo(*s.asked), false, nil
	} else if failure, ok := errors.AsType[*loop.StatusError](err); ok {
		err = s.explain(failure.Status, failure.Error())
	} else if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return s.addTo(resultOf(a, answer)), isSilent, err
}

func (api *API) usage(t loop.Tokens) state.Usage {
	usage := state.Usage{Input: t.Input + t.CacheWrite, Cached: t.CacheRead, Output: t.Output}
	// A server that reports no tokens has an unknown cost, whatever its price.
	if price := api.Price; price != nil && usage.Tokens() > 0 {
		// Anthropic and OpenAI charge a quarter more for what they write to their caches.
		written, read := cmp.Or(price.CacheWrite, 1.25*price.Input), cmp.Or(price.Cached, price.Input)
		input := price.Input*float64(t.Input) + written*float64(t.CacheWrite) + read*float64(t.CacheRead)
		usage.Cost, usage.Priced = (input+price.Output*float64(t.Output))/1e6, 1
	}
	return usage
}

func (api *API) toolsFor(s *session) []tools.Tool {
	a := s.attempt
	env := tools.Env{Root: a.Root, Files: a.Files(), Dir: a.Dir, Now: time.Now, Run: func(ctx context.Context, command string) (string, error) { return api.runCommand(ctx, s, command) }}
	// Every task has the same tools, so that a conversation stays cached.
	all := tools.All(env)
	for n, tool := range all {
		if tool.Effect == tools.Writes && a.Task.Access < taskgraph.EditAccess {
			all[n].Call = func(context.Context, string) (string, error) { return "", errors.New("this task may not change files") }
		}
	}
	return all
}

func (api *API) runCommand(ctx context.Context, s *session, text string) (string, error) {
	a := s.attempt
	// Any command may change files, so only an editor stops to ask at once.
	isEditor := a.Task.Access >= taskgraph.EditAccess
	wasJustRefused := a.Context.Asked != nil && a.Context.Asked.IsRefused && a.Context.Asked.Command == text
	switch {
	case api.permits(a, text) || isEditor && a.IsAllowed:
	case isEditor && !wasJustRefused:
		s.ask("", text)
		return "", errors.New("this command waits for the user's answer")
	default:
		s.refuse("run_command", text)
		return "", errors.New("the user has not approved this command; do without it, or say that you cannot")
	}
	var output ends
	command := api.command(a, []string{"/bin/sh", "-c", text})
	command.Stdout = io.MultiWriter(a.Log, &output)
	err := proc.Run(ctx, command)
	s.note(text, err != nil, fmt.Sprintln(output.String(), err))
	return api.Secrets.Hide(output.String()), err
}
