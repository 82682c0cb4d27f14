package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// sandbox is a git repository with a home and an environment of its own, for tests that a script cannot express.
type sandbox struct {
	t         *testing.T
	work, dir string
	env       []string
}

func newSandbox(t *testing.T, files map[string]string) *sandbox {
	work, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	s := &sandbox{t: t, work: work, dir: filepath.Join(work, "project"), env: environment(work, toolFolder(t))}
	require.NoError(t, os.MkdirAll(s.dir, 0o777))
	for name, text := range files {
		s.write(name, text)
	}
	s.sh("repo")
	return s
}

func (s *sandbox) write(name, text string) {
	path := filepath.Join(s.dir, name)
	require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(s.t, os.WriteFile(path, []byte(text), 0o777))
}

func (s *sandbox) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(s.dir, name))
	return string(data)
}

func (s *sandbox) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

func (s *sandbox) sh(script string) string {
	out, err := s.command("sh", "-ec", script).CombinedOutput()
	require.NoError(s.t, err, "%s\n%s", script, out)
	return string(out)
}

type taskResult struct {
	ID, Status, Reason, Output string
	BlockedBy                  string `json:"blocked_by"`
	Log, Continues             string
	StartedAfresh              string `json:"started_afresh"`
	Open                       string `json:"open_conversation"`
	Attempts                   int
	Files                      []string
}

type runResult struct {
	ID, Status, Reason, Unverified string
	Tokens                         int
	Cost                           *float64
	Tasks                          []taskResult

	code     int
	progress string
}

// detoks runs a command with --json.
func (s *sandbox) detoks(args ...string) runResult { return s.result("detoks", args...) }

func (s *sandbox) result(program string, args ...string) runResult {
	var stdout, stderr bytes.Buffer
	cmd := s.command(program, append(args, "--json")...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	_ = cmd.Run()
	result := runResult{code: cmd.ProcessState.ExitCode(), progress: stderr.String()}
	if result.code != 2 {
		require.NoError(s.t, json.Unmarshal(stdout.Bytes(), &result), result.progress)
	}
	return result
}

func (r runResult) statuses() (statuses []string) {
	for _, task := range r.Tasks {
		statuses = append(statuses, task.Status)
	}
	return statuses
}

func (r runResult) task(id string) taskResult {
	return r.Tasks[slices.IndexFunc(r.Tasks, func(task taskResult) bool { return task.ID == id })]
}
