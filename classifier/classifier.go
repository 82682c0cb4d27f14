// Package classifier gives a clause one of the eight task types, from its main
// verb and that verb's object, and says which words decided. It never passes a
// guess off as a finding. docs/TYPE_DEFINITION.md defines the types.
package classifier

import (
	"fmt"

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
	case r.Guess && r.By != "":
		return fmt.Sprintf("a guess: %q is not a known verb", r.By)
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
	result := Result{Type: taskgraph.Modify, By: c.Verb.String(), Guess: true}
	name := c.Sense
	if !c.Asks() {
		name = "fragment"
	}
	sense, known := senses()[name]
	if !known {
		return result
	}
	result.Type, result.Guess = sense.usual, name == "fragment"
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
