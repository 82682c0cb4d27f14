package cli

import (
	"context"
	"io"

	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/internal/view"
	"github.com/detoks/detoks/internal/workspace"
)

// controls implements view.Controls. A key does what its command would from another terminal, and so has an App of its own.
type controls struct{}

// latest keeps as much of the end of a log or a diff as anyone would scroll through.
type latest struct{ text []byte }

func (l *latest) Write(p []byte) (int, error) {
	const kept = 1 << 20
	l.text = append(l.text, p...)
	if len(l.text) > 2*kept {
		l.text = append([]byte("[…]"), l.text[len(l.text)-kept:]...)
	}
	return len(p), nil
}

func outputOf(do func(a *app.App, w io.Writer) error) (string, error) {
	var output latest
	a, err := app.New(func(notice string) { _, _ = io.WriteString(&output, "note: "+view.Visible(notice)+"\n") })
	if err == nil {
		err = do(a, &output)
	}
	return string(output.text), err
}

func (controls) Log(runID, task string) (string, error) {
	return outputOf(func(a *app.App, w io.Writer) error { return a.Logs(context.Background(), w, runID, task, 0, false) })
}

func (controls) Diff(runID, task string) (string, error) {
	return outputOf(func(a *app.App, w io.Writer) error { return a.Diff(w, runID, task, workspace.Applicable) })
}

func (controls) Tell(runID, task, text string) (string, error) {
	return steered(runID, app.Wish{Task: task, Tell: text})
}

func (controls) Stop(runID, task string) (string, error) {
	return steered(runID, app.Wish{Task: task, Stop: true})
}

func (controls) Undo(runID, task string) (string, error) {
	return outputOf(func(a *app.App, w io.Writer) error {
		saved, err := a.UndoTask(runID, task)
		if err == nil {
			_, err = io.WriteString(w, view.Undone(saved))
		}
		return err
	})
}

func (controls) Add(runID, task, request string) (string, error) {
	wish := app.Wish{Add: request}
	if task != "" {
		wish.After = []string{task}
	}
	return steered(runID, wish)
}

func steered(runID string, wish app.Wish) (string, error) {
	return outputOf(func(a *app.App, w io.Writer) error { return steer(context.Background(), a, w, runID, wish) })
}
