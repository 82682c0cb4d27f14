package executor

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/state"
)

// The items that a command prints are stored after an answer, and must come back as they were.
func FuzzItems(f *testing.F) {
	f.Add("Found these.", "a.go\r\n\n  b c\n\x1b[35ma.go\x1b[m\x00\"caf\\303\\251\"\n")
	f.Add("{\"items\": [1]}", "\ufeff<&>\n\u2028x\n\"a\\nb\"")
	file, empty := filepath.Join(f.TempDir(), "result"), f.TempDir()
	f.Fuzz(func(t *testing.T, answer, printed string) {
		items := tidy(linesOf(printed), &Attempt{Location: Location{Dir: empty, Root: empty}})
		result, err := withItems(answer, items)
		if err != nil {
			return
		}
		for _, item := range items {
			require.NotEmpty(t, item)
			require.Equal(t, strings.TrimSpace(item), item)
		}
		require.Equal(t, strings.TrimSpace(answer), WithoutItems(result))
		require.NoError(t, os.WriteFile(file, []byte(result), 0o600))
		read, err := readItems(file, state.SecretsIn(nil))
		if err != nil {
			require.Contains(t, result, "[secret:")
			return
		}
		require.Equal(t, strings.Join(items, "\n"), strings.Join(read, "\n"))
	})
}
