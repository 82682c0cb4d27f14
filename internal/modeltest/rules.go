package modeltest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"strings"
)

// This file refuses what the providers refuse.

// BytesPerToken is how the server measures a request against its window.
const BytesPerToken = 4

// Limits are a model's, in tokens. The zero value has none.
type Limits struct{ Window, Output int }

// Limit makes the server refuse requests past the limits, and state them as Anthropic's Models API does.
func (s *Server) Limit(limits Limits) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limits = limits
}

func (s *Server) describeModel(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	limits := s.limits
	s.mu.Unlock()
	if limits == (Limits{}) {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(Object{"type": "model", "id": path.Base(r.URL.Path), "max_input_tokens": limits.Window, "max_tokens": limits.Output})
}

// afterThinking is in the id of each call that came with thinking.
const afterThinking = "thought_"

// signature ties thinking to all that came before it.
func signature(before []any) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(jsonText(asCached(before)))))
}

// reasonsByDefault matches OpenAI's models that take no tools over Chat Completions unless reasoning is off.
var reasonsByDefault = regexp.MustCompile(`^gpt-(5\.[6-9]|[6-9])`)

// objection is why the provider would answer 400, or is empty.
func (r Request) objection(body Object, limits Limits) string {
	output, _ := body["max_tokens"].(float64)
	reasons := reasonsByDefault.MatchString(jsonText(body["model"])) && body["reasoning_effort"] != "none"
	switch {
	case limits.Window > 0 && len(r.Body) > limits.Window*BytesPerToken:
		return "the prompt is longer than the window"
	case limits.Output > 0 && int(output) > limits.Output:
		return "max_tokens is more than the model can write"
	case strings.HasPrefix(jsonText(body["model"]), "gpt-4") && strings.Contains(jsonText(body["include"]), "encrypted_content"):
		return "this model has no reasoning to encrypt"
	case r.Protocol == Chat && reasons && len(r.Tools) > 0:
		return "this model takes tools only at /v1/responses"
	}
	check := map[Protocol]func(before []any, message Object) string{
		Anthropic: checkAnthropic, Responses: checkResponses, Chat: checkChat,
	}[r.Protocol]
	parts := r.parts()
	for n, part := range parts {
		message, isMessage := part.(Object)
		if !isMessage || check == nil {
			continue
		}
		if objection := check(parts[:n], message); objection != "" {
			return objection
		}
	}
	return ""
}

func objects(value any) (found []Object) {
	list, _ := value.([]any)
	for _, item := range list {
		if object, isObject := item.(Object); isObject {
			found = append(found, object)
		}
	}
	return found
}

func cameWithThinking(id any) bool { return strings.Contains(jsonText(id), afterThinking) }

func checkAnthropic(before []any, message Object) string {
	blocks := objects(message["content"])
	for _, block := range blocks {
		switch {
		case block["type"] == "thinking" && block["signature"] != signature(before):
			return "a thinking block follows a conversation that has been edited"
		case cameWithThinking(block["id"]) && blocks[0]["type"] != "thinking":
			return "a tool_use block has lost its thinking"
		}
	}
	return ""
}

func checkResponses(before []any, item Object) string {
	if item["type"] == "reasoning" && item["encrypted_content"] == nil {
		return "a reasoning item was not stored, and has no encrypted_content"
	}
	if item["type"] != "function_call" || !cameWithThinking(item["call_id"]) {
		return ""
	}
	reply, _, _ := strings.Cut(strings.TrimPrefix(jsonText(item["call_id"]), "call_"+afterThinking), "_")
	for _, earlier := range objects(before) {
		if earlier["id"] == "rs_"+reply {
			return ""
		}
	}
	return "a function_call has lost its reasoning item"
}

func checkChat(_ []any, message Object) string {
	for _, call := range objects(message["tool_calls"]) {
		if cameWithThinking(call["id"]) && (call["extra_content"] == nil || message["reasoning"] == nil) {
			return "a tool call has lost its thought_signature or its reasoning"
		}
	}
	return ""
}
