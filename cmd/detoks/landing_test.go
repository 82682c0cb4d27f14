package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/internal/disk"
)

var landingKills = flag.Int("landing-kills", 8, "how often TestKilledLandings kills detoks in each mode")

const landingFiles = 40

// landingProject has one editor that renames, edits, removes and adds files, and swaps a file and a folder.
func landingProject() map[string]string {
	files := map[string]string{"becomes-folder": "file\n", "becomes-file/inner": "inner\n", ".gitignore": "node_modules\n", "graph.yaml": `tasks:
- id: all
  type: modify
  text: |
    set -e; mv old new; rm -r gone becomes-*; mkdir -p becomes-folder node_modules/package; touch becomes-file becomes-folder/inner node_modules/package/index.js
    for file in edited/*; do sed s/first/agent/ $file >next; mv next $file; done
`}
	for i := range landingFiles {
		for _, dir := range []string{"old", "gone", "edited"} {
			files[fmt.Sprint(dir, "/", i)] = fmt.Sprintf("first\n%s %d\n\n\n", dir, i)
		}
	}
	return files
}

// tree describes every file and folder of the project, without the lines that the user has saved, which it counts.
func (s *sandbox) tree() (files map[string]string, saves int) {
	files = map[string]string{}
	require.NoError(s.t, filepath.WalkDir(s.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == ".git" {
			return cmp.Or(err, fs.SkipDir)
		}
		info, err := entry.Info()
		content, _ := os.ReadFile(path)
		saves += strings.Count(string(content), "saved\n")
		files[strings.TrimPrefix(path, s.dir)] = fmt.Sprint(info.Mode(), strings.ReplaceAll(string(content), "saved\n", ""))
		return err
	}))
	return files, saves
}

// landingKiller kills detoks while files are moving.
type landingKiller struct {
	*sandbox
	random *rand.Rand
	// window is how long files were moving in the latest command that was not killed.
	window        time.Duration
	killed, saves int
}

// run reports whether it killed the command with a change under way. Meanwhile the user may save one of its files.
func (k *landingKiller) run(kills bool, args ...string) (wasKilled bool) {
	pending := filepath.Join(k.dir, ".git/detoks/pending")
	var out strings.Builder
	cmd := k.command("detoks", args...)
	cmd.Stdout, cmd.Stderr = &out, &out
	require.NoError(k.t, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	await := func(isPending bool) {
		for len(ended) == 0 && disk.Exists(pending) != isPending {
			time.Sleep(50 * time.Microsecond)
		}
	}
	await(true)
	began := time.Now()
	if kills {
		moment := time.Duration(k.random.Int64N(int64(k.window) + 1))
		if k.random.IntN(2) == 0 {
			time.Sleep(moment / 2)
			k.save()
		}
		time.Sleep(moment - time.Since(began))
		_ = cmd.Process.Kill()
	} else {
		await(false)
		k.window = time.Since(began)
	}
	err := <-ended
	if cmd.ProcessState.Exited() {
		require.NoError(k.t, err, out.String())
	}
	wasKilled = disk.Exists(pending)
	if wasKilled {
		k.killed++
	}
	return wasKilled
}

func (k *landingKiller) save() {
	file, err := os.OpenFile(filepath.Join(k.dir, "edited", fmt.Sprint(k.random.IntN(landingFiles))), os.O_APPEND|os.O_WRONLY, 0)
	require.NoError(k.t, err, "a file that is being replaced is never missing")
	_, err = file.WriteString("saved\n")
	require.NoError(k.t, errors.Join(err, file.Close()))
	k.saves++
}

// expect kills a command, and perhaps the next ones, and checks that one that only looks then finds the change whole.
func (k *landingKiller) expect(want map[string]string, args ...string) {
	for isPending := k.run(true, args...); isPending && k.random.IntN(3) == 0; {
		isPending = k.run(true, "runs")
	}
	require.Equal(k.t, 0, k.detoks("status").code)
	files, saves := k.tree()
	require.Equal(k.t, want, files)
	require.Equal(k.t, k.saves, saves, "a save was lost or doubled")
}

func TestKilledLandings(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		k := &landingKiller{sandbox: newSandbox(t, landingProject()), random: rand.New(rand.NewPCG(*crashSeed, 0))}
		k.env = append(k.env, "DETOKS_COPIES="+mode)
		before, _ := k.tree()
		k.run(false, "run", "-f", "graph.yaml")
		after, _ := k.tree()
		k.run(false, "undo", "--yes")
		for round := 0; k.killed < *landingKills; round++ {
			require.Less(t, round, 20**landingKills, "the kills keep missing")
			k.sh(": >../calls")
			k.expect(after, "run", "-f", "graph.yaml")
			require.Equal(t, []string{"completed"}, k.detoks("resume").statuses())
			require.Equal(t, "all\n", k.read("../calls"), "the agent was called again")
			k.expect(before, "undo", "--yes")
			require.Contains(t, k.sh("detoks status"), "and undone")
			k.sh("detoks clean --keep 0 --yes")
		}
		t.Logf("killed detoks %d times with a landing or an undo under way, beside %d saves", k.killed, k.saves)
	})
}
