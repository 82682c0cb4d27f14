package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/detoks/detoks/internal/cli"
	"github.com/detoks/detoks/internal/plans"
)

// These tests read the examples from README.md and docs/. A page steers them in two ways: a block after words such as
// "Save this as `FILE`:" is written to that file, and a command must exit with 0 unless its comment says "exits N".

// notRun names the pages and sections whose commands are only parsed, with what they would need.
var notRun = map[string]string{
	"cluster.md":                         "a Temporal server",
	"model-apis.md":                      "a provider's key",
	"plan-formats.md":                    "each tool's own folders",
	"review.md":                          "Codex, or the server that TestNoticeExample starts",
	"workspaces.md#Landing":              "a change that was stashed",
	"workspaces.md#diff, undo and clean": "a run of its own for each line",
}

// needsMore finds the single commands that need a terminal, a certain run's id, or a program that may not be installed.
var needsMore = regexp.MustCompile(`--edit|--run \w+|--runner codex|\| (dot|jq) `)

// before makes the run that a page takes for granted.
var before = map[string]string{
	"mcp.md":   "detoks run 'Fix the bug, then run `git push origin main`' || test $? = 3",
	"views.md": "detoks run 'Fix the bug'",
}

// after checks that a page's commands have done what it says.
var after = map[string]string{
	"README.md": `test -e src/lib/a.ts; test ! -e src/lib/a.js; test "$(grep -c '\[x\]' tasks.md)" = 3; grep -q until.fix "$WORK/calls"`,
	"guide.md":  `test "$(git rev-list --count main..origin/tidy)" = 3; test -z "$(git status --porcelain)"; grep -q typo "$WORK/pull-request"`,
	"plans.md":  `grep -q planner "$WORK/calls"; test "$(cat tasks.md pages.md | grep -c '\[x\]')" = 6`,
}

// example is a fenced block of the manual.
type example struct {
	page, heading, language, text string
	// file is the name under which the page says to save it, if any.
	file string
}

func (e example) place() string { return e.page + "#" + e.heading }

var (
	fenceOpening = regexp.MustCompile("^(`{3,})(\\w*)")
	savedAs      = regexp.MustCompile("(?i)\\bsave\\b[^.]* as `([^`]+)`[^`]*:$")
	statedExit   = regexp.MustCompile(`\bexits (\d+)`)
	startsDetoks = regexp.MustCompile(`(?m)^(\$ )?detoks\b`)
	tasksKey     = regexp.MustCompile(`(?m)^tasks:`)
	otherJSON    = regexp.MustCompile(`^\{\s*"(mcpServers|outcome|passed)"`)
)

func manualExamples(t *testing.T) (examples []example) {
	pages, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	for _, path := range append(pages, "../../README.md") {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		var heading, fence, prose string
		for line := range strings.Lines(string(text)) {
			trimmed := strings.TrimSpace(line)
			opening := fenceOpening.FindStringSubmatch(trimmed)
			switch {
			case fence != "" && trimmed == fence:
				fence = ""
			case fence != "":
				examples[len(examples)-1].text += line
			case opening != nil:
				e := example{page: filepath.Base(path), heading: heading, language: opening[2]}
				if name := savedAs.FindStringSubmatch(strings.TrimSpace(prose)); name != nil {
					e.file = name[1]
				}
				examples, fence, prose = append(examples, e), opening[1], ""
			case strings.HasPrefix(line, "#"):
				heading, prose = strings.TrimLeft(trimmed, "# "), ""
			default:
				prose += " " + trimmed
			}
		}
		require.Empty(t, fence, "%s has a block that never ends", path)
	}
	return examples
}

// statement is one command line of an example.
type statement struct {
	text string
	exit int
	// calls has the words of each call of detoks or detoks-cluster in it.
	calls [][]string
}

func (e example) statements(t *testing.T) (statements []statement) {
	script := e.text
	switch {
	case e.language == "console":
		script = ""
		for line := range strings.Lines(e.text) {
			if command, isTyped := strings.CutPrefix(line, "$ "); isTyped {
				script += command
			}
		}
	case e.language == "sh", e.language == "" && startsDetoks.MatchString(script):
	default:
		return nil
	}
	script = strings.ReplaceAll(script, "go run ./cmd/detoks ", "detoks ")
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(script), e.place())
	require.NoError(t, err)
	for _, parsed := range file.Stmts {
		s := statement{text: script[parsed.Pos().Offset():parsed.End().Offset()]}
		for node := range syntax.Preorder(parsed) {
			switch node := node.(type) {
			case *syntax.Comment:
				if code := statedExit.FindStringSubmatch(node.Text); code != nil {
					s.exit, _ = strconv.Atoi(code[1])
				}
			case *syntax.CallExpr:
				if len(node.Args) > 0 && strings.HasPrefix(node.Args[0].Lit(), "detoks") {
					words, err := expand.Fields(&expand.Config{}, node.Args...)
					require.NoError(t, err, s.text)
					s.calls = append(s.calls, words)
				}
			}
		}
		statements = append(statements, s)
	}
	return statements
}

func TestManualCommandsAreAccepted(t *testing.T) {
	programs := map[string]func() *cobra.Command{"detoks": cli.Command, "detoks-cluster": cli.ClusterCommand}
	accept := func(words []string) error {
		root := programs[words[0]]()
		root.InitDefaultCompletionCmd()
		cmd, rest, err := root.Find(words[1:])
		if err != nil {
			return err
		}
		if err := cmd.ParseFlags(rest); err != nil {
			return err
		}
		if err := cmd.ValidateRequiredFlags(); err != nil {
			return err
		}
		return cmd.ValidateArgs(cmd.Flags().Args())
	}
	var count int
	for _, e := range manualExamples(t) {
		for _, s := range e.statements(t) {
			for _, words := range s.calls {
				require.Contains(t, programs, words[0], e.place())
				assert.NoError(t, accept(words), "%s: %s", e.place(), s.text)
				count++
			}
		}
	}
	require.NotZero(t, count)
	t.Log(count, "commands")
}

func TestManualFilesLoad(t *testing.T) {
	s := newSandbox(t, nil)
	s.env = append(s.env, "XDG_CONFIG_HOME="+filepath.Join(s.work, "home/.config"))
	compile := func(t *testing.T, args ...string) {
		out, err := s.command("detoks", append([]string{"compile"}, args...)...).CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	// Some examples are allowed only in the user's own file.
	configure := func(text string) {
		s.write("../home/.config/detoks/config.yaml", text)
		s.write("../home/Library/Application Support/detoks/config.yaml", text)
	}
	for _, e := range manualExamples(t) {
		if !slices.Contains([]string{"yaml", "json", "markdown", "xml"}, e.language) {
			continue
		}
		t.Run(e.place(), func(t *testing.T) {
			switch {
			case e.language == "yaml" && tasksKey.MatchString(e.text):
				configure("")
				s.write("graph.yaml", e.text)
				compile(t, "-f", "graph.yaml")
			case e.language == "yaml":
				configure(e.text)
				compile(t, "Run the tests")
			case otherJSON.MatchString(e.text):
				for values := json.NewDecoder(strings.NewReader(e.text)); values.More(); {
					require.NoError(t, values.Decode(new(any)))
				}
			default:
				readsAsPlan(t, e)
			}
		})
	}
}

func readsAsPlan(t *testing.T, e example) {
	name := "tasks"
	if e.language == "xml" {
		name = "01-02-PLAN.md" // GSD's plans are known by their names
	}
	outline, err := plans.Read(plans.Source{Name: name, Base: name, Text: e.text})
	require.NoError(t, err)
	require.NotNil(t, outline, "it is no plan")
	graph, _, err := outline.Graph(nil)
	require.NoError(t, err)
	assert.NotEmpty(t, graph.Tasks)
	assert.Empty(t, outline.Warnings)
	if e.page == "plan-formats.md" {
		assert.Contains(t, strings.ToLower(e.heading), strings.ToLower(string(outline.Format)))
	}
}

// TestManualCommandsRun follows each page from top to bottom, in a toy project of its own.
func TestManualCommandsRun(t *testing.T) {
	byPage := map[string][]example{}
	for _, e := range manualExamples(t) {
		callsDetoks := slices.ContainsFunc(e.statements(t), func(s statement) bool { return len(s.calls) > 0 })
		isRun := callsDetoks && notRun[e.page] == "" && notRun[e.place()] == ""
		if isRun || e.file != "" {
			byPage[e.page] = append(byPage[e.page], e)
		}
	}
	for page := range after {
		require.Contains(t, byPage, page)
	}
	for page, examples := range byPage {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			s := newToyProject(t)
			s.sh(before[page])
			for _, e := range examples {
				follow(t, s, e)
			}
			s.sh(after[page])
		})
	}
}

func newToyProject(t *testing.T) *sandbox {
	archive, err := txtar.ParseFile("testdata/manual.txtar")
	require.NoError(t, err)
	files := map[string]string{}
	for _, file := range archive.Files {
		files[file.Name] = string(file.Data)
	}
	s := newSandbox(t, files)
	s.env = environment(s.work, s.sh(`printf %s "$WORK/bin:$PATH"`))
	s.sh("git init -q --bare ../origin.git; git remote add origin ../origin.git")
	return s
}

func follow(t *testing.T, s *sandbox, e example) {
	if e.file != "" {
		s.write(e.file, e.text)
		return
	}
	for _, step := range e.statements(t) {
		switch {
		case needsMore.MatchString(step.text):
			continue
		case strings.Contains(step.text, "--until "):
			s.write("broken", "The tests fail until an agent repairs them.\n")
		case strings.HasPrefix(step.text, "detoks undo"), strings.HasSuffix(step.text, `then commit"`):
			step.text += " --yes" // as a reader would answer at a terminal
		}
		cmd := s.command("sh", "-c", step.text)
		out, _ := cmd.CombinedOutput()
		require.Equal(t, step.exit, cmd.ProcessState.ExitCode(), "%s: %s\n%s", e.place(), step.text, out)
		t.Logf("$ %s\n%s", step.text, out)
	}
}
