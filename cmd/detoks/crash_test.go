package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	kills     = flag.Int("kills", 12, "how often TestCrashes kills detoks in each mode")
	crashSeed = flag.Uint64("seed", 1, "seeds the graphs and the moments of TestCrashes")
)

// crashProject draws a graph of commands, editors and a fan-out. Each editor appends to
// files, so a change that landed twice, or a task that ran twice, would show.
func crashProject(random *rand.Rand) map[string]string {
	const tasks = 10
	files := map[string]string{"graph.yaml": "tasks:\n"}
	for i := range tasks {
		var deps []string
		for dep := range i {
			if random.IntN(5) == 0 {
				deps = append(deps, fmt.Sprint("t", dep))
			}
		}
		work := fmt.Sprintf(`run: "echo t%[1]d >>$WORK/calls; sleep 0.0%[2]d; echo made >out%[1]d"`, i, random.IntN(10))
		if random.IntN(3) > 0 {
			work = fmt.Sprintf(`type: modify, text: "sleep 0.0%[2]d; echo once >>own%[1]d; mkdir -p new; echo once >>new/%[1]d; rm old%[1]d; sed 's/^line %[1]d$/& once/' shared >next; mv next shared"`, i, random.IntN(10))
		}
		files["graph.yaml"] += fmt.Sprintf("- {id: t%d, %s, depends_on: [%s]}\n", i, work, strings.Join(deps, ", "))
		files[fmt.Sprint("own", i)], files[fmt.Sprint("old", i)] = "first\n", fmt.Sprintln("old", i)
		files["shared"] += fmt.Sprintf("line %d\n\n\n\n", i)
	}
	// Each item passes its check only in its second round.
	files["item a"], files["item b"], files["item c"] = "first\n", "first\n", "first\n"
	files["graph.yaml"] += fmt.Sprintf(`- {id: list, run: "echo list >>$WORK/calls; ls item*", depends_on: t%d}
- {id: each, type: modify, for_each: {lines: list}, text: "echo once >>'{item}'", check: 'test $(grep -c once "$1") = 2'}
- {id: copy, for_each: {with: each}, depends_on: each, run: 'echo $DETOKS_TASK_ID >>$WORK/calls; cp "$1" "copy of $1"'}
`, random.IntN(tasks))
	return files
}

func (s *sandbox) fingerprint() string {
	return s.sh(`find . -type f ! -path './.git/*' | sort | while read -r file; do echo "$file"; cat "$file"; done
		git status --short; git stash list; git branch; git worktree list | wc -l`)
}

func TestCrashes(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		killed := 0
		for round := uint64(0); killed < *kills && !t.Failed(); round++ {
			t.Run(fmt.Sprint(round), func(t *testing.T) {
				killed += crashRound(t, mode, rand.New(rand.NewPCG(*crashSeed, round)), *kills-killed)
			})
		}
		t.Logf("killed detoks %d times", killed)
	})
}

// crashRound kills one run again and again until it gets to its end, and returns how often.
func crashRound(t *testing.T, mode string, random *rand.Rand, most int) (killed int) {
	files := crashProject(random)
	calm, stormy := newSandbox(t, files), newSandbox(t, files)
	for _, s := range []*sandbox{calm, stormy} {
		s.env = append(s.env, "DETOKS_COPIES="+mode)
		s.sh("echo staged >>own0; git add own0; echo unstaged >>own1; echo untracked >mine; : >../calls")
	}
	began := time.Now()
	require.Equal(t, 0, calm.detoks("run", "-f", "graph.yaml").code)
	span := time.Since(began)

	// callsWhenDone holds how often each task had been started when it was first seen completed.
	callsWhenDone := map[string]int{}
	for args, ended := []string{"run", "-f", "graph.yaml"}, false; !ended; {
		var out strings.Builder
		cmd := stormy.command("detoks", args...)
		cmd.Stdout, cmd.Stderr = &out, &out
		require.NoError(t, cmd.Start())
		delay := time.Duration(random.Int64N(int64(span) * 2 / 3))
		if killed == most {
			delay = time.Hour
		}
		timer := time.AfterFunc(delay, func() { _ = cmd.Process.Kill() })
		err := cmd.Wait()
		timer.Stop()
		if cmd.ProcessState.Exited() {
			require.NoError(t, err, out.String())
			ended = true
		} else {
			killed++
		}

		status := stormy.detoks("status")
		if status.code != 0 {
			require.Contains(t, status.progress, "no runs")
			continue
		}
		args = []string{"resume"}
		for _, task := range status.Tasks {
			calls := strings.Count(stormy.read("../calls"), task.ID+"\n")
			if before, done := callsWhenDone[task.ID]; done {
				require.Equal(t, "completed", task.Status, "%s was lost", task.ID)
				require.Equal(t, before, calls, "%s ran again", task.ID)
			} else if task.Status == "completed" {
				callsWhenDone[task.ID] = calls
			}
		}
	}
	require.Equal(t, calm.fingerprint(), stormy.fingerprint())
	return killed
}
