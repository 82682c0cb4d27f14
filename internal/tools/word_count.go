package tools

import (
	"context"
	"strconv"
	"strings"
)

func wordCount() Tool {
	type arguments struct {
		Text string `json:"text"`
	}
	return define("word_count", Reads, "Count the words in a text, as parted by white space.",
		func(_ context.Context, a arguments) (string, error) {
			return strconv.Itoa(len(strings.Fields(a.Text))), nil
		})
}
