package classifier_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/classifier"
	"github.com/detoks/detoks/taskgraph"
)

func TestEveryExampleInTheManual(t *testing.T) {
	page, err := os.ReadFile("../docs/TYPE_DEFINITION.md")
	require.NoError(t, err)
	var kind taskgraph.Type
	examples := map[taskgraph.Type]int{}
	for line := range strings.Lines(string(page)) {
		if heading, found := strings.CutPrefix(strings.TrimSpace(line), "## "); found {
			kind = taskgraph.Type(heading)
		} else if example, found := strings.CutPrefix(strings.TrimSpace(line), "- "); found {
			result := classifier.Classify(strings.Trim(example, "`"))
			assert.Equal(t, kind, result.Type, example)
			assert.False(t, result.Guess, example)
			examples[kind]++
		}
	}
	assert.Len(t, examples, len(taskgraph.Types()))
}

func TestEvidence(t *testing.T) {
	assert.Equal(t, `from "Write" with "release notes"`, classifier.Classify("Write the release notes").Evidence())
	assert.Equal(t, `a guess: "Frobnicate" does not decide it`, classifier.Classify("Frobnicate the widget").Evidence())
	assert.True(t, classifier.Classify("").Guess)
}

func TestCommands(t *testing.T) {
	for command, want := range map[string]taskgraph.Type{
		"go test ./...": taskgraph.Validate, "npm run lint:css": taskgraph.Validate, "cd web && ./gradlew check": taskgraph.Validate,
		"npm ci": taskgraph.Execute, "rm -r test": taskgraph.Execute, "make": taskgraph.Execute,
	} {
		assert.Equal(t, want, classifier.Command(command).Type, command)
	}
}
