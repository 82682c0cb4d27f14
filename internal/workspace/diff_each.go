package workspace

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/detoks/detoks/state"
)

// DiffEach gives visit the Shareable patch of each change in turn, or the reason why its record cannot be read.
// It starts git as often for a thousand changes as for one.
func (h *History) DiffEach(changes []*state.Change, visit func(patch string)) error {
	if len(changes) == 0 {
		return nil
	}
	shown, patches := make([][]step, len(changes)), make([]strings.Builder, len(changes))
	for n, change := range changes {
		r, err := h.recordOf(change)
		if err != nil {
			patches[n].WriteString(err.Error())
			continue
		}
		net := netSteps{}
		net.add(r.Steps)
		shown[n] = stepsToShow(&patches[n], net.steps(), Shareable)
	}
	s, err := h.repo.scratchRepository()
	if err != nil {
		return err
	}
	defer s.remove()
	if err := h.repo.commitSides(s, h.store, Shareable, shown...); err != nil {
		return err
	}
	return s.diffPairs(len(changes), func(n int, patch string) { visit(patches[n].String() + patch) })
}

// diffPairs gives visit the patch from side0 to side1, then that from side2 to side3, and so on.
func (s *scratchRepository) diffPairs(count int, visit func(n int, patch string)) error {
	var names strings.Builder
	for n := range 2 * count {
		fmt.Fprintf(&names, "refs/heads/side%d^{tree}\n", n)
	}
	found, err := s.feed(names.String(), "cat-file", "--batch-check=%(objectname)")
	if err != nil {
		return err
	}
	trees, pairs := strings.Split(found, "\n"), make([]string, count)
	for n := range pairs {
		pairs[n] = trees[2*n] + " " + trees[2*n+1] + "\n"
	}
	reader, writer := io.Pipe()
	defer func() { _ = reader.Close() }()
	go func() {
		writer.CloseWithError(s.stream(strings.NewReader(strings.Join(pairs, "")), writer, diffTreeArgs(Shareable, "--stdin")...))
	}()
	// Git prints each pair before its patch, in which no line looks like one.
	lines := bufio.NewReader(reader)
	if _, err := lines.ReadString('\n'); err != nil {
		return err
	}
	for n := range pairs {
		next := ""
		if n+1 < count {
			next = pairs[n+1]
		}
		patch, err := readUpTo(lines, next)
		if err != nil {
			return err
		}
		visit(n, patch)
	}
	return nil
}

// readUpTo returns the lines before last, or for "" all that are left.
func readUpTo(lines *bufio.Reader, last string) (string, error) {
	var text strings.Builder
	for {
		line, err := lines.ReadString('\n')
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return "", err
		case line == last:
			return text.String(), nil
		case err != nil:
			return "", io.ErrUnexpectedEOF
		}
		text.WriteString(line)
	}
}
