package workspace

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/internal/disk"
	"github.com/detoks/detoks/shell"
)

// This file turns steps into commits, as git add would store them, and commits into steps, as git checkout would write them.

// treeWith returns the tree of a commit, or the empty tree for "", with the new side of each step. g is a working tree.
// file gives the content of a version.
func (r *Repository) treeWith(g git, commit string, steps []step, file func(version) (disk.File, error)) (string, error) {
	scratch, err := r.scratchFolder()
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	workTree := filepath.Join(scratch, "files")
	var written, removed []string
	for _, s := range steps {
		if !s.To.isFile() {
			removed = append(removed, s.Path)
			continue
		}
		content, err := file(s.To)
		target := filepath.Join(workTree, s.Path)
		err = cmp.Or(err, os.MkdirAll(filepath.Dir(target), 0o700), content.Create(target))
		if err != nil {
			return "", err
		}
		written = append(written, s.Path)
	}
	if err := cmp.Or(os.MkdirAll(workTree, 0o700), copyRules(workTree, ".gitattributes", written, filesIn(g.dir))); err != nil {
		return "", err
	}
	index := g.in(workTree, filepath.Join(g.dir, ".git")).withIndex(filepath.Join(scratch, "index"))
	index = index.set(g.filtersFromTop()...).set("core.sparseCheckout=false", "core.symlinks=true")
	if commit != "" {
		if _, err := index.run("read-tree", commit); err != nil {
			return "", err
		}
	}
	if err := index.feedList(removed, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
		return "", err
	}
	if err := index.feedList(written, "update-index", "--add", "-z", "--stdin"); err != nil {
		return "", err
	}
	// The mode is the task's word, also where git has been told to distrust the file system's.
	for flag, isExecutable := range map[string]bool{"--chmod=+x": true, "--chmod=-x": false} {
		changed := only(steps, func(s step) bool {
			return s.To.isRegular() && (gitMode(s.To.Mode) == executable) == isExecutable && gitMode(s.To.Mode) != gitMode(s.From.Mode)
		})
		if err := index.feedList(pathsOf(changed), "update-index", flag, "-z", "--stdin"); err != nil {
			return "", err
		}
	}
	return index.run("write-tree")
}

// filtersFromTop returns settings under which filters run at the top of the working tree, where a relative path finds them.
func (g git) filtersFromTop() (settings []string) {
	filters, _ := g.list("config", "-z", "--get-regexp", `^filter\..*\.(clean|process)$`)
	for _, filter := range filters {
		if key, command, _ := strings.Cut(filter, "\n"); command != "" {
			settings = append(settings, key+"=cd "+shell.Quote(g.dir)+" && "+command)
		}
	}
	return settings
}

func (s *store) fileOf(v version) (disk.File, error) { return s.file(v), nil }

// startOf returns steps that leave each path as the given ones found it.
func startOf(steps []step) []step {
	start := slices.Clone(steps)
	for i := range start {
		start[i].To = start[i].From
	}
	return start
}

// commitSteps commits the steps on top of parent. base is parent, or a commit on it with the files as the steps found them.
func (r *Repository) commitSteps(parent, message string, content *store, steps []step) (base, result string, err error) {
	before, err := r.treeWith(r.git, parent, startOf(steps), content.fileOf)
	if err != nil {
		return "", "", err
	}
	base = parent
	if committed, _ := r.run("rev-parse", parent+"^{tree}"); committed != before {
		base, err = r.commit(before, "The files that the next commit was made on", parent)
		if err != nil {
			return "", "", err
		}
	}
	after, err := r.treeWith(r.git, base, steps, content.fileOf)
	if err != nil {
		return "", "", err
	}
	result, err = r.commit(after, message, base)
	return base, result, err
}

// keepInRef makes a ref to a commit of the steps, on top of HEAD.
func (r *Repository) keepInRef(ref, message string, content *store, steps []step) error {
	head, err := r.head()
	if err != nil {
		return err
	}
	_, commit, err := r.commitSteps(head, message, content, steps)
	if err != nil {
		return err
	}
	_, err = r.run("update-ref", ref, commit)
	return err
}

// stepsBetween returns the steps from one commit to another, with the line ends and permissions that the working directory has.
func (r *Repository) stepsBetween(content *store, from, to string) ([]step, error) {
	differences, err := r.differences(from, to, "-t")
	if err != nil {
		return nil, err
	}
	byPath := map[string]step{}
	for _, d := range differences {
		if d.oldMode == gitlink || d.newMode == gitlink || d.oldMode == d.newMode && d.newMode == subtree {
			continue
		}
		before, after, err := r.versionsOf(content, d)
		if err != nil {
			return nil, err
		}
		// A file that gives way to a folder, or the reverse, is listed twice.
		other := byPath[d.path]
		byPath[d.path] = step{Path: d.path, From: cmp.Or(before, other.From), To: cmp.Or(after, other.To)}
	}
	paths := keysOf(byPath)
	isIgnored, err := r.ignoredAmong(paths, filesIn(r.dir))
	steps := make([]step, len(paths))
	for i, file := range paths {
		steps[i] = byPath[file]
		if isIgnored[file] {
			steps[i].Kind = ignored
		}
	}
	return steps, err
}

func (r *Repository) versionsOf(content *store, d difference) (before, after version, err error) {
	working, _ := disk.Lstat(filepath.Join(r.dir, d.path))
	var versions [2]version
	var stored, written [2][]byte
	modes, blobs := [2]string{d.oldMode, d.newMode}, [2]string{d.oldBlob, d.newBlob}
	for n, mode := range modes {
		if mode == absent || mode == subtree {
			continue
		}
		stored[n], err = r.output("cat-file", "blob", blobs[n])
		written[n] = stored[n]
		if err == nil && mode != symlink {
			written[n], err = r.output("cat-file", "--filters", "--path="+d.path, blobs[n])
		}
		if err != nil {
			return version{}, version{}, err
		}
	}
	isNormalized := !bytes.ContainsAny(slices.Concat(stored[:]...), "\r\x00")
	for n, mode := range modes {
		if mode == subtree {
			versions[n] = version{Exists: true, Mode: fs.ModeDir | 0o755}
		} else if mode != absent {
			file := disk.File{Exists: true, Attributes: disk.Attributes{Mode: fileMode(mode, 0)}}
			if working.Exists && working.Mode.IsRegular() {
				file.Mode = fileMode(mode, working.Mode)
			}
			if isNormalized && mode != symlink {
				written[n] = withLineEndsOf(working, written[n])
			}
			versions[n], err = content.put(file.With(written[n]))
			if err != nil {
				return version{}, version{}, err
			}
		}
	}
	return versions[0], versions[1], nil
}

// withLineEndsOf gives a text the line ends of a file, which git does not record where it normalises them.
func withLineEndsOf(file disk.File, text []byte) []byte {
	if !file.Exists || !file.Mode.IsRegular() || file.Size > largestMerged || bytes.IndexByte(text, 0) >= 0 {
		return text
	}
	present, _ := file.Bytes()
	lines, crlf := bytes.Count(present, []byte("\n")), bytes.Count(present, []byte("\r\n"))
	switch {
	case lines > 0 && crlf == 0:
		return withoutCRs(text)
	case lines > 0 && crlf == lines:
		return bytes.ReplaceAll(withoutCRs(text), []byte("\n"), []byte("\r\n"))
	}
	return text
}

func withoutCRs(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }
