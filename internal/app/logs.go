package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/detoks/detoks/state"
)

const followInterval = 100 * time.Millisecond

// Logs writes the output of a task's latest attempt, or of its nth. With follow it goes on until the task ends.
func (a *App) Logs(ctx context.Context, w io.Writer, runID, task string, nth int, follow bool) error {
	return a.WithRun(runID, func(store *state.Store, id string) error {
		var shown int
		var offset int64
		for {
			began := time.Now()
			run, err := store.Load(id)
			if err != nil {
				return err
			}
			i, err := run.Plan.Find(task)
			if err != nil {
				return err
			}
			record := &run.Tasks[run.Doer(i)]
			if nth > len(record.Attempts) {
				return fmt.Errorf("%s has had %d attempts", task, len(record.Attempts))
			}
			attempts := record.Attempts[max(0, len(record.Attempts)-1):]
			if from := slices.Index(record.Attempts, shown); nth > 0 {
				attempts = record.Attempts[nth-1 : nth]
			} else if from >= 0 {
				attempts = record.Attempts[from:]
			}
			for _, attempt := range attempts {
				if attempt != shown {
					shown, offset = attempt, 0
				}
				offset, err = copyFrom(w, filepath.Join(store.RunDir(id), state.LogName(attempt)), offset)
				if err != nil {
					return err
				}
			}
			unfinished := record.Status == state.Running || record.Status == state.Pending || record.Status == state.Waiting
			if !follow || !unfinished || run.Status != state.Running {
				if offset == 0 {
					a.Notify(fmt.Sprintf("%s is %s and has no output", task, record.Status))
				}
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
