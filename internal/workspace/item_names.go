package workspace

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/taskgraph"
)

// This file makes the branch names of a fan-out's items. Equal items give equal names in every run, so that a later one goes on from them.

// BranchFor returns the name of the branch of the item that word stands for.
func BranchFor(pattern, word string) string {
	return strings.ReplaceAll(pattern, taskgraph.ItemMark, word)
}

// keyOf tells one item or batch from the others. No item holds a line break.
func keyOf(task *taskgraph.Task) string { return strings.Join(task.Items, "\n") }

func digestOf(key string) string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(key))) }

func digestOfBranch(name string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(name))) }

// A slash is replaced too, since git cannot have both a branch a and a branch a/b.
var unfitForBranch = lazy.Regexp(`[.]*[^\pL\pM\pN_.][^\pL\pM\pN_]*|[.]{2,}`)

// wordFor returns what stands for an item in a branch's name. isWhole is false if that leaves out too much to tell it from others.
func wordFor(key string) (word string, isWhole bool) {
	const longest = 80
	first, _, isBatch := strings.Cut(key, "\n")
	word = strings.Trim(unfitForBranch.ReplaceAllString(norm.NFC.String(first), "-"), "-.")
	word = strings.ReplaceAll(word, ".lock", "-lock")
	if len(word) > longest {
		return strings.TrimRight(strings.ToValidUTF8(word[:longest], ""), "-."), false
	}
	return word, word != "" && !isBatch
}

// folded is equal for names that some file system takes for the same.
func folded(name string) string { return norm.NFC.String(strings.ToLower(strings.ToUpper(name))) }

// itemNamer gives words to the items that have none yet.
type itemNamer struct {
	pattern string
	// words holds each item's word, by its key.
	words map[string]string
	// branches holds the names of those that exist.
	branches []string
}

func (n *itemNamer) nameItemsOf(plan *taskgraph.Plan) {
	var keys []string
	for i := range plan.Nodes {
		if task := &plan.Nodes[i].Task; task.IsItem() {
			keys = append(keys, keyOf(task))
		}
	}
	n.name(taskgraph.Distinct(keys))
}

func (n *itemNamer) name(keys []string) {
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return n.words[key] != "" })
	isTaken, exists, spelling := map[string]bool{}, pathSetOf(n.branches), map[string]string{}
	for _, word := range n.words {
		isTaken[folded(word)] = true
	}
	for _, branch := range n.branches {
		spelling[folded(branch)] = branch
	}
	rivals := map[string][]string{}
	for _, key := range keys {
		if word, isWhole := wordFor(key); isWhole {
			rivals[folded(word)] = append(rivals[folded(word)], key)
		}
	}
	for _, key := range keys {
		word, isWhole := wordFor(key)
		branch := BranchFor(n.pattern, word)
		isSpeltOtherwise := !exists[branch] && spelling[folded(branch)] != ""
		hadDigest := exists[BranchFor(n.pattern, withDigest(word, key))]
		isFree := !isTaken[folded(word)] && !isSpeltOtherwise && !isReserved(branch)
		if isWhole && isFree && !hadDigest && isFirstAmong(rivals[folded(word)], key) {
			n.words[key], isTaken[folded(word)] = word, true
		}
	}
	for _, key := range keys {
		if n.words[key] != "" {
			continue
		}
		word, _ := wordFor(key)
		word = withDigest(word, key)
		for isTaken[folded(word)] {
			word = withDigest(word, key)
		}
		n.words[key], isTaken[folded(word)] = word, true
	}
}

func withDigest(word, key string) string { return strings.TrimPrefix(word+"-"+digestOf(key), "-") }

// isReserved is true of the names that git refuses although each part is fine by itself.
func isReserved(branch string) bool {
	return strings.EqualFold(branch, "HEAD") || strings.Contains(branch+"/", ".lock/")
}

// isFirstAmong reports whether an item gets a word that its rivals would have too. It does if it alone is that word already.
func isFirstAmong(rivals []string, key string) bool {
	if len(rivals) == 1 {
		return true
	}
	exact := slices.DeleteFunc(slices.Clone(rivals), func(rival string) bool {
		word, _ := wordFor(rival)
		return word != rival
	})
	return slices.Equal(exact, []string{key})
}
