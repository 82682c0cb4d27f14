package loop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

// Anthropic is the Messages API.
type Anthropic struct{ Endpoint }

// options are for a service rather than a client, which would take more credentials
// from the environment and send them wherever URL points.
func (a Anthropic) options(timeout time.Duration) []option.RequestOption {
	return []option.RequestOption{
		option.WithBaseURL(strings.TrimSuffix(strings.TrimSuffix(a.URL, "/"), "/v1")), option.WithAPIKey(a.Key),
		option.WithHTTPClient(a.Client), option.WithMaxRetries(0), option.WithRequestTimeout(timeout),
	}
}

// Limits asks the Models API. The Window is zero if the server does not tell, as a gateway may not.
func (a Anthropic) Limits(ctx context.Context) Limits {
	// Replies are not streamed, and a longer one could outlast the request's hour.
	const usualOutput, longestOutput = 16_000, 64_000
	service := anthropic.NewModelService(a.options(10 * time.Second)...)
	model, err := service.Get(ctx, a.Model, anthropic.ModelGetParams{})
	if err != nil || model == nil || model.MaxTokens <= 0 {
		return Limits{Output: usualOutput, MostOutput: usualOutput}
	}
	most := min(int(model.MaxTokens), longestOutput)
	return Limits{Window: int(model.MaxInputTokens), Output: min(usualOutput, most), MostOutput: most}
}

// Reply implements Model.
func (a Anthropic) Reply(ctx context.Context, r Request) (Reply, error) {
	request := anthropic.MessageNewParams{
		Model: a.Model, MaxTokens: int64(r.MaxOutput),
		// This marks the end of each request, so that the next reads all but its last turn from the cache.
		CacheControl: anthropic.NewCacheControlEphemeralParam(),
	}
	if r.ForbidsCalls {
		request.ToolChoice.OfNone = &anthropic.ToolChoiceNoneParam{}
	}
	for _, tool := range r.Tools {
		request.Tools = append(request.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: tool.Name, Description: anthropic.String(tool.Description),
			InputSchema: anthropic.ToolInputSchemaParam{Properties: tool.Schema.Properties, Required: tool.Schema.Required},
		}})
	}
	for _, turn := range r.Turns {
		if turn.Prompt != "" {
			request.Messages = append(request.Messages, anthropic.NewUserMessage(anthropic.NewTextBlock(turn.Prompt)))
			continue
		}
		if turn.Native == nil {
			request.Messages = append(request.Messages, anthropic.NewAssistantMessage(anthropic.NewTextBlock(turn.Text)))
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

	service := anthropic.NewMessageService(a.options(time.Hour)...)
	message, err := service.New(ctx, request)
	if failure, ok := errors.AsType[*anthropic.Error](err); ok {
		return Reply{}, &StatusError{failure.StatusCode, failure.RawJSON()}
	} else if err != nil {
		return Reply{}, err
	}
	if message == nil {
		return Reply{}, errors.New("the server's reply is empty")
	}
	if err := errorIn([]byte(message.RawJSON())); err != nil {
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
	case anthropic.StopReasonMaxTokens, anthropic.StopReasonModelContextWindowExceeded:
		reply.IsCutOff = true
	case anthropic.StopReasonRefusal:
		reply.Failure = "is a refusal"
	default:
		reply.Failure = fmt.Sprintf("ended with %q", message.StopReason)
	}
	return reply, nil
}
