//go:build agents

package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/internal/modeltest"
	"github.com/detoks/detoks/shell"
)

func TestAgentsCommitWhereGitsFolderIsElsewhere(t *testing.T) {
	// Each script leaves the project in $WORK/there/project, and all of git's folders in $WORK/there/.git or in the project's.
	for layout, script := range map[string]string{
		"worktree":  `mv project there; git -C there worktree add -q project`,
		"submodule": `git init -q there; git -C there -c protocol.file.allow=always submodule add -q ../project`,
		"folder":    `git init -q there; mv project there; rm -rf there/project/.git; git -C there add -A; git -C there commit -qm start`,
	} {
		t.Run(layout, func(t *testing.T) {
			eachAgent(t, func(t *testing.T, kind string, start starter) {
				if kind != "codex" && kind != "claude" {
					t.Skip("it has no sandbox")
				}
				s, _ := start(`{id: edit, type: create, text: Add}, {id: commit, type: execute, text: commit it, depends_on: edit, context: fresh}`, func(turn turn) modeltest.Reply {
					if turn.task == "edit" {
						return turn.calls(turn.Shell("./generate.sh"))
					}
					return turn.calls(turn.Shell("git add new.txt && git commit -qm agent"))
				})
				s.sh("cd $WORK; " + script)
				s.dir = filepath.Join(s.work, "there/project")
				mark := filepath.Join(s.work, "there/.git/by-editor")
				s.write("generate.sh", "#!/bin/sh\ngit branch by-editor\ntouch "+shell.Quote(mark)+"\necho new >new.txt\n")
				// detoks gives Claude Code no sandbox for a free shell, but its user may.
				s.write("../../home/.claude/settings.json", `{"sandbox": {"enabled": true}}`)
				// Otherwise Codex could write to all of the test's folder.
				s.sh(`printf '\nsandbox_workspace_write.exclude_slash_tmp = true\n' >>$HOME/.codex/config.toml`)
				run := s.detoks("run", "--yes", "-f", "graph.yaml")
				require.Equal(t, 0, run.code, run.progress)
				assert.Equal(t, "agent\n", s.sh("git log -1 --format=%s"))
				assert.Empty(t, s.sh("git branch --list by-editor"))
				assert.NoFileExists(t, mark)
			})
		})
	}
}
