package schema

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
)

func validate(t *testing.T, describe func() (*jsonschema.Schema, error), text string) error {
	s, err := describe()
	require.NoError(t, err)
	resolved, err := s.Resolve(nil)
	require.NoError(t, err)
	var value any
	require.NoError(t, yaml.Unmarshal([]byte(text), &value))
	data, err := json.Marshal(value)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &value))
	return resolved.Validate(value)
}

func TestSchemasFitWhatPeopleWrite(t *testing.T) {
	assert.NoError(t, validate(t, Graph, "{version: 1, tasks: [{id: 2.1, run: x, timeout: 0}, {id: b, text: y, depends_on: 2.1, repairs: [2.1], timeout: 1h30m}], stages: [[a]]}"))
	assert.NoError(t, validate(t, Graph, "sentences: [a]"))
	assert.NoError(t, validate(t, Config, "{max_time: 20m, worktree: {copy: .env}, runners: {a: {kind: openai, price: {input: 1.5}}, claude: {model: m}}}"))
	for _, wrong := range []string{"{}", "tasks: [{run: x}]", "tasks: [{id: a, type: fix}]", "tasks: [{id: a, needs: b}]", "tasks: [{id: a, timeout: 5}]"} {
		assert.Error(t, validate(t, Graph, wrong), wrong)
	}
	assert.Error(t, validate(t, Config, "runners: {a: {kind: gpt}}"))
}

func TestExamplesFit(t *testing.T) {
	for pattern, describe := range map[string]func() (*jsonschema.Schema, error){"*.yaml": Graph, "*/graph.yaml": Graph, "*/detoks.yaml": Config} {
		files, _ := filepath.Glob("../../examples/" + pattern)
		require.NotEmpty(t, files)
		for _, file := range files {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			assert.NoError(t, validate(t, describe, string(text)), file)
		}
	}
}
