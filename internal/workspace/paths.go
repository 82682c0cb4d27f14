package workspace

import (
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/detoks/detoks/lazy"
)

// parents gives the folders on the way to a path, the nearest first, without the top.
func parents(file string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := strings.LastIndexByte(file, '/'); end > 0 && yield(file[:end]); {
			end = strings.LastIndexByte(file[:end], '/')
		}
	}
}

// pathSet holds paths as true, and the folders on the way to them as false.
type pathSet map[string]bool

func pathSetOf(paths ...[]string) pathSet {
	set := pathSet{}
	for _, file := range slices.Concat(paths...) {
		set[file] = true
		for dir := range parents(file) {
			if _, known := set[dir]; known {
				break
			}
			set[dir] = false
		}
	}
	return set
}

// covers reports whether a path is in the set, or below one that is.
func (s pathSet) covers(file string) bool {
	for dir := range parents(file) {
		if s[dir] {
			return true
		}
	}
	return s[file]
}

// overlaps is covers, and is also true of a folder on the way to a path in the set.
func (s pathSet) overlaps(file string) bool {
	_, found := s[file]
	return found || s.covers(file)
}

func without(paths, others []string) []string {
	set := pathSetOf(others)
	return slices.DeleteFunc(slices.Clone(paths), func(file string) bool { return set[file] })
}

// Brief lists the first few of some names.
func Brief(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// mentions holds the words of a task's text that look like a file or a folder.
type mentions map[string]bool

var fileName = lazy.Regexp(`[\w@+~./-]*[./][\w@+~./-]*\w|[\w@+~.-]+/`)

func mentionsIn(text, top string) mentions {
	found := mentions{}
	for _, name := range fileName.FindAllString(text, 1000) {
		found[strings.TrimPrefix(path.Clean(name), top+"/")] = true
	}
	return found
}

// exactly returns the paths that the text names from the top, or from the folder within it.
func (m mentions) exactly(within string) pathSet {
	paths := pathSet{}
	for name := range m {
		paths[name], paths[path.Join(within, name)] = true, true
	}
	return paths
}

// has reports whether the text names a path, from the top or from any folder on the way.
func (m mentions) has(file string) bool {
	for rest, more := file, true; more; _, rest, more = strings.Cut(rest, "/") {
		if m[rest] {
			return true
		}
	}
	return false
}

// hasFrom reports whether the text names a path, or a folder on the way to it from dir down.
func (m mentions) hasFrom(dir, file string) bool {
	for parent := range parents(file) {
		if len(parent) >= len(dir) && m.has(parent) {
			return true
		}
	}
	return m.has(file)
}

var patternEscapes = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")

// ExactPattern returns the .gitignore pattern for one path from the top.
func ExactPattern(file string) string { return "/" + patternEscapes.Replace(file) }
