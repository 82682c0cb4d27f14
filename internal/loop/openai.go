package loop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	openai "github.com/sashabaranov/go-openai"
)

// OpenAI is the Chat Completions API, which Ollama, llama.cpp and vLLM serve too. It caches prompts unasked.
type OpenAI struct{ Endpoint }

// Reply implements Model.
func (o OpenAI) Reply(ctx context.Context, c *Conversation) (Reply, error) {
	request := openai.ChatCompletionRequest{Model: o.Model, MaxCompletionTokens: o.MaxOutput}
	for _, tool := range c.Tools {
		request.Tools = append(request.Tools, openai.Tool{
			Type: openai.ToolTypeFunction, Function: &openai.FunctionDefinition{Name: tool.Name, Description: tool.Description, Parameters: tool.Schema},
		})
	}
	for _, turn := range c.Turns {
		if turn.Prompt != "" {
			request.Messages = append(request.Messages, openai.ChatCompletionMessage{Role: openai.ChatMessageRoleUser, Content: turn.Prompt})
			continue
		}
		var message openai.ChatCompletionMessage
		if err := json.Unmarshal(turn.Native, &message); err != nil {
			return Reply{}, err
		}
		request.Messages = append(request.Messages, message)
		for n, call := range turn.Calls {
			// The API has no flag for a failed call.
			text := turn.Results[n].Text
			if turn.Results[n].Failed {
				text = "Error: " + text
			}
			request.Messages = append(request.Messages, openai.ChatCompletionMessage{Role: openai.ChatMessageRoleTool, ToolCallID: call.ID, Content: text})
		}
	}

	config := openai.DefaultConfig(o.Key)
	config.BaseURL, config.HTTPClient = strings.TrimSuffix(o.URL, "/"), o.Client
	response, err := openai.NewClientWithConfig(config).CreateChatCompletion(ctx, request)
	if failure, ok := errors.AsType[*openai.RequestError](err); ok {
		return Reply{}, &StatusError{failure.HTTPStatusCode, string(failure.Body)}
	} else if failure, ok := errors.AsType[*openai.APIError](err); ok {
		return Reply{}, &StatusError{failure.HTTPStatusCode, failure.Message}
	} else if err != nil {
		return Reply{}, err
	}
	return replyOf(response, len(c.Turns)), nil
}

func replyOf(response openai.ChatCompletionResponse, turn int) Reply {
	reply := Reply{Tokens: Tokens{Input: int64(response.Usage.PromptTokens), Output: int64(response.Usage.CompletionTokens)}}
	if details := response.Usage.PromptTokensDetails; details != nil {
		reply.Tokens.CacheRead = int64(details.CachedTokens)
		reply.Tokens.Input -= reply.Tokens.CacheRead
	}
	if len(response.Choices) == 0 {
		reply.Unfinished = "is empty"
		return reply
	}
	choice := response.Choices[0]
	for n := range choice.Message.ToolCalls {
		call := &choice.Message.ToolCalls[n]
		call.Index = nil
		if call.ID == "" { // some local servers give none
			call.ID = fmt.Sprintf("call_%d_%d", turn, n)
		}
		reply.Calls = append(reply.Calls, Call{call.ID, call.Function.Name, call.Function.Arguments})
	}
	reply.Text = choice.Message.Content
	reply.Native, _ = json.Marshal(choice.Message) // it has just been read from JSON
	switch {
	case choice.Message.Refusal != "" || choice.FinishReason == openai.FinishReasonContentFilter:
		reply.Unfinished = strings.TrimSuffix("is a refusal: "+choice.Message.Refusal, ": ")
	case choice.FinishReason != openai.FinishReasonStop && choice.FinishReason != openai.FinishReasonToolCalls:
		reply.Unfinished = "was cut off: " + string(choice.FinishReason)
	}
	return reply
}
