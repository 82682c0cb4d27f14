package runner

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPathsLeadIntoTheTasksOwnCopy(t *testing.T) {
	base, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	origin := filepath.Join(base, "my project")
	require.NoError(t, os.Mkdir(origin, 0o700))
	const first, second = "/cache/copies/0123456789/c1/at", "/cache/copies/abcdef0123/c22/at"
	for _, root := range []string{origin, first + origin, second + first + origin} {
		names := strings.NewReplacer("PROJECT", origin, "OWN", root, "OTHER", second+origin)
		for text, want := range map[string]string{
			"error at PROJECT/a.go:3":      "error at OWN/a.go:3",
			"error at OWN/a.go:3":          "error at OWN/a.go:3",
			"at f (OTHER/a.go) OTHER/b.go": "at f (OWN/a.go) OWN/b.go",
			"see /backupPROJECT/a.go":      "see /backupPROJECT/a.go",
			"/cat/at/home and a/b":         "/cat/at/home and a/b",
		} {
			assert.Equal(t, names.Replace(want), Relocate(names.Replace(text), origin, root))
		}
	}
}
