package main

import (
	"fmt"
	"path/filepath"
	"strings"
)

// One task in editorShare is an editor, and the others are commands.
const editorShare = 20

type timing struct {
	label string
	sample
}

// views times what shows or takes back a run. The peer of each is itself, on a run of a tenth the size.
func views(top *bench) {
	small, big := top.timeViews(1000), top.timeViews(10_000)
	fmt.Printf("\nRuns of 1,000 and 10,000 tasks, of which one in %d lands an edit\n", editorShare)
	for i, s := range small {
		fmt.Printf("  %-24s %.3f s and %.3f s: %.1fx\n", s.label, s.wall.Seconds(), big[i].wall.Seconds(), ratio(big[i].wall, s.wall))
	}
}

func (b *bench) timeViews(tasks int) []timing {
	b = &bench{dir: filepath.Join(b.dir, fmt.Sprint(tasks)), bin: b.bin, home: b.home, env: terminal}
	b.mixedGraph(tasks)
	const run = "detoks run -f graph.yaml -j 8 --yes"
	all := []timing{{"run, to a file", b.once(strings.Fields(run)...)}}
	for _, view := range []string{"status", "status --json", "diff", "report --format html", "report --format md"} {
		all = append(all, timing{view, b.compare(*rounds, strings.Fields("detoks "+view))[0]})
	}
	all = append(all, timing{"status over MCP", b.overMCP(*rounds, "status", map[string]any{})})
	all = append(all, timing{"undo", b.once("detoks", "undo", "--yes")})
	return append(all, timing{"run, in the live view", b.once(inTerminal(run)...)})
}

// mixedGraph has the commands follow the editors, so that neither waits for the other's hold on the working directory.
func (b *bench) mixedGraph(tasks int) {
	editors := make([]int, tasks/editorShare)
	var graph strings.Builder
	graph.WriteString("tasks:\n")
	for i := range editors {
		editors[i] = i
		b.write(fmt.Sprintf("src/t%d.txt", i), strings.Repeat(fmt.Sprintf("a line of file %d\n", i), 100))
		fmt.Fprintf(&graph, "  - {id: t%d, type: modify, text: Edit a file}\n", i)
	}
	fmt.Fprintf(&graph, "  - {id: edited, run: %s, depends_on: [%s]}\n", trueProgram(), names(editors, ", "))
	for i := len(editors) + 1; i < tasks; i++ {
		fmt.Fprintf(&graph, "  - {id: t%d, run: %s, depends_on: [edited]}\n", i, trueProgram())
	}
	b.write("graph.yaml", graph.String())
	b.write("agent", "#!/bin/sh\necho edited >>src/$DETOKS_TASK_ID.txt\n")
	b.write("detoks.yaml", "runners: {instant: {kind: command, command: [./agent]}}\n")
	b.commit()
}
