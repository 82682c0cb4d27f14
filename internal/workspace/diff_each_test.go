package workspace

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/internal/disk"
	"github.com/detoks/detoks/state"
)

func TestDiffEachGivesEachChangeItsOwnPatch(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, exec.Command("git", "init", "-q", dir).Run())
	require.NoError(t, disk.Write(dir+"/.gitattributes", []byte("key filter=git-crypt\n"), disk.Attributes{Mode: 0o644}))
	h := &History{repo: &Repository{git: git{dir: dir}, stateDir: t.TempDir()}, store: &store{t.TempDir()}}
	require.NoError(t, h.store.create())
	file := func(text string) version {
		v, err := h.store.put(disk.File{Exists: true, Attributes: disk.Attributes{Mode: 0o644}}.With([]byte(text)))
		require.NoError(t, err)
		return v
	}
	edit, hidden := []step{{"a", file("one\n"), file("two"), source}}, []step{{".env", version{}, file("secret\n"), ignored}}
	rename := []step{{"b", file("same\n"), version{}, source}, {"c", version{}, file("same\n"), source}}
	var changes []*state.Change
	var alone []string
	for n, steps := range [][]step{nil, edit, edit, hidden, hidden, rename, {{"key", version{}, file("secret\n"), source}}, nil} {
		change := &state.Change{ID: workName(n, "task")}
		require.NoError(t, h.store.save("work", change.ID, &record{Steps: steps}))
		var patch strings.Builder
		require.NoError(t, h.Diff(&patch, change, Shareable))
		changes, alone = append(changes, change), append(alone, patch.String())
	}
	require.Contains(t, alone[1], "+two")
	require.NotContains(t, strings.Join(alone, ""), "secret")
	for count := range len(changes) {
		var together []string
		require.NoError(t, h.DiffEach(changes[:count+1], func(patch string) { together = append(together, patch) }))
		require.Equal(t, alone[:count+1], together)
	}
}
