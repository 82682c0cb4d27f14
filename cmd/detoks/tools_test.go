//go:build tools

package main

import (
	"encoding/json"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// awkward means something in every language that task text is written into.
const awkward = `<i>"a"</i> &amp; \N %%{x}%% **b** #1; ] end 한글`

func toolSandbox(t *testing.T) *sandbox {
	graph, err := json.Marshal(map[string]any{"request": "<script>alert(1)</script>", "tasks": []map[string]any{
		{"id": "end", "type": "modify", "text": awkward}, {"id": "lint", "run": "sleep 0.2; echo '<img src=//x>'; false"},
		{"id": "test", "run": "sleep 0.6", "depends_on": "end"}, {"id": "docs", "run": "sleep 0.1", "depends_on": "end"},
		{"id": "build", "run": "true", "depends_on": []string{"lint", "test"}},
	}})
	require.NoError(t, err)
	s := newSandbox(t, map[string]string{"graph.json": string(graph), "../do/end": `sleep 0.4; echo '<img src=x>' >page.html; echo 'the answer'`})
	tools := os.Getenv("DETOKS_TOOLS")
	require.NotEmpty(t, tools, "run scripts/test-tools")
	s.env = append(s.env, "TOOLS="+tools, "NODE_PATH="+tools+"/web/node_modules", "LANG=C.UTF-8")
	return s
}

func program(t *testing.T, name string) string {
	path, err := exec.LookPath(name)
	require.NoError(t, err)
	return path
}

type sight struct {
	Text, Dark, Light            string
	Elements, Requests, Critical int
}

func (s *sandbox) browse(kind, file string) (seen sight) {
	script, err := filepath.Abs("testdata/browse.cjs")
	require.NoError(s.t, err)
	// Debian's chromium is a script that needs the usual programs.
	out := s.sh(fmt.Sprintf("PATH=$PATH:/usr/bin:/bin node %s %s $PWD/%s %s $TOOLS/screenshots", script, kind, file, program(s.t, "chromium")))
	require.NoError(s.t, json.Unmarshal([]byte(out), &seen), out)
	return seen
}

func TestWithChromium(t *testing.T) {
	s := toolSandbox(t)
	s.sh("detoks run -f graph.json || detoks report -o report.html")
	seen := s.browse("report", "report.html")
	assert.Zero(t, seen.Elements, "task text became markup")
	assert.Equal(t, 1, seen.Requests)
	assert.NotEqual(t, seen.Dark, seen.Light)
	assert.Equal(t, 2, seen.Critical)
	for _, want := range []string{awkward, "Do only that task", "the answer", "+<img src=x>"} {
		assert.Contains(t, seen.Text, want)
	}
}

func TestWithMermaid(t *testing.T) {
	s := toolSandbox(t)
	s.sh("detoks inspect -f graph.json --format mermaid >graph.mmd")
	seen := s.browse("mermaid", "graph.mmd")
	assert.Zero(t, seen.Elements, "task text became markup")
	assert.Contains(t, seen.Text, awkward)
}

func TestWithGraphviz(t *testing.T) {
	s := toolSandbox(t)
	drawn := s.sh(fmt.Sprintf("detoks inspect -f graph.json --format dot | %[1]s -Tpng -o $TOOLS/screenshots/dot.png -Tsvg", program(t, "dot")))
	assert.Contains(t, html.UnescapeString(drawn), awkward)
	assert.Equal(t, 4, strings.Count(drawn, `class="edge"`))
}

func TestWithTheMCPInspector(t *testing.T) {
	s := toolSandbox(t)
	const inspector = "$NODE_PATH/.bin/mcp-inspector --cli detoks mcp --method "
	assert.Equal(t, 8, strings.Count(s.sh(inspector+"tools/list"), `"inputSchema"`))
	assert.Contains(t, s.sh(inspector+"tools/call --tool-name run --tool-arg 'request=run `echo $((6 * 7))`'"), `\"output\":\"42\\n\"`)
}

// terminal is a shell in tmux, 80 columns wide.
type terminal struct {
	*sandbox
	tmux func(args ...string) string
}

func newTerminal(t *testing.T) terminal {
	s := toolSandbox(t)
	socket, err := os.MkdirTemp("", "tmux") // a socket's path has to be short
	require.NoError(t, err)
	tmux := func(args ...string) string {
		out, _ := s.command(program(t, "tmux"), append([]string{"-u", "-S", socket + "/socket"}, args...)...).CombinedOutput()
		return string(out)
	}
	tmux("new-session", "-d", "-x", "80", "-y", "24", "sh")
	t.Cleanup(func() {
		tmux("kill-server")
		_ = os.RemoveAll(socket)
	})
	return terminal{s, tmux}
}

// sees types a line, if there is one, and waits for the screen to show something.
func (term terminal) sees(typed, want string) (screen string) {
	if typed != "" {
		term.tmux("send-keys", "-l", typed+"\r")
	}
	for deadline := time.Now().Add(30 * time.Second); !strings.Contains(screen, want) && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		screen = term.tmux("capture-pane", "-p")
	}
	require.Contains(term.t, screen, want)
	return screen
}

func TestWithTheLiveView(t *testing.T) {
	term := newTerminal(t)
	graph := "tasks:\n- {id: gate, run: touch approved, approval: true}\n" + `- {id: noisy, text: ` + strings.Repeat("아주 긴 제목 ", 20) + `, run: "printf '\\033]2;hijacked\\007\\033[2Jworking\\n'; sleep 600"}` + "\n"
	for n := range 198 {
		graph += fmt.Sprintf("- {id: t%d, run: 'true', depends_on: noisy}\n", n)
	}
	term.write("live.yaml", graph)
	term.sees("detoks run -f live.yaml; echo exit $?", "working")
	assert.Contains(t, term.sees("", "Run it?"), "$ touch approved")
	assert.Contains(t, term.sees("y", "1/200"), "not shown")
	assert.FileExists(t, term.dir+"/approved")
	assert.NotContains(t, term.tmux("display", "-p", "#{pane_title}"), "hijacked")

	term.tmux("resize-window", "-x", "50", "-y", "12")
	assert.Equal(t, 1, strings.Count(term.sees("", "192 not"), "noisy"))
	term.tmux("send-keys", "C-c")
	term.sees("", "exit 130")
	term.tmux("resize-window", "-x", "80", "-y", "24")

	term.sees("clear; NO_COLOR=1 detoks run -f live.yaml --only gate; echo exit $?", "Run it?")
	assert.Contains(t, term.sees("n", "exit 1"), "[gate] failed: rejected")
}

func TestWithThePrompt(t *testing.T) {
	term := newTerminal(t)
	term.write("../editor", "#!/bin/sh\nif grep -q retrys \"$1\"; then change='/retrys/d;s/run: echo one/run: echo edited/'; else change='s/^stages/retrys: 1\\n&/'; fi\nsed -i \"$change\" \"$1\"\n")
	term.write("../do/t1", "echo explained")
	term.sees("EDITOR=../editor detoks; echo exit $?", "detoks>")
	term.sees("run `touch dropped`", "[d]rop?")
	term.sees("d", "nothing was run")
	term.sees("run `echo one`", "$ echo one")
	term.sees("e", `unknown key "retrys"`)
	term.sees("e", "$ echo edited")
	term.sees("r", "1 completed")
	term.sees("explain it", "read-only")
	term.sees("r", "explained")
	term.tmux("send-keys", "C-d")
	term.sees("", "exit 0")
	assert.Contains(t, term.read("../prompt.t1"), "edited", "a request continues the one before")
	assert.NoFileExists(t, term.dir+"/dropped")
}

func TestWithTheKeys(t *testing.T) {
	term := newTerminal(t)
	term.write("../do/paint", `if grep -q 'in 파랑' $WORK/prompt.paint; then echo blue >>wall; else echo red >wall; echo first line; echo painting; await false; fi`)
	term.write("../do/ask", `if grep -q 'The answer: SQLite' $WORK/prompt.ask; then echo '{"outcome": "needs_input", "command": "touch db"}'
else echo '{"outcome": "needs_input", "summary": "Which database?"}'; fi; test ! -e db || echo '{"outcome": "done"}'`)
	term.write("keys.yaml", "tasks: [{id: paint, type: create, text: Paint}, {id: hang, type: analyze, text: await false}, {id: ask, type: create, text: Store}]")
	press := func(key, want string) {
		term.tmux("send-keys", key)
		term.sees("", want)
	}
	term.sees("detoks run -f keys.yaml; echo exit $?", "Which database?")
	assert.Contains(t, term.sees("SQLite", "[a]lways"), "$ touch db")
	term.sees("a", "1/3")
	assert.Contains(t, term.read("../home/.config/detoks/allowed"), `"touch db"`)

	press("Down", "t tell")
	press("l", "first line")
	press("q", "t tell")
	press("d", "+red")
	press("q", "t tell")
	press("t", "Tell paint:")
	term.sees("in 파랑", "2/3")
	press("a", "Add after paint:")
	term.sees("run `cp wall copied`", "3/4")
	press("u", "Take back the edits of paint?")
	term.sees("y", "nothing was undone: a1 depends on paint")
	term.tmux("send-keys", "Down")
	press("s", "Stop hang?")
	term.sees("y", "exit 1")
	assert.Equal(t, "red\nblue\n", term.read("copied"))
}
