package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"detoks": main}) }

// toolFolder links the few programs that tests need, so that detoks never finds
// a coding agent that is installed on this machine.
func toolFolder(t *testing.T) string {
	dir := t.TempDir()
	for name := range strings.FieldsSeq(`detoks git go gofmt sh cat sleep mkdir rm mv cp ln ls touch chmod sed grep sort head tail wc tr cut find
		env true false test echo printf dd cmp diff kill ps date dirname basename uname setsid npm node make git-lfs`) {
		if path, err := exec.LookPath(name); err == nil {
			require.NoError(t, os.Symlink(path, filepath.Join(dir, name)))
		}
	}
	helpers, err := filepath.Abs("testdata/bin")
	require.NoError(t, err)
	return dir + string(os.PathListSeparator) + helpers
}

// environment has no key, and nothing of the user's configuration.
func environment(work, path string) []string {
	return []string{
		"PATH=" + path, "WORK=" + work, "HOME=" + filepath.Join(work, "home"), "GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
}

func TestScripts(t *testing.T) {
	path := toolFolder(t)
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	require.NoError(t, err)
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, environment(env.WorkDir, path)...)
			env.Vars = append(env.Vars, "GOCACHE="+strings.TrimSpace(string(goCache)), "GOTOOLCHAIN=local", "GOPROXY=off", "CHECKOUT="+checkout)
			return os.MkdirAll(filepath.Join(env.WorkDir, "home"), 0o700)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "lines": lines},
		Condition: func(condition string) (bool, error) {
			if condition == "root" {
				return os.Geteuid() == 0, nil
			}
			return false, fmt.Errorf("unknown condition %q", condition)
		},
	})
}

// exits CODE PROGRAM ARGS… runs a program and checks its exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// lines FILE LINE… checks a file's whole content.
func lines(ts *testscript.TestScript, _ bool, args []string) {
	want := ""
	for _, line := range args[1:] {
		want += line + "\n"
	}
	if got := ts.ReadFile(args[0]); got != want {
		ts.Fatalf("%s holds %q, want %q", args[0], got, want)
	}
}
