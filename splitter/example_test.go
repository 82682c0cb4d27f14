package splitter_test

import (
	"fmt"

	"github.com/detoks/detoks/splitter"
)

func ExampleSplit() {
	for _, clause := range splitter.Split("Fix the bug and run `a && b`, then deploy.") {
		fmt.Printf("%d-%d %q after %q\n", clause.Start, clause.End, clause.Text, clause.Connective)
	}
	// Output:
	// 0-11 "Fix the bug" after ""
	// 16-28 "run `a && b`" after "and"
	// 35-41 "deploy" after "then"
}
