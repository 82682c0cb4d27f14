package tools

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// caller returns a function that gives a tool's result, or its error after "error: ".
func caller(t *testing.T, env Env) func(name string, pairs ...any) string {
	all := All(env)
	return func(name string, pairs ...any) string {
		arguments := map[string]any{}
		for pair := range slices.Chunk(pairs, 2) {
			arguments[pair[0].(string)] = pair[1]
		}
		text, err := json.Marshal(arguments)
		require.NoError(t, err)
		result, err := all[slices.IndexFunc(all, func(tool Tool) bool { return tool.Name == name })].Call(t.Context(), string(text))
		if err != nil {
			return "error: " + err.Error()
		}
		return result
	}
}

func TestCalculator(t *testing.T) {
	call := caller(t, Env{})
	for expression, want := range map[string]string{
		"0.1 + 0.2": "0.3", "7/2": "3.5", "1/3": "1/3 (about 0.333333333333)", "2**100": "1267650600228229401496703205376", "-2^2": "-4", "2^3^2": "512",
		"2^-2": "0.25", "(1+2)*3 - 10 % 4": "7", "-7 % 3": "2", "1e3": "1000", "010": "10", "9007199254740993 + 0": "9007199254740993",
		"1/0": "error: division by zero", "9^9^9": "error: the result is too large", "2^0.5": "error: only a whole power is exact",
		"1,000": `error: unexpected ","`, "(1": "error: a bracket is not closed", "": "error: a number is missing at the end", "os.exit()": `error: unexpected "o"`,
	} {
		assert.Equal(t, want, call("calculator", "expression", expression), expression)
	}
	assert.Contains(t, call("calculator", "expr", "1"), "error: bad arguments")
	assert.Contains(t, call("calculator", "expression", 1), "error: bad arguments")
}

func TestWordsAndTime(t *testing.T) {
	call := caller(t, Env{Now: func() time.Time { return time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC) }})
	assert.Equal(t, "3", call("word_count", "text", " 하나  two\nthree "))
	assert.Equal(t, "2030-01-02T03:04:05Z (Wednesday)", call("current_time"))
}

func TestFiles(t *testing.T) {
	root := t.TempDir()
	call := caller(t, Env{Root: root, Dir: filepath.Join(root, "sub")})
	assert.Equal(t, "Written.", call("write_file", "path", "new/a.txt", "content", "one\r\ntwo\r\ntwo\r\n"))
	assert.Contains(t, call("edit_file", "path", "new/a.txt", "old", "two", "new", "2"), "2 times")
	assert.Equal(t, "Edited.", call("edit_file", "path", "new/a.txt", "old", "one\ntwo", "new", "1\n2"))
	assert.Equal(t, "2\r\ntwo\r\n", call("read_file", "path", filepath.Join(root, "sub/new/a.txt"), "line", 2))
	assert.Equal(t, "new/a.txt\n", call("list_files", "path", ".."))
	assert.Equal(t, "new/a.txt:3: two\r\n", call("search", "pattern", "t.o"))

	call("write_file", "path", "long", "content", strings.Repeat("123456789\n", 10_000))
	assert.True(t, strings.HasSuffix(call("read_file", "path", "long"), "[The file goes on at line 3267.]"))
}

func TestFilesStayInTheWorkspace(t *testing.T) {
	outside := t.TempDir()
	root := filepath.Join(outside, "root")
	require.NoError(t, os.MkdirAll(filepath.Join(root, ".git/hooks"), 0o777))
	require.NoError(t, os.WriteFile(filepath.Join(outside, "secret"), []byte("hidden"), 0o666))
	for link, target := range map[string]string{"up": "..", "file": "../secret", "absolute": outside, "hooks": ".git/hooks", "dangling": ".git/new"} {
		require.NoError(t, os.Symlink(target, filepath.Join(root, link)))
	}
	call := caller(t, Env{Root: root, Dir: root})
	for _, path := range []string{"../secret", filepath.Join(outside, "secret"), "up/secret", "file", "absolute/secret"} {
		assert.Contains(t, call("read_file", "path", path), "error: ", path)
		assert.Contains(t, call("write_file", "path", path, "content", "x"), "error: ", path)
		assert.Contains(t, call("edit_file", "path", path, "old", "hidden", "new", "x"), "error: ", path)
	}
	assert.Equal(t, "Nothing was found.", call("search", "pattern", "hidden"))
	assert.Contains(t, call("list_files", "path", "up"), "error: ")
	for _, path := range []string{".git/config", ".GIT/config", "a/../.git/x", "sub/.git", ".detoks/state.db", "hooks/pre-commit", "dangling"} {
		assert.Contains(t, call("write_file", "path", path, "content", "x"), "error: ", path)
	}
	assert.NoFileExists(t, filepath.Join(root, ".git/new"))
}
