// Package classifier gives a clause one of the eight task types, from its main
// verb and that verb's object, and says which words decided. It never passes a
// guess off as a finding. docs/TYPE_DEFINITION.md defines the types.
package classifier

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

// Result is a type and the evidence for it.
type Result struct {
	Type taskgraph.Type
	// By is the verb that decided and With its object, as typed. Either may be empty.
	By, With string
	// Guess is set when no word in the vocabulary decided.
	Guess bool
}

// Evidence says in the user's own words why the type was chosen.
func (r Result) Evidence() string {
	switch {
	case r.Guess && r.With != "":
		return fmt.Sprintf("a guess, from %q and the tasks around it", strings.TrimSpace(r.By+" "+r.With))
	case r.Guess && r.By != "":
		return fmt.Sprintf("a guess: %q does not decide it", r.By)
	case r.Guess:
		return "a guess: no known verb"
	case r.By == "" && r.With == "":
		return "a question"
	case r.By == "":
		return fmt.Sprintf("from %q", r.With)
	case r.With == "" || r.With == r.By:
		return fmt.Sprintf("from %q", r.By)
	}
	return fmt.Sprintf("from %q with %q", r.By, r.With)
}

// Classify types a piece of text by the first thing that it asks for.
func Classify(text string) Result {
	clause := splitter.Parse(text)
	return Clause(&clause)
}

// Clause types one clause of a split request.
func Clause(c *splitter.Clause) Result {
	name := cmp.Or(c.Sense, "unknown")
	if !c.Asks() {
		name = "fragment"
	}
	sense := senses()[name]
	result := Result{Type: sense.usual, By: c.Verb.String(), Guess: name == "fragment" || name == "unknown"}
	// A list item that only names a thing asks for that thing.
	if c.Mood == splitter.Fragment && c.Block.Kind == splitter.Item && !c.Words.Has("complaint") && !c.Words.Has("small-fix") && c.Text[0] < utf8.RuneSelf {
		result.Type = taskgraph.Create
	}
	for _, override := range sense.overrides {
		if words, holds := override.match(c); holds {
			result.Type, result.With, result.Guess = override.kind, words.String(), false
			break
		}
	}
	return result
}

// Command types a shell command: validate when it names a test or a checker, else execute.
func Command(command string) Result {
	if word := checkerIn(command); word != "" {
		return Result{Type: taskgraph.Validate, With: word}
	}
	return Result{Type: taskgraph.Execute, With: command}
}
