package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCtrlZSuspendsTheTasks(t *testing.T) {
	s := newSandbox(t, map[string]string{
		"graph.yaml": "tasks: [{id: a, type: create, text: 'echo $$ >$WORK/pid; await test -e $WORK/go; touch made'}]",
		"stopped":    `ps -o stat= -p "$1" | grep -q T`,
	})
	run := s.command("detoks", "run", "-f", "graph.yaml")
	run.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, run.Start())
	defer func() { _ = run.Process.Kill() }()
	task := strings.TrimSpace(s.sh("await test -s ../pid; cat ../pid"))
	require.NoError(t, run.Process.Signal(syscall.SIGTSTP))
	s.sh(fmt.Sprintf("await sh stopped %s; await sh stopped %d; touch ../go", task, run.Process.Pid))
	require.NoError(t, run.Process.Signal(syscall.SIGCONT))
	require.NoError(t, run.Wait())
	require.FileExists(t, s.dir+"/made")
}
