package taskgraph

import (
	"fmt"
	"strings"
)

// Suggest returns `; did you mean "name"?` for the known name nearest to a
// mistyped one, or "" when none is near.
func Suggest(typed string, known []string) string {
	return (&suggester{}).suggest(typed, known)
}

// suggester shares one allowance between all the mistakes in a file, so that
// many unknown names among many tasks do not take quadratic time.
type suggester struct{ compared int }

const (
	maxComparedLetters = 50_000_000
	maxSuggestedLength = 100
)

func (s *suggester) suggest(typed string, known []string) string {
	if len(typed) > maxSuggestedLength {
		return ""
	}
	folded := []rune(strings.ToLower(typed))
	best, bestDistance := "", len(folded)/3+2
	for _, name := range known {
		s.compared += 16 + len(typed)*min(len(name), maxSuggestedLength)
		if s.compared > maxComparedLetters {
			return ""
		}
		if len(name) > maxSuggestedLength {
			continue
		}
		if d := editDistance(folded, []rune(strings.ToLower(name))); d < bestDistance {
			best, bestDistance = name, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// editDistance counts insertions, deletions, replacements and swaps of neighbours.
func editDistance(a, b []rune) int {
	var rows [3][maxSuggestedLength + 1]int
	older, previous, current := &rows[0], &rows[1], &rows[2]
	for j := range len(b) + 1 {
		previous[j] = j
	}
	for i := 1; i <= len(a); i++ {
		current[0] = i
		for j := 1; j <= len(b); j++ {
			replace := previous[j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			current[j] = min(replace, previous[j]+1, current[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				current[j] = min(current[j], older[j-2]+1)
			}
		}
		older, previous, current = previous, current, older
	}
	return previous[len(b)]
}
