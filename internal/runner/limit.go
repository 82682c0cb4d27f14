package runner

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/lazy"
)

// This file finds out when a usage limit ends.

// limitError is the failure of a session that has hit a limit. text is as much of the message as is shown.
func (s *session) limitError(message, text string) error {
	reason := fmt.Sprintf("%s hit its provider's usage limit (%s); resume when that has reset", s.kind, text)
	until := s.limitEnds
	if until.IsZero() {
		until = limitEndIn(message, time.Now())
	}
	if until.IsZero() {
		return &executor.Error{Verdict: executor.Limited, Reason: reason}
	}
	return &executor.LimitError{Reason: reason, Until: until.Local()}
}

var (
	// Gemini CLI and OpenAI's API give a time from now, in Go's own notation.
	limitLasts = lazy.Regexp(`(?i)(?:reset after|retry after|retry in|try again in) ((?:[\d.]+(?:ms|h|m|s))+)\b`)
	// Codex gives the local time, and the date unless that is today.
	codexLimitEnds = lazy.Regexp(`[Tt]ry again at (?:(\w{3} \d+)[a-z]{2}(, \d{4}) )?(\d+:\d\d [AP]M)`)
	// Anthropic's API says this at a spending limit.
	spendingLimitEnds = lazy.Regexp(`regain access on (\d{4}-\d\d-\d\d at \d\d:\d\d) UTC`)
)

// limitEndIn returns the end that a message states, or the zero time.
func limitEndIn(message string, now time.Time) time.Time {
	if found := limitLasts.FindStringSubmatch(message); found != nil {
		if wait, err := time.ParseDuration(found[1]); err == nil {
			return now.Add(wait)
		}
	}
	if found := codexLimitEnds.FindStringSubmatch(message); found != nil {
		day := found[1] + found[2]
		if day == "" {
			day = now.Format("Jan 2, 2006")
		}
		if end, err := time.ParseInLocation("Jan 2, 2006 3:04 PM", day+" "+found[3], now.Location()); err == nil {
			return end.Add(time.Minute) // it drops the seconds
		}
	}
	if found := spendingLimitEnds.FindStringSubmatch(message); found != nil {
		end, _ := time.Parse("2006-01-02 at 15:04", found[1])
		return end
	}
	return time.Time{}
}

// readClaudeLimit takes in a rate_limit_event. Claude Code also sends one while it is still within its limits.
func readClaudeLimit(s *session, line []byte) {
	var e struct {
		Info struct {
			Status   string
			ResetsAt float64
		} `json:"rate_limit_info"`
	}
	_ = json.Unmarshal(line, &e) // without these fields the end is unknown
	s.limitEnds = time.Time{}
	if e.Info.Status == "rejected" && e.Info.ResetsAt > 0 {
		s.limitEnds = time.Unix(int64(e.Info.ResetsAt), 0)
	}
}

// limitWatch tells a session of the Retry-After in an API's last reply, which the providers' libraries do not all pass on.
type limitWatch struct {
	http.RoundTripper
	session *session
}

func (w limitWatch) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := w.RoundTripper.RoundTrip(request)
	w.session.limitEnds = time.Time{}
	if wait, asked := retryAfter(response); asked {
		w.session.limitEnds = time.Now().Add(wait)
	}
	return response, err
}
