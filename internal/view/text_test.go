package view

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPlainWriterKeepsCharactersWholeWhereverAWriteEnds(t *testing.T) {
	const text = "한글 😀 \u009b끝"
	for cut := range len(text) + 1 {
		var shown strings.Builder
		w := &PlainWriter{Writer: &shown}
		_, _ = io.WriteString(w, text[:cut])
		_, _ = io.WriteString(w, text[cut:])
		assert.Equal(t, "한글 😀 끝", shown.String())
	}
}
