package workspace

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func wordsOf(pattern string, branches []string, keys ...string) map[string]string {
	n := itemNamer{pattern: pattern, words: map[string]string{}, branches: branches}
	n.name(keys)
	return n.words
}

func TestAnItemKeepsWhatABranchNameCanHold(t *testing.T) {
	for item, want := range map[string]string{
		"#12": "12", "PROJ-7": "PROJ-7", "src/app.js": "src-app.js", "pkg/util/": "pkg-util", "로그인 버그": "로그인-버그",
		"--force": "force", `it's "$(id)"`: "it-s-id", "a..b": "a-b", "yarn.lock": "yarn-lock", ".env": "env", "../up": "up",
	} {
		assert.Equal(t, want, wordsOf("fix/{item}", nil, item)[item])
	}
}

func TestItemsGetValidBranchesOfTheirOwnInAnyOrder(t *testing.T) {
	long := strings.Repeat("긴", 1000)
	items := []string{
		"a", "A", "a/b", "a b", "a-b", "a/", "a\nb", "a\nc", "..", "@{", "@", "HEAD", "lock", "x.lock", "-", "é", "e\u0301", long + "1", long + "2",
		"a-" + digestOf("A"), "\u202e", "a\\b", "*",
	}
	backward := slices.Clone(items)
	slices.Reverse(backward)
	for _, pattern := range []string{"{item}", "fix/{item}/work", "fix.{item}"} {
		words, owners := wordsOf(pattern, nil, items...), map[string]string{}
		assert.Equal(t, words, wordsOf(pattern, nil, backward...))
		for _, item := range items {
			branch := BranchFor(pattern, words[item])
			assert.NoError(t, exec.CommandContext(t.Context(), "git", "check-ref-format", "--branch", branch).Run(), branch)
			assert.Less(t, len(branch), 120)
			assert.NotContains(t, words[item], "/")
			assert.NotContains(t, owners, folded(branch), item)
			owners[folded(branch)] = item
		}
	}
}

func TestALaterRunFindsTheBranchOfEachItem(t *testing.T) {
	first := wordsOf("fix/{item}", nil, "a b", "a-b")
	assert.Equal(t, "a-b", first["a-b"])
	branches := []string{"fix/" + first["a b"], "fix/a-b"}
	assert.Equal(t, first["a b"], wordsOf("fix/{item}", branches, "a b")["a b"])
	assert.NotEqual(t, "a-b", folded(wordsOf("fix/{item}", branches, "A-B")["A-B"]))
}

func FuzzItemBranches(f *testing.F) {
	f.Add("fix/{item}", "a b", "a-b")
	f.Add("{item}", "HEAD", "-x")
	f.Add("a.{item}/b", "lock", "..")
	f.Add("{item}.x", "a.", "é\nb")
	f.Add("{item}ock/{item}", "a.l", strings.Repeat("a.", 50))
	f.Fuzz(func(t *testing.T, pattern, first, second string) {
		isValid := func(branch string) bool {
			git := exec.CommandContext(t.Context(), "git", "check-ref-format", "refs/heads/"+branch)
			return !strings.HasPrefix(branch, "-") && branch != "HEAD" && git.Run() == nil
		}
		if first == second || !strings.Contains(pattern, "{item}") || !isValid(pattern) {
			return
		}
		words := wordsOf(pattern, nil, first, second)
		assert.NotEqual(t, folded(words[first]), folded(words[second]))
		for _, word := range words {
			assert.True(t, isValid(BranchFor(pattern, word)), BranchFor(pattern, word))
		}
	})
}
