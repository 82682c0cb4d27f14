package taskgraph

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Position is a place in a file. Lines and columns count from 1; 0 is unknown.
type Position struct {
	File         string
	Line, Column int
}

func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Diagnostic is one problem with the input.
type Diagnostic struct {
	Position
	Message string
}

func (d Diagnostic) String() string {
	if where := d.Position.String(); where != "" {
		return where + ": " + d.Message
	}
	return d.Message
}

// Diagnostics is every problem found in one input. As an error it reads one to a line.
type Diagnostics []Diagnostic

func (ds Diagnostics) Error() string {
	lines := make([]string, len(ds))
	for i, d := range ds {
		lines[i] = d.String()
	}
	return strings.Join(lines, "\n")
}

// Err returns the problems in file order, or nil when there are none.
func (ds Diagnostics) Err() error {
	if len(ds) == 0 {
		return nil
	}
	slices.SortStableFunc(ds, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return ds
}

func (ds *Diagnostics) add(at Position, format string, args ...any) {
	*ds = append(*ds, Diagnostic{at, fmt.Sprintf(format, args...)})
}

// taskPlaces remembers where the parts of one task were written.
type taskPlaces struct {
	task, id, kind     Position
	dependsOn, repairs []Position
}

func (g *Graph) placesOf(task int) taskPlaces {
	if task < len(g.places) {
		return g.places[task]
	}
	// An imported task knows its line.
	var at Position
	if source := g.Tasks[task].Source; source != "" {
		colon := max(0, strings.LastIndexByte(source, ':'))
		if line, err := strconv.Atoi(source[colon+1:]); err == nil {
			at = Position{File: source[:colon], Line: line}
		}
	}
	return taskPlaces{task: at, id: at, kind: at}
}

// need returns where the nth entry of Task.needs was written.
func (p taskPlaces) need(n int) Position {
	if n < len(p.dependsOn) {
		return p.dependsOn[n]
	}
	n -= len(p.dependsOn)
	if n < len(p.repairs) {
		return p.repairs[n]
	}
	return p.task
}
