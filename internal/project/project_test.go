package project

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// projectWith writes files, of which "user" is the user's own configuration.
func projectWith(t *testing.T, files map[string]string) Project {
	root := t.TempDir()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	for name, text := range files {
		path := filepath.Join(root, name)
		if name == "user" {
			dir, err := os.UserConfigDir()
			require.NoError(t, err)
			path = filepath.Join(dir, "detoks", "config.yaml")
		}
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	}
	return Project{Root: root, Dir: root}
}

func TestCommands(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  Commands
	}{
		"make, not its variables or its install": {map[string]string{"Makefile": "build := x\r\ntest lint: dep\r\n\tgo\r\ninstall:\r\n"}, Commands{Test: "make test", Lint: "make lint"}},
		"a Taskfile":                             {map[string]string{"Taskfile.yml": "tasks: {test: {}, fmt: {}}"}, Commands{Test: "task test", Format: "task fmt"}},
		"just, without required arguments":       {map[string]string{"justfile": "test *args:\n  x\nbuild target:\n  y\n"}, Commands{Test: "just test"}},
		"npm init's test is none":                {map[string]string{"package.json": "\ufeff" + `{"scripts": {"test": "echo no test specified", "lint": "x"}}`}, Commands{Lint: "npm run lint", Install: "npm install"}},
		"a watcher runs once":                    {map[string]string{"package.json": `{"scripts": {"test": "tsc && vitest"}}`}, Commands{Test: "npm test -- --run", Install: "npm install"}},
		"the lock file names the manager":        {map[string]string{"package.json": `{"scripts": {"test": "x"}}`, "pnpm-lock.yaml": ""}, Commands{Test: "pnpm test", Install: "pnpm install"}},
		"uv":                                     {map[string]string{"pyproject.toml": "[tool.pytest.ini_options]", "uv.lock": ""}, Commands{Test: "uv run pytest", Build: "uv build", Install: "uv sync"}},
		"configuration, then make, then the language": {
			map[string]string{"detoks.yaml": "commands: {test: make check}", "Makefile": "test lint:\n", "go.mod": ""},
			Commands{"make check", "make lint", "go build ./...", "go fmt ./...", "go mod download"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := projectWith(t, c.files)
			config, err := p.Config()
			require.NoError(t, err)
			commands, _, notices := p.Commands(config)
			assert.Equal(t, c.want, commands)
			assert.Empty(t, notices)
		})
	}
}

func TestCommandsFromASubfolder(t *testing.T) {
	p := projectWith(t, map[string]string{"Makefile": "lint:\n", "web/package.json": `{"scripts": {"test": "x"}}`, "web/Taskfile.yml": "tasks: ["})
	p.Dir = filepath.Join(p.Root, "web")
	commands, _, notices := p.Commands(Config{})
	assert.Equal(t, Commands{Test: "npm test", Lint: "cd .. && make lint", Install: "npm install"}, commands)
	assert.Len(t, notices, 1)
}

func TestTheProjectsFileIsOverTheUsers(t *testing.T) {
	config, err := projectWith(t, map[string]string{
		"user":        "runner: codex\nmax_cost: 5\ncommands: {test: a, lint: b}\nrunners: {codex: {model: m}}",
		"detoks.yaml": "runner: gemini\ncommands: {test: c}",
	}).Config()
	require.NoError(t, err)
	assert.Equal(t, "gemini", config.Runner)
	assert.InDelta(t, 5, config.MaxCost, 0)
	assert.Equal(t, Commands{Test: "c", Lint: "b"}, config.Commands)
	assert.Equal(t, "m", config.Runners["codex"].Model)
}

func TestEveryMistakeHasItsPlace(t *testing.T) {
	_, err := projectWith(t, map[string]string{"detoks.yaml": "runer: x\nmax_time: 5\nrunners:\n  a: {kind: comand}\n  b: {kind: command}\n"}).Config()
	require.Error(t, err)
	for _, want := range []string{`detoks.yaml:1:1: unknown key "runer"; did you mean "runner"?`, `:2:11: "max_time" must be a time`, `did you mean "command"?`, `:5:3: runner "b" needs a "command"`} {
		assert.ErrorContains(t, err, want)
	}
}

func TestScriptsLeaveOutWhatIsGated(t *testing.T) {
	p := projectWith(t, map[string]string{
		"Makefile":     ".PHONY: docs\ndocs deploy install:\n",
		"package.json": `{"scripts": {"types": "tsc", "loop": "npm run loop", "up": "sh deploy", "ship": "npm run up", "pack": "x", "postpack": "npm run ship"}}`,
	})
	isGated := func(command string) bool { return strings.Contains(command, "deploy") }
	assert.Equal(t, []string{"make docs", "npm run loop", "npm run types"}, p.Scripts(isGated))
}
