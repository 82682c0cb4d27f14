package loop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
)

// Chat is the Chat Completions API, which Ollama, llama.cpp, vLLM and Gemini serve.
type Chat struct{ Endpoint }

// Reply implements Model.
func (c Chat) Reply(ctx context.Context, r Request) (Reply, error) {
	var tools, messages []any
	for _, tool := range r.Tools {
		function := object{"name": tool.Name, "description": tool.Description, "parameters": tool.Schema}
		tools = append(tools, object{"type": "function", "function": function})
	}
	for _, turn := range r.Turns {
		if turn.Native == nil {
			messages = append(messages, turn.plain())
			continue
		}
		messages = append(messages, turn.Native)
		for n, call := range turn.Calls {
			messages = append(messages, object{"role": "tool", "tool_call_id": call.ID, "content": turn.Results[n].flagged()})
		}
	}
	body := object{"model": c.Model, "messages": messages, "tools": tools}
	if r.MaxOutput > 0 {
		// Ollama ignores the newer max_completion_tokens.
		body["max_tokens"] = r.MaxOutput
	}
	if r.ForbidsCalls {
		body["tool_choice"] = "none"
	}
	var response chatResponse
	if err := c.post(ctx, "/chat/completions", body, &response); err != nil {
		return Reply{}, err
	}
	if len(response.Choices) == 0 {
		return Reply{}, errors.New("the server's reply has no choices")
	}
	return response.reply(len(r.Turns)), nil
}

type chatResponse struct {
	Choices []struct {
		// Message is kept whole, since a server may want its own fields back, as Gemini does extra_content.
		Message      object
		FinishReason string `json:"finish_reason"`
	}
	Usage struct {
		Input  int64       `json:"prompt_tokens"`
		Output int64       `json:"completion_tokens"`
		Total  int64       `json:"total_tokens"`
		Cache  cacheCounts `json:"prompt_tokens_details"`
	}
}

func (r chatResponse) reply(turn int) Reply {
	usage, message, reason := r.Usage, r.Choices[0].Message, r.Choices[0].FinishReason
	// Some servers count thinking only in the total.
	reply := Reply{Text: textIn(message["content"]), Tokens: usage.Cache.tokens(usage.Input, max(usage.Output, usage.Total-usage.Input))}
	calls, _ := message["tool_calls"].([]any)
	for n, entry := range calls {
		call, isObject := entry.(object)
		if !isObject {
			continue
		}
		delete(call, "index")
		if textIn(call["id"]) == "" { // some local servers give none
			call["id"] = fmt.Sprintf("call_%d_%d", turn, n)
		}
		function, _ := call["function"].(object)
		reply.Calls = append(reply.Calls, Call{textIn(call["id"]), textIn(function["name"]), textIn(function["arguments"])})
	}
	// A request may not hold the nulls and empty lists that a reply does.
	maps.DeleteFunc(message, func(_ string, value any) bool {
		list, isList := value.([]any)
		return value == nil || isList && len(list) == 0
	})
	reply.Native, _ = json.Marshal(message) // it has just been read from JSON
	switch refusal := textIn(message["refusal"]); {
	case refusal != "" || reason == "content_filter":
		reply.Failure = strings.TrimSuffix("is a refusal: "+refusal, ": ")
	case reason == "length":
		reply.IsCutOff = true
	case reason != "stop" && reason != "tool_calls":
		reply.Failure = fmt.Sprintf("ended with %q", reason)
	}
	return reply
}

// textIn reads a string, or the text of a list of parts.
func textIn(value any) string {
	text, _ := value.(string)
	parts, _ := value.([]any)
	for _, part := range parts {
		fields, _ := part.(object)
		text += textIn(fields["text"])
	}
	return text
}
