package runner

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/proc"
	"github.com/detoks/detoks/internal/textfile"
)

func acpKind() Kind {
	return Kind{
		// The protocol lets an agent act without asking.
		Name: "acp", NeedsConfig: true, Unconfined: true, ReportsTokens: true, Cost: CostIfItKnowsThePrice,
		lacks: func(c Config) string {
			if len(c.Command) == 0 {
				return `a "command", as in [gemini, --acp]`
			}
			return ""
		},
		build: func(agent Agent) (executor.Runner, error) { return &ACP{agent}, findProgram(agent.Command[0]) },
	}
}

// ACP runs an agent that speaks the Agent Client Protocol, in one process for each attempt.
type ACP struct{ Agent }

// Run implements executor.Runner.
func (p *ACP) Run(ctx context.Context, a *executor.Attempt) (executor.Result, error) {
	// A session stays with the agent and cannot be copied, so only its own task goes on with it, and only where it began.
	own := *a
	own.Context.Offers = slices.DeleteFunc(slices.Clone(a.Context.Offers), func(offer executor.Offer) bool {
		saved, err := readIndex(filepath.Join(a.Conversations, offer.Name))
		return !offer.IsOwn || err != nil || saved.Dir != a.Dir
	})
	return p.talk(&own, func(c *conversation) (executor.Result, bool, error) {
		result, isSilent, err := p.turn(ctx, &own, c)
		c.isUnsaved = c.ID == ""
		return result, isSilent, err
	})
}

// turn starts the agent, gives it one prompt and stops it.
func (p *ACP) turn(ctx context.Context, a *executor.Attempt, c *conversation) (result executor.Result, isSilent bool, err error) {
	if ctx.Err() != nil {
		return result, true, context.Cause(ctx)
	}
	stdin, toAgent, err := os.Pipe()
	if err != nil {
		return result, true, err
	}
	ctx, abort := context.WithCancelCause(ctx)
	// The process outlives ctx by a moment, in which it is told to cancel and can report its usage.
	alive, kill := context.WithCancel(context.WithoutCancel(ctx))
	finished := make(chan struct{})
	s := &session{
		attempt: a, conversation: c, kind: p.Name, login: "sign in with the agent itself, or check its key",
		abort: abort, release: sync.OnceFunc(func() { close(finished) }),
	}
	client := newACPClient(&p.Agent, s, toAgent)

	var talking sync.WaitGroup
	talking.Go(func() {
		client.converse(ctx, alive)
		_ = toAgent.Close()
	})
	talking.Go(func() {
		<-ctx.Done()
		if alive.Err() != nil {
			return
		}
		// An agent that has stopped reading must not hold this up.
		_ = toAgent.SetWriteDeadline(time.Now().Add(time.Second))
		client.cancel(alive, context.Cause(ctx))
		select {
		case <-a.Hurry:
			kill()
		case <-alive.Done():
		}
	})

	events := &lines{read: client.receive, log: a.Log}
	var complaints ends
	command := p.command(a, slices.Concat([]string(p.Command), p.Args))
	command.Stdin, command.Finished = stdin, finished
	command.Stdout, command.Stderr = events, &complaints
	exit := proc.Run(alive, command)
	events.flush()
	kill()
	abort(nil)
	_, _, _ = stdin.Close(), toAgent.Close(), client.inbox.Close()
	talking.Wait()

	client.mu.Lock()
	defer client.mu.Unlock()
	result, err = s.result(exit, complaints.String())
	s.ended = true
	if isPlainFailure(err) && complaints.String() != "" {
		// Standard error is an agent's own debugging log, which would bury a task's.
		s.say("%s", textfile.Clip(strings.Join(lastLines(complaints.String(), 20), "\n"), 4<<10))
	}
	if err != nil && command.KeepChildren {
		// An agent exits cleanly even from a turn that failed or was cancelled.
		proc.Stop([]string{a.Mark}, a.Hurry)
	}
	return result, s.isSilent(), err
}
