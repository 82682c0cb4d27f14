package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	editorCount = 8
	editorTime  = 2 * time.Second
)

func editors(top *bench) {
	fmt.Printf("\n%d independent editors of %v each\n", editorCount, editorTime)
	for _, size := range []struct{ files, ignored int }{{1000, 0}, {10_000, 30_000}} {
		b := &bench{dir: filepath.Join(top.dir, fmt.Sprint(size.files)), bin: top.bin, home: top.home}
		b.repository(size.files, size.ignored)
		for _, mode := range []string{"overlay", "clone"} {
			b.env = []string{"DETOKS_COPIES=" + mode}
			b.once("detoks", "clean", "--keep", "0", "--yes")
			wide := []string{"detoks", "run", "-f", "graph.yaml", "-j", "8"}
			first := b.once(wide...)
			r := b.compare(min(*rounds, 3), []string{"detoks", "run", "-f", "graph.yaml", "-j", "1"}, wide,
				[]string{"sh", "-c", "git worktree add -q --detach ../copy && git worktree remove ../copy"})
			fmt.Printf("  %5d files, %5d ignored, %-7s  -j1 %.2f s, -j8 %.2f s: %.1fx;  first -j8 %.2f s;  isolation per task at -j1 %d ms;  git worktree add and remove %d ms\n",
				size.files, size.ignored, mode, r[0].wall.Seconds(), r[1].wall.Seconds(), ratio(r[0].wall, r[1].wall), first.wall.Seconds(),
				(r[0].wall/editorCount - editorTime).Milliseconds(), r[2].wall.Milliseconds())
		}
	}
}

func (b *bench) repository(files, ignored int) {
	for i := range ignored {
		b.write(fmt.Sprintf("node_modules/%d/lib/%d.js", i/15, i), strings.Repeat(fmt.Sprintf("a line of package %d\n", i), 100))
	}
	b.write(".gitignore", "node_modules\n")
	for i := range files {
		b.write(fmt.Sprintf("src/%d/%d.txt", i/50, i), strings.Repeat(fmt.Sprintf("a line of file %d\n", i), 100))
	}
	b.write("agent", fmt.Sprintf("#!/bin/sh\nsleep %g\necho edited >>src/0/$DETOKS_TASK_ID.txt\n", editorTime.Seconds()))
	b.write("detoks.yaml", "runners: {sleeper: {kind: command, command: [./agent]}}\n")
	graph := "tasks:\n"
	for i := range editorCount {
		graph += fmt.Sprintf("  - {id: %d, type: modify, text: Edit a file}\n", i)
	}
	b.write("graph.yaml", graph)
	b.commit()
}

func (b *bench) commit() {
	b.once("sh", "-c", "git init -q && git add -A && git -c gc.auto=0 -c user.name=Bench -c user.email=bench@example.com commit -qm start")
}

// checks gives the editors one check to share. Its peer is make, doing the same steps with no copies and one check at the end.
func checks(b *bench) {
	check := fmt.Sprintf("sleep %g", editorTime.Seconds())
	b.write("Makefile", fmt.Sprintf("all: 0 1 2 3 4 5 6 7\n\t%[1]s\n0 1 2 3 4 5 6 7:\n\tDETOKS_TASK_ID=$@ ./agent; %[1]s\n", check))
	b.repository(1000, 0)
	run := []string{"detoks", "run", "-f", "graph.yaml", "--check", check, "-j"}
	r := b.compare(min(*rounds, 3), append(slices.Clone(run), "1"), append(slices.Clone(run), "8"), []string{"make", "-j8"})
	fmt.Printf("\n%d editors that share a check, of %v each\n  -j1 %.2f s, -j8 %.2f s;  make -j8 %.2f s\n",
		editorCount, editorTime, r[0].wall.Seconds(), r[1].wall.Seconds(), r[2].wall.Seconds())
}
