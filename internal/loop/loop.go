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
	Reply(ctx context.Context, r Request) (Reply, error)
}

// Request is all that a model is sent.
type Request struct {
	Tools []tools.Tool
	Turns []Turn
	// MaxOutput bounds the reply, thinking included. Zero leaves that to the server.
	MaxOutput    int
	ForbidsCalls bool
}

// Conversation is what has been said so far.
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

// plain is the message of a turn that is only text.
func (t Turn) plain() object {
	if t.Prompt != "" {
		return object{"role": "user", "content": t.Prompt}
	}
	return object{"role": "assistant", "content": t.Text}
}

// Reply is what a model said.
type Reply struct {
	Text  string
	Calls []Call
	// IsCutOff says that the reply ran out of tokens. Failure says why nothing can follow it, as when it is a refusal.
	IsCutOff bool
	Failure  string
	Tokens   Tokens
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

// Limits are a model's, in tokens.
type Limits struct {
	// Window is how much it can be sent.
	Window int
	// Output bounds a reply, or is zero. Each reply that is cut off doubles it, up to MostOutput.
	Output, MostOutput int
}

// Loop is one attempt.
type Loop struct {
	Model Model
	Limits
	// Task is the whole task with its constraints, as a new conversation would be told it.
	Task string
	// Allow is asked before each request, and ends the loop with its error.
	Allow func() error
	// Heard is told of each reply, and Used of each call once all of that reply's have ended.
	Heard func(Reply)
	Used  func(Call, Result)
	// Summarised is called when the Task and the model's notes have replaced the conversation.
	Summarised func()
}

// Run adds a prompt to the conversation, and returns the model's answer.
func (l *Loop) Run(ctx context.Context, c *Conversation, prompt string) (string, error) {
	c.Turns = append(c.Turns, Turn{Prompt: prompt})
	if err := l.Allow(); err != nil {
		return "", err
	}
	var cut cutOffs
	for {
		if l.needsNotes(c) {
			if err := l.summarise(ctx, c); err != nil {
				return "", err
			}
			cut.answer = ""
		}
		reply, err := l.ask(ctx, Request{Tools: c.Tools, Turns: c.Turns})
		switch {
		case err != nil:
			return reply.Text, err
		case reply.IsCutOff:
			err = cut.goOn(c, reply)
			if err == nil {
				err = l.Allow()
			}
		case len(reply.Calls) > 0:
			cut = cutOffs{}
			err = l.answerCalls(ctx, c, reply)
		case strings.TrimSpace(reply.Text) == "":
			return cut.answer, nil // the APIs would refuse to get it back
		default:
			c.Turns = append(c.Turns, Turn{Reply: reply})
			return cut.answer + reply.Text, nil
		}
		if err != nil {
			return "", err
		}
	}
}

func (l *Loop) ask(ctx context.Context, request Request) (Reply, error) {
	request.MaxOutput = l.Output
	reply, err := l.Model.Reply(ctx, request)
	if err != nil {
		return Reply{}, err
	}
	l.Heard(reply)
	if reply.Failure != "" {
		return reply, errors.New("the model's reply " + reply.Failure)
	}
	if reply.IsCutOff {
		l.Output = min(2*l.Output, l.MostOutput)
	}
	return reply, nil
}

func (l *Loop) answerCalls(ctx context.Context, c *Conversation, reply Reply) error {
	// Asked first, since there is no point in a tool whose result nobody will read.
	if err := l.Allow(); err != nil {
		return err
	}
	results := c.use(ctx, reply.Calls)
	for n, call := range reply.Calls {
		l.Used(call, results[n])
	}
	c.Turns = append(c.Turns, Turn{Reply: reply, Results: results})
	c.fitResults(l.Window)
	return context.Cause(ctx)
}

// cutOffs follows the replies in a row that ran out of tokens.
type cutOffs struct {
	// answer is what they have said so far, and wasted counts those that left nothing to keep.
	answer string
	wasted int
}

const (
	askForTheRest = "Your reply was cut off at the output limit. Write the rest of it, starting with the very next character."
	askForLess    = "Your last reply was cut off at the output limit and is lost: no call in it was made. " +
		"Take a smaller step, with less thinking, and write a long file in parts."
)

// goOn keeps only the text of an answer. Half a call must not run, and half a thought cannot be sent back.
func (cut *cutOffs) goOn(c *Conversation, reply Reply) error {
	const mostWasted = 4
	if len(reply.Calls) == 0 && strings.TrimSpace(reply.Text) != "" {
		cut.answer, cut.wasted = cut.answer+reply.Text, 0
		c.Turns = append(c.Turns, Turn{Reply: Reply{Text: reply.Text}}, Turn{Prompt: askForTheRest})
		return nil
	}
	cut.wasted++
	if cut.wasted == mostWasted {
		return fmt.Errorf(`the model's reply was cut off %d times in a row; raise the runner's "max_output_tokens"`, mostWasted)
	}
	c.Turns = append(c.Turns, Turn{Prompt: askForLess})
	return nil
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
