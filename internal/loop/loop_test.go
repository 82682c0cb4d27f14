package loop

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/internal/tools"
)

// On synctest's clock a sleep ends only once everything else is waiting, so these times are exact.
func TestReadersOverlapAndWritersDoNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var starts sync.Map
		tool := func(name string, effect tools.Effect) tools.Tool {
			return tools.Tool{Name: name, Effect: effect, Call: func(_ context.Context, length string) (string, error) {
				starts.Store(name+length, time.Since(began).Seconds())
				time.Sleep(time.Duration(len(length)) * time.Second)
				return name + length, nil
			}}
		}
		c := Conversation{Tools: []tools.Tool{tool("read", tools.Reads), tool("write", tools.Writes), tool("run", tools.Runs)}}
		var calls []Call
		for _, call := range []string{"read ...", "read .", "write .", "run .", "write ..", "read ..", "read ...."} {
			name, length, _ := strings.Cut(call, " ")
			calls = append(calls, Call{Name: name, Arguments: length})
		}
		var seconds []any
		for n, result := range c.use(t.Context(), calls) {
			require.Equal(t, calls[n].Name+calls[n].Arguments, result.Text, "results are in call order")
			start, _ := starts.Load(result.Text)
			seconds = append(seconds, start)
		}
		assert.Equal(t, []any{0.0, 0.0, 3.0, 4.0, 5.0, 7.0, 7.0}, seconds)
	})
}

type modelFunc func(Request) Reply

func (f modelFunc) Reply(_ context.Context, r Request) (Reply, error) { return f(r), nil }

func loopOf(window int, model modelFunc) *Loop {
	return &Loop{
		Model: model, Limits: Limits{Window: window}, Task: "Go.",
		Allow: func() error { return nil }, Heard: func(Reply) {}, Used: func(Call, Result) {}, Summarised: func() {},
	}
}

func flooding() *Conversation {
	return &Conversation{Tools: []tools.Tool{{Name: "flood", Call: func(context.Context, string) (string, error) {
		return strings.Repeat("x", 1<<20), nil
	}}}}
}

func asksForNotes(r Request) bool {
	return strings.Contains(r.Turns[len(r.Turns)-1].Prompt, "write notes")
}

func TestTheContextNeverFills(t *testing.T) {
	for _, window := range []int{4000, 40_000} {
		steps := 0
		answer, err := loopOf(window, func(r Request) Reply {
			assert.Less(t, (&Conversation{Turns: r.Turns}).Size(), window)
			if asksForNotes(r) {
				return Reply{Text: "notes"}
			}
			steps++
			if steps > 20 {
				return Reply{Text: "done"}
			}
			return Reply{Calls: slices.Repeat([]Call{{Name: "flood"}}, 1+steps%5)}
		}).Run(t.Context(), flooding(), "Go.")
		require.NoError(t, err)
		assert.Equal(t, "done", answer)
	}
}

func TestAModelThatCallsInsteadOfWritingNotes(t *testing.T) {
	for _, obeys := range []bool{true, false} {
		answer, err := loopOf(4000, func(r Request) Reply {
			switch {
			case r.ForbidsCalls && obeys:
				return Reply{Text: "my-notes"}
			case strings.Contains(r.Turns[0].Prompt, "my-notes"):
				return Reply{Text: "done"}
			}
			return Reply{Text: "Let me look.", Calls: []Call{{Name: "flood"}}}
		}).Run(t.Context(), flooding(), "Go.")
		if obeys {
			assert.Equal(t, "done", answer)
		} else {
			assert.ErrorContains(t, err, "wrote no notes")
		}
	}
}

func TestATaskThatFillsTheWindowIsNotSummarised(t *testing.T) {
	l := loopOf(4000, func(r Request) Reply {
		assert.False(t, asksForNotes(r))
		return Reply{Text: "done"}
	})
	l.Task = strings.Repeat("x", 11_000)
	_, err := l.Run(t.Context(), flooding(), l.Task)
	require.NoError(t, err)
}

func TestTheServersCountShowsUnseenReasoning(t *testing.T) {
	c := Conversation{Turns: []Turn{{Prompt: "Go."}, {Reply: Reply{Tokens: Tokens{Input: 10, CacheRead: 900, Output: 90}}}, {Prompt: "Again."}}}
	assert.Equal(t, 1002, c.Size())
}
