package runner

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/taskgraph"
)

const usualHookTimeout = 2 * time.Minute

func hookKind() Kind {
	return Kind{Name: "http", NeedsConfig: true, TextOnly: true, build: newHook, lacks: func(c Config) string {
		if HostOf(c.URL) == "" {
			return `a "url" that starts with http:// or https://`
		}
		return ""
	}}
}

func newHook(agent Agent) (executor.Runner, error) {
	for _, name := range agent.Variables() {
		if os.Getenv(name) == "" {
			return nil, fmt.Errorf("a header needs %s, which is not set", name)
		}
	}
	hook := Hook{URL: agent.URL, Timeout: time.Duration(agent.Timeout), Headers: map[string]string{}}
	for name, value := range agent.Headers {
		hook.Headers[name] = strings.TrimSpace(os.ExpandEnv(value))
	}
	return hook, nil
}

// Hook is a worker or a reviewer behind a URL. docs/review.md has the contract.
type Hook struct {
	URL     string
	Headers map[string]string
	Timeout time.Duration
}

// Run implements executor.Runner.
func (h Hook) Run(ctx context.Context, a *executor.Attempt) (executor.Result, error) {
	limit := cmp.Or(h.Timeout, usualHookTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no reply within %v", taskgraph.Duration(limit)))
	defer cancel()
	reply, err := h.post(ctx, a)
	if err != nil {
		return executor.Result{}, cmp.Or(context.Cause(ctx), err)
	}
	if !a.Context.Reviewing {
		reply, err = draftIn(reply)
		if err != nil {
			return executor.Result{}, err
		}
	}
	_, _ = fmt.Fprintln(a.Log, reply)
	result := resultOf(a, reply)
	result.IsDraft, result.OnlyLooked = true, true
	return result, nil
}

func contractOf(a *executor.Attempt) map[string]any {
	c := &a.Context
	if c.Reviewing {
		return map[string]any{"facts": c.Facts, "draft": c.Draft}
	}
	inputs := map[string]string{}
	for _, input := range c.Inputs {
		inputs[input.ID] = input.Text
	}
	body := map[string]any{"request": a.Task.Text, "facts": c.Facts, "inputs": inputs}
	if c.Feedback != "" {
		body["previous_draft"], body["feedback"], body["instruction"] = c.Draft, c.Feedback, reviserRule
	}
	if c.Hint != "" {
		body["hint"] = c.Hint
	}
	return body
}

func (h Hook) post(ctx context.Context, a *executor.Attempt) (string, error) {
	body, err := json.Marshal(contractOf(a))
	if err != nil {
		return "", err
	}
	told(a, string(body))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.URL, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	for name, value := range h.Headers {
		request.Header.Set(name, value)
	}
	s := &session{attempt: a, kind: request.URL.Host, login: `check the runner's "headers"`}
	response, err := retryingClient(s, hookMayRetry).Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		// A webhook's path is often its only secret.
		return "", fmt.Errorf("%s: %w", request.URL.Host, failure.Err)
	}
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		return "", s.explain(response.StatusCode, fmt.Sprintf("HTTP %d: %.300s", response.StatusCode, reply))
	}
	return string(reply), err
}

func draftIn(reply string) (string, error) {
	var fields map[string]any
	if json.Unmarshal([]byte(reply), &fields) != nil {
		return "", fmt.Errorf(`the reply is not a JSON object with "draft": %.100q`, reply)
	}
	if draft, _ := fields["draft"].(string); len(bytes.TrimSpace([]byte(draft))) > 0 {
		return draft, nil
	}
	return "", errors.New(`the reply's "draft" is missing, empty or not text`)
}
