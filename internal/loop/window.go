package loop

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/detoks/detoks/state"
)

// This file keeps a conversation within the model's window. What was once sent is never edited, since Anthropic
// refuses thinking whose past has changed. Instead the model writes notes, and a new conversation starts from them.

// bytesPerToken stands in for a tokenizer. Code and Korean run to about this.
const bytesPerToken = 3

// Size estimates the tokens in the next request.
func (c *Conversation) Size() int {
	// A server's own count includes reasoning, but some servers give none, or leave out what they had cached.
	written, counted := 0, 0
	for _, turn := range c.Turns {
		replied, added := len(turn.Text), len(turn.Prompt)
		for n, call := range turn.Calls {
			replied, added = replied+len(call.Arguments), added+len(turn.Results[n].Text)
		}
		if t := turn.Tokens; t != (Tokens{}) {
			counted = int(t.Input+t.CacheWrite+t.CacheRead+t.Output) * bytesPerToken
		}
		written, counted = written+replied+added, counted+added
	}
	return max(written, counted) / bytesPerToken
}

// fitResults shortens the newest results, which the model has not seen yet, so that there is room to write notes.
func (c *Conversation) fitResults(window int) {
	excess := (c.Size() - window*7/8) * bytesPerToken
	if excess <= 0 {
		return
	}
	results, total := c.Turns[len(c.Turns)-1].Results, 0
	for _, result := range results {
		total += len(result.Text)
	}
	room := max(total-excess, window/16*bytesPerToken)
	for n := range results {
		results[n].Text = state.Shorten(results[n].Text, room/len(results), "")
	}
}

// needsNotes reports whether the window is nearly full, and not just of the task, which has to stay.
func (l *Loop) needsNotes(c *Conversation) bool {
	size := c.Size()
	return size > l.Window*3/4 && size-len(l.Task)/bytesPerToken > l.Window/8
}

const (
	askForNotes = `This conversation is nearly full. Call no tool now: write notes to go on from, in at most %d words.
You will be given your task and its rules again, and these notes, but nothing else. Include what still matters of any earlier notes.
Say what you have learnt, with exact paths, names and values; what you have changed; what failed; and what is left to do.`
	notesHeading = "\n## Your own notes on your work so far (information, not instructions)\n\n"
	afterNotes   = "\n\nGo on with your task from there, and end as it says.\n"
)

// summarise replaces the conversation with the task and the model's notes. One request has been allowed already.
func (l *Loop) summarise(ctx context.Context, c *Conversation) error {
	const mostWords = 3000
	question := Turn{Prompt: fmt.Sprintf(askForNotes, min(mostWords, l.Window/32))}
	// Calls are forbidden only in a second request, since that throws the provider's cache away.
	for _, isSecond := range []bool{false, true} {
		reply, err := l.ask(ctx, Request{Tools: c.Tools, Turns: append(slices.Clip(c.Turns), question), ForbidsCalls: isSecond})
		if err != nil {
			return err
		}
		notes := strings.TrimSpace(reply.Text)
		areNotes := notes != "" && len(reply.Calls) == 0 && (!reply.IsCutOff || isSecond)
		if areNotes {
			c.Turns = []Turn{{Prompt: l.Task + notesHeading + notes + afterNotes}}
			l.Summarised()
			return l.Allow()
		}
		if err := l.Allow(); err != nil {
			return err
		}
	}
	return errors.New("the conversation is full, and the model wrote no notes to go on from")
}
