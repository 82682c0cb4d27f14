package classifier_test

import (
	"fmt"

	"github.com/detoks/detoks/classifier"
)

func ExampleClassify() {
	result := classifier.Classify("Write the release notes")
	fmt.Println(result.Type, result.Evidence())
	// Output: document from "Write" with "release notes"
}
