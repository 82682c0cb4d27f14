package copies

import (
	"errors"
	"os"
)

// watch is the project itself, compared with a snapshot of it.
type watch struct {
	base    *snapshot
	project *Project
	omit    func(file string) bool
}

func (*watch) open() error { return nil }

func (w *watch) root() string { return w.project.Dir }

func (w *watch) files() string { return w.project.Dir }

func (w *watch) written() string { return w.project.Dir }

func (*watch) start([]string, *os.ProcAttr) (*os.Process, error) { return nil, errors.ErrUnsupported }

func (w *watch) touched() (stamps, error) {
	now, err := w.project.survey(w.omit)
	if err != nil {
		return nil, err
	}
	return w.base.listing.differing(now.stamps, func(e *entry, now Stamp) bool { return e.Source.matches(now) }), nil
}

func (*watch) close() error { return nil }
