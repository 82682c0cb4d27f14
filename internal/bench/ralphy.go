package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// standIn answers as Claude Code, which both tools call by default. It makes the edit that its prompt asks for,
// and commits it if it is told to, as ralphy does.
const standIn = `#!/bin/sh
case " $* " in *" -p "*) ;; *) echo "2.1.0 (Claude Code)"; exit ;; esac
prompt="$* $(cat)"
asked=${prompt#*Add a line to }
file=${asked%%%%.txt*}.txt
sleep %g
echo edited >>"$file"
case $prompt in *"Commit your changes"*) git commit -qm "Edit $file" "$file" ;; esac
echo '{"type":"result","subtype":"success","result":"Done."}'
`

// ralphy gives a checklist of independent edits to both tools, with their default settings and no network.
func ralphy(top *bench) {
	for _, program := range []string{"ralphy", "unshare"} {
		if _, err := exec.LookPath(program); err != nil {
			fmt.Printf("\nThe section ralphy is skipped, as %s is missing. It needs Linux and: npm install -g ralphy-cli@4.7.2\n", program)
			return
		}
	}
	// The stand-in is on no other section's PATH.
	tools := &bench{dir: top.dir + "-bin", bin: top.dir + "-bin"}
	tools.write("claude", fmt.Sprintf(standIn, editorTime.Seconds()))
	tools.link("ralphy", "node", "which", "unshare", "grep")

	// Even with --parallel, ralphy does a checklist's items in turn. Only the tasks of a group in its own format run side by side.
	commands := []string{"detoks run -f PRD.md", "ralphy", "ralphy --parallel", "ralphy --parallel --yaml grouped.yaml",
		fmt.Sprint("ralphy --parallel --yaml grouped.yaml --max-parallel ", editorCount)}
	samples := make([][]sample, len(commands))
	for round := range min(*rounds, 3) {
		for i, command := range commands {
			// Each run ticks its checklist, so each has a new repository, and detoks has no snapshot of it yet.
			b := &bench{dir: filepath.Join(top.dir, fmt.Sprint(round, "-", i)), bin: tools.bin, home: top.home}
			b.env = []string{"PATH=" + tools.bin + ":" + top.bin}
			(&bench{dir: b.dir, bin: top.bin, home: top.home}).checklist()
			samples[i] = append(samples[i], b.once(slices.Concat([]string{"unshare", "--net", "--map-current-user"}, strings.Fields(command))...))
			b.requireEdits(command)
		}
	}
	fmt.Printf("\nA checklist of %d edits of %v each, in a project with a test command\n", editorCount, editorTime)
	for i, command := range commands {
		wall := median(samples[i]).wall
		fmt.Printf("  %-55s %.2f s  %.2fx detoks\n", command, wall.Seconds(), ratio(wall, median(samples[0]).wall))
	}
}

func (b *bench) checklist() {
	list, grouped := "# Tasks\n\n", "tasks:\n"
	for i := range editorCount {
		b.write(fmt.Sprintf("part%d.txt", i), "a line\n")
		list += fmt.Sprintf("- [ ] Add a line to part%d.txt\n", i)
		grouped += fmt.Sprintf("  - {title: Add a line to part%d.txt, completed: false, parallel_group: 1}\n", i)
	}
	b.write("grouped.yaml", grouped)
	b.write("PRD.md", list)
	b.write("Makefile", "test:\n\tgrep -q line part*.txt\n")
	b.commit()
	b.once("sh", "-c", "git config user.name Bench && git config user.email bench@example.com")
}

// requireEdits keeps a tool that has left work undone from being timed as a fast one.
func (b *bench) requireEdits(command string) {
	for i := range editorCount {
		text, err := os.ReadFile(filepath.Join(b.dir, fmt.Sprintf("part%d.txt", i)))
		must(err)
		if string(text) != "a line\nedited\n" {
			output, _ := os.ReadFile(b.dir + ".out")
			log.Panicf("%s left %q in part%d.txt\n%s", command, text, i, output)
		}
	}
}
