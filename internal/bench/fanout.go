package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"
)

func fanOut(top *bench) {
	within := func(name string) *bench {
		return &bench{dir: filepath.Join(top.dir, name), bin: top.bin, home: top.home}
	}
	wideFanOut(within("wide"))
	fmt.Println("\nEditor items that take no time, each with a check, at -j8 in a repository of 1,000 files")
	for _, count := range []int{100, 1000} {
		b := within(fmt.Sprint(count))
		b.itemEditors(count, 0)
		r := b.once("detoks", "run", "-f", "graph.yaml", "-j", "8", "--yes")
		fmt.Printf("  %4d items  %.2f s, %d ms each, %d MiB\n", count, r.wall.Seconds(), r.wall.Milliseconds()/int64(count), r.mib)
	}
	commandItems(within("commands"))
}

// itemEditors makes a repository of 1,000 files, and a fan-out that edits and checks some of them.
func (b *bench) itemEditors(count int, each time.Duration) {
	b.repository(1000, 0)
	folders := make([]string, max(1, count/50))
	for n := range folders {
		folders[n] = fmt.Sprint(n)
	}
	glob := "src/{" + strings.Join(folders, ",") + "}/*"
	if count < 50 {
		glob = fmt.Sprintf("src/0/{?,[1-%d]?}.txt", count/10-1)
	}
	b.write("agent", fmt.Sprintf("#!/bin/sh\nsleep %g\necho edited >>\"$DETOKS_ITEMS\"\n", each.Seconds()))
	b.write("graph.yaml", fmt.Sprintf(`tasks: [{id: edit, type: modify, text: "Edit {item}", for_each: {files: %q}, check: 'test -s "$1"'}]`, glob))
	b.commit()
}

// wideFanOut has make as its peer, which does the same edits with no copies and no checks.
func wideFanOut(b *bench) {
	const count = 40
	b.itemEditors(count, editorTime)
	var files []string
	for n := range count {
		files = append(files, fmt.Sprintf("src/0/%d.txt", n))
	}
	b.write("Makefile", fmt.Sprintf(".PHONY: all %[1]s\nall: %[1]s\n%[1]s:\n\tDETOKS_ITEMS=$@ ./agent\n", strings.Join(files, " ")))
	run := func(jobs string) []string { return []string{"detoks", "run", "-f", "graph.yaml", "-j", jobs} }
	inTurn := b.once(run("1")...)
	r := b.compare(min(*rounds, 3), run("20"), []string{"make", "-j20"})
	fmt.Printf("\n%d editor items of %v, each with a check\n  -j1 %.2f s, -j20 %.2f s: %.1fx, and %.1fx the sleeps alone;  make -j20 %.2f s\n", count, editorTime,
		inTurn.wall.Seconds(), r[0].wall.Seconds(), ratio(inTurn.wall, r[0].wall), ratio(count*editorTime, r[0].wall), r[1].wall.Seconds())
}

func commandItems(b *bench) {
	const count = 10_000
	fmt.Println("\n10,000 /bin/true tasks at -j4")
	b.describe(identical(count, trueProgram()))
	items := make([]int, count)
	for n := range items {
		items[n] = n
	}
	b.write("each.yaml", fmt.Sprintf("tasks: [{id: each, run: %s, for_each: {items: [%s]}}]\n", trueProgram(), names(items, ", ")))
	labels := []string{"as items", "written out", "make"}
	for i, r := range b.compare(min(*rounds, 3), []string{"detoks", "run", "-f", "each.yaml", "-j", "4"}, runners("4")[0], runners("4")[1]) {
		fmt.Printf("  %-12s %.2f s, %d MiB\n", labels[i], r.wall.Seconds(), r.mib)
	}
}
