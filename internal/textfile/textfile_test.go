package textfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func TestEveryWayOfSavingReadsAlike(t *testing.T) {
	for _, saved := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		data, err := saved.NewEncoder().String("버그 수정\r\nrun the tests\r")
		require.NoError(t, err)
		text, err := Read("f", strings.NewReader(data), 100)
		require.NoError(t, err)
		assert.Equal(t, "버그 수정\nrun the tests\n", string(text))
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for data, want := range map[string]string{"a\x00b": "f is binary", "ok\ncaf\xe9\n": "f:2: not UTF-8", strings.Repeat("x", 101): "f is too large"} {
		_, err := Read("f", strings.NewReader(data), 100)
		assert.ErrorContains(t, err, want)
	}
}

func TestPatchChangesNoOtherByte(t *testing.T) {
	for _, saved := range []encoding.Encoding{unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		path := filepath.Join(t.TempDir(), "plan")
		before, _ := saved.NewEncoder().String("😀\r\n[ ] 가\r[] b\r\n")
		after, _ := saved.NewEncoder().String("😀\r\n[x] 가\r[x] b\r\n")
		require.NoError(t, os.WriteFile(path, []byte(before), 0o640))
		require.NoError(t, Patch(filepath.Dir(path), filepath.Base(path), func(text string) []Edit {
			first, second := strings.Index(text, "[ ]")+1, strings.Index(text, "[]")+1
			return []Edit{{first, first + 1, "x"}, {second, second, "x"}}
		}))
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, after, string(data))
	}
}
