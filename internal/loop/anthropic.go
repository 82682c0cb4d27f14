package loop

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

// Endpoint is where and how a model is reached.
type Endpoint struct {
	URL, Key, Model string
	// MaxOutput bounds one reply, in tokens. Zero leaves it to the kind of API.
	MaxOutput int
	Client    *http.Client
}

// Anthropic is the Messages API.
type Anthropic struct{ Endpoint }

// Reply implements Model.
func (a Anthropic) Reply(ctx context.Context, c *Conversation) (Reply, error) {
	const usualOutput = 16_000
	request := anthropic.MessageNewParams{
		Model: a.Model, MaxTokens: usualOutput,
		// This marks the end of each request, so that the next reads all but its last turn from the cache.
		CacheControl: anthropic.NewCacheControlEphemeralParam(),
	}
	if a.MaxOutput > 0 {
		request.MaxTokens = int64(a.MaxOutput)
	}
	for _, tool := range c.Tools {
		request.Tools = append(request.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: tool.Name, Description: anthropic.String(tool.Description),
			InputSchema: anthropic.ToolInputSchemaParam{Properties: tool.Schema.Properties, Required: tool.Schema.Required},
		}})
	}
	for _, turn := range c.Turns {
		if turn.Prompt != "" {
			request.Messages = append(request.Messages, anthropic.NewUserMessage(anthropic.NewTextBlock(turn.Prompt)))
			continue
		}
		var message anthropic.Message
		if err := json.Unmarshal(turn.Native, &message); err != nil {
			return Reply{}, err
		}
		request.Messages = append(request.Messages, message.ToParam())
		// All of a reply's results go in the one message that follows it.
		var results []anthropic.ContentBlockParamUnion
		for n, call := range turn.Calls {
			results = append(results, anthropic.NewToolResultBlock(call.ID, turn.Results[n].Text, turn.Results[n].Failed))
		}
		if results != nil {
			request.Messages = append(request.Messages, anthropic.NewUserMessage(results...))
		}
	}

	// A service rather than a client, which would take more credentials from the environment and send them wherever URL points.
	service := anthropic.NewMessageService(option.WithBaseURL(strings.TrimSuffix(strings.TrimSuffix(a.URL, "/"), "/v1")), option.WithAPIKey(a.Key),
		option.WithHTTPClient(a.Client), option.WithMaxRetries(0), option.WithRequestTimeout(time.Hour))
	message, err := service.New(ctx, request)
	if failure, ok := errors.AsType[*anthropic.Error](err); ok {
		return Reply{}, &StatusError{failure.StatusCode, failure.RawJSON()}
	} else if err != nil {
		return Reply{}, err
	}
	usage := message.Usage
	reply := Reply{Native: json.RawMessage(message.RawJSON()), Tokens: Tokens{usage.InputTokens, usage.CacheCreationInputTokens, usage.CacheReadInputTokens, usage.OutputTokens}}
	for _, block := range message.Content {
		reply.Text += block.Text
		if block.Type == "tool_use" {
			reply.Calls = append(reply.Calls, Call{block.ID, block.Name, string(block.Input)})
		}
	}
	switch message.StopReason {
	case anthropic.StopReasonEndTurn, anthropic.StopReasonToolUse:
	case anthropic.StopReasonRefusal:
		reply.Unfinished = "is a refusal"
	default:
		reply.Unfinished = "was cut off: " + string(message.StopReason)
	}
	return reply, nil
}
