package compiler

import (
	"strings"
	"testing"
)

// BenchmarkRequest compiles an everyday request, and long ones of a few shapes. Time per byte should not grow with size.
func BenchmarkRequest(b *testing.B) {
	const size = 256 << 10
	fill := func(opening, piece string) string { return opening + strings.Repeat(piece, size/len(piece)) }
	for name, request := range map[string]string{
		"everyday":  "Fix the typo in README.md and bump the version in package.json, then run the tests",
		"log":       fill("fix this\n", "    at save (src/app.js:12:5)\n"),
		"list":      fill("", "- Fix the bug in the parser\n"),
		"sentences": fill("", "Run the tests. "),
		"steps":     fill("", "fix it, then "),
		"commands":  fill("run ", "the tests and "),
		"korean":    fill("", "버그를 고치고 "),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(request)))
			for b.Loop() {
				_, _ = Request(request, project)
			}
		})
	}
}
