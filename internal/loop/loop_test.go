package loop

import (
	"context"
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

type modelFunc func(*Conversation) Reply

func (f modelFunc) Reply(_ context.Context, c *Conversation) (Reply, error) { return f(c), nil }

func TestTheContextNeverFills(t *testing.T) {
	const window = 40_000
	c := &Conversation{Tools: []tools.Tool{{Name: "flood", Call: func(context.Context, string) (string, error) {
		return strings.Repeat("x", 1<<20), nil
	}}}}
	l := Loop{Window: window, Allow: func() error { return nil }, Heard: func(Reply) {}, Used: func(Call, Result) {}, Model: modelFunc(func(c *Conversation) Reply {
		size := 0
		for _, turn := range c.Turns {
			for _, result := range turn.Results {
				size += len(result.Text)
			}
		}
		assert.Less(t, size, 3*window)
		if len(c.Turns) == 1+20 {
			return Reply{Text: "done"}
		}
		return Reply{Calls: []Call{{Name: "flood"}}}
	})}
	answer, err := l.Run(t.Context(), c, "Go.")
	require.NoError(t, err)
	assert.Equal(t, "done", answer)
	assert.Equal(t, trimmed, c.Turns[1].Results[0].Text)
	assert.InDelta(t, tools.MaxOutput, len(c.Turns[20].Results[0].Text), 100)
}
