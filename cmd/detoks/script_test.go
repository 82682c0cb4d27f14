package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/internal/copies"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"detoks": main}) }

// toolFolder links the few programs that tests need, so that detoks never finds
// a coding agent that is installed on this machine.
func toolFolder(t *testing.T) string {
	dir := t.TempDir()
	for name, path := range toolPaths() {
		require.NoError(t, os.Symlink(path, filepath.Join(dir, name)))
	}
	helpers, err := filepath.Abs("testdata/bin")
	require.NoError(t, err)
	return dir + string(os.PathListSeparator) + helpers
}

// toolPaths looks for the programs once, since asking an interpreter takes longer than many tests do.
var toolPaths = sync.OnceValue(func() map[string]string {
	paths := map[string]string{}
	for name := range strings.FieldsSeq(`detoks git go gofmt sh cat sleep mkdir rm mv cp ln ls touch chmod sed grep sort head tail wc tr cut find
		env true false test echo printf dd cmp diff kill ps date dirname basename uname setsid npm node make git-lfs tar gzip python3 readlink stat`) {
		if path, err := programPath(name); err == nil {
			paths[name] = path
		}
	}
	return paths
})

// programPath asks an interpreter where it is, since a version manager's shim needs the user's PATH and HOME.
func programPath(name string) (string, error) {
	question, isInterpreter := map[string][]string{
		"python3": {"-c", "import sys; print(sys.executable)"},
		"node":    {"-p", "process.execPath"},
	}[name]
	if !isInterpreter {
		return exec.LookPath(name)
	}
	answer, err := exec.Command(name, question...).Output()
	return strings.TrimSpace(string(answer)), err
}

// environment has no key, and nothing of the user's configuration.
func environment(work, path string) []string {
	return []string{
		"PATH=" + path, "WORK=" + work, "HOME=" + filepath.Join(work, "home"), "GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
}

// inEachMode runs a test with each kind of copy that works on this machine.
func inEachMode(t *testing.T, test func(t *testing.T, mode string)) {
	for _, mode := range []copies.Mode{copies.Overlay, copies.Clone} {
		t.Run(string(mode), func(t *testing.T) {
			pool, err := copies.Open(t.TempDir(), copies.Project{}, mode, nil)
			require.NoError(t, err)
			if err := pool.Check(); err != nil && os.Getenv("DETOKS_TEST_OVERLAYS") == "" {
				t.Skip(err)
			}
			test(t, string(mode))
		})
	}
}

// TestScripts runs the scripts that have a repository in both modes.
func TestScripts(t *testing.T) {
	scripts, err := filepath.Glob("testdata/script/*.txtar")
	require.NoError(t, err)
	var withCopies, others []string
	for _, script := range scripts {
		text, err := os.ReadFile(script)
		require.NoError(t, err)
		if bytes.Contains(text, []byte("exec repo")) {
			withCopies = append(withCopies, script)
		} else {
			others = append(others, script)
		}
	}
	inEachMode(t, func(t *testing.T, mode string) { runScripts(t, withCopies, mode) })
	t.Run("auto", func(t *testing.T) { runScripts(t, others, "auto") })
}

func runScripts(t *testing.T, files []string, mode string) {
	path := toolFolder(t)
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	require.NoError(t, err)
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	conditions := map[string]bool{"root": os.Geteuid() == 0, "overlay": mode == "overlay", "clone": mode == "clone"}
	testscript.Run(t, testscript.Params{
		Files: files,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, environment(env.WorkDir, path)...)
			env.Vars = append(env.Vars, "GOCACHE="+strings.TrimSpace(string(goCache)), "GOTOOLCHAIN=local", "GOPROXY=off", "CHECKOUT="+checkout, "DETOKS_COPIES="+mode)
			env.Defer(actAsUser(env.WorkDir, slices.Clone(env.Vars)))
			return os.MkdirAll(filepath.Join(env.WorkDir, "home"), 0o700)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "lines": lines},
		Condition: func(condition string) (bool, error) {
			holds, known := conditions[condition]
			if !known {
				return false, fmt.Errorf("unknown condition %q", condition)
			}
			return holds, nil
		},
	})
}

// actAsUser runs what testdata/bin/as-user asks for in $WORK/project. An agent cannot reach that folder from its copy.
func actAsUser(work string, environ []string) (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			requests, _ := filepath.Glob(filepath.Join(work, "as-user.*.sh"))
			for _, request := range requests {
				cmd := exec.CommandContext(ctx, "/bin/sh", "-e", request)
				cmd.Dir, cmd.Env = filepath.Join(work, "project"), environ
				suffix := ".ok"
				if cmd.Run() != nil {
					suffix = ".failed"
				}
				_ = os.Rename(request, request+suffix)
			}
		}
	}()
	return stop
}

// exits CODE PROGRAM ARGS… runs a program and checks its exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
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
