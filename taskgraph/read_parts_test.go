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
	g := readInParts("g.yaml", data, partSize)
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

func FuzzReadInParts(f *testing.F) {
	for _, text := range []string{
		"request: r\ntasks:\n  - id: a\n    run: |+\n      - x\n\n  # c\n  - {id: b, text: t, depends_on: [a]}\nnotes: [n]\n",
		"tasks:\n- id: a\n  run: x\n- id: b\n  run: >+\n    y\n\n# c\n\n- id: c\n  run: |\n    z\n",
		"request: &r x\ntasks: # all\n- &a {id: a, run: *r}\n- {<<: *a, id: b}\n- {id: c, run: &r y}\nnotes: [*r]",
		"tasks:\n- id: a\n  run: \"x\n- id: b\n  run: y\"\n- {id: c,\n  run: z}\n",
		"%TAG !! tag:example.com,2000:\n---\ntasks:\n- {id: a, run: x}\n- {id: b, run: !!null y}\n...\n",
		"tasks:\n- {id: a, run: x}\n---\n- {id: b, run: y}\n",
		"tasks:\n- {id: a, run: x}\n--- [{id: b, run: y}]\n",
		"request: \"\ntasks:\n- {id: a, run: x}\n- {id: b, run: y}\nend\"\n'tasks': [{id: c, run: z}]\n",
		"tasks:\n  - {id: a, run: x}\n  - {id: b, run: y}\n\t\n\ufeffnotes: n\n",
	} {
		f.Add(text, uint8(0))
		f.Add(text, uint8(30))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		inParts := readInParts("g", []byte(text), 1+int(size))
		if inParts == nil {
			return
		}
		r := &reader{Decoder{Name: "g"}}
		root, err := r.parse([]byte(text))
		require.NoError(t, err)
		whole := r.file(root).Graph
		require.NoError(t, r.err())
		require.Equal(t, whole, inParts)
	})
}
