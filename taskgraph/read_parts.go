package taskgraph

import (
	"bytes"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"gopkg.in/yaml.v3"
)

// This file reads a long list of tasks in parts. The YAML library uses one core, and keeps fifty times the size of what it parses.

// partSize is roughly how many bytes a part has.
const partSize = 64 << 10

// listPart is some whole items of the list, with the number of lines before them.
type listPart struct {
	text        []byte
	linesBefore int
	// first is the number of its first item, and count how many it has.
	first, count int
}

// readInParts returns nil unless the file is a long, valid graph whose tasks are a block list, and whose parts can each be read alone.
// Any other is read whole, which also finds its mistakes.
func readInParts(name string, data []byte, size int) *Graph {
	key := tasksKey.FindIndex(data)
	// The library also ends a line at these characters.
	hasOtherLines := slices.ContainsFunc([]string{"\r", "\u0085", "\u2028", "\u2029"}, func(end string) bool { return bytes.Contains(data, []byte(end)) })
	if key == nil || !bytes.HasPrefix(data[key[0]:], []byte("tasks")) || hasOtherLines {
		return nil
	}
	start := bytes.LastIndexByte(data[:key[1]], '\n') + 1
	parts, end := cutList(data, start, key[1]-start, size)
	// A directive, such as %TAG, holds for the whole file.
	hasDirective := bytes.HasPrefix(bytes.TrimPrefix(data, []byte("\ufeff")), []byte("%")) || bytes.Contains(data[:start], []byte("\n%"))
	if len(parts) < 2 || hasDirective {
		return nil
	}
	// The rest of the file is read with the first part alone for its list.
	r := &reader{Decoder{Name: name}}
	root, err := r.parse(slices.Concat(data[:start], parts[0].text, data[end:]))
	// An alias after the list may be of an anchor that a later part has set again.
	if err != nil || bytes.Contains(data[end:], []byte("*")) {
		return nil
	}
	g := r.file(root).Graph
	if g == nil || r.err() != nil || len(g.Tasks) != parts[0].count {
		return nil
	}
	firstPlace := g.places[0].task
	count := parts[len(parts)-1].first + parts[len(parts)-1].count
	g.Tasks, g.places = make([]Task, count), make([]taskPlaces, count)
	var next atomic.Int64
	var hasFailed atomic.Bool
	var readers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		readers.Go(func() {
			for n := int(next.Add(1)) - 1; n < len(parts) && !hasFailed.Load(); n = int(next.Add(1)) - 1 {
				hasFailed.CompareAndSwap(false, !parts[n].read(name, g))
			}
		})
	}
	readers.Wait()
	// What looks like the list may be lines of a quoted text, with the real one elsewhere.
	if hasFailed.Load() || g.places[0].task != firstPlace {
		return nil
	}
	return g
}

// read fills in the part's stretch of a graph. An alias of an anchor in another part fails.
func (p listPart) read(name string, g *Graph) (isWhole bool) {
	r := &reader{Decoder{Name: name, linesBefore: p.linesBefore}}
	list, err := r.parse(p.text)
	if err != nil || list.Kind != yaml.SequenceNode || len(list.Content) != p.count {
		return false
	}
	r.addTasks(&Graph{Tasks: g.Tasks[p.first:p.first], places: g.places[p.first:p.first]}, list)
	return r.err() == nil
}

// cutList divides a list whose dashes are in some column into parts of about size bytes, and returns where it ends.
func cutList(data []byte, start, column, size int) (parts []listPart, end int) {
	list, from := data[start:], 0
	part := listPart{linesBefore: bytes.Count(data[:start], []byte("\n"))}
	cutAt := func(at int) {
		part.text, from = list[from:at], at
		parts = append(parts, part)
		part = listPart{linesBefore: part.linesBefore + bytes.Count(part.text, []byte("\n")), first: part.first + part.count}
	}
	length := eachDash(list, column, func(at int) {
		if at-from >= size {
			cutAt(at)
		}
		part.count++
	})
	cutAt(length)
	end = start + length
	return parts, end
}
