package shell

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestReplaceMarks(t *testing.T) {
	for command, want := range map[string]string{
		`cat {item}`:                          `cat "$@"`,
		`cat "{item}" '{item}' > {item}.out`:  `cat "$@" "$@" > "$@".out`,
		`go test ./{item}/... --x={item}`:     `go test ./"$@"/... --x="$@"`,
		`F={item} make; echo ${item}`:         `F="$@" make; echo ${item}`,
		`sh -c 'cat "$1"' sh {item}`:          `sh -c 'cat "$1"' sh "$@"`,
		`grep -c {item} a | tee $(ls {item})`: `grep -c "$@" a | tee $(ls "$@")`,
	} {
		got, err := ReplaceMarks(command, "{item}", false)
		assert.NoError(t, err, command)
		assert.Equal(t, want, got)
	}
	for _, command := range []string{
		`sh -c "cat {item}"`, `sh -c 'cat {item}'`, `sh -c 'cat '{item}`, `sh -c cat\ {item}`, `bash -lc {item}`, `sh -c "{item}"`,
		`eval cat {item}`, `cat "src/{item}"`, "sh <<E\ncat {item}\nE", `sh <<< {item}`, `sh -c "$(echo {item})"`, `cat '{item}`,
	} {
		_, err := ReplaceMarks(command, "{item}", false)
		assert.ErrorContains(t, err, `"$@"`, command)
	}
	_, err := ReplaceMarks(`cat src/{item}`, "{item}", true)
	assert.ErrorContains(t, err, "batch")
}
