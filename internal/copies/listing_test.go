package copies

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// In byte order, "a.b" and "a-b" come between the folder "a" and its files.
var awkwardFiles = []string{"a/b/c", "a/b.c", "a/z", "a b", "a-b/c", "a.b", "a0", "b", "é/x"}

func scanOf(t *testing.T, dir string, files ...string) inventory {
	t.Helper()
	for _, file := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(file), 0o644))
	}
	found, err := scan(dir, "", nil)
	require.NoError(t, err)
	return found
}

func listingOf(found inventory) (l listing) {
	for file, stamp := range found.all {
		l = append(l, entry{Path: file, Source: stamp, Own: stamp})
	}
	return l
}

func TestScanIsInTheOrderOfListings(t *testing.T) {
	found := scanOf(t, t.TempDir(), awkwardFiles...)
	require.True(t, slices.IsSortedFunc(slices.Collect(pathsIn(found.all)), comparePaths))
	for _, file := range awkwardFiles {
		require.EqualValues(t, len(file), found.stampOf(file).Size, file)
	}
	require.Zero(t, found.stampOf("a/c"))
}

func TestChangesAreFoundAtEveryPlaceInTheOrder(t *testing.T) {
	dir := t.TempDir()
	before := scanOf(t, dir, awkwardFiles...)
	left := listingOf(before)
	require.NoError(t, os.RemoveAll(filepath.Join(dir, "a/b")))
	require.NoError(t, os.Remove(filepath.Join(dir, "b")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a.b"), []byte("changed"), 0o644))
	after := scanOf(t, dir, "0", "a/y", "b/c", "ü")

	want := stamps{}
	for _, file := range []string{"0", "a/b", "a/b/c", "a/y", "a.b", "b", "b/c", "ü"} {
		want[file] = after.stampOf(file)
	}
	require.Equal(t, want, left.differing(after, (*entry).isIntact))

	u := planUpdate(dir, before, left, after)
	require.Equal(t, []string{"0", "a/y", "a.b", "b", "b/c", "ü"}, u.remove)
	var made []string
	for _, e := range slices.Concat(u.folders, u.files) {
		made = append(made, e.Path)
	}
	require.Equal(t, []string{"a/b", "a/b/c", "a.b", "b"}, made)
}

func TestDamagedListingReadsAsEmpty(t *testing.T) {
	file := filepath.Join(t.TempDir(), "listing")
	saved := listing{
		{Path: "a\xff\n", Source: Stamp{os.ModeDir, 1, -2, 3, 4}, Own: Stamp{0o755, 5, 6, 7, 1 << 63}, Shared: true},
		{Path: "b", Moved: true, Libraries: "/x:/y"},
	}
	require.NoError(t, saved.save(file))
	require.Equal(t, saved, readListing(file))
	whole, err := os.ReadFile(file)
	require.NoError(t, err)
	for i := range whole {
		altered := slices.Clone(whole)
		altered[i]++
		for _, damaged := range [][]byte{whole[:i], altered} {
			require.NoError(t, os.WriteFile(file, damaged, 0o600))
			require.Empty(t, readListing(file))
		}
	}
}
