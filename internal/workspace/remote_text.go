package workspace

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/internal/disk"
)

// Store makes a commit of some texts by their names, to be pushed.
func (r *Remote) Store(files map[string]string) (string, error) {
	var entries strings.Builder
	for name, text := range files {
		blob, err := r.local.feed(text, "hash-object", "-w", "--stdin")
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&entries, "100644 blob %s\t%s\n", blob, name)
	}
	tree, err := r.local.feed(entries.String(), "mktree")
	if err != nil {
		return "", err
	}
	return r.local.commit(tree, "Files of detoks run "+r.RunID)
}

// Share stores and pushes one text, and returns its commit.
func (r *Remote) Share(name, text string) (string, error) {
	commit, err := r.Store(map[string]string{name: text})
	if err != nil {
		return "", err
	}
	return commit, r.Push(map[RefKind]string{Text: commit})
}

// Read returns a text that was stored.
func (r *Remote) Read(commit, name string) ([]byte, error) {
	if err := r.Fetch(Text, commit); err != nil {
		return nil, err
	}
	return r.local.output("cat-file", "blob", commit+":"+name)
}

// Extract writes files that were stored into dir. commits holds, by each file's name, the commit that may have it.
func (r *Remote) Extract(dir string, commits map[string]string) error {
	var names, ids []string
	var asked strings.Builder
	for name, commit := range commits {
		if commit != "" && filepath.IsLocal(name) && !disk.Exists(filepath.Join(dir, name)) {
			names, ids = append(names, name), append(ids, commit)
			asked.WriteString(commit + ":" + name + "\n")
		}
	}
	slices.Sort(ids)
	if err := errors.Join(os.MkdirAll(dir, 0o700), r.Fetch(Text, slices.Compact(ids)...)); err != nil || len(names) == 0 {
		return err
	}
	cmd := r.local.command("cat-file", "--batch=%(objectsize)")
	cmd.Stdin = strings.NewReader(asked.String())
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	stream := bufio.NewReader(pipe)
	for _, name := range names {
		header, _ := stream.ReadString('\n')
		var size int64
		if _, absent := fmt.Sscanf(header, "%d\n", &size); absent == nil {
			err = errors.Join(err, writeWhole(filepath.Join(dir, name), io.LimitReader(stream, size)))
			_, _ = stream.Discard(1)
		}
	}
	_ = pipe.Close()
	return errors.Join(err, cmd.Wait())
}

// writeWhole never shows half a file to another attempt that needs it too.
func writeWhole(path string, content io.Reader) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".part-*")
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	err = errors.Join(err, file.Close())
	if err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
