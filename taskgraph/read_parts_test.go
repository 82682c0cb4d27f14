package taskgraph

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func longList(head, middle, tail string) []byte {
	var text strings.Builder
	text.WriteString(head + "tasks:\n")
	for n := range 6000 {
		fmt.Fprintf(&text, "  - id: t%d\n    run: |\n      - echo %[1]d\n\n  # a comment\n", n)
		if n == 3000 {
			text.WriteString(middle)
		}
	}
	return []byte(text.String() + tail)
}

func TestALongListIsReadInParts(t *testing.T) {
	data := longList("request: first\n", "  - {id: middle, text: x, depends_on: [t7]}\n", "notes: [last]\n")
	g := readInParts("g.yaml", data)
	require.NotNil(t, g)
	r := &reader{Decoder{Name: "g.yaml"}}
	root, err := r.parse(data)
	require.NoError(t, err)
	assert.Equal(t, r.file(root).Graph, g)
}

func TestPartsChangeNoMeaning(t *testing.T) {
	file, err := Read("g.yaml", longList("request: &shared make\n", "  - {id: middle, run: *shared}\n", ""))
	require.NoError(t, err)
	assert.Equal(t, "make", file.Graph.Tasks[3001].Run)

	for middle, want := range map[string]string{
		"  - {id: middle, run: x, depends_on: nobody}\n": `g.yaml:15007:38: task "middle" needs unknown task "nobody"`,
		"  - {id: middle, rnu: x}\n":                     `g.yaml:15007:18: unknown key "rnu"`,
		"  - id: middle\n    run: ! grep x\n":            `g.yaml:15008:10: YAML drops a leading "!"`,
	} {
		_, err := Read("g.yaml", longList("", middle, ""))
		assert.ErrorContains(t, err, want)
	}
}
