package plans

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/detoks/detoks/taskgraph"
)

// Source is a file or a folder that may be a plan.
type Source struct {
	// Name is how positions and reasons call it. Text is UTF-8 with LF line ends, and empty for a folder.
	Name, Text string
	// Base is the name of the file that Text is from, with links followed.
	Base     string
	IsFolder bool
	// Files holds the texts of the files that Companions names, by their paths from the folder.
	Files map[string]string
	// Tag picks one of a Taskmaster file's lists, and CurrentTag is the one that Taskmaster itself is on.
	Tag, CurrentTag string
}

// Companions returns patterns for the other files that Read needs, from the folder that the source is or is in.
func (s Source) Companions() []string {
	switch {
	case s.IsFolder:
		return append([]string{"*.md", "tasks/*.md"}, backlogConfigs...)
	case strings.HasSuffix(s.Base, planEnding):
		return []string{"*" + planEnding, "*" + summaryEnding}
	case isBacklogTask(readFrontMatter(s.Text, 1)):
		return append([]string{"*.md"}, backlogConfigs...)
	}
	return nil
}

// With returns the source with the changes that Rewrite gave.
func (s Source) With(changes []Mark) Source {
	s.Files = maps.Clone(s.Files)
	for file, marks := range ByFile(changes) {
		switch {
		case file == "":
			s.Text = Apply(s.Text, marks)
		case !marks[0].IsFile:
			s.Files[file] = Apply(s.Files[file], marks)
		case marks[0].Text == "":
			delete(s.Files, file)
		default:
			s.Files[file] = marks[0].Text
		}
	}
	return s
}

// sourceFile is one file of a plan. The lines of a folder's files are numbered as if they made one file.
type sourceFile struct {
	// file is its key in Source.Files, or empty for Source.Text.
	file, name, text string
	firstLine        int
}

// parts returns the source's own file, or all of a folder's.
func (s Source) parts() []sourceFile {
	if !s.IsFolder {
		return []sourceFile{{name: s.Name, text: s.Text, firstLine: 1}}
	}
	var parts []sourceFile
	line := 1
	for _, file := range slices.SortedFunc(maps.Keys(s.Files), compareNumbered) {
		parts = append(parts, sourceFile{file, path.Join(s.Name, file), s.Files[file], line})
		line += strings.Count(s.Files[file], "\n") + 1
	}
	return parts
}

// compareNumbered puts task-2 before task-10.
func compareNumbered(a, b string) int {
	const width = 10
	pad := func(number string) string { return strings.Repeat("0", max(0, width-len(number))) + number }
	return cmp.Or(strings.Compare(digits.ReplaceAllStringFunc(a, pad), digits.ReplaceAllStringFunc(b, pad)), strings.Compare(a, b))
}

func (o *Outline) at(line int) taskgraph.Position {
	if n := sort.Search(len(o.parts), func(i int) bool { return o.parts[i].firstLine > line }); n > 0 {
		return taskgraph.Position{File: o.parts[n-1].name, Line: line - o.parts[n-1].firstLine + 1}
	}
	return taskgraph.Position{File: o.name, Line: line}
}
