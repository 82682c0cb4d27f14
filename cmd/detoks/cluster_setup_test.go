//go:build cluster

package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// server is a Temporal development server on loopback, with its data in a file so that it can be restarted.
type server struct {
	t                  *testing.T
	dir, port, address string
	metricsPort        string
	process            *exec.Cmd
}

func freePort(t *testing.T) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	_, port, _ := net.SplitHostPort(free.Addr().String())
	return port
}

// calls returns how often clients have called an operation.
func (s *server) calls(operation string) (count int) {
	response, err := http.Get("http://127.0.0.1:" + s.metricsPort + "/metrics")
	require.NoError(s.t, err)
	defer func() { _ = response.Body.Close() }()
	counter := regexp.MustCompile(`(?m)^service_requests\{.*operation="` + operation + `".*service_name="frontend".*\} (\d+)$`)
	for _, match := range counter.FindAllSubmatch(must(io.ReadAll(response.Body)), -1) {
		count += must(strconv.Atoi(string(match[1])))
	}
	return count
}

func newServer(t *testing.T) *server {
	s := &server{t: t, dir: t.TempDir(), port: freePort(t), metricsPort: freePort(t)}
	s.address = "127.0.0.1:" + s.port
	s.start()
	t.Cleanup(s.kill)
	return s
}

func (s *server) temporal(args ...string) *exec.Cmd {
	cmd := exec.Command("temporal", args...)
	cmd.Env = []string{"HOME=" + s.dir, "TEMPORAL_ADDRESS=" + s.address}
	return cmd
}

func (s *server) start() {
	s.process = s.temporal("server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", s.port, "--db-filename", filepath.Join(s.dir, "db"),
		"--metrics-port", s.metricsPort, "--sqlite-pragma", "journal_mode=wal", "--sqlite-pragma", "synchronous=normal")
	require.NoError(s.t, s.process.Start())
	eventually(s.t, "the server is up", func() bool { return s.temporal("workflow", "count").Run() == nil })
}

func (s *server) kill() {
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
}

// cluster is a project, its remote, and three workers, each with a home of its own.
type cluster struct {
	*driver
	server  *server
	queue   string
	workers map[string]*exec.Cmd
}

// clusterProgram is built once, in the folder that testscript makes for detoks and removes after the last test.
var clusterProgram = sync.OnceValues(func() (string, error) {
	program := filepath.Join(filepath.Dir(toolPaths()["detoks"]), "detoks-cluster")
	if out, err := exec.Command("go", "build", "-o", program, "../detoks-cluster").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return program, nil
})

func buildCluster(t *testing.T) string {
	program, err := clusterProgram()
	require.NoError(t, err)
	return program
}

// workerKey is only in the workers' environment.
const workerKey = "sk-dummy-worker-0123456789abcdef"

func newCluster(t *testing.T, program string, server *server, slots int) *cluster {
	s := newSandbox(t, scenarioFiles)
	c := &cluster{server: server, queue: strings.ReplaceAll(t.Name(), "/", "-"), workers: map[string]*exec.Cmd{}}
	c.driver = &driver{sandbox: s, runFlags: []string{"--remote", "origin"}, afterDecision: "watch"}
	c.program = c.outside("detoks-cluster", fmt.Sprintf("#!/bin/sh\nexec %s --queue %s \"$@\"\n", program, c.queue))
	c.landed = func(name string) string {
		out, _ := s.command("git", "-C", "../remote.git", "show", "detoks/"+c.exits(0, "status").ID+":"+name).Output()
		return string(out)
	}
	s.env = append(s.env, "TEMPORAL_ADDRESS="+server.address)
	s.sh("git init -q --bare ../remote.git; git remote add origin ../remote.git")
	for n := range 3 {
		c.addWorker(fmt.Sprint("w", n), slots)
	}
	return c
}

func (c *cluster) addWorker(name string, slots int, variables ...string) {
	home := filepath.Join(c.work, name)
	c.sh(fmt.Sprintf("mkdir %[1]s; HOME=%[1]s repo --no-git", home))
	log, err := os.Create(home + ".log")
	require.NoError(c.t, err)
	worker := exec.Command(c.program, "worker", "--slots", fmt.Sprint(slots))
	worker.Dir, worker.Stderr = home, log
	worker.Env = append([]string{"WORKER=" + name, "ANTHROPIC_API_KEY=" + workerKey}, append(c.env, "HOME="+home)...)
	worker.Env = append(worker.Env, variables...)
	require.NoError(c.t, worker.Start())
	c.workers[name] = worker
	c.t.Cleanup(func() {
		_ = worker.Process.Signal(syscall.SIGTERM)
		_ = worker.Wait()
		_ = log.Close()
		if c.t.Failed() {
			c.t.Logf("worker %s:\n%.3000s", name, c.read("../"+name+".log"))
		}
	})
}

// submit starts a run and returns its id.
func (c *cluster) submit(tasks string, flags ...string) string {
	return strings.TrimSpace(c.sh(fmt.Sprintf("%s run --remote origin --detach -f %s %s", c.program, c.outside("graph.yaml", "tasks:"+tasks), strings.Join(flags, " "))))
}

// await returns the words of a file beside the project, once it has that many.
func (c *cluster) await(name string, count int) []string {
	eventually(c.t, name+" is written", func() bool { return len(c.words(name)) >= count })
	return c.words(name)
}

func (c *cluster) commits(id string) []string {
	return strings.Split(strings.TrimSpace(c.sh("git -C ../remote.git log --format=%s detoks/"+id)), "\n")
}
