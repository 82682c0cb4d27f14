package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	kills     = flag.Int64("kills", 24, "how often TestCrashes kills detoks in each mode")
	crashSeed = flag.Uint64("seed", 1, "seeds the graphs and the moments of TestCrashes")
)

// crashProject draws a graph whose files come out the same in whatever order its tasks run. Its editors
// append to files, so a change that landed twice, or a task that ran twice, would show.
func crashProject(random *rand.Rand) map[string]string {
	const tasks = 6
	files := map[string]string{"graph.yaml": "tasks:\n"}
	addTasks := func(format string, args ...any) { files["graph.yaml"] += fmt.Sprintf(format+"\n", args...) }

	// early fails until base has landed, and has no retries.
	addTasks(`- {id: base, type: create, text: "sleep 0.0%d; echo once >>base"}
- {id: early, type: create, text: "test -e base && cat base >>early", may_wait: true}`, random.IntN(10))

	for i := range tasks {
		var deps []string
		for dep := range i {
			if random.IntN(4) == 0 {
				deps = append(deps, fmt.Sprint("t", dep))
			}
		}
		work := fmt.Sprintf(`run: "echo t%[1]d >>$WORK/calls; sleep 0.0%[2]d; echo made >out%[1]d"`, i, random.IntN(5))
		if random.IntN(3) > 0 {
			work = fmt.Sprintf(`type: modify, text: "sleep 0.0%[2]d; echo once >>own%[1]d; mkdir -p new; echo once >>new/%[1]d; rm old%[1]d; sed 's/^line %[1]d$/& once/' shared >next; mv next shared"`, i, random.IntN(5))
			if random.IntN(2) == 0 {
				work += `, check: "! grep 'once once' shared"`
			}
		}
		addTasks("- {id: t%d, %s, depends_on: [%s]}", i, work, strings.Join(deps, ", "))
		files[fmt.Sprint("own", i)], files[fmt.Sprint("old", i)] = "first\n", fmt.Sprintln("old", i)
		files["shared"] += fmt.Sprintf("line %d\n\n\n\n", i)
	}

	// Each of these passes the check alone. The one that lands later fails it, until its agent has seen the other's file.
	const side = `- {id: %[1]s, type: create, text: "touch %[1]s; test ! -e %[2]s || echo once >>both", check: test ! -e left -o ! -e right -o -e both}`
	addTasks(side, "left", "right")
	addTasks(side, "right", "left")

	// Each item passes its check only in its second round.
	files["item a"], files["item b"] = "first\n", "first\n"
	addTasks(`- {id: list, run: "echo list >>$WORK/calls; ls item*", depends_on: t%d}
- {id: each, type: modify, for_each: {lines: list}, text: "echo once >>'{item}'", check: 'test $(grep -c once "$1") = 2'}
- {id: copy, for_each: {with: each}, depends_on: each, run: 'echo $DETOKS_TASK_ID >>$WORK/calls; cp "$1" "copy of $1"'}`, random.IntN(tasks))

	// told counts the messages in its prompt, and cannot complete without one. a1 is the task that is added.
	addTasks("- {id: told, type: create, text: Wait for a message, depends_on: t%d}", random.IntN(tasks))
	files["../do/told"] = "grep -c lilac $WORK/prompt.told >told || { sleep 60; false; }"
	files["../do/a1"] = "echo once >>added"

	// The closing check fails once base has landed, until it is repaired.
	files["detoks.yaml"] = "commands: {test: test ! -e base -o -e repaired}"
	files["../do/closing.fix"] = "echo once >>repaired"
	return files
}

func (s *sandbox) fingerprint() string {
	return s.sh(`find . -type f ! -path './.git/*' | sort | while read -r file; do echo "$file"; cat "$file"; done
		git status --short; git stash list; git branch; git worktree list | wc -l`)
}

func TestCrashes(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		var rounds atomic.Uint64
		budget := &killBudget{left: *kills}
		var workers sync.WaitGroup
		for range runtime.GOMAXPROCS(0) {
			workers.Go(func() {
				for !budget.isSpent() && !t.Failed() {
					round := rounds.Add(1)
					t.Run(fmt.Sprint(round), func(t *testing.T) {
						crashRound(t, mode, rand.New(rand.NewPCG(*crashSeed, round)), budget)
					})
				}
			})
		}
		workers.Wait()
		t.Logf("killed detoks %d times in %d graphs", *kills-budget.left, rounds.Load())
	})
}

// killBudget counts down the kills of rounds that run side by side.
type killBudget struct {
	mutex sync.Mutex
	left  int64
}

func (b *killBudget) isSpent() bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.left <= 0
}

func (b *killBudget) spend() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.left--
}

// crashRun is one run of a crashProject, over all the processes that it takes.
type crashRun struct {
	*sandbox
	// args are those of the next process.
	args []string
	// orders are yet to be given. The run cannot end before the last, so both reach it.
	orders [][]string
	// callsWhenDone holds how often each task had been started when it was first seen completed.
	callsWhenDone map[string]int
}

func newCrashRun(t *testing.T, files map[string]string, mode string) *crashRun {
	s := newSandbox(t, files)
	s.env = append(s.env, "DETOKS_COPIES="+mode)
	s.sh("echo staged >>own0; git add own0; echo unstaged >>own1; echo untracked >mine; : >../calls")
	return &crashRun{
		sandbox:       s,
		args:          []string{"run", "-f", "graph.yaml"},
		orders:        [][]string{{"add", "Create the file added"}, {"tell", "told", "Paint it lilac"}},
		callsWhenDone: map[string]int{},
	}
}

// crashRound kills one run again and again until it gets to its end, and compares it with one that was left alone.
func crashRound(t *testing.T, mode string, random *rand.Rand, budget *killBudget) {
	files := crashProject(random)
	calm, stormy := newCrashRun(t, files, mode), newCrashRun(t, files, mode)
	began := time.Now()
	calm.finish()
	span := time.Since(began)
	for _, name := range []string{"early", "both", "added", "repaired"} {
		require.Equal(t, "once\n", calm.read(name), name)
	}
	require.Equal(t, "1\n", calm.read("told"))

	// Short lives give many kills for each graph. They grow, so that the longest step gets done too.
	for longest, hasEnded := span/time.Duration(2+random.IntN(6)), false; !hasEnded; longest += span / 100 {
		if budget.isSpent() {
			stormy.finish()
			hasEnded = true
		} else {
			hasEnded = stormy.killWithin(longest, random)
		}
		if !hasEnded {
			budget.spend()
		}
		stormy.checkCompleted()
	}
	require.Equal(t, calm.fingerprint(), stormy.fingerprint())
	require.NotContains(t, stormy.read("../calls"), "a2\n", "the request was added twice")
}

// start starts the next process. wait reports whether it got to the end of the run, and was not killed.
func (r *crashRun) start() (kill func(), wait func() bool) {
	var out strings.Builder
	cmd := r.command("detoks", r.args...)
	cmd.Stdout, cmd.Stderr = &out, &out
	require.NoError(r.t, cmd.Start())
	kill = func() { _ = cmd.Process.Kill() }
	r.t.Cleanup(kill)
	return kill, func() bool {
		err := cmd.Wait()
		r.t.Logf("detoks %s: %v\n%s", r.args[0], err, &out)
		if cmd.ProcessState.Exited() {
			require.NoError(r.t, err)
		}
		return cmd.ProcessState.Exited()
	}
}

func (r *crashRun) finish() {
	_, wait := r.start()
	for deadline := time.Now().Add(time.Minute); len(r.orders) > 0 && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
		r.giveOrder()
	}
	require.True(r.t, wait())
}

// killWithin kills the next process at a random moment, and may give it an order at another.
func (r *crashRun) killWithin(longest time.Duration, random *rand.Rand) (hasEnded bool) {
	life := 1 + random.Int64N(int64(longest))
	kill, wait := r.start()
	defer time.AfterFunc(time.Duration(life), kill).Stop()
	if len(r.orders) > 0 && random.IntN(4) == 0 {
		time.Sleep(time.Duration(random.Int64N(life)))
		r.giveOrder()
	}
	return wait()
}

// giveOrder gives the next order, unless the run is not on record yet.
func (r *crashRun) giveOrder() {
	out, err := r.command("detoks", r.orders[0]...).CombinedOutput()
	r.t.Logf("detoks %s: %s", r.orders[0][0], out)
	if err != nil {
		require.Contains(r.t, string(out), "no runs")
		return
	}
	r.orders = r.orders[1:]
}

// checkCompleted checks that every task that was once seen completed still is, and has not been started again.
func (r *crashRun) checkCompleted() {
	status := r.detoks("status")
	if status.code != 0 {
		require.Contains(r.t, status.progress, "no runs")
		require.Equal(r.t, "run", r.args[0], "the run was lost")
		return
	}
	r.args = []string{"resume"}
	calls := map[string]int{}
	for id := range strings.FieldsSeq(r.read("../calls")) {
		calls[id]++
	}
	completed := map[string]int{}
	for _, task := range status.Tasks {
		if task.Status == "completed" {
			completed[task.ID] = calls[task.ID]
		}
	}
	for id, before := range r.callsWhenDone {
		require.Contains(r.t, completed, id, "%s was lost", id)
		require.Equal(r.t, before, calls[id], "%s ran again", id)
	}
	r.callsWhenDone = completed
}
