package plans

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/detoks/detoks/lazy"
)

// usage is what a task's words and code show that it makes and needs. Its lists are sorted.
type usage struct {
	id string
	// writes holds the files that it changes, names all that it names, and commits adds to the first those of its "git add".
	writes, names, commits []string
	// isNew marks the files that it writes, unless they are said to exist.
	isNew map[string]bool
	// imports holds every part of the paths in its import lines, and packages the last part of each that it installs.
	imports, packages []string
	// defines holds the names that its code defines, calls all that are in its code, and mentions those of its prose too.
	defines, calls, mentions []string
	// produces and consumes hold the names that the plan lists under these words. introduces holds those that no earlier task has.
	produces, consumes, introduces []string
	// cites holds the ids of the tasks that it mentions, and takesFrom those whose work it is said to use.
	cites, takesFrom []string
	// words holds the stems of all its words, titleWords those of its title, and fileWords those in the names of its sources.
	words, titleWords, fileWords []string
	// folders holds those of its sources: the files that it writes, without tests and documents.
	// trees holds the top folder of each file that it writes.
	folders, trees []string
	// projects holds the folders whose manifest it creates, such as a package.json.
	projects []string
	kind     workKind
	// installs is set if it changes which packages the project has, and needsAll if it is said to rest on all the work before it.
	installs, needsAll, writesManifest, testsWhole bool
	codeLines                                      int
}

// workKind says what a task's files are.
type workKind string

const (
	onlyDocuments workKind = "documents"
	onlyTests     workKind = "tests"
	newSources    workKind = "new"
	oldSources    workKind = "old"
	mixedSources  workKind = "mixed"
)

var (
	importLine = lazy.Regexp(`^\s*(?:import\b|from\s+\S+\s+import\b|(?:pub )?(?:use|mod)\s|using\s|#\s*include\b|@import\b|source\s)|` +
		`\bfrom\s+['"]|\b(?:require|import|mock|include)\w*\s*\(?\s*['"]|^\s*(?:\w+ )?"[\w.-]+(?:/[\w.-]+)+"$`)
	definition = lazy.Regexp(`\b(?:def|fn|func|function|fun|class|struct|enum|interface|trait|protocol|record|type|model|TABLE(?: IF NOT EXISTS)?)\s+(?:\([^()]*\)\s*)?([A-Za-z_]\w*)|` +
		`^(?:(?:export|pub)\s+(?:const|let|var|static)|var|val)\s+([A-Za-z_]\w*)|^\s*([A-Z][A-Z0-9_]{3,})\s*(?::[^=]+)?=[^=]|^\s*(?:public|static|async)\s[^=(]*?(\w+)\(`)
	// asideInCode is a comment, or a commit step, neither of which needs what it names.
	asideInCode = lazy.Regexp(`^\s*(?://|#(?:\s|$)|git (?:add|commit)\b)`)
	identifier  = lazy.Regexp(`[A-Za-z_]\w*`)
	moduleWord  = lazy.Regexp(`\w[\w-]*`)
	plainWord   = lazy.Regexp(`[A-Z]?[a-z]{3,}|[A-Z]{3,}`)

	documentFile = lazy.Regexp(`\.(?:mdx?|txt|rst)$|(?:^|/)(?:readme|changelog|license|\.gitignore|\.env[\w.]*)$`)
	testFile     = lazy.Regexp(`test|spec\b|e2e`)

	saysItExists = lazy.Regexp(`(?i)^\W*(?:modify|update|edit|change|delete)\b|^[-*+\s]*(?:修改|更新|수정|변경)`)
	// openEnded says that a task works on whatever the others have made.
	openEnded  = lazy.Regexp(`(?i)^\W*(?:consumes\W+(?:the )?(?:all|every\w*|complete\w*|entire|full|whole|finished)|(?:modify|update)\W+(?:any|all|every|whatever))\b`)
	testsWhole = lazy.Regexp(`(?i)\b(?:acceptance|end-to-end|e2e|final|integration (?:test|scenario)s?)\b`)
	contract   = lazy.Regexp(`(?i)^\W*(produce|consume)s?\b`)
	citation   = lazy.Regexp(`\b(?i:tasks?)\s+\d+[a-z]?(?:\s*(?:,|and|&|/|\+|[-–])\s*\d+[a-z]?)*\b|\b[A-Z]{1,4}-\d+\b`)
	citedIDs   = lazy.Regexp(`(\d+[a-z]?)(?:\s*[-–]\s*(\d+))?`)
	// takesCue stands before a task whose work is used. takesNothing is in a line that names tasks for another reason.
	takesCue     = lazy.Regexp(`(?i)\b(?:from|(?:added|built|created|defined|introduced|made|written) (?:in|by))\s+$`)
	takesNothing = lazy.Regexp(`(?i)^\W*consumes?\W+(?:nothing|none|no)\b|\bindependent`)

	manifest = lazy.Regexp(`(?:^|/)(?:package\.json|pyproject\.toml|requirements[\w.-]*\.txt|go\.mod|cargo\.toml|gemfile|pom\.xml|` +
		`build\.gradle(?:\.kts)?|composer\.json|pubspec\.yaml|mix\.exs|package\.swift|[^/]*\.csproj)$`)
	addsPackage      = lazy.Regexp(`\b(?:(?:npm|pnpm|yarn|bun|pip3?) (?:install|i|add)|(?:uv|cargo|poetry|bundle) add|go get|composer require)(?: -[\w-]+)* ([@a-z][\w@/.^~=\[\] -]*)`)
	packageVersion   = lazy.Regexp(`\b[@=~^\[].*|/v\d+\b.*`)
	pinsPackage      = lazy.Regexp(`^\s*(?:"([@\w./-]+)":\s*"[\^~\d]|"?([\w-]+)(?:\[.*\])?\s*(?:[>=~]=\s*\d|= [{"][\d ]))`)
	scaffolds        = lazy.Regexp(`\b(?:(?:npm|pnpm|yarn|bun) (?:create|init)|npx create-|(?:cargo|dotnet|uv|poetry|rails) (?:new|init)|go mod init|flutter create)`)
	mentionsPackages = lazy.Regexp(`(?i)depend|\binstall|\bgo mod\b|requirements`)
)

func usageOf(it *item) *usage {
	u, text := &usage{id: it.ID, isNew: map[string]bool{}}, joinLines(it.Title, it.Details)
	for _, file := range it.writes {
		u.writes = append(u.writes, cmp.Or(append(filesIn(file), strings.ToLower(path.Clean(file)))...))
	}
	if len(it.writes) == 0 {
		u.writes = filesWrittenIn(text)
	}
	slices.Sort(u.writes)
	u.commits = slices.Clone(u.writes)
	u.testsWhole = testsWhole.MatchString(it.Title)
	u.readLines(text)
	u.words, u.titleWords = stemsIn(text), stemsIn(it.Title)
	u.sortFiles()
	for _, list := range []*[]string{
		&u.names, &u.commits, &u.imports, &u.packages, &u.defines, &u.calls, &u.mentions, &u.produces, &u.consumes,
		&u.cites, &u.takesFrom, &u.words, &u.titleWords, &u.fileWords, &u.folders, &u.trees,
	} {
		slices.Sort(*list)
		*list = slices.Clone(slices.Compact(*list))
	}
	for _, file := range u.writes {
		isManifest := manifest.MatchString(file)
		u.writesManifest = u.writesManifest || isManifest
		if isManifest && u.isNew[file] && len(it.writes) > 0 {
			u.projects = append(u.projects, path.Dir(file))
		}
	}
	listsPackages := len(u.projects) > 0 || u.writesManifest && mentionsPackages.MatchString(text)
	u.installs = listsPackages || addsPackage.MatchString(text) || scaffolds.MatchString(text)
	return u
}

// sortFiles finds the kind of the task, and what the paths of its sources say.
func (u *usage) sortFiles() {
	var tests, created, changed int
	for _, file := range u.writes {
		tree, _, _ := strings.Cut(path.Dir(file), "/")
		u.trees = append(u.trees, tree)
		switch {
		case documentFile.MatchString(file):
			continue
		case testFile.MatchString(file):
			tests++
			continue
		case u.isNew[file]:
			created++
		default:
			changed++
		}
		u.folders = append(u.folders, path.Dir(file))
		u.fileWords = append(u.fileWords, stemsIn(strings.TrimSuffix(path.Base(file), path.Ext(file)))...)
	}
	switch {
	case created > 0 && changed > 0:
		u.kind = mixedSources
	case created > 0:
		u.kind = newSources
	case changed > 0:
		u.kind = oldSources
	case tests > 0:
		u.kind = onlyTests
	default:
		u.kind = onlyDocuments
	}
}

func (u *usage) readLines(text string) {
	// label is "produces" or "consumes" on a line that opens so, and on the lines that are indented below it.
	isCode, label, labelIndent := false, "", 0
	for line := range strings.SplitSeq(text, "\n") {
		if _, staged, isCommit := strings.Cut(line, "git add "); isCommit {
			u.commits = append(u.commits, filesIn(staged)...)
		}
		switch {
		case isFenceMark(line):
			isCode = !isCode
		case !isCode:
			indent := len(line) - len(strings.TrimLeft(line, " \t"))
			if match := contract.FindStringSubmatch(line); match != nil {
				label, labelIndent = strings.ToLower(match[1]), indent
			} else if indent <= labelIndent {
				label = ""
			}
			u.readProse(line, label)
		case !asideInCode.MatchString(line):
			u.read(line, line)
			u.calls = append(u.calls, namesIn(line)...)
			u.codeLines++
		}
	}
}

func (u *usage) readProse(line, label string) {
	code := strings.Join(codeSpan.FindAllString(line, -1), " ")
	for _, file := range u.read(line, code) {
		if _, isKnown := u.isNew[file]; !isKnown {
			u.isNew[file] = !saysItExists.MatchString(line)
		}
	}
	// "Everything from Task 2" is not everything.
	isOpenEnded := openEnded.MatchString(line) && !citation.MatchString(line)
	u.needsAll = u.needsAll || isOpenEnded
	switch label {
	case "produce":
		u.produces = append(u.produces, namesIn(code)...)
	case "consume":
		u.consumes = append(u.consumes, namesIn(code)...)
	}
	u.readCitations(line, label == "consume")
}

func (u *usage) readCitations(line string, isConsumed bool) {
	const near = 20
	citations := citation.FindAllStringIndex(line, -1)
	mayTake := citations != nil && !takesNothing.MatchString(line)
	for _, at := range citations {
		ids := idsIn(line[at[0]:at[1]])
		u.cites = append(u.cites, ids...)
		if mayTake && (isConsumed || takesCue.MatchString(line[max(0, at[0]-near):at[0]])) {
			u.takesFrom = append(u.takesFrom, ids...)
		}
	}
}

// idsIn returns the ids in "US-001" or "Tasks 1-3 and 5".
func idsIn(cited string) (ids []string) {
	const widestRange = 64
	if !strings.ContainsFunc(cited, unicode.IsSpace) {
		return []string{cited}
	}
	for _, match := range citedIDs.FindAllStringSubmatch(cited, -1) {
		ids = append(ids, match[1])
		first, _ := strconv.Atoi(match[1])
		last, _ := strconv.Atoi(match[2])
		for id := last; id > max(first, last-widestRange); id-- {
			ids = append(ids, strconv.Itoa(id))
		}
	}
	return ids
}

// read takes a line and the code in it, and returns the files that it names.
func (u *usage) read(line, code string) (files []string) {
	if strings.ContainsAny(line, "./") {
		files = filesIn(line)
	}
	u.names, u.mentions = append(u.names, files...), append(u.mentions, namesIn(line)...)
	if importLine.MatchString(line) {
		u.imports = append(u.imports, moduleWord.FindAllString(strings.ToLower(line), -1)...)
	}
	for _, pattern := range []*lazy.Pattern{addsPackage, pinsPackage} {
		if match := pattern.FindStringSubmatch(line); match != nil {
			for name := range strings.FieldsSeq(strings.ToLower(strings.Join(match[1:], " "))) {
				u.packages = append(u.packages, path.Base(packageVersion.ReplaceAllString(name, "")))
			}
		}
	}
	for _, match := range definition.FindAllStringSubmatch(code, -1) {
		u.defines = append(u.defines, namesIn(strings.Join(match[1:], ""))...)
	}
	return files
}

// namesIn returns the words that may be names in code: parse_line, ParseLine and Parser.
func namesIn(text string) []string {
	const shortest = 4
	return slices.DeleteFunc(identifier.FindAllString(text, -1), func(name string) bool {
		return len(strings.Trim(name, "_")) < shortest || !isCompound(name) && !unicode.IsUpper(rune(name[0]))
	})
}

// isCompound is true of names such as parse_line and ParseLine, which are unlikely to be a plain word or another thing's name.
func isCompound(name string) bool {
	name = strings.Trim(name, "_")
	hasHump := strings.ContainsFunc(name[1:], unicode.IsUpper) && strings.ContainsFunc(name, unicode.IsLower)
	return hasHump || strings.Contains(name, "_")
}

// stemsIn returns the start of each word, also of those within a name.
func stemsIn(text string) []string {
	const length = 6
	stems := plainWord.FindAllString(text, -1)
	for n, word := range stems {
		stems[n] = strings.ToLower(word[:min(len(word), length)])
	}
	return stems
}

// moduleOf returns the word by which code imports a file.
func moduleOf(file string) string {
	name := strings.TrimSuffix(path.Base(file), path.Ext(file))
	if path.Ext(file) == ".go" || name == "index" || name == "__init__" || name == "mod" {
		return path.Base(path.Dir(file))
	}
	return name
}
