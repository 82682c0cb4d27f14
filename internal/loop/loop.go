// Package loop is the built-in agent: it asks a model, runs the tools that the
// model calls, and asks again, until the model answers or a budget stops it.
package loop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/detoks/detoks/internal/tools"
	"github.com/detoks/detoks/state"
)

// Model is one provider's API.
type Model interface {
	Reply(ctx context.Context, c *Conversation) (Reply, error)
}

// Conversation is all that a model is sent.
type Conversation struct {
	Tools []tools.Tool
	Turns []Turn
}

// Turn is either a Prompt, or a reply with a result for each of its calls. It can be stored as JSON.
type Turn struct {
	Prompt string
	Reply
	Results []Result
}

// Reply is what a model said.
type Reply struct {
	Text  string
	Calls []Call
	// Unfinished says why the reply is no whole one: it was cut off, or refused.
	Unfinished string
	Tokens     Tokens
	// Native is the provider's own message, which has to go back unchanged, reasoning included.
	Native json.RawMessage `json:",omitempty"`
}

// Tokens counts one request. The three kinds of input do not overlap.
type Tokens struct{ Input, CacheWrite, CacheRead, Output int64 }

// Call is a model's wish to use a tool.
type Call struct{ ID, Name, Arguments string }

// Result is what came of a call.
type Result struct {
	Text   string
	Failed bool
}

// StatusError is an HTTP error from the provider, after any retries.
type StatusError struct {
	Status  int
	Message string
}

func (e *StatusError) Error() string { return fmt.Sprintf("HTTP %d: %s", e.Status, e.Message) }

// Loop is one attempt.
type Loop struct {
	Model Model
	// Window is how many tokens the model can be sent.
	Window int
	// Allow is asked before each request, and ends the loop with its error.
	Allow func() error
	// Heard is told of each reply, and Used of each call once all of that reply's have ended.
	Heard func(Reply)
	Used  func(Call, Result)
}

// Run adds a prompt to the conversation, and returns the model's answer.
func (l *Loop) Run(ctx context.Context, c *Conversation, prompt string) (string, error) {
	c.Turns = append(c.Turns, Turn{Prompt: prompt})
	if err := l.Allow(); err != nil {
		return "", err
	}
	for {
		reply, err := l.Model.Reply(ctx, c)
		if err != nil {
			return "", err
		}
		l.Heard(reply)
		switch {
		case reply.Unfinished != "":
			return reply.Text, errors.New("the model's reply " + reply.Unfinished)
		case len(reply.Calls) == 0 && strings.TrimSpace(reply.Text) == "":
			return "", nil // the APIs would refuse to get it back
		case len(reply.Calls) == 0:
			c.Turns = append(c.Turns, Turn{Reply: reply})
			return reply.Text, nil
		}
		// Asked first, since there is no point in a tool whose result nobody will read.
		if err := l.Allow(); err != nil {
			return "", err
		}
		results := c.use(ctx, reply.Calls)
		for n, call := range reply.Calls {
			l.Used(call, results[n])
		}
		c.Turns = append(c.Turns, Turn{Reply: reply, Results: results})
		c.trim(l.Window)
		if err := context.Cause(ctx); err != nil {
			return "", err
		}
	}
}

// use runs neighbouring read-only calls at the same time, and any other alone and in its turn.
func (c *Conversation) use(ctx context.Context, calls []Call) []Result {
	const mostAtOnce = 16
	results, slots := make([]Result, len(calls)), make(chan struct{}, mostAtOnce)
	var readers sync.WaitGroup
	for n, call := range calls {
		i := slices.IndexFunc(c.Tools, func(tool tools.Tool) bool { return tool.Name == call.Name })
		switch {
		case i < 0:
			results[n] = Result{fmt.Sprintf("there is no tool %q for this task", call.Name), true}
		case c.Tools[i].Effect == tools.Reads:
			slots <- struct{}{}
			readers.Go(func() {
				results[n] = resultOf(ctx, c.Tools[i], call)
				<-slots
			})
		default:
			readers.Wait()
			results[n] = resultOf(ctx, c.Tools[i], call)
		}
	}
	readers.Wait()
	return results
}

func resultOf(ctx context.Context, tool tools.Tool, call Call) Result {
	text, err := "", context.Cause(ctx)
	if err == nil {
		text, err = tool.Call(ctx, call.Arguments)
	}
	if err != nil && tool.Effect == tools.Runs && text != "" {
		text = err.Error() + "\n" + text
	} else if err != nil {
		text = err.Error()
	}
	if strings.TrimSpace(text) == "" {
		text = "(nothing)" // the APIs refuse an empty result
	}
	return Result{state.Shorten(text, tools.MaxOutput, ""), err != nil}
}

const trimmed = "[This result was dropped to make room. Call the tool again if you need it.]"

// trim drops the oldest results once three quarters of the window are in use. It goes down
// to half in one step, since every change to the past throws the provider's cache away.
func (c *Conversation) trim(window int) {
	// No tokenizer is at hand, and code and Korean run to about three bytes a token.
	const bytesPerToken = 3
	size, newest := 0, 0
	for _, turn := range c.Turns {
		size, newest = size+len(turn.Prompt)+len(turn.Text), 0
		for n, call := range turn.Calls {
			size, newest = size+len(call.Arguments)+len(turn.Results[n].Text), newest+len(turn.Results[n].Text)
		}
	}
	last := &c.Turns[len(c.Turns)-1]
	counted := last.Tokens.Input + last.Tokens.CacheRead + last.Tokens.CacheWrite + last.Tokens.Output
	size, room := max(size, int(counted)*bytesPerToken+newest), window*bytesPerToken
	if size <= room*3/4 {
		return
	}
	for _, turn := range c.Turns[:len(c.Turns)-1] {
		for n := range turn.Results {
			if result := &turn.Results[n]; size > room/2 && len(result.Text) > len(trimmed) {
				size, result.Text = size-len(result.Text)+len(trimmed), trimmed
			}
		}
	}
	for n := range last.Results {
		if size > room*3/4 {
			last.Results[n].Text = state.Shorten(last.Results[n].Text, room/4/len(last.Results), "")
		}
	}
}
