package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/internal/view"
	"github.com/detoks/detoks/state"
)

// Each run has a process of its own, since clients cancel calls and kill servers without asking the user.

// DetachedFlag is the flag of detoks mcp that makes it call RunDetached.
const DetachedFlag = "detached-run"

// report is one line from a run's process to the server. One of its fields is set.
type report struct{ RunID, Notice, Failure string }

// RunDetached does the run that input describes, whether or not anybody still reads its reports and its log.
func RunDetached(ctx context.Context, a *app.App, input io.Reader, reports, log io.Writer, hurry <-chan struct{}) error {
	var in runInput
	if err := json.NewDecoder(input).Decode(&in); err != nil {
		return err
	}
	watcher := &reporter{Progress: view.NewProgress(log, nil, a.Secrets), reports: json.NewEncoder(reports)}
	a.Notify = func(notice string) { watcher.send(report{Notice: a.Secrets.Hide(notice)}) }
	compiled, err := compileInput(ctx, a, in.input)
	if err == nil {
		_, err = a.Run(ctx, compiled, nil, app.Session{Watcher: watcher, Hurry: hurry, Adjust: func(s *state.Settings) {
			s.Runner, s.Jobs = in.Runner, cmp.Or(int(in.Jobs), s.Jobs)
		}})
	}
	if err != nil {
		watcher.send(report{Failure: a.Secrets.Hide(err.Error())})
	}
	return err
}

type reporter struct {
	*view.Progress
	mu      sync.Mutex
	reports *json.Encoder
}

func (r *reporter) send(news report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.reports.Encode(news) // the server may be gone
}

func (r *reporter) Begin(run *state.Run, plan *executor.AssignedPlan, again []*state.Event) {
	r.send(report{RunID: run.ID})
	r.Progress.Begin(run, plan, again)
}

// detached is the server's side of a run's process.
type detached struct {
	// begun is closed once id is set, and ended once the process has gone.
	begun, ended chan struct{}
	id           string

	mu      sync.Mutex
	notices []string
	failure error
}

func detach(in runInput, log io.Writer) (*detached, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// The shell exits at once, so the run is no descendant of the server. OpenCode ends all of those when it exits.
	cmd := exec.Command("/bin/sh", "-c", `exec 3<&0; "$@" <&3 3<&- &`, "sh", self, "mcp", "--"+DetachedFlag)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	reports, reportsEnd := io.Pipe()
	// Wrapped so that the run gets a pipe, and not the client's own file, which the client may read to its end before it exits.
	cmd.Stdout, cmd.Stderr = reportsEnd, struct{ io.Writer }{log}
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	d := &detached{begun: make(chan struct{}), ended: make(chan struct{})}
	go d.listen(reports)
	err = json.NewEncoder(input).Encode(in)
	go func() { _ = reportsEnd.CloseWithError(cmd.Wait()) }()
	return d, err
}

func (d *detached) listen(reports io.Reader) {
	defer close(d.ended)
	for lines := json.NewDecoder(reports); ; {
		var news report
		if lines.Decode(&news) != nil {
			return
		}
		d.mu.Lock()
		switch {
		case news.RunID != "":
			d.id = news.RunID
			close(d.begun)
		case news.Failure != "":
			d.failure = errors.New(news.Failure)
		default:
			d.notices = append(d.notices, news.Notice)
		}
		d.mu.Unlock()
	}
}

// awaitID returns the id of the run once that has begun, or why it never will.
func (d *detached) awaitID(ctx context.Context) (string, error) {
	select {
	case <-d.begun:
	case <-d.ended:
	case <-ctx.Done():
		return "", ctx.Err()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.id == "" {
		return "", cmp.Or(d.failure, errors.New("the run's process ended before the run began; the server's log may say why"))
	}
	return d.id, nil
}

// await waits until the process or ctx ends. It then hands over, once, the notices and the failure that it has heard of.
func (d *detached) await(ctx context.Context, notify func(string)) error {
	select {
	case <-d.ended:
	case <-ctx.Done():
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err() // no client would read them
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, notice := range d.notices {
		notify(notice)
	}
	failure := d.failure
	d.notices, d.failure = nil, nil
	return failure
}
