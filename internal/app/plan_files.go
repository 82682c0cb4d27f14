package app

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/detoks/detoks/internal/plans"
	"github.com/detoks/detoks/internal/textfile"
	"github.com/detoks/detoks/taskgraph"
)

// planPlace is where a plan's file or folder is: among the user's files, or in a task's copy.
type planPlace struct {
	// copy, unless empty, is the folder that path is from, and that no link may lead out of.
	copy, path string
}

// usersPlan follows a link, since a plan's other files are beside the real one.
func usersPlan(path string) (planPlace, error) {
	path, err := filepath.EvalSymlinks(path)
	return planPlace{path: path}, err
}

func (p planPlace) open(path string) (*os.File, error) {
	if p.copy == "" {
		return os.Open(path)
	}
	return os.OpenInRoot(p.copy, path)
}

func (p planPlace) read(path string, limit int) (string, error) {
	file, err := p.open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	text, err := textfile.Read(path, file, limit)
	return string(text), err
}

func (p planPlace) isFolder() bool {
	info, err := os.Stat(filepath.Join(p.copy, p.path))
	return err == nil && info.IsDir()
}

// pathOf returns the path of a file that a mark or a pattern names.
func (p planPlace) pathOf(file string) string {
	if file == "" || p.isFolder() {
		return filepath.Join(p.path, file)
	}
	return filepath.Join(filepath.Dir(p.path), file)
}

func (p planPlace) load() (source plans.Source, err error) {
	if !p.isFolder() {
		source.Text, err = p.read(p.path, taskgraph.MaxFileSize)
	}
	if err != nil {
		return source, err
	}
	return p.complete(source)
}

// complete adds the files that go with a plan's text.
func (p planPlace) complete(source plans.Source) (plans.Source, error) {
	source.Base, source.IsFolder, source.Files = filepath.Base(p.path), p.isFolder(), map[string]string{}
	size := 0
	for _, pattern := range source.Companions() {
		for _, file := range p.matching(pattern) {
			text, err := p.read(p.pathOf(file), taskgraph.MaxFileSize)
			// A file that is only beside the plan must not keep it from running.
			if err != nil && source.IsFolder && path.Ext(file) == ".md" {
				return source, err
			}
			source.Files[file], size = text, size+len(text)
			if size > taskgraph.MaxFileSize {
				return source, fmt.Errorf("the files of %s are %w: the limit is %d MiB", p.path, textfile.ErrTooLarge, taskgraph.MaxFileSize>>20)
			}
		}
	}
	return source, nil
}

func (p planPlace) matching(pattern string) (files []string) {
	folder, err := p.open(p.pathOf(path.Dir(pattern)) + "/")
	if err != nil {
		return nil
	}
	defer func() { _ = folder.Close() }()
	entries, _ := folder.ReadDir(-1)
	for _, entry := range entries {
		file := path.Join(path.Dir(pattern), entry.Name())
		if matches, _ := path.Match(pattern, file); matches && entry.Name()[0] != '.' && entry.Type()&^fs.ModeSymlink == 0 {
			files = append(files, file)
		}
	}
	return files
}

// write makes the changes to the marks of a source that load has just returned.
func (p planPlace) write(source plans.Source, changes []plans.Mark) (err error) {
	for file, marks := range plans.ByFile(changes) {
		text := source.Text
		if file != "" {
			text = source.Files[file]
		}
		err = errors.Join(err, p.writeFile(p.pathOf(file), text, marks))
	}
	return err
}

func (p planPlace) writeFile(path, read string, marks []plans.Mark) error {
	dir := p.copy
	if target, err := filepath.EvalSymlinks(path); dir == "" && err == nil && !marks[0].IsFile {
		path = target
	}
	if dir == "" {
		dir, path = filepath.Split(path)
	}
	switch mark := marks[0]; {
	case mark.IsFile && mark.Text == "":
		return textfile.Remove(dir, path)
	case mark.IsFile && mark.Text == mark.Done:
		return textfile.Create(dir, path, mark.Text)
	case mark.IsFile:
		return nil
	}
	var stale error
	err := textfile.Patch(dir, path, func(text string) (edits []textfile.Edit) {
		if text != read {
			stale = fmt.Errorf("%s changed while it was being read", path)
			return nil
		}
		for _, mark := range marks {
			edits = append(edits, textfile.Edit{Start: mark.Start, End: mark.End, Text: mark.Text})
		}
		return edits
	})
	return errors.Join(err, stale)
}
