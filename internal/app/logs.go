package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/state"
)

const followInterval = 100 * time.Millisecond

// Logs writes the output of a task's latest attempt, or of its nth. With follow it goes on until the task ends.
// A fan-out's output is that of its items, each under its name.
func (a *App) Logs(ctx context.Context, w io.Writer, runID, task string, nth int, follow bool) error {
	return a.WithRun(runID, func(store *state.Store, id string) error {
		logs := logWriter{out: w, dir: store.RunDir(id), task: task, nth: nth, written: map[string]logPlace{}}
		for {
			began := time.Now()
			run, err := store.Load(id)
			if err != nil {
				return err
			}
			isUnfinished, err := logs.writeNew(run)
			if err != nil {
				return err
			}
			if !follow || !isUnfinished || run.Status != state.Running {
				logs.explainSilence(a, run)
				return nil
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			// A large run takes a while to load, and must not be slowed by being watched.
			case <-time.After(max(followInterval, 4*time.Since(began))):
			}
		}
	})
}

// LogsOf is Logs for a run that has been loaded already.
func (a *App) LogsOf(w io.Writer, o *result.Outcome, task string) error {
	logs := logWriter{out: w, dir: o.Dir, task: task, written: map[string]logPlace{}}
	_, err := logs.writeNew(o.Run)
	if err == nil {
		logs.explainSilence(a, o.Run)
	}
	return err
}

// logWriter writes what is new in the logs of one task, each time that it is given the run.
type logWriter struct {
	out       io.Writer
	dir, task string
	nth       int
	// written says, by id, how far each node's log has been written.
	written map[string]logPlace
	// heading is the one for what is written next, and lastHeading the one that the output is under.
	heading, lastHeading string
	hasWritten, isInLine bool
}

type logPlace struct {
	attempt int
	offset  int64
}

func (l *logWriter) writeNew(run *state.Run) (isUnfinished bool, err error) {
	i, err := run.Plan.Find(l.task)
	if err != nil {
		return false, err
	}
	nodes, f := []int{run.Doer(i)}, run.Plan.FanOutAt(i)
	switch attempts := len(run.Tasks[nodes[0]].Attempts); {
	case f != nil && l.nth > 0:
		return false, fmt.Errorf("each item of %[1]s has its own attempts; name one, as in %[1]s.1", l.task)
	case l.nth > attempts:
		return false, fmt.Errorf("%s has had %d attempts", l.task, attempts)
	case f != nil && len(f.Items) == 0:
		nodes = append(nodes, f.Finder)
	case f != nil:
		nodes = slices.DeleteFunc(run.Plan.Parts(i), func(n int) bool { return n == f.Finder })
	}
	for _, n := range nodes {
		node, record := &run.Plan.Nodes[n], &run.Tasks[n]
		if f != nil && node.IsItem() {
			l.heading = fmt.Sprintf("── %s: %.200q\n", node.ID, strings.Join(node.Items, ", "))
		}
		// The finder's log is only the list of items, unless it has failed.
		if f != nil && n == f.Finder && record.Status != state.Failed {
			continue
		}
		if err := l.writeAttempts(node.ID, record.Attempts); err != nil {
			return false, err
		}
		isUnfinished = isUnfinished || record.Status == state.Running || record.Status == state.Pending || record.Status == state.Waiting
	}
	return isUnfinished, nil
}

func (l *logWriter) writeAttempts(id string, all []int) (err error) {
	place, attempts := l.written[id], all[max(0, len(all)-1):]
	if from := slices.Index(all, place.attempt); l.nth > 0 {
		attempts = all[l.nth-1 : l.nth]
	} else if from >= 0 {
		attempts = all[from:]
	}
	for _, attempt := range attempts {
		if attempt != place.attempt {
			place = logPlace{attempt: attempt}
		}
		place.offset, err = copyFrom(l, filepath.Join(l.dir, state.LogName(attempt)), place.offset)
		if err != nil {
			return err
		}
	}
	l.written[id] = place
	return nil
}

// Write puts a heading only above output, so that items with none take no room.
func (l *logWriter) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	if heading := l.heading; heading != l.lastHeading {
		if l.isInLine {
			heading = "\n" + heading
		}
		if _, err := io.WriteString(l.out, heading); err != nil {
			return 0, err
		}
	}
	l.lastHeading, l.hasWritten, l.isInLine = l.heading, true, p[len(p)-1] != '\n'
	return l.out.Write(p)
}

func (l *logWriter) explainSilence(a *App, run *state.Run) {
	switch i, _ := run.Plan.Index(l.task); {
	case l.hasWritten:
	case run.Plan.FanOutAt(i) != nil:
		a.Notify("no item of " + l.task + " has any output")
	default:
		a.Notify(fmt.Sprintf("%s is %s and has no output", l.task, run.Tasks[run.Doer(i)].Status))
	}
}

func copyFrom(w io.Writer, path string, offset int64) (int64, error) {
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return offset, nil
	} else if err != nil {
		return offset, err
	}
	defer func() { _ = file.Close() }()
	n, err := io.Copy(w, io.NewSectionReader(file, offset, 1<<62))
	return offset + n, err
}
