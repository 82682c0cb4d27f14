package plans

import (
	"path"
	"slices"
	"strings"

	"github.com/detoks/detoks/lazy"

	"github.com/detoks/detoks/taskgraph"
)

var (
	pathLike = lazy.Regexp(`(?:https?://)?(?:[\w.@$~+-]|\[+[\w.]+\]+|\(\w+\)/|[/\\]|\p{L}+[/.]\b)+\(?`)
	// A bare name is a file only with an ending that files have: user.name is none.
	fileName = lazy.Regexp(`(?i)\.(?:[ch]|cc|cpp|hpp|cs|csproj|sln|go|mod|rs|py|pyi|ipynb|rb|php|java|kts?|gradle|scala|swift|m|mm|dart|exs?|erl|hs|lua|pl|r|jl|zig|` +
		`[cm]?[jt]sx?|vue|svelte|astro|html?|s?css|less|xaml|axaml|razor|cshtml|erb|json[cl5]?|ya?ml|toml|ini|cfg|conf|properties|xml|plist|lock|env|example|` +
		`sql|prisma|proto|graphql|tf|nix|cmake|mk|sh|bash|zsh|ps1|bat|mdx?|rst|txt|csv|svg|png|tex|gd|tscn)$|^\.[a-z][\w.-]+$|^(?:makefile|dockerfile|gemfile|justfile|procfile|readme|changelog|license)$`)
	notAFile = lazy.Regexp(`^(?:(?:Node|Next|Nuxt|Vue|React|Express|Three|Chart|Nest|D3)\.js|\.NET|license|changelog)$|^https?:|\($`)
)

// filesIn returns the files that a text names, in lower case, since some file systems make no difference.
func filesIn(text string) []string {
	var files []string
	for _, word := range pathLike.FindAllString(text, -1) {
		word = strings.TrimLeft(strings.TrimPrefix(strings.ReplaceAll(strings.TrimRight(word, "."), `\`, "/"), "./"), "/")
		name := path.Base(word)
		if !notAFile.MatchString(word) && !strings.HasSuffix(word, "/") && (fileName.MatchString(name) || name != word && len(path.Ext(name)) > 2) {
			if file := strings.ToLower(word); name == "README.md" || name == "CHANGELOG.md" {
				files = append(files, strings.TrimSuffix(file, ".md"))
			} else {
				files = append(files, file)
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// deepest is the most folders of a path that are looked at.
const deepest = 20

// foldersOf returns the folders that hold a file, from its own up to ".".
func foldersOf(file string) (folders []string) {
	for len(folders) < deepest && file != path.Dir(file) {
		file = path.Dir(file)
		folders = append(folders, file)
	}
	return folders
}

// endings returns a path, and then each shorter way to write it: src/a.go, a.go.
func endings(file string) []string {
	all := []string{file}
	for _, rest, found := strings.Cut(file, "/"); found && len(all) < deepest; _, rest, found = strings.Cut(rest, "/") {
		all = append(all, rest)
	}
	return all
}

// ownSegment marks an item whose edges have been inferred from its files already.
const ownSegment = -1

// separateByFile orders two items if one changes a file that the other names. sorted is an order that the other edges allow, so this makes no cycle.
func (o *Outline) separateByFile(sorted []taskgraph.Task) {
	// readers holds those who have read a file since it was last written.
	writers, readers := map[string][]written{}, map[string][]written{}
	for n, task := range sorted {
		it := o.byID[task.ID][0]
		if it.isJoin() || it.segment == ownSegment {
			continue
		}
		text := joinLines(it.Title, it.Details)
		changed := filesWrittenIn(text)
		for _, file := range filesIn(text) {
			earlier := lookUp(writers, file)
			if has(changed, file) {
				earlier = append(earlier, readers[file]...)
				delete(readers, file)
				for _, ending := range endings(file) {
					record(writers, ending, written{n, file})
				}
			} else {
				readers[file] = append(readers[file], written{n, file})
			}
			for _, w := range earlier {
				if other := o.byID[sorted[w.by].ID][0]; other != it && other.segment == it.segment {
					o.wait(it, other, it.line, "both name "+file)
				}
			}
		}
	}
}

var (
	// readCue stands before a file that is only looked at, and readCueAfter after one.
	readCue      = lazy.Regexp(`(?i)\b(?:from|see|per|read|like|following|using|based on|according to|against|(?:described|defined|specified|listed|documented|shown|as) in)\s+(?:the\s+)?(?:[\w./-]+\.\w+\W*(?:,|and|or)\s+)*[^\s\w.]*$`)
	readCueAfter = lazy.Regexp(`^\S{0,12} ?(?:참고|참조|기반|바탕|따라)`)
	// takesAway is a verb after which "from a.go" changes a.go.
	takesAway = lazy.Regexp(`(?i)\b(?:remov|delet|drop|mov|extract|split|strip|pull|migrat|renam|export|return|cut|factor|lift|take)\w*\b`)
)

// filesWrittenIn returns the files that a text names, apart from those that it plainly only reads.
func filesWrittenIn(text string) (files []string) {
	const near = 160
	for line := range strings.Lines(text) {
		for _, at := range pathLike.FindAllStringIndex(line, -1) {
			named := filesIn(line[at[0]:at[1]])
			if len(named) == 0 {
				continue
			}
			before := line[max(0, at[0]-near):at[0]]
			isRead := readCue.MatchString(before) && !takesAway.MatchString(before) || readCueAfter.MatchString(line[at[1]:])
			if !isRead {
				files = append(files, named...)
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}
