//go:build cluster

package main

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/internal/app"
	detokscluster "github.com/detoks/detoks/internal/cluster"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

var (
	clusterTasks = flag.Int("cluster-tasks", 0, "run a graph of this many tasks on a cluster")
	recordTo     = flag.String("record", "", "write the history of the chosen test's run to this file")
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, 2*time.Minute, 50*time.Millisecond, what)
}

func TestCluster(t *testing.T) {
	program, shared := buildCluster(t), newServer(t)
	t.Run("scenarios", func(t *testing.T) {
		runScenarios(t, func(t *testing.T) *driver { return newCluster(t, program, shared, 2).driver })
	})
	for name, test := range map[string]func(*testing.T, *cluster){
		"killed": killedWorker, "frozen": frozenWorker, "gate": gateCutOff, "cancel": cancelled, "history": smallHistory, "inputs": sameInputs,
		"pushed": pushedTo, "mended": mendedWorkers, "growing": growingRun, "report": reported, "items": itemBranches,
		"lfs": largeFiles, "lfs-elsewhere": largeFilesElsewhere, "lfs-missing": withoutLFS, "lfs-refused": refusedUpload,
		"filter": missingFilter, "submodule": inSubmodule,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newCluster(t, program, shared, 1))
		})
	}
	t.Run("idle", func(t *testing.T) {
		t.Parallel()
		idleRun(t, newCluster(t, program, newServer(t), 1))
	})
	t.Run("restart", func(t *testing.T) {
		t.Parallel()
		restartedServer(t, newCluster(t, program, newServer(t), 1))
	})
}

// hangsOnce is a task that, on its first attempt, notes its worker and its process and waits to be released.
const hangsOnce = `if mkdir $WORK/once; then echo $WORKER $$ >$WORK/victim; await test -e $WORK/release; fi; echo $WORKER >>made`

func killedWorker(t *testing.T, c *cluster) {
	c.outside("do/edit", hangsOnce)
	c.outside("do/read.draft", "echo a draft")
	c.outside("do/read.review", `echo '{"passed": true, "codes": [], "issues": []}'`)
	id := c.submit(`
- {id: edit, text: Add a line}
- {id: read, text: Explain it, review: scripted}
- {id: flaky, retries: 1, run: '! mkdir $WORK/flaky', locks: db}
- {id: test, type: validate, run: test -e fixed, depends_on: edit, locks: db}
- {id: fix, type: modify, text: touch fixed, repairs: test}
- {id: gate, run: "true", approval: true, depends_on: [fix, read, flaky]}`, "--lost-after 5s")
	victim := c.await("victim", 2)
	require.NoError(t, c.workers[victim[0]].Process.Kill())
	c.sh("await gone " + c.outside("pid", victim[1]))

	r := c.exits(3, "watch")
	assert.Equal(t, 2, r.task("edit").Attempts)
	c.decide(0, "approve", "gate")
	made := strings.Fields(c.landed("made"))
	require.Len(t, made, 1)
	assert.NotEqual(t, victim[0], made[0])
	assert.Equal(t, []string{"touch fixed", "Add a line", "start"}, c.commits(id))
	c.record(id)
}

func (c *cluster) record(id string) {
	if *recordTo == "" {
		return
	}
	var history bytes.Buffer
	require.NoError(c.t, json.Compact(&history, []byte(c.history(id))))
	host := regexp.MustCompile(`([@"])` + regexp.QuoteMeta(must(os.Hostname())) + `([@:])`)
	require.NoError(c.t, os.WriteFile(*recordTo, host.ReplaceAll(history.Bytes(), []byte("${1}host$2")), 0o666))
}

// One run has a round, a change that is sent back, a stopped task, a resume and a closing check that is added and repaired.
func growingRun(t *testing.T, c *cluster) {
	c.withHelper("commands: {test: test -e closed || test ! -e use2.sh}")
	c.outside("do/closing.fix", "touch closed")
	id := c.submit(`
- {id: hang, run: 'echo x >$WORK/hanging; await test -e $WORK/release'}
- {id: rename, type: modify, text: Rename the helper, check: sh test.sh}
- {id: caller, type: modify, text: Add a caller}
- {id: twice, type: modify, text: echo x >>count, check: test $(wc -l <count) = 2, depends_on: rename}
- {id: gate, run: "true", approval: true}` + renameSignal)
	c.await("hanging", 1)
	require.NoError(t, c.server.temporal("workflow", "signal", "--workflow-id", id, "--identity", "test", "--name", "order", "--input", `{"Stop": true}`).Run())
	assert.Equal(t, "stopped by the user", c.exits(1, "watch").task("hang").Reason)

	c.outside("release", "")
	r := c.exits(0, "resume", "--yes")
	assert.Equal(t, "completed", r.task("closing.recheck").Status)
	assert.Equal(t, "new\nx\nx\n", c.landed("use2.sh")+c.landed("count"))
	c.record(id)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A worker that was given up for lost comes back with a finished change, which must not land as well.
func frozenWorker(t *testing.T, c *cluster) {
	c.outside("do/edit", hangsOnce)
	id := c.submit(" [{id: edit, text: Add a line}, {id: gate, run: cat made, approval: true, depends_on: edit}]", "--lost-after 5s")
	victim := c.await("victim", 2)
	frozen := c.workers[victim[0]].Process
	require.NoError(t, frozen.Signal(syscall.SIGSTOP))
	c.outside("release", "")
	r := c.result(c.program, "watch")
	require.NoError(t, frozen.Signal(syscall.SIGCONT))
	require.Equal(t, 3, r.code, r.progress)

	c.decide(0, "approve", "gate")
	assert.Len(t, strings.Fields(c.landed("made")), 1)
	assert.NotContains(t, c.landed("made"), victim[0])
	assert.Len(t, c.commits(id), 2)
}

func gateCutOff(t *testing.T, c *cluster) {
	c.submit(" [{id: deploy, approval: true, run: 'echo x >>$WORK/deployed; "+hangsOnce+"'}]", "--yes --lost-after 5s")
	require.NoError(t, c.workers[c.await("victim", 2)[0]].Process.Kill())
	assert.Equal(t, "needs approval again: its worker was lost", c.exits(3, "watch").task("deploy").Reason)
	assert.Len(t, c.words("deployed"), 1)
	c.decide(0, "approve", "deploy")
	assert.Len(t, c.words("deployed"), 2)
}

func cancelled(t *testing.T, c *cluster) {
	c.outside("do/hang", `test -e $WORK/release && exec touch late; setsid sleep 600 & echo $! >$WORK/child; echo $$ >$WORK/parent; wait`)
	c.submit(`
- {id: first, type: create, text: echo landed >early}
- {id: hang, text: Add a line, depends_on: first}
- {id: last, run: "true", depends_on: hang}`)
	c.await("parent", 1)
	c.sh(c.program + " cancel")
	assert.Equal(t, []string{"completed", "interrupted", "pending"}, c.exits(130, "watch").statuses())
	c.sh("gone ../parent ../child")
	assert.Equal(t, "landed\n", c.landed("early"))

	c.outside("release", "")
	assert.Equal(t, 1, c.exits(0, "resume").task("first").Attempts)
}

// One attempt ends while the server is away, and one goes on past its return. Neither is paid for twice.
func restartedServer(t *testing.T, c *cluster) {
	id := c.submit(`
- {id: during, type: create, text: 'echo x >>$WORK/started; await test -e $WORK/down; echo x >>during; echo x >$WORK/ended'}
- {id: after, type: create, text: 'echo x >>$WORK/started; await test -e $WORK/up; echo x >>after'}
- {id: last, type: validate, run: cat during after, depends_on: [during, after]}`)
	c.await("started", 2)
	watched := make(chan runResult)
	go func() { watched <- c.result(c.program, "watch", "--run", id) }()
	c.server.kill()
	c.outside("down", "")
	c.await("ended", 1)
	c.server.start()
	c.outside("up", "")
	<-watched

	r := c.exits(0, "watch")
	assert.Equal(t, "x\nx\n", r.task("last").Output)
	assert.Len(t, c.words("started"), 2)
	assert.Len(t, c.commits(id), 3)
}

// The heartbeats are the clock: while a task only runs, whoever follows it asks nothing.
func idleRun(t *testing.T, c *cluster) {
	c.submit(" [{id: hang, run: 'await test -e $WORK/release'}]", "--lost-after 9s")
	watched := make(chan runResult)
	go func() { watched <- c.result(c.program, "watch") }()
	eventually(t, "the run is followed", func() bool { return c.server.calls("QueryWorkflow") > 0 })
	queriesAfter := func(heartbeats int) int {
		until := c.server.calls("RecordActivityTaskHeartbeat") + heartbeats
		eventually(t, "heartbeats come", func() bool { return c.server.calls("RecordActivityTaskHeartbeat") >= until })
		return c.server.calls("QueryWorkflow")
	}
	settled := queriesAfter(4)
	assert.Equal(t, settled, queriesAfter(2))
	c.outside("release", "")
	assert.Equal(t, "completed", (<-watched).Status)
}

func itemBranches(t *testing.T, c *cluster) {
	onBranch := func(branch string) string {
		return c.sh("git -C ../remote.git log --reverse --format= --name-only main.." + branch)
	}
	push := func(branch, from, file string) {
		c.sh(fmt.Sprintf("rm -rf ../other; git clone -q -b %s ../remote.git ../other; cd ../other; touch %s; git add -A; git commit -qm mine; git push -q origin HEAD:refs/heads/%s", from, file, branch))
	}
	c.sh("git push -q origin main; echo uncommitted >>shared; git branch fix/mine")
	push("fix/old", "main", "earlier")
	// All items write the same file, and none may see another's.
	r := c.run(1, `
- {id: edit, run: 'test "$1" = idle || echo "$1" >>own', for_each: {items: ["#12", "src/a b.js", old, idle, stuck]}}
- {id: more, run: 'test "$1" = idle || cp own copy', for_each: {with: edit}, depends_on: edit}
- {id: test, run: 'test "$1" != stuck || test -e help', for_each: {with: edit}, depends_on: more}`, "--branch", "fix/{item}")
	assert.Contains(t, r.progress, "such as to shared, are not sent")
	assert.Contains(t, r.progress, "which differ: fix/mine")
	assert.Equal(t, "fix/12\nfix/old\nfix/src-a-b.js\nfix/stuck\nmain\n", c.sh("git -C ../remote.git branch --format='%(refname:short)'"))
	assert.Equal(t, "own\ncopy\n", onBranch("fix/12"))
	assert.Equal(t, "earlier\nown\ncopy\n", onBranch("fix/old"))
	assert.Equal(t, "#12\nsrc/a b.js\nold\n", c.sh("git -C ../remote.git show fix/12:copy fix/src-a-b.js:copy fix/old:copy"))
	c.record(r.ID)

	push("fix/stuck", "fix/stuck", "help")
	assert.Contains(t, c.exits(0, "resume").progress, "git ls-remote --heads")
	assert.Equal(t, "own\ncopy\nhelp\n", onBranch("fix/stuck"))
	assert.Equal(t, "own\ncopy\n", onBranch("fix/12"))
	assert.Contains(t, c.sh(c.program+" report"), "fix/src-a-b.js")

	// Agents' changes are checked on their own branch, and what is pushed to one during a pause is built on.
	const agents = ` [{id: add, type: create, text: "echo {item} >>new", check: 'test "$(cat new)" = $1', for_each: {items: [a, b]}},
		{id: gate, run: echo $1 >late, approval: true, for_each: {with: add}, depends_on: add}]`
	c.run(3, agents, "--branch", "agent/{item}")
	assert.Equal(t, "a\nb\n", c.sh("git -C ../remote.git show agent/a:new agent/b:new"))
	push("agent/a", "agent/a", "late")
	assert.Contains(t, c.result(c.program, "resume", "--yes").progress, "git ls-remote --heads")
	assert.Equal(t, "a\nb\n", c.sh("git -C ../remote.git show agent/a:late agent/b:late"))

	assert.Contains(t, c.run(2, ` [{id: a, run: "true", for_each: {items: [x]}}]`, "--branch", "main/{item}").progress, "is in the way")
}

func reported(t *testing.T, c *cluster) {
	c.outside("do/add", `touch added; echo '{"outcome": "done", "summary": "Add the empty file"}'`)
	c.run(1, " [{id: add, type: create, text: Add a file}, {id: test, run: 'echo it broke; false', depends_on: add}]", "--branch", "feature")
	report := c.sh("GITHUB_STEP_SUMMARY=../summary " + c.program + " report --format md")
	assert.Contains(t, report, "Add the empty file")
	assert.Contains(t, report, "it broke")
	assert.NotContains(t, report, c.work)
	assert.Equal(t, report, c.read("../summary"))
}

// TestClusterClient sets this process's own environment, and so cannot run beside others.
func TestClusterClient(t *testing.T) {
	c := newCluster(t, buildCluster(t), newServer(t), 1)
	id := c.submit(" [{id: hang, run: 'echo x >$WORK/hanging; await false'}, {id: gate, run: cat added, approval: true}]")
	c.await("hanging", 1)
	for _, variable := range c.env[1:] { // all but PATH, on which temporal is
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	t.Chdir(c.dir)
	client := must(detokscluster.Dial(t.Context(), must(app.New(func(string) {})), c.queue))
	defer client.Close()

	added := taskgraph.Extension{Tasks: []taskgraph.Task{{ID: "added", Type: taskgraph.Create, Text: "echo private words >added"}}, Before: []string{"hang"}}
	require.ErrorContains(t, client.Steer(t.Context(), id, state.Order{Add: &added}), "hang is running")
	added.Before = nil
	require.NoError(t, client.Steer(t.Context(), id, state.Order{Add: &added}))
	require.NoError(t, client.Steer(t.Context(), id, state.Order{Task: "hang", Stop: true}))
	assert.Equal(t, []string{"failed", "waiting", "completed"}, c.exits(1, "watch").statuses())
	assert.Equal(t, "private words\n", c.decide(1, "approve", "gate").task("gate").Output)
	assert.NotContains(t, payloads(c.history(id)), "private words")
}

func (c *cluster) history(id string, flags ...string) string {
	out, err := c.server.temporal(append([]string{"workflow", "show", "--workflow-id", id, "--output", "json"}, flags...)...).Output()
	require.NoError(c.t, err)
	return string(out)
}

// payloads returns every payload of a history, unpacked.
func payloads(history string) (all string) {
	for _, match := range regexp.MustCompile(`"data":\s*"([^"]*)"`).FindAllStringSubmatch(history, -1) {
		data := must(base64.StdEncoding.DecodeString(match[1]))
		if unpacked, err := zlib.NewReader(bytes.NewReader(data)); err == nil {
			data = must(io.ReadAll(unpacked))
		}
		all += string(data)
	}
	return all
}

func smallHistory(t *testing.T, c *cluster) {
	c.outside("do/talk", `echo my key is $ANTHROPIC_API_KEY; head -c 1000000 /dev/urandom | tr -dc a-z; echo`)
	c.outside("do/quit", `echo '{"outcome": "failed", "summary": "'$ANTHROPIC_API_KEY' was refused"}'`)
	r := c.run(1, `
- {id: loud, run: 'head -c 30000000 /dev/zero | tr "\0" x; echo; echo $ANTHROPIC_API_KEY is the end'}
- {id: talk, text: Explain the private design, depends_on: loud}
- {id: quit, text: Explain that, depends_on: talk}
- {id: env, run: env}
- {id: leak, type: create, text: env >settings}
- {id: half, type: create, text: echo half >half; false}`)
	assert.Equal(t, "its change holds the value of the worker's ANTHROPIC_API_KEY, and was not sent", r.task("leak").Reason)
	fetch := regexp.MustCompile(`Next: (git fetch .*) \(for the work`).FindStringSubmatch(r.progress)[1]
	kept := regexp.MustCompile(`its work is kept in (\w+)`).FindStringSubmatch(r.progress)[1]
	assert.Equal(t, "half\n", c.sh(fetch+" -q; git show "+kept+":half"))
	assert.Contains(t, r.task("loud").Output, "[secret:ANTHROPIC_API_KEY] is the end")
	assert.Contains(t, r.task("env").Output, "WORKER=")
	assert.NotContains(t, r.task("env").Output, "TEMPORAL_")
	assert.Contains(t, c.read("../prompt.quit"), "my key is [secret:ANTHROPIC_API_KEY]")

	history := c.history(r.ID)
	stored := history + payloads(history)
	assert.Contains(t, stored, "was refused")
	assert.NotContains(t, stored, workerKey)
	assert.NotContains(t, stored, "private design")
	assert.Less(t, len(stored), 200_000)
	assert.Zero(t, strings.Count(c.sh("git -C ../remote.git cat-file --batch-all-objects --batch"), workerKey))
}

func sameInputs(t *testing.T, c *cluster) {
	c.write("Makefile", "test:\n\tcat shared\n")
	c.write("notes.txt", "private")
	c.write("specs/tasks.md", "- [x] Add the old file\n- [ ] Add the new file\n")
	c.write("specs/contracts/api.yaml", "")
	c.write("specs/contracts/.env", "private")
	c.write(".git/info/exclude", ".env\ntasks.md\n")
	c.sh("git add Makefile")
	before := c.sh("git status --short; git for-each-ref")
	r := c.exits(0, "run", "--remote", "origin", "Run the tests")
	assert.Contains(t, r.Tasks[0].Output, "start")
	assert.Contains(t, r.progress, "notes.txt, are not sent")

	c.outside("do/2", "cp specs/tasks.md new")
	r = c.exits(0, "run", "--remote", "origin", "-f", "specs/tasks.md", "--branch", "feature")
	assert.Equal(t, []string{"unneeded", "completed"}, r.statuses())
	assert.Equal(t, "Makefile\ndetoks.yaml\nnew\npaid\nshared\nspecs/contracts/api.yaml\nspecs/tasks.md\n", c.sh("git -C ../remote.git ls-tree -r --name-only feature"))
	assert.Equal(t, before, c.sh("git status --short; git for-each-ref"))

	// A second run goes on from the branch, without the uncommitted edits, and names its commit after the agent's summary.
	tip := strings.TrimSpace(c.sh("git -C ../remote.git rev-parse feature"))
	c.sh("echo uncommitted >>shared")
	c.outside("do/more", `cp new newer; echo '{"outcome": "done", "summary": "Copy the new file"}'`)
	r = c.run(0, "\n- {id: more, type: modify, text: Do more}", "--branch", "feature")
	assert.Equal(t, "Copy the new file\n\nnewer\n", c.sh("git -C ../remote.git log --format=%s --name-only "+tip+"..feature"))
	assert.Contains(t, r.progress, "goes on from branch feature")
	assert.Contains(t, c.exits(2, "run", "--remote", "origin", "--branch", "fix/{item}", "Run the tests").progress, "this run has no fan-out")
	c.sh("git push -q origin HEAD:refs/heads/$(git branch --show-current)")
	checkedOut := strings.TrimSpace(c.sh("git branch --show-current"))
	assert.Contains(t, c.exits(2, "run", "--remote", "origin", "--branch", checkedOut, "Run the tests").progress, "is checked out")
	assert.Contains(t, c.exits(2, "run", "--remote", "https://me:secret@localhost/x.git", "Run the tests").progress, "holds a login")

	c.env = append(c.env, "MY_TOKEN=dummy-0123456789-0123456789")
	c.sh("echo $MY_TOKEN >>shared")
	assert.Contains(t, c.exits(2, "run", "--remote", "origin", "Run the tests").progress, "hold the value of MY_TOKEN")
}

func pushedTo(t *testing.T, c *cluster) {
	push := func(script string) {
		c.sh("rm -rf ../other; git clone -q -b feature ../remote.git ../other; cd ../other; " + script + "; git add -A; git commit -qm mine; git push -q")
	}
	id := c.run(1, `
- {id: test, type: validate, run: test -e fixed && touch report}
- {id: edit, type: modify, text: echo x >$WORK/editing; await test -e $WORK/pushed; echo theirs >>shared, depends_on: test}`, "--branch", "feature").ID
	push("touch fixed")
	resumed := make(chan runResult)
	go func() { resumed <- c.result(c.program, "resume") }()
	c.await("editing", 1)
	push("echo mine >>shared")
	c.outside("pushed", "")
	r := <-resumed
	assert.Equal(t, []string{"report"}, r.task("test").Files)
	assert.Equal(t, "failed", r.Status)
	assert.Contains(t, r.progress, "conflicts in shared")

	push("echo start >shared")
	c.exits(0, "resume", "--run", id)
	assert.Equal(t, "start\ntheirs\n", c.sh("git -C ../remote.git show feature:fixed feature:shared"))
}

func mendedWorkers(t *testing.T, c *cluster) {
	paused := c.run(3, " [{id: deploy, run: touch $WORK/deployed, approval: true}]").ID
	c.run(2, " [{id: ask, type: explore, text: echo found, runner: late}]")
	refusal := c.exits(2, "resume", "--yes").progress
	assert.Contains(t, refusal, paused+" is open too")
	assert.Regexp(t, `^\S+  ended\n`+paused+"  open\n$", c.sh(c.program+" runs"))
	for name := range c.workers {
		c.outside(name+"/detoks.yaml", "runners: {late: {kind: command, command: [agent]}}")
	}
	c.exits(0, "resume", "--run", regexp.MustCompile(`latest run is (\S+),`).FindStringSubmatch(refusal)[1])
	assert.NoFileExists(t, c.work+"/deployed")
}

// TestClusterLimits shows that a large run stays under half of what Temporal allows: 51,200 events, 50 MB, and 2 MB a payload.
func TestClusterLimits(t *testing.T) {
	if *clusterTasks == 0 {
		t.Skip("takes minutes; give -cluster-tasks 5000")
	}
	c := newCluster(t, buildCluster(t), newServer(t), 4)
	var tasks strings.Builder
	for n := range *clusterTasks {
		switch {
		case n%50 == 49:
			fmt.Fprintf(&tasks, "\n- {id: task-%d, type: create, text: echo %[1]d >file%[1]d, depends_on: task-%d}", n, n-1)
		case n >= 100:
			fmt.Fprintf(&tasks, "\n- {id: task-%d, run: echo %[1]d, depends_on: [task-%d, task-%d]}", n, n-100, n-99)
		default:
			fmt.Fprintf(&tasks, "\n- {id: task-%d, run: echo %[1]d}", n)
		}
	}
	r := c.run(0, tasks.String(), "-j", "64")
	assert.Equal(t, slices.Repeat([]string{"completed"}, *clusterTasks), r.statuses())
	assert.Len(t, c.commits(r.ID), 1+*clusterTasks/50)

	assert.Less(t, strings.Count(c.sh("git ls-remote origin"), "\n"), 20)

	var executions []struct {
		Execution                       struct{ RunID string }
		HistoryLength, HistorySizeBytes int `json:",string"`
	}
	require.NoError(t, json.Unmarshal(must(c.server.temporal("workflow", "list", "--output", "json").Output()), &executions))
	for _, e := range executions {
		largest := 0
		for _, match := range regexp.MustCompile(`"data":\s*"([^"]*)"`).FindAllStringSubmatch(c.history(r.ID, "--run-id", e.Execution.RunID), -1) {
			largest = max(largest, base64.StdEncoding.DecodedLen(len(match[1])))
		}
		t.Logf("%d events, %d bytes, largest payload %d bytes", e.HistoryLength, e.HistorySizeBytes, largest)
		assert.Less(t, e.HistoryLength, 25_600)
		assert.Less(t, e.HistorySizeBytes, 25<<20)
		assert.Less(t, largest, 1<<20)
	}
}
