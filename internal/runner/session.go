package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/proc"
	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/state"
)

// session is what one run of an agent program has said so far. Only the
// goroutine that reads its output touches it until the program has ended.
type session struct {
	attempt      *executor.Attempt
	conversation *conversation
	kind, login  string
	abort        context.CancelCauseFunc
	// release lets the program be stopped if it lingers.
	release func()
	// resting runs while the program has said that it is done, and may yet go on.
	resting *time.Timer

	// ended is set by the final event, and failure if that was no success.
	ended   bool
	failure error
	answer  string
	// asked stands in for the answer of an agent that was stopped at a question.
	asked *executor.Result
	actions

	steps int
	spent state.Usage
	// limitEnds is the end of a usage limit, if an event or a header has stated it.
	limitEnds time.Time
	// What a dialect remembers between events.
	seen, lastError      string
	stalls, inBackground int
	calls                map[string]toolCall
}

// isSilent reports whether the model has yet to reply.
func (s *session) isSilent() bool { return s.steps == 0 && s.answer == "" && s.spent.Tokens() == 0 }

// sinceParent returns what this attempt has used, from a total that counts the whole conversation.
func (s *session) sinceParent(total state.Usage) state.Usage {
	c := s.conversation
	c.Total = total
	// An agent that does not restore its totals starts from nothing.
	if c.parent == nil || total.Tokens() < c.parent.Total.Tokens() || total.Cost < c.parent.Total.Cost {
		return total
	}
	was := c.parent.Total
	return state.Usage{Input: total.Input - was.Input, Cached: total.Cached - was.Cached, Output: total.Output - was.Output, Cost: total.Cost - was.Cost}
}

func (s *session) say(format string, args ...any) {
	_, _ = fmt.Fprintf(s.attempt.Log, format+"\n", args...)
}

// activity logs a tool call on one short line.
func (s *session) activity(tool string, details ...string) {
	const longest = 200
	detail := strings.Join(strings.Fields(strings.Join(details, " ")), " ")
	detail = strings.ReplaceAll(detail, s.attempt.Root+"/", "")
	s.say("> %s %s", tool, strings.ToValidUTF8(detail[:min(len(detail), longest)], ""))
}

func (s *session) deny(tool string) {
	if !slices.Contains(s.denied, tool) {
		s.denied = append(s.denied, tool)
		s.say("> denied: %s", tool)
	}
}

// refuse notes a command that the agent may not run by itself. If the task then fails, the user is asked about it.
func (s *session) refuse(tool, command string) {
	s.deny(tool)
	s.refused = command
}

// ask ends the agent's turn, so that the task waits for leave to run a command, or without one for an answer.
func (s *session) ask(question, command string) {
	if !s.ended {
		s.asked = &executor.Result{Outcome: executor.NeedsInput, Summary: question, Command: command}
		s.stop(nil)
	}
}

// step counts one more reply from a program's model, and stops the program if that is past a budget.
func (s *session) step() {
	if err := s.nextStep(); err != nil {
		s.stop(err)
	}
}

// nextStep says which budget has no room for one more reply. An agent is never
// stopped for what its last reply used, since that reply may be the result.
func (s *session) nextStep() error {
	s.steps++
	switch limits := s.attempt.Limits; {
	case limits.Steps > 0 && s.steps > limits.Steps:
		return overSteps(limits.Steps)
	case limits.Tokens > 0 && s.spent.Tokens() >= limits.Tokens:
		return &executor.Error{Verdict: executor.OverBudget, Reason: "--max-tokens is reached"}
	case limits.Cost > 0 && s.spent.Cost >= limits.Cost:
		return overCost
	}
	return nil
}

var overCost = &executor.Error{Verdict: executor.OverBudget, Reason: "--max-cost is reached"}

func overSteps(limit int) error {
	return &executor.Error{Verdict: executor.OverBudget, Reason: fmt.Sprintf("--max-steps %d is reached", limit)}
}

func (s *session) spend(usage state.Usage) {
	// One attempt is one call, however many of its steps have a price.
	usage.Priced = min(usage.Priced, 1-s.spent.Priced)
	if usage != (state.Usage{}) {
		s.spent.Add(usage)
		s.attempt.Spend(usage)
	}
}

func (s *session) finish(failure error) {
	if !s.ended {
		s.ended, s.failure = true, failure
		s.release()
	}
}

// mayFinish takes an event for the final one, unless goOn follows.
func (s *session) mayFinish() {
	const longestPause = 5 * time.Minute
	s.goOn()
	s.resting = time.AfterFunc(longestPause, s.release)
}

func (s *session) goOn() {
	if s.resting != nil {
		s.resting.Stop()
		s.resting = nil
	}
}

// stop ends the program now.
func (s *session) stop(failure error) {
	s.finish(failure)
	s.abort(failure)
}

var (
	authText  = lazy.Regexp(`(?i)\b401\b|unauthori[sz]ed|unauthenticated|authentication_(failed|error)|not logged in|api key not valid|invalid.{0,10}api.key|set an auth method`)
	limitText = lazy.Regexp(`(?i)\b429\b|usage limit|rate.?limit|quota|hit your.{0,20}limit|credit balance`)
)

// explain turns an error from the provider into a verdict. Some programs give only text.
func (s *session) explain(status int, message string) error {
	const longest = 300
	message = strings.Join(strings.Fields(message), " ")
	text := strings.ToValidUTF8(message[:min(len(message), longest)], "")
	switch {
	case status == 401 || status == 0 && authText.MatchString(message):
		return &executor.Error{Verdict: executor.LockedOut, Reason: fmt.Sprintf("%s could not authenticate (%s); %s", s.kind, text, s.login)}
	case status == 429 || status == 402 || status != 403 && status < 500 && limitText.MatchString(message):
		return s.limitError(message, text)
	}
	return fmt.Errorf("%s failed: %s", s.kind, text)
}

// result weighs the program's last word against how its process ended.
func (s *session) result(exit error, complaints string) (executor.Result, error) {
	if s.asked != nil {
		return s.addTo(*s.asked), nil
	}
	result := s.addTo(resultOf(s.attempt, s.answer))
	_, exited := errors.AsType[*proc.ExitError](exit)
	if s.resting != nil && (!s.resting.Stop() || exit == nil) {
		s.finish(nil)
	}
	switch {
	case s.ended && s.failure != nil:
		return result, s.failure
	case s.ended && !exited:
		// The result stands even if the program then hung until it was stopped.
		return result, nil
	case exit != nil && !exited:
		return result, exit
	}
	last := strings.Join(lastLines(complaints, 2), " ")
	if exit == nil {
		return result, fmt.Errorf("%s ended without a result%s", s.kind, strings.TrimSuffix(": "+last, ": "))
	}
	return result, s.explain(0, strings.TrimSuffix(exit.Error()+": "+last, ": "))
}

// longestEvent bounds memory. A longer line is a tool's output, not a result.
const longestEvent = 8 << 20

// lines passes on each line of JSON, and logs any other.
type lines struct {
	read    func(line []byte)
	log     io.Writer
	pending []byte
	skipped int
}

func (l *lines) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if l.skipped > 0 || len(l.pending)+len(part) > longestEvent {
			l.skipped, l.pending = l.skipped+len(l.pending)+len(part), nil
		} else {
			l.pending = append(l.pending, part...)
		}
		if part[len(part)-1] == '\n' {
			l.flush()
		}
	}
	return len(p), nil
}

func (l *lines) flush() {
	switch {
	case l.skipped > 0:
		_, _ = fmt.Fprintf(l.log, "[an event of %d bytes was skipped]\n", l.skipped)
	case bytes.HasPrefix(l.pending, []byte("{")):
		l.read(l.pending)
	default:
		_, _ = l.log.Write(l.pending)
	}
	l.pending, l.skipped = l.pending[:0], 0
}

// toolCall is a call whose result comes in a later event.
type toolCall struct{ tool, command string }

func (s *session) call(id, tool string, input toolInput) {
	if s.calls == nil {
		s.calls = map[string]toolCall{}
	}
	s.calls[id] = toolCall{tool, input.Command}
	s.activity(tool, input.String())
}

func (s *session) endCall(id string) toolCall {
	defer delete(s.calls, id)
	return s.calls[id]
}

// toolInput holds the arguments that say what a tool call is about, under each program's names.
type toolInput struct {
	Command, Pattern, Path string
	FilePath               string `json:"file_path"`
	CamelPath              string `json:"filePath"`
}

func (in toolInput) String() string {
	return strings.Join([]string{in.Command, in.Pattern, in.Path, in.FilePath, in.CamelPath}, " ")
}
