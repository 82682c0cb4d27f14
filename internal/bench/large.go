package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// large times a whole run of one editor that takes no time, so all of it is overhead.
func large(b *bench) {
	const files = 100_000
	for i := range files {
		b.write(fmt.Sprintf("src/%d/%d.txt", i/50, i), strings.Repeat(fmt.Sprintf("a line of file %d\n", i), 100))
	}
	b.write("agent", "#!/bin/sh\necho edited >>src/0/0.txt\n")
	b.write("detoks.yaml", "runners: {instant: {kind: command, command: [./agent]}}\n")
	b.write("graph.yaml", "tasks: [{id: edit, type: modify, text: Edit a file}]\n")
	b.commitPacked()
	b.env = []string{"DETOKS_COPIES=overlay"}
	run := []string{"detoks", "run", "-f", "graph.yaml"}
	first := b.once(run...)
	var ours, theirs []sample
	for range min(*rounds, 3) {
		ours = append(ours, b.once(run...))
		copyDir := filepath.Join(filepath.Dir(b.dir), "large-worktree")
		theirs = append(theirs, b.once("git", "worktree", "add", "-q", "--detach", copyDir))
		must(os.RemoveAll(copyDir))
		b.once("git", "worktree", "prune")
	}
	editor, worktree := median(ours), median(theirs)
	fmt.Printf("\nOne editor that takes no time, in an overlay of 100,000 files\n  %.2f s, %d MiB;  git worktree add %.2f s: %.2fx;  first run %.2f s: %.2fx\n",
		editor.wall.Seconds(), editor.mib, worktree.wall.Seconds(), ratio(editor.wall, worktree.wall), first.wall.Seconds(), ratio(first.wall, worktree.wall))
}

// commitPacked leaves the objects in one pack, as git clone does. Git packs a repository by itself long before it is this large.
func (b *bench) commitPacked() {
	b.once("sh", "-c", "git init -q && git -c core.bigFileThreshold=1 add -A")
	b.commit()
}
