package runner

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/detoks/detoks/internal/copies"
	"github.com/detoks/detoks/lazy"
)

// Relocate points absolute paths into the project origin at its copy in root, or an agent would edit the user's files directly.
// Paths into another copy, which a check or an earlier task may have printed, go there too.
func Relocate(text, origin, root string) string {
	text, origin = copies.AsInProject(text), copies.AsInProject(origin)
	if root == origin {
		return text
	}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(origin, home+"/") {
		text = strings.ReplaceAll(text, "~"+origin[len(home):]+"/", origin+"/")
	}
	return absolutePath.ReplaceAllStringFunc(strings.ReplaceAll(text, origin+"/", originMark+"/"), func(path string) string {
		return relocatePath(strings.ReplaceAll(path, originMark, origin), origin, root)
	})
}

// originMark stands for the project's root, whose own name may hold spaces.
const originMark = "/\x00"

var absolutePath = lazy.Regexp(`(?:/\x00|[\w.~-]*)/[^\s"'` + "`" + `,;:()<>\[\]]*`)

// relocatePath also follows links, since people type the path that their shell shows.
func relocatePath(path, origin, root string) string {
	isLog := strings.Contains(path, "/.detoks/") || strings.Contains(path, "/.git/detoks/")
	if !filepath.IsAbs(path) || isLog {
		return path
	}
	const deepest = 40
	for end, depth := len(strings.TrimRight(path, ".!?")), 0; end > 0 && depth < deepest; end, depth = strings.LastIndexByte(path[:end], '/'), depth+1 {
		if target, _ := filepath.EvalSymlinks(path[:end]); target == origin {
			return root + path[end:]
		}
	}
	return path
}
