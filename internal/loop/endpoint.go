package loop

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// Endpoint is where and how a model is reached.
type Endpoint struct {
	URL, Key, Model string
	Client          *http.Client
}

// StatusError is an error from the provider, after any retries. Status is 0 if it came in a 200 reply and named none.
type StatusError struct {
	Status  int
	Message string
}

func (e *StatusError) Error() string {
	if e.Status == 0 {
		return e.Message
	}
	return fmt.Sprintf("HTTP %d: %s", e.Status, e.Message)
}

type object = map[string]any

// post sends a request to one of OpenAI's two APIs. It is plain JSON, since messages go back with fields
// that no library knows, and OpenAI's own library would slow the start of every command.
func (e Endpoint) post(ctx context.Context, path string, body object, into any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(e.URL, "/")+path, bytes.NewReader(data))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if e.Key != "" {
		request.Header.Set("Authorization", "Bearer "+e.Key)
	}
	response, err := e.Client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	data, err = io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode/100 != 2 {
		return &StatusError{response.StatusCode, string(data)}
	}
	if err := errorIn(data); err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("the server's reply cannot be read (%w): %.200q", err, data)
	}
	return nil
}

// errorIn finds the error that a server reports in the body, because it had already sent its 200.
func errorIn(reply []byte) error {
	var body struct {
		Error   any
		Choices []struct{ Error any }
	}
	_ = json.Unmarshal(reply, &body) // the caller reports a reply of another shape
	if body.Error == nil && len(body.Choices) > 0 {
		body.Error = body.Choices[0].Error
	}
	if body.Error == nil || body.Error == "" {
		return nil
	}
	fields, _ := body.Error.(object)
	status, _ := fields["code"].(float64)
	message, _ := json.Marshal(body.Error) // it has just been read from JSON
	return &StatusError{int(status), string(message)}
}

// cacheCounts are the parts of OpenAI's input count that were read from its cache, and written to it.
type cacheCounts struct {
	Read    int64 `json:"cached_tokens"`
	Written int64 `json:"cache_write_tokens"`
}

func (c cacheCounts) tokens(input, output int64) Tokens {
	return Tokens{Input: max(0, input-c.Read-c.Written), CacheWrite: c.Written, CacheRead: c.Read, Output: output}
}

// flagged is a result for OpenAI's APIs, which have no field for a failed call.
func (r Result) flagged() string {
	if r.Failed {
		return "Error: " + r.Text
	}
	return r.Text
}
