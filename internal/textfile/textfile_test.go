package textfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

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

func FuzzPatch(f *testing.F) {
	for _, raw := range []string{"a\r\n[ ] 가\r\r\nb\n", "\xef\xbb\xbf\xef\xbb\xbfa\r\nb", "\xff\xfea\x00\r\x00\n\x00b\x00", "\xfe\xff\x00a\xd8\x3d\xde\x00", "\xff\xfea\x00b\x00c\x00\x3d\xd8"} {
		f.Add(raw, uint8(2), uint8(1))
	}
	dir := f.TempDir()
	path := filepath.Join(dir, "plan")
	f.Fuzz(func(t *testing.T, raw string, start, length uint8) {
		require.NoError(t, os.WriteFile(path, []byte(raw), 0o600))
		read, err := ReadFile("plan", path, 1<<20)
		text, from, to := string(read), int(start), int(start)+int(length)
		if err != nil || to > len(text) {
			return
		}
		old := text[from:to]
		if !utf8.ValidString(text[:from]) || !utf8.ValidString(old) || strings.Contains(old, "\n") {
			return
		}
		err = Patch(dir, "plan", func(given string) []Edit {
			require.Equal(t, text, given)
			return []Edit{{from, to, "[가]"}}
		})
		if err != nil {
			require.Contains(t, text, "\ufffd", "only a file with broken characters is refused: %v", err)
		} else {
			read, err = ReadFile("plan", path, 1<<21)
			require.NoError(t, err)
			require.Equal(t, text[:from]+"[가]"+text[to:], string(read))
			require.NoError(t, Patch(dir, "plan", func(string) []Edit { return []Edit{{from, from + len("[가]"), old}} }))
		}
		restored, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, raw, string(restored), "no byte outside the edit has changed")
	})
}
