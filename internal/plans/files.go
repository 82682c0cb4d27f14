package plans

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/detoks/detoks/taskgraph"
)

var (
	pathLike = regexp.MustCompile(`(?:https?://)?(?:[\w.@$~+-]|\[[\w.]+\]|\(\w+\)/|[/\\]|\p{L}+[/.]\b)+\(?`)
	// A bare name is a file only with an ending that files have: user.name is none.
	fileName = regexp.MustCompile(`(?i)\.(?:[ch]|cc|cpp|hpp|cs|csproj|sln|go|mod|rs|py|pyi|ipynb|rb|php|java|kts?|gradle|scala|swift|m|mm|dart|exs?|erl|hs|lua|pl|r|jl|zig|` +
		`[cm]?[jt]sx?|vue|svelte|astro|html?|s?css|less|xaml|axaml|razor|cshtml|erb|json[cl5]?|ya?ml|toml|ini|cfg|conf|properties|xml|plist|lock|env|example|` +
		`sql|prisma|proto|graphql|tf|nix|cmake|mk|sh|bash|zsh|ps1|bat|mdx?|rst|txt|csv|svg|png|tex|gd|tscn)$|^\.[a-z][\w.-]+$|^(?:makefile|dockerfile|gemfile|justfile|procfile|readme|changelog|license)$`)
	notAFile = regexp.MustCompile(`^(?:(?:Node|Next|Nuxt|Vue|React|Express|Three|Chart|Nest|D3)\.js|\.NET|license|changelog)$|^https?:|\($`)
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

// endings returns a path, and then each shorter way to write it: src/a.go, a.go.
func endings(file string) []string {
	const deepest = 20
	all := []string{file}
	for _, rest, found := strings.Cut(file, "/"); found && len(all) < deepest; _, rest, found = strings.Cut(rest, "/") {
		all = append(all, rest)
	}
	return all
}

// separateByFile orders the items that name one file. sorted is an order that the other edges allow, so this makes no cycle.
func (o *Outline) separateByFile(sorted []taskgraph.Task) {
	// latest holds who last named a path exactly, and longer who has since named one that ends in it.
	latest, longer := map[string]*item{}, map[string][]*item{}
	for _, task := range sorted {
		it := o.byID[task.ID][0]
		if it.isJoin() {
			continue
		}
		for _, file := range filesIn(it.Title + "\n" + it.Details) {
			earlier := longer[file]
			for _, ending := range endings(file) {
				earlier = append(earlier, latest[ending])
				longer[ending] = append(longer[ending], it)
			}
			latest[file], longer[file] = it, nil
			for _, other := range earlier {
				if other != nil && other != it && other.segment == it.segment {
					o.wait(it, other, it.line, "both name "+file)
				}
			}
		}
	}
}
