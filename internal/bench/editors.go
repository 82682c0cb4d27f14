package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"
)

const (
	editorCount = 8
	editorTime  = 2 * time.Second
)

func editors(top *bench) {
	fmt.Printf("\n%d independent editors of %v each\n", editorCount, editorTime)
	for _, files := range []int{1000, 10_000} {
		b := &bench{dir: filepath.Join(top.dir, fmt.Sprint(files)), bin: top.bin, home: top.home}
		b.repository(files)
		r := b.compare(min(*rounds, 3),
			[]string{"detoks", "run", "-f", "graph.yaml", "-j", "1"},
			[]string{"detoks", "run", "-f", "graph.yaml", "-j", "8"},
			[]string{"sh", "-c", "git worktree add -q --detach ../copy && git worktree remove ../copy"})
		perTask := func(overhead time.Duration) int64 { return (overhead / editorCount).Milliseconds() }
		fmt.Printf("  %5d files  -j1 %.2f s, -j8 %.2f s: %.1fx;  isolation per task %d ms at -j1, %d ms at -j8;  git worktree add and remove %d ms\n",
			files, r[0].wall.Seconds(), r[1].wall.Seconds(), ratio(r[0].wall, r[1].wall),
			perTask(r[0].wall-editorCount*editorTime), perTask(r[1].wall-editorTime), r[2].wall.Milliseconds())
	}
}

func (b *bench) repository(files int) {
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
