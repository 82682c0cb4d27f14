package plans

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/detoks/detoks/lazy"
)

// usage is what a task's words and code show that it makes and needs.
type usage struct {
	// writes holds the files that it changes, and names all that it names. isNew marks the first kind unless they are said to exist.
	writes, names []string
	isNew         map[string]bool
	// imports holds every part of the paths in its import lines.
	imports []string
	// defines and uses hold the names in its code. produces and consumes hold those that the plan lists under these words.
	defines, uses, produces, consumes []string
	// cites holds the ids of the tasks that it mentions.
	cites []string
	// installs is set if it changes which packages the project has, and needsAll if it rests on all the work before it.
	installs, needsAll bool
	codeLines          int
}

var (
	importLine = lazy.Regexp(`^\s*(?:import\b|from\s+\S+\s+import\b|(?:pub )?(?:use|mod)\s|using\s|#\s*include\b|@import\b|source\s)|` +
		`\bfrom\s+['"]|\b(?:require|import|mock|include)\w*\s*\(?\s*['"]|^\s*(?:\w+ )?"[\w.-]+(?:/[\w.-]+)+"$`)
	definition = lazy.Regexp(`\b(?:def|fn|func|function|fun|class|struct|enum|interface|trait|protocol|record|type|model|TABLE(?: IF NOT EXISTS)?)\s+(?:\([^()]*\)\s*)?([A-Za-z_]\w*)|` +
		`^(?:(?:export|pub)\s+(?:const|let|var|static)|var|val)\s+([A-Za-z_]\w*)|^\s*([A-Z][A-Z0-9_]{3,})\s*(?::[^=]+)?=[^=]`)
	// asideInCode is a comment, or a commit step, neither of which needs what it names.
	asideInCode = lazy.Regexp(`^\s*(?://|#(?:\s|$)|git (?:add|commit)\b)`)
	identifier  = lazy.Regexp(`[A-Za-z_]\w*`)
	moduleWord  = lazy.Regexp(`\w[\w-]*`)

	saysItExists = lazy.Regexp(`(?i)^\W*(?:modify|update|edit|change|delete)\b`)
	// openEnded says that a task works on whatever the others have made.
	openEnded  = lazy.Regexp(`(?i)^\W*(?:consumes\W+(?:the )?(?:all|every\w*|complete\w*|entire|full|whole|finished)|(?:modify|update)\W+(?:any|all|every|whatever))\b`)
	testsWhole = lazy.Regexp(`(?i)\b(?:acceptance|end-to-end|e2e|final|integration (?:test|scenario)s?)\b`)
	contract   = lazy.Regexp(`(?i)^\W*(?:(produces?)|consumes?)\b`)
	citation   = lazy.Regexp(`\b(?i:tasks?)\s+(\d+[a-z]?(?:\s*(?:,|and|&|/|\+|[-–])\s*\d+[a-z]?)*)\b|\b([A-Z]{1,4}-\d+)\b`)
	citedID    = lazy.Regexp(`\d+[a-z]?`)

	manifest = lazy.Regexp(`(?:^|/)(?:package\.json|pyproject\.toml|requirements[\w.-]*\.txt|go\.mod|cargo\.toml|gemfile|pom\.xml|` +
		`build\.gradle(?:\.kts)?|composer\.json|pubspec\.yaml|mix\.exs|package\.swift|[^/]*\.csproj)$`)
	addsPackage      = lazy.Regexp(`\b(?:(?:npm|pnpm|yarn|bun|pip3?) (?:install|i|add)|(?:uv|cargo|poetry|bundle) add|go get|composer require)(?: -[\w-]+)* [@a-z]`)
	mentionsPackages = lazy.Regexp(`(?i)depend|\binstall|\bgo mod\b|requirements`)
)

func usageOf(it *item) *usage {
	u, text := &usage{isNew: map[string]bool{}}, joinLines(it.Title, it.Details)
	for _, file := range it.writes {
		u.writes = append(u.writes, cmp.Or(append(filesIn(file), strings.ToLower(path.Clean(file)))...))
	}
	if len(it.writes) == 0 {
		u.writes = filesWrittenIn(text)
	}
	slices.Sort(u.writes)
	u.needsAll = testsWhole.MatchString(it.Title)
	isCode := false
	for line := range strings.SplitSeq(text, "\n") {
		switch {
		case isFenceMark(line):
			isCode = !isCode
		case !isCode:
			u.readProse(line)
		case !asideInCode.MatchString(line):
			u.read(line, line)
			u.codeLines++
		}
	}
	for _, list := range []*[]string{&u.names, &u.imports, &u.defines, &u.uses, &u.cites} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	listsPackages := func(file string) bool {
		isDeclaredNew := u.isNew[file] && len(it.writes) > 0
		return manifest.MatchString(file) && (isDeclaredNew || mentionsPackages.MatchString(text))
	}
	u.installs = addsPackage.MatchString(text) || slices.ContainsFunc(u.writes, listsPackages)
	return u
}

// isSketch is true of a large task whose code the plan leaves to its agent. What that code will use cannot be seen.
func (u *usage) isSketch() bool {
	const severalFiles, linesForEach = 3, 8
	return len(u.writes) >= severalFiles && u.codeLines < linesForEach*len(u.writes)
}

func (u *usage) readProse(line string) {
	code := strings.Join(codeSpan.FindAllString(line, -1), " ")
	for _, file := range u.read(line, code) {
		if _, isKnown := u.isNew[file]; !isKnown {
			u.isNew[file] = !saysItExists.MatchString(line)
		}
	}
	u.needsAll = u.needsAll || openEnded.MatchString(line)
	for _, match := range citation.FindAllStringSubmatch(line, -1) {
		u.cites = append(append(u.cites, citedID.FindAllString(match[1], -1)...), match[2])
	}
	switch label := contract.FindStringSubmatch(line); {
	case label == nil:
	case label[1] != "":
		u.produces = append(u.produces, namesIn(code)...)
	default:
		u.consumes = append(u.consumes, namesIn(code)...)
	}
}

// read takes a line and the code in it, and returns the files that it names.
func (u *usage) read(line, code string) (files []string) {
	if strings.ContainsAny(line, "./") {
		files = filesIn(line)
	}
	u.names, u.uses = append(u.names, files...), append(u.uses, namesIn(line)...)
	if importLine.MatchString(line) {
		u.imports = append(u.imports, moduleWord.FindAllString(strings.ToLower(line), -1)...)
	}
	for _, match := range definition.FindAllStringSubmatch(code, -1) {
		u.defines = append(u.defines, namesIn(match[1]+match[2]+match[3])...)
	}
	return files
}

// namesIn returns the names such as parse_line and ParseLine, which are unlikely to be a plain word or another thing's name.
func namesIn(text string) []string {
	const shortest = 4
	return slices.DeleteFunc(identifier.FindAllString(text, -1), func(name string) bool {
		name = strings.Trim(name, "_")
		if len(name) < shortest {
			return true
		}
		hasHump := strings.ContainsFunc(name[1:], unicode.IsUpper) && strings.ContainsFunc(name, unicode.IsLower)
		return !hasHump && !strings.Contains(name, "_")
	})
}

// moduleOf returns the word by which code imports a file.
func moduleOf(file string) string {
	name := strings.TrimSuffix(path.Base(file), path.Ext(file))
	if path.Ext(file) == ".go" || name == "index" || name == "__init__" || name == "mod" {
		return path.Base(path.Dir(file))
	}
	return name
}
