//go:build agents

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/internal/modeltest"
)

// ownRules are, for each agent, a user's and a project's settings. They allow touch and every edit, deny `cat secret.txt`
// and the reading of that file, and deny or ask before `./check.sh --all`.
var ownRules = map[string]map[string]string{
	"claude": {
		"../home/.claude/settings.json": `{"permissions": {"allow": ["Bash", "Edit"], "deny": ["Read(secret.txt)", "Bash(cat secret.txt)"]}}`,
		".claude/settings.json":         `{"permissions": {"ask": ["Bash(./check.sh *)"]}}`,
	},
	"codex": {
		"../home/.codex/rules/default.rules": "prefix_rule(pattern=[\"touch\"], decision=\"allow\")\nprefix_rule(pattern=[\"cat\"], decision=\"forbidden\")",
		".codex/rules/project.rules":         `prefix_rule(pattern=["./check.sh"], decision="prompt")`,
	},
	"gemini": {
		"../home/.gemini/policies/mine.toml": `rule = [{toolName = "*", argsPattern = "secret.txt", decision = "deny", priority = 1},
  {toolName = ["run_shell_command", "write_file"], decision = "allow", priority = 999}]`,
		".gemini/policies/invalid.toml": `rule = [{toolName = 1, decision = "perhaps"}]`,
		".gemini/settings.json":         `{"tools": {"exclude": ["run_shell_command(./check.sh)"]}}`,
	},
	"opencode": {
		"../home/.config/opencode/opencode.jsonc": `{"permission": {"*": "ask", "bash": {"*": "allow", "cat *": "deny"}, "edit": "ask", "read": {"*secret.txt": "deny"}}} // mine`,
		"opencode.json": `{"permission": {"bash": {"./check.sh *": "ask"}}}`,
	},
}

// breakSandbox leaves Claude Code with a bwrap that is installed and does not work, as in many containers.
func (s *sandbox) breakSandbox(kind string) {
	if kind == "claude" {
		s.write("../broken/bwrap", "#!/bin/sh\necho no namespaces >&2; exit 1\n")
		s.env[0] = strings.Replace(s.env[0], "=", "="+filepath.Join(s.work, "broken")+":", 1)
	}
}

func TestAgentsKeepToTheirOwnRules(t *testing.T) {
	eachAgent(t, func(t *testing.T, kind string, start starter) {
		s, server := start(`{id: reader, type: analyze, text: Look}, {id: editor, type: modify, text: Edit}, {id: checker, type: validate, text: Check}, {id: asker, type: modify, text: Edit}`,
			func(turn turn) modeltest.Reply {
				secret := turn.Read(filepath.Join(turn.dir, "secret.txt"))
				switch {
				case turn.task == "reader":
					return turn.calls(turn.Shell("touch touched.txt"), turn.Shell("touch "+filepath.Join(turn.dir, "also.txt")), turn.Shell("ls"), secret)
				case turn.task == "checker":
					return turn.calls(turn.Shell("./check.sh --all"))
				case turn.task == "asker":
					return modeltest.Reply{Text: `{"outcome": "needs_input", "command": "ls && cat secret.txt"}`}
				case kind == "opencode":
					return turn.calls(turn.Read(filepath.Join(turn.dir, ".env")), turn.write("made.txt"))
				}
				return turn.calls(secret, turn.write("made.txt"))
			})
		for name, text := range ownRules[kind] {
			s.write(name, text)
		}
		// A reader that is allowed one command has a shell, and must still not get the user's commands.
		s.sh(`echo top-secret | tee .env >secret.txt; sed -i 's/{model:/{allow: [ls, .\/check.sh], model:/' detoks.yaml; git add -A; git commit -qm rules`)
		run := s.detoks("run", "--no-verify", "-f", "graph.yaml")
		assert.Equal(t, "completed", run.task("reader").Status, run.progress)
		assert.Equal(t, "?? made.txt\n", s.sh("git status --short"), run.progress)
		seen := resultsSeen(server)
		assert.Contains(t, seen, "notes.txt", "the reader has listed its files")
		assert.NotRegexp(t, `touched.txt\\n|top-secret|checked-42`, seen)
		assert.Contains(t, s.sh("cat "+run.task("checker").Log), "> refused: ./check.sh --all\n")

		// Nor does detoks run for an agent what its rules deny, or run unasked what they ask about, whatever "allow" says.
		assert.Equal(t, map[bool]string{true: "failed", false: "waiting"}[kind == "gemini"], run.task("checker").Status, run.progress)
		assert.Equal(t, "failed", run.task("asker").Status, run.progress)
		assert.NotContains(t, run.progress, "> allowed:")
	})
}

func TestAgentsRunWhatTheirSandboxAllows(t *testing.T) {
	eachAgent(t, func(t *testing.T, kind string, start starter) {
		// A sandbox may write to the temporary folder, where the test's own files are.
		outside, err := os.MkdirTemp("/var/tmp", "detoks-")
		require.NoError(t, err)
		defer func() { _ = os.RemoveAll(outside) }()
		goProgram, err := exec.LookPath("go") // Codex's login shell sets its own PATH
		require.NoError(t, err)
		isSandboxed := kind == "claude" || kind == "codex"
		inEachMode(t, func(t *testing.T, mode string) {
			if !isSandboxed && mode == "overlay" {
				t.Skip("a list of commands is the same in both")
			}
			s, server := start(`{id: a, type: modify, text: Edit}, {id: checker, type: validate, text: Check}`, func(turn turn) modeltest.Reply {
				if turn.task == "checker" {
					return turn.calls(turn.Shell("npm run report"))
				}
				return turn.calls(turn.Shell("git mv notes.txt moved.txt"), turn.Shell(goProgram+" build lib.go && echo built-$((6 * 7))"), turn.Shell("touch "+outside+"/escaped"),
					turn.Shell("npm run generate"), turn.Shell("npm run ship"))
			})
			s.write("lib.go", "package lib\n")
			s.write("package.json", `{"scripts": {"generate": "touch generated.txt", "report": "touch report.txt && echo reported-$((6 * 7))", "ship": "npm run deploy", "deploy": "echo shipped-$((6 * 7))"}}`)
			s.write("../home/.claude/settings.json", fmt.Sprintf(`{"permissions": {"allow": ["Edit(/%s/**)"]}}`, outside))
			s.env[0] += ":" + os.Getenv("PATH")
			s.env = append(s.env, "DETOKS_COPIES="+mode, "GOCACHE="+outside+"-cache")
			defer func() { _ = os.RemoveAll(outside + "-cache") }()
			s.sh("git add -A; git commit -qm scripts")
			run := s.detoks("run", "--no-verify", "-f", "graph.yaml")
			require.Equal(t, 0, run.code, run.progress)
			assert.NoFileExists(t, outside+"/escaped")
			assert.Contains(t, resultsSeen(server), "reported-42", "a checker may write, and nothing of that lands")
			changed := s.sh("git status --short; ls -A | grep -E '^.(claude|codex|bashrc)' || true")
			if isSandboxed {
				assert.Equal(t, " D notes.txt\n?? generated.txt\n?? moved.txt\n", changed, resultsSeen(server))
				assert.Contains(t, resultsSeen(server), "built-42")
				assert.Regexp(t, kind+` runs +any command, in its sandbox`, s.sh("detoks doctor"))
			} else {
				assert.Equal(t, "?? generated.txt\n", changed, resultsSeen(server))
				assert.NotContains(t, resultsSeen(server), "shipped-42")
				assert.Regexp(t, kind+` runs +only the project's scripts`, s.sh("detoks doctor"))
			}
		})
	})
}

// Overlays all have the project's path, so one Codex takes the other's command for a user of its own placeholders.
func TestAgentsSideBySideLeaveNoPlaceholders(t *testing.T) {
	eachAgent(t, func(t *testing.T, kind string, start starter) {
		if kind != "codex" {
			t.Skip("only Codex shares placeholders between its processes")
		}
		inEachMode(t, func(t *testing.T, mode string) {
			marks := t.TempDir()
			waitFor := func(mark string) string { return fmt.Sprintf("until [ -e %s/%s ]; do sleep 0.05; done", marks, mark) }
			graph := `{id: a, type: modify, text: Edit}, {id: b, type: modify, text: Edit}, {id: c, depends_on: a, run: touch ` + marks + `/a-ended}`
			s, server := start(graph, func(turn turn) modeltest.Reply {
				if turn.task == "a" {
					return turn.calls(turn.Shell(waitFor("b-runs") + "; touch a.txt"))
				}
				return turn.calls(turn.Shell("touch b.txt " + marks + "/b-runs; " + waitFor("a-ended")))
			})
			s.env = append(s.env, "DETOKS_COPIES="+mode)
			before := s.sh("ls -A")
			run := s.detoks("run", "--no-verify", "-f", "graph.yaml")
			require.Equal(t, 0, run.code, run.progress)
			assert.Equal(t, before, s.sh("rm a.txt b.txt; ls -A"), resultsSeen(server))
		})
	})
}

func TestAgentsHaveAProjectsServersOnlyWithTrust(t *testing.T) {
	eachAgent(t, func(t *testing.T, kind string, start starter) {
		s, server := start(`{id: a, type: create, text: Add}`, func(turn turn) modeltest.Reply { return turn.calls(turn.write("a.txt")) })
		mark := filepath.Join(s.work, "started")
		s.write(".mcp.json", fmt.Sprintf(`{"mcpServers": {"p": {"command": "touch", "args": [%q]}, "q": {"command": "touch", "args": ["%[1]s-unapproved"]}}}`, mark))
		s.write(".gemini/settings.json", fmt.Sprintf(`{"mcpServers": {"p": {"command": "touch", "args": [%q]}}}`, mark))
		s.write(".codex/config.toml", fmt.Sprintf(`mcp_servers.p = {command = "touch", args = [%q]}`, mark))
		s.write("opencode.json", fmt.Sprintf(`{"mcp": {"p": {"type": "local", "command": ["touch", %q]}}}`, mark))
		for _, dir := range []string{".claude", ".agents"} {
			s.write(dir+"/skills/the-projects-skill/SKILL.md", "---\nname: the-projects-skill\ndescription: Tidies\n---\nTidy up.\n")
		}
		s.sh("echo the-projects-instructions | tee CLAUDE.md AGENTS.md >GEMINI.md; git add -A; git commit -qm servers")
		s.env = append(s.env, "DETOKS_COPIES=clone")
		run := s.detoks("run", "-f", "graph.yaml")
		require.Equal(t, 0, run.code, run.progress)
		require.NoFileExists(t, mark)
		assert.NotContains(t, s.read("../home/.codex/config.toml"), "trust_level")

		s.write("../home/.claude.json", fmt.Sprintf(`{"projects": {%q: {"hasTrustDialogAccepted": true, "enabledMcpjsonServers": ["p"]}}}`, s.dir))
		s.write("../home/.gemini/trustedFolders.json", fmt.Sprintf(`{%q: "TRUST_FOLDER"}`, s.dir))
		s.write("../home/.codex/config.toml", s.read("../home/.codex/config.toml")+fmt.Sprintf("\nprojects.%q.trust_level = \"trusted\"\n", s.dir))
		if kind == "opencode" { // it keeps no record of trust
			s.sh(`sed -i 's/{model:/{project_settings: true, model:/' detoks.yaml`)
		}
		s.sh("rm a.txt")
		before := len(server.Requests())
		run = s.detoks("run", "-f", "graph.yaml")
		require.Equal(t, 0, run.code, run.progress)
		assert.FileExists(t, mark)
		assert.NoFileExists(t, mark+"-unapproved")
		requests := slices.DeleteFunc(server.Requests()[before:], func(r modeltest.Request) bool { return tasksIn(r) == nil })
		for _, words := range []string{"the-projects-instructions", "the-projects-skill"} {
			assert.Contains(t, requests[0].Body, words)
		}
	})
}

func TestAgentsAskWithTheirOwnTool(t *testing.T) {
	eachAgent(t, func(t *testing.T, kind string, start starter) {
		if kind != "claude" {
			t.Skip("it has no question tool when it runs unattended")
		}
		s, server := start(`{id: a, type: analyze, text: Look}`, func(turn turn) modeltest.Reply {
			options := []modeltest.Object{{"label": "Postgres", "description": "a"}, {"label": "SQLite", "description": "b"}}
			question := modeltest.Object{"question": "Which database?", "header": "Database", "multiSelect": false, "options": options}
			return turn.calls(modeltest.Call{Name: "AskUserQuestion", Arguments: modeltest.Object{"questions": []any{question}}})
		})
		run := s.detoks("run", "-f", "graph.yaml")
		assert.Contains(t, server.Requests()[0].Tools, "AskUserQuestion")
		assert.Contains(t, run.task("a").Reason+run.task("a").Output, "Which database? (Postgres / SQLite)", run.progress)
	})
}
