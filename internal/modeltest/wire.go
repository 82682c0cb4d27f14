package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
)

// origin is what a reply takes from its request.
type origin struct {
	id, signature string
	body          Object
}

// encoders give a reply both whole and as the events of a stream.
var encoders = map[Protocol]func(Reply, origin) (whole Object, events []Object){
	Anthropic: encodeAnthropic, Responses: encodeResponses, Chat: encodeChat, Gemini: encodeGemini,
}

func with(object, more Object) Object {
	merged := maps.Clone(object)
	maps.Copy(merged, more)
	return merged
}

func (r Reply) stop(afterText, afterCalls, cutOff, refusal string) string {
	switch {
	case r.IsCutOff:
		return cutOff
	case r.IsRefusal:
		return refusal
	case len(r.Calls) > 0:
		return afterCalls
	}
	return afterText
}

// callID marks a call that came with thinking, so that the server can tell when that is missing.
func (r Reply) callID(prefix string, from origin, n int) string {
	if r.Thinking != "" {
		prefix += afterThinking
	}
	return fmt.Sprint(prefix, from.id, "_", n)
}

func (r Reply) cacheCounts() Object {
	return Object{"cached_tokens": r.CacheRead, "cache_write_tokens": r.CacheWrite}
}

func encodeAnthropic(reply Reply, from origin) (Object, []Object) {
	input := Object{"input_tokens": InputTokens - reply.CacheRead - reply.CacheWrite, "cache_read_input_tokens": reply.CacheRead, "cache_creation_input_tokens": reply.CacheWrite}
	message := Object{"id": "msg_" + from.id, "type": "message", "role": "assistant", "model": from.body["model"], "content": []Object{}, "usage": with(input, Object{"output_tokens": 1})}
	events, content := []Object{{"type": "message_start", "message": message}}, []Object{}
	add := func(empty, filling, delta Object) {
		events = append(events,
			Object{"type": "content_block_start", "index": len(content), "content_block": empty},
			Object{"type": "content_block_delta", "index": len(content), "delta": delta},
			Object{"type": "content_block_stop", "index": len(content)})
		content = append(content, with(empty, filling))
	}
	if reply.Thinking != "" {
		add(Object{"type": "thinking", "thinking": reply.Thinking}, Object{"signature": from.signature}, Object{"type": "signature_delta", "signature": from.signature})
	}
	if reply.Text != "" {
		add(Object{"type": "text", "text": ""}, Object{"text": reply.Text}, Object{"type": "text_delta", "text": reply.Text})
	}
	for n, call := range reply.Calls {
		arguments := jsonText(call.Arguments)
		add(Object{"type": "tool_use", "id": reply.callID("toolu_", from, n), "name": call.Name, "input": Object{}},
			Object{"input": json.RawMessage(arguments)}, Object{"type": "input_json_delta", "partial_json": arguments})
	}
	ending := Object{"stop_reason": reply.stop("end_turn", "tool_use", "max_tokens", "refusal")}
	usage := with(input, Object{"output_tokens": OutputTokens + reply.ThinkingTokens})
	events = append(events, Object{"type": "message_delta", "delta": ending, "usage": usage}, Object{"type": "message_stop"})
	return with(with(message, ending), Object{"content": content, "usage": usage}), events
}

func encodeResponses(reply Reply, from origin) (Object, []Object) {
	id, items := from.id, []Object{}
	if reply.Thinking != "" {
		items = append(items, Object{"type": "reasoning", "id": "rs_" + id, "summary": []Object{}, "encrypted_content": from.signature})
	}
	if reply.Text != "" {
		items = append(items, Object{"type": "message", "id": "msg_" + id, "role": "assistant", "content": []Object{{"type": "output_text", "text": reply.Text}}})
	}
	for n, call := range reply.Calls {
		item := Object{"type": "function_call", "arguments": jsonText(call.Arguments)}
		if input, freeForm := call.Arguments.(string); freeForm {
			item = Object{"type": "custom_tool_call", "input": input}
		}
		items = append(items, with(item, Object{"call_id": reply.callID("call_", from, n), "name": call.Name}))
	}
	output := OutputTokens + reply.ThinkingTokens
	usage := Object{"input_tokens": InputTokens, "input_tokens_details": reply.cacheCounts(), "output_tokens": output, "total_tokens": InputTokens + output}
	response := Object{"id": "resp_" + id, "status": "completed", "error": nil, "output": items, "usage": usage}
	if reason := reply.stop("", "", "max_output_tokens", "content_filter"); reason != "" {
		response["status"], response["incomplete_details"] = "incomplete", Object{"reason": reason}
	}
	events := []Object{{"type": "response.created", "response": Object{"id": response["id"]}}}
	for _, item := range items {
		events = append(events, Object{"type": "response.output_item.done", "item": item})
	}
	return response, append(events, Object{"type": fmt.Sprint("response.", response["status"]), "response": response})
}

func encodeChat(reply Reply, from origin) (Object, []Object) {
	message := Object{"role": "assistant", "content": reply.Text}
	var calls []Object
	for n, call := range reply.Calls {
		calls = append(calls, Object{"index": n, "id": reply.callID("call_", from, n), "type": "function", "function": Object{"name": call.Name, "arguments": jsonText(call.Arguments)}})
		message["tool_calls"] = calls
	}
	if reply.Thinking != "" {
		message["reasoning"] = reply.Thinking
		for _, call := range calls {
			call["extra_content"] = Object{"google": Object{"thought_signature": from.signature}}
		}
	}
	ending := Object{"index": 0, "finish_reason": reply.stop("stop", "tool_calls", "length", "content_filter")}
	usage := Object{
		"prompt_tokens": InputTokens, "prompt_tokens_details": reply.cacheCounts(),
		"completion_tokens": OutputTokens + reply.ThinkingTokens, "total_tokens": InputTokens + OutputTokens + reply.ThinkingTokens,
	}
	if strings.HasPrefix(jsonText(from.body["model"]), "gemini") {
		usage["completion_tokens"] = OutputTokens // Gemini counts thinking only in the total
	}
	return Object{"choices": []Object{with(ending, Object{"message": message})}, "usage": usage}, []Object{
		{"choices": []Object{{"index": 0, "delta": message}}},
		{"choices": []Object{with(ending, Object{"delta": Object{}})}, "usage": usage},
	}
}

func encodeGemini(reply Reply, _ origin) (Object, []Object) {
	var parts []Object
	if reply.Text != "" {
		parts = append(parts, Object{"text": reply.Text})
	}
	for _, call := range reply.Calls {
		parts = append(parts, Object{"functionCall": Object{"name": call.Name, "args": call.Arguments}})
	}
	whole := Object{
		"candidates": []Object{{"content": Object{"role": "model", "parts": parts}, "finishReason": reply.stop("STOP", "STOP", "MAX_TOKENS", "SAFETY")}},
		"usageMetadata": Object{
			"promptTokenCount": InputTokens, "candidatesTokenCount": OutputTokens,
			"thoughtsTokenCount": reply.ThinkingTokens, "totalTokenCount": InputTokens + OutputTokens + reply.ThinkingTokens,
		},
	}
	return whole, []Object{whole}
}

func failure(reply Reply, protocol Protocol) Object {
	kind := cmp.Or(map[int]string{400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}[reply.Status], "api_error")
	detail := Object{"type": kind, "code": kind, "message": cmp.Or(reply.Text, http.StatusText(reply.Status))}
	if protocol == Gemini {
		detail["code"], detail["status"] = reply.Status, cmp.Or(map[int]string{401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED"}[reply.Status], "INTERNAL")
	}
	return Object{"type": "error", "error": detail}
}

// Write is the call with which a coding agent of the request's protocol makes a file of one line.
func (r Request) Write(path, line string) Call {
	return map[Protocol]Call{
		Anthropic: {"Write", Object{"file_path": path, "content": line + "\n"}},
		Gemini:    {"write_file", Object{"file_path": path, "content": line + "\n"}},
		Chat:      {"write", Object{"filePath": path, "content": line + "\n"}},
		Responses: {"apply_patch", fmt.Sprintf("*** Begin Patch\n*** Add File: %s\n+%s\n*** End Patch\n", path, line)},
	}[r.Protocol]
}

// Shell is the call with which such an agent runs a command.
func (r Request) Shell(command string) Call {
	if r.Protocol == Responses {
		return Call{"exec_command", Object{"cmd": command}}
	}
	name := map[Protocol]string{Anthropic: "Bash", Gemini: "run_shell_command", Chat: "bash"}[r.Protocol]
	return Call{name, Object{"command": command, "description": "run it"}}
}
