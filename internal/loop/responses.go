package loop

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
)

// Responses is OpenAI's own API, the only one on which its current models both reason and call tools.
type Responses struct{ Endpoint }

// Reply implements Model.
func (o Responses) Reply(ctx context.Context, r Request) (Reply, error) {
	var tools, input []any
	for _, tool := range r.Tools {
		// Strict tools would have no optional arguments.
		tools = append(tools, object{"type": "function", "name": tool.Name, "description": tool.Description, "parameters": tool.Schema, "strict": false})
	}
	for _, turn := range r.Turns {
		if turn.Native == nil {
			input = append(input, turn.plain())
			continue
		}
		var items []json.RawMessage
		if err := json.Unmarshal(turn.Native, &items); err != nil {
			return Reply{}, err
		}
		for _, item := range items {
			input = append(input, item)
		}
		for n, call := range turn.Calls {
			input = append(input, object{"type": "function_call_output", "call_id": call.ID, "output": turn.Results[n].flagged()})
		}
	}
	// OpenAI is asked to store nothing, so the reasoning travels with the conversation. It comes encrypted
	// without an "include", which the models that do not reason would refuse.
	body := object{"model": o.Model, "input": input, "tools": tools, "store": false}
	if r.MaxOutput > 0 {
		body["max_output_tokens"] = r.MaxOutput
	}
	if r.ForbidsCalls {
		body["tool_choice"] = "none"
	}
	var result response
	if err := o.post(ctx, "/responses", body, &result); err != nil {
		return Reply{}, err
	}
	return result.reply()
}

type response struct {
	Status     string
	Incomplete struct{ Reason string } `json:"incomplete_details"`
	Output     json.RawMessage
	Usage      struct {
		Input  int64       `json:"input_tokens"`
		Output int64       `json:"output_tokens"`
		Cache  cacheCounts `json:"input_tokens_details"`
	}
}

func (r response) reply() (Reply, error) {
	var items []struct {
		Type, Name, Arguments string
		CallID                string `json:"call_id"`
		Content               []struct{ Type, Text, Refusal string }
	}
	if err := json.Unmarshal(r.Output, &items); err != nil {
		return Reply{}, fmt.Errorf("the output in the server's reply cannot be read: %w", err)
	}
	reply := Reply{Native: r.Output, Tokens: r.Usage.Cache.tokens(r.Usage.Input, r.Usage.Output)}
	for _, item := range items {
		if item.Type == "function_call" {
			reply.Calls = append(reply.Calls, Call{item.CallID, item.Name, item.Arguments})
		}
		for _, part := range item.Content {
			switch part.Type {
			case "output_text":
				reply.Text += part.Text
			case "refusal":
				reply.Failure = "is a refusal: " + part.Refusal
			}
		}
	}
	switch ending := cmp.Or(r.Incomplete.Reason, r.Status); ending {
	case "completed":
	case "max_output_tokens":
		reply.IsCutOff = true
	case "content_filter":
		reply.Failure = "is a refusal"
	default:
		reply.Failure = fmt.Sprintf("ended with %q", ending)
	}
	return reply, nil
}
